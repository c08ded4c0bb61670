"""The run folder's format: its schema, the kept runs that every release must open, and newer formats."""

import csv
import io
import json
import shutil

import pytest
from jsonschema import Draft202012Validator

from rig import STORED, trials_in

KEPT = sorted(path.parent for path in STORED.glob("*/run.json"))


def closed(schema):
    """The same, but with no room for a field that it does not name."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | ({"additionalProperties": False} if {"type", "required"} <= set(schema) else {})


@pytest.fixture
def validators(rig):
    schemas = [json.loads(rig("schema", name).stdout) for name in ("run", "trial")]
    for schema in schemas:
        Draft202012Validator.check_schema(schema)
    return [Draft202012Validator(closed(schema)) for schema in schemas]


def test_kept_and_new_runs_fit_the_schema(rig, validators):
    drivers = [
        rig.add("good"),
        rig.add("bad", "clCreateContext:crash"),
        rig.add("blind", "clGetDeviceIDs:exit"),
    ]
    manifests, trials = validators
    for folder in [rig.contention(*drivers, status=1).path, *KEPT]:
        manifests.validate(json.loads((folder / "run.json").read_text()))
        for trial in trials_in(folder)[:30]:
            trials.validate(trial)


@pytest.mark.parametrize(
    "damage",
    [
        {"outcome": "fine"},
        {"outcome": "crash"},
        {"trial": "0"},
        {"metrics": {"throughput": None}},
        {"driver": {}},
    ],
)
def test_the_schema_and_the_reader_refuse_the_same_damage(rig, validators, damage):
    run = shutil.copytree(STORED / "h100-a", rig.folder / "run")
    damaged = trials_in(run)[0] | damage
    (run / "trials.jsonl").write_text(json.dumps(damaged) + "\n")
    assert not validators[1].is_valid(damaged)
    assert "trials.jsonl:1: " in rig("export", run, "--format=csv", status=2).stderr


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: folder.name)
def test_a_kept_run_opens_whole(rig, folder):
    rows = list(csv.DictReader(io.StringIO(rig("export", folder, "--format=csv").stdout)))
    for row, trial in zip(rows, trials_in(folder), strict=True):
        assert (row["id"], row["outcome"]) == (trial["id"], trial["outcome"])
        assert row["signature"] == (trial["failure"] or {"signature": ""})["signature"]
        assert {name: float(row[name]) for name in trial["metrics"] if name not in trial["axes"]} == {
            name: value for name, value in trial["metrics"].items() if name not in trial["axes"]
        }


def test_the_kept_upgrade_still_has_its_verdicts(rig):
    rows = rig.json("compare", STORED / "pocl-upgrade", status=1)["comparisons"]
    slower = [row for row in rows if (row["metric"], row["verdict"]) == ("throughput", "worse")]
    assert [(row["axes"]["workload"], row["axes"]["processes"]) for row in slower] == [
        ("fma", count) for count in (1, 2, 4)
    ]
    assert all(row["high"] < 0.1 for row in slower)
    failures = {row["scenario"]: row["verdict"] for row in rows if row["metric"] == "failure_rate"}
    assert failures == {"cache": "worse", "contention": "same", "gl-interop": "better"}


def test_every_command_refuses_a_newer_format_by_name_and_leaves_it_alone(rig):
    old = shutil.copytree(STORED / "h100-a", rig.folder / "runs/old")
    new = shutil.copytree(STORED / "h100-b", rig.folder / "runs/new")
    manifest = json.loads((new / "run.json").read_text()) | {"format": 2, "plan": "another shape"}
    manifest["sittings"][0]["clrig_version"] = "9.1"
    (new / "run.json").write_text(json.dumps(manifest))
    before = {path: path.read_bytes() for path in new.iterdir()}
    for command in (
        ["compare", old, new],
        ["report", new],
        ["export", new, "--format=csv"],
        ["history", new.parent],
        ["size", new, "--demand=1"],
        ["fleet", new],
        ["compatibility", new],
        ["merge", old, new, "--out=all"],
        ["bundle", new, "--out=fault.tar.gz"],
        ["verify", "contention", f"--broken={old}", f"--fixed={new}"],
        ["run", "--resume", f"--out={new}"],
    ):
        stderr = rig(*command, status=3 if command[0] == "history" else 2).stderr
        assert "run.json: format 2 is from a newer clrig (9.1)" in stderr
    assert {path: path.read_bytes() for path in new.iterdir()} == before
