"""The user's own program as a workload: how it is run, measured and checked."""

import gzip
import hashlib
import json
import struct
import tarfile

import pytest

from rig import FIXTURES, NO_FINDING, TWO_DEVICES

JOB = FIXTURES / "job"
# What the job writes after its four kernels.
RESULT = struct.pack("1000i", *[4] * 1000)


def run(rig, *program, driver="plain", keys=(), scenario="contention", flags=(), **options):
    if scenario == "contention":
        options.setdefault("seconds", 0.05)
    flags = [*flags, *(f"--with={key}" for key in keys)]
    return rig.run(scenario, driver, flags=flags, program=program, **options)


@pytest.fixture
def rig(rig):
    rig.add("plain")
    return rig


def signature(result):
    return result.trial["failure"]["signature"]


def test_an_execution_is_a_step_and_start_up_is_apart(rig):
    result = run(rig, JOB, "before=300", processes=2, keys=["work=7", "unit=frames"])
    trial, metrics = result.trial, result.trial["metrics"]
    assert trial["axes"]["workload"] == "command"
    assert metrics["kernels_per_execution"] == 4
    assert 0.3 <= metrics["startup_s"] < metrics["execution_s"]
    assert 0 < metrics["throughput"] < 2 / 0.3
    assert metrics["work_frames_per_s"] == pytest.approx(7 * metrics["throughput"])
    assert "frames/s" in result.stdout
    # They would be the worker's, and not the program's.
    assert not {"host_memory_mib", "startup_build_s"} & set(metrics)


def test_a_failure_of_the_users_program_is_not_called_a_broken_promise(rig):
    result = run(rig, "false", status=1)
    assert result.trial["basis"] is None
    assert "Promised" not in result.stdout


def test_a_figure_is_the_last_match_and_is_what_compare_judges(rig):
    rig.add("other")
    keys = [r"--with=figure=speed=(\d+)", "--with=unit=steps/day"]
    result = rig.run("contention", "plain", "other", seconds=0.05, flags=keys, program=[JOB])
    assert [trial["metrics"]["figure_steps_per_day"] for trial in result.trials] == pytest.approx([50, 50])
    judged = {row["metric"] for row in rig.json("compare", result.path, status=NO_FINDING)["comparisons"]}
    assert "figure_steps_per_day" in judged
    assert "throughput" not in judged


@pytest.mark.slow
def test_figures_add_up_only_while_programs_compute_at_once(rig):
    def figure(script):
        keys = [r"figure=speed=(\d+)", "unit=x"]
        result = run(rig, "sh", "-c", script, JOB, rig.folder / "lock", processes=2, keys=keys)
        return result.trial["metrics"]["figure_x"]

    assert figure('flock "$1" "$0" between=20') == pytest.approx(50)
    # From first kernel to last, the two overlap for most of the time.
    assert figure('"$0" self-test=1500 turn="$1" kernels=16 between=25') < 65
    assert 65 < figure('"$0" between=400') <= 100


@pytest.mark.parametrize("how", ["list=1", "from-type=1"])
@pytest.mark.slow
def test_spread_balances_a_program_that_takes_the_first_device(rig, how):
    kinds = "basic pthread" if "pthread" in TWO_DEVICES["POCL_DEVICES"] else "basic cpu"
    rig.add("two", POCL_DEVICES=kinds)
    log = rig.folder / "log"
    result = run(rig, JOB, how, "index={index}", f"log={log}", driver="two", processes=4, placement="spread")
    names = [device["name"] for device in result.manifest["sittings"][0]["drivers"][0]["devices"]]
    assert len(set(names)) == 2
    # The last line of all is from the warm-up of the second device, as process 0.
    lines = log.read_text().splitlines()[2:]
    assert set(lines) == {f"{index} 1 {names[index % 2]}" for index in range(4)}


def test_a_plan_names_several_commands_with_their_own_variables_and_folders(rig):
    (rig.folder / "plans/sub").mkdir(parents=True)
    script = rig.folder / "plans/sub/wrap"
    script.write_text(f'#!/bin/sh\nprintf "%s|" "$PWD" "$WORD" "$@" >{rig.folder}/seen-$NAME\nexec {JOB}\n')
    script.chmod(0o755)
    (rig.folder / "plans/two.toml").write_text(
        """
        [command.one]
        run = ["./wrap", "a b", "$HOME; *", "", "{other}"]
        folder = "sub"
        env = {NAME = "one", WORD = "x=y"}

        [command.two]
        run = ["sub/wrap"]
        folder = "{scratch}"
        env = {NAME = "two", WORD = "{index}"}

        [[case]]
        scenario = "contention"
        command = ["one", "two"]
        seconds = 0.05
        """
    )
    result = rig.run("plans/two.toml", "plain")
    assert sorted(trial["axes"]["command"] for trial in result.trials) == ["one", "two"]
    assert (rig.folder / "seen-one").read_text() == f"{script.parent}|x=y|a b|$HOME; *||{{other}}|"
    assert (rig.folder / "seen-two").read_text().endswith("/scratch|0|")


