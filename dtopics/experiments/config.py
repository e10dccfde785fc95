"""An experiment's config file, read and checked before any work starts."""

# ruff: noqa: RUF009 (`setting` makes a dataclass field)

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dtopics import storage
from dtopics.errors import InputError
from dtopics.experiments import configs
from dtopics.readers.files import matches
from dtopics.settings import (
    PAPER_SWEEPS,
    Bridging,
    Columns,
    Counting,
    Coupled,
    Embedding,
    Files,
    Means,
    Metric,
    Nearness,
    Preparing,
    Ranking,
    Sampling,
    Split,
    Study,
    Training,
    Vectorising,
)
from dtopics.text.languages import check_langs
from dtopics.validation import Choice, SettingsGroup, Several, Text, setting, suggest

Table = dict[str, Any]

#: Keys that may list values, of which the grid is every combination.
_AXES = ["models", "lambdas", "topics", "sweeps", "alpha", "beta", "optimize_priors", "average"]
_AXES += ["partitions", "sync_every", "overlap", "dictionary", "link_by"]
_VECTOR_AXES = [name for name in Embedding.declared() if name not in ("seed", "pretokenized")]
_TOP_LEVEL = [*_AXES, *Study.declared(), *Split.declared(), *Counting.declared()]
_TOP_LEVEL += ["methods", "draws", "size", "means", "corpora", "vectors"]
#: Those that a corpus may set for itself.
_OWN = ["lambdas", "dictionary", "link_by", "paired", "measures", "topics"]
_READING = Preparing, Vectorising, Columns, Files
_TEXT = [name for group in _READING for name in group.declared()]
#: Those that a message may name, whichever table they go in.
KEYS = {*_TOP_LEVEL, *_VECTOR_AXES, *_TEXT, "stopwords", "langs"}
_NAME = re.compile(r"\w[\w.+% -]{0,63}")


@dataclass(frozen=True)
class CorpusPaths(SettingsGroup):
    source: Several[Text] = setting((), "A prepared corpus, or text.")
    reference: Text | None = setting(None, "A prepared corpus for coherence.")
    stopwords: dict[str, Text] | None = setting(None, "A file of stop words for any language.")
    keywords: Text | dict[str, Text | dict[str, list[str]]] | None = setting(
        None, "A file of keywords, or by language a file or a table of lists."
    )
    label: Text = setting(Nearness.label, "The column of labels, for classification.")
    split: Text | None = setting(None, "A column that says train or test, in place of folds.")


@dataclass(frozen=True)
class VectorData(SettingsGroup):
    text: Several[Text] = setting((), "Two files of sentence-aligned text.")
    similarity: dict[str, Several[Text]] | None = setting(None, "Test sets, by language.")
    translation: Several[Text] = setting((), "Dictionaries to test on.")
    classification: Text | None = setting(None, "A labelled table to test on.")
    neighbours: Several[Text] = setting((), "Words whose neighbours to list.")
    metric: Choice[Metric] = setting(Nearness.metric, "How nearness is measured.")


class Section(NamedTuple):
    """A [corpora.NAME] or [vectors.NAME] table."""

    data: Any  #: its `CorpusPaths` or `VectorData`
    reading: Table  #: those settings for reading its text that it gives
    grid: list[Table]  #: the settings of each model
    paired: float = Split.paired
    measures: tuple[str, ...] = ()


class Config(NamedTuple):
    title: str
    folder: str  #: where relative paths start
    study: Study
    split: Split
    ranking: Ranking
    counting: Counting
    means: Means
    corpora: dict[str, Section]
    vectors: dict[str, Section]

    def path(self, name: str) -> str:
        return configs.path_from(self.folder, name)

    def contents(self, name: str) -> list[tuple[str, str]]:
        """The name and hash of a file, or of each file in a folder or a glob."""
        fs, inner = storage.filesystem(path := self.path(name))
        found = matches(fs, inner)
        # Names count, since they give a file its format, and a document its id.
        names = {f: posixpath.relpath(f, f"{match}/..") for match in found for f in fs.find(match)}
        if not names:
            raise InputError(
                f"{path} does not exist. Paths in a config start from its own folder, or from "
                "`data`. To run only part of it, pass `only`."
            )
        return [(names[f], storage.file_hash(fs.unstrip_protocol(f))) for f in sorted(names)]


