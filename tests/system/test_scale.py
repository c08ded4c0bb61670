"""Many processes and much output cost clrig little."""

import contextlib
import re
import time
from pathlib import Path

import pytest

from rig import FIXTURES, side_effect, trials_in

MIB = 1 << 20


def size_of(folder):
    total = 0
    with contextlib.suppress(OSError):
        total = sum(path.lstat().st_size for path in folder.rglob("*"))
    return total


def peaks_of(rig, *arguments, status):
    """The most memory that clrig itself had, and the most that was seen on the disk."""
    memory = disk = 0
    flags = ["--trials=1", "--out=run", "--no-report", "--set=seconds=0.05"]
    with (rig.folder / "log").open("w") as log:
        process = rig.start("run", "contention", *flags, *arguments, stdout=log, stderr=log)
        while process.poll() is None:
            if peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                memory = int(peak[1]) * 1024
            disk = max(disk, size_of(rig.folder))
            time.sleep(0.05)
    assert process.returncode == status, (rig.folder / "log").read_text()
    return memory, max(disk, size_of(rig.folder))


def test_a_worker_that_prints_a_gigabyte_costs_a_tail(rig):
    rig.add("loud", "clWaitForEvents:crash", **side_effect("floods"))
    memory, disk = peaks_of(rig, "--driver=loud", "--set=workload=launch", status=1)
    # Far more than it takes, to leave room for the sanitizers.
    assert 0 < memory < 400 * MIB
    assert disk < 2 * MIB
    (trial,) = trials_in(rig.folder / "run")
    output = (rig.folder / "run" / trial["evidence"] / "output.txt").read_text()
    assert len(output) == 65536
    assert "the end of the flood" in output[-2000:]


@pytest.mark.slow
def test_so_does_a_program_of_the_users(rig):
    rig.add("a")
    program = ["sh", "-c", '"$0" && yes | head -c 1000000000', FIXTURES / "job"]
    memory, disk = peaks_of(rig, "--driver=a", "--", *program, status=0)
    assert 0 < memory < 400 * MIB
    assert disk < 2 * MIB


@pytest.mark.slow
def test_256_workers_run_in_one_trial_with_1024_descriptors(rig):
    rig.add("a")
    # The hard limit too, so that clrig cannot raise it.
    rig.program = ["prlimit", "--nofile=1024:1024", *rig.program]
    trial = rig.contention("a", processes=256, seconds=2).trial
    assert [process["outcome"] for process in trial["processes"]] == ["pass"] * 256
    assert trial["metrics"]["throughput"] > 0
