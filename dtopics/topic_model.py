"""`TopicModel`, the public face of training and inference."""

import copy
import html
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from distributed import Client

from dtopics import cluster
from dtopics.cluster.internals import MEMORY_LIMIT
from dtopics.corpus.tables import Corpus, open_corpus
from dtopics.errors import InputError, notice
from dtopics.findings.compare import compare
from dtopics.model.alignment import Alignment
from dtopics.model.coupling import Given
from dtopics.model.fitted import FittedModel
from dtopics.model.infer import check_out, write_collection
from dtopics.model.inference import Inference, Inferred
from dtopics.model.topics import for_pyldavis, names_table, shown_topics
from dtopics.model.translations import lexicon_table
from dtopics.readers.batch import Reading
from dtopics.readers.frames import pair_columns, text_columns
from dtopics.readers.names import Naming
from dtopics.readers.pairs import Source
from dtopics.search import matching
from dtopics.search.index import Index, index_of
from dtopics.settings import (
    Bridging,
    Cluster,
    Columns,
    Comparing,
    Coupled,
    Files,
    Inferring,
    Listing,
    Matching,
    Plotting,
    Sampling,
    Searching,
    Training,
    Translating,
)
from dtopics.storage import Path, locate
from dtopics.training.events import Progress
from dtopics.training.output import Output
from dtopics.training.start import with_start
from dtopics.training.trainer import Aids, train
from dtopics.validation import documented, suggest

if TYPE_CHECKING:
    import dask.dataframe as dd

    from dtopics.transformer import TopicTransformer

_SHOWN_TOPICS = 10


