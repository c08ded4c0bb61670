"""What every chart has around its plot: the heading, the marks for missing values, and the legend."""

import textwrap
import unicodedata
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .model import Cell
from .styles import Style
from .svg import MUTED, literal

# In inches.
WIDTH, LEFT = 5.9, 0.72
TITLE_HEIGHT, X_AXIS_HEIGHT = 0.36, 0.52
LEGEND_LINE_HEIGHT = 0.185

LEGEND_COLUMNS, LEGEND_LINES = 62, 3
FAILED, EMULATED = "#b42318", "#6b2fb3"


@dataclass(frozen=True)
class Mark:
    """Stands beside the plot, off the value scale, for a cell whose trials did not all give a value."""

    label: str
    marker: str
    colour: str


NO_RESULT = Mark("failed: no result", "X", FAILED)
SOME_FAILED = Mark("some trials failed", "x", FAILED)
NOT_MEASURED = Mark("not measured", "_", MUTED)


def mark_for(cell: Cell, metric: str) -> Mark | None:
    if metric in cell.metrics:
        return SOME_FAILED if cell.failed else None
    return NO_RESULT if cell.failed else NOT_MEASURED


def draw_heading(figure: Figure, title: str, better: str) -> None:
    direction = f" ({better} is better)" if better in ("higher", "lower") else ""
    figure.text(
        0.02, 1 - 0.22 / figure.get_figheight(), literal(shortened(title, 36) + direction), weight="bold"
    )


def stamp_emulation(figure: Figure, emulation: str) -> None:
    """Adds a badge, and a watermark across the plot so that cropping cannot remove the label."""
    box = {"facecolor": EMULATED, "edgecolor": "none", "boxstyle": "round,pad=0.3"}
    y = 1 - 0.22 / figure.get_figheight()
    figure.text(0.98, y, emulation.upper(), color="white", size=8, weight="bold", ha="right", bbox=box)
    plot = figure.axes[0]
    size = 28 * plot.get_position().width / (1.6 if " " in emulation else 1) / 0.5
    looks = {"color": EMULATED, "alpha": 0.13, "weight": "bold", "ha": "center", "va": "center"}
    figure.text(0.5, 0.5, emulation.upper(), looks, size=min(size, 34), transform=plot.transAxes)


def sentence_case(text: str) -> str:
    """For a heading. A name with a digit, such as p99, keeps its case."""
    text = text.removeprefix("the ")
    return text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text


def legend_height(entries: list[tuple[Line2D, str]]) -> float:
    return LEGEND_LINE_HEIGHT * sum(label.count("\n") + 1 for _, label in entries) + 0.1


def draw_legend(figure: Figure, entries: list[tuple[Line2D, str]], top: float) -> None:
    legend = figure.legend(
        [artist for artist, _ in entries],
        ["label"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(0.3 / WIDTH, top / figure.get_figheight()),
        borderaxespad=0,
        handlelength=3.2,
        fontsize=8.5,
        frameon=False,
    )
    # Set afterwards, because a legend drops any entry whose label starts with an underscore.
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(literal(label))


def line_artist(style: Style, emulated: bool) -> Line2D:
    return Line2D(
        [],
        [],
        color=style.colour,
        linewidth=1.5,
        linestyle=(0, style.dashes) if style.dashes else "-",
        marker=style.marker,
        markersize=5,
        markerfacecolor="white" if emulated else style.colour,
    )


def mark_artist(mark: Mark, xs: list[float], row: float) -> Line2D:
    artist = Line2D(xs, [row] * len(xs), color=mark.colour, linestyle="none", marker=mark.marker)
    artist.set_markersize(7.5 if mark is NO_RESULT else 5.5)
    return artist


def legend_label(series: str, emulated: bool) -> str:
    label = ("[emulated] " if emulated else "") + series
    wide = sum(character in "MWmw@%" or unicodedata.east_asian_width(character) == "W" for character in label)
    columns = round(LEGEND_COLUMNS / (1 + 0.6 * wide / max(len(label), 1)))
    label = shortened(label, columns * LEGEND_LINES)
    return "\n".join(textwrap.wrap(label, columns, break_on_hyphens=False))


def shortened(text: str, limit: int) -> str:
    """Cuts the middle, since names tend to differ at their ends. The tables have them in full."""
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"
