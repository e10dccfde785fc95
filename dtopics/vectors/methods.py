"""Each method's defaults, and the settings of its paper."""

from dataclasses import dataclass, replace

from dtopics.settings import Embedding

#: As `epochs`: choose them from the size of the text.
BY_SIZE = 0

_FEWEST_EPOCHS, _MOST_EPOCHS = 10, 50
_TOKENS_TO_SEE = 30_000_000


@dataclass(frozen=True)
class Method:
    """A method with every number filled in. `settings.Embedding` says what they mean."""

    method: str
    dim: int
    negatives: int
    rate: float
    cross_weight: float
    epochs: int = 10
    window: int = 5
    sample: float = 1e-4
    min_count: int = 5
    seed: int = Embedding.seed

    def for_text(self, tokens: int) -> "Method":
        """The same with `epochs` decided. Ten leave a small text far from trained."""
        wanted = min(max(round(_TOKENS_TO_SEE / tokens), _FEWEST_EPOCHS), _MOST_EPOCHS)
        return replace(self, epochs=wanted) if self.epochs == BY_SIZE else self


PAPERS = {
    "biskip": Method("biskip", dim=128, negatives=30, rate=0.025, cross_weight=4.0),
    "bilbowa": Method("bilbowa", dim=100, negatives=5, rate=0.1, cross_weight=1.0),
}
DEFAULTS = {
    "biskip": replace(PAPERS["biskip"], negatives=5, rate=0.05, cross_weight=1.0, epochs=BY_SIZE),
    "bilbowa": replace(PAPERS["bilbowa"], cross_weight=3.0, epochs=BY_SIZE),
}


def resolve(given: Embedding) -> Method:
    """A method's defaults, or its paper's settings, changed by the numbers that are given."""
    usual = (PAPERS if given.paper else DEFAULTS)[given.method]
    return replace(usual, **{k: v for k in vars(usual) if (v := getattr(given, k)) is not None})
