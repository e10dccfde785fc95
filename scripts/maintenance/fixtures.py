"""Write a release's stored files and manual's examples, for the tests of all later releases.

The texts are model-written. Between them, the three models have every table and key of the format.
"""

import re
import tempfile
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument

import dtopics
from scripts.command import run

PAIRS = [
    ("owl", "Owls hunt at night. The owl hunts.", "El búho caza de noche. Los búhos cazan."),
    (
        "goal",
        "The team scored a goal. Teams score goals.",
        "El equipo marca un gol. Equipos y goles.",
    ),
    ("night", "Owls hunt. Night owls.", "Búho de noche. El búho caza."),
    ("team", "The team scores a goal.", "Los equipos marcan goles."),
    ("lone", "An owl hunts owls at night.", None),
    ("solo", None, "El equipo marca el gol."),
]
DICTIONARY = "owl búho\nhunt caza\nnight noche\nteam equipo\ngoal gol\nscore marca\n"
VECTORS = {"en": "2 2\nowl 1 0\nteam 0 1\n", "es": "2 2\nbúho 1 0\nequipo 0 1\n"}
ROOT = Path(__file__).parents[2]
# The pages for contributors show the inside, which may change.
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [page for page in PAGES if page.stem not in ("architecture", "contributing")]


def examples_of(page: Path) -> str:
    blocks = re.findall(r"(?ms)^```(?:sh|python)\n.*?^```", page.read_text("utf-8"))
    return "\n".join([f"=== {page.name}", *blocks, ""]) if blocks else ""


def write_guided(pairs: pd.DataFrame, out: Path) -> None:
    """A row per document, with vectors and an ordered column, and a model with keywords."""
    rows = pairs.melt(["id"], ["en", "es"], "language", "text").dropna()
    rows = pd.concat([rows.assign(text=rows["text"] + f" {n}") for n in range(4)])
    is_owl = rows["text"].str.contains("(?i)owl|búho")
    rows = rows.assign(
        id=[f"d{n}" for n in range(len(rows))],
        vector=[[3.0 * owl, 3.0 - 3 * owl, n % 3, n % 2] for n, owl in enumerate(is_owl)],
        time=pd.Categorical(is_owl.map({True: "night", False: "day"}), ["night", "day"], True),
    )
    how: Any = {"embedding_column": "vector", "extra_stopwords": {"en": ["scored"]}}
    corpus = dtopics.prepare(rows, ["en", "es"], out / "encoded", min_count=2, **how)
    keywords = {"en": {"Owls": ["owl*"]}}
    dtopics.TopicModel(n_topics=2, overlap=True).fit(corpus, keywords=keywords, out=out / "guided")


def main(out: Annotated[Path, Argument(help="Such as tests/formats/v3.")]) -> None:
    pairs = pd.DataFrame(PAIRS, columns=["id", "en", "es"])
    pairs = pairs.assign(year=[2001, 2002] * 3, outlet_en="Bugle", outlet_es="Clarín")
    corpus = dtopics.prepare(pairs, ["en", "es"], out / "corpus", min_count=2)
    (dictionary := out / "dictionary.txt").write_text(DICTIONARY, "utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        for lang, text in VECTORS.items():
            Path(scratch, f"{lang}.vec").write_text(text, "utf-8")
        model = dtopics.TopicModel("segbilda-b", 3, partitions=2, seed=1)
        model.fit(
            corpus, 30, dictionary=dictionary, out=out / "model", checkpoint=out / "checkpoint"
        )
        model.name({0: "First"}).infer(pairs, "es", out / "theta.parquet")
        updated = dtopics.TopicModel("lambda-bilda", 3, optimize_priors=True)
        updated.fit(corpus, 30, start_from=model, lambdas=scratch, dictionary="none", average=5)
        updated.name({0: "First"}).save(out / "updated")
    write_guided(pairs, out)
    (out / "examples.txt").write_text("".join(map(examples_of, PAGES)), "utf-8")


if __name__ == "__main__":
    run(main)
