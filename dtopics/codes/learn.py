"""Finding the codes of every pair of a corpus, on the workers."""

import hashlib
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from distributed import Client

from dtopics import cluster
from dtopics.codes.codebook import Codebook, wanted_landmarks
from dtopics.codes.encoded import Encoded, Overlap
from dtopics.codes.pooled import Pooled
from dtopics.corpus.sample import sample_rows
from dtopics.corpus.tables import Corpus
from dtopics.errors import notice
from dtopics.lexicon.table import MOST_LANGUAGES
from dtopics.sampler.codes import Codes
from dtopics.settings import Sampling
from dtopics.vectors import exact

_PAIRS_IN_TASK = 10_000
_ENOUGH_DIMENSIONS = 32
_ENOUGH_VECTORS = 20  # of a language, to blame the encoder if they lie apart


@dataclass(frozen=True)
class Coded:
    """What the client learns."""

    codes: Codes
    first_topics: np.ndarray  #: of each code, or -1
    cosines: np.ndarray  #: between the sides of each pair, or NaN where it has no two vectors
    known: list[str]  #: the languages that the encoder knows
    couples: dict[tuple[str, str], Overlap]

    @property
    def key(self) -> str:
        """What a stopped run must share with the one that resumes it."""
        return hashlib.sha256(self.codes.nearest.astype("<i2").data).hexdigest()


class _Space(NamedTuple):
    """Where documents lie: by the encoder, by a column, or by both side by side."""

    encoded: Encoded | None
    pooled: Pooled | None

    def place(self, corpus: Corpus, lang: str, rows: np.ndarray) -> np.ndarray:
        views = [view.place(corpus, lang, rows) for view in self if view and view.size]
        return exact.quantised(np.hstack(views)) if len(views) > 1 else views[0]


def learn_codes(client: Client, corpus: Corpus, link_by: str | None, how: Sampling) -> Coded | None:
    """None if the corpus has no vectors and no column is given, or if they tell nothing apart."""
    if not corpus.manifest["vectors"] and link_by is None:
        return None
    learned = client.submit(_learn, corpus, link_by, how.n_topics, pure=False)
    [(size, known, couples)] = cluster.gather(client, [client.submit(_facts, learned)])
    if not size:
        source = "The vectors" if corpus.manifest["vectors"] else "The values of `link_by`"
        notice(f"{source} tell no documents apart, so training does without them.")
        return None
    if corpus.manifest["vectors"]:
        _tell_unknown(corpus, known)
    bounds = sorted({*corpus.part_bounds, *range(0, corpus.n_pairs, _PAIRS_IN_TASK)})
    tasks = [client.submit(_code, corpus, learned, *span, pure=False) for span in pairwise(bounds)]
    topics, *parts = cluster.gather(client, [client.submit(_first_topics, learned, how), *tasks])
    nearest, cosines = map(np.concatenate, zip(*parts, strict=True))
    return Coded(Codes(nearest, size), topics, cosines, known, couples)


def _learn(corpus: Corpus, link_by: str | None, n_topics: int) -> tuple[_Space, Codebook | None]:
    encoded = Encoded.learn(corpus) if corpus.manifest["vectors"] else None
    space = _Space(encoded, None if link_by is None else Pooled.learn(corpus, link_by, n_topics))
    if not any(view.size for view in space if view):
        return space, None
    every = dict(zip(corpus.langs, map(np.flatnonzero, corpus.lengths()), strict=True))
    if encoded and not space.pooled:
        every = encoded.sample  # the encoder's own vectors are better than those from words
    rows = sample_rows(every, wanted_landmarks(n_topics))
    landmarks = np.concatenate([space.place(corpus, k, own) for k, own in rows.items() if len(own)])
    landmarks = landmarks[landmarks.any(axis=1)]
    return space, Codebook.of(landmarks, n_topics) if len(landmarks) else None


def _facts(
    learned: tuple[_Space, Codebook | None],
) -> tuple[int, list[str], dict[tuple[str, str], Overlap]]:
    (encoded, _), book = learned
    size = len(book.centroids) if book else 0
    return (size, list(encoded.centres), encoded.couples) if encoded else (size, [], {})


def _first_topics(learned: tuple[_Space, Codebook], how: Sampling) -> np.ndarray:
    return learned[1].first_topics(how.n_topics, how.seed)


def _code(
    corpus: Corpus, learned: tuple[_Space, Codebook], start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The codes of some pairs, from the sum of their sides' vectors, and their cosines."""
    space, book = learned
    lengths = corpus.pairs(start, stop, [f"tokens_{lang}" for lang in corpus.langs])
    total = np.zeros((stop - start, book.landmarks.shape[1]), np.float32)
    products, sides = np.zeros((2, stop - start))
    size = space.encoded.size if space.encoded else 0  # the cosines are the encoder's alone
    encoded = np.zeros((stop - start, size))
    for lang, own in zip(corpus.langs, lengths.columns, strict=True):
        if len(rows := np.flatnonzero(own)):
            vectors = space.place(corpus, lang, start + rows)
            total[rows] += vectors
            vectors = exact.quantised(vectors[:, :size])
            products[rows] += (encoded[rows] * vectors).sum(axis=1)
            encoded[rows] += vectors
            sides[rows] += vectors.any(axis=1)
    couples = np.where(sides > 1, sides * (sides - 1) / 2, np.nan)
    return book.codes(exact.quantised(total)), (products / exact.LENGTH**2 / couples).clip(0, 1)


def _tell_unknown(corpus: Corpus, known: list[str]) -> None:
    stored = corpus.manifest["vectors"]["documents"]
    unknown = [lang for lang in corpus.langs if lang not in known]
    if few := [lang for lang in unknown if stored[lang] < _ENOUGH_VECTORS]:
        notice(f"Too few documents in {', '.join(few)} have a vector, so theirs are not used.")
    advice = "Try another `encoder`."
    if corpus.manifest["vectors"]["dimensions"] < _ENOUGH_DIMENSIONS:
        advice = "With so few dimensions that cannot be told, so give vectors that are not reduced."
    if apart := [lang for lang in unknown if lang not in few]:
        notice(
            f"The encoder does not seem to know both {known[0]} and {', '.join(apart)}, since "
            "their texts lie apart. Or they share no subject. So the vectors of "
            f"{', '.join(apart)} are not used. {advice}"
        )
    if len(corpus.langs) > MOST_LANGUAGES and corpus.langs[0] in unknown:
        notice(
            f"Of over {MOST_LANGUAGES} languages, each is tested only against the first. To get "
            f"verdicts, prepare the corpus with {known[0]} first in `langs`."
        )
