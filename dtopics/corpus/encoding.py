"""Texts as documents of word ids."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtopics.corpus.vocabulary import Vocabulary
from dtopics.sampler.documents import Documents, offsets
from dtopics.text.analyzer import TextSettings, content_words, numbers
from dtopics.text.words import Texts, split_words


def tokenise(
    texts: Texts, lang: str, settings: TextSettings, with_numbers: bool = False
) -> tuple[Documents, pa.Array]:
    """The texts' content words by sentence, as indices into their distinct spellings."""
    as_is = settings.is_pretokenized(lang)
    words = split_words(texts, lang, pretokenized=as_is, rules=settings.rules)
    words = words.abbreviated(settings.abbreviations.get(lang, ()))
    kept = content_words(words.spellings, lang, settings)
    if with_numbers:
        kept = kept | numbers(words.spellings, lang, settings)
    documents = Documents(words.tokens, words.starts, words.sentences)
    return documents.remap(np.where(kept, np.cumsum(kept) - 1, -1)), words.spellings.filter(kept)


class Encoded(NamedTuple):
    """New texts, analysed as a corpus was."""

    known: Documents  #: by sentence, in the vocabulary's word ids
    unknown: NDArray[np.int64]  #: each text's count of other words
    written: tuple[Documents, pa.Array]  #: as `tokenise` gives them, with numbers


def encode(texts: Texts, lang: str, settings: TextSettings, vocabulary: Vocabulary) -> Encoded:
    documents, spellings = written = tokenise(texts, lang, settings, with_numbers=True)
    ids = vocabulary.find(spellings.to_pylist(), settings)
    is_number = numbers(spellings, lang, settings)
    unknown = offsets(((ids < 0) & ~is_number)[documents.words])[documents.starts]
    return Encoded(documents.remap(np.where(is_number, -1, ids)), np.diff(unknown), written)
