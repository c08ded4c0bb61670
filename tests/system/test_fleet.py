"""`fleet`, and what other commands say of many hosts. Nodes are real runs under other names, or made up."""

import csv
import json
import re

import pytest

from made_up_fleet import Fleet, write_parts, write_whole
from rig import WRONG_RESULT, expecting, store_trials, trials_in


def rename(run, host):
    manifest = run.manifest
    manifest["sittings"][0]["host"]["name"] = host
    (run.path / "run.json").write_text(json.dumps(manifest))
    store_trials(run.path, [trial | {"host": host} for trial in run.trials])
    return run.path


def node(rig, host, *faults, status=0):
    """Each node has a registry of its own, as it would."""
    rig.env["XDG_CONFIG_HOME"] = str(rig.folder / host)
    return rename(rig.contention(rig.add("cl", *faults), trials=4, status=status), host)


def small(rig, nodes, **options):
    fleet = Fleet(
        nodes, **{"processes": (1, 2), "workloads": ("fma",), "trials": 5, "failure_rate": 0, **options}
    )
    return write_parts(fleet, rig.folder / "parts")


@pytest.mark.slow
def test_a_node_slowed_by_the_layer_is_named_and_labelled(rig):
    nodes = [
        node(rig, "one"),
        node(rig, "two"),
        node(rig, "three"),
        node(rig, "slow", "clEnqueueNDRangeKernel:slow=5ms"),
    ]
    named = rig.json("fleet", *nodes, status=1)["named"][0]
    assert (named["host"], named["emulated"]) == ("slow", True)
    assert named["findings"][0]["speed"] < 0.5
    assert {"what": "planted faults", "here": "clEnqueueNDRangeKernel:slow=5ms", "peers": "none"} in named[
        "differences"
    ]
    assert re.search(r"\nslow cpu .*\(emulated\)\n", rig("fleet", *nodes, status=1).stdout)
    assert "--each-node" in rig("fleet", *nodes[:2], status=4).stdout


def test_nodes_whose_driver_fails_or_cannot_list_devices_are_named(rig):
    nodes = [
        node(rig, "one"),
        node(rig, "two"),
        node(rig, "wrong", "clEnqueueNDRangeKernel:error:phase=measure", status=1),
        node(rig, "blind", "clGetDeviceIDs:crash", status=1),
    ]
    named = rig.json("fleet", *nodes, status=1)["named"]
    kinds = {(one["host"], finding["kind"]) for one in named for finding in one["findings"]}
    assert kinds == {("wrong", "fails"), ("blind", "incident")}
    assert all(one["emulated"] for one in named)


def test_parts_and_whole_give_one_answer_and_no_trial_counts_twice(rig):
    parts = small(rig, 40, speeds={3: 0.5, 4: 0.7}, failure_rates={9: 0.8})
    whole = write_whole(parts, rig.folder / "whole")
    view = rig.json("fleet", whole, status=1)
    assert [one["host"] for one in view["named"]] == ["node0009", "node0003", "node0004"]
    assert {"what": "throttling", "here": "thermal", "peers": "none"} in view["named"][1]["differences"]
    assert rig.json("fleet", *parts, status=1) == view
    assert rig.json("fleet", whole, *parts, status=1) == view

    lenient = rig.json("fleet", whole, "--expect", expecting(rig, "hang:*"), "--margin", 40, status=1)
    assert [one["host"] for one in lenient["named"]] == ["node0003"]


def test_only_a_whole_fleet_passes(rig):
    parts = small(rig, 6)
    assert "No outlier among 6 devices on 6 nodes" in rig("fleet", *parts).stdout
    store_trials(parts[2], trials_in(parts[2])[:-1])
    assert "only 19 of 20 trials" in rig("fleet", *parts, status=3).stderr


def test_nodes_that_are_all_equally_wrong_are_all_named(rig):
    parts = small(rig, 6)
    for part in parts:
        store_trials(
            part, [one | WRONG_RESULT if one["axes"]["processes"] == 2 else one for one in trials_in(part)]
        )
    assert "6 of 6 nodes gave wrong results" in rig("fleet", *parts, status=1).stdout
    rig("fleet", *parts, "--expect", expecting(rig, "wrong-result:*"))


def test_a_node_with_another_program_is_neither_named_nor_cleared(rig):
    parts = small(rig, 6, speeds={5: 0.14})
    for part in parts:
        program = "job 2" if part == parts[5] else "job 1"
        store_trials(part, [one | {"workload_library": program} for one in trials_in(part)])
    assert "another program or library (job 2 against job 1)" in rig("fleet", *parts, status=4).stdout


