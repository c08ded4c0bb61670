"""The compute-mode matrix: modes and series down, context shapes across."""

from dataclasses import dataclass

from .groups import Group, find_groups, split_by_axes
from .model import Axes, Cell

DOWN, ACROSS = ("mode", "enforce"), "context"


@dataclass(frozen=True)
class Row:
    """One series in one mode."""

    cells: list[Cell]

    @property
    def emulated(self) -> bool:
        return any(cell.emulated for cell in self.cells)

    def under(self, context: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.axes.get(ACROSS, "") == context]


@dataclass(frozen=True)
class Matrix:
    group: Group
    contexts: list[str]
    modes: list[tuple[Axes, list[Row]]]

    @property
    def sentences(self) -> list[str]:
        """Each one once, in reading order. The entries refer to them by number."""
        rows = [row for _, rows in self.modes for row in rows]
        cells = [cell for row in rows for context in self.contexts for cell in row.under(context)]
        return list(dict.fromkeys(seen.message for cell in cells for seen in cell.observed))


def find_matrices(cells: list[Cell]) -> list[Matrix]:
    cells = [cell for cell in cells if cell.scenario == "compute-mode"]
    series = list(dict.fromkeys(cell.series for cell in cells))
    return [
        Matrix(
            group,
            contexts=[axes[ACROSS] for axes, _ in split_by_axes(group.cells, (ACROSS,))],
            modes=[(axes, _rows(members, series)) for axes, members in split_by_axes(group.cells, DOWN)],
        )
        for group in find_groups(cells, (*DOWN, ACROSS))
    ]


def _rows(cells: list[Cell], series: list[str]) -> list[Row]:
    rows = (Row([cell for cell in cells if cell.series == name]) for name in series)
    return [row for row in rows if row.cells]
