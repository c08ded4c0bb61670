"""Which cells share a chart."""

import math
from collections import defaultdict
from dataclasses import dataclass

from .model import Axes, Cell

Place = tuple[str, str]  # host and device id


@dataclass(frozen=True)
class Line:
    """One series on one device, by process count."""

    series: str
    emulated: bool
    points: list[tuple[int, Cell]]


@dataclass(frozen=True)
class Sweep:
    """Cells that differ only in series and process count. They cover at most one device from each run."""

    scenario: str
    axes: Axes
    device_model: str
    lines: list[Line]

    @property
    def cells(self) -> list[Cell]:
        return [cell for line in self.lines for _, cell in line.points]

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(map(_place, self.cells)))

    @property
    def process_counts(self) -> list[int]:
        return sorted({processes for line in self.lines for processes, _ in line.points})

    @property
    def emulation(self) -> str:
        """The label for the whole chart; empty if nothing on it is emulated."""
        flags = [line.emulated for line in self.lines]
        return "emulated" if all(flags) else "partly emulated" if any(flags) else ""

    @property
    def rate_metrics(self) -> list[str]:
        """The measured metrics that give throughput in the workload's own unit."""
        names = {cell.rate_metric for cell in self.cells if cell.rate_metric in cell.metrics}
        return sorted(names - {"throughput"})

    def has(self, metric: str) -> bool:
        return any(metric in cell.metrics for cell in self.cells)

    def rate_per_step(self, rate_metric: str) -> float | None:
        """The factor from throughput to `rate_metric`, if the same one holds for every cell."""
        factors = []
        for cell in self.cells:
            steps, rate = cell.metrics.get("throughput"), cell.metrics.get(rate_metric)
            if steps is None and rate is None:
                continue
            if steps is None or rate is None or steps.median <= 0 or rate.median <= 0:
                return None
            factors.append(rate.median / steps.median)
        # Half a percent is about a pixel on a chart.
        return factors[0] if factors and math.isclose(min(factors), max(factors), rel_tol=0.005) else None


def find_sweeps(cells: list[Cell]) -> list[Sweep]:
    """The sweeps that have something to draw: a measurement or a failure."""
    # Drivers may disagree on a device's model; the first to name it in a run wins.
    models: dict[tuple[int, Place], str] = {}
    groups: dict[tuple[str, tuple[tuple[str, str], ...], str], list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.processes:
            model = models.setdefault((cell.run, _place(cell)), cell.device.model or cell.device.id)
            others = tuple(sorted(axis for axis in cell.axes.items() if axis[0] != "processes"))
            groups[cell.scenario, others, model].append(cell)

    series = list(dict.fromkeys(cell.series for cell in cells))
    sweeps = [
        Sweep(scenario, dict(others), model, _lines(chart, series))
        for (scenario, others, model), group in groups.items()
        for chart in _split_by_device(group)
    ]
    return [
        sweep
        for sweep in sweeps
        if sweep.has("throughput")
        or sweep.has("latency_p99_ms")
        or sweep.rate_metrics
        or any(cell.failed for cell in sweep.cells)
    ]


def _place(cell: Cell) -> Place:
    return cell.host, cell.device.id


def _split_by_device(cells: list[Cell]) -> list[list[Cell]]:
    """Gives each device of a run its own chart. Across runs a device joins itself, else any of its model."""
    runs: dict[int, dict[Place, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        runs[cell.run][_place(cell)].append(cell)

    charts: dict[int, list[Cell]] = defaultdict(list)
    chart_of: dict[Place, int] = {}
    for devices in runs.values():
        free = list(range(max(len(charts), len(devices))))
        for place in sorted(devices, key=lambda place: (place not in chart_of, place)):
            if chart_of.get(place) not in free:
                chart_of[place] = free[0]
            free.remove(chart_of[place])
            charts[chart_of[place]] += devices[place]
    return list(charts.values())


def _lines(cells: list[Cell], series_order: list[str]) -> list[Line]:
    points: dict[tuple[int, bool], list[tuple[int, Cell]]] = defaultdict(list)
    for cell in cells:
        if cell.processes:
            points[series_order.index(cell.series), cell.emulated].append((cell.processes, cell))
    return [
        Line(series_order[index], emulated, sorted(points[index, emulated], key=lambda point: point[0]))
        for index, emulated in sorted(points)
    ]
