"""Cutting a text into passages that an encoder can read whole."""

import math
from itertools import pairwise

import numpy as np

#: In UTF-8, which follows an encoder's pieces across scripts better than characters do. This is
#: about 128 pieces, and the most that some encoders read.
PASSAGE_BYTES = 600
MOST_PASSAGES = 8

# How many characters a cut may move to fall between two words.
_SLACK = 30


def passages(text: str) -> list[str]:
    """The whole text in even passages or, of a long one, some from all along it."""
    if len(text.encode()) <= PASSAGE_BYTES:
        return [text] if text.strip() else []
    text = " ".join(text.split())
    n = math.ceil(len(text.encode()) / PASSAGE_BYTES)
    cuts = [0, *(_gap_near(text, len(text) * i // n) for i in range(1, n)), len(text)]
    spans = list(pairwise(cuts))
    chosen = np.linspace(0, n - 1, min(n, MOST_PASSAGES)).round().astype(int)
    return [text[slice(*spans[i])].strip() for i in chosen]


def _gap_near(text: str, place: int) -> int:
    gap = text.find(" ", place, place + _SLACK)
    return place if gap < 0 else gap
