from dtopics.readers.headers import Row, find_start

ROWS = [Row(1, ["title"]), Row(3, ["a", "b"]), Row(4, ["c", "d"]), Row(5, ["e", "f", "g"])]


def test_the_first_row_that_fits_is_the_last_one_read():
    rows = iter(ROWS)
    assert find_start(rows, lambda cells: len(cells) / 2).line == 3
    assert list(rows) == ROWS[2:]


def test_where_none_fits_the_first_of_the_closest_is_given():
    assert find_start(ROWS[:3], lambda cells: len(cells) / 3).line == 3
    assert find_start([], len) == Row(1, [])
