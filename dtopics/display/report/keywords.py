"""What the report says of keyword topics: their keywords, and whether they can be trusted."""

from typing import Any

from dtopics.model.fitted import FittedModel
from dtopics.model.keywords import keyword_names, keywords_table
from dtopics.settings import Listing

_MOST_KEYWORDS = 20


def describe_keywords(model: FittedModel) -> dict[int, dict[str, Any]]:
    """By the number of each shown topic that is a keyword topic, or has one merged into it."""
    if not keyword_names(model):
        return {}
    table, given = keywords_table(model, Listing()), model.manifest["keywords"]["lists"]
    found = {}
    for topic in sorted(set(model.names.owners[table["topic"]].tolist()) - {-1}):
        members = model.names.members(topic)
        rows = table[table["topic"].isin(members)]
        names = [keyword_names(model)[each] for each in rows["topic"].unique()]
        # Not the translations that training found, which the author did not choose.
        lists = {
            lang: [word for name in names for word in given.get(lang, {}).get(name, [])]
            for lang in model.langs
        }
        found[topic] = {
            "words": [
                [lang, words[:_MOST_KEYWORDS], len(words)] for lang, words in lists.items() if words
            ],
            "rare": len(names) == len(members) and bool(rows["rare"].all()),
            "drifted": rows["language"][rows["drifted"]].unique().tolist(),
        }
    return found
