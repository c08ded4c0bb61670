"""One metric of a sweep against process count."""

import math
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import amounts, decorations
from .decorations import LEFT, TITLE_HEIGHT, WIDTH, X_AXIS_HEIGHT, line_artist, mark_artist, mark_for
from .model import Metric, Summary
from .scales import plain_ticks, scale_processes, scale_values
from .styles import Style
from .svg import INK, MUTED, literal
from .sweeps import Line, Sweep
from .text import percent

# The layout, in inches. A figure grows downwards to fit its legend, so the plot is always the same size.
PLOT_WIDTH, PLOT_HEIGHT = 4.5, 2.45
GAP_ROW_HEIGHT, GAP_PADDING = 0.17, 0.07
MOST_CEILING_LABELS = 3


def draw_chart(
    sweep: Sweep,
    title: str,
    metric: Metric,
    styles: Mapping[str, Style],
    confidence: float,
    second_axis: tuple[Metric, float] | None = None,
) -> Figure:
    """`second_axis` is another unit for the same values, and the factor that converts to it."""
    marked = [line for line in sweep.lines if any(mark_for(cell, metric.name) for _, cell in line.points)]
    marks = dict.fromkeys(mark for cell in sweep.cells if (mark := mark_for(cell, metric.name)))
    marks_best = {metric.name, second_axis[0].name if second_axis else metric.name}
    best = [
        (count, cell) for line in sweep.lines for count, cell in line.points if cell.best_by in marks_best
    ]
    legend = [(line_artist(styles[line.series], line.emulated), _legend_label(line)) for line in sweep.lines]
    legend += _keys_to_points(sweep, metric.name, confidence)
    if best:
        legend.append((_ring(), "best count: the fewest within the margin of the top"))
    legend += [(mark_artist(mark, [], 0), mark.label) for mark in marks]

    plot_bottom = X_AXIS_HEIGHT + decorations.legend_height(legend)
    strip_bottom = plot_bottom + PLOT_HEIGHT + GAP_PADDING
    strip_height = GAP_ROW_HEIGHT * len(marked)
    height = strip_bottom + strip_height + TITLE_HEIGHT
    figure = Figure(figsize=(WIDTH, height))

    plot = _add_axes(figure, plot_bottom, PLOT_HEIGHT)
    _draw_plot(plot, sweep, metric, styles)
    for count, cell in best:
        if summary := cell.metrics.get(metric.name):
            ring = _ring()
            ring.set_data([count], [summary.median])
            plot.add_line(ring)
    _draw_ceilings(plot, sweep, styles)
    if second_axis:
        _draw_second_axis(plot, *second_axis)
    if marked:
        strip = _add_axes(figure, strip_bottom, strip_height)
        _draw_marks(strip, marked, metric.name, styles)
        strip.set_xlim(plot.get_xlim())
    decorations.draw_heading(figure, title, metric.better)
    decorations.draw_legend(figure, legend, plot_bottom - X_AXIS_HEIGHT)
    return figure


def _add_axes(figure: Figure, bottom: float, height: float) -> Axes:
    total = figure.get_figheight()
    return figure.add_axes((LEFT / WIDTH, bottom / total, PLOT_WIDTH / WIDTH, height / total))


def _draw_plot(plot: Axes, sweep: Sweep, metric: Metric, styles: Mapping[str, Style]) -> None:
    scale_processes(plot, sweep.process_counts, list(_ceilings(sweep)))
    plot.set_xlabel("processes")
    summaries = sweep.summaries(metric.name)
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

    for has_interval in (True, False):
        xs: list[float] = []
        ys: list[float] = []
        for x, summary in points:
            if summary and (summary.interval is not None) == has_interval and (ends := _ends(summary)):
                xs += [x, x, math.nan]
                ys += [*ends, math.nan]
        if xs:
            whiskers = _whisker(style.colour, has_interval)
            whiskers.set_data(xs, ys)
            plot.add_line(whiskers)


def _ends(summary: Summary) -> tuple[float, float] | None:
    if summary.interval:
        return summary.interval.low, summary.interval.high
    if summary.low is None or summary.high is None or summary.n == 1:
        return None
    return summary.low, summary.high


def _whisker(colour: str, is_interval: bool) -> Line2D:
    if is_interval:
        return Line2D([], [], color=colour, linewidth=0.9, marker="_", markersize=6, zorder=1.9)
    return Line2D([], [], color=colour, linewidth=1.1, linestyle=":", zorder=1.9)


def _ring() -> Line2D:
    return Line2D([], [], color=INK, linestyle="none", marker="o", markersize=12, markerfacecolor="none")


def _keys_to_points(sweep: Sweep, metric: str, confidence: float) -> list[tuple[Line2D, str]]:
    summaries = sweep.summaries(metric)
    keys = []
    if any(summary.interval for summary in summaries):
        capped = Line2D([], [], color=MUTED, linestyle="none", marker="|", markersize=10)
        keys.append((capped, f"{percent(confidence)} interval of the median"))
    if any(_ends(summary) and not summary.interval for summary in summaries):
        keys.append((_whisker(MUTED, False), "lowest to highest trial: too few for an interval"))
    return keys


def _legend_label(line: Line) -> str:
    name = line.series
    if ceiling := line.ceiling:
        work = ", with other work" if ceiling.other_work else ""
        name += f"; ceiling {amounts.ceiling(ceiling.processes, ceiling.lower_bound)}{work}"
    return decorations.legend_label(name, line.emulated)


def _ceilings(sweep: Sweep) -> dict[float, list[Line]]:
    """The lines by their ceiling. A log axis cannot show a ceiling of 0, so only the legend has that."""
    found: dict[float, list[Line]] = {}
    for line in sweep.lines:
        if line.ceiling and line.ceiling.processes >= 1:
            found.setdefault(line.ceiling.processes, []).append(line)
    return found


def _draw_ceilings(plot: Axes, sweep: Sweep, styles: Mapping[str, Style]) -> None:
    ceilings = _ceilings(sweep)
    for processes, lines in ceilings.items():
        colour = styles[lines[0].series].colour if len(lines) == 1 else INK
        bound = any(line.ceiling and line.ceiling.lower_bound for line in lines)
        borrowed = any(line.ceiling and line.ceiling.other_work for line in lines)
        dashes = "--" if bound or borrowed else "-"
        plot.axvline(processes, color=colour, linewidth=1.2, linestyle=dashes, zorder=1.8)
        if len(ceilings) <= MOST_CEILING_LABELS:
            label = f"ceiling {amounts.ceiling(processes, bound)}"
            plot.annotate(
                f"{label}, with other work" if borrowed else label,
                (processes, 0.03),
                (-3, 0),
                xycoords=plot.get_xaxis_transform(),
                textcoords="offset points",
                color=colour,
                ha="right",
                rotation=90,
            )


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
    return literal(decorations.shortened(metric.unit or metric.name, 24)) + scale
