"""How each series looks, the same throughout a report."""

from collections.abc import Iterable
from dataclasses import dataclass

# The lengths (7, 9, 5) share no factor, so 315 series pass before a look repeats, and 45 without colour.
# The colours follow Okabe and Ito's palette, which survives the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b8609a", "#c98a00", "#3b3f46", "#3fa0d8")
MARKERS = ("o", "s", "^", "D", "v", "p", "<", "*", ">")
DASHES = ((), (4, 1.6), (1, 1.4), (5, 1.4, 1, 1.4), (8, 2))


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    dashes: tuple[float, ...]


def assign_styles(series: Iterable[str]) -> dict[str, Style]:
    return {
        name: Style(COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)], DASHES[i % len(DASHES)])
        for i, name in enumerate(dict.fromkeys(series))
    }
