"""Pairs that a model did not train on, from a corpus or from text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from dtopics import cluster
from dtopics.corpus.encoding import tokenise
from dtopics.corpus.folder import PairFolder
from dtopics.corpus.tables import Corpus, as_corpus, take_pairs
from dtopics.errors import InputError, notice
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.readers.batch import PairBatch, Reading
from dtopics.readers.pairs import Source, map_batches
from dtopics.sampler.documents import Documents, concatenate, even_bounds, offsets
from dtopics.settings import Files
from dtopics.text.analyzer import TextSettings, same_terms

#: Each language's documents, by sentence.
Sides = dict[str, Documents]

_BATCH_TOKENS = 250_000


class AnalysedSide(NamedTuple):
    """One language's documents, whose word ids index `terms` and `spellings`."""

    documents: Documents
    terms: list[str]
    spellings: list[str]


@dataclass(frozen=True)
class HeldOut:
    """Pairs in memory, with all their words, known to a model or not."""

    ids: list[str]
    sides: dict[str, AnalysedSide]

    @classmethod
    def of_corpus(cls, corpus: Corpus, rows: np.ndarray) -> "HeldOut":
        """The pairs at `rows`, in the corpus's order."""
        part, sides = take_pairs(corpus, np.sort(rows)), {}
        for lang, documents in part.sides.items():
            words = corpus.vocabulary(lang)
            sides[lang] = AnalysedSide(documents, words.terms, words.spellings)
        return cls(part.pairs["id"].to_pylist(), sides)

    def in_terms_of(self, model: FittedModel) -> "HeldOut":
        """With the term that the model gives each spelling, in the model's languages."""
        model.check_tools(model.langs)
        sides = {}
        for lang in model.langs:
            terms = model.vocabulary(lang).recognise(self.sides[lang].spellings, model.text)
            sides[lang] = self.sides[lang]._replace(terms=terms)
        return HeldOut(self.ids, sides)

    def take(self, rows: np.ndarray) -> "HeldOut":
        sides = {k: s._replace(documents=s.documents.take(rows)) for k, s in self.sides.items()}
        return HeldOut([self.ids[row] for row in rows], sides)

    def known_to(self, owner: PairFolder) -> Sides:
        """The documents in the word ids of a model or a corpus, without the words it lacks."""
        sides = ((lang, self.sides[lang]) for lang in owner.langs)
        return {
            lang: side.documents.remap(owner.vocabulary(lang).ids(side.terms))
            for lang, side in sides
        }


def read_held_out(
    client: Client, model: FittedModel, source: Source, files: Files, with_numbers: bool = False
) -> HeldOut:
    """Read pairs for a model to be scored on, and warn of what would flatter it."""
    if (corpus := as_corpus(source)) is None:
        held = _read_text(client, model, source, files, with_numbers).in_terms_of(model)
    else:
        _check_corpus(model, corpus)
        held = HeldOut.of_corpus(corpus, np.arange(corpus.n_pairs))
        if corpus.text.stemmer != model.text.stemmer:
            held = held.in_terms_of(model)
    # Ids alone would not do: a file without ids is numbered from 0, as the training file was.
    named = {name for row, name in enumerate(held.ids) if name != str(row)}
    trained = model.corpus.pairs(columns=["id"])["id"].to_pylist() if model.has_corpus else []
    if seen := len(named.intersection(trained)):
        notice(
            f"{seen:,} of the {len(held.ids):,} pairs have the id of a training pair. If they are "
            "the same pairs, the scores flatter the model."
        )
    return held


def map_pairs(
    client: Client,
    function: Callable[[Inference, Sides, int], Any],
    inference: Inference,
    sides: Sides,
    progress: cluster.OnStage | None = None,
) -> list[Any]:
    """Run `function(inference, sides, first row)` on batches of pairs.

    The batches depend on the pairs alone, so that sums over them do not depend on the cluster.
    """
    sizes = np.sum([np.diff(side.starts) for side in sides.values()], axis=0) + 1
    bounds = even_bounds(sizes, min(len(sizes), 1 + int(sizes.sum()) // _BATCH_TOKENS))
    batches = [{lang: sides[lang].slice(*span) for lang in sides} for span in pairwise(bounds)]
    held = [inference.on_workers(client)] * len(batches)
    futures = client.map(function, held, batches, bounds[:-1], pure=False)
    return cluster.gather(client, futures, "Inferring held-out pairs", progress)


def infer_alone(inference: Inference, sides: Sides, _: int) -> np.ndarray:
    """For `map_pairs`: θ of each side by itself, as (sides, pairs, topics)."""
    return np.concatenate([inference.of_documents({lang: side}) for lang, side in sides.items()])


def _check_corpus(model: FittedModel, corpus: Corpus) -> None:
    if missing := [lang for lang in model.langs if lang not in corpus.langs]:
        raise InputError(f"{corpus.url} has no {missing[0]!r}. Give pairs in all of the model's.")
    if not all(same_terms(model.text, corpus.text, lang) for lang in model.langs):
        how = "stemming or in `pretokenized`"
        if (ours := model.text.rules) != (theirs := corpus.text.rules):
            how = f"the rules by which text became words (versions {theirs} and {ours})"
        raise InputError(
            f"{corpus.url} and the model differ in {how}. Give the text itself, which is then "
            "analysed as the training text was."
        )
    if None not in (stemmers := {corpus.text.stemmer, model.text.stemmer}) and len(stemmers) > 1:
        notice(
            f"{corpus.url} was stemmed by {corpus.text.stemmer} and the model's words by "
            f"{model.text.stemmer}, so terms are matched by their usual spellings. Give the text "
            "itself to match every spelling."
        )
    if corpus.fingerprint == model.manifest["run"]["corpus"]:
        notice(f"The model was trained on {corpus.url}, so the scores flatter it.")
    elif any(sizes["rare_tokens"] for sizes in corpus.summary()["languages"].values()):
        notice(
            f"{corpus.url} has lost its rare words to `min_count`, which changes the scores. "
            "Give the text itself to keep them."
        )


def _read_text(
    client: Client, model: FittedModel, source: Source, files: Files, with_numbers: bool
) -> HeldOut:
    exceptions = {k: model.vocabulary(k).drift(model.text).exceptions for k in model.langs}
    reading, how = Reading(model.langs, **vars(files)), (model.text, exceptions, with_numbers)
    batches = list(map_batches(client, _analyse, source, reading, *how))
    ids = [name for batch in batches for name in batch.ids]
    return HeldOut(ids, {lang: _joined([b.sides[lang] for b in batches]) for lang in model.langs})


def _analyse(
    _: int,
    batch: PairBatch,
    text: TextSettings,
    exceptions: dict[str, frozenset[str]],
    with_numbers: bool,
) -> HeldOut:
    """Pairs whose terms are still their spellings."""
    sides: dict[str, AnalysedSide] = {}
    for lang, own in exceptions.items():
        documents, spellings = tokenise(batch.texts[lang], lang, text, with_numbers, own)
        words = spellings.to_pylist()
        sides[lang] = AnalysedSide(documents, words, words)
    return HeldOut(batch.ids.to_pylist(), sides)


def _joined(sides: Sequence[AnalysedSide]) -> AnalysedSide:
    firsts = offsets([len(side.terms) for side in sides])
    runs = [side.documents.remap(np.arange(*firsts[i : i + 2])) for i, side in enumerate(sides)]
    words = [word for side in sides for word in side.spellings]
    return AnalysedSide(concatenate(runs), words, words)
