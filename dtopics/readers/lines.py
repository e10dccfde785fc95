"""A text file per language, with a document on each line or in each paragraph."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise, zip_longest

from dtopics.errors import InputError, notice
from dtopics.readers.batch import Reading
from dtopics.readers.files import read_lines
from dtopics.readers.grids import EMPTY_ROWS
from dtopics.readers.layouts import Record, text_key
from dtopics.text.sentences import WRAPPED_LINE

_LINES_TO_JUDGE, _FEWEST_WRAPPED = 500, 5
_ENDS_SENTENCE = re.compile(r"""[.!?…:。！？।؟۔]["'”’»)\]]*$""")
# Tweets fill their width too, but the next one often starts with a handle, a hashtag or a link.
_GOES_ON = re.compile(r"\s*(?!https?:)\w")
_INNER_STOP = re.compile(r"\w[.!?] +[^\W\da-z]|[。।]\s*\w")
_MALLET_LINE = re.compile(r"\s*([^\s,]+)[\s,]+([^\s,]+)[\s,]*(.*)", re.DOTALL)


def in_step(paths: Sequence[str], reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Each line number, and that line of every file. Only blank lines may follow a file's end."""
    for number, lines in enumerate(zip_longest(*(_lines(path, reading) for path in paths)), 1):
        if None not in lines:
            yield number, list(lines)
        elif not any(line and line.strip() for line in lines):
            reading.skipped[EMPTY_ROWS] += 1
        else:
            sizes = [f"{path} has {sum(1 for _ in _lines(path, reading)):,}" for path in paths]
            raise InputError(
                f"The files have different numbers of lines: {', '.join(sizes)}. Each pair needs "
                "the same line in every file: leave a line blank for a missing side, and allow no "
                "line feed within a text."
            )


def read_line_files(paths: Sequence[str], reading: Reading) -> Iterator[Record]:
    """Line n of each file is one pair. A blank line is an empty side, so ids stay line numbers."""
    # Blank lines are held back until text follows, since those at the end are not pairs.
    waiting = 0
    for number, lines in in_step(paths, reading):
        if any(map(str.strip, lines)):
            yield from ((blank, {}) for blank in range(number - waiting, number))
            yield number, dict(zip(reading.langs, lines, strict=True))
            waiting = 0
        else:
            waiting += 1
    if waiting:
        reading.skipped[EMPTY_ROWS] += waiting


def refuse_wrapped(path: str, reading: Reading) -> None:
    """Refuse prose that was cut into lines of one width, in the middle of its sentences."""
    lines = [line.rstrip() for line in islice(read_lines(path, reading.encoding), _LINES_TO_JUDGE)]
    widths = sorted(len(line) for line in lines if line)
    width = widths[len(widths) * 19 // 20] if widths else 0
    cut = [
        number
        for number, (line, after) in enumerate(pairwise(lines), 1)
        if after
        and len(line) + len(after.split()[0][:20]) >= 0.85 * width
        and not _ENDS_SENTENCE.search(line)
        and _GOES_ON.match(after)
        and not after.lstrip()[0].isupper()
    ]
    is_prose = 20 * sum(bool(_INNER_STOP.search(line)) for line in lines) >= len(widths)
    is_narrow = WRAPPED_LINE[0] / 2 <= width <= WRAPPED_LINE[1]
    if is_prose and is_narrow and len(cut) >= max(_FEWEST_WRAPPED, len(widths) / 4):
        raise InputError(
            f"{path} looks hard-wrapped: its sentences run on from line to line, as at line "
            f"{cut[0]}, so each line would be a document. Give a folder with a file for each "
            "document. Or pass `format=paragraphs` if blank lines part the documents, or "
            "`format=lines` if each line really is one."
        )


def read_mallet(paths: Sequence[str], reading: Reading) -> Iterator[Record]:
    """Lines of name, label and text. As in MALLET, their order pairs them, and not their names."""
    told = False
    for number, lines in in_step(paths, reading):
        sides = {
            lang: _mallet_fields(line, path, number)
            for lang, path, line in zip(reading.langs, paths, lines, strict=True)
            if line.strip()
        }
        if not sides:
            reading.skipped[EMPTY_ROWS] += 1
            continue
        name, label, _ = next(iter(sides.values()))
        row = {"id": name, "label": label}
        for lang, (own_name, own_label, text) in sides.items():
            row[text_key(lang)] = text
            if own_label != label:
                row[f"label_{lang}"] = own_label
            if own_name != name:
                row[f"name_{lang}"] = own_name
                if not told:
                    told = True
                    notice(
                        f"Line {number} is named {name!r} in one file and {own_name!r} in another. "
                        "Documents are paired by line, and the first name is the id."
                    )
        yield number, row


def _mallet_fields(line: str, path: str, number: int) -> tuple[str, str, str]:
    if line.count("\t") >= 2:
        name, label, text = line.split("\t", 2)
        return name.strip(), label.strip(), text
    if match := _MALLET_LINE.fullmatch(line):
        return match[1], match[2], match[3]
    raise InputError(f"{path}, line {number} must hold a name, a label and then the text.")


def _lines(path: str, reading: Reading) -> Iterator[str]:
    """Lines as `wc -l` counts them: a stray carriage return must not shift the later documents."""
    if reading.format == "paragraphs":
        blocks = groupby(read_lines(path, reading.encoding, reading.watch), str.isspace)
        yield from ("".join(lines).rstrip() for is_blank, lines in blocks if not is_blank)
        return
    for number, line in enumerate(read_lines(path, reading.encoding, reading.watch, "\n")):
        if number or line.endswith("\n"):
            yield line.rstrip("\r\n")
        else:
            yield from line.removesuffix("\r").split("\r")
