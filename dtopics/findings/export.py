"""θ and corpora as files for other tools: CSV, Parquet and gensim's Matrix Market."""

import os
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

from dtopics.corpus.tables import Corpus, open_corpus
from dtopics.errors import InputError
from dtopics.findings.tables import is_csv, write_csv, write_table
from dtopics.lexicon import sparse
from dtopics.lexicon.bags import Bags
from dtopics.model.collection import COUNTS, Collection, labelled, topic_columns
from dtopics.model.fitted import FittedModel
from dtopics.readers import metadata
from dtopics.storage import Path, is_file, new_files


def write_theta(
    model: FittedModel, source: str | Collection, out: Path, overwrite: bool, linked: bool = True
) -> int:
    """Write θ of the training documents in a language, or of a collection, and count the rows.

    CSV has a column per shown topic. Parquet is a collection, as `infer` writes it. A pair with no
    document in the language has no row.
    """
    if isinstance(source, str):
        lang, with_bags = source, not is_csv(out)
        parts = [model.labels(lang, part) for part in model.parts]
        labels, known = pa.concat_tables(part.given for part in parts), model.lengths(lang)
        present = np.concatenate([part.is_there for part in parts])
        # The model does not keep how many tokens of a training text were pruned.
        counts = pa.table([known, pa.nulls(len(known), pa.int64())], COUNTS)
        found = _training_blocks(model, lang, with_bags, linked)
    else:
        lang, with_bags = source.lang, source.has_bags and not is_csv(out)
        labels, counts, present = source.labels(), source.table(COUNTS), np.ones(len(source), bool)
        found = ((block.theta, block.bags) for block in source.blocks(with_bags=with_bags))

    def blocks() -> Iterator[pa.Table]:
        start = 0
        for theta, bags in found if len(labels) else [(np.zeros((0, model.n_topics)), None)]:
            kept = np.flatnonzero(present[start : start + len(theta)])
            own, (known, unknown) = labels.take(start + kept), counts.take(start + kept).columns
            start, theta, bags = start + len(theta), theta[kept], bags and bags.take(kept)
            if is_csv(out):
                folded = model.names.fold(theta).T.astype("f4", "C")
                shares = dict(zip(map(model.names.heading, model.names.shown), folded, strict=True))
                yield metadata.around(own, pa.table({"known_tokens": known, **shares}))
            else:
                yield labelled(own, topic_columns(theta, known, unknown, bags), model, lang)

    write_table(out, blocks(), overwrite)
    return int(present.sum())


def _training_blocks(
    model: FittedModel, lang: str, with_bags: bool, linked: bool
) -> Iterator[tuple[np.ndarray, Bags | None]]:
    for part in model.parts:
        bags, start = model.bags(lang, part) if with_bags else None, 0
        for theta in model.doc_topics(lang, [part], linked):
            yield theta, bags and bags.take(start + np.arange(len(theta)))
            start += len(theta)


def export_gensim(
    corpus: Corpus | Path, lang: str, out: Path, *, overwrite: bool = False
) -> list[str]:
    """Write one language of a corpus in gensim's formats, and return the paths of the three files.

    The folder `out` gets the documents for `MmCorpus`, the words for `Dictionary.load_from_text`,
    and the id of each row. `Corpus.to_gensim` gives the same without files.

    Examples
    --------
    >>> dtopics.export_gensim(corpus, "en", "gensim")
    ['gensim/en.mm', 'gensim/en.dict.txt', 'gensim/en.ids.csv']
    """
    # gensim's own writers would add a pickle, and cannot write to every URL or atomically.
    corpus = open_corpus(corpus)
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
            cells = sparse.word_counts(documents.words, documents.starts, len(vocabulary)).tocoo()
            columns = [cells.row + start + 1, cells.col + 1, cells.data.astype(int)]
            csv.write_csv(pa.table(columns, ["document", "word", "count"]), matrix, numbers)
        entries = enumerate(zip(vocabulary.spellings, vocabulary.document_counts, strict=True))
        lines = [str(corpus.n_pairs), *(f"{i}\t{word}\t{count}" for i, (word, count) in entries)]
        dictionary.write("\n".join([*lines, ""]).encode())
        ids = corpus.pairs(columns=["id", "title"])
        write_csv(labels, [ids])
    return paths
