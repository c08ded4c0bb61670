"""The scenario `program`: the user's program, run once in each trial and judged by how it ends."""

import json
import subprocess

import pytest

from rig import FIXTURES, TWO_DEVICES, signature

TEST = FIXTURES / "self-checking"
JOB = FIXTURES / "job"


@pytest.fixture
def rig(rig):
    rig.add("plain")
    return rig


def run(rig, *program, driver="plain", keys=(), flags=(), **options):
    return rig.run(
        "program", driver, flags=[*flags, *(f"--with={key}" for key in keys)], program=program, **options
    )


@pytest.mark.slow
def test_it_runs_once_in_each_trial_and_lists_kernels_and_builds(rig):
    log = rig.folder / "log"
    result = run(rig, JOB, "kernels=3", "rebuild=1", f"log={log}", trials=3, report=True)
    assert len(log.read_text().splitlines()) == 3
    assert "unknown until your program has run" in result.stderr
    first = result.trials[0]
    assert first["kernels"] == [{"name": "add", "launches": 3}]
    assert [(build["call"], build["code"]) for build in first["builds"]] == [("clBuildProgram", 0)] * 2
    assert 0 < sum(build["seconds"] for build in first["builds"]) < first["metrics"]["run_time_s"]
    assert (first["warnings"], first["evidence"]) == ([], None)
    assert "(1 kernel, 2 builds)" in (result.path / "report.html").read_text()


@pytest.mark.parametrize("scenario", ["program", "contention"])
def test_a_dry_run_has_no_estimate_for_a_program(rig, scenario):
    planned = json.loads(rig("run", scenario, "--driver=plain", "--dry-run", "--json", "--", JOB).stdout)
    assert [case["estimate_s"] for case in planned["cases"]] == [None]


@pytest.mark.slow
def test_each_trial_has_empty_caches_unless_the_driver_names_one(rig):
    script = 'ls -A "$POCL_CACHE_DIR" | wc -l >>counts; exec "$0"'
    run(rig, "sh", "-c", script, JOB, driver="pocl", trials=2)
    run(rig, "sh", "-c", script, JOB)
    *own, named = (rig.folder / "counts").read_text().split()
    assert own == ["0", "0"]
    assert named != "0"


def test_a_bad_status_is_a_wrong_result_and_each_complaint_has_one_signature(rig):
    sums = run(rig, TEST, "double", "fail", trials=2, status=1).trials
    (sum_is_wrong,) = {signature(trial) for trial in sums}
    assert sum_is_wrong.startswith("wrong-result:status:exit-1:")
    assert sums[0]["failure"]["message"].endswith("the sum is wrong")
    product = run(rig, TEST, "double", driver=rig.add("wrong", "clEnqueueReadBuffer:corrupt"), status=1).trial
    assert product["outcome"] == "wrong-result"
    assert signature(product) != sum_is_wrong


@pytest.mark.parametrize("program", [[TEST], ["sh", "-c", '"$0" "$1"; exit $?', TEST]])
def test_an_exit_inside_a_call_is_a_crash(rig, program):
    rig.add("exits", "clEnqueueReadBuffer:exit=3")
    failure = run(rig, *program, "double", driver="exits", status=1).trial["failure"]
    assert (failure["signature"], failure["call"]) == ("crash:work:exit-3", "clEnqueueReadBuffer")


@pytest.mark.parametrize(
    "steps",
    ["", "bad-calls", "double bad-calls", "double bad-link", "double bad-source", "bad-source double"],
)
@pytest.mark.slow
def test_provoked_errors_and_a_lack_of_kernels_are_no_failure(rig, steps):
    assert run(rig, TEST, *steps.split()).trial["outcome"] == "pass"


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ("bad-calls abort", "crash"),
        ("bad-source abort", "crash"),
        ("bad-calls fail", "wrong-result"),
        ("double bad-link fail", "wrong-result"),
        ("bad-source fail", "api-error"),
    ],
)
@pytest.mark.slow
def test_a_provoked_error_does_not_relabel_what_follows(rig, steps, outcome):
    assert run(rig, TEST, *steps.split(), status=1).trial["outcome"] == outcome


