"""Run the papers' configs at a small size, to see that each works from start to end.

Each corpus and parallel text that DATA has is cut short, and so are the sweeps, folds and epochs.
Another file of the same languages stands in for one that DATA lacks. The figures mean nothing.
"""

import gzip
import re
from itertools import islice
from pathlib import Path

import dtopics
from dtopics.experiments.config import read_config
from scripts.command import Data, Kept, run
from scripts.measuring import timed

CONFIGS = Path(__file__).parents[2] / "configs"
PAIRS, SENTENCES = 200, 50_000
SMALLER = {"sweeps": "4", "folds": "2", "held_out": "40", "topics": "[5, 10]", "dim": "[8, 16]"}


def shorten(data: Path, out: Path) -> None:
    """Copy the first lines of the data, under the names that the configs look for."""
    for kind, lines in (("wikipedia", PAIRS), ("parallel", SENTENCES)):
        (out / kind).mkdir(parents=True, exist_ok=True)
        for file in sorted((data / kind).glob("*.gz")):
            name = re.sub(r"^(bios-|\w+\.)(?=en-)", "europarl." * (kind == "parallel"), file.name)
            with gzip.open(file) as source, gzip.open(out / kind / name, "wb") as target:
                target.writelines(islice(source, lines))
    for folder in ("wordsim", "classification"):
        if not (out / folder).exists():
            (out / folder).symlink_to((data / folder).resolve())


def smaller(config: Path, out: Path) -> Path:
    text = config.read_text("utf-8").replace("paper = true", "paper = true\nepochs = 1")
    for key, value in SMALLER.items():
        text = re.sub(rf"(?m)^{key} = (\[.*\]|\d\d+)$", f"{key} = {value}", text)
    (out / config.name).write_text(text if "\nsweeps" in text else f"sweeps = 4\n{text}", "utf-8")
    return out / config.name


def main(data: Data, out: Kept) -> None:
    shorten(data, out)
    for config in (smaller(each, out) for each in sorted(CONFIGS.glob("*-table*.toml"))):
        corpora = read_config(config, None, []).corpora
        only = [name for name in corpora if any(out.glob(f"wikipedia/{name}.*"))]
        done, seconds, _ = timed(dtopics.run_experiment, config, out / config.stem, only=only)
        print(f"{config.name}: {done.ran} cells in {seconds:.0f} s", *only, flush=True)
        if done.failed:
            raise SystemExit(done.failed)


if __name__ == "__main__":
    run(main)
