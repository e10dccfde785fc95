"""Completing the text settings from a sample of the corpus, and telling the user."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client, Future

from dtopics import cluster
from dtopics.cluster import groups
from dtopics.corpus import staging
from dtopics.errors import notice
from dtopics.sampler.documents import offsets
from dtopics.storage import Folder
from dtopics.text.analyzer import TextSettings
from dtopics.text.languages import Language, stop_list
from dtopics.text.learning import find_abbreviations, find_function_words
from dtopics.text.words import Words

#: About this many of a language's tokens are sampled, stop words included.
SAMPLE_TOKENS = 1_500_000


class _Learned(NamedTuple):
    stopwords: tuple[str, ...]
    abbreviations: tuple[str, ...]


def draw_sample(
    client: Client, folder: Folder, staged: Sequence[staging.Staged], lang: str
) -> Future:
    """The future of some whole documents, as `Words`."""
    share = SAMPLE_TOKENS / max(sum(batch.tokens[lang] for batch in staged), 1)
    firsts = list(enumerate(offsets([batch.size for batch in staged])[:-1].tolist()))
    common = {"folder": folder, "lang": lang, "share": share, "pure": False}
    pieces = client.map(staging.sample, groups(firsts), **common)
    return client.submit(staging.join_samples, pieces, pure=False)


def learn(
    client: Client, samples: Mapping[str, Future], text: TextSettings, given: Collection[str]
) -> TextSettings:
    """The settings with abbreviations, and with a stop list where none is built in or `given`."""
    langs = [lang for lang in samples if not text.is_pretokenized(lang)]
    unlisted = [lang for lang in langs if lang not in given and not stop_list(lang)]
    futures = [
        client.submit(_learn, samples[lang], text.stopwords[lang], lang in unlisted, pure=False)
        for lang in langs
    ]
    learned = dict(zip(langs, cluster.gather(client, futures), strict=True))
    for lang in unlisted:
        _tell_stop_list(lang, learned[lang].stopwords, text)
    return replace(
        text,
        stopwords={**text.stopwords, **{k: tuple(sorted(learned[k].stopwords)) for k in unlisted}},
        abbreviations={lang: found.abbreviations for lang, found in learned.items()},
    )


def _learn(sample: Words, stopwords: tuple[str, ...], propose: bool) -> _Learned:
    stopwords = find_function_words(sample) if propose else stopwords
    is_stop_word = pc.is_in(sample.spellings, pa.array(stopwords, pa.string())).to_numpy(False)
    return _Learned(stopwords, find_abbreviations(sample, is_stop_word))


def _tell_stop_list(lang: str, proposed: Sequence[str], text: TextSettings) -> None:
    lacks = "no stop list"
    if text.stem and Language.of(lang).stemmer() is None:
        lacks = f"no stemmer, so its words stay whole, and {lacks}"
    if not proposed:
        notice(
            f"Language {lang!r} has {lacks}. The corpus shows no function words to propose, so "
            "give a list with `stopwords`, or try `max_df=0.5`."
        )
        return
    notice(
        f"Language {lang!r} has {lacks}. These {len(proposed)} words are frequent, short and "
        f"evenly spread, so they are proposed as its list and dropped: {' '.join(proposed)}. To "
        "change that, give your own list with `stopwords`, which may be empty."
    )
