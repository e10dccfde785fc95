"""Corpora with known topics, and comparing models."""

import numpy as np
import pandas as pd

import dtopics

TOPICS = 4
WORDS = 12  # per topic and language
DETAILS = 60  # the same, in `detailed_pairs`


def planted_pairs(n_pairs=120, langs=("en", "es"), seed=0, sentences=6):
    """Pair i is about topic i % 4, whose words are spelt like `en2w7`."""
    rng = np.random.default_rng(seed)

    def document(lang, topic):
        lines = []
        for _ in range(rng.integers(2, sentences + 1)):
            subject = topic if rng.random() < 0.85 else rng.integers(TOPICS)
            words = rng.integers(WORDS, size=rng.integers(1, 9))
            lines.append(" ".join(f"{lang}{subject}w{word}" for word in words))
        return "\n".join(lines)

    rows = [
        {"id": f"p{row}", **{lang: document(lang, row % TOPICS) for lang in langs}}
        for row in range(n_pairs)
    ]
    return pd.DataFrame(rows)


def studied_rows():
    """A long table in which the Bugle dwells on subject 0, and only Spanish adds subject 3.

    `coin` is random, and the first ten pairs have no Spanish.
    """
    rng, rows = np.random.default_rng(0), []
    for number in range(160):
        outlet = ("Bugle", "Courier", "$x$ <b>")[number % 3]
        subject = 0 if outlet == "Bugle" and rng.random() < 0.8 else rng.integers(TOPICS)
        date = f"{rng.integers(1, 29)}/{number % 12 + 1}/{2020 + number // 40}"
        about = {"outlet": outlet, "date": date, "coin": bool(rng.integers(2))}
        for lang in ("en", "es")[: 1 + (number >= 10)]:
            subjects = [subject] * 30 + [3] * 20 * (lang == "es" and number % 4 == 0)
            text = " ".join(f"{lang}{each}w{rng.integers(WORDS)}" for each in subjects)
            rows.append({"pair": f"p{number}", "language": lang, "text": text, **about})
    return rows


def home_of(model, subject):
    """The topic of a planted subject."""
    return int(model.topic_word("es")[:, model.vocabulary("es").index(f"es{subject}w0")].argmax())


def prepare(pairs, out, client):
    langs = [column for column in pairs if column != "id"]
    return dtopics.prepare(pairs, langs, out, pretokenized=True, min_count=1, client=client)


def assert_same_model(one, other):
    """Every bit that is not a timing."""
    assert one.pair_ids == other.pair_ids
    np.testing.assert_array_equal(one.lambdas, other.lambdas)
    for lang in one.langs:
        np.testing.assert_array_equal(one.topic_word(lang), other.topic_word(lang))
        np.testing.assert_array_equal(one.doc_topics(lang), other.doc_topics(lang))
    columns = ["sweep", "log_likelihood", "moved"]
    pd.testing.assert_frame_equal(one.history[columns], other.history[columns], check_exact=True)


def detailed_pairs(n_pairs, langs=("en", "es"), seed=0):
    """Pairs that words tell apart and topics cannot. No two languages share a spelling.

    Word `w` of topic `k` is `spelt(lang, k, w)`. Both sides of a pair draw on the same eight words
    of its topic, which mostly lie near each other, so that words have contexts of their own.
    """
    rng, rows = np.random.default_rng(seed), []
    for row in range(n_pairs):
        own = (rng.integers(DETAILS) + rng.choice(24, 8, replace=False)) % DETAILS
        sides = {
            lang: [spelt(lang, row % TOPICS, w) for w in rng.choice(own, 30)] for lang in langs
        }
        rows.append({"id": f"p{seed}-{row}", **{k: " ".join(v) for k, v in sides.items()}})
    return pd.DataFrame(rows)


def spelt(lang, topic, word):
    letters = {"en": "abcdefghij", "es": "клмнопрсту", "fr": "αβγδεζηθικ"}[lang]
    return "".join(letters[int(digit)] for digit in f"{topic}{word:02d}")


def taken_apart(n_pairs, langs=("en", "es"), whole=0):
    """All but the first `whole` pairs keep one language."""
    pairs = detailed_pairs(n_pairs, langs)
    for index, lang in enumerate(langs):
        pairs.loc[(pairs.index >= whole) & (pairs.index // TOPICS % len(langs) != index), lang] = (
            None
        )
    return pairs
