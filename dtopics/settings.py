"""Every setting once, with its type, default, range and help.

Python signatures take their defaults from here, and the commands their options. Config files and
manifests hold the same groups.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from annotated_types import Interval

from dtopics.errors import InputError
from dtopics.validation import (
    Choice,
    Flag,
    Number,
    SettingsGroup,
    Several,
    Some,
    Text,
    Whole,
    setting,
)

Model = Literal[
    "bilda", "segbilda-s", "segbilda-b", "lambda-bilda", "lambda-segbilda-s", "lambda-segbilda-b"
]
Segmentation = Literal["token", "sentence", "bigram"]
Format = Literal[
    "csv", "tsv", "xlsx", "json", "jsonl", "parquet", "xml", "lines", "paragraphs", "mallet"
]
Layout = Literal["classic", "export", "cirrus"]
Means = Literal["centred", "plain"]
Metric = Literal["cosine", "euclidean"]
Period = Literal["decade", "year", "quarter", "month", "week", "day"]
Evidence = Literal["all", "topics", "words"]
Distance = Literal["kl", "hellinger", "js", "tfidf", "all", "words"]
Measure = Literal["perplexity", "retrieval", "coherence", "top_words", "sizes", "classification"]
Lambda = Annotated[Number, Interval(ge=0, le=1)] | Text

MODELS = get_args(Model)
#: The endings of the files that tables and figures can be written to.
TABLES, FIGURES = (".csv", ".tsv", ".parquet"), (".png", ".svg", ".pdf")
MAX_DIM = 4096
#: A lexicon keeps so many of each word's best translations.
TRANSLATIONS = 10
#: The papers' sweeps, which configs have by default.
PAPER_SWEEPS = 200
MAX_SEED = 2**64 - 1
MAX_TOPICS = 32_768
MAX_WHOLE = 2**31 - 1
#: The kernels' float32 products are safe for priors in this range.
PRIOR_RANGE = (1e-6, 100.0)

_PRIOR = dict(zip(("ge", "le"), PRIOR_RANGE, strict=True))
_OVERLAPPED = 10  # sums in a round
_SEGMENTS: dict[str, Segmentation] = {"a": "token", "s": "sentence", "b": "bigram"}


@dataclass(frozen=True)
class Cluster(SettingsGroup):
    scheduler: Text | None = setting(None, "Run on this Dask cluster.", metavar="ADDRESS")
    workers: Whole | None = setting(None, "Local cores to use.", ge=1, unset="all")


@dataclass(frozen=True)
class Files(SettingsGroup):
    encoding: Text = setting("utf-8", "Encoding of the text files.")
    format: Choice[Format] | None = setting(None, "Format of the input.", unset="by suffix")


@dataclass(frozen=True)
class Columns(SettingsGroup):
    """Where in a table the documents are."""

    sheet: Text | None = setting(
        None, "The sheet of a workbook, or * for all.", metavar="NAME", unset="the one with texts"
    )
    text_column: Text | None = setting(None, "The column of texts.", metavar="NAME", unset="text")
    lang_column: Text | None = setting(
        None, "The column of language codes.", metavar="NAME", unset="language, lang or detected"
    )
    pair_column: Text | None = setting(
        None, "Rows with one value in this column form a pair.", metavar="NAME", unset="pair"
    )
    unpaired: Flag = setting(False, "Every document stands alone, in tables, files or folders.")

    def __post_init__(self) -> None:
        if self.unpaired and self.pair_column:
            raise InputError("`pair_column` names pairs, so it cannot go with `unpaired=True`.")


@dataclass(frozen=True)
class Preparing(SettingsGroup):
    min_count: Whole = setting(4, "Drop words seen fewer times than this.", ge=1)
    max_df: Number = setting(
        1.0, "Drop words in over this share of a language's texts.", gt=0, le=1
    )
    drop_duplicates: Flag = setting(
        False, "Keep only the first of texts that are exact or near copies."
    )
    stem: Flag = setting(True, "Reduce words to their Snowball stems.")
    pretokenized: Flag = setting(
        False, "Split on white space, end sentences at line breaks, and change no token."
    )
    pretokenized_langs: Some[Text] | None = setting(
        None, "Treat only these languages as pretokenized.", metavar="CODES"
    )

    def __post_init__(self) -> None:
        if self.pretokenized and self.pretokenized_langs:
            raise InputError(
                "`pretokenized` applies to every language, and `pretokenized_langs` to some. "
                "Give one."
            )

    def keeps(self, lang: str) -> bool:
        """Whether a language's text is said to be split into tokens already."""
        return self.pretokenized or lang in (self.pretokenized_langs or ())


