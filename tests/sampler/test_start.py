from collections import Counter

import numpy as np
import pytest

from dtopics.sampler import start
from dtopics.sampler.documents import Documents, offsets
from dtopics.sampler.order import token_topics
from dtopics.sampler.run import Run
from dtopics.sampler.sums import Team
from dtopics.settings import Sampling, Training


@pytest.mark.parametrize("seed", range(4))
def test_a_sentence_starts_in_its_tokens_commonest_topic(seed):
    rng = np.random.default_rng(seed)
    cuts = offsets(rng.integers(1, 7, 40))
    side = Documents(rng.integers(9, size=cuts[-1], dtype=np.int32), cuts[::10], cuts)
    run = Run(Sampling("segbilda-s", 3, seed), Training(), (9,), lambda _: [side])
    tokens, sentences = start.load(run.warm_up(), range(1)), start.load(run, range(1))
    warm = start.begin(run.warm_up(), team := Team.alone(run.shape), tokens, np.ones(4))
    group = start.take_over(run, team, sentences, tokens, warm, run.first_priors)
    (before,) = token_topics(tokens[0], warm.states[0].topics)
    (after,) = token_topics(sentences[0], group.states[0].topics)
    votes = [Counter(topics.tolist()) for topics in np.split(before, cuts[1:-1])]
    assert after.tolist() == [v.most_common(1)[0][0] for v in votes for _ in range(v.total())]


@pytest.mark.parametrize(
    ("n_topics", "alpha", "warm"), [(50, None, 0.3), (1000, None, 0.03), (50, 2, 2)]
)
def test_the_warm_up_raises_alpha_and_never_lowers_it(n_topics, alpha, warm):
    run = Run(Sampling(n_topics=n_topics, alpha=alpha), Training(), (9,), list)
    assert run.warm_up().first_priors.alpha[0] == pytest.approx(warm)
