"""Every device of a model as a dot, from the slowest to the fastest."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from . import decorations
from .model import PeerGroup
from .styles import COLOURS
from .svg import MUTED, literal

NAMED = "#b42318"
MOST_LABELS = 6
FEW = 12


def draw_peers(group: PeerGroup) -> Figure:
    members = sorted(group.members, key=lambda member: member.rank)
    count = members[-1].rank
    figure = Figure(figsize=(decorations.WIDTH, 2.9))
    plot = figure.add_axes((0.11, 0.17, 0.86, 0.72))
    decorations.draw_heading(figure, f"{group.metric} under {group.driver}", "")
    plot.set_xlabel(literal(f"{decorations.shortened(group.model, 44)}, slowest first"))
    plot.set_ylabel("Speed, as a fraction of the peers'")
    top = max(1.0, members[-1].speed) * 1.1
    plot.set_ylim(0, top)
    plot.set_xlim(0.5 - count / 40, count + 0.5)
    plot.xaxis.set_major_locator(MaxNLocator(integer=True))
    plot.grid(axis="y")
    plot.set_axisbelow(True)
    if group.named_below is not None:
        plot.axhline(group.named_below, color=MUTED, linewidth=0.8, dashes=(4, 2))
        plot.annotate(
            f"named below {group.named_below:.2f}",
            (count + 0.5, group.named_below),
            (0, -3),
            textcoords="offset points",
            ha="right",
            va="top",
            color=MUTED,
        )

    ranked = [(member.rank, member) for member in members]
    for named, colour, marker in ((False, COLOURS[0], "o"), (True, NAMED, "D")):
        points = [(rank, member.speed) for rank, member in ranked if member.named == named]
        size = 4.5 if named or count <= FEW else 2
        plot.plot([x for x, _ in points], [y for _, y in points], marker, color=colour, markersize=size)

    # Each label sits at least a line above the one before.
    height = 0.0
    for rank, member in [pair for pair in ranked if pair[1].named][:MOST_LABELS]:
        height = max(member.speed - top / 14, height + top / 14)
        plot.annotate(
            literal(decorations.shortened(member.host, 24)),
            (rank, member.speed),
            (rank + count / 14, height),
            va="center",
            color=NAMED,
            arrowprops={"arrowstyle": "-", "color": NAMED, "linewidth": 0.5, "relpos": (0, 0.5)},
        )
    return figure
