"""Which sides of a comparison are lower bounds. Only the cells say so."""

from .model import Cell, Comparison


def bounded_sides(row: Comparison, cells: list[Cell]) -> tuple[bool, bool]:
    """For the baseline and the candidate. Where several cells fit a side, one bound makes it a bound."""
    last_run = max((cell.run for cell in cells), default=0)
    cells = [c for c in cells if row.metric in c.metrics and (c.scenario, c.axes) == (row.scenario, row.axes)]
    candidates = [cell for cell in cells if cell.run == last_run]
    baselines = [cell for cell in cells if cell.run != last_run] or candidates
    return (
        _is_bound(row, baselines, row.baseline, row.baseline_value),
        _is_bound(row, candidates, row.candidate, row.candidate_value),
    )


def _is_bound(row: Comparison, cells: list[Cell], driver: str, value: float | None) -> bool:
    fitting = [cell for cell in cells if cell.driver == driver and cell.metrics[row.metric].median == value]
    # A baseline from another run may have been measured on another device.
    fitting = [cell for cell in fitting if cell.device.id == row.device.id] or fitting
    return any(cell.metrics[row.metric].lower_bound for cell in fitting)
