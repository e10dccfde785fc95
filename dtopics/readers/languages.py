"""Settling the languages of documents that come with none, or that `AUTO` leaves open."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, notice
from dtopics.readers.batch import AUTO, PairBatch, Reading
from dtopics.text import detection
from dtopics.text.detection import Guesses
from dtopics.text.languages import base_code
from dtopics.text.tokens import is_packed

# `AUTO` takes a language that has this share of the documents, or enough of them and a less share.
_LARGE_SHARE, _ENOUGH, _SMALL_SHARE, _PLENTY = 0.1, 50, 0.01, 500
_NAMED_LANGUAGES = 12
# Codes for no language, with those that Twitter gives to a post of only links, handles or emoji.
_NO_LANGUAGE = re.compile(r"und|zxx|mul|mis|art|q[a-t][a-z]|unknown|other|auto|title")


class Settled(NamedTuple):
    langs: list[str]
    sides: np.ndarray  #: each document's place in `langs`, or -1
    found: Counter[str]  #: the documents by language, with "" for none


def guesses_for(side: PairBatch, langs: Sequence[str]) -> Guesses:
    """What a batch in the language `AUTO` shows of its documents' languages."""
    if side.tags is not None:
        coded = side.tags.fill_null("").dictionary_encode()
        codes = pa.array(list(map(_code, coded.dictionary.to_pylist())), pa.list_(pa.string()))
        codes = codes.take(coded.indices)
        scores = pa.ListArray.from_arrays(codes.offsets, np.zeros(len(codes.values), np.float32))
        return Guesses(codes, scores, pa.repeat(True, len(codes)))
    texts, wanted = side.texts[AUTO], [lang for lang in langs if lang != AUTO]
    unknown = [lang for lang in wanted if not detection.can_detect(lang)]
    if len(wanted) == 1:  # Where nothing can be told, a document is in that one language.
        texts = pc.if_else(pc.or_(is_packed(texts), bool(unknown)), None, texts)
    elif unknown or len(set(map(base_code, wanted))) < len(wanted):
        raise InputError(
            f"{side.origin.name} has no column of languages, and {' and '.join(unknown or wanted)} "
            "cannot be told by the texts. Add such a column, or name it with `lang_column`."
        )
    return detection.guess(texts, wanted)


def settle(guesses: Guesses, langs: list[str]) -> Settled:
    wanted = [lang for lang in langs if lang != AUTO]
    codes = detection.decide(guesses, wanted)
    chosen = wanted or _large_enough(_tally(codes))
    if len(chosen) == 1:
        # A text that tells nothing is in the one language, unless a column says that it has none.
        unsure = pc.and_not(codes.is_null(), guesses.is_clear)
        codes = pc.if_else(unsure, base_code(chosen[0]), codes)
    found = _tally(codes)
    sides = pc.index_in(codes, pa.array(list(map(base_code, chosen)), pa.string()))
    return Settled(chosen, np.array(sides.fill_null(-1)), found)


def tell_settled(
    reading: Reading, langs: list[str], found: Counter[str], detected: bool
) -> Counter[str]:
    """Adopt the languages, say what was found, and give the documents that are in others."""
    others = Counter({k: n for k, n in found.items() if k not in map(base_code, langs)})
    kept = Counter({lang: found[base_code(lang)] for lang in langs})
    if all(kept.values()) and (reading.is_auto or len(found) > 1):
        told = f"{'Detected' if detected else 'Found'} these languages: {_counted(kept)}."
        if rest := Counter({code: n for code, n in others.items() if code}):
            why = "have too few documents" if reading.is_auto else "are not in `langs`"
            told += f" These {why}, and are skipped: {_counted(rest)}."
        notice(told)
    reading.langs = langs
    return others


def count_others(reading: Reading, name: str, seen: Collection[str], others: Counter[str]) -> None:
    """Refuse a source that lacks a wanted language, and count its rows in the other ones."""
    if missing := [lang for lang in reading.langs if lang not in seen]:
        tags = [*seen, *(tag[:20] or "blank" for tag, _ in others.most_common(_NAMED_LANGUAGES))]
        raise InputError(
            f"{name} holds no documents in {missing[0]}. Its languages include: "
            f"{', '.join(sorted(tags))}. Ask for them by those names, or say each row's language "
            "in a column called language."
        )
    unnamed = others.pop("", 0)
    counts = {"rows in other languages": others.total(), "rows with no language": unnamed}
    reading.skipped.update(+Counter(counts))


def _code(tag: str) -> list[str]:
    code = base_code(re.sub(r"[^\w-].*", "", tag))
    return [code] if re.fullmatch("[a-z]{2,35}", code) and not _NO_LANGUAGE.fullmatch(code) else []


def _tally(codes: pa.Array) -> Counter[str]:
    return Counter({own["values"] or "": own["counts"] for own in codes.value_counts().to_pylist()})


def _large_enough(found: Counter[str]) -> list[str]:
    """From the largest down."""
    total = found.total() - found[""]
    least = min(_LARGE_SHARE * total, max(_ENOUGH, _SMALL_SHARE * total), _PLENTY)
    ranked = sorted(filter(None, found), key=lambda code: (-found[code], code))
    if not ranked:
        raise InputError("No document's language can be told. Check the texts, or give `langs`.")
    return [code for code in ranked if found[code] >= least] or ranked[:_NAMED_LANGUAGES]


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{code} {n:,}" for code, n in counts.most_common(4 * _NAMED_LANGUAGES))
