"""Which stored runs clrig-gate judges against, and which it keeps."""

import json
import re
import shutil
import subprocess

import pytest

from edited_runs import keep_only_figures
from rig import BUILD, STORED, store_trials, trials_in

BOTH = "0.01,0.02"


class Gate:
    """Gates a program that prints the speed it is given."""

    def __init__(self, rig):
        self.rig = rig
        self.folder = rig.folder / "baselines"
        self.folder.mkdir()
        self.output = ""
        rig.add("gpu")

    def call(self, *words):
        command = [BUILD / "bin/clrig-gate", "contention", f"--baseline={self.folder}", "--no-report", *words]
        result = subprocess.run(
            command, cwd=self.rig.folder, env=self.rig.env, capture_output=True, text=True
        )
        self.output = result.stdout + result.stderr
        print(self.output)
        return result.returncode

    def __call__(self, speed, *options, mode="update", seconds="0.01", driver="gpu"):
        (self.rig.folder / "speed").write_text(f"speed {speed}\n")
        status = self.call(
            *(f"--mode={mode}", f"--driver={driver}", f"--set=seconds={seconds}", "--trials=3", *options),
            *(
                "--set=accelerate=false",
                r"--with=figure=speed (\S+)",
                "--with=unit=items/s",
            ),
            *("--", "cat", self.rig.folder / "speed"),
        )
        for run in self.kept:
            keep_only_figures(run)
        return status

    @property
    def kept(self):
        return sorted((path.parent for path in self.folder.rglob("run.json")), key=lambda path: path.name)

    def verdicts(self):
        rows = json.loads((self.rig.folder / "clrig-results/baseline.json").read_text())["comparisons"]
        return {row["axes"]["seconds"]: row["verdict"] for row in rows if "items" in row["metric"]}


@pytest.fixture
def gate(rig):
    return Gate(rig)


@pytest.mark.slow
def test_a_speed_up_is_the_new_level_and_not_noise(gate):
    assert [gate(speed) for speed in (1, 1, 1, 20, 1 / 12, 20, 20, 1, 20)] == [0, 0, 0, 0, 1, 0, 0, 1, 0]
    assert len(gate.kept) == 7


@pytest.mark.parametrize("keep", [pytest.param(1, marks=pytest.mark.slow), 10])
@pytest.mark.slow
def test_a_slow_drift_closes_the_gate_until_it_is_accepted(gate, keep):
    speeds = [1, 1, 0.99, 0.97, 0.95, 0.92, 0.89] + [0.89 * 0.96**step for step in range(1, 11)]
    closed = next(speed for speed in speeds if gate(speed, f"--keep={keep}") != 0)
    assert 0.74 < closed < 0.93
    assert len(gate.kept) <= max(keep, 2)
    assert [gate(0.59), gate(0.59, mode="accept"), gate(0.59)] == [1, 0, 0]
    assert len(gate.kept) == 2


@pytest.mark.slow
def test_a_drift_is_not_hidden_by_new_names_for_the_driver(rig, gate):
    statuses = [gate(0.93**step, "--keep=2", driver=rig.add(f"v{step}")) for step in range(6)]
    assert statuses == [0, 0, 0, 0, 1, 1]


@pytest.mark.slow
def test_runs_that_pass_but_are_slower_do_not_lower_the_level(gate):
    assert [gate(speed) != 0 for speed in (100, 82, 74, 67)] == [False, False, True, True]


@pytest.mark.slow
def test_a_check_may_add_a_case_but_not_replace_one(gate):
    assert gate(1, seconds=BOTH) == 0
    assert gate(1, seconds=BOTH + ",0.03", mode="check") == 0
    assert gate(1, seconds="0.01,0.03", mode="check") == 3
    assert "takes the place of a case" in gate.output


@pytest.mark.slow
def test_a_changed_plan_keeps_the_baselines_of_its_other_cells(gate):
    assert gate(1) == 0
    assert gate(0.1, seconds=BOTH) == 1
    assert gate.verdicts() == {0.01: "worse"}
    assert re.search("no run of it: contention .* seconds=0.02", gate.output)

    assert gate(1, seconds=BOTH) == 0
    assert gate(0.1, seconds="0.02,0.01") == 1
    assert gate.verdicts() == {0.01: "worse", 0.02: "worse"}
    # A case that the plan no longer has is no loss.
    assert gate(1, seconds="0.02", mode="check") == 0


