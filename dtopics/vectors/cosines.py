"""λ from word vectors: the cosine between the mean vectors of a pair's documents."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from dtopics import cluster, storage
from dtopics.cluster import OnStage
from dtopics.corpus.tables import Corpus, on_disk, open_corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.errors import InputError, notice
from dtopics.readers.lambdas import write_lambdas
from dtopics.sampler.documents import Documents
from dtopics.settings import Coupled, Means
from dtopics.validation import documented
from dtopics.vectors.files import vector_files
from dtopics.vectors.means import mean_vectors, unit_rows
from dtopics.vectors.terms import TermVectors, WithNotices, read_terms, tell_notices

#: Shares of a language's tokens with a vector: under the first is an error, then a note.
MIN_COVERAGE, LOW_COVERAGE = 0.1, 0.5
#: With fewer pairs the centre is largely the pairs themselves.
FEW_PAIRS = 20


class Coverage(NamedTuple):
    """The shares of a language's vocabulary, and of its tokens, that have a vector."""

    words: float
    tokens: float


@dataclass(frozen=True)
class Lambdas:
    """The coupling of each pair of a corpus."""

    values: np.ndarray  #: float64[pairs]: λ in [0, 1], in the corpus's order
    unscored: np.ndarray  #: bool[pairs]: those with no known word on a side, which hold `median`
    median: float
    coverage: dict[str, Coverage]
    means: str
    _origin: dict[str, str] = field(default_factory=dict, repr=False)  # corpus, vectors, means
    _terms: dict[str, TermVectors] = field(default_factory=dict, repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)


@documented(Coupled)
def pair_lambdas(
    corpus: Corpus | storage.Path,
    vectors: storage.Path,
    *,
    means: Means = Coupled.means,
    out: storage.Path | None = None,
    overwrite: bool = False,
    client: Client | None = None,
    workers: int | None = None,
    progress: OnStage | None = None,
) -> Lambdas:
    """Compute each pair's λ, as the cosine between the mean word vectors of its documents.

    Parameters
    ----------
    vectors
        A folder that `embed` wrote, or one with an aligned ``<lang>.vec`` file for each language.
    out
        Also write the values to this .parquet or .csv file, which `fit` takes as `lambdas`.

    Returns
    -------
    `Lambdas`. A model that is fitted with it finds the λ of new pairs in the same way.

    Examples
    --------
    >>> lambdas = dtopics.pair_lambdas(corpus, "vectors")
    >>> fitted = dtopics.TopicModel("lambda-bilda", 5).fit(corpus, 20, lambdas=lambdas)
    >>> fitted.lambdas.tolist() == lambdas.values.tolist()
    True
    """
    if out is not None:
        storage.refuse_existing(out, overwrite, ".parquet", ".csv")
    corpus, means = open_corpus(corpus), Coupled.of(means=means).means
    if len(corpus.langs) < 2:
        raise InputError(f"λ compares languages, and {corpus.url} has only {corpus.langs[0]}.")
    if means == "centred" and corpus.n_pairs < FEW_PAIRS:
        notice(
            f"With under {FEW_PAIRS} pairs, centring is unreliable. Consider computing λ before "
            "training, with `means='plain'`."
        )
    corpus.check_tools(corpus.langs)
    with (
        storage.unchanged(vectors),
        on_disk(corpus) as stored,
        cluster.connect(client, workers) as client,
    ):
        files = vector_files(vectors, corpus.langs)
        for url in (stored.url, storage.locate(vectors)):
            cluster.check_readable(client, url)
        reads = [client.submit(read_terms, stored, *f, means, pure=False) for f in files.items()]
        found = cluster.gather(client, reads, "Reading vectors", progress)
        terms = {lang: tell_notices(*each) for lang, each in zip(files, found, strict=True)}
        coverage = {lang: _coverage(corpus, lang, files[lang], terms[lang]) for lang in files}
        spans = pairwise(corpus.part_bounds)
        parts = [client.submit(_part_cosines, stored, *span, *reads) for span in spans]
        values = np.concatenate(cluster.gather(client, parts, "Comparing pairs", progress))
    unscored = np.isnan(values)
    if unscored.all():
        raise InputError(
            f"No pair of {corpus.url} has known words on both sides to compare. Use vectors that "
            "cover more of it, or, for a very small corpus, compute λ before training, with "
            "`means='plain'`."
        )
    median = float(np.median(values[~unscored]))
    if unscored.any():
        notice(
            f"{unscored.sum():,} of {len(values):,} pairs have a side with no known word, and "
            f"get the median λ, {median:.3f}."
        )
    values[unscored] = median
    origin = {"corpus": corpus.fingerprint, "vectors": storage.locate(vectors), "means": means}
    if out is not None:
        write_lambdas(out, corpus.pairs(columns=["id"])["id"], values, origin)
    return Lambdas(values, unscored, median, coverage, means, origin, terms)


def _coverage(corpus: Corpus, lang: str, url: str, terms: TermVectors) -> Coverage:
    known, counts = terms.rows >= 0, read_counts(corpus.folder, lang)
    coverage = Coverage(float(known.mean()), float(counts[known].sum() / counts.sum()))
    found = f"{url} has vectors for only {coverage.tokens:.1%} of the corpus's {lang} tokens"
    if coverage.tokens < MIN_COVERAGE:
        raise InputError(
            f"{found}. Check that it is in that language and is keyed by plain words, or train "
            "with `lambdas='auto'`, which needs no vectors."
        )
    if coverage.tokens < LOW_COVERAGE:
        notice(f"{found}, so λ will be noisy. Vectors from more text would help.")
    return coverage


def _part_cosines(corpus: Corpus, start: int, stop: int, *read: WithNotices) -> np.ndarray:
    documents = {lang: corpus.documents(lang, start, stop) for lang in corpus.langs}
    terms = {lang: found for lang, (found, _) in zip(corpus.langs, read, strict=True)}
    return cosines(terms, documents)


def cosines(terms: Mapping[str, TermVectors], documents: Mapping[str, Documents]) -> np.ndarray:
    """The mean cosine over each two sides with known words, clipped; NaN without two such sides."""
    sides = [
        unit_rows(mean_vectors(rows[documents[lang].words], documents[lang].starts, table))
        for lang, (rows, table) in terms.items()
    ]
    total = sum((a * b).sum(axis=1, dtype=np.float64) for a, b in combinations(sides, 2))
    present = np.sum([side.any(axis=1) for side in sides], axis=0)
    couples = present * (present - 1) / 2
    return np.clip(total / np.where(couples > 0, couples, np.nan), 0.0, 1.0)
