"""Dates as people write them, and the periods that they fall in."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from icu4py.messageformat import MessageFormat

from dtopics.errors import InputError
from dtopics.readers.cells import without_missing
from dtopics.readers.metadata import as_text
from dtopics.settings import Period

#: The months in each period. Those under a month need the day.
MONTHS = {"decade": 120, "year": 12, "quarter": 3, "month": 1, "week": 0, "day": 0}

# Month names are known in these languages, and in those of the corpus.
_LANGS = ("en", "es", "fr", "de", "it", "pt", "nl")
_CLOCK = r"[T ]?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)?| \d\d? ?[ap]\.?m\b\.?|T\d{6}"
_TIME = rf"(?i)({_CLOCK}) ?(Z|UTC|GMT)? ?([-+]\d\d:?\d?\d?)?"
_SHORT_YEAR = re.compile(r"\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d\d")
_QUARTER = re.compile(r"(\d{4})\W*[qt]([1-4])|[qt]([1-4])\W*(\d{4})")
_UNITS = {"年", "月", "日", "년", "월", "일", "г", "tháng", "năm"}
_ISO = "Write it as 2024-03-09."


class Date(NamedTuple):
    """The first day that a text stands for."""

    day: datetime.date
    months: int  #: how many it spans, or 0 for one day


def is_temporal(column: pa.Array) -> bool:
    return bool(pa.types.is_date(column.type) or pa.types.is_timestamp(column.type))


def look_like_dates(column: pa.Array, langs: Sequence[str]) -> bool:
    """Whether most of a column's first values say more than a year. Seasons, as 2009-10, do not."""
    if pa.types.is_primitive(column.type):
        return is_temporal(column)
    names, texts = _month_names(langs), _texts(column).drop_null().unique()[:100].to_pylist()
    seasons = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts]
    if len(texts) > 1 and all(found and int(found[1]) + 1 == int(found[2]) for found in seasons):
        return False
    dated = [
        _SHORT_YEAR.fullmatch(t) or any(d.months < 12 for d in _readings(t, names)) for t in texts
    ]
    return 2 * sum(map(bool, dated)) > len(texts)


def periods(column: pa.Array, name: str, every: Period, langs: Sequence[str]) -> pa.Array:
    """The first day of each value's period, or null. The time of day and its zone are not read."""
    if is_temporal(column):
        zoned = getattr(column.type, "tz", None)
        days = (pc.local_timestamp(column) if zoned else column).cast(pa.date32())
        return pa.array(_floor(days.to_numpy(zero_copy_only=False), every), from_pandas=True)
    coded, names = _texts(column).dictionary_encode(), _month_names(langs)
    texts = coded.dictionary.to_pylist()
    found = [_readings(text, names) for text in texts]
    for text, readings in zip(texts, found, strict=True):
        if not readings:
            raise InputError(f"The column {name!r} has {text[:40]!r}, {_why_not(text)} {_ISO}")
        if readings[0].months > MONTHS[every]:
            raise InputError(
                f"The column {name!r} has {text!r}, which does not say the {every}. Give `every` "
                "a longer period, or complete the dates."
            )
    day_first, month_first = (
        _floor(np.array([each[end].day for each in found], "M8[D]"), every) for end in (0, -1)
    )
    unclear = np.flatnonzero(day_first != month_first)
    if len(unclear) and _is_month_first(texts, found, texts[unclear[0]], name):
        day_first = month_first
    return pa.array(day_first).take(coded.indices)


def _floor(days: np.ndarray, every: Period) -> np.ndarray:
    if months := MONTHS[every]:
        own, origin = days.astype("M8[M]"), np.datetime64("2000-01")
        return (own - (own - origin) % np.timedelta64(months, "M")).astype("M8[D]")
    monday = np.datetime64("2024-01-01")
    return days - (days - monday) % np.timedelta64(7 if every == "week" else 1, "D")


def _texts(column: pa.Array) -> pa.Array:
    texts = column if column.type in (pa.string(), pa.large_string()) else as_text(column)
    texts = without_missing(texts.cast(pa.large_string()))
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, _TIME, " "))


def _month_names(langs: Sequence[str]) -> dict[str, int]:
    """Where languages disagree, the first wins."""
    names = {"sept": 9}
    for lang in reversed([*langs, *_LANGS]):
        with suppress(Exception):  # a code that ICU cannot read as a locale has no names
            forms = "{d,date,MMMM} {d,date,LLLL} {d,date,MMM} {d,date,LLL}"
            form = MessageFormat(forms, f"{lang}@calendar=gregorian")
            for month in range(1, 13):
                if not re.search(r"\d", text := form.format({"d": datetime.date(2001, month, 15)})):
                    names |= dict.fromkeys(_words(text), month)
    return {word: month for word, month in names.items() if word not in ("de", "d")}


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W\d_]+", "".join(c for c in plain if unicodedata.category(c)[0] != "M"))


def _readings(text: str, names: dict[str, int]) -> list[Date]:
    """None, one, or two if both the day and the month may come first, in that order."""
    text = text.removesuffix(".0")
    numbers, words = re.findall(r"\d+", text[:100]), _words(text[:100])
    if quarter := _QUARTER.fullmatch(text.casefold()):
        year, number = int(quarter[1] or quarter[4]), int(quarter[2] or quarter[3])
        return _valid(year, [(3 * number - 2, 1)], 3)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    years, rest = [n for n in numbers if len(n) == 4], [int(n) for n in numbers if len(n) < 3]
    if len(years) != 1 or len(rest) != len(numbers) - 1:
        return []
    # A weekday comes before the month, and in Spanish "mar" is both.
    month = [names[word] for word in words if word in names]
    month = month[1:] if len(month) > 1 and words[0] == "mar" and rest else month
    if len(set(month)) > 1 or re.fullmatch(r"\d{4}\.\d", text):  # a span, or a decimal
        return []
    if month:
        ways = [(month[0], *rest)]
    elif len(rest) < 2 and set(words) - set(_words(" ".join(_UNITS))):
        return []
    else:
        ways = [tuple(rest)] if numbers[0] == years[0] else [tuple(rest[::-1]), tuple(rest)]
    if len(ways[0]) > 2:
        return []
    return _valid(int(years[0]), [(*way, 1, 1)[:2] for way in ways], (12, 1, 0)[len(ways[0])])


def _valid(year: int, ways: Sequence[tuple[int, ...]], months: int) -> list[Date]:
    found = []
    for month, day in dict.fromkeys(ways):
        with suppress(ValueError):
            found.append(Date(datetime.date(year, month, day), months))
    return found


def _is_month_first(texts: list[str], found: list[list[Date]], unclear: str, name: str) -> bool:
    """By the column's dates that can be read only one way. With none, dots mean the day first."""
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
    if re.fullmatch(r"\d{5}(\.\d+)?|\d{9,}", text):
        return "which is ambiguous: it may count days or seconds from some date."
    return "which is not a date."
