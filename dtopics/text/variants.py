"""The ways in which one word is typed, as rules for `rewriting`.

Rules under "" serve every language, since a script's marks mean the same in all of them.
"""

import unicodedata
from collections.abc import Mapping

from dtopics.text.languages import Language
from dtopics.text.rewriting import Rules


def _letters(these: str, those: str) -> Rules:
    return list(zip(these, those, strict=True))


def _toned(letters: str) -> list[str]:
    """Vietnamese letters with each of the five tone marks in the place of the star."""
    tones = "\u0300\u0301\u0303\u0309\u0323"
    return [unicodedata.normalize("NFC", letters.replace("*", tone)) for tone in tones]


_SMALL = "[a-zß-ž]"  # far quicker to compile than all small letters
_FEMININE = "(?:[lnt]?e|ère|t?rice|euse|i?ve|fe|se|ale)s?"
_HEBREW = r"[\x{5d0}-\x{5ea}]"

# Repairs come before a text is split, since they move the ends of words.
_REPAIRS: Mapping[str, Rules] = {
    "": [
        # A soft hyphen at the end of a line, which may have become a space since.
        (r"\xad[ \t]*(?:\r\n?|\n)[ \t]*(\pL)|\xad (\p{Ll})", r"\1\2"),
        # What is not seen: soft hyphens, marks of direction, word joiners, variation selectors.
        (
            r"[\xad\x{34f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}\x{2066}-\x{2069}"
            r"\x{feff}\x{e0100}-\x{e01ef}]",
            "",
        ),
        # ŀ is a letter, so it holds the word together, and NFKC makes l· of it.
        ("l[·‧∙]l", "ŀl"),
        ("L[·‧∙]L", "ĿL"),
        # An ending that may be left out, as in worker(s), salarié(e)s and student/-ka.
        (rf"({_SMALL}{{3}})\(-?{_SMALL}{{1,2}}\)(?:s\b)?", r"\1"),
    ],
    # Endings for both genders. German's stay, since its stemmer knows them.
    "de": [
        (rf"({_SMALL})(?:[*:_·/]|/-|\(-?)[iI]n(?:(n)\)?(en)|\b)\)?", r"\1in\2\3"),
        (rf"({_SMALL}{{3}})(?:[*:_]|/-)(?:e[mnrs]?|[mnr])\b", r"\1"),
    ],
    "fr": [
        (r"\b([Tt]ou)[·‧∙•⋅.-]te[·‧∙•⋅.-]?s\b", r"\1s"),
        (rf"({_SMALL})(?:[·‧∙•⋅/]|/-){_FEMININE}(?:[·‧∙•⋅./-]?s)?\b", r"\1"),
        (rf"({_SMALL})(?:[.-]{_FEMININE}[.-]s\b|\.(?:t?rices?|euses?)\b|\({_FEMININE}\)s?)", r"\1"),
    ],
    "es pt gl ca": [(rf"({_SMALL})@(s?)\b", r"\1o\2"), (rf"({_SMALL}{{3}})/-?[aeo]s?\b", r"\1")],
    "it": [(rf"({_SMALL}{{3}})/-?(?:ess[ae]|t?ric[ei]|c?he)\b", r"\1")],
    "nl": [(rf"({_SMALL}{{3}})/-?(?:es|esse|ster)[ns]?\b", r"\1")],
    "cs pl sk sl": [(rf"({_SMALL}{{3}})(?:[*_:]|/-?)(?:t?k[aiy]|yn[ěi]|ice)\b", r"\1")],
    "es": [(r"\bEE\. ?UU\b\.?", "EEUU")],
    "ca": [
        ("([aeiouàèéíòóú])l[.•]l([aeiouàèéíòóú])", r"\1ŀl\2"),
        ("([AEIOUÀÈÉÍÒÓÚ])L[.•]L([AEIOUÀÈÉÍÒÓÚ])", r"\1ĿL\2"),
    ],
    # An ending after an abbreviation or a number, as in USA:ssa.
    "fi sv": [(r"([\p{Lu}\d]):\p{Ll}+", r"\1")],
    # Quotes stand for gershayim before the last letter of an acronym. Elsewhere they are quotes.
    "he yi": [
        (rf"""({_HEBREW})(?:["”“]|''|׳׳)({_HEBREW}(?:ים|ות|ית|י)?(?:\PL|$))""", r"\1״\2"),
    ],
}

# These undo what the keyboard or the encoding did. They apply to words in lower case.
_RESPELLINGS: Mapping[str, Rules] = {
    "": [
        ("i\u0307", "i"),  # İ, as lowered by other languages' rules
        ("ত্\u200d", "ৎ"),
        ("অা", "আ"),
        ("अा", "आ"),
        ("ाे", "ो"),
        ("เเ", "แ"),
        # NFKC takes apart the Thai and Lao am, and two Lao letters.
        ("\u0e4d([่-๋]?)า", r"\1ำ"),
        ("\u0ecd([່-໋]?)າ", r"\1ຳ"),
        ("ຫນ", "ໜ"),
        ("ຫມ", "ໝ"),
        # Marks that look the same in either order.
        ("ำ([่-๋])", r"\1ำ"),
        ("([่-๋])([ัิ-ู])", r"\2\1"),
        ("([ា-ៅ])(្[ក-អ])", r"\2\1"),
        ("(្រ)(្[ក-អ])", r"\2\1"),
        ("េី", "ើ"),
        ("េា", "ោ"),
        ("([^ـ])ـ+|^ـ+([^ـ])", r"\1\2"),  # tatweel, which only stretches a word
        ("^[\u200c\u200d ]+([^\u200c\u200d ])", r"\1"),
        ("([^\u200c\u200d ])[\u200c\u200d ]+$", r"\1"),
    ],
    "ro": _letters("şţ", "șț"),
    "tr az": _letters("ș", "ş"),
    "hu": _letters("õû", "őű"),
    "bs hr sr vi": _letters("ð", "đ"),
    "bn": _letters("ৰ", "র"),
    "ar": _letters("یکھہ", "يكهه"),
    "fa ur": _letters("يىك", "ییک"),
    "fa": _letters("ھہ", "هه"),
    "ur": _letters("ه", "ہ"),
}

