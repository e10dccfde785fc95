"""What earlier releases stored, as today's format. No other module knows that formats differ.

A folder is migrated in memory when it is opened, and its files are never changed.

- Format 1 has no checksums, and lacks the facts and columns that are filled in here.
- In formats 1 and 2, a model holds its own documents, and only the openings of texts are kept.
  Such a folder opens both as a model and as that model's corpus.

Release 2 gave a folder of format 1 the number 2 when it saved or named it, and added nothing. So
the number says only whether to migrate, and the content says how.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError

FORMAT_VERSION = 3

Facts = dict[str, Any]
#: Reads (table, part, columns) as they are stored.
Read = Callable[[str, int, Sequence[str] | None], pa.Table]

# Format 1 lists no files. These are all the names that it wrote.
_TABLES_1 = (
    "articles|assignments|bigrams|doc_topics|held_out|history|lambdas|pairs|redirects|segments|"
    "tokens|topic_word|vocabulary"
)
_REPORTS_1 = (
    r"results\.parquet|tables\.(md|tex)|tests\.(parquet|md)|"
    r"(perplexity_by_topics|perplexity_by_sweep|lambdas|mrr_by_model)\.png"
)


def refuse_newer(path: object, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this dtopics reads up to version "
            f"{FORMAT_VERSION}. Upgrade dtopics to open it."
        )


def unlisted_facts(stored: Facts, file: str) -> Facts | None:
    """The facts of a manifest that may lack checksums, or None if it should have had them."""
    match stored:
        case {"format_version": 1, "kind": str(), "generation": int()}:
            return _Unchecked.of(stored, file)
    return None


def unlisted_files(facts: Facts, names: list[str]) -> list[str]:
    """Those of a folder's files that belong to such a manifest."""
    match facts:
        case {"kind": "set of word vectors", "langs": langs}:
            pattern = "|".join(re.escape(f"{lang}.vec") for lang in langs)
        case {"kind": "experiment"}:
            pattern = _REPORTS_1
        case _:
            pattern = rf"({_TABLES_1})/g{facts['generation']}-\d{{5,}}\.parquet"
    return [name for name in names if re.fullmatch(pattern, name)]


class OlderTables(NamedTuple):
    """Reads the tables of an earlier format as today's."""

    langs: tuple[str, ...]
    corpus_in_model: bool  #: whether a model is being read as its corpus

    def read(self, read: Read, table: str, part: int, columns: Sequence[str] | None) -> pa.Table:
        langs = columns or self.langs
        if table == "texts":
            return read("pairs", part, [f"opening_{lang}" for lang in langs]).rename_columns(langs)
        if table == "tokens" and self.corpus_in_model:
            words = read("assignments", part, [f"words_{lang}" for lang in langs])
            return words.rename_columns(langs)
        found = read(table, part, columns)
        if table == "vocabulary" and columns is None and "variants" not in found.column_names:
            spellings = found["spelling"].combine_chunks()
            variants = pa.ListArray.from_arrays(np.arange(len(found) + 1), spellings)
            phrases = pa.nulls(len(found), pa.map_(pa.string(), pa.string()))
            return found.append_column("variants", variants).append_column("phrases", phrases)
        if table == "lexicon":
            return found.append_column("reliable", pa.repeat(True, len(found)))
        if table in ("assignments", "doc_topics", "lambdas"):
            private = {"id", *(f"words_{lang}" for lang in self.langs)}
            return found.drop_columns([name for name in found.column_names if name in private])
        return found


def migrate(facts: Facts, kind: str, read: Read) -> tuple[Facts, OlderTables | None]:
    """The facts of a folder that is opened as `kind`, and how to read its tables if they differ."""
    stored_kind = facts["kind"]
    if facts["format_version"] == FORMAT_VERSION:
        return facts, None
    if stored_kind == "checkpoint":
        _fill_in_run(facts)
    if (stored_kind, kind) not in (("corpus", "corpus"), ("model", "model"), ("model", "corpus")):
        return facts, None
    _fill_in_text(facts)
    if stored_kind == "corpus":
        facts.update(whole_texts=False, has_sentences=True)
        _count_documents(facts, read)
    elif kind == "corpus":
        _count_documents(facts := _corpus_in_model(facts, read), read)
    else:
        _fill_in_model(facts, read)
        _fill_in_run(facts)
    return facts, OlderTables(tuple(facts["langs"]), stored_kind != kind)


def _fill_in_run(facts: Facts) -> None:
    facts.setdefault("names", [])
    facts["run"]["overlap"] = False


