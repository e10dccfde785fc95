"""Short, unpaired texts whose languages share no spelling, and an encoder that knows them."""

import zlib

import numpy as np
import pandas as pd

from tests.planted import spelt

LANGS = ["en", "es"]
SUBJECTS, WORDS, SIZE = 6, 30, 48
_LETTERS = {"en": "abcdefghij", "es": "клмнопрсту", "fr": "αβγδεζηθικ"}


def comments(n=900, langs=LANGS, seed=0):
    """A subject has five questions, and a question eight of its words."""
    random, rows = np.random.default_rng(seed), []
    for row in range(n):
        lang, subject, question = langs[row % len(langs)], *random.integers([SUBJECTS, 5])
        words = (6 * question + random.integers(8, size=8)) % WORDS
        text = " ".join(spelt(lang, subject, word) for word in words)
        about = {
            "label": subject,
            "question": f"q{subject}{question}",
            "author": f"{lang}{row % 40}",
        }
        rows.append({"id": f"c{row}", "language": lang, "text": text, **about})
    return pd.DataFrame(rows)


def _direction(name):
    return np.random.default_rng(zlib.crc32(name.encode())).normal(size=SIZE)


def _word(word, known):
    lang = next(lang for lang, letters in _LETTERS.items() if word[0] in letters[:SUBJECTS])
    meaning = "".join(str(_LETTERS[lang].index(letter)) for letter in word)
    own = "" if lang in known else lang
    subject, detail = _direction(own + meaning[0]), _direction(own + meaning)
    return 3 * _direction("all") + subject + 2 * detail + 0.3 * _direction(lang)


def encode(texts, known=("en", "es")):
    """A language that it does not know has subjects too, but they lie elsewhere."""
    return np.array([np.mean([_word(w, known) for w in text.split()], axis=0) for text in texts])


def subjects(model, lang):
    """The subject of each topic's best word."""
    return [_LETTERS[lang].index(words[0][0]) for words in model.top_words(lang, 1)]


def is_aligned(model):
    first, *others = (subjects(model, lang) for lang in model.langs)
    return sorted(first) == list(range(SUBJECTS)) and all(own == first for own in others)
