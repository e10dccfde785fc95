"""Choosing the dump of each language, on a site or in a folder."""

from collections.abc import Iterator, Sequence
from itertools import islice

from dtopics import storage
from dtopics.errors import InputError, notice
from dtopics.settings import Layout
from dtopics.wikipedia.dumps import catalog
from dtopics.wikipedia.dumps.download import Site
from dtopics.wikipedia.dumps.files import LAYOUTS, Dump, missing_shard
from dtopics.wikipedia.dumps.wikis import wiki_name


def find_dumps(
    source: Site | storage.Path, langs: Sequence[str], date: str | None, layout: Layout | None
) -> list[Dump]:
    """A whole dump of each language, all of one layout if those can be paired."""
    # A site's first choice can always be paired, and each further one would cost requests.
    most = 1 if isinstance(source, Site) else None
    found = [dict(islice(_whole_dumps(source, lang, date, layout), most)) for lang in langs]
    by_layout = [{dump.layout: dump for dump in dumps} for dumps in found]
    common = [each for each in LAYOUTS if all(each in dumps for dumps in by_layout)]
    choices = [[dumps[each] for dumps in by_layout] for each in common]
    choices.append([next(iter(dumps)) for dumps in found])
    chosen = next((dumps for dumps in choices if not _lacking_links(dumps)), [])
    if unlinked := _lacking_links(choices[0]):
        wiki = wiki_name(unlinked.lang)
        problem = f"{source} lacks {wiki}-{unlinked.date}-langlinks.sql.gz"
        if not chosen:
            raise InputError(
                f"{problem}, which pairs the articles. Add it from the folder "
                f"{wiki}/{unlinked.date} of Wikimedia's site."
            )
        notice(f"{problem}, so the {chosen[0].layout} dumps are used.")
    for dump, dumps in zip(chosen, found, strict=True):
        if passed_over := dumps[dump]:
            notice(f"Using {dump} for {dump.lang}, since {'; '.join(passed_over)}.")
        newest = max(dumps, key=lambda each: each.date)
        if newest.date > dump.date and not unlinked:
            notice(f"Using {dump} for {dump.lang}. For {newest}, give `layout={newest.layout}`.")
        for doubt in catalog.doubts(dump, source):
            notice(doubt)
    return chosen


def _whole_dumps(
    source: Site | storage.Path, lang: str, date: str | None, layout: Layout | None
) -> Iterator[tuple[Dump, list[str]]]:
    """The best dump of each layout, each with the reasons why better ones were passed over."""
    reasons: list[str] = []
    layouts: set[Layout] = set()
    for offer in catalog.offers(source, lang, date, layout):
        if isinstance(offer, str):
            reasons.append(offer)
        elif offer.layout in layouts:
            continue
        elif name := missing_shard(offer):
            reasons.append(f"{offer.beside(name)} does not exist")
        else:
            layouts.add(offer.layout)
            yield offer, reasons.copy()
    if not layouts:
        raise InputError(
            f"{source} has no finished {f'{layout} ' if layout else ''}dump of the "
            f"{lang} Wikipedia{f' of {date}' if date else ''}:\n"
            + "".join(f"- {reason}\n" for reason in reasons)
            + f"Check that {lang!r} is the code of a Wikipedia, and that `dumps` names the top of "
            "a dump site or a folder with all of a dump's files. Or choose another `date` or "
            "`layout`."
        )


def _lacking_links(dumps: list[Dump]) -> Dump | None:
    """A dump whose language links are needed, and are not there."""
    first, *others = dumps
    for other in others:
        if not (first.langlinks or other.langlinks or first.layout == other.layout == "cirrus"):
            return first if other.layout == "cirrus" else other
    return None
