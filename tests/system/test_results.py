"""compare, export and report, on stored runs."""

import csv
import io
import json
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from rig import NO_FINDING, STORED, TWO_DEVICES, WRONG_RESULT, missing, preload_action, store_trials


def verdicts(rig, *arguments, status=0):
    rows = rig.json("compare", *arguments, status=status)["comparisons"]
    return {row["metric"]: row for row in rows}


def test_a_slower_driver_is_worse_and_the_other_way_round_better(rig):
    run = rig.contention(
        rig.add("old"), rig.add("new", "clWaitForEvents:slow=50ms"), trials=7, report=True, status=1
    )
    row = verdicts(rig, run.path, status=1)["throughput"]
    assert (row["baseline"], row["candidate"], row["verdict"], row["emulated"]) == (
        "old",
        "new",
        "worse",
        True,
    )
    assert row["low"] <= row["ratio"] <= row["high"] < 1
    assert verdicts(rig, run.path, "--baseline=new", status=NO_FINDING)["throughput"]["verdict"] == "better"
    assert "worse" in run.stdout
    page = (run.path / "report.html").read_text()
    assert "worse" in page
    assert "emulated" in page


def test_one_new_failure_is_a_finding(rig):
    run = rig.contention(rig.add("old"), rig.add("new", "clCreateContext:error"), status=1)
    rows = verdicts(rig, run.path, status=1)
    assert rows["failure_rate"]["verdict"] == "worse"
    assert (rows["throughput"]["verdict"], rows["throughput"]["ratio"]) == ("inconclusive", None)


def test_a_candidate_that_cannot_list_its_devices_is_a_finding(rig):
    before = rig.contention(rig.add("old"))
    after = rig.contention(rig.add("new", "clGetDeviceIDs:crash"), status=1)
    assert "crash:device:clGetDeviceIDs" in rig("compare", before.path, after.path, status=1).stdout


def test_a_candidate_that_was_cut_short_clears_nothing(rig):
    whole, cut = (rig.contention(rig.add("a"), trials=2) for _ in range(2))
    rig("compare", whole.path, cut.path, status=NO_FINDING)
    (cut.path / "trials.jsonl").write_text(json.dumps(cut.trials[0]))
    assert "only 1 of 2 trials" in rig("compare", whole.path, cut.path, status=3).stderr
    rig("compare", cut.path, whole.path, status=NO_FINDING)


def test_a_candidate_that_lacks_a_device_is_a_finding(rig):
    run = rig.contention(rig.add("old", **TWO_DEVICES), rig.add("new"), status=1)
    assert "old has trials on cpu.1, and new has none" in rig("compare", run.path, status=1).stdout


def test_a_baseline_that_could_not_run_clears_nothing(rig):
    before, after = (rig.contention(rig.add("a")) for _ in range(2))
    declined = {"phase": "start", "message": "no", "output": "", "signature": ""}
    nothing = before.trial | {"outcome": "unsupported", "metrics": {}, "failure": declined}
    (before.path / "trials.jsonl").write_text(json.dumps(nothing))
    assert "no trial of the baseline" in rig("compare", before.path, after.path, status=3).stderr


def test_nothing_to_compare_is_no_pass(rig):
    one, two = rig.contention(rig.add("a")), rig.contention("a", processes=2)
    assert "one driver" in rig("compare", one.path, status=2).stderr
    assert "given twice" in rig("compare", one.path, one.path, status=2).stderr
    assert "nothing to compare" in rig("compare", one.path, two.path, status=3).stderr
    assert "is not a run" in rig("compare", rig.folder, status=2).stderr
    assert "--margin" in rig("compare", one.path, two.path, "--margin=5%%", status=2).stderr


@pytest.fixture
def mixed(rig):
    bad = rig.add("bad", "clCreateContext:crash", **preload_action("chatter"))
    return rig.contention(rig.add("good"), bad, trials=2, status=1)


def test_csv(rig, mixed):
    journal = mixed.path / "trials.jsonl"
    journal.write_text(journal.read_text().replace("killed by", '=1+1, \\"so\\"\\n'))
    rows = list(csv.DictReader(io.StringIO(rig("export", mixed.path, "--format=csv").stdout)))
    for row, trial in zip(rows, mixed.trials, strict=True):
        assert (row["id"], row["outcome"], row["workload"]) == (trial["id"], trial["outcome"], "launch")
        if trial["outcome"] == "pass":
            assert (float(row["throughput"]), row["emulated"]) == (trial["metrics"]["throughput"], "false")
        else:
            assert (row["throughput"], row["emulated"], row["signal"]) == ("", "true", "11")
            assert row["message"] == "'" + trial["failure"]["message"]


