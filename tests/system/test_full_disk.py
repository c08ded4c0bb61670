"""A full disk loses no trial, and is never held against a driver. The disk is a real one, in a namespace."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from machine import AS_ROOT, has_namespaces
from rig import POCL, missing, trials_in, wait_for


class Disk:
    def __init__(self, path, holder):
        # As clrig sees it, and as the test does.
        self.path = path
        self.seen = Path(f"/proc/{holder.pid}/root{path}")

    def fill(self, but=0):
        (self.seen / "spare").write_bytes(bytes(but))
        with (self.seen / "ballast").open("wb", buffering=0) as ballast, contextlib.suppress(OSError):
            while ballast.write(bytes(1 << 20)):
                pass
        (self.seen / "spare").unlink()

    def make_room(self):
        (self.seen / "ballast").unlink()


@pytest.fixture
def disk(rig):
    if not has_namespaces():
        missing("user namespaces")
    path = rig.folder / "disk"
    path.mkdir()
    script = 'mount -t tmpfs -o size=48m disk "$0" && echo && exec cat'
    with subprocess.Popen(
        [*AS_ROOT, "sh", "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline()
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        rig.program = [*enter, *rig.program]
        yield Disk(path, holder)


def command(driver, out, trials):
    work = ["--set=workload=launch", "--set=seconds=0.05"]
    return [
        "run",
        "contention",
        *work,
        f"--driver={driver}",
        f"--trials={trials}",
        f"--out={out}",
        "--no-report",
    ]


def test_a_run_stops_before_a_trial_that_it_could_not_record(rig, disk):
    disk.fill(but=200_000)
    run = command(rig.add("a"), disk.path / "run", 2)
    stderr = rig(*run, status=3).stderr
    assert "No space left on device" in stderr
    assert "Stopped after 0 of 2 trials. To finish: clrig run --resume" in stderr
    disk.make_room()
    rig(*run, "--resume")
    assert [trial["outcome"] for trial in trials_in(disk.seen / "run")] == ["pass"] * 2
    # What was reserved has been given back.
    assert (disk.seen / "run/trials.jsonl").stat().st_blocks * 512 < 100_000


def test_a_failure_is_recorded_even_if_the_disk_fills_while_it_happens(rig, disk):
    driver = rig.add("bad", "clCreateContext:slow=1s", "clBuildProgram:crash")
    run = command(driver, disk.path / "run", 2)
    journal = disk.seen / "run/trials.jsonl"
    with rig.start(*run) as process:
        wait_for(lambda: journal.exists() and journal.stat().st_blocks > 0)
        disk.fill()
        stderr = process.communicate()[1]
    assert process.returncode == 3
    assert "Stopped after 1 of 2 trials" in stderr
    (trial,) = trials_in(journal.parent)
    assert (trial["outcome"], trial["evidence"]) == ("crash", None)
    assert trial["warnings"] == ["its evidence could not be kept: No space left on device"]

    disk.make_room()
    rig(*run, "--resume", status=1)
    first, second = trials_in(journal.parent)
    assert (first, second["evidence"]) == (trial, "evidence/000001")


def test_a_compiler_that_runs_out_of_room_is_no_failure_of_the_driver(rig, disk):
    # With a cache of clrig's making, in the temporary folder.
    rig("drivers", "add", "a", POCL)
    rig.env["TMPDIR"] = str(disk.path)
    run = command("a", rig.folder / "run", 1)
    # Enough for clrig's own files and for listing devices, and not for a kernel.
    disk.fill(but=520_000)
    assert "may not be the driver's; make room there" in rig(*run, status=3).stderr
    assert trials_in(rig.folder / "run") == []

    disk.make_room()
    rig(*run, "--resume")
