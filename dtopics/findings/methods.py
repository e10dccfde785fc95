"""A paragraph on how a model was made, and a table of its topics, in Markdown for a paper."""

import re
from collections.abc import Iterator

import numpy as np

from dtopics.errors import listed
from dtopics.model.alignment import WITNESSES
from dtopics.model.fitted import FittedModel
from dtopics.model.keywords import keyword_names
from dtopics.model.topics import shown_topics
from dtopics.settings import Listing
from dtopics.text.languages import Language

_SEGMENTS = {
    "token": "each word has a topic of its own",
    "sentence": "the words of a sentence share one topic",
    "bigram": "the two words of a frequent bigram share one topic",
}
_DICTIONARIES = {
    "auto": "a lexicon learned from the corpus",
    "file": "a dictionary, extended from the corpus",
    "vectors": "a lexicon from aligned word vectors, extended from the corpus",
}
_VERDICTS = {True: "aligned", False: "not aligned", None: "not shown to be aligned"}


def methods_text(model: FittedModel, listing: Listing) -> str:
    sentences = [
        *_corpus(model),
        *_training(model),
        *_codes(model),
        *_keywords(model),
        *_alignment(model),
        *_names(model),
    ]
    ranking = "most probable words"
    if listing.relevance < 1:
        ranking = f"most relevant words (Sievert and Shirley 2014, weight {listing.relevance:g})"
    caption = f"Each topic's share of all tokens, and its {listing.n} {ranking}."
    blocks = [
        "## Methods",
        " ".join(sentences),
        "## Topics",
        caption,
        "\n".join(_table(model, listing)),
    ]
    return "\n\n".join(blocks) + "\n"


def _corpus(model: FittedModel) -> Iterator[str]:
    text, pruning, langs = model.text, model.manifest["pruning"], model.langs
    sizes = []
    for lang in langs:
        lengths = np.concatenate(
            [model.pair_counts(lang, part).sum(axis=1) for part in model.parts]
        )
        words = model.vocabulary(lang)
        sizes.append(
            f"{np.count_nonzero(lengths):,} documents in {_plain(lang)} "
            f"({words.counts.sum():,} tokens of {len(words):,} terms)"
        )
    yield f"After preprocessing, the corpus had {listed(sizes)}."
    if as_is := [_plain(lang) for lang in langs if text.is_pretokenized(lang)]:
        yield f"The texts in {listed(as_is)} were tokenised beforehand."
    if len(as_is) < len(langs):
        has_stop_words = any(text.stopwords[lang] for lang in langs)
        steps = ["lowercased", "stripped of numbers" + " and stop words" * has_stop_words]
        stemmed = [_plain(k) for k in langs if text.stems(k) and Language.of(k).stemmer()]
        steps += [f"stemmed with Snowball in {listed(stemmed)}"] if stemmed else []
        yield f"{'The others' if as_is else 'The texts'} were {listed(steps)}."
    dropped = [f"seen fewer than {pruning['min_count']} times"] * (pruning["min_count"] > 1)
    dropped += [f"in over {100 * pruning['max_df']:g}% of a language's documents"] * (
        pruning["max_df"] < 1
    )
    if dropped:
        yield f"Terms {' or '.join(dropped)} were dropped."


