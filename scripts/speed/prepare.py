"""Time `prepare` on a file such as en-es.jsonl.gz, beside training on its result.

Each command runs in a new process, as a user would run it, so the times include start-up.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated

import pandas as pd
from typer import Option

from scripts.command import run
from scripts.measuring import in_new_process, show, timed


def measure(*arguments: object) -> dict[str, float]:
    """Run one dtopics command. Its peak is at least this process's, which must stay small."""
    command = [sys.executable, "-m", "dtopics", *map(str, arguments), "--overwrite"]
    child = subprocess.Popen(command)
    (_, status, usage), seconds, _ = timed(os.wait4, child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return {"seconds": seconds, "CPU seconds": cpu_seconds, "peak GiB": usage.ru_maxrss / 2**20}


def write_copies(source: Path, langs: list[str], folder: Path, copies: int) -> None:
    """Parquet parts. Each copy respells some words, so the vocabulary grows as a real one does."""
    pairs = pd.read_json(source, lines=True, dtype=False)
    folder.mkdir()
    for copy in range(copies):
        tag = ascii_lowercase[copy // 26 % 26] + ascii_lowercase[copy % 26]
        texts = {lang: pairs[lang].str.replace("ol", f"o{tag}l") for lang in langs}
        part = pd.DataFrame({"id": pairs["id"] + f"#{copy}", **texts})
        part.to_parquet(folder / f"part-{copy}.parquet", row_group_size=1000, use_dictionary=False)


def main(
    pairs: Path,
    repeats: int = 3,
    copies: Annotated[int, Option(help="Only prepare and train on so many copies, once.")] = 0,
) -> None:
    langs = pairs.name.split(".")[0].split("-")[-2:]
    with tempfile.TemporaryDirectory() as scratch:
        corpus, model, parts = (Path(scratch, name) for name in ("corpus", "model", "parts"))
        how = "--langs", ",".join(langs), "--out", corpus
        if copies:
            in_new_process(write_copies, pairs, langs, parts, copies)
            show("prepare", measure("prepare", parts, *how))
            show("train", measure("train", corpus, "--sweeps", 10, "--out", model))
            return
        preparing, training = [], []
        for _ in range(repeats):
            preparing.append(measure("prepare", pairs, *how))
            training.append(measure("train", corpus, "--sweeps", 100, "--out", model))
    prepare, train = (pd.DataFrame(runs).median() for runs in (preparing, training))
    show("prepare", prepare)
    show("train", train)
    print(f"prepare takes {prepare['seconds'] / train['seconds']:.2f} times as long as train")


if __name__ == "__main__":
    run(main)
