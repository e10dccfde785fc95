"""The stages of a run, from dumps to scores: what each reads, does and writes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from dtopics import __version__, storage
from dtopics.corpus.build import prepare
from dtopics.errors import InputError
from dtopics.evaluation.coherence import coherence
from dtopics.evaluation.perplexity import perplexity
from dtopics.evaluation.retrieval import retrieval
from dtopics.experiments.stages import RELEASE, Runner, Stage, Work, content_hash
from dtopics.readers.wordlists import read_stop_list
from dtopics.settings import Sampling
from dtopics.topic_model import TopicModel
from dtopics.training.events import Progress
from dtopics.vectors.cosines import pair_lambdas
from dtopics.vectors.files import is_vectors, vector_files
from dtopics.wikipedia.choosing import Dumps
from dtopics.wikipedia.config import SAMPLER, TEXT, Config
from dtopics.wikipedia.dumps.extract import extract
from dtopics.wikipedia.dumps.files import Dump, DumpFile
from dtopics.wikipedia.dumps.join import join, part_files


class Recipe:
    """A run's stages, each after those that it needs."""

    def __init__(
        self,
        config: Config,
        dumps: Dumps,
        overwrite: bool,
        callback: Callable[[Progress], object] | None,
    ) -> None:
        self._config, self._dumps, self._callback = config, dumps, callback
        self._overwrite = overwrite
        self.stages: list[Stage] = []
        #: The files of dumps that each stage reads. These stages hold the GIL.
        self.reads: dict[Stage, list[DumpFile]] = {}
        self.articles = [self._extract(dump) for dump in dumps.chosen]
        self.pairs = self._join()
        self.corpus = self._prepare()
        self.lambdas = self._lambdas()
        self.models = {
            label(how): (model := self._train(how), self._evaluate(how, model))
            for how in config.samplings
        }

    def _add(self, name: str, output: str, work: Work, *needs: Stage, **rest: Any) -> Stage:
        out = self._dumps.out
        record = f"{out}/stages/{name.replace(' ', '-')}.json"
        self.stages.append(Stage(f"{out}/{output}", work, needs, name=name, record=record, **rest))
        return self.stages[-1]

    def _extract(self, dump: Dump) -> Stage:
        # In the cache, and named by date, so that runs on other pairs of languages can share it.
        cache, name = self._dumps.cache, f"{dump.lang}-{dump.date}"
        name += "" if dump.layout == "classic" else f"-{dump.layout}"

        def work(run: Runner, out: str) -> None:
            # The run's own lock does not cover a cache, which another run may be writing.
            with storage.locked(out, self._overwrite) as lock:
                extract(self._dumps.local(dump), lock, run.client, run.progress)

        stage = Stage(
            f"{cache}/articles/{name}",
            work,
            name=f"extract {dump.lang}",
            record=f"{cache}/stages/extract-{name}.json",
            settings={f"{dump.lang} pages": _identify(dump.date, dump.listed)},
        )
        self.stages.append(stage)
        self.reads[stage] = list(dump.pages)
        return stage

    def _join(self) -> Stage:
        dumps, selection = self._dumps.chosen, self._config.selection

        def work(run: Runner, out: str) -> None:
            local, articles = list(map(self._dumps.local, dumps)), [a.output for a in self.articles]
            join(local, articles, out, selection, run.client, run.progress)

        links = {f"{dump.lang} links": _identify(dump.date, dump.tables) for dump in dumps}
        settings = {"langs": self._config.langs, **asdict(selection), **links}
        stage = self._add("join", "pairs", work, *self.articles, settings=settings)
        self.reads[stage] = [file for dump in dumps for file in dump.tables]
        return stage

    def _prepare(self) -> Stage:
        langs, lists = self._config.langs, self._config.run.stopwords or {}
        text = {name: getattr(self._config.preparing, name) for name in TEXT}

        def work(run: Runner, out: str) -> None:
            files = part_files(self.pairs.output, "pairs")
            words = {lang: read_stop_list(path, None, False) for lang, path in lists.items()}
            prepare(files, langs, out, **text, stopwords=words, overwrite=True, **run.where)

        contents = {f"{lang} stop words": _content(path) for lang, path in lists.items()}
        # Every later stage inherits the release. Articles and pairs are plain text, so they stay.
        settings = {RELEASE: __version__, **text, **contents}
        return self._add("prepare", "corpus", work, self.pairs, settings=settings)

    def _lambdas(self) -> Stage | None:
        """λ is a stage only when it comes from vectors: `auto` is found during training."""
        vectors = self._config.run.lambdas
        if not isinstance(vectors, str) or vectors == "auto":
            return None
        if not is_vectors(vectors):
            raise InputError(
                f"`lambdas` {vectors} is not a folder of word vectors. Name one, or give auto or "
                "a number from 0 to 1."
            )

        def work(run: Runner, out: str) -> None:
            pair_lambdas(self.corpus.output, vectors, out=out, overwrite=True, **run.where)

        files = vector_files(vectors, self._config.langs)
        settings = {f"{lang} vectors": _content(url) for lang, url in files.items()}
        return self._add("lambdas", "lambdas.parquet", work, self.corpus, settings=settings)

    def _train(self, how: Sampling) -> Stage:
        settings = {name: getattr(how, name) for name in SAMPLER} | {"sweeps": self._config.sweeps}
        needs = [self.corpus]
        lambdas: str | float | None = None
        if how.uses_lambdas and self.lambdas:
            settings["lambdas"], lambdas = "vectors", self.lambdas.output
            needs.append(self.lambdas)
        elif how.uses_lambdas:
            settings["lambdas"] = lambdas = self._config.run.lambdas

        def work(run: Runner, out: str, resume: bool = False) -> None:
            def report(sweep: Progress) -> None:
                run.progress(f"Training {label(how)}", sweep.sweep, sweep.sweeps)
                if self._callback is not None:
                    self._callback(sweep)

            TopicModel(**asdict(how)).fit(
                self.corpus.output,
                self._config.sweeps,
                lambdas=lambdas,
                resume=resume,
                callback=report,
                out=out,
                overwrite=True,
                client=run.client,
            )

        return self._add(
            f"train {label(how)}",
            f"models/{label(how)}",
            work,
            *needs,
            settings=settings,
            checkpoint=f"{self._dumps.out}/models/{label(how)}.checkpoint",  # where `fit` puts it
            resume=partial(work, resume=True),
            extends=_has_more_sweeps,
        )

    def _evaluate(self, how: Sampling, model: Stage) -> Stage:
        def work(run: Runner, out: str) -> None:
            topics = coherence(model.output, self.corpus.output, **run.where)
            scores = {name: getattr(topics, name) for name in ("npmi", "cross_npmi", "diversity")}
            if held_out := part_files(self.pairs.output, "held_out"):
                sides = perplexity(model.output, held_out, **run.where)
                directions = retrieval(model.output, held_out, methods=["kl"], **run.where)
                scores["perplexity"] = {side.lang: side.completion for side in sides}
                scores["linked_perplexity"] = {side.lang: side.linked for side in sides}
                scores["mrr"] = {f"{way.from_lang}>{way.to_lang}": way.mrr for way in directions}
            storage.write_json(out, scores)

        needs = self.pairs, self.corpus, model
        return self._add(f"evaluate {label(how)}", f"scores/{label(how)}.json", work, *needs)


def label(how: Sampling) -> str:
    return f"{how.model}-k{how.n_topics}"


def _identify(date: str, files: Sequence[DumpFile]) -> str:
    listing = "".join(f"{file.name} {file.size} {file.stamp}\n" for file in files)
    return f"{date}, {hashlib.sha256(listing.encode()).hexdigest()[:16]}"


def _content(path: str) -> str:
    if (found := content_hash(path)) is None:
        raise InputError(f"{path} does not exist. Check the path.")
    return found


def _has_more_sweeps(was: dict[str, Any], now: dict[str, Any]) -> bool:
    # A model that ended in the middle of a round is not a state that a longer run passes through.
    stops = range(0, now["sweeps"], Sampling.of(**Sampling.among(now)).round_sweeps)
    return {**was, "sweeps": now["sweeps"]} == now and was["sweeps"] in stops
