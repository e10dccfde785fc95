"""The figure of `tune`: each measure against the number of topics, with a dot for each seed."""

import pandas as pd
from matplotlib.figure import Figure

from dtopics.findings import figures

_TITLES = {
    "perplexity": "Held-out perplexity (lower is better)",
    "coherence": "Coherence, nPMI (higher is better)",
    "alignment": "Alignment of the languages (higher is better)",
    "surviving": "Share of topics that survive another seed",
}


def draw(models: pd.DataFrame, chosen: int) -> Figure:
    shown = [name for name in _TITLES if models[name].notna().any()]
    lines, numbers = -(-len(shown) // 2), sorted(set(models["topics"]))
    with figures.styled():
        figure = Figure((7, 0.4 + 2.2 * lines), layout="constrained")
        figure.suptitle(f"Recommended: {chosen} topics", fontsize="large")
        for place, name in enumerate(shown, 1):
            axes = figure.add_subplot(lines, 2, place, xscale="log", xlabel="topics")
            axes.set_title(_TITLES[name], loc="left", fontsize="medium")
            axes.axvline(chosen, color=figures.COLOURS[1], ls=":", lw=1)
            axes.plot(models.groupby("topics")[name].mean(), color=figures.COLOURS[0])
            axes.plot(
                models["topics"], models[name], "o", color=figures.COLOURS[0], ms=3, alpha=0.6
            )
            axes.set_xticks(numbers, map(str, numbers))
            axes.set_xticks([], minor=True)
            if name in ("alignment", "surviving"):
                axes.set_ylim(0, 1.04)
    return figure
