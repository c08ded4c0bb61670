"""The scenarios that try one piece of work in many ways: a row for each way, and a column for each series."""

from dataclasses import dataclass

from .groups import Group, find_groups, split_by_axes
from .model import Axes, Basis, Cell


@dataclass(frozen=True)
class Kind:
    scenario: str
    title: str
    about: str
    by: tuple[str, ...]
    metric: str
    unit: str  # if empty, the cell's own
    facts: tuple[str, ...]
    beside: tuple[tuple[str, str], ...] = ()  # further metrics or facts of each cell, and how to write them


KINDS = (
    Kind(
        "mpi",
        "MPI",
        "The same checked work in processes linked to each MPI, and to none.",
        ("mpi", "order", "ranks"),
        "throughput",
        "steps/s",
        ("mpi_version",),
    ),
    Kind(
        "gl-interop",
        "OpenGL interop",
        "Frames that OpenCL computes and OpenGL reads and checks.",
        ("path", "enforce", "display", "order", "sync", "extra_flushes", "finish_around_acquire"),
        "throughput",
        "frames/s",
        ("gl_renderer", "gl_version", "unlisted_extension"),
    ),
    Kind(
        "service",
        "Batch and init systems",
        "What a job meets in each environment, and its time to a first checked result.",
        ("environment", "cache"),
        "startup_s",
        "s",
        ("login_user",),
    ),
    Kind(
        "micro",
        "Microbenchmarks",
        "Each is checked, and in the best kernel shape that a brief search found.",
        ("benchmark", "memory", "contended", "size_kib", "width", "chains", "work_group"),
        "value",
        "",
        (),
        (
            ("percent_of_limit", "{}% of the hardware's limit"),
            ("buffer_mib", "{} MiB"),
            ("shape", "{}"),
            ("standard_value", "{} in the standard shape"),
        ),
    ),
    Kind(
        "cache",
        "Kernel cache",
        "A cache that is filled at once, damaged or inherited, and the next start-up on it.",
        ("stress", "processes"),
        "startup_s",
        "s",
        (),
        (("other_driver", "left by {}"),),
    ),
    Kind(
        "fork",
        "Fork",
        "OpenCL in a forked child, and in its parent afterwards.",
        ("after", "child"),
        "",
        "",
        (),
    ),
    Kind(
        "threads",
        "Threads",
        "Threads that start at once and share what the specification lets them.",
        ("shared", "threads"),
        "throughput",
        "launches/s",
        (),
    ),
    Kind(
        "exit",
        "Exit",
        "Processes that call exit() while the driver is busy, or after it.",
        ("during", "linger_ms", "exits"),
        "",
        "",
        (),
        (("busy_exits", "{} exits found it busy"),),
    ),
    Kind(
        "soak",
        "Soak",
        "One thing is made, used and released in a loop. Growth is over the second half.",
        ("cycle", "cycles"),
        "throughput",
        "cycles/s",
        (),
        (
            ("heap_per_cycle", "heap: {} B a cycle"),
            ("device_per_cycle", "device: {} B a cycle"),
            ("least_leak", "would see {} B a cycle"),
        ),
    ),
    Kind(
        "host",
        "The host program",
        "What using a driver does to the program that uses it.",
        ("check",),
        "",
        "",
        (),
        (("other_driver", "beside {}"),),
    ),
)


@dataclass(frozen=True)
class VariantTable:
    group: Group
    series: list[str]
    rows: list[tuple[Axes, list[Cell]]]  # with only the axes that differ between rows
    facts: list[tuple[str, str]]

    @staticmethod
    def basis_of(cells: list[Cell]) -> Basis | None:
        """A cell that failed before anything was done to it counts as promised, unlike its row."""
        return min((cell.basis for cell in cells if cell.basis), key=lambda b: b.promised, default=None)

    @property
    def bases(self) -> list[Basis]:
        return list(dict.fromkeys(filter(None, (self.basis_of(cells) for _, cells in self.rows))))


def find_variants(cells: list[Cell]) -> list[tuple[Kind, list[VariantTable]]]:
    """Only the kinds that the cells have."""
    sections = [
        (kind, find_groups([cell for cell in cells if cell.scenario == kind.scenario], kind.by))
        for kind in KINDS
    ]
    return [(kind, [_table(kind, group) for group in groups]) for kind, groups in sections if groups]


def _all_have(axis: str, group: Group) -> bool:
    return all(axis in cell.axes for cell in group.cells)


def _values_of(axis: str, group: Group) -> set[str]:
    return {cell.axes[axis] for cell in group.cells if axis in cell.axes}


def _table(kind: Kind, group: Group) -> VariantTable:
    first = group.cells[0].axes
    varying = tuple(name for name in kind.by if len(_values_of(name, group)) > 1)
    varying = varying or kind.by[:1]
    shared = {name: value for name, value in first.items() if name not in varying and _all_have(name, group)}
    facts = [(name, cell.facts[name]) for name in kind.facts for cell in group.cells if name in cell.facts]
    return VariantTable(
        Group(group.scenario, shared, group.device_model, group.cells),
        list(dict.fromkeys(cell.series for cell in group.cells)),
        split_by_axes(group.cells, varying),
        list(dict.fromkeys(facts)),
    )
