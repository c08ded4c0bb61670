#!/usr/bin/env python3
"""What clrig itself costs: a worker's launch rate beside a bare loop's, and the waiting harness's CPU."""

import argparse
import ctypes
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise OSError(f"process {pid} has gone")
    return time.clock_gettime(clock.value)


def children_of(pid: int) -> list[int]:
    return [int(word) for word in output_of(["pgrep", "-P", str(pid)]).split()]


class Contest:
    def __init__(self, prefix: Path, driver: str, scratch: Path) -> None:
        self.prefix = prefix
        self.scratch = scratch
        self.clrig = str(prefix / "bin/clrig")
        listed = json.loads(output_of([self.clrig, "devices", "--json", "--driver", driver]))["drivers"][0]
        self.device = listed["devices"][0]
        self.version = listed["version"]

        # Both sides share one warm cache, and the bare loop is pinned to the driver as a worker is.
        os.environ["XDG_CONFIG_HOME"] = str(scratch)
        variables = {"POCL_CACHE_DIR": str(scratch), "CUDA_CACHE_PATH": str(scratch), **listed["env"]}
        flags = [f"--env={name}={value}" for name, value in variables.items()]
        output_of([self.clrig, "drivers", "add", "subject", listed["library"], *flags])
        (scratch / "subject.icd").write_text(listed["library"])
        pin = {"OCL_ICD_VENDORS": f"{scratch}/", "OCL_ICD_FILENAMES": listed["library"]}
        self.pinned = {**os.environ, **variables, **pin}

    def command(self, seconds: float, processes: int) -> tuple[list[str], Path]:
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        command = [self.clrig, "run", "contention", "--driver=subject", f"--device={self.device['id']}.0"]
        command += ["--set=workload=launch", f"--set=seconds={seconds}", f"--set=processes={processes}"]
        return [*command, "--trials=1", "--no-report", f"--out={out}"], out

    def worker_rate(self, seconds: float) -> float:
        command, out = self.command(seconds, 1)
        output_of(command)
        return float(json.loads((out / "trials.jsonl").read_text())["metrics"]["throughput"])

    def bare_rate(self, seconds: float) -> float:
        # In a session of its own, as a worker is, since the scheduler shares time between sessions first.
        command = ["setsid", "--wait", str(self.prefix / "libexec/clrig/clrig-bare-launch"), str(seconds)]
        rate, device = output_of(command, self.pinned).rstrip("\n").split(" ", 1)
        if device != self.device["name"]:
            raise SystemExit(f"the bare loop ran on {device}, not on {self.device['name']}")
        return float(rate)

    def waiting_share(self, processes: int) -> float:
        """Of one core: clrig and its keepers, over five seconds within a window."""
        command, _ = self.command(12, processes)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(6)
            harness = [run.pid, *children_of(run.pid)]
            began, before = time.monotonic(), sum(map(cpu_seconds, harness))
            time.sleep(5)
            share = (sum(map(cpu_seconds, harness)) - before) / (time.monotonic() - began)
        if run.returncode != 0:
            raise subprocess.CalledProcessError(run.returncode, command)
        return share


def compare_rates(contest: Contest, pairs: int, seconds: float) -> None:
    worker: list[float] = []
    bare: list[float] = []
    sides = [(worker, contest.worker_rate), (bare, contest.bare_rate)]
    for _ in range(pairs):
        for rates, measure in random.sample(sides, 2):
            rates.append(measure(seconds))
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
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(options.prefix, options.driver, Path(scratch))
        print(f"{options.driver} {contest.version} on {contest.device['model']}")
        compare_rates(contest, options.pairs, options.seconds)
        for processes in (1, 8):
            print(f"harness waiting on {processes}: {contest.waiting_share(processes):.3%} of a core")


if __name__ == "__main__":
    main()
