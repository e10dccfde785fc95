from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError
from dtopics.evaluation.heldout import read_held_out
from dtopics.evaluation.perplexity import perplexity, split_sentences
from dtopics.sampler.documents import Documents
from dtopics.settings import Files
from dtopics.topic_model import as_fitted
from scripts.completion import completion_perplexity


def by_hand(model, seen, scored, lambdas):
    theta, found = model.transform_pairs(seen, lambdas), []
    for lang in model.langs:
        chances, column = theta[lang] @ model.topic_word(lang), model.vocabulary(lang).index
        logs = [
            np.log(row[column(word)])
            for row, pair in zip(chances, scored, strict=True)
            for word in pair[lang].split()
        ]
        found.append(np.exp(-np.mean(logs)))
    return found


def lines(pairs, first):
    return [{k: "\n".join(p[k].split("\n")[first::2]) for k in ("en", "es")} for p in pairs]


@pytest.mark.parametrize(
    ("which", "lambdas"), [("model", None), ("coupled", None), ("coupled", 0.3)]
)
def test_both_protocols_match_the_formula(planted, client, which, lambdas):
    model, held = getattr(planted, which), planted.held
    results = perplexity(model, planted.held_file, lambdas=lambdas, client=client)
    assert [r.linked for r in results] == pytest.approx(by_hand(model, held, held, lambdas))
    halves = lines(held, 0), lines(held, 1)
    assert [r.completion for r in results] == pytest.approx(by_hand(model, *halves, lambdas))
    assert [(r.tokens, r.completion_tokens) for r in results] == [(1800, 900)] * 2
    # Between knowing each sentence's subject and knowing nothing.
    assert all(12 < r.linked < r.completion < 48 for r in results)


def test_unknown_words_are_counted_and_change_nothing(planted, client):
    noisy = pd.DataFrame([{**p, "es": p["es"] + " nuevo"} for p in planted.held])
    plain, results = (
        perplexity(planted.model, s, client=client) for s in (planted.held_file, noisy)
    )
    assert [r.unknown_tokens for r in results] == [0, 30]
    assert [r.completion for r in results] == [r.completion for r in plain]


def test_a_corpus_scores_as_its_text_does_on_any_cluster(planted, client, process_client, tmp_path):
    how = {"pretokenized": True, "min_count": 1, "client": client}
    dtopics.prepare(planted.held_file, ["es", "en"], tmp_path / "held", **how)
    expected = perplexity(planted.coupled, planted.held_file, client=client)
    assert perplexity(planted.coupled, tmp_path / "held", client=process_client) == expected


def test_lambdas_from_a_file_go_by_id(planted, client, tmp_path):
    values = np.linspace(0, 1, 30)
    table = pd.DataFrame({"id": [pair["id"] for pair in planted.held], "lambda": values})
    table[::-1].to_csv(tmp_path / "l.csv", index=False)
    given, from_file = (
        perplexity(planted.coupled, planted.held_file, lambdas=each, client=client)
        for each in (values, tmp_path / "l.csv")
    )
    assert given == from_file


def test_a_constant_lambda_is_kept(planted, client):
    model = dtopics.TopicModel("lambda-bilda", 4).fit(planted.corpus, 5, lambdas=0.2, client=client)
    default, same, other = (
        perplexity(model, planted.held_file, lambdas=each, client=client) for each in (None, 0.2, 1)
    )
    assert default == same != other


def test_any_tools_topics_get_the_same_score(planted, client):
    model = planted.model
    sides = read_held_out(client, as_fitted(model), planted.held_file, Files()).known_to(
        as_fitted(model)
    )
    phi = {lang: 3 * model.topic_word(lang) for lang in model.langs}
    expected = {r.lang: r.completion for r in perplexity(model, planted.held_file, client=client)}
    assert completion_perplexity(phi, 1 / 8, sides) == pytest.approx(expected, rel=0.01)
    uniform = {lang: np.ones((3, 48)) for lang in phi}
    assert completion_perplexity(uniform, 0.1, sides) == pytest.approx({"en": 48, "es": 48})


def test_halves_alternate_and_a_lone_sentence_is_cut():
    starts, segments = np.array([0, 6, 6, 7, 12]), np.array([0, 2, 3, 6, 7, 12])
    halves = split_sentences(Documents(np.arange(12, dtype=np.int32), starts, segments))
    assert all(half.is_sound(12) for half in halves)
    assert [[h.words[a:b].tolist() for a, b in pairwise(h.starts)] for h in halves] == [
        [[0, 1, 3, 4, 5], [], [6], [7, 8, 9]],
        [[2], [], [], [10, 11]],
    ]


def test_flattering_or_useless_input_is_named(planted, client):
    with pytest.warns(DtopicsWarning, match="80 of the 80 pairs have the id of a training pair"):
        perplexity(planted.model, planted.folder / "train.jsonl", client=client)
    swapped = pd.DataFrame(planted.held).rename(columns={"en": "es", "es": "en"})
    with pytest.raises(InputError, match="No held-out en document"):
        perplexity(planted.model, swapped, client=client)
    with pytest.raises(InputError, match="does not use λ"):
        perplexity(planted.model, planted.held_file, lambdas=0.5, client=client)


def test_a_format_can_be_named(planted, client, tmp_path):
    (tmp_path / "held.dat").write_bytes(planted.held_file.read_bytes())
    named = perplexity(planted.model, tmp_path / "held.dat", format="jsonl", client=client)
    assert named == perplexity(planted.model, planted.held_file, client=client)
