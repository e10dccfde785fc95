"""Running a function on the batches of any source of pairs or documents."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice, starmap
from typing import Any

import dask
from distributed import Client, Future

from dtopics import cluster
from dtopics.errors import ClusterError, InputError
from dtopics.readers import grouping
from dtopics.readers.batch import DocumentBatch, Loaded, Loader, Reading
from dtopics.readers.files import check_encoding
from dtopics.readers.languages import count_others
from dtopics.readers.loaders import read_in_memory
from dtopics.readers.sources import read_paths
from dtopics.storage import Folder

#: A path, URL or glob, or a list of them; or a table in memory, of a kind that `frames` reads.
Source = Any


def map_batches(
    client: Client, function: Callable[..., Any], source: Source, reading: Reading, *arguments: Any
) -> Iterator[Any]:
    """Run `function(number, pairs, *arguments)` as a task for each batch, and yield the results.

    Only a few batches are under way at once, so no process holds the whole input.
    """
    check_encoding(reading.encoding)
    reading.file_lang = (
        reading.langs[0] if len(reading.langs) == 1 and not reading.is_auto else None
    )
    paths = _paths(source)
    name = ", ".join(paths) or "The table"
    loaders = (
        read_paths(paths, reading, client) if paths else read_in_memory(source, reading, client)
    )
    first = list(islice(loaders, 1))  # reading the first batch settles the layout
    loaders = chain(first, loaders)
    if not first:
        what = "documents" if len(reading.langs) == 1 else "pairs and no documents"
        raise InputError(f"{name} holds no {what}. Check the input.")
    with ExitStack() as stack:
        if reading.by_document and (reading.scratch or len(reading.langs) > 1):
            loaders = _grouped(client, loaders, reading, name, stack)
        seen, others = set[str](), Counter[str]()
        for result in _run(client, _of_pairs, loaders, reading, seen, others, function, *arguments):
            yield from result
        count_others(reading, name, seen, others)


def _paths(source: Source) -> list[str]:
    given = source if isinstance(source, list | tuple) else [source]
    return (
        list(map(os.fspath, given)) if all(isinstance(p, str | os.PathLike) for p in given) else []
    )


def _grouped(
    client: Client, loaders: Iterator[Any], reading: Reading, name: str, stack: ExitStack
) -> Iterator[Loader]:
    """The loaders of the pairs that a source's documents form.

    With no scratch folder given, a local one serves. If the workers cannot reach that, a local
    cluster does the grouping.
    """
    folder, grouper = reading.scratch, client
    if folder is None:
        folder = Folder(stack.enter_context(tempfile.TemporaryDirectory(prefix="dtopics-")), 0)
        try:
            cluster.check_writable(client, folder.url)
        except ClusterError:
            grouper = stack.enter_context(cluster.connect())
    staged, done, others = [], 0, Counter[str]()
    for batch in _run(
        grouper, grouping.stage, loaders, reading, set(), others, folder, reading.langs
    ):
        staged.append(batch)
        done += batch.sizes.total()
        reading.progress("Reading documents", done, max(done, reading.estimate()))
    if not done and not others:
        raise InputError(f"{name} holds no documents. Check the input.")
    seen, languages = grouping.settle_languages(grouper, staged, folder, reading, others)
    count_others(reading, name, seen, others)
    for loader in grouping.group(grouper, staged, languages, folder, reading):
        yield loader if grouper is client else partial(_itself, loader())


def _run(
    client: Client,
    function: Callable[..., Any],
    loaders: Iterator[Any],
    reading: Reading,
    seen: set[str],
    others: Counter[str],
    *arguments: Any,
) -> Iterator[Any]:
    """The function's result for each batch. It notes the languages `seen`, and the `others`."""

    def submit(number: int, loader: Any) -> Future:
        load = client.compute(loader) if dask.is_dask_collection(loader) else _Sealed(loader)
        return client.submit(_read, function, number, load, *arguments, pure=False)

    for result, langs, passed in cluster.in_order(client, starmap(submit, enumerate(loaders))):
        seen.update(langs)
        others.update(passed)
        reading.passed_over += passed.total()
        yield result


class _Sealed:
    """Keeps Dask from searching a loader's text for futures."""

    def __init__(self, loader: Loader) -> None:
        self.load = loader


def _read(
    function: Callable[..., Any], number: int, load: Any, *arguments: Any
) -> tuple[Any, list[str], Counter[str]]:
    loaded = load.load() if isinstance(load, _Sealed) else load
    sides, others = loaded if isinstance(loaded, DocumentBatch) else ([loaded], Counter())
    return function(number, loaded, *arguments), [k for side in sides for k in side.texts], others


def _of_pairs(
    number: int, loaded: Loaded, function: Callable[..., Any], *arguments: Any
) -> list[Any]:
    """Documents that were not grouped are in one language, so each is a pair of one side."""
    batches = loaded.sides if isinstance(loaded, DocumentBatch) else [loaded]
    return [function(number, batch, *arguments) for batch in batches]


def _itself(batch: Any) -> Any:
    return batch
