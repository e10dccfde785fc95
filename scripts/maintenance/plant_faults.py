"""Can the tests fail? Plant faults in a copy of the project, one at a time, and list survivors.

A fault in a kernel costs a fresh compilation, so all of them take about a quarter of an hour.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Argument

from scripts.command import run

ROOT = Path(__file__).parents[2]
DRAWS, SAMPLER, MODEL = "kernels/test_draws.py", "sampler", "model"
COUPLING, ROUNDS = "training/test_coupling.py", "training/test_rounds.py"
PUBLISHING = "model/test_publishing.py"
MIGRATION, FORMAT_1 = "formats/test_migration.py", "formats/test_format_1.py"


class Fault(NamedTuple):
    name: str
    file: str  # within dtopics/
    right: str  # occurs once in the file
    wrong: str
    tests: str  # within tests/: those that should see it


FAULTS = [
    Fault(
        "every pair trains with the first pair's λ",
        "kernels/recount.py",
        "+= (\n            lambdas[others.cells[at] // np.uint32(len(alpha))]",
        "+= (\n            lambdas[0]",
        SAMPLER,
    ),
    Fault(
        "every new pair is inferred with the first pair's λ",
        "kernels/foldin.py",
        "chains.lambdas[pair]",
        "chains.lambdas[0]",
        SAMPLER,
    ),
    Fault(
        "with overlap, a partition forgets its own changes until they are summed",
        "sampler/rounds.py",
        "unsummed[index] = changes if run.sampling.overlap else None",
        "unsummed[index] = None",
        ROUNDS,
    ),
    Fault(
        "documents with no vector count as evidence between languages",
        "training/artefacts.py",
        "bias + placing, least + noise",
        "bias, least",
        "codes/test_training.py",
    ),
    Fault(
        "the sparse kernel counts a token's own word in its weight",
        "kernels/sparse.py",
        "gather(row, splat(0), 0, ks) - itself",
        "gather(row, splat(0), 0, ks)",
        DRAWS,
    ),
    Fault(
        "the lower bounds are not set again when totals drift",
        "kernels/singles.py",
        "if room < 0:",
        "if room < -(2**30):",
        DRAWS,
    ),
    Fault(
        "the fold-in never takes out a segment's old topic",
        "kernels/foldin.py",
        "mixes[lane * stride + topics[at[lane]]] -= one",
        "pass",
        SAMPLER,
    ),
    Fault(
        "the prior optimiser ignores λ",
        "sampler/priors.py",
        "state.lambdas[pairs] * (",
        "(",
        SAMPLER,
    ),
    Fault(
        "auto λ leaves the pair's own counts in Ψ",
        "sampler/foldin.py",
        "np.subtract.at(counts.ravel(), less, np.int32(1))",
        "pass",
        COUPLING,
    ),
    Fault(
        "the batched draw's lower bound on the totals is too high",
        "kernels/lower_bounds.py",
        "load(lower.floors, k) - splat(BATCH)",
        "total",
        DRAWS,
    ),
    Fault(
        "the batched draw accepts every proposal",
        "kernels/singles.py",
        "true_total >= bounds[new]",
        "true_total < 0",
        DRAWS,
    ),
    Fault(
        "a bigram's repeated word counts as two different words",
        "kernels/multiples.py",
        "(second + splat(repeats[start + 1]))",
        "second",
        DRAWS,
    ),
    Fault(
        "the prior optimiser counts a linked pair twice",
        "sampler/priors.py",
        "state.lambdas * (n_sides - 1)",
        "state.lambdas * 0",
        SAMPLER,
    ),
    Fault(
        "every language has the first one's β",
        "sampler/rounds.py",
        "priors.beta[language]",
        "priors.beta[0]",
        SAMPLER,
    ),
    Fault(
        "a partition does not see its own changes within a round",
        "sampler/rounds.py",
        "snapshot.starts, known,",
        "snapshot.starts, add([]),",
        SAMPLER,
    ),
    Fault(
        "every sweep has the same random numbers",
        "sampler/rounds.py",
        "(number * len(topics) + side)",
        "side",
        SAMPLER,
    ),
    Fault(
        "the fold-in's mean counts the burn-in",
        "sampler/foldin.py",
        "* (sweeps - burn_in))",
        "* sweeps)",
        SAMPLER,
    ),
    Fault(
        "averaging starts a sweep early",
        "sampler/run.py",
        "sweeps.stop - 1 > self",
        "sweeps.stop > self",
        ROUNDS,
    ),
    Fault(
        "every group starts with the first group's λ",
        "training/workers.py",
        "parts[numbers.start : numbers.stop]",
        "parts",
        ROUNDS,
    ),
    Fault(
        "a handover forgets the sums of the averaged sweeps",
        "sampler/handover.py",
        "shard(averaged)",
        "no_counts()",
        "training/test_faults.py",
    ),
    Fault(
        "a larger sample draws each word's topics from another word",
        "sampler/start.py",
        "firsts[words] + places",
        "places",
        "training/test_warm_up.py",
    ),
    Fault(
        "the worst try of the warm-up goes on",
        "sampler/rounds.py",
        "max(map(attempt",
        "min(map(attempt",
        "training/test_warm_up.py",
    ),
    Fault(
        "resuming forgets the learned priors",
        "training/workers.py",
        "saved.priors",
        "self._job.run.first_priors",
        "training/test_resume.py",
    ),
    Fault(
        "new pairs get auto λ whatever the model trained with",
        "model/coupling.py",
        '            return Coupling("auto") if self.kind == "encoder" else self\n',
        "            return Coupling('auto')\n",
        COUPLING,
    ),
    Fault(
        "every batch of new pairs gets the first batch's λ",
        "model/inference.py",
        "model.topics, sides, first",
        "model.topics, sides, 0",
        MODEL,
    ),
    Fault(
        "the fingerprint leaves out the counts",
        "model/fitted.py",
        'digest.update(column.astype("<u4").data)',
        "pass",
        MODEL,
    ),
    Fault(
        "document completion scores the sentences that it saw",
        "evaluation/perplexity.py",
        "half(~odd), half(odd)",
        "half(odd), half(odd)",
        "evaluation/test_perplexity.py",
    ),
    Fault(
        "ties in retrieval count as wins",
        "evaluation/retrieval.py",
        "(distances <= own + _TIE).sum(axis=1) - closer",
        "1 + 0 * closer",
        "evaluation/test_retrieval.py",
    ),
    Fault(
        "a model publishes the phrases of its documents",
        "model/publishing.py",
        "phrases=unknown_phrases(len(words))",
        "phrases=words.phrases",
        PUBLISHING,
    ),
    Fault(
        "a model publishes bigrams that it does not use",
        "model/publishing.py",
        'slice(None if sampling.segmentation == "bigram" else 0)',
        "slice(None)",
        PUBLISHING,
    ),
    Fault(
        "a model accepts any corpus",
        "model/publishing.py",
        'corpus.fingerprint != model.manifest["run"]["corpus"]',
        "False",
        PUBLISHING,
    ),
    Fault(
        "saving a model overwrites the corpus beside it",
        "model/publishing.py",
        "overwrite=overwrite",
        "overwrite=True",
        PUBLISHING,
    ),
    Fault(
        "an older model is saved with the words of its documents",
        "storage/migration.py",
        'private = {"id", *(f"words_{lang}" for lang in self.langs)}',
        'private = {"id"}',
        MIGRATION,
    ),
    Fault(
        "an older corpus claims to have whole texts",
        "storage/migration.py",
        "facts.update(whole_texts=False,",
        "facts.update(whole_texts=True,",
        MIGRATION,
    ),
    Fault(
        "a model of format 1 disowns its collections",
        "storage/migration.py",
        "[hashlib.sha256(settings.encode()).hexdigest()]",
        "[]",
        FORMAT_1,
    ),
    Fault(
        "a model of format 1 forgets that each pair had its own λ",
        "storage/migration.py",
        '{"kind": "listed", "value": 1.0}',
        '{"kind": "constant", "value": 1.0}',
        FORMAT_1,
    ),
]


def first_failure(fault: Fault) -> str | None:
    """The first test that fails with the fault in place."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("dtopics", "tests", "scripts"):
            shutil.copytree(ROOT / name, Path(scratch, name))
        shutil.copy(ROOT / "pyproject.toml", scratch)
        file = Path(scratch, "dtopics", fault.file)
        file.write_text(file.read_text("utf-8").replace(fault.right, fault.wrong), "utf-8")
        command = [sys.executable, "-m", "pytest", "-x", "-n0", "--tb=no", f"tests/{fault.tests}"]
        # The processes that tests start must import the copy too.
        environment = os.environ | {"PYTHONPATH": scratch}
        environment.pop("NUMBA_CACHE_DIR", None)
        done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED")]
    if done.returncode and not failed:
        raise SystemExit(f"The tests did not run with '{fault.name}':\n{done.stdout}{done.stderr}")
    return failed[0] if failed else None


def main(
    words: Annotated[
        list[str] | None, Argument(help="Only faults with one of these in their name or file.")
    ] = None,
) -> None:
    chosen = [f for f in FAULTS if any(w in f.name or w in f.file for w in words or [""])]
    survivors = 0
    for fault in chosen:
        test = first_failure(fault)
        survivors += test is None
        print(f"{fault.name}: {f'caught by {test}' if test else 'SURVIVED'}", flush=True)
    print(f"{survivors} of {len(chosen)} faults survived.")
    sys.exit(bool(survivors))


if __name__ == "__main__":
    run(main)
