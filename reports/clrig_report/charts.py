"""One metric of a sweep against process count."""

import math
import textwrap
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .model import Cell, Metric
from .scales import plain_ticks, scale_processes, scale_values
from .styles import Style
from .svg import MUTED, literal
from .sweeps import Line, Sweep

# The layout, in inches. A figure grows downwards to fit its legend, so the plot is always the same size.
WIDTH = 5.9
LEFT, PLOT_WIDTH, PLOT_HEIGHT = 0.72, 4.5, 2.45
TITLE_HEIGHT, X_AXIS_HEIGHT = 0.36, 0.52
GAP_ROW_HEIGHT, GAP_PADDING = 0.17, 0.07
LEGEND_LINE_HEIGHT = 0.185

LEGEND_COLUMNS, LEGEND_LINES = 62, 3
FAILED, EMULATED = "#b42318", "#6b2fb3"


@dataclass(frozen=True)
class Mark:
    """Stands above the plot, off the value scale, for a cell whose trials did not all give a value."""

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


def draw_chart(
    sweep: Sweep,
    title: str,
    metric: Metric,
    styles: Mapping[str, Style],
    second_axis: tuple[Metric, float] | None = None,
) -> Figure:
    """`second_axis` is another unit for the same values, and the factor that converts to it."""
    marked = [line for line in sweep.lines if any(mark_for(cell, metric.name) for _, cell in line.points)]
    marks = dict.fromkeys(mark for cell in sweep.cells if (mark := mark_for(cell, metric.name)))
    legend = [(_line_artist(line, styles[line.series]), _legend_label(line)) for line in sweep.lines]
    legend += [(_mark_artist(mark, [], 0), mark.label) for mark in marks]

    plot_bottom = X_AXIS_HEIGHT + LEGEND_LINE_HEIGHT * sum(label.count("\n") + 1 for _, label in legend) + 0.1
    strip_bottom = plot_bottom + PLOT_HEIGHT + GAP_PADDING
    strip_height = GAP_ROW_HEIGHT * len(marked)
    height = strip_bottom + strip_height + TITLE_HEIGHT
    figure = Figure(figsize=(WIDTH, height))

    plot = _add_axes(figure, plot_bottom, PLOT_HEIGHT)
    _draw_plot(plot, sweep, metric, styles)
    if second_axis:
        _draw_second_axis(plot, *second_axis)
    if marked:
        strip = _add_axes(figure, strip_bottom, strip_height)
        _draw_marks(strip, marked, metric.name, styles)
        strip.set_xlim(plot.get_xlim())
    _draw_heading(figure, title, metric, sweep.emulation)
    _draw_legend(figure, legend, plot_bottom - X_AXIS_HEIGHT)
    return figure


def _add_axes(figure: Figure, bottom: float, height: float) -> Axes:
    total = figure.get_figheight()
    return figure.add_axes((LEFT / WIDTH, bottom / total, PLOT_WIDTH / WIDTH, height / total))


def _draw_heading(figure: Figure, title: str, metric: Metric, emulation: str) -> None:
    y = 1 - 0.22 / figure.get_figheight()
    direction = f" ({metric.better} is better)" if metric.better in ("higher", "lower") else ""
    figure.text(LEFT / WIDTH, y, literal(title + direction), weight="bold")
    if emulation:
        box = {"facecolor": EMULATED, "edgecolor": "none", "boxstyle": "round,pad=0.3"}
        figure.text(0.8, y, emulation, color="white", size=8, weight="bold", ha="center", bbox=box)


def _draw_plot(plot: Axes, sweep: Sweep, metric: Metric, styles: Mapping[str, Style]) -> None:
    scale_processes(plot, sweep.process_counts)
    plot.set_xlabel("processes")
    summaries = [cell.metrics[metric.name] for cell in sweep.cells if metric.name in cell.metrics]
    if not summaries:
        plot.set_yticks([])
        plot.text(0.5, 0.5, "no measurements", color=MUTED, ha="center", transform=plot.transAxes)
        return

    scale_values(plot, summaries)
    plot.set_ylabel(_axis_label(metric, plot))
    plot.set_axisbelow(True)
    plot.grid(True)
    for line in sweep.lines:
        _draw_line(plot, line, metric.name, styles[line.series])


