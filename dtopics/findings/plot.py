"""A comparison as a figure: dots for groups, and lines for time or for other numbers."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dtopics.errors import InputError
from dtopics.findings import figures
from dtopics.findings.figures import WIDTH, short
from dtopics.findings.groups import Groups
from dtopics.findings.verdicts import Panel
from dtopics.readers.cells import label

_MOST_SERIES, _MOST_ROWS = 14, 60
# So many groups fit side by side in a topic's row. More get a panel for each topic.
_BESIDE = 4
_MARKERS = "osD^vPX"


class Chart(NamedTuple):
    groups: Groups
    values: np.ndarray  #: shares and the ends of their intervals, as (3, groups, topics)
    is_sparse: np.ndarray  #: of each group
    lacks_verdict: np.ndarray  #: as (groups, topics)
    is_adjusted: bool  #: for the groups' languages
    shown: list[int]


def draw(chart: Chart, panels: list[Panel]) -> Figure:
    return _Drawing(chart, panels).figure()


class _Drawing:
    def __init__(self, chart: Chart, panels: list[Panel]) -> None:
        self._chart, self._table = chart, chart.groups.table
        self._along, self._every = chart.groups.scale, chart.groups.every
        places = np.searchsorted(chart.shown, [panel.topic for panel in panels])
        self._values = chart.values[:, :, places]
        self._lacks_verdict = chart.lacks_verdict[:, places]
        self._titles = [short(panel.title, 56) for panel in panels]
        # One column is laid out along an axis, and any other gives each of its values a colour.
        by_size = sorted(self._table.column_names, key=lambda n: -len(self._table[n].unique()))
        self._axis: str | None = self._along or by_size[0]
        if not self._along and len(by_size) == 1 and len(self._table) <= _BESIDE:
            self._axis = None
        self._coloured = next((name for name in by_size if name != self._axis), None)
        self._series = self._members(self._coloured, _MOST_SERIES)
        self._is_drawn = self._within_reach()

    def figure(self) -> Figure:
        figure = self._panels() if self._axis else self._rows()
        what = "Mean share of a document" + ", adjusted for language" * self._chart.is_adjusted
        what += ", with 95% interval" * self._has_intervals
        notes = ["† No verdict, for some groups or all"] * any(
            "† · " in title for title in self._titles
        )
        if not self._along:
            notes += ["○ No verdict"] * bool(self._lacks_verdict.any())
        else:
            notes += ["○ Few documents"] * bool(self._chart.is_sparse[self._is_drawn].any())
            if outside := int((~self._is_drawn).sum()):
                notes.append(f"{outside} more of those lie outside the axis")
            figure.supylabel(
                what.replace(", ", ",\n") if len(self._titles) <= 3 else what, fontsize="medium"
            )
        below = str(self._every or self._along) if self._along else what
        figure.supxlabel("\n".join(filter(None, [below, "    ".join(notes)])), fontsize="medium")
        if self._coloured:
            handles = [line for line in figure.axes[0].lines if line.get_gid()]
            figure.legend(
                handles,
                [short(name, 24) for name in self._series],
                title=self._coloured,
                loc="outside upper center",
                ncols=min(len(handles), 5 if max(map(len, self._series)) < 12 else 3),
            )
        return figure

    def _within_reach(self) -> np.ndarray:
        """All the groups, unless sparse ones at the ends would take up over half of the axis."""
        if self._along:
            x = self._table[self._along].to_numpy()
            first, last = x[~self._chart.is_sparse].min(), x[~self._chart.is_sparse].max()
            if first < last and 2 * (last - first) < x.max() - x.min():
                return np.asarray((first <= x) & (x <= last))
        return np.ones(len(self._table), bool)

    @property
    def _has_intervals(self) -> bool:
        return bool(np.isfinite(self._values[1]).any())

    def _rows(self) -> Figure:
        """A row for each topic."""
        count = len(self._titles)
        figure = Figure(
            (WIDTH, 1.3 + count * (0.14 + 0.08 * len(self._series))), layout="constrained"
        )
        axes = figure.add_subplot()
        for number, (row,) in enumerate(self._series.values()):
            self._dots(axes, number, np.arange(count), row, slice(None))
        _name_rows(axes, self._titles)
        return figure

    def _panels(self) -> Figure:
        """A panel for each topic."""
        rows = {} if self._along else self._members(self._axis, _MOST_ROWS)
        columns = min(len(self._titles), 3)
        lines = -(-len(self._titles) // columns)
        height = (
            (1.6 if lines > 1 else 1.9)
            if self._along
            else 0.7 + len(rows) * (0.08 + 0.05 * len(self._series))
        )
        figure = Figure((WIDTH, min(0.8 + lines * height, 100)), layout="constrained")
        places = np.zeros(len(self._table))
        for place, members in enumerate(rows.values()):
            places[members] = place
        for topic, title in enumerate(self._titles):
            axes = figure.add_subplot(lines, columns, topic + 1)
            title = textwrap.fill(title, 90 // columns - 2, max_lines=2, placeholder="…")
            axes.set_title(title, loc="left", fontsize="medium")
            for number, members in enumerate(self._series.values()):
                if self._along:
                    drawn = members[self._is_drawn[members]]
                    self._line(axes, number, drawn, self._values[:, drawn, topic])
                else:
                    self._dots(axes, number, places[members], members, topic)
            if self._along:
                self._name_scale(axes, self._values[:, :, topic])
            else:
                _name_rows(axes, [short(name, 24) for name in rows])
                axes.tick_params(labelleft=topic % columns == 0)
        return figure

    def _dots(self, axes: Axes, number: int, places: np.ndarray, groups: Any, topics: Any) -> None:
        """A share with no verdict is hollow, and its interval is dotted."""
        share, low, high = self._values[:, groups, topics]
        lacks = self._lacks_verdict[groups, topics]
        places = places + 0.6 * ((number + 0.5) / len(self._series) - 0.5)
        look = _look(number)
        look["linestyle"] = ""
        dashes = [":" if each else "-" for each in lacks]
        axes.hlines(places, low, high, color=look["color"], lw=1.2, linestyles=dashes)
        axes.plot(share, places, **look, markersize=3.5)
        hollow: dict[str, Any] = look | {
            "gid": None,
            "markerfacecolor": "white",
            "markeredgewidth": 0.6,
        }
        axes.plot(share[lacks], places[lacks], **hollow, markersize=3.5)

    def _line(self, axes: Axes, number: int, members: np.ndarray, values: np.ndarray) -> None:
        """The line and its band pass over periods with few documents, which get a hollow mark."""
        x, look = self._table[self._along].to_numpy()[members], _look(number)
        is_sparse = self._chart.is_sparse[members]
        share, low, high = values[:, ~is_sparse]
        axes.fill_between(x[~is_sparse], low, high, color=look["color"], alpha=0.18, lw=0)
        size = 2.5 if len(share) < 30 else 0
        axes.plot(
            x[~is_sparse], share, **look, lw=1.1, markersize=size, clip_on=False, in_layout=False
        )
        hollow: dict[str, Any] = {
            "markerfacecolor": "none",
            "markeredgewidth": 0.5,
            "markersize": 2.5,
            "alpha": 0.6,
        }
        axes.plot(x[is_sparse], values[0, is_sparse], "o", color=look["color"], **hollow)

    def _name_scale(self, axes: Axes, values: np.ndarray) -> None:
        """Neither a period with few documents nor one wide interval may flatten the rest."""
        share, _, high = values[:, ~self._chart.is_sparse]
        axes.set_ylim(0, 1.05 * np.fmin(np.fmax(high, share), 1.5 * share.max()).max())
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        figures.name_scale(axes, bool(self._every))

    def _members(self, name: str | None, most: int) -> dict[str, np.ndarray]:
        """The groups that have each value of a column."""
        if name is None:
            return {"": np.arange(len(self._table))}
        coded = self._table[name].combine_chunks().dictionary_encode()
        if len(coded.dictionary) > most:
            raise InputError(
                f"The column {name!r} has {len(coded.dictionary):,} values, and this figure has "
                f"room for {most}. Compare by a column with fewer, or write the table."
            )
        values = enumerate(coded.dictionary.to_pylist())
        return {str(label(v)): np.flatnonzero(np.array(coded.indices) == i) for i, v in values}


def _look(number: int) -> dict[str, Any]:
    """Markers and dashes tell series apart in black and white too."""
    turn, place = divmod(number, len(figures.COLOURS))
    look = {"color": figures.COLOURS[place], "marker": _MARKERS[(place + turn) % len(_MARKERS)]}
    return look | {"linestyle": ("-", "--", ":", "-.")[number % 4], "gid": f"series-{number}"}


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, None))
    axes.tick_params(axis="y", length=0)
    axes.set_yticks(np.arange(len(names) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="minor", length=0)
    axes.grid(axis="y", which="minor", color="#e6e6e6", lw=0.6)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
