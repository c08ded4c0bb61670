"""Each way that a driver can fail, through the real loader and a real driver."""

import shutil
from pathlib import Path

import pytest

from rig import FIXTURES, TWO_DEVICES, preload_action

QUICK_HANG = ["--hang-after=1"]


def failure_beside_a_good_driver(rig, bad, outcome, **options):
    """The run goes on, the good driver is not blamed, and the bad one earns no figure."""
    run = rig.contention(bad, rig.add("good"), status=1, **options)
    assert [trial["outcome"] for trial in run.of("good")] == ["pass"]
    (trial,) = run.of(bad)
    assert trial["outcome"] == outcome
    assert trial["metrics"] == {}
    assert all(part["metrics"] == {} for part in trial["processes"] + trial["devices"])
    assert trial["failure"]["signature"] in run.stdout
    return run, trial


@pytest.mark.parametrize(
    ("call", "phase"),
    [
        ("clCreateContext", "context"),
        ("clBuildProgram", "build"),
        ("clCreateBuffer", "setup"),
        ("clEnqueueNDRangeKernel", "warmup"),
        ("clReleaseEvent", "warmup"),
        ("clReleaseContext", "teardown"),
    ],
)
def test_api_error(rig, call, phase):
    _, trial = failure_beside_a_good_driver(rig, rig.add("bad", f"{call}:error=-5"), "api-error")
    failure = trial["failure"]
    assert (failure["phase"], failure["call"], failure["code"]) == (phase, call, -5)
    assert (failure["code_name"], failure["signal"]) == ("CL_OUT_OF_RESOURCES", None)
    assert trial["emulated"]


def test_a_vendors_own_code_has_no_name(rig):
    failure = rig.contention(rig.add("bad", "clCreateContext:error=-9999"), status=1).trial["failure"]
    assert failure["code_name"] is None
    assert failure["signature"] == "api-error:context:clCreateContext:-9999"


@pytest.mark.parametrize("workload", ["fma", "stream", "launch"])
@pytest.mark.parametrize(
    "fault",
    [
        "clEnqueueNDRangeKernel:skip",
        "clEnqueueReadBuffer:skip",
        "clEnqueueReadBuffer:corrupt",
        "clEnqueueNDRangeKernel:corrupt:phase=measure:nth=6",
        "clEnqueueNDRangeKernel:skip:phase=measure:nth=6",
    ],
)
def test_wrong_result(rig, workload, fault):
    """With steps of 10 ms or more, the sixth comes after the window opens and has good steps after it."""
    bad = rig.add("bad", fault, "clWaitForEvents:slow=10ms")
    small = {"fma": {"iterations": 4}, "stream": {"buffer_mib": 2}, "launch": {}}[workload]
    trial = rig.contention(bad, workload=workload, seconds=0.5, status=1, **small).trial
    assert (trial["outcome"], trial["metrics"]) == ("wrong-result", {})
    assert trial["failure"]["phase"] == ("verify" if "nth" in fault else "warmup")


@pytest.mark.parametrize("workload", ["fma", "stream", "launch"])
def test_the_same_error_twice_does_not_cancel(rig, workload):
    bad = rig.add("bad", "clEnqueueNDRangeKernel:corrupt:nth=1", "clEnqueueNDRangeKernel:corrupt:nth=2")
    assert rig.contention(bad, workload=workload, status=1).trial["outcome"] == "wrong-result"


def test_an_error_that_only_the_event_admits(rig):
    bad = rig.add("bad", OPENCL_LAYERS=FIXTURES / "libfailing-events.so")
    run, trial = failure_beside_a_good_driver(rig, bad, "api-error")
    assert (trial["failure"]["call"], trial["failure"]["code"]) == ("clEnqueueNDRangeKernel", -5)
    assert not trial["emulated"]
    (incident,) = run.manifest["sittings"][0]["incidents"]
    assert (incident["scenario"], incident["outcome"]) == ("warm-up", "api-error")


def test_crash(rig):
    _, trial = failure_beside_a_good_driver(rig, rig.add("bad", "clBuildProgram:crash"), "crash")
    failure = trial["failure"]
    assert (failure["phase"], failure["call"], failure["signal"]) == ("build", "clBuildProgram", 11)
    assert failure["signature"] == "crash:build:clBuildProgram:SIGSEGV"


def test_a_driver_that_exits_with_status_0_has_crashed(rig):
    bad = rig.add("bad", "clWaitForEvents:exit=0:phase=measure:nth=50")
    _, trial = failure_beside_a_good_driver(rig, bad, "crash", seconds=1)
    assert (trial["failure"]["phase"], trial["failure"]["exit_status"]) == ("measure", 0)


def test_a_flood_of_output_keeps_its_tail_and_stays_text(rig):
    bad = rig.add("bad", "clCreateContext:crash", **preload_action("chatter"))
    run = rig.contention(bad, status=1, report=True)
    assert run.trial["failure"]["output"].endswith('"last words"\n')
    kept = run.evidence(run.trial, "output.txt")
    assert "line 99000\n" in kept
    assert "line 1000\n" not in kept
    assert "\\x1b[2J" in run.stdout
    assert "\x1b" not in run.stdout + run.stderr
    assert "<script>alert" not in (run.path / "report.html").read_text()


