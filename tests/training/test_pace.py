import pytest

from dtopics.training.pace import Pace


@pytest.mark.parametrize(
    "batches",
    [
        pytest.param([(1, 40), (1, 0.1), (3, 0.3), (4, 0.4), (4, 0.4)], id="loading"),
        pytest.param([(1, 40), (1, 0.1), (3, 9), (4, 0.4), (4, 0.4), (4, 0.4)], id="compiling"),
        pytest.param([(4, 0.8), (4, 0.0)] * 3, id="reported in twos"),
        pytest.param([(4, 2.0)] * 40 + [(4, 0.4)] * 10, id="faster than before"),
    ],
)
def test_the_pace_is_that_of_ordinary_sweeps(batches):
    pace, said = Pace(), []
    for batch in batches:
        pace.add(*batch)
        said.append(pace.seconds if pace.is_known else None)
    assert said[0] is None
    assert said[-1] == pytest.approx(0.1)