@pytest.mark.parametrize(
    ("fault", "program"),
    [
        ("clBuildProgram:error=-11", [JOB, "fall-back"]),
        ("clCreateContext:error=-5", [JOB, "fall-back"]),
        ("clCreateContext:error=-33", [JOB, "fall-back"]),
        ("clFlush:crash", [TEST, "double", "bad-source", "host"]),
    ],
)
def test_a_silent_move_to_the_cpu_is_a_fallback_in_every_trial(rig, fault, program):
    trials = run(rig, *program, driver=rig.add("faulty", fault), trials=2, status=1).trials
    assert [trial["failure"]["check"] for trial in trials] == ["gave-up"] * 2


def test_a_program_must_use_opencl_and_run_the_kernels_that_it_is_said_to(rig):
    assert signature(run(rig, "true", status=1).trial) == "fallback:no-kernel"
    assert signature(run(rig, TEST, keys=["kernels=1"], status=1).trial) == "fallback:no-kernel"
    assert run(rig, TEST, "bad-source", keys=["kernels=0"]).trial["outcome"] == "pass"


def test_kernels_that_only_the_baseline_runs_are_a_finding(rig):
    rig.add("idle", STEP="bad-calls")
    result = rig.run(
        "program", "plain", "idle", program=["sh", "-c", 'exec "$0" "${STEP:-double}"', TEST], status=1
    )
    assert "ran kernels under plain and none under idle" in result.stdout


def test_a_program_that_drops_the_layer_is_unsupported(rig):
    trial = run(rig, "env", "-u", "OPENCL_LAYERS", JOB, "after=100", status=3).trial
    assert (trial["outcome"], trial["facts"]["layer"]) == ("unsupported", "unobserved")


def test_a_workload_of_clrigs_cannot_stand_in_for_the_program(rig):
    trial = rig.run("program", "plain", workload="launch", status=3).trial
    assert "only your own program" in trial["failure"]["message"]


def test_a_program_can_ask_for_several_devices(rig):
    rig.add("two", **TWO_DEVICES)
    trials = run(rig, TEST, "two-devices", driver="two", keys=["devices=2"], trials=2).trials
    assert [[device["id"] for device in trial["devices"]] for trial in trials] == [["cpu", "cpu.1"]] * 2
    assert [trial["outcome"] for trial in run(rig, TEST, "two-devices", driver="two", status=1).trials] == [
        "wrong-result"
    ] * 2
    assert "needs 2 devices" in run(rig, TEST, keys=["devices=2"], status=3).trial["failure"]["message"]


def test_a_failed_build_keeps_its_source_options_and_log_but_a_bundle_does_not(rig):
    result = run(rig, TEST, "double", "bad-source", "fail", status=1)
    assert [build["code"] for build in result.trial["builds"]] == [0, -11]
    assert result.evidence(result.trial, "build-1-source.cl") == "kernel void k() { misspelt; }"
    assert result.evidence(result.trial, "build-1-options.txt") == "-DFROM_TEST=1"
    assert "misspelt" in result.evidence(result.trial, "build-1-log.txt")
    assert not list((result.path / result.trial["evidence"]).glob("build-0-*"))
    rig("bundle", result.path, "--out=fault.tar.gz")
    assert b"misspelt; }" not in subprocess.check_output(
        [
            "tar",
            "-xzOf",
            rig.folder / "fault.tar.gz",
            "--exclude=*output.txt",
            "--exclude=*.md",
            "--exclude=*.json",
        ]
    )


def test_a_build_that_crashes_keeps_its_source(rig):
    result = run(rig, TEST, "double", driver=rig.add("faulty", "clBuildProgram:crash"), status=1)
    assert result.trial["builds"][0]["seconds"] is None
    assert "twice" in result.evidence(result.trial, "build-0-source.cl")


