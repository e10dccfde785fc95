"""Which documents are not independent: copies, the sides of a pair, and those of one source."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dtopics.errors import notice
from dtopics.findings.documents import Observed
from dtopics.findings.statistics import TINY, cells_of, members

# A column is clustered on if ignoring it would shrink variances by this factor, beyond chance.
_LEAST_DESIGN_EFFECT, _LEAST_Z = 1.2, 4
# It nests in the groups if this share of the documents have a value that keeps to one group.
_NESTED = 0.8
# Its values recur if this share of their cells are left over once groups and values are fitted.
_RECURRING = 0.2
# With fewer left over, a column that crosses the groups is a covariate, such as a genre.
_LEAST_CROSSING_DF = 8
# They keep step with ordered groups if they explain this share of the order.
_IN_STEP = 0.95
_SAMPLE_DOCUMENTS, _SAMPLE_TOPICS = 100_000, 30
_MOST_COLUMNS, _MOST_COMBINED = 40, 6


class Clusters(NamedTuple):
    numbers: np.ndarray  #: of each document's, from 0
    columns: tuple[str, ...]  #: whose values make them, besides pairs and copies

    def describe(self) -> str:
        return f"Documents with the same {' and '.join(self.columns)} count as one cluster"


class _Candidate(NamedTuple):
    columns: tuple[str, ...]
    is_nested: bool
    design_effect: float
    n_values: int

    def merit(self) -> float:
        """A further column must be worth a tenth, and so must half as many clusters."""
        return float(self.design_effect * 1.1 ** (np.log2(self.n_values) - len(self.columns)))


class Question(NamedTuple):
    """What the documents are compared by. Arrays have a row per document."""

    groups: list[np.ndarray]  #: for each compared column, a number for each of its values
    scales: list[np.ndarray]  #: numbers of which only a slope or a curve is asked
    columns: list[str]  #: those that make groups, and so cannot make clusters

    def take(self, rows: np.ndarray) -> "Question":
        return Question(
            [a[rows] for a in self.groups], [a[rows] for a in self.scales], self.columns
        )


def find_clusters(documents: Observed, asked: Sequence[str], question: Question) -> Clusters:
    """`asked` is auto, none or some columns."""
    columns, units = tuple(asked), _units(documents)
    if [name.lower() for name in asked] in (["auto"], ["none"]):
        columns = _choose(documents, units, question) if asked[0].lower() == "auto" else ()
    found = Clusters(units, tuple(map(documents.spelling, columns)))
    if not columns:
        return found
    # A pair or a set of copies goes where its first document does. If it joined all the clusters
    # of its documents, a few common answers would chain every author into one.
    firsts = np.unique(found.numbers, return_index=True)[1]
    values = _combined([_codes(documents.column(name)) for name in columns])
    found = found._replace(numbers=cells_of(values[firsts][found.numbers])[0])
    if columns != tuple(asked):
        notice(
            f"{found.describe()}, since they are alike. That makes {found.numbers.max() + 1:,} "
            "clusters. Choose otherwise with `cluster`."
        )
    return found


def _units(documents: Observed) -> np.ndarray:
    """Numbers that the sides of a pair share, and so do exact copies."""
    pairs, texts = cells_of(documents.pairs)[0], cells_of(documents.texts)[0]
    size = len(documents)
    links = coo_array((np.ones(size, bool), (pairs, size + texts)), (2 * size, 2 * size))
    return cells_of(connected_components(links, directed=False)[1][pairs])[0]


def _codes(column: pa.Array) -> np.ndarray:
    """A number for each value. A document with no value is like no other."""
    coded = column.dictionary_encode()
    codes = np.array(coded.indices.fill_null(-1), np.int64)
    return np.where(codes < 0, len(coded.dictionary) + np.arange(len(codes)), codes)


def _combined(columns: Sequence[np.ndarray]) -> np.ndarray:
    return cells_of(*columns)[0]


def _choose(documents: Observed, units: np.ndarray, question: Question) -> tuple[str, ...]:
    """The column, or the few together, within whose values documents are most alike.

    One that nests in the groups comes first, as a manifesto does in a party. Failing that, one that
    recurs across them serves, as a party does over the years.
    """
    # One document stands for its pair or its copies, whose likeness is allowed for already.
    order = np.random.default_rng(0).permutation(len(documents))
    order = order[np.sort(np.unique(units[order], return_index=True)[1])]
    step = -(-len(order) // _SAMPLE_DOCUMENTS)
    rows = np.sort(order[::step])
    sample, question = documents.take(rows), question.take(rows)
    theta = sample.theta.dense(np.argsort(-sample.theta.counted.sum(axis=0))[:_SAMPLE_TOPICS])
    found: list[_Candidate] = []
    for columns, values in _candidates(sample, question):
        # One whose values keep close together on a scale nests in it, as if in a single group.
        on_scale = any(_explained(scale, values) >= 0.5 for scale in question.scales)
        for groups in [*question.groups, *[np.zeros(len(sample), int)] * on_scale]:
            found += filter(None, [_weigh(columns, values, groups, sample, theta, step)])
    if nested := [each for each in found if each.is_nested]:
        return max(nested, key=_Candidate.merit).columns
    return max(found, key=lambda each: each.n_values).columns if found else ()


def _candidates(
    documents: Observed, question: Question
) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    def splits_groups(values: np.ndarray) -> bool:
        """Values that only repeat the groups would leave each of them one cluster."""
        return all(_share_within(groups, values) <= 0.5 for groups in question.groups)

    codes: dict[str, np.ndarray] = {}
    excluded = *question.columns, "language", "collection"
    for field in documents.labels.schema:
        if field.name not in excluded and not pa.types.is_nested(field.type):
            values = _combined([_codes(documents.column(field.name))])
            if 0 < values.max() < 0.95 * len(values) and splits_groups(values):
                codes[field.name] = values
        if len(codes) == _MOST_COLUMNS:
            break
    yield from (((name,), values) for name, values in codes.items())
    # Columns are combined in order to nest, so one that nests already is not.
    loose = [name for name in codes if not any(_nests(codes[name], g) for g in question.groups)]
    coarsest = sorted(loose, key=lambda name: codes[name].max())[:_MOST_COMBINED]
    for size in (2, 3):
        for names in combinations([name for name in codes if name in coarsest], size):
            yield names, _combined([codes[name] for name in names])


def _spans(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each document, in how many groups its value occurs."""
    return np.bincount(values[cells_of(values, groups)[1]])[values]


