"""Topics, θ and corpora as files for other tools: CSV, Parquet and gensim's Matrix Market."""

import codecs
import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from dtopics.corpus.tables import Corpus
from dtopics.errors import InputError, notice
from dtopics.lexicon import sparse
from dtopics.lexicon.bags import Bags
from dtopics.lexicon.table import MOST_LANGUAGES
from dtopics.model.collection import COUNTS, Collection, labelled, topic_columns
from dtopics.model.stored import StoredModel
from dtopics.sources import metadata
from dtopics.sources.cells import FORMULA
from dtopics.storage import Path, is_file, new_file, new_files, refuse_existing, write_parquet

TABLES = (".csv", ".tsv", ".parquet")

# A spreadsheet runs a cell that starts with the sign of a formula. One that splits at semicolons or
# tabs starts a cell after each of them, whatever the quotes say.
_FORMULA = rf'((?:^|[;\t\r\n])[\pZ\pC"]*)({FORMULA})'
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


def write_table(out: Path, blocks: Iterable[pa.Table], overwrite: bool) -> None:
    """Write Parquet, or else CSV or TSV that is safe to open in a spreadsheet, as the name says."""
    refuse_existing(out, overwrite, *TABLES)
    if not _is_csv(out):
        write_parquet(out, iter(blocks))
        return
    with new_file(out, overwrite) as file:
        rows, columns = _write_csv(file, blocks, "\t" if _ends(out, ".tsv") else ",")
    if rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS:
        notice(f"{out} has more rows or columns than a spreadsheet can show.")


def write_theta(
    model: StoredModel, source: str | Collection, out: Path, overwrite: bool, linked: bool = True
) -> int:
    """Write θ of the training documents in a language, or of a collection, and count the rows.

    CSV has a column per shown topic. Parquet is a collection, as `infer` writes it. A pair with no
    document in the language has no row.
    """
    if isinstance(source, str):
        lang, with_bags = source, not (_is_csv(out) or model.is_of_format_1)
        parts = [model.labels(lang, part) for part in model.parts]
        labels, known = pa.concat_tables(part.given for part in parts), model.lengths(lang)
        present = np.concatenate([part.is_there for part in parts])
        # The model does not keep how many tokens of a training text were pruned.
        counts = pa.table([known, pa.nulls(len(known), pa.int64())], COUNTS)
        found = _training_blocks(model, lang, with_bags, linked)
    else:
        lang, with_bags = source.lang, source.has_bags and not _is_csv(out)
        labels, counts, present = source.labels(), source.table(COUNTS), np.ones(len(source), bool)
        found = ((block.theta, block.bags) for block in source.blocks(with_bags=with_bags))

    def blocks() -> Iterator[pa.Table]:
        start = 0
        for theta, bags in found if len(labels) else [(np.zeros((0, model.shape.n_topics)), None)]:
            kept = np.flatnonzero(present[start : start + len(theta)])
            own, (known, unknown) = labels.take(start + kept), counts.take(start + kept).columns
            start, theta, bags = start + len(theta), theta[kept], bags and bags.take(kept)
            if _is_csv(out):
                folded = model.names.fold(theta).T.astype("f4", "C")
                shares = dict(zip(map(model.names.heading, model.names.shown), folded, strict=True))
                yield metadata.around(own, pa.table({"known_tokens": known, **shares}))
            else:
                yield labelled(own, topic_columns(theta, known, unknown, bags), model, lang)

    write_table(out, blocks(), overwrite)
    return int(present.sum())


def _training_blocks(
    model: StoredModel, lang: str, with_bags: bool, linked: bool
) -> Iterator[tuple[np.ndarray, Bags | None]]:
    for part in model.parts:
        bags, start = model.bags(lang, part) if with_bags else None, 0
        for theta in model.doc_topics(lang, [part], linked):
            yield theta, bags and bags.take(start + np.arange(len(theta)))
            start += len(theta)


def lexicon_table(model: StoredModel, lang: str, into: str, top: int) -> pa.Table:
    """A row per word and translation: the most frequent words first, each with its best first."""
    ours, theirs = model.vocabulary(lang), model.vocabulary(into)
    if lang == into:
        raise InputError(f"A lexicon is between two languages, and both of these are {lang}.")
    if model.lexicon is None:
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


def write_gensim(corpus: Corpus, lang: str, out: Path, overwrite: bool) -> list[str]:
    """Write one language for gensim's `MmCorpus` and `Dictionary.load_from_text`.

    gensim's own writers would add a pickle, and cannot write to every URL or atomically.
    """
    vocabulary = corpus.vocabulary(lang)
    if is_file(out):
        raise InputError(f"{out} is a file. Name a folder for gensim's files.")
    paths = [f"{os.fspath(out).rstrip('/')}/{lang}.{end}" for end in ("mm", "dict.txt", "ids.csv")]
    numbers = csv.WriteOptions(include_header=False, delimiter=" ")
    with new_files(paths, overwrite) as (matrix, dictionary, labels):
        sizes = f"{corpus.n_pairs} {len(vocabulary)} {vocabulary.document_counts.sum()}"
        matrix.write(f"%%MatrixMarket matrix coordinate real general\n{sizes}\n".encode())
        for start, stop in pairwise(corpus.part_bounds):
            documents = corpus.documents(lang, start, stop, "token")
            cells = sparse.word_counts(documents, len(vocabulary)).tocoo()
            columns = [cells.row + start + 1, cells.col + 1, cells.data.astype(int)]
            csv.write_csv(pa.table(columns, ["document", "word", "count"]), matrix, numbers)
        entries = enumerate(zip(vocabulary.spellings, vocabulary.document_counts, strict=True))
        lines = [str(corpus.n_pairs), *(f"{i}\t{word}\t{count}" for i, (word, count) in entries)]
        dictionary.write("\n".join([*lines, ""]).encode())
        ids = corpus.pairs(columns=["id", "title"])
        _write_csv(labels, [ids])
    return paths


def _is_csv(out: Path) -> bool:
    return _ends(out, ".csv", ".tsv")


def _ends(out: Path, *suffixes: str) -> bool:
    return os.fspath(out).lower().endswith(suffixes)


def _write_csv(file: IO[bytes], blocks: Iterable[pa.Table], mark: str = ",") -> tuple[int, int]:
    """Gives the numbers of rows and of columns."""
    # Without the mark, Excel reads the file in the machine's own encoding.
    file.write(codecs.BOM_UTF8)
    rows = 0
    for number, block in enumerate(blocks):
        names = _as_text(pa.array(block.column_names)).to_pylist()
        table = pa.table(list(map(_as_text, block.columns)), names)
        # Few readers of TSV know quotes, so it has them only where it must.
        quotes = "none" if mark == "\t" and not _needs_quotes(table) else "needed"
        how = {"delimiter": mark, "quoting_style": quotes, "quoting_header": quotes}
        options = csv.WriteOptions(include_header=number == 0, **how)
        csv.write_csv(table, file, options)
        rows += len(block)
    return rows, len(names)


def _needs_quotes(table: pa.Table) -> bool:
    texts = [pa.array(table.column_names), *(c for c in table if not pa.types.is_primitive(c.type))]
    return any(pc.any(pc.match_substring_regex(each, '["\t\r\n]')).as_py() for each in texts)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and dates stay as they are."""
    if pa.types.is_primitive(column.type):
        return column
    if column.type not in (pa.string(), pa.large_string()):
        column = metadata.as_text(column)
    return pc.replace_substring_regex(column, _FORMULA, r"\1'\2")
