"""A model's lexicon as a table."""

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError, notice
from dtopics.lexicon import sparse
from dtopics.lexicon.table import MOST_LANGUAGES, Lexicon
from dtopics.model.fitted import FittedModel


def lexicon_table(model: FittedModel, lang: str, into: str, top: int) -> pa.Table:
    """A row per word and translation: the most frequent words first, each with its best first."""
    ours, theirs = model.vocabulary(lang), model.vocabulary(into)
    if lang == into:
        raise InputError(f"A lexicon is between two languages, and both of these are {lang}.")
    reliable = Lexicon.read(model, model.manifest["lexicon"], only_reliable=True)
    scores = reliable.translations(lang, into, top)
    if scores is None and len(model.langs) > MOST_LANGUAGES and model.langs[0] not in (lang, into):
        raise InputError(
            f"With over {MOST_LANGUAGES} languages, lexicons are learned only to and from the "
            f"first, which is {model.langs[0]}."
        )
    if scores is None or not scores.nnz:
        raise InputError(
            f"The model has learned no reliable translations from {lang} to {into}. Train it "
            "again, with pairs or a dictionary that link the two."
        )
    words = sparse.row_numbers(scores)
    guessed = model.lexicon.translations(lang, into, 1)
    if guessed is not None and (left_out := guessed.nnz - len(np.unique(words))):
        notice(
            f"Left out {left_out:,} words whose translations were guessed from their contexts, "
            "since such guesses were mostly wrong for words whose translations are known. A "
            "dictionary, pairs or more text would give more."
        )
    if model.had_glosses and model.manifest["release"] is None:
        notice(
            "An earlier release guessed many of these translations from their contexts, and did "
            "not check them. On a small corpus most such guesses are wrong. Train again to see "
            "only reliable ones."
        )
    order = np.lexsort((scores.indices, -scores.data, words))
    columns = {
        "word": ours.usual.take(words),
        "translation": theirs.usual.take(scores.indices[order]),
        "rank": (np.arange(len(words)) - scores.indptr[words] + 1).astype(np.int32),
        "score": scores.data[order],
    }
    return pa.table(columns)
