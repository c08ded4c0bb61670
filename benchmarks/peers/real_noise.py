#!/usr/bin/env python3
"""Counts compare's false alarms and misses on this machine's own noise, with clrig's defaults.

A driver is compared with itself under another name, and then with a copy whose kernels are held back.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from subject import Subject


@dataclass(frozen=True)
class Result:
    status: int
    verdicts: Counter[str]
    # Of one process of fma.
    throughput: float
    ratio: float
    verdict: str
    seconds_a_run: float


def compare(subject: Subject, candidate: str, plan: list[str], *, separate: bool) -> Result:
    groups = [["subject"], [candidate]] if separate else [["subject", candidate]]
    runs = [subject.new_folder() for _ in groups]
    began = time.monotonic()
    for drivers, out in zip(groups, runs, strict=True):
        flags = [f"--driver={name}" for name in drivers] + [f"--device={subject.device['id']}.0"]
        subprocess.run(
            [subject.clrig, "run", *plan, *flags, "--no-report", f"--out={out}"],
            check=False,
            capture_output=True,
        )
    seconds = (time.monotonic() - began) / len(runs)
    answer = subprocess.run([subject.clrig, "compare", *runs, "--json"], check=False, stdout=subprocess.PIPE)
    rows = json.loads(answer.stdout)["comparisons"]
    rows = [row for row in rows if row["metric"] in ("throughput", "latency_p99_ms")]
    speed = next(row for row in rows if row["metric"] == "throughput" and row["axes"]["workload"] == "fma")
    verdicts = Counter(row["verdict"] for row in rows)
    return Result(
        answer.returncode, verdicts, speed["baseline_value"], speed["ratio"], speed["verdict"], seconds
    )


def summarise(title: str, results: list[Result]) -> None:
    verdicts = sum((result.verdicts for result in results), Counter[str]())
    ratios = [result.ratio for result in results]
    seconds = [result.seconds_a_run for result in results]
    print(f"{title}: exit statuses {dict(Counter(result.status for result in results))}")
    print(f"  all verdicts: {dict(verdicts)}")
    print(f"  fma: {dict(Counter(result.verdict for result in results))}")
    print(f"  its ratios: {min(ratios):.3f} to {max(ratios):.3f}")
    print(f"  a run took {min(seconds):.0f} to {max(seconds):.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", required=True)
    parser.add_argument("--prefix", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--separate", action="store_true", help="give each side a run of its own")
    parser.add_argument("--equal", type=int, default=15, help="comparisons with itself")
    parser.add_argument("--slowed", type=int, default=5, help="comparisons with the slower copy")
    parser.add_argument("--speed", type=float, default=0.5, help="of that copy, for one process of fma")
    parser.add_argument("--keep", type=Path, help="a folder to leave the runs in")
    parser.add_argument(
        "plan", nargs="*", default=["default"], help="after --, a plan and flags of clrig run"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        subject = Subject(options.prefix, options.driver, options.keep or Path(scratch))
        print(subject.title)
        subject.add("twin")
        equal = [
            compare(subject, "twin", options.plan, separate=options.separate) for _ in range(options.equal)
        ]
        summarise("With itself", equal)

        # A step is one kernel.
        delay_us = (1 / options.speed - 1) * 1e6 / statistics.median(result.throughput for result in equal)
        subject.add("slower", f"--inject=clEnqueueNDRangeKernel:spin={delay_us:.0f}us")
        slowed = [
            compare(subject, "slower", options.plan, separate=options.separate) for _ in range(options.slowed)
        ]
        if slowed:
            summarise(f"At {options.speed:g} of the speed", slowed)


if __name__ == "__main__":
    main()
