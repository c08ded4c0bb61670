"""The report as its reader sees it."""

import re

import pytest

from clrig_report.text import number
from report_models import analysis, cell, comparison, failure, model, page, rows, run, section, summary, words

HOSTILE = r"""_<script>x</script>"'&amp;$\bad{$ \$ {{7*7}} --> 驱动"""


def everything(text="name", emulated=False):
    """A model that fills every section, with `text` in every free-form string."""
    device = {"id": text, "model": text}
    axes = {"processes": 1, text: text}
    common = {"scenario": text, "axes": axes, "device": device, "emulated": emulated}
    driver = dict.fromkeys(("name", "version", "platform", "library", "build_id", "loader"), text) | {
        "env": {text: text},
        "inject": [text],
        "emulated": emulated,
        "devices": [dict.fromkeys(("id", "model", "name", "type", "vendor"), text)],
        "gpus": [dict.fromkeys(("id", "driver_version", "vbios", "compute_mode"), text)],
    }
    metrics = {name: summary(5) for name in ("throughput", "latency_p99_ms", text)}
    detail = dict.fromkeys(("phase", "check", "call", "code_name", "signal_name", "message", "output"), text)
    where = [common | {"series": text, "count": 1}]
    seen = dict.fromkeys(("result", "message", "call", "code_name", "resource"), text) | {"count": 1}
    limits = common | {
        "axes": dict.fromkeys(("start", "mode", "enforce", "context", "at", "signal"), text),
        "driver": {"name": text, "version": text + "1"},
        "metrics": {name: summary(1) for name in ("max_processes", "first_admitted", "recovery_s")},
        "observed": [seen],
        "warnings": [text],
    }
    return model(
        cell(text, host=text, warnings=[text], metrics=metrics, **common),
        *(cell(text, **limits | {"scenario": name}) for name in ("ceiling", "compute-mode", "kill-restart")),
        runs=[run(driver, path=text, shortfall=text)],
        metrics=[{"name": name, "unit": text, "help": text} for name in metrics],
        comparison=analysis(
            comparison(baseline=text, reason=text, **common), notes=[text], gaps=[text], findings=[text]
        ),
        failures=[failure(signature=text, failure=detail, stacks=text, where=where, emulated=emulated)],
    )


def tiles(root):
    return [words(tile) for tile in root.find(".//ul[@class='tiles']")]


def test_sections_come_in_order_and_have_links():
    root = page(everything())
    order = ["charts", "ceilings", "modes", "recovery", "comparisons", "failures", "cells", "systems"]
    assert [element.get("id") for element in root.iter("section")] == ["summary", *order]
    assert [link.get("href") for link in root.find(".//nav")] == [f"#{name}" for name in order]


def test_a_scenario_that_was_not_run_has_no_section():
    order = [element.get("id") for element in page(model(cell())).iter("section")]
    assert order == ["summary", "charts", "failures", "cells", "systems"]


def test_untrusted_text_stays_text_everywhere():
    root = page(everything(HOSTILE))
    assert root.find(".//script") is None
    for element in [*root.iter("section"), *root.iter("svg")]:
        assert HOSTILE in words(element)
    assert HOSTILE in {element.get("title") for element in root.iter("th")}


def test_control_characters_are_spelled_out():
    root = page(everything("a\x00\x1b\u202e\ud800z"))
    for element in [*root.iter("section"), *root.iter("svg")]:
        assert r"a\x00\x1b\u202e\ud800z" in words(element)
    assert words(root).isprintable()


def test_a_long_name_keeps_its_ends_in_charts_and_is_whole_in_tables():
    name = "start" + "x" * 2000 + "end"
    root = page(model(cell(name)))
    assert re.search(r"startx[x ]*…[x ]*xend", words(root.find(".//svg")))
    assert name in words(section(root, "cells"))


def test_the_page_refers_only_to_itself():
    root = page(everything())
    ids = [element.get("id") for element in root.iter() if element.get("id")]
    assert len(ids) == len(set(ids))
    assert not {element.tag for element in root.iter()} & {"script", "link", "img", "image", "iframe"}
    assert not re.search(r"url\(|@import", "".join(style.text for style in root.iter("style")))
    for element in root.iter():
        for name, value in element.attrib.items():
            targets = [value] if name.endswith(("href", "src")) else re.findall(r"url\((.*?)\)", value)
            assert all(target[0] == "#" and target[1:] in ids for target in targets)


