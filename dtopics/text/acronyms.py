"""The few words whose capitals matter: US is not us, and 5G is not a number."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.text import gaps
from dtopics.text.languages import Language, stop_list
from dtopics.text.sentences import Scan

_CAPITAL, _MOST_BYTES = "[A-ZÀ-ÞĄĆČĘĚŁŃŘŚŠŹŻŽΑ-ΩЁ-Я]", 7
_ACRONYM = rf"^(?P<letters>{_CAPITAL}{{2,3}})(?:['’]s)?$"
_CODE = r"^(?:\d[A-Z]{1,3}|[3-6]g|3d)$"
_ORDINAL_OR_TIME = r"^\d(?:ST|ND|RD|TH|ER|RE|EME|E|H|[AP]M|KM|KG|BN)$"

# In capitals, these are stressed or part of a heading far more often than they are acronyms.
_STRESSED = {
    "de": "ab am an auf aus bei bis da das dem den der des die du ein er es für hat ich ihr im in "
    "ist nie nur sie so um und uns vom von vor war was wer wie wir wo zu zum zur",
    "en": "all am an and any are as at be but by can did do etc few for had has he her him his how "
    "if in is its may me my no nor not now of off on one or our out own per she so the to too up "
    "via was we why yet you",
    "es": "al con de del el en es esa ese eso ha han hay la las le lo los me mi muy más ni no nos "
    "por que qué se ser si sin son su sus sí te tu tú un una ya yo",
    "fr": "au aux ce ces de des du en est et il ils je la le les lui ma me mes mon ne ni non nos "
    "on ont ou où par pas que qui se si son sur ta te tu un une vos",
    "it": "ad al ce che chi ci con da dai dei del di ed gli ha ho il in io la le lei lo lui ma mai "
    "mi ne nel noi non per più se si su sua suo sul te ti tu un una uno vi voi",
    "nl": "aan al als bij dat de die dit een en er het hij ik in is je jij met na nee nog nu of om "
    "ook op te tot uit van wat we wel wij zo",
    "pl": "ale co czy dla do ja jak już my na nie od się tak to ty za że",
    "pt": "ao as com da das de do dos em já mas na nem no nos não os ou por que se sem só um uma",
    "ru": "все всё вы да до за из как мы на не нет ни но он от по так ты что это",
    "da no sv": "att at av de den det du ej en er ett har jag jeg med men nu och og om på så var "
    "vi är",
}


def with_capitals(
    scan: Scan, spellings: pa.Array, after: gaps.Gaps, language: Language
) -> tuple[pa.Array, NDArray[np.int32]]:
    """More spellings, and each token's, given one for each written word and the tokens' gaps."""
    written, tokens = scan.written, scan.tokens
    short = np.flatnonzero(pc.binary_length(written).to_numpy() <= _MOST_BYTES)
    few, is_code = written.take(short), np.zeros(len(written), bool)
    is_code[short] = _matching(few, _CODE) & ~_matching(few, _ORDINAL_OR_TIME)
    if is_code.any():
        spellings = pc.replace_with_mask(
            spellings, is_code, pc.utf8_upper(spellings.filter(is_code))
        )
    rows = short[_matching(few, _ACRONYM)]
    letters = pc.struct_field(pc.extract_regex(written.take(rows), _ACRONYM), "letters")
    collides = pc.is_in(pc.utf8_lower(letters), _like_acronyms(language))
    if not collides.true_count:
        return spellings, tokens
    renumbered = np.full(len(written), -1, np.int32)
    renumbered[rows[np.asarray(collides)]] = len(spellings) + np.arange(collides.true_count)
    places = np.flatnonzero((renumbered >= 0)[tokens])
    places = places[~_is_shouted(scan, after, places, language)]
    tokens = tokens.copy()
    tokens[places] = renumbered[tokens[places]]
    return pa.concat_arrays([spellings, letters.filter(collides)]), tokens


def _is_shouted(
    scan: Scan, after: gaps.Gaps, places: NDArray[np.int64], language: Language
) -> NDArray[np.bool_]:
    """Whether a token stands beside words in capitals, and not just one other acronym."""
    shouted, neighbours = np.zeros(len(places), bool), np.zeros(len(places), int)
    stop_words = pa.array(stop_list(language.code), pa.string())
    for step in (-1, 1):
        goes_on = np.ones(len(places), bool)
        for beside in (places + step, places + 2 * step):
            # The last token's gap is an end, so neither side runs past the batch.
            goes_on &= after.take(beside - (step > 0), mode="wrap") == gaps.SPACE
            words = scan.written.take(scan.tokens.take(beside, mode="wrap"))
            letters = np.array(pc.utf8_length(words))
            goes_on &= np.array(pc.utf8_is_upper(words)) & (letters > 1)
            is_word = (letters > 4) | np.asarray(pc.is_in(pc.utf8_lower(words), stop_words))
            shouted |= goes_on & is_word
            neighbours += goes_on
    return shouted | (neighbours > 1)


@cache
def _like_acronyms(language: Language) -> pa.Array:
    """The stop words that are taken for acronyms when they are in capitals."""
    stressed = " ".join(own for codes, own in _STRESSED.items() if language.code in codes.split())
    return pa.array(sorted({*stop_list(language.code)} - {*stressed.split()}), pa.string())


def _matching(words: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(words, pattern))