@pytest.mark.slow
def test_accepting_one_plan_leaves_the_other_cells_of_another(gate):
    assert [gate(1, seconds=BOTH), gate(0.1, mode="accept"), gate(0.1)] == [0, 0, 0]
    assert gate(0.1, seconds=BOTH) == 1
    assert gate.verdicts() == {0.01: "inconclusive", 0.02: "worse"}


@pytest.mark.slow
def test_a_check_with_no_baseline_clears_nothing(gate):
    assert gate(1, mode="check") == 3
    assert "NO BASELINE" in gate.output
    assert [gate(1), gate(1, mode="check"), gate(1, "--name=other", mode="check")] == [0, 0, 3]


@pytest.mark.parametrize("indent", [None, 4])
@pytest.mark.slow
def test_the_same_json_saved_again_is_the_same_run(gate, indent):
    assert [gate(1), gate(1)] == [0, 0]
    for run in gate.kept:
        text = json.dumps(json.loads((run / "run.json").read_text()), indent=indent, sort_keys=True)
        (run / "run.json").write_text(text, newline="\r\n")
    assert [gate(1), gate(0.1)] == [0, 1]
    assert len(gate.kept) == 3


def test_a_run_that_cannot_be_read_fails_the_gate_and_is_never_deleted(gate):
    assert gate(1) == 0
    (damaged,) = gate.kept
    (damaged / "run.json").write_text("{")
    assert [gate(1), gate(1, seconds=BOTH)] == [2, 2]
    assert str(damaged) in (gate.rig.folder / "clrig-results/summary.md").read_text().replace("\\", "")
    assert [gate(1, mode="accept"), gate(1, "--keep=1"), gate(1, seconds=BOTH)] == [0, 0, 0]
    assert (damaged / "run.json").read_text() == "{"


@pytest.mark.slow
def test_the_gate_adds_trials_until_a_slowdown_is_proven(rig, gate):
    (rig.folder / "plan.toml").write_text(
        'trials = 1\n[[case]]\nscenario = "contention"\nworkload = "launch"\nseconds = 0.03\n'
    )
    command = [BUILD / "bin/clrig-gate", "plan.toml", "--baseline=baselines", "--no-report", "--mode=update"]
    rig.program = command
    rig("--driver=gpu", "--trials=5")
    rig.program = [BUILD / "bin/clrig"]
    slower = rig.add("slow", "clEnqueueNDRangeKernel:slow=10ms:phase=measure")
    rig.program = command
    rig(f"--driver={slower}", status=1)
    assert len(trials_in(rig.folder / "clrig-results/run")) > 1


def test_a_baseline_of_the_first_release_opens_whole(rig, gate):
    shutil.copytree(STORED / "baselines", gate.folder, dirs_exist_ok=True)
    stored = gate.kept
    quick = ["--driver=gpu", "--set=workload=launch", "--set=seconds=0.05", "--trials=1"]
    assert gate.call(*quick, "--name=first", "--mode=update") == 0
    (ours,) = trials_in(rig.folder / "clrig-results/run")
    # As if this processor had made them, and had been far faster then.
    for run in stored:
        trials = [trial | {"device": ours["device"], "devices": ours["devices"]} for trial in trials_in(run)]
        for trial in trials:
            trial["metrics"]["throughput"] *= 1000
        store_trials(run, trials)

    assert gate.call(*quick, "--mode=update") == 4
    rows = json.loads((rig.folder / "clrig-results/baseline.json").read_text())["comparisons"]
    assert {tuple(row["baseline_runs"]) for row in rows if row["metric"] == "throughput"} == {(0, 1)}
    assert gate.call(*quick, "--mode=accept") == 0
    assert [run.parent for run in gate.kept if "default" in run.parts] == [stored[0].parent]


def test_a_failing_run_is_not_accepted(gate):
    bad = gate.rig.add("bad", "clCreateContext:error=-5")
    assert gate.call(f"--driver={bad}", "--trials=1", "--mode=accept") == 1
    assert "Not accepted: this run by itself did not pass" in gate.output
    assert "The gate failed with status 1. Summary: clrig-results/summary.md" in gate.output
