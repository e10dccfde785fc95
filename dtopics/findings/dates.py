"""Dates as people write them, and the periods that they fall in.

dateutil reads the dates, and ICU knows the months' names. dateutil always makes a guess, so its
answer counts only if it has exactly the numbers that the text has.
"""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from icu4py.messageformat import MessageFormat

from dtopics.errors import InputError
from dtopics.readers.cells import without_missing
from dtopics.readers.metadata import as_text
from dtopics.settings import Period

#: The months in each period, from the longest period to the shortest.
MONTHS: dict[Period, int] = {
    "decade": 120,
    "year": 12,
    "quarter": 3,
    "month": 1,
    "week": 0,
    "day": 0,
}

# Month names are known in these languages, and in those of the corpus.
_LANGS = ("en", "es", "fr", "de", "it", "pt", "nl")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_CLOCK = r"[T ]?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)?| \d\d? ?[ap]\.?m\b\.?|T\d{6}"
_TIME = rf"(?i)({_CLOCK}) ?(Z|UTC|GMT)? ?([-+]\d\d:?\d?\d?)?"
_SHORT_YEAR = re.compile(r"\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d\d")
_QUARTER = re.compile(r"(\d{4})\W*[qt]([1-4])|[qt]([1-4])\W*(\d{4})")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)|((?:19|20)\d\d)(\d\d)")
# 201203 may be March 2012, or 3 December 2020, but 202003 can only be a month.
_UNCLEAR_SIX_DIGITS = re.compile(r"\d\d(0[1-9]|1[0-2])\d\d")
_UNITS = "年 月 日 년 월 일 г tháng năm"


class Date(NamedTuple):
    """What a text stands for."""

    day: datetime.date  #: its first day, or a week's Thursday, which decides its month and year
    span: Period

    def is_within(self, every: Period) -> bool:
        return list(MONTHS).index(self.span) >= list(MONTHS).index(every)


def is_temporal(column: pa.Array) -> bool:
    return bool(pa.types.is_date(column.type) or pa.types.is_timestamp(column.type))


def look_like_dates(column: pa.Array, langs: Sequence[str]) -> bool:
    """Whether most of a column's first values say more than a year. Seasons, as 2009-10, do not."""
    if pa.types.is_primitive(column.type) and not pa.types.is_integer(column.type):
        return is_temporal(column)
    if pa.types.is_integer(column.type):  # as a number, only 20200304 is clearly a date
        days = [str(day) for day in column.drop_null().unique()[:1000].to_pylist()]
        return bool(days) and all(
            re.fullmatch(r"(1[5-9]|20)\d{6}", d) and _readings(d, ()) for d in days
        )
    texts = _texts(column).drop_null().unique()[:100].to_pylist()
    seasons = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts]
    if len(texts) > 1 and all(found and int(found[1]) + 1 == int(found[2]) for found in seasons):
        return False
    dated = [
        _SHORT_YEAR.fullmatch(text)
        or any(d.is_within("quarter") for d in _readings(text, tuple(langs)))
        for text in texts
        if not re.fullmatch(r"\d{6}", text)  # more often a code than a month
    ]
    return 2 * sum(map(bool, dated)) > len(texts)


def periods(column: pa.Array, name: str, every: Period, langs: Sequence[str]) -> pa.Array:
    """The first day of each value's period, or null. The time of day and its zone are not read."""
    if is_temporal(column):
        zoned = getattr(column.type, "tz", None)
        days = (pc.local_timestamp(column) if zoned else column).cast(pa.date32())
        return pa.array(_floor(days.to_numpy(zero_copy_only=False), every), from_pandas=True)
    coded = _texts(column).dictionary_encode()
    texts = coded.dictionary.to_pylist()
    found = [_readings(text, tuple(langs)) for text in texts]
    _check(texts, found, name, every)
    day_first, month_first = (
        _floor(np.array([each[end].day for each in found], "M8[D]"), every) for end in (0, -1)
    )
    unclear = np.flatnonzero(day_first != month_first)
    if len(unclear) and _is_month_first(texts, found, texts[unclear[0]], name):
        day_first = month_first
    return pa.array(day_first).take(coded.indices)