def _training(model: FittedModel) -> Iterator[str]:
    how, facts, (alpha, beta) = model.sampling, model.manifest, model.priors
    kind = "latent Dirichlet allocation (Blei, Ng and Jordan 2003)"
    if len(model.langs) > 1:
        kind = "the polylingual topic model (Mimno et al. 2009)"
    if how.model != "bilda":
        kind = f"the {how.model} topic model of Balikas, Amini and Clausel"
    yield (
        f"We fitted {kind} with {how.n_topics} topics, in which {_SEGMENTS[how.segmentation]}, by "
        f"{facts['sweeps']:,} sweeps of distributed collapsed Gibbs sampling (seed {how.seed}, "
        f"{how.partitions} partition{'s' * (how.partitions != 1)}) in dtopics{_version(model)}."
    )
    if stages := facts["warm_up"]:
        sampled = sum(each["sweeps"] for each in stages if each["share"] < 1)
        some = f", {sampled} of them on growing samples of the documents" if sampled else ""
        total, tries = sum(each["sweeps"] for each in stages), stages[0]["tries"]
        best = f", the likeliest of {tries} tries" if tries > 1 else ""
        yield f"Before those came {total} sweeps to warm up under raised priors{some}{best}."
    if how.round_sweeps > 1:
        when = "after each sweep" if how.sync_every == 1 else f"every {how.sync_every} sweeps"
        late = ", each time one exchange late" if how.overlap else ""
        yield f"The partitions exchanged counts {when}{late}."
    if how.optimize_priors:
        yield (
            f"The priors were learned, and ended at α from {alpha.min():.3g} to {alpha.max():.3g} "
            f"and β = {listed([f'{each:.3g}' for each in beta])}."
        )
    else:
        yield f"The priors were α = {alpha[0]:.3g} and β = {beta[0]:.3g}."
    if facts["samples"] > 1:
        yield f"The estimates are means over the last {facts['samples']} states."
    if "start_from" in facts["run"]:
        yield "The run started from the topics of an earlier model."
    if how.uses_lambdas:
        sources = {"auto": "was estimated from their topics", "vectors": "came from word vectors"}
        sources |= {
            "encoder": "was the cosine of their vectors",
            "listed": "was given for each pair",
            "constant": f"was {facts['coupling']['value']:g}",
        }
        yield f"The coupling λ of paired documents {sources[facts['coupling']['kind']]}."
    if model.had_glosses:
        yield (
            "To tie the languages together, each document with no counterpart was sampled with a "
            f"word-by-word gloss from {_DICTIONARIES[facts['bridge']['kind']]}. The glosses count "
            "in no reported figure."
        )


def _codes(model: FittedModel) -> Iterator[str]:
    if "codes" not in model.manifest["run"]:
        return
    sources = []
    if entry := model.manifest["vectors"]:
        name = f"the encoder {_plain(entry['encoder'])}" if entry["encoder"] else "an encoder"
        sources.append(f"{name}, which embedded {sum(entry['documents'].values()):,} documents")
    if column := model.manifest["link_by"]:
        sources.append(f"the words of the documents that share a value of {_plain(column)}")
    yield (
        "Documents were sampled together with codes for their place among the others, as given "
        f"by {listed(sources)}. The codes guide the words' topics, and are not counted."
    )
    if entry and (unused := [k for k in model.langs if k not in model.manifest["encoded_langs"]]):
        yield (
            f"The vectors of the documents in {listed(list(map(_plain, unused)))} were not used, "
            "since they lay apart from the others."
        )


def _keywords(model: FittedModel) -> Iterator[str]:
    if names := keyword_names(model):
        yield (
            f"The first {len(names)} topics were defined in advance by the keywords in the table. "
            "Their prior favoured those, and the words that went with them in the documents."
        )


def _alignment(model: FittedModel) -> Iterator[str]:
    results = []
    for found in model.alignments:
        score = "" if found.score is None else f"score {found.score:.2f} on "
        results.append(
            f"{_VERDICTS[found.aligned]} for {' and '.join(map(_plain, found.langs))} "
            f"({score}{found.witnesses} {WITNESSES[found.evidence]})"
        )
    if results:
        yield f"A permutation test of the topics across languages found them {listed(results)}."


def _names(model: FittedModel) -> Iterator[str]:
    entries = model.names.entries
    if hidden := sum(entry.hide for entry in entries):
        yield f"We left out {hidden} of the topics."
    if merged := sum(entry.merge_into is not None for entry in entries):
        yield f"We merged {merged} of the topics into others."


def _table(model: FittedModel, listing: Listing) -> Iterator[str]:
    topics = shown_topics(model, listing)
    columns = {"Topic": topics["topic"].astype(str)}
    if "name" in topics and topics["name"].notna().any():
        columns["Name"] = topics["name"].fillna("")
    columns["Share"] = topics["share"].map("{:.1%}".format)
    columns |= {f"Words ({lang})": topics[lang].map(", ".join) for lang in model.langs}
    for lang, lists in (model.manifest["keywords"] or {"lists": {}})["lists"].items():
        given = dict(enumerate(map(", ".join, lists.values())))
        columns[f"Keywords ({lang})"] = topics["topic"].map(given).fillna("")
    rows = [map(_plain, columns), ["---"] * len(columns)]
    for row in [*rows, *(map(_plain, each) for each in zip(*columns.values(), strict=True))]:
        yield f"| {' | '.join(row)} |"


def _version(model: FittedModel) -> str:
    return f" {version}" if (version := model.manifest["release"]) else ""


def _plain(text: str) -> str:
    """Users' words and names stay text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&~$@#])", r"\\\1", " ".join(text.split()))
