"""What guides a run's first sweeps: an earlier model, which may have other words, or the codes."""

from typing import Any

import numpy as np

from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.errors import InputError, notice
from dtopics.kernels.counts import Counts, chain
from dtopics.model.fitted import FittedModel
from dtopics.sampler.estimates import Priors
from dtopics.sampler.run import USUAL_BETA
from dtopics.sampler.state import Shape
from dtopics.settings import MAX_WHOLE, Sampling
from dtopics.training.job import Earlier, Job

# Under this share of known tokens, the earlier topics say too little of the corpus.
_LEAST_KNOWN = 0.2
# A word's earlier counts weigh this share of its tokens, and a rare word's as much as its tokens.
_WEIGHT, _RARE = 0.25, 4
# A code is left to the free topics if under this share of it is lent to keywords.
_MOST_CLAIMED = 0.6


def inherited(model: FittedModel) -> dict[str, Any]:
    """The settings that a run takes from the model that it starts from, unless it is given them."""
    names = ("model", "n_topics", "alpha", "beta", "optimize_priors")
    return {name: getattr(model.sampling, name) for name in names}


def tell_what_is_not_kept(model: FittedModel, sampling: Sampling, **given: object) -> None:
    """An earlier model's λ, dictionary and links were for its own corpus."""
    are_coupled = model.sampling.uses_lambdas and sampling.uses_lambdas
    had = {
        "lambdas": are_coupled and model.manifest["coupling"]["kind"] != "auto",
        "dictionary": model.manifest["bridge"]["kind"] in ("file", "vectors"),
        "link_by": model.manifest["link_by"] is not None,
    }
    for name in had:
        if had[name] and given[name] is None:
            notice(f"`{name}` is not kept from the earlier model. Give it again to use it.")


def as_start(model: FittedModel, corpus: Corpus, sampling: Sampling) -> Earlier:
    if model.n_topics != sampling.n_topics:
        raise InputError(
            f"`start_from` keeps the earlier model's {model.n_topics} topics, and "
            f"`n_topics` is {sampling.n_topics}. Set `n_topics={model.n_topics}`."
        )
    shared = [lang for lang in corpus.langs if lang in model.langs]
    if not shared:
        raise InputError(
            f"The earlier model is in {', '.join(model.langs)}, and the corpus in "
            f"{', '.join(corpus.langs)}. `start_from` needs a language that both have."
        )
    words = map(corpus.vocabulary, shared)
    known = sum(own.counts[model.ids_of(own) >= 0].sum() for own in words)
    if (share := known / sum(map(corpus.n_tokens, shared))) < _LEAST_KNOWN:
        raise InputError(
            f"The earlier model knows only {share:.0%} of the corpus's tokens. Prepare the corpus "
            "as that model's was, with or without stemming, or leave out `start_from`."
        )
    priors, learned = None, dict(zip(model.langs, model.priors.beta.tolist(), strict=True))
    if sampling.optimize_priors and model.sampling.optimize_priors:
        beta = [learned.get(lang, sampling.beta or USUAL_BETA) for lang in corpus.langs]
        priors = Priors(model.priors.alpha, np.array(beta))
    return Earlier(model.fingerprint, _counts(model, corpus), priors, model.names.to_json())


def guide_of_codes(job: Job, first_topics: np.ndarray) -> Counts:
    shape, codes = job.run.shape, np.flatnonzero(first_topics >= 0)
    cells = (sum(job.run.n_words) + codes) * shape.width + first_topics[codes]
    values = np.ceil(_WEIGHT * np.array(job.code_uses)[codes]).astype(np.int32)
    return Counts(cells[values > 0].astype(np.uint32), values[values > 0])


def free_topics(job: Job, clusters: np.ndarray, claimed: np.ndarray, n_named: int) -> np.ndarray:
    """A first topic for each code, or -1. The free topics start on what the keywords leave."""
    is_left = (clusters >= 0) & (claimed < _MOST_CLAIMED)
    uses = np.array(job.code_uses)[is_left]
    topics = (
        np.bincount(clusters[is_left], uses, job.run.shape.n_topics)
        .argsort(kind="stable")
        .argsort()
    )
    return np.where(is_left & (topics[clusters] >= n_named), topics[clusters], -1)


def _counts(model: FittedModel, corpus: Corpus) -> Counts:
    """The model's Ψ in the corpus's rows, scaled to the corpus, whatever the size of its own."""
    shape, tables = Shape(model.n_topics, tuple(map(corpus.n_words, corpus.langs))), []
    for language, lang in enumerate(corpus.langs):
        if lang in model.langs:
            ids = model.ids_of(corpus.vocabulary(lang))
            words = np.flatnonzero(ids >= 0)
            table = model.word_topics(lang)[ids[words]]
            uses = read_counts(corpus.folder, lang)[words]
            weights = np.maximum(_WEIGHT * uses, np.minimum(uses, _RARE))
            # Rounding at most doubles them, and the kernels' totals must stay whole numbers.
            weights *= min(1, (MAX_WHOLE - corpus.n_tokens(lang)) / max(2 * weights.sum(), 1))
            scales = weights / table.sum(axis=1).clip(1)
            table = table.tocoo()
            values = (table.data * scales[table.row] + 0.5).astype(np.int32)
            cells = (shape.first_row(language) + words[table.row]) * shape.width + table.col
            tables.append(Counts(cells[values > 0].astype(np.uint32), values[values > 0]))
    return chain(tables)