def shortest_period(column: pa.Array, langs: Sequence[str]) -> Period:
    """The shortest that all of a column's dates say."""
    shorter: tuple[Period, ...] = ("day", "week", "month", "quarter", "year")
    if is_temporal(column):
        return "day"
    texts = _texts(column).drop_null().unique().to_pylist()
    found = [each for text in texts for each in _readings(text, tuple(langs))]
    return next((every for every in shorter if all(d.is_within(every) for d in found)), "decade")


def calendar_places(texts: Sequence[str], langs: Sequence[str]) -> dict[str, int]:
    """The place of each month or each day of the week, if most of the texts are such names."""
    months = {word: _MONTHS.index(month) for word, month in _month_names(tuple(langs)).items()}
    found = [
        {text: names[word] for text in texts if (word := " ".join(_words(text))) in names}
        for names in (months, _weekday_names(tuple(langs)))
    ]
    places = {text: n for text, n in max(found, key=len).items() if not re.search(r"\d", text)}
    return places if 2 * len(places) > len(texts) else {}


def _floor(days: np.ndarray, every: Period) -> np.ndarray:
    if months := MONTHS[every]:
        own, origin = days.astype("M8[M]"), np.datetime64("2000-01")
        return (own - (own - origin) % np.timedelta64(months, "M")).astype("M8[D]")
    monday = np.datetime64("2024-01-01")
    return days - (days - monday) % np.timedelta64(7 if every == "week" else 1, "D")


def _texts(column: pa.Array) -> pa.Array:
    """The values as text without the time of day, which leaves few distinct ones to parse."""
    texts = column if column.type in (pa.string(), pa.large_string()) else as_text(column)
    texts = without_missing(texts.cast(pa.large_string()))
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, _TIME, " "))


@lru_cache(maxsize=2**16)  # a column is read once for each period that is tried
def _readings(text: str, langs: tuple[str, ...]) -> list[Date]:
    """No date, one, or two if either the day or the month may come first, in that order."""
    text = text[:100].removesuffix(".0").casefold()
    with suppress(ValueError):
        if re.fullmatch(r"\d{3}0['’]?s", text):
            return [Date(datetime.date(int(text[:4]), 1, 1), "decade")]
        if quarter := _QUARTER.fullmatch(text):
            year, number = int(quarter[1] or quarter[4]), int(quarter[2] or quarter[3])
            return [Date(datetime.date(year, 3 * number - 2, 1), "quarter")]
        if week := re.fullmatch(r"(\d{4})-?w(\d\d?)(?:-([1-7]))?", text):
            day = datetime.date.fromisocalendar(*map(int, week.groups("4")))
            return [Date(day, "day" if week[3] else "week")]
    parts = _parts(text, langs)
    years = [part for part in parts if part.isdigit() and len(part) > 2]
    if list(map(len, years)) != [4] or len(parts) > 3 or re.fullmatch(r"\d{4}\.\d", text):
        return []
    orders = [False] if parts[0] == years[0] else [True, False]
    return list(dict.fromkeys(filter(None, (_parse(parts, order) for order in orders))))


def _parts(text: str, langs: tuple[str, ...]) -> list[str]:
    """A date's numbers in order, and then the English name of any month that it names."""
    numbers, words, names = re.findall(r"\d+", text), _words(text), _month_names(langs)
    if len(numbers) == 1 and (compact := _COMPACT.fullmatch(numbers[0])):
        numbers = list(filter(None, compact.groups()))
    months = [names[word] for word in words if word in names]
    if len(months) > 1 and words[0] == "mar" and len(numbers) > 1:  # in Spanish, also Tuesday
        del months[0]
    # Other words may surround a whole date, but "Channel 4, 2020" is not a month.
    if not months and len(numbers) < 3 and set(words) - set(_words(_UNITS)):
        return []
    return numbers + list(dict.fromkeys(months))


