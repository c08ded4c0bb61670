"""What `clrig report` decides, read from the model that it hands to Python. The runs are made up."""

import json
import random
import shutil

import pytest

from made_up_runs import failed, many_cells, many_hosts, trial, write_run


@pytest.fixture
def decide(rig):
    """Takes a list of trials for each run, or else words for the command line."""
    script = rig.folder / "keep-the-model"
    script.write_text('#!/bin/sh\n[ "$1" = -c ] || cp "$5" model.json\n')
    script.chmod(0o755)
    rig.env["CLRIG_PYTHON"] = str(script)

    def model_of(*arguments, **plan):
        words = [
            write_run(rig.folder / f"run-{number}", one, **plan).name if isinstance(one, list) else one
            for number, one in enumerate(arguments, 1)
        ]
        rig("report", *words)
        return json.loads((rig.folder / "model.json").read_text())

    return model_of


def cell(driver, speed, processes=1, noise=0.002, count=10, **changes):
    dice = random.Random(f"{driver}{processes}")
    return [
        trial(driver, speed and speed * dice.lognormvariate(0, noise), processes, **changes)
        for _ in range(count)
    ]


def leads(model):
    return {one["title"]: [point["lead"] for point in one["points"]] for one in model["answer"]["lists"]}


OLD, NEW = "old 570.172.08", "new 580.178.04"
UNSUPPORTED, BROKEN = failed("unsupported:start"), failed("harness-error:start")


def test_the_answer_says_what_got_worse_what_fails_and_what_got_better(decide):
    old = [*cell("old", 1000, noise=1e-5), *cell("old", 1000, 2), *cell("old", 1000, 4)]
    model = decide([*old, *cell("new", 250, noise=1e-5), *cell("new", None, 2), *cell("new", 1500, 4)])
    assert model["answer"]["tone"] == "bad"
    assert model["answer"]["headline"] == [
        f"{NEW} is worse than {OLD} in 2 of 3 cases, and better in 1.",
        f"There are failures under {NEW}.",
        "Some comparisons are inconclusive.",
    ]
    assert list(leads(model)) == ["What fails", "What got worse", "What got better"]
    assert leads(model) == {
        "What got worse": [
            "contention (fma, processes=2): now fails.",
            "contention (fma, processes=1): throughput is 75% lower and p99 latency is 4.0 times as high.",
        ],
        "What fails": ["contention (fma, processes=2) fails under new."],
        "What got better": [
            "contention (fma, processes=4): throughput is 50% higher and p99 latency is 33% lower."
        ],
    }
    assert (
        model["answer"]["lists"][1]["points"][1]["detail"]
        == f"Under {NEW} against {OLD}: 250 steps/s against 1,000."
    )


def test_changes_in_several_metrics_read_as_one_list(decide):
    def trials(driver, speed):
        return [
            one | {"metrics": one["metrics"] | {"startup_s": 1000 / one["metrics"]["throughput"]}}
            for one in cell(driver, speed, noise=1e-5)
        ]

    (lead,) = leads(decide([*trials("old", 1000), *trials("new", 250)]))["What got worse"]
    assert lead.endswith(
        "75% lower, start-up time is 4.0 times as high and p99 latency is 4.0 times as high."
    )


@pytest.mark.parametrize(
    ("trials", "plan", "tone", "words"),
    [
        (cell("old", 9) + cell("new", 9), {}, "good", f"{NEW} is no worse than {OLD} in the one case."),
        (cell("old", 9), {}, "good", "All 10 trials passed."),
        (
            cell("old", 9, noise=0.3) + cell("new", 9, noise=0.3),
            {},
            "inconclusive",
            "2 of 2 comparisons are inconclusive",
        ),
        (cell("old", 9, count=1) + cell("new", 1, count=1), {}, "inconclusive", "are inconclusive"),
        (
            cell("old", 9),
            {"trials": 20},
            "inconclusive",
            "not count as a pass: only 10 of 20 trials were run",
        ),
        (
            cell("old", 9) + cell("new", 9),
            {"trials": 20},
            "inconclusive",
            "cannot show that nothing got worse",
        ),
        (cell("old", 9), {"drivers": ["old", "new"]}, "inconclusive", "nothing could run on driver new"),
        (cell("old", 9) + cell("new", 9, 2), {}, "inconclusive", "Nothing was compared"),
        (cell("old", 9, **UNSUPPORTED), {}, "inconclusive", "Nothing was measured"),
        (
            [*cell("old", 9), trial("old", 9, **BROKEN)],
            {},
            "inconclusive",
            "1 trial ended in a harness-error",
        ),
        (cell("old", 9) + cell("new", 9, **UNSUPPORTED), {}, "bad", "1 finding"),
        (cell("old", None) + cell("new", None), {}, "bad", f"fails under {NEW} or {OLD}"),
        (
            [*cell("old", 9), trial("old", None, scenario="discovery", axes={})],
            {"trials": 1},
            "bad",
            "outside the trials",
        ),
    ],
)
def test_only_a_clean_and_complete_run_looks_like_a_pass(decide, trials, plan, tone, words):
    answer = decide(trials, **plan)["answer"]
    assert answer["tone"] == tone
    assert words in answer["headline"][0]


