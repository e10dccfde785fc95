"""Cross-lingual retrieval: finding a document's partner among those of another language."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Client, Future
from scipy.sparse import vstack

from dtopics import cluster
from dtopics.errors import InputError, notice
from dtopics.evaluation.heldout import AnalysedSide, HeldOut, infer_alone, map_pairs, read_held_out
from dtopics.lexicon.bags import Bags, summed
from dtopics.lexicon.sparse import word_counts
from dtopics.model.collection import Block
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.readers.pairs import Source
from dtopics.search.confidence import corrected_table
from dtopics.search.scoring import WEIGHTS, Vectoriser, similarities, tell_if_untranslated
from dtopics.settings import Cluster, Files, Inferring, Ranking
from dtopics.storage import Path
from dtopics.text.analyzer import TextSettings, numbers
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import documented

# The most distances to find at once, for all the draws to take theirs from.
_MOST_CELLS = 10**8
# Equal rows can differ by this much after a matrix product.
_TIE = 1e-12


@dataclass(frozen=True)
class Retrieval:
    """One direction and method, averaged over the draws. Shares go from 0 to 1.

    Attributes
    ----------
    mrr, spread
        The mean reciprocal rank of the partner, and its standard deviation between draws.
    size
        The pairs in a draw.
    """

    from_lang: str
    to_lang: str
    method: str
    mrr: float
    spread: float
    recall_at_1: float
    recall_at_10: float
    size: int


@documented(Ranking, Inferring, Files, Cluster)
def retrieval(
    model: TopicModel | Path,
    pairs: Source,
    *,
    methods: Sequence[str] = Ranking.methods,
    draws: int = Ranking.draws,
    size: int = Ranking.size,
    seed: int = Ranking.seed,
    sweeps: int = Inferring.sweeps,
    encoding: str = Files.encoding,
    format: str | None = None,
    client: Client | None = None,
    workers: int | None = None,
    progress: cluster.OnStage | None = None,
) -> list[Retrieval]:
    """Score how well each side of held-out pairs finds the other side, when inferred alone.

    Parameters
    ----------
    pairs
        Any source that `prepare` reads, or a prepared corpus.

    Returns
    -------
    A `Retrieval` for each direction and method. The methods "kl" (the paper's), "hellinger" and
    "js" compare θ. "tfidf" uses only the spellings that the languages share. "all" and "words" are
    the rankings of `TopicModel.match`.

    Examples
    --------
    >>> found = dtopics.retrieval(model, pairs, methods=["kl"], size=10)
    >>> [(each.from_lang, each.to_lang, each.size) for each in found]
    [('en', 'es', 10), ('es', 'en', 10)]
    """
    inference = Inference(as_fitted(model), Inferring.of(sweeps=sweeps).sweeps)
    protocol = Ranking.of(methods=methods, draws=draws, size=size, seed=seed)
    files = Files.of(encoding=encoding, format=format)
    with cluster.connect(client, workers) as client:
        held = read_held_out(client, inference.model, pairs, files, with_numbers=True)
        return score_retrieval(client, inference, held, protocol, progress)


def score_retrieval(
    client: Client,
    inference: Inference,
    held: HeldOut,
    protocol: Ranking,
    progress: cluster.OnStage | None = None,
) -> list[Retrieval]:
    model = inference.model
    is_whole = np.all([np.diff(side.documents.starts) for side in held.sides.values()], axis=0)
    if len(model.langs) < 2 or is_whole.sum() < 2:
        raise InputError(
            "Retrieval needs two or more languages, and two or more held-out pairs with text in "
            "each of them."
        )
    if not is_whole.all():
        notice(f"{(~is_whole).sum():,} held-out pairs have a side with no text, and are left out.")
        held = held.take(np.flatnonzero(is_whole))
    if len(held.ids) < protocol.size:
        notice(
            f"There are {len(held.ids):,} pairs, fewer than `size={protocol.size}`. All are "
            "ranked, which is an easier task."
        )
    sides = held.known_to(model)
    blank = np.any([np.diff(side.starts) == 0 for side in sides.values()], axis=0)
    if blank.any():
        notice(
            f"{blank.sum():,} of {len(blank):,} held-out pairs have a side with no known word. "
            "They are ranked too, with the prior as their θ."
        )
    theta = np.concatenate(map_pairs(client, infer_alone, inference, sides, progress), 1)
    features = dict(zip(model.langs, theta, strict=True))
    futures = []
    for method in protocol.methods:
        if method in WEIGHTS:
            futures += _rank_as_match(client, model, method, held, features, protocol)
            continue
        rows = _tfidf(held.sides, model.text) if method == "tfidf" else features
        futures.append(client.submit(rank_pairs, rows, method, protocol, pure=False))
    return [result for results in cluster.gather(client, futures) for result in results]


def rank_pairs(features: Mapping[str, Any], method: str, protocol: Ranking) -> list[Retrieval]:
    """Retrieval in every direction, from each language's θ as (pairs, topics), from any tool."""
    results = []
    for a, b in combinations(features, 2):
        for start, end in ((a, b), (b, a)):
            queries, candidates = features[start], features[end]
            drawn = _drawn(protocol, queries.shape[0])
            if queries.shape[0] ** 2 <= min(len(drawn) * protocol.size**2, _MOST_CELLS):
                whole = _DISTANCES[method](queries, candidates)
                tables = (whole[np.ix_(rows, rows)] for rows in drawn)
            else:
                tables = (_DISTANCES[method](queries[rows], candidates[rows]) for rows in drawn)
            scores = list(map(_rank_scores, tables))
            results.append(_averaged(start, end, method, scores, len(drawn[0])))
    return results


def _rank_as_match(
    client: Client,
    model: FittedModel,
    by: Any,
    held: HeldOut,
    theta: Mapping[str, np.ndarray],
    protocol: Ranking,
) -> list[Future]:
    blocks = {}
    for lang, known in held.known_to(model).items():
        bags = Bags.of(held.sides[lang].documents, pa.array(held.sides[lang].spellings, "string"))
        blocks[lang] = Block(theta[lang], np.diff(known.starts) == 0, summed(bags))
    futures = []
    for langs in combinations(blocks, 2):
        tell_if_untranslated(model, langs)
        vectoriser = Vectoriser.for_match(model.for_inference(), by, langs)
        futures.append(client.submit(_rank_blocks, vectoriser, protocol, blocks, pure=False))
    return futures


def _rank_blocks(
    vectoriser: Vectoriser, protocol: Ranking, blocks: dict[str, Block]
) -> list[Retrieval]:
    (a, b), by = vectoriser.features.langs, vectoriser.by
    first, second = (vectoriser.pruned(blocks[lang], lang) for lang in (a, b))
    drawn, forward, backward = _drawn(protocol, len(first.topics)), [], []
    for rows in drawn:
        distances = -corrected_table(similarities(first.take(rows).factored(), second.take(rows)))
        forward.append(_rank_scores(distances))
        backward.append(_rank_scores(distances.T))
    size = len(drawn[0])
    return [_averaged(a, b, by, forward, size), _averaged(b, a, by, backward, size)]


def _averaged(start: str, end: str, method: str, draws: list[list[float]], size: int) -> Retrieval:
    mrr, at_1, at_10 = np.mean(draws, axis=0).tolist()
    spread = float(np.std(draws, axis=0, ddof=1)[0]) if len(draws) > 1 else 0.0
    return Retrieval(start, end, method, mrr, spread, at_1, at_10, size)


def _drawn(protocol: Ranking, n_pairs: int) -> list[np.ndarray]:
    """The rows of each draw. With too few pairs to choose from, one draw has them all."""
    if n_pairs <= protocol.size:
        return [np.arange(n_pairs)]
    generator = np.random.default_rng(protocol.seed)
    return [generator.choice(n_pairs, protocol.size, replace=False) for _ in range(protocol.draws)]


def _rank_scores(distances: np.ndarray) -> list[float]:
    """MRR and recall at 1 and 10 of the diagonal, with ties in random order, on average."""
    own = distances.diagonal()[:, None]
    closer = (distances < own - _TIE).sum(axis=1)
    tied = (distances <= own + _TIE).sum(axis=1) - closer
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, len(own) + 1))])
    reciprocal = (harmonic[closer + tied] - harmonic[closer]) / tied
    return [reciprocal.mean(), *(np.clip((n - closer) / tied, 0, 1).mean() for n in (1, 10))]


