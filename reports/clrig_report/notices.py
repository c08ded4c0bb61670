"""The headline's cautions, each said once. A run's shortfall replaces whatever only repeats it."""

from dataclasses import dataclass

from .model import Model, Run


@dataclass(frozen=True)
class Notices:
    shortfalls: list[Run]
    gaps: list[str]
    incomplete: list[Run]
    nothing_measured: bool
    outcomes: list[str]  # those that occurred and say nothing about the driver
    notes: list[str]


def find_notices(model: Model) -> Notices:
    """A shortfall gives only a run's first reason, so it replaces a notice only if its words match."""
    short = [run for run in model.runs if run.shortfall]
    repeats = {f"{run.path} is incomplete: {run.shortfall}" for run in short}
    gaps, notes = (model.analysis.gaps, model.analysis.notes) if model.analysis else ([], [])
    nothing_ran = bool(model.runs) and all(run.shortfall == "nothing could run" for run in model.runs)
    return Notices(
        shortfalls=short,
        gaps=[gap for gap in gaps if gap not in repeats],
        incomplete=[
            run
            for run in model.runs
            if run.recorded < run.planned and f"{run.recorded} of {run.planned}" not in run.shortfall
        ],
        nothing_measured=not nothing_ran and not any(cell.passed or cell.failed for cell in model.cells),
        outcomes=[name for name in ("harness-error", "unsupported") if _is_unsaid(model, name)],
        notes=[note for note in notes if note not in repeats],
    )


def _is_unsaid(model: Model, outcome: str) -> bool:
    said = {index for index, run in enumerate(model.runs) if outcome in run.shortfall}
    return any(outcome in cell.outcomes and cell.run not in said for cell in model.cells)
