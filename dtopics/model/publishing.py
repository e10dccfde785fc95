"""What keeps a model safe to publish: it has no documents, only the way to the corpus that does."""

from dataclasses import replace

from dtopics.corpus.folder import PairFolder
from dtopics.corpus.tables import Corpus, open_corpus
from dtopics.corpus.vocabulary import unknown_phrases, write_vocabularies
from dtopics.errors import InputError, notice
from dtopics.settings import Sampling
from dtopics.storage import Folder, Path, follow_link, read_manifest

_STILL_WORKS = "Topics, new texts, matching and the lexicon work without it."


def write_words(folder: Folder, owner: PairFolder, sampling: Sampling) -> None:
    """Give a model the vocabulary of a corpus or of another model.

    Phrases are pieces of the documents, so they stay behind. So do the frequent bigrams, unless the
    model cuts new texts by them.
    """
    kept = slice(None if sampling.segmentation == "bigram" else 0)
    vocabularies = {}
    for lang in owner.langs:
        words = owner.vocabulary(lang)
        vocabularies[lang] = replace(
            words,
            phrases=unknown_phrases(len(words)),
            bigrams=words.bigrams[kept],
            bigram_counts=words.bigram_counts[kept],
        )
    write_vocabularies(folder, vocabularies)


def place_beside(model_url: str) -> str:
    """Where a corpus that has no folder of its own goes when its model gets one."""
    return f"{model_url}.corpus"


def with_own_folder(corpus: Corpus, model_url: str, overwrite: bool) -> Corpus:
    """The corpus of a model that is being written. If it has no folder, it gets one beside that."""
    if corpus.has_own_folder:
        return corpus
    saved = corpus.save(place_beside(model_url), overwrite=overwrite)
    notice(
        f"The documents are in {saved.url}, beside the model. The model's own folder has none of "
        "them, and can be published alone."
    )
    return saved


def expected_place(model: PairFolder) -> str:
    return follow_link(model.manifest["corpus_path"], model.url)


def find_corpus(model: PairFolder) -> Corpus:
    url = expected_place(model)
    if read_manifest(url) is None:
        raise InputError(
            f"This needs the model's documents, and their corpus is not at {url}. Say where it is "
            f"with `corpus`. {_STILL_WORKS}"
        )
    return checked_corpus(model, url)


def checked_corpus(model: PairFolder, given: Corpus | Path) -> Corpus:
    corpus = open_corpus(given)
    if corpus.fingerprint != model.manifest["run"]["corpus"]:
        raise InputError(
            f"{corpus.url} is not the corpus that {model.url} was trained on: their documents or "
            "settings differ. Say where that one is with `corpus`, or prepare it again from the "
            f"same texts with the same options. {_STILL_WORKS}"
        )
    return corpus
