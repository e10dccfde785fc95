"""From each number of topics' figures to a recommendation, and its reason."""

import pandas as pd

from dtopics.errors import listed

# A number is ruled out if fewer of its topics than this survive another seed, if its coherence is
# this far under the best, and then if a smaller one comes this close to its perplexity.
_LEAST_SURVIVING = 0.5
_COHERENCE_MARGIN = 0.03
_PERPLEXITY_MARGIN = 0.01


def recommend(table: pd.DataFrame) -> tuple[int, str]:
    """The fewest topics that fit about best, among those that are aligned, stable and coherent."""
    left, reasons = table.set_index("topics").sort_index(), []

    def rule_out(failing: pd.Series, why: str, if_all: str, best: pd.Series) -> None:
        nonlocal left
        if failing.all():
            reasons.append(if_all)
            left = left[best == best.max()] if best.notna().any() else left
        elif failing.any():
            reasons.append(f"With {listed(left.index[failing], 'or')} topics, {why}.")
            left = left[~failing]

    rule_out(
        ~left["aligned"],
        "the languages are not aligned",
        "At no number are the languages aligned in every seed, so do not compare them.",
        left["aligned"],
    )
    unstable = left["surviving"] < _LEAST_SURVIVING
    which = "number" if len(left) == len(table) else "aligned number"
    rule_out(
        unstable,
        "under half of them survive another seed",
        f"No {which} has topics of which half survive another seed, so this is the most stable.",
        left["surviving"],
    )
    coherence = left["coherence"]
    rule_out(
        coherence < coherence.max() - _COHERENCE_MARGIN, "they are less coherent", "", coherence
    )
    close = left[~(left["perplexity"] > (1 + _PERPLEXITY_MARGIN) * left["perplexity"].min())]
    chosen, own = int(close.index[0]), close.iloc[0]
    if len(close) > 1:
        reasons.append(f"Going to {listed(close.index[1:], 'or')} lowers perplexity by under 1%.")
    if len(worse := left.index.difference(close.index)):
        reasons.append(f"With {listed(worse, 'or')} topics, held-out text is predicted worse.")
    advice = _what_to_try(chosen, table["topics"], is_stable=not unstable.all())
    return chosen, " ".join(filter(None, [_describe(chosen, own), *reasons, advice]))


def _what_to_try(chosen: int, tried: pd.Series, is_stable: bool) -> str | None:
    """All advice comes from here, so that it points one way. Stability comes before fit."""
    if not is_stable:
        return "Try fewer topics, or more sweeps." if chosen == tried.min() else "Try more sweeps."
    if len(tried) > 1 and chosen == tried.max():
        return "It is the largest number tried, so try a larger one too."
    return None


def _describe(topics: int, own: pd.Series) -> str:
    figures = {"held-out perplexity is {:,.0f}": "perplexity", "coherence is {:.3f}": "coherence"}
    said = [form.format(own[name]) for form, name in figures.items() if pd.notna(own[name])]
    if pd.isna(own["surviving"]):
        said.append("one seed says nothing of stability")
    else:
        said.append(f"{own['surviving']:.0%} of the topics survive another seed")
    return f"Use {topics} topics: {', and '.join(', '.join(said).rsplit(', ', 1))}."
