"""The order in which a column's values are shown, and compared with each other."""

import math
import re
import unicodedata
from collections.abc import Sequence

import pyarrow as pa

from dtopics.findings.dates import calendar_places
from dtopics.readers.cells import label

# A minus is a sign only where it cannot be a dash, as it is in 18-29.
_NUMBER = re.compile(r"((?:(?<![^\s(\[,<>=])-)?\d+(?:\.\d+)?|-?\binf\b)")
_THOUSANDS = re.compile(r"(?<=\d)[,'’ \u202f](?=\d{3}(?!\d))")
# These are matched against text in lower case and without accents.
_BELOW = re.compile(
    r"[<≤]=? ?|(?:under|below|less than|up to|unter|bis|weniger als|moins de|menos de|hasta|ate"
    r"|meno di|fino a|minder dan|onder|tot|до|менее) (?=\W*\d)"
)
_AROUND = re.compile(
    r"[(\[>≥]=? ?|(?:over|above|more than|uber|ab|mehr als|plus de|mas de|mais de|piu di|oltre"
    r"|meer dan|boven|более) (?=\W*\d)"
)


def in_order(column: pa.Array, stated: Sequence[str], langs: Sequence[str]) -> pa.Array:
    """The distinct values: in the `stated` order, or the calendar's, or else by their numbers."""
    values = column.unique().drop_null().sort()
    if not stated and not pa.types.is_string(values.type):
        return values
    texts = [str(label(value)) for value in values.to_pylist()]
    known = {text: place for place, text in enumerate(stated)} or calendar_places(texts, langs)
    keys = [(known.get(text, math.inf), _natural(text)) for text in texts]
    return values.take(pa.array(sorted(range(len(texts)), key=keys.__getitem__), pa.int64()))


def _natural(text: str) -> list[tuple[str, float]]:
    """Wave 2 comes before Wave 10, <18 before 18-29, and (5, 10] before (10, 20]."""
    letters = unicodedata.normalize("NFD", text.casefold())
    text = re.sub("[\u0300-\u036f]", "", letters)
    if not text.startswith(("(", "[")):  # R writes an interval as (100,500]
        text = _THOUSANDS.sub("", text)
    below = _BELOW.match(text)
    sign = below or _AROUND.match(text)
    pieces = _NUMBER.split(text[sign.end() :] if sign else text)
    numbers = [float(number) for number in pieces[1::2]] + [-math.inf]
    if below:
        numbers[0] -= 1e-9
    return list(zip(pieces[::2], numbers, strict=True))
