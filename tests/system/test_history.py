"""Histories are derived from one real run, with noise and changes planted in the copies."""

import json
import random
import shutil
from datetime import date, timedelta

import pytest

from rig import BUILD, WRONG_RESULT, Rig, expecting, store_trials, trials_in

WIDE = ("latency_max_ms", "fairness", "host_memory_mib", "startup_s")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("real"), BUILD / "tests/kernel-cache")
    return rig.contention(rig.add("pocl"), trials=3)


def started(number):
    return f"{date(2020, 1, 1) + timedelta(days=number)}T00:00:00Z"


def derive(real, folder, count, change=lambda *_: None):
    """Returns the runs' folders, oldest first. They lie at several depths, with names in no order."""
    dice = random.Random(1)
    paths = []
    for number in range(count):
        manifest, trials = real.manifest, real.trials
        drift = dice.lognormvariate(0, 0.03)
        # One trial's figures for all, so that only the planted noise tells them apart.
        metrics = dict(trials[0]["metrics"])
        for trial in trials:
            trial |= {"started": started(number), "metrics": dict(metrics)}
            trial["metrics"]["throughput"] *= drift * dice.lognormvariate(0, 0.01)
            trial["metrics"]["latency_p99_ms"] *= dice.lognormvariate(0, 0.2)
        change(number, manifest, trials)
        path = folder / ("deep/er" if number % 3 else "") / f"{dice.getrandbits(40):x}"
        path.mkdir(parents=True)
        (path / "run.json").write_text(json.dumps(manifest))
        store_trials(path, trials)
        paths.append(path)
    return paths


def slower_driver_from(first):
    def change(number, manifest, trials):
        if number >= first:
            manifest["sittings"][0]["drivers"][0] |= {"version": "99.0", "build_id": "abcd"}
            for trial in trials:
                trial["driver"]["version"] = "99.0"
                trial["metrics"]["throughput"] *= 0.85

    return change


def test_finds_a_planted_step_in_200_runs(rig, real):
    folder = rig.folder / "runs"
    paths = derive(real, folder, 200, slower_driver_from(130))
    history = rig.json("history", folder, status=1)
    (step,) = history["change_points"]
    assert (step["run"], step["started"]) == (str(paths[130]), started(130))
    assert (step["metric"], step["verdict"], step["stands"]) == ("throughput", "worse", True)
    assert step["ratio"] == pytest.approx(0.85, abs=0.02)
    assert step["before"]["driver"] == real.trials[0]["driver"]
    assert step["after"]["driver"] == {"name": "pocl", "version": "99.0"}
    assert [fact["what"] for fact in step["also_changed"]] == ["build id"]
    assert history["trends"] == history["flaky"] == []

    text = rig("history", folder, status=1).stdout
    assert text.startswith("1 open regression.")
    assert "to pocl 99.0" in text
    assert rig.json("history", folder, "--margin=20")["change_points"] == []


def test_finds_none_in_200_runs_without_one(rig, real):
    derive(real, rig.folder / "runs", 200)
    history = rig.json("history", "runs")
    assert history["change_points"] == history["trends"] == history["flaky"] == history["notes"] == []
    assert {(series["metric"], series["runs"], series["too_short"]) for series in history["series"]} == {
        (metric, 200, False) for metric in ("throughput", "latency_p99_ms", "failure_rate", *WIDE)
    }


@pytest.mark.parametrize(
    ("steady", "slow", "status"), [(18, 2, 4), (4, 4, 4), (4, 20, 1), (1, 0, 4), (2, 0, 0), (8, 0, 0)]
)
def test_only_runs_that_are_cleared_exit_0(rig, real, steady, slow, status):
    def change(number, manifest, trials):
        for trial in trials if number >= steady else []:
            trial["metrics"]["throughput"] *= 0.05

    derive(real, rig.folder / "runs", steady + slow, change)
    verdict = rig.json("history", "runs", status=status)["verdict"]
    assert verdict == {0: "cleared", 1: "worse", 4: "cannot-tell"}[status]


