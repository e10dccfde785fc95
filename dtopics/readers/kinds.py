"""Saying what a file is, when it is not the plain text that it was taken for."""

import filetype

from dtopics.errors import InputError
from dtopics.storage import Path

_AS_TABLE = "Export it as CSV or Parquet."
_AS_DOCUMENT = "Save it as .docx, .pdf or plain text."

# By suffix: what such a file is, and what to do with it.
_KINDS = {
    "pdf": ("a PDF file", "Those are read only as documents, and must be named .pdf."),
    "docx": ("a Word file", "Those are read only as documents, and must be named .docx."),
    "xlsx xls ods": ("a workbook", "Those are read only as tables, under their usual suffix."),
    "parquet": ("a Parquet file", "Those are read only as tables, and must be named .parquet."),
    "rtf": ("an RTF file", _AS_DOCUMENT),
    "doc": ("a file of Word 2003 or earlier", _AS_DOCUMENT),
    "odt": ("an OpenDocument text", _AS_DOCUMENT),
    "pages": ("a Pages document", _AS_DOCUMENT),
    "tex": ("LaTeX source", _AS_DOCUMENT),
    "epub mobi": ("an e-book", _AS_DOCUMENT),
    "ppt pptx odp": ("a presentation", _AS_DOCUMENT),
    "eml mbox msg mht mhtml": ("mail, with its headers", "Export the bodies to a table."),
    "srt vtt": ("a file of subtitles", "Save it as plain text, without the times."),
    "ipynb": ("a notebook", "Save its texts as a table."),
    "numbers": ("a Numbers spreadsheet", "Export it as .xlsx or CSV."),
    "sav zsav": ("an SPSS file", _AS_TABLE),
    "dta": ("a Stata file", _AS_TABLE),
    "sas7bdat": ("a SAS file", _AS_TABLE),
    "rds rda rdata": ("a file of R's", _AS_TABLE),
    "pkl pickle": ("a Python pickle", _AS_TABLE),
    "feather arrow": ("an Arrow file", _AS_TABLE),
    "sqlite": ("a database", _AS_TABLE),
    "zip gz bz2 xz zst tar rar 7z": ("an archive", "Unpack it first."),
}
_BY_SUFFIX = {suffix: kind for suffixes, kind in _KINDS.items() for suffix in suffixes.split()}
_OPENINGS = {b"%PDF-": "pdf", rb"{\rtf": "rtf", rb"\documentclass": "tex", b"PAR1\x15": "parquet"}


def refuse_other_kinds(path: Path, suffix: str, head: bytes) -> None:
    """Given the start of the file, whose evidence goes before that of its suffix."""
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    found = next((own for opening, own in _OPENINGS.items() if start.startswith(opening)), None)
    # Some signatures are two letters, with which a text may start too.
    is_binary = b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))
    guess = filetype.guess(head) if is_binary else None
    if guess and (guess.extension != "zip" or suffix not in _BY_SUFFIX):
        found = guess.extension
    if kind := _BY_SUFFIX.get(found or suffix):
        raise InputError(f"{path} is {kind[0]}. {kind[1]}")
    if guess:
        raise InputError(f"{path} is a file of the type {guess.mime}, and not text. Remove it.")
