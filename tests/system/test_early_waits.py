"""A driver whose waits return before its commands have finished gets no credit for unfinished work."""

import pytest

from rig import FIXTURES, signature

# Nothing can do more than 200 such kernels a second.
SLOW = {"OPENCL_LAYERS": FIXTURES / "libearly-wait-layer.so", "KERNEL_US": 5000}
SMALL = {"buffer_mib": 1, "iterations": 1}
SHAPE = {"width": 4, "chains": 2, "work_group": 4}


def incidents(run):
    return [signature(incident) for incident in run.manifest["sittings"][0]["incidents"]]


def test_every_workload_that_relies_on_waits_is_a_violation(rig):
    """The waits are honest through the warm-up, so it is each trial that finds them out."""
    driver = rig.add("early", **SLOW, WAIT_US=2000, HONEST_FOR=10)
    run = rig.contention(driver, workload=["fma", "stream", "launch"], seconds=0.02, status=1, **SMALL)
    assert [(signature(trial), trial["metrics"]) for trial in run.trials] == [
        ("violation:early-wait", {})
    ] * 3


def test_a_paced_trial_is_a_violation_though_no_backlog_builds_up(rig):
    driver = rig.add("early", **SLOW, SOONER_US=2000, HONEST_FOR=8)
    trial = rig.contention(driver, rate=50, seconds=0.2, arrival_seed=1, status=1).trial
    assert signature(trial) == "violation:early-wait"


def test_only_finished_steps_count_when_the_waits_are_honest_again_afterwards(rig):
    """By the waits, a thousand steps a second end in the window. Their backlog outlasts the dishonesty."""
    driver = rig.add(
        "early", **SLOW | {"KERNEL_US": 20_000}, WAIT_US=1000, HONEST_FOR=8, HONEST_AFTER_US=600_000
    )
    trial = rig.contention(driver).trial
    assert trial["outcome"] == "pass"
    # Up to one step is excused.
    assert 0 < trial["metrics"]["throughput"] <= 50 + 1 / 0.05


def test_a_program_that_times_itself_is_not_cleared(rig):
    driver = rig.add("early", **SLOW, SOONER_US=4000)
    run = rig.run("contention", driver, seconds=0.05, program=[FIXTURES / "job"], status=1)
    assert incidents(run) == ["violation:early-wait"]


@pytest.mark.parametrize("reads", [{}, {"FIRST_READ_US": 20_000}])
def test_a_slow_driver_with_honest_waits_passes(rig, reads):
    run = rig.contention(rig.add("slow", **SLOW, **reads), rate=[0, 50], seconds=0.2, arrival_seed=1)
    assert [trial["outcome"] for trial in run.trials] == ["pass"] * 2
    assert all(0 < trial["metrics"]["throughput"] <= 205 for trial in run.trials)
    assert incidents(run) == []


def test_microbenchmarks_count_the_time_until_their_results_can_be_read(rig):
    """The profiling times leave out the layer's delays too."""
    driver = rig.add("early", **SLOW, WRITE_US=5000, SOONER_US=5000)
    names = ["global-write", "upload", "launch-latency"]
    run = rig.run("micro", driver, benchmark=names, seconds=0.002, size_kib=4096, status=1, **SHAPE)
    values = {trial["axes"]["benchmark"]: trial["metrics"]["value"] for trial in run.trials}
    # Half of the 5 ms, since the cost of a read, which a busy host lengthens, is taken off.
    assert values["global-write"] <= 4 * 2**20 / 2.5e-3 / 1e9
    assert values["upload"] <= 4 * 2**20 / 2.5e-3 / 1e9
    assert values["launch-latency"] >= 2500
    assert incidents(run) == ["violation:early-wait"]