def read_config(path: storage.Path, data: storage.Path | None, only: Sequence[str]) -> Config:
    """`only` names the corpora and vectors to keep. Vectors that give them their λ stay too."""
    folder = configs.folder_of(path) if data is None else storage.locate(data)
    with configs.read_table(path) as top:
        config = config_of(top, os.path.basename(path).removesuffix(".toml"), folder)
    corpora, vectors = config.corpora, config.vectors
    known = dict.fromkeys([*corpora, *vectors])
    if unknown := [name for name in only if name not in known]:
        raise InputError(f"`only` names no table {unknown[0]!r}. {suggest(unknown[0], known)}")
    if only:
        corpora = {name: each for name, each in corpora.items() if name in only}
        needed = {model["lambdas"] for each in corpora.values() for model in each.grid}
        vectors = {name: each for name, each in vectors.items() if name in {*only, *needed}}
    return config._replace(corpora=corpora, vectors=vectors)


def config_of(top: Table, name: str, folder: str) -> Config:
    """From the keys of a file that has this name."""
    configs.check_keys(top, _TOP_LEVEL)
    study, split = Study.of(**top), Split.of(**top)
    if isinstance(share := top.get("held_out"), float) and share >= 1:
        raise InputError(f"held_out must be a whole number or a share under 1, not {share}.")
    _grid(top)  # before the corpora, which would be blamed for its mistakes
    corpora = _sections(top, "corpora", lambda table: _corpus(table, top))
    vectors = _sections(top, "vectors", _vectors)
    if not corpora and not vectors:
        raise InputError("There is nothing to run. Add a [corpora.NAME] table with a source.")
    models = sum(len(each.grid) * split.folds for each in corpora.values())
    configs.check_size(len(study.seeds) * (models + sum(len(v.grid) for v in vectors.values())))
    scoring = Ranking.of(**top), Counting.of(**top), Coupled.of(**top | {"lambdas": None}).means
    return Config(study.title or name, folder, study, split, *scoring, corpora, vectors)


def _sections(top: Table, kind: str, read: Callable[[Table], Section]) -> dict[str, Section]:
    tables, found = top.get(kind, {}), {}
    if not isinstance(tables, Mapping) or not all(
        _NAME.fullmatch(name) and isinstance(table, Mapping) for name, table in tables.items()
    ):
        raise InputError(f"{kind} must be tables with short plain names, as in [{kind}.NAME].")
    for name, table in tables.items():
        with configs.blaming(f"{kind}.{name}"):
            found[name] = read(table)
    return found


def _corpus(table: Table, top: Table) -> Section:
    reading = _reading(table, _TEXT, [*CorpusPaths.declared(), *_OWN])
    if not (paths := CorpusPaths.of(**table)).source:
        raise InputError("It needs a source: a prepared corpus, or text.")
    own = top | table
    return Section(paths, reading, _grid(own), Split.of(**own).paired, Study.of(**own).measures)


def _vectors(table: Table) -> Section:
    reading = _reading(table, ["pretokenized", "encoding"], [*VectorData.declared(), *_VECTOR_AXES])
    if len((data := VectorData.of(**table)).text) != 2 or len(reading.get("langs", ())) != 2:
        raise InputError("It needs text and langs, with two items each.")
    axes = [name for name in _VECTOR_AXES if name in table or name in ("method", "align")]
    return Section(data, reading, configs.combinations(table, axes, Embedding))


def _reading(table: Table, keys: list[str], others: list[str]) -> Table:
    """What a table gives of `keys` and the languages. It may hold only those and the `others`."""
    known = [*keys, *others, "langs"]
    if misplaced := [key for key in table if key in _TOP_LEVEL and key not in known]:
        raise InputError(f"{misplaced[0]} belongs at the top of the file, above the first [table].")
    configs.check_keys(table, known)
    given = {key: table[key] for key in keys if key in table}
    checked = {key: value for group in _READING for key, value in vars(group.of(**given)).items()}
    langs = {"langs": check_langs(table["langs"])} if "langs" in table else {}
    return {key: checked[key] for key in given} | langs


def _grid(table: Table) -> list[Table]:
    """The settings of each topic model. Only the λ models have a λ."""
    table = {"sweeps": PAPER_SWEEPS, **table}
    grid = configs.combinations(table, _AXES, Sampling, Training, Coupled, Bridging)
    if len({type(each["sweeps"]) for each in grid}) > 1:
        raise InputError("`sweeps` takes auto or numbers, and not both.")
    for each in grid:
        given = "auto" if each["lambdas"] is None else each["lambdas"]
        each["lambdas"] = given if Sampling(each["model"]).uses_lambdas else None
    if "lambdas" in table and all(each["lambdas"] is None for each in grid):
        raise InputError("None of the models uses lambdas. Remove it, or add lambda-bilda.")
    return list({tuple(each.values()): each for each in grid}.values())
