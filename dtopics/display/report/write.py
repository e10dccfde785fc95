"""Putting the report together."""

import warnings
from collections.abc import Sequence
from typing import Any

from dtopics import __version__
from dtopics.cluster import OnStage, no_progress
from dtopics.corpus.tables import Corpus
from dtopics.display.pages import build_page
from dtopics.display.report.columns import choose_columns, tell_left_out
from dtopics.display.report.commands import commands
from dtopics.display.report.groups import describe_groups
from dtopics.display.report.keywords import describe_keywords
from dtopics.display.report.layout import topic_map
from dtopics.display.report.pairs import describe_pairs
from dtopics.display.report.quotes import Quotes
from dtopics.display.report.words import SHOWN, describe_words, topic_bigrams
from dtopics.errors import InputError, LeftOut
from dtopics.findings.documents import observe
from dtopics.model.alignment import WITNESSES
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import topic_alignment
from dtopics.settings import Reporting
from dtopics.storage import MemoryFolder, Path, new_file, refuse_existing
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import documented, listed

MOST_TOPICS = 5000
_MOST_SWEEPS = 1000
_SCRIPTS = ["map", "topic", "quotes", "search", "groups", "languages", "start"]


@documented(Reporting)
def write_report(
    model: TopicModel | Path,
    out: Path,
    *,
    by: str | Sequence[str] | None = None,
    quotes: int = Reporting.quotes,
    corpus: Corpus | Path | None = None,
    overwrite: bool = False,
    progress: OnStage | None = None,
) -> str:
    """Write one HTML file for exploring a model. It works offline.

    Unlike the model, the report holds the text and metadata of some documents.

    Parameters
    ----------
    model
        A fitted model, or its path.
    by
        Columns of the metadata to compare by, besides those that the report chooses. Two that are
        joined by a comma, as in "party,country", make one comparison.
    corpus
        Where the model's corpus is, if it has moved.

    Returns
    -------
    A statement of how much of the corpus the file quotes, to read before you pass it on.

    Examples
    --------
    >>> dtopics.write_report(model, "report.html", by="subject", quotes=0)
    'The report quotes no document.'
    """
    how = Reporting.of(quotes=quotes)
    tables = as_fitted(model).with_corpus(corpus)
    refuse_existing(out, overwrite, ".html", ".htm")
    if tables.sampling.n_topics > MOST_TOPICS:
        raise InputError(
            f"The model has {tables.sampling.n_topics:,} topics, and a report shows at most "
            f"{MOST_TOPICS:,}. Use dtopics export topics."
        )
    data = report_data(
        tables, () if by is None else listed(by), how.quotes, progress or no_progress
    )
    page = build_page("report", data, [f"report-{name}" for name in _SCRIPTS])
    with new_file(out, overwrite) as file:
        file.write(page.encode())
    return str(data["quotes"]["extent"])


def report_data(
    model: FittedModel,
    by: Sequence[str] = (),
    top: int = Reporting.quotes,
    tell: OnStage = no_progress,
) -> dict[str, Any]:
    with warnings.catch_warnings(record=True, action="always") as notices:
        documents = observe(model)
    columns = choose_columns(documents, model.langs, by)
    tell_left_out(columns)
    unaligned = [[*each.langs, each.aligned] for each in model.alignments if not each.aligned]
    pairs, least = describe_pairs(model, top > 0 and not unaligned, tell)
    model.tell_if_unaligned()
    names = model.names
    if unaligned:
        pairs["agreement"] = [None] * len(names.shown)
    elif model.had_glosses and (found := topic_alignment(model)):
        pairs["agreement"] = found
    pairs["by_lexicon"] = model.had_glosses
    tables, words = [], []
    for done, lang in enumerate(model.langs):
        tell("Choosing words", done, len(model.langs))
        whole = model.word_topics(lang)
        tables.append(names.fold(whole).sorted_indices())
        own = describe_words(model, lang, tables[-1], whole.sum(axis=1))
        words.append({**own, "bigrams": topic_bigrams(model, lang)})
    quotes = Quotes(model, columns.shown, top)
    quotes.add_typical(documents, tell)
    quotes.count_openings(least, pairs["shown"])
    groups = describe_groups(model, documents, columns, tell)
    tell("Drawing the map", 0, 1)
    history = model.folder.read("history")
    curves = ["sweep", "moved", *(f"log_likelihood_{lang}" for lang in model.langs)]
    step = len(history) // _MOST_SWEEPS + 1
    in_memory = isinstance(model.folder, MemoryFolder)
    lines, notes = commands(model)
    return {
        # The name alone: a file that is mailed should not give away the sender's folders.
        "name": model.sampling.model if in_memory else model.folder.url.rpartition("/")[2],
        "langs": model.langs,
        "n_topics": model.n_topics,
        # Every other list of topics goes by its place in this one.
        "topics": [[k, names.name(k), names.members(k)] for k in names.shown],
        "hidden": int((names.owners < 0).sum()),
        "keywords": describe_keywords(model),
        "left_out": [str(each.message) for each in notices if each.category is LeftOut],
        "groups": groups,
        "not_compared": list(columns.left_out),
        "quotes": quotes.describe(documents),
        "samples": model.manifest["samples"],
        "shown_words": SHOWN,
        "words": words,
        "pairs": pairs,
        "unaligned": unaligned,
        "map": topic_map(tables).round(4).tolist(),
        "history": history.select(curves).to_pylist()[::-step][::-1],
        "settings": _settings(model, sum(history["seconds"].to_pylist())),
        "commands": lines,
        "command_notes": notes,
    }


def _settings(model: FittedModel, seconds: float) -> list[tuple[str, str]]:
    settings, (alpha, beta) = model.sampling, model.priors
    rows = [
        ("Model", settings.model),
        ("Topics", f"{settings.n_topics:,}"),
        ("Tokens", ", ".join(f"{model.corpus.n_tokens(lang):,} ({lang})" for lang in model.langs)),
        ("Sweeps", f"{model.manifest['sweeps']:,}, in {seconds:,.1f} s"),
        ("Seed", str(settings.seed)),
        ("α", f"{alpha.min():.3g}" + f" to {alpha.max():.3g}" * settings.optimize_priors),
        ("β", ", ".join(f"{b:.3g} ({lang})" for lang, b in zip(model.langs, beta, strict=True))),
        ("Partitions", f"{settings.partitions:,}"),
        ("Corpus fingerprint", model.manifest["run"]["corpus"]),
        ("Report by", f"dtopics {__version__}"),
    ]
    if (found := model.alignment()) and found.score is not None:
        score = f"{found.score:.2f} between {' and '.join(found.langs)}"
        basis = f"tested on {found.witnesses:,} {WITNESSES[found.evidence]}"
        rows.insert(
            -2, ("Alignment", f"{score}, {basis}. Unrelated topics get 0, and alike ones 1.")
        )
    stopwords = model.manifest["text"]["stopwords"]
    rows.insert(-2, ("Stop words", ", ".join(f"{len(v):,} ({k})" for k, v in stopwords.items())))
    return rows
