"""What became of a model's keyword topics."""

import numpy as np
import pandas as pd

from dtopics.errors import InputError, notice
from dtopics.model.fitted import FittedModel
from dtopics.settings import Listing

#: A keyword topic is rare if it has under this part of an even share of the tokens.
RARE = 0.05


def keyword_names(model: FittedModel) -> list[str]:
    """Of the first topics, as their keywords were given."""
    entry = model.manifest["keywords"]
    return list(next(iter(entry["lists"].values()))) if entry else []


def keywords_table(model: FittedModel, listing: Listing) -> pd.DataFrame:
    """What `TopicModel.keywords` gives."""
    if not (entry := model.manifest["keywords"]):
        raise InputError("The model was trained without `keywords`.")
    names, rows, is_rare = keyword_names(model), [], _is_rare(model)
    for lang, totals in zip(model.langs, model.topic_totals, strict=True):
        spellings, table = model.vocabulary(lang).spellings, model.word_topics(lang).tocsc()
        most = max(map(len, entry["words"][lang]))
        tops = model.top_ids(lang, Listing(listing.n + most, listing.relevance))
        for topic, (name, ids) in enumerate(zip(names, entry["words"][lang], strict=True)):
            counts, own = table[:, [topic]].toarray()[:, 0], set(ids)
            others = [word for word in tops[topic] if word not in own and counts[word]]
            rows.append(
                {
                    "topic": topic,
                    "name": model.names.name(topic) or name,
                    "language": lang,
                    "share": totals[topic] / totals.sum(),
                    "keyword_share": counts[ids].sum() / totals[topic] if totals[topic] else np.nan,
                    "keywords": [spellings[word] for word in ids],
                    "unseen": entry["unseen"][lang][topic] if lang in entry["unseen"] else [],
                    "taken_up": [spellings[word] for word in others[: listing.n]],
                    "rare": bool(is_rare[topic]),
                }
            )
    return pd.DataFrame(rows).sort_values("topic", kind="stable", ignore_index=True)


def tell_rare(model: FittedModel) -> None:
    if not (names := keyword_names(model)):
        return
    totals, is_rare = model.topic_totals.sum(axis=0), _is_rare(model)
    rare = [f"{n!r} ({totals[k] / totals.sum():.2%})" for k, n in enumerate(names) if is_rare[k]]
    if rare:
        notice(
            f"Hardly any text belongs to {', '.join(rare)}. The corpus lacks the subject, or a "
            "broader topic has it. Do not rely on the other words of so small a topic."
        )


def _is_rare(model: FittedModel) -> np.ndarray:
    totals = model.topic_totals.sum(axis=0)
    return totals < RARE * totals.mean()
