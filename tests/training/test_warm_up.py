"""A start on samples, and `auto` sweeps."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.sampler import start
from dtopics.sampler.order import token_topics
from dtopics.sampler.rounds import open_with
from dtopics.sampler.sums import Team
from dtopics.settings import Sampling, Training
from dtopics.training.job import Job
from dtopics.training.stopping import settled_at
from dtopics.training.warm_up import growing_samples
from tests.planted import TOPICS, assert_same_model, home_of


@pytest.fixture
def as_if_large(monkeypatch):
    for name in ("_LEAST_TOKENS", "_LEAST_SHORT_TOKENS", "_LEAST_PAIRS"):
        monkeypatch.setattr(f"dtopics.training.warm_up.{name}", 0)
    monkeypatch.setattr("dtopics.training.job._SHORT", 0)


def plan(corpus, sweeps="auto", lambdas="", **how):
    return Job.plan(corpus, Sampling(n_topics=TOPICS, **how), Training(sweeps), lambdas)


def test_samples_grow_fourfold_from_a_size_that_the_topics_set(planted):
    run = replace(plan(planted).run, sampling=Sampling(n_topics=100, alpha=0.01, beta=0.01))
    stages = growing_samples(run, 60_000_000)
    assert [stage.share for stage in stages] == [1 / 64, 1 / 16, 1 / 4, 1, 1]
    assert [stage.sampling.alpha for stage in stages] == [0.6, 0.3, 0.3, 0.3, 0.01]
    assert len({run.sampling.seed, *(stage.sampling.seed for stage in stages)}) == 6


def test_a_larger_sample_draws_each_words_topics_as_the_smaller_had_them(planted):
    job = plan(planted, partitions=1)
    small, whole, _ = growing_samples(job.run, job.n_tokens)
    team, partitions = Team.alone(job.run.shape), start.load(small, range(1))
    before = start.begin(small, team, partitions, np.ones(partitions[0].n_tokens.shape[1]))
    partitions = start.load(whole, range(1))
    after = start.grow(whole, team, partitions, np.ones(planted.n_pairs), before)
    then, now = (group.table.snapshot.word_topics(0).toarray() for group in (before, after))
    assert now.sum() == planted.n_tokens("en") > 3 * then.sum()
    assert not now[(then == 0) & then.any(axis=1, keepdims=True)].any()
    expected = then / then.sum(axis=1, keepdims=True).clip(1) * now.sum(axis=1, keepdims=True)
    misfit = ((now - expected)[then > 0] ** 2 / expected[then > 0]).mean()
    assert misfit < 1.2
    assert len(token_topics(partitions[0], after.states[0].topics)[0]) == now.sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_likeliest_try_of_a_small_corpuss_warm_up_goes_on(planted, seed):
    warm = plan(planted, partitions=2, seed=seed).stages[0]
    team, partitions = Team.alone(warm.shape), start.load(warm, range(2))

    def score(tries):
        run = replace(warm, tries=tries, training=Training(3))
        group = open_with(run, team, partitions, np.ones(planted.n_pairs), None)
        assert group.notes[-1].records["sweep"].max() == 3
        return group.notes[-1].records["log_likelihood"].sum()

    scores = list(map(score, range(2, 12)))
    assert warm.tries == 4
    assert scores == sorted(scores)
    assert score(40) > scores[0]


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("model", ["bilda", "segbilda-s", "lambda-segbilda-b"])
def test_such_a_run_finds_the_topics_and_equals_one_that_was_told_its_length(
    planted, client, process_client, model
):
    found, seen = TopicModel(model, TOPICS, partitions=3), []
    found.fit(planted, callback=seen.append, client=process_client)
    assert len({home_of(found, subject) for subject in range(TOPICS)}) == TOPICS
    assert seen[-1].sweep == seen[-1].sweeps == len(found.history) < 100
    told = TopicModel(model, TOPICS, partitions=3).fit(planted, len(found.history), client=client)
    assert_same_model(found, told)


@pytest.mark.parametrize("average", [None, 7])
def test_a_stopped_run_goes_on_to_the_same_end_and_a_finished_one_stays(
    planted, client, tmp_path, as_if_large, average
):
    def fit(**more):
        return TopicModel(n_topics=TOPICS).fit(planted, average=average, client=client, **more)

    def stop(progress):
        if progress.sweep == 25:
            raise InterruptedError

    where = {"out": tmp_path / "model", "checkpoint_every": 10}
    with pytest.raises(InterruptedError):
        fit(callback=stop, **where)
    assert_same_model(fit(resume=True, **where), whole := fit())
    assert len(whole.history) % 10 == (average or 0)
    with pytest.warns(DtopicsWarning, match=f"has done its {len(whole.history)} sweeps"):
        fit(resume=True, **where)


def test_a_run_that_is_resumed_past_where_it_settled_says_so(
    planted, client, tmp_path, as_if_large
):
    fit = partial(TopicModel(n_topics=TOPICS).fit, planted, out=tmp_path / "model", client=client)
    settled = len(fit(average=5).history) - 5
    with pytest.warns(DtopicsWarning, match=f"settled at sweep {settled}, but has done"):
        assert len(fit(average=8, resume=True).history) == settled + 10 + 8


@pytest.mark.parametrize(
    ("how", "gain", "expected"),
    [
        ({}, 0.00007, 150),
        ({}, 0.00009, 1000),
        ({"sync_every": 4}, 0, 156),
        ({"sync_every": 500}, 1, 1000),
    ],
)
def test_a_run_settles_once_a_window_gains_little(planted, how, gain, expected):
    job, history = plan(planted, **how), list(gain * np.arange(1000))
    assert settled_at(job, history) == expected


def test_a_lambda_that_is_learned_is_given_time(planted, as_if_large):
    jobs = plan(planted), plan(planted, lambdas="auto", model="lambda-bilda")
    assert [settled_at(j, [0.0] * 99) for j in jobs] == [30, 60]


def test_sweeps_are_a_number_or_auto(planted):
    with pytest.raises(InputError, match="`sweeps` must be a valid integer or 'auto', not"):
        TopicModel().fit(planted, "many")