def test_hang_with_the_stacks_of_all_threads(rig):
    bad = rig.add("bad", "clWaitForEvents:hang:phase=measure:nth=3")
    run, trial = failure_beside_a_good_driver(rig, bad, "hang", flags=QUICK_HANG, processes=2)
    assert (trial["failure"]["phase"], trial["failure"]["call"]) == ("measure", "clWaitForEvents")
    assert [process["outcome"] for process in trial["processes"]] == ["hang"] * 2
    stacks = run.evidence(trial, "stacks.txt")
    assert stacks.count("Thread ") > 1
    assert "clrig::Session::run" in stacks
    assert "libpocl" in stacks


def test_where_ptrace_is_denied_the_rest_is_kept(rig):
    bad = rig.add("bad", "clCreateContext:hang")
    rig.program.insert(0, FIXTURES / "deny-ptrace")
    run = rig.contention(bad, flags=QUICK_HANG, status=1)
    assert run.trial["failure"]["signature"] == "hang:context:clCreateContext"
    assert "denied" in run.evidence(run.trial, "stacks.txt")


@pytest.mark.parametrize("fault", ["clWaitForEvents:slow=400ms", "clBuildProgram:spin=2s"])
def test_slowness_is_no_hang(rig, fault):
    assert rig.contention(rig.add("slow", fault), flags=QUICK_HANG).trial["outcome"] == "pass"


def test_spinning_for_ever_is_a_hang(rig):
    run = rig.contention(rig.add("bad", "clCreateContext:spin=1h"), flags=QUICK_HANG, status=1)
    assert run.trial["failure"]["signature"] == "hang:context:clCreateContext"


def test_a_context_on_another_device_is_a_fallback(rig):
    bad = rig.add("bad", "clCreateContext:divert", **TWO_DEVICES)
    _, trial = failure_beside_a_good_driver(rig, bad, "fallback", flags=["--device=cpu.0"])
    assert (trial["failure"]["phase"], trial["failure"]["signature"]) == ("context", "fallback:other-device")


def test_another_library_is_a_fallback_even_with_the_same_name_and_version(rig):
    original = Path(rig.json("devices", "--driver=pocl")["drivers"][0]["library"])
    twin = shutil.copy(original, rig.folder)
    bad = rig.add("bad", path=twin, **preload_action("unpin"))
    _, trial = failure_beside_a_good_driver(rig, bad, "fallback")
    assert trial["failure"]["message"] == f"asked for the driver {twin} but the loader gave {original}"


@pytest.mark.parametrize(
    ("action", "outcome"), [("crash", "crash"), ("hang", "hang"), ("error", "api-error")]
)
@pytest.mark.parametrize(("call", "phase"), [("clGetPlatformIDs", "platform"), ("clGetDeviceIDs", "device")])
def test_failing_while_listing_devices(rig, call, phase, action, outcome):
    bad = rig.add("bad", f"{call}:{action}")
    run, trial = failure_beside_a_good_driver(rig, bad, outcome, flags=QUICK_HANG)
    assert (trial["scenario"], trial["failure"]["phase"], trial["failure"]["call"]) == (
        "discovery",
        phase,
        call,
    )
    assert run.manifest["sittings"][0]["drivers"][0]["outcome"] == outcome


def test_devices_reports_a_crash_and_lists_the_rest(rig):
    bad = rig.add("bad", "clGetDeviceIDs:crash")
    drivers = rig.json("devices", f"--driver={bad}", "--driver=pocl", status=1)["drivers"]
    assert [(driver["outcome"], len(driver["devices"])) for driver in drivers] == [("crash", 0), ("pass", 1)]


def test_a_fault_at_a_rate_occurs_in_some_processes_with_one_signature(rig):
    run = rig.contention(rig.add("flaky", "clCreateContext:crash:rate=0.5"), trials=8, processes=4, status=1)
    processes = [process for trial in run.trials for process in trial["processes"]]
    assert {(process["outcome"], process["signature"]) for process in processes} == {
        ("pass", None),
        ("crash", "crash:context:clCreateContext:SIGSEGV"),
    }
    for trial in run.trials:
        assert (trial["outcome"] == "pass") == all(one["outcome"] == "pass" for one in trial["processes"])


def test_a_layer_that_cannot_load_is_no_pass(rig):
    bad = rig.add("bad", "clFinish:error", OPENCL_LAYERS="/no/such/layer.so")
    run = rig.contention(bad, rig.add("good"), status=3)
    assert "did not load clrig's layer" in run.stderr
    assert run.of("bad") == []


def test_a_failed_build_is_reported_even_if_the_driver_has_no_log(rig):
    failure = rig.contention(rig.add("bad", "clBuildProgram:error=-11"), status=1).trial["failure"]
    assert (failure["call"], failure["code"]) == ("clBuildProgram", -11)
