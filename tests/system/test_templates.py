"""The CI templates' own shell steps, run as their services would, and clrig-gate beneath them."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest
import yaml

from rig import BUILD, FIXTURES, TWO_DEVICES

TEMPLATES = BUILD / "share/clrig/templates"
PLAN = (
    'drivers = ["gpu"]\ntrials = {}\n[[case]]\nscenario = "contention"\nworkload = "launch"\nseconds = {}\n'
)
SLOW = "clEnqueueNDRangeKernel:slow=20ms:phase=measure"


class Runner:
    """A host with clrig on its PATH, a checkout with a plan, and a folder for baselines."""

    def __init__(self, rig):
        self.rig = rig
        self.baselines = rig.folder / "kept [runs]"
        self.baselines.mkdir()
        self.results = rig.folder / "clrig-results"
        self.settings = {"CLRIG_PLAN": "my plan.toml", "CLRIG_BASELINES": str(self.baselines)}
        rig.env["PATH"] = f"{BUILD / 'bin'}:{rig.env['PATH']}"
        # A report takes longer than these runs do.
        rig.env["CLRIG_PYTHON"] = "false"
        rig.add("gpu")
        self.plan()
        self.output = ""

    def plan(self, trials=1, seconds=0.05):
        (self.rig.folder / self.settings["CLRIG_PLAN"]).write_text(PLAN.format(trials, seconds))

    def upgrade_driver(self, *inject, **env):
        self.rig("drivers", "remove", "gpu")
        self.rig.add("gpu", *inject, **env)

    def start(self, *command, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.rig.folder, env=self.rig.env | env, **pipes)

    def call(self, *command, **env):
        with self.start(*command, **env) as process:
            self.output = process.communicate()[0]
        print(self.output)
        return process.returncode

    def gate(self, *options):
        return self.call("clrig-gate", self.settings["CLRIG_PLAN"], "--baseline", self.baselines, *options)

    def rewrite_json(self, script):
        """From now on the gate sees the output of `clrig compare --json` as this sed script leaves it."""
        folder = self.rig.folder / "bin"
        if not folder.exists():
            folder.mkdir()
            shutil.copy(BUILD / "bin/clrig-gate", folder)
            (folder / "clrig").write_text(
                '#!/bin/sh\ncase "$*" in\n'
                'compare*--json) "$REAL" "$@" | sed -E "$REWRITE" ;;\n*) exec "$REAL" "$@" ;;\nesac\n'
            )
            (folder / "clrig").chmod(0o755)
            self.rig.env["PATH"] = f"{folder}:{self.rig.env['PATH']}"
        self.rig.env |= {"REAL": str(BUILD / "bin/clrig"), "REWRITE": script}

    @property
    def kept(self):
        return sorted(path.parent for path in self.baselines.rglob("run.json"))

    def junit_failures(self):
        return {path.name: len(ET.parse(path).findall(".//failure")) for path in self.results.glob("*.xml")}


class GitHub(Runner):
    def job(self, trigger):
        event, ref = {
            "push": ("push", "refs/heads/main"),
            "schedule": ("schedule", "refs/heads/main"),
            "proposal": ("pull_request", "refs/pull/1/merge"),
            "accept": ("workflow_dispatch", "refs/heads/main"),
            "accept a branch": ("workflow_dispatch", "refs/heads/topic"),
        }[trigger]
        context = {
            "inputs.accept": "true" if event == "workflow_dispatch" else "",
            "github.event.repository.default_branch": "" if event == "schedule" else "main",
        }
        summary = self.rig.folder / "step-summary"
        summary.write_text("")
        job = yaml.safe_load((TEMPLATES / "github-actions.yml").read_text())["jobs"]["clrig"]
        assert self.settings.keys() == job["env"].keys()
        env = self.settings | {"GITHUB_EVENT_NAME": event, "GITHUB_REF": ref, "GITHUB_JOB": "clrig"}
        env |= {"GITHUB_REPOSITORY": "us/ours", "GITHUB_STEP_SUMMARY": str(summary)}

        status, log, self.published = 0, "", None
        for step in job["steps"]:
            if status != 0 and step.get("if") != "always()":
                continue
            if "run" in step:
                own = {
                    name: context[re.sub(r"[${} ]", "", text)] for name, text in step.get("env", {}).items()
                }
                status = self.call("bash", "-eo", "pipefail", "-c", step["run"], **env, **own) or status
                log += self.output
            elif "upload-artifact" in step["uses"]:
                self.published = self.rig.folder / step["with"]["path"]
        self.warned = "::warning" in log
        self.summary = summary.read_text()
        return status


class GitLab(Runner):
    def job(self, trigger):
        jobs = yaml.safe_load((TEMPLATES / "gitlab-ci.yml").read_text())
        job = jobs["clrig"]
        assert self.settings.keys() < job["variables"].keys()
        own = jobs["clrig-accept"]["variables"] if trigger == "accept" else {}
        env = job["variables"] | own | self.settings
        env |= {"CI_DEFAULT_BRANCH": "main", "CI_PROJECT_PATH": "us/ours"}
        if trigger == "proposal":
            env |= {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_BRANCH": ""}
        else:
            env |= {"CI_PIPELINE_SOURCE": trigger.replace("accept", "push"), "CI_COMMIT_BRANCH": "main"}

        # As the runner has it. In this form, bash turns the status of a failing command into 1.
        status = self.call("bash", "-eo", "pipefail", "-c", ': | eval "$0"', "\n".join(job["script"]), **env)
        artifacts = job["artifacts"]
        self.published = self.rig.folder / artifacts["paths"][0] if artifacts["when"] == "always" else None
        assert set(self.rig.folder.glob(artifacts["reports"]["junit"])) == set(self.results.glob("*.xml"))
        self.summary = (self.results / "summary.md").read_text()
        self.warned = status in job["allow_failure"]["exit_codes"]
        return 0 if self.warned else status


@pytest.fixture
def runner(rig):
    return Runner(rig)


@pytest.mark.parametrize("service", [GitHub, GitLab])
def test_a_template_keeps_a_baseline_and_closes_on_a_slowdown(rig, service):
    ci = service(rig)
    ci.plan(trials=6)
    assert ci.job("push") == 0
    assert ci.warned
    assert "NO BASELINE" in ci.summary
    (first,) = ci.kept

    # One trial decides nothing, however busy this machine is.
    ci.plan(trials=1)
    assert ci.job("proposal") == 0
    assert not ci.warned
    assert ci.junit_failures() == {"run.xml": 0, "baseline.xml": 0}
    assert ci.kept == [first]

    ci.plan(trials=6)
    ci.upgrade_driver(SLOW)
    assert ci.job("schedule") == 1
    assert "worse" in ci.summary
    assert ci.published == ci.results
    assert ci.junit_failures()["baseline.xml"] > 0
    assert ci.kept == [first]

    ci.plan(trials=1)
    assert ci.job("accept") == 0
    (accepted,) = ci.kept
    assert accepted != first

    ci.plan(trials=0)
    assert ci.job("push") == 2
    assert "trials" in ci.summary
    assert ci.junit_failures() == {}


def test_github_accepts_only_the_default_branch(rig):
    ci = GitHub(rig)
    assert ci.job("accept a branch") == 2
    assert ci.kept == []


def test_a_failing_run_has_its_report_and_cannot_be_accepted(rig, runner):
    runner.upgrade_driver("clCreateContext:error=-5")
    del rig.env["CLRIG_PYTHON"]
    assert runner.gate("--mode=accept") == 1
    assert runner.kept == []
    assert runner.junit_failures() == {"run.xml": 1}
    assert "CL_OUT_OF_RESOURCES" in (runner.results / "run/report.html").read_text()


def test_the_newest_runs_are_kept_and_a_changed_plan_has_its_own(runner):
    seen = []
    for _ in range(3):
        assert runner.gate("--mode=update", "--keep=2") == 0
        seen.append(runner.kept[-1])
    assert runner.kept == seen[1:]

    runner.plan(seconds=0.06)
    assert runner.gate("--mode=update") == 0
    assert "NO BASELINE" in runner.output
    assert len({run.parent for run in runner.kept}) == 2


def test_a_run_that_is_probably_worse_passes_but_is_not_kept(runner):
    runner.plan(trials=3)
    assert runner.gate("--mode=update") == 0
    runner.upgrade_driver(SLOW)
    assert runner.gate("--mode=update") == 0
    assert "probably worse, so the baseline is unchanged" in runner.output
    assert len(runner.kept) == 1


def test_a_lost_device_fails_until_it_is_accepted(runner):
    runner.upgrade_driver(**TWO_DEVICES)
    assert runner.gate("--mode=update") == 0
    runner.upgrade_driver()
    assert runner.gate("--mode=update") == 1
    assert "cpu.1" in (runner.results / "summary.md").read_text()
    assert runner.gate("--mode=accept") == 0
    assert len(runner.kept) == 1


def test_other_drivers_replace_the_baseline_only_when_nothing_is_inconclusive(rig, runner):
    assert runner.gate("--mode=update") == 0
    (old,) = runner.kept
    assert runner.gate("--mode=update", "--driver", rig.add("next", SLOW)) == 0
    assert "inconclusive, so the baseline is unchanged" in (runner.results / "summary.md").read_text()
    assert runner.kept == [old]

    # Real timings cannot be relied on to come out the same. Here only the added driver stays undecided.
    runner.rewrite_json('/"candidate": "gpu"/,/"verdict"/s/"inconclusive"/"same"/')
    assert runner.gate("--mode=update", "--driver=gpu", "--driver=next") == 0
    assert runner.kept == [old]

    runner.rewrite_json('s/"inconclusive"/"same"/')
    assert runner.gate("--mode=update", "--driver=next") == 0
    (new,) = runner.kept
    assert new != old


def test_verdicts_that_cannot_be_read_keep_the_run_out(runner):
    assert runner.gate("--mode=update") == 0
    before = runner.kept
    for script in ("d", "s/probably_worse/suspect/"):
        runner.rewrite_json(script)
        assert runner.gate("--mode=update") == 3
        assert "cannot read the verdicts" in (runner.results / "summary.md").read_text()
        assert runner.kept == before


def test_only_what_a_gate_left_on_the_shelf_is_deleted(runner):
    assert runner.gate("--mode=update") == 0
    (first,) = runner.kept
    shelf = first.parent
    shutil.copytree(first, shelf / "release-1")
    abandoned = {".incoming-123", ".incoming-clrig.aB3dE6"}
    for name in (*abandoned, "notes", ".incoming-mail"):
        (shelf / name).mkdir()
        (shelf / name / "file").touch()
        os.utime(shelf / name, (0, 0))
    (shelf / ".incoming-clrig.atWork").mkdir()

    for options in (["--mode=update", "--keep=1"], ["--mode=accept"]):
        assert runner.gate(*options) == 0
        assert "release-1" in runner.output
        new, _ = runner.kept
        assert new != first
        assert new.stat().st_mode == shelf.stat().st_mode
        others = {path.name for path in shelf.iterdir()} - {new.name}
        assert others == {"release-1", "notes", ".incoming-mail", ".incoming-clrig.atWork"}


def test_a_folder_of_the_user_is_not_taken_for_results(runner):
    own = [runner.results / name for name in ("drivers.md", "summary.md", "run/run.json")]
    (runner.results / "run").mkdir(parents=True)
    for path in own:
        path.write_text("mine")
    assert runner.gate() == 2
    assert "new or empty folder" in runner.output
    assert [path.read_text() for path in own] == ["mine"] * 3


def test_a_baseline_is_found_by_later_releases_and_from_another_checkout(runner):
    assert runner.gate("--mode=update") == 0
    assert runner.kept[0].parent.name == "e754962c282c8aff"
    shutil.rmtree(runner.kept[0].parent)

    for checkout in ("one", "two"):
        (runner.rig.folder / checkout).mkdir()
        plan = (
            PLAN.format(1, 0.05).replace('workload = "launch"', 'command = "job"')
            + f'[command.job]\nrun = ["{FIXTURES / "job"}"]\n'
        )
        (runner.rig.folder / checkout / "plan.toml").write_text(plan)
    runner.settings["CLRIG_PLAN"] = "one/plan.toml"
    assert runner.gate("--mode=update") == 0
    runner.settings["CLRIG_PLAN"] = "two/plan.toml"
    assert runner.gate() == 0
    assert "NO BASELINE" not in runner.output

    # Under the key that has the folder in it.
    (kept,) = runner.kept
    cases = re.search(r'(?ms)^    "cases": \[$.*?^    \]', (kept / "run.json").read_text())[0]
    key = hashlib.sha256(f'    "devices": []\n{cases}\n'.encode()).hexdigest()[:16]
    kept.parent.rename(kept.parent.with_name(key))
    runner.settings["CLRIG_PLAN"] = "one/plan.toml"
    assert runner.gate() == 0
    assert "NO BASELINE" not in runner.output


def test_a_gate_leaves_the_live_run_of_another_alone(runner):
    runner.results.mkdir()
    live = runner.results / "run/run.json"
    held = os.open(runner.results / ".clrig-gate", os.O_WRONLY | os.O_CREAT)
    fcntl.flock(held, fcntl.LOCK_EX)
    live.parent.mkdir()
    live.write_text("live")
    with runner.start("clrig-gate", "my plan.toml") as gate:
        try:
            assert gate.stdout.readline().startswith("Waiting for another job")
            assert live.read_text() == "live"
        finally:
            os.close(held)
        gate.communicate()
    assert gate.returncode == 0


def test_a_damaged_baseline_fails(runner):
    assert runner.gate("--mode=update") == 0
    (runner.kept[0] / "run.json").write_text("{")
    assert runner.gate("--mode=update") == 2
    assert "run.json" in (runner.results / "summary.md").read_text()


def test_a_gate_waits_for_the_lock(runner):
    held = os.open(runner.baselines, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    with runner.start("clrig-gate", "my plan.toml", "--lock", "--baseline", runner.baselines) as gate:
        try:
            assert gate.stdout.readline().startswith("Waiting for another job")
            assert not (runner.results / "run").exists()
        finally:
            os.close(held)
        gate.communicate()
    assert gate.returncode == 0


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--baseline=nowhere", 2, "nowhere does not exist"),
        ("--baseline=", 2, "--baseline needs a value"),
        ("--baseline", 2, "--baseline needs a value"),
        ("--name --lock", 2, "--name needs a value"),
        ("--mode=updated", 2, 'not "updated"'),
        ("--keep=0", 2, "--keep takes"),
        ("--name=../other", 2, "leads out of"),
        ("--marign=3", 2, "--marign"),
        ("--dry-run", 3, "made no run"),
    ],
)
def test_a_wrong_option_never_passes(runner, option, status, message):
    runner.results.mkdir()
    (runner.results / ".clrig-gate").touch()
    (runner.results / "summary.md").write_text("# clrig passed")
    assert runner.gate(*option.split()) == status
    assert message in runner.output
    assert (runner.results / "summary.md").read_text().startswith(f"# clrig failed with status {status}")
