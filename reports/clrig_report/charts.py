"""One metric of a sweep against process count."""

import math
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .keys import (
    LEFT,
    TITLE_HEIGHT,
    WIDTH,
    X_AXIS_HEIGHT,
    draw_heading,
    draw_legend,
    legend_height,
    legend_label,
    line_artist,
    mark_artist,
    mark_for,
    shortened,
)
from .model import Metric
from .scales import plain_ticks, scale_processes, scale_values
from .styles import Style
from .svg import MUTED, literal
from .sweeps import Line, Sweep

# The layout, in inches. A figure grows downwards to fit its legend, so the plot is always the same size.
PLOT_WIDTH, PLOT_HEIGHT = 4.5, 2.45
GAP_ROW_HEIGHT, GAP_PADDING = 0.17, 0.07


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
    legend = [
        (line_artist(styles[line.series], line.emulated), legend_label(line.series, line.emulated))
        for line in sweep.lines
    ]
    legend += [(mark_artist(mark, [], 0), mark.label) for mark in marks]

    plot_bottom = X_AXIS_HEIGHT + legend_height(legend)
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
    draw_heading(figure, title, metric, sweep.emulation)
    draw_legend(figure, legend, plot_bottom - X_AXIS_HEIGHT)
    return figure


def _add_axes(figure: Figure, bottom: float, height: float) -> Axes:
    total = figure.get_figheight()
    return figure.add_axes((LEFT / WIDTH, bottom / total, PLOT_WIDTH / WIDTH, height / total))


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
    artist = line_artist(style, line.emulated)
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
        key = line_artist(styles[line.series], line.emulated)
        key.set_data([-0.09, -0.055, -0.02], [row] * 3)
        key.set(transform=strip.get_yaxis_transform(), clip_on=False, markevery=[1])
        strip.add_artist(key)
        for processes, cell in line.points:
            if mark := mark_for(cell, metric):
                strip.add_line(mark_artist(mark, [float(processes)], row))


def _axis_label(metric: Metric, plot: Axes) -> str:
    scale = " (log scale)" if plot.get_yscale() == "log" else ""
    return literal(shortened(metric.unit or metric.name, 24)) + scale
