"""The text of a file that is one document: plain text, a web page, PDF or Word."""

import io
import threading
from collections.abc import Callable, Iterator
from typing import Any

from dtopics.errors import InputError
from dtopics.readers.files import MAX_CHARACTERS, extension, open_bytes, read_text, too_long

#: A file with one of these suffixes is always one document.
DOCUMENTS = ("pdf", "docx", "htm", "html")

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-"}
# PDFium allows one thread at a time, even for different files.
_PDFIUM = threading.Lock()


def read_document(url: str, encoding: str | None) -> str:
    if read := {"pdf": _pdf_pages, "docx": _word_pieces}.get(extension(url)):
        text = _extracted(url, read)
    else:
        text = read_text(url, encoding, MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise too_long(url)
    return text


def _extracted(url: str, read: Callable[[bytes], Iterator[str]]) -> str:
    with open_bytes(url) as file:
        content = file.read()
    try:
        text = "".join(read(content))
    except ImportError:
        raise InputError(
            f"Reading {url} needs more libraries. In a copy of dtopics, run: "
            'pip install ".[documents]"'
        ) from None
    except Exception as error:  # the libraries have no one class for a file's faults
        raise InputError(
            f"Cannot read {url}: {error}. Check that it is whole, is what its name says, and has "
            "no password."
        ) from None
    if not text.strip():
        raise InputError(f"{url} holds no text. If it is a scan, run OCR on it. Or remove it.")
    return text


def _pdf_pages(content: bytes) -> Iterator[str]:
    import pypdfium2

    with _PDFIUM:
        pdf = pypdfium2.PdfDocument(content)
        try:
            pages = [page.get_textpage().get_text_bounded() for page in pdf]
        finally:
            pdf.close()
    # PDFium has its own mark for a hyphen at the end of a line.
    return (page.replace("\r\n", "\n").replace("\x02", "-\n") + "\n" for page in pages)


def _word_pieces(content: bytes) -> Iterator[str]:
    """Paragraphs, tables, text boxes and notes, as they stand if all changes are accepted."""
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(io.BytesIO(content))
    related = document.part.rels.values()
    notes = [each.target_part.blob for each in related if each.reltype.endswith("notes")]
    for root in (document.element.body, *map(parse_xml, notes)):
        yield from _shown(root)


def _shown(element: Any) -> Iterator[str]:
    name = str(element.tag).removeprefix(_WORD)
    # A text box is there twice, the second time for older programs.
    if name not in ("del", "moveFrom") and not name.endswith("}Fallback"):
        yield (element.text or "") if name == "t" else ""
        for inner in element:
            yield from _shown(inner)
        yield _WORD_MARKS.get(name, "")
