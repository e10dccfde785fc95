"""A fitted model's tables, on disk or in memory. Each is read when it is first needed.

A model holds counts and a vocabulary. Its documents are in its corpus, which it finds by a relative
path. Reading a model loads neither Dask nor Numba, so what needs them is imported where it is used.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from dtopics.corpus.folder import PairFolder
from dtopics.corpus.tables import Corpus, Labels
from dtopics.corpus.vocabulary import Vocabulary
from dtopics.errors import InputError, notice
from dtopics.lexicon.bags import Bags, summed
from dtopics.lexicon.sparse import revalued, row_numbers
from dtopics.lexicon.table import Lexicon
from dtopics.model import publishing
from dtopics.model.alignment import Alignment, explain, weakest
from dtopics.model.names import Names
from dtopics.readers.names import Naming, read_names
from dtopics.sampler.documents import Documents
from dtopics.sampler.estimates import Priors, mixture
from dtopics.sampler.words import best_words, filled
from dtopics.settings import Listing, Sampling
from dtopics.storage import Draft, MemoryFolder, Path, amend, link_to, open_folder

if TYPE_CHECKING:
    from dtopics.model.coupling import Coupling
    from dtopics.sampler.foldin import FixedTopics

#: θ is made or read about this many numbers at a time.
BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(PairFolder):
    #: Its corpus, where that is at hand. Otherwise the manifest says where to look.
    given_corpus: Corpus | None = None

    @classmethod
    def open(cls, path: Path) -> "FittedModel":
        return cls(*open_folder(path, "model"))

    def with_corpus(self, corpus: Corpus | Path | None) -> "FittedModel":
        """With its corpus at another place than the manifest says, if one is given."""
        if corpus is None:
            return self
        return replace(self, given_corpus=publishing.checked_corpus(self, corpus))

    def save(self, path: Path, overwrite: bool) -> "FittedModel":
        """Write a copy, which leads to the same corpus."""
        tables = [("topic_word", 0), ("history", 0), *self._lexicon_files]
        tables += product(("assignments", "lambdas", "doc_topics"), self.parts)
        if self.manifest["coupling"]["kind"] == "vectors":
            tables += product(["coupling"], range(len(self.langs)))
        with Draft(path, "model", overwrite) as draft:
            self.folder.copy_to(draft.folder, tables)
            publishing.write_words(draft.folder, self, self.sampling)
            if self.has_corpus:
                place = publishing.with_own_folder(self.corpus, draft.folder.url, overwrite).url
            else:
                place = publishing.expected_place(self)
            link = link_to(place, draft.folder.url)
            manifest = draft.commit(self.manifest | {"corpus_path": link})
        return FittedModel(draft.folder, manifest)

    def for_inference(self) -> "FittedModel":
        """The model with nothing of its training pairs, to send to workers."""
        tables = product(("vocabulary", "bigrams", "topic_word"), [0])
        return FittedModel(self.folder.only(*tables, *self._lexicon_files), self.manifest)

    # How it was trained

    @property
    def sampling(self) -> Sampling:
        return Sampling(**Sampling.among(self.manifest["run"]))

    @property
    def n_topics(self) -> int:
        return int(self.manifest["run"]["n_topics"])

    @property
    def priors(self) -> Priors:
        return Priors(*(np.array(self.manifest[name], np.float64) for name in Priors._fields))

    @property
    def had_glosses(self) -> bool:
        return "dictionary" in self.manifest["run"]

    @cached_property
    def coupling(self) -> "Coupling":
        from dtopics.model.coupling import Coupling

        return Coupling.read(self, self.manifest["coupling"])

    # Its languages

    def vocabulary(self, lang: str) -> Vocabulary:
        return self._vocabularies[self.language(lang)]

    def ids_of(self, other: Vocabulary) -> np.ndarray:
        """This model's id of each word of another vocabulary, or -1."""
        own = self.vocabulary(other.lang)
        by_term = own.ids(other.terms)
        # Another stemmer, or none, gives a spelling another term.
        return np.where(by_term >= 0, by_term, own.find(other.spellings, self.text))

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.read(self, self.manifest["lexicon"])

    @cached_property
    def alignments(self) -> list[Alignment]:
        """Of each couple of languages that was tested."""
        return list(map(Alignment.from_json, self.manifest["alignment"]))

    def alignment(self, *langs: str) -> Alignment | None:
        """The weakest that was tested, among these languages or among all."""
        return weakest(self.alignments, langs or self.langs)

    def unaligned(self, *langs: str) -> str | None:
        """Unless the topics are shown to be aligned, a message that says what would help."""
        among = [each for each in self.alignments if set(each.langs) <= set(langs or self.langs)]
        doubtful = [each for each in among if not each.aligned]
        return explain(doubtful, self.manifest["bridge"]["kind"]) if doubtful else None

    def tell_if_unaligned(self, *langs: str) -> None:
        if problem := self.unaligned(*langs):
            notice(problem)

    # Its topics

    def word_topics(self, lang: str) -> csr_array:
        """Ψ of a language as int64 (words, topics), summed over the model's samples."""
        return self._word_topics[self.language(lang)].astype(np.int64)

    @cached_property
    def topic_totals(self) -> np.ndarray:
        """Ψ[k], as int64 (languages, topics)."""
        return np.array([table.sum(axis=0, dtype=np.int64) for table in self._word_topics])

    def smoothing(self, lang: str) -> tuple[float, np.ndarray]:
        """(b, m) such that φ[k,w] = (Ψ[w,k] + b) / m[k]."""
        language = self.language(lang)
        beta = float(self.priors.beta[language]) * self.manifest["samples"]
        return beta, self.topic_totals[language] + beta * self.n_words(lang)

    @cached_property
    def topics(self) -> "FixedTopics":
        """Ψ and the priors, as the kernels of inference take them."""
        from dtopics.sampler.foldin import FixedTopics

        tables, samples = self._read_word_topics(), self.manifest["samples"]
        return FixedTopics.of(tables, self.priors, self.sampling.seed, samples)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of Ψ and the terms, so the same for two models only if their topics are."""
        terms = [[lang, self.vocabulary(lang).terms] for lang in self.langs]
        digest = hashlib.sha256(json.dumps([self.n_topics, terms]).encode())
        table = vstack(self._word_topics, "csr")
        for column in (row_numbers(table), table.indices, table.data):
            digest.update(column.astype("<u4").data)
        return digest.hexdigest()

    @cached_property
    def names(self) -> Names:
        return Names.of(self.n_topics, self.manifest["names"])

    def named(self, source: Naming) -> "FittedModel":
        """With other names, which are written to its folder if it has one."""
        names = Names(tuple(read_names(source, self.n_topics)))
        if isinstance(source, Mapping):  # it speaks only of the names of its own topics
            given = {int(float(topic)) for topic in source}
            both = zip(self.names.entries, names.entries, strict=True)
            names = Names(
                tuple(a._replace(name=b.name) if a.topic in given else a for a, b in both)
            )
        names.check()
        changes = {"names": names.to_json()}
        if not isinstance(self.folder, MemoryFolder):
            amend(self.folder, changes)
        names.tell_what_is_undone(self.names)
        return replace(self, manifest=self.manifest | changes)

    def top_ids(self, lang: str, listing: Listing, shown: bool = False) -> list[list[int]]:
        """The best words of every topic, or of each of `names.shown` with those merged into it."""
        table = self.word_topics(lang)
        totals, n = table.sum(axis=1), min(listing.n, self.n_words(lang))
        best = best_words(self.names.fold(table) if shown else table, totals, n, listing.relevance)
        return [filled(words, n, len(totals)) for words in best]

    def top_words(self, lang: str, listing: Listing, shown: bool = False) -> list[list[str]]:
        spellings = self.vocabulary(lang).spellings
        return [[spellings[word] for word in top] for top in self.top_ids(lang, listing, shown)]

    # The counts of its training pairs, by part

    @property
    def lambdas(self) -> np.ndarray:
        return np.concatenate(list(map(self.part_lambdas, self.parts)))

    def part_lambdas(self, part: int) -> np.ndarray:
        values = np.array(self.folder.read("lambdas", part, ["lambda"])["lambda"])
        if not ((values >= 0) & (values <= 1)).all():
            raise self.folder.damaged("lambdas", part)
        return values

    def pair_counts(self, lang: str, part: int) -> csr_array:
        """Ω of one part's documents, as sparse float64 (pairs, topics)."""
        self.language(lang)
        table = self.folder.read("doc_topics", part, [f"topics_{lang}", f"counts_{lang}"])
        topics, counts = (column.combine_chunks() for column in table.columns)
        columns = np.array(topics.flatten(), np.int32)
        if not (columns < self.n_topics).all():
            raise self.folder.damaged("doc_topics", part)
        means = counts.flatten().to_numpy() / self.manifest["samples"]
        return csr_array((means, columns, topics.offsets.to_numpy()), (len(table), self.n_topics))

    def doc_topics(
        self, lang: str, parts: Sequence[int] = (), linked: bool = True
    ) -> Iterator[np.ndarray]:
        """θ of the training documents, in blocks: of all parts, or of these.

        Unlinked, it is Ω + α, which leaves out the counts of the pair's other documents.
        """
        langs, size = self.langs if linked else [lang], max(1, BLOCK_CELLS // self.n_topics)
        for part in parts or self.parts:
            sides = [self.pair_counts(each, part) for each in langs]
            lambdas = self.part_lambdas(part)
            for rows in (slice(start, start + size) for start in range(0, len(lambdas), size)):
                counts = np.array([side[rows].toarray() for side in sides])
                yield mixture(counts, langs.index(lang), lambdas[rows], self.priors.alpha)

    def token_topics(self, lang: str, part: int) -> pa.Array:
        """For each of one part's documents, the list of its tokens' topics."""
        self.language(lang)
        return self.folder.read("assignments", part, [f"topics_{lang}"])[0].combine_chunks()

    # Its documents, which are in its corpus

    @cached_property
    def corpus(self) -> Corpus:
        """Raises an `InputError` that says how to point to it, if it is not to be found."""
        return self.given_corpus or publishing.find_corpus(self)

    @property
    def has_corpus(self) -> bool:
        try:
            return self.corpus is not None
        except InputError:
            return False

    def lengths(self, lang: str) -> np.ndarray:
        """The tokens of each training document."""
        self.language(lang)
        return self.corpus.pairs(columns=[f"tokens_{lang}"])[0].to_numpy()

    def labels(self, lang: str, part: int) -> Labels:
        return self.corpus.labels(lang, *self.part_bounds[part : part + 2])

    def documents(self, lang: str, part: int) -> Documents:
        """One part's training documents, by token."""
        start, stop = self.part_bounds[part : part + 2]
        return self.corpus.documents(lang, start, stop, "token")

    def bags(self, lang: str, part: int) -> Bags:
        """One part's training documents. Their rare words come from their openings alone."""
        vocabulary, openings = self.vocabulary(lang), self.labels(lang, part).openings
        counts, spellings = Bags.of_texts(openings, vocabulary, self.text)
        is_rare = vocabulary.find(spellings.to_pylist(), self.text) < 0
        rare = Bags(revalued(counts, counts.data * is_rare[counts.indices]), spellings)
        return summed(Bags.of(self.documents(lang, part), vocabulary.usual), rare)

    @property
    def _lexicon_files(self) -> list[tuple[str, int]]:
        return [("lexicon", part) for part in range(len(self.manifest["lexicon"]))]

    @cached_property
    def _vocabularies(self) -> list[Vocabulary]:
        return [PairFolder.vocabulary(self, lang) for lang in self.langs]

    @cached_property
    def _word_topics(self) -> list[csr_array]:
        return self._read_word_topics()

    def _read_word_topics(self) -> list[csr_array]:
        """Each language's Ψ as int32 (words, topics), checked so that a kernel may trust it."""
        table, tables = self.folder.read("topic_word"), []
        languages = table["language"].cast(pa.string())
        for lang in self.langs:
            own = table.filter(pc.equal(languages, lang))
            words, topics, counts = (np.array(own[name]) for name in ("word", "topic", "count"))
            if not (
                ((words >= 0) & (words < self.n_words(lang))).all()
                and ((topics >= 0) & (topics < self.n_topics) & (counts > 0)).all()
                and (np.diff(words.astype(np.int64) * self.n_topics + topics) > 0).all()
            ):
                raise self.folder.damaged("topic_word")
            starts = words.searchsorted(np.arange(self.n_words(lang) + 1))
            cells = counts.astype(np.int32), topics.astype(np.int32), starts
            tables.append(csr_array(cells, (self.n_words(lang), self.n_topics)))
        sizes = sum(each.nnz for each in tables), *map(len, self.priors)
        if sizes != (len(table), self.n_topics, len(self.langs)):
            raise self.folder.damaged("topic_word")
        return tables
