"""Held-out perplexity: by linked fold-in, as the paper does it, and by document completion."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from distributed import Client

from dtopics import cluster
from dtopics.errors import InputError
from dtopics.evaluation.heldout import HeldOut, Sides, map_pairs, read_held_out
from dtopics.model.coupling import Given
from dtopics.model.inference import Inference
from dtopics.readers.pairs import Source
from dtopics.sampler.documents import Documents, offsets
from dtopics.sampler.foldin import FixedTopics
from dtopics.settings import Cluster, Coupled, Files, Inferring, Means
from dtopics.storage import Path
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import documented


@dataclass(frozen=True)
class Perplexity:
    """One language's perplexity per token. Lower is better.

    Attributes
    ----------
    linked, tokens
        The paper's: θ is inferred from both sides of a pair, and the same tokens are scored.
    completion, completion_tokens
        θ and λ are inferred from every other sentence, and the sentences between are scored.
    unknown_tokens
        Tokens outside the model's vocabulary, which are left out.
    """

    lang: str
    linked: float
    completion: float
    tokens: int
    completion_tokens: int
    unknown_tokens: int


@documented(Coupled, Inferring, Files, Cluster)
def perplexity(
    model: TopicModel | Path,
    pairs: Source,
    *,
    lambdas: Given = None,
    means: Means = Coupled.means,
    sweeps: int = Inferring.sweeps,
    encoding: str = Files.encoding,
    format: str | None = None,
    client: Client | None = None,
    workers: int | None = None,
    progress: cluster.OnStage | None = None,
) -> list[Perplexity]:
    """Score how well a model predicts the words of documents that it did not train on.

    Parameters
    ----------
    pairs
        Any source that `prepare` reads, or a prepared corpus. Unless `lambdas` is given, the pairs
        get their λ as the training pairs did.

    Returns
    -------
    A `Perplexity` for each language.

    Examples
    --------
    >>> fitted = dtopics.TopicModel(n_topics=5).fit(dtopics.prepare(pairs[:45], ["en", "es"]))
    >>> english, spanish = dtopics.perplexity(fitted, pairs[45:])
    >>> english.lang, 1 < english.completion < len(fitted.vocabulary("en"))
    ('en', True)
    """
    fitted, sweeps = as_fitted(model), Inferring.of(sweeps=sweeps).sweeps
    files, means = Files.of(encoding=encoding, format=format), Coupled.of(means=means).means
    with cluster.connect(client, workers) as client:
        held = read_held_out(client, fitted, pairs, files)
        coupling = fitted.coupling.for_new_pairs(lambdas, fitted, held.ids, means)
        return score_perplexity(client, Inference(fitted, sweeps, coupling), held, progress)


def score_perplexity(
    client: Client, inference: Inference, held: HeldOut, progress: cluster.OnStage | None = None
) -> list[Perplexity]:
    sides = held.known_to(inference.model)
    _, scored = halves(sides)
    if empty := [lang for lang, side in scored.items() if not len(side.words)]:
        raise InputError(
            f"No held-out {empty[0]} document has two words that the model knows, so there is "
            "nothing to score. Check the language of that column."
        )
    sums = np.sum(map_pairs(client, _score_batch, inference, sides, progress), 0)
    return [
        Perplexity(
            lang,
            float(np.exp(-linked / len(side.words))),
            float(np.exp(-completion / len(scored[lang].words))),
            len(side.words),
            len(scored[lang].words),
            len(held.sides[lang].documents.words) - len(side.words),
        )
        for (lang, side), (linked, completion) in zip(sides.items(), sums, strict=True)
    ]


def split_sentences(documents: Documents) -> tuple[Documents, Documents]:
    """Each document's first, third, ... sentences, and the others.

    A document of one sentence is cut in the middle, or it would have nothing to score.
    """
    words, starts, segments = documents
    lone = np.diff(segments.searchsorted(starts)) == 1
    segments = np.union1d(segments, (starts[:-1] + starts[1:] + 1)[lone] // 2)
    firsts, lengths = segments.searchsorted(starts), np.diff(segments)
    odd = (np.arange(len(lengths)) - np.repeat(firsts[:-1], np.diff(firsts))) % 2 == 1

    def half(chosen: np.ndarray) -> Documents:
        kept = words[np.repeat(chosen, lengths)]
        return Documents(kept, offsets(lengths * chosen)[firsts], offsets(lengths[chosen]))

    return half(~odd), half(odd)


def halves(sides: Sides) -> tuple[Sides, Sides]:
    """What document completion observes, and what it scores."""
    observed, scored = zip(*map(split_sentences, sides.values()), strict=True)
    return dict(zip(sides, observed, strict=True)), dict(zip(sides, scored, strict=True))


def log_likelihoods(topics: FixedTopics, theta: np.ndarray, sides: Sides) -> list[float]:
    """Σ over each language's tokens of log Σ_k θ[k] φ[k,w]."""
    sums = []
    for language, side in enumerate(sides.values()):
        words, rows = np.unique(side.words, return_inverse=True)
        phi = topics.phi(language, words)
        documents = zip(theta[language], pairwise(side.starts), strict=True)
        sums.append(float(sum(np.log(phi[rows[a:b]] @ mix).sum() for mix, (a, b) in documents)))
    return sums


def _score_batch(inference: Inference, sides: Sides, first: int) -> np.ndarray:
    """Log-likelihoods as (languages, protocols)."""
    sums = [
        log_likelihoods(inference.model.topics, inference.of_documents(seen, first), scored)
        for seen, scored in [(sides, sides), halves(sides)]
    ]
    return np.transpose(sums)
