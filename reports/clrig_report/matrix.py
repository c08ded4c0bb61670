"""A section of kind `matrix`: some axes and the series down, and one axis across."""

from dataclasses import dataclass

from .groups import Group, find_groups, split_by_axes
from .layouts import Layout, SectionLayout
from .model import Axes, Cell


@dataclass(frozen=True)
class Row:
    """One series at one combination of the row axes."""

    across: str
    cells: list[Cell]

    @property
    def emulated(self) -> bool:
        return any(cell.emulated for cell in self.cells)

    def under(self, value: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.axes.get(self.across, "") == value]


@dataclass(frozen=True)
class Matrix:
    group: Group
    columns: list[str]
    blocks: list[tuple[Axes, list[Row]]]

    @property
    def sentences(self) -> list[str]:
        """Each one once, in reading order. The entries refer to them by number."""
        rows = [row for _, rows in self.blocks for row in rows]
        cells = [cell for row in rows for value in self.columns for cell in row.under(value)]
        return list(dict.fromkeys(seen.message for cell in cells for seen in cell.observed))


def find_matrices(cells: list[Cell], section: SectionLayout, layout: Layout) -> list[Matrix]:
    series = list(dict.fromkeys(cell.series for cell in cells))

    def rows(members: list[Cell]) -> list[Row]:
        by_series = ([cell for cell in members if cell.series == name] for name in series)
        return [Row(section.across, own) for own in by_series if own]

    return [
        Matrix(
            group,
            columns=[
                axes[section.across] for axes, _ in split_by_axes(group.cells, [section.across], layout)
            ],
            blocks=[
                (axes, rows(members)) for axes, members in split_by_axes(group.cells, section.rows, layout)
            ],
        )
        for group in find_groups(cells, [*section.rows, section.across])
    ]
