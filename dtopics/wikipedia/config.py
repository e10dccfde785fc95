"""The launcher's settings, from a TOML file and from arguments."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from dtopics import storage
from dtopics.errors import InputError
from dtopics.experiments.configs import check_keys, combinations, folder_of, path_from, read_table
from dtopics.settings import Preparing, Sampling, Selection, Wikipedia
from dtopics.wikipedia.dumps.wikis import wiki_name

#: The keys of `Preparing` and of `Sampling` that the launcher takes.
TEXT = ("min_count", "max_df", "stem")
SAMPLER = ("seed", "alpha", "beta", "optimize_priors", "partitions", "sync_every", "overlap")

_KEYS = dict.fromkeys([*Wikipedia.declared(), *Selection.declared(), *TEXT, *SAMPLER])


class Config(NamedTuple):
    run: Wikipedia
    selection: Selection
    preparing: Preparing
    samplings: list[Sampling]  #: one for each model to train
    sweeps: int

    @property
    def langs(self) -> list[str]:
        return list(self.run.langs or ())


def load_config(path: storage.Path | None, arguments: Mapping[str, Any]) -> Config:
    """The file's settings under those of `arguments` that are not None, all checked."""
    given = {key: value for key, value in arguments.items() if value is not None}
    config = _checked({**({} if path is None else _read(path)), **given})
    if not config.langs:
        raise InputError("Name the languages with `langs`, such as en,fr, or give a `config` file.")
    if config.run.lambdas != "auto" and not any(each.uses_lambdas for each in config.samplings):
        raise InputError(
            f"None of the models ({', '.join(config.run.models)}) uses λ. Leave out `lambdas`, or "
            "add a model such as lambda-bilda."
        )
    if unused := [lang for lang in config.run.stopwords or () if lang not in config.langs]:
        raise InputError(f"stopwords names {unused[0]!r}, which is not in langs. Remove it.")
    return config


def _read(path: storage.Path) -> dict[str, Any]:
    """A file's settings. Its relative paths start from its own folder."""
    with read_table(path) as table:
        run, folder = _checked(table).run, folder_of(path)
    for key in table.keys() & {"dumps", "cache", "lambdas"}:
        if isinstance(table[key], str) and table[key] != "auto":
            table[key] = path_from(folder, table[key])
    lists = {lang: path_from(folder, name) for lang, name in (run.stopwords or {}).items()}
    return {**table, "stopwords": lists}


def _checked(given: dict[str, Any]) -> Config:
    check_keys(given, _KEYS)
    if "date" in given:
        # TOML reads it as a number, or with hyphens as a date.
        given = {**given, "date": str(given["date"]).replace("-", "")}
    run = Wikipedia.of(**given)
    if run.date is not None and not re.fullmatch(r"[0-9]{8}", run.date):
        raise InputError(f"`date` must be the day of a dump, such as 20260101, not {run.date!r}.")
    if run.langs and len(set(map(wiki_name, run.langs))) < max(len(run.langs), 2):
        raise InputError(
            "`langs` must be the codes of two or more different Wikipedias, such as en,fr."
        )
    if run.langs and "id" in run.langs:
        raise InputError(
            "`langs` cannot hold id, which names the column of pair ids. For the Indonesian "
            "Wikipedia, write ind."
        )
    models = combinations(vars(run), ["topics", "models"], Sampling)
    samplings = [Sampling.of(**given, **model) for model in models]
    return Config(run, Selection.of(**given), Preparing.of(**given), samplings, run.sweeps)
