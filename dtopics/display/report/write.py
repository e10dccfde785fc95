"""Putting the report together."""

from typing import Any

from dtopics import __version__
from dtopics.cluster import OnStage, no_progress
from dtopics.corpus.tables import Corpus
from dtopics.display.pages import build_page
from dtopics.display.report.commands import commands
from dtopics.display.report.groups import describe_groups
from dtopics.display.report.layout import topic_map
from dtopics.display.report.pairs import describe_pairs
from dtopics.display.report.words import SHOWN, describe_words, topic_bigrams
from dtopics.errors import InputError
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import topic_alignment
from dtopics.storage import MemoryFolder, Path, new_file, refuse_existing
from dtopics.topic_model import TopicModel, as_fitted

MOST_TOPICS = 5000
_MOST_SWEEPS = 1000


def write_report(
    model: TopicModel | Path,
    out: Path,
    *,
    corpus: Corpus | Path | None = None,
    overwrite: bool = False,
    progress: OnStage | None = None,
) -> None:
    """Write one HTML file for exploring a model. It works offline.

    Unlike the model, the report holds the titles and openings of some documents.

    Parameters
    ----------
    model
        A fitted model, or its path.
    corpus
        Where the model's corpus is, if it has moved.

    Examples
    --------
    >>> dtopics.write_report(model, "report.html")
    """
    tables = as_fitted(model).with_corpus(corpus)
    refuse_existing(out, overwrite, ".html", ".htm")
    if tables.sampling.n_topics > MOST_TOPICS:
        raise InputError(
            f"The model has {tables.sampling.n_topics:,} topics, and a report shows at most "
            f"{MOST_TOPICS:,}. Use dtopics export topics."
        )
    data = report_data(tables, progress or no_progress)
    page = build_page("report", data, ["report-groups", "report-start"])
    with new_file(out, overwrite) as file:
        file.write(page.encode())


def report_data(model: FittedModel, tell: OnStage = no_progress) -> dict[str, Any]:
    pairs, unaligned = describe_pairs(model, tell), model.unaligned()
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
    groups = describe_groups(model, tell)
    tell("Drawing the map", 0, 1)
    history = model.folder.read("history")
    curves = ["sweep", "moved", *(f"log_likelihood_{lang}" for lang in model.langs)]
    step = len(history) // _MOST_SWEEPS + 1
    in_memory = isinstance(model.folder, MemoryFolder)
    lines, notes = commands(model)
    return {
        # The name alone: a file that is mailed should not give away the sender's folders.
        "name": model.sampling.model if in_memory else model.folder.url.rpartition("/")[2],
        "model": model.sampling.model,
        "langs": model.langs,
        "n_pairs": model.n_pairs,
        # Every other list of topics goes by its place in this one.
        "topics": [[k, names.name(k), names.members(k)] for k in names.shown],
        "hidden": int((names.owners < 0).sum()),
        "groups": groups,
        "samples": model.manifest["samples"],
        "shown_words": SHOWN,
        "words": words,
        "pairs": pairs,
        "unaligned": unaligned and unaligned.replace("`", ""),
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
        ("Sweeps", f"{model.manifest['sweeps']:,}, in {seconds:,.1f} s"),
        ("Seed", str(settings.seed)),
        ("α", f"{alpha.min():.3g}" + f" to {alpha.max():.3g}" * settings.optimize_priors),
        ("β", ", ".join(f"{b:.3g} ({lang})" for lang, b in zip(model.langs, beta, strict=True))),
        ("Partitions", f"{settings.partitions:,}"),
        ("Corpus fingerprint", model.manifest["run"]["corpus"]),
        ("Report by", f"dtopics {__version__}"),
    ]
    if (found := model.alignment()) and found.score is not None:
        rows.insert(-2, ("Alignment", f"{found.score:.2f}, on {found.witnesses} witnesses"))
    stopwords = model.manifest["text"]["stopwords"]
    rows.insert(-2, ("Stop words", ", ".join(f"{len(v):,} ({k})" for k, v in stopwords.items())))
    return rows
