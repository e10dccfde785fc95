"""`TopicModel`, the public class.

Reading a model loads neither Dask nor Numba, so each method imports the machinery that it needs.
"""

from __future__ import annotations

import copy
import html
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.corpus.tables import Corpus, open_corpus
from dtopics.errors import InputError
from dtopics.findings.tables import to_frame, write_table
from dtopics.model import topics as topic_tables
from dtopics.model.alignment import Alignment
from dtopics.model.fitted import FittedModel
from dtopics.model.keywords import keywords_table, tell_doubtful
from dtopics.model.translations import lexicon_table
from dtopics.readers.names import Naming
from dtopics.settings import (
    TABLES,
    Bridging,
    Cluster,
    Clustering,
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
    Selecting,
    Training,
    Translating,
    Typical,
)
from dtopics.storage import Path, locate, refuse_existing, write_bytes
from dtopics.validation import documented, noting_given, suggest

if TYPE_CHECKING:
    import dask.dataframe as dd
    from distributed import Client

    from dtopics.cluster import OnStage
    from dtopics.findings.compare import Comparison
    from dtopics.findings.effects import Effects
    from dtopics.model.coupling import Given
    from dtopics.readers.pairs import Source
    from dtopics.search.index import Index
    from dtopics.training.events import Progress
    from dtopics.transformer import TopicTransformer

_SHOWN_TOPICS = 10
_SURELY_FITS = 2**28  # bytes


