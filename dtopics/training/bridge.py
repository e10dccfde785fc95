"""The bridge between a corpus's languages: its lexicon, and the glosses of its lone documents."""

import hashlib
import os
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
from distributed import Client, Future
from scipy.sparse import csr_array

from dtopics import cluster, threads
from dtopics.cluster.internals import Graph
from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.errors import InputError
from dtopics.lexicon import context, sparse
from dtopics.lexicon.dictionary import read_lexicon, tell_coverage
from dtopics.lexicon.from_vectors import lexicon_of_vectors
from dtopics.lexicon.pairs import from_pairs
from dtopics.lexicon.spellings import same_spelling
from dtopics.lexicon.table import LEAST_SCORE, LONE_SHARE, Lexicon, couples
from dtopics.model import alignment
from dtopics.sampler.glosses import Glossary, turns_of
from dtopics.sampler.state import Snapshot
from dtopics.storage import Folder, Path, exists, is_folder
from dtopics.training.job import Job

_SAME_SPELLING = 0.3
# Given scores are scaled by this to match those that contexts give.
_OUTSIDE = 0.3
_GLOSS_TRANSLATIONS = 3
# A word whose best translation scores less than this is glossed only some of the time.
_FULL_GLOSS = 0.3


@dataclass(frozen=True)
class Bridge:
    kind: str  #: none, auto, file or vectors
    lengths: np.ndarray  #: of the documents, as (languages, pairs)
    given: Lexicon = field(default_factory=lambda: Lexicon({}))
    coverage: dict[str, float] | None = None  #: of the tokens, by `given`

    @classmethod
    def asked(cls, dictionary: Path | None, corpus: Corpus, may_default: bool) -> "Bridge":
        lengths = corpus.lengths()
        if dictionary is None:
            is_needed = may_default and cls("none", lengths).lone_share >= LONE_SHARE
            return cls("auto" if is_needed else "none", lengths)
        if isinstance(dictionary, str) and dictionary.lower() in ("auto", "none"):
            return cls(dictionary.lower(), lengths)
        if not isinstance(dictionary, str | os.PathLike) or not exists(dictionary):
            raise InputError(
                "`dictionary` takes auto, none, a file or a folder of aligned word vectors, and "
                f"{dictionary!s:.200} is none of those. Check the path."
            )
        if len(corpus.langs) < 2:
            raise InputError("A dictionary links languages, and the corpus has only one.")
        if is_folder(dictionary):
            kind, given = "vectors", lexicon_of_vectors(dictionary, corpus)
        else:
            kind, given = "file", read_lexicon(dictionary, corpus)
        return cls(kind, lengths, given, tell_coverage(given, corpus, dictionary))

    @property
    def lone_share(self) -> float:
        """Of the tokens, in pairs that lack a language."""
        return float(self.lengths[:, ~self.lengths.all(axis=0)].sum() / self.lengths.sum())

    @property
    def has_glosses(self) -> bool:
        return self.kind != "none" and self.lone_share > 0

    def lambdas(self, given: np.ndarray) -> np.ndarray:
        """A lone document and its gloss are one text, whatever λ the pairs have."""
        return np.where(self.has_glosses & ((self.lengths > 0).sum(axis=0) < 2), 1.0, given)

    def learn(self, client: Client, corpus: Corpus, lessons: "Lessons") -> "Learned":
        learned = Learned(self._known(corpus, lessons.results()), Lexicon({}), Lexicon({}), {})
        contexts = _contexts(client, corpus, self.lengths) if self.has_glosses else {}
        for langs, known in learned.known.scores.items():
            unseen, learned.grown.scores[langs] = np.zeros(0, int), known
            has_few_pairs = len(self._pairs(corpus, langs)) < alignment.ENOUGH
            if has_few_pairs or not self._is_mostly_paired(corpus, langs):
                chosen = alignment.choose_witnesses(known, *map(corpus.vocabulary, langs))
                if has_few_pairs or len(chosen.words) >= alignment.ENOUGH:
                    unseen, _ = learned.witnesses[langs] = chosen
            if self.has_glosses:
                seen, graph = sparse.without_rows(known, unseen), Graph(client)
                growing = graph.call(
                    context.grow, corpus, langs, [contexts[x] for x in langs], seen, unseen
                )
                [sent] = graph.send([growing])
                grown = _with_grown(seen, cluster.gather(client, sent)[0])
                learned.glossing.scores[langs] = grown
                learned.grown.scores[langs] = grown.maximum(known - seen)
        return learned

    def write(
        self, folder: Folder, learned: "Learned", job: Job, topics: Snapshot
    ) -> dict[str, Any]:
        """Store a model's lexicon, and give what its manifest says of that and of its alignment."""
        corpus, found = job.corpus, []
        counts = {lang: topics.word_topics(index) for index, lang in enumerate(corpus.langs)}
        for langs, scores in learned.grown.scores.items():
            sides, words = [counts[lang] for lang in langs], learned.witnesses.get(langs)
            if words is not None:
                heard = [side[own] for side, own in zip(sides, words, strict=True)]
            else:
                where = folder, job.bounds, self._pairs(corpus, langs)
                hear = partial(alignment.topics_of_pairs, *where, job.run.samples)
                heard = threads.spread(hear, langs, sides)
            presumed = self._is_mostly_paired(corpus, langs)
            overlaps = alignment.overlaps(sides[0], sides[1], scores)
            found.append(alignment.Alignment.of(langs, heard, words is None, overlaps, presumed))
        found = alignment.joined(found, corpus.langs)
        kept = {
            a.langs: (learned.grown if a.aligned else learned.known).scores[a.langs] for a in found
        }
        return {
            "lexicon": Lexicon(kept).write(folder),
            "bridge": {"kind": self.kind, "coverage": self.coverage, "lone_share": self.lone_share},
            "alignment": list(map(asdict, found)),
        }

    def _pairs(self, corpus: Corpus, langs: tuple[str, str]) -> np.ndarray:
        """The rows that have both languages."""
        return np.flatnonzero(self.lengths[list(map(corpus.language, langs))].all(axis=0))

    def _is_mostly_paired(self, corpus: Corpus, langs: tuple[str, str]) -> bool:
        lengths = self.lengths[list(map(corpus.language, langs))]
        return bool(2 * lengths[:, lengths.all(axis=0)].sum() > lengths.sum())

    def _known(self, corpus: Corpus, from_pairs: dict[tuple[str, str], csr_array]) -> Lexicon:
        direct = Lexicon({})
        for langs, learned in from_pairs.items():
            direct.scores[langs] = learned.maximum(self.given.scores.get(langs, learned))
        known = direct.through_others()
        if self.lone_share >= LONE_SHARE or self.has_glosses:
            for langs, scores in known.scores.items():
                shared = same_spelling(*(corpus.vocabulary(lang).usual for lang in langs))
                known.scores[langs] = scores.maximum(_SAME_SPELLING * shared)
        return known


