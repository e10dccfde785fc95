"""A model's lexicon as a table."""

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.lexicon import sparse
from dtopics.lexicon.table import MOST_LANGUAGES
from dtopics.model.fitted import FittedModel


def lexicon_table(model: FittedModel, lang: str, into: str, top: int) -> pa.Table:
    """A row per word and translation: the most frequent words first, each with its best first."""
    ours, theirs = model.vocabulary(lang), model.vocabulary(into)
    if lang == into:
        raise InputError(f"A lexicon is between two languages, and both of these are {lang}.")
    if not model.lexicon.scores:
        raise InputError("The model was trained before lexicons were learned. Train it again.")
    scores = model.lexicon.translations(lang, into, top)
    if scores is None:
        raise InputError(
            f"With over {MOST_LANGUAGES} languages, lexicons are learned only to and from the "
            f"first, which is {model.langs[0]}."
        )
    if not scores.nnz:
        raise InputError(f"Nothing in the corpus links {lang} to {into}, so there is no lexicon.")
    model.tell_if_unaligned(lang, into)
    words = sparse.row_numbers(scores)
    order = np.lexsort((scores.indices, -scores.data, words))
    columns = {
        "word": ours.usual.take(words),
        "translation": theirs.usual.take(scores.indices[order]),
        "rank": (np.arange(len(words)) - scores.indptr[words] + 1).astype(np.int32),
        "score": scores.data[order],
    }
    return pa.table(columns)