@documented(Sampling)
@noting_given
@dataclass(eq=False)
class TopicModel:
    """A topic model whose topics have one number and a list of words in every language.

    The constructor only stores settings, and `fit` trains. The corpus, the settings and the seed
    decide the model exactly, whatever machine or cluster it is trained on.

    Examples
    --------
    >>> corpus = dtopics.prepare("pairs.jsonl", ["en", "es"])
    >>> model = dtopics.TopicModel(n_topics=5).fit(corpus)
    >>> len(model.topics())
    5
    """

    model: str = Sampling.model
    n_topics: int = Sampling.n_topics
    _: KW_ONLY
    seed: int = Sampling.seed
    alpha: float | None = Sampling.alpha
    beta: float | None = Sampling.beta
    optimize_priors: bool = Sampling.optimize_priors
    partitions: int | None = Sampling.partitions
    sync_every: int = Sampling.sync_every
    overlap: bool = Sampling.overlap
    _fitted: FittedModel | None = field(default=None, init=False, repr=False)
    _index: Index | None = field(default=None, init=False, repr=False)
    _given: frozenset[str] = field(init=False, repr=False)  # `start_from` supplies the others

    @documented(Training, Bridging, Cluster)
    def fit(
        self,
        corpus: Corpus | Path,
        sweeps: int | str | None = Training.sweeps,
        *,
        start_from: TopicModel | Path | None = None,
        keywords: Any = None,
        lambdas: Given = None,
        dictionary: Path | pd.DataFrame | None = None,
        link_by: str | None = None,
        average: int | None = Training.average,
        out: Path | None = None,
        overwrite: bool = False,
        checkpoint: Path | None = None,
        checkpoint_every: int | None = None,
        resume: bool = False,
        callback: Callable[[Progress], object] | None = None,
        client: Client | None = None,
        workers: int | None = None,
    ) -> TopicModel:
        """Train on a corpus, and return the model.

        Parameters
        ----------
        start_from
            An earlier model. This one starts from its topics, and keeps their numbers and names.
            It also takes that model's kind, number of topics, priors and keywords, unless it was
            given them. A name comes off if its topic changes its subject.
        keywords
            Topics to name in advance: a file, a table, or a dict such as ``{"de": {"Asylum":
            ["asyl*", "flüchtling"]}}`` or ``{"de": "words.csv"}``, or a list of these. They come
            first, and the other topics are free.
        lambdas
            For the λ models: ``"auto"`` (the default), ``"encoder"`` for the cosines of the
            corpus's vectors, a number, one number per pair, a λ file, a folder of word vectors, or
            the result of `pair_lambdas`.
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

        Examples
        --------
        >>> updated = dtopics.TopicModel().fit(corpus, 50, start_from=model, out="updated")
        >>> updated.n_topics
        5
        """
        from dtopics.training.links import Request
        from dtopics.training.output import Output
        from dtopics.training.start import inherited
        from dtopics.training.trainer import train

        earlier = None if start_from is None else as_fitted(start_from)
        taken = {
            name: value
            for name, value in (inherited(earlier) if earlier else {}).items()
            if name not in self._given and getattr(self, name) == getattr(Sampling, name)
        }
        sampling = Sampling.of(**self.get_params() | taken)
        # None is what a scikit-learn pipeline passes second, for no labels.
        sweeps = Training.sweeps if sweeps is None else sweeps
        training = Training.of(sweeps=sweeps, average=average, checkpoint_every=checkpoint_every)
        links = lambdas, dictionary, Bridging.of(link_by=link_by).link_by, keywords
        request = Request(open_corpus(corpus), sampling, training, *links, earlier)
        output = Output(out, overwrite, checkpoint, resume)
        self._fitted, self._index = train(request, output, callback, client, workers), None
        vars(self).update(taken)
        return self

    @property
    def langs(self) -> list[str]:
        """The language codes, in the corpus's order."""
        return as_fitted(self).langs

    @property
    def pair_ids(self) -> list[str]:
        """The ids of the training pairs, from the corpus."""
        return list(as_fitted(self).corpus.pairs(columns=["id"])["id"].to_pylist())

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
        """Whether the topics agree, in the two languages where they do least, if that is known."""
        return as_fitted(self).alignment()

    @property
    def alignments(self) -> list[Alignment]:
        """The same for each couple of languages. With over eight, for those with the first."""
        return list(as_fitted(self).alignments)

    @property
    def history(self) -> pd.DataFrame:
        """A row per sweep: seconds, log-likelihood per token, share moved, bytes exchanged."""
        return as_fitted(self).folder.read("history").to_pandas()

    @property
    def names(self) -> pd.DataFrame:
        """A row for every topic: topic, name, hide and merge_into."""
        return topic_tables.names_table(as_fitted(self)).to_pandas().astype({"merge_into": "Int64"})

    @documented(Listing)
    def topics(self, n: int = Listing.n, *, relevance: float = Listing.relevance) -> pd.DataFrame:
        """The topics and their words, as `dtopics topics` prints them.

        Returns
        -------
        A row for each topic that is not hidden or merged into another. It has the number `topic`,
        its `share` of the tokens, and a list of words under each language's code. Once topics have
        been named there are also `name` and `merged`. With several languages, `alignment` says from
        0 to 1 how far a topic is the same in them.

        Examples
        --------
        >>> list(model.topics())
        ['topic', 'share', 'en', 'es', 'alignment']
        """
        model = as_fitted(self)
        model.tell_if_unaligned()
        tell_doubtful(model)
        return topic_tables.shown_topics(model, Listing.of(n=n, relevance=relevance))

    @documented(Listing)
    def keywords(self, n: int = Listing.n, *, relevance: float = Listing.relevance) -> pd.DataFrame:
        """What became of each keyword topic in each language, as `dtopics keywords` prints it.

        Returns
        -------
        `topic`, `name`, `language`, the topic's `share` of that language's tokens, and the
        `keyword_share` of its own tokens that are keywords. Then come the `keywords` that were
        found, or their translations, those that were `unseen`, and the best other words that it has
        `taken_up`. A topic is `rare` if hardly any text belongs to it, and has `drifted` in a
        language where it is mostly about something else.

        Examples
        --------
        >>> sky = {"en": {"Sky": ["planet*", "star"]}}
        >>> fitted = dtopics.TopicModel(n_topics=5).fit(corpus, keywords=sky)
        >>> fitted.keywords()[["name", "language"]].to_numpy().tolist()
        [['Sky', 'en'], ['Sky', 'es']]
        """
        return keywords_table(as_fitted(self), Listing.of(n=n, relevance=relevance))

    def name(self, names: Naming) -> TopicModel:
        """Name, hide and merge topics, and return the model.

        `names` is a file or a DataFrame with the columns of `names`, which replaces all that was
        said before. Or it is a dict from topics to names, which changes only those names, and takes
        one off with None. A model that has a folder keeps them there. Its counts do not change.

        Examples
        --------
        >>> model.name({0: "Sport"}).topics()["name"][0]
        'Sport'
        """
        self._fitted = as_fitted(self).named(names)
        return self

    def vocabulary(self, lang: str) -> list[str]:
        """The terms, in the order of `topic_word`'s columns.

        Examples
        --------
        >>> "planet" in model.vocabulary("en")
        True
        """
        return list(as_fitted(self).vocabulary(lang).terms)

    def topic_word(self, lang: str) -> np.ndarray:
        """φ as (topics, words). Rows sum to 1.

        Examples
        --------
        >>> model.topic_word("en").sum(axis=1).round(6).tolist()
        [1.0, 1.0, 1.0, 1.0, 1.0]
        """
        model = as_fitted(self)
        _check_fits("topic_word", model.n_topics, model.n_words(lang), "Use top_words")
        beta, masses = model.smoothing(lang)
        return (model.word_topics(lang).T.toarray(order="C") + beta) / masses[:, None]

    @documented(Listing)
    def top_words(
        self, lang: str, n: int = Listing.n, *, relevance: float = Listing.relevance
    ) -> list[list[str]]:
        """Each topic's `n` best words, in their most frequent spelling.

        Examples
        --------
        >>> [len(words) for words in model.top_words("es", 3)]
        [3, 3, 3, 3, 3]
        """
        return as_fitted(self).top_words(lang, Listing.of(n=n, relevance=relevance))

    def doc_topics(self, lang: str, *, linked: bool = True) -> np.ndarray:
        """θ of the training documents as (pairs, topics), in the order of `pair_ids`.

        With `linked=False` it comes from this side's words alone, and an empty side's row is NaN.

        Examples
        --------
        >>> model.doc_topics("en").shape
        (60, 5)
        """
        model = as_fitted(self)
        _check_fits("doc_topics", model.n_pairs, model.n_topics, "Use dtopics export")
        theta = np.concatenate(list(model.doc_topics(lang, linked=linked)))
        if not linked:
            sizes = [model.pair_counts(lang, part).sum(axis=1) for part in model.parts]
            theta[np.concatenate(sizes) == 0] = np.nan
        return theta

    @documented(Comparing, Clustering, Selecting)
    def compare(
        self,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
        cluster: str | Sequence[str] = "auto",
        langs: Sequence[str] | None = None,
        where: str | None = None,
        metadata: Any = None,
    ) -> pd.DataFrame:
        """Each topic's share of each group of documents.

        Parameters
        ----------
        collections
            Files that `infer` wrote, to use in place of the training documents.
        metadata
            A file or a table with more columns. It is joined on `id`, or else on the columns that
            the documents have too.

        Returns
        -------
        A row per group and topic: the `by` columns, `topic`, `documents`, `share`, `low` and
        `high`. A share is the mean θ of a group's documents, in which exact copies count once, and
        low to high is its 95% interval.

        Examples
        --------
        >>> model.compare("subject", where="subject != 'music'")["subject"].nunique()
        4
        """
        return self.comparison(by, **_question(locals())).shares

    @documented(Comparing, Clustering, Selecting)
    def differences(
        self,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
        cluster: str | Sequence[str] = "auto",
        langs: Sequence[str] | None = None,
        where: str | None = None,
        metadata: Any = None,
    ) -> pd.DataFrame:
        """Test each topic in each group against the other groups, within languages.

        `collections` and `metadata` are as in `compare`.

        Returns
        -------
        The columns of `compare`, and then the share of the `others`, the `difference` and the
        `ratio`, `p`, `p_adjusted` for all the tests, and `finding`. That is missing where no
        verdict can be given, and `reason` then says why. `words` are the topic's in the language
        `words_in` that the difference is from, and `against` has the languages of the others.
        The findings come first.

        Examples
        --------
        >>> bool(model.differences("subject")["finding"][0])
        True
        """
        return self.comparison(by, **_question(locals())).differences

    @documented(Comparing, Clustering, Selecting, Plotting)
    def plot(
        self,
        out: Path,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
        cluster: str | Sequence[str] = "auto",
        langs: Sequence[str] | None = None,
        where: str | None = None,
        metadata: Any = None,
        topics: Sequence[int] | None = None,
        overwrite: bool = False,
    ) -> None:
        """Draw `compare` as a figure, in a .png, .svg or .pdf file.

        Examples
        --------
        >>> model.plot("shares.png", "subject")
        """
        self.comparison(by, **_question(locals())).plot(out, topics=topics, overwrite=overwrite)

    @documented(Comparing, Clustering, Selecting)
    def comparison(
        self,
        by: str | Sequence[str] = "language",
        *,
        every: str | None = None,
        collections: Path | Sequence[Path] = (),
        cluster: str | Sequence[str] = "auto",
        langs: Sequence[str] | None = None,
        where: str | None = None,
        metadata: Any = None,
    ) -> Comparison:
        """What `compare`, `differences` and `plot` give, from one reading of the documents.

        Examples
        --------
        >>> found = model.comparison("subject")
        >>> found.write("shares.csv")
        >>> found.plot("shares.pdf")
        """
        from dtopics.findings.compare import compare
        from dtopics.findings.selection import Source

        how, clustering = Comparing.of(by=by, every=every), Clustering.of(cluster=cluster)
        source = Source(Selecting.of(langs=langs, where=where), collections, metadata)
        return compare(as_fitted(self), how, source, clustering)

    @documented(Clustering, Selecting)
    def effects(
        self,
        formula: str,
        *,
        collections: Path | Sequence[Path] = (),
        cluster: str | Sequence[str] = "auto",
        langs: Sequence[str] | None = None,
        where: str | None = None,
        metadata: Any = None,
    ) -> pd.DataFrame:
        """Regress each topic's share on the documents' metadata, within languages.

        `collections` and `metadata` are as in `compare`.

        Parameters
        ----------
        formula
            Columns joined by ``+``, as in ``"s(year) + party * country"``. ``a:b`` is an
            interaction, and ``a * b`` is both with their interaction. ``s(x, 5)`` is a spline,
            ``log(x)`` a logarithm, and ``C(x, 'a')`` takes x as categories to compare with a. Dates
            count in years.

        Returns
        -------
        A row per topic and term: `topic`, `term`, the `estimate` with its 95% interval from `low`
        to `high`, and `p`, `p_adjusted`, `finding`, `reason`, `words` and `words_in` as in
        `differences`.

        Examples
        --------
        >>> model.effects("C(subject, 'music')")["term"][0]
        "C(subject, 'music')[T.astronomy]"
        """
        return self.regression(formula, **_question(locals())).table

    @documented(Clustering, Selecting)
    def regression(
        self,
        formula: str,
        *,
        collections: Path | Sequence[Path] = (),
        cluster: str | Sequence[str] = "auto",
        langs: Sequence[str] | None = None,
        where: str | None = None,
        metadata: Any = None,
    ) -> Effects:
        """What `effects` gives, with ways to write it and to draw it.

        Examples
        --------
        >>> model.regression("subject").plot("effects.png")
        """
        from dtopics.findings.effects import estimate_effects
        from dtopics.findings.selection import Source

        source = Source(Selecting.of(langs=langs, where=where), collections, metadata)
        return estimate_effects(as_fitted(self), formula, source, Clustering.of(cluster=cluster))

    @documented(Typical, Selecting)
    def documents(
        self,
        topic: int | Sequence[int] | None = None,
        lang: str | None = None,
        top: int = Typical.top,
        *,
        where: str | None = None,
        metadata: Any = None,
    ) -> pd.DataFrame:
        """The most typical training documents of a topic, or of every topic, in each language.

        They have the largest share of the topic, with very short ones marked down. None is a copy
        of another, or nearly so.

        Returns
        -------
        A row per document: `topic`, `id`, `language`, `share`, the whole `text`, and the metadata.

        Examples
        --------
        >>> list(model.documents(3, lang="es", top=2))
        ['topic', 'id', 'language', 'share', 'text', 'title', 'subject']
        """
        from dtopics.findings.selection import Source
        from dtopics.findings.typical import typical_documents

        source = Source(Selecting.of(langs=lang, where=where), metadata=metadata)
        topics = None if topic is None else Plotting.of(topics=topic).topics
        return typical_documents(as_fitted(self), topics, source, Typical.of(top=top).top)

    def assignments(self, lang: str) -> dd.DataFrame:
        """A Dask DataFrame with a row per training token: id, position, word, term and topic.

        Examples
        --------
        >>> model.assignments("en").compute()["term"].iloc[0]
        'sun'
        """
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

        Examples
        --------
        >>> model.transform(["El equipo marcó dos goles."], lang="es").shape
        (1, 5)
        """
        from dtopics.model.inference import Inference
        from dtopics.readers.frames import text_columns

        model = as_fitted(self)
        model.language(lang)
        columns = text_columns({lang: texts}, "texts")
        inference = Inference(model, Inferring.of(sweeps=sweeps).sweeps)
        inferred = inference.of_texts(columns, client, workers)
        inferred.tell_of_blanks()
        return inferred.theta[0]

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

        Examples
        --------
        >>> theta = model.transform_pairs([("The team scored.", "El equipo marcó.")])
        >>> theta["en"].shape
        (1, 5)
        """
        from dtopics.model.inference import Inference
        from dtopics.readers.frames import pair_columns

        model = as_fitted(self)
        columns = pair_columns(pairs, model.langs)
        rows = list(map(str, range(len(columns[model.langs[0]]))))
        coupling = model.coupling.for_new_pairs(lambdas, model, rows, Coupled.means)
        inference = Inference(model, Inferring.of(sweeps=sweeps).sweeps, coupling)
        inferred = inference.of_texts(columns, client, workers)
        inferred.tell_of_blanks()
        return dict(zip(model.langs, inferred.theta, strict=True))

    @documented(Columns, Files)
    def infer(
        self,
        source: Source,
        lang: str,
        out: Path,
        *,
        sweeps: int = Inferring.sweeps,
        sheet: str | None = None,
        text_column: str | None = None,
        lang_column: str | None = None,
        pair_column: str | None = None,
        unpaired: bool = Columns.unpaired,
        encoding: str = Files.encoding,
        format: str | None = None,
        overwrite: bool = False,
        client: Client | None = None,
        workers: int | None = None,
        progress: OnStage | None = None,
    ) -> dict[str, Any]:
        """`transform` for a collection of any size: from any source of pairs to a Parquet file.

        Returns counts of the documents, their known and unknown tokens, and what was skipped.

        Examples
        --------
        >>> model.infer("pairs.jsonl", "es", "es.parquet")["documents"]
        60
        """
        columns, model = Columns.of(**locals()), as_fitted(self)
        from dtopics import cluster
        from dtopics.model.infer import check_out, write_collection
        from dtopics.model.inference import Inference
        from dtopics.readers.batch import Reading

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

        Examples
        --------
        >>> model.search("paella with chicken", "en", "es", top=1)["id"].tolist()
        ['paella']
        """
        from dtopics.search.index import index_of

        model, how = as_fitted(self), Searching.of(top=top, by=by)
        self._index = index_of(model, (lang, in_lang), collection, how.by, self._index)
        return self._index.search(model, query, how.top)

    @documented(Translating)
    def lexicon(
        self,
        lang: str,
        into: str,
        top: int = Translating.top,
        *,
        out: Path | None = None,
        overwrite: bool = False,
    ) -> pd.DataFrame:
        """Each word's `top` translations into another language: word, translation, rank, score.

        With `out`, the table is also written to a .csv, .tsv or .parquet file.

        Examples
        --------
        >>> model.lexicon("en", "es", top=1).set_index("word")["translation"]["water"]
        'agua'
        """
        table = lexicon_table(as_fitted(self), lang, into, Translating.of(top=top).top)
        return _deliver(table, out, overwrite)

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
        sheet: str | None = None,
        text_column: str | None = None,
        lang_column: str | None = None,
        pair_column: str | None = None,
        unpaired: bool = Columns.unpaired,
        encoding: str = Files.encoding,
        format: str | None = None,
        out: Path | None = None,
        overwrite: bool = False,
        client: Client | None = None,
        workers: int | None = None,
        progress: OnStage | None = None,
    ) -> pd.DataFrame:
        """For each document of `first`, the `top` closest in `second`, and how sure each match is.

        Each is a collection that `infer` wrote or, given the two `langs`, a file of texts.
        With `out`, the table is also written to a .csv, .tsv or .parquet file.

        Examples
        --------
        >>> found = model.match("pairs.jsonl", "pairs.jsonl", langs=["en", "es"])
        >>> found.set_index("id")["match_id"]["paella"]
        'paella'
        """
        how = Matching.of(**locals()), Files.of(**locals()), Columns.of(**locals())
        from dtopics.search.matching import match

        if out is not None:
            refuse_existing(out, overwrite, *TABLES)
        table = match(as_fitted(self), (first, second), langs, *how, client, workers, progress)
        return _deliver(table, out, overwrite)

    @documented(Listing)
    def export_topics(
        self,
        out: Path,
        n: int = 20,
        *,
        relevance: float = Listing.relevance,
        by_word: bool = False,
        overwrite: bool = False,
    ) -> int:
        """Write the topics to a .csv, .tsv or .parquet file, and return the number of rows.

        It has a row for every topic, and can be edited and given to `name`. With `by_word` it has a
        row for each topic, language and word, with the word's probability.

        Examples
        --------
        >>> model.export_topics("topics.csv")
        5
        """
        tabulate = topic_tables.words_table if by_word else topic_tables.topics_table
        table = tabulate(as_fitted(self), Listing.of(n=n, relevance=relevance))
        write_table(out, [table], overwrite)
        return len(table)

    def export_theta(
        self,
        out: Path,
        lang: str | None = None,
        *,
        collection: Path | None = None,
        linked: bool = True,
        overwrite: bool = False,
    ) -> int:
        """Write each document's θ to a .csv, .tsv or .parquet file, and return the number of rows.

        The documents are those of training in `lang`, or else those of a `collection` that `infer`
        wrote. With `linked=False`, θ comes from a document's own words, without its pair's.

        Examples
        --------
        >>> model.export_theta("theta.csv", "es")
        60
        """
        from dtopics.findings.export import write_theta
        from dtopics.model.collection import Collection

        model = as_fitted(self)
        if (lang is None) == (collection is None):
            raise InputError(f"Give either `lang` ({', '.join(model.langs)}) or `collection`.")
        source = str(lang) if collection is None else Collection.open(collection, model)
        return write_theta(model, source, out, overwrite, linked)

    @documented(Listing)
    def export_methods(
        self,
        out: Path,
        n: int = Listing.n,
        *,
        relevance: float = Listing.relevance,
        overwrite: bool = False,
    ) -> None:
        """Write a paragraph on how the model was made, and a table of its topics, in Markdown.

        Examples
        --------
        >>> model.export_methods("methods.md")
        """
        from dtopics.findings.methods import methods_text

        refuse_existing(out, overwrite, ".md", ".txt")
        text = methods_text(as_fitted(self), Listing.of(n=n, relevance=relevance))
        write_bytes(out, text.encode())

    def transformer(self, lang: str, **settings: Any) -> TopicTransformer:
        """A scikit-learn transformer from texts to θ. It is fitted if this model is.

        Otherwise its `fit` trains a copy of the model. `settings` are its other parameters.

        Examples
        --------
        >>> model.transformer("en").transform(["The team scored."]).shape
        (1, 5)
        """
        from dtopics.transformer import TopicTransformer

        if self._fitted:
            self._fitted.language(lang)
        return TopicTransformer(copy.copy(self), lang, **settings)

    def to_pyldavis(self, lang: str) -> dict[str, Any]:
        """The keyword arguments of `pyLDAvis.prepare`, which keep the topics' numbers.

        Examples
        --------
        >>> model.to_pyldavis("en")["doc_topic_dists"].shape
        (60, 5)
        """
        model = as_fitted(self)
        _check_fits("doc_topics", model.n_pairs, model.n_topics, "Use dtopics report")
        return topic_tables.for_pyldavis(model, lang, self.topic_word(lang))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn asks for them."""
        return Sampling.among(vars(self))

    def set_params(self, **settings: Any) -> TopicModel:
        """Change settings for the next `fit`."""
        for name in settings.keys() - (known := Sampling.declared()):
            raise InputError(f"A TopicModel has no setting {name!r}. {suggest(name, known)}")
        vars(self).update(settings, _given=self._given.union(settings))
        return self

    def __sklearn_clone__(self) -> TopicModel:
        made = copy.copy(self)
        made._fitted = made._index = None
        return made

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the model as a folder of Parquet tables, to a path or an fsspec URL.

        The folder holds no document, so it can be published. It names the corpus by a relative
        path. A corpus that has no folder of its own is written beside it, as ``<path>.corpus``.

        Examples
        --------
        >>> model.save("saved")
        >>> dtopics.load("saved").n_topics
        5
        """
        model = as_fitted(self)
        saved = model.save(path, overwrite)
        if model.url == locate(path):
            self._fitted = saved

    def _repr_html_(self) -> str:
        if self._fitted is None:
            return f"<p>{html.escape(repr(self))}, not fitted</p>"
        table = topic_tables.shown_topics(self._fitted, Listing(8)).set_index("topic")
        table[self.langs] = table[self.langs].map(" ".join)
        shown = table.filter(["name", *self.langs]).dropna(axis=1, how="all").fillna("")
        return f"<p>{html.escape(repr(self))}</p>{shown.to_html(max_rows=_SHOWN_TOPICS)}"


def load(path: Path, corpus: Corpus | Path | None = None) -> TopicModel:
    """Open a model from a path or an fsspec URL.

    Its tables are read when first needed, so leave its folder in place while you use it.

    Parameters
    ----------
    corpus
        Where the model's corpus is, if it has moved. Only what concerns the training documents
        needs it.

    Examples
    --------
    >>> dtopics.load("model", corpus="corpus").langs
    ['en', 'es']
    """
    fitted = FittedModel.open(path).with_corpus(corpus)
    model = TopicModel(**asdict(fitted.sampling))
    model._fitted = fitted
    return model


def as_fitted(model: TopicModel | Path) -> FittedModel:
    """The tables of a model or of its path, for the rest of dtopics."""
    if not isinstance(model, TopicModel):
        return FittedModel.open(model)
    if model._fitted is None:
        raise InputError("The model is not fitted. Call fit(corpus) first, or dtopics.load(path).")
    return model._fitted


def _question(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a method's arguments that say which documents count, and how."""
    names = ("every", "collections", "cluster", "langs", "where", "metadata")
    return {name: arguments[name] for name in names if name in arguments}


def _deliver(table: pa.Table, out: Path | None, overwrite: bool) -> pd.DataFrame:
    if out is not None:
        write_table(out, [table], overwrite)
    return to_frame(table)


def _check_fits(name: str, rows: int, columns: int, instead: str) -> None:
    if (need := 20 * rows * columns) < _SURELY_FITS:
        return
    from dtopics.cluster.internals import MEMORY_LIMIT

    if need > MEMORY_LIMIT:
        raise InputError(
            f"{name} is a table of {rows:,} by {columns:,}, too large for memory: it needs "
            f"{need / 2**30:.1f} GiB. {instead}, or the model's Parquet tables."
        )
