"""The lines of the charts against process count."""

import math
from dataclasses import dataclass

from .groups import Group, find_groups, group_by
from .model import Ceiling, Cell, Model


@dataclass(frozen=True)
class Line:
    """One series on one device, by process count."""

    series: str
    emulated: bool
    points: list[tuple[int, Cell]]

    @property
    def ceiling(self) -> Ceiling | None:
        return self.points[0][1].ceiling

    @property
    def best(self) -> Cell | None:
        return next((cell for _, cell in self.points if cell.best_by), None)


@dataclass(frozen=True)
class Sweep(Group):
    """Cells that differ only in series and process count."""

    lines: list[Line]

    @property
    def process_counts(self) -> list[int]:
        return sorted({processes for line in self.lines for processes, _ in line.points})

    @property
    def rate_metrics(self) -> list[str]:
        """The measured metrics that give throughput in the workload's own unit."""
        names = {cell.rate_metric for cell in self.cells if cell.rate_metric in cell.metrics}
        return sorted(names - {"throughput"})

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


def find_sweeps(model: Model) -> list[Sweep]:
    """The sweeps that have a measurement to draw, or a failure that no section of the scenario shows."""
    cells = model.cells
    series = list(dict.fromkeys(cell.series for cell in cells))
    sweeps = [
        Sweep(group.scenario, group.axes, group.device_model, group.cells, _lines(group.cells, series))
        for group in find_groups([cell for cell in cells if cell.processes], ("processes",))
    ]
    return [
        sweep
        for sweep in sweeps
        if sweep.summaries("throughput")
        or sweep.summaries("latency_p99_ms")
        or sweep.rate_metrics
        or (not model.layout(sweep.scenario).sections and any(cell.failed for cell in sweep.cells))
    ]


def _lines(cells: list[Cell], series_order: list[str]) -> list[Line]:
    ordered = sorted(cells, key=lambda cell: (series_order.index(cell.series), cell.emulated, cell.processes))
    lines = group_by(ordered, lambda cell: (cell.series, cell.emulated))
    return [Line(*key, [(cell.processes, cell) for cell in own]) for key, own in lines.items()]
