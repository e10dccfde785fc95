"""A lexicon: the likely translations of each word, with scores from 0 to 1."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dtopics.corpus.folder import PairFolder
from dtopics.lexicon.sparse import heaviest, row_numbers, table, values_at
from dtopics.settings import TRANSLATIONS
from dtopics.storage import Folder

#: Learned ones that score less are noise.
LEAST_SCORE = 0.01
#: With more languages than this, only the couples with the first get a table.
MOST_LANGUAGES = 8
#: From this share of the tokens in pairs that lack a language, `auto` is the default.
LONE_SHARE = 0.1


def couples(langs: list[str]) -> list[tuple[str, str]]:
    every = combinations(langs, 2)
    return [each for each in every if len(langs) <= MOST_LANGUAGES or langs[0] in each]


@dataclass(frozen=True)
class Lexicon:
    """For each couple of languages, a table of scores with the first one's words as its rows."""

    scores: dict[tuple[str, str], csr_array]

    def translations(self, lang: str, into: str, most: int = TRANSLATIONS) -> csr_array | None:
        """Each word's best, as (words, translations), or None if the couple has no table."""
        if (lang, into) in self.scores:
            return heaviest(self.scores[lang, into], most)
        if (into, lang) in self.scores:
            return heaviest(self.scores[into, lang].T.tocsr(), most)
        return None

    def through_others(self) -> "Lexicon":
        """With each empty table filled by way of the other languages."""
        scores = dict(self.scores)
        for lang, into in (couple for couple, own in self.scores.items() if not own.nnz):
            for other in sorted({each for couple in scores for each in couple} - {lang, into}):
                there, on = self.translations(lang, other, 2), self.translations(other, into, 2)
                if there is not None and on is not None:
                    scores[lang, into] = scores[lang, into].maximum((there @ on).minimum(1))
        return Lexicon(scores)

    def write(self, folder: Folder, reliable: "Lexicon") -> list[dict[str, Any]]:
        """Store a part for each couple, with a mark on the `reliable` cells, and list the parts."""
        for part, (langs, scores) in enumerate(self.scores.items()):
            columns = {
                "word": row_numbers(scores).astype(np.int32),
                "translation": scores.indices.astype(np.int32),
                "score": scores.data.astype(np.float32),
                "reliable": values_at(reliable.scores[langs], scores) > 0,
            }
            folder.write("lexicon", part, pa.table(columns))
        return [{"langs": list(langs)} for langs in self.scores]

    @classmethod
    def read(
        cls, model: PairFolder, entry: list[dict[str, Any]], only_reliable: bool = False
    ) -> "Lexicon":
        scores = {}
        for part, (lang, into) in enumerate(each["langs"] for each in entry):
            cells = model.folder.read("lexicon", part)
            cells = cells.filter(cells["reliable"]) if only_reliable else cells
            words, others, values, _ = map(np.array, cells.columns)
            starts = words.searchsorted(np.arange(model.n_words(lang) + 1))
            scores[lang, into] = table(values, others, starts, model.n_words(into))
        return cls(scores)
