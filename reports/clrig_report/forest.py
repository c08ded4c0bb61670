"""Ratios and their intervals, one to a row, on either side of "no change"."""

import math
import textwrap
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import amounts, decorations
from .decorations import TITLE_HEIGHT, WIDTH
from .groups import group_by
from .model import Comparison
from .scales import scale_ratios
from .svg import INK, MUTED, literal
from .text import number, percent

# In inches. Cases are named left of the plot, and verdicts right of it.
PLOT_LEFT, PLOT_WIDTH, ROW_HEIGHT, BOTTOM = 1.95, 2.55, 0.31, 0.72
LABEL_COLUMNS, MOST_ROWS = 28, 24

# Marker, edge and face, which differ without colour too.
LOOKS = {
    "worse": ("v", "#b42318", "#b42318"),
    "better": ("^", "#17663a", "#17663a"),
    "same": ("s", MUTED, MUTED),
    "inconclusive": ("o", "#855400", "white"),
}


@dataclass(frozen=True)
class Forest:
    """The rows of two drivers, one device and one metric."""

    rows: list[Comparison]

    @property
    def priority(self) -> int:
        return max(2 if row.verdict == "worse" else int(row.verdict == "better") for row in self.rows)


def find_forests(rows: list[Comparison]) -> list[Forest]:
    """Groups rows into forest plots. A ratio without an interval would mislead, so it is left out."""
    drawn = [
        row
        for row in sorted(rows, key=lambda row: row.position)
        if all(value and value > 0 for value in (row.ratio, row.low, row.high))
        and not (row.baseline_lower_bound and row.candidate_lower_bound)
    ]
    return [
        Forest(group[start : start + MOST_ROWS])
        for group in group_by(drawn, lambda row: (row.sides, row.device, row.metric, row.better)).values()
        for start in range(0, len(group), MOST_ROWS)
    ]


def draw_forest(forest: Forest, margin_percent: float, confidence: float) -> Figure:
    rows, first = forest.rows, forest.rows[0]
    height = BOTTOM + ROW_HEIGHT * len(rows) + TITLE_HEIGHT
    figure = Figure(figsize=(WIDTH, height))
    plot = figure.add_axes(
        (PLOT_LEFT / WIDTH, BOTTOM / height, PLOT_WIDTH / WIDTH, ROW_HEIGHT * len(rows) / height)
    )
    margin = margin_percent / 100
    ends = [end for row in rows for end in (row.low, row.ratio, row.high) if end]
    scale_ratios(plot, min(1 - margin, *ends), max(1 + margin, *ends))
    plot.set_ylim(len(rows) - 0.5, -0.5)
    plot.set_yticks([])
    plot.spines["left"].set_visible(False)
    plot.axvspan(1 - margin, 1 + margin, color="#dde1e8", linewidth=0)
    plot.axvline(1, color=INK, linewidth=0.8)
    sides = {
        "higher": "ratio: left is worse, right is better",
        "lower": "ratio: left is better, right is worse",
    }
    plot.set_xlabel(sides.get(first.better, "ratio"))
    for index, row in enumerate(rows):
        _draw_row(plot, index, row)

    decorations.draw_heading(figure, decorations.sentence_case(first.metric_title), first.better)
    levels = " or more" if any(row.confidence not in (None, confidence) for row in rows) else ""
    key = f"Lines are {percent(confidence)}{levels} intervals. The band is the margin, ±{percent(margin)}."
    figure.text(0.5, 0.08 / height, key, color=MUTED, size=8, ha="center")
    return figure


def _draw_row(plot: Axes, y: int, row: Comparison) -> None:
    marker, colour, face = LOOKS[row.verdict]
    left, right = plot.get_xlim()
    plot.axhline(y + 0.5, xmin=-0.72, xmax=1.52, color="#e6e9ee", linewidth=0.6, clip_on=False, zorder=0)
    ends = [row.low or math.nan, row.high or math.nan]
    plot.add_line(Line2D(ends, [y, y], color=colour, linewidth=1.4, marker="|", markersize=6))
    # A side that may be higher leaves one end of the interval open.
    for is_open, end, edge in ((row.baseline_lower_bound, 0, left), (row.candidate_lower_bound, 1, right)):
        if is_open:
            plot.add_line(Line2D([ends[end], edge], [y, y], color=colour, linewidth=1.2, linestyle=":"))
    plot.plot([row.ratio or math.nan], [y], marker, color=colour, markerfacecolor=face, markersize=6)

    beside = {"size": 8, "va": "center", "transform": plot.get_yaxis_transform()}
    plot.text(-0.03, y, literal(_label(row)), beside, ha="right", linespacing=1.0)
    verdict = "probably worse" if row.probably_worse else row.verdict
    bound = amounts.ratio_bound(row)
    # Near 1, a third digit says which side of the margin it is on.
    size = number(row.ratio, 2 if abs(math.log(row.ratio or 1)) > 0.6 else 3)
    gap = "\n" if bound or row.emulated or row.probably_worse else " "
    words = f"{bound}{size}:{gap}{verdict}{', emulated' if row.emulated else ''}"
    weight = "bold" if row.verdict in ("worse", "better") else "normal"
    plot.text(1.03, y, words, beside, color=colour, weight=weight, linespacing=1.0)


def _label(row: Comparison) -> str:
    """Two lines, the scenario over its settings where that fits."""
    scenario, _, settings = row.title.removesuffix(")").partition(" (")
    if len(settings) <= LABEL_COLUMNS:
        return f"{decorations.shortened(scenario, LABEL_COLUMNS)}\n{settings}".strip()
    text = decorations.shortened(f"{scenario} {settings}", 2 * LABEL_COLUMNS)
    lines = textwrap.wrap(text, LABEL_COLUMNS)
    return "\n".join(lines if len(lines) == 2 else (text[:LABEL_COLUMNS], text[LABEL_COLUMNS:]))
