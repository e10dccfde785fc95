"""Finding the columns that name a document's source, such as its author or its manifesto.

A source's documents are alike, so they are not independent evidence. A column can stand to the
compared groups in three ways:

- It *nests* in them, as an author does in a party. Its values are then the clusters.
- It comes in *batches*, as the years of a party's manifestos do. A value and a group together are
  then a cluster.
- It is spread *evenly* over them. What a value has in all groups alike cannot make them differ, so
  it matters only if its documents are more alike within a group than that.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.findings import dates
from dtopics.findings.documents import Observed
from dtopics.findings.statistics import TINY, cells_of, members

#: Some columns by name, each as a number for every document's value.
Codes = dict[str, np.ndarray]

# A column is clustered on if ignoring it would shrink variances by this factor, beyond chance.
_LEAST_DESIGN_EFFECT, _LEAST_Z = 1.2, 4
# It nests if this share of the documents have a value that keeps to one group.
_NESTED = 0.8
# It comes in batches if its `_emptiness` is this much more than chance gives.
_BATCHED = 0.1
# Its values keep step with ordered groups if they explain this share of the order.
_IN_STEP = 0.95
# A column with fewer values, or cells, is more often a subject or a rating than a source.
_FEW, _MANY = 12, 30
_SAMPLE_DOCUMENTS, _SAMPLE_TOPICS = 100_000, 30
_MOST_COLUMNS, _MOST_COMBINED = 40, 6


class Question(NamedTuple):
    """What the documents are compared by."""

    groups: Codes
    scales: list[np.ndarray]  #: numbers of which only a slope or a curve is asked


class _Candidate(NamedTuple):
    columns: tuple[str, ...]
    group: str | None  #: the compared column, if it makes the clusters together with those
    merit: float


def source_codes(documents: Observed, name: str) -> np.ndarray:
    """A number for each value, or for each day of times. A document with none is like no other."""
    column = documents.column(name)
    if dates.look_like_dates(column, ()):
        with suppress(InputError):  # they do not name a day
            column = dates.periods(column, name, "day", ())
    coded = column.dictionary_encode()
    codes = np.array(coded.indices.fill_null(-1), np.int64)
    return cells_of(np.where(codes < 0, len(coded.dictionary) + np.arange(len(codes)), codes))[0]


def find_source(documents: Observed, units: np.ndarray, question: Question) -> Codes:
    """The column, or the few together, that it would be worst to ignore. It may be none."""
    # One document stands for its pair or its copies, whose likeness is allowed for already.
    order = np.random.default_rng(0).permutation(len(documents))
    order = order[np.sort(np.unique(units[order], return_index=True)[1])]
    step = -(-len(order) // _SAMPLE_DOCUMENTS)
    rows = np.sort(order[::step])
    groups = {name: own[rows] for name, own in question.groups.items()}
    scales = [own[rows] for own in question.scales]
    search = _Search(documents.take(rows), Question(groups, scales), step)
    found: Codes = {}
    if best := max(search.candidates(), key=lambda each: each.merit, default=None):
        found = {name: source_codes(documents, name) for name in best.columns}
        found |= {best.group: question.groups[best.group]} if best.group else {}
    return _with_links(found, documents, question)


def _with_links(found: Codes, documents: Observed, question: Question) -> Codes:
    """Training made linked documents alike, so a difference between their values is no evidence."""
    if (name := documents.linked_by) is None:
        return found
    values = source_codes(documents, name)
    is_asked = any(_nests(values, groups) for groups in question.groups.values()) or any(
        _explained(scale, values) > _IN_STEP for scale in question.scales
    )
    is_covered = bool(found) and _nests(values, cells_of(*found.values())[0])
    return {name: values} if is_asked and not is_covered else found


class _Search:
    def __init__(self, sample: Observed, question: Question, step: int) -> None:
        """The sample is one in `step` of the documents."""
        self._sample, self._question, self._step = sample, question, step
        largest = np.argsort(-sample.theta.counted.sum(axis=0))[:_SAMPLE_TOPICS]
        self._theta = sample.theta.dense(largest)

    def candidates(self) -> Iterator[_Candidate]:
        for columns, values in self._columns():
            for name, groups in self._question.groups.items():
                yield from self._in_groups(columns, values, name, groups)
            # Moulton's factor: likeness matters to a slope as far as the numbers are alike too.
            alike = max((_alike_on(scale, values) for scale in self._question.scales), default=0)
            if alike > 0:
                effect = 1 + alike * (self._design_effect(values, [np.zeros_like(values)]) - 1)
                yield from _rated(columns, None, values, effect)

        if link := self._sample.linked_by:
            # Training made its values' documents alike, however few the values are.
            values = source_codes(self._sample, link)
            alike = max((_uneven(own, values) for own in self._question.groups.values()), default=0)
            effect = 1 + alike * (self._design_effect(values, [np.zeros_like(values)]) - 1)
            yield from _rated((link,), None, values, effect)

    def _columns(self) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
        """Single ones, and then two or three together."""
        sample, groups = self._sample, self._question.groups.values()
        codes: Codes = {}
        for field in sample.labels.schema:
            if field.name not in ("language", "collection") and not pa.types.is_nested(field.type):
                values = source_codes(sample, field.name)
                is_useful = not any(_repeats(values, own) for own in groups)
                if is_useful and 0 < values.max() < 0.95 * len(values):
                    codes[field.name] = values
            if len(codes) == _MOST_COLUMNS:
                break
        yield from (((name,), values) for name, values in codes.items())
        # Columns are combined in order to nest, so one that nests already is not.
        loose = [
            name
            for name, values in codes.items()
            if not any(_nests(values, own) for own in groups)
            and sample.column(name).null_count < 0.05 * len(sample)
        ]
        coarsest = sorted(loose, key=lambda name: codes[name].max())[:_MOST_COMBINED]
        for size in (2, 3):
            for names in combinations([name for name in codes if name in coarsest], size):
                yield names, cells_of(*(codes[name] for name in names))[0]

    def _in_groups(
        self, columns: tuple[str, ...], values: np.ndarray, name: str, groups: np.ndarray
    ) -> Iterator[_Candidate]:
        if _nests(values, groups):
            yield from _rated(columns, None, values, self._design_effect(values, [groups]))
            return
        cells = cells_of(values, groups)[0]
        # Values that only follow one another, as presidents do over the decades, are periods too.
        is_in_step = _explained(groups, values) > _IN_STEP
        if len(columns) > 1 or is_in_step or values.max() < 2 or cells.max() < _FEW:
            return
        # Both of these cost more power than a nested column, and so count for less.
        if _emptiness(values, groups) > _BATCHED:
            # Batches are often too few to prove their likeness, so it is assumed.
            effect = max(self._design_effect(cells, [groups]), _LEAST_DESIGN_EFFECT)
            yield from _rated(columns, name, cells, effect, 0.5)
        elif values.max() < _FEW:
            yield from _rated(columns, name, cells, self._design_effect(cells, [groups, values]), 0)
        else:
            yield from _rated(
                columns, None, values, self._design_effect(cells, [groups, values]), 0
            )

    def _design_effect(self, values: np.ndarray, factors: list[np.ndarray]) -> float:
        """From the likeness of the documents with one value, beyond what the factors explain."""
        languages = self._sample.languages
        cells = cells_of(values, factors[0], languages)[0]
        sizes = np.bincount(cells)
        # A document alone in its cell says nothing of likeness, and is often of another kind: a
        # whole text among passages.
        if not (rows := np.flatnonzero(sizes[cells] > 1)).size:
            return 1
        factors = [cells_of(each[rows], languages[rows])[0] for each in factors]
        cells = cells_of(cells[rows])[0]
        # A group that is mostly one source takes up its likeness. Where the groups have few sources
        # each, their differences are therefore not taken out.
        if len(factors) == 1 and cells.max() < max(_MANY, 4 * factors[0].max()):
            factors = [cells_of(languages[rows])[0]]
        correlation = _correlation(self._theta[rows], cells, factors)
        return float(1 + correlation * ((sizes**2).sum() / len(values) - 1) * self._step)


def _rated(
    columns: tuple[str, ...],
    group: str | None,
    values: np.ndarray,
    effect: float,
    weight: float = 1,
) -> Iterator[_Candidate]:
    """A further column must be worth a tenth, and so must half as many clusters."""
    if effect >= _LEAST_DESIGN_EFFECT:
        shared = np.count_nonzero(np.bincount(values) > 1)
        merit = effect * 1.1 ** (np.log2(shared) - len(columns))
        yield _Candidate(columns, group, merit * max(weight, TINY))


def _spans(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each document, in how many groups its value occurs."""
    return np.bincount(values[cells_of(values, groups)[1]])[values]


