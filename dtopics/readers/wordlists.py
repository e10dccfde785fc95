"""Small files of words: stop lists, similarity sets and other tools' topics."""

import math
import re
from collections.abc import Callable, Mapping
from itertools import pairwise

from dtopics.errors import InputError, notice
from dtopics.readers.cells import decimal
from dtopics.readers.delimited import list_lines
from dtopics.readers.files import extension
from dtopics.readers.grids import Row
from dtopics.readers.tables import read_list
from dtopics.readers.workbooks import WORKBOOKS
from dtopics.storage import Path, locate

#: Pairs must start within this many rows of the top.
_TOP_ROWS = 6
_NUMERIC = re.compile(r"\W*\d")
_WORD = re.compile(r"""[^\s,;|"*]+""")
_NUMBER = re.compile(r"#?[-+]?[\d.．]+([eE][-+]?\d+)?[:)]?|\+")


def read_stop_list(path: Path, encoding: str | None, pretokenized: bool) -> list[str]:
    if extension(path) in WORKBOOKS:
        return [cell for row in read_list(path) for cell in row.cells if cell]
    # Snowball's own lists put comments after a bar.
    words = [word for _, line in list_lines(path, encoding) for word in line.split("|")[0].split()]
    if pretokenized:
        return [word.strip(",;") or word for word in words]
    # No word of a text holds these marks, so they are the punctuation of a CSV or a pasted list.
    return [piece.strip("'") for word in words for piece in re.split(r'[,;"\[\]]', word)]


def read_scores(path: Path, encoding: str | None = None) -> list[tuple[str, str, float]]:
    """(word, word, score) rows. Columns after the third, such as each rater's, are not read."""
    result = []
    # A score that is miswritten must not make its row pass for a heading.
    for row in pair_rows(path, encoding, lambda c: len(c) > 2 and bool(_NUMERIC.match(c[2]))):
        first, second, written = [*row.cells, "", "", ""][:3]
        if math.isnan(score := decimal(written)) or not (first and second):
            raise bad_row(path, row, "two words and a number")
        result.append((first, second, score))
    return result


def read_topics(files: Mapping[str, Path], encoding: str) -> dict[str, list[list[str]]]:
    """Another tool's topics in each language. Languages that share a file come in its order."""
    sharers: dict[str, list[str]] = {}
    for lang, path in files.items():
        sharers.setdefault(locate(path), []).append(lang)
    topics: dict[str, list[list[str]]] = {}
    for langs in sharers.values():
        path = files[langs[0]]
        sides = _polylingual_keys(path, encoding) or [read_word_lists(path, encoding)] * len(langs)
        if len(sides) != len(langs):
            raise InputError(
                f"{path} holds topics in {len(sides)} languages, and is given for "
                f"{', '.join(langs)}. Give it once for each language, in the order of MALLET's "
                "inputs. To score only some, name them with `langs`."
            )
        topics.update(zip(langs, sides, strict=True))
    return {lang: topics[lang] for lang in files}


def _polylingual_keys(path: Path, encoding: str) -> list[list[list[str]]] | None:
    """Each language's topics, if the file holds the topic keys of MALLET's polylingual model.

    A topic is a line with its number and α, then a line per language with the language's number,
    its tokens, β and the words.
    """
    rows = [Row(n, cells) for n, line in list_lines(path, encoding) if (cells := line.split())]
    starts = [i for i, row in enumerate(rows) if len(row.cells) == 2 and _opens(row, 2)]
    if not starts or starts[0] + 1 == len(rows) or not _opens(rows[starts[0] + 1], 3):
        return None
    if starts[0]:
        notice(f"{path}: the lines above line {rows[starts[0]].line} are taken for a header.")
    topics = [rows[start:stop] for start, stop in pairwise([*starts, len(rows)])]
    languages = [str(number) for number in range(len(topics[0]) - 1)]
    for head, *sides in topics:
        if [row.cells[0] if _opens(row, 3) else None for row in sides] != languages:
            raise InputError(
                f"{path}, line {head.line}: topic {head.cells[0]} should have a line for each of "
                f"the languages {', '.join(languages)}, as in the topic keys of MALLET's "
                "polylingual model. Check that the file is whole."
            )
    return [[row.cells[3:] for row in side] for side in zip(*topics, strict=True)][1:]


def _opens(row: Row, numbers: int) -> bool:
    """Whether a row starts with this many numbers. MALLET writes decimal commas in some locales."""
    cells = [cell.replace(",", ".") for cell in row.cells[:numbers]]
    return len(cells) == numbers and all(map(_NUMBER.fullmatch, cells))


def read_word_lists(path: Path, encoding: str | None = None) -> list[list[str]]:
    """Another tool's topics: each line's words, between spaces, tabs, commas or semicolons.

    Numbers are topic numbers and weights, as MALLET and gensim print them, and are left out. Where
    all lines but the first few start with one, those few are a title or a header.
    """
    rows = [
        Row(n, cells) for n, line in list_lines(path, encoding) if (cells := _WORD.findall(line))
    ]
    if not rows:
        raise InputError(f"{path} has no topics. Give each topic one line of words.")
    first = next((i for i, row in enumerate(rows) if _is_numbered(row.cells)), 0)
    if first and all(_is_numbered(row.cells) for row in rows[first:]):
        notice(f"{path}: the lines above line {rows[first].line} are taken for a header.")
        rows = rows[first:]
    lists = []
    for number, cells in rows:
        if cells[0].lower() == "topic" and _is_numbered(cells[1:]):
            cells = cells[2:]
        lists.append([cell for cell in cells if not _NUMBER.fullmatch(cell)])
        if len(lists[-1]) < 2:
            raise InputError(
                f"{path}, line {number} has fewer than two words. Give each topic one line, with "
                "its words best first."
            )
    return lists


def pair_rows(path: Path, encoding: str | None, is_pair: Callable[[list[str]], bool]) -> list[Row]:
    """The rows of a word list from its first pair on."""
    if not (rows := read_list(path, encoding)):
        raise InputError(f"{path} holds no word pairs.")
    if first := next((i for i, row in enumerate(rows[:_TOP_ROWS]) if is_pair(row.cells)), 0):
        notice(f"{path}: the pairs start on line {rows[first].line}, below a heading.")
    return rows[first:]


def _is_numbered(cells: list[str]) -> bool:
    return bool(cells and _NUMBER.fullmatch(cells[0]))


def bad_row(path: Path, row: Row, wanted: str) -> InputError:
    return InputError(
        f"{path}, line {row.line}: expected {wanted}, but found {str(row.cells)[:80]}. Separate "
        "the columns with tabs, commas, semicolons or spaces, the same on every line."
    )
