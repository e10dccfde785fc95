"""What is learned before sampling: λ, the codes, the lexicon and its glosses, and the keywords."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

from distributed import Client

from dtopics import cluster, threads
from dtopics.codes import pooled
from dtopics.codes.learn import Coded, learn_codes
from dtopics.corpus.tables import Corpus
from dtopics.errors import notice
from dtopics.kernels.counts import Counts
from dtopics.keywords.patterns import Keywords
from dtopics.keywords.prior import Seeded, learn_prior
from dtopics.lexicon.bridge import Bridge, Lexicons, key_of
from dtopics.lexicon.table import Lexicon
from dtopics.model.coupling import Coupling, Given
from dtopics.model.fitted import FittedModel
from dtopics.model.keywords import keyword_names
from dtopics.model.names import Names
from dtopics.sampler.run import COUPLE_AT
from dtopics.settings import Sampling, Training
from dtopics.training.job import Earlier, Job, Start
from dtopics.training.memory import check_memory
from dtopics.training.start import as_start, free_topics, guide_of_codes, tell_what_is_not_kept


class Request(NamedTuple):
    """The arguments of `fit` that decide the model."""

    corpus: Corpus
    sampling: Sampling
    training: Training
    lambdas: Given
    dictionary: Any
    link_by: str | None
    keywords: Any
    start_from: FittedModel | None


class Links(NamedTuple):
    """What ties the languages together."""

    coupling: Coupling
    bridge: Bridge
    lexicons: Future[Lexicons]  #: learned beside the sampling, unless that needs them
    coded: Coded | None
    link_by: str | None
    keywords: dict[str, Any] | None  #: the manifest's entry


def learn_links(client: Client, request: Request) -> tuple[Job, Links, Start]:
    """Whatever can be refused is refused before the lexicon, which takes longest, is learned."""
    corpus, sampling, training, lambdas, dictionary, link_by, _, start_from = request
    earlier = None
    if start_from is not None:
        earlier = as_start(start_from, corpus, sampling)
        tell_what_is_not_kept(
            start_from, sampling, lambdas=lambdas, dictionary=dictionary, link_by=link_by
        )
    link_by, keywords = link_by and pooled.spelling(corpus, link_by), _keywords(request)
    cluster.check_readable(client, corpus.folder.file("vocabulary"))
    bridge = Bridge.of(dictionary, corpus)
    names = keywords.names if keywords else []
    coded = learn_codes(client, corpus, link_by, sampling)
    codes, cosines = (coded.codes, coded.cosines) if coded else (None, None)
    bridge = replace(bridge, is_coded=bool(coded and len(coded.known) == len(corpus.langs)))
    coupling = Coupling.for_training(lambdas, sampling, corpus, client, cosines)
    job = Job.plan(corpus, sampling, training, coupling.key(corpus.n_pairs), coded)
    job = job.with_glosses() if bridge.has_glosses else job
    check_memory(client, job)
    if job.run.auto_lambda and job.run.sweeps < COUPLE_AT:
        notice(
            f"auto λ is set after {COUPLE_AT} sweeps, or at the end of a shorter run such as this "
            "one, where it changes θ but not the topics."
        )
    lexicons = threads.in_background(bridge.learn, client, corpus)
    glossary = lexicons.result().glossary(corpus) if bridge.has_glosses else None
    job = replace(job, dictionary=key_of(glossary), start_from=earlier and earlier.fingerprint)
    seeded = entry = None
    if keywords:
        # An encoder carries keywords across better than a lexicon's guesses do.
        lexicon = (
            lexicons.result().for_training()
            if bridge.has_glosses or not bridge.is_coded
            else Lexicon({})
        )
        given = corpus, keywords, lexicon, codes, job.run.shape
        seeded = cluster.call(client, learn_prior, *given)
        keywords.check(seeded.uses)
        job, entry = job.with_keywords(seeded), _describe(keywords, seeded)
    start = Start(
        bridge.lambdas(coupling.before_training(corpus.n_pairs), bool(coded)),
        glossary,
        codes,
        seeded.prior if seeded else None,
        _guide(job, earlier, coded, seeded),
        earlier.priors if earlier else None,
        Names.of(sampling.n_topics, earlier.names if earlier else [])
        .starting(names, keyword_names(start_from) if start_from else [])
        .to_json(),
    )
    return job, Links(coupling, bridge, lexicons, coded, link_by, entry), start


def _keywords(request: Request) -> Keywords | None:
    """An update keeps the earlier model's, unless it is given others."""
    given, corpus, earlier = request.keywords, request.corpus, request.start_from
    if given is None and earlier and (entry := earlier.manifest["keywords"]):
        given = {lang: own for lang, own in entry["lists"].items() if lang in corpus.langs}
        notice(
            "The earlier model's keywords are used again. Give `keywords` to use others."
            if given
            else "The earlier model's keywords are in another language, so they are not used."
        )
    return Keywords.of(given, corpus, request.sampling.n_topics)


def _guide(
    job: Job, earlier: Earlier | None, coded: Coded | None, seeded: Seeded | None
) -> Counts | None:
    if earlier or not coded:
        return earlier.counts if earlier else None
    topics = coded.first_topics
    if seeded:
        topics = free_topics(job, topics, seeded.claimed, len(seeded.names))
    return guide_of_codes(job, topics)


def _describe(keywords: Keywords, seeded: Seeded) -> dict[str, Any]:
    unseen: dict[str, list[list[str]]] = {k: [[] for _ in keywords.names] for k in keywords.lists}
    for each, uses in zip(keywords.patterns, seeded.uses, strict=True):
        unseen[each.lang][each.topic] += [each.keyword] * (not uses)
    return {"lists": keywords.lists, "unseen": unseen, "words": seeded.words, "lent": seeded.lent}
