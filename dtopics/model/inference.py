"""θ of new documents. `transform`, `infer`, search and the held-out measures all come here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client, Future

from dtopics import cluster, threads
from dtopics.corpus.encoding import Encoded, encode
from dtopics.errors import InputError, notice
from dtopics.lexicon.bags import Bags
from dtopics.model.coupling import Coupling
from dtopics.model.fitted import FittedModel
from dtopics.readers.batch import BATCH_CHARACTERS
from dtopics.sampler.documents import MAX_PAIR_TOKENS, Documents, even_bounds, resegment
from dtopics.settings import Inferring
from dtopics.storage import MemoryFolder

# Less text than this is not worth a thread of its own.
_LEAST_CHARACTERS = 100_000
_UNLINKED = Coupling(value=0.0)

Texts = Mapping[str, pa.Array]


class Inferred(NamedTuple):
    """Arrays whose first two axes are (sides, pairs)."""

    theta: np.ndarray
    known: np.ndarray  # tokens in the vocabulary
    unknown: np.ndarray  # tokens skipped

    def tell_of_blanks(self) -> None:
        if len(blank := np.flatnonzero(self.known.sum(axis=0) == 0)):
            notice(
                f"{len(blank):,} of {self.known.shape[1]:,} rows have no known word and get the "
                f"prior, the first being row {blank[0]}."
            )


@dataclass(frozen=True)
class Inference:
    """A model, and how to fold documents into it. `first` is a batch's first row among all."""

    model: FittedModel
    sweeps: int = Inferring.sweeps
    coupling: Coupling = _UNLINKED

    def of_documents(self, sides: Mapping[str, Documents], first: int = 0) -> np.ndarray:
        """θ as (sides, pairs, topics), of documents by sentence in the model's word ids."""
        model, segmented = self.model, {}
        for lang, side in sides.items():
            if (longest := np.diff(side.starts).max(initial=0)) > MAX_PAIR_TOKENS:
                raise InputError(
                    f"A text has {longest:,} tokens. The limit is {MAX_PAIR_TOKENS:,}, so split it."
                )
            cut = resegment(side, model.sampling.segmentation, model.vocabulary(lang).bigrams)
            segmented[model.language(lang)] = cut
        lambdas = self.coupling.find(model.topics, sides, first)
        # One chain stays in the first mode that it finds, and several average over the modes.
        n_chains = math.isqrt(self.sweeps)
        return model.topics.infer(segmented, lambdas, self.sweeps, n_chains=n_chains)

    def of_batch(self, texts: Texts, first: int = 0) -> Inferred:
        return self._of_encoded({lang: self._encode(texts[lang], lang) for lang in texts}, first)

    def with_bags(self, texts: pa.Array, lang: str) -> tuple[Inferred, Bags]:
        """Of texts in one language, with the words that search and match use beside θ."""
        encoded = self._encode(texts, lang)
        return self._of_encoded({lang: encoded}, 0), Bags.of(*encoded.written)

    def _encode(self, texts: pa.Array, lang: str) -> Encoded:
        return encode(texts, lang, self.model.text, self.model.vocabulary(lang))

    def _of_encoded(self, sides: Mapping[str, Encoded], first: int) -> Inferred:
        theta = self.of_documents({lang: side.known for lang, side in sides.items()}, first)
        known = [np.diff(side.known.starts) for side in sides.values()]
        return Inferred(theta, np.array(known), np.array([s.unknown for s in sides.values()]))

    def of_texts(self, texts: Texts, client: Client | None, workers: int | None) -> Inferred:
        """In batches, on the client's cluster or else on threads, which start at once."""
        self.model.check_tools(texts)
        if client is None:
            cores = cluster.local_cores(workers)
            batches = _batches(texts, cores)
            results = threads.run_with(cores, threads.spread, self.loaded().of_batch, *batches)
        else:
            with cluster.connect(client, workers):
                columns, firsts = _batches(texts, cluster.count_threads(client))
                held = [self.on_workers(client)] * len(columns)
                futures = client.map(Inference.of_batch, held, columns, firsts, pure=False)
                results = cluster.gather(client, futures)
        return Inferred(*(np.concatenate(arrays, axis=1) for arrays in zip(*results, strict=True)))

    def loaded(self) -> "Inference":
        """With all that it needs in memory."""
        _ = self.model.topics, self.model.vocabulary(self.model.langs[0])
        return self

    def on_workers(self, client: Client) -> Future:
        if not isinstance(self.model.folder, MemoryFolder):
            cluster.check_readable(client, self.model.folder.file("topic_word"))
        light = replace(self, model=self.model.for_inference())
        return client.submit(light.loaded, pure=False)


def _batches(texts: Texts, cores: int) -> tuple[list[Texts], list[int]]:
    """Even batches, the same number for each core, and their first rows."""
    lengths = np.sum([pc.binary_length(column) for column in texts.values()], axis=0) + 1
    turns = -(-int(lengths.sum()) // (BATCH_CHARACTERS * cores))
    n_batches = min(turns * cores, int(lengths.sum()) // _LEAST_CHARACTERS, len(lengths))
    bounds = even_bounds(lengths, max(n_batches, 1))
    # Copied, because a pickled slice would carry the whole column.
    spans = pairwise(bounds)
    return [{k: pa.concat_arrays([texts[k][a:b]]) for k in texts} for a, b in spans], bounds[:-1]