class Lessons:
    """What the pairs say of each couple's words. It can be worked out while the sampler runs."""

    def __init__(self, client: Client, corpus: Corpus) -> None:
        self._client, self._corpus = client, corpus
        self._futures: dict[tuple[str, str], Future] = {}

    def start(self) -> None:
        for langs in couples(self._corpus.langs):
            if langs not in self._futures:
                self._futures[langs] = from_pairs(self._client, self._corpus, langs)

    def results(self) -> dict[tuple[str, str], csr_array]:
        self.start()
        tables = cluster.gather(self._client, list(self._futures.values()))
        return dict(zip(self._futures, tables, strict=True))

    def close(self) -> None:
        for future in self._futures.values():
            future.release()


@dataclass(frozen=True)
class Learned:
    known: Lexicon  #: what the dictionary, the pairs and shared spellings say
    grown: Lexicon  #: with what contexts add, which is worth keeping only if the topics align
    glossing: Lexicon  #: the same, but not told of the witnesses
    witnesses: dict[tuple[str, str], alignment.Translations]  #: where pairs are not the witnesses

    def glossary(self, corpus: Corpus) -> Glossary | None:
        langs, tables = corpus.langs, {}
        counts = {lang: read_counts(corpus.folder, lang) for lang in langs}
        # With many languages, glosses are thinned so that they stay within twice the text.
        rate = min(1, 2 / max(len(langs) - 1, 1))
        for couple in self.glossing.scores:
            for lang, into in (couple, couple[::-1]):
                scores = self.glossing.translations(lang, into, _GLOSS_TRANSLATIONS)
                if scores is not None and scores.nnz:
                    chances = rate * _chances(scores, counts[lang], counts[into])
                    tables[langs.index(lang), langs.index(into)] = turns_of(chances)
        return Glossary(tables) if tables else None


def key_of(glossary: Glossary | None) -> str | None:
    """What a stopped run must share with the one that resumes it."""
    if glossary is None:
        return None
    digest = hashlib.sha256(repr(list(glossary.tables)).encode())
    for table in glossary.tables.values():
        digest.update(table.astype("<i4").data)
    return digest.hexdigest()


def _contexts(client: Client, corpus: Corpus, lengths: np.ndarray) -> dict[str, Any]:
    found = {}
    for lang, own in zip(corpus.langs, lengths, strict=True):
        size, rows = context.n_context_words(corpus, lang), np.flatnonzero(own)
        rows = rows[:: -(-own.sum() // context.SAMPLE_TOKENS)]
        parts = [
            client.submit(context.count_cooccurrences, corpus, lang, run, size, pure=False)
            for run in corpus.by_part(rows)
        ]
        found[lang] = client.submit(context.contexts, parts, pure=False)
    return found


def _with_grown(given: csr_array, grown: csr_array) -> csr_array:
    """Among the words that have contexts, those have the say. Nothing given is lost."""
    is_inside = (sparse.row_numbers(given) < grown.shape[0]) & (given.indices < grown.shape[1])
    weakened = np.where(is_inside, LEAST_SCORE, _OUTSIDE * given.data)
    return sparse.resized(grown, given.shape).maximum(sparse.revalued(given, weakened))


def _chances(scores: csr_array, ours: np.ndarray, theirs: np.ndarray) -> csr_array:
    """How often each word is glossed by each translation, given the languages' word counts.

    No word may be commoner in glosses than in real text. Topics would otherwise tell the two
    apart, and so split by language after all.
    """
    rows, values = sparse.row_numbers(scores), scores.data.astype(np.float64)
    sure = np.minimum(1, scores.max(axis=1).toarray().ravel() / _FULL_GLOSS)
    values *= sure[rows] / np.bincount(rows, values)[rows]
    glossed = np.bincount(scores.indices, values * ours[rows] / ours.sum())[scores.indices]
    room = theirs[scores.indices] / theirs.sum()
    return sparse.revalued(scores, values * np.minimum(1, room / glossed))