def test_a_node_that_was_given_up_is_a_gap_until_another_run_has_it(rig):
    *parts, last = small(rig, 4)
    manifest = json.loads((parts[0] / "run.json").read_text())
    (parts[0] / "run.json").write_text(json.dumps(manifest | {"untested_nodes": {last.name: "it was down"}}))
    rig("merge", *parts, "--out=most")
    assert "node0003, since it was down" in rig("fleet", "most", status=3).stderr
    rig("fleet", "most", last)
    rig("merge", "most", last, "--out=all")
    rig("fleet", "all")


def test_many_hosts_are_shown_by_model(rig):
    parts = small(rig, 40, new_speed=0.8, speeds={3: 0.5}, failure_rates={9: 0.5})
    whole = write_whole(parts, rig.folder / "whole")
    text = rig("compare", whole, status=1).stdout
    assert "on NVIDIA H100 80GB HBM3 in 40 nodes" in text
    assert "4 worse" in text
    assert len(text.splitlines()) < 20
    rig("report", whole)
    page = (whole / "report.html").read_text()
    assert "2 of 40 nodes are outliers: node0003, node0009" in page
    assert "node0000, and 39 more like it" in page
    assert "node0020" not in page


def test_a_host_name_stays_text(rig):
    whole = write_whole(small(rig, 4, speeds={3: 0.5}), rig.folder / "whole")
    for file in whole.iterdir():
        file.write_text(file.read_text().replace("node0003", json.dumps("<b>$\\x$\x1b[2J\nforged")[1:-1]))
    for text in (rig("fleet", whole, status=1).stdout, rig("compare", whole).stdout):
        assert r"\x1b[2J\x0aforged" in text
        assert "\nforged" not in text
    rig("report", whole)
    assert "<b>$" not in (whole / "report.html").read_text()


def test_a_long_journal_keeps_its_order_and_its_first_error(rig):
    (part,) = small(rig, 1, trials=200)
    lines = (part / "trials.jsonl").read_text().splitlines(keepends=True)
    exported = list(csv.DictReader(rig("export", "--format=csv", part).stdout.splitlines()))
    assert [row["id"] for row in exported] == [json.loads(line)["id"] for line in lines]
    lines[700] = lines[750] = "{\n"
    (part / "trials.jsonl").write_text("".join(lines))
    assert "trials.jsonl:701: not JSON" in rig("fleet", part, status=2).stderr


def test_a_run_ends_with_a_table_for_each_of_a_few_hosts_and_one_for_many(rig):
    run = rig.contention(rig.add("cl"))
    trial = run.trial
    for others, place, tables in ((1, " at other0;", 2), (29, " in 30 nodes;", 1)):
        copies = [trial | {"host": f"other{i}", "id": f"other{i}-0"} for i in range(others)]
        store_trials(run.path, [trial, *copies])
        text = rig("run", "--resume", "--no-report", "--out", run.path).stdout
        assert place in text
        assert text.count("medians of the trials") == tables


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"role":"worker"', '"role":1', '"processes.role" is not text'),
        ('"fairness":', '"fairness":null,"was":', '"devices.metrics.fairness" is not a number'),
        ('"trial":0', '"trial":3000000000', '"trial" is not a whole number in range'),
        ('"outcome":"pass","emulated"', '"outcome":"hang","emulated"', '"failure" is missing'),
        ('"host":', '"hose":', '"host" is missing'),
        ('"host":', '"host"', "not JSON"),
    ],
)
def test_what_is_not_kept_is_still_checked(rig, before, after, message):
    (part,) = small(rig, 1)
    lines = (part / "trials.jsonl").read_text().splitlines(keepends=True)
    lines[2] = lines[2].replace(before, after, 1)
    (part / "trials.jsonl").write_text("".join(lines))
    for command in (["fleet"], ["export", "--format=csv"]):
        assert f"trials.jsonl:3: {message}" in rig(*command, part, status=2).stderr


def test_lines_may_be_long_unended_or_cut_short(rig):
    (part,) = small(rig, 1)
    trials = trials_in(part)
    trials[1]["warnings"] = ["x" * 1_000_000]
    trials[2]["later"] = 10**30
    store_trials(part, trials)
    text = (part / "trials.jsonl").read_text()
    for cut, count, status in ((1, 20, 4), (2, 19, 3)):
        (part / "trials.jsonl").write_text(text[:-cut])
        assert rig.json("fleet", part, status=status)["trials"] == count
