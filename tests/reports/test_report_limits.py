"""Ceilings, the compute-mode matrix and recovery times."""

import pytest

from clrig_report.bars import LOWER_BOUND, draw_bars
from clrig_report.groups import split_by_axes
from clrig_report.styles import assign_styles
from clrig_report.svg import drawing
from report_models import (
    analysis,
    cell,
    chart_of,
    comparison,
    failure,
    model,
    page,
    parse_model,
    rows,
    section,
    words,
)

REFUSAL = {"call": "clCreateContext", "code": -5, "code_name": "CL_OUT_OF_RESOURCES"}
REFUSAL_TEXT = "clCreateContext CL_OUT_OF_RESOURCES (-5)"
ROLES = ("first", "same_device", "other_device", "successor")


def span(median, low=None, high=None, **changes):
    low, high = (median if end is None else end for end in (low, high))
    return {"median": median, "min": low, "max": high, "n": 10} | changes


def seen(result, message, **changes):
    return {"result": result, "message": message, "count": 10} | changes


def ceiling(series, most=None, start="ramp", **changes):
    metrics = {"max_processes": most, "device_memory_mib": span(512)} if most else {}
    own = {"axes": {"start": start}, "driver": {"name": series, "version": "6.0"}, "metrics": metrics}
    return cell(series, scenario="ceiling", **own | changes)


def mode(series, admitted, context="one-device", enforce="real", **changes):
    axes = {"mode": "exclusive", "enforce": enforce, "context": context}
    metrics = {f"{role}_admitted": value for role, value in zip(ROLES, admitted, strict=False) if value}
    return cell(series, scenario="compute-mode", axes=axes, metrics=metrics, **changes)


def kill(series, at="kernel", signal="KILL", outcomes=None, **metrics):
    axes = {"at": at, "signal": signal}
    return cell(
        series, scenario="kill-restart", axes=axes, metrics=metrics, outcomes=outcomes or {"pass": 10}
    )


def violation(place, check):
    where = {key: place[key] for key in ("series", "scenario", "axes", "device")} | {"count": 1}
    return failure("violation", failure={"check": check} | REFUSAL, where=[where])


def bars(*cells):
    parsed = parse_model(model(*cells))
    styles = assign_styles(each.series for each in parsed.cells)
    with drawing("test"):
        figure = draw_bars(
            split_by_axes(parsed.cells, ["start"], parsed.layout("ceiling")),
            "",
            parsed.metric("max_processes"),
            styles,
        )
        figure.draw_without_rendering()
    return figure.axes[0]


def whiskers(plot):
    return [list(line.get_xdata()) for line in plot.lines if line.get_marker() == "|"]


IN, OUT = span(1), span(0)
BOUND = span(48, lower_bound=True)


def test_bars_start_at_zero_and_show_the_range_over_trials():
    plot = bars(ceiling("old", span(12), "together"), ceiling("old", span(42, 40, 45)))
    assert [(bar.get_x(), bar.get_width()) for bar in plot.patches] == [(0, 42), (0, 12)]
    assert [text.get_text() for text in plot.texts] == ["ramp", "42", "together", "12"]
    assert whiskers(plot) == [[40, 45]]
    assert plot.get_xlim()[0] == 0
    assert plot.get_xlim()[1] > 45


def test_a_lower_bound_is_hatched_and_points_onwards():
    plot = bars(ceiling("old", span(42)), ceiling("new", BOUND))
    assert [bool(bar.get_hatch()) for bar in plot.patches] == [False, True]
    ((start, end),) = [line.get_xdata() for line in plot.lines if line.get_marker() == ">"]
    assert 48 == start < end < plot.get_xlim()[1]
    assert plot.figure.legends[0].get_texts()[-1].get_text() == LOWER_BOUND


@pytest.mark.parametrize(
    ("outcome", "marker", "label"),
    [("violation", "X", "failed: no result"), ("unsupported", "_", "not measured")],
)
def test_a_cell_without_a_value_has_a_mark_and_nothing_like_a_bar(outcome, marker, label):
    plot = bars(ceiling("new", outcomes={outcome: 10}))
    assert not plot.patches
    assert marker in [line.get_marker() for line in plot.lines]
    assert [text.get_text() for text in plot.texts] == ["ramp", f"10 {outcome}", label]


def test_a_bar_says_when_it_leaves_failed_trials_out():
    plot = bars(ceiling("new", span(42), outcomes={"pass": 7, "hang": 3}))
    assert plot.texts[-1].get_text() == "42 (3 failed)"


def test_a_lower_bound_never_appears_as_a_bare_number():
    row = comparison(scenario="ceiling", axes={"start": "ramp"}, metric="max_processes", candidate_value=4321)
    row |= {"candidate_lower_bound": True, "unit": ""}
    most = span(4321, 4320, 4322, lower_bound=True)
    root = page(model(ceiling("new", most), comparison=analysis(row)))
    for element in [
        chart_of(root, "ceilings"),
        *(section(root, name) for name in ("ceilings", "comparisons", "cells")),
    ]:
        text = words(element) + " ".join(each.get("title", "") for each in element.iter())
        assert text.count("4,32") == text.count("at least 4,32") > 0


