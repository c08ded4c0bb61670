"""What a terminal shows: it is short, hides nothing that is wrong, and ends with the verdict."""

import re
import sys

import pytest

from edited_runs import edited_run


def test_a_long_comparison_keeps_the_rows_that_are_not_cleared(rig):
    def change(driver, cell, _):
        return {"throughput": 500} if (driver, cell) == ("new", 37) else {}

    run = edited_run(rig.folder / "run", ["old", "new"], cells=60, change=change)
    lines = rig("compare", run, status=1).stdout.splitlines()
    assert len(lines) < 20
    assert len([line for line in lines if re.search(r"throughput .* worse", line)]) == 1
    assert re.search(r"Not listed: \d+ cleared results", "\n".join(lines))
    assert lines[-1] == "Verdict: something got worse."


def test_many_uncertain_rows_are_counted_and_clear_nothing(rig):
    def change(driver, _, trial):
        return {"throughput": 1000 * 2 ** (trial - 1)} if driver == "new" else {}

    run = edited_run(rig.folder / "run", ["old", "new"], cells=60, trials=3, change=change)
    uncleared = sum(not row["cleared"] for row in rig.json("compare", run, status=4)["comparisons"])
    text = rig("compare", run, status=4).stdout
    assert f": {uncleared} in contention" in text
    assert text.splitlines()[-1].startswith(f"Not cleared: {uncleared} results")
    assert len(text.splitlines()) < 20


def test_many_failure_rates_are_counted_with_their_signature(rig):
    def change(driver, *_):
        return "wrong-result" if driver == "new" else {}

    run = edited_run(rig.folder / "run", ["old", "new"], cells=60, change=change)
    text = rig("compare", run, status=1).stdout
    assert re.search(r"failure_rate worse .*wrong-result.*: 60 in contention", text)
    assert len(text.splitlines()) < 20


@pytest.mark.slow
def test_a_long_run_shows_outcomes_and_every_failure(rig):
    bad = rig.add("bad", "clCreateContext:error=-5")
    seconds = [number / 1000 for number in range(10, 60)]
    text = rig.contention(bad, seconds=seconds, status=1).stdout
    assert re.search(r"contention +50 api-error", text)
    assert "CL_OUT_OF_RESOURCES (50 times)" in text
    assert text.splitlines()[-2].startswith("This run failed")
    assert len(text.splitlines()) < 30


def test_a_scenario_answers_its_question_and_gives_the_next_step(rig):
    drivers = rig.add("good"), rig.add("bad", "clCreateContext:error=-5")
    text = rig.run("kill-restart", *drivers, workload="launch", patience=0.5, status=1).stdout
    answer = text.partition("Does a killed job lock others out of the device?")[2]
    assert "good: 1 trial passed, and a new process got a correct result" in answer
    assert "bad (emulated): 1 of 1 trial failed (api-error:" in answer
    assert "Next: have jobs end without a signal" in answer


def test_a_sweep_names_the_count_with_the_highest_median(rig):
    run = rig.contention(rig.add("good"), processes=[1, 2])
    best = max(run.trials, key=lambda trial: trial["metrics"]["throughput"])
    assert f"the highest median is at processes={best['axes']['processes']}," in run.stdout


def test_a_failure_of_the_users_program_is_not_put_down_to_the_specification(rig):
    text = rig.run("contention", rig.add("good"), program=[sys.executable, "absent.py"], status=1).stdout
    assert "can't open file" in text
    assert "Failures in your program" in text
    assert "Promised by" not in text
