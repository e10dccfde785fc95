"""The words that the report carries for one language: a small share of Ψ, and bigrams."""

from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dtopics.lexicon.sparse import row_numbers
from dtopics.model.fitted import FittedModel
from dtopics.sampler.words import best_words

#: The slider's stops. Each topic carries its best words at every one, so the page ranks exactly.
WEIGHTS = np.linspace(0, 1, 11)
SHOWN = 15

# The word search covers this many frequent words of each language, and all that a topic can show.
_SEARCHABLE = 100_000
_TOPICS_OF_WORD = 3
_LONGEST_WORD = 60

_BIGRAMS = 8
# Some neighbours are no phrase, such as those with a comma between them.
_TRIED_BIGRAMS = 100
_LEAST_BIGRAM_COUNT = 2
_BIGRAM_TOKENS = 20_000_000


def describe_words(
    model: FittedModel, lang: str, table: csr_array, totals: np.ndarray
) -> dict[str, Any]:
    """Words, most frequent first, each with its count and flat (topic, count) pairs.

    `table` is the shown topics' counts as (words, topics), and `totals` each word's in all topics.
    """
    words = row_numbers(table)
    kept = _relevant(table, totals, words)
    carried = np.union1d(words[kept], np.arange(min(len(totals), _SEARCHABLE)))
    cells = np.flatnonzero(np.isin(words, carried))
    cells = cells[np.lexsort((-table.data[cells], words[cells]))]
    places = np.arange(len(cells)) - words[cells].searchsorted(words[cells])
    cells = cells[(places < _TOPICS_OF_WORD) | kept[cells]]
    flat = np.column_stack([table.indices[cells], table.data[cells]]).ravel()
    vocabulary = model.vocabulary(lang)
    spellings = vocabulary.spellings
    return {
        "spellings": [spellings[word][:_LONGEST_WORD] for word in carried.tolist()],
        "variants": [
            "\n".join(each[:_LONGEST_WORD] for each in own[1:])
            for own in vocabulary.variants.take(carried).to_pylist()
        ],
        "counts": totals[carried].tolist(),
        "topics": [
            each.tolist() for each in np.split(flat, 2 * words[cells].searchsorted(carried[1:]))
        ],
        "size": len(totals),
        "tokens": int(totals.sum()),
        "totals": table.sum(axis=0).tolist(),
    }


def topic_bigrams(model: FittedModel, lang: str) -> list[list[str]]:
    """Each topic's most frequent bigrams as they were written, from a sample of a large corpus."""
    vocabulary, shown = model.corpus.vocabulary(lang), model.names.shown
    size, n_tokens = len(vocabulary), int(vocabulary.counts.sum())
    keys = []
    for part in model.parts[:: -(-n_tokens // _BIGRAM_TOKENS)]:
        words, starts, _ = model.documents(lang, part)
        words = words[:_BIGRAM_TOKENS]
        topics = model.names.owners[model.token_topics(lang, part).flatten()[: len(words)]]
        joined = np.append((topics[1:] == topics[:-1]) & (words[1:] != words[:-1]), False)
        ends = starts[1:] - 1
        joined[ends[(ends >= 0) & (ends < len(joined))]] = False
        at = np.flatnonzero(joined & (topics >= 0))
        first = topics[at].astype(np.int64) * size + words[at]
        keys.append(first * size + words[at + 1])
    found, counts = np.unique(np.concatenate(keys), return_counts=True)
    found, counts = found[counts >= _LEAST_BIGRAM_COUNT], counts[counts >= _LEAST_BIGRAM_COUNT]
    bigrams = []
    for topic in shown:
        own = slice(*found.searchsorted([topic * size**2, (topic + 1) * size**2]))
        best = found[own][np.argsort(-counts[own], kind="stable")[:_TRIED_BIGRAMS]] % size**2
        written = filter(None, (vocabulary.written(*divmod(key, size)) for key in best.tolist()))
        bigrams.append([text[: 2 * _LONGEST_WORD] for text in islice(written, _BIGRAMS)])
    return bigrams


def _relevant(table: csr_array, totals: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Which cells are among their topic's best at some stop of the slider."""
    columns, n_topics = table.tocsc(), table.shape[1]
    best = [
        own.astype(np.int64) * n_topics + topic
        for weight in WEIGHTS
        for topic, own in enumerate(best_words(columns, totals, SHOWN, weight))
    ]
    kept = np.zeros(table.nnz, bool)
    kept[(words * n_topics + table.indices).searchsorted(np.concatenate(best))] = True
    return kept
