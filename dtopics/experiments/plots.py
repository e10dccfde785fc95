"""An experiment's plots. Each has a panel per corpus and language, and a colour per model."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dtopics.experiments.tables import groups, label, of_measure
from dtopics.findings import figures
from dtopics.model.coupling import LAMBDA_BINS

_PERPLEXITIES = {"perplexity_linked": "linked", "perplexity_completion": "completion"}
_DISTANCES = {"mrr_kl": "KL", "mrr_hellinger": "Hellinger", "mrr_js": "Jensen-Shannon"}
_MOST_PANELS = 48

#: Draws one series: given the axes, its rows, its name, and its colour and dashes.
Draw = Callable[[Axes, pd.DataFrame, str, dict[str, Any]], None]


def draw_plots(results: pd.DataFrame) -> dict[str, Figure | None]:
    """Each plot by name, or None where the results have nothing for it."""
    held_out_curve = "sweeps" in results and results["sweeps"].nunique() > 1
    with figures.styled():
        return {
            "perplexity_by_topics": _plot(results, _PERPLEXITIES, "topics", "topics", "perplexity"),
            "perplexity_by_sweep": (
                _plot(results, _PERPLEXITIES, "sweeps", "sweeps", "held-out perplexity")
                if held_out_curve
                else _plot(
                    results, {"training_perplexity": ""}, "step", "sweep", "training perplexity"
                )
            ),
            "lambdas": _plot(results, {"lambda_share": ""}, "step", "λ", "share of pairs", _steps),
            "mrr_by_model": _plot(results, _DISTANCES, "", "MRR ×100", "", _bar),
        }


def _plot(
    results: pd.DataFrame,
    measures: dict[str, str],
    x: str,
    x_name: str,
    y_name: str,
    draw: Draw | None = None,
) -> Figure | None:
    panels: list[tuple[str, dict[str, pd.DataFrame]]] = []
    for measure, name in measures.items():
        rows, settings = of_measure(results, measure)
        settings = [each for each in settings if each not in ("corpus", x)]
        for key, panel in groups(rows, ["corpus", "lang"]):
            series = {
                _name(model, settings, values): own.assign(x=own.get(x))
                for (model, *values), own in groups(panel, ["model", *settings])
            }
            panels.append((", ".join(filter(None, [*key, name])), series))
    if not (panels := panels[:_MOST_PANELS]):
        return None
    names = list(dict.fromkeys(name for _, series in panels for name in series))
    looks = ({"color": c, "linestyle": s} for s in cycle(["-", "--", ":"]) for c in figures.COLOURS)
    styles = dict(zip(names, looks, strict=False))
    columns, bars = min(len(panels), 2), draw is _bar
    lines = -(-len(panels) // columns)
    height = lines * (0.9 + 0.22 * len(names)) if bars else 2.8 * lines + 0.1 * len(names) + 0.3
    figure = Figure((2 + 4 * columns, min(height, 200)), layout="constrained")
    for place, (title, series) in enumerate(panels, 1):
        axes = figure.add_subplot(lines, columns, place, title=title, xlabel=x_name, ylabel=y_name)
        for name, rows in series.items():
            (draw or _line)(axes, rows, name, styles[name])
    if not bars:
        handles = {line.get_label(): line for axes in figure.axes for line in axes.lines}
        shown = [handles[name] for name in names]
        figure.legend(shown, names, loc="outside lower center", ncols=columns + 1)
    return figure


def _name(model: str, settings: Sequence[str], values: Sequence[Any]) -> str:
    return ", ".join([model, *(f"{s} {label(v)}" for s, v in zip(settings, values, strict=True))])


def _line(axes: Axes, rows: pd.DataFrame, name: str, style: dict[str, Any]) -> None:
    by_x = rows.groupby("x")["value"]
    mean, spread = by_x.mean(), by_x.std().fillna(0)
    x = mean.index.to_numpy(float)
    axes.plot(x, mean, marker="o" if len(x) < 15 else "", markersize=4, label=name, **style)
    axes.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.12, lw=0)
    if len(x) < 15:
        axes.set_xticks(x)


def _steps(axes: Axes, rows: pd.DataFrame, name: str, style: dict[str, Any]) -> None:
    shares = rows.groupby("x")["value"].mean().to_numpy()
    edges = np.linspace(0, 1, LAMBDA_BINS + 1)
    axes.step(edges, [*shares, shares[-1]], where="post", label=name, **style)


def _bar(axes: Axes, rows: pd.DataFrame, name: str, style: dict[str, Any]) -> None:
    spread = rows["value"].std() if len(rows) > 1 else rows["spread"].iloc[0]
    bar = axes.barh(name, 100 * rows["value"].mean(), xerr=100 * spread, color=style["color"])
    axes.bar_label(bar, fmt="%.1f", padding=3)
    axes.set_xlim(0, 100)
    axes.yaxis.set_inverted(True)
