"""Telling the user what may be wrong with a corpus that has just been prepared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.corpus.tables import Corpus
from dtopics.errors import notice
from dtopics.text.detection import CHARACTERS, other_languages

#: A language with fewer tokens than this, or fewer different words, cannot be modelled.
FEWEST_TOKENS, FEWEST_WORDS = 500, 100

_SAMPLE, _SAMPLED_PARTS = 400, 8
_MANY_DOCUMENTS, _MANY_SHARE = 3, 0.05


def tell_small_languages(corpus: Corpus) -> None:
    for lang, size in corpus.summary()["languages"].items():
        # A small vocabulary may be a chosen one, unless most of the words were too rare to keep.
        is_thin = size["words"] < FEWEST_WORDS and size["rare_tokens"] > size["tokens"]
        if size["tokens"] < FEWEST_TOKENS or is_thin:
            leave_out = ", or leave it out of `langs`" * (len(corpus.langs) > 1)
            notice(
                f"There is too little {lang} text to model: it keeps {size['words']:,} words, in "
                f"{size['tokens']:,} tokens. Add more text{leave_out}."
            )


def sampled_openings(corpus: Corpus, lang: str) -> pa.Array:
    """Some from all along the corpus."""
    parts = np.unique(np.linspace(0, len(corpus.parts) - 1, _SAMPLED_PARTS).astype(int)).tolist()
    tables = (corpus.folder.read("pairs", part, [f"opening_{lang}"]) for part in parts)
    return some_of(pa.concat_tables(tables)[0].combine_chunks())


def some_of(texts: pa.Array) -> pa.Array:
    """The starts of enough texts to tell their languages by."""
    texts = texts.filter(pc.greater(pc.binary_length(texts), 0))
    texts = texts.take(np.arange(0, len(texts), len(texts) // _SAMPLE + 1))
    return pc.utf8_slice_codeunits(texts, 0, CHARACTERS)


def tell_other_languages(texts: pa.Array, lang: str) -> None:
    """Given a sample of the texts that are said to be in a language."""
    others = other_languages(texts, lang)
    if others.total() >= max(_MANY_DOCUMENTS, _MANY_SHARE * len(texts)):
        named = ", ".join(code for code, _ in others.most_common(5))
        notice(
            f"About {others.total() / len(texts):.0%} of the {lang} documents seem to be in other "
            f"languages: {named}. Their topics will not be right. Give each row its own "
            "language. In a table with no such column, dtopics prepare detects it."
        )