@documented(Sampling)
@dataclass(eq=False)
class TopicModel:
    """A topic model whose topics have one number and a list of words in every language.

    The corpus and the settings decide every bit of it. The cluster decides none.
    """

    model: str = Sampling.model
    n_topics: int = Sampling.n_topics
    _: KW_ONLY
    seed: int = Sampling.seed
    alpha: float | None = Sampling.alpha
    beta: float = Sampling.beta
    optimize_priors: bool = Sampling.optimize_priors
    partitions: int | None = Sampling.partitions
    sync_every: int = Sampling.sync_every
    _fitted: FittedModel | None = field(default=None, init=False, repr=False)
    _index: Index | None = field(default=None, init=False, repr=False)

    @documented(Training, Bridging, Cluster)
    def fit(
        self,
        corpus: Corpus | Path,
        sweeps: int | None = Training.sweeps,
        *,
        start_from: "TopicModel | Path | None" = None,
        lambdas: Given = None,
        dictionary: Path | None = None,
        average: int = Training.average,
        out: Path | None = None,
        overwrite: bool = False,
        checkpoint: Path | None = None,
        checkpoint_every: int | None = None,
        resume: bool = False,
        callback: Callable[[Progress], object] | None = None,
        client: Client | None = None,
        workers: int | None = None,
    ) -> "TopicModel":
        """Train on a corpus, and return the model.

        Parameters
        ----------
        start_from
            An earlier model. This one starts from its topics, and keeps their numbers and names.
        lambdas
            For the λ models: ``"auto"`` (the default), a number, one number per pair, a λ file, a
            folder of word vectors, or the result of `pair_lambdas`.
        out
            Have the workers write the model here, rather than bring it to this process.
        checkpoint
            A folder that all workers reach, ``<out>.checkpoint`` by default.
        resume
            Go on from the checkpoint, or from a finished model at `out`. Its sweeps count.
        callback
            Called with a `Progress` for each sweep. An exception from it stops the run.
        client
            A Dask cluster, which is left open.
        """
        corpus, sampling = open_corpus(corpus), Sampling.of(**vars(self))
        # None is what a scikit-learn pipeline passes second, for no labels.
        sweeps = Training.sweeps if sweeps is None else sweeps
        training = Training.of(sweeps=sweeps, average=average, checkpoint_every=checkpoint_every)
        output = Output(out, overwrite, checkpoint, resume)
        earlier = None if start_from is None else as_fitted(start_from)
        given = with_start(Aids(lambdas, dictionary), earlier, corpus, sampling)
        self._fitted = train(corpus, sampling, training, given, output, callback, client, workers)
        return self

    @property
    def langs(self) -> list[str]:
        return as_fitted(self).langs

    @property
    def pair_ids(self) -> list[str]:
        return list(as_fitted(self).table("lambdas", ["id"])["id"].to_pylist())

    @property
    def lambdas(self) -> np.ndarray:
        """The λ of each training pair, in the order of `pair_ids`."""
        return as_fitted(self).lambdas

    @property
    def priors(self) -> tuple[np.ndarray, dict[str, float]]:
        """α of each topic and β of each language, as they were at the end of training."""
        alpha, beta = as_fitted(self).priors
        return alpha, dict(zip(self.langs, beta.tolist(), strict=True))

    @property
    def alignment(self) -> Alignment | None:
        """Whether topics agree, in the two languages where they do least. Format 1 has None."""
        return as_fitted(self).alignment()

    @property
    def history(self) -> pd.DataFrame:
        """A row per sweep: seconds, log-likelihood per token, share moved, bytes exchanged."""
        return as_fitted(self).folder.read("history").to_pandas()

    @property
    def names(self) -> pd.DataFrame:
        """A row for every topic: topic, name, hide and merge_into."""
        return names_table(as_fitted(self)).to_pandas().astype({"merge_into": "Int64"})

    def name(self, names: Naming) -> "TopicModel":
        """Name, hide and merge topics, in place of what was said before, and return the model.

        `names` is a file or a DataFrame with the columns of `names`, or a dict from topics to
        names. A model that has a folder keeps them there. Its counts and arrays do not change.
        """
        self._fitted = as_fitted(self).named(names)
        return self

    def vocabulary(self, lang: str) -> list[str]:
        """The terms, in the order of `topic_word`'s columns."""
        return list(as_fitted(self).vocabulary(lang).terms)

    def topic_word(self, lang: str) -> np.ndarray:
        """φ as (topics, words). Rows sum to 1."""
        model = as_fitted(self)
        n_words = len(model.vocabulary(lang))
        _check_fits("topic_word", model.shape.n_topics, n_words, "Use top_words")
        phi = model.topics.phi(model.language(lang), np.arange(n_words))
        return np.ascontiguousarray(phi.T)

    @documented(Listing)
    def top_words(
        self, lang: str, n: int = Listing.n, *, relevance: float = Listing.relevance
    ) -> list[list[str]]:
        """Each topic's `n` best words, in their most frequent spelling."""
        return as_fitted(self).top_words(lang, Listing.of(n=n, relevance=relevance))

    def doc_topics(self, lang: str, *, linked: bool = True) -> np.ndarray:
        """θ of the training documents as (pairs, topics), in the order of `pair_ids`.

        With `linked=False` it comes from this side's words alone, and an empty side's row is NaN.
        """
        model = as_fitted(self)
        _check_fits("doc_topics", model.n_pairs, model.shape.n_topics, "Use dtopics export")
        theta = np.concatenate(list(model.doc_topics(lang, linked=linked)))
        if not linked:
            theta[model.lengths(lang) == 0] = np.nan
        return theta

    @documented(Comparing)
    def compare(
        self,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
    ) -> pd.DataFrame:
        """Each topic's share of each group: the `by` columns, topic, documents, share, low, high.

        A share is the mean θ of a group's documents, and low to high is its 95% interval. The
        documents are those of training, or those of `collections` that `infer` wrote.
        """
        how = Comparing.of(by=by, every=every)
        return compare(as_fitted(self), how, collections).shares().to_pandas(date_as_object=False)

    @documented(Comparing)
    def differences(
        self,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
    ) -> pd.DataFrame:
        """`compare` as a ranking: each topic in each group, against its share in the others.

        `finding` marks those beyond chance, allowing for all the tests. They come first.
        """
        how = Comparing.of(by=by, every=every)
        return (
            compare(as_fitted(self), how, collections).differences().to_pandas(date_as_object=False)
        )

    @documented(Comparing, Plotting)
    def plot(
        self,
        out: Path,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
        topics: Sequence[int] | None = None,
        overwrite: bool = False,
    ) -> None:
        """Draw `compare` as a figure, in a .png, .svg or .pdf file."""
        from dtopics.findings.plot import plot

        how, chosen = Comparing.of(by=by, every=every), Plotting.of(topics=topics).topics
        plot(compare(as_fitted(self), how, collections), out, chosen, overwrite)

    def assignments(self, lang: str) -> "dd.DataFrame":
        """A Dask DataFrame with a row per training token: id, position, word, term and topic."""
        from dtopics.model.assignments import lazy_assignments

        return lazy_assignments(as_fitted(self), lang)

    def transform(
        self,
        texts: Iterable[str | Sequence[str] | None],
        lang: str,
        *,
        sweeps: int = Inferring.sweeps,
        client: Client | None = None,
        workers: int | None = None,
    ) -> np.ndarray:
        """θ of new texts as (texts, topics). A text's row does not depend on the other texts.

        A text may be a list of tokens. Unknown words are skipped. A text with no known word
        gets the prior, with a warning.
        """
        model = as_fitted(self)
        model.language(lang)
        columns = text_columns({lang: texts}, "texts")
        inference = Inference(model, Inferring.of(sweeps=sweeps).sweeps)
        return _flagged(inference.of_texts(columns, client, workers))[0]

    def transform_pairs(
        self,
        pairs: Any,
        lambdas: Given = None,
        *,
        sweeps: int = Inferring.sweeps,
        client: Client | None = None,
        workers: int | None = None,
    ) -> dict[str, np.ndarray]:
        """θ of new pairs, inferred linked, as (pairs, topics) for each language code.

        `pairs` is a DataFrame, a dict of lists, or a list of dicts or of tuples in the order of
        `langs`. `lambdas`, for the λ models, is ``"auto"``, a number, a list or a folder of word
        vectors. By default the pairs get their λ as the training pairs did.
        """
        model = as_fitted(self)
        columns = pair_columns(pairs, model.langs)
        rows = list(map(str, range(len(columns[model.langs[0]]))))
        coupling = model.coupling.for_new_pairs(lambdas, model, rows, Coupled.means)
        inference = Inference(model, Inferring.of(sweeps=sweeps).sweeps, coupling)
        theta = _flagged(inference.of_texts(columns, client, workers))
        return dict(zip(model.langs, theta, strict=True))

    @documented(Columns, Files)
    def infer(
        self,
        source: Source,
        lang: str,
        out: Path,
        *,
        sweeps: int = Inferring.sweeps,
        text_column: str | None = None,
        lang_column: str | None = None,
        pair_column: str | None = None,
        unpaired: bool = Columns.unpaired,
        encoding: str = Files.encoding,
        format: str | None = None,
        overwrite: bool = False,
        client: Client | None = None,
        workers: int | None = None,
        progress: cluster.OnStage | None = None,
    ) -> dict[str, Any]:
        """`transform` for a collection of any size: from any source of pairs to a Parquet file.

        Returns counts of the documents, their known and unknown tokens, and what was skipped.
        """
        columns, model = Columns.of(**locals()), as_fitted(self)
        model.language(lang)
        inference = Inference(model, Inferring.of(sweeps=sweeps).sweeps)
        reading = Reading.of([lang], encoding, format, columns)
        check_out(out, overwrite)
        with cluster.connect(client, workers) as client:
            return asdict(write_collection(client, inference, source, reading, out, progress))

    @documented(Searching)
    def search(
        self,
        query: str,
        lang: str,
        in_lang: str | None = None,
        *,
        top: int = Searching.top,
        collection: Path | None = None,
        by: str = Searching.by,
    ) -> pd.DataFrame:
        """The documents closest to a text: id, title, score, topics, opening, words and metadata.

        It searches the training documents in `in_lang` (by default the other language), or a
        `collection` that `infer` wrote. What was searched last stays loaded.
        """
        model, how = as_fitted(self), Searching.of(top=top, by=by)
        self._index = index_of(model, (lang, in_lang), collection, how.by, self._index)
        return self._index.search(model, query, how.top)

    def lexicon(self, lang: str, into: str, top: int = Translating.top) -> pd.DataFrame:
        """Each word's `top` translations into another language: word, translation, rank, score."""
        return lexicon_table(as_fitted(self), lang, into, Translating.of(top=top).top).to_pandas()

    @documented(Matching, Columns, Files)
    def match(
        self,
        first: Path,
        second: Path,
        *,
        langs: Sequence[str] | None = None,
        top: int = Matching.top,
        by: str = Matching.by,
        min_confidence: float = Matching.min_confidence,
        text_column: str | None = None,
        lang_column: str | None = None,
        pair_column: str | None = None,
        unpaired: bool = Columns.unpaired,
        encoding: str = Files.encoding,
        format: str | None = None,
        client: Client | None = None,
        workers: int | None = None,
        progress: cluster.OnStage | None = None,
    ) -> pd.DataFrame:
        """For each document of `first`, the `top` closest in `second`, and how sure each match is.

        Each is a collection that `infer` wrote or, given the two `langs`, a file of texts.
        """
        how = Matching.of(**locals()), Files.of(**locals()), Columns.of(**locals())
        where = client, workers, progress
        return matching.match(as_fitted(self), (first, second), langs, *how, *where).to_pandas()

    def transformer(self, lang: str, **settings: Any) -> "TopicTransformer":
        """A scikit-learn transformer from texts to θ. It is fitted if this model is.

        Otherwise its `fit` trains a copy of the model. `settings` are its other parameters.
        """
        from dtopics.transformer import TopicTransformer

        if self._fitted:
            self._fitted.language(lang)
        return TopicTransformer(copy.copy(self), lang, **settings)

    def to_pyldavis(self, lang: str) -> dict[str, Any]:
        """The keyword arguments of `pyLDAvis.prepare`, which keep the topics' numbers."""
        model = as_fitted(self)
        _check_fits("doc_topics", model.n_pairs, model.shape.n_topics, "Use dtopics report")
        return for_pyldavis(model, lang, self.topic_word(lang))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn asks for them."""
        return Sampling.among(vars(self))

    def set_params(self, **settings: Any) -> "TopicModel":
        """Change settings for the next `fit`."""
        for name in settings.keys() - (known := Sampling.declared()):
            raise InputError(f"A TopicModel has no setting {name!r}. {suggest(name, known)}")
        vars(self).update(settings)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the model as a folder of Parquet tables, to a path or an fsspec URL."""
        model = as_fitted(self)
        saved = model.copy_to(path, overwrite)
        if model.folder.url == locate(path):
            self._fitted = saved

    def _repr_html_(self) -> str:
        if self._fitted is None:
            return f"<p>{html.escape(repr(self))}, not fitted</p>"
        rows = {
            each["topic"]: {"name": each.get("name") or None}
            | {lang: " ".join(words) for lang, words in each["words"].items()}
            for each in shown_topics(self._fitted, Listing(8))
        }
        table = pd.DataFrame.from_dict(rows, "index").dropna(axis=1, how="all")
        return f"<p>{html.escape(repr(self))}</p>{table.fillna('').to_html(max_rows=_SHOWN_TOPICS)}"


