"""What became of a model's keyword topics."""

import numpy as np
import pandas as pd

from dtopics.errors import InputError, notice
from dtopics.model.fitted import FittedModel
from dtopics.settings import Listing

#: A keyword topic is rare if it has under this part of an even share of the tokens.
RARE = 0.05
# It has drifted in a language if it exceeds so many times the pairs that were lent to it by so many
# even shares, or if it holds under this share of its own keywords' tokens.
_MOST_GROWTH, _SLACK, _LEAST_HELD = 3, 1.5, 0.25


def keyword_names(model: FittedModel) -> list[str]:
    """Of the first topics, as their keywords were given."""
    entry = model.manifest["keywords"]
    return list(next(iter(entry["lists"].values()))) if entry else []


def keywords_table(model: FittedModel, listing: Listing) -> pd.DataFrame:
    """What `TopicModel.keywords` gives."""
    if not (entry := model.manifest["keywords"]):
        raise InputError("The model was trained without `keywords`.")
    names, rows, is_rare = keyword_names(model), [], _is_rare(model)
    for lang, totals, has_drifted in zip(
        model.langs, model.topic_totals, drifted(model), strict=True
    ):
        spellings, table = model.vocabulary(lang).spellings, model.word_topics(lang).tocsc()
        most = max(map(len, entry["words"][lang]))
        tops = model.top_ids(lang, Listing(listing.n + most, listing.relevance))
        for topic, (name, ids) in enumerate(zip(names, entry["words"][lang], strict=True)):
            counts, own = table[:, [topic]].toarray()[:, 0], set(ids)
            others = [word for word in tops[topic] if word not in own and counts[word]]
            given = entry["lists"].get(lang, {}).get(name, [])
            unseen = entry["unseen"][lang][topic] if given else []
            rows.append(
                {
                    "topic": topic,
                    "name": model.names.name(topic) or name,
                    "language": lang,
                    "share": totals[topic] / totals.sum(),
                    "keyword_share": counts[ids].sum() / totals[topic] if totals[topic] else np.nan,
                    "keywords": [each for each in given if each not in unseen]
                    or [spellings[word] for word in ids],
                    "unseen": unseen,
                    "taken_up": [spellings[word] for word in others[: listing.n]],
                    "rare": bool(is_rare[topic]),
                    "drifted": bool(has_drifted[topic]),
                }
            )
    return pd.DataFrame(rows).sort_values("topic", kind="stable", ignore_index=True)


def drifted(model: FittedModel) -> np.ndarray:
    """As (languages, topics): where a keyword topic is mostly about something else."""
    found = np.zeros((len(model.langs), model.n_topics), bool)
    if not (entry := model.manifest["keywords"]):
        return found
    for i, lang in enumerate(model.langs):
        shares, table = model.topic_totals[i] / model.topic_totals[i].sum(), model.word_topics(lang)
        for topic, (name, ids) in enumerate(
            zip(keyword_names(model), entry["words"][lang], strict=True)
        ):
            most = _MOST_GROWTH * entry["lent"][lang][topic] + _SLACK / model.n_topics
            held = table[ids].sum(axis=0)
            # A phrase's words have other uses, and a translation may be wrong.
            given = entry["lists"].get(lang, {}).get(name, [])
            are_sure = given and not any(" " in each for each in given)
            has_lost = are_sure and held[topic] < _LEAST_HELD * held.sum()
            found[i, topic] = shares[topic] > most or has_lost
    return found & ~_is_rare(model)


def tell_doubtful(model: FittedModel) -> None:
    if not (names := keyword_names(model)):
        return
    totals, is_rare = model.topic_totals.sum(axis=0), _is_rare(model)
    rare = [f"{n!r} ({totals[k] / totals.sum():.2%})" for k, n in enumerate(names) if is_rare[k]]
    if rare:
        notice(
            f"Hardly any text belongs to {', '.join(rare)}. The corpus lacks the subject, or a "
            "broader topic has it. Do not rely on the other words of so small a topic."
        )
    langs, has_drifted = np.array(model.langs), drifted(model)
    if lost := [
        f"{n!r} in {', '.join(own)}"
        for k, n in enumerate(names)
        if len(own := langs[has_drifted[:, k]])
    ]:
        notice(
            "These topics have drifted from their keywords, and get no verdict there: "
            f"{'; '.join(lost)}. Give them surer keywords, in those languages too, or raise "
            "`n_topics`."
        )


def _is_rare(model: FittedModel) -> np.ndarray:
    totals = model.topic_totals.sum(axis=0)
    return totals < RARE * totals.mean()
