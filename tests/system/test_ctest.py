"""clrig_add_tests, as a project outside the checkout uses it."""

import json
import shutil
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from PIL import Image

from edited_runs import keep_only_figures
from rig import BUILD, STORED, TWO_DEVICES, trials_in

SAMPLE = Path(__file__).parents[2] / "examples/ctest"
QUICK = "PLAN contention SET workload=launch seconds=0.05"
# Its trials are unsupported on a processor, which has no compute mode to set.
UNSUPPORTED = '[[case]]\nscenario = "compute-mode"\nmode = "exclusive"\nenforce = "real"\n'
SUPPORTED = '[[case]]\nscenario = "contention"\nworkload = "launch"\nseconds = 0.05\n'
SLOW = "clEnqueueNDRangeKernel:slow=20ms:phase=measure"


class Project:
    def __init__(self, rig):
        self.rig = rig
        self.source = rig.folder / "a project [1]"
        self.build = rig.folder / "its build [2]"
        self.source.mkdir()
        self.output = ""

    def call(self, *command, **env):
        result = subprocess.run(
            command, env=self.rig.env | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.output = result.stdout
        return result.returncode

    def configure(self, *options, prefix=BUILD):
        return self.call(
            "cmake", "-S", self.source, "-B", self.build, f"-DCMAKE_PREFIX_PATH={prefix}", *options
        )

    def write(self, *lines):
        start = ["cmake_minimum_required(VERSION 3.21)", "project(user NONE)", "find_package(clrig REQUIRED)"]
        (self.source / "CMakeLists.txt").write_text("\n".join([*start, "enable_testing()", *lines, ""]))

    def declare(self, *lines):
        self.write(*lines)
        assert self.configure() == 0, self.output

    def ctest(self, *options, **env):
        """How each test ended, by name: run (which means passed), fail or notrun."""
        junit = self.rig.folder / "ctest.xml"
        command = ["ctest", "--test-dir", self.build, "--output-on-failure", "--output-junit", junit]
        status = self.call(*command, *options, **env)
        endings = {case.get("name"): case.get("status") for case in ET.parse(junit).iter("testcase")}
        assert (status != 0) == ("fail" in endings.values()), self.output
        return endings

    def listed(self):
        command = ["ctest", "--test-dir", self.build, "--show-only=json-v1"]
        tests = json.loads(subprocess.check_output(command, env=self.rig.env))["tests"]
        return {
            test["name"]: {"command": test["command"]}
            | {one["name"]: one["value"] for one in test["properties"]}
            for test in tests
        }

    def runs(self, name):
        return [path / "run" for path in (self.build / "clrig-tests" / name).iterdir()]


@pytest.fixture
def project(rig):
    return Project(rig)


def cases(tests):
    return [value for name, value in tests.items() if "/" in name]


@pytest.mark.slow
def test_the_sample_runs_twice_against_a_moved_installation(rig, project):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", rig.folder / "installed"], check=True)
    prefix = (rig.folder / "installed").rename(rig.folder / "moved clrig")
    shutil.copytree(SAMPLE, project.source, dirs_exist_ok=True)
    # The driver does not exist yet, as on a build host without a GPU.
    assert project.configure("-DSAMPLE_DRIVERS=mine", prefix=prefix) == 0, project.output
    rig.add("mine")

    names = [f"smoke/contention/workload=launch/processes={n}/placement=one/seconds=0.05@cpu" for n in (1, 2)]
    assert project.ctest("-j4") == dict.fromkeys(["smoke.plan", *names, "smoke.summary", "own"], "run")
    first = {run: trials_in(run) for run in project.runs("smoke")}
    assert sorted([trial["axes"]["processes"] for trial in run] for run in first.values()) == [[1, 1], [2, 2]]

    assert list(project.ctest("-R", "processes=1").values()) == ["run"] * 3
    assert sorted(trials_in(run) == trials for run, trials in first.items()) == [False, True]


def test_tests_of_one_device_take_turns_and_those_of_another_do_not(rig, project):
    rig.add("two", **TWO_DEVICES)
    project.declare(
        f"clrig_add_tests(t {QUICK} processes=1,2 DRIVERS two TRIALS 1)",
        "add_test(NAME own COMMAND clrig::clrig drivers list)",
        "set_tests_properties(own PROPERTIES RESOURCE_LOCK opencl:cpu FIXTURES_REQUIRED clrig-t)",
    )
    assert set(project.ctest("-j8").values()) == {"run"}

    # ctest prints each start and end as it happens, so their order shows what ran together.
    busy, most, started = [], 0, 0
    for words in map(str.split, project.output.splitlines()):
        for name in (word for word in words if word.startswith("t/") or word == "own"):
            device = name.partition("@")[2] or "cpu"
            if words[0] == "Start":
                assert device not in busy, project.output
                busy.append(device)
                most, started = max(most, len(busy)), started + 1
            else:
                busy.remove(device)
    assert (most, started) == (2, 5)


def test_a_failure_and_a_slower_driver_each_fail_their_case(rig, project):
    rig.add("good")
    rig.add("slow", SLOW)
    rig.add("broken", "clCreateContext:error=-5")
    known = '[[expect]]\nsignature = "api-error:*"\nversion = "*"\nreason = "reported"\n'
    (project.source / "known.toml").write_text(known)
    project.declare(
        f"clrig_add_tests(slower {QUICK} DRIVERS good slow)",
        f"clrig_add_tests(strict {QUICK} DRIVERS good slow TRIALS 1 FAIL_ON_INCONCLUSIVE)",
        f"clrig_add_tests(fails {QUICK} DRIVERS broken TRIALS 1)",
        f"clrig_add_tests(known {QUICK} DRIVERS good broken TRIALS 1 EXPECT known.toml)",
    )
    endings = {name.partition("/")[0]: ending for name, ending in project.ctest().items() if "/" in name}
    assert endings == {"slower": "fail", "strict": "fail", "fails": "fail", "known": "run"}
    assert "worse" in project.output
    assert "CL_OUT_OF_RESOURCES" in project.output


def test_what_cannot_be_listed_is_a_failing_test(rig, project):
    rig.add("good")
    rig.add("empty", POCL_DEVICES="none")
    (project.source / "bad.toml").write_text('[[case]]\nscenario = "contention"\nprocs = 2\n')
    project.declare(
        "clrig_add_tests(bad PLAN bad.toml LABELS gpu)",
        "clrig_add_tests(absent PLAN default DRIVERS gone LABELS gpu)",
        "clrig_add_tests(empty PLAN default DRIVERS empty LABELS gpu)",
    )
    assert project.ctest("-L", "gpu") == {"bad.plan": "fail", "absent.plan": "fail", "empty.plan": "fail"}
    for message in ['no axis "procs"', '"gone"', "no OpenCL device"]:
        assert message in project.output


@pytest.mark.slow
def test_unsupported_cases_are_skipped_but_not_all_of_them(rig, project):
    rig.add("good")
    (project.source / "plan.toml").write_text(UNSUPPORTED + SUPPORTED)
    project.declare("clrig_add_tests(t PLAN plan.toml DRIVERS good TRIALS 1)")
    assert project.ctest()["t.summary"] == "fail"
    assert "was not tested" in project.output
    (project.source / "plan.toml").write_text(UNSUPPORTED + "optional = true\n" + SUPPORTED)
    endings = project.ctest()
    assert (cases(endings), endings["t.summary"]) == (["notrun", "run"], "run")

    # The plan is read again, and the case that passed last time does not count.
    (project.source / "plan.toml").write_text(UNSUPPORTED)
    endings = project.ctest()
    assert (cases(endings), endings["t.summary"]) == (["notrun"], "fail")
    assert "Nothing was tested" in project.output

    # A case that has a baseline ran once, so now it is no mere skip.
    run = next(run for run in project.runs("t") if trials_in(run)[0]["outcome"] == "unsupported")
    shelf = project.source / "kept/t/cpu" / run.parent.name
    shutil.copytree(run, shelf / "20260131T031700.123456789Z")
    project.declare("clrig_add_tests(t PLAN plan.toml DRIVERS good TRIALS 1 BASELINE kept)")
    assert cases(project.ctest()) == ["fail"]
    assert cases(project.ctest(CLRIG_BASELINE_MODE="accept")) == ["notrun"]
    assert not shelf.exists()


@pytest.mark.slow
def test_a_baseline_is_written_on_request_and_misses_a_lost_device(rig, project):
    rig.add("mine", **TWO_DEVICES)
    baseline = project.source / "kept; [runs"
    project.declare(
        f'clrig_add_tests(t PLAN fork SET after=nothing DRIVERS mine TRIALS 1 BASELINE "{baseline.name}")'
    )

    assert project.ctest("-R", "cpu$")["t.summary"] == "fail"
    assert "NO BASELINE for 2 of the 2 cases" in project.output
    assert list(baseline.iterdir()) == []

    assert set(project.ctest(CLRIG_BASELINE_MODE="update").values()) == {"run"}
    assert len(list(baseline.rglob("run.json"))) == 2

    rig("drivers", "remove", "mine")
    rig.add("mine")
    endings = project.ctest()
    assert (cases(endings), endings["t.summary"]) == (["run"], "fail")
    assert "runs on the device cpu.1" in project.output

    assert set(project.ctest(CLRIG_BASELINE_MODE="accept").values()) == {"run"}
    assert len(list(baseline.rglob("run.json"))) == 1
    assert not (baseline / "t/cpu.1").exists()


def test_accepting_a_lost_device_deletes_only_stored_runs(project):
    case, stamp = "0123456789abcdef", "20260131T031700.123456789Z"
    folder = project.source / "t"

    def make(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
        return folder / name

    def summary(mode):
        arguments = ["ctest-step", "finish", project.build, project.source, "t", "cpu"]
        return project.call(BUILD / "bin/clrig", *arguments, CLRIG_BASELINE_MODE=mode)

    (project.build / case).mkdir(parents=True)
    (project.build / case / "ending").write_text("judged")
    names = ["plan.toml", f"data/old/{stamp}/run.json", f"gpu/{case}/notes/why.txt"]
    spared = [*map(make, names), make(f"cpu/{case}/{stamp}/run.json")]
    assert summary("check") == 0

    lost = make(f"gpu/{case}/{stamp}/run.json")
    assert summary("accept") == 3
    assert "cannot read the run" in project.output
    shutil.copy(STORED / "h100-a/run.json", lost)
    assert [summary(mode) for mode in ("check", "update", "accept", "check")] == [3, 3, 0, 0]
    assert not lost.parent.exists()

    (folder / "alias").symlink_to("cpu")
    assert summary("accept") == 3
    (folder / "alias").unlink()

    spared.append(make(f"gpu/{case}/release-1/run.json"))
    assert summary("accept") == 3
    assert "left for you to move" in project.output
    assert [path for path in spared if not path.exists()] == []


@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Ninja Multi-Config", marks=pytest.mark.slow)])
def test_a_target_is_the_program_and_its_slowdown_fails(rig, project, generator):
    rig.add("good")
    (project.source / "job.cpp").write_text('#include <cstdio>\nint main() { std::puts("speed " SPEED); }\n')
    project.write(
        "enable_language(CXX)",
        "add_executable(job job.cpp)",
        'target_compile_definitions(job PRIVATE SPEED="${SPEED}")',
        "clrig_add_tests(t PLAN contention SET accelerate=false seconds=0.01 DRIVERS good TRIALS 3 MARGIN 25",
        '  OPTIONS "--with=figure=speed ([0-9]+)" --with=unit=items/s BASELINE kept/here COMMAND job FAST)',
    )

    def endings(speed, mode):
        project.build = rig.folder / f"build-{speed}"
        assert project.configure(f"-G{generator}", f"-DSPEED={speed}") == 0, project.output
        assert project.call("cmake", "--build", project.build, "--config=Debug") == 0, project.output
        return cases(project.ctest("-C", "Debug", CLRIG_BASELINE_MODE=mode))

    assert endings(100, "update") == ["run"]
    (kept,) = project.source.glob("kept/here/t/cpu/*/*")
    keep_only_figures(kept)
    assert endings(53, "check") == ["fail"]
    assert "1 worse" in project.output
    assert endings(99, "check") == ["run"]


def test_awkward_text_stays_text(rig, project):
    rig.add("good")
    text = """a b;c ]] [ "d" 'e' ${f} @g@ $<h> \\ #é"""
    (project.source / f"{text}.toml").write_text('[[case]]\nscenario = "contention"\nworkload = "resize"\n')
    for folder in (text, text.replace(" ", "_")):
        (project.source / folder).mkdir()
        Image.new("RGB", (64, 64)).save(project.source / folder / "picture.png")
    sweep = f"images={text},{text.replace(' ', '_')}"
    project.declare(
        f"clrig_add_tests(t PLAN [=[{text}.toml]=] SET [=[{sweep}]=] seconds=1 DRIVERS good",
        '  LABELS "GPU;SLOW" nightly RESOURCE_LOCK rack TIMEOUT 77 RUN_SERIAL',
        "  MARGIN 2.5 BUDGET 30 DEVICES cpu OPTIONS --seed 4)",
    )
    tests = project.listed()
    assert len(cases(tests)) == 2
    for name, test in tests.items():
        assert set(test["LABELS"]) == {"clrig", "GPU", "SLOW", "nightly"}
        if "/" in name:
            assert text.replace(" ", "_") in name
            assert {f"{text}.toml", f"--set={sweep}", "--set=seconds=1", "--gates=2"} < set(test["command"])
            assert {"--margin=2.5", "--budget=30s", "--device=cpu", "--seed", "4"} < set(test["command"])
            assert (test["RESOURCE_LOCK"], test["TIMEOUT"]) == (["opencl:cpu", "rack"], 77)
            assert test["RUN_SERIAL"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t PLAN default extra", 'unknown argument "extra"'),
        ("t PLAN default LABELS gpu TRAILS 3", 'unknown argument "TRAILS"'),
        ("t TRIALS 3", "PLAN is missing"),
        ("t PLAN default DRIVERS TRIALS 3", "DRIVERS needs a value"),
        ('t PLAN default BASELINE ""', "BASELINE has an empty value"),
        ("t PLAN default PLAN full", "PLAN is given twice"),
        ("t PLAN default TIMEOUT 0", "TIMEOUT takes a whole number"),
        ("t PLAN default OPTIONS --dry-run", "OPTIONS cannot have --dry-run"),
        ("PLAN default", "start with a name"),
        ("t PLAN default)\nclrig_add_tests(t PLAN full", "already in use"),
    ],
)
def test_a_wrong_call_stops_the_configuration(project, arguments, message):
    project.write(f"clrig_add_tests({arguments})")
    assert project.configure() != 0
    assert message in " ".join(project.output.split())