def _share_within(values: np.ndarray, groups: np.ndarray) -> float:
    """The share of the documents whose value occurs in one group alone."""
    return float((_spans(values, groups) == 1).mean())


def _nests(values: np.ndarray, groups: np.ndarray) -> bool:
    is_shared = np.bincount(values)[values] > 1
    return bool(is_shared.any() and (_spans(values, groups)[is_shared] == 1).mean() >= _NESTED)


def _explained(scale: np.ndarray, values: np.ndarray) -> float:
    means = np.bincount(values, scale) / np.bincount(values)
    return float(means[values].var() / max(scale.var(), TINY))


def _weigh(
    columns: tuple[str, ...],
    values: np.ndarray,
    groups: np.ndarray,
    sample: Observed,
    theta: np.ndarray,
    step: int,
) -> _Candidate | None:
    """By the likeness of the documents that have one value, one group and one language."""
    is_nested = _nests(values, groups)
    # Values that only follow one another, as presidents do over the decades, are periods too.
    if not is_nested and (len(columns) > 1 or _explained(groups, values) > _IN_STEP):
        return None
    cells = cells_of(values, groups, sample.languages)[0]
    # A document alone in its cell says nothing of likeness, and is often of another kind: a whole
    # text among passages.
    if not (rows := np.flatnonzero(np.bincount(cells)[cells] > 1)).size:
        return None
    cells, factors = (
        cells_of(cells[rows])[0],
        [cells_of(each[rows])[0] for each in (groups, values)],
    )
    # What a value has in many groups alike cannot make them differ, so it is taken out.
    crossed = cells_of(*factors)[0]
    recurs = not is_nested and _between_df(crossed, factors) + 1 >= _RECURRING * crossed.max()
    factors = [cells_of(each, sample.languages[rows])[0] for each in factors[: 1 + recurs]]
    if not is_nested and _between_df(cells, factors) < _LEAST_CROSSING_DF:
        return None
    correlation, sizes = _correlation(theta[rows], cells, factors), np.bincount(cells)
    design_effect = 1 + correlation * ((sizes**2).sum() / len(cells) - 1) * step
    if design_effect < _LEAST_DESIGN_EFFECT:
        return None
    return _Candidate(columns, is_nested, design_effect, int(values.max()) + 1)


def _between_df(cells: np.ndarray, factors: list[np.ndarray]) -> int:
    return int(cells.max()) + 1 - sum(int(factor.max()) + 1 for factor in factors)


def _correlation(theta: np.ndarray, cells: np.ndarray, factors: list[np.ndarray]) -> float:
    """Within cells, from the variance that the factors leave. It is 0 if it may be chance."""
    sizes = np.bincount(cells)
    between_df, within_df = _between_df(cells, factors), len(cells) - len(sizes)
    if min(between_df, within_df) < 2:
        return 0
    residuals = theta
    for factor in factors * 3:
        residuals = residuals - (members(factor) @ residuals / np.bincount(factor)[:, None])[factor]
    residuals = residuals / residuals.std(axis=0).clip(TINY)
    between = ((members(cells) @ residuals) ** 2 / sizes[:, None]).sum()
    ratio = between / between_df / max(((residuals**2).sum() - between) / within_df, TINY)
    chance = np.sqrt(2 / theta.shape[1] * (1 / between_df + 1 / within_df))
    return 0 if ratio < 1 + _LEAST_Z * chance else float((ratio - 1) / (ratio - 1 + sizes.mean()))
