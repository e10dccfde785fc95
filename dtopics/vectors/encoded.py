"""Parallel text as word ids, encoded once into blocks on disk that every later pass streams."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtopics.cluster import OnStage
from dtopics.errors import InputError
from dtopics.kernels.links import SentencePairs
from dtopics.sampler.documents import offsets, owners
from dtopics.storage import writing
from dtopics.text.analyzer import MAX_WORD_LENGTH
from dtopics.text.languages import Language
from dtopics.text.spelling import keys, spell
from dtopics.threads import stream
from dtopics.vectors.parallel import LinkedWords, ParallelText

UNKNOWN = "<unk>"

_DIGIT = re.compile(r"\d")


class BlockFiles(Sequence[SentencePairs]):
    """A list of blocks, kept in a local scratch folder."""

    def __init__(self, folder: str) -> None:
        self._folder, self._size = Path(folder), 0

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, number: Any) -> Any:
        with open(self._folder / str(range(self._size)[number]), "rb") as file:
            return SentencePairs(*(np.load(file) for _ in SentencePairs._fields))

    def __setitem__(self, number: int, block: SentencePairs) -> None:
        with writing(path := self._folder / str(number)), open(path, "wb") as file:
            for array in block:
                np.save(file, array)

    def append(self, block: SentencePairs) -> None:
        self[self._size] = block
        self._size += 1


class EncodedText(NamedTuple):
    """Ids run through the first language's words, most frequent first, and then the second's."""

    blocks: BlockFiles
    words: list[list[str]]  # per language
    counts: list[np.ndarray]  # per language
    pairs: int  # lines with words on both sides
    one_sided: int  # lines of the parallel text with words on one side only

    @property
    def bounds(self) -> np.ndarray:
        return offsets([len(each) for each in self.words])


class _WordCounts:
    """One language's words, numbered as they are met, and their counts."""

    def __init__(self, lang: str) -> None:
        self.language = Language.of(lang)
        self.ids, self.spellings = {UNKNOWN: 0}, [UNKNOWN]  # the ids are by key
        self.counts = np.zeros(1, np.int64)
        self._met: dict[str, int] = {}

    def add(self, side: LinkedWords) -> np.ndarray:
        met, spellings = self._met, side.words.spellings.to_pylist()
        counts = np.bincount(side.words.tokens, minlength=len(spellings))
        by_count = map(spellings.__getitem__, np.argsort(-counts, kind="stable").tolist())
        self._meet([word for word in by_count if word not in met])
        ids = np.array([met[word] for word in spellings], np.int32)
        if len(self.ids) > len(self.counts):
            self.counts = np.pad(self.counts, (0, len(self.ids)))
        np.add.at(self.counts, ids, counts)
        return ids[side.words.tokens]

    def prune(self, min_count: int) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The kept words by falling count, their counts, and the new id of each old one."""
        words, counts = self.spellings, self.counts[: len(self.ids)].copy()
        rare = counts < min_count
        rare[0] = True
        unknown = counts[rare].sum()
        counts[rare] = 0
        counts[0] = unknown
        kept = sorted(np.flatnonzero(counts), key=lambda old: (-counts[old], words[old]))
        new_ids = np.zeros(len(words), np.int32)
        new_ids[kept] = np.arange(len(kept))
        new_ids[rare] = new_ids[0]
        return [words[old] for old in kept], counts[kept], new_ids

    def _meet(self, new: list[str]) -> None:
        """Of the ways to type a word, the first to be met is the one that is written."""
        # NFKC can bring a space into a word, and a space would end it in the vector file.
        words = ["".join(_DIGIT.sub("0", word).split()) for word in spell(new, self.language)]
        for written, word, key in zip(new, words, keys(words, self.language), strict=True):
            key = key if 0 < len(word) <= MAX_WORD_LENGTH else UNKNOWN
            self._met[written] = self.ids.setdefault(key, len(self.ids))
            if len(self.ids) > len(self.spellings):
                self.spellings.append(word)


def encode(
    text: ParallelText, min_count: int, scratch: str, threads: int, progress: OnStage
) -> EncodedText:
    """Split the text into words, make digits 0, and make rare words `UNKNOWN`."""
    blocks, counters = BlockFiles(scratch), list(map(_WordCounts, text.langs))
    pairs = one_sided = 0
    split = stream(lambda lines: (text.split(lines), lines.parallel), text.blocks(), threads)
    for sides, parallel in split:
        progress("Reading text", 0, 0)
        blocks.append(_interleave(sides, [t.add(s) for t, s in zip(counters, sides, strict=True)]))
        if parallel:
            a, b = (np.diff(side.words.starts) > 0 for side in sides)
            pairs, one_sided = pairs + int((a & b).sum()), one_sided + int((a ^ b).sum())
    if not pairs:
        raise InputError(f"{' and '.join(text.paths)} have no line with words on both sides.")

    words, counts, new_ids = zip(*(counter.prune(min_count) for counter in counters), strict=True)
    for path, kept in zip(text.paths, words, strict=True):
        if len(kept) < 2:
            raise InputError(
                f"{path} has too few words that occur {min_count} times or more. Give more text, "
                "or lower `min_count`."
            )
    table = np.concatenate([new_ids[0], new_ids[1] + len(words[0])]).astype(np.int32)
    for number, block in enumerate(blocks):
        progress("Numbering words", number, len(blocks))
        second = owners(block.starts) % 2
        blocks[number] = block._replace(words=table[block.words + second * len(new_ids[0])])
    return EncodedText(blocks, list(words), list(counts), pairs, one_sided)


def _interleave(sides: Sequence[LinkedWords], ids: Sequence[np.ndarray]) -> SentencePairs:
    sizes = np.stack([np.diff(side.words.starts) for side in sides], axis=1).ravel()
    second = np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)
    words, links = np.empty((2, len(second)), np.int32)
    for own, side, side_ids in zip((~second, second), sides, ids, strict=True):
        words[own], links[own] = side_ids, side.links
    return SentencePairs(words, offsets(sizes), links)
