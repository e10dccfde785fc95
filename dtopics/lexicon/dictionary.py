"""A user's dictionary, in a corpus's word ids."""

from collections.abc import Callable
from functools import cache
from itertools import combinations, permutations
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from dtopics.corpus.encoding import encode
from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import Vocabulary, read_counts
from dtopics.errors import InputError, notice
from dtopics.lexicon.table import MOST_LANGUAGES, Lexicon
from dtopics.readers.dictionaries import Entries, name_of, read_entries
from dtopics.sampler.documents import owners, ranges
from dtopics.storage import Path

#: A cell of more words than this is a definition or a sentence.
PHRASE_WORDS = 8
# Columns with no header are taken for other languages if that multiplies the coverage by this.
_CLEARLY_MORE = 2
_ENOUGH_ENTRIES, _LEAST_FIT = 200, 1 / 3


def read_lexicon(source: Any, corpus: Corpus) -> Lexicon:
    corpus.check_tools(corpus.langs)
    path, entries = name_of(source), read_entries(source, corpus.langs)
    vocabularies = cache(corpus.vocabulary)
    lexicon, n_long = _analysed(entries, corpus, vocabularies)
    if not entries.is_named and len(entries.columns) == 2:
        covered = _CLEARLY_MORE * sum(coverage(lexicon, corpus).values())
        usual = taken = tuple(entries.columns)
        for langs in permutations(corpus.langs, 2):
            if langs != usual and (len(corpus.langs) <= MOST_LANGUAGES or usual[0] in langs):
                columns = dict(zip(langs, entries.columns.values(), strict=True))
                other = _analysed(entries._replace(columns=columns), corpus, vocabularies)
                if (share := sum(coverage(other[0], corpus).values())) > covered:
                    (lexicon, n_long), covered, taken = other, share, langs
        _check_fit(path, dict(zip(taken, entries.columns.values(), strict=True)), corpus)
        if taken != usual:
            notice(f"{path} is read as {' and then '.join(taken)}, since its words fit that way.")
    if n_long:
        notice(f"{path}: skipped {n_long:,} entries of over {PHRASE_WORDS} words.")
    return lexicon


def _check_fit(path: Path, columns: dict[str, list[str]], corpus: Corpus) -> None:
    """With no header to say so, a column of another language shows by how few words it has."""
    shares = {}
    for lang, cells in columns.items():
        vocabulary = corpus.vocabulary(lang)
        words = np.unique(encode(cells, lang, corpus.text, vocabulary)[0].words)
        shares[lang] = vocabulary.counts[words].sum() / corpus.n_tokens(lang)
    weak, strong = sorted(shares, key=shares.__getitem__)
    if len(columns[weak]) >= _ENOUGH_ENTRIES and shares[weak] < _LEAST_FIT * shares[strong]:
        raise InputError(
            f"{path} does not look like a dictionary of {strong} and {weak}. It has the words of "
            f"{shares[strong]:.0%} of the {strong} tokens, and of only {shares[weak]:.0%} of the "
            f"{weak} ones. If it is one, put a header with the two codes above it."
        )


def coverage(lexicon: Lexicon, corpus: Corpus) -> dict[str, float]:
    """The share of each language's tokens that have a translation in the corpus."""
    covered = {lang: np.zeros(corpus.n_words(lang), bool) for lang in corpus.langs}
    for (lang, into), scores in lexicon.scores.items():
        covered[lang] |= np.diff(scores.indptr) > 0
        covered[into][scores.indices] = True
    return {
        lang: float(read_counts(corpus.folder, lang)[words].sum() / corpus.n_tokens(lang))
        for lang, words in covered.items()
    }


def tell_coverage(lexicon: Lexicon, corpus: Corpus, path: Path) -> dict[str, float]:
    shares = coverage(lexicon, corpus)
    if not any(shares.values()):
        raise InputError(
            f"No entry of {path} links words of the corpus. Check that its languages are "
            f"{', '.join(corpus.langs)}, and that pretokenized text has its words as they are."
        )
    told = " and ".join(f"{share:.0%} of the {lang}" for lang, share in shares.items())
    notice(f"The dictionary covers {told} tokens.")
    return shares


def _analysed(
    entries: Entries, corpus: Corpus, vocabularies: Callable[[str], Vocabulary]
) -> tuple[Lexicon, int]:
    """Each word of a phrase translates each word of the other, with a share of the score."""
    sides, lengths = {}, {}
    for lang, cells in entries.columns.items():
        sides[lang], unknown, _ = encode(cells, lang, corpus.text, vocabularies(lang))
        lengths[lang] = np.diff(sides[lang].starts) + unknown
    is_short = np.max(list(lengths.values()), axis=0) <= PHRASE_WORDS
    scores = {}
    for lang, into in combinations(sorted(sides, key=corpus.language), 2):
        ours, theirs = sides[lang], sides[into]
        rows = owners(ours.starts)
        words, rows = ours.words[is_short[rows]], rows[is_short[rows]]
        tokens, bounds = ranges(theirs.starts, rows)
        words, rows = words.repeat(np.diff(bounds)), rows.repeat(np.diff(bounds))
        values = np.array(entries.scores)[rows] / (lengths[lang][rows] * lengths[into][rows])
        shape = corpus.n_words(lang), corpus.n_words(into)
        scores[lang, into] = _highest(values, words, theirs.words[tokens], shape)
    return Lexicon(scores), int((~is_short).sum())


def _highest(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    """An entry that comes twice counts once."""
    order = np.argsort(-values, kind="stable")[: (values > 0).sum()]
    _, firsts = np.unique(rows[order].astype(np.int64) << 32 | columns[order], return_index=True)
    kept = order[firsts]
    return coo_array((values[kept].astype(np.float32), (rows[kept], columns[kept])), shape).tocsr()
