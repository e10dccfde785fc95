"""`dtopics wikipedia`."""

from contextlib import nullcontext
from typing import Annotated, Any

from typer import Option, Typer

import dtopics
from dtopics.cli.options import Json, announce_dashboard, connected, followed, options
from dtopics.cli.output import print_json, print_table
from dtopics.settings import Cluster, Selection, Wikipedia

commands = Typer()


# Each defaults to None, so that only the options that were typed override a config file.
@commands.command()
@options(Wikipedia, langs=None, dumps=None, date=None, layout=None, contact=None, cache=None)
@options(Wikipedia, models=None, topics=None, lambdas=None, sweeps=None)
@options(Selection, pairs=None, seed=None)
@options(Cluster)
def wikipedia(
    out: Annotated[str, Option(metavar="DIR", help="The run's folder.")],
    config: Annotated[str | None, Option(metavar="FILE", help="Settings, in TOML.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list the downloads and estimate the cost.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Do again the stages whose settings have changed.")
    ] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Go from Wikipedia dumps to trained and scored models. Finished stages are skipped."""
    with (
        connected(settings.pop("scheduler")) as client,
        nullcontext() if client is None or dry_run else followed("wikipedia", client),
        dtopics.stage_progress() as progress,
    ):
        result = dtopics.run_wikipedia(
            out,
            config=config,
            dry_run=dry_run,
            client=client,
            overwrite=overwrite,
            progress=progress,
            callback=lambda sweep: announce_dashboard(sweep.client),
            **settings,
        )
    if json:
        print_json(result)
    elif dry_run:
        _print_estimate(result)
    else:
        _print_run(result, out)


def _print_estimate(plan: dict[str, Any]) -> None:
    from rich.filesize import decimal

    def cost(row: dict[str, Any]) -> list[str]:
        if row.get("state") == "done":
            return []
        return [decimal(row["disk"]), decimal(row["memory"]), _duration(row["seconds"])]

    if plan["downloads"]:
        files = ([file["url"], decimal(file["bytes"])] for file in plan["downloads"])
        print_table(["download", "size"], files)
        print()
    rows = [[row["stage"], row["state"], *cost(row)] for row in plan["stages"]]
    print_table(["stage", "state", "disk", "memory", "time"], [*rows, ["all", "", *cost(plan)]])
    print(
        f"\nA rough estimate, for about {float(format(plan['pairs'], '.2g')):,.0f} pairs on "
        f"{plan['cores']} cores. Memory is that of all workers together."
    )
    for row in [row for row in plan["stages"] if row["why"]][:1]:
        print(f"The run needs --overwrite: the output of '{row['stage']}' {row['why']}.")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _print_run(run: dict[str, Any], out: str) -> None:
    join = run["join"]
    rows = []
    for lang, date in run["dates"].items():
        pages, left_out = join["pages"][lang], join["left_out"][lang]
        sizes = run["corpus"]["languages"][lang]
        counts = [pages["articles"] - sum(left_out.values()), left_out["short"]]
        counts += [left_out["disambiguation"], pages.get("pathological", 0)]
        counts += [sizes["tokens"], sizes["words"]]
        rows.append([lang, f"{run['layouts'][lang]} {date}", *(f"{count:,}" for count in counts)])
    left = ["too short", "disambiguation", "pathological"]
    print_table(["wiki", "dump", "articles", *left, "tokens", "words"], rows)
    print(
        f"\n{join['linked']:,} linked pairs: {join['pairs']:,} for training and "
        f"{join['held_out']:,} held out.\n"
    )
    _print_scores(run["models"], " / ".join(run["dates"]))
    if skipped := [name for name, state in run["stages"].items() if state == "skipped"]:
        every = len(skipped) == len(run["stages"])
        print(f"\nUp to date, and skipped: {'every stage' if every else ', '.join(skipped)}.")
    print(f"\nSee the topics with: dtopics topics {out.rstrip('/')}/models/{[*run['models']][-1]}")


def _print_scores(models: dict[str, dict[str, Any]], langs: str) -> None:
    def cells(scores: dict[str, Any]) -> list[str]:
        shown = {"perplexity": "{:,.0f}", "npmi": "{:.3f}", "mrr": "{:.3f}"}
        return [
            " / ".join(map(form.format, scores.get(name, {}).values()))
            for name, form in shown.items()
        ]

    headers = ["model", f"perplexity ({langs})", "nPMI", "retrieval MRR"]
    print_table(headers, ([label, *cells(scores)] for label, scores in models.items()))
