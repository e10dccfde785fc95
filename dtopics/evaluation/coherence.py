"""Topic coherence by nPMI, within each language and across, and topic diversity."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Client

from dtopics import cluster
from dtopics.corpus.tables import Corpus, as_corpus, on_disk
from dtopics.errors import InputError, notice
from dtopics.evaluation.cooccurrence import Question, WindowCounts, count_corpus, count_text
from dtopics.model.fitted import FittedModel
from dtopics.readers.pairs import Source
from dtopics.readers.wordlists import read_topics
from dtopics.settings import Cluster, Counting, Files
from dtopics.storage import Path
from dtopics.text.analyzer import TextSettings, same_terms, to_terms
from dtopics.text.languages import Language, check_langs
from dtopics.text.spelling import normalise
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import documented

#: For each language, each topic's words, best first.
WordLists = Mapping[str, Sequence[Sequence[str]]]

#: The most couples of words to count in a language, which is topics × top².
MAX_COUPLES = 50_000_000


@dataclass(frozen=True)
class Coherence:
    """nPMI, from -1 to 1, averaged over the lengths in `top`. Dicts go by language.

    Attributes
    ----------
    npmi, topic_npmi
        Between a topic's words in a sliding window: the mean, and each topic's.
    cross_npmi, topic_cross_npmi
        Between its words in one language and in another, in whole pairs. None with one language.
    diversity
        The share of all topics' top words that are different.
    uniqueness
        The mean, over all topics' top words, of 1 / the number of topics that have the word.
        For lists of one length that equals `diversity` at that length, but it is averaged over
        the lengths in `top`, as nPMI is.
    absent
        The top words that the reference lacks. Each of their couples scores -1.
    """

    npmi: dict[str, float]
    topic_npmi: dict[str, list[float]]
    cross_npmi: float | None
    topic_cross_npmi: list[float] | None
    diversity: dict[str, float]
    absent: dict[str, list[str]]
    uniqueness: dict[str, float]


@documented(Counting, Files, Cluster)
def coherence(
    topics: TopicModel | Path | WordLists | Mapping[str, Path],
    reference: Source,
    *,
    langs: Sequence[str] | None = None,
    top: int | Sequence[int] = Counting.top,
    window: int = Counting.window,
    encoding: str = Files.encoding,
    format: str | None = None,
    client: Client | None = None,
    workers: int | None = None,
    progress: cluster.OnStage | None = None,
) -> Coherence:
    """Score topics by how often their top words occur together in a reference corpus.

    Parameters
    ----------
    topics
        A model, or another tool's topics as ``{"en": [["cat", "dog", ...], ...]}``. In place of a
        language's lists there may be a file with a topic a line, or MALLET's polylingual keys.
    reference
        A prepared corpus, or any source that `prepare` reads.
    langs
        The languages to score, where the reference lacks some of the topics'.

    Returns
    -------
    A `Coherence`.

    Examples
    --------
    >>> len(dtopics.coherence(model, pairs).topic_npmi["en"])
    5
    >>> lists = {"en": [["star", "planet", "orbit"], ["star", "garlic", "goal"]]}
    >>> good, bad = dtopics.coherence(lists, pairs).topic_npmi["en"]
    >>> good > 0 > bad
    True
    """
    protocol, files = (
        Counting.of(top=top, window=window),
        Files.of(encoding=encoding, format=format),
    )
    tops = protocol.top
    model = None if isinstance(topics, Mapping) else as_fitted(topics)
    lists = _checked(_with_files_read(topics, encoding)) if isinstance(topics, Mapping) else {}
    corpus, offered = as_corpus(reference), model.langs if model else list(lists)
    langs = _chosen(offered, langs, corpus)
    text = corpus.text if corpus else model.text if model else TextSettings.resolve(langs)
    if owner := corpus or model:
        owner.check_tools(langs)
    known = {lang: model.vocabulary(lang) for lang in langs if model and not corpus}
    terms = {
        lang: top_terms(model, lang, max(tops), text, corpus)
        if model
        else _to_terms([words[: max(tops)] for words in lists[lang]], lang, text, corpus)
        for lang in langs
    }
    scoring = Scoring(terms, tops, protocol.window)
    with cluster.connect(client, workers) as client:
        if corpus:
            with on_disk(corpus) as stored:
                counts = count_corpus(client, scoring.questions, stored, None, progress)
        else:
            counts = count_text(client, scoring.questions, reference, text, known, files)
    result = scoring.result(counts)
    for lang, words in result.absent.items():
        if words:
            notice(
                f"The reference lacks {len(words):,} of the {lang} top words, such as "
                f"{words[0]!r}. They score -1. A larger reference would help."
            )
    return result


class Scoring:
    """From lists of terms to the counts that they need, and from the counts to their scores."""

    def __init__(self, terms: WordLists, tops: Sequence[int], window: int) -> None:
        self._tops, self._terms, self._lists = tops, {}, {}
        for lang, lists in terms.items():
            if len(lists) * max(tops) ** 2 > MAX_COUPLES:
                raise InputError(f"{len(lists):,} topics are too many for `top={max(tops)}`.")
            numbers: dict[str, int] = {}
            table = np.full((len(lists), max(tops)), -1)
            for row, words in zip(table, lists, strict=True):
                row[: len(words)] = [numbers.setdefault(word, len(numbers)) for word in words]
            self._terms[lang], self._lists[lang] = list(numbers), table
        self._langs = [(lang, lang) for lang in terms]
        if len({len(lists) for lists in terms.values()}) > 1:
            raise InputError("The word lists need the same number of topics in every language.")
        self._langs += combinations(terms, 2)
        self.questions: list[Question] = []
        self._grids = [self._ask(a, b, window) for a, b in self._langs]

    def _ask(self, a: str, b: str, window: int) -> np.ndarray:
        """Add a question, and give its couples' numbers as (topics, top, top), or -1 for none."""
        first, second = np.broadcast_arrays(self._lists[a][:, :, None], self._lists[b][:, None, :])
        valid = (first >= 0) & (second >= 0)
        if a == b:
            valid &= first < second
        else:
            second = second + len(self._terms[a])
        keys, numbers = np.unique((first << 32 | second)[valid], return_inverse=True)
        couples = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
        self.questions.append(Question({a: self._terms[a], b: self._terms[b]}, couples, window))
        grid = np.full(valid.shape, -1)
        grid[valid] = numbers
        return grid

    def result(self, counts: Sequence[WindowCounts]) -> Coherence:
        within, across, absent = {}, [], {}
        for (a, b), question, grid, found in zip(
            self._langs, self.questions, self._grids, counts, strict=True
        ):
            # Number -1 reads the 0 at the end. So a topic with no two words scores 0.
            scores, valid = np.append(question.npmi(found), 0)[grid], grid >= 0
            means = [
                scores[:, :n, :n].sum(axis=(1, 2)) / valid[:, :n, :n].sum(axis=(1, 2)).clip(1)
                for n in self._tops
            ]
            if a == b:
                within[a] = np.mean(means, axis=0)
                absent[a] = [self._terms[a][word] for word in np.flatnonzero(found.alone == 0)]
            else:
                across.append(np.mean(means, axis=0))
        return Coherence(
            {lang: float(scores.mean()) for lang, scores in within.items()},
            {lang: scores.tolist() for lang, scores in within.items()},
            float(np.mean(across)) if across else None,
            np.mean(across, axis=0).tolist() if across else None,
            {k: len(self._terms[k]) / max(int((v >= 0).sum()), 1) for k, v in self._lists.items()},
            absent,
            {lang: self._uniqueness(lists) for lang, lists in self._lists.items()},
        )

    def _uniqueness(self, lists: np.ndarray) -> float:
        """Nan et al. (2019). A word in n lists scores 1 / n in each of them, so 1 in all."""
        words = (lists[:, :n][lists[:, :n] >= 0] for n in self._tops)
        return float(np.mean([len(np.unique(each)) / max(len(each), 1) for each in words]))