def test_the_headline_has_one_count(decide):
    answer = decide(cell("old", 1000) + cell("new", 250))["answer"]
    assert answer["headline"] == [f"{NEW} is worse than {OLD} in 1 of 1 case."]


def test_a_wrong_value_is_quoted_before_any_other_failure_or_change(decide):
    wrong = trial("new", None, 2) | failed("wrong-result:work", "item 7 is 3, not 4")
    hangs = cell("new", None, scenario="fork", axes={"after": "kernel"})
    old = cell("old", 1000) + cell("old", 1000, 2)
    answer = decide([*old, *hangs, *cell("new", 250), *cell("new", 1000, 2, count=9), wrong])["answer"]
    assert answer["headline"][1] == f"There are wrong results under {NEW}, and other failures under {NEW}."
    first = answer["lists"][0]["points"][0]
    assert first["lead"] == "contention (fma, processes=2) gives wrong results under new."
    assert "The first wrong result: item 7 is 3, not 4." in first["detail"]


def test_a_known_failure_is_told_but_is_neither_an_alarm_nor_a_pass(rig, decide):
    (rig.folder / "known.toml").write_text(
        '[[expect]]\nsignature = "hang:*"\nversion = "580.*"\nreason = "bug 12"\n'
    )
    answer = decide(cell("old", 9) + cell("new", None), "--expect=known.toml")["answer"]
    assert answer["tone"] == "inconclusive"
    assert {point["known"] for one in answer["lists"] for point in one["points"]} == {"bug 12"}


def test_emulation_reaches_the_answer_and_the_matrix(decide):
    model = decide(cell("old", 9) + cell("new", 3, emulated=True))
    assert model["answer"]["emulation"] == "partly emulated"
    assert model["answer"]["lists"][0]["points"][0]["emulated"]
    assert [square["emulated"] for square in model["overview"][0]["rows"][0]["squares"]] == [False, True]


def test_the_matrix_has_every_driver_in_the_plans_order_with_its_own_verdicts(decide):
    speeds = {f"v{number}": 100 for number in range(10, 0, -1)} | {"v7": 10, "v5": None, "v2": 900}
    (grid,) = decide([one for name, speed in speeds.items() for one in cell(name, speed)])["overview"]
    assert [column["series"] for column in grid["columns"]] == list(speeds)
    assert [column["baseline"] for column in grid["columns"]] == [True] + [False] * 9
    marks = {
        name: [mark["text"] for mark in square["marks"]]
        for name, square in zip(speeds, grid["rows"][0]["squares"], strict=True)
    }
    assert marks["v10"] == ["passes"]
    assert marks["v9"] == ["passes", "same in 1 case"]
    assert marks["v7"] == ["worse in 1 case"]
    assert marks["v5"] == ["fails", "worse in 1 case"]
    assert marks["v2"] == ["passes", "better in 1 case"]


@pytest.mark.parametrize(
    ("count", "interval"), [(4, None), (5, (1, 5)), (10, (2, 9)), (20, (6, 15)), (100, (42, 59))]
)
def test_the_interval_of_a_median_has_the_ranks_of_the_sign_test(decide, count, interval):
    (only,) = decide([trial("a", speed + 1) for speed in range(count)])["cells"]
    assert only["metrics"]["throughput"].get("interval") == (
        interval and {"low": interval[0], "high": interval[1]}
    )


def test_the_best_count_is_the_fewest_near_the_top_that_never_failed(decide):
    speeds = {1: 50, 2: 97, 4: 100, 8: 500}
    curve = [one for count, speed in speeds.items() for one in cell("a", speed, count)]
    cells = decide([*curve, trial("a", None, 8)])["cells"]
    assert [(one["axes"]["processes"], one["best_is_clear"]) for one in cells if one["best_by"]] == [
        (2, True)
    ]


@pytest.mark.parametrize("changes", [{"noise": 0.2}, {"count": 4}])
def test_a_best_count_is_not_clear_without_intervals_that_show_it(decide, changes):
    cells = decide(cell("a", 100, **changes) + cell("a", 110, 2, **changes))["cells"]
    assert [one["best_is_clear"] for one in cells if one["best_by"]] == [False]


def test_a_curve_gets_its_own_drivers_ceiling_from_another_run(decide):
    found = trial("a", 1, scenario="ceiling", axes={"workload": "launch"}, metrics={"max_processes": 42})
    model = decide(cell("a", 9) + cell("b", 9), [found | {"lower_bounds": ["max_processes"]}])
    ceilings = {one["series"]: one["ceiling"] for one in model["cells"] if one["scenario"] == "contention"}
    assert ceilings == {
        "a": {"processes": 42, "lower_bound": True, "other_work": "workload=launch"},
        "b": None,
    }