def test_a_case_may_give_the_program_itself(rig):
    (rig.folder / "p.toml").write_text(
        f'[[case]]\nscenario = "contention"\nseconds = 0.05\ncommand = ["{JOB}", "kernels=2"]\n'
    )
    assert rig.run("p.toml", "plain").trial["metrics"]["kernels_per_execution"] == 2


CHECKS = {
    "digest": [f"digest={hashlib.sha256(b'sum: 4000' + bytes([10])).hexdigest()}"],
    "file": [f"digest={hashlib.md5(RESULT).hexdigest().upper()}", "output={scratch}/out"],
    "number": [r"number=sum: (\S+)", "expect=4000.4", "tolerance=0.5"],
    "check": ["check=grep", "check=-qx", "check=sum: 4000"],
}


@pytest.mark.parametrize("check", CHECKS)
def test_each_check_passes_a_right_result_and_no_other(rig, check):
    program = [JOB, "write={scratch}/out"]
    assert run(rig, *program, keys=CHECKS[check]).trial["outcome"] == "pass"
    rig.add("wrong", "clEnqueueReadBuffer:corrupt")
    result = run(rig, *program, driver="wrong", keys=CHECKS[check], status=1)
    assert signature(result) == "wrong-result:" + check.replace("file", "digest")
    assert result.trial["metrics"] == {}


def test_no_execution_passes_on_the_file_of_another(rig):
    script = '[ -e once ] && exec "$0"; touch once; exec "$0" write="$1"'
    result = run(rig, "sh", "-c", script, JOB, "{scratch}/out", keys=CHECKS["file"], status=1)
    assert "left no file out" in result.trial["failure"]["message"]


@pytest.mark.parametrize("printed", ["", "sum: nan"])
@pytest.mark.slow
def test_a_number_that_is_absent_or_not_finite_fails(rig, printed):
    result = run(rig, "sh", "-c", f'"$0" >/dev/null; echo {printed}', JOB, keys=CHECKS["number"], status=1)
    assert signature(result) == "wrong-result:number"


@pytest.mark.parametrize(
    ("fault", "words", "expected"),
    [
        ("clBuildProgram:error=-11", [], "api-error:build:clBuildProgram:CL_BUILD_PROGRAM_FAILURE"),
        (
            "clBuildProgram:error=-11",
            ["fall-back"],
            "fallback:gave-up:clBuildProgram:CL_BUILD_PROGRAM_FAILURE",
        ),
        (
            "clBuildProgram:error=-11:nth=2",
            ["rebuild=2", "ignore"],
            "fallback:gave-up:clBuildProgram:CL_BUILD_PROGRAM_FAILURE",
        ),
        (
            "clEnqueueNDRangeKernel:error:nth=2",
            ["ignore"],
            "api-error:work:clEnqueueNDRangeKernel:CL_OUT_OF_RESOURCES",
        ),
        ("clBuildProgram:crash", [], "crash:build:clBuildProgram:SIGSEGV"),
        ("clFinish:exit=0:nth=1", [], "fallback:no-kernel"),
        ("clFlush:crash", ["kernels=0"], "fallback:no-kernel"),
        ("clFlush:crash", ["abandon"], "fallback:few-kernels"),
    ],
)
def test_failures_are_named_whatever_the_exit_status(rig, fault, words, expected):
    assert signature(run(rig, JOB, *words, driver=rig.add("faulty", fault), status=1)) == expected


@pytest.mark.parametrize("habit", ["callback", "ask-for-gpu"])
def test_harmless_habits_pass(rig, habit):
    assert run(rig, JOB, habit).trial["warnings"][0].startswith("the program's result is not checked")


