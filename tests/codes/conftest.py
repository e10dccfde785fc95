import numpy as np
import pytest

import dtopics
from tests.codes.samples import LANGS, comments, encode


@pytest.fixture(scope="session")
def rows():
    return comments()


@pytest.fixture(scope="session")
def encoded(tmp_path_factory, client, rows):
    """A corpus of the comments, with vectors."""
    out = tmp_path_factory.mktemp("encoded") / "corpus"
    return dtopics.prepare(rows, LANGS, out, encoder=encode, pretokenized=True, client=client)


@pytest.fixture
def random():
    return np.random.default_rng(0)
