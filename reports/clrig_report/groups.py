"""Which cells share a figure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from .layouts import Layout
from .model import Axes, Cell, Summary

T = TypeVar("T")
K = TypeVar("K")
Place = tuple[str, str]  # host and device id


@dataclass(frozen=True)
class Group:
    """Cells that differ only in series and a few axes. They cover at most one device from each run."""

    scenario: str
    axes: Axes  # those that they share
    device_model: str
    cells: list[Cell]

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(map(_place, self.cells)))

    @property
    def emulation(self) -> str:
        return emulation_of(cell.emulated for cell in self.cells)

    @property
    def priority(self) -> int:
        return max(cell.priority for cell in self.cells)

    def narrowed(self, names: Sequence[str]) -> "Group":
        """Adds to the shared axes those of `names` that have only one value, except the first."""
        values = {name: {cell.axes[name] for cell in self.cells if name in cell.axes} for name in names[1:]}
        alike = {name: found.pop() for name, found in values.items() if len(found) == 1}
        return replace(self, axes=self.axes | alike)

    def summaries(self, metric: str) -> list[Summary]:
        return [cell.metrics[metric] for cell in self.cells if metric in cell.metrics]


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Unlike itertools.groupby, it needs no sorting. Keys and items keep their order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def emulation_of(flags: Iterable[bool]) -> str:
    """The label for a whole figure; empty if nothing in it is emulated."""
    found = set(flags)
    return "emulated" if found == {True} else "partly emulated" if True in found else ""


def find_groups(cells: list[Cell], varying: Sequence[str]) -> list[Group]:
    # Drivers may disagree on a device's model; the first to name it in a run wins.
    models: dict[tuple[int, Place], str] = {}
    groups: dict[tuple[str, tuple[tuple[str, str], ...], str], list[Cell]] = defaultdict(list)
    for cell in cells:
        model = models.setdefault((cell.run, _place(cell)), cell.device.model or cell.device.id)
        others = tuple(sorted(axis for axis in cell.axes.items() if axis[0] not in varying))
        groups[cell.scenario, others, model].append(cell)
    return [
        Group(scenario, dict(others), model, figure)
        for (scenario, others, model), group in groups.items()
        for figure in _split_by_device(group)
    ]


def split_by_axes(cells: list[Cell], names: Sequence[str], layout: Layout) -> list[tuple[Axes, list[Cell]]]:
    """Each combination of the axes `names` that occurs, in order, and its cells."""
    ordered = sorted(cells, key=lambda cell: [_rank(name, cell, layout) for name in names])
    parts = group_by(ordered, lambda cell: tuple(cell.axes.get(name, "") for name in names))
    return [(dict(zip(names, values, strict=True)), part) for values, part in parts.items()]


def _rank(axis: str, cell: Cell, layout: Layout) -> tuple[int, str]:
    """Values that the layout does not list come last."""
    value, known = cell.axes.get(axis, ""), layout.value_order.get(axis, [])
    return known.index(value) if value in known else len(known), value.zfill(9) if value.isdigit() else value


def _place(cell: Cell) -> Place:
    return cell.host, cell.device.id


def _split_by_device(cells: list[Cell]) -> list[list[Cell]]:
    """Gives each device of a run its own chart. Across runs a device joins itself, else any of its model."""
    charts: dict[int, list[Cell]] = defaultdict(list)
    chart_of: dict[Place, int] = {}
    for run in group_by(cells, lambda cell: cell.run).values():
        devices = group_by(run, _place)
        free = list(range(max(len(charts), len(devices))))
        for place in sorted(devices, key=lambda place: (place not in chart_of, place)):
            if chart_of.get(place) not in free:
                chart_of[place] = free[0]
            free.remove(chart_of[place])
            charts[chart_of[place]] += devices[place]
    return list(charts.values())
