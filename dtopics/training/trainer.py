"""Training, from a corpus to a model: learn the links, sample, score, write."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from distributed import Client

from dtopics import __version__, cluster
from dtopics.corpus.tables import Corpus, on_disk
from dtopics.errors import notice
from dtopics.lexicon.bridge import Bridge
from dtopics.lexicon.table import LONE_SHARE, Lexicon
from dtopics.model import publishing
from dtopics.model.alignment import Alignment
from dtopics.model.fitted import FittedModel
from dtopics.model.keywords import keyword_names, tell_doubtful
from dtopics.model.similarity import kept_subjects
from dtopics.storage import Draft, link_to
from dtopics.training.events import Events, Progress
from dtopics.training.job import Job, has_short_documents
from dtopics.training.links import Links, Request, learn_links
from dtopics.training.output import Output
from dtopics.training.sampling import Sampler
from dtopics.training.scoring import score_alignment

_ADVICE = "go on with `resume=True`"
_WORTH_ENCODING = 500  # documents


def train(
    request: Request,
    output: Output,
    callback: Callable[[Progress], object] | None,
    client: Client | None,
    workers: int | None,
) -> FittedModel:
    with (
        output.claimed(request.training, request.corpus) as places,
        on_disk(request.corpus) as corpus,
        cluster.connect(client, workers) as client,
        cluster.explained(_ADVICE),
    ):
        sampling = output.with_stored_beta(request.sampling)
        job, links, start = learn_links(client, request._replace(corpus=corpus, sampling=sampling))
        resumed = output.starting_point(job)
        if resumed and resumed.is_result_of(job):
            notice(
                f"{output.out} has done its {resumed.sweep} sweeps. Raise `sweeps` to extend it."
            )
            return FittedModel(resumed.folder, resumed.manifest, request.corpus)
        with (
            Events(client, job, output.out, callback) as events,
            cluster.explained(_ADVICE),
            places.shared(client, job, resumed) as checkpoints,
        ):
            sampler = Sampler(client, job, start, checkpoints, events)
            keeps_checkpoint = output.checkpoint is not None
            draft = places.model
            folder, facts = sampler.run(resumed, draft.folder if draft else None, keeps_checkpoint)
            sampled = FittedModel(folder, facts | _describe(sampler.job), corpus)
            alignment = _score(client, sampled, links)
            model = _write(sampled, links, alignment)
            model = _with_true_names(client, model, request.start_from)
            model = replace(model, given_corpus=request.corpus)
            if draft:
                model = _commit(client, model, draft, output.may_replace)
    model.tell_if_unaligned()
    tell_doubtful(model)
    _suggest_encoder(request.corpus, links.bridge)
    return model


def _describe(job: Job) -> dict[str, Any]:
    """What a model's manifest has beyond a checkpoint's, as far as the job tells."""
    corpus = job.corpus.manifest
    return {
        "kind": "model",
        "average": job.run.average,
        "samples": job.run.samples,
        "warm_up": [
            {"share": each.share, "sweeps": each.sweeps, "tries": each.tries}
            for each in job.stages[:-1]
        ],
        "n_words": list(job.run.n_words),
        "pruning": {key: corpus[key] for key in ("min_count", "max_df")},
        "text": corpus["text"],
        "origin": corpus["origin"],
        "vectors": corpus["vectors"],
        "aliases": [],
        "release": __version__,
    }


def _score(client: Client, model: FittedModel, links: Links) -> list[Alignment]:
    """On a worker, so that Ψ never meets the client."""
    if len(model.langs) < 2:
        return []
    couples = links.coded.couples if links.coded else {}
    return list(
        cluster.call(client, score_alignment, model, links.bridge, links.lexicons.result(), couples)
    )


def _write(model: FittedModel, links: Links, alignment: list[Alignment]) -> FittedModel:
    """Add the vocabulary and the links to the counts."""
    folder, lexicons, kept, reliable = model.folder, links.lexicons.result(), {}, {}
    for each in alignment:
        # Search gains from doubtful translations too, unless the topics show them to be wrong.
        kept[each.langs] = (lexicons.sure if each.aligned is False else lexicons.grown).scores[
            each.langs
        ]
        are_pairs_unrelated = each.aligned is False and each.evidence == "pairs"
        reliable[each.langs] = lexicons.reliable(each.langs) * (not are_pairs_unrelated)
    publishing.write_words(folder, model.corpus, model.sampling)
    facts = {
        "coupling": links.coupling.write(folder),
        "lexicon": Lexicon(kept).write(folder, Lexicon(reliable)),
        "link_by": links.link_by,
        "encoded_langs": links.coded.known if links.coded else [],
        "keywords": links.keywords,
        "bridge": links.bridge.to_json(),
        "alignment": list(map(asdict, alignment)),
    }
    return replace(model, manifest=model.manifest | facts)


def _with_true_names(
    client: Client, model: FittedModel, earlier: FittedModel | None
) -> FittedModel:
    """What was said of an earlier model's topic comes off if the topic has changed its subject."""
    if not (earlier and earlier.names):
        return model
    is_same = cluster.call(client, kept_subjects, earlier.for_inference(), model)
    before = keyword_names(earlier)
    for topic, name in enumerate(keyword_names(model)):
        is_same[topic] = before[topic : topic + 1] == [name] or earlier.names.name(topic) == name
    names = model.names.after_update(earlier.names, is_same)
    return replace(model, manifest=model.manifest | {"names": names.to_json()})


def _suggest_encoder(corpus: Corpus, bridge: Bridge) -> None:
    n_documents = np.count_nonzero(bridge.lengths)
    if corpus.manifest["vectors"] or corpus.text.pretokenized or n_documents < _WORTH_ENCODING:
        return
    is_short = has_short_documents(corpus)
    if is_short or bridge.lone_share >= LONE_SHARE:
        kind = "Short" if is_short else "Unpaired"
        notice(f"{kind} texts get better topics if they are prepared with `encoder='auto'`.")


def _commit(client: Client, model: FittedModel, draft: Draft, overwrite: bool) -> FittedModel:
    corpus = publishing.with_own_folder(model.corpus, model.url, overwrite)
    facts = model.manifest | {"corpus_path": link_to(corpus.url, model.url)}
    manifest = draft.commit(facts, cluster.spread(client))
    return FittedModel(draft.folder, manifest, corpus)
