"""Puts the charts and tables into the templates."""

from collections.abc import Mapping
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from . import amounts, tables, text
from .bars import draw_bars
from .charts import draw_chart
from .fleet import peer_figures
from .groups import Group, find_groups, split_by_axes
from .headline import summarise
from .matrix import find_matrices
from .model import Axes, Cell, Metric, Model, is_failure
from .notices import find_notices
from .styles import Style, assign_styles
from .svg import drawing, inline_svg
from .sweeps import Sweep, find_sweeps
from .variants import find_variants


@dataclass(frozen=True)
class Panel:
    title: str
    metric: Metric
    second_axis: tuple[Metric, float] | None = None


@dataclass(frozen=True)
class BarFigure:
    """A chart of one metric, and the rows of the table that goes with it."""

    group: Group
    rows: list[tuple[Axes, list[Cell]]]
    chart: Markup


@dataclass(frozen=True)
class BarSection:
    scenario: str
    by: tuple[str, ...]
    title: str
    metric: str


CEILINGS = BarSection("ceiling", ("start",), "Most processes at once", "max_processes")
RECOVERY = BarSection("kill-restart", ("at", "signal"), "Recovery time", "recovery_s")


def render(model: Model) -> str:
    sweeps = find_sweeps(model.cells)
    charted = {line.series for sweep in sweeps for line in sweep.lines}
    charted |= {
        cell.series for cell in model.cells if cell.scenario in (CEILINGS.scenario, RECOVERY.scenario)
    }
    styles = assign_styles(cell.series for cell in model.cells if cell.series in charted)
    template = _environment().get_template("report.html")
    return template.render(
        model=model,
        headline=summarise(model),
        figures=[(sweep, _charts(model, sweep, styles, index)) for index, sweep in enumerate(sweeps)],
        peer_figures=peer_figures(model.fleet),
        notices=find_notices(model),
        ceilings=_bar_figures(model, CEILINGS, styles),
        matrices=find_matrices(model.cells),
        admissions=tables.SCENARIO_COLUMNS["compute-mode"],
        recoveries=_bar_figures(model, RECOVERY, styles),
        variants=find_variants(model.cells),
        cell_tables=tables.cell_tables(model.cells),
    )


def _panels(model: Model, sweep: Sweep) -> list[Panel]:
    """The workload's own unit is a second axis where one factor converts to it, else a chart of its own."""
    throughput = model.metric("throughput")
    rates = [model.metric(name) for name in sweep.rate_metrics]
    if len(rates) == 1 and (factor := sweep.rate_per_step(rates[0].name)):
        panels = [Panel("Throughput", throughput, (rates[0], factor))]
    else:
        panels = [Panel("Throughput", throughput), *(Panel("Workload rate", rate) for rate in rates)]
    if sweep.has("latency_p99_ms"):
        panels.insert(1, Panel("p99 latency", model.metric("latency_p99_ms")))
    return panels


def _charts(model: Model, sweep: Sweep, styles: Mapping[str, Style], index: int) -> list[Markup]:
    charts = []
    for position, panel in enumerate(_panels(model, sweep)):
        with drawing(f"{index}.{position}"):
            figure = draw_chart(sweep, panel.title, panel.metric, styles, panel.second_axis)
            charts.append(inline_svg(figure, f"{panel.title} against process count"))
    return charts


def _bar_figures(model: Model, section: BarSection, styles: Mapping[str, Style]) -> list[BarFigure]:
    cells = [cell for cell in model.cells if cell.scenario == section.scenario]
    figures = []
    for index, group in enumerate(find_groups(cells, section.by)):
        rows = split_by_axes(group.cells, section.by)
        with drawing(f"{section.scenario}.{index}"):
            figure = draw_bars(rows, section.title, model.metric(section.metric), styles, group.emulation)
            chart = inline_svg(figure, f"{section.title} by {' and '.join(section.by)}")
        figures.append(BarFigure(group, rows, chart))
    return figures


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("clrig_report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        number=text.number,
        short_number=text.short_number,
        percent=text.percent,
        ratio=text.ratio,
        counted=text.counted,
        settings=text.settings,
        amount=amounts.amount,
        median=amounts.median,
        spread=amounts.spread,
        filled_columns=tables.filled_columns,
        distinct_sittings=tables.distinct_sittings,
    )
    environment.tests.update(failure=is_failure)
    return environment
