"""Which documents are not independent: copies, the sides of a pair, and those of one source."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dtopics.errors import notice
from dtopics.findings.documents import Observed
from dtopics.findings.sources import Question, find_source, source_codes
from dtopics.findings.statistics import cells_of


class Clusters(NamedTuple):
    numbers: np.ndarray  #: of each document's, from 0
    columns: tuple[str, ...]  #: whose values make them, besides pairs and copies

    @property
    def caveats(self) -> list[str]:
        alone = "Each document counts as independent. If several have one source, give `cluster`."
        return [] if self.columns else [alone]

    def describe(self) -> str:
        return f"Documents with the same {' and '.join(self.columns)} count as one cluster"


def find_clusters(documents: Observed, asked: Sequence[str], question: Question) -> Clusters:
    """`asked` is auto, none or some columns."""
    units, word = _units(documents), ",".join(asked).lower()
    if word in ("auto", "none"):
        codes = find_source(documents, units, question) if word == "auto" else {}
    else:
        codes = {documents.spelling(name): source_codes(documents, name) for name in asked}
    if not codes:
        return Clusters(units, ())
    # A pair or a set of copies goes where its first document does. If it joined all the clusters
    # of its documents, a few common answers would chain every author into one.
    firsts = np.unique(units, return_index=True)[1][units]
    found = Clusters(cells_of(*(each[firsts] for each in codes.values()))[0], tuple(codes))
    if word == "auto":
        notice(
            f"{found.describe()}, which makes {found.numbers.max() + 1:,} "
            "clusters. Choose otherwise with `cluster`."
        )
    return found


def _units(documents: Observed) -> np.ndarray:
    """Numbers that the sides of a pair share, and so do exact copies."""
    pairs, texts = cells_of(documents.pairs)[0], cells_of(documents.texts)[0]
    size = len(documents)
    links = coo_array((np.ones(size, bool), (pairs, size + texts)), (2 * size, 2 * size))
    return cells_of(connected_components(links, directed=False)[1][pairs])[0]