@pytest.mark.slow
def test_a_loader_with_no_platform_is_named_though_it_loads_no_layer(rig):
    """The driver is there for clrig's listing, and vanishes before the program runs."""
    program = ["sh", "-c", 'rm -f "$OCL_ICD_VENDORS"/*.icd; exec "$0" "$@"', JOB]
    for words, outcome in [([], "api-error:platform"), (["fall-back"], "fallback:gave-up")]:
        incident = run(rig, *program, *words, status=1).manifest["sittings"][0]["incidents"][0]
        assert incident["failure"]["signature"] == f"{outcome}:clGetPlatformIDs:CL_PLATFORM_NOT_FOUND_KHR"


def test_nothing_of_one_execution_outlives_it(rig):
    script = '[ -s pid ] && kill -0 "$(cat pid)" && exit 9; setsid sleep 600 & echo $! >pid; "$0"'
    assert run(rig, "sh", "-c", script, JOB).trial["outcome"] == "pass"


def test_a_kernel_whose_event_failed_is_a_failure(rig):
    rig.add("lying", OPENCL_LAYERS=FIXTURES / "libfailing-events.so")
    failure = run(rig, JOB, driver="lying", status=1).trial["failure"]
    assert failure["signature"].startswith("api-error:work:clEnqueueNDRangeKernel")
    assert "exited with status 0" in failure["message"]


def test_kernels_on_another_device_are_a_fallback(rig):
    rig.add("stray", "clCreateContext:divert", **TWO_DEVICES)
    result = run(rig, JOB, "from-type", driver="stray", flags=["--device=cpu.0"], status=1)
    assert signature(result) == "fallback:other-device"


@pytest.mark.slow
def test_a_program_that_uses_no_opencl_passes_only_as_a_baseline(rig):
    assert signature(run(rig, "true", status=1)) == "fallback:no-kernel"
    assert run(rig, "true", accelerate="false").trial["outcome"] == "pass"
    assert signature(run(rig, JOB, accelerate="false", status=1)) == "fallback:switched-off"


@pytest.mark.slow
def test_the_exit_status_and_the_count_of_kernels_are_checks(rig):
    program = ["sh", "-c", '"$0"; exit 3', JOB]
    assert run(rig, *program, status=1).trial["failure"]["exit_status"] == 3
    assert run(rig, *program, keys=["status=3", "kernels=4"]).trial["outcome"] == "pass"
    assert signature(run(rig, JOB, keys=["kernels=5"], status=1)) == "fallback:few-kernels"


@pytest.mark.slow
def test_without_the_layer_the_trial_says_unobserved(rig):
    program = ["env", "-u", "OPENCL_LAYERS", JOB, "after=100"]
    trial = run(rig, *program, status=3).trial
    assert (trial["outcome"], trial["facts"]["layer"]) == ("unsupported", "unobserved")
    assert run(rig, *program, accelerate="false", status=3).trial["facts"]["layer"] == "unobserved"
    result = run(rig, *program, keys=["unobserved=true"])
    assert (result.trial["outcome"], result.trial["facts"]["layer"]) == ("pass", "unobserved")
    assert "Warning: unobserved" in result.stdout
    assert "device_buffers_mib" not in result.trial["metrics"]
    unseen = run(rig, *program, scenario="cache", processes=1, keys=["unobserved=true"]).trial
    assert set(unseen["metrics"]) == {"cache_entries"}


@pytest.mark.slow
def test_time_outside_opencl_is_no_hang_until_the_time_limit(rig):
    flags = ["--hang-after=0.5"]
    assert run(rig, JOB, "after=1200", flags=flags).trial["outcome"] == "pass"
    result = run(rig, "sh", "-c", "sleep 600 & sleep 600", keys=["time_limit=0.3"], status=1)
    assert signature(result) == "hang:time-limit"


def test_a_hang_in_a_call_has_the_programs_stacks(rig):
    rig.add("stuck", "clFinish:hang")
    result = run(rig, "sh", "-c", '"$0"; true', JOB, driver="stuck", flags=["--hang-after=0.5"], status=1)
    assert signature(result) == "hang:work:clFinish"
    assert "(job+0x" in result.evidence(result.trial, "stacks.txt")


def test_much_output_is_digested_and_not_kept(rig):
    digest = hashlib.md5(b"sum: 4000\n" + bytes(50_000_000)).hexdigest()
    result = run(rig, "sh", "-c", '"$0"; head -c 50000000 /dev/zero', JOB, keys=[f"digest={digest}"])
    assert result.trial["outcome"] == "pass"


