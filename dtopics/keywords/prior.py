"""From keywords to counts that the sampler finds in its topics before any token.

A prior on the keywords alone lets a topic drift to whatever else it can explain. So the documents
that have a topic's keywords lend it the words that they use more than others do. Their pairs'
other sides and their codes count as words too, which carries the topic into the other languages.
"""

import hashlib
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, hstack

from dtopics.corpus.sample import scattered
from dtopics.corpus.tables import Corpus, take_documents
from dtopics.kernels.counts import Counts
from dtopics.keywords.patterns import Index, Keywords, Pattern
from dtopics.lexicon import sparse
from dtopics.lexicon.table import Lexicon
from dtopics.sampler.codes import Codes
from dtopics.sampler.documents import Documents
from dtopics.sampler.state import KeywordPrior, Shape

#: The prior is learned from evenly scattered pairs of about this many tokens.
SAMPLE_TOKENS = 10_000_000

# The weight of a lent word's excess, against the tokens of the mean document. Long documents would
# otherwise regroup the words as they please.
_LENGTHS, _LENT_WEIGHTS = (15, 150), (2, 6)
_OWN_WEIGHT = 2
# Of the pairs with no keyword, this share is lent to the topic whose words they have most. But a
# topic gets at most so many times as many as have its keywords.
_GUESSED, _MOST_GUESSED = 0.6, 2
# Codes would let a free topic take a whole subject from the keywords. So among the codes it gets
# this ballast, times the square of the share that is lent.
_FREE_BALLAST = 2
_LEAST_TRANSLATION = 0.2
# A topic's ballast, against the tokens of the pairs that are lent to it. Both are in even shares
# of all the tokens.
_LENT_SHARES, _BALLAST = (0, 0.15, 1.25), (5, 0.55, 0)


class Seeded(NamedTuple):
    prior: KeywordPrior
    uses: np.ndarray  #: of each of the user's patterns
    words: dict[str, list[list[int]]]  #: by language and topic, those of keywords that were seen
    lent: dict[str, list[float]]  #: by language and topic, the share of the tokens in its pairs
    names: list[str]
    claimed: np.ndarray  #: of each code's tokens, the share that is in lent pairs

    @property
    def key(self) -> str:
        """What a stopped run must share with the one that resumes it."""
        arrays = *self.prior.counts, self.prior.ballast
        data = b"".join(each.astype("<i8").tobytes() for each in arrays)
        return hashlib.sha256(data + repr(self.names).encode()).hexdigest()


def learn_prior(
    corpus: Corpus, keywords: Keywords, lexicon: Lexicon, codes: Codes | None, shape: Shape
) -> Seeded:
    scale = max(sum(map(corpus.n_tokens, corpus.langs)) / SAMPLE_TOKENS, 1)
    rows = np.flatnonzero(scattered(np.arange(corpus.n_pairs)) < 1 / scale)
    sides = [take_documents(corpus, lang, rows) for lang in corpus.langs]
    sides += [codes._replace(nearest=codes.nearest[rows]).side(sides)] if codes else []
    patterns = keywords.patterns + _translated(keywords, lexicon, corpus.langs)
    hits, own, uses = _occurrences(patterns, sides, corpus.langs, shape, len(keywords.names))
    tables = (
        sparse.word_counts(*side[:2], n) for side, n in zip(sides, shape.n_words, strict=True)
    )
    counts = hstack(list(tables), "csr").astype(np.float64)
    languages = np.arange(len(sides)).repeat(shape.n_words)

    labels = sparse.shares(hits * hits)
    labels += _guessed(counts, labels, _excess(counts, labels, languages))
    excess = _excess(counts, labels, languages)
    lengths = np.array([np.diff(side.starts) for side in sides[: len(corpus.langs)]])
    weight = np.interp(lengths.sum() / np.count_nonzero(lengths), _LENGTHS, _LENT_WEIGHTS)
    prior = _as_counts(scale * (weight * excess + _OWN_WEIGHT * own), shape)
    sizes, tokens = counts.sum(axis=1), scale * np.array([len(side.words) for side in sides])
    ballast = _ballast(sizes @ labels / sizes.sum(), tokens, shape, bool(codes))

    words, lent, seen = {}, {}, own.tocsc()
    for i, lang in enumerate(corpus.langs):
        lent[lang] = (lengths[i] @ labels / max(lengths[i].sum(), 1)).round(5).tolist()
        block = seen[shape.first_row(i) : shape.first_row(i + 1)]
        words[lang] = [sorted(ids.tolist()) for ids in np.split(block.indices, block.indptr[1:-1])]
    coded = counts[:, shape.first_row(len(corpus.langs)) :]
    claimed = labels.sum(axis=1) @ coded / coded.sum(axis=0).clip(1)
    given = uses[: len(keywords.patterns)]
    return Seeded(KeywordPrior(prior, ballast), given, words, lent, keywords.names, claimed)


