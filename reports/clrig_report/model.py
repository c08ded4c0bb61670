"""The report model, typed. Its strings are printable, but not escaped for any markup."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal

from .decoder import AnyAsText, Key, Multiline, Required
from .layouts import Layout
from .views import Answer, Grid, History, Omission, SharingRanking, Sizing

Axes = dict[str, AnyAsText]


def is_failure(outcome: str) -> bool:
    """False for a pass and for the two outcomes that say nothing about the driver."""
    return outcome not in ("pass", "unsupported", "harness-error")


@dataclass(frozen=True)
class Device:
    id: str
    model: str


@dataclass(frozen=True)
class Metric:
    name: Required[str]
    unit: str = ""
    better: str = "neither"
    help: str = ""
    format: str = ""  # "count" or "admission", if a scenario's layout says so


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


@dataclass(frozen=True)
class Summary:
    """One metric over a cell's trials."""

    median: float
    low: Annotated[float | None, Key("min")]
    high: Annotated[float | None, Key("max")]
    n: int | None
    lower_bound: bool  # in at least one trial, so the true value may be higher
    interval: Interval | None  # of the median, if there were enough trials


@dataclass(frozen=True)
class Ceiling:
    """The most processes that the device of a curve held under its driver."""

    processes: float
    lower_bound: bool
    other_work: str  # what it was measured with, if that is not the curve's work


@dataclass(frozen=True)
class Observation:
    """What `count` passing trials observed. The message is that of the first."""

    result: str
    message: str
    call: str
    code: int | None
    code_name: str
    resource: str
    count: int


@dataclass(frozen=True)
class Basis:
    """Whether the specification promises what a trial asks for, or programs merely rely on it."""

    kind: str
    why: str

    @property
    def promised(self) -> bool:
        return self.kind == "promised"

    @property
    def heading(self) -> str:
        return "Promised by the specification" if self.promised else "Relied on, but not promised"


@dataclass(frozen=True)
class Cell:
    run: int
    series: Required[str]
    driver_version: Annotated[str, Key("driver.version")]
    scenario: Required[str]
    axes: Axes
    processes: Annotated[int, Key("axes.processes")]  # 0 if it has no such axis
    host: str
    device: Device
    device_count: int
    emulated: bool
    basis: Basis | None
    trials: int
    outcomes: dict[str, int]
    rate_metric: str
    metrics: dict[str, Summary]
    priority: int  # where not all cells get a chart, the highest do
    best_by: str  # if it has its curve's best process count, the metric that decided
    best_is_clear: bool  # the intervals rule out every other count
    ceiling: Ceiling | None
    observed: list[Observation]
    remarks: list[str]  # about its failures
    facts: dict[str, AnyAsText]
    warnings: list[str]

    def __post_init__(self) -> None:
        for name in [name for name, summary in self.metrics.items() if summary.n == 0]:
            del self.metrics[name]

    @property
    def passed(self) -> int:
        return self.outcomes.get("pass", 0)

    @property
    def failed(self) -> int:
        return sum(count for outcome, count in self.outcomes.items() if is_failure(outcome))


@dataclass(frozen=True)
class Comparison:
    scenario: Required[str]
    axes: Axes
    device: Device
    baseline: str
    candidate: str
    baseline_version: str
    candidate_version: str
    title: str
    sides: str  # "new against old"
    position: int  # in the order of the cells
    metric: Required[str]
    metric_title: str
    unit: str
    better: str
    baseline_value: float | None
    candidate_value: float | None
    ratio: float | None
    low: float | None
    high: float | None
    baseline_lower_bound: bool
    candidate_lower_bound: bool
    confidence: float | None
    verdict: Literal["worse", "better", "inconclusive", "same"]
    reason: str
    probably_worse: bool
    more_trials: int | None
    expected: str
    emulated: bool


@dataclass(frozen=True)
class Analysis:
    notes: list[str]
    findings: list[str]
    counts: dict[str, int]  # of all comparisons, by verdict
    never_failed: int  # comparisons of failure rates, which are not listed
    comparisons: list[Comparison]  # the worst first


@dataclass(frozen=True)
class VerdictSummary:
    """The verdict of verify or bisect."""

    verdict: Required[str]
    tone: str
    reason: str
    lines: list[str]
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]
    emulated: bool

    def filled_columns(self) -> set[int]:
        return {column for row in self.rows for column, text in enumerate(row) if text}


@dataclass(frozen=True)
class Occurrence:
    series: str
    driver: str
    scenario: str
    axes: Axes
    device: Device
    hosts: str  # in words; empty if the run has one
    count: int
    expected: str


@dataclass(frozen=True)
class ReproCommands:
    """Commands for a shell. Any may be empty."""

    setup_command_line: str
    run_command_line: str
    bundle_command_line: str
    notes: list[str]


@dataclass(frozen=True)
class FailureDetail:
    phase: str
    check: str
    call: str
    code: int | None
    code_name: str
    signal: int | None
    signal_name: str
    message: Multiline
    diagnosis: str
    output: Multiline


