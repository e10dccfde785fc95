from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import (
    CorpusPath,
    Json,
    KeywordFiles,
    keyword_sources,
    options,
    with_dashboard,
)
from dtopics.cli.output import print_json, print_table, records
from dtopics.settings import Bridging, Cluster, Coupled, Sampling, Training, Tuning

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_FORMS = {
    "topics": "{}",
    "perplexity": "{:,.1f}",
    "coherence": "{:.3f}",
    "alignment": "{:.2f}",
    "stability": "{:.2f}",
    "surviving": "{:.0%}",
}


@commands.command()
@options(Tuning)
@options(Sampling, "model", "alpha", "beta", "optimize_priors")
@options(Coupled, "lambdas")
@options(Bridging)
@options(Training, "sweeps")
@options(Cluster)
def tune(
    corpus: CorpusPath,
    out: Annotated[str, Option(metavar="DIR", help="Folder to write, or to go on with.")],
    keywords: KeywordFiles = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Train finished models again.")] = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Try several numbers of topics and seeds, and recommend a number."""
    settings["keywords"] = keyword_sources(keywords)
    where = {name: settings.pop(name) for name in Cluster.declared()}
    with with_dashboard("tune", **where) as client, dtopics.stage_progress() as progress:
        how = {"out": out, "overwrite": overwrite, "client": client, "progress": progress}
        found = dtopics.tune(corpus, **how, **settings)
    if as_json:
        print_json(vars(found) | {"table": records(found.table), "models": records(found.models)})
    else:
        shown = [name for name in _FORMS if found.table[name].notna().any()]
        rows = ([_cell(_FORMS[name], row[name]) for name in shown] for row in records(found.table))
        print_table(shown, rows)
        print(f"\n{found.reason}")
    typer.echo(f"Trained {found.ran} models and kept {found.kept}. See {out}/tuning.png.", err=True)


@commands.command()
def stability(
    models: Annotated[
        list[str], Argument(metavar="MODEL MODEL...", help="A model, and others to look in.")
    ],
    as_json: Json = False,
) -> None:
    """Score how well each topic of the first model is found again in the others."""
    found = dtopics.stability(models)
    if as_json:
        print_json(records(found))
        return
    others = [f"in {model}" for model in models[1:]]
    print_table(["topic", "stability", "survives", *others], _matches(found, len(others)))
    print(f"\n{found['survives'].sum()} of the {len(found)} topics survive.")


def _matches(found: "pd.DataFrame", others: int) -> list[list[str]]:
    rows = []
    for row in records(found.sort_values("stability", ascending=False, kind="stable")):
        own = [f"{row['topic']} {row['label']}", f"{row['stability']:.2f}", "yes" * row["survives"]]
        matches = [(row[f"match_{i}"], row[f"similarity_{i}"]) for i in range(1, others + 1)]
        rows.append(own + [_cell(f"{{}} ({alike:.2f})", topic) for topic, alike in matches])
    return rows


def _cell(form: str, value: Any) -> str:
    return "" if value is None else form.format(value)
