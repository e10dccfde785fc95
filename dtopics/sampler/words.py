"""Ranking each topic's words, by their probability or by their relevance."""

from itertools import islice

import numpy as np
from scipy.sparse import csr_array


def best_words(table: csr_array, totals: np.ndarray, n: int, relevance: float) -> list[np.ndarray]:
    """For each column of counts (words, topics), its `n` best words among those that it has.

    Relevance (Sievert and Shirley, 2014) is r·log p(word|topic) + (1 − r)·log lift. Within a topic
    that ranks as log count − (1 − r)·log total does. Ties go to the word that the corpus has more.
    """
    columns, found = table.tocsc(), []
    scores = np.log(columns.data) - (1 - relevance) * np.log(totals[columns.indices])
    for topic in range(table.shape[1]):
        own = slice(*columns.indptr[topic : topic + 2])
        least = np.partition(scores[own], -n)[-n] if own.stop - own.start > n else -np.inf
        good = own.start + np.flatnonzero(scores[own] >= least)
        found.append(columns.indices[good[np.argsort(-scores[good], kind="stable")[:n]]])
    return found


def filled(words: np.ndarray, n: int, n_words: int) -> list[int]:
    """`n` words for a small topic too. Those that it never drew are all as likely as each other."""
    drawn = dict.fromkeys(words.tolist())
    return [*drawn, *islice((word for word in range(n_words) if word not in drawn), n - len(drawn))]
