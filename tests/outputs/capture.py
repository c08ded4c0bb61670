#!/usr/bin/python3
"""Usage: tests/outputs/capture.py CLRIG FOLDER

Runs every command that needs no driver on stored and made-up runs, and leaves each one's exit status, output
and files in FOLDER. To see what a change does to the output, capture with both builds and use diff -r.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "benchmarks/peers"), str(ROOT / "tests/system")]

from edited_runs import edited_run  # noqa: E402
from made_up_fleet import Fleet, write_parts, write_whole  # noqa: E402
from rig import STORED, store_trials, trials_in  # noqa: E402

RUNS = ["pocl-upgrade", "h100-shared", "h100-ceiling", "slower", "wrong", "doubtful", "fleet"]
COMPARED = [*RUNS, "h100-a h100-b", "nights/00 nights/01", "nights/00 nights/13"]
H100 = "h100-shared h100-ceiling"
VERSIONS = "nights/00 nights/01 nights/12 nights/13"
WITH_JSON = [
    *(f"compare {runs} --junit out/a.xml --markdown out/a.md" for runs in COMPARED),
    *(f"fleet {run}" for run in ("fleet", "h100-a h100-b", "h100-shared")),
    *(f"history {folder}" for folder in ("nights", "baselines")),
    *(f"size {runs} --demand 50000 --where workload=launch" for runs in (H100, "pocl-upgrade", "wrong")),
    "size fleet --demand 50000 --where workload=fma",
    "size h100-shared --demand 50000 --where workload=resize --p99-ms 5 --price H100=2 --spares 1",
    "verify contention --broken wrong@new --fixed wrong@old --no-report --out out/run",
    "verify cache --broken pocl-upgrade@pocl-7.1 --fixed pocl-upgrade@pocl-6.0 --no-report --out out/run",
    f"bisect contention --run {VERSIONS} --no-report --out out/run",
    "list",
    "drivers list",
]
COMMANDS = [
    *WITH_JSON,
    *(f"{command} --json" for command in WITH_JSON),
    *(f"export {run} --format {form}" for run in RUNS[:3] for form in ("csv", "gbench", "junit")),
    *(f"report {runs} --out out/report.html" for runs in [*COMPARED, "nights"]),
    f"report {H100} --demand 50000 --where workload=launch --out out/report.html",
    "compatibility pocl-upgrade h100-shared",
    "merge parts/0 parts/1 --out out/run",
    "replay planted-fault.tar.gz --dry-run",
    "replay failing-program.tar.gz --dry-run",
    "reference",
    "reference --man",
    "schema run",
    "schema trial",
    "--help",
]


def make_runs(folder):
    shutil.copytree(STORED, folder)
    (folder / "config/clrig").mkdir(parents=True)
    shutil.copy(STORED / "drivers.toml", folder / "config/clrig")

    def of_new(change):
        return lambda driver, cell, number: change(number) if (driver, cell) == ("new", 0) else {}

    drivers = ["old", "new"]
    edited_run(folder / "slower", drivers, cells=3, change=of_new(lambda _: {"throughput": 500}))
    edited_run(folder / "wrong", drivers, cells=3, change=of_new(lambda n: "wrong-result" if n % 2 else {}))
    edited_run(folder / "doubtful", drivers, trials=3, change=of_new(lambda _: {"throughput": 500}))
    (folder / "nights").mkdir()
    for night in range(18):
        speed = {"throughput": 1000 if night < 12 else 400}
        run = edited_run(folder / f"nights/{night:02}", ["a"], change=lambda *_, speed=speed: speed)
        started = {"started": f"2026-01-{night + 1:02}T02:00:00Z"}
        store_trials(run, [trial | started for trial in trials_in(run)])
    fleet = Fleet(nodes=6, processes=(1, 2), speeds={2: 0.5}, failure_rates={4: 0.5})
    parts = write_parts(fleet, folder / "parts")
    write_whole(parts, folder / "fleet")
    for number, part in enumerate(parts):
        part.rename(part.with_name(str(number)))


def capture(clrig, command, folder):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_CONFIG_HOME": str(folder / "config")}
    (folder / "out").mkdir()
    result = subprocess.run([clrig, *command.split()], cwd=folder, env=environment, capture_output=True)
    parts = [f"$ clrig {command}\nexit {result.returncode}\n".encode(), result.stdout, result.stderr]
    for file in sorted(folder.glob("out/*.*")):
        parts += [f"==> {file.name} <==\n".encode(), file.read_bytes()]
    shutil.rmtree(folder / "out")
    text = b"".join(parts).replace(os.fsencode(folder), b"FOLDER")
    return text.replace(os.fsencode(clrig.parents[1]), b"PREFIX")


def main(clrig, target):
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "runs"
        make_runs(folder)
        for command in COMMANDS:
            name = re.sub(r" --(junit|markdown|out) \S+", "", command)
            (target / re.sub(r"[^\w.-]+", "_", name)).write_bytes(capture(clrig, command, folder))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
