"""A comparison as a figure: dots for groups, and lines for time or for other numbers."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dtopics.errors import InputError
from dtopics.findings import figures
from dtopics.model.topics import labels
from dtopics.readers.cells import label
from dtopics.settings import FIGURES
from dtopics.storage import Path, new_file, refuse_existing

if TYPE_CHECKING:
    from dtopics.findings.compare import Comparison

_USUAL_TOPICS, _MOST_TOPICS = 12, 60
_MOST_SERIES, _MOST_ROWS = 14, 60
# So many groups fit side by side in a topic's row. More get a panel for each topic.
_BESIDE = 4
_WIDTH = 7.0  # inches: a page's text
_MARKERS = "osD^vPX"


def plot(
    comparison: "Comparison", out: Path, topics: Sequence[int] | None, overwrite: bool
) -> None:
    """Write a figure of these topics, or of those that differ most."""
    refuse_existing(out, overwrite, *FIGURES)
    names = comparison.model.names
    topics = topics or comparison.leading_topics(_USUAL_TOPICS)
    if absent := [topic for topic in topics if topic not in names.shown]:
        raise InputError(
            f"`topics` has {absent[0]}, which is hidden, merged or not a topic. They are numbered "
            f"from 0 to {len(names.entries) - 1}."
        )
    if len(topics) > _MOST_TOPICS:
        raise InputError(f"A figure shows up to {_MOST_TOPICS} topics. Give `topics` fewer.")
    with figures.styled():
        figure = _Drawing(comparison, topics).figure()
    with new_file(out, overwrite) as file:
        figures.save(figure, file, out)


class _Drawing:
    def __init__(self, comparison: "Comparison", topics: Sequence[int]) -> None:
        self._table, self._along = comparison.groups.table, comparison.scale
        self._every, called = comparison.groups.every, labels(comparison.model)
        places = np.searchsorted(comparison.model.names.shown, topics)
        self._values = np.array([comparison.sums.shares, *comparison.intervals])[:, :, places]
        self._titles = [f"{topic} · {_short(called[topic], 45)}" for topic in topics]
        # One column is laid out along an axis, and any other gives each of its values a colour.
        by_size = sorted(self._table.column_names, key=lambda n: -len(self._table[n].unique()))
        self._axis: str | None = self._along or by_size[0]
        if not self._along and len(by_size) == 1 and len(self._table) <= _BESIDE:
            self._axis = None
        self._coloured = next((name for name in by_size if name != self._axis), None)
        self._series = self._members(self._coloured, _MOST_SERIES)

    def figure(self) -> Figure:
        figure = self._panels() if self._axis else self._rows()
        what = "Mean share of a document" + ", with 95% interval" * self._has_intervals
        what = what.replace(", ", ",\n") if self._along and len(self._titles) <= 3 else what
        (figure.supylabel if self._along else figure.supxlabel)(what, fontsize="medium")
        if self._coloured:
            handles = [line for line in figure.axes[0].lines if line.get_gid()]
            figure.legend(
                handles,
                [_short(name, 24) for name in self._series],
                title=self._coloured,
                loc="outside upper center",
                ncols=min(len(handles), 5 if max(map(len, self._series)) < 12 else 3),
            )
        return figure

    @property
    def _has_intervals(self) -> bool:
        return bool(np.isfinite(self._values[1]).any())

    def _rows(self) -> Figure:
        """A row for each topic."""
        count = len(self._titles)
        figure = Figure(
            (_WIDTH, 1.3 + count * (0.14 + 0.08 * len(self._series))), layout="constrained"
        )
        axes = figure.add_subplot()
        for number, (row,) in enumerate(self._series.values()):
            self._dots(axes, number, np.arange(count), self._values[:, row])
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
        figure = Figure((_WIDTH, min(0.8 + lines * height, 100)), layout="constrained")
        places = np.zeros(len(self._table))
        for place, members in enumerate(rows.values()):
            places[members] = place
        for topic, title in enumerate(self._titles):
            axes = figure.add_subplot(lines, columns, topic + 1)
            title = textwrap.fill(title, 90 // columns - 2, max_lines=2, placeholder="…")
            axes.set_title(title, loc="left", fontsize="medium")
            for number, members in enumerate(self._series.values()):
                if self._along:
                    self._line(axes, number, members, self._values[:, members, topic])
                else:
                    self._dots(axes, number, places[members], self._values[:, members, topic])
            if self._along:
                self._name_scale(axes)
            else:
                _name_rows(axes, [_short(name, 24) for name in rows])
                axes.tick_params(labelleft=topic % columns == 0)
        if self._along:
            figure.supxlabel(self._every or self._along, fontsize="medium")
        return figure

    def _dots(self, axes: Axes, number: int, places: np.ndarray, values: np.ndarray) -> None:
        share, low, high = values
        places = places + 0.6 * ((number + 0.5) / len(self._series) - 0.5)
        look = _look(number)
        look["linestyle"] = ""
        axes.hlines(places, low, high, color=look["color"], lw=1.2)
        axes.plot(share, places, **look, markersize=3.5)

    def _line(self, axes: Axes, number: int, members: np.ndarray, values: np.ndarray) -> None:
        x, (share, low, high) = self._table[self._along].to_numpy()[members], values
        look = _look(number)
        axes.fill_between(x, low, high, color=look["color"], alpha=0.18, lw=0)
        size = 2.5 if len(x) < 30 else 0
        axes.plot(x, share, **look, lw=1.1, markersize=size, clip_on=False, in_layout=False)

    def _name_scale(self, axes: Axes) -> None:
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        if self._every:
            axes.margins(x=0)  # a margin might lie outside the calendar
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.ticklabel_format(axis="x", style="plain", useOffset=False)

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


def _short(text: str, most: int) -> str:
    text = " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())
    return text if len(text) <= most else text[: most - 1] + "…"
