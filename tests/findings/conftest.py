import numpy as np
import pandas as pd
import pytest

import dtopics
from tests.planted import TOPICS, WORDS, spelt


def speeches():
    """Ten passages of each of 96 speeches, which mostly keep to one subject.

    Only the Reds are Spanish too, and only the Blues give most speeches on subject 0. `wing` and
    `coin` are random, the one for each speech and the other for each passage.
    """
    rng, rows = np.random.default_rng(0), []
    for speech in range(96):
        party = ("Blue", "Green", "Red")[speech % 3]
        lang = "es" if party == "Red" and speech % 2 else "en"
        main = 0 if party == "Blue" and rng.random() < 0.9 else rng.integers(1, TOPICS)
        about = {"speech": f"s{speech}", "party": party, "wing": "LR"[rng.integers(2)]}
        about |= {"year": 1990 + speech // 4, "language": lang}
        for _ in range(10):
            subjects = np.where(rng.random(24) < 0.8, main, rng.integers(TOPICS))
            text = " ".join(spelt(lang, each, rng.integers(WORDS)) for each in subjects)
            own = {"id": f"{len(rows):03}", "coin": rng.integers(2), "label": f"subject {main}"}
            rows.append({"text": text, **own, **about})
    return pd.DataFrame(rows)


@pytest.fixture(scope="session")
def rows():
    return speeches()


@pytest.fixture(scope="session")
def spoken(tmp_path_factory, client, rows):
    """A model of the speeches, whose languages nothing links. It has all columns but `label`."""
    folder, how = tmp_path_factory.mktemp("spoken"), {"pretokenized": True, "min_count": 1}
    table = rows.drop(columns="label")
    corpus = dtopics.prepare(table, ["en", "es"], folder / "corpus", **how, client=client)
    with pytest.warns(dtopics.DtopicsWarning, match="may or may not be aligned"):
        model = dtopics.TopicModel(n_topics=TOPICS, beta=0.01).fit(
            corpus, 40, out=folder / "m", client=client
        )
    model.path = folder / "m"
    column = model.vocabulary("en").index(spelt("en", 0, 0))
    model.blue_topic = int(model.topic_word("en")[:, column].argmax())
    return model


@pytest.fixture(scope="session")
def thetas(spoken, rows):
    """θ in the order of the rows."""
    sides = [spoken.doc_topics(lang, linked=False) for lang in spoken.langs]
    return pd.DataFrame(np.fmax(*sides), spoken.pair_ids).loc[rows["id"]].reset_index(drop=True)