# These drop what is optional, so their results need not be correct words.
_FOLDS: Mapping[str, Rules] = {
    "": [
        ("[\u200c\u200d]", ""),
        ("ß", "ss"),
        ("œ", "oe"),
        # Greek capitals have no accents, and only one sigma.
        *_letters("άέήόώς", "αεηοωσ"),
        ("[ίϊΐ]", "ι"),
        ("[ύϋΰ]", "υ"),
        ("([аеёиоуыэюяіїєъ])[\u0300\u0301]", r"\1"),
        *_letters("ѐѝ", "еи"),
        (r"[\x{591}-\x{5bd}\x{5bf}\x{5c1}\x{5c2}\x{5c4}\x{5c5}\x{5c7}]", ""),
        (r"[\x{64b}-\x{65f}\x{670}\x{6d6}-\x{6ed}]", ""),
        ("[أإٱ]", "ا"),
        ("\u093c", ""),
        ("ँ", "ं"),
        ("្ដ", "្ត"),
        # A long katakana word may end in a long vowel or not.
        ("^([ァ-ー]{3,})ー$", r"\1"),
    ],
    "en fr": [("æ", "ae")],
    "fr": [
        # Capitals often lack their accent, and in this place a small e never does.
        ("^[eèê]((?:[bcdfgjlmnpqrtv]|[bcdfgpt][hlr])[aeiouyéèêâîô])", r"é\1"),
        *_letters("îû", "iu"),  # optional since 1990
    ],
    "it": [(f"{acute}$", grave) for acute, grave in _letters("áéíóú", "àèìòù")],
    "ro": [("(.)î", r"\1â")],
    "tr": _letters("âîû", "aiu"),
    "ru": _letters("ё", "е"),
    "ar": _letters("آىة", "ايه"),
    "fa": [("آ", "ا"), ("[ۀة]", "ه"), ("ئی", "یی")],
    "ur": [("[ۂۃة]", "ہ"), ("ۓ|ئے", "یے")],
    "hi": [
        ("ङ्([कखगघ])|ञ्([चछजझ])|ण्([टठडढ])|न्([तथदधटडजस])|म्([पफबभ])", r"ं\1\2\3\4\5"),
        ("([^्])ये(ं?)$", r"\1ए\2"),
        ("([^्])यी(ं?)$", r"\1ई\2"),
    ],
    "vi": [
        # The tone goes on either vowel, as in hòa and hoà, and lý is also written lí.
        *(
            (f"{first}$", second)
            for a, b in ("oa", "oe", "uy")
            for first, second in zip(_toned(f"{a}*{b}"), _toned(f"{a}{b}*"), strict=True)
        ),
        *(
            (f"^(h|k|l|m|s|t|qu){y}$", rf"\1{i}")
            for y, i in zip(["y", *_toned("y*")], ["i", *_toned("i*")], strict=True)
        ),
    ],
}

# Words whose marks all careful writers keep, since without them they are other words.
_DISTINCT = {
    "ar": "على",
    "de": "maße maßen buße",
    "el": "έκτος",
    "fr": "dû mûr sûr jeûne jeûnes croît",
    "ru": "нёбо осёл",
    "tr": "kâr kârı kârlı hâlâ âlem âdet",
}

# What an apostrophe joins to a word without being part of it. These apply to the words of a text.
_CLITICS: Mapping[str, Rules] = {
    # Any word may lose its last vowel, as in vent'anni. What is left could pass for another word.
    "it": [("^.*[^aeiou']'([aeiouhàèéìòù])", r"\1")],
    "ca": [("'(?:[lmnst]|ls|ns|hi|ho)$", "")],
    # The case endings of names. Kur'an and O'Brien have apostrophes of their own.
    "az et fi lt pl tr": [("^(kur'an[^']*|.'[^']{4,}|[^']+)(?:'.*)?$", r"\1")],
    "da de nl no sv": [("(..)'s$", r"\1")],
}


def repairs(language: Language) -> Rules:
    return _rules(_REPAIRS, language)


def respellings(language: Language) -> Rules:
    return _rules(_RESPELLINGS, language)


def folds(language: Language) -> Rules:
    return _rules(_FOLDS, language)


def clitics(language: Language) -> Rules:
    return _rules(_CLITICS, language)


def distinct_words(language: Language) -> list[str]:
    return _DISTINCT.get(language.code, "").split()


def _rules(table: Mapping[str, Rules], language: Language) -> Rules:
    ours = (rules for codes, rules in table.items() if not codes or language.code in codes.split())
    return [rule for rules in ours for rule in rules]