def test_every_other_trial_is_without_the_layer_and_says_so_if_it_fails(rig):
    trials = run(rig, TEST, "crash-unobserved", trials=4, status=1).trials
    assert [(trial["facts"]["layer"], trial["outcome"]) for trial in trials] == [
        ("observed", "pass"),
        ("left out", "crash"),
    ] * 2
    assert "without clrig's layer" in trials[1]["failure"]["diagnosis"]


def test_the_layer_stays_where_it_hides_a_device_or_plants_a_fault(rig):
    for driver in (rig.add("two", **TWO_DEVICES), rig.add("slow", "clFlush:slow=1ms")):
        assert {trial["facts"]["layer"] for trial in run(rig, TEST, driver=driver, trials=2).trials} == {
            "observed"
        }


@pytest.mark.slow
def test_pocls_race_between_two_failed_events_shows_under_the_layer(rig):
    trials = run(rig, TEST, "event-race", trials=10, status=1).trials
    assert any(trial["outcome"] == "crash" and trial["facts"]["layer"] == "observed" for trial in trials)


@pytest.mark.slow
def test_a_variable_is_swept_without_adding_a_driver(rig):
    program = ["sh", "-c", '"$0" && [ "$WORK_AROUND" = on ]', TEST]
    registry = (rig.folder / "config/clrig/drivers.toml").read_text()
    result = run(rig, *program, flags=["--env=WORK_AROUND=off,on"], status=1)
    assert {trial["driver"]["name"]: trial["outcome"] for trial in result.trials} == {
        "plain": "wrong-result",
        "plain+WORK_AROUND=off": "wrong-result",
        "plain+WORK_AROUND=on": "pass",
    }
    rig("run", "--resume", f"--out={result.path}", "--no-report", status=1)

    verify = ["verify", "program", "--broken=plain", "--max-rate=50", "--no-report", "--json"]
    proof = json.loads(rig(*verify, "--env=WORK_AROUND=off,on", "--", *program).stdout)
    assert (proof["verdict"], proof["fixed"]["name"]) == ("fixed", "plain+WORK_AROUND=on")
    assert any("plain+WORK_AROUND=off is still-failing" in note for note in proof["notes"])
    rig(*verify, "--fixed=plain+WORK_AROUND=off", "--", *program, status=1)
    assert (rig.folder / "config/clrig/drivers.toml").read_text() == registry


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["program"], "needs a program"),
        (["contention", "--with=junit=a.xml", "--", "true"], 'use the scenario "program"'),
        (["contention", "--with=devices=2", "--", "true"], 'use the scenario "program"'),
        (["program", "--with=junit=/tmp/a.xml", "--", "true"], "inside {scratch}"),
        (["program", "--env=A", "--", "true"], "expected NAME=VALUE"),
        (["program", "--env=API_TOKEN=hunter2hunter2", "--", "true"], "holds a secret"),
    ],
)
def test_bad_requests_are_refused(rig, words, message):
    refusal = rig("run", "--driver=plain", *words, status=2).stderr
    assert message in refusal
    assert "hunter2" not in refusal


@pytest.mark.parametrize("scenario", ["program", "contention"])
@pytest.mark.parametrize("runner", [[], ["sh"]])
@pytest.mark.slow
def test_a_replay_without_the_program_says_so(rig, scenario, runner):
    script = rig.folder / "job.sh"
    script.write_text(f"#!/bin/sh\nexec {TEST} fail\n")
    script.chmod(0o755)
    failed = rig.run(scenario, "plain", program=[*runner, "./job.sh"], status=1)
    rig("bundle", failed.path, "--out=fault.tar.gz")
    replay = ["replay", "fault.tar.gz", "--trust", "--no-report"]
    assert rig.json(*replay, status=1)["verdict"] == "reproduced"
    script.unlink()
    result = rig.json(*replay, status=3)
    assert (result["verdict"], result["signatures"]) == ("could-not-run", [])
    assert "job.sh" in result["reason"]
    assert "from the sender" in result["reason"]
