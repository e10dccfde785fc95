"""Training, from a corpus to a model: learn the links, sample, score, write."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from distributed import Client

from dtopics import __version__, cluster
from dtopics.corpus.tables import Corpus, on_disk
from dtopics.errors import notice
from dtopics.lexicon.bridge import Bridge, Lexicons, key_of
from dtopics.lexicon.table import Lexicon
from dtopics.model import publishing
from dtopics.model.alignment import Alignment
from dtopics.model.coupling import Coupling, Given
from dtopics.model.fitted import FittedModel
from dtopics.sampler.run import COUPLE_AT
from dtopics.settings import Sampling, Training
from dtopics.storage import Draft, Path, link_to
from dtopics.training.events import Events, Progress
from dtopics.training.job import Job
from dtopics.training.memory import check_memory
from dtopics.training.output import Output
from dtopics.training.sampling import Sampler, Start
from dtopics.training.scoring import score_alignment
from dtopics.training.start import as_start, tell_what_is_not_kept

_ADVICE = "go on with `resume=True`"


class Request(NamedTuple):
    """The arguments of `fit` that decide the model."""

    corpus: Corpus
    sampling: Sampling
    training: Training
    lambdas: Given
    dictionary: Path | None
    start_from: FittedModel | None


class Links(NamedTuple):
    """What ties the languages together."""

    coupling: Coupling
    bridge: Bridge
    lexicons: Lexicons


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
        job, links, start = _learn_links(client, request._replace(corpus=corpus))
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
            keeps_checkpoint = output.checkpoint is not None and request.training.average == 1
            draft = places.model
            folder, facts = sampler.run(resumed, draft.folder if draft else None, keeps_checkpoint)
            sampled = FittedModel(folder, facts | _describe(job), corpus)
            alignment = _score(client, sampled, links)
            model = _write(sampled, links, alignment)
            model = replace(model, given_corpus=request.corpus)
            if draft:
                model = _commit(client, model, draft, output.may_replace)
    model.tell_if_unaligned()
    return model


def _learn_links(client: Client, request: Request) -> tuple[Job, Links, Start]:
    """Whatever can be refused is refused before the lexicon, which takes longest, is learned."""
    corpus, sampling, training, lambdas, dictionary, start_from = request
    earlier = None
    if start_from is not None:
        earlier = as_start(start_from, corpus, sampling)
        tell_what_is_not_kept(start_from, sampling, lambdas=lambdas, dictionary=dictionary)
    coupling = Coupling.for_training(lambdas, sampling, corpus, client)
    job = Job.plan(corpus, sampling, training, coupling.key(corpus.n_pairs))
    cluster.check_readable(client, corpus.folder.file("vocabulary"))
    bridge = Bridge.of(dictionary, corpus)
    job = job.with_glosses() if bridge.has_glosses else job
    check_memory(client, job)
    if job.run.auto_lambda and training.sweeps < COUPLE_AT:
        notice(
            f"auto λ is set after {COUPLE_AT} sweeps, or at the end of a shorter run such as this "
            "one, where it changes θ but not the topics."
        )
    lexicons = bridge.learn(client, corpus)
    glossary = lexicons.glossary(corpus)
    job = replace(job, dictionary=key_of(glossary), start_from=earlier and earlier.fingerprint)
    start = Start(bridge.lambdas(coupling.before_training(corpus.n_pairs)), glossary, earlier)
    return job, Links(coupling, bridge, lexicons), start


def _describe(job: Job) -> dict[str, Any]:
    """What a model's manifest has beyond a checkpoint's, as far as the job tells."""
    corpus = job.corpus.manifest
    return {
        "kind": "model",
        "average": job.run.training.average,
        "samples": job.run.samples,
        "n_words": list(job.run.n_words),
        "pruning": {key: corpus[key] for key in ("min_count", "max_df")},
        "text": corpus["text"],
        "origin": corpus["origin"],
        "aliases": [],
        "release": __version__,
    }


def _score(client: Client, model: FittedModel, links: Links) -> list[Alignment]:
    """On a worker, so that Ψ never meets the client."""
    if len(model.langs) < 2:
        return []
    return list(cluster.call(client, score_alignment, model, links.bridge, links.lexicons))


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
        "bridge": links.bridge.to_json(),
        "alignment": list(map(asdict, alignment)),
    }
    return replace(model, manifest=model.manifest | facts)


def _commit(client: Client, model: FittedModel, draft: Draft, overwrite: bool) -> FittedModel:
    corpus = publishing.with_own_folder(model.corpus, model.url, overwrite)
    facts = model.manifest | {"corpus_path": link_to(corpus.url, model.url)}
    manifest = draft.commit(facts, cluster.spread(client))
    return FittedModel(draft.folder, manifest, corpus)
