import signal
import subprocess

import pytest

from rig import FIXTURES, TWO_DEVICES, wait_for

WHO = ("first", "same_device", "other_device", "successor")
REAL = {"mode": "exclusive", "enforce": "real"}
ALLOWED = ["--allow-device-changes"]


def start_changing(rig, nvml):
    """Starts a trial that never ends, and returns once it has changed the mode."""
    flags = [
        f"--driver={rig.add('slow', 'clCreateContext:slow=1h')}",
        "--set=mode=exclusive",
        "--set=enforce=real",
    ]
    process = rig.start("run", "compute-mode", *flags, *ALLOWED, stdout=subprocess.DEVNULL)
    wait_for(lambda: (nvml / "changes").exists() and (nvml / "changes").read_text())
    return process


def admitted(trial):
    return tuple(trial["metrics"].get(f"{who}_admitted") for who in WHO)


@pytest.mark.parametrize(
    ("mode", "context", "expected", "result", "why"),
    [
        ("exclusive", "one-device", (1, 0, 1, 1), "exclusive", "jobs on different devices coexist"),
        (
            "exclusive",
            "all-devices",
            (1, 0, 0, 1),
            "locked-out",
            "a context over all devices claims every one",
        ),
        ("exclusive", "twice", (1, 0, 1, 1), "exclusive", "one process at a time"),
        ("default", "all-devices", (1, 1, 1, 1), "shared", "processes share the device"),
        ("prohibited", "one-device", (0, None, None, None), "prohibited", "no process gets a context"),
    ],
)
def test_emulated_modes_on_two_devices(rig, mode, context, expected, result, why):
    run = rig.run("compute-mode", rig.add("two", **TWO_DEVICES), mode=mode, context=context)
    assert {trial["device"]["id"] for trial in run.trials} == {"cpu", "cpu.1"}
    for trial in run.trials:
        seen = trial["observed"]
        assert (trial["outcome"], trial["emulated"], admitted(trial)) == ("pass", True, expected)
        assert (seen["result"], seen["code"]) == (result, -2 if 0 in expected else None)
    assert why in run.stdout
    assert "In emulated" in run.stdout


def test_the_current_mode_is_real_however_it_is_spelt(rig):
    trial = rig.run("compute-mode", rig.add("a"), enforce=["real", "emulated"]).trial
    assert (trial["axes"]["enforce"], trial["emulated"], admitted(trial)) == ("real", False, (1, 1, None, 1))


def test_twice_really_makes_two_contexts(rig):
    bad = rig.add("bad", "clCreateContext:error:nth=2")
    assert rig.run("compute-mode", bad).trial["outcome"] == "pass"
    assert rig.run("compute-mode", bad, context="twice", status=1).trial["outcome"] == "api-error"


def test_a_refusal_that_the_mode_does_not_explain_is_a_violation(rig):
    trial = rig.run("compute-mode", rig.add("bad", "clCreateContext:exclusive"), status=1).trial
    assert trial["failure"]["signature"] == "violation:locked-out:clCreateContext:CL_DEVICE_NOT_AVAILABLE"


def test_the_mode_is_read_from_nvml_and_must_be_enforced(rig):
    rig.stand_in_nvml(mode_cpu=3)
    assert rig.run("compute-mode", rig.add("a"), status=1).trial["failure"]["check"] == "mode-not-enforced"
    trial = rig.run("compute-mode", rig.add("obeys", "clCreateContext:exclusive")).trial
    assert (trial["outcome"], trial["observed"]["result"]) == ("pass", "exclusive")
    assert "really in exclusive mode" in rig.run("compute-mode", "a", mode="default", status=3).stdout


@pytest.mark.parametrize(
    ("state", "flags", "reason"),
    [
        (None, ALLOWED, "NVML cannot set a compute mode"),
        ({}, [], "needs --allow-device-changes"),
        ({"unprivileged": 1}, ALLOWED, "needs root"),
        ({"strangers": 1}, ALLOWED, "other processes are using"),
        ({"strangers": 1}, [*ALLOWED, "--allow-shared-gpu"], "another process holds"),
    ],
)
def test_the_real_mode_is_not_touched_without_permission(rig, state, flags, reason):
    if state is not None:
        rig.stand_in_nvml(**state)
    trial = rig.run("compute-mode", rig.add("a"), flags=flags, status=3, **REAL).trial
    assert trial["outcome"] == "unsupported"
    assert reason in trial["failure"]["message"]
    assert not (rig.folder / "nvml/changes").exists()


def test_the_real_mode_is_set_and_put_back(rig):
    nvml = rig.stand_in_nvml()
    trial = rig.run(
        "compute-mode", rig.add("obeys", "clCreateContext:exclusive"), flags=ALLOWED, **REAL
    ).trial
    assert admitted(trial) == (1, 0, None, 1)
    assert (nvml / "changes").read_text().split() == ["cpu=3", "cpu=0"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_real_mode_is_put_back_when_clrig_is_killed(rig, number):
    nvml = rig.stand_in_nvml()
    process = start_changing(rig, nvml)
    process.send_signal(number)
    process.communicate()
    wait_for(lambda: rig.processes() == {})
    assert (nvml / "changes").read_text().split() == ["cpu=3", "cpu=0"]


def test_a_mode_that_cannot_be_put_back_is_reported(rig):
    rig.stand_in_nvml(only_once=1)
    obeys = rig.add("obeys", "clCreateContext:exclusive")
    run = rig.run("compute-mode", obeys, flags=ALLOWED, status=3, **REAL)
    assert run.trial["outcome"] == "harness-error"
    assert "could not put cpu back in default mode" in run.stdout


def test_a_mode_that_cannot_be_put_back_does_not_erase_the_failure(rig):
    rig.stand_in_nvml(only_once=1)
    run = rig.run("compute-mode", rig.add("bad", "clBuildProgram:crash"), flags=ALLOWED, status=1, **REAL)
    assert run.trial["outcome"] == "crash"
    assert "could not put cpu back in default mode" in run.stdout


def test_an_interrupted_run_reports_a_mode_that_it_could_not_put_back(rig):
    process = start_changing(rig, rig.stand_in_nvml(only_once=1))
    process.terminate()
    assert "could not put cpu back" in process.communicate()[1]


def test_two_runs_do_not_change_one_device_at_once(rig):
    nvml = rig.stand_in_nvml()
    first = start_changing(rig, nvml)
    # Or the second would wait for the device.
    rig.env["CLRIG_DEVICE_LOCKS"] = str(nvml)
    second = rig.run("compute-mode", rig.add("a"), flags=ALLOWED, status=3, mode="default", enforce="real")
    first.terminate()
    first.communicate()
    assert "another process is changing" in second.stdout
    assert (nvml / "changes").read_text().split() == ["cpu=3", "cpu=0"]


@pytest.mark.parametrize("fault", ["clCreateContext:error=-2", "clBuildProgram:error=-11"])
def test_a_broken_driver_does_not_pass_for_an_exclusive_one(rig, fault):
    run = rig.run("compute-mode", rig.add("bad", fault), mode="exclusive", context="twice", status=1)
    assert run.trial["outcome"] == "api-error"


def test_a_prohibited_device_is_not_blamed_in_the_warm_up(rig):
    """The driver really fails without planted faults, as it would on a prohibited GPU."""
    rig.stand_in_nvml(mode_cpu=2)
    closed = rig.add("closed", "clCreateContext:error=-2", OPENCL_LAYERS=FIXTURES / "libfailing-events.so")
    assert rig.run("compute-mode", closed).trial["observed"]["result"] == "prohibited"
