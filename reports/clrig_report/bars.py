"""One metric as a bar for each cell, with the series of a configuration next to each other."""

from collections.abc import Mapping

from matplotlib.axes import Axes as Plot
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from . import amounts, decorations
from .decorations import TITLE_HEIGHT, WIDTH, X_AXIS_HEIGHT
from .model import Axes, Cell, Metric, Summary
from .scales import scale_lengths
from .styles import Style
from .svg import INK, MUTED, literal

# The layout, in inches. Labels and series keys are left of the plot, values and marks right of it.
PLOT_LEFT, PLOT_WIDTH, ROW_HEIGHT = 1.55, 2.6, 0.21
# In rows.
BAR_HEIGHT, GAP = 0.72, 0.5
# As shares of the plot's width.
KEY, ARROW_LENGTH = (-0.15, -0.09, -0.03), 0.1
LOWER_BOUND = "lower bound: the true value may be higher"


def draw_bars(
    rows: list[tuple[Axes, list[Cell]]],
    title: str,
    metric: Metric,
    styles: Mapping[str, Style],
    full_scale: float | None = None,
) -> Figure:
    """`full_scale` is a value to mark, and to show even if no bar reaches it."""
    cells = [cell for _, members in rows for cell in members]
    summaries = [cell.metrics[metric.name] for cell in cells if metric.name in cell.metrics]
    legend = [
        (decorations.line_artist(styles[series], emulated), decorations.legend_label(series, emulated))
        for series, emulated in dict.fromkeys((cell.series, cell.emulated) for cell in cells)
    ]
    if any(summary.low != summary.high for summary in summaries):
        legend.append((_whisker(), "lowest to highest trial; the bar is the median"))
    if any(summary.lower_bound for summary in summaries):
        legend.append((_arrow(), LOWER_BOUND))

    length = len(cells) + GAP * len(rows)
    bottom = X_AXIS_HEIGHT + decorations.legend_height(legend)
    height = bottom + ROW_HEIGHT * length + TITLE_HEIGHT
    figure = Figure(figsize=(WIDTH, height))
    plot = figure.add_axes(
        (PLOT_LEFT / WIDTH, bottom / height, PLOT_WIDTH / WIDTH, ROW_HEIGHT * length / height)
    )
    _draw_scale(plot, metric, summaries, full_scale)
    plot.set_ylim(length, 0)

    top = GAP / 2
    for axes, members in rows:
        label = decorations.shortened(", ".join(filter(None, axes.values())), 16)
        _write(plot, KEY[0] - 0.03, top + 0.5, label, ha="right")
        for index, cell in enumerate(members):
            _draw_row(plot, top + index + 0.5, cell, metric, styles[cell.series])
        top += len(members) + GAP
        plot.axhline(
            top - GAP / 2, xmin=-0.55, xmax=1.65, color="#dde1e8", linewidth=0.6, clip_on=False, zorder=0
        )
    decorations.draw_heading(figure, title, metric.better)
    decorations.draw_legend(figure, legend, bottom - X_AXIS_HEIGHT)
    return figure


def _draw_scale(plot: Plot, metric: Metric, summaries: list[Summary], full_scale: float | None) -> None:
    plot.set_yticks([])
    if not summaries:
        plot.set_xticks([])
        plot.set_xlabel("no measurements", color=MUTED)
        return
    room = 1 - 0.04 - (ARROW_LENGTH if any(summary.lower_bound for summary in summaries) else 0)
    reach = max(full_scale or 0, *map(_reach, summaries))
    scale_lengths(plot, reach / room, whole=metric.format == "count")
    if full_scale:
        plot.axvline(full_scale, color=INK, linewidth=1)
    plot.set_xlabel(literal(decorations.shortened(metric.unit or metric.name, 24)))
    plot.set_axisbelow(True)
    plot.grid(True, axis="x")


def _draw_row(plot: Plot, y: float, cell: Cell, metric: Metric, style: Style) -> None:
    key = decorations.line_artist(style, cell.emulated)
    key.set_data(KEY, [y] * 3)
    key.set(markevery=[1])
    _add_beside(plot, key)

    summary, mark = cell.metrics.get(metric.name), decorations.mark_for(cell, metric.name)
    words = []
    if summary:
        _draw_bar(plot, y, summary, style)
        words.append(amounts.median(summary, metric))
    elif mark:
        # Words, because an empty row could pass for zero, and any band for a bar.
        outcomes = ", ".join(f"{count} {name}" for name, count in cell.outcomes.items())
        _write(plot, 0.03, y, decorations.shortened(outcomes, 36), color=mark.colour)
    if mark:
        _add_beside(plot, decorations.mark_artist(mark, [1.04], y))
        words.append(f"({cell.failed} failed)" if summary else mark.label)
    bound = summary is not None and summary.lower_bound
    colour = mark.colour if mark else INK
    _write(plot, 1.08, y, " ".join(words), color=colour, style="italic" if bound else "normal")


def _draw_bar(plot: Plot, y: float, summary: Summary, style: Style) -> None:
    bar = Rectangle((0, y - BAR_HEIGHT / 2), summary.median, BAR_HEIGHT, linewidth=0)
    if summary.lower_bound:
        bar.set(facecolor="white", edgecolor=style.colour, hatch="////")
        start, arrow = _reach(summary), _arrow()
        arrow.set_data([start, start + ARROW_LENGTH * plot.get_xlim()[1]], [y, y])
        plot.add_line(arrow)
    else:
        bar.set(facecolor=style.colour, alpha=0.7)
    plot.add_patch(bar)
    if summary.low is not None and summary.high is not None and summary.low != summary.high:
        whisker = _whisker()
        whisker.set_data([summary.low, summary.high], [y, y])
        plot.add_line(whisker)


def _whisker() -> Line2D:
    return Line2D([], [], color=INK, linewidth=0.9, marker="|", markersize=6)


def _reach(summary: Summary) -> float:
    return max(summary.median, summary.high or 0)


def _arrow() -> Line2D:
    return Line2D([], [], color=INK, linewidth=1.2, linestyle=":", marker=">", markersize=5, markevery=[-1])


def _add_beside(plot: Plot, artist: Line2D) -> None:
    """Adds an artist whose x is a share of the plot's width, and not a value."""
    artist.set(transform=plot.get_yaxis_transform(), clip_on=False)
    plot.add_artist(artist)


def _write(plot: Plot, x: float, y: float, text: str, **looks: str) -> None:
    plot.text(x, y, literal(text), looks, size=8.5, va="center", transform=plot.get_yaxis_transform())
