import numpy as np

import dtopics
from dtopics.experiments.folds import given_fold
from dtopics.readers import batch
from dtopics.settings import Split


def test_a_column_names_the_fold_of_a_corpus_in_several_parts(client, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROWS", 10)
    rows = [{"en": "owls hunt", "split": "Test" if row % 7 == 0 else "train"} for row in range(40)]
    corpus = dtopics.prepare(rows, ["en"], client=client)
    assert len(corpus.parts) > 1
    fold = given_fold(corpus, "split", Split())
    np.testing.assert_array_equal(fold.held_rows, np.arange(0, 40, 7))
    assert len(fold.training_rows) == 34
