"""The pages of a CirrusSearch dump, which is Wikimedia's search index as lines of JSON.

Lines alternate between an instruction to the search engine, which is of no use here, and a page.
"""

import codecs
import re
from collections.abc import Iterator

from pydantic import BaseModel, Field, ValidationError

from dtopics.errors import InputError
from dtopics.wikipedia.dumps.files import damaged, open_dump
from dtopics.wikipedia.dumps.pages import BrokenPage
from dtopics.wikipedia.dumps.spans import Span, records

#: A line holds up to 2 MiB of text several times over, and may spell a character in six bytes.
MAX_LINE_BYTES = 2**25

_INSTRUCTION = re.compile(rb'\s*\{\s*"index"\s*:\s*\{[^{}]*\}\s*\}\s*')
_TITLE = re.compile(rb'"title"\s*:\s*"([^"]{0,1000})')


class Name(BaseModel):
    namespace: int
    title: str


class IndexedPage(Name):
    """The fields that we read, under Wikimedia's names."""

    page_id: int | None = Field(None, ge=0, lt=2**63)  #: not in old dumps
    page_type: str | None = None  #: "redirect" for one, in new dumps
    text: str | None = None
    source_text: str | None = None  #: the wikitext
    wikibase_item: str | None = None
    redirect: list[Name] | None = None  #: the pages that lead here


def check_start(url: str) -> None:
    with open_dump(url) as file:
        head = file.read(1024).removeprefix(codecs.BOM_UTF8)
    if not re.match(rb'\s*(\{\s*"|\Z)', head):
        raise InputError(
            f"{url} is not a CirrusSearch dump: lines of JSON in UTF-8. Use the file as Wikimedia "
            "publishes it."
        )


def read_pages(span: Span) -> Iterator[IndexedPage | BrokenPage]:
    """Every page of a span, in order."""
    for record in records(span, b"\n", MAX_LINE_BYTES):
        line = record.removeprefix(codecs.BOM_UTF8)
        if not line or line.isspace() or _INSTRUCTION.fullmatch(line):
            continue
        if isinstance(page := _parse(line), BrokenPage) and not line.endswith(b"\n"):
            raise damaged(span.url, "it stops before its last page ends")
        yield page


def _parse(line: bytes) -> IndexedPage | BrokenPage:
    why = f"it has over {MAX_LINE_BYTES:,} bytes"
    try:
        if len(line) <= MAX_LINE_BYTES:
            return IndexedPage.model_validate_json(line)
    except ValidationError as error:
        field = error.errors(include_input=False)[0]["loc"]
        why = f"its {field[0]} is missing or ill-formed" if field else "its JSON is ill-formed"
    title = _TITLE.search(line)
    return BrokenPage(title[1].decode(errors="replace") if title else "", why)
