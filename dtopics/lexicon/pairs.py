"""Learning a lexicon from pairs, as Dask tasks: words that translate turn up in the same pairs.

Each word is a vector over the pairs, and two words' cosine says how alike they occur. A pair costs
the product of its sides' distinct words, which is bounded, so the time is linear in the corpus.
"""

import numpy as np
from distributed import Client, Future
from scipy.sparse import csr_array, vstack

from dtopics import cluster
from dtopics.corpus.tables import Corpus
from dtopics.lexicon import sparse
from dtopics.lexicon.candidates import Candidates, as_table, closest_in_part, merged
from dtopics.lexicon.hubness import mutual_margin
from dtopics.lexicon.spellings import whole_and_root
from dtopics.lexicon.table import LEAST_SCORE

#: Only this many of a document's words count, those of the highest tf-idf.
DOCUMENT_WORDS = 300
#: Every task holds both sides, so past this many words a side, an even sample of the pairs serves.
MOST_CELLS = 30_000_000

_TASK_PRODUCTS = 100_000_000
# A word that is in this many pairs has its cosines halved.
_FEW_PAIRS = 2
_COGNATE_BOOST = 1.5


def from_pairs(client: Client, corpus: Corpus, langs: tuple[str, str]) -> Future:
    """Start on one couple's table. How its words are shared out among the tasks changes no bit."""
    sizes = corpus.lengths()[list(map(corpus.language, langs))].clip(max=DOCUMENT_WORDS)
    rows = np.flatnonzero(sizes.all(axis=0))
    if not len(rows):
        return client.submit(
            csr_array, tuple(map(corpus.n_words, langs)), dtype=np.float32, pure=False
        )
    rows = rows[:: -(-sizes[:, rows].sum(axis=1).max() // MOST_CELLS)]
    weights = [client.submit(_idf, corpus, lang, pure=False) for lang in langs]
    sides = []
    for lang, idf in zip(langs, weights, strict=True):
        parts = [
            client.submit(_read, corpus, lang, run, idf, pure=False) for run in corpus.by_part(rows)
        ]
        sides.append(client.submit(_vectors, parts, lang == langs[0], pure=False))
    wanted = -(-int(sizes[:, rows].prod(axis=0).sum()) // _TASK_PRODUCTS)
    n_tasks = max(1, min(wanted, cluster.count_threads(client)))
    parts = [client.submit(closest_in_part, *sides, i, n_tasks, pure=False) for i in range(n_tasks)]
    return client.submit(_scores, corpus, langs, parts, pure=False)


def _idf(corpus: Corpus, lang: str) -> np.ndarray:
    return corpus.vocabulary(lang).idf(corpus.n_pairs)


def _read(corpus: Corpus, lang: str, rows: np.ndarray, idf: np.ndarray) -> csr_array:
    words, starts, _ = corpus.documents_at(lang, rows)
    counts = sparse.word_counts(words, starts, len(idf))
    tf_idf = sparse.revalued(counts, counts.data * idf[counts.indices])
    tf_idf = sparse.heaviest(tf_idf, DOCUMENT_WORDS)
    uses = np.rint(tf_idf.data / idf[tf_idf.indices], dtype=np.float64)
    return sparse.revalued(tf_idf, np.sqrt(1 + np.log(uses)))


def _vectors(parts: list[csr_array], by_word: bool) -> csr_array:
    """The words' vectors, shorter for words in few pairs, as rows or else as columns."""
    weights = vstack(parts, "csr")
    shape, squares = weights.shape, np.zeros(weights.shape[1])
    for part in parts:
        squares += np.bincount(part.indices, part.data**2, shape[1])
    n_pairs = sum(np.bincount(part.indices, minlength=shape[1]) for part in parts)
    factors = np.sqrt(n_pairs / (n_pairs + _FEW_PAIRS) / squares.clip(1e-30)).astype(np.float32)
    weights.data = weights.data * factors[weights.indices]
    return weights.T.tocsr() if by_word else weights


def _scores(corpus: Corpus, langs: tuple[str, str], parts: list[Candidates]) -> csr_array:
    first, second = (corpus.vocabulary(lang).usual for lang in langs)
    cosines = as_table(*merged(parts, (len(first), len(second))))
    (_, ours), (_, theirs) = whole_and_root(first), whole_and_root(second)
    is_cognate = ours[sparse.row_numbers(cosines)] == theirs[cosines.indices]
    boosted = sparse.revalued(cosines, cosines.data * np.where(is_cognate, _COGNATE_BOOST, 1))
    scores = np.minimum(boosted.data, 1) * mutual_margin(boosted)
    return sparse.revalued(boosted, scores * (scores >= LEAST_SCORE))
