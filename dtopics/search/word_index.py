"""Documents' words, ready for a query.

The scores are products of `signatures`, but only the query's is made. It is then carried back to
the documents' spellings, so they stay as their bags, and none of their words is cut off.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, diags_array

from dtopics.lexicon import sparse
from dtopics.lexicon.bags import Bags, aligned
from dtopics.search.signatures import WIDTH, Features, Signer

# A hit is explained by at most this many couples of words, each with this share of their sum.
_SHARED = 5
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class WordIndex:
    signer: Signer  # from the query's language, meeting in the documents'
    spellings: pa.Array
    parts: list[Features]  # of the spellings
    weights: list[csr_array]  # per block, (documents, spellings)
    scales: list[np.ndarray]  # per block, (parts, documents): 1 / the length of a signature's part

    @classmethod
    def of(cls, signer: Signer, blocks: Sequence[Bags]) -> "WordIndex":
        blocks = aligned(blocks)
        spellings, weights = blocks[0].spellings, [bags.weights() for bags in blocks]
        parts = signer.features(spellings, signer.langs[1])
        lengths = (np.array([sparse.norms(own @ part.table) for part in parts]) for own in weights)
        return cls(signer, spellings, parts, weights, [_inverse(each) for each in lengths])

    def ask(self, query: Bags) -> "WordQuery":
        weights, links = query.weights(), []
        ours = self.signer.features(query.spellings, self.signer.langs[0])
        for (table, numbers, share), theirs in zip(ours, self.parts, strict=True):
            scale = share * _inverse(sparse.norms(weights @ table))
            table = diags_array(scale * weights.toarray()[0]) @ table
            table = sparse.table(table.data, numbers[table.indices], table.indptr, WIDTH)
            links.append(sparse.within(table, theirs.numbers))
        return WordQuery(self, query.spellings, links)


@dataclass(frozen=True)
class WordQuery:
    index: WordIndex
    spellings: pa.Array
    links: list[csr_array]  # per part, (the query's spellings, the index's features)

    def scores(self) -> list[np.ndarray]:
        """For each block."""
        index = self.index
        parts = zip(index.parts, self.links, strict=True)
        worth = np.column_stack([part.table @ own.sum(axis=0) for part, own in parts])
        blocks = zip(index.weights, index.scales, strict=True)
        return [((weights @ worth).T * scales).sum(axis=0) for weights, scales in blocks]

    def shared(self, block: int, row: int) -> list[dict[str, Any]]:
        """The couples of words that give most of a document's score, with their shares of it."""
        index = self.index
        words, scales = index.weights[block][[row]], index.scales[block][:, row]
        parts = zip(index.parts, self.links, scales, strict=True)
        each = [scale * own @ part.table[words.indices].T for part, own, scale in parts]
        couples = sum(each[1:], each[0]).tocoo()
        shares = couples.data * words.data[couples.col]
        shares /= shares.sum() or 1
        best = np.lexsort((couples.col, couples.row, -shares))[:_SHARED].tolist()
        return [
            {
                "query": self.spellings[couples.row[i]].as_py(),
                "document": index.spellings[words.indices[couples.col[i]]].as_py(),
                "share": float(shares[i]),
            }
            for i in best
            if i == best[0] or shares[i] >= _LEAST_SHARE
        ]


def _inverse(lengths: np.ndarray) -> np.ndarray:
    return np.divide(1, lengths, out=np.zeros(lengths.shape, np.float32), where=lengths > 0)
