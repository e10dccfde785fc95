"""One word-vector run, from text files to a folder of vectors, on one machine."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from dtopics import storage
from dtopics.cluster import OnStage
from dtopics.errors import InputError
from dtopics.readers.files import check_encoding, in_language_order
from dtopics.settings import Embedding, Files
from dtopics.text.languages import two_langs
from dtopics.validation import documented, listed
from dtopics.vectors import aligner, files, trainer
from dtopics.vectors.encoded import encode
from dtopics.vectors.methods import Method, resolve
from dtopics.vectors.parallel import ParallelText


@documented(Embedding, Files)
@dataclass(frozen=True)
class EmbedJob(Embedding):
    """One run of `embed_many`. A number left as None takes the method's default.

    Parameters
    ----------
    text_a, text_b
        Text files, compressed or not, in which line n of one translates line n of the other.
    langs
        Their two language codes.
    out
        The folder to write, which gets ``<lang>.vec`` for each language and a manifest.
    monolingual
        More text, with no translation: a file or several for each language code.

    Examples
    --------
    >>> job = dtopics.EmbedJob("text.en", "text.es", ["en", "es"], "out", method="bilbowa")
    >>> dtopics.embed_many([job])[0].settings["dim"]
    100
    """

    text_a: storage.Path
    text_b: storage.Path
    langs: Sequence[str]
    out: storage.Path
    _: KW_ONLY
    monolingual: Mapping[str, storage.Path | Sequence[storage.Path]] | None = None
    encoding: str = Files.encoding


@dataclass(frozen=True)
class EmbedResult:
    """What a run read and did. The folder's manifest holds the same figures."""

    out: str
    settings: dict[str, Any]
    words: dict[str, int]
    tokens: dict[str, int]
    pairs: int  #: lines of the parallel text with words on both sides
    one_sided: int  #: those with words on one side only
    updates: int  #: (word, context) updates of the epochs
    seconds: float  #: the time that they took
    threads: int


class Plan(NamedTuple):
    """A job that has been checked, with paths that mean the same on every worker."""

    text: ParallelText
    align: str | None  #: "mono", "auto" or "file"; None for BilBOWA
    method: Method
    out: str


def make_plan(job: EmbedJob) -> Plan:
    """Check all that can be checked before any work."""
    langs = two_langs(job.langs)
    check_encoding(job.encoding)
    how = Embedding.of(**{name: value for name, value in vars(job).items() if value is not None})
    if how.method == "bilbowa" and how.align:
        raise InputError("BilBOWA uses no word alignments. Leave out `align`.")
    align, links = None if how.method == "bilbowa" else how.align or "mono", None
    if align and align not in ("mono", "auto"):
        align, links = "file", _locate(align, "`align` takes mono, auto or a file.")
    more = []
    for lang, given in (job.monolingual or {}).items():
        if lang not in langs:
            raise InputError(f"`monolingual` names {lang!r}, which is not in {','.join(langs)}.")
        more += [(lang, _locate(path)) for path in listed(given)]
    paths = [_locate(job.text_a), _locate(job.text_b)]
    if in_language_order(paths, langs) != paths:
        raise InputError(
            f"By their names, {job.text_a} is {langs[1]} and {job.text_b} is {langs[0]}. Give the "
            "files in the order of `langs`."
        )
    text = ParallelText(paths, langs, links, more, how.pretokenized, job.encoding)
    return Plan(text, align, resolve(how), storage.locate(job.out))


def run_plan(
    plan: Plan, draft: storage.Folder, threads: int, progress: OnStage, scratch: str | None = None
) -> dict[str, Any]:
    """Write the vectors into a draft, and give the facts for its manifest."""
    text, align, method, _ = plan
    with tempfile.TemporaryDirectory(prefix="dtopics-embed-", dir=scratch) as folder:
        encoded = encode(text, method.min_count, folder, threads, progress)
        if align:
            aligner.link_words(encoded, align, threads, progress)
        tokens = [int(counts.sum()) for counts in encoded.counts]
        method = method.for_text(sum(tokens))
        trained = trainer.train(encoded, method, threads, progress)
    progress("Writing vectors", 0, 0)
    sides = map(files.WordVectors, encoded.words, np.split(trained.matrix, encoded.bounds[1:2]))
    files.write_vectors(draft, dict(zip(text.langs, sides, strict=True)))
    return {
        "settings": {**asdict(method), "align": align, "pretokenized": text.pretokenized},
        "words": dict(zip(text.langs, map(len, encoded.words), strict=True)),
        "tokens": dict(zip(text.langs, tokens, strict=True)),
        "pairs": encoded.pairs,
        "one_sided": encoded.one_sided,
        "updates": trained.updates,
        "seconds": trained.seconds,
        "threads": threads,
    }


def _locate(path: storage.Path, advice: str = "Check the path.") -> str:
    if not storage.is_file(path):
        why = "is not a regular file" if storage.exists(path) else "does not exist"
        raise InputError(f"{path} {why}. {advice}")
    return storage.locate(path)
