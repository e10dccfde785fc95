"""What a corpus and the models of it have in common."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtopics.corpus.encoding import check_tools
from dtopics.corpus.vocabulary import Vocabulary, read_vocabulary
from dtopics.errors import InputError
from dtopics.storage import Folder
from dtopics.text.analyzer import TextSettings


@dataclass(frozen=True, eq=False, repr=False)
class PairFolder:
    """Tables about pairs, cut into parts. It holds only the manifest, and reads when asked."""

    folder: Folder
    manifest: dict[str, Any]

    @property
    def url(self) -> str:
        return self.folder.url

    @property
    def langs(self) -> list[str]:
        """The language codes, in order."""
        return list(self.manifest["langs"])

    @property
    def part_bounds(self) -> list[int]:
        """The pair offsets of the stored parts."""
        return list(self.manifest["part_bounds"])

    @property
    def parts(self) -> range:
        return range(len(self.part_bounds) - 1)

    @property
    def n_pairs(self) -> int:
        """The number of pairs. A document with no counterpart counts as one."""
        return int(self.manifest["part_bounds"][-1])

    @property
    def text(self) -> TextSettings:
        """How the text was analysed, with the `stopwords` and `abbreviations` of each language."""
        return TextSettings.from_json(self.manifest["text"])

    def in_parts(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each part that has some of the rising rows, with those counted from its first."""
        bounds = self.part_bounds
        for part, some in enumerate(np.split(rows, rows.searchsorted(bounds[1:-1]))):
            if len(some):
                yield part, some - bounds[part]

    def language(self, lang: str) -> int:
        """A language's index."""
        if lang not in self.langs:
            kind = self.manifest["kind"]
            raise InputError(f"The {kind} has no {lang!r}. Choose from {', '.join(self.langs)}.")
        return self.langs.index(lang)

    def n_words(self, lang: str) -> int:
        return int(self.manifest["n_words"][self.language(lang)])

    def vocabulary(self, lang: str) -> Vocabulary:
        """One language's `terms`, with their usual `spellings` and their `counts`."""
        return read_vocabulary(self.folder, lang, self.n_words(lang))

    def check_tools(self, langs: Collection[str]) -> None:
        """Tell the user if new text in `langs` will not be analysed as the stored text was."""
        check_tools(self.manifest["kind"], self.text, langs, self.vocabulary)