@pytest.mark.parametrize("wrong", [dict.fromkeys(range(20), 3), {3: 1, 18: 3, 19: 3}])
def test_wrong_results_exit_1_unless_they_are_expected(rig, real, wrong):
    def change(number, manifest, trials):
        for trial in trials[: wrong.get(number, 0)]:
            trial.update(WRONG_RESULT)

    derive(real, rig.folder / "runs", 20, change)
    assert "has given wrong results" in rig("history", "runs", status=1).stdout
    rig("history", "runs", "--expect", expecting(rig, "wrong-result:*"))


def test_a_newest_run_that_is_cut_short_or_empty_clears_nothing(rig, real):
    newest = derive(real, rig.folder / "runs", 5)[-1]
    store_trials(newest, trials_in(newest)[:2])
    assert "only 2 of 3 trials" in rig("history", "runs", status=3).stderr
    store_trials(newest, [])
    assert "may be the newest run" in rig("history", "runs", status=3).stderr


def test_a_driver_that_now_lists_no_device_is_not_cleared_by_another(rig, real):
    def change(number, manifest, trials):
        drivers = manifest["sittings"][0]["drivers"]
        drivers.append(drivers[0] | {"name": "gpu", "outcome": "pass" if number < 4 else "unsupported"})
        if number < 4:
            driver = {"name": "gpu", "version": "1"}
            trials += [trial | {"id": "gpu" + trial["id"], "driver": driver} for trial in trials]

    derive(real, rig.folder / "runs", 5, change)
    assert "could not run under gpu" in rig("history", "runs", status=3).stderr


def test_a_flaky_cell_is_reported_and_labelled_if_emulated(rig, real):
    def change(number, manifest, trials):
        if number % 5 == 1:
            failure = {"phase": "measure", "message": "", "output": "", "signature": "hang:work:clFinish"}
            trials[1] |= {"outcome": "hang", "emulated": True, "metrics": {}, "failure": failure}

    derive(real, rig.folder / "runs", 20, change)
    (cell,) = rig.json("history", "runs")["flaky"]
    assert (cell["signature"], cell["failures"], cell["trials"]) == ("hang:work:clFinish", 4, 60)
    assert cell["emulated"]
    (row,) = [line for line in rig("history", "runs").stdout.splitlines() if "hang:work" in line]
    assert row.endswith("(emulated)")


def test_a_driver_that_stops_listing_its_devices_is_a_change(rig, real):
    derive(real, rig.folder / "runs", 3)
    rig.add("pocl", "clGetDeviceIDs:crash")
    rig("run", "contention", "--driver=pocl", "--out=runs/new", "--no-report", status=1)
    (change,) = rig.json("history", "runs", status=1)["change_points"]
    assert (change["scenario"], change["run"], change["emulated"]) == ("outside-trials", "runs/new", True)


def test_a_copy_counts_once_and_a_short_history_says_so(rig, real):
    paths = derive(real, rig.folder / "runs", 3)
    shutil.copytree(paths[0], rig.folder / "runs/copy")
    (rig.folder / "runs/circle").symlink_to(".")
    assert rig.json("history", "runs")["runs"] == 3
    text = rig("history", "runs").stdout
    assert text.startswith("No large regression, but some series have too few runs")
    assert "counts once" in text


def test_runs_that_cannot_be_read_are_named_and_clear_nothing(rig, real):
    paths = derive(real, rig.folder / "runs", 30, slower_driver_from(15))
    (paths[0] / "run.json").write_text('{"format": 99}')
    (paths[1] / "trials.jsonl").write_text("nonsense\n\n")
    (paths[2] / "run.json").unlink()
    assert len(rig.json("history", "runs", status=1)["skipped"]) == 3
    complaints = rig("history", "runs", "--margin=50", status=3).stderr
    assert all(path.name in complaints for path in paths[:3])
    assert "newer clrig" in complaints


def test_bad_usage(rig):
    assert "has no runs" in rig("history", ".", status=2).stderr
    assert "is not a folder" in rig("history", "absent", status=2).stderr
    assert "--margin" in rig("history", ".", "--margin=lots", status=2).stderr
