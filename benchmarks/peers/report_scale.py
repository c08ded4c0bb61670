#!/usr/bin/env python3
"""Times `compare` and `report` on made-up runs of several shapes, and checks that both see a slowdown."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from fleet_scale import cost_of
from made_up_runs import LONG_STACKS, SHAPES, write_run


def measure(clrig: Path, run: Path, rounds: int) -> str:
    """The least CPU time of each, with its children's, since a busy host only ever adds to it."""
    output = run / "output"
    compares = [cost_of([clrig, "compare", run, "--json"], output, 1) for _ in range(rounds)]
    rows = json.loads(output.read_text())["comparisons"]
    worse = sum(row["verdict"] == "worse" for row in rows)
    if not any(row["verdict"] == "worse" and row["metric"] == "throughput" for row in rows):
        raise SystemExit("compare missed the planted slowdown")
    reports = [cost_of([clrig, "report", run], output, 0) for _ in range(rounds)]
    page = (run / "report.html").read_bytes()
    if f"<b>{worse:,}</b> worse".encode() not in page:
        raise SystemExit(f"the report does not count {worse} worse")
    seconds = (min(cost.cpu_s for cost in costs) for costs in (compares, reports))
    return " | ".join([*(f"{each:.2f}" for each in seconds), f"{len(page) / 1e6:.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--trials", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()

    print("| Made-up run | Trials | `compare`, CPU s | `report`, CPU s | Page, MB |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for shape in options.shape or SHAPES:
            for trials in options.trials:
                run = write_run(Path(scratch) / "run", SHAPES[shape](trials), LONG_STACKS.encode())
                costs = measure(options.prefix / "bin/clrig", run, options.rounds)
                print(f"| {shape} | {trials:,} | {costs} |", flush=True)
                shutil.rmtree(run)


if __name__ == "__main__":
    main()
