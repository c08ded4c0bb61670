#!/usr/bin/env python3
"""What clrig itself costs: a worker's launch rate beside a bare loop's, and the waiting harness's CPU."""

import argparse
import ctypes
import math
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from subject import Subject, output_of


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise OSError(f"process {pid} has gone")
    return time.clock_gettime(clock.value)


def children_of(pid: int) -> list[int]:
    return [int(word) for word in output_of(["pgrep", "-P", str(pid)]).split()]


class Contest(Subject):
    def worker_rate(self, seconds: float, threads: int) -> float:
        sharing = "queues" if threads > 1 else "processes"
        return self.throughput(workload="launch", seconds=seconds, processes=threads, sharing=sharing)

    def bare_rate(self, seconds: float, threads: int) -> float:
        # In a session of its own, as a worker is, since the scheduler shares time between sessions first.
        program = self.prefix / "libexec/clrig/clrig-bare-launch"
        command = ["setsid", "--wait", str(program), str(seconds), str(threads)]
        rate, device = output_of(command, self.pinned).rstrip("\n").split(" ", 1)
        if device != self.device["name"]:
            raise SystemExit(f"the bare loop ran on {device}, not on {self.device['name']}")
        return float(rate)

    def waiting_share(self, processes: int) -> float:
        """Of one core: clrig and its supervisors, over five seconds within a window."""
        command, _ = self.contention(workload="launch", seconds=12, processes=processes)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(6)
            harness = [run.pid, *children_of(run.pid)]
            began, before = time.monotonic(), sum(map(cpu_seconds, harness))
            time.sleep(5)
            share = (sum(map(cpu_seconds, harness)) - before) / (time.monotonic() - began)
        if run.returncode != 0:
            raise subprocess.CalledProcessError(run.returncode, command)
        return share


def compare_rates(contest: Contest, pairs: int, seconds: float, threads: int) -> None:
    worker: list[float] = []
    bare: list[float] = []
    sides = [(worker, contest.worker_rate), (bare, contest.bare_rate)]
    for _ in range(pairs):
        for rates, measure in random.sample(sides, 2):
            rates.append(measure(seconds, threads))
    logs = [math.log(ours / theirs) for ours, theirs in zip(worker, bare, strict=True)]
    mean, reach = statistics.fmean(logs), 1.96 * statistics.stdev(logs) / math.sqrt(pairs)
    print(f"launches/s, median of {pairs}: worker {statistics.median(worker):.0f}", end="")
    print(f", bare loop {statistics.median(bare):.0f}")
    print(f"worker / bare loop: {math.exp(mean):.4f}", end="")
    print(f" (95% interval {math.exp(mean - reach):.4f} to {math.exp(mean + reach):.4f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build"), help="a build or installed folder")
    parser.add_argument("--driver", default="pocl")
    parser.add_argument("--pairs", type=int, default=100, help="each in random order; 30 or more")
    parser.add_argument("--seconds", type=float, default=0.25, help="of each side of a pair")
    parser.add_argument("--threads", type=int, default=1, help="with a queue each on one context")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(options.prefix, options.driver, Path(scratch))
        print(contest.title)
        compare_rates(contest, options.pairs, options.seconds, options.threads)
        for processes in (1, 8):
            print(f"harness waiting on {processes}: {contest.waiting_share(processes):.3%} of a core")


if __name__ == "__main__":
    main()
