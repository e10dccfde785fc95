"""A corpus of some of another's pairs, made without the text."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client
from numpy.typing import ArrayLike, NDArray

from dtopics import cluster
from dtopics.corpus import origin
from dtopics.corpus.parts import Part
from dtopics.corpus.tables import Corpus, on_disk, open_corpus, take_pairs, take_texts, take_vectors
from dtopics.corpus.vectors.table import DocumentVectors, Written, describe, write_part
from dtopics.corpus.writer import Provisional, Recipe, finish
from dtopics.errors import InputError
from dtopics.sampler.documents import Documents
from dtopics.settings import Preparing
from dtopics.storage import Draft, Folder, Path, locate


def subset(
    corpus: Corpus | Path,
    rows: ArrayLike | str,
    out: Path,
    *,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Corpus:
    """Write some of a corpus's pairs as a corpus of their own.

    Words are pruned and numbered, and bigrams found, from those pairs alone. Three things come from
    the whole corpus: the spellings of terms, the text settings that were learned from it, and the
    absence of words that `max_df` removed.

    Parameters
    ----------
    rows
        The pairs to keep, counted from 0, in their new order: numbers, a mask, or text such as
        ``"0-99,120"``. Rising rows are quickest.

    Examples
    --------
    >>> dtopics.subset(corpus, "0-39", "part").n_pairs
    40
    """
    with on_disk(open_corpus(corpus)) as whole:
        chosen = _checked(rows, whole.n_pairs)
        return thinned(whole, chosen, None, out, client, workers, overwrite)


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
    made = origin.of_subset(corpus.manifest["origin"], chosen if present is None else None)
    recipe = Recipe(corpus.langs, corpus.text, Preparing.of(**corpus.manifest), made)
    runs = np.array_split(chosen, -(-len(chosen) * (len(corpus.parts)) // corpus.n_pairs))
    with Draft(out, "corpus", overwrite) as draft, cluster.connect(client, workers) as client:
        cluster.check_writable(client, draft.folder.url)
        shape = len(corpus.langs), len(chosen)
        masks = np.array_split(np.ones(shape, bool) if present is None else present, len(runs), 1)
        take = partial(_take_part, corpus, draft.folder)
        parts = client.map(take, range(len(runs)), runs, masks, pure=False)
        words = {lang: client.submit(_words, corpus, lang, pure=False) for lang in corpus.langs}
        provisional = Provisional(parts, list(map(len, runs)), words)
        provisional.document_columns = corpus.manifest["document_columns"]
        provisional.orders = corpus.manifest["orders"]
        provisional.whole_texts = corpus.manifest["whole_texts"]
        if entry := corpus.manifest["vectors"]:
            copy = partial(_copy_vectors, corpus, draft.folder)
            written = client.map(copy, range(len(runs)), runs, masks, pure=False)
            provisional.vectors = describe(cluster.gather(client, written), corpus.langs, entry)
        return finish(client, draft, recipe, provisional)


def _checked(rows: ArrayLike | str, n_pairs: int) -> NDArray[np.int64]:
    chosen = origin.read_rows(rows, n_pairs) if isinstance(rows, str) else np.asarray(rows)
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


def _take_part(
    corpus: Corpus, folder: Folder, number: int, rows: np.ndarray, present: np.ndarray
) -> Part:
    """One part of the subset. Its texts are written at once."""
    texts = {
        lang: pc.if_else(kept, take_texts(corpus, lang, rows), None).cast(pa.large_string())
        for lang, kept in zip(corpus.langs, present, strict=True)
    }
    folder.write("texts", number, pa.table(texts), plain=True)
    part = take_pairs(corpus, rows)
    return part if present.all() else _with_only(part, present)


def _copy_vectors(
    corpus: Corpus, folder: Folder, number: int, rows: np.ndarray, present: np.ndarray
) -> Written:
    sides = {}
    for lang, kept in zip(corpus.langs, present, strict=True):
        own = take_vectors(corpus, lang, np.sort(rows[kept]))
        places = np.flatnonzero(np.isin(rows, own.rows))
        sides[lang] = DocumentVectors(places, own.vectors[own.rows.searchsorted(rows[places])])
    return write_part(folder, number, sides)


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
