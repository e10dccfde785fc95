"""The cost of match: against a neural encoder, and as the collections grow.

    python scripts/bench_match.py encoder en-es.jsonl.gz --out FOLDER
    python scripts/bench_match.py growth europarl.en-fr.en.gz europarl.en-fr.fr.gz --out FOLDER

The first needs `pip install sentence-transformers`, and downloads the encoder. The second takes
280,000 or so aligned sentences: it matches 20,000 and then 200,000, and trains on the rest. Scoring
every cell of the larger job, to compare with, takes most of the time.
"""

import argparse
import gzip
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pairs import Pairs

import dtopics
from dtopics.search import neighbours

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
HELD_OUT = 1000
SIZES = 20_000, 200_000
SENTENCES_A_PAIR = 4
TOP = 10


def mrr(found: pd.DataFrame) -> float:
    return 100 * (1 / found["rank"][found["id"] == found["match_id"]]).sum() / found["id"].nunique()


def encoder(files: list[Path], folder: Path) -> None:
    """CPU seconds from texts to matches. Both tools are loaded and have run once."""
    from sentence_transformers import SentenceTransformer

    pairs = Pairs.read(*files)
    model, rows, peer = (
        pairs.model(folder, HELD_OUT),
        pairs.rows[:HELD_OUT],
        SentenceTransformer(ENCODER),
    )

    def ours(rows: list[dict]) -> float:
        return mrr(model.match(rows, rows, langs=pairs.langs, top=TOP))

    def theirs(rows: list[dict]) -> float:
        first, second = (peer.encode([row[lang] for row in rows]) for lang in pairs.langs)
        scores = np.asarray(peer.similarity(first, second))
        ranks = (scores >= scores.diagonal()[:, None]).sum(axis=1)
        return 100 * np.mean((ranks <= TOP) / ranks)

    seconds = []
    for name, tool in (("dtopics", ours), ("encoder", theirs)):
        tool(rows[:20])
        began, score = time.process_time(), tool(rows)
        seconds.append(time.process_time() - began)
        print(f"{name}: {seconds[-1]:.1f} CPU seconds for {2 * len(rows):,} texts, MRR {score:.1f}")
    print(f"The encoder takes {seconds[1] / seconds[0]:.1f} times as long.")


def growth(files: list[Path], folder: Path) -> None:
    """Seconds to match collections that are inferred already."""
    langs, sides = [file.suffixes[-2][1:] for file in files], []
    for file in files:
        with gzip.open(file, "rt", encoding="utf-8", newline="\n") as lines:
            sides.append([line.strip() for line in lines])
    table = pd.DataFrame(dict(zip(langs, sides, strict=True))).drop_duplicates(langs[0])
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    rest = table[SIZES[-1] :]
    rows = rest.groupby(rest.index // SENTENCES_A_PAIR).agg(" ".join).to_dict("records")
    model, seconds = Pairs("sentences", langs, rows).model(folder, 0), []
    for size in (100, *SIZES):
        both = [folder / f"sentences-{size}-{lang}.parquet" for lang in langs]
        for lang, file in zip(langs, both, strict=True):
            if not file.exists():
                model.infer(table[:size], lang, file)
        neighbours.WHOLE_CELLS = 0
        began, found = time.perf_counter(), model.match(*both, top=TOP)
        seconds.append(time.perf_counter() - began)
        if size in SIZES:  # the first run loads the kernels
            print(f"{size:,} a side: {seconds[-1]:.1f} s, MRR {mrr(found):.1f}", flush=True)
            neighbours.WHOLE_CELLS = size**2
            print(f"  with every cell scored: MRR {mrr(model.match(*both, top=TOP)):.1f}")
    print(f"Ten times the documents take {seconds[2] / seconds[1]:.1f} times as long.")


def main() -> None:
    parts = {part.__name__: part for part in (encoder, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    parts[options.part](options.files, options.out)


if __name__ == "__main__":
    main()
