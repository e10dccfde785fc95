"""A corpus of some of another's pairs, made without the text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client
from numpy.typing import ArrayLike, NDArray

from dtopics import cluster
from dtopics.corpus import origin
from dtopics.corpus.parts import Part
from dtopics.corpus.tables import Corpus, take_pairs
from dtopics.corpus.writer import Provisional, Recipe, finish
from dtopics.errors import InputError
from dtopics.sampler.documents import Documents
from dtopics.settings import Preparing
from dtopics.storage import Draft, Path, locate


def subset(
    corpus: Corpus,
    rows: ArrayLike,
    out: Path,
    *,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Corpus:
    """Write the pairs at `rows`, in that order, as a corpus of their own.

    Words are pruned and numbered, and bigrams found, from those pairs alone. From the whole corpus
    come the spellings of terms, learned text settings, and the absence of words that `max_df` cut.
    Rising rows are quickest, since each stored part is then read about once.
    Many threads may call this at once with one client.
    """
    return thinned(corpus, _checked(rows, corpus.n_pairs), None, out, client, workers, overwrite)


def thinned(
    corpus: Corpus,
    chosen: np.ndarray,
    present: np.ndarray | None,
    out: Path,
    client: Client | None,
    workers: int | None,
    overwrite: bool,
) -> Corpus:
    """`subset` with only the documents that are `present`, given as (languages, chosen pairs)."""
    if locate(out) == corpus.url:
        raise InputError(f"A subset cannot replace its own corpus. Name a folder other than {out}.")
    made = origin.of_subset(corpus.manifest.get("origin"), chosen if present is None else None)
    recipe = Recipe(corpus.langs, corpus.text, Preparing.of(**corpus.manifest), made)
    runs = np.array_split(chosen, -(-len(chosen) * (len(corpus.parts)) // corpus.n_pairs))
    with Draft(out, "corpus", overwrite) as draft, cluster.connect(client, workers) as client:
        cluster.check_writable(client, draft.folder.url)
        parts = [client.submit(take_pairs, corpus, run, pure=False) for run in runs]
        if present is not None:
            masks = np.array_split(present, len(runs), axis=1)
            parts = client.map(_with_only, parts, masks, pure=False)
        words = {lang: client.submit(_words, corpus, lang, pure=False) for lang in corpus.langs}
        provisional = Provisional(parts, list(map(len, runs)), words)
        provisional.document_columns = corpus.document_columns
        return finish(client, draft, recipe, provisional)


def _checked(rows: ArrayLike, n_pairs: int) -> NDArray[np.int64]:
    chosen = np.asarray(rows)
    if chosen.dtype == bool and chosen.shape == (n_pairs,):
        chosen = np.flatnonzero(chosen)
    if (
        chosen.ndim != 1
        or not len(chosen)
        or chosen.dtype.kind not in "iu"
        or not 0 <= chosen.min() <= chosen.max() < n_pairs
        or len(np.unique(chosen)) < len(chosen)
    ):
        raise InputError(f"A subset needs one or more different rows from 0 to {n_pairs - 1}.")
    return chosen.astype(np.int64)


def _with_only(part: Part, present: np.ndarray) -> Part:
    pairs, sides = part.pairs, {}
    for (lang, (words, starts, segments)), kept in zip(part.sides.items(), present, strict=True):
        ids = np.where(kept.repeat(np.diff(starts)), words, -1)
        sides[lang] = Documents(np.arange(len(words), dtype=np.int32), starts, segments).remap(ids)
        name = f"opening_{lang}"
        openings = pc.if_else(kept, pairs[name], None)
        pairs = pairs.set_column(pairs.column_names.index(name), name, openings)
    return Part(pairs, sides)


def _words(corpus: Corpus, lang: str) -> pa.Table:
    vocabulary = corpus.vocabulary(lang)
    columns = [vocabulary.terms, vocabulary.spellings, vocabulary.variants, vocabulary.phrases]
    return pa.table(columns, ["term", "spelling", "variants", "phrases"])
