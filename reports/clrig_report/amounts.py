"""A metric's value in words, the same in every chart and table."""

from .model import Comparison, Summary
from .text import number, short_number

COUNTS = ("max_processes", "started_together", "held_together", "restarts_refused")
# These are 1 or 0 in each trial, so a median would hide a disagreement.
ADMISSIONS = ("first_admitted", "same_device_admitted", "other_device_admitted", "successor_admitted")


def amount(value: float | None, metric: str, lower_bound: bool = False) -> str:
    text = short_number(value, 5) if metric in COUNTS else number(value)
    return f"at least {text}" if lower_bound and value is not None else text


def admission(summary: Summary) -> str:
    values = {summary.low, summary.median, summary.high} - {None}
    return "admitted" if values == {1} else "refused" if values == {0} else "varied"


def median(summary: Summary, metric: str) -> str:
    if metric in ADMISSIONS:
        return admission(summary)
    return amount(summary.median, metric, summary.lower_bound)


def spread(summary: Summary, metric: str) -> str:
    """The model does not say which trials were lower bounds, so either end may be one."""
    if summary.low is None or summary.high is None:
        return ""
    if metric in ADMISSIONS:
        return "refused and admitted" if admission(summary) == "varied" else admission(summary)
    ends = (amount(end, metric, summary.lower_bound) for end in (summary.low, summary.high))
    return " – ".join(dict.fromkeys(ends))


def ratio_bound(row: Comparison) -> str:
    """What goes before a ratio of which one side is only a lower bound."""
    return "at most " if row.baseline_lower_bound else "at least " if row.candidate_lower_bound else ""
