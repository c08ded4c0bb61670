import pytest


def ceiling(rig, driver, **options):
    return rig.run("ceiling", driver, **{"workload": "launch", "limit": 8, **options})


def roles(trial):
    return [process["role"] for process in trial["processes"]]


@pytest.mark.parametrize("start", ["ramp", "together"])
def test_the_43rd_process_is_refused(rig, start):
    run = ceiling(rig, rig.add("limited", "clCreateContext:limit=42"), limit=44, start=start)
    trial, seen = run.trial, run.trial["observed"]
    assert (trial["outcome"], trial["emulated"], trial["lower_bounds"]) == ("pass", True, [])
    assert trial["metrics"]["max_processes"] == 42
    assert (seen["result"], seen["call"], seen["code"]) == ("refused", "clCreateContext", -5)
    assert seen["resource"] is None
    assert trial["metrics"]["host_memory_mib"] > 0
    assert "holds 42" in run.stdout
    # The boundary was retried, and the device worked afterwards.
    assert roles(trial)[-3:] == ["refused", "refused", "restart"]
    assert trial["metrics"]["recovery_s"] > 0
    if start == "together":
        assert (trial["metrics"]["started_together"], trial["metrics"]["held_together"]) == (44, 42)


@pytest.mark.parametrize(
    ("options", "launcher", "resource"),
    [
        ({"limit": 3}, [], "limit"),
        ({"host_reserve": 100}, [], "host-memory"),
        ({"host_reserve": 100, "start": "together"}, [], "host-memory"),
        ({"limit": 40}, ["prlimit", "--nofile=90"], "host-files"),
    ],
)
def test_a_limit_that_is_not_the_devices_gives_at_least(rig, options, launcher, resource):
    driver = rig.add("a")
    rig.program = [*launcher, *rig.program]
    run = ceiling(rig, driver, **options)
    seen = run.trial["observed"]
    assert (seen["result"], seen["resource"], seen["code"]) == ("at-least", resource, None)
    assert run.trial["lower_bounds"] == ["max_processes"]
    assert f"at least {run.trial['metrics']['max_processes']:.0f}" in run.stdout
    assert "max_processes" in rig("export", run.path, "--format=csv").stdout.splitlines()[1]


@pytest.mark.slow
def test_at_least(rig):
    limited = rig.add("limited", "clCreateContext:limit=3")
    assert ceiling(rig, limited, at_least=3).trial["outcome"] == "pass"
    trial = ceiling(rig, limited, at_least=4, status=1).trial
    assert (trial["outcome"], trial["metrics"]) == ("violation", {})
    assert trial["failure"]["signature"] == "violation:ceiling-too-low:clCreateContext:CL_OUT_OF_RESOURCES"
    assert "raise the limit" in ceiling(rig, limited, at_least=3, limit=2, status=2).stderr
    assert "was not met" in ceiling(rig, limited, at_least=[1, 3], host_reserve=100, status=3).stdout


def test_a_device_that_takes_no_process_has_failed_and_has_no_ceiling(rig):
    trial = ceiling(rig, rig.add("bad", "clCreateContext:error"), status=1).trial
    assert (trial["outcome"], trial["observed"]) == ("api-error", None)


def test_a_holder_whose_work_goes_wrong_at_the_top_is_a_failure(rig):
    bad = rig.add("bad", "clEnqueueNDRangeKernel:corrupt:nth=4")
    assert ceiling(rig, bad, limit=2, status=1).trial["outcome"] == "wrong-result"


def test_memory_that_does_not_come_back_is_a_violation(rig):
    rig.stand_in_nvml(leak_each_look=1)
    trial = ceiling(rig, rig.add("a"), limit=2, patience=0.2, status=1).trial
    assert trial["failure"]["signature"] == "violation:memory-leak"


@pytest.mark.parametrize(("total", "resource"), [(1700, "device-memory"), (80_000, None)])
def test_the_resource_is_named_only_on_evidence(rig, total, resource):
    rig.stand_in_nvml(total_mib=total)
    trial = ceiling(rig, rig.add("limited", "clCreateContext:limit=3")).trial
    assert trial["observed"]["resource"] == resource
    assert (trial["metrics"]["device_memory_mib"], trial["metrics"]["memory_kept_mib"]) == (500, 0)


def test_a_gpu_in_use_by_others_is_left_alone_unless_told(rig):
    rig.stand_in_nvml(strangers=1)
    trial = ceiling(rig, rig.add("a"), status=3).trial
    assert (trial["outcome"], trial["processes"]) == ("unsupported", [])
    assert "--allow-shared-gpu" in trial["failure"]["message"]
    assert ceiling(rig, "a", limit=2, flags=["--allow-shared-gpu"]).trial["outcome"] == "pass"


def test_the_ramp_stops_when_another_user_arrives(rig):
    rig.stand_in_nvml(stranger_after=2)
    trial = ceiling(rig, rig.add("a"), status=3).trial
    assert (trial["outcome"], len(trial["processes"])) == ("unsupported", 2)


@pytest.mark.parametrize(
    ("offset", "outcome", "status"), [(0, "violation", 1), (5_000_000, "unsupported", 3)]
)
def test_a_context_that_outlives_its_process_is_no_pass(rig, offset, outcome, status):
    rig.stand_in_nvml(remember=1, pid_offset=offset)
    assert ceiling(rig, rig.add("a"), limit=1, patience=0.2, status=status).trial["outcome"] == outcome