def test_emulation_is_labelled_everywhere_and_only_then():
    root = page(everything(emulated=True))
    for element in root.iter("section"):
        assert element.find(".//span[@class='tag emulated']") is not None
    for chart in root.iter("svg"):
        assert "[emulated] name" in words(chart)
    assert "emulated" not in words(page(everything()).find("body"))


def test_the_headline_counts_verdicts_and_failing_trials():
    root = page(
        model(
            cell(outcomes={"pass": 5, "hang": 2, "crash": 1, "unsupported": 1, "harness-error": 1}),
            comparison=analysis(*map(comparison, ["same", "worse", "worse", "inconclusive"])),
            failures=[failure("hang"), failure("unsupported")],
        )
    )
    assert tiles(root) == [
        "2 worse",
        "0 better",
        "1 inconclusive",
        "1 same",
        "3 of 10 trials failed",
        "1 distinct failure",
    ]


@pytest.mark.parametrize(("recorded", "flagged"), [(80, False), (31, True)])
def test_an_incomplete_run_is_flagged(recorded, flagged):
    text = words(section(page(model(runs=[run(recorded=recorded)])), "summary"))
    assert (f"Incomplete run. runs/a recorded {recorded} of 80" in text) == flagged


def test_an_empty_model_does_not_look_like_a_pass():
    assert "Nothing was measured" in words(page({"runs": [], "cells": []}))


def test_comparisons_show_ratio_and_interval_and_hide_rates_that_are_both_zero():
    rate = {"metric": "failure_rate", "baseline_value": 0, "ratio": None, "low": None, "high": None}
    compared = analysis(
        comparison("same", candidate_value=0, **rate),
        comparison("inconclusive", candidate_value=0.1, **rate),
        comparison("worse"),
    )
    assert [row[2:] for row in rows(page(model(comparison=compared)), "comparisons")] == [
        ["throughput", "100 steps/s old (6.0)", "3.00 steps/s new (7.1)", "0.030", "0.029 – 0.031"],
        ["failure_rate", "0% old (6.0)", "10% new (7.1)", "–", "–"],
    ]


def test_ratios_have_the_same_decimals_down_the_table():
    ends = [(8.801, 13.1), (10.4, 14.5), (0.95, 1.0504), (0.00012, 0.00034)]
    compared = analysis(*(comparison(low=low, high=high) for low, high in ends))
    assert [row[-1] for row in rows(page(model(comparison=compared)), "comparisons")] == [
        "8.801 – 13.100",
        "10.400 – 14.500",
        "0.950 – 1.050",
        "0.000120 – 0.000340",
    ]


def test_failures_expand_and_stand_apart_from_what_could_not_run():
    root = page(model(failures=[failure("unsupported"), failure("crash"), failure("harness-error")]))
    assert [row[0] for row in rows(root, "failures")] == ["crash"]
    assert [row[0] for row in rows(root, "not-run")] == ["unsupported", "harness-error"]
    expandable = [block.text for block in section(root, "failures").findall(".//details/pre")]
    assert expandable == ["one\ntwo", "#0 futex_wait\n#1 clFinish"]


def test_a_failed_cell_has_a_dash_for_a_number():
    root = page(model(cell("old"), cell("new", throughput=None)))
    assert [row[2:] for row in rows(root, "cells")] == [["10 pass", "100 90.0 – 110"], ["10 hang", "–"]]


def test_a_scenarios_own_metrics_are_shown():
    metrics = {"max_processes": summary(43), "leaked_mib": summary(12.5)}
    (row,) = rows(page(model(cell(scenario="ceiling", axes={}, metrics=metrics))), "cells")
    assert "leaked_mib 12.5" in row[0]
    assert row[3].startswith("43 ")


def test_a_driver_that_failed_discovery_is_listed():
    broken = cell(throughput=None, scenario="discovery", axes={}, device={"id": "none", "model": ""})
    root = page(model(broken))
    assert section(root, "charts") is None
    assert "no device on node7 old 10 hang" in words(section(root, "cells"))


def test_sittings_are_merged_only_if_nothing_changed():
    sittings = [
        {"started": started, "drivers": [{"name": "nvidia", "version": version}]}
        for started, version in (("Mon", "570"), ("Tue", "570"), ("Wed", "580"))
    ]
    first, second = page(model(runs=[run(sittings=sittings)])).findall(".//div[@class='card']")
    assert "Mon, Tue" in words(first)
    assert "580" in words(second)


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "–"), (0, "0"), (0.000123, "0.000123"), (1e-9, "1e-09"), (-2.5, "-2.50"), (12345.6, "12,346")],
)
def test_small_numbers_are_never_rounded_to_zero(value, text):
    assert number(value) == text
