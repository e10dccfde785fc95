"""Counting a reference corpus's windows as Dask tasks, and nPMI from the counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client

from dtopics import cluster
from dtopics.corpus.encoding import tokenise
from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import Vocabulary
from dtopics.kernels.windows import Couples, count_windows
from dtopics.readers.batch import PairBatch, Reading
from dtopics.readers.pairs import Source, map_batches
from dtopics.sampler.documents import Documents, concatenate
from dtopics.settings import Files
from dtopics.text.analyzer import TextSettings, to_terms

# gensim's smoothing, which keeps the logarithm finite for words that never meet.
_EPSILON = 1e-12
_WHOLE_PAIR = 2**40


class WindowCounts(NamedTuple):
    """Numbers of windows: in all, with each word, and with each couple."""

    windows: int
    alone: np.ndarray
    together: np.ndarray


@dataclass(frozen=True)
class Question:
    """What to count: in one language's sliding windows, or across two, in whole pairs."""

    terms: dict[str, list[str]]  #: numbered on from one language to the next
    couples: np.ndarray  #: int64 (couples, 2), of two different numbers each
    window: int

    @cached_property
    def listed(self) -> Couples:
        owners = self.couples.T.ravel()
        order = np.argsort(owners, kind="stable")
        firsts = owners[order].searchsorted(np.arange(sum(map(len, self.terms.values())) + 1))
        return Couples(firsts, self.couples[:, ::-1].T.ravel()[order], order % len(self.couples))

    def count(self, sides: Mapping[str, Documents], terms: Mapping[str, pa.Array]) -> WindowCounts:
        """Count in documents whose word ids index `terms`."""
        runs, first = [], 0
        for lang, wanted in self.terms.items():
            found = pc.add(pc.index_in(terms[lang], pa.array(wanted, terms[lang].type)), first)
            numbers = found.fill_null(-1).to_numpy().astype(np.int32)
            runs.append(sides[lang]._replace(words=numbers[sides[lang].words]))
            first += len(wanted)
        words, starts, window = *runs[0][:2], self.window
        if len(runs) > 1:
            full = np.flatnonzero(np.all([np.diff(run.starts) > 0 for run in runs], axis=0))
            in_turn = full[:, None] + (len(starts) - 1) * np.arange(len(runs))
            words, starts, _ = concatenate(runs).take(in_turn.ravel())
            starts, window = starts[:: len(runs)], _WHOLE_PAIR
        alone, together = np.zeros(first, np.int64), np.zeros(len(self.couples), np.int64)
        windows = count_windows(words, np.array(starts), window, self.listed, alone, together)
        return WindowCounts(windows, alone, together)

    def npmi(self, counts: WindowCounts) -> np.ndarray:
        """Each couple's nPMI: -1 if a word is absent, and 1 if both are in every window."""
        windows = max(counts.windows, 1)
        chance = (counts.alone[self.couples] / windows).prod(axis=1)
        joint = counts.together / windows + _EPSILON
        scores = np.log(joint / np.where(chance > 0, chance, 1)) / -np.log(joint)
        return np.select([chance == 0, counts.together == windows], [-1.0, 1.0], scores.clip(-1, 1))


def count_corpus(
    client: Client,
    questions: Sequence[Question],
    corpus: Corpus,
    skipped: np.ndarray | None = None,
    progress: cluster.OnStage | None = None,
) -> list[WindowCounts]:
    """Count in a prepared corpus, but for the pairs where `skipped` is true."""
    cluster.check_readable(client, corpus.folder.file("vocabulary"))
    shared = client.submit(_Shared.of, questions, corpus, pure=False)
    parts = [
        client.submit(_count_part, shared, corpus, start, rows, pure=False)
        for start, stop in pairwise(corpus.part_bounds)
        for rows in [np.ones(stop - start, bool) if skipped is None else ~skipped[start:stop]]
    ]
    # Gathering the parts themselves would bring every one's counts to the client.
    done = client.map(len, parts, pure=False)
    total = cluster.merge_tree(client, _add, parts)
    del parts
    return list(cluster.gather(client, [*done, total], "Counting windows", progress)[-1])


def count_text(
    client: Client,
    questions: Sequence[Question],
    source: Source,
    text: TextSettings,
    known: dict[str, Vocabulary],
    files: Files,
) -> list[WindowCounts]:
    """Count in raw text, a batch at a time.

    `known` holds the vocabularies that the questions' terms come from, if they come from any.
    """
    shared = client.submit(_Shared, questions, {}, known, pure=False)
    reading = Reading(_langs(questions), **vars(files))
    batches = map_batches(client, _count_batch, source, reading, shared, text)
    return reduce(lambda a, b: _add([a, b]), batches)


@dataclass(frozen=True)
class _Shared:
    """What all the tasks of one count share."""

    questions: Sequence[Question]
    terms: dict[str, pa.Array]
    known: dict[str, Vocabulary] = field(default_factory=dict)

    @classmethod
    def of(cls, questions: Sequence[Question], corpus: Corpus) -> "_Shared":
        terms = {lang: pa.array(corpus.vocabulary(lang).terms) for lang in _langs(questions)}
        return cls(questions, terms)


def _langs(questions: Sequence[Question]) -> list[str]:
    return list(dict.fromkeys(lang for question in questions for lang in question.terms))


def _count_part(
    shared: _Shared, corpus: Corpus, start: int, kept: np.ndarray
) -> list[WindowCounts]:
    sides = {lang: corpus.documents(lang, start, start + len(kept)) for lang in shared.terms}
    if not kept.all():
        sides = {lang: side.take(kept) for lang, side in sides.items()}
    return [question.count(sides, shared.terms) for question in shared.questions]


def _count_batch(
    _: int, batch: PairBatch, shared: _Shared, text: TextSettings
) -> list[WindowCounts]:
    sides, terms = {}, {}
    for lang in _langs(shared.questions):
        vocabulary = shared.known.get(lang)
        exceptions = vocabulary.drift(text).exceptions if vocabulary else ()
        sides[lang], spellings = tokenise(batch.texts[lang], lang, text, exceptions=exceptions)
        if vocabulary:
            terms[lang] = pa.array(vocabulary.recognise(spellings.to_pylist(), text), pa.string())
        else:
            terms[lang] = to_terms(spellings, lang, text)
    return [question.count(sides, terms) for question in shared.questions]


def _add(parts: Sequence[list[WindowCounts]]) -> list[WindowCounts]:
    by_question = zip(*parts, strict=True)
    return [WindowCounts(*map(sum, zip(*counts, strict=True))) for counts in by_question]  # type: ignore[arg-type]
