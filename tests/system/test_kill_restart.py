import pytest

from rig import TWO_DEVICES, preload_action, side_effect

CALLS = {
    "context": ("context", {"clCreateContext"}),
    "build": ("build", {"clBuildProgram"}),
    "kernel": ("warmup", {"clEnqueueNDRangeKernel"}),
    "transfer": (None, {"clEnqueueWriteBuffer", "clEnqueueReadBuffer"}),
}


def test_every_signal_at_every_moment_recovers(rig):
    run = rig.run("kill-restart", rig.add("a"), signal=["TERM", "KILL", "INT"], at=list(CALLS))
    assert len(run.trials) == 12
    for trial in run.trials:
        phase, calls = CALLS[trial["axes"]["at"]]
        seen, metrics = trial["observed"], trial["metrics"]
        assert (trial["outcome"], trial["emulated"]) == ("pass", False)
        assert seen["call"] in calls
        assert phase in (seen["phase"], None)
        assert 0 < metrics["exit_s"] < metrics["recovery_s"]
        assert metrics["restarts_refused"] == 0
        assert [process["role"] for process in trial["processes"]][-2:] == ["victim", "restart"]
        assert not any("not by that signal" in warning for warning in trial["warnings"])


def test_a_lock_that_outlives_its_owner_is_a_violation(rig):
    trial = rig.run("kill-restart", rig.add("stuck", "clCreateContext:stuck"), patience=0.3, status=1).trial
    assert (trial["outcome"], trial["emulated"], trial["metrics"]) == ("violation", True, {})
    assert trial["failure"]["signature"] == "violation:locked-out:clCreateContext:CL_DEVICE_NOT_AVAILABLE"
    assert trial["observed"]["result"] == "killed"


def test_a_restart_that_cannot_build_was_not_refused(rig):
    bad = rig.add("bad", MARK=rig.folder / "mark", **side_effect("half-built"))
    trial = rig.run("kill-restart", bad, at="build", signal="KILL", status=1).trial
    assert trial["failure"]["signature"] == "api-error:build:clBuildProgram:CL_BUILD_PROGRAM_FAILURE"
    assert [process["role"] for process in trial["processes"]][-1] == "restart"


def test_a_lock_that_clears_shows_in_the_recovery_time(rig):
    metrics = rig.run("kill-restart", rig.add("slow", "clCreateContext:stuck=1s")).trial["metrics"]
    assert metrics["recovery_s"] >= 1
    assert metrics["restarts_refused"] >= 1


def test_exclusivity_alone_dies_with_its_owner(rig):
    trial = rig.run("kill-restart", rig.add("a"), mode="exclusive").trial
    assert (trial["outcome"], trial["emulated"], trial["metrics"]["restarts_refused"]) == ("pass", True, 0)


@pytest.mark.slow
def test_bystanders_are_measured_and_checked(rig):
    trial = rig.run("kill-restart", rig.add("a"), bystanders=2, iterations=32).trial
    assert [process["role"] for process in trial["processes"]][:2] == ["bystander"] * 2
    assert 0 < trial["metrics"]["bystander_step_ms"] <= trial["metrics"]["bystander_stall_ms"]
    bad = rig.add("bad", "clEnqueueNDRangeKernel:corrupt:phase=measure:nth=2")
    assert rig.run("kill-restart", bad, bystanders=1, status=1).trial["outcome"] == "wrong-result"


def test_in_exclusive_mode_a_bystander_needs_another_device(rig):
    options = {"mode": "exclusive", "bystanders": 1, "iterations": 32}
    assert rig.run("kill-restart", rig.add("a"), status=3, **options).trial["outcome"] == "unsupported"
    for trial in rig.run("kill-restart", rig.add("two", **TWO_DEVICES), **options).trials:
        assert trial["processes"][0]["device"] != trial["processes"][-1]["device"] == trial["device"]["id"]


@pytest.mark.parametrize(("leaks", "outcome"), [(0, "pass"), (1, "violation")])
def test_device_memory_must_come_back(rig, leaks, outcome):
    rig.stand_in_nvml(leak_each_look=leaks)
    trial = rig.run("kill-restart", rig.add("a"), patience=0.3, status=leaks).trial
    assert (trial["outcome"], trial["metrics"].get("memory_kept_mib")) == (outcome, None if leaks else 0)


def test_a_victim_that_outlives_the_signal_is_a_violation(rig):
    deaf = rig.add("deaf", **preload_action("block-term"))
    trial = rig.run("kill-restart", deaf, signal="TERM", patience=0.5, status=1).trial
    assert trial["failure"]["signature"] == "violation:survived"


@pytest.mark.parametrize("at", ["kernel", "build"])
def test_a_crash_before_the_signal_is_the_drivers_even_with_the_timer_running(rig, at):
    bad = rig.add("bad", "clBuildProgram:crash", "clReleaseContext:slow=100ms")
    trial = rig.run("kill-restart", bad, at=at, status=1).trial
    assert trial["failure"]["signature"] == "crash:build:clBuildProgram:SIGSEGV"
