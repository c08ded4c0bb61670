"""One series of a history, run by run, with its changes and its drivers."""

from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import decorations
from .scales import plain_ticks
from .styles import COLOURS
from .svg import INK, MUTED, literal
from .views import TimeSeries

HEIGHT = 3.1
# Characters of a driver's name that fit along the whole plot.
COLUMNS = 72
FEW = 60


def draw_time_series(series: TimeSeries) -> Figure:
    readings = series.readings
    count = len(readings)
    figure = Figure(figsize=(decorations.WIDTH, HEIGHT))
    plot = figure.add_axes((decorations.LEFT / decorations.WIDTH, 0.17, 0.84, 0.63))
    values = [reading.value for reading in readings]
    plot.set_xlim(-0.5, count - 0.5)
    plot.set_ylim(0, max(values) * 1.2 or 1)
    plain_ticks(plot.yaxis, plot)
    plot.set_ylabel(literal(decorations.shortened(series.unit or series.metric, 24)))
    plot.grid(axis="y")
    plot.set_axisbelow(True)
    ticks = sorted({round((count - 1) * share) for share in (0.06, 0.35, 0.65, 0.94)})
    plot.set_xticks(ticks, [literal(decorations.shortened(readings[index].day, 11)) for index in ticks])
    shown = f"the newest {count} of {series.runs:,} runs" if count < series.runs else f"{count} runs"
    bounds = "; ▲ is a lower bound" if any(reading.lower_bound for reading in readings) else ""
    plot.set_xlabel(f"{shown}, in order{bounds}")

    plot.plot(values, color=COLOURS[0], linewidth=0.7)
    for bound, emulated in sorted({(reading.lower_bound, reading.emulated) for reading in readings}):
        own = [i for i, one in enumerate(readings) if (one.lower_bound, one.emulated) == (bound, emulated)]
        looks = {
            "markerfacecolor": "white" if emulated else COLOURS[0],
            "markersize": 4 if count <= FEW else 2,
        }
        plot.plot(own, [values[i] for i in own], "^" if bound else "o", color=COLOURS[0])[0].set(**looks)
    _draw_drivers(plot, series)
    for step in series.steps:
        colour = decorations.FAILED if step.verdict == "worse" else INK
        plot.axvline(step.index - 0.5, color=colour, linewidth=1.2, linestyle="-" if step.confirmed else "--")
        label = f"\xa0{step.verdict}{'' if step.confirmed else '?'}\xa0"
        side = "right" if step.index > 0.85 * count else "left"
        plot.text(
            step.index - 0.5,
            0.93,
            literal(label),
            color=colour,
            weight="bold",
            ha=side,
            transform=plot.get_xaxis_transform(),
        )
    decorations.draw_heading(figure, decorations.sentence_case(series.metric), series.better)
    return figure


def _draw_drivers(plot: Axes, series: TimeSeries) -> None:
    """A strip above the plot, with a name on each stretch that has room for it."""
    count, start = len(series.readings), 0
    for index, (driver, stretch) in enumerate(groupby(series.readings, lambda reading: reading.driver)):
        length = len(list(stretch))
        plot.axvspan(
            start - 0.5,
            start + length - 0.5,
            1.01,
            1.1,
            color="#dde1e8" if index % 2 else "#f1f3f6",
            linewidth=0,
            clip_on=False,
        )
        if (room := COLUMNS * length // count) >= 7:
            name = literal(decorations.shortened(driver, room))
            plot.text(
                start + (length - 1) / 2,
                1.05,
                name,
                color=MUTED,
                size=8,
                ha="center",
                va="center",
                transform=plot.get_xaxis_transform(),
            )
        start += length
