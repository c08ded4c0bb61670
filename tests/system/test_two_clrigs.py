"""Two clrigs on one device take turns."""

import contextlib
import signal
import time

import pytest

from rig import TWO_DEVICES, trials_in, wait_for


@contextlib.contextmanager
def running(rig, out, seconds, *flags):
    work = ["--set=workload=launch", f"--set=seconds={seconds}", "--trials=1", "--no-report"]
    with rig.start("run", "contention", "--driver=a", *work, f"--out={out}", *flags) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def await_wait(process):
    assert any(line.startswith("Waiting for another clrig to finish with cpu") for line in process.stderr)


def await_sitting(rig, out):
    manifest = rig.folder / out / "run.json"
    wait_for(lambda: manifest.exists() and '"clrig_version"' in manifest.read_text())


def test_the_second_waits_until_the_first_has_gone_however_it_goes(rig):
    rig.add("a", **TWO_DEVICES)
    failed = rig.contention(rig.add("bad", "clCreateContext:error"), processes=2, status=1)
    with running(rig, "first", 60, "--device=cpu.0") as first:
        await_sitting(rig, "first")
        # Another device of the driver's, on the same processor.
        with running(rig, "second", 0.05, "--device=cpu.1") as second, running(rig, "third", 0.05) as third:
            await_wait(second)
            await_wait(third)
            third.send_signal(signal.SIGINT)
            assert third.wait() == 128 + signal.SIGINT
            assert "another clrig is measuring" in rig("doctor", "--driver=a", status=3).stdout
            assert "another clrig was measuring" in rig("bundle", failed.path, "--out=fault.tar.gz").stdout
            assert (second.poll(), trials_in(rig.folder / "second")) == (None, [])
            first.kill()
            assert second.wait() == 0
    assert [trial["outcome"] for trial in trials_in(rig.folder / "second")] == ["pass"]
    wait_for(lambda: rig.processes() == {})


@pytest.mark.slow
def test_a_wait_spends_none_of_a_budget(rig):
    sides = [f"--broken={rig.add('bad', 'clCreateContext:error')}", f"--fixed={rig.add('a')}"]
    work = ["contention", "--set=workload=launch", "--set=seconds=0.01"]
    with running(rig, "first", 600) as first:
        await_sitting(rig, "first")
        with rig.start("verify", *work, *sides, "--budget=15s", "--no-report", "--out=second") as second:
            await_wait(second)
            time.sleep(15)
            first.terminate()
            second.communicate()
    assert {trial["outcome"] for trial in trials_in(rig.folder / "second")} == {"pass", "api-error"}


def test_a_lock_that_cannot_be_made_is_said_and_stops_nothing(rig):
    rig.env["CLRIG_DEVICE_LOCKS"] = "/nonexistent"
    assert (
        "Another clrig could use cpu during this run: cannot lock /nonexistent/"
        in rig.contention(rig.add("a")).stderr
    )
