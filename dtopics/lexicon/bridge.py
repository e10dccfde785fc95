"""The bridge between a corpus's languages: its lexicon, and the glosses of its lone documents."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from distributed import Client
from scipy.sparse import csr_array

from dtopics import cluster
from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.errors import InputError
from dtopics.lexicon import context, sparse
from dtopics.lexicon.dictionary import read_lexicon, tell_coverage
from dtopics.lexicon.from_vectors import lexicon_of_vectors
from dtopics.lexicon.held_out import ENOUGH, Translations, hold_out, least_reliable_score
from dtopics.lexicon.pairs import from_pairs
from dtopics.lexicon.spellings import same_spelling
from dtopics.lexicon.table import LEAST_SCORE, LONE_SHARE, Lexicon, couples
from dtopics.readers.dictionaries import name_of
from dtopics.readers.frames import is_frame
from dtopics.sampler.glosses import Glossary, turns_of
from dtopics.storage import exists, is_folder

_SAME_SPELLING = 0.3
# Given scores are scaled by this to match those that contexts give.
_OUTSIDE = 0.3
_GLOSS_TRANSLATIONS = 3
# A word whose best translation scores less than this is glossed only some of the time.
_FULL_GLOSS = 0.3


@dataclass(frozen=True)
class Bridge:
    """What the user gave to link a corpus's languages, and where the corpus needs it."""

    kind: str  #: none, auto, file or vectors
    langs: list[str]
    lengths: np.ndarray  #: of the documents, as (languages, pairs)
    given: Lexicon = field(default_factory=lambda: Lexicon({}))
    coverage: dict[str, float] | None = None  #: of the tokens, by `given`
    is_coded: bool = False  #: whether an encoder's codes tie all the languages, in place of glosses

    @classmethod
    def of(cls, dictionary: Any, corpus: Corpus) -> "Bridge":
        plain = cls("none", corpus.langs, corpus.lengths())
        if dictionary is None:
            return replace(plain, kind="auto") if plain.lone_share >= LONE_SHARE else plain
        if isinstance(dictionary, str) and dictionary.lower() in ("auto", "none"):
            return replace(plain, kind=dictionary.lower())
        is_path = isinstance(dictionary, str | os.PathLike)
        is_table = is_frame(dictionary) and not isinstance(dictionary, dict)
        if not (exists(dictionary) if is_path else is_table):
            raise InputError(
                "`dictionary` takes auto, none, a file, a table or a folder of aligned word "
                f"vectors, and {dictionary!s:.200} is none of those. Check the path."
            )
        if len(corpus.langs) < 2:
            raise InputError("A dictionary links languages, and the corpus has only one.")
        if is_path and is_folder(dictionary):
            kind, given = "vectors", lexicon_of_vectors(dictionary, corpus)
        else:
            kind, given = "file", read_lexicon(dictionary, corpus)
        coverage = tell_coverage(given, corpus, name_of(dictionary))
        return replace(plain, kind=kind, given=given, coverage=coverage)

    @property
    def lone_share(self) -> float:
        """Of the tokens, in pairs that lack a language."""
        return float(self.lengths[:, ~self.lengths.all(axis=0)].sum() / self.lengths.sum())

    @property
    def has_contexts(self) -> bool:
        """Whether the lexicon is grown from the words' contexts."""
        return self.kind != "none" and self.lone_share > 0

    @property
    def has_glosses(self) -> bool:
        return self.has_contexts and not (self.is_coded and self.kind == "auto")

    def lambdas(self, given: np.ndarray, has_codes: bool) -> np.ndarray:
        """A lone document is one text with its gloss or its codes, whatever λ the pairs have."""
        is_lone = (self.lengths > 0).sum(axis=0) < 2
        return np.where((self.has_glosses or has_codes) & is_lone, 1.0, given)

    def pairs(self, langs: tuple[str, str]) -> np.ndarray:
        """The rows that have both languages."""
        return np.flatnonzero(self._lengths_in(langs).all(axis=0))

    def is_mostly_paired(self, langs: tuple[str, str]) -> bool:
        lengths = self._lengths_in(langs)
        return bool(2 * lengths[:, lengths.all(axis=0)].sum() > lengths.sum())

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "coverage": self.coverage, "lone_share": self.lone_share}

    def learn(self, client: Client, corpus: Corpus) -> "Lexicons":
        found = Lexicons(self._known(client, corpus), Lexicon({}), Lexicon({}), {})
        contexts = _contexts(client, corpus, self.lengths) if self.has_contexts else {}
        for langs, known in found.sure.scores.items():
            sure, unseen = known, np.zeros(0, int)
            has_few_pairs = len(self.pairs(langs)) < ENOUGH
            if has_few_pairs or not self.is_mostly_paired(langs):
                sure = known.maximum(cluster.call(client, context.sure_cognates, corpus, langs))
                chosen = hold_out(sure, *map(corpus.vocabulary, langs))
                if len(chosen.words) >= min(ENOUGH, len(self.pairs(langs))):  # the better evidence
                    unseen, _ = found.held_out[langs] = chosen
            found.sure.scores[langs] = found.grown.scores[langs] = sure
            if self.has_contexts:
                seen, sides = sparse.without_rows(known, unseen), [contexts[x] for x in langs]
                grown = cluster.call(client, context.grow, corpus, langs, sides, seen, unseen)
                found.glossing.scores[langs] = grown = _with_grown(seen, grown)
                withheld = sure - sparse.without_rows(sure, unseen)
                found.grown.scores[langs] = grown.maximum(withheld)
        return found

    def _known(self, client: Client, corpus: Corpus) -> Lexicon:
        direct, every = Lexicon({}), couples(corpus.langs)
        tables = cluster.gather(client, [from_pairs(client, corpus, langs) for langs in every])
        for langs, learned in zip(every, tables, strict=True):
            direct.scores[langs] = learned.maximum(self.given.scores.get(langs, learned))
        known = direct.through_others()
        if self.lone_share >= LONE_SHARE or self.has_contexts:
            for langs, scores in known.scores.items():
                shared = same_spelling(*(corpus.vocabulary(lang).usual for lang in langs))
                known.scores[langs] = scores.maximum(_SAME_SPELLING * shared)
        return known

    def _lengths_in(self, langs: tuple[str, str]) -> np.ndarray:
        return self.lengths[list(map(self.langs.index, langs))]


@dataclass(frozen=True)
class Lexicons:
    """What is learned of translations before sampling."""

    sure: Lexicon  #: what the dictionary, the pairs and the spellings say
    grown: Lexicon  #: with what contexts add
    glossing: Lexicon  #: as `grown`, but learned without the held-out translations
    held_out: dict[tuple[str, str], Translations]  #: for couples that pairs cannot test

    def reliable(self, langs: tuple[str, str]) -> csr_array:
        """The cells that are sure, and those from contexts that the held-out words vouch for."""
        sure, grown = self.sure.scores[langs], self.grown.scores[langs]
        if langs not in self.glossing.scores or langs not in self.held_out:
            return sure
        least = least_reliable_score(self.glossing.scores[langs], sure, self.held_out[langs].words)
        return sure.maximum(sparse.revalued(grown, grown.data * (grown.data >= least)))

    def for_training(self) -> Lexicon:
        """Without the held-out translations."""
        found = {k: own for k, own in self.sure.scores.items() if k not in self.glossing.scores}
        for langs in found.keys() & self.held_out.keys():
            found[langs] = sparse.without_rows(found[langs], self.held_out[langs].words)
        return Lexicon(found | self.glossing.scores)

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