@dataclass(frozen=True)
class Failure:
    signature: Required[str]
    outcome: Required[str]
    count: int
    emulated: bool
    basis: Basis | None
    detail: Annotated[FailureDetail, Key("failure")]
    stacks: Multiline
    evidence: str
    where: list[Occurrence]
    places: int  # of which `where` may have only some
    repro: ReproCommands


@dataclass(frozen=True)
class Host:
    name: str
    os: str
    kernel: str
    cpu: str
    cores: int | None
    memory_mib: float | None


@dataclass(frozen=True)
class ListedDevice:
    """A device as one driver describes it."""

    id: str
    model: str
    name: str
    type: str
    vendor: str
    compute_units: int | None
    clock_mhz: float | None
    memory_mib: float | None


@dataclass(frozen=True)
class Gpu:
    """A GPU as its management library describes it."""

    id: str
    driver_version: str
    vbios: str
    compute_mode: str
    power_limit_w: float | None
    max_clock_mhz: float | None


@dataclass(frozen=True)
class Driver:
    name: str
    version: str
    platform: str
    library: str
    build_id: str
    loader: str
    env: dict[str, str]
    inject: list[str]
    emulated: bool
    outcome: str
    devices: list[ListedDevice]
    gpus: list[Gpu]


@dataclass(frozen=True)
class Sitting:
    """Two sittings are equal if they differ only in when they started."""

    started: str = field(compare=False)
    clrig_version: str
    host: Host
    drivers: list[Driver]


@dataclass(frozen=True)
class Run:
    path: str
    seed: int | None
    number: int  # from 1, or 0 if it is the only one
    planned: int
    recorded: int
    sittings: list[Sitting]


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str


@dataclass(frozen=True)
class Difference:
    what: str
    here: str
    peers: str


@dataclass(frozen=True)
class Outlier:
    """A node or a device that stands out from its peers."""

    host: str
    device: Device | None
    emulated: bool
    findings: list[Finding]
    differences: list[Difference]


@dataclass(frozen=True)
class PeerDevice:
    host: str
    rank: int  # from 1, for the slowest
    named: bool
    speed: float = math.nan


@dataclass(frozen=True)
class PeerGroup:
    """The devices of one model under one driver, by one metric."""

    model: str
    driver: str
    metric: str
    named_below: float | None
    emulated: bool
    members: list[PeerDevice]

    def __post_init__(self) -> None:
        self.members[:] = [member for member in self.members if not math.isnan(member.speed)]


@dataclass(frozen=True)
class Fleet:
    verdict: Required[str]
    summary: Required[str]
    named: list[Outlier]
    doubts: list[str]
    notes: list[str]
    groups: list[PeerGroup]


@dataclass(frozen=True)
class ChangedTest:
    name: str
    verdict: str
    words: str  # the verdict, as "began to fail"
    reason: str
    message: str
    expected: str
    title: str
    baseline_driver: str
    candidate_driver: str
    emulated: bool


@dataclass(frozen=True)
class Kernel:
    name: str
    launches: int


@dataclass(frozen=True)
class Build:
    call: str
    options: str
    code: int | None
    seconds: float | None  # None if the call never returned


@dataclass(frozen=True)
class Program:
    title: str
    series: str
    device: str
    emulated: bool
    kernel_count: int
    build_count: int
    kernels: list[Kernel]
    builds: list[Build]


@dataclass(frozen=True)
class Model:
    runs: Required[list[Run]]
    cells: Required[list[Cell]]
    answer: Required[Answer]
    most_charts: Required[int]
    clrig_version: str
    margin_percent: float
    confidence: float
    largest_page: int | None  # in bytes
    layouts: dict[str, Layout]  # by scenario
    metrics: list[Metric]
    overview: list[Grid]
    history: History | None
    sizing: Sizing | None
    sharing: list[SharingRanking]
    omissions: list[Omission]
    analysis: Annotated[Analysis | None, Key("comparison")]
    verdict_summary: VerdictSummary | None
    fleet: Fleet | None
    failures: list[Failure]
    test_changes: list[ChangedTest]
    programs: list[Program]

    @cached_property
    def _metrics_by_name(self) -> dict[str, Metric]:
        metrics = {metric.name: metric for metric in self.metrics}
        for layout in self.layouts.values():
            for name, metric_format in layout.metric_formats.items():
                metrics[name] = replace(metrics.get(name, Metric(name)), format=metric_format)
        return metrics

    def metric(self, name: str) -> Metric:
        return self._metrics_by_name.get(name, Metric(name))

    def layout(self, scenario: str) -> Layout:
        return self.layouts.get(scenario, Layout())

    def cells_of(self, scenario: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.scenario == scenario]

    def failures_in(self, cell: Cell) -> list[Failure]:
        """The failures in that cell. Their messages may come from another cell with the same signature."""
        if cell.passed == cell.trials:
            return []
        key = (cell.series, cell.scenario, cell.axes, cell.device)
        return [
            failure
            for failure in self.failures
            if failure.outcome in cell.outcomes
            and any((at.series, at.scenario, at.axes, at.device) == key for at in failure.where)
        ]
