"""λ: the ways of giving it, and how it is found for training pairs and for new ones."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Client

from dtopics.corpus.folder import PairFolder
from dtopics.corpus.tables import Corpus
from dtopics.errors import DtopicsError, InputError, notice
from dtopics.readers.lambdas import read_lambdas, read_origin
from dtopics.sampler.agreement import agreement
from dtopics.sampler.documents import Documents
from dtopics.sampler.foldin import FixedTopics
from dtopics.settings import Means, Sampling
from dtopics.storage import Folder, Path, exists
from dtopics.vectors.cosines import Lambdas, cosines, pair_lambdas
from dtopics.vectors.files import is_vectors, vector_files
from dtopics.vectors.terms import TermVectors, term_vectors

#: "auto", "encoder", a number, one per pair, a λ file, a folder of vectors, or `pair_lambdas`.
Given = Path | float | Sequence[float] | np.ndarray | Lambdas | None

LAMBDA_BINS = 20


def histogram(lambdas: np.ndarray) -> np.ndarray:
    """Pairs by their λ, in equal steps from 0 to 1. A step holds its lower edge."""
    # Rounded, since a binary 0.7 is a little under the edge that it stands for.
    steps = np.round(np.asarray(lambdas, np.float64) * LAMBDA_BINS, 5).astype(np.intp)
    return np.bincount(np.minimum(steps, LAMBDA_BINS - 1), minlength=LAMBDA_BINS)


@dataclass(frozen=True, eq=False)
class Coupling:
    """How pairs get their λ. It is stored with a model, so that new pairs get it the same way."""

    kind: Literal["constant", "auto", "vectors", "encoder", "listed"] = "constant"
    value: float = 1.0  #: of every pair, or with vectors, of one that has nothing to compare
    listed: np.ndarray | None = None  #: of the pairs at hand, where it is known already
    vectors: Mapping[str, TermVectors] = field(default_factory=dict)

    @classmethod
    def for_training(
        cls,
        given: Given,
        how: Sampling,
        corpus: Corpus,
        client: Client,
        cosines: np.ndarray | None = None,
    ) -> "Coupling":
        """`cosines` are those between the sides of each pair, if the documents have vectors."""
        if how.uses_lambdas and isinstance(given, str) and given == "encoder":
            return cls(
                "encoder", listed=_of_encoder(cosines if corpus.manifest["vectors"] else None)
            )
        ids = corpus.pairs(columns=["id"])["id"].to_pylist()
        # As in `prepare`, an unnamed index of whole numbers is no id.
        if isinstance(given, pd.Series) and (
            given.index.name or given.index.dtype.kind not in "iu"
        ):
            given = _by_id(given, ids)
        elif how.uses_lambdas and _is_path(given):
            given = _from_path(given, corpus, ids, client)
        coupling = cls._plain("auto" if given is None and how.uses_lambdas else given, how, ids)
        if isinstance(given, Lambdas) and given._origin.get("corpus") == corpus.fingerprint:
            return cls("vectors", given.median, coupling.listed, given._terms)
        return coupling

    def for_new_pairs(self, given: Any, model: Any, ids: Sequence[str], means: Means) -> "Coupling":
        """This, the coupling of a stored model, unless another is given."""
        if given is None and self.kind == "listed":
            notice(
                "The model trained with a list of λ, which says nothing of new pairs, so they get "
                "auto λ. Pass `lambdas` to give them theirs in the same way."
            )
            return Coupling("auto")
        if given is None:
            # New text has only its words, so its sides are compared by their topics.
            return Coupling("auto") if self.kind == "encoder" else self
        if model.sampling.uses_lambdas and _is_path(given):
            if is_vectors(given):
                files = vector_files(given, model.langs).items()
                vectors = {lang: term_vectors(model, lang, url, means) for lang, url in files}
                return Coupling("vectors", float(np.median(model.lambdas)), None, vectors)
            given = read_lambdas(given, ids)
        return self._plain(given, model.sampling, ids)

    def before_training(self, n_pairs: int) -> np.ndarray:
        """`auto` λ stays at 1 until the sampler sets it."""
        return np.full(n_pairs, self.value) if self.listed is None else self.listed

    def find(self, topics: FixedTopics, sides: Mapping[str, Documents], first: int) -> np.ndarray:
        """λ of the new pairs from row `first` on, given as documents in the model's word ids."""
        n_pairs = len(next(iter(sides.values())).starts) - 1
        if self.kind == "auto":
            return agreement(topics, list(sides.values()))
        if self.kind == "vectors":
            return np.nan_to_num(cosines(self.vectors, sides), nan=self.value)
        return self.before_training(first + n_pairs)[first : first + n_pairs]

    def key(self, n_pairs: int) -> str:
        """What a stopped run must share with the one that resumes it."""
        values = self.before_training(n_pairs)
        return "auto" if self.kind == "auto" else hashlib.sha256(values.data).hexdigest()

    def write(self, folder: Folder) -> dict[str, Any]:
        """Store the vectors, a part per language, and give the manifest's entry."""
        for part, (rows, table) in enumerate(self.vectors.values()):
            vectors = pa.FixedSizeListArray.from_arrays(table.ravel(), table.shape[1])
            columns = {"word": np.flatnonzero(rows >= 0).astype(np.int32), "vector": vectors}
            folder.write("coupling", part, pa.table(columns), plain=True)
        return {"kind": self.kind, "value": self.value}

    @classmethod
    def read(cls, model: PairFolder, entry: dict[str, Any]) -> "Coupling":
        vectors = {}
        for part, lang in enumerate(model.langs if entry["kind"] == "vectors" else ()):
            words, table = (c.combine_chunks() for c in model.folder.read("coupling", part).columns)
            rows = np.full(model.n_words(lang), -1, np.int32)
            rows[words.to_numpy()] = np.arange(len(words))
            vectors[lang] = TermVectors(rows, table.flatten().to_numpy().reshape(len(words), -1))
        return cls(**entry, vectors=vectors)

    @classmethod
    def of_values(cls, values: np.ndarray) -> "Coupling":
        if values.size and np.ptp(values) == 0:
            return cls("constant", float(values.flat[0]), values if values.ndim else None)
        return cls("listed", listed=values)

    @classmethod
    def _plain(cls, given: Any, how: Sampling, ids: Sequence[str]) -> "Coupling":
        """From nothing, "auto" or numbers."""
        if given is None:
            return cls()
        if not how.uses_lambdas:
            raise InputError(
                f"{how.model} does not use λ. Leave out `lambdas`, or choose the model "
                f"lambda-{how.model}."
            )
        if isinstance(given, str):
            return cls("auto")
        try:
            values = np.array(given, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"`lambdas` must be numbers or 'auto', not {given!r:.60}.") from None
        if values.shape not in ((), (len(ids),)):
            raise InputError(
                f"`lambdas` has shape {values.shape}, and there are {len(ids):,} pairs. "
                "Give one λ for each, or a single number."
            )
        if len(wrong := np.flatnonzero(~((values >= 0) & (values <= 1)))):
            where = f" for pair number {wrong[0]}" if values.ndim else ""
            raise InputError(f"`lambdas` must be from 0 to 1, not {values.flat[wrong[0]]}{where}.")
        return cls.of_values(values)


