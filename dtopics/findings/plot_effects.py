"""Effects as a figure: a row for each topic, and a panel for each term of the formula."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dtopics.errors import InputError
from dtopics.findings.figures import COLOURS, WIDTH, name_scale, short
from dtopics.findings.verdicts import Panel

_MOST_TERMS, _MOST_LEVELS = 6, 40


class Curve(NamedTuple):
    """The expected share along a number."""

    name: str
    places: np.ndarray
    values: np.ndarray  #: shares and the ends of their intervals, as (3, places, topics)


class Levels(NamedTuple):
    name: str
    coefficients: list[str]


def draw(
    table: pd.DataFrame, terms: Sequence[Curve | Levels], panels: list[Panel], shown: list[int]
) -> Figure:
    lines = max([len(term.coefficients) for term in terms if isinstance(term, Levels)], default=0)
    if len(terms) > _MOST_TERMS or lines > _MOST_LEVELS:
        raise InputError(
            f"A figure has room for {_MOST_TERMS} terms of {_MOST_LEVELS} levels each. Write the "
            "table, or shorten the formula."
        )
    height = max(1.5, 0.7 + 0.14 * lines)
    size = max(WIDTH, 2.3 * len(terms)), min(0.5 + height * len(panels), 100)
    figure = Figure(size, layout="constrained")
    for panel, row in zip(panels, figure.subfigures(len(panels), squeeze=False)[:, 0], strict=True):
        row.suptitle(short(panel.title, 100), x=0.01, ha="left", fontsize="medium")
        own = table[table["topic"] == panel.topic].set_index("term")
        for term, axes in zip(terms, row.subplots(1, len(terms), squeeze=False)[0], strict=True):
            if isinstance(term, Curve):
                _curve(axes, term, shown.index(panel.topic))
            else:
                _levels(axes, term, own.loc[term.coefficients])
    note = (
        "Curves are expected shares, without far outliers, and dots are differences in percentage "
        "points. Both have 95% intervals. A filled dot is a finding, and a cross has no verdict."
    )
    figure.supxlabel(textwrap.fill(note, 110), fontsize="small")
    return figure


def _curve(axes: Axes, curve: Curve, place: int) -> None:
    shares, low, high = curve.values[:, :, place]
    axes.fill_between(curve.places, low, high, color=COLOURS[0], alpha=0.18, lw=0)
    axes.plot(curve.places, shares, color=COLOURS[0], lw=1.1)
    # Where documents are few the band is huge, and would flatten the rest.
    top = np.fmin(high, 2 * abs(shares).max()).max()
    axes.set(xlabel=short(curve.name, 30), ylim=(0, 1.05 * top))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    name_scale(axes, curve.places.dtype.kind == "M")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def _levels(axes: Axes, term: Levels, rows: pd.DataFrame) -> None:
    axes.axvline(0, color="#999999", lw=0.6)
    for place, row in enumerate(rows.itertuples()):
        colour = COLOURS[-1] if pd.isna(row.finding) else COLOURS[0]
        marker = "x" if pd.isna(row.finding) else "o"
        axes.hlines(place, row.low, row.high, color=colour, lw=1.2)
        fill = colour if row.finding is True or row.finding is np.True_ else "white"
        axes.plot(row.estimate, place, marker, color=colour, markerfacecolor=fill, markersize=4)
    names = [re.sub(r"[^:\[]*\[(?:T\.)?(.*?)\](?=:|$)", r"\1", name) for name in term.coefficients]
    axes.set_yticks(range(len(names)), [short(name, 18) for name in names])
    axes.set(xlabel=short(term.name, 40), ylim=(len(names) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:+g}" if share else "0")
