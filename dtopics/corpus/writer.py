"""From parts with provisional word ids to a finished corpus: prune, number, find bigrams, write.

`prepare` and `subset` both end here, so their corpora follow the same rules.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client, Future
from numpy.typing import NDArray

from dtopics import cluster
from dtopics.corpus.bigrams import Tallies, find_bigrams, word_ids
from dtopics.corpus.parts import Part, segment_lists, word_lists
from dtopics.corpus.tables import Corpus, Labels
from dtopics.corpus.tally import Tally, add_tallies, count_couples
from dtopics.corpus.vocabulary import Vocabulary, write_vocabularies
from dtopics.errors import InputError
from dtopics.sampler.documents import offsets, owners, resegment
from dtopics.settings import Preparing
from dtopics.storage import Draft, Folder
from dtopics.text.analyzer import TextSettings


@dataclass(frozen=True)
class Recipe:
    """What decides a corpus's words."""

    langs: list[str]
    text: TextSettings
    pruning: Preparing
    origin: dict[str, Any]  #: for the record only

    def to_json(self) -> dict[str, Any]:
        pruning = {"min_count": self.pruning.min_count, "max_df": self.pruning.max_df}
        return {"langs": self.langs, **pruning, "text": self.text.to_json()}


@dataclass
class Provisional:
    """A corpus on the workers, before its words are pruned and numbered."""

    parts: list[Future]  #: of Part. `finish` empties the list, so that their memory is freed early
    sizes: list[int]  #: pairs in each part
    words: dict[str, Future]  #: of term, spelling, variants and phrases, a row per provisional id
    rare_tokens: dict[str, int] = field(default_factory=dict)  #: dropped already, by language
    skipped: dict[str, int] = field(default_factory=dict)  #: input rows, by reason
    document_columns: list[str] = field(default_factory=list)
    copies: dict[str, int] | None = None  #: the exact and the near ones among the pairs, if known
    orders: dict[str, list[str]] = field(default_factory=dict)  #: of ordered categories
    whole_texts: bool = True  #: whether `texts`, which the caller writes, has more than openings
    vectors: dict[str, Any] | None = None  #: the manifest's entry, if the caller has written any


class _Numbering(NamedTuple):
    new_ids: NDArray[np.int32]
    words: pa.Table  #: term, spelling, variants, phrases, count, document_count
    dropped: dict[str, int]


class _Written(NamedTuple):
    hash: int
    sizes: dict[str, dict[str, int]]
    paired: int  #: the rows that have more than one document


def finish(
    client: Client,
    draft: Draft,
    recipe: Recipe,
    provisional: Provisional,
    progress: cluster.OnStage | None = None,
) -> Corpus:
    """Write the tables and commit the draft."""
    folder, bounds = draft.folder, offsets(provisional.sizes).tolist()
    counts = cluster.merge_tree(
        client, add_tallies, client.map(_count, provisional.parts, pure=False)
    )
    present = client.map(_count_documents, provisional.parts, pure=False)
    known = (provisional.words, provisional.rare_tokens, recipe, present)
    numberings = client.submit(_number, counts, *known, pure=False)
    parts = client.map(_renumber, provisional.parts, numberings=numberings, pure=False)
    provisional.parts.clear()
    bigrams = find_bigrams(client, parts)
    common = {"folder": folder, "bigrams": bigrams, "pure": False}
    writes = client.map(_write_part, parts, range(len(parts)), bounds[:-1], **common)
    writes.append(client.submit(_write_words, numberings, **common))
    del parts
    *written, (terms_hash, sizes) = cluster.gather(client, writes, "Writing the corpus", progress)
    for lang in recipe.langs:
        for key in ("documents", "sentences", "empty"):
            sizes[lang][key] = sum(each.sizes[lang][key] for each in written)
    deciding = recipe.to_json()
    for means in ("stemmer", "segmenter", "abbreviations"):  # they count by what they give
        deciding["text"].pop(means, None)
    content = [deciding, terms_hash, sum(each.hash for each in written)]
    manifest = {
        "fingerprint": hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest(),
        "sizes": sizes,
        "paired": sum(each.paired for each in written),
        "copies": provisional.copies,
        "orders": provisional.orders,
        "skipped": provisional.skipped,
        "document_columns": provisional.document_columns,
        "whole_texts": provisional.whole_texts,
        "vectors": provisional.vectors,
        "has_sentences": True,
        "part_bounds": bounds,
        "origin": recipe.origin,
        **recipe.to_json(),
    }
    manifest = draft.commit(manifest, cluster.spread(client))
    return Corpus(draft.folder, manifest)


def _count(part: Part) -> Tallies:
    """Each word's tokens and documents."""
    tallies = {}
    for lang, (words, starts, _) in part.sides.items():
        cells = count_couples(words, owners(starts, np.int32))
        firsts = np.flatnonzero(np.diff(cells.keys >> 32, prepend=-1))
        counts = np.add.reduceat(cells.counts, firsts), np.diff(firsts, append=len(cells.keys))
        tallies[lang] = Tally(cells.keys[firsts] >> 32, np.column_stack(counts))
    return tallies


def _present(part: Part) -> np.ndarray:
    """Which pairs have a document in each language, as (languages, pairs)."""
    return np.array(
        [
            Labels(part.pairs, part.pairs[f"opening_{lang}"], np.diff(starts)).is_there
            for lang, (_, starts, _) in part.sides.items()
        ]
    )


def _count_documents(part: Part) -> dict[str, int]:
    return dict(zip(part.sides, _present(part).sum(axis=1).tolist(), strict=True))