@dataclass(frozen=True)
class Vectorising(SettingsGroup):
    """Where the documents' vectors come from, if they are to have any."""

    encoder: Text | None = setting(
        None,
        "Give the documents vectors, for better topics that agree between languages: auto, or a "
        "sentence-transformers model. It is downloaded if need be.",
        metavar="auto|NAME|FOLDER",
    )
    embedding_column: Text | None = setting(
        None, "Take the documents' vectors from this column instead.", metavar="COLUMN"
    )
    max_encoded: Whole | None = setting(
        None,
        "With an encoder, encode at most this many documents, from 100 up.",
        ge=100,
        unset="8,000, or a tenth of them up to 30,000",
    )

    def __post_init__(self) -> None:
        if self.encoder and self.embedding_column:
            raise InputError("`encoder` and `embedding_column` both give vectors. Choose one.")


@dataclass(frozen=True)
class Sampling(SettingsGroup):
    """With the corpus, λ and `Training`, these decide every bit of a model."""

    model: Choice[Model] = setting(
        "bilda", "Segments of a token, sentence (-s) or bigram (-b); lambda- adds a λ per pair."
    )
    n_topics: Whole = setting(
        100,
        "Number of topics.",
        ge=1,
        le=MAX_TOPICS,
        flag="--topics",
        why="More would not fit memory.",
    )
    seed: Whole = setting(0, "Seed of the random numbers.", ge=0, le=MAX_SEED)
    alpha: Number | None = setting(
        None, "Prior of a topic in a document.", **_PRIOR, unset="1/topics"
    )
    beta: Number | None = setting(
        None, "Prior of a word in a topic.", **_PRIOR, unset="0.01, or up to 0.2 for short texts"
    )
    optimize_priors: Flag = setting(False, "Learn an α per topic and a β per language.")
    partitions: Whole | None = setting(
        None, "Parts sampled side by side.", ge=1, le=16_384, unset="by the corpus's size"
    )
    sync_every: Whole = setting(1, "Sweeps in a round, between sums of the counts.", ge=1)
    overlap: Flag = setting(
        False,
        "On a large cluster, sum the counts during the next sweep, in rounds ten times as long.",
    )

    @property
    def round_sweeps(self) -> int:
        """After every so many, all partitions know the same counts."""
        return self.sync_every * (_OVERLAPPED if self.overlap else 1)

    @property
    def segmentation(self) -> Segmentation:
        return _SEGMENTS[self.model[-1]]

    @property
    def uses_lambdas(self) -> bool:
        return self.model.startswith("lambda-")


@dataclass(frozen=True)
class Training(SettingsGroup):
    sweeps: Annotated[Whole, Interval(ge=1, le=MAX_WHOLE)] | Choice[Literal["auto"]] = setting(
        "auto",
        "Passes over the corpus, or auto to stop when more would change little.",
        metavar="N|auto",
    )
    average: Whole | None = setting(
        None,
        "Average the estimates over this many last sweeps.",
        ge=1,
        unset="1, or up to 20 with vectors, links or keywords",
    )
    checkpoint_every: Whole | None = setting(
        None, "Sweeps between checkpoints.", ge=1, unset="200 rounds or 5 minutes"
    )

    def __post_init__(self) -> None:
        if isinstance(self.sweeps, int) and (self.average or 1) > self.sweeps:
            raise InputError("`average` cannot be more than `sweeps`. Lower it.")


@dataclass(frozen=True)
class Coupled(SettingsGroup):
    lambdas: Lambda | None = setting(
        None, "For the lambda- models: auto, encoder, a number, a λ file or a folder of vectors."
    )
    means: Choice[Means] = setting(
        "centred", "For λ from vectors: centred, idf-weighted means, or the paper's plain ones."
    )


@dataclass(frozen=True)
class Bridging(SettingsGroup):
    dictionary: Text | None = setting(
        None,
        "What links documents that have no counterpart: a dictionary file, a folder of aligned "
        "word vectors, auto or none.",
        metavar="FILE|VECTORS|auto|none",
        unset="auto if a tenth of the tokens have none",
    )
    link_by: Text | None = setting(
        None,
        "Documents with the same value in this column, such as a question or an event, are on one "
        "subject. That ties the languages together.",
        metavar="COLUMN",
    )


@dataclass(frozen=True)
class Inferring(SettingsGroup):
    sweeps: Whole = setting(100, "Passes over each new text.", ge=1, le=MAX_WHOLE)


