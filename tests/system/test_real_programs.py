"""The manual's worked examples: ffmpeg and OpenMM, unmodified."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import tomllib

from rig import TWO_DEVICES, conda_pocl, missing, openmm_prefix

EXAMPLES = Path(__file__).parents[2] / "examples/command"
BRIEF = {"seconds": 0.05, "processes": 2}


@pytest.fixture
def blur(rig):
    """The example's plan, with the digest that this ffmpeg gives by itself."""
    shutil.which("ffmpeg") or missing("ffmpeg")
    text = (EXAMPLES / "blur.toml").read_text()
    command = tomllib.loads(text)["command"]["blur"]["run"]
    env = rig.env | {"POCL_CACHE_DIR": str(rig.kernel_cache)}
    frames = subprocess.run(command, env=env, capture_output=True, check=True).stdout
    assert len(frames) == 30 * 640 * 360 * 3 // 2
    plan = rig.folder / "blur.toml"
    plan.write_text(re.sub(r"[0-9a-f]{32}", hashlib.md5(frames).hexdigest(), text))
    return plan


@pytest.fixture
def water(rig):
    rig.env["PATH"] = f"{openmm_prefix()}/bin:{rig.env['PATH']}"
    return EXAMPLES / "water.toml"


def only(rig, plan, scenario):
    """The flags that leave one of the plan's cases, on the first device."""
    cases = rig.json("run", plan, "--driver=one", "--dry-run", "--set=seconds=0.05", "--set=processes=2")[
        "cases"
    ]
    return [f"--only={next(case['id'] for case in cases if case['scenario'] == scenario)}"]


def check_example(rig, plan, rate):
    run = rig.run(plan, rig.add("two", **TWO_DEVICES), **BRIEF)
    (spread,) = (trial for trial in run.trials if trial["scenario"] == "contention")
    assert [device["id"] for device in spread["devices"] if device["metrics"][rate] > 0] == ["cpu", "cpu.1"]
    killed = [trial for trial in run.trials if trial["scenario"] == "kill-restart"]
    assert {(trial["device"]["id"], trial["observed"]["result"]) for trial in killed} == {
        ("cpu", "killed"),
        ("cpu.1", "killed"),
    }


@pytest.mark.slow
def test_ffmpeg_is_spread_and_killed(rig, blur):
    check_example(rig, blur, "work_frames_per_s")


@pytest.mark.slow
def test_ffmpegs_wrong_output_on_a_damaged_cache_does_not_pass(rig, blur):
    cache = rig.folder / "cache"
    rig.add("one", path=conda_pocl("7.1"), POCL_CACHE_DIR=cache)
    flags = only(rig, blur, "contention")
    rig.run(blur, "one", flags=flags, **BRIEF)
    libraries = list(cache.rglob("avgblur*.so"))
    assert libraries
    for library in libraries:
        library.write_bytes(b"")

    # The layer needs no digest to see it.
    blur.write_text(re.sub(r"digest = .*", "", checked := blur.read_text()))
    failure = rig.run(blur, "one", flags=flags, status=1, **BRIEF).trial["failure"]
    assert failure["signature"].startswith("api-error:work:clEnqueueNDRangeKernel")
    assert "exited with status 0" in failure["message"]
    # Nor does the digest need the layer.
    blur.write_text(checked.replace('run = ["', 'unobserved = true\nrun = ["env", "-u", "OPENCL_LAYERS", "'))
    assert (
        rig.run(blur, "one", flags=flags, status=1, **BRIEF).trial["failure"]["signature"]
        == "wrong-result:digest"
    )


@pytest.mark.slow
def test_openmm_is_spread_and_killed(rig, water):
    check_example(rig, water, "figure_ns_per_day")


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["clBuildProgram:error=-11", "clCreateContext:error=-5"])
def test_openmms_silent_move_to_its_cpu_platform_is_a_fallback(rig, water, fault):
    rig.add("one", fault)
    trial = rig.run(water, "one", flags=only(rig, water, "contention"), status=1, **BRIEF).trial
    assert trial["outcome"] == "fallback"
    assert "CPU platform" in trial["failure"]["output"]


@pytest.mark.slow
def test_openmm_passes_as_a_program_unless_the_driver_cannot_build(rig, water):
    drivers = rig.add("good"), rig.add("broken", "clBuildProgram:error=-11")
    trials = rig.by_driver("program", *drivers, program=["python", water.with_suffix(".py"), "5"], status=1)
    assert (trials["good"]["outcome"], trials["broken"]["outcome"]) == ("pass", "fallback")
