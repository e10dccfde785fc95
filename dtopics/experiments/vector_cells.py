"""The cells that train cross-lingual word vectors and score them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import Any

from dtopics import storage
from dtopics.evaluation.classification import classify_documents
from dtopics.evaluation.vectors.neighbours import nearest_words
from dtopics.evaluation.vectors.similarity import word_similarity
from dtopics.evaluation.vectors.translation import word_translation
from dtopics.experiments.cells import Cell, Row
from dtopics.experiments.config import Config, VectorData
from dtopics.experiments.stages import Runner, Stage, key
from dtopics.settings import Embedding, Nearness
from dtopics.vectors.embed import embed_many
from dtopics.vectors.files import KIND, load_vectors
from dtopics.vectors.job import EmbedJob
from dtopics.vectors.methods import resolve


class VectorGrid:
    """The word vectors of one [vectors.NAME] table."""

    def __init__(self, config: Config, name: str, out: str) -> None:
        data, reading, grid, *_ = config.vectors[name]
        text_a, text_b = map(config.path, data.text)
        text, tests = list(map(config.contents, data.text)), _map_tests(config.contents, data)
        score = partial(_score, langs=reading["langs"], tests=_map_tests(config.path, data))
        cells = {}
        #: The stages that train vectors with the first seed, by key.
        self.of_first_seed: dict[str, Stage] = {}
        for given, seed in product(grid, config.study.seeds):
            setting: dict[str, Any] = {**given, "seed": seed}
            method, links = setting.pop("method"), None
            align: Any = setting.pop("align") or "mono"
            model = f"{method} {os.path.basename(align)}"
            if method == "bilbowa":
                model, align = method, None
            elif align not in ("auto", "mono"):
                links, align = config.contents(align), config.path(align)
            job = EmbedJob(text_a, text_b, out="", method=method, align=align, **reading, **setting)
            numbers = asdict(resolve(Embedding(method=method, **setting)))
            vectors = key(text, links or align, numbers, reading)
            stage = Stage(f"{out}/vectors/{vectors}", partial(_train, job))
            if seed == config.study.seeds[0]:
                self.of_first_seed[vectors] = stage
            labels = {"corpus": name, "model": model, "dim": numbers["dim"], **setting}
            cells[vectors] = Cell(key(vectors, vars(tests)), labels, partial(score, stage))
        self.cells = list(cells.values())


def _map_tests(function: Callable[[str], Any], data: VectorData) -> VectorData:
    """The tests of a table, with a function applied to the name of each file."""
    lists = (data.similarity or {}).items()
    return replace(
        data,
        text=(),
        similarity={lang: tuple(map(function, files)) for lang, files in lists},
        translation=tuple(map(function, data.translation)),
        classification=data.classification and function(data.classification),
    )


def _train(job: EmbedJob, run: Runner, url: str) -> None:
    embed_many([replace(job, out=url)], client=run.client, overwrite=True)


def _score(vectors: Stage, run: Runner, langs: list[str], tests: VectorData) -> list[Row]:
    url = run.make(vectors)
    return run.client.submit(lambda: list(_figures(url, langs, tests)), pure=False).result()


def _figures(url: str, langs: list[str], tests: VectorData) -> Iterator[Row]:
    manifest = storage.open_folder(url, KIND)[1]
    for lang in langs:
        yield Row("text_pairs", lang, manifest["pairs"])
        yield Row("text_tokens", lang, manifest["tokens"][lang])
        yield Row("text_words", lang, manifest["words"][lang])
    spaces = load_vectors(url, langs, Nearness.max_words)
    for lang, files in (tests.similarity or {}).items():
        for file in files:
            # The table's encoding is that of its text, so no setting applies to the tests' files.
            found = word_similarity(spaces, file, lang, encoding=None)
            which = f"{lang} {os.path.basename(file)}"
            yield Row("similarity", which, found.spearman)
            yield Row("similarity_coverage", which, found.coverage)
    for file in tests.translation:
        for way in word_translation(spaces, file, langs, metric=tests.metric, encoding=None):
            which = f"{way.from_lang}→{way.to_lang} {os.path.basename(file)}"
            yield Row("translation_at_1", which, way.different.at_1)
            yield Row("translation_at_5", which, way.different.at_5)
            yield Row("translation_coverage", which, way.coverage)
    if tests.classification:
        for each in classify_documents(spaces, tests.classification, langs, encoding=None):
            yield Row("classification", f"{each.train_lang}→{each.test_lang}", each.accuracy)
    if tests.neighbours:
        near = nearest_words(spaces, tests.neighbours, langs[0], metric=tests.metric)
        for word, by_lang in near.found.items():
            for lang, words in by_lang.items():
                text = " ".join(neighbour for neighbour, _ in words)
                yield Row("neighbours", f"{word} in {lang}", None, text=text)
