"""The cells that train a topic model on one fold and score it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dtopics.corpus.build import prepare
from dtopics.corpus.tables import Corpus, as_corpus
from dtopics.errors import InputError
from dtopics.experiments.cells import Cell, Row
from dtopics.experiments.config import Config, Table
from dtopics.experiments.folds import Fold, given_fold, label_of, make_folds
from dtopics.experiments.measures import classify, describe_model, score
from dtopics.experiments.stages import Runner, Stage, key
from dtopics.experiments.vector_cells import VectorGrid
from dtopics.keywords.patterns import read_lists
from dtopics.model.coupling import Coupling, Given
from dtopics.model.inference import Inference
from dtopics.readers.lambdas import read_lambdas
from dtopics.settings import Sampling
from dtopics.storage import is_folder
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.vectors.cosines import pair_lambdas
from dtopics.vectors.files import is_vectors


class _Lambdas(NamedTuple):
    """Where a cell's λ comes from."""

    given: str | float | Stage | None  #: auto, a number, a URL, vectors to train, or no λ
    key: Any


class CorpusGrid:
    """The topic models of one [corpora.NAME] table."""

    def __init__(self, config: Config, name: str, out: str, vectors: Mapping[str, VectorGrid]):
        self._config, self._name, self._out = config, name, out
        paths, reading, self._grid, self._paired, self._measures = config.corpora[name]
        self._label, self._split = paths.label, paths.split
        self._keywords: Any = paths.keywords
        self._source = self._find_source(paths.source, reading, paths.stopwords)
        self._reference = Corpus.open(config.path(paths.reference)) if paths.reference else None
        givens = {setting["lambdas"] for setting in self._grid}
        self._lambdas = {given: self._find_lambdas(given, vectors) for given in givens}
        files = {setting["dictionary"] for setting in self._grid} - {None, "auto", "none"}
        self._dictionaries = {file: config.contents(file) for file in files}

    def cells(self, run: Runner) -> Iterator[Cell]:
        """Every cell, a fold at a time. Text is prepared here."""
        config, reference, corpus = self._config, self._reference, self._source
        if isinstance(corpus, Stage):
            corpus = Corpus.open(run.make(corpus))
        if reference and not set(corpus.langs) <= set(reference.langs):
            raise InputError(
                f"corpora.{self._name}.reference needs all of {', '.join(corpus.langs)}."
            )
        protocol = {
            "measures": self._measures,
            **vars(config.ranking),
            **vars(config.counting),
        }
        del protocol["seed"]  # which a config cannot set
        if "classification" in self._measures:
            protocol["label"] = self._label
            label_of(corpus, corpus.langs[0], self._label)  # refuses a wrong one before training
        shared = [protocol, reference and reference.fingerprint], config.study.keep_models
        keywords = read_lists(self._keyword_sources(), corpus)
        split = replace(config.split, paired=self._paired)
        if self._split:
            folds = [given_fold(corpus, self._split, split)]
        else:
            folds = make_folds(corpus, split, self._name)
        for fold, seed, setting in product(folds, config.study.seeds, self._grid):
            given = setting["lambdas"]
            columns = {name.replace("n_topics", "topics"): each for name, each in setting.items()}
            keys = {"lambdas": self._lambdas[given].key}
            keys |= (
                {"keywords": [[k, [*own.items()]] for k, own in keywords.items()]}
                if keywords
                else {}
            )
            if dictionary := columns.pop("dictionary"):
                keys["dictionary"] = self._dictionaries.get(dictionary, dictionary)
            if not columns["link_by"]:
                del columns["link_by"]
            name = key(fold.key, columns | keys, seed, *shared)
            columns |= {"dictionary": dictionary} if dictionary else {}
            columns["lambdas"] = None if given is None else str(given)
            labels = {"corpus": self._name, **columns, "fold": fold.number, "seed": seed}
            own = setting | {"seed": seed, "keywords": keywords}
            yield Cell(name, labels, partial(self._figures, name, fold, own))

    def _keyword_sources(self) -> Any:
        given, path = self._keywords, self._config.path
        if isinstance(given, dict):
            return {k: path(own) if isinstance(own, str) else own for k, own in given.items()}
        return given and path(given)

    def _figures(self, name: str, fold: Fold, setting: Table, run: Runner) -> Iterator[Row]:
        training, source = fold.training(run, self._out), self._lambdas[setting["lambdas"]]
        find = partial(self._on_fold, source, fold, training, run)
        lambdas, listed = run.once((fold.key, key(source.key)), find)
        dictionary = setting["dictionary"]
        model = TopicModel(**Sampling.among(setting)).fit(
            training,
            setting["sweeps"],
            lambdas=lambdas,
            dictionary=self._config.path(dictionary)
            if dictionary in self._dictionaries
            else dictionary,
            keywords=setting["keywords"],
            link_by=setting["link_by"],
            average=setting["average"],
            out=f"{self._out}/models/{name}" if self._config.study.keep_models else None,
            overwrite=True,
            callback=run.check,
            client=run.client,
        )
        yield from describe_model(model, training, self._measures)
        inference = Inference(as_fitted(model), coupling=listed or as_fitted(model).coupling)
        yield from score(run, self._config, self._measures, inference, fold, self._reference)
        if "classification" in self._measures:
            yield from classify(run, as_fitted(model), fold, self._label)

    def _on_fold(
        self, source: _Lambdas, fold: Fold, training: Corpus, run: Runner
    ) -> tuple[Given, Coupling | None]:
        """λ for `fit`, and from a file, that of the held-out pairs too.

        Otherwise the model's own coupling serves those, so no statistic comes from them.
        """
        given = run.make(source.given) if isinstance(source.given, Stage) else source.given
        if not isinstance(given, str) or given in ("auto", "encoder"):
            return given, None
        if is_vectors(given):
            return pair_lambdas(training, given, means=self._config.means, client=run.client), None
        rows = np.concatenate([fold.training_rows, fold.held_rows])
        values = read_lambdas(given, fold.corpus.pairs(columns=["id"])["id"].take(rows).to_pylist())
        return values[: training.n_pairs], Coupling.of_values(values[training.n_pairs :])

    def _find_source(
        self, source: list[str], reading: Table, lists: Table | None
    ) -> Corpus | Stage:
        """A prepared corpus, or else the stage that prepares one."""
        config, table = self._config, f"corpora.{self._name}"
        paths, lists = list(map(config.path, source)), lists or {}
        if corpus := as_corpus(paths):
            changes = [name for name in reading if name != "langs" or reading[name] != corpus.langs]
            if changes or lists:
                raise InputError(
                    f"{table} is prepared already, so {[*changes, 'stopwords'][0]} cannot change "
                    "it. Remove that key, or give the text as the source."
                )
            return corpus
        contents = list(map(config.contents, [*source, *lists.values()]))
        if "langs" not in reading:
            raise InputError(f'{table} is text, so it needs langs, such as ["en", "es"].')

        given = reading.copy()
        if "encoder" in given and is_folder(folder := config.path(given["encoder"])):
            given["encoder"] = folder

        def work(run: Runner, url: str) -> None:
            stopwords = {lang: config.path(file) for lang, file in lists.items()}
            prepare(paths, out=url, **given, stopwords=stopwords, overwrite=True, **run.where)

        return Stage(f"{self._out}/corpora/{key(contents, reading, list(lists))}", work)

    def _find_lambdas(self, given: Any, vectors: Mapping[str, VectorGrid]) -> _Lambdas:
        config = self._config
        if not isinstance(given, str) or given in ("auto", "encoder"):
            return _Lambdas(given, given)
        if given not in vectors:
            return _Lambdas(config.path(given), [config.contents(given), config.means])
        (name, stage), *others = vectors[given].of_first_seed.items()
        if others:
            raise InputError(f"vectors.{given} gives a corpus its λ, so it cannot be a grid.")
        return _Lambdas(stage, [name, config.means])
