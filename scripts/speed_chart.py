"""The chart of bench_speed.py."""

from pathlib import Path

from matplotlib.figure import Figure

COLOURS = {"dtopics": "#1f6fb2", "tomotopy": "#e08a2e", "WarpLDA": "#2f9469"}


def draw(results: dict, out: Path) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    times, quality = figure.subplots(1, 2, width_ratios=[3, 2])
    names = [f"{tool} K={k}" for k in (25, 100, 500, 1000) for tool in ("dtopics", "tomotopy")]
    names = [name for name in names if name in results]
    colours = [COLOURS[name.split()[0]] for name in names]
    bars = times.barh(names, [results[name]["seconds"] for name in names], color=colours)
    times.bar_label(bars, fmt="%.0f s", padding=3)
    times.invert_yaxis()
    times.set(title="Time to train", xlabel="seconds")

    ours = [found for name, found in results.items() if name.split(",")[0] == "dtopics K=100"]
    curves = {
        "dtopics": sorted((found["seconds"], found["perplexity"]) for found in ours),
        **{
            tool: [point[1:] for point in results[f"{tool} K=100"]["curve"]]
            for tool in ("tomotopy", "WarpLDA")
        },
    }
    for tool, points in curves.items():
        quality.plot(*zip(*points, strict=True), "o-", color=COLOURS[tool], label=tool)
    quality.set(title="Held-out perplexity, K=100", xlabel="seconds", xlim=0)
    quality.legend(frameon=False)
    for axes in (times, quality):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(out, dpi=100)
