"""How well a model's topics follow labels that people gave its documents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score
from sklearn.svm import LinearSVC

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings.documents import Observed
from dtopics.findings.selection import Source, select
from dtopics.findings.shares import Shares
from dtopics.settings import Labelling, Selecting
from dtopics.storage import Path
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import documented

MOST_LABELS = 1000
#: The classifier sees a random sample of this many documents in each language.
MOST_DOCUMENTS = 20_000

_FOLDS = 5


@dataclass(frozen=True)
class LabelScores:
    """What `evaluate_labels` found.

    Attributes
    ----------
    clustering
        A row for all the documents, and one for each language: `language`, `documents`, and the
        `purity` and `nmi` of each document's largest topic against its label.
    transfer
        A row for each language to `train` a linear classifier on √θ in, and each to `test` it in:
        its `accuracy`, and the `majority` of always giving the commonest label of the training
        language. Within one language it is cross-validated.
    """

    clustering: pd.DataFrame
    transfer: pd.DataFrame


@documented(Labelling, Selecting)
def evaluate_labels(
    model: TopicModel | Path,
    column: str = Labelling.column,
    *,
    langs: Sequence[str] | None = None,
    where: str | None = None,
    metadata: Any = None,
    collections: Path | Sequence[Path] = (),
) -> LabelScores:
    """Score the topics against a column of labels: purity, NMI, and accuracy across languages.

    θ counts each document's own words, whose topics a pair or an encoder had a say in. For θ from
    words alone, give `collections`. That and `metadata` are as in `TopicModel.compare`. Exact
    copies count once.

    Examples
    --------
    >>> scores = dtopics.evaluate_labels(model, "subject")
    >>> bool(scores.clustering["purity"].min() > 0.9)
    True
    """
    fitted, column = as_fitted(model), Labelling.of(column=column).column
    documents = select(
        fitted, Source(Selecting.of(langs=langs, where=where), collections, metadata)
    )
    coded = documents.column(column).dictionary_encode()
    if not 2 <= len(coded.dictionary) <= MOST_LABELS:
        raise InputError(
            f"The column {column!r} has {len(coded.dictionary):,} different labels, and this takes "
            f"from 2 to {MOST_LABELS:,}. Choose another with `column`."
        )
    if coded.null_count:
        notice(f"Left out documents that have no {column}: {coded.null_count:,}.", LeftOut)
    documents, labels = (
        documents.take(np.flatnonzero(coded.is_valid())),
        np.array(coded.indices.drop_null()),
    )
    kept = documents.first_copies(labels)
    documents, labels = documents.take(kept), labels[kept]
    largest = _largest_topics(documents.theta)
    rows = {
        fitted.langs[k]: np.flatnonzero(documents.languages == k)
        for k in np.unique(documents.languages)
    }
    parts = rows if len(rows) == 1 else {"all": np.arange(len(labels)), **rows}
    clustering = [
        (
            lang,
            len(own),
            _purity(largest[own], labels[own]),
            normalized_mutual_info_score(labels[own], largest[own]),
        )
        for lang, own in parts.items()
    ]
    return LabelScores(
        pd.DataFrame(clustering, columns=["language", "documents", "purity", "nmi"]),
        pd.DataFrame(
            _transfer(documents, labels, rows), columns=["train", "test", "accuracy", "majority"]
        ),
    )


def _largest_topics(theta: Shares) -> np.ndarray:
    best, topics = np.zeros(len(theta.smoothing)), np.zeros(len(theta.smoothing), int)
    for columns, dense in theta.blocks():
        is_larger = dense.max(axis=1) > best
        topics[is_larger], best = (
            columns.start + dense.argmax(axis=1)[is_larger],
            np.maximum(best, dense.max(axis=1)),
        )
    return topics


def _purity(topics: np.ndarray, labels: np.ndarray) -> float:
    return float(pd.crosstab(topics, labels).max(axis=1).sum() / len(labels))


def _transfer(
    documents: Observed, labels: np.ndarray, rows: dict[str, np.ndarray]
) -> Iterator[tuple[str, str, float, float]]:
    """A document is never tested by a classifier that was trained on it or on its pair."""
    random, every = np.random.default_rng(0), np.arange(len(documents.theta.prior))
    folds = random.permutation(documents.pairs.max() + 1)[documents.pairs] % _FOLDS
    rows = {lang: random.permutation(own)[:MOST_DOCUMENTS] for lang, own in rows.items()}
    roots = {lang: np.sqrt(documents.theta.take(own).dense(every)) for lang, own in rows.items()}
    for train, own in rows.items():
        right, commonest = dict.fromkeys(rows, 0), int(np.bincount(labels[own]).argmax())
        for fold in range(_FOLDS):
            seen = folds[own] != fold
            classifier = _classifier(roots[train][seen], labels[own][seen], commonest)
            for test, theirs in rows.items():
                if (held := folds[theirs] == fold).any():
                    right[test] += (classifier(roots[test][held]) == labels[theirs][held]).sum()
        for test, theirs in rows.items():
            yield train, test, right[test] / len(theirs), (labels[theirs] == commonest).mean()


def _classifier(
    roots: np.ndarray, labels: np.ndarray, otherwise: int
) -> Callable[[np.ndarray], Any]:
    if len(np.unique(labels)) < 2:
        return lambda _: otherwise
    return LinearSVC(random_state=0).fit(roots, labels).predict
