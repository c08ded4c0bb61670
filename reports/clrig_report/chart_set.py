"""Draws a page's charts as inline SVG, limits their number, and can save each as a file."""

import io
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from markupsafe import Markup
from matplotlib.figure import Figure

from .decorations import shortened, stamp_emulation
from .forest import Forest
from .groups import Group
from .svg import MUTED, drawing, inline_svg, literal
from .views import Omission

T = TypeVar("T", bound=Group | Forest)

DOTS_PER_INCH = 200
# matplotlib draws no picture with a side of 65,536 pixels.
MOST_PIXELS = 30_000
CAPTION_COLUMNS, CAPTION_LINES, CAPTION_LINE_HEIGHT = 84, 3, 0.16


@dataclass(frozen=True)
class Chart:
    title: str  # what is drawn
    subject: str  # of what
    place: str  # and on which device
    emulation: str
    draw: Callable[[], Figure]

    @property
    def description(self) -> str:
        return ", ".join(filter(None, (self.title, self.subject, self.place, self.emulation)))


class ChartSet:
    def __init__(self) -> None:
        self.charts: list[Chart] = []
        self.omissions: list[Omission] = []

    def most_important(self, section: str, figures: Sequence[T], most: int) -> list[T]:
        """Keeps the `most` of highest priority, in order, and notes how many the section leaves out."""
        ranked = sorted(range(len(figures)), key=lambda index: -figures[index].priority)
        kept = sorted(ranked[: max(most, 1)])
        if len(kept) < len(figures):
            text = f"Only {len(kept)} of {len(figures):,} figures are drawn, the worst first."
            text += " The tables on this page have the numbers of the rest."
            self.omissions.append(Omission(section, text, ""))
        return [figures[index] for index in kept]

    def inline(self, chart: Chart) -> Markup:
        self.charts.append(chart)
        with drawing(str(len(self.charts))):
            return inline_svg(_drawn(chart), chart.description)

    def files(self, kind: str) -> Iterator[tuple[str, bytes]]:
        """The file name and content of each chart. `kind` is "svg" or "png"."""
        for number, chart in enumerate(self.charts, 1):
            with drawing(str(number)):
                content = _saved(_captioned(chart), kind)
            yield f"{number:02}-{'EMULATED-' if chart.emulation else ''}{_slug(chart)}.{kind}", content


def _slug(chart: Chart) -> str:
    words = re.findall("[a-z0-9]+", f"{chart.title} {chart.subject}".lower())
    return "-".join(textwrap.wrap(" ".join(words), 72)[0].split())


def _drawn(chart: Chart) -> Figure:
    figure = chart.draw()
    if chart.emulation:
        stamp_emulation(figure, chart.emulation)
    return figure


def _captioned(chart: Chart) -> Figure:
    """Adds the subject and device, which a saved chart cannot take from the page."""
    figure = _drawn(chart)
    lines = [
        line
        for text in (chart.subject, chart.place)
        for line in textwrap.wrap(shortened(text, CAPTION_COLUMNS * CAPTION_LINES), CAPTION_COLUMNS)
    ]
    for index, line in enumerate(reversed(lines)):
        y = 1 + CAPTION_LINE_HEIGHT * index / figure.get_figheight()
        figure.text(0.02, y, literal(line), color=MUTED, size=8.5)
    return figure


def _saved(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(
        buffer,
        format=kind,
        dpi=min(DOTS_PER_INCH, MOST_PIXELS / figure.get_figheight()),
        bbox_inches="tight",
        metadata={"Date": None} if kind == "svg" else {},
    )
    return buffer.getvalue()
