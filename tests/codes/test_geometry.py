"""The arithmetic under the codes, against plain NumPy."""

import numpy as np
import pytest

from dtopics.codes import languages
from dtopics.sampler.codes import Codes
from dtopics.sampler.documents import Documents, offsets
from dtopics.vectors import exact


def vectors(random, n, size=384):
    return exact.quantised(random.integers(-(2**30), 2**30, (n, size)))


def test_products_are_exact_in_float32(random):
    rows = np.vstack([vectors(random, 200, 4096), exact.quantised(np.ones((1, 4096)))])
    np.testing.assert_array_equal(rows @ rows.T, rows.astype(np.int64) @ rows.T.astype(np.int64))
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), exact.LENGTH, rtol=0.01)


def test_the_nearest_are_those_of_a_full_sort(random):
    rows = vectors(random, 2600, 16)
    wanted = -np.sort(-(rows @ rows.T))[:, :7]
    np.testing.assert_array_equal(exact.neighbours(rows, 7).scores, wanted)
    for found in exact.nearest(rows, rows, 7, 7):
        np.testing.assert_array_equal(found.scores, wanted)
        np.testing.assert_array_equal(np.take_along_axis(rows @ rows.T, found.ids, 1), wanted)


def test_an_offset_leaves_a_true_difference_in_place(random):
    centres, shift = 1000 * random.normal(size=(8, 64)), 300 * random.normal(size=64)
    first = centres[random.integers(8, size=800)] + 300 * random.normal(size=(800, 64))
    # Most of the second language is on one subject, which moves its mean much further.
    subjects = np.where(random.random(800) < 0.6, 0, random.integers(8, size=800))
    second = centres[subjects] + 300 * random.normal(size=(800, 64)) + shift
    found = languages.offset(np.rint(second), np.rint(first))
    assert np.linalg.norm(found - shift) < 0.3 * np.linalg.norm(shift)
    assert np.linalg.norm(second.mean(0) - first.mean(0) - shift) > np.linalg.norm(shift)


@pytest.mark.parametrize("copies", [1, 10])
def test_likeness_tells_mingled_languages_from_those_apart(copies, random):
    def language(centres):
        own = centres[random.integers(20, size=300)] + random.normal(size=(300, 64))
        return np.rint(1000 * own).repeat(copies, axis=0)

    shared, other = random.normal(size=(2, 20, 64))
    assert languages.likeness(language(shared), language(shared)) > 0.85
    assert languages.likeness(language(shared), language(other + 0.5)) < languages.LEAST_LIKENESS


def test_codes_repeat_to_the_longest_side():
    def side(lengths):
        starts = offsets(lengths)
        return Documents(np.zeros(starts[-1], np.int32), starts, starts).by_token()

    codes = Codes(np.array([[4, 2, 0], [1, 3, -1], [-1, -1, -1]], np.int16), 5)
    words, starts, _ = codes.side([side([1, 5, 2]), side([2, 0, 2])])
    assert (words.tolist(), starts.tolist()) == ([4, 2, 0, 1, 3, 1, 3, 1], [0, 3, 8, 8])
