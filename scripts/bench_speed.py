"""Time dtopics beside tomotopy, WarpLDA and MALLET on the same tokens, and draw the chart.

    python scripts/bench_speed.py DATA --mallet PATH --rscript PATH --chart docs/images/speed.png

Every run is a new process. The clock covers the whole of `fit`, with the start of its cluster, but
only `train` for tomotopy, which gets each pair as one document, the same priors and no prior
optimisation. All tools train on the same pairs, and one scorer judges them on the rest.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from mallet import Mallet
from speed_chart import draw
from speed_runs import Split, cold_demo, run_dtopics, run_tomotopy, run_warplda

import dtopics
from dtopics.settings import MODELS

PARTS = ("topics", "models", "cores", "corpora", "mallet", "cold")
RACED = (100, 1000)
OTHER_CORPORA = {"en-pt": "en,pt", "en-de": "en,de", "bios-en-fr": "en,fr"}


def alone(function, *arguments, **named) -> dict:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments, **named).result()


def split(data: Path, name: str, langs: str, scratch: Path) -> Split:
    """Hold out the first twentieth of the pairs, which are in random order."""
    whole = dtopics.prepare(data / "wikipedia" / f"{name}.jsonl.gz", langs, scratch / name)
    held = whole.n_pairs // 20
    training = dtopics.subset(whole, np.arange(held, whole.n_pairs), scratch / f"{name}-training")
    return Split(whole, training, held)


def compare(options: argparse.Namespace, scratch: Path, results: dict) -> None:
    def keep(name: str, found: dict, peer: str | None = None) -> None:
        results[name] = found
        options.json.write_text(json.dumps(results, indent=1))
        ratio = (
            f"  {results[peer]['seconds'] / found['seconds']:.2f} times as fast as {peer}"
            if peer
            else ""
        )
        shown = {key: round(value, 2) for key, value in found.items() if key != "curve"}
        print(f"{name}: {shown}{ratio}", flush=True)

    sweeps, main = options.sweeps, split(options.data, "en-es", "en,es", scratch)
    print(main.training, main.training.summary()["languages"])
    for name, n_topics in [("bilda", 500), ("lambda-segbilda-b", 20)]:  # these fill Numba's cache
        part = dtopics.subset(main.training, range(100), scratch / name)
        dtopics.TopicModel(name, n_topics).fit(part, 41)
    marks = [sweeps // 8, sweeps // 4, 3 * sweeps // 8, sweeps // 2]
    for k in options.topics if "topics" in options.only else ():
        more = {"marks": marks, "infer": options.infer} if k == 100 else {}
        keep(f"tomotopy K={k}", alone(run_tomotopy, main, k, sweeps, **more))
        ours = alone(run_dtopics, main, k, sweeps, infer=more.get("infer", False))
        keep(f"dtopics K={k}", ours, f"tomotopy K={k}")
        if k in RACED:
            keep(
                f"WarpLDA K={k}",
                run_warplda(main, k, [*marks, sweeps, 2 * sweeps], options.rscript),
            )
            peers = [f"{tool} K={k}" for tool in ("tomotopy", "WarpLDA")]
            best = min(peers, key=lambda name: results[name]["perplexity"])
            for mark in marks:
                keep(
                    f"dtopics K={k}, {mark} sweeps", ours := alone(run_dtopics, main, k, mark), best
                )
                if ours["perplexity"] <= results[best]["perplexity"]:
                    break
    if "models" in options.only:
        for name in MODELS:
            keep(name, alone(run_dtopics, main, 100, sweeps, name), "bilda")
    if "cores" in options.only:
        keep("one thread", alone(run_dtopics, main, 100, sweeps, workers=1))
        keep("two threads", alone(run_dtopics, main, 100, sweeps, workers=2), "one thread")
        with ThreadPoolExecutor(2) as pool:  # what the machine gives to two runs that share nothing
            runs = [
                pool.submit(alone, run_dtopics, main, 100, sweeps, workers=1, first_core=i)
                for i in (0, 1)
            ]
        keep(
            "two runs at once",
            {"seconds": sum(run.result()["seconds"] for run in runs) / 4},
            "one thread",
        )
        keep("two processes", alone(run_dtopics, main, 100, sweeps, processes=2), "two threads")
    if "corpora" in options.only:
        for name in options.corpora:
            other = split(options.data, name, OTHER_CORPORA[name], scratch)
            for k in options.other_topics:
                keep(peer := f"tomotopy {name} K={k}", alone(run_tomotopy, other, k, sweeps))
                keep(f"dtopics {name} K={k}", alone(run_dtopics, other, k, sweeps), peer)
    if "cold" in options.only and options.earlier:
        for _ in range(3):
            keep("earlier demo", cold_demo(options.earlier))
            keep("demo", cold_demo(Path(dtopics.__file__).parents[1]), "earlier demo")
    if "mallet" in options.only:
        mallet = Mallet.export(main.training, scratch / "mallet", options.mallet)
        keep("MALLET K=100", {"seconds": mallet.train("timed", 100, sweeps, keep=False)})
        keep("dtopics beside MALLET", alone(run_dtopics, main, 100, sweeps), "MALLET K=100")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds wikipedia/en-es.jsonl.gz")
    parser.add_argument("--sweeps", type=int, default=200)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--corpora", nargs="+", choices=OTHER_CORPORA, default=OTHER_CORPORA)
    parser.add_argument("--mallet", default="mallet", help="the MALLET command")
    parser.add_argument("--json", type=Path, default=Path("speed.json"), help="results, added to")
    parser.add_argument("--chart", type=Path, help="a picture to draw")
    parser.add_argument("--rscript", default="Rscript", help="of an R that has text2vec")
    parser.add_argument("--infer", action="store_true", help="time inference too, at K = 100")
    parser.add_argument("--topics", type=int, nargs="+", default=[25, 100, 500, 1000])
    parser.add_argument("--other-topics", type=int, nargs="+", default=[100], help="for corpora")
    parser.add_argument("--earlier", type=Path, help="a checkout of an earlier release, for cold")
    options = parser.parse_args()
    results = json.loads(options.json.read_text()) if options.json.exists() else {}
    if options.only:
        with tempfile.TemporaryDirectory() as scratch:
            compare(options, Path(scratch), results)
    if options.chart:
        draw(results, options.chart)


if __name__ == "__main__":
    main()
