"""A section of kind `table`: a row for each variant of a scenario, and a column for each series."""

from dataclasses import dataclass, replace

from .groups import Group, find_groups, split_by_axes
from .layouts import Layout, SectionLayout
from .model import Axes, Basis, Cell


@dataclass(frozen=True)
class VariantTable:
    group: Group
    series: list[str]
    rows: list[tuple[Axes, list[Cell]]]  # with only the axes that differ between rows
    facts: list[tuple[str, str]]

    @staticmethod
    def basis_of(cells: list[Cell]) -> Basis | None:
        """The row's basis. It prefers relied-on, since a cell that failed in ordinary use says promised."""
        return min((cell.basis for cell in cells if cell.basis), key=lambda b: b.promised, default=None)

    @property
    def bases(self) -> list[Basis]:
        return list(dict.fromkeys(filter(None, (self.basis_of(cells) for _, cells in self.rows))))


def find_variants(cells: list[Cell], section: SectionLayout, layout: Layout) -> list[VariantTable]:
    return [_table(group, section, layout) for group in find_groups(cells, section.rows)]


def _table(group: Group, section: SectionLayout, layout: Layout) -> VariantTable:
    values = {name: {cell.axes[name] for cell in group.cells if name in cell.axes} for name in section.rows}
    varying = [name for name in section.rows if len(values[name]) > 1] or section.rows[:1]
    in_all = set.intersection(*(set(cell.axes) for cell in group.cells)) - set(varying)
    shared = {name: value for name, value in group.cells[0].axes.items() if name in in_all}
    facts = [(name, cell.facts[name]) for name in section.facts for cell in group.cells if name in cell.facts]
    return VariantTable(
        replace(group, axes=shared),
        list(dict.fromkeys(cell.series for cell in group.cells)),
        split_by_axes(group.cells, varying, layout),
        list(dict.fromkeys(facts)),
    )
