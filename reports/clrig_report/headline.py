"""The counts at the top of the report, and the rows that they count."""

from collections import Counter
from dataclasses import dataclass

from .model import VERDICTS, Comparison, Failure, Model, is_failure


@dataclass(frozen=True)
class Headline:
    comparisons: list[Comparison]  # by verdict, worse first
    hidden_comparisons: int
    verdicts: dict[str, int]
    trials: int
    failed_trials: int
    outcomes: Counter[str]
    failures: list[Failure]
    not_run: list[Failure]  # these say nothing about the driver
    emulated: bool

    @property
    def failures_by_basis(self) -> dict[str, list[Failure]]:
        """By heading: first those that have none, then the promised."""
        sections: dict[str, list[Failure]] = {}
        for failure in sorted(self.failures, key=lambda f: 1 + (not f.basis.promised) if f.basis else 0):
            sections.setdefault(failure.basis.heading if failure.basis else "", []).append(failure)
        return sections


def summarise(model: Model) -> Headline:
    rows = model.analysis.comparisons if model.analysis else []
    shown = sorted((row for row in rows if not _never_failed(row)), key=lambda r: VERDICTS.index(r.verdict))
    outcomes: Counter[str] = Counter()
    for cell in model.cells:
        outcomes.update(cell.outcomes)
    return Headline(
        comparisons=shown,
        hidden_comparisons=len(rows) - len(shown),
        verdicts={verdict: sum(row.verdict == verdict for row in shown) for verdict in VERDICTS},
        trials=sum(cell.trials for cell in model.cells),
        failed_trials=sum(cell.failed for cell in model.cells),
        outcomes=outcomes,
        failures=[failure for failure in model.failures if is_failure(failure.outcome)],
        not_run=[failure for failure in model.failures if not is_failure(failure.outcome)],
        emulated=any(cell.emulated for cell in model.cells)
        or any(failure.emulated for failure in model.failures)
        or any(row.emulated for row in shown),
    )


def _never_failed(row: Comparison) -> bool:
    return row.metric == "failure_rate" and row.baseline_value == 0 and row.candidate_value == 0
