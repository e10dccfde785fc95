"""A word's nearest neighbours, within its language and across, as a list or a t-SNE picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from dtopics.errors import InputError, notice
from dtopics.evaluation.vectors.spaces import Spaces, Vectors, nearest, open_spaces
from dtopics.settings import Metric, Nearness
from dtopics.storage import Path, new_file, refuse_existing
from dtopics.text.spelling import spell
from dtopics.validation import documented, listed, split
from dtopics.vectors.files import vector_langs

#: More labels than this cannot be read.
MAX_POINTS = 2000

_MIN_POINTS = 4
# Up to here the exact gradient is quick, and starts no threads.
_EXACT_POINTS = 200


@dataclass(frozen=True)
class Neighbours:
    """`found[word][lang]` lists (neighbour, cosine or distance), nearest first."""

    found: dict[str, dict[str, list[tuple[str, float]]]]
    unknown: list[str]
    coverage: float


@documented(Nearness)
def nearest_words(
    vectors: Vectors,
    words: Sequence[str],
    lang: str,
    *,
    in_langs: Sequence[str] | None = None,
    top: int = Nearness.top,
    metric: Metric = Nearness.metric,
    max_words: int | None = Nearness.max_words,
) -> Neighbours:
    """Find the neighbours of words of `lang` in each language of `in_langs`, or by default in all.

    Returns
    -------
    `Neighbours`. A word is not its own neighbour.

    Examples
    --------
    >>> near = dtopics.nearest_words("vectors", ["planet"], "en", top=3)
    >>> len(near.found["planet"]["es"])
    3
    """
    how = Nearness.of(top=top, metric=metric, max_words=max_words)
    spaces, in_langs = _open(vectors, lang, in_langs, how)
    asked = list(dict.fromkeys(spell(listed(words), spaces[lang].language)))
    places = dict(zip(asked, spaces[lang].rows(asked).tolist(), strict=True))
    known, unknown = ([w for w in asked if (places[w] >= 0) == has] for has in (True, False))
    if not known:
        raise InputError(f"There is no {lang} vector for {', '.join(asked)}. Check `lang`.")
    if unknown:
        notice(f"There is no {lang} vector for {', '.join(unknown)}.")
    queries = spaces[lang].matrix[spaces[lang].rows(known)]
    found: dict[str, dict[str, list[tuple[str, float]]]] = {word: {} for word in known}
    for other in in_langs:
        rows, scores = nearest(queries, spaces[other].matrix, how.top + 1, how.metric)
        for word, own_rows, own_scores in zip(known, rows, scores.tolist(), strict=True):
            near = zip((spaces[other].words[row] for row in own_rows), own_scores, strict=True)
            itself = lang, spaces[lang].words[places[word]]
            found[word][other] = [n for n in near if (other, n[0]) != itself][: how.top]
    return Neighbours(found, unknown, len(known) / len(asked))


@documented(Nearness)
def draw_words(
    vectors: Vectors,
    words: Sequence[str],
    lang: str,
    out: Path,
    *,
    in_langs: Sequence[str] | None = None,
    top: int = Nearness.top,
    metric: Metric = Nearness.metric,
    seed: int = Nearness.seed,
    max_words: int | None = Nearness.max_words,
    overwrite: bool = False,
) -> Neighbours:
    """Draw words and their neighbours by t-SNE, up to 2,000 in all, to an SVG, PNG or PDF file.

    Returns
    -------
    The `Neighbours` that were drawn.

    Examples
    --------
    >>> list(dtopics.draw_words("vectors", ["planet", "goal"], "en", "words.svg", top=3).found)
    ['planet', 'goal']
    """
    from sklearn.manifold import TSNE

    how = Nearness.of(top=top, metric=metric, seed=seed, max_words=max_words)
    refuse_existing(out, overwrite, ".svg", ".png", ".pdf")
    spaces, in_langs = _open(vectors, lang, in_langs, how)
    result = nearest_words(spaces, words, lang, in_langs=in_langs, top=top, metric=metric)
    points = dict.fromkeys((lang, word) for word in result.found)
    for by_lang in result.found.values():
        points |= {(own, word): None for own, near in by_lang.items() for word, _ in near}
    if not _MIN_POINTS <= len(points) <= MAX_POINTS:
        raise InputError(
            f"The picture would hold {len(points):,} words, and takes from {_MIN_POINTS} to "
            f"{MAX_POINTS:,}. Change `top` or the number of words."
        )
    matrix = np.array([spaces[own].matrix[spaces[own].rows([word])[0]] for own, word in points])
    tsne = TSNE(
        perplexity=min(30, (len(points) - 1) / 3),
        metric=how.metric,
        init="random",
        method="exact" if len(points) <= _EXACT_POINTS else "barnes_hut",
        random_state=how.seed % 2**32,
    )
    _save(out, list(points), tsne.fit_transform(matrix), len(result.found))
    return result


def _open(
    vectors: Vectors, lang: str, in_langs: Sequence[str] | None, how: Nearness
) -> tuple[Spaces, list[str]]:
    if in_langs is None:
        in_langs = [lang, *(vectors if isinstance(vectors, Mapping) else vector_langs(vectors))]
    in_langs = list(dict.fromkeys(split(in_langs)))
    return open_spaces(vectors, [lang, *in_langs], how), in_langs


def _save(out: Path, points: list[tuple[str, str]], places: np.ndarray, n_asked: int) -> None:
    from matplotlib.figure import Figure

    from dtopics.findings import figures

    size = max(8.0, 0.95 * len(points) ** 0.5)
    figure = Figure(figsize=(1.3 * size, size), layout="constrained")
    axes = figure.subplots()
    axes.set_axis_off()
    axes.margins(0.08)
    langs = dict.fromkeys(lang for lang, _ in points)
    for lang, colour, marker in zip(langs, cycle(figures.COLOURS), cycle("os^D")):
        own = [number for number, point in enumerate(points) if point[0] == lang]
        axes.scatter(places[own, 0], places[own, 1], s=12, color=colour, marker=marker, label=lang)
        # Translations land on one another, so the languages' labels go to different sides.
        right = lang == points[0][0]
        for number in own:
            axes.annotate(
                points[number][1],
                places[number],
                xytext=(4 if right else -4, 0),
                textcoords="offset points",
                ha="left" if right else "right",
                va="center",
                color=colour,
                fontsize=9,
                fontweight="bold" if number < n_asked else "normal",
                parse_math=False,
            )
    figure.legend(loc="outside upper center", ncols=len(langs), frameon=False)
    with new_file(out) as file:
        figures.save(figure, file, out, dpi=120)