def _tfidf(sides: Mapping[str, AnalysedSide], text: TextSettings) -> dict[str, Any]:
    """Unit rows of log tf × idf, over the words that occur in two or more languages."""
    from sklearn.feature_extraction.text import TfidfTransformer

    columns: dict[str, int] = {}
    places = {
        lang: np.array([columns.setdefault(word, len(columns)) for word in side.spellings], int)
        for lang, side in sides.items()
    }
    counts = [
        word_counts(places[lang][words], starts, len(columns) + 1).astype(float)
        for lang, ((words, starts, _), *_) in sides.items()
    ]
    shared = np.sum([table.sum(axis=0) > 0 for table in counts], axis=0) > 1
    for lang in sides:
        shared[:-1] &= ~numbers(pa.array(list(columns), pa.string()), lang, text)
    shared[-1] = True  # an empty column, for languages that share nothing
    counts = [table[:, np.flatnonzero(shared)] for table in counts]
    weigh = TfidfTransformer(sublinear_tf=True).fit(vstack(counts))
    return dict(zip(sides, map(weigh.transform, counts), strict=True))


def _kl(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    return (queries * np.log(queries)).sum(axis=1, keepdims=True) - queries @ np.log(candidates).T


def _hellinger(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Its square, which ranks alike."""
    return 1 - np.sqrt(queries) @ np.sqrt(candidates).T


def _jensen_shannon(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    def entropy(rows: np.ndarray) -> np.ndarray:
        return -np.einsum("ij,ij->i", rows, np.log(rows))

    mixed = np.array([entropy((candidates + query) / 2) for query in queries])
    return mixed - (entropy(queries)[:, None] + entropy(candidates)) / 2


_DISTANCES: dict[str, Callable[[Any, Any], np.ndarray]] = {
    "kl": _kl,
    "hellinger": _hellinger,
    "js": _jensen_shannon,
    "tfidf": lambda queries, candidates: 1 - (queries @ candidates.T).toarray(),
}
