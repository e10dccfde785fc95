"""The codebook: centroids among the vectors. Those nearest to a document are its codes.

A vector is first moved to the mean of its nearest *landmarks*, which are sample documents that were
moved towards each other in the same way. That leaves the subject and takes away the wording. The
landmarks are few, since among many a document's nearest are only those with its language or words.
"""

from typing import NamedTuple

import numpy as np

from dtopics.vectors import exact

_LANDMARKS, _MOST_LANDMARKS, _LANDMARKS_A_TOPIC = 6000, 20_000, 40
_NEIGHBOURS, _FEWEST_NEIGHBOURS = 12, 3
_SMOOTHINGS = 5
_LANDMARKS_A_CENTROID, _CENTROIDS_A_TOPIC = 8, 16
_CLUSTERINGS = 3
# The k-means for the first topics is tried less often where centroids × topics is large.
_ROUNDS, _MOST_TRIES, _CELLS_IN_ALL_TRIES = 10, 10, 200_000
_CODES, _FEWEST_CODES = 10, 2


def wanted_landmarks(n_topics: int) -> int:
    return min(max(_LANDMARKS, _LANDMARKS_A_TOPIC * n_topics), _MOST_LANDMARKS)


class Codebook(NamedTuple):
    """All its vectors are quantised."""

    landmarks: np.ndarray
    smoothed: np.ndarray  #: the landmarks, once moved
    centroids: np.ndarray
    n_neighbours: int
    n_codes: int  #: of one document

    @classmethod
    def of(cls, landmarks: np.ndarray, n_topics: int) -> "Codebook":
        """Neighbours and codes are fewer in a small corpus, so that they stay within a topic."""
        size = len(landmarks)
        n = 1 + int(np.clip(size // (8 * n_topics), _FEWEST_NEIGHBOURS, _NEIGHBOURS))
        graph, smoothed = exact.chosen(exact.neighbours(landmarks, n).ids, size), landmarks
        for _ in range(_SMOOTHINGS):
            smoothed = exact.quantised(exact.sums(graph, smoothed))
        placed = exact.quantised(exact.sums(graph, smoothed))
        wanted = min(size, max(size // _LANDMARKS_A_CENTROID, _CENTROIDS_A_TOPIC * n_topics))
        # A fixed seed, so that a model has the same codes whatever its own.
        firsts = np.random.default_rng(0).permutation(size)[:wanted]
        centroids = _k_means(placed, placed[firsts], _CLUSTERINGS)
        n_codes = int(np.clip(2 * len(centroids) // (3 * n_topics), _FEWEST_CODES, _CODES))
        return cls(landmarks, smoothed, centroids, n, n_codes)

    def first_topics(self, n_topics: int, seed: int) -> np.ndarray:
        """A topic for each code to start in, or -1, by the best of some tries of k-means.

        From random topics the sampler would freeze with unrelated subjects in one topic.
        """
        random, tried = np.random.default_rng(seed), []
        for _ in range(
            np.clip(_CELLS_IN_ALL_TRIES // (len(self.centroids) * n_topics), 1, _MOST_TRIES)
        ):
            means = _k_means(self.centroids, _spread_out(self.centroids, n_topics, random), _ROUNDS)
            tried.append(exact.nearest(self.centroids, means, 1)[0])
        return max(tried, key=lambda found: found.scores.sum(dtype=np.float64)).ids[:, 0]

    def codes(self, vectors: np.ndarray) -> np.ndarray:
        """As int16 (documents, codes), nearest first, with -1 for none."""
        near, _ = exact.nearest(vectors, self.landmarks, self.n_neighbours)
        placed = exact.quantised(
            exact.sums(exact.chosen(near.ids, len(self.smoothed)), self.smoothed)
        )
        return exact.nearest(placed, self.centroids, self.n_codes)[0].ids.astype(np.int16)


def _k_means(vectors: np.ndarray, centroids: np.ndarray, rounds: int) -> np.ndarray:
    for _ in range(rounds):
        members = exact.chosen(exact.nearest(vectors, centroids, 1)[0].ids, len(centroids))
        centroids = exact.quantised(exact.sums(members.T.tocsr(), vectors))
        centroids = centroids[centroids.any(axis=1)]
    return centroids


def _spread_out(vectors: np.ndarray, n: int, random: np.random.Generator) -> np.ndarray:
    """The start of k-means++: each is drawn by its distance from those before."""
    distances, chosen = np.full(len(vectors), 2 * exact.LENGTH**2), []
    for _ in range(n):
        ends = distances.cumsum()
        chosen.append(ends.searchsorted(random.integers(ends[-1]), "right"))
        theirs = exact.LENGTH**2 - (vectors @ vectors[chosen[-1]]).astype(np.int64)
        distances = np.minimum(distances, theirs.clip(1))
    return vectors[chosen]