def _number(
    counts: Tallies,
    words: dict[str, pa.Table],
    rare_tokens: dict[str, int],
    recipe: Recipe,
    present: list[dict[str, int]],
) -> dict[str, _Numbering]:
    numberings = {}
    for lang in recipe.langs:
        tally = counts[lang]
        tokens, documents = tally.counts.T
        rare = tokens < recipe.pruning.min_count
        n_documents = max(sum(part[lang] for part in present), 1)
        common = ~rare & (documents / n_documents > recipe.pruning.max_df)
        kept = tally.where(~(rare | common))
        dropped = {
            "rare_tokens": int(tokens[rare].sum()) + rare_tokens.get(lang, 0),
            "common_tokens": int(tokens[common].sum()),
        }
        if not len(kept.keys):
            raise _no_words(lang, recipe.pruning, dropped)
        table = words[lang].take(kept.keys).append_column("count", pa.array(kept.counts[:, 0]))
        table = table.append_column("document_count", pa.array(kept.counts[:, 1]))
        order = pc.sort_indices(table, [("count", "descending"), ("term", "ascending")]).to_numpy()
        new_ids = np.full(len(words[lang]), -1, np.int32)
        new_ids[kept.keys[order]] = np.arange(len(order))
        numberings[lang] = _Numbering(new_ids, table.take(order), dropped)
    return numberings


def _no_words(lang: str, pruning: Preparing, dropped: dict[str, int]) -> InputError:
    if dropped["common_tokens"]:
        why = f"the frequent ones are in over {pruning.max_df:.0%} of the documents. "
        why += "Raise `max_df` when you prepare the corpus"
    elif dropped["rare_tokens"]:
        why = f"none occurs {pruning.min_count} times. "
        why += "Lower `min_count` when you prepare the corpus, or add more text"
    else:
        why = "its texts are empty, or hold only stop words and numbers. Check the input"
    return InputError(f"No {lang} word is left: {why}.")


def _renumber(part: Part, numberings: dict[str, _Numbering]) -> Part:
    sides = {lang: side.remap(numberings[lang].new_ids) for lang, side in part.sides.items()}
    return Part(part.pairs, sides)


def _write_part(
    part: Part, number: int, first_row: int, folder: Folder, bigrams: Tallies
) -> _Written:
    pairs, tokens, segments, sizes = part.pairs, {}, {}, {}
    present = _present(part)
    # A row of a table of documents is one even if nothing of its text is shown, such as a link.
    is_given = np.array([pairs[f"opening_{lang}"].is_valid() for lang in part.sides])
    present |= is_given & (is_given.sum(axis=0) == 1)
    documents = dict(zip(part.sides, present.sum(axis=1).tolist(), strict=True))
    for place, (lang, side) in enumerate(part.sides.items(), 2 + len(part.sides)):
        lengths = np.diff(side.starts)
        pairs = pairs.add_column(place, f"tokens_{lang}", pa.array(lengths))
        tokens[lang] = word_lists(side)
        segments[f"sentences_{lang}"] = segment_lists(side)
        by_bigram = resegment(side, "bigram", word_ids(bigrams[lang]))
        segments[f"bigrams_{lang}"] = segment_lists(by_bigram)
        sizes[lang] = {
            "documents": documents[lang],
            "sentences": len(side.segments) - 1,
            "empty": int((lengths == 0).sum()),
        }
    folder.write("pairs", number, pairs)
    folder.write("tokens", number, pa.table(tokens), plain=True)
    folder.write("segments", number, pa.table(segments), plain=True)
    return _Written(_hash_pairs(part, first_row), sizes, int((present.sum(axis=0) > 1).sum()))


def _hash_pairs(part: Part, first_row: int) -> int:
    """The sum of a hash of each pair and its row, which does not depend on where parts are cut."""
    sides = []
    for words, starts, sentences in part.sides.values():
        # The sign marks the first token of a sentence.
        marked = words.astype("<i4")
        marked[sentences[:-1]] = ~marked[sentences[:-1]]
        sides.append((marked.tobytes(), (starts * marked.itemsize).tolist()))
    total = 0
    for row, name in enumerate(part.pairs["id"].to_pylist()):
        pieces = [data[starts[row] : starts[row + 1]] for data, starts in sides]
        head = f"{first_row + row} {[len(piece) for piece in pieces]} {name}"
        total += int.from_bytes(hashlib.sha256(b"".join([head.encode(), *pieces])).digest())
    return total


def _write_words(
    numberings: dict[str, _Numbering], folder: Folder, bigrams: Tallies
) -> tuple[str, dict[str, dict[str, int]]]:
    vocabularies, sizes = {}, {}
    for lang, (_, words, dropped) in numberings.items():
        counts = words["count"].to_numpy()
        vocabularies[lang] = Vocabulary(
            words["term"].to_pylist(),
            words["spelling"].to_pylist(),
            counts,
            words["document_count"].to_numpy(),
            word_ids(bigrams[lang]),
            bigrams[lang].counts,
            lang,
            words["variants"].combine_chunks(),
            words["phrases"].combine_chunks(),
        )
        sizes[lang] = {"tokens": int(counts.sum()), "words": len(words), **dropped}
    write_vocabularies(folder, vocabularies)
    # Spellings stay out: a subset inherits them from rows that it leaves out.
    terms = json.dumps([vocabulary.terms for vocabulary in vocabularies.values()])
    return hashlib.sha256(terms.encode()).hexdigest(), sizes
