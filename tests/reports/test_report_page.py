"""The report as its reader sees it."""

import re
from xml.etree.ElementTree import fromstring

import pytest

from clrig_report.chart_set import ChartSet
from clrig_report.text import number
from report_models import (
    analysis,
    cell,
    comparison,
    everything,
    failure,
    model,
    page,
    rows,
    run,
    section,
    summary,
    verdict,
    words,
)


@pytest.fixture(scope="module")
def full():
    return page(everything())


def test_sections_come_in_order_and_have_links(full):
    order = ["overview", "failures", "comparisons", "sharing", "charts", "history", "sizing", "fleet"]
    order += ["limit", "ceilings", "recovery", "modes", "micro", "cells", "systems"]
    assert [element.get("id") for element in full.iter("section")] == ["summary", *order]
    assert [link.get("href") for link in full.find(".//nav")] == [f"#{name}" for name in order]


def test_a_scenario_that_was_not_run_has_no_section():
    order = [element.get("id") for element in page(model(cell())).iter("section")]
    assert order == ["summary", "charts", "failures", "cells", "systems"]


def test_a_long_name_keeps_its_ends_in_charts_and_is_whole_in_tables():
    name = "start" + "x" * 2000 + "end"
    root = page(model(cell(name)))
    assert re.search(r"startx[x ]*…[x ]*xend", words(root.find(".//svg")))
    assert name in words(section(root, "cells"))


def test_the_page_refers_only_to_itself(full):
    root = full
    ids = [element.get("id") for element in root.iter() if element.get("id")]
    assert len(ids) == len(set(ids))
    assert not {element.tag for element in root.iter()} & {"script", "link", "img", "image", "iframe"}
    assert not re.search(r"url\(|@import", "".join(style.text for style in root.iter("style")))
    for element in root.iter():
        for name, value in element.attrib.items():
            targets = [value] if name.endswith(("href", "src")) else re.findall(r"url\((.*?)\)", value)
            assert all(target[0] == "#" and target[1:] in ids for target in targets)


def test_emulation_is_labelled_everywhere_and_only_then(full):
    chart_set = ChartSet()
    root = page(everything(emulated=True), chart_set)
    assert words(root.find(".//title")).startswith("[emulated]")
    assert words(root.find("body")[0]) == "emulated"
    for element in root.iter("section"):
        assert element.find(".//span[@class='tag emulated']") is not None
    for chart in root.iter("svg"):
        assert "EMULATED" in words(chart)
    files = list(chart_set.files("svg"))
    assert len(files) == len(root.findall(".//svg"))
    for name, content in files:
        assert "EMULATED" in name
        assert "EMULATED" in words(fromstring(content))
    assert "emulated" not in words(full.find("body")).lower()


def test_nothing_is_inside_a_details_where_print_would_hide_it(full):
    assert {tuple(child.tag for child in details) for details in full.iter("details")} == {("summary",)}


def test_comparisons_show_ratio_and_interval():
    rate = {
        "metric": "failure_rate",
        "unit": "",
        "baseline_value": 0,
        "ratio": None,
        "low": None,
        "high": None,
    }
    compared = analysis(comparison("worse"), comparison("inconclusive", candidate_value=0.1, **rate))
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
    titles = [words(card[0]).split()[1] for card in root.iter("article")]
    assert titles == ["crash", "unsupported", "harness-error"]
    assert len(root.findall(".//div[@id='not-run']/article")) == 2
    expandable = [block.text for block in root.find(".//article").findall("div[@class='folded']/pre")]
    assert expandable == ["#0 futex_wait\n#1 clFinish", "one\ntwo"]


def test_a_wrong_result_comes_before_other_failures_and_before_any_chart():
    crash = failure("crash", basis={"kind": "promised"})
    wrong = failure("wrong-result", basis={"kind": "relied-on"})
    root = page(model(cell(), failures=[crash, wrong], comparison=analysis(comparison())))
    first, second, *charts = (element for element in root.iter() if element.tag in ("article", "svg"))
    assert [words(card[0]).split()[1] for card in (first, second)] == ["wrong-result", "crash"]
    assert [chart.tag for chart in charts] == ["svg", "svg"]


def test_a_failed_cell_has_a_dash_for_a_number():
    root = page(model(cell("old"), cell("new", throughput=None)))
    assert [row[2:] for row in rows(root, "cells")] == [["10 pass", "100 90.0 – 110"], ["10 hang", "–"]]


def test_a_scenarios_own_metrics_are_shown():
    metrics = {"max_processes": summary(43), "leaked_mib": summary(12.5)}
    root = page(model(cell(scenario="ceiling", axes={}, metrics=metrics)))
    (row,) = rows(root, "cells")
    assert "leaked_mib 12.5" in words(section(root, "cells"))
    assert row[3].startswith("43 ")


def test_a_scenario_that_this_build_lacks_is_drawn_plainly():
    metrics = {"startup_s": summary(2), "leaked_mib": summary(12.5)}
    root = page(model(cell(scenario="from-the-future", axes={"depth": 3}, metrics=metrics)))
    assert [element.get("id") for element in root.iter("section")] == [
        "summary",
        "failures",
        "cells",
        "systems",
    ]
    assert rows(root, "cells") == [["old", "", "10 pass", "2.00 1.80 – 2.20"]]
    assert "leaked_mib 12.5" in words(section(root, "cells"))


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


def test_a_verdict_stays_text_and_has_no_empty_column():
    text = "<i>pocl</i>"
    root = page(verdict(text))
    assert words(section(root, "verdict")).count(text) == 8
    assert [words(heading) for heading in section(root, "verdict").iter("th")] == [text, "is"]
    assert rows(root, "verdict") == [[text, ""], [text, text]]


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "–"), (0, "0"), (0.000123, "0.000123"), (1e-9, "1e-09"), (-2.5, "-2.50"), (12345.6, "12,346")],
)
def test_small_numbers_are_never_rounded_to_zero(value, text):
    assert number(value) == text