def _parse(parts: list[str], day_first: bool) -> Date | None:
    from dateutil.parser import parse  # not needed to open a model

    try:
        found = parse(" ".join(parts), default=datetime.datetime(2000, 1, 1), dayfirst=day_first)
    except (ValueError, OverflowError):
        return None
    written = [int(part) if part.isdigit() else _MONTHS.index(part) + 1 for part in parts]
    if sorted(written) != sorted([found.year, found.month, found.day][: len(parts)]):
        return None
    spans: list[Period] = ["year", "month", "day"]
    return Date(found.date(), spans[len(parts) - 1])


@cache
def _month_names(langs: tuple[str, ...]) -> dict[str, str]:
    """Each name of a month, and its English one. Where languages disagree, the first wins."""
    names = {"sept": "sep"}
    for lang in reversed([*langs, *_LANGS]):
        with suppress(Exception):  # a code that ICU cannot read as a locale has no names
            forms = "{d,date,MMMM} {d,date,LLLL} {d,date,MMM} {d,date,LLL}"
            form = MessageFormat(forms, f"{lang}@calendar=gregorian")
            for month, english in enumerate(_MONTHS, 1):
                if not re.search(r"\d", text := form.format({"d": datetime.date(2001, month, 15)})):
                    names |= dict.fromkeys(_words(text), english)
    return {word: month for word, month in names.items() if word not in ("de", "d")}


@cache
def _weekday_names(langs: tuple[str, ...]) -> dict[str, int]:
    names: dict[str, int] = {}
    for lang in reversed([*langs, *_LANGS]):
        with suppress(Exception):  # as for months
            form = MessageFormat("{d,date,EEEE}|{d,date,EEE}", f"{lang}@calendar=gregorian")
            for day in range(7):  # from a Monday, at noon so that no time zone changes the day
                written = form.format({"d": datetime.datetime(2024, 1, 1 + day, 12)}).split("|")
                names |= {" ".join(_words(text)): day for text in written}
    return names


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W\d_]+", "".join(c for c in plain if unicodedata.category(c)[0] != "M"))


def _check(texts: list[str], found: list[list[Date]], name: str, every: Period) -> None:
    """Refuse a column unless each value is a date that says which period it is in."""
    six_digits = [text for text in texts if re.fullmatch(r"\d{6}", text)]
    unclear = six_digits[:1] if all(map(_UNCLEAR_SIX_DIGITS.fullmatch, six_digits)) else []
    for text, readings in zip(texts, found, strict=True):
        if not readings or text in unclear:
            raise InputError(
                f"The column {name!r} has {text[:40]!r}, {_why_not(text)} Write it as 2024-03-09."
            )
        if not readings[0].is_within(every):
            raise InputError(
                f"The column {name!r} has {text!r}, which does not say the {every}. Give `every` "
                "a longer period, or complete the dates."
            )


def _is_month_first(texts: list[str], found: list[list[Date]], unclear: str, name: str) -> bool:
    """Judge by the dates that can be read only one way. If none can, dots put the day first."""
    proofs = {}
    for text, (date, *others) in zip(texts, found, strict=True):
        first = re.fullmatch(r"\D*(\d\d?)\W+\d\d?\W+\d{4}\D*", text)
        if first and not others and date.day.day != date.day.month:
            proofs[int(first[1]) == date.day.month] = text
    if len(proofs) == 1 or (not proofs and re.search(r"\d\. ?\d+\. ?\d", unclear)):
        return True in proofs
    both = " and ".join(map(repr, proofs.values()))
    why = f"it has both {both}" if proofs else "no other date of the column tells"
    raise InputError(
        f"The column {name!r} has {unclear!r}, which is ambiguous: the day or the month may come "
        f"first, and {why}. Write its dates as 2024-03-09."
    )


def _why_not(text: str) -> str:
    if _SHORT_YEAR.fullmatch(text):
        return "which is ambiguous: its year has only two digits."
    if _UNCLEAR_SIX_DIGITS.fullmatch(text):
        return "which is ambiguous: its year may have two digits or four."
    if re.fullmatch(r"\d{5}(\.\d+)?|\d{9,}", text):
        return "which is ambiguous: it may count days or seconds from some date."
    return "which is not a date."
