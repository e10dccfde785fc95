"""A Wikipedia's names: the codes of its language, and its database, which names its files."""

import re

from dtopics.errors import InputError

#: Languages whose Wikipedia is filed under another code. Links between wikis use either.
_FILED_AS = {
    "be-tarask": "be-x-old",
    "bho": "bh",
    "gsw": "als",
    "ind": "id",
    "lzh": "zh-classical",
    "nan": "zh-min-nan",
    "nb": "no",
    "rup": "roa-rup",
    "sgs": "bat-smg",
    "vro": "fiu-vro",
    "yue": "zh-yue",
}


def wiki_name(lang: str) -> str:
    if not re.fullmatch(r"[a-z]{2,12}(-[a-z]+)*", lang):
        raise InputError(
            f"{lang!r} is not the code of a Wikipedia. Use the start of its address, such as "
            "fr for fr.wikipedia.org."
        )
    return f"{_FILED_AS.get(lang, lang).replace('-', '_')}wiki"


def link_codes(lang: str) -> tuple[str, ...]:
    """Every code under which another wiki may link to this one."""
    return next((codes for codes in _FILED_AS.items() if lang in codes), (lang,))
