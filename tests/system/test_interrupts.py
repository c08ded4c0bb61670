"""Killing clrig leaves nothing behind and loses nothing."""

import os
import signal
import subprocess
import time

import pytest

from rig import Run, preload_action, side_effect, trials_in, wait_for

TRIALS = 6


def start_run(rig, *drivers, seconds=0.2):
    out = rig.folder / "run"
    flags = [f"--driver={driver}" for driver in drivers]
    flags += ["--set=workload=launch", "--set=processes=2", f"--set=seconds={seconds}", f"--trials={TRIALS}"]
    command = ["run", "contention", *flags, "--seed=1", "--no-report", f"--out={out}"]
    return rig.start(*command, start_new_session=True, stdout=subprocess.DEVNULL), out, command


def wait_for_trials(out, count):
    journal = out / "trials.jsonl"
    wait_for(lambda: journal.exists() and journal.read_bytes().count(b"\n") >= count)


def stop_after(rig, trials, *drivers):
    process, out, command = start_run(rig, *drivers)
    wait_for_trials(out, trials)
    process.terminate()
    process.communicate()
    return out, command


@pytest.mark.parametrize(
    ("number", "send"),
    [
        (signal.SIGINT, os.killpg),
        (signal.SIGTERM, os.kill),
        (signal.SIGKILL, os.killpg),
        pytest.param(signal.SIGINT, os.kill, marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, os.killpg, marks=pytest.mark.slow),
        pytest.param(signal.SIGKILL, os.kill, marks=pytest.mark.slow),
    ],
)
def test_no_descendant_remains_and_resume_completes(rig, number, send):
    process, out, command = start_run(rig, rig.add("forks", **preload_action("daemon")))
    wait_for_trials(out, 2)
    wait_for(lambda: list(rig.processes().values()).count("stray-daemon") == 2)

    send(process.pid, number)
    wait_for(lambda: rig.processes() == {}, seconds=10)
    _, stderr = process.communicate()
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert number == signal.SIGKILL or "--resume" in stderr

    before = (out / "trials.jsonl").read_text()
    assert 2 <= before.count("\n") < TRIALS
    rig(*command, "--resume")
    assert (out / "trials.jsonl").read_text().startswith(before)
    assert [(trial["trial"], trial["outcome"]) for trial in trials_in(out)] == [
        (n, "pass") for n in range(TRIALS)
    ]
    assert len(Run(out, "", "").manifest["sittings"]) == 2


def test_a_hung_worker_dies_with_clrig(rig):
    process, out, _ = start_run(rig, rig.add("bad", "clCreateContext:hang"))
    wait_for_trials(out, 0)
    wait_for(lambda: list(rig.processes().values()).count("clrig-worker") == 2)
    process.kill()
    wait_for(lambda: rig.processes() == {}, seconds=10)
    process.communicate()


def test_a_scheduler_that_reaches_a_worker_first_causes_no_crash_record(rig):
    process, out, _ = start_run(rig, rig.add("a"), seconds=30)
    wait_for(lambda: list(rig.processes().values()).count("clrig-worker") == 2)
    time.sleep(0.5)
    os.kill(max(pid for pid, name in rig.processes().items() if name == "clrig-worker"), signal.SIGTERM)
    time.sleep(0.2)
    process.terminate()
    process.communicate()
    wait_for(lambda: rig.processes() == {}, seconds=10)
    assert process.returncode == 128 + signal.SIGTERM
    assert trials_in(out) == []


@pytest.mark.slow
def test_a_line_cut_short_is_run_again(rig):
    out, _ = stop_after(rig, 2, rig.add("a"))
    journal = out / "trials.jsonl"
    journal.write_bytes(journal.read_bytes()[:-200])
    assert len(rig("export", out, "--format=csv").stdout.splitlines()) == 1 + journal.read_text().count("\n")

    rig("run", "--resume", "--no-report", f"--out={out}")
    assert [trial["trial"] for trial in trials_in(out)] == list(range(TRIALS))


def test_resuming_a_finished_run_adds_nothing_and_keeps_its_verdict(rig):
    run = rig.contention(rig.add("bad", "clCreateContext:error"), trials=2, status=1)
    before = run.trials
    rig("run", "--resume", "--no-report", f"--out={run.path}", status=1)
    assert run.trials == before


def test_resume_refuses_another_plan_or_a_changed_driver(rig):
    out, command = stop_after(rig, 1, rig.add("a"))
    before = trials_in(out)
    other = [word.replace("processes=2", "processes=3") for word in command]
    assert "other cases" in rig(*other, "--resume", status=2).stderr

    rig.env["POCL_WORK_GROUP_METHOD"] = "loops"
    assert "variables that affect drivers" in rig(*command, "--resume", status=2).stderr
    del rig.env["POCL_WORK_GROUP_METHOD"]

    rig("drivers", "remove", "a")
    rig.add("a", "clFinish:slow=1ms")
    assert 'driver "a" has changed' in rig(*command, "--resume", status=2).stderr
    assert trials_in(out) == before


def test_a_run_has_one_writer(rig):
    process, out, command = start_run(rig, rig.add("a"), seconds=30)
    wait_for_trials(out, 0)
    assert "another clrig is writing" in rig(*command, "--resume", status=2).stderr
    process.terminate()
    process.communicate()


@pytest.mark.slow
def test_a_wedged_device_is_reported_once_and_its_trials_wait_for_a_resume(rig):
    """The driver stops working in mid-run, when a file takes the place of its kernel cache."""
    cache = rig.folder / "cache"
    process, out, command = start_run(rig, rig.add("a", POCL_CACHE_DIR=cache))
    wait_for_trials(out, 1)
    cache.rename(rig.folder / "aside")
    cache.write_text("")
    _, stderr = process.communicate()

    assert process.returncode == 1
    assert "the device has stopped working" in stderr
    assert sum(trial["outcome"] != "pass" for trial in trials_in(out)) == 1
    assert len(trials_in(out)) < TRIALS
    assert [one["scenario"] for one in Run(out, "", "").manifest["sittings"][0]["incidents"]] == [
        "health-check"
    ]

    before = trials_in(out)
    rig(*command, "--resume", status=1)
    assert trials_in(out) == before

    cache.unlink()
    rig(*command, "--resume", status=1)
    assert len(trials_in(out)) == TRIALS


@pytest.mark.slow
def test_a_device_that_failed_its_warm_up_and_then_worked_can_still_be_wedged(rig):
    mark = rig.folder / "mark"
    mark.touch()
    process, out, _ = start_run(rig, rig.add("a", MARK=mark, **side_effect("")))
    wait_for_trials(out, 1)
    mark.write_text("for good")
    assert "the device has stopped working" in process.communicate()[1]
    assert [trial["outcome"] for trial in trials_in(out) if trial["outcome"] != "pass"] == ["api-error"]
