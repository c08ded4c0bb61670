"""A metric's value in words, the same in every chart and table."""

import re
from collections.abc import Iterator

from .model import Cell, Comparison, Metric, Model, Summary
from .text import number, short_number

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def amount(value: float | None, metric: Metric, lower_bound: bool = False) -> str:
    text = short_number(value, 5) if metric.format == "count" else number(value)
    return f"at least {text}" if lower_bound and value is not None else text


def ceiling(processes: float, lower_bound: bool) -> str:
    return amount(processes, Metric("processes", format="count"), lower_bound)


def admission(summary: Summary) -> str:
    values = {summary.low, summary.median, summary.high} - {None}
    return "admitted" if values == {1} else "refused" if values == {0} else "varied"


def median(summary: Summary, metric: Metric) -> str:
    if metric.format == "admission":
        return admission(summary)
    return amount(summary.median, metric, summary.lower_bound)


def spread(summary: Summary, metric: Metric) -> str:
    """The model does not say which trials were lower bounds, so either end may be one."""
    if summary.low is None or summary.high is None:
        return ""
    if metric.format == "admission":
        return "refused and admitted" if admission(summary) == "varied" else admission(summary)
    ends = (amount(end, metric, summary.lower_bound) for end in (summary.low, summary.high))
    return " – ".join(dict.fromkeys(ends))


def details(cell: Cell, lines: list[str], model: Model, ranged: bool = False) -> Iterator[str]:
    """Fills in each of a section's detail lines whose metrics and facts the cell has."""

    def value(match: re.Match[str]) -> str:
        name = match[1]
        if name in cell.facts:
            return cell.facts[name]
        return (spread if ranged else median)(cell.metrics[name], model.metric(name))

    for line in lines:
        if all(name in cell.facts or name in cell.metrics for name in PLACEHOLDER.findall(line)):
            yield PLACEHOLDER.sub(value, line)


def ratio_bound(row: Comparison) -> str:
    """What goes before a ratio of which one side is only a lower bound."""
    return "at most " if row.baseline_lower_bound else "at least " if row.candidate_lower_bound else ""