def _of_encoder(cosines: np.ndarray | None) -> np.ndarray:
    if cosines is None or np.isnan(cosines).all():
        raise InputError(
            "`lambdas='encoder'` needs pairs, and an `encoder` that knows both of their languages "
            "when the corpus is prepared. Otherwise use `lambdas='auto'`."
        )
    return np.nan_to_num(cosines, nan=float(np.nanmedian(cosines)))


def _is_path(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike) or given == "auto":
        return False
    if not exists(given):
        raise InputError(
            "`lambdas` takes auto, encoder, a number from 0 to 1, a λ file or a folder of vectors, "
            f"and {given} does not exist."
        )
    return True


def _from_path(path: Any, corpus: Corpus, ids: list[str], client: Client) -> Given:
    if is_vectors(path):
        return pair_lambdas(corpus, path, client=client)
    values, origin = read_lambdas(path, ids), read_origin(path)
    # If the file was made from vectors that still give its values, they can serve new pairs.
    if origin.get("corpus") == corpus.fingerprint:
        with suppress(DtopicsError):
            means: Any = origin["means"]
            again = pair_lambdas(corpus, origin["vectors"], means=means, client=client)
            if np.array_equal(again.values, values):
                return again
    return values


def _by_id(given: pd.Series, ids: list[str]) -> np.ndarray:
    named = given.set_axis(given.index.map(str))
    if not named.index.is_unique or not pd.Index(ids).isin(named.index).all():
        raise InputError(
            "A Series of λ goes by its index, which must hold each pair's id once. "
            "To go by position, pass its .to_numpy()."
        )
    return named[ids].to_numpy()
