"""The devices that a demand takes, by the number of processes on each."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from . import decorations
from .styles import COLOURS
from .svg import INK
from .views import Setup

HEIGHT = 2.7
MOST_LABELS = 16


def draw_setup(setup: Setup) -> Figure:
    figure = Figure(figsize=(decorations.WIDTH, HEIGHT))
    plot = figure.add_axes((decorations.LEFT / decorations.WIDTH, 0.19, 0.84, 0.66))
    top = 1.3 * max(fit.devices or 1 for fit in setup.counts)
    every = 1 + (len(setup.counts) - 1) // MOST_LABELS
    for index, fit in enumerate(setup.counts):
        chosen = fit.processes == setup.chosen
        if fit.devices is None:
            plot.plot([index], [0.06 * top], "X", color=decorations.FAILED)
        else:
            plot.bar(index, fit.devices, 0.7, color=COLOURS[0] if chosen else "#c5ccd6")
        if fit.devices is not None and (chosen or every == 1):
            label = f"chosen\n{fit.devices:,}" if chosen else f"{fit.devices:,}"
            plot.text(
                index,
                fit.devices + 0.02 * top,
                label,
                color=INK,
                ha="center",
                weight="bold" if chosen else "normal",
            )
    plot.set_xticks(range(0, len(setup.counts), every), [str(fit.processes) for fit in setup.counts[::every]])
    plot.set_xlim(-0.7, len(setup.counts) - 0.3)
    plot.set_ylim(0, top)
    plot.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    rejected = "; × cannot serve the demand" if any(fit.devices is None for fit in setup.counts) else ""
    plot.set_xlabel(f"workers on each device{rejected}")
    plot.set_ylabel("devices, without spares")
    decorations.draw_heading(figure, "Devices that serve the demand", "")
    return figure