def load(path: Path) -> TopicModel:
    """Open a model from a path or an fsspec URL. Its tables are read when first needed."""
    found = FittedModel.open(path)
    model = TopicModel(**asdict(found.sampling))
    model._fitted = found
    return model


def as_fitted(model: TopicModel | Path) -> FittedModel:
    """The tables of a model or of its path, for the rest of dtopics."""
    if not isinstance(model, TopicModel):
        return FittedModel.open(model)
    if model._fitted is None:
        raise InputError("The model is not fitted. Call fit(corpus) first, or dtopics.load(path).")
    return model._fitted


def _flagged(inferred: Inferred) -> np.ndarray:
    if len(blank := np.flatnonzero(inferred.known.sum(axis=0) == 0)):
        notice(
            f"{len(blank):,} of {inferred.known.shape[1]:,} rows have no known word and get the "
            f"prior, the first being row {blank[0]}."
        )
    return inferred.theta


def _check_fits(name: str, rows: int, columns: int, instead: str) -> None:
    if (need := 20 * rows * columns) > MEMORY_LIMIT:
        raise InputError(
            f"{name} is a table of {rows:,} by {columns:,}, too large for memory: it needs "
            f"{need / 2**30:.1f} GiB. {instead}, or the model's Parquet tables."
        )
