"""The figures of a topic model that was trained on a fold."""

from collections.abc import Iterator

import numpy as np

from dtopics.corpus.tables import Corpus
from dtopics.evaluation.classification import Features, all_directions, linear_svm
from dtopics.evaluation.coherence import Scoring, top_terms
from dtopics.evaluation.cooccurrence import count_corpus
from dtopics.evaluation.heldout import HeldOut, infer_alone, map_pairs
from dtopics.evaluation.perplexity import score_perplexity
from dtopics.evaluation.retrieval import score_retrieval
from dtopics.experiments.cells import Row
from dtopics.experiments.config import Config
from dtopics.experiments.folds import Fold, label_of
from dtopics.experiments.stages import Runner
from dtopics.model.coupling import histogram
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.settings import Counting
from dtopics.topic_model import TopicModel


def score(
    run: Runner,
    config: Config,
    wanted: tuple[str, ...],
    inference: Inference,
    fold: Fold,
    reference: Corpus | None,
) -> Iterator[Row]:
    """The measures that are taken on pairs that the model did not train on."""
    held = HeldOut.of_corpus(fold.corpus, fold.held_rows)
    if "perplexity" in wanted:
        for each in score_perplexity(run.client, inference, held, run.check):
            yield Row("perplexity_linked", each.lang, each.linked)
            yield Row("perplexity_completion", each.lang, each.completion)
    if "retrieval" in wanted:
        unlinked = Inference(inference.model)
        for found in score_retrieval(run.client, unlinked, held, config.ranking, run.check):
            way = f"{found.from_lang}→{found.to_lang}"
            yield Row(f"mrr_{found.method}", way, found.mrr, found.spread)
            yield Row(f"recall_at_1_{found.method}", way, found.recall_at_1)
            yield Row(f"recall_at_10_{found.method}", way, found.recall_at_10)
        yield Row("ranked_among", "", min(config.ranking.size, len(held.ids)))
    if "coherence" in wanted:
        yield from _coherence(run, inference.model, fold, reference, config.counting)


def classify(run: Runner, model: FittedModel, fold: Fold, label: str) -> Iterator[Row]:
    """Train a classifier on the θ of the fold's training documents, and test it on the others."""
    corpus, rows = fold.corpus, np.union1d(fold.training_rows, fold.held_rows)
    held, features, labels = HeldOut.of_corpus(corpus, rows), {}, np.full(len(rows), "", object)
    for lang, side in held.known_to(model).items():
        theta = map_pairs(run.client, infer_alone, Inference(model), {lang: side}, run.check)
        tokens = np.diff(held.sides[lang].documents.starts)
        features[lang] = Features(np.concatenate(theta, 1)[0], tokens, np.diff(side.starts))
        labels = np.where(tokens > 0, label_of(corpus, lang, label)[rows], labels)
    splits = np.where(labels == "", "", np.where(np.isin(rows, fold.held_rows), "test", "train"))
    numbers = np.unique(labels, return_inverse=True)[1]
    for each in all_directions(features, numbers, splits, [linear_svm(0)], 0):
        yield Row("classification", f"{each.train_lang}→{each.test_lang}", each.accuracy)


def _coherence(
    run: Runner, model: FittedModel, fold: Fold, reference: Corpus | None, how: Counting
) -> Iterator[Row]:
    """With no reference, in the pairs of the fold's corpus that were not trained on."""
    skipped = None if reference else np.isin(np.arange(fold.corpus.n_pairs), fold.training_rows)
    corpus, most = reference or fold.corpus, max(how.top)
    terms = {lang: top_terms(model, lang, most, corpus.text, corpus) for lang in model.langs}
    scoring = Scoring(terms, how.top, how.window)
    result = scoring.result(count_corpus(run.client, scoring.questions, corpus, skipped, run.check))
    for lang in model.langs:
        yield Row("npmi", lang, result.npmi[lang])
        yield Row("diversity", lang, result.diversity[lang])
        yield Row("uniqueness", lang, result.uniqueness[lang])
    if result.cross_npmi is not None:
        yield Row("cross_npmi", "-".join(model.langs), result.cross_npmi)


def describe_model(model: TopicModel, training: Corpus, measures: tuple[str, ...]) -> Iterator[Row]:
    if (alignment := model.alignment) and alignment.score is not None:
        yield Row("alignment", "-".join(alignment.langs), alignment.score)
    history = model.history
    for sweep, value in zip(history["sweep"], history["log_likelihood"], strict=True):
        yield Row("training_perplexity", "", float(np.exp(-value)), step=sweep)
    if model.model.startswith("lambda-"):
        counts = histogram(model.lambdas)
        for step, count in enumerate(counts):
            yield Row("lambda_share", "", count / training.n_pairs, step=step)
    for lang in training.langs:
        if "sizes" in measures:
            yield Row("pairs", lang, training.n_pairs)
            yield Row("tokens", lang, training.n_tokens(lang))
            yield Row("words", lang, training.n_words(lang))
        if "top_words" in measures:
            for topic, words in enumerate(model.top_words(lang, 5)):
                yield Row("top_words", lang, None, step=topic, text=" ".join(words))
