"""Texts as documents of word ids."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtopics.corpus.vocabulary import Vocabulary
from dtopics.errors import notice
from dtopics.sampler.documents import Documents, offsets
from dtopics.text.analyzer import TextSettings, content_words, numbers
from dtopics.text.drift import NO_DRIFT
from dtopics.text.languages import stemmer_version
from dtopics.text.unspaced import has_unspaced, segmenter_version
from dtopics.text.words import Texts, split_words

# A language is taken to be unspaced if one of this many commonest words is.
_COMMON_WORDS = 100


def tokenise(
    texts: Texts,
    lang: str,
    settings: TextSettings,
    with_numbers: bool = False,
    exceptions: Collection[str] = (),
) -> tuple[Documents, pa.Array]:
    """The texts' content words by sentence, as indices into their distinct spellings.

    For texts that are to meet a stored vocabulary, give the `exceptions` of its `drift`.
    """
    as_is = settings.is_pretokenized(lang)
    words = split_words(texts, lang, pretokenized=as_is, exceptions=exceptions)
    words = words.abbreviated(settings.abbreviations.get(lang, ()))
    words = words.without(settings.stop_phrases.get(lang, ()))
    kept = content_words(words.spellings, lang, settings)
    if exceptions:
        kept = kept | np.array([word in exceptions for word in words.spellings.to_pylist()], bool)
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
    exceptions = vocabulary.drift(settings).exceptions
    documents, spellings = written = tokenise(texts, lang, settings, True, exceptions)
    ids = vocabulary.find(spellings.to_pylist(), settings)
    is_number = numbers(spellings, lang, settings)
    unknown = offsets(((ids < 0) & ~is_number)[documents.words])[documents.starts]
    return Encoded(documents.remap(np.where(is_number, -1, ids)), np.diff(unknown), written)


def check_tools(
    kind: str, text: TextSettings, langs: Iterable[str], vocabulary: Callable[[str], Vocabulary]
) -> None:
    """Tell the user if new text will not be analysed as that of a corpus or a model was."""
    langs = [lang for lang in langs if not text.is_current(lang)]
    stemmer, segmenter = stemmer_version(), segmenter_version()
    if langs and text.stemmer not in (None, stemmer):
        cause = f"were stemmed by {text.stemmer}, and {stemmer} is installed"
    elif text.segmenter not in (None, segmenter) and any(
        has_unspaced(vocabulary(lang).spellings[:_COMMON_WORDS]) for lang in langs
    ):
        cause = f"were cut by {text.segmenter}, and {segmenter} is installed"
    elif any(vocabulary(lang).drift(text) != NO_DRIFT for lang in langs):
        cause = "were made by other rules or by another stemmer than the installed ones"
    else:
        return
    notice(
        f"The {kind}'s words {cause}. The spellings that it has stored keep their terms, but "
        "others may get different ones. For the same results as before, install the earlier "
        "version."
    )