@pytest.mark.parametrize(
    ("bound_run", "expected"),
    [
        (0, ["at least 48", "48", "at most 1.000", "≤ 1.100"]),
        (1, ["48", "at least 48", "at least 1.000", "≥ 0.900"]),
        (None, ["48", "48", "1.000", "0.900 – 1.100"]),
    ],
)
def test_a_bound_opens_its_own_side_of_a_comparison(bound_run, expected):
    cells = [ceiling("pocl", span(48, lower_bound=run == bound_run), run=run) for run in (0, 1)]
    row = comparison(
        scenario="ceiling", axes={"start": "ramp"}, metric="max_processes", ratio=1, low=0.9, high=1.1
    )
    row |= {"baseline": "pocl", "candidate": "pocl", "unit": "", "baseline_value": 48, "candidate_value": 48}
    row |= {"baseline_lower_bound": bound_run == 0, "candidate_lower_bound": bound_run == 1}
    (found,) = rows(page(model(*cells, comparison=analysis(row))), "comparisons")
    assert [text.partition(" pocl")[0] for text in found[3:]] == expected


def test_the_ceiling_table_gives_the_refusal_the_memory_and_every_kind_of_trial():
    observed = [
        seen("refused", "It holds 42.", count=9, resource="device-memory", **REFUSAL),
        seen("at-least", "At least 40.", count=1, resource="host-memory"),
    ]
    (row,) = rows(page(model(ceiling("old", span(42, 40, 45), observed=observed))), "ceilings")
    assert row == [
        "old 6.0",
        "10 pass",
        "42 40 – 45",
        "512",
        (
            f"refused {REFUSAL_TEXT} · cause: device-memory · in 9 of 10 trials "
            "In the first of 9 such trials: It holds 42. "
            "ceiling not reached stopped by: host-memory · in 1 of 10 trials At least 40."
        ),
    ]


def test_each_device_and_workload_has_its_own_figure():
    cells = [ceiling("a", BOUND), ceiling("b", BOUND), ceiling("a", BOUND, "together")]
    cells += [ceiling("a", BOUND, device={"id": "GPU-1"}), ceiling("a", BOUND, axes={"workload": "stream"})]
    assert len(section(page(model(*cells)), "ceilings").findall("figure")) == 3


def test_the_matrix_says_in_words_who_was_let_in():
    varied = span(1, 0, 1, n=4)
    root = page(model(mode("old", [IN, OUT, None, varied], observed=[seen("exclusive", "One.", **REFUSAL)])))
    assert rows(root, "modes")[0][1] == (
        "First ✓ admitted Same device ✗ refused Other device – not tried "
        "Successor ± varied (tried in 4 of 10) "
        f"exclusive note 1 {REFUSAL_TEXT}"
    )
    assert rows(root, "cells")[0][3:] == ["admitted", "refused", "varied"]


def test_the_matrix_keeps_modes_contexts_and_series_apart():
    cells = [mode("old", [OUT], "twice"), mode("old", [IN]), mode("new", [IN], "twice")]
    found = rows(page(model(mode("old", [IN], enforce="emulated", emulated=True), *cells)), "modes")
    assert [[text.partition(" Same")[0] for text in row] for row in found] == [
        ["old", "First ✓ admitted", "First ✗ refused"],
        ["new", "not run", "First ✓ admitted"],
        ["old emulated", "First ✓ admitted", "not run"],
    ]


def test_the_matrix_gives_each_sentence_once():
    cells = [
        mode(name, [IN], observed=[seen("shared", text)]) for name, text in zip("abc", "XYX", strict=True)
    ]
    root = page(model(*cells))
    assert [words(item) for item in section(root, "modes").iter("li")] == ["X", "Y"]
    assert [row[1][-6:] for row in rows(root, "modes")] == ["note 1", "note 2", "note 1"]


def test_a_failed_entry_is_neither_refused_nor_untried():
    broken = mode("old", [], outcomes={"violation": 10})
    absent = mode("new", [], outcomes={"unsupported": 10}, warnings=["needs root"])
    root = page(model(broken, absent, failures=[violation(broken, "mode-not-enforced")]))
    assert [row[1] for row in rows(root, "modes")] == [
        f"10 violation mode-not-enforced {REFUSAL_TEXT}",
        "10 unsupported needs root",
    ]


def test_recovery_shows_ranges_bystanders_and_each_cells_own_violation():
    good = kill("old", recovery_s=span(0.2, 0.1, 0.4), bystander_stall_ms=span(80), memory_kept_mib=span(0))
    stuck, leaky = (kill("new", at, outcomes={"violation": 10}) for at in ("kernel", "build"))
    failures = [violation(stuck, "locked-out"), violation(leaky, "memory-leak")]
    root = page(model(good, stuck, leaky, failures=failures))
    assert rows(root, "recovery") == [
        ["new", f"10 violation memory-leak {REFUSAL_TEXT}", "–", "–", "–"],
        ["old", "10 pass", "0.200 0.100 – 0.400", "80.0", "0"],
        ["new", f"10 violation locked-out {REFUSAL_TEXT}", "–", "–", "–"],
    ]
    assert "build, KILL 10 violation failed: no result kernel, KILL 0.200" in words(root.find(".//svg"))
    assert "Checklocked-out" in words(section(root, "failures"))


def test_all_cells_has_each_scenarios_own_columns():
    root = page(model(ceiling("a", BOUND), kill("a", exit_s=span(0.01), recovery_s=span(1))))
    heads = [[words(title) for title in head[3:]] for head in section(root, "cells").findall(".//thead/tr")]
    assert heads == [["Most processes", "Device memory"], ["Recovery", "Exit"]]
