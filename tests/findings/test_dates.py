import datetime as dt

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtopics import InputError
from dtopics.findings.dates import look_like_dates, periods


def read(values, every="day", langs=("en",)):
    return [day and str(day) for day in periods(pa.array(values), "d", every, langs).to_pylist()]


@pytest.mark.parametrize(
    "written",
    [
        *("2020-03-04", "2020/3/4", "20200304", 20200304, "04.03.2020", "4. März 2020"),
        *("2020-03-04T23:30:00-08:00", "2020-03-04 07:08:09.123Z", "March 4th, 2020 at 3:05 PM"),
        *("Wed, 04 Mar 2020 10:00:00 +0000", "4 de marzo de 2020", "4-MAR-2020", "2020年3月4日"),
        *(
            "4 марта 2020 г.",
            "mer. 4 mars 2020",
            "March 4, 2020 at 10am",
            dt.date(2020, 3, 4),
            dt.datetime(2020, 3, 4, 23),
        ),
        dt.datetime(2020, 3, 4, 23, tzinfo=dt.timezone(dt.timedelta(hours=-8))),
    ],
)
def test_one_day_in_many_spellings(written):
    assert read([written, None], langs=["ru"]) == ["2020-03-04", None]
    assert look_like_dates(pa.array([written]), ["ru"])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.dates(dt.date(1000, 1, 8), dt.date(2999, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m-%d-%Y"])
)
def test_periods_and_the_order_that_a_column_shows(day, form):
    column = [each.strftime(form) for each in (day, dt.date(2001, 1, 31))]
    starts = {
        "day": day,
        "week": day - dt.timedelta(day.weekday()),
        "month": day.replace(day=1),
        "quarter": dt.date(day.year, (day.month - 1) // 3 * 3 + 1, 1),
        "year": dt.date(day.year, 1, 1),
        "decade": dt.date(day.year // 10 * 10, 1, 1),
    }
    assert {every: read(column, every)[0] for every in starts} == {
        every: str(start) for every, start in starts.items()
    }


def test_a_date_needs_only_what_its_period_does():
    assert read(["03/04/2020", "2021", "2022-07", "Q3 2023", "mar, 7 abr 2024"], "year") == [
        f"{year}-01-01" for year in range(2020, 2025)
    ]
    assert read(["2020Q3", "11/2020", "May 2020"], "quarter") == [
        f"2020-{month}-01" for month in ("07", "10", "04")
    ]
    for column in (
        ["2020", "2021"],
        [2020],
        [202003],
        ["202003"],
        ["1990s"],
        [20200304, 20200399],
        ["Bugle"],
        ["Channel 4"],
        ["May"],
        ["2009-10", "2010-11"],
    ):
        assert not look_like_dates(pa.array(column), ["en"])


def test_weeks_decades_and_months_in_six_digits():
    weeks = ["2020-W10", "2020W01", "2020-W53"]
    assert look_like_dates(pa.array(weeks), ["en"])
    assert read(weeks, "week") == ["2020-03-02", "2019-12-30", "2020-12-28"]
    assert read(weeks, "month") == ["2020-03-01", "2020-01-01", "2020-12-01"]
    assert read(["2020-W10-3"]) == ["2020-03-04"]
    with pytest.raises(InputError, match="does not say the day"):
        read(weeks)
    assert read(["1990s", "2000's", "2014"], "decade") == ["1990-01-01", "2000-01-01", "2010-01-01"]
    assert read([202003, 201203], "month") == ["2020-03-01", "2012-03-01"]


def test_a_column_is_of_dates_despite_its_gaps_and_faults():
    assert read(["2020-03-04", "NA"]) == ["2020-03-04", None]
    for column in (["2020-03-04", "2020-03-05", "NA", "unknown"], ["1/1/20", "1/2/20"]):
        assert look_like_dates(pa.array(column), ["en"])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["03/04/2020", "05/06/2020"], "'03/04/2020', which is ambiguous.*no other date"),
        (["03/04/2020", "13/04/2020", "04/13/2020"], "ambiguous.*has both '13/04/2020' and"),
        (["03/04/20"], "ambiguous: its year has only two digits"),
        ([43894], "ambiguous: it may count days"),
        (["2020"], "does not say the month"),
        (["Jan-Mar 2020"], "not a date"),
        ([2020.1], "not a date"),
        (["2020-02-30"], "not a date"),
        (["4 Brumaire 1799"], "not a date"),
        (["13/2020"], "not a date"),
        (["2009-13"], "not a date"),
        (["2020-13-01"], "not a date"),
        (["4-5 March 2020"], "not a date"),
        (["2020-03-04 2021-03-04"], "not a date"),
        (["2021-W53"], "not a date"),
        (["1990s"], "does not say the month"),
        ([201203, 201104], "'201203', which is ambiguous: its year may have two digits or four"),
    ],
)
def test_what_cannot_be_known_is_refused(column, message):
    with pytest.raises(InputError, match=message):
        read(column, "month")
