"""Training, from a corpus to a model: learn the links, sample, score, write."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from dtopics import __version__, cluster
from dtopics.codes import pooled
from dtopics.codes.learn import Coded, learn_codes
from dtopics.corpus.tables import Corpus, on_disk
from dtopics.errors import notice
from dtopics.lexicon.bridge import Bridge, Lexicons, key_of
from dtopics.lexicon.table import LONE_SHARE, Lexicon
from dtopics.model import publishing
from dtopics.model.alignment import Alignment
from dtopics.model.coupling import Coupling, Given
from dtopics.model.fitted import FittedModel
from dtopics.sampler.run import COUPLE_AT
from dtopics.settings import Sampling, Training
from dtopics.storage import Draft, Path, link_to
from dtopics.training.events import Events, Progress
from dtopics.training.job import SHORT, Job
from dtopics.training.memory import check_memory
from dtopics.training.output import Output
from dtopics.training.sampling import Sampler, Start
from dtopics.training.scoring import score_alignment
from dtopics.training.start import as_start, guide_of_codes, tell_what_is_not_kept

_ADVICE = "go on with `resume=True`"
_WORTH_ENCODING = 500  # documents


class Request(NamedTuple):
    """The arguments of `fit` that decide the model."""

    corpus: Corpus
    sampling: Sampling
    training: Training
    lambdas: Given
    dictionary: Path | None
    link_by: str | None
    start_from: FittedModel | None


class Links(NamedTuple):
    """What ties the languages together."""

    coupling: Coupling
    bridge: Bridge
    lexicons: Lexicons
    coded: Coded | None
    link_by: str | None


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
        job, links, start = _learn_links(client, request._replace(corpus=corpus, sampling=sampling))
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
            sampled = FittedModel(folder, facts | _describe(job), corpus)
            alignment = _score(client, sampled, links)
            model = _write(sampled, links, alignment)
            model = replace(model, given_corpus=request.corpus)
            if draft:
                model = _commit(client, model, draft, output.may_replace)
    model.tell_if_unaligned()
    _suggest_encoder(request.corpus, links.bridge)
    return model


def _learn_links(client: Client, request: Request) -> tuple[Job, Links, Start]:
    """Whatever can be refused is refused before the lexicon, which takes longest, is learned."""
    corpus, sampling, training, lambdas, dictionary, link_by, start_from = request
    earlier = None
    if start_from is not None:
        earlier = as_start(start_from, corpus, sampling)
        tell_what_is_not_kept(
            start_from, sampling, lambdas=lambdas, dictionary=dictionary, link_by=link_by
        )
    link_by = link_by and pooled.spelling(corpus, link_by)
    cluster.check_readable(client, corpus.folder.file("vocabulary"))
    bridge = Bridge.of(dictionary, corpus)
    coded = learn_codes(client, corpus, link_by, sampling)
    bridge = replace(bridge, is_coded=bool(coded and len(coded.known) == len(corpus.langs)))
    coupling = Coupling.for_training(
        lambdas, sampling, corpus, client, coded.cosines if coded else None
    )
    job = Job.plan(corpus, sampling, training, coupling.key(corpus.n_pairs), coded)
    job = job.with_glosses() if bridge.has_glosses else job
    check_memory(client, job)
    if job.run.auto_lambda and training.sweeps < COUPLE_AT:
        notice(
            f"auto λ is set after {COUPLE_AT} sweeps, or at the end of a shorter run such as this "
            "one, where it changes θ but not the topics."
        )
    lexicons = bridge.learn(client, corpus)
    glossary = lexicons.glossary(corpus) if bridge.has_glosses else None
    job = replace(job, dictionary=key_of(glossary), start_from=earlier and earlier.fingerprint)
    lambdas = bridge.lambdas(coupling.before_training(corpus.n_pairs), bool(coded))
    guide = (
        earlier.counts if earlier else guide_of_codes(job, coded.first_topics) if coded else None
    )
    start = Start(lambdas, glossary, coded.codes if coded else None, guide, earlier)
    return job, Links(coupling, bridge, lexicons, coded, link_by), start


def _describe(job: Job) -> dict[str, Any]:
    """What a model's manifest has beyond a checkpoint's, as far as the job tells."""
    corpus = job.corpus.manifest
    return {
        "kind": "model",
        "average": job.run.average,
        "samples": job.run.samples,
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
    return list(cluster.call(client, score_alignment, model, links.bridge, links.lexicons, couples))


def _write(model: FittedModel, links: Links, alignment: list[Alignment]) -> FittedModel:
    """Add the vocabulary and the links to the counts."""
    folder, lexicons, kept, reliable = model.folder, links.lexicons, {}, {}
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
        "bridge": links.bridge.to_json(),
        "alignment": list(map(asdict, alignment)),
    }
    return replace(model, manifest=model.manifest | facts)


def _suggest_encoder(corpus: Corpus, bridge: Bridge) -> None:
    n_documents = np.count_nonzero(bridge.lengths)
    if corpus.manifest["vectors"] or corpus.text.pretokenized or n_documents < _WORTH_ENCODING:
        return
    is_short = bridge.lengths.sum() <= SHORT * n_documents
    if is_short or bridge.lone_share >= LONE_SHARE:
        kind = "Short" if is_short else "Unpaired"
        notice(f"{kind} texts get better topics if they are prepared with `encoder='auto'`.")


def _commit(client: Client, model: FittedModel, draft: Draft, overwrite: bool) -> FittedModel:
    corpus = publishing.with_own_folder(model.corpus, model.url, overwrite)
    facts = model.manifest | {"corpus_path": link_to(corpus.url, model.url)}
    manifest = draft.commit(facts, cluster.spread(client))
    return FittedModel(draft.folder, manifest, corpus)
