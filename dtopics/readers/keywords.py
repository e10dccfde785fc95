"""Keywords by topic: a table, a quanteda or LIWC dictionary, or a dict."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple
from unicodedata import normalize

import yaml

from dtopics.errors import InputError, notice
from dtopics.readers.cells import MISSING, column_key, unguarded
from dtopics.readers.files import extension, read_lines
from dtopics.readers.frames import is_frame
from dtopics.readers.names import LONGEST_NAME
from dtopics.readers.tables import STRUCTURED, read_table
from dtopics.text.languages import language_of

MOST_TOPICS, MOST_KEYWORDS, MOST_NESTING = 1000, 100_000, 10

_SUFFIXES = ("csv", "tsv", *STRUCTURED, "yml", "yaml", "dic")
_ADVICE = "Keywords need the columns topic and keywords, and language if there are several."
_QUOTED_OR_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')


class Listed(NamedTuple):
    """One keyword, or an empty one for a topic that is named without any."""

    topic: str
    lang: str | None  #: None where the user has not said
    keyword: str


def read_keywords(source: Any, langs: Sequence[str]) -> list[list[Listed]]:
    """The keywords of each of a list of sources, or of one, in their order."""
    found = []
    for each in source if isinstance(source, list | tuple) else [source]:
        found.append(list(islice(_read(each, None, langs), MOST_KEYWORDS + 1)))
    every = [each for own in found for each in own]
    if len(every) > MOST_KEYWORDS or len({each.topic for each in every}) > MOST_TOPICS:
        raise InputError(f"The limits are {MOST_TOPICS:,} topics and {MOST_KEYWORDS:,} keywords.")
    if wrong := [each.topic for each in every if not 0 < len(each.topic) <= LONGEST_NAME]:
        raise InputError(
            f"A keyword topic needs a name of 1 to {LONGEST_NAME} characters, not {wrong[0]!r:.40}."
        )
    return found


def _read(source: Any, lang: str | None, langs: Sequence[str]) -> Iterator[Listed]:
    if _is_path(source) or (is_frame(source) and not isinstance(source, Mapping)):
        found = _of_file(source, lang, langs)
        if (first := next(found, None)) is None:
            raise InputError(f"{source if _is_path(source) else 'The table'} holds no keywords.")
        yield from chain([first], found)
    elif not isinstance(source, Mapping):
        raise InputError(f"`keywords` takes a file, a table or a dict, not {source!r:.60}.")
    elif lang:
        yield from _of_tree(source, lang, ())
    else:
        for key, value in source.items():
            is_source = is_frame(value) or isinstance(value, os.PathLike)
            if is_source or (isinstance(value, str) and _names_file(str(key), value, langs)):
                yield from _read(value, _language(str(key), langs, "`keywords`"), langs)
            else:
                yield from _of_tree({key: value}, None, ())


def _of_file(source: Any, lang: str | None, langs: Sequence[str]) -> Iterator[Listed]:
    suffix = extension(source) if _is_path(source) else ""
    if suffix in ("yml", "yaml"):
        return _of_yaml(source, lang, langs)
    return _liwc(source, lang) if suffix == "dic" else _of_table(source, lang, langs)


def _of_table(source: Any, lang: str | None, langs: Sequence[str]) -> Iterator[Listed]:
    table = read_table(source, ["topic", "keywords"], ["topic", "keyword"], advice=_ADVICE)
    has_lists = "keywords" in map(column_key, table.given.column_names)
    columns = "topic", "keywords" if has_lists else "keyword", "language", "lang"
    # A spreadsheet may go on with a keyword in each cell, under no heading.
    further = [table.text(n) for n in table.given.column_names if re.fullmatch(r"column_\d+", n)]
    others = set()
    for row, (topic, cell, *tags) in enumerate(zip(*map(table.text, columns), strict=True)):
        place = f"{table.name}, {table.place(row)}"
        first, *more = (
            unguarded(each) * (each not in MISSING) for each in (cell, *(c[row] for c in further))
        )
        keywords = [
            *(_split(first) if has_lists and not any(more) else [first]),
            *filter(None, more),
        ]
        if any(keywords) and not topic:
            raise InputError(f"{place} has keywords and no topic. Name it on each of its rows.")
        own = language_of(tag, langs) if (tag := tags[0] or tags[1]) else lang
        if tag and (own is None or own != (lang or own)):
            others.add(tag)
        elif topic:
            yield from _listed(unguarded(topic), own, keywords)
    if others:
        notice(
            f"{table.name}: skipped the keywords in other languages: {', '.join(sorted(others))}."
        )


def _of_tree(tree: Any, lang: str | None, path: tuple[str, ...]) -> Iterator[Listed]:
    """A nested topic is named as quanteda names it: economy.tax."""
    if len(path) > MOST_NESTING:
        raise InputError(f"Keyword topics may nest {MOST_NESTING} deep, and {path[0]!r} is deeper.")
    if isinstance(tree, Mapping):
        for name, inner in tree.items():
            yield from _of_tree(inner, lang, (*path, str(name)))
    elif isinstance(tree, str):
        yield from _listed(".".join(path), lang, _split(tree))
    elif isinstance(tree, Iterable) and not isinstance(tree, bytes):
        items = sorted(tree, key=str) if isinstance(tree, set | frozenset) else list(tree)
        for item in items or [""]:
            if isinstance(item, str):
                yield from _listed(".".join(path), lang, [item])
            elif isinstance(item, Mapping):
                yield from _of_tree(item, lang, path)
            else:
                raise InputError(f"A keyword of {'.'.join(path)!r} is {item!r:.40}, and not text.")
    else:
        raise InputError(f"The keywords of {'.'.join(path)!r} must be a list, not {tree!r:.40}.")


class _Pairs(list[dict[str, Any]]):
    """A mapping of YAML, in which a key may come twice."""


class _Loader(yaml.BaseLoader):
    """It runs nothing, and leaves words such as "no" and "null" as text."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return _Pairs({str(key): value} for key, value in self.construct_pairs(node, deep))


