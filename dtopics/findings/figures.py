"""The look of all figures, and saving them."""

import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, DateFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from dtopics.errors import notice
from dtopics.settings import FIGURES
from dtopics.storage import Path, new_file, refuse_existing

WIDTH = 7.0  # inches: a page's text
#: Okabe and Ito's, which people with any colour vision can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Text stays text, as journals ask, and the same figure is the same file.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "dtopics",
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made within this."""
    with matplotlib.rc_context(_STYLE):
        yield


def write(out: Path, overwrite: bool, draw: Callable[[], Figure]) -> None:
    refuse_existing(out, overwrite, *FIGURES)
    with styled():
        figure = draw()
    with new_file(out, overwrite) as file:
        save(figure, file, out)


def save(figure: Figure, file: IO[bytes], name: str | os.PathLike[str], dpi: int = 300) -> None:
    """In the format that the name ends with."""
    format, texts = os.fspath(name)[-3:].lower(), figure.findobj(Text)
    families, lacking = _fonts_for({sign for text in texts for sign in text.get_text()})
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
    if lacking and format != "svg":
        notice(
            f"No installed font has {''.join(sorted(lacking)[:5])}, so {name} shows boxes. "
            "Install one such as Noto, or write .svg, which uses its viewer's fonts."
        )
    # In memory first: after a failed write, the PDF writer's own tidying raises another error.
    drawn = io.BytesIO()
    with styled(), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(drawn, format=format, dpi=dpi, metadata=_UNDATED[format])
    file.write(drawn.getvalue())


def _fonts_for(signs: set[str]) -> tuple[list[str], set[str]]:
    """Installed fonts for the signs that the usual one lacks, and the signs that none has."""

    def lacking_in(path: str) -> set[str]:
        known = font_manager.get_font(path).get_charmap()
        return {sign for sign in signs if ord(sign) not in known and sign.isprintable()}

    signs, families = lacking_in(font_manager.findfont("DejaVu Sans")), []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        with suppress(OSError, RuntimeError):
            if signs and "Last Resort" not in font.name and lacking_in(font.fname) < signs:
                signs = lacking_in(font.fname)
                families.append(font.name)
    return families, signs


def short(text: str, most: int) -> str:
    text = " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def name_scale(axes: Axes, is_time: bool) -> None:
    """Ticks for an x axis of numbers or of dates."""
    if not is_time:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
        return
    axes.margins(x=0)  # a margin might lie outside the calendar
    days = np.ptp(axes.get_xlim())
    axes.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=5))
    form = "%Y" if days > 730 else "%b\n%Y" if days > 62 else "%d %b\n%Y"
    axes.xaxis.set_major_formatter(DateFormatter(form))