def _fill_in_text(facts: Facts) -> None:
    """What format 1 did not record of how its text was read."""
    unrecorded: Facts = {"stemmer": None, "rules": 1, "segmenter": None, "abbreviations": {}}
    for key, value in unrecorded.items():
        facts["text"].setdefault(key, value)
    facts["text"]["stop_phrases"] = {}
    facts.setdefault("document_columns", [])
    facts["vectors"] = None
    unknown: Facts = {"reading": None, "stop_lists": facts["langs"], "subsets": []}
    unknown |= {"extra_stop_lists": [], "drop_duplicates": False}
    facts["origin"] = unknown | (facts.get("origin") or {})


def _count_documents(facts: Facts, read: Read) -> None:
    """Of those that have a word. Their copies were not counted, and no categories had an order."""
    present = {
        k: _column(facts, read, "pairs", f"tokens_{k}").to_numpy() > 0 for k in facts["langs"]
    }
    for lang, own in present.items():
        facts["sizes"][lang]["documents"] = int(own.sum())
    facts.update(
        paired=int((np.sum([*present.values()], axis=0) > 1).sum()), copies=None, orders={}
    )


def _fill_in_model(facts: Facts, read: Read) -> None:
    facts["corpus_path"] = "."
    facts.update(aliases=[], release=None, link_by=None, encoded_langs=[], keywords=None)
    facts["warm_up"] = []  # it was not recorded
    if "coupling" in facts:
        facts["alignment"] = [_judged_again(each, facts) for each in facts["alignment"]]
        return
    # Its collections name it by a hash of its settings, and not by one of its counts.
    settings = json.dumps([facts[key] for key in ("run", "sweeps", "average")], sort_keys=True)
    facts["aliases"] = [hashlib.sha256(settings.encode()).hexdigest()]
    facts.update(lexicon=[], alignment=[], bridge={"kind": "none", "coverage": None})
    facts["bridge"]["lone_share"] = 0.0
    if facts["run"]["lambdas"] == "auto":
        facts["coupling"] = {"kind": "auto", "value": 1.0}
    elif len(values := _column(facts, read, "lambdas", "lambda").unique()) == 1:
        facts["coupling"] = {"kind": "constant", "value": values[0].as_py()}
    else:
        facts["coupling"] = {"kind": "listed", "value": 1.0}


def _judged_again(alignment: Facts, facts: Facts) -> Facts:
    """Format 2 gave a verdict on too little evidence, and tested no topic by itself."""
    score, witnesses, n_topics = (
        alignment["score"],
        alignment["witnesses"],
        len(alignment["topics"]),
    )
    are_pairs = facts["bridge"]["lone_share"] < 0.5
    aligned = None
    # Even unrelated pairs passed its test if they were few.
    if (
        score is not None
        and witnesses >= 100
        and (not are_pairs or facts["part_bounds"][-1] >= 1000)
    ):
        aligned = bool(alignment["aligned"] and score >= 0.2) or (False if score < 0.05 else None)
    unknown = {"aligned_topics": [None] * n_topics, "artefacts": [None] * n_topics}
    return alignment | unknown | {"aligned": aligned, "evidence": "pairs" if are_pairs else "words"}


def _corpus_in_model(facts: Facts, read: Read) -> Facts:
    """A model kept its documents' words, but not their sentences or what pruning had dropped."""
    sizes = {}
    for lang, n_words in zip(facts["langs"], facts["n_words"], strict=True):
        lengths = _column(facts, read, "pairs", f"tokens_{lang}").to_numpy()
        known = {"tokens": int(lengths.sum()), "words": n_words, "empty": int((lengths == 0).sum())}
        sizes[lang] = known | {"sentences": 0, "rare_tokens": 0, "common_tokens": 0}
    shared = ("generation", "langs", "text", "part_bounds", "document_columns", "origin", "vectors")
    return {
        **{key: facts[key] for key in shared},
        **facts["pruning"],
        "kind": "corpus",
        "fingerprint": facts["run"]["corpus"],
        "sizes": sizes,
        "skipped": {},
        "whole_texts": False,
        "has_sentences": False,
    }


def _column(facts: Facts, read: Read, table: str, name: str) -> pa.ChunkedArray:
    parts = range(len(facts["part_bounds"]) - 1)
    return pa.concat_tables(read(table, part, [name]) for part in parts)[name]


class _Unchecked(Facts):
    """The facts of format 1. With no checksum, damage to a key shows only when it is wanted."""

    file: str

    @classmethod
    def of(cls, facts: Facts, file: str) -> "_Unchecked":
        made = cls({k: cls.of(v, file) if isinstance(v, dict) else v for k, v in facts.items()})
        made.file = file
        return made

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(f"{self.file} is damaged: it has no {key!r}. Restore it.")