def top_terms(
    model: FittedModel, lang: str, n: int, text: TextSettings, corpus: Corpus | None
) -> list[list[str]]:
    """Each topic's top words, as the terms of a reference that is analysed by `text`."""
    vocabulary = model.vocabulary(lang)
    lists = model.topics.snapshot.top_words(model.language(lang), n)
    spellings = [[vocabulary.spellings[word] for word in words] for words in lists]
    if not same_terms(model.text, text, lang):
        return _to_terms(spellings, lang, text, corpus)
    if corpus and text.stemmer != model.text.stemmer:
        theirs = corpus.vocabulary(lang)
        return [list(dict.fromkeys(theirs.recognise(words, text))) for words in spellings]
    return [[vocabulary.terms[word] for word in words] for words in lists]


def _to_terms(
    lists: Sequence[Sequence[str]], lang: str, text: TextSettings, corpus: Corpus | None
) -> list[list[str]]:
    """Words as terms. Two words with one stem count once, since they would always be together."""
    words = list(dict.fromkeys(word for words in lists for word in words))
    spellings = pa.array(words, pa.string())
    if not text.is_pretokenized(lang):
        spellings = normalise(spellings, Language.of(lang))
    known: dict[str, str] = {}
    if corpus:
        # Another tool's words may be stems already, and a stem's stem can be another term.
        vocabulary = corpus.vocabulary(lang)
        known = {term: term for term in vocabulary.terms}
        known.update(zip(vocabulary.spellings, vocabulary.terms, strict=True))
        stems = vocabulary.recognise(spellings.to_pylist(), text)
    else:
        stems = to_terms(spellings, lang, text).to_pylist()
    forms = zip(words, spellings.to_pylist(), stems, strict=True)
    terms: dict[str, str] = {word: known.get(spelling, stem) for word, spelling, stem in forms}
    return [list(dict.fromkeys(terms[word] for word in words)) for words in lists]


def _with_files_read(topics: Mapping[str, Any], encoding: str) -> WordLists:
    files = {lang: own for lang, own in topics.items() if isinstance(own, str | os.PathLike)}
    return {**topics, **read_topics(files, encoding)}


def _checked(lists: WordLists) -> dict[str, list[list[str]]]:
    for lang, topics in lists.items():
        if not all(
            not isinstance(words, str) and all(isinstance(w, str) for w in words)
            for words in topics
        ) or not any(len(words) > 1 for words in topics):
            raise InputError(f"The {lang} topics must be lists of two or more words each.")
        # A sampler can leave a topic empty.
        if short := [number for number, words in enumerate(topics) if len(words) < 2]:
            notice(
                f"{len(short):,} of the {lang} topics, such as topic {short[0]}, have fewer than "
                "two words. They score 0."
            )
    return {lang: [list(words) for words in lists[lang]] for lang in check_langs(list(lists))}


def _chosen(offered: list[str], langs: Sequence[str] | None, corpus: Corpus | None) -> list[str]:
    chosen = offered if langs is None else check_langs(langs)
    for lang in chosen:
        if lang not in offered:
            raise InputError(f"The topics have no {lang!r}. Choose from {', '.join(offered)}.")
        if corpus and lang not in corpus.langs:
            raise InputError(
                f"The reference {corpus.url} has no {lang!r}. Name the languages to score with "
                "`langs`, or use another reference."
            )
    return chosen
