"""The XML of the linguatools Wikipedia comparable corpora, read as a stream.

Expat stops at the first fault, so the pair it is in is known; lxml reads on past some.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from dtopics.errors import InputError
from dtopics.readers.batch import Loader, Reading
from dtopics.readers.files import open_bytes
from dtopics.readers.layouts import Record, choose_layout, record_loaders, text_key

_CHUNK_BYTES = 2**16
_NOT_PROSE = {"table", "math"}
_BLOCKS = {"content", "p", "h", "table"}
# XML cannot hold this character, so it can mark the end of a paragraph.
_BREAK = "\0"


class _Article(NamedTuple):
    lang: str
    title: str
    pieces: list[str]

    def text(self) -> str:
        blocks = "".join(self.pieces).split(_BREAK)
        return "\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


def read_linguatools(path: str, reading: Reading) -> Iterator[Loader]:
    choose_layout(reading.langs, path, reading)
    return record_loaders(_pairs(path, reading), path, reading)


def _pairs(path: str, reading: Reading) -> Iterator[Record]:
    """Each pair's first line, and its id, its texts and the first language's title.

    Sides are chosen by their `lang` attribute. A text has one paragraph or heading per line, and
    no tables or formulas. The file's own declaration gives its encoding. Entities are refused.
    """
    reader = _Reader(path, reading.langs)
    with open_bytes(path, watch=reading.watch) as file:
        for chunk in chain(iter(partial(file.read, _CHUNK_BYTES), b""), [b""]):
            try:
                reader.parser.Parse(chunk, not chunk)
            except InputError:
                raise
            except (expat.ExpatError, ValueError, LookupError) as error:
                reader.fail(f"the XML is ill-formed ({error}). Mend or remove that pair.")
            yield from reader.ready
            reader.ready.clear()
    if not reader.finished:
        raise InputError(
            f"{path} has no <articlePair> elements. The XML that dtopics reads is that of the "
            "linguatools comparable corpora; for Wikimedia's dumps, use `dtopics wikipedia`."
        )


class _Reader:
    def __init__(self, name: str, langs: Sequence[str]) -> None:
        self.ready: list[Record] = []
        self.finished = 0
        self._name, self._langs = name, langs
        self._id: str | None = None
        self._line = 0  # Of the open pair's start, and 0 between pairs.
        self._articles: list[_Article] = []
        self._in_content = False
        self._hidden = 0
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._add
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def fail(self, why: str) -> NoReturn:
        line = self._line or self.parser.CurrentLineNumber
        place = f"{self._name}, pair {self.finished + 1:,} (line {line:,})"
        raise InputError(f"{place}: {why}") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "articlePair":
            if self._line:
                self.fail("it has no </articlePair>. Add one.")
            self._id, self._line = attributes.get("id"), self.parser.CurrentLineNumber
        elif tag == "article" and self._line:
            lang = attributes.get("lang", "").strip().lower()
            self._articles.append(_Article(lang, attributes.get("name", ""), []))
        elif tag == "content":
            self._in_content = bool(self._articles)
        if tag in _BLOCKS:
            self._add(_BREAK)
        self._hidden += tag in _NOT_PROSE

    def _end(self, tag: str) -> None:
        self._hidden -= tag in _NOT_PROSE
        if tag in _BLOCKS:
            self._add(_BREAK)
        if tag == "content":
            self._in_content = False
        elif tag == "articlePair":
            sides = {lang: self._side(lang) for lang in self._langs}
            texts = {text_key(lang): side.text() for lang, side in sides.items()}
            title = sides[self._langs[0]].title
            self.ready.append((self._line, {"id": self._id, "title": title, **texts}))
            self.finished += 1
            self._articles, self._line, self._in_content = [], 0, False

    def _add(self, text: str) -> None:
        if self._in_content and not self._hidden:
            self._articles[-1].pieces.append(text)

    def _side(self, lang: str) -> _Article:
        sides = [article for article in self._articles if article.lang == lang.lower()]
        if len(sides) != 1:
            found = ", ".join(repr(article.lang) for article in self._articles)
            self.fail(
                f"it has {len(sides) or 'no'} articles with lang={lang!r}; its languages are "
                f"{found or 'none'}. Check the language codes, or mend that pair."
            )
        return sides[0]

    def _refuse_entity(self, entity: str, *_: object) -> None:
        self.fail(f"entities such as &{entity}; are never expanded. Write its text in its place.")