def test_a_metric_with_the_name_of_an_axis_has_a_column_of_its_own(rig):
    run = rig.contention(rig.add("a"))
    (run.path / "trials.jsonl").write_text(json.dumps(run.trial | {"metrics": {"seconds": 7}}))
    (row,) = csv.DictReader(io.StringIO(rig("export", run.path, "--format=csv").stdout))
    assert (row["seconds"], row["seconds_measured"]) == ("0.05", "7")


def test_gbench(rig, mixed):
    exported = json.loads(rig("export", mixed.path, "--format=gbench").stdout)
    good, bad = exported["benchmarks"], exported["context"]["untimed_trials"]
    assert [entry["real_time"] for entry in good] == [
        1e9 / one["metrics"]["throughput"] for one in mixed.of("good")
    ]
    assert [(entry["error_occurred"], entry["label"], "real_time" in entry) for entry in bad] == [
        (True, "emulated", False)
    ] * 2


def test_google_benchmarks_script_reads_an_export_with_failed_and_untimed_trials(rig):
    run = rig.contention(rig.add("a"), trials=4)
    *timed, failed, counters = run.trials
    store_trials(run.path, [*timed, failed | WRONG_RESULT, counters | {"metrics": {"startup_s": 1}}])
    (rig.folder / "run.json").write_text(rig("export", run.path, "--format=gbench").stdout)
    script = Path("/usr/share/benchmark/compare.py")
    if not script.exists():
        missing("Google Benchmark's compare.py")
    command = [sys.executable, "-B", script, "--no-color", "benchmarks", "run.json", "run.json"]
    table = subprocess.run(command, cwd=rig.folder, check=True, capture_output=True, text=True).stdout
    assert table.count("driver:a ") == 2


@pytest.mark.slow
def test_junit(rig, mixed):
    (suite,) = ET.fromstring(rig("export", mixed.path, "--format=junit").stdout)
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["2", "1", "0"]
    bad, good = suite
    assert "(emulated)" in bad.get("name")
    assert "<script>" in bad.find("failure").text
    assert len(good) == 0

    journal = mixed.path / "trials.jsonl"
    journal.write_text(json.dumps(mixed.of("good")[0]))
    (suite,) = ET.fromstring(rig("export", mixed.path, "--format=junit").stdout)
    assert suite.find("testcase/error").get("message") == "only 1 of 4 trials were run"


@pytest.mark.parametrize(
    ("file", "right", "wrong", "message"),
    [
        ("trials.jsonl", '"outcome":"pass"', '"outcome":"fine"', 'trials.jsonl:1: "outcome" has the unknown'),
        ("trials.jsonl", '"outcome":"pass",', "", 'trials.jsonl:1: "outcome" is missing'),
        ("trials.jsonl", '{"id"', '{{"id"', "trials.jsonl:1: not JSON"),
    ],
)
def test_a_damaged_run_is_refused_with_its_place(rig, file, right, wrong, message):
    run = rig.contention(rig.add("a"))
    (run.path / file).write_text((run.path / file).read_text().replace(right, wrong, 1))
    assert message in rig("export", run.path, "--format=csv", status=2).stderr


@pytest.mark.slow
def test_a_report_reads_no_file_outside_the_run(rig, mixed):
    (rig.folder / "stacks.txt").write_text("private")
    journal = mixed.path / "trials.jsonl"
    journal.write_text("".join(json.dumps(trial | {"evidence": ".."}) + "\n" for trial in mixed.trials))
    rig("report", mixed.path)
    assert "private" not in (mixed.path / "report.html").read_text()


def test_a_run_needs_no_python(rig):
    rig.env["CLRIG_PYTHON"] = "/no/such/python"
    run = rig.contention(rig.add("a"), report=True)
    assert "no report was written" in run.stderr
    assert "/no/such/python" in rig("report", run.path, status=3).stderr


def test_stored_runs_from_two_cards_of_one_model_compare(rig):
    first, second = (shutil.copytree(STORED / name, rig.folder / name) for name in ("h100-a", "h100-b"))
    analysis = rig.json("compare", first, second)
    assert any("Paired by model" in note for note in analysis["notes"])
    assert {row["axes"]["processes"] for row in analysis["comparisons"] if row["ratio"]} == {1, 2}
    rig("report", first, second)
    assert "H100" in (rig.folder / "report.html").read_text()
