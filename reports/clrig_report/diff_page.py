"""Usage: python3 -m clrig_report.diff_page MODEL.json OUT.html

Draws the report of `clrig diff`. harness/report/diff_text.cpp makes the model.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from .decoder import Multiline, read
from .templating import environment


@dataclass(frozen=True)
class WrongValue:
    element: int
    lane: int
    expected: str
    found: str


@dataclass(frozen=True)
class Lane:
    offset: int


@dataclass(frozen=True)
class Layout:
    lanes: list[Lane]


@dataclass(frozen=True)
class Mismatch:
    layout: Layout
    wrong_count: int
    value_count: int
    first: list[WrongValue]
    # The share of wrong values in each cell of a grid that covers the memory row by row.
    columns: int
    shares: list[float]

    @property
    def rows(self) -> int:
        return -(-len(self.shares) // self.columns)


@dataclass(frozen=True)
class Finding:
    title: str
    message: str
    notes: list[str]
    reproducer: str
    mismatch: Mismatch | None
    output: Multiline
    source: Multiline
    is_source_cut: bool


@dataclass(frozen=True)
class Diff:
    verdict: str
    tone: str
    scope: str
    good: str
    bad: str
    emulated: bool
    findings: list[Finding]
    undecided: list[str]
    notes: list[str]


def main(source: Path, out: Path) -> None:
    page = environment().get_template("diff.html").render(diff=read(Diff, source))
    out.touch(0o600)
    out.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
