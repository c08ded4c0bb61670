"""The headline says why a run is no pass, and says it once."""

import pytest

from report_models import analysis, cell, model, page, run, section, words


def notices(*cells, **changes):
    return [words(p) for p in section(page(model(*cells, **changes)), "summary").findall("p")]


@pytest.mark.parametrize(
    ("shortfall", "recorded", "outcomes"),
    [
        ("only 31 of 80 trials were run", 31, {"pass": 10}),
        ("1 trial ended in a harness-error", 80, {"pass": 9, "harness-error": 1}),
        ("nothing could run on driver new", 80, {"pass": 10}),
        ("nothing could run", 80, {}),
    ],
)
def test_a_shortfall_replaces_what_says_the_same(shortfall, recorded, outcomes):
    found = notices(
        cell(outcomes=outcomes),
        runs=[run(recorded=recorded, shortfall=shortfall)],
        comparison=analysis(gaps=[f"runs/a is incomplete: {shortfall}"]),
    )
    assert found == [f"Not a pass. runs/a: {shortfall}"]


def test_a_shortfall_hides_nothing_that_it_does_not_say():
    broken = {"pass": 9, "harness-error": 1}
    first, second, third = notices(
        cell(outcomes=broken),
        cell(outcomes=broken, run=1),
        runs=[run(recorded=31, shortfall="1 trial ended in a harness-error"), run(shortfall=None)],
    )
    assert first.startswith("Not a pass.")
    assert second.startswith("Incomplete run.")
    assert third.startswith("2 trials ended as harness-error")


def test_gaps_are_notices():
    found = notices(cell(), comparison=analysis(gaps=["a workload's version differs"]))
    assert found == ["Gap in the comparison: a workload's version differs"]
