"""A user's keywords, in a corpus's word ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.corpus.encoding import encode
from dtopics.corpus.tables import Corpus
from dtopics.errors import InputError, notice
from dtopics.readers.keywords import Listed, read_keywords
from dtopics.sampler.documents import Documents, owners
from dtopics.text.languages import Language
from dtopics.text.spelling import keys

#: By language and then by topic. Each language lists all the topics, in their order.
Lists = dict[str, dict[str, list[str]]]

# Keywords of no stated language are in the one that has this many times as many as any other.
_CLEARLY_MORE = 2


class Pattern(NamedTuple):
    """One keyword of one topic."""

    topic: int
    lang: str
    keyword: str
    words: list[np.ndarray]  #: for each of its words, the ids that fit. Empty if one has none

    def find(self, documents: Documents, index: "Index") -> np.ndarray:
        """Where its occurrences start."""
        if not self.words:
            return np.zeros(0, np.int64)
        places = index.places(self.words[0])
        places = places[places + len(self.words) <= documents.starts[index.owners[places] + 1]]
        for step, ids in enumerate(self.words[1:], 1):
            places = places[np.isin(documents.words[places + step], ids)]
        return places


class Index:
    """Where some words occur in some documents."""

    def __init__(self, documents: Documents, patterns: Sequence[Pattern]) -> None:
        firsts = np.concatenate([[], *(each.words[0] for each in patterns if each.words)])
        wanted = np.flatnonzero(np.isin(documents.words, firsts.astype(np.int32)))
        self._places = wanted[np.argsort(documents.words[wanted], kind="stable")]
        self._words, self.owners = documents.words[self._places], owners(documents.starts, np.int32)

    def places(self, ids: np.ndarray) -> np.ndarray:
        spans = zip(
            self._words.searchsorted(ids), self._words.searchsorted(ids, "right"), strict=True
        )
        return np.concatenate([self._places[:0], *(self._places[a:b] for a, b in spans)])


@dataclass(frozen=True)
class Keywords:
    lists: Lists
    patterns: list[Pattern]

    @classmethod
    def of(cls, source: Any, corpus: Corpus, n_topics: int) -> "Keywords | None":
        if not (lists := read_lists(source, corpus)):
            return None
        patterns = []
        for lang, own in lists.items():
            given = [(k, word) for k, words in enumerate(own.values()) for word in words]
            found = _analysed([word for _, word in given], lang, corpus)
            patterns += [
                Pattern(k, lang, word, ids) for (k, word), ids in zip(given, found, strict=True)
            ]
        keywords = cls(lists, patterns)
        if len(keywords.names) > n_topics:
            raise InputError(
                f"There are {len(keywords.names)} keyword topics, and `n_topics` is {n_topics}. "
                "Raise it to that or more. The further topics are free."
            )
        return keywords

    @property
    def names(self) -> list[str]:
        return list(next(iter(self.lists.values())))

    def check(self, uses: np.ndarray) -> None:
        """Given how often each pattern occurs, name the unseen and refuse a topic with no other."""
        seen = {each.topic for each, n in zip(self.patterns, uses, strict=True) if n}
        why = "A keyword is not seen if it is a stop word, or occurs under `min_count` times."
        if empty := [name for topic, name in enumerate(self.names) if topic not in seen]:
            raise InputError(
                f"No keyword of {_some(list(map(repr, empty)))} is in the corpus's "
                f"{' or '.join(self.lists)} texts. {why} Give `keywords` others, or leave out "
                "the topic."
            )
        for lang in self.lists:
            own = zip(self.patterns, uses, strict=True)
            if unseen := [each.keyword for each, n in own if each.lang == lang and not n]:
                notice(f"These {lang} keywords were never seen: {_some(unseen)}. {why}")
        if shortened := [
            each.keyword for each in self.patterns if len(each.words) == 1 and " " in each.keyword
        ]:
            notice(
                "Without their stop words, these phrases are one word, and match every use of it: "
                f"{_some(shortened)}."
            )


def read_lists(source: Any, corpus: Corpus) -> Lists:
    every: list[Listed] = []
    for own in [] if source is None else read_keywords(source, corpus.langs):
        unsaid = [each.keyword for each in own if each.lang is None and each.keyword]
        lang = _likely_language(unsaid, corpus) if unsaid else corpus.langs[0]
        every += [each._replace(lang=each.lang or lang) for each in own]
    # A topic may be spelt in another letter case in another row or file.
    names = {each.topic.casefold(): each.topic for each in reversed(every)}
    order = list(dict.fromkeys(names[each.topic.casefold()] for each in every))
    lists: Lists = {}
    for topic, code, keyword in (each for each in every if each.keyword):
        own_lists = lists.setdefault(str(code), {name: [] for name in order})
        own_lists[names[topic.casefold()]].append(keyword)
    if order and not lists:
        raise InputError(f"The topic {order[0]!r} has no keywords. Give it some.")
    return {
        k: {name: [*dict.fromkeys(own)] for name, own in lists[k].items()}
        for k in corpus.langs
        if k in lists
    }


def _likely_language(keywords: list[str], corpus: Corpus) -> str:
    if len(corpus.langs) == 1:
        return corpus.langs[0]
    found = {lang: sum(map(bool, _analysed(keywords, lang, corpus))) for lang in corpus.langs}
    best, second, *_ = sorted(found, key=lambda lang: -found[lang])
    if not found[best] or found[best] < _CLEARLY_MORE * found[second]:
        raise InputError(
            f"It is not clear what language the keywords are in: {found[best]} of them occur in "
            f"{best}, and {found[second]} in {second}. Give `keywords` a language, as in "
            f"{best}=FILE, or give their table a column language."
        )
    notice(f"The keywords are taken to be in {best}.")
    return best


def _analysed(keywords: list[str], lang: str, corpus: Corpus) -> list[list[np.ndarray]]:
    """Each keyword's `Pattern.words`. As in the texts, stop words are left out of a phrase."""
    vocabulary, text = corpus.vocabulary(lang), corpus.text
    # Hyphens and elisions part the words of a text, so they must part a wildcard's too.
    gap = r"\s+" if text.is_pretokenized(lang) else r"\s+|[-‐‑'’](?=\S*\*)|(?<=\*)[-‐‑]"
    pieces = [list(filter(None, re.split(gap, keyword))) for keyword in keywords]
    plain = list(dict.fromkeys(piece for own in pieces for piece in own if "*" not in piece))
    (words, starts, _), unknown, _ = encode(plain, lang, text, vocabulary)
    fitting = {
        piece: [words[:0]] if unknown[i] else list(words[starts[i] : starts[i + 1], None])
        for i, piece in enumerate(plain)
    }
    if globs := list({piece for own in pieces for piece in own if "*" in piece}):
        spellings = vocabulary.variants.flatten().to_pylist()

        def keyed(some: list[str]) -> list[str]:
            return some if text.is_pretokenized(lang) else keys(some, Language.of(lang))

        known, ids = (
            pa.array(keyed(spellings)),
            np.array(vocabulary.variants.value_parent_indices()),
        )
        for glob, key in zip(globs, keyed(globs), strict=True):
            like = re.sub(r"[%_\\]", r"\\\g<0>", key).replace("*", "%")
            fits = np.array(pc.match_like(known, like)) & bool(key.strip("*"))
            fitting[glob] = [np.unique(ids[fits]).astype(np.int32)]
    found = [[ids for piece in own for ids in fitting[piece]] for own in pieces]
    return [own if all(map(len, own)) else [] for own in found]


def _some(items: Sequence[str], most: int = 20) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)