@dataclass(frozen=True)
class Listing(SettingsGroup):
    n: Whole = setting(10, "Words per topic and language.", ge=1, flag="--top")
    relevance: Number = setting(
        1.0, "Rank words from 1, by frequency, to 0, by how far they keep to the topic.", ge=0, le=1
    )


@dataclass(frozen=True)
class Comparing(SettingsGroup):
    by: Some[Text] = setting(
        ("language",),
        "What to compare: the language, a column of the metadata, or two of these.",
        metavar="language|COLUMN[,COLUMN]",
    )
    every: Choice[Period] | None = setting(
        None, "Group a column of dates into these periods.", unset="as the dates suggest"
    )

    def __post_init__(self) -> None:
        if len(self.by) > 2:
            raise InputError(f"`by` takes one column or two, not {len(self.by)}.")


@dataclass(frozen=True)
class Selecting(SettingsGroup):
    """Which documents a question is about."""

    langs: Some[Text] | None = setting(
        None, "Use only the documents in these languages.", metavar="CODES", unset="all"
    )
    where: Text | None = setting(
        None, 'Use only the documents that meet this, such as "year >= 1990".', metavar="CONDITION"
    )


@dataclass(frozen=True)
class Clustering(SettingsGroup):
    cluster: Some[Text] = setting(
        ("auto",),
        "Documents with the same value in this column are not independent. With auto, the column "
        "is found. Pairs and exact copies are always clusters.",
        metavar="auto|none|COLUMN",
    )


@dataclass(frozen=True)
class Labelling(SettingsGroup):
    column: Text = setting("label", "The column of labels.", metavar="COLUMN")


@dataclass(frozen=True)
class Typical(SettingsGroup):
    top: Whole = setting(5, "Documents for each topic and language.", ge=1)


@dataclass(frozen=True)
class Reporting(SettingsGroup):
    quotes: Whole = setting(
        Typical.top, "Documents to quote for each topic and language. 0 quotes none.", ge=0
    )


@dataclass(frozen=True)
class Plotting(SettingsGroup):
    topics: Some[Whole] | None = setting(
        None, "The topics to draw.", metavar="NUMBERS", unset="the 12 that differ most"
    )


@dataclass(frozen=True)
class Tuning(SettingsGroup):
    topics: Some[Annotated[Whole, Interval(ge=2, le=MAX_TOPICS)]] = setting(
        (20, 50, 100), "Numbers of topics to try."
    )
    seeds: Whole = setting(3, "Models for each number, which differ by their seed.", ge=1, le=100)


@dataclass(frozen=True)
class Searching(SettingsGroup):
    by: Choice[Evidence] = setting("all", "Rank by topics and words, or by one of them.")
    top: Whole = setting(10, "Documents to give.", ge=1)


@dataclass(frozen=True)
class Matching(SettingsGroup):
    top: Whole = setting(1, "Matches for each document of the first side.", ge=1, le=100)
    by: Choice[Evidence] = setting("all", "Rank by topics and words, or by one of them.")
    min_confidence: Number = setting(
        0.0, "Leave out matches that are less likely than this to be true.", ge=0, le=1, metavar="P"
    )


@dataclass(frozen=True)
class Translating(SettingsGroup):
    top: Whole = setting(5, "Translations for each word.", ge=1, le=TRANSLATIONS)


@dataclass(frozen=True)
class Ranking(SettingsGroup):
    """The protocol of retrieval. A draw's distances are a square table in memory."""

    methods: Some[Choice[Distance]] = setting(
        get_args(Distance)[:4],
        "Distances between θ, a baseline on shared spellings, and the rankings of match.",
    )
    draws: Whole = setting(10, "Random draws of pairs to rank within.", ge=1, le=1000)
    size: Whole = setting(500, "Pairs in a draw.", ge=2, le=10_000)
    seed: Whole = setting(0, "Seed of the draws.", ge=0, le=MAX_SEED)


@dataclass(frozen=True)
class Counting(SettingsGroup):
    """The protocol of coherence."""

    top: Some[Annotated[Whole, Interval(ge=2, le=100)]] = setting(
        (5, 10, 15), "Numbers of top words to average over."
    )
    window: Whole = setting(10, "Tokens in a window, after stop words are removed.", ge=2)