def _of_yaml(path: Any, lang: str | None, langs: Sequence[str]) -> Iterator[Listed]:
    try:
        tree = yaml.load("".join(read_lines(path)), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid YAML: {' '.join(str(error).split())[:200]}. A keyword that "
            "starts with * needs quotes."
        ) from None
    if not isinstance(tree, _Pairs):
        raise InputError(f"{path} must give each topic's name, a colon and a list of keywords.")
    tops = [(language_of(key, langs), value) for each in tree for key, value in each.items()]
    is_by_language = not lang and all(own and isinstance(value, _Pairs) for own, value in tops)
    for own, inner in tops if is_by_language else [(lang, tree)]:
        yield from _of_tree(inner, own, ())


def _liwc(path: Any, lang: str | None) -> Iterator[Listed]:
    """Numbered categories between two lines of %, and then each word with its numbers."""
    names: dict[int, str] = {}
    section, conditional = 0, []
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        if line.rstrip("\t ,;") == "%":
            section += 1
        elif section == 1 and (category := re.fullmatch(r"(\d{1,9})\s+(.+)", line)):
            names[int(category[1])] = category[2]
            yield from _listed(category[2], lang, [])
        elif section and line:
            if re.search(
                r"[>)]\s*\d+(/\d+)?(\s|$)", line
            ):  # its category depends on its neighbours
                conditional.append(line.split()[0])
                continue
            word, *numbers = re.split(r"\s+(?=\d{1,9}(?:\s|$))", line)
            if "\t" in line:
                word, numbers = line.partition("\t")[0], line.partition("\t")[2].split()
            if not numbers or not all(each.isdecimal() and int(each) in names for each in numbers):
                raise InputError(
                    f"{path}, line {number}: expected a word and numbers of the categories above, "
                    f"but found {line[:60]!r}."
                )
            for each in numbers:
                yield from _listed(names[int(each)], lang, [word])
    if section != 2:
        raise InputError(f"{path} is no LIWC dictionary, which has two lines with only a % sign.")
    if conditional:
        notice(f"{path}: skipped the entries that have conditions: {', '.join(conditional[:20])}.")


def _split(cell: str) -> list[str]:
    """At commas, semicolons or line breaks if it has any, or else at spaces outside quotes."""
    if re.search("[,;，；、\n]", cell):
        return [each.strip().strip('"') for each in re.split("[,;，；、\n]", cell)]
    return [quoted or word for quoted, word in _QUOTED_OR_WORD.findall(cell)]


def _listed(topic: str, lang: str | None, keywords: list[str]) -> Iterator[Listed]:
    for keyword in keywords or [""]:
        yield Listed(normalize("NFC", " ".join(topic.split())), lang, " ".join(keyword.split()))


def _language(tag: str, langs: Sequence[str], place: str) -> str:
    if (found := language_of(tag, langs)) is None:
        raise InputError(f"{place} names the language {tag!r}. The corpus has {', '.join(langs)}.")
    return found


def _names_file(key: str, value: str, langs: Sequence[str]) -> bool:
    """Whether an item of a dict is a language and its file, and not a topic and its keywords."""
    return bool(language_of(key, langs)) or extension(value) in _SUFFIXES


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)
