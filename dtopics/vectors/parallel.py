"""Sentence-aligned text, and its alignment file, as blocks of words and links."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError
from dtopics.kernels.links import UNLINKED
from dtopics.readers.batch import Reading, in_batches
from dtopics.readers.lines import in_step
from dtopics.sampler.documents import offsets
from dtopics.settings import Embedding, Files
from dtopics.text.words import Words, split_words

BLOCK_PAIRS = 1000
BLOCK_CHARACTERS = 1_000_000

_LINK = re.compile(r"[0-9]{1,9}-[0-9]{1,9}")
_LINKS = re.compile(rf"\s*+(?:{_LINK.pattern}(?:\s++|$))*+")


class Lines(NamedTuple):
    """The same run of lines from each language, and from the alignment file if there is one."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[str]]
    parallel: bool  #: or else one language's column is blank


class LinkedWords(NamedTuple):
    """One language's half of a block."""

    words: Words
    links: np.ndarray  #: int32[tokens]: a position in the other sentence, or UNLINKED


@dataclass(frozen=True)
class ParallelText:
    """The files to train on, and how to read them."""

    paths: Sequence[str]
    langs: list[str]
    links: str | None = None
    monolingual: Sequence[tuple[str, str]] = ()  #: of (language, path)
    pretokenized: bool = Embedding.pretokenized
    encoding: str = Files.encoding

    @property
    def files(self) -> list[str]:
        return [*self.paths, *filter(None, [self.links]), *(path for _, path in self.monolingual)]

    def blocks(self) -> Iterator[Lines]:
        """The parallel text, and then the monolingual."""
        yield from self._read([*self.paths, self.links] if self.links else self.paths)
        for own, path in self.monolingual:
            for numbers, (column,), _ in self._read([path]):
                columns = [column if lang == own else [""] * len(column) for lang in self.langs]
                yield Lines(numbers, columns, parallel=False)

    def split(self, lines: Lines) -> list[LinkedWords]:
        if lines.parallel and self.links:
            return self._split_linked(lines)
        sides = self._words(lines.columns)
        return [
            LinkedWords(words, np.full(len(words.tokens), UNLINKED, np.int32)) for words in sides
        ]

    def _read(self, paths: Sequence[str]) -> Iterator[Lines]:
        rows = in_step(paths, Reading(self.langs, self.encoding))
        limits = BLOCK_CHARACTERS, BLOCK_PAIRS
        # The first and last files' lines, with their line feeds. The cuts affect the vectors.
        for run in in_batches(rows, lambda row: len(row[1][0]) + len(row[1][-1]) + 2, limits):
            numbers, lines = zip(*run, strict=True)
            yield Lines(numbers, list(zip(*lines, strict=True)), parallel=True)

    def _words(self, columns: Sequence[Sequence[str]]) -> list[Words]:
        sides = zip(columns, self.langs, strict=True)
        return [split_words(texts, lang, pretokenized=self.pretokenized) for texts, lang in sides]

    def _split_linked(self, lines: Lines) -> list[LinkedWords]:
        """Split two columns of text, and carry the third column's links over to their words.

        Links count the fields between spaces. A field may hold no word (a comma) or several
        (l'eau): all its words take its link, and a link to it goes to its last word. Of several
        links, a field keeps the one furthest along.
        """
        fields, field_starts = zip(*map(_fields, lines.columns[:2]), strict=True)
        pairs, positions = self._parse_links(lines, np.diff(field_starts).T)
        words = self._words(fields)
        ends = [field_starts[s][pairs] + positions[:, s] for s in (0, 1)]
        sizes = [np.diff(side.starts) for side in words]
        real = (sizes[0][ends[0]] > 0) & (sizes[1][ends[1]] > 0)
        starts = [words[s].starts[field_starts[s]] for s in (0, 1)]
        sides = []
        for own, other in ((0, 1), (1, 0)):
            last_words = words[other].starts[ends[other] + 1] - 1 - starts[other][pairs]
            links = np.full(len(fields[own]), UNLINKED, np.int64)
            np.maximum.at(links, ends[own][real], last_words[real])
            by_line = words[own]._replace(starts=starts[own])
            sides.append(LinkedWords(by_line, np.repeat(links, sizes[own]).astype(np.int32)))
        return sides

    def _parse_links(self, lines: Lines, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each link's pair within the block, and its two positions, which are below `sizes`."""
        column = lines.columns[2]
        for number, line in zip(lines.numbers, column, strict=True):
            if not _LINKS.fullmatch(line):
                item = next(item for item in line.split() if not _LINK.fullmatch(item))
                raise InputError(
                    f"{self.links}, line {number}: {item[:40]!r} is not a link. Write links as "
                    "0-0 1-2, with the position in the first text before the dash."
                )
        pairs = np.repeat(np.arange(len(column)), [line.count("-") for line in column])
        positions = np.array(" ".join(column).replace("-", " ").split(), np.int64).reshape(-1, 2)
        if len(beyond := np.argwhere(positions >= sizes[pairs])):
            link, side = beyond[0]
            raise InputError(
                f"{self.links}, line {lines.numbers[pairs[link]]}: the link {positions[link, 0]}-"
                f"{positions[link, 1]} is out of range, as the {self.langs[side]} sentence has "
                f"{sizes[pairs[link], side]} words between spaces. Links count from 0 on the text "
                f"as given, with the {self.langs[0]} position first."
            )
        return pairs, positions


def _fields(lines: Sequence[str]) -> tuple[pa.Array, np.ndarray]:
    split = pc.ascii_split_whitespace(pa.array(lines, pa.large_string()))
    fields = split.flatten()
    filled = pc.binary_length(fields).to_numpy() > 0
    return fields.filter(filled), offsets(filled)[split.offsets.to_numpy()]