def _draw_line(plot: Axes, line: Line, metric: str, style: Style) -> None:
    points = [(float(processes), cell.metrics.get(metric)) for processes, cell in line.points]
    artist = _line_artist(line, style)
    # NaN breaks the line, so that nothing is drawn at or through a cell without a value.
    artist.set_data([x for x, _ in points], [s.median if s else math.nan for _, s in points])
    plot.add_line(artist)

    xs: list[float] = []
    ys: list[float] = []
    for x, summary in points:
        if summary and summary.low is not None and summary.high is not None:
            xs += [x, x, math.nan]
            ys += [summary.low, summary.high, math.nan]
    plot.add_line(Line2D(xs, ys, color=style.colour, linewidth=0.9, marker="_", markersize=6, zorder=1.9))


def _draw_second_axis(plot: Axes, metric: Metric, factor: float) -> None:
    twin = plot.twinx()
    twin.set_yscale(plot.get_yscale())
    low, high = plot.get_ylim()
    twin.set_ylim(low * factor, high * factor)
    twin.spines["right"].set_visible(True)
    twin.set_ylabel(_axis_label(metric, plot))
    plain_ticks(twin.yaxis, plot)


def _draw_marks(strip: Axes, lines: list[Line], metric: str, styles: Mapping[str, Style]) -> None:
    """One row for each line, with the line's own symbol as the row's label."""
    strip.set_xscale("log", base=2)
    strip.set_ylim(len(lines) - 0.5, -0.5)
    strip.set_axis_off()
    for row, line in enumerate(lines):
        strip.axhspan(row - 0.45, row + 0.45, color="#f1f3f6", linewidth=0)
        key = _line_artist(line, styles[line.series])
        key.set_data([-0.09, -0.055, -0.02], [row] * 3)
        key.set(transform=strip.get_yaxis_transform(), clip_on=False, markevery=[1])
        strip.add_artist(key)
        for processes, cell in line.points:
            if mark := mark_for(cell, metric):
                strip.add_line(_mark_artist(mark, [float(processes)], row))


def _draw_legend(figure: Figure, entries: list[tuple[Line2D, str]], top: float) -> None:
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


def _line_artist(line: Line, style: Style) -> Line2D:
    return Line2D(
        [],
        [],
        color=style.colour,
        linewidth=1.5,
        linestyle=(0, style.dashes) if style.dashes else "-",
        marker=style.marker,
        markersize=5,
        markerfacecolor="white" if line.emulated else style.colour,
    )


def _mark_artist(mark: Mark, xs: list[float], row: int) -> Line2D:
    artist = Line2D(xs, [row] * len(xs), color=mark.colour, linestyle="none", marker=mark.marker)
    artist.set_markersize(7.5 if mark is NO_RESULT else 5.5)
    return artist


def _axis_label(metric: Metric, plot: Axes) -> str:
    scale = " (log scale)" if plot.get_yscale() == "log" else ""
    return literal(_shortened(metric.unit or metric.name, 24)) + scale


def _legend_label(line: Line) -> str:
    label = ("[emulated] " if line.emulated else "") + line.series
    wide = sum(character in "MWmw@%" or unicodedata.east_asian_width(character) == "W" for character in label)
    columns = round(LEGEND_COLUMNS / (1 + 0.6 * wide / max(len(label), 1)))
    label = _shortened(label, columns * LEGEND_LINES)
    return "\n".join(textwrap.wrap(label, columns, break_on_hyphens=False))


def _shortened(text: str, limit: int) -> str:
    """Cuts the middle, since names tend to differ at their ends. The tables have them in full."""
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"
