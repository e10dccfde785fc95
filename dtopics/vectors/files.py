"""A folder of word vectors: one file per language, in word2vec's text format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtopics import storage
from dtopics.errors import InputError, notice
from dtopics.readers.files import extension, split_compression
from dtopics.text.languages import Language
from dtopics.text.spelling import keys, spell
from dtopics.vectors.entries import VectorFile

KIND = "set of word vectors"

_ANY_LANGUAGE = Language.of("")


@dataclass(frozen=True)
class WordVectors:
    """One language's vectors, most frequent word first."""

    words: list[str]
    matrix: np.ndarray  # float32[words, dim]
    language: Language = _ANY_LANGUAGE

    @cached_property
    def _index(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(keys(self.words, self.language))}

    def rows(self, words: Sequence[str]) -> np.ndarray:
        """The row of each word, however it is typed, or -1."""
        return np.array([self._index.get(key, -1) for key in keys(words, self.language)], np.int64)


def is_vectors(path: storage.Path) -> bool:
    """Whether `path` is a folder with `.vec` or `.bin` files in it."""
    return bool(_names(path))


def vector_files(path: storage.Path, langs: Sequence[str]) -> dict[str, str]:
    """Each language's file in a folder, checked to have the same dimension."""
    folder = _folder(path)
    names = _names(path, folder.listed())
    if not names:
        why = "it is not a folder of .vec files" if storage.exists(path) else "it does not exist"
        raise InputError(
            f"Cannot read word vectors from {path}: {why}. Name a folder written by embed, or one "
            f"that holds {' and '.join(f'{lang}.vec' for lang in langs)}."
        )
    files = {lang: folder.verified(_choose(path, names, lang)) for lang in langs}
    dims = {url: VectorFile(url).dim for url in files.values()}
    if len(set(dims.values())) > 1:
        found = " and ".join(f"{url} has {dim}" for url, dim in dims.items())
        raise InputError(
            f"The vectors have different dimensions: {found}. Use vectors that were trained "
            "together, or aligned to one space."
        )
    return files


def read_vectors(
    url: str,
    language: Language = _ANY_LANGUAGE,
    *,
    wanted: Callable[[list[str]], Sequence[bool]] | None = None,
    limit: int | None = None,
    tell: Callable[[str], None] = notice,
) -> WordVectors:
    """Read a file, or only its first `limit` words, or only the words that are `wanted`.

    Of the ways to type one word the first is kept, which by custom is the most frequent.
    """
    file = VectorFile(url)
    words: dict[str, str] = {}
    parts = [np.empty((0, file.dim), np.float32)]
    for batch in file.batches(limit):
        spellings, kept = spell((entry.word for entry in batch), language), []
        found = keys(spellings, language)
        for place in np.flatnonzero(wanted(spellings)) if wanted else range(len(batch)):
            if found[place] not in words:
                words[found[place]] = spellings[place]
                kept.append(batch[place])
        if kept:
            parts.append(file.matrix(kept))
    for note in file.notes():
        tell(note)
    return WordVectors(list(words.values()), np.concatenate(parts), language)


def load_vectors(
    path: storage.Path, langs: Sequence[str], limit: int | None = None
) -> dict[str, WordVectors]:
    """Read some languages of a folder of word vectors, each up to its first `limit` words.

    Returns
    -------
    `WordVectors` by language. The measures of word vectors take this in place of the folder, so
    that it is read only once.

    Examples
    --------
    >>> dtopics.load_vectors("vectors", ["en"], limit=100)["en"].matrix.shape
    (100, 32)
    """
    with storage.unchanged(path):
        files = vector_files(path, langs)
        return {k: read_vectors(url, Language.of(k), limit=limit) for k, url in files.items()}


def vector_langs(path: storage.Path) -> list[str]:
    """The languages of a folder: from its manifest, or else from the names of its files."""
    manifest = storage.read_manifest(path) or {}
    if "langs" in manifest:
        return list(manifest["langs"])
    parts = [[p for p in stem.split(".") if p != "align"] for stem in _names(path).values()]
    return sorted({part[-1] for part in parts if part})


def write_vectors(folder: storage.Folder, vectors: Mapping[str, WordVectors]) -> None:
    """Write a draft's files, which replace the earlier ones together when it is committed."""
    for lang, side in vectors.items():
        size, dim = side.matrix.shape
        line = "%s" + " %.5g" * dim + "\n"
        rows = zip(side.words, side.matrix, strict=True)
        with folder.create(f"{lang}.vec") as file:
            file.write(f"{size} {dim}\n".encode())
            file.writelines((line % (word, *row.tolist())).encode() for word, row in rows)


def _folder(path: storage.Path) -> storage.Folder:
    """Only what `embed` wrote has a manifest, and so checksums."""
    if (storage.read_manifest(path) or {}).get("kind") == KIND:
        return storage.open_folder(path, KIND)[0]
    return storage.Folder(storage.locate(path), 0)


def _names(path: storage.Path, listed: Iterable[str] = ()) -> dict[str, str]:
    """The vector files of a folder, each with its name less the suffix."""
    names = [*storage.names_in(path), *listed] if storage.is_folder(path) else []
    names = [name for name in names if name[0] != "." and extension(name) in ("vec", "bin")]
    found = {name: split_compression(name)[0].rpartition(".")[0] for name in names}
    # Beside .vec files, a .bin is likely to be fastText's model, in a format of its own.
    return {name: stem for name, stem in found.items() if extension(name) == "vec"} or found


def _choose(path: storage.Path, names: Mapping[str, str], lang: str) -> str:
    # Published files have names such as wiki.en.align.vec and wiki.multi.en.vec.
    code = lang.lower()
    found = [name for name, stem in names.items() if stem.lower() == code]
    found = found or [name for name, stem in names.items() if code in stem.lower().split(".")]
    if not found:
        raise InputError(
            f"{path} has no vectors for {lang!r}: it holds {', '.join(names)}. Check the "
            f"language code, or add {lang}.vec."
        )
    if len(found) > 1:
        raise InputError(f"{path} has several files for {lang!r}: {', '.join(found)}. Keep one.")
    return found[0]
