"""Which cells share a chart, and what is drawn for them."""

import math

import pytest

from clrig_report.charts import draw_chart
from clrig_report.styles import assign_styles
from clrig_report.svg import drawing
from clrig_report.sweeps import find_sweeps
from report_models import cell, model, page, parse_model, section, summary, words


def sweeps(*cells):
    return find_sweeps(parse_model(model(*cells)))


def chart(*cells, rate=False):
    parsed = parse_model(model(*cells))
    (sweep,) = find_sweeps(parsed)
    styles = assign_styles(line.series for line in sweep.lines)
    second = (parsed.metric("gflops"), sweep.rate_per_step("gflops")) if rate else None
    with drawing("test"):
        figure = draw_chart(sweep, "Throughput", parsed.metric("throughput"), styles, 0.9, second)
        figure.draw_without_rendering()
    return figure


def gpu(number):
    return {"id": f"GPU-{number}", "model": "H100"}


def rated(series, throughput, gflops, processes=1):
    metrics = {"throughput": summary(throughput), "gflops": summary(gflops)}
    return cell(series, processes, rate_metric="gflops", metrics=metrics)


def test_series_share_a_chart_and_other_axes_split_it():
    stream = cell(axes={"workload": "stream", "processes": 1})
    first, second = sweeps(cell("old", 2), cell("old", 1), cell("new", 1), stream)
    assert [(line.series, [x for x, _ in line.points]) for line in first.lines] == [
        ("old", [1, 2]),
        ("new", [1]),
    ]
    assert second.axes == {"workload": "stream"}


def test_two_devices_of_one_run_are_never_merged():
    assert len(sweeps(cell(device=gpu(0)), cell(device=gpu(1)), cell(device=gpu(0), host="node8"))) == 3


def test_one_model_shares_a_chart_across_runs():
    (sweep,) = sweeps(cell("a", device=gpu(0)), cell("b", run=1, host="node8", device=gpu(1)))
    assert [line.series for line in sweep.lines] == ["a", "b"]


def test_different_models_do_not_share_a_chart_across_runs():
    assert len(sweeps(cell("a"), cell("b", run=1, device={"id": "cpu", "model": "EPYC"}))) == 2


def test_a_device_joins_itself_in_another_run():
    found = sweeps(cell("a", device=gpu(0)), cell("a", device=gpu(1)), cell("b", run=1, device=gpu(1)))
    assert [(sweep.places, len(sweep.lines)) for sweep in found] == [
        ([("node7", "GPU-0")], 1),
        ([("node7", "GPU-1")], 2),
    ]


def test_a_device_that_drivers_name_differently_has_one_chart():
    assert len(sweeps(cell("a", device=gpu(0)), cell("b", device=gpu(0) | {"model": "NVIDIA H100"}))) == 1


def test_a_spread_over_more_devices_stays_one_line():
    (sweep,) = sweeps(*(cell(processes=n, device_count=n) for n in (1, 2, 4)))
    assert [len(line.points) for line in sweep.lines] == [3]


def test_cells_without_a_process_count_are_not_charted():
    assert sweeps(cell(scenario="fork", axes={"after": "kernel"})) == []


def test_a_failed_cell_is_a_gap_with_a_mark_off_the_value_scale():
    figure = chart(cell(processes=1), cell(processes=2, throughput=None), cell(processes=4))
    plot, strip = figure.axes
    medians, bars = plot.lines
    assert [None if math.isnan(y) else y for y in medians.get_ydata()] == [100, None, 100]
    assert [y for y in bars.get_ydata() if not math.isnan(y)] == pytest.approx([90, 110, 90, 110])
    assert [list(line.get_xdata()) for line in strip.lines if line.get_marker() == "X"] == [[2]]
    assert strip.get_xlim() == plot.get_xlim()


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({"throughput": None}, "failed: no result"),
        ({"outcomes": {"pass": 9, "crash": 1}}, "some trials failed"),
        ({"throughput": None, "outcomes": {"unsupported": 10}}, "not measured"),
        ({"metrics": {"throughput": {"median": 0, "n": 0}}}, "not measured"),
    ],
)
def test_the_legend_explains_each_mark(changes, label):
    (legend,) = chart(cell(), cell(processes=2, **changes)).legends
    assert [text.get_text() for text in legend.get_texts()] == [
        "old",
        "lowest to highest trial: too few for an interval",
        label,
    ]


