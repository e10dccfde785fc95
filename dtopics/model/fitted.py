"""A fitted model's tables, on disk or in memory. Each is read when first needed."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dtopics.corpus.folder import PairFolder
from dtopics.corpus.parts import from_lists
from dtopics.corpus.vocabulary import Vocabulary
from dtopics.errors import notice
from dtopics.kernels.counts import Counts
from dtopics.lexicon.bags import Bags, summed
from dtopics.lexicon.sparse import revalued
from dtopics.lexicon.table import LONE_SHARE, Lexicon
from dtopics.model.alignment import Alignment, explain, weakest
from dtopics.model.coupling import Coupling
from dtopics.model.names import Names
from dtopics.readers.names import Naming, read_names
from dtopics.sampler.documents import Documents
from dtopics.sampler.foldin import FixedTopics, mixture
from dtopics.sampler.state import Priors, Shape, Snapshot
from dtopics.sampler.words import best_words, filled
from dtopics.settings import Listing, Sampling
from dtopics.storage import Draft, MemoryFolder, Path, amend, open_folder

#: θ is made or read about this many numbers at a time.
BLOCK_CELLS = 2**20

_WHOLE_TABLES = [(table, 0) for table in ("vocabulary", "bigrams", "topic_word", "history")]
_PAIR_TABLES = ("assignments", "lambdas", "pairs", "doc_topics")
_KEYS = ("langs", "sweeps", "run", "part_bounds", "alpha", "beta", "text", "n_words", "samples")


class FittedModel(PairFolder):
    @classmethod
    def open(cls, path: Path) -> "FittedModel":
        return cls(*open_folder(path, "model", _KEYS))

    def copy_to(self, path: Path, overwrite: bool) -> "FittedModel":
        files = [(table, part) for table in _PAIR_TABLES for part in self.parts]
        files += [("coupling", part) for part in range(len(self.coupling.vectors))]
        files += self._lexicon_files
        with Draft(path, "model", overwrite) as draft:
            for table, part in _WHOLE_TABLES + files:
                draft.folder.write_bytes(table, part, self.folder.read_bytes(table, part))
            manifest = draft.commit(self.manifest)
        return FittedModel(draft.folder, manifest)

    def for_inference(self) -> "FittedModel":
        """The model without its training pairs, to send to workers."""
        return replace(self, folder=self.folder.only(*_WHOLE_TABLES, *self._lexicon_files))

    @property
    def _lexicon_files(self) -> list[tuple[str, int]]:
        return [("lexicon", part) for part in range(len(self.manifest.get("lexicon", ())))]

    @property
    def sampling(self) -> Sampling:
        return Sampling(**Sampling.among(self.manifest["run"]))

    @property
    def sweep(self) -> int:
        return int(self.manifest["sweeps"])

    @property
    def priors(self) -> Priors:
        return Priors(*(np.array(self.manifest[name], np.float64) for name in Priors._fields))

    @property
    def warm_sweeps(self) -> int:
        """Those before sweep 1. A run that began in format 1 had none."""
        return int(self.manifest.get("warm_sweeps", 0))

    @property
    def had_glosses(self) -> bool:
        return "dictionary" in self.manifest["run"]

    def alignment(self, *langs: str) -> Alignment | None:
        """A model's weakest, among these languages or all. Format 1 did not measure it."""
        found = list(map(Alignment.from_json, self.manifest.get("alignment", ())))
        return weakest(found, langs or self.langs)

    def unaligned(self, *langs: str) -> str | None:
        """If a model's topics are not aligned: that, why, and what would help."""
        if (found := self.alignment(*langs)) is None or found.aligned:
            return None
        bridge = self.manifest["bridge"]
        return explain(found, bridge["kind"], bridge["lone_share"] < LONE_SHARE)

    def tell_if_unaligned(self, *langs: str) -> None:
        if problem := self.unaligned(*langs):
            notice(problem)

    @property
    def shape(self) -> Shape:
        return Shape(self.sampling.n_topics, tuple(self.manifest["n_words"]))

    @property
    def is_of_format_1(self) -> bool:
        """Whether it was trained by such a release, even if it has been saved again since."""
        return "coupling" not in self.manifest

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.read(self, self.manifest.get("lexicon", []))

    @property
    def lambdas(self) -> np.ndarray:
        return np.concatenate(list(map(self.part_lambdas, self.parts)))

    def part_lambdas(self, part: int) -> np.ndarray:
        values = np.array(self.folder.read("lambdas", part, ["lambda"])["lambda"])
        if not ((values >= 0) & (values <= 1)).all():
            raise self.folder.damaged("lambdas", part)
        return values

    @cached_property
    def coupling(self) -> Coupling:
        if not self.is_of_format_1:
            return Coupling.read(self, self.manifest["coupling"])
        # Format 1 kept only the values, and whether they were auto.
        if self.manifest["run"]["lambdas"] == "auto":
            return Coupling("auto")
        return replace(Coupling.of_values(self.lambdas), listed=None)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of Ψ and the terms, so the same for two models only if their topics are."""
        terms = [[lang, self.vocabulary(lang).terms] for lang in self.langs]
        digest = hashlib.sha256(json.dumps([self.shape.n_topics, terms]).encode())
        cells, counts = self.topics.snapshot.topic_word
        for column in (*np.divmod(cells, self.shape.width), counts):
            digest.update(column.astype("<u4").data)
        return digest.hexdigest()

    def is_known_as(self, fingerprint: str) -> bool:
        """Format 1 named a model by a hash of its settings. It holds where they fix the counts."""
        deciding = [self.manifest[key] for key in ("run", "sweeps", "average")]
        former = hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()
        if fingerprint != former:
            return fingerprint == self.fingerprint
        how = self.sampling
        fixed = how.sync_every == 1 and not (how.optimize_priors and how.uses_lambdas)
        return self.is_of_format_1 or (fixed and not self.warm_sweeps)

    def vocabulary(self, lang: str) -> Vocabulary:
        return self._vocabularies[self.language(lang)]

    def ids_of(self, other: Vocabulary) -> np.ndarray:
        """This model's id of each word of another vocabulary, or -1."""
        own = self.vocabulary(other.lang)
        by_term = own.ids(other.terms)
        # Another stemmer, or none, gives a spelling another term.
        return np.where(by_term >= 0, by_term, own.find(other.spellings, self.text))

    @cached_property
    def _vocabularies(self) -> list[Vocabulary]:
        return [PairFolder.vocabulary(self, lang) for lang in self.langs]

    @cached_property
    def topics(self) -> FixedTopics:
        """Ψ and the priors, checked so that a kernel may trust them."""
        table, shape, priors = self.folder.read("topic_word"), self.shape, self.priors
        codes = table["language"].combine_chunks().dictionary_encode()
        languages = np.array([self.language(lang) for lang in codes.dictionary.to_pylist()], int)
        languages = languages[codes.indices.to_numpy()]
        words, topics, counts = (np.array(table[c], np.int64) for c in ("word", "topic", "count"))
        cells = (np.cumsum([0, *shape.n_words])[languages] + words) * shape.width + topics
        if not (
            ((words >= 0) & (words < np.take(shape.n_words, languages))).all()
            and ((topics >= 0) & (topics < shape.n_topics) & (counts > 0)).all()
            and (np.diff(cells) > 0).all()
            and (len(priors.alpha), len(priors.beta)) == (shape.n_topics, len(shape.n_words))
        ):
            raise self.folder.damaged("topic_word")
        snapshot = Snapshot.of(shape, Counts(cells.astype(np.uint32), counts.astype(np.int32)))
        return FixedTopics(snapshot, priors, self.sampling.seed, self.manifest["samples"])

    @cached_property
    def names(self) -> Names:
        return Names.of(self.shape.n_topics, self.manifest.get("names", ()))

    def named(self, source: Naming) -> "FittedModel":
        """With other names, which are written to its folder if it has one."""
        names = Names(tuple(read_names(source, self.shape.n_topics)))
        names.check()
        changes = {"names": names.to_json()}
        if isinstance(self.folder, MemoryFolder):
            named = FittedModel(self.folder, self.manifest | changes)
        else:
            named = FittedModel(self.folder, amend(self.folder, changes))
        names.tell_what_is_undone(self.names)
        return named

    def word_topics(self, lang: str) -> csr_array:
        """Ψ of a language as int64 (words, topics), summed over the model's samples."""
        return self.topics.snapshot.word_topics(self.language(lang), np.int64)

    def top_ids(self, lang: str, listing: Listing, shown: bool = False) -> list[list[int]]:
        """The best words of every topic, or of each of `names.shown` with those merged into it."""
        table = self.word_topics(lang)
        totals, n = table.sum(axis=1), min(listing.n, self.n_words(lang))
        best = best_words(self.names.fold(table) if shown else table, totals, n, listing.relevance)
        return [filled(words, n, len(totals)) for words in best]

    def top_words(self, lang: str, listing: Listing, shown: bool = False) -> list[list[str]]:
        spellings = self.vocabulary(lang).spellings
        return [[spellings[word] for word in top] for top in self.top_ids(lang, listing, shown)]

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """A table with a row per pair: pairs, lambdas, doc_topics or assignments."""
        return pa.concat_tables(self.folder.read(name, part, columns) for part in self.parts)

    def lengths(self, lang: str) -> np.ndarray:
        """The tokens of each training document."""
        self.language(lang)
        return self.table("pairs", [f"tokens_{lang}"])[0].to_numpy()

    def pair_counts(self, lang: str, part: int) -> csr_array:
        """Ω of one part's documents, as sparse float64 (pairs, topics)."""
        self.language(lang)
        table = self.folder.read("doc_topics", part, [f"topics_{lang}", f"counts_{lang}"])
        topics, counts = (column.combine_chunks() for column in table.columns)
        columns = np.array(topics.flatten(), np.int32)
        if not (columns < self.sampling.n_topics).all():
            raise self.folder.damaged("doc_topics", part)
        means = counts.flatten().to_numpy() / self.manifest["samples"]
        size = (len(table), self.sampling.n_topics)
        return csr_array((means, columns, topics.offsets.to_numpy()), size)

    def documents(self, lang: str, part: int) -> Documents:
        """One part's training documents, by token."""
        self.language(lang)
        words = self.folder.read("assignments", part, [f"words_{lang}"])[0]
        documents = from_lists(words, None)
        if not documents.is_sound(self.n_words(lang)):
            raise self.folder.damaged("assignments", part)
        return documents

    def bags(self, lang: str, part: int) -> Bags:
        """One part's training documents. Of their rare words, only the openings' are left."""
        vocabulary, openings = self.vocabulary(lang), self.labels(lang, part).openings
        counts, spellings = Bags.of_texts(openings, lang, self.text)
        is_rare = vocabulary.find(spellings.to_pylist(), self.text) < 0
        rare = Bags(revalued(counts, counts.data * is_rare[counts.indices]), spellings)
        return summed(Bags.of(self.documents(lang, part), vocabulary.usual), rare)

    def doc_topics(
        self, lang: str, parts: Sequence[int] = (), linked: bool = True
    ) -> Iterator[np.ndarray]:
        """θ of the training documents, in blocks: of all parts, or of these.

        Unlinked, it is Ω + α, which leaves out the counts of the pair's other documents.
        """
        langs, size = self.langs if linked else [lang], max(1, BLOCK_CELLS // self.shape.n_topics)
        for part in parts or self.parts:
            sides = [self.pair_counts(each, part) for each in langs]
            lambdas = self.part_lambdas(part)
            for rows in (slice(start, start + size) for start in range(0, len(lambdas), size)):
                counts = np.array([side[rows].toarray() for side in sides])
                yield mixture(counts, langs.index(lang), lambdas[rows], self.priors.alpha)
