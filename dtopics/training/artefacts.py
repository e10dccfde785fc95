"""How far the model alone could make a topic's share differ between two languages.

Each language has its own words for a topic, and can put the topic to a use of its own. So the
shares are checked by a second instrument that is the same in both languages.

With vectors, that is documents which the encoder matches. They say nearly the same, so the gap
between their shares is the model's. Otherwise it is how often the topic's translated words occur.
Words differ in frequency between languages for reasons of their own, so they are taken as a sample,
which gives that instrument an interval.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special
from scipy.sparse import csr_array, diags_array

from dtopics.codes.encoded import Overlap
from dtopics.corpus.vectors.table import rows_with_vectors
from dtopics.lexicon.held_out import Translations
from dtopics.model.fitted import FittedModel

#: No smaller ratio between two languages' shares is ever a finding.
LEAST_RATIO = 1.3
#: Where the two instruments differ by more than this factor, the topic has no bound.
MOST_DISAGREEMENT = 1.5
_LEAST_WORDS = 8
_LEAST_MATCHES = 5
# From this likeness on, `LEAST_RATIO` covers the encoder's bias.
_FULL_LIKENESS = 0.85
_RISK = 0.05
# How much the log frequencies of a word and of its translation differ, beyond their counting error.
_WORD_VARIANCE = 0.15
# A topic may err as much as the model's other topics do, up to this quantile.
_OTHER_TOPICS = 0.9


def bound_by_matches(
    model: FittedModel, langs: tuple[str, str], overlap: Overlap
) -> list[list[float] | None]:
    """As `bound_by_words`. The less the languages mingle, the larger is the encoder's own bias."""
    first, second = map(partial(_summed_shares, model), langs, overlap.matches)
    bias, least = (
        np.log(first / second),
        np.log(LEAST_RATIO) / min(overlap.likeness / _FULL_LIKENESS, 1) ** 2,
    )
    placing, noise = _allow_for_placing(model, langs)
    bias, least = bias + placing, least + noise
    ends = np.column_stack([bias.clip(max=0) - least, bias.clip(min=0) + least])
    is_bounded = np.maximum(first, second) >= _LEAST_MATCHES
    return [own if ok else None for own, ok in zip(ends.round(3).tolist(), is_bounded, strict=True)]


def _allow_for_placing(model: FittedModel, langs: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """What documents with no vector add to each log ratio, and the noise that they seem to remove.

    They are placed by their words, which each language learned from its own encoded documents. So
    they repeat those documents' chance and add a bias, and a finding must hold without them.
    """
    corpus, logs, variances = model.corpus, [], []
    encoded = rows_with_vectors(corpus.folder, corpus.part_bounds, langs)
    lengths = corpus.lengths()
    for lang in langs:
        every = np.flatnonzero(lengths[corpus.language(lang)])
        with_vector = np.intersect1d(every, encoded[lang])
        mean, variance = _mean_and_variance(model, lang, every)
        logs.append(np.log(mean / (_summed_shares(model, lang, with_vector) / len(with_vector))))
        variances.append([variance / mean**2 / len(rows) for rows in (every, with_vector)])
    of_all, of_encoded = np.sqrt(np.sum(variances, axis=0))
    return logs[0] - logs[1], -special.ndtri(_RISK / 2 / model.n_topics) * (of_encoded - of_all)


def bound_by_words(
    model: FittedModel, langs: tuple[str, str], translations: Translations
) -> list[list[float] | None]:
    """For each topic, the range of the log ratio of its shares, or None."""
    if len(translations.words) < _LEAST_WORDS:
        return [None] * model.n_topics
    first, second = (
        model.word_topics(lang)[words] / model.manifest["samples"]
        for lang, words in zip(langs, translations, strict=True)
    )
    by_words, error, n_words = _log_ratios(first, second)
    ours, theirs = (_summed_shares(model, lang, np.arange(model.n_pairs)) for lang in langs)
    bias = np.log(ours / ours.sum() * theirs.sum() / theirs) - by_words
    reach = -special.stdtrit(np.maximum(n_words - 1, 1), _RISK / 2 / model.n_topics) * error
    least = max(np.log(LEAST_RATIO), np.quantile(abs(bias), _OTHER_TOPICS))
    ends = np.column_stack([np.minimum(bias - reach, -least), np.maximum(bias + reach, least)])
    is_bounded = (n_words >= _LEAST_WORDS) & (abs(bias) <= np.log(MOST_DISAGREEMENT))
    return [own if ok else None for own, ok in zip(ends.round(3).tolist(), is_bounded, strict=True)]


def _log_ratios(first: csr_array, second: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By topic: the mean log ratio of its words' frequencies, its error, and how many they are.

    The tables are the counts of words and of their translations, as (translations, topics).
    """
    ours, theirs = (side.sum(axis=1).clip(1) for side in (first, second))
    ratios, uses = np.log(ours / theirs), np.minimum(ours, theirs)
    # The usual word sets the level, which cancels the sizes of the two languages' texts.
    ratios -= np.median(ratios[uses >= np.median(uses)])
    # A word belongs to a topic as far as both languages put it there.
    belongs = (diags_array(1 / ours) @ first).minimum(diags_array(1 / theirs) @ second)
    weights = diags_array(1 / (_WORD_VARIANCE + 1 / ours + 1 / theirs)) @ (belongs * belongs)
    squares, total = weights * weights, weights.sum(axis=0).clip(1e-9)
    mean, mass = ratios @ weights / total, squares.sum(axis=0)
    n_words = total**2 / mass.clip(1e-9)
    spread = ratios**2 @ squares - 2 * mean * (ratios @ squares) + mean**2 * mass
    variance = spread.clip(0) / total**2 * n_words / (n_words - 1).clip(0.1)
    return mean, np.sqrt(variance), n_words


def _summed_shares(model: FittedModel, lang: str, rows: np.ndarray) -> np.ndarray:
    """The sum of the unlinked θ of the documents at `rows`, as `compare` takes it."""
    alpha, total = model.priors.alpha, np.zeros(model.n_topics)
    for counts, weights in _weighted_counts(model, lang, rows):
        total += weights @ counts + weights.sum() * alpha
    return total


def _mean_and_variance(
    model: FittedModel, lang: str, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of those same θ, in one reading."""
    alpha, (total, squares) = model.priors.alpha, np.zeros((2, model.n_topics))
    for counts, weights in _weighted_counts(model, lang, rows):
        total += weights @ counts + weights.sum() * alpha
        squared = weights**2
        squares += squared @ counts.astype(float) ** 2
        squares += (2 * squared @ counts + squared.sum() * alpha) * alpha
    mean = total / len(rows)
    return mean, (squares / len(rows) - mean**2).clip(0)


def _weighted_counts(
    model: FittedModel, lang: str, rows: np.ndarray
) -> Iterator[tuple[csr_array, np.ndarray]]:
    """By part, Ω of the documents at `rows`, and the weights that turn Ω + α into θ."""
    for part, own in model.in_parts(np.sort(rows)):
        counts = model.pair_counts(lang, part)[own]
        sizes = counts.sum(axis=1)
        yield counts, (sizes > 0) / (sizes + model.priors.alpha.sum())
