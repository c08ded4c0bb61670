#!/usr/bin/env python3
"""Times `merge`, `fleet` and `compare` on made-up fleets, and checks what they say. Needs 3 GB of disk."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from made_up_fleet import Fleet, host_name, write_parts

SPEEDS = {7: 0.5, 40: 0.8, 41: 0.8, 200: 0.2}
FAILURE_RATES = {99: 0.3}
NEW_SPEED = 0.9


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float


def cost_of(command: list[str | Path], output: Path, status: int) -> Cost:
    with output.open("w") as file:
        began = time.monotonic()
        process = subprocess.Popen(command, stdout=file)
        _, result, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - began
    process.returncode = os.waitstatus_to_exitcode(result)
    if process.returncode != status:
        raise SystemExit(f"clrig {command[1]}: exit status {process.returncode}, not {status}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def check_fleet(output: Path, nodes: int) -> None:
    named = {one["host"] for one in json.loads(output.read_text())["named"]}
    planted = {host_name(number) for number in (*SPEEDS, *FAILURE_RATES) if number < nodes}
    if named != planted:
        raise SystemExit(f"fleet named {sorted(named)}, and not {sorted(planted)}")


def check_comparison(output: Path) -> None:
    rows = [row for row in json.loads(output.read_text())["comparisons"] if row["metric"] == "throughput"]
    if {row["verdict"] for row in rows} != {"worse"}:
        raise SystemExit("compare missed the planted slowdown")


def one_round(clrig: Path, parts: list[Path], scratch: Path) -> dict[str, Cost]:
    whole, output = scratch / "whole", scratch / "output"
    costs = {"`merge`": cost_of([clrig, "merge", *parts, "--out", whole], output, 0)}
    for title, runs in (("`fleet`", [whole]), ("`fleet`, unmerged", parts)):
        costs[title] = cost_of([clrig, "fleet", *runs, "--json"], output, 1)
        check_fleet(output, len(parts))
    costs["`compare`"] = cost_of([clrig, "compare", whole, "--json"], output, 1)
    check_comparison(output)
    shutil.rmtree(whole)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--nodes", type=int, nargs="+", default=[250, 500, 1000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    fleet = Fleet(max(options.nodes), new_speed=NEW_SPEED, speeds=SPEEDS, failure_rates=FAILURE_RATES)

    print("| Nodes | Journal, MB | Command | Wall, s | CPU, s | Peak, MiB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        everything = write_parts(fleet, Path(scratch) / "parts")
        os.sync()
        for nodes in options.nodes:
            parts = everything[:nodes]
            size = sum((part / "trials.jsonl").stat().st_size for part in parts) / 1e6
            rounds = [
                one_round(options.prefix / "bin/clrig", parts, Path(scratch)) for _ in range(options.rounds)
            ]
            for title in rounds[0]:
                costs = [one[title] for one in rounds]
                wall = statistics.median(cost.wall_s for cost in costs)
                cpu = statistics.median(cost.cpu_s for cost in costs)
                peak = max(cost.peak_mib for cost in costs)
                print(f"| {nodes} | {size:.0f} | {title} | {wall:.2f} | {cpu:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