def test_a_sweep_that_only_failed_has_no_value_scale():
    plot = chart(cell(throughput=None)).axes[0]
    assert not plot.lines
    assert len(plot.get_yticks()) == 0


@pytest.mark.parametrize(("slow", "scale"), [(50, "linear"), (3, "log"), (0, "linear")])
def test_a_wide_spread_gets_a_labelled_log_axis(slow, scale):
    plot = chart(cell("old"), cell("new", throughput=slow)).axes[0]
    assert plot.get_yscale() == scale
    assert ("log scale" in plot.get_ylabel()) == (scale == "log")
    assert plot.get_ylim()[0] <= slow


def test_process_ticks_are_integers_that_do_not_collide():
    plot = chart(*(cell(processes=n) for n in (1, 2, 8, 42, 43))).axes[0]
    assert plot.get_xscale() == "log"
    assert [label.get_text() for label in plot.get_xticklabels()] == ["1", "2", "8", "43"]


def test_the_second_axis_converts_to_the_workloads_unit():
    plot, twin = chart(rated("old", 100, 250), rated("new", 4, 10), rate=True).axes
    assert twin.get_ylim() == pytest.approx([2.5 * limit for limit in plot.get_ylim()])
    assert twin.get_ylabel() == "GFLOP/s (log scale)"


@pytest.mark.parametrize(("gflops", "charts"), [(125, 1), (200, 2)])
def test_a_rate_that_is_not_proportional_gets_its_own_chart(gflops, charts):
    found = page(model(rated("old", 100, 250), rated("new", 50, gflops, 2))).findall(".//svg")
    assert len(found) == charts
    assert "GFLOP/s" in words(found[-1])


def test_a_series_keeps_its_colour_where_others_are_absent():
    stream = cell("new", axes={"workload": "stream", "processes": 1})
    styles = assign_styles(["old", "new"])
    alone = page(model(cell("old"), cell("new"), stream)).findall(".//svg")[1]
    drawn = " ".join(element.get("style", "") for element in alone.iter())
    assert styles["new"].colour in drawn
    assert styles["old"].colour not in drawn


def test_many_series_differ_without_colour_and_fit_the_legend():
    names = [f"driver {i}" for i in range(40)]
    assert len({(style.marker, style.dashes) for style in assign_styles(names).values()}) == 40
    figure = chart(*map(cell, [*names, "long " * 200]))
    box = figure.legends[0].get_window_extent()
    assert box.y0 >= 0
    assert box.x1 <= figure.bbox.x1


def test_emulated_and_real_cells_are_never_joined():
    (sweep,) = sweeps(cell(processes=1), cell(processes=2, emulated=True))
    assert [line.emulated for line in sweep.lines] == [False, True]
    assert sweep.emulation == "partly emulated"


def test_a_whisker_is_the_interval_where_there_is_one_and_looks_different_where_not():
    sure = cell(metrics={"throughput": summary(100, interval={"low": 97, "high": 104})})
    figure = chart(sure, cell(processes=2))
    _, interval, spread = figure.axes[0].lines
    assert (list(interval.get_ydata())[:2], interval.get_linestyle()) == ([97, 104], "-")
    assert (list(spread.get_ydata())[:2], spread.get_linestyle()) == (pytest.approx([90, 110]), ":")
    assert figure.legends[0].get_texts()[1].get_text() == "90% interval of the median"


@pytest.mark.parametrize(("bound", "label"), [(False, "ceiling 42"), (True, "ceiling at least 42")])
def test_the_best_count_and_the_ceiling_are_marked(bound, label):
    ceiling = {"processes": 42, "lower_bound": bound}
    cells = [cell(ceiling=ceiling), cell(processes=4, throughput=300, best_by="throughput", ceiling=ceiling)]
    plot = chart(*cells).axes[0]
    *_, ring, upright = plot.lines
    assert ring.get_xydata().tolist() == [[4, 300]]
    assert upright.get_xdata()[0] == 42 < plot.get_xlim()[1]
    assert [text.get_text() for text in plot.texts] == [label]


def test_of_too_many_figures_the_urgent_are_drawn_and_the_page_says_so():
    cells = [cell(axes={"processes": 1, "seconds": n}, priority=3 if n == 7 else 0) for n in range(9)]
    shown = section(page(model(*cells, most_charts=3)), "charts")
    assert [words(title) for title in shown.iter("h3")] == ["contention seconds=7"]
    assert "Only 1 of 9 figures are drawn" in words(shown)
