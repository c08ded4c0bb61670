"""The rows and columns of the cell and system tables."""

import math
from dataclasses import dataclass

from .groups import group_by
from .layouts import MetricColumn
from .model import Axes, Cell, Comparison, Device, Failure, Model, Run, Sitting

FEW_ROWS = 20

# The columns of a scenario whose layout names none. Other metrics are listed under each row.
USUAL_COLUMNS = [
    MetricColumn("throughput", "Throughput"),
    MetricColumn("latency_p50_ms", "p50"),
    MetricColumn("latency_p99_ms", "p99"),
    MetricColumn("latency_max_ms", "Max"),
    MetricColumn("fairness", "Fairness"),
    MetricColumn("startup_s", "Startup"),
    MetricColumn("host_memory_mib", "Host memory"),
    MetricColumn("device_memory_mib", "Device memory"),
    MetricColumn("cpu_share", "CPU share"),
]


@dataclass(frozen=True)
class CellGroup:
    """The cells of one device and workload."""

    host: str
    device: Device
    shared_axes: Axes
    cells: list[Cell]

    def own_axes(self, cell: Cell) -> Axes:
        return {name: value for name, value in cell.axes.items() if name not in self.shared_axes}


@dataclass(frozen=True)
class CellTable:
    """One scenario's cells, with only the columns that any of them fills."""

    scenario: str
    columns: dict[str, str]  # metric and title
    has_rate: bool
    groups: list[CellGroup]

    def other_metrics(self, cell: Cell) -> list[str]:
        return [name for name in cell.metrics if name not in self.columns and name != cell.rate_metric]


def cell_tables(model: Model) -> list[CellTable]:
    return [
        CellTable(
            scenario=scenario,
            columns=filled_columns(members, model.layout(scenario).columns or USUAL_COLUMNS),
            has_rate=any(cell.rate_metric in cell.metrics for cell in members),
            groups=_groups(members),
        )
        for scenario, members in group_by(model.cells, lambda cell: cell.scenario).items()
    ]


def filled_columns(cells: list[Cell], columns: list[MetricColumn]) -> dict[str, str]:
    """The metric and heading of each column in which some cell has a value."""
    return {one.metric: one.heading for one in columns if any(one.metric in cell.metrics for cell in cells)}


def bands(count: int, most: int) -> list[slice]:
    """Shares columns evenly among as few tables as will each fit a printed page."""
    width = math.ceil(count / math.ceil(count / most)) if count else 1
    return [slice(start, start + width) for start in range(0, count, width)]


def by_interest(rows: list[Comparison]) -> tuple[list[Comparison], list[Comparison]]:
    """Splits the rows into those to show, and the unchanged ones to fold away if they are many."""
    unchanged = [row for row in rows if row.verdict in ("same", "inconclusive") and not row.probably_worse]
    # The model has the worst first, so these are its last.
    return (rows[: -len(unchanged)], unchanged) if len(unchanged) > FEW_ROWS else (rows, [])


def failures_by_basis(failures: list[Failure]) -> dict[str, list[Failure]]:
    """Groups failures by heading: those without a basis, then the promised, then the rest.

    Wrong results come first under their heading, and so does a heading that has any.
    """
    by_basis = sorted(failures, key=lambda f: 1 + (not f.basis.promised) if f.basis else 0)
    ordered = sorted(by_basis, key=lambda f: f.outcome != "wrong-result")
    return group_by(ordered, lambda f: f.basis.heading if f.basis else "")


def distinct_sittings(run: Run) -> list[tuple[Sitting, list[str]]]:
    """Each different set-up of a run, and the times at which it was started."""
    distinct = [sitting for i, sitting in enumerate(run.sittings) if sitting not in run.sittings[:i]]
    return [(one, [sitting.started for sitting in run.sittings if sitting == one]) for one in distinct]


def _groups(cells: list[Cell]) -> list[CellGroup]:
    groups = group_by(cells, lambda cell: (cell.host, cell.device, cell.axes.get("workload")))
    return [
        CellGroup(host, device, _shared_axes(members), _side_by_side(members))
        for (host, device, _), members in groups.items()
    ]


def _shared_axes(cells: list[Cell]) -> Axes:
    first = cells[0].axes
    return {name: value for name, value in first.items() if all(c.axes.get(name) == value for c in cells)}


def _side_by_side(cells: list[Cell]) -> list[Cell]:
    """Puts the series of one configuration on adjacent rows, by rising process count."""
    configurations = group_by(cells, lambda cell: frozenset((cell.axes | {"processes": ""}).items()))
    return [cell for same in configurations.values() for cell in sorted(same, key=lambda c: c.processes)]