def test_ceiling_holds_each_program_at_its_peak(rig):
    rig.add("small", "clCreateContext:limit=3")
    trial = run(rig, JOB, "grow=8", driver="small", scenario="ceiling", limit=8).trial
    assert (trial["metrics"]["max_processes"], trial["observed"]["code"]) == (3, -5)
    # Its sub-buffer has no memory of its own.
    assert 8 < trial["metrics"]["device_buffers_mib"] < 9
    # pocl alone is more than this, and the worker far less.
    assert trial["metrics"]["host_memory_mib"] > 10
    assert len(trial["warnings"]) == 1


def test_a_silent_move_to_the_cpu_is_the_ceiling_too(rig):
    rig.add("small", "clCreateContext:limit=2")
    trial = run(rig, JOB, "fall-back", driver="small", scenario="ceiling", limit=8).trial
    assert trial["metrics"]["max_processes"] == 2
    assert "ran no kernel after that" in trial["observed"]["message"]


@pytest.mark.slow
def test_compute_mode_shows_whose_context_locks_others_out(rig):
    rig.add("two", **TWO_DEVICES)

    def trials(*words, status=0, **axes):
        options = {"driver": "two", "scenario": "compute-mode", "mode": "exclusive", "status": status}
        return run(rig, JOB, *words, **options, **axes).trials

    assert {trial["observed"]["result"] for trial in trials("from-type")} == {"exclusive"}
    assert {trial["observed"]["result"] for trial in trials("from-type", context="all-devices")} == {
        "locked-out"
    }
    assert "with context=one-device" in trials(context="all-devices", status=3)[0]["failure"]["message"]


def test_compute_mode_keeps_its_cells_when_no_program_is_given(rig):
    def axes(*words):
        cases = rig.json("run", *words, "--driver=plain", "--dry-run")["cases"]
        return [case["axes"] for case in cases if case["scenario"] == "compute-mode"]

    assert axes("compute-mode") == [{"mode": "current", "context": "one-device", "enforce": "real"}]
    assert axes("lock-out", "--set=workload=stream") == axes("lock-out")


@pytest.mark.slow
def test_kill_restart_signals_the_program(rig):
    result = run(rig, JOB, scenario="kill-restart", at=["build", "kernel"], bystanders=1)
    assert {trial["observed"]["call"] for trial in result.trials} == {
        "clBuildProgram",
        "clEnqueueNDRangeKernel",
    }
    rig.add("stuck", "clCreateContext:stuck")
    result = run(rig, JOB, driver="stuck", scenario="kill-restart", patience=0.3, status=1)
    assert signature(result).startswith("violation:locked-out")


def test_a_program_may_catch_the_signal(rig):
    trial = run(rig, JOB, "catch-term", scenario="kill-restart", signal="TERM").trial
    assert "exited with status 255" in " ".join(trial["warnings"])


@pytest.mark.slow
def test_service_names_what_the_program_needs(rig):
    rig.env["LICENCE"] = "yes"
    program = ["sh", "-c", '[ -n "$LICENCE" ] && exec "$0"', JOB]
    keys = ["folder={scratch}", "env=PATH=/usr/bin:/bin"]
    result = run(
        rig,
        *program,
        driver="pocl",
        scenario="service",
        keys=keys,
        environment=["login", "scrubbed"],
        status=1,
    )
    by_environment = {trial["axes"]["environment"]: trial for trial in result.trials}
    assert by_environment["login"]["outcome"] == "pass"
    assert "LICENCE" in by_environment["scrubbed"]["facts"]["cause"].split(", ")


@pytest.mark.slow
def test_verify_and_bisect_take_a_program(rig):
    rig.add("broken", "clBuildProgram:error=-11")
    flags = ["contention", "--set=seconds=0.01", "--no-report", "--json"]
    program = ["--", JOB, "fall-back"]
    proof = [
        "--broken=broken",
        "--fixed=plain",
        "--max-rate=50",
        r"--with=number=sum: (\S+)",
        "--with=expect=4000",
    ]
    assert json.loads(rig("verify", *flags, *proof, *program).stdout)["verdict"] == "fixed"
    found = json.loads(
        rig("bisect", *flags, "--trials=5", "--driver", "plain", "broken", *program, status=1).stdout
    )
    assert (found["last_good"], found["first_bad"]) == ("plain", "broken")


