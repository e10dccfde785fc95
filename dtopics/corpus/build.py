"""`prepare`: from text to a corpus, as Dask tasks."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from distributed import Client, Future

from dtopics import cluster
from dtopics.cluster import FAN_IN, groups, merge_tree
from dtopics.corpus import intake, labels, learning, origin, review, staging
from dtopics.corpus.phrases import with_phrases
from dtopics.corpus.tables import Corpus, in_memory
from dtopics.corpus.terms import find_terms, merge_spellings
from dtopics.corpus.vectors.encoder import Encoder, Given
from dtopics.corpus.vectors.job import encode_corpus, enough_to_encode, forget_work
from dtopics.corpus.vectors.table import describe
from dtopics.corpus.writer import Provisional, Recipe, finish
from dtopics.errors import InputError
from dtopics.readers import metadata
from dtopics.readers.batch import AUTO, Reading
from dtopics.readers.pairs import Source
from dtopics.readers.wordlists import read_stop_list
from dtopics.settings import Columns, Files, Preparing, Vectorising
from dtopics.storage import Draft, Folder, Path
from dtopics.text.analyzer import TextSettings
from dtopics.validation import documented, suggest

StopWords = Mapping[str, Path | Iterable[str]]


@documented(Preparing, Vectorising, Columns, Files)
def prepare(
    source: Source,
    langs: Sequence[str] = AUTO,
    out: Path | None = None,
    *,
    min_count: int = Preparing.min_count,
    max_df: float = Preparing.max_df,
    stopwords: StopWords | None = None,
    extra_stopwords: StopWords | None = None,
    drop_duplicates: bool = Preparing.drop_duplicates,
    stem: bool = Preparing.stem,
    pretokenized: bool = Preparing.pretokenized,
    pretokenized_langs: Sequence[str] | None = None,
    encoder: Given | None = None,
    embedding_column: str | None = None,
    max_encoded: int | None = None,
    sheet: str | None = None,
    text_column: str | None = None,
    lang_column: str | None = None,
    pair_column: str | None = None,
    unpaired: bool = Columns.unpaired,
    encoding: str = Files.encoding,
    format: str | None = None,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: cluster.OnStage | None = None,
) -> Corpus:
    """Turn texts, in pairs or alone, into a corpus that any of the models can train on.

    Parameters
    ----------
    source
        CSV, TSV, a workbook, JSON, Parquet or linguatools XML (a file, a folder, a glob or a list),
        a folder of text, PDF or Word files, one text file or folder per language, or a table in
        memory: pandas, Dask, Arrow, polars, a Hugging Face dataset or a list of dicts. A text may
        be a list of tokens.
    langs
        Language codes, or ``"auto"`` for those that have enough documents. They name the text
        columns of a table with a row per pair. In one with a row per document they are the values
        of the language column, and with no such column they are detected.
    out
        The folder to write: a path or an fsspec URL that all workers reach. Without one, the corpus
        stays in memory.
    stopwords
        For any language, a file or a list of words to use in place of the built-in list.
    extra_stopwords
        The same, to add to that list. An entry may be a hashtag or a phrase.
    encoder
        Give the documents vectors, for better topics that agree between languages: ``"auto"``, the
        name or folder of a sentence-transformers model, a loaded one, or a function from a list of
        texts to an array with a row for each. A long document is given to it in passages.
    client, workers
        The Dask cluster to use, or else the number of local cores.

    Examples
    --------
    A table with a row per document has the columns ``text`` and ``language``.

    >>> dtopics.prepare(pd.read_csv("comments.csv"), ["en", "es"]).n_tokens("es")
    1008

    One with a row per pair has a column for each language.

    >>> dtopics.prepare("pairs.jsonl", ["en", "es"])
    <Corpus of 60 en-es pairs in memory>
    """
    files, columns = (
        Files.of(encoding=encoding or Files.encoding, format=format),
        Columns.of(**locals()),
    )
    reading = Reading.of(langs, encoding, format, columns)
    pretokenized_langs = pretokenized_langs or None
    how = Preparing.of(**locals())
    reading.checks_language = not how.keeps(reading.langs[0])
    lists = {"stopwords": stopwords or {}, "extra_stopwords": extra_stopwords or {}}
    _check_languages(lists, how, reading)
    vectorising = Vectorising.of(
        encoder=None if encoder is None else "auto",  # a function is checked by `Encoder`
        embedding_column=embedding_column,
        max_encoded=max_encoded,
    )
    with (
        tempfile.TemporaryDirectory(prefix="dtopics-")
        if out is None
        else nullcontext(out) as place,
        Draft(place, "corpus", overwrite) as draft,
        cluster.connect(client, workers) as client,
    ):
        cluster.check_writable(client, (folder := draft.folder).url)
        model = None if encoder is None else Encoder.of(encoder)
        reading.scratch, reading.progress = folder, progress or cluster.no_progress
        stage = intake.without_copies if how.drop_duplicates else intake.with_copies
        staged, found = stage(client, source, reading, folder, how, vectorising.embedding_column)
        _check_languages(lists, how, reading)
        as_is = _with_token_lists(list(filter(how.keeps, reading.langs)), staged)
        given, extra = (
            {lang: _stop_list(words, encoding, lang in as_is) for lang, words in own.items()}
            for own in lists.values()
        )
        text = TextSettings.resolve(reading.langs, given, stem=how.stem, pretokenized=as_is)
        samples = {k: learning.draw_sample(client, folder, staged, k) for k in reading.langs}
        text = learning.learn(client, samples, text, given).with_stop_words(extra)
        recipe = Recipe(reading.langs, text, how, origin.of_text(given, extra, how, files, columns))
        provisional = _provisional(client, folder, recipe, staged, samples, reading)
        provisional.copies = found
        provisional.orders = metadata.by_document(reading.orders, reading.langs)
        if model:
            has_text = [batch.has_text for batch in staged]
            most = vectorising.max_encoded or enough_to_encode(has_text)
            parts = encode_corpus(
                client, folder, model, has_text, most, bool(out), reading.progress
            )
            made = {"encoder": model.name, "column": None, "max_encoded": most}
            provisional.vectors = describe(parts, reading.langs, made)
        elif vectorising.embedding_column:
            provisional.vectors = _own_vectors(staged, reading.langs, vectorising.embedding_column)
        corpus = finish(client, draft, recipe, provisional, progress)
        forget_work(folder.url)
        review.tell_small_languages(corpus)
        for lang in (lang for lang in corpus.langs if lang not in as_is):
            review.tell_other_languages(review.sampled_openings(corpus, lang), lang)
        return in_memory(corpus) if out is None else corpus


def _provisional(
    client: Client,
    folder: Folder,
    recipe: Recipe,
    staged: list[staging.Staged],
    samples: dict[str, Future],
    reading: Reading,
) -> Provisional:
    """Merge the batches' spellings, stem them, and put each batch in terms of the result."""
    numbers, sources = range(len(staged)), [batch.labelled.source for batch in staged]
    renamed = client.submit(labels.settle_ids, folder, sources, pure=False)
    ids, words, rare, least = {}, {}, [], recipe.pruning.min_count
    for lang in recipe.langs:
        common = {"folder": folder, "lang": lang, "pure": False}
        counted = client.map(staging.count_spellings, groups(numbers), **common)
        merged = merge_tree(client, merge_spellings, counted)
        terms = client.submit(find_terms, merged, lang, recipe.text, least, pure=False)
        ids[lang] = client.map(staging.term_ids, groups(numbers), terms=terms, **common)
        words[lang] = client.submit(with_phrases, terms, samples.pop(lang), pure=False)
        rare.append(client.submit(getattr, terms, "rare_tokens", pure=False))
    by_batch = [{lang: ids[lang][number // FAN_IN] for lang in ids} for number in numbers]
    schema = metadata.common_types(batch.labelled.schema for batch in staged)
    common = {"folder": folder, "pure": False}
    pairs = client.map(labels.load, numbers, schema=schema, settled=renamed, **common)
    parts = client.map(staging.load_part, numbers, by_batch, pairs, text=recipe.text, **common)
    _, *rare_tokens = cluster.gather(client, [client.submit(len, renamed), *rare])
    return Provisional(
        parts,
        [batch.size for batch in staged],
        words,
        dict(zip(recipe.langs, rare_tokens, strict=True)),
        dict(reading.skipped),
        metadata.document_columns(schema, recipe.langs, reading.by_document),
    )


def _own_vectors(staged: list[staging.Staged], langs: list[str], column: str) -> dict[str, Any]:
    parts = [batch.vectors for batch in staged if batch.vectors]
    if entry := describe(parts, langs, {"encoder": None, "column": column, "max_encoded": None}):
        return entry
    names = staged[0].labelled.schema.names[2 + len(langs) :]
    known = dict.fromkeys(re.sub(f"_({'|'.join(map(re.escape, langs))})$", "", n) for n in names)
    advice = suggest(column, known, "Check `embedding_column`.")
    if sum(name.startswith(column) for name in known) > 1:
        advice = "If each number has a column of its own, join them into one column of lists."
    raise InputError(f"No document has both a text and a vector in {column!r}. {advice}")


def _with_token_lists(named: Sequence[str], staged: list[staging.Staged]) -> list[str]:
    """The languages that were named as pretokenized, and those whose texts are lists of tokens."""
    lists = set[str]().union(*(batch.lists for batch in staged)) - set(named)
    if mixed := [lang for batch in staged for lang in sorted(lists & batch.strings)]:
        raise InputError(
            f"Some {mixed[0]} texts are lists of tokens, and others are strings. Make them all of "
            f"one kind, or pass `pretokenized_langs={mixed[0]}` to split the strings at spaces."
        )
    return [*named, *lists]


def _check_languages(lists: Mapping[str, StopWords], how: Preparing, reading: Reading) -> None:
    """Before the long work, and again once `AUTO` is settled."""
    langs = reading.langs
    for name, given in lists.items():
        if not isinstance(given, Mapping):
            raise InputError(f"Give stop words by language, as in {name}={{'en': [...]}}.")
        for path in (each for each in given.values() if isinstance(each, str | os.PathLike)):
            read_stop_list(path, reading.encoding, pretokenized=True)
    for name, named in (*lists.items(), ("pretokenized_langs", how.pretokenized_langs or ())):
        if not reading.is_auto and (unknown := [lang for lang in named if lang not in langs]):
            raise InputError(f"`{name}` names {unknown[0]!r}, which is not in {', '.join(langs)}.")


def _stop_list(words: Path | Iterable[str], encoding: str, pretokenized: bool) -> list[str]:
    if isinstance(words, str | os.PathLike):
        return read_stop_list(words, encoding, pretokenized)
    return list(words)
