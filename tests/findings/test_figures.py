import numpy as np
import pytest
from matplotlib.figure import Figure

from dtopics.errors import WriteError
from dtopics.findings import figures
from tests.folders import room_for


def test_a_pdf_that_does_not_fit_on_the_disk_is_a_plain_error(tmp_path):
    def draw():
        figure = Figure((2, 2))
        figure.add_subplot().plot(np.random.default_rng(0).random(5000))
        return figure

    with pytest.raises(WriteError, match=r"Cannot write .*a\.pdf"), room_for(1000):
        figures.write(tmp_path / "a.pdf", False, draw)
    assert not list(tmp_path.iterdir())