def test_nothing_runs_a_stored_program_unasked(rig):
    rig.add("broken", "clBuildProgram:error=-11")
    log = rig.folder / "log"
    stored = run(
        rig, JOB, "fall-back", f"log={log}", driver="broken", keys=["env=API_TOKEN=hunter2hunter2"], status=1
    )
    file = rig.folder / "fault.tar.gz"
    log.unlink()
    assert "hunter2" not in rig("bundle", stored.path, f"--out={file}", "--json").stdout
    refusal = rig("verify", "contention", f"--broken={stored.path}", "--fixed=plain", status=2).stderr
    assert "needs a program" in refusal
    assert f"the program {JOB} fall-back" in rig("replay", file, "--no-report", status=2).stderr
    with tarfile.open(file) as tar:
        tar.extractall(rig.folder)
    described = rig.folder / "clrig-bundle/bundle.json"
    bundle = json.loads(described.read_text())
    del bundle["case"]["axes"]["workload"]
    described.write_text(json.dumps(bundle))
    with tarfile.open(rig.folder / "edited.tar.gz", "w:gz") as tar:
        tar.add(described, "clrig-bundle/bundle.json")
    assert "the program" in rig("replay", "edited.tar.gz", "--no-report", status=2).stderr
    assert not log.exists()
    assert rig.json("replay", file, "--no-report", "--trust", status=1)["verdict"] == "reproduced"


def test_a_secret_argument_stays_out_of_a_bundle(rig):
    stored = run(rig, "false", "--db-password", "hunter2", status=1)
    file = rig.folder / "fault.tar.gz"
    rig("bundle", stored.path, f"--out={file}")
    assert b"hunter2" not in gzip.decompress(file.read_bytes())
    assert "part of its command was removed" in rig("replay", file, "--trust", status=3).stderr


def test_a_plan_may_still_follow_two_dashes(rig):
    assert "workload=fma" in rig("run", "--driver=plain", "--dry-run", "--", "contention").stdout


def test_a_command_that_no_case_runs_is_refused(rig):
    (rig.folder / "p.toml").write_text('[command.a]\nrun = "true"\n[[case]]\nscenario = "contention"\n')
    assert 'p.toml:1: no case runs command "a"' in rig("run", "p.toml", status=2).stderr


def test_a_run_is_not_resumed_with_another_script(rig):
    script = rig.folder / "job.sh"
    script.write_text(f"exec {JOB} kernels=4\n")
    resume = ["run", "--resume", f"--out={run(rig, 'sh', '-e', 'job.sh').path}", "--no-report"]
    rig(*resume)
    script.write_text(f"exec {JOB} kernels=1\n")
    assert "new version" in rig(*resume, status=2).stderr


def test_a_run_is_not_resumed_or_silently_compared_with_another_program(rig):
    program = rig.folder / "wrap"

    def write(comment):
        program.write_text(f"#!/bin/sh\n# {comment}\nexec {JOB}\n")
        program.chmod(0o755)

    write("one")
    first = run(rig, "./wrap")
    rig("run", "--resume", f"--out={first.path}", "--no-report")
    write("two")
    assert "new version" in rig("run", "--resume", f"--out={first.path}", status=2).stderr
    compared = rig("compare", first.path, run(rig, "./wrap").path, status=NO_FINDING)
    assert "Your program changed" in compared.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--"], "needs a program"),
        (["--set=workload=command"], "needs a program"),
        (["--with=unit=x"], "there is none"),
        (["--", "no-such-program"], "on PATH"),
        (["--", "ls -l"], "no shell splits it"),
        (["--", "/etc/passwd"], "not executable"),
        (["--set=workload=fma", "--", "true"], "no case would run the program"),
        (["--with=digets=0", "--", "true"], 'did you mean "digest"'),
        (["--with=digest=abc", "--", "true"], "32 or 64"),
        ([f"--with=digest={'0' * 32}", "--with=output=../x", "--", "true"], "inside {scratch}"),
        (["--with=figure=(", "--with=unit=x", "--", "true"], "the pattern for figure"),
        (["--with=figure=x", "--with=unit=x", "--", "true"], "exactly one group"),
        (["--with=work=2", "--", "true"], "need a unit"),
        (["--with=number=(.)", "--", "true"], "go together"),
        (["--with=env=POCL_DEVICES=basic", "--", "true"], "is reserved for clrig or the driver"),
        (["--with=folder=nowhere", "--", "true"], "no folder"),
    ],
)
def test_bad_commands_are_refused(rig, words, message):
    assert message in rig("run", "contention", "--driver=plain", *words, status=2).stderr
    assert not (rig.folder / "clrig-runs").exists()