def _nests(values: np.ndarray, groups: np.ndarray) -> bool:
    is_shared = np.bincount(values)[values] > 1
    return bool(is_shared.any() and (_spans(values, groups)[is_shared] == 1).mean() >= _NESTED)


def _repeats(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether it would leave most groups one cluster, or any sizeable one if it has few values."""
    most = 0.02 if values.max() < _FEW and _nests(values, groups) else 0.5
    return bool((_spans(groups, values) == 1).mean() > most)


def _emptiness(values: np.ndarray, groups: np.ndarray) -> float:
    """The share of the documents that an even spread would put where there are none."""

    def share(own: np.ndarray) -> float:
        firsts = cells_of(values, own)[1]
        even = np.bincount(values)[values[firsts]] @ np.bincount(own)[own[firsts]]
        return float(1 - even / len(own) ** 2)

    return share(groups) - share(np.random.default_rng(0).permutation(groups))


def _uneven(groups: np.ndarray, values: np.ndarray) -> float:
    """How much likelier than chance two documents of one value are to be in one group, up to 1."""

    def couples(numbers: np.ndarray) -> float:
        sizes = np.bincount(numbers).astype(float)
        return float(sizes @ (sizes - 1))

    by_chance = couples(groups) / max(couples(np.zeros_like(groups)), 1)
    together = couples(cells_of(values, groups)[0]) / max(couples(values), 1)
    return max(together - by_chance, 0) / max(1 - by_chance, TINY)


def _explained(scale: np.ndarray, values: np.ndarray) -> float:
    means = np.bincount(values, scale) / np.bincount(values)
    return float(means[values].var() / max(scale.var(), TINY))


def _alike_on(scale: np.ndarray, values: np.ndarray) -> float:
    """The correlation of a number within values. A few values count only if they decide it."""
    n_values, explained = int(values.max()) + 1, _explained(scale, values)
    if n_values < _FEW:
        return float(explained > _IN_STEP and n_values > _FEW / 2)
    return 1 - (1 - explained) * len(values) / max(len(values) - n_values, 1)


def _correlation(theta: np.ndarray, cells: np.ndarray, factors: list[np.ndarray]) -> float:
    """Within cells, from the variance that the factors leave. It is 0 if it may be chance."""
    sizes = np.bincount(cells)
    between_df = len(sizes) - sum(int(factor.max()) + 1 for factor in factors)
    within_df = len(cells) - len(sizes)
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