def test_limits_leave_out_the_uneventful_and_change_no_count(rig, decide):
    model = decide(list(many_cells(8000)))
    verdicts = [
        row["verdict"]
        for row in rig.json("compare", "run-1", status=1)["comparisons"]
        if row["metric"] != "failure_rate"
    ]
    assert model["comparison"]["counts"] == {
        name: verdicts.count(name) for name in ("worse", "better", "inconclusive", "same")
    }
    assert model["answer"]["trials"] == 8000
    planted = {"workload": "fma", "processes": 8, "seconds": 200, "placement": "one"}
    assert model["comparison"]["comparisons"][0]["axes"] == planted
    assert [one["series"] for one in model["cells"] if one["axes"] == planted] == ["old", "new"]
    assert [(one["text"].split(" are")[0], one["rest"]) for one in model["omissions"]] == [
        ("Only 600 of 1,600 comparisons", "clrig compare run-1 --json"),
        ("Only 1,200 of 1,600 cells", "clrig export run-1 --format csv"),
    ]


def test_a_large_fleets_chart_keeps_every_named_node_at_its_rank(decide):
    model = decide([one for one in many_hosts(10_000) if one["driver"]["name"] == "old"])
    (members,) = (group["members"] for group in model["fleet"]["groups"] if group["metric"] == "throughput")
    assert len(members) < 400
    assert [one["rank"] for one in members if one["named"]] == list(range(1, 26))
    assert members[-1]["rank"] == 500
    assert model["answer"]["headline"][0].startswith("25 of 500 nodes")


def nights(rig, count):
    dice = random.Random(1)
    for night in range(count):
        driver = {"name": "nightly", "version": "1" if night < 18 else "2"}
        speed = (1000 if night < 18 else 700) * dice.lognormvariate(0, 0.005)
        started = f"2026-01-{night + 1:02}T00:00:00Z"
        trials = [one | {"driver": driver} for one in cell("nightly", speed, count=3, started=started)]
        yield write_run(rig.folder / f"runs/{night}", trials)


@pytest.mark.parametrize("as_folder", [True, False])
def test_a_history_shows_a_step_that_the_last_run_alone_does_not(rig, decide, as_folder):
    runs = list(nights(rig, 30))
    model = decide(*(["runs"] if as_folder else runs))
    assert model["answer"]["tone"] == "bad"
    assert model["answer"]["headline"][0] == "Over 30 runs: 2 open regressions."
    series = next(one for one in model["history"]["series"] if one["metric"] == "throughput")
    assert [step["index"] for step in series["steps"]] == [18]
    assert [point["driver"] for point in series["points"][17:19]] == ["nightly 1", "nightly 2"]
    assert len(model["runs"]) == (1 if as_folder else 30)


def test_a_history_with_a_damaged_run_is_no_pass(rig, decide):
    runs = list(nights(rig, 15))
    (runs[3] / "run.json").write_text("{")
    answer = decide("runs")["answer"]
    assert answer["tone"] == "inconclusive"
    assert answer["cautions"][0].startswith("Skipped: runs/3/run.json")


def test_sizing_is_that_of_clrig_size(rig, decide):
    trials = [
        one | {"metrics": one["metrics"] | {"gflops": speed, "latency_max_ms": 99}}
        for count, speed in ((1, 100), (2, 180))
        for one in cell("a", speed, count)
    ]
    flags = ["--demand=1000", "--spares=2"]
    (setup,) = decide(trials, *flags)["sizing"]["setups"]
    (option,) = rig.json("size", "run-1", *flags)["options"]
    assert (int(setup["devices"]), setup["chosen"]) == (option["devices_needed"], 2) == (9, 2)
    assert setup["counts"] == option["counts"]


def test_cases_that_the_baseline_lacks_are_not_called_no_worse(rig, decide):
    answer = decide(cell("a", 9) + cell("a", None, 4), cell("a", 9) + cell("a", 9, 2) + cell("a", 9, 4))[
        "answer"
    ]
    assert "What fails" not in [one["title"] for one in answer["lists"]]
    shutil.rmtree(rig.folder / "run-1")
    answer = decide(cell("old", 9) + cell("new", 9) + cell("new", 9, 2))["answer"]
    assert "in the 1 of 2 cases that could be compared" in answer["headline"][0]


def test_a_night_on_which_nothing_ran_is_not_shown_as_the_night_before(rig, decide):
    write_run(rig.folder / "nights/1", cell("a", 9))
    (write_run(rig.folder / "nights/2", cell("a", 9)) / "trials.jsonl").write_text("")
    answer = decide("nights")["answer"]
    assert answer["tone"] == "inconclusive"
    assert [line for line in answer["cautions"] if line.startswith("Skipped: nights/2 has no trials")]
