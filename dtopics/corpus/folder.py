"""What a corpus and the models of it have in common."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.corpus.encoding import check_tools
from dtopics.corpus.vocabulary import Vocabulary, read_vocabulary
from dtopics.errors import InputError
from dtopics.readers import metadata
from dtopics.storage import Folder
from dtopics.text.analyzer import TextSettings


class Labels(NamedTuple):
    """A row for each pair."""

    given: pa.Table  #: id, title and metadata
    openings: pa.ChunkedArray  #: null where the pair has no document in the language
    tokens: pa.ChunkedArray

    @property
    def is_there(self) -> np.ndarray:
        """Which pairs have a document in the language. An empty cell is none."""
        return np.array(pc.binary_length(self.openings).fill_null(0)) + np.array(self.tokens) > 0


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
        return int(self.manifest["part_bounds"][-1])

    @property
    def text(self) -> TextSettings:
        """How the text was analysed."""
        return TextSettings.from_json(self.manifest["text"])

    def language(self, lang: str) -> int:
        """A language's index."""
        if lang not in self.langs:
            kind = self.manifest["kind"]
            raise InputError(f"The {kind} has no {lang!r}. Choose from {', '.join(self.langs)}.")
        return self.langs.index(lang)

    def n_words(self, lang: str) -> int:
        return int(self.manifest["n_words"][self.language(lang)])

    def vocabulary(self, lang: str) -> Vocabulary:
        return read_vocabulary(self.folder, lang, self.n_words(lang))

    @property
    def document_columns(self) -> list[str]:
        """The labels that each document has for itself, as `<name>_<lang>`. Format 1 has none."""
        return list(self.manifest.get("document_columns", []))

    def labels(self, lang: str, part: int) -> Labels:
        """What the input said of one language's documents in a part."""
        self.language(lang)
        pairs = self.folder.read("pairs", part)
        ours = [f"{name}_{each}" for name in ("opening", "tokens") for each in self.langs]
        given = metadata.of_side(pairs.drop_columns(ours), lang, self.langs, self.document_columns)
        return Labels(given, pairs[f"opening_{lang}"], pairs[f"tokens_{lang}"])

    def check_tools(self, langs: Collection[str]) -> None:
        """Tell the user if new text in `langs` will not be analysed as the stored text was."""
        check_tools(self.manifest["kind"], self.text, langs, self.vocabulary)
