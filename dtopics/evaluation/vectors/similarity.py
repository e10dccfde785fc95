"""Word similarity: how well cosines follow people's scores."""

from dataclasses import dataclass

import numpy as np

from dtopics import storage
from dtopics.errors import InputError
from dtopics.evaluation.vectors.spaces import Vectors, open_spaces
from dtopics.readers.wordlists import read_scores
from dtopics.settings import Files, Nearness
from dtopics.validation import documented
from dtopics.vectors.means import unit_rows

_MIN_PAIRS = 3


@dataclass(frozen=True)
class Similarity:
    """Spearman's correlation over the `known` of `pairs`; `coverage` is their share."""

    spearman: float
    pairs: int
    known: int
    coverage: float


@documented(Nearness, Files)
def word_similarity(
    vectors: Vectors,
    scores: storage.Path,
    lang: str,
    *,
    max_words: int | None = Nearness.max_words,
    encoding: str | None = Files.encoding,
) -> Similarity:
    """Score one language's vectors on a file of (word, word, score) rows, such as WS353.

    Returns
    -------
    A `Similarity`. Rows with an unknown word are left out, and counted.

    Examples
    --------
    >>> _ = Path("scores.txt").write_text("star sun 9\\nteam goal 7\\nstar oil 1\\nowl cat 5\\n")
    >>> dtopics.word_similarity("vectors", "scores.txt", "en").coverage
    0.75
    """
    from scipy.stats import spearmanr

    rows = read_scores(scores, encoding)
    space = open_spaces(vectors, [lang], Nearness.of(max_words=max_words))[lang]
    a, b = space.rows([row[0] for row in rows]), space.rows([row[1] for row in rows])
    known = (a >= 0) & (b >= 0)
    if known.sum() < _MIN_PAIRS:
        raise InputError(
            f"Only {known.sum()} of the {len(rows):,} pairs in {scores} have {lang} vectors for "
            f"both words, and a correlation needs {_MIN_PAIRS}. Check `lang`."
        )
    cosines = (unit_rows(space.matrix[a[known]]) * unit_rows(space.matrix[b[known]])).sum(axis=1)
    judged = np.array([row[2] for row in rows])[known]
    if np.ptp(judged) == 0 or np.ptp(cosines) == 0:
        raise InputError(f"The known pairs of {scores} all score the same, so they have no ranks.")
    correlation = float(spearmanr(judged, cosines).statistic)
    return Similarity(correlation, len(rows), int(known.sum()), float(known.mean()))
