"""Cross-lingual document classification: train in one language, test in the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client

from dtopics import cluster
from dtopics.errors import InputError
from dtopics.evaluation.vectors.spaces import Vectors, open_spaces
from dtopics.lexicon.sparse import word_counts
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.readers import cells, metadata
from dtopics.readers.batch import PairBatch, Reading
from dtopics.readers.pairs import Source, map_batches
from dtopics.sampler.documents import offsets
from dtopics.settings import Cluster, Files, Nearness
from dtopics.storage import read_manifest
from dtopics.text.languages import two_langs
from dtopics.text.words import split_words
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import documented
from dtopics.vectors.files import WordVectors
from dtopics.vectors.means import idf, mean_vectors

#: The perceptron's passes over the training documents.
PASSES = 10
#: Its result depends on the order of the documents, so this many orders are averaged.
ORDERS = 5
FOLDS = 5

_SPLITS = ("train", "test", "dev", "val", "valid", "validation")


@dataclass(frozen=True)
class Classification:
    """The result for one training language and one test language."""

    train_lang: str
    test_lang: str
    accuracy: float
    majority: float  #: the accuracy of always giving the commonest training label
    tested: int
    coverage: float  #: the share of the tested tokens that are known
    unknown_documents: int  #: tested documents that have none


class _LabelledTexts(NamedTuple):
    """The rows of a table of labelled documents."""

    texts: dict[str, list[str]]  # by language, and empty where a row has none
    labels: np.ndarray  # as numbers
    splits: np.ndarray  # or an empty array


class Features(NamedTuple):
    """One language's column. Each array has a row per row of the table."""

    vectors: np.ndarray
    tokens: np.ndarray
    known: np.ndarray


@documented(Nearness, Files, Cluster)
def classify_documents(
    vectors: Vectors | TopicModel,
    documents: Source,
    langs: Sequence[str],
    *,
    label: str = Nearness.label,
    seed: int = Nearness.seed,
    max_words: int | None = Nearness.max_words,
    encoding: str | None = Files.encoding,
    format: str | None = None,
    client: Client | None = None,
    workers: int | None = None,
) -> list[Classification]:
    """Train a classifier of documents in each of two languages, and score it in both.

    Parameters
    ----------
    vectors
        Word vectors, for an averaged perceptron on their idf-weighted means. Or a topic model, for
        a linear SVM on θ.
    documents
        A table or DataFrame with a `label` column, and a row per document or per pair. A column
        ``split`` of "train" and "test" divides the rows, and "dev" rows are not used. Without it
        they are cross-validated in five folds, so no text is tested after its own translation.

    Returns
    -------
    A `Classification` for each training language and test language.

    Examples
    --------
    >>> found = dtopics.classify_documents(model, pairs, ["en", "es"], label="subject")
    >>> all(each.accuracy > 0.7 for each in found)
    True
    """
    (a, b), how = two_langs(langs), Nearness.of(label=label, seed=seed, max_words=max_words)
    with cluster.connect(client, workers) as client:
        table = _read(client, documents, Reading.of([a, b], encoding, format), how.label)
        if isinstance(vectors, TopicModel) or _is_model(vectors):
            model = as_fitted(cast(Any, vectors))
            model.tell_if_unaligned(a, b)
            return _classify_by_topics(client, model, table, how.seed)
    spaces = open_spaces(vectors, [a, b], how)
    features = {lang: _features(table.texts[lang], lang, spaces[lang]) for lang in (a, b)}
    return all_directions(features, table.labels, table.splits, _perceptrons(how.seed), how.seed)


def _classify_by_topics(
    client: Client, model: FittedModel, table: _LabelledTexts, seed: int
) -> list[Classification]:
    features = {}
    for lang, texts in table.texts.items():
        model.language(lang)
        rows = np.flatnonzero(list(map(bool, texts)))
        found = Inference(model).of_texts({lang: pa.array(texts).take(rows)}, client, None)
        theta, counts = np.zeros((len(texts), model.n_topics)), np.zeros((2, len(texts)), int)
        theta[rows] = found.theta[0]
        counts[:, rows] = np.concatenate([found.known + found.unknown, found.known])
        features[lang] = Features(theta, *counts)
    return all_directions(features, table.labels, table.splits, [linear_svm(seed)], seed)


def linear_svm(seed: int) -> Any:
    from sklearn.svm import LinearSVC

    return LinearSVC(random_state=seed % 2**32)


def _is_model(path: Vectors) -> bool:
    return not isinstance(path, Mapping) and (read_manifest(path) or {}).get("kind") == "model"