def _as_counts(table: csr_array, shape: Shape) -> Counts:
    filled = table.tocoo()
    cells, values = filled.row.astype(np.int64) * shape.width + filled.col, np.rint(filled.data)
    order = np.argsort(cells)
    order = order[values[order] > 0]
    return Counts(cells[order].astype(np.uint32), values[order].astype(np.int32))


def _ballast(lent: np.ndarray, tokens: np.ndarray, shape: Shape, has_codes: bool) -> np.ndarray:
    """From each keyword topic's share of the tokens, and each language's number of them."""
    even, found = tokens / shape.n_topics, np.zeros((len(tokens), shape.width), np.int64)
    found[:, : len(lent)] = np.outer(even, np.interp(lent * shape.n_topics, _LENT_SHARES, _BALLAST))
    if has_codes:
        found[-1, len(lent) : shape.n_topics] = even[-1] * _FREE_BALLAST * lent.sum() ** 2
    return found


def _translated(keywords: Keywords, lexicon: Lexicon, langs: list[str]) -> list[Pattern]:
    """For a topic with no keyword in a language, the likely translations of its single words."""
    found, given = [], {(each.topic, each.lang) for each in keywords.patterns if each.words}
    for lang, into in ((a, b) for a in keywords.lists for b in langs if a != b):
        if (best := lexicon.translations(lang, into, 1)) is not None:
            best = sparse.revalued(best, best.data * (best.data > _LEAST_TRANSLATION))
            found += [
                each._replace(lang=into, words=[np.unique(best[each.words[0]].indices)])
                for each in keywords.patterns
                if each.lang == lang and len(each.words) == 1 and (each.topic, into) not in given
            ]
    return found


def _occurrences(
    patterns: list[Pattern], sides: list[Documents], langs: list[str], shape: Shape, size: int
) -> tuple[csr_array, csr_array, np.ndarray]:
    """Each topic's keywords by pair and by word, and how often each pattern occurs."""
    uses, pairs, words, topics = np.zeros(len(patterns), np.int64), [], [], []
    for i, (lang, side) in enumerate(zip(langs, sides, strict=False)):
        index, places = Index(side, [each for each in patterns if each.lang == lang]), []
        for number, each in enumerate(patterns):
            if each.lang == lang:
                uses[number] = len(starts := each.find(side, index))
                places += [(starts + step) * size + each.topic for step in range(len(each.words))]
        # A token that two of a topic's keywords fit counts once.
        tokens, own = np.divmod(np.unique(np.concatenate([np.zeros(0, np.int64), *places])), size)
        pairs.append(index.owners[tokens])
        words.append(side.words[tokens] + shape.first_row(i))
        topics.append(own)

    def counted(rows: list[np.ndarray], n_rows: int) -> csr_array:
        cells = np.concatenate(rows), np.concatenate(topics)
        return coo_array((np.ones(len(cells[0])), cells), (n_rows, size)).tocsr()

    by_pair = counted(pairs, len(sides[0].starts) - 1)
    # A rare topic's keyword says more of a document than a common topic's.
    idf = np.log1p(by_pair.shape[0] / (by_pair > 0).sum(axis=0).clip(1))
    return csr_array(by_pair @ diags_array(idf)), counted(words, shape.n_rows), uses


def _excess(counts: csr_array, labels: csr_array, languages: np.ndarray) -> csr_array:
    """How many more tokens of each word a topic's pairs have than as much other text would."""
    found, uses = (counts.T @ labels).tocoo(), counts.sum(axis=0)
    rows, topics, own = found.row, found.col, languages[found.row]
    sizes = np.zeros((languages[-1] + 1, labels.shape[1]))
    np.add.at(sizes, (own, topics), found.data)
    excess = found.data - uses[rows] * sizes[own, topics] / np.bincount(languages, uses)[own]
    kept = excess > 0
    return coo_array((excess[kept], (rows[kept], topics[kept])), found.shape).tocsr()


def _guessed(counts: csr_array, labels: csr_array, excess: csr_array) -> csr_array:
    """A topic for the likelier of the pairs that have no keyword."""
    rows = np.flatnonzero(np.diff(labels.indptr) == 0)
    weights = csr_array(diags_array(1 / (counts.sum(axis=0) + 3)) @ excess)
    best = sparse.heaviest(
        csr_array(counts[rows] @ (weights * weights)).sorted_indices(), 1
    ).tocoo()
    kept = np.argsort(-best.data, kind="stable")[: int(_GUESSED * best.nnz)]
    kept = kept[np.argsort(best.col[kept], kind="stable")]
    ranks = np.arange(len(kept)) - best.col[kept].searchsorted(best.col[kept])
    kept = kept[ranks < _MOST_GUESSED * labels.sum(axis=0)[best.col[kept]]]
    cells = rows[best.row[kept]], best.col[kept]
    return coo_array((np.ones(len(kept)), cells), labels.shape).tocsr()
