"""A trial during which the job was stopped is run again, and the driver is not blamed."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from rig import FIXTURES, Run, trials_in, wait_for

RUN_AGAIN = "an attempt was suspended, so the trial was run again"
TWO_WORKERS = ["--set=workload=launch", "--set=processes=2", "--set=seconds=0.3"]


def start(rig, *arguments, scenario="contention", **options):
    common = [f"--driver={rig.add('a')}", "--trials=1", "--no-report", "--out=run"]
    return rig.start("run", scenario, *common, *arguments, stdout=subprocess.DEVNULL, **options)


def finish(rig, process, status=0):
    _, stderr = process.communicate()
    assert process.returncode == status, stderr
    run = Run(rig.folder / "run", "", stderr)
    assert run.manifest["sittings"][0]["incidents"] == []
    return run.trial


def named(rig, name):
    return {pid for pid, its_name in rig.processes().items() if its_name == name}


def wait_for_two(rig, name="clrig-worker", other_than=frozenset()):
    """Only a trial has two. A warm-up has one."""
    wait_for(lambda: len(named(rig, name) - other_than) == 2)
    return named(rig, name)


def pause(pids, seconds):
    for number, wait in ((signal.SIGSTOP, seconds), (signal.SIGCONT, 0)):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        time.sleep(wait)


@pytest.mark.parametrize(
    ("names", "seconds"),
    [
        (["clrig", "clrig-supervisor", "clrig-worker"], 0.05),
        (["clrig"], 0.05),
        (["clrig-worker"], 0.05),
        # For longer than a hang takes.
        (["clrig-supervisor", "clrig-worker"], 1.8),
        pytest.param(["clrig-worker"], 1.8, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_trial_is_run_again(rig, names, seconds):
    process = start(rig, *TWO_WORKERS, "--hang-after=1")
    wait_for_two(rig)
    pause([pid for name in names for pid in named(rig, name)], seconds)
    trial = finish(rig, process)
    assert (trial["outcome"], trial["warnings"][-1]) == ("pass", RUN_AGAIN)


@pytest.mark.parametrize(
    ("scenario", "arguments", "name"),
    [
        ("contention", ["--set=processes=2", "--", FIXTURES / "job", "before=500"], "job"),
        ("mpi", ["--set=workload=launch", "--set=mpi=mpich", "--set=ranks=2"], "clrig-worker-mpi-mpich"),
    ],
)
@pytest.mark.slow
def test_so_is_one_in_which_only_the_program_or_the_ranks_were_stopped(rig, scenario, arguments, name):
    process = start(rig, "--set=seconds=0.3", *arguments, scenario=scenario)
    pause(wait_for_two(rig, name), 0.1)
    assert RUN_AGAIN in finish(rig, process)["warnings"]


@pytest.fixture(params=["cgroup.freeze", "freezer.state"])
def freezer(request):
    """The control file of a new cgroup of version 2 or 1, and the words that freeze and thaw it."""
    is_v2 = request.param == "cgroup.freeze"
    own = dict(line.split(":")[1:3] for line in Path("/proc/self/cgroup").read_text().splitlines())
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [
        path + own["" if is_v2 else "freezer"]
        for _, path, kind, options, *_ in mounts
        if (kind == "cgroup2" if is_v2 else kind == "cgroup" and "freezer" in options)
    ]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("this test needs a cgroup freezer that it may use")
    folder = Path(roots[0], f"clrig-test-{os.getpid()}")
    folder.mkdir()
    yield folder / request.param, ("1", "0") if is_v2 else ("FROZEN", "THAWED")
    wait_for(lambda: (folder / "cgroup.procs").read_text() == "")
    folder.rmdir()


@pytest.mark.slow
def test_a_frozen_trial_is_run_again(rig, freezer):
    control, words = freezer
    process = start(rig, *TWO_WORKERS, preexec_fn=lambda: control.with_name("cgroup.procs").write_text("0"))
    wait_for_two(rig)
    for word in words:
        control.write_text(word)
        time.sleep(0.1)
    assert RUN_AGAIN in finish(rig, process)["warnings"]


@pytest.mark.slow
def test_a_suspension_in_the_warm_up_is_no_hang(rig):
    process = start(
        rig, "--set=seconds=0.05", "--with=time_limit=2", "--", "sh", "-c", f"sleep 0.3; {FIXTURES}/job"
    )
    wait_for(lambda: named(rig, "sleep"))
    pause(rig.processes(), 2.3)
    assert finish(rig, process)["outcome"] == "pass"


def test_after_three_suspended_attempts_a_trial_has_no_figures(rig):
    process = start(rig, *TWO_WORKERS)
    seen = set()
    for _ in range(3):
        seen |= wait_for_two(rig, other_than=seen)
        pause([process.pid], 0.05)
    trial = finish(rig, process, status=3)
    assert (trial["outcome"], trial["metrics"]) == ("harness-error", {})
    assert "suspended in each of 3 attempts" in trial["failure"]["message"]


def test_a_wrong_result_is_kept_despite_a_suspension(rig):
    rig.add("bad", "clEnqueueNDRangeKernel:skip:phase=measure:nth=2")
    process = rig.start(
        "run", "contention", "--driver=bad", *TWO_WORKERS, "--trials=1", "--no-report", "--out=run"
    )
    wait_for_two(rig)
    pause([process.pid], 0.05)
    process.communicate()
    (trial,) = trials_in(rig.folder / "run")
    assert (trial["outcome"], trial["warnings"]) == ("wrong-result", [])


def test_a_driver_that_stalls_shows_in_the_latency_and_is_not_run_again(rig):
    trial = rig.contention(rig.add("stalls", "clWaitForEvents:slow=800ms:phase=measure")).trial
    assert trial["metrics"]["latency_max_ms"] >= 800
    assert RUN_AGAIN not in trial["warnings"]