def _perceptrons(seed: int) -> list[Any]:
    from sklearn.linear_model import SGDClassifier

    plain = {"penalty": None, "learning_rate": "constant", "eta0": 1.0, "fit_intercept": False}
    how = {**plain, "average": True, "max_iter": PASSES, "tol": None}
    seeds = ((seed * ORDERS + order) % 2**32 for order in range(ORDERS))
    return [SGDClassifier("perceptron", **how, random_state=each) for each in seeds]


def all_directions(
    features: dict[str, Features],
    labels: np.ndarray,
    splits: np.ndarray,
    learners: list[Any],
    seed: int,
) -> list[Classification]:
    if splits.size:
        folds = [(splits == "train", splits == "test")]
    else:
        fold = np.random.default_rng(seed).permutation(len(labels)) % FOLDS
        folds = [(fold != number, fold == number) for number in range(FOLDS)]
    directions = [*permutations(features, 2), *((lang, lang) for lang in features)]
    results = [_score(features, direction, labels, folds, learners) for direction in directions]
    if not any(results):
        raise InputError(
            "There is nothing to classify. It takes training rows of two labels or more, and test "
            "rows: check the columns of labels and of splits."
        )
    return [result for result in results if result]


def _score(
    features: dict[str, Features],
    langs: tuple[str, str],
    labels: np.ndarray,
    folds: list[tuple[np.ndarray, np.ndarray]],
    learners: list[Any],
) -> Classification | None:
    """None if the first language has nothing to train on, or the second nothing to test."""
    source, target = features[langs[0]], features[langs[1]]
    right = majority = 0
    tested = np.zeros(len(labels), bool)
    for (train, test), learner in product(folds, learners):
        train, test = train & (source.tokens > 0), test & (target.tokens > 0)
        if len(set(labels[train])) < 2 or not test.any():
            continue
        learner.fit(source.vectors[train], labels[train])
        right += int((learner.predict(target.vectors[test]) == labels[test]).sum())
        majority += int((labels[test] == np.bincount(labels[train]).argmax()).sum())
        tested |= test
    if not (size := int(tested.sum())):
        return None
    return Classification(
        *langs,
        accuracy=right / (len(learners) * size),
        majority=majority / (len(learners) * size),
        tested=size,
        coverage=float(target.known[tested].sum() / target.tokens[tested].sum()),
        unknown_documents=int((target.known[tested] == 0).sum()),
    )


def _features(texts: list[str], lang: str, space: WordVectors) -> Features:
    """Mean vectors weighted by the idf of this language's texts, which takes no labels."""
    words = split_words(texts, lang)
    rows = space.rows(words.spellings.to_pylist())
    tokens, counts = np.diff(words.starts), word_counts(words.tokens, words.starts, len(rows))
    holders = np.bincount(counts.indices, minlength=len(rows))
    known = rows[words.tokens] >= 0
    if not known.any():
        raise InputError(f"No word of the {lang} column has a {lang} vector. Check `langs`.")
    table = space.matrix[rows] * idf(holders, int((tokens > 0).sum()))[:, None]
    means = mean_vectors(np.where(known, words.tokens, -1), words.starts, table)
    return Features(means, tokens, np.diff(offsets(known)[words.starts]))


def _read(client: Client, documents: Source, reading: Reading, label: str) -> _LabelledTexts:
    texts: dict[str, list[str]] = {lang: [] for lang in reading.langs}
    labels: list[str] = []
    splits: list[str] = []
    for batch in list(map_batches(client, _itself, documents, reading)):
        table, origin = _shared_labels(batch), batch.origin
        cells.require_columns(table.column_names, [label], origin.name, "Name it with `label`.")
        columns = {cells.column_key(name): column for name, column in table.to_pydict().items()}
        for row, cell in enumerate(columns[cells.column_key(label)]):
            labels.append(cells.category(cell))
            if not labels[-1]:
                raise InputError(f"{origin.place(row)} has no {label}. Give it one.")
        for row, split in enumerate(map(cells.category, columns.get("split", []))):
            splits.append(split)
            if split not in _SPLITS:
                raise InputError(
                    f"{origin.place(row)}: the split is {split!r}. It must be train, test or dev."
                )
        if splits and len(splits) != len(labels):
            raise InputError(f"{origin.name}: some rows lack a split. Give one to all or none.")
        for lang in texts:
            texts[lang] += batch.texts[lang].fill_null("").to_pylist()
    return _LabelledTexts(texts, np.unique(labels, return_inverse=True)[1], np.array(splits))


def _itself(_: int, batch: PairBatch) -> PairBatch:
    return batch


def _shared_labels(batch: PairBatch) -> pa.Table:
    """A pair's labels. Where each document has its own, those of the first that has them."""
    table = batch.labels
    for name in set(metadata.document_columns(table.schema, list(batch.texts))) - {
        *table.schema.names
    }:
        own = (metadata.as_text(table[f"{name}_{lang}"]) for lang in batch.texts)
        table = table.append_column(name, pc.coalesce(*own))
    return table