@dataclass(frozen=True, kw_only=True)
class Embedding(SettingsGroup):
    """A number left as None takes the method's default, from `vectors.methods`."""

    method: Choice[Literal["biskip", "bilbowa"]] = setting("biskip", "How to train.")
    align: Text | None = setting(
        None, "BiSkip's word links: mono, auto or a file of 0-0 1-2 lines.", unset="mono"
    )
    paper: Flag = setting(False, "Start from the settings of the method's paper.")
    dim: Whole | None = setting(None, "Dimensions.", ge=1, le=MAX_DIM)
    epochs: Whole | None = setting(None, "Passes over the text.", ge=1, le=10_000)
    window: Whole | None = setting(None, "The furthest neighbour to predict.", ge=1, le=1000)
    negatives: Whole | None = setting(None, "Negative samples.", ge=1, le=1000)
    sample: Number | None = setting(None, "Subsample words above this share; 0: none.", ge=0, le=1)
    min_count: Whole | None = setting(None, "Rarer words become <unk>.", ge=1)
    rate: Number | None = setting(None, "The first learning rate.", ge=1e-6, le=10)
    cross_weight: Number | None = setting(None, "Weight of the cross-lingual term.", ge=0, le=1000)
    seed: Whole = setting(0, "Seed of the random numbers.", ge=0)
    pretokenized: Flag = setting(False, "Split on white space alone.")


@dataclass(frozen=True)
class Nearness(SettingsGroup):
    """How the measures of word vectors read and compare them."""

    # The custom for published vectors, which hold millions.
    max_words: Whole | None = setting(200_000, "Read only each file's first words.", ge=1)
    metric: Choice[Metric] = setting("cosine", "How nearness is measured.")
    top: Whole = setting(10, "Neighbours per word and language.", ge=1)
    seed: Whole = setting(0, "Seed of the random numbers.", ge=0)
    label: Text = setting("label", "The column of labels.", metavar="COLUMN")


@dataclass(frozen=True)
class Split(SettingsGroup):
    """Which pairs an experiment holds out, and which it takes apart."""

    folds: Whole = setting(1, "Held-out sets, which never overlap.", ge=1, le=1000)
    held_out: Number | None = setting(None, "Pairs in each: a count or a share.", gt=0, le=1e18)
    pairs: Whole | None = setting(None, "Use a subset of this many pairs.", ge=2, unset="all")
    shuffle: Flag = setting(True, "Choose at random, or else in the corpus's order.")
    paired: Number = setting(
        1.0, "The share of training pairs left whole. The others keep one side.", ge=0, le=1
    )
    split_seed: Whole = setting(0, "Seed of that choice.", ge=0)


@dataclass(frozen=True)
class Study(SettingsGroup):
    """What an experiment measures and keeps."""

    title: Text | None = setting(None, "The heading of the tables.", unset="the file's name")
    seeds: Several[Annotated[Whole, Interval(ge=0, le=MAX_SEED)]] = setting(
        (0,), "Seeds of the models and vectors."
    )
    measures: Some[Choice[Measure]] = setting(get_args(Measure)[:3], "What to measure.")
    keep_models: Flag = setting(False, "Keep each cell's model.")


@dataclass(frozen=True)
class Selection(SettingsGroup):
    """Which pairs of Wikipedia articles to keep."""

    pairs: Whole | None = setting(None, "Train on a random subset.", ge=1, unset="all")
    held_out: Whole = setting(1000, "Pairs to score on, at most a tenth.", ge=0, le=100_000)
    min_characters: Whole = setting(200, "Articles with less prose are never paired.", ge=0)
    seed: Whole = setting(0, "Seed of the subset and the models.", ge=0, le=MAX_SEED)


@dataclass(frozen=True)
class Wikipedia(SettingsGroup):
    langs: Some[Choice[Text]] | None = setting(None, "Wikipedias to pair, such as en,fr.")
    dumps: Text = setting("https://dumps.wikimedia.org", "A mirror, or a folder of dumps.")
    date: str | None = setting(None, "The dumps' date, such as 20260101.", unset="newest")
    layout: Choice[Layout] | None = setting(
        None, "Which of Wikimedia's dumps to read.", unset="the first that is there"
    )
    contact: str | None = setting(None, "Your email address, which Wikimedia asks for.")
    cache: Text | None = setting(None, "A folder where runs share dumps.", unset="the run's")
    models: Some[Choice[Model]] = setting(
        ("bilda", "lambda-segbilda-b"), "Models to train.", flag="--model"
    )
    topics: Some[Whole] = setting((Sampling.n_topics,), "Numbers of topics.")
    sweeps: Whole = setting(PAPER_SWEEPS, "Passes over the corpus.", ge=1, le=MAX_WHOLE)
    lambdas: Lambda = setting("auto", "For the lambda- models: auto, a number or word vectors.")
    stopwords: dict[str, Text] | None = setting(None, "A file of stop words for any language.")
