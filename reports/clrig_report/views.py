"""The parts of the model that sum up its cells: the summary, the overview, a history and a sizing."""

from dataclasses import dataclass
from typing import Annotated

from .decoder import Key, Required


@dataclass(frozen=True)
class Point:
    """A finding in words. Only those of a history have `state` and `tone`."""

    lead: str
    detail: str
    section: str
    emulated: bool
    known: str
    state: str
    tone: str


@dataclass(frozen=True)
class PointList:
    title: str
    tone: str
    points: list[Point]
    more: int


@dataclass(frozen=True)
class Answer:
    """The summary at the top. It counts all the trials, even where the page lists only some."""

    tone: Required[str]
    headline: Required[list[str]]
    devices: str
    drivers: str
    cells: int
    trials: int
    emulation: str
    cautions: list[str]
    lists: list[PointList]


@dataclass(frozen=True)
class Omission:
    """What a section leaves out, and the command or file that has it."""

    section: str
    text: str
    rest: str


@dataclass(frozen=True)
class Column:
    series: str
    version: str
    baseline: bool


@dataclass(frozen=True)
class Tag:
    kind: str
    text: str


@dataclass(frozen=True)
class Square:
    marks: list[Tag]  # the worst first
    remarks: list[str]
    emulated: bool


@dataclass(frozen=True)
class GridRow:
    scenario: str
    work: str
    help: str
    squares: list[Square]


@dataclass(frozen=True)
class Grid:
    """Scenarios by driver version, on one device model."""

    device: str
    columns: list[Column]
    rows: list[GridRow]


@dataclass(frozen=True)
class Reading:
    """One run in a series."""

    day: str
    value: float
    lower_bound: bool
    emulated: bool
    driver: str


@dataclass(frozen=True)
class Step:
    index: int  # of the first reading after it
    verdict: str
    confirmed: bool


@dataclass(frozen=True)
class TimeSeries:
    """One series of a history. `readings` are the newest of its `runs`."""

    title: str
    device: str
    metric: str
    unit: str
    better: str
    runs: int
    readings: Annotated[list[Reading], Key("points")]
    steps: list[Step]


@dataclass(frozen=True)
class History:
    folder: str  # empty if the runs were named one by one
    answer: str
    totals: str
    events: list[Point]
    series: list[TimeSeries]
    notes: list[str]


@dataclass(frozen=True)
class Fit:
    """The demand, served with one number of processes on each device."""

    processes: int
    capacity: float | None
    devices: Annotated[int | None, Key("devices_serving")]
    load: float | None
    predicted_p99_ms: float | None
    measured_p99_ms: float | None
    basis: str
    rejected: str


@dataclass(frozen=True)
class Setup:
    title: str
    emulated: bool
    chosen: int  # processes, or 0 if it cannot serve the demand
    devices: str  # a number or a range, or empty if it cannot serve the demand
    workers: str
    cost_per_hour: float | None
    counts: list[Fit]
    remarks: list[str]
    warnings: list[str]
    confirm: str
    confirm_host: str


@dataclass(frozen=True)
class Sizing:
    question: str
    answer: list[str]
    unit: str
    notes: list[str]
    setups: list[Setup]


@dataclass(frozen=True)
class SharingRow:
    mode: str
    workers: int
    rate: float
    p99_ms: float | None
    host_memory_mib: float | None
    device_memory_mib: float | None
    joules_per_step: float | None
    lost_in_a_crash: int


@dataclass(frozen=True)
class SharingRanking:
    """The ways of sharing one model of device for one kind of work, the fastest first."""

    title: str
    unit: str
    emulated: bool
    rows: list[SharingRow]
    advice: str
