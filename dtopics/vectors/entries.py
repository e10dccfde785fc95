"""The entries of one file of word vectors: word2vec's text or binary format, or GloVe's."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from dtopics.errors import InputError
from dtopics.readers.batch import in_batches
from dtopics.readers.files import extension, open_bytes, read_lines
from dtopics.settings import MAX_DIM

_HEADER = re.compile(r"\s*(\d{1,12})\s+(\d{1,12})\s*")
_GAP = re.compile(r"[ \t]")
_NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# What "surrogateescape" makes of bytes that are not UTF-8.
_STRAY_BYTES = re.compile("[\udc80-\udcff]")
_SAMPLE_LINES = 25
_READ_BYTES = 2**20

_CUT = "Words that are cut inside a UTF-8 character have \ufffd in its place"
_NUMBERED = "Where a line has more numbers than the dimension, the first count as part of its word"


class Entry(NamedTuple):
    number: int  #: of the line, or in a binary file of the word
    word: str
    values: Any = ""  #: text, or bytes


class VectorFile:
    """One pass over a file. Numbers are parsed only for the entries given to `matrix`."""

    def __init__(self, url: str) -> None:
        self.url, self._binary = url, extension(url) == "bin"
        self._unit = "word" if self._binary else "line"
        self.promised: int | None = None  #: the number of words, if the file gives it
        self.seen = 0
        self._irregular: Counter[str] = Counter()
        self._examples: dict[str, Entry] = {}
        self.dim, self._entries = self._open_binary() if self._binary else self._open_text()

    def batches(self, limit: int | None) -> Iterator[list[Entry]]:
        for batch in in_batches(islice(self._entries, limit), lambda entry: len(entry.values)):
            self.seen += len(batch)
            # "route 66" may be a word, but not on every other line.
            if 2 * self._irregular[_NUMBERED] >= self.seen:
                number, word, values = self._examples[_NUMBERED]
                raise self._bad_values(number, f"{word.partition(' ')[2]} {values}")
            yield batch
        if self.promised is not None and self.seen not in (self.promised, limit):
            raise InputError(
                f"{self.url} holds {self.seen:,} words, but its first line says {self.promised:,}. "
                "If it was cut short by accident, copy it again; otherwise correct the first line."
            )

    def notes(self) -> list[str]:
        """What the user should know of the entries so far."""
        return [
            f"{self.url}: {problem}. There are {self._irregular[problem]:,}, such as "
            f"{entry.word[:40]!r} ({self._unit} {entry.number})."
            for problem, entry in self._examples.items()
        ]

    def matrix(self, entries: Sequence[Entry]) -> np.ndarray:
        """The entries' vectors, as float32 (entries, dim)."""
        with suppress(ValueError):
            if self._binary:
                data = b"".join(entry.values for entry in entries)
                matrix = np.frombuffer(data, "<f4").reshape(len(entries), self.dim)
            else:
                texts = [entry.values or "none" for entry in entries]
                matrix = np.loadtxt(texts, np.float32, comments=None, ndmin=2)
            if matrix.shape == (len(entries), self.dim) and np.isfinite(matrix).all():
                return matrix
        if len(entries) > 1:
            return np.concatenate([self.matrix([entry]) for entry in entries])
        number, _, values = entries[0]
        raise self._not_binary(number) if self._binary else self._bad_values(number, values)

    def _open_text(self) -> tuple[int, Iterator[Entry]]:
        numbered = enumerate(read_lines(self.url, errors="surrogateescape"), 1)
        lines = ((number, text) for number, text in numbered if not text.isspace())
        top = list(islice(lines, _SAMPLE_LINES)) or [(1, "")]
        if header := _HEADER.fullmatch(top[0][1]):
            self.promised, dim = map(int, header.groups())
        else:
            dim = median_low(_count_values(text) for _, text in top)
        if not 1 <= dim <= MAX_DIM:
            raise InputError(
                f"{self.url}, line {top[0][0]}: expected the number of words and a dimension from "
                f"1 to {MAX_DIM}, or a word and as many numbers, as in word2vec's text format."
            )
        return dim, (self._split(*line) for line in chain(top[1:] if header else top, lines))

    def _split(self, number: int, text: str) -> Entry:
        """A line's last numbers are its vector, and all before them is its word."""
        word, values = [*_GAP.split(text.rstrip(), 1), ""][:2]
        rest = ""
        if values.count(" ") + values.count("\t") >= self.dim:
            items = values.rsplit(None, self.dim)
            if len(items) > self.dim:
                rest, values = items[0], " ".join(items[1:])
        if not values.isascii() and _STRAY_BYTES.search(values):
            raise self._not_utf8(number)
        entry = self._decoded(Entry(number, f"{word} {rest}" if rest else word, values))
        if any(map(_NUMBER.fullmatch, rest.split())):
            self._note(_NUMBERED, entry)
        return entry

    def _open_binary(self) -> tuple[int, Iterator[Entry]]:
        with open_bytes(self.url) as file:
            first = file.read(32).partition(b"\n")[0]
        header = _HEADER.fullmatch(first.decode("latin-1"))
        if not header or not 1 <= int(header[2]) <= MAX_DIM:
            raise self._not_binary(1)
        self.promised, dim = map(int, header.groups())
        return dim, self._binary_entries(len(first), dim)

    def _binary_entries(self, start: int, dim: int) -> Iterator[Entry]:
        # word2vec ends each vector with a line feed, and gensim does not.
        pattern = re.compile(rb"\n?([^ ]*) (.{%d})" % (4 * dim), re.DOTALL)
        data, number = b"", 0
        with open_bytes(self.url) as file:
            file.read(start)
            while len(data) <= _READ_BYTES and (block := file.read(_READ_BYTES)):
                data, place = data + block, 0
                while found := pattern.match(data, place):
                    place, number = found.end(), number + 1
                    word = found[1].decode(errors="surrogateescape")
                    yield self._decoded(Entry(number, word, found[2]))
                data = data[place:]
        if data.strip():
            raise self._not_binary(number + 1)

    def _decoded(self, entry: Entry) -> Entry:
        """word2vec cuts long words at a number of bytes, which may be inside a character."""
        if not _STRAY_BYTES.search(entry.word):
            return entry
        try:
            data = entry.word.encode(errors="surrogateescape")
            whole = codecs.getincrementaldecoder("utf-8")().decode(data)
        except UnicodeDecodeError:
            raise self._not_utf8(entry.number) from None
        entry = entry._replace(word=f"{whole}\ufffd")
        self._note(_CUT, entry)
        return entry

    def _note(self, problem: str, entry: Entry) -> None:
        self._irregular[problem] += 1
        self._examples.setdefault(problem, entry)

    def _bad_values(self, number: int, text: str) -> InputError:
        return InputError(
            f"{self.url}, line {number}: expected a word and {self.dim} finite numbers, as in "
            f"word2vec's text format, but the word is followed by {len(text.split())} items: "
            f"{text[:40]!r}. Correct or remove the line."
        )

    def _not_utf8(self, number: int) -> InputError:
        binary = "" if self._binary else ", or name it .bin if it is in word2vec's binary format"
        return InputError(
            f"{self.url}, {self._unit} {number}: these bytes are not UTF-8 text. Save the file "
            f"with its words in UTF-8{binary}."
        )

    def _not_binary(self, number: int) -> InputError:
        return InputError(
            f"{self.url}, word {number}: expected a word and its finite numbers, in word2vec's "
            "binary format. Check that the file is whole. For a fastText model, use its .vec file."
        )


def _count_values(line: str) -> int:
    """How many numbers end a line, after a first item that is a word whatever it looks like."""
    items = [*_GAP.split(line, 1), ""][1].split()
    return len(list(takewhile(_NUMBER.fullmatch, reversed(items))))
