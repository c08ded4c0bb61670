"""Paced `contention`. Steps that sleep give bounds which hold on a machine of any speed."""

import pytest

from rig import FROM_TELEMETRY, NO_FINDING, TWO_DEVICES

LATENCIES = ["latency_p50_ms", "latency_p99_ms", "latency_max_ms"]


@pytest.fixture
def slow(rig):
    """At most 50 steps a second in each process."""
    return rig.add("slow", "clWaitForEvents:slow=20ms")


def test_the_load_is_the_rate_and_every_request_is_served(rig):
    trial = rig.contention(rig.add("a"), processes=2, rate=400, seconds=1, arrival_seed=7).trial
    metrics = trial["metrics"]
    listed = rig.json("list", "contention")["scenarios"][0]["metrics"]
    assert set(metrics) - FROM_TELEMETRY == {metric["name"] for metric in listed} - FROM_TELEMETRY | {
        "launch_rate"
    }
    assert 340 < metrics["arrivals"] < 460
    assert metrics["unserved"] == 0
    # They differ by the requests that were under way at the window's edges.
    assert metrics["throughput"] == pytest.approx(metrics["arrivals"], rel=0.3)
    assert all(process["metrics"]["throughput"] > 0 for process in trial["processes"])
    assert 0 < metrics["latency_p50_ms"] <= metrics["latency_p99_ms"] <= metrics["latency_max_ms"]


def test_the_recorded_seed_repeats_the_arrivals_whatever_serves_them(rig, slow):
    one, other = (trial["metrics"] for trial in rig.contention(rig.add("a"), rate=9000, trials=2).trials)
    assert one["arrival_seed"] != other["arrival_seed"]
    again = rig.contention(slow, rate=9000, processes=3, arrival_seed=int(one["arrival_seed"])).trial
    assert again["metrics"]["arrivals"] == one["arrivals"]
    assert again["metrics"]["unserved"] > 0


def test_an_overload_ends_and_shows_in_the_latency(rig, slow):
    run = rig.contention(slow, rate=1000, seconds=0.4)
    metrics = run.trial["metrics"]
    assert metrics["throughput"] <= 50
    assert metrics["backlog"] >= metrics["unserved"] >= metrics["arrivals"] - 50
    # The half second for which the queue stays open after the window, though a step takes 20 ms.
    assert metrics["latency_p50_ms"] >= 500
    assert run.trial["lower_bounds"] == LATENCIES
    assert "overloaded: the backlog grew and some requests were never served" in run.stdout
    assert "at least" in run.stdout


def test_an_overload_that_drains_after_the_window_is_still_one(rig, slow):
    trial = rig.contention(slow, rate=75, seconds=0.6, arrival_seed=3).trial
    assert trial["metrics"]["backlog"] > 1
    assert trial["lower_bounds"] == LATENCIES


@pytest.mark.slow
def test_processes_share_one_queue(rig):
    """Eight can serve 80 a second between them, and one alone is swamped."""
    slow = rig.add("slow", "clWaitForEvents:slow=100ms:phase=measure")
    run = rig.contention(slow, processes=[1, 8], rate=25, seconds=1, arrival_seed=1)
    one, eight = sorted(run.trials, key=lambda trial: trial["axes"]["processes"])
    assert one["metrics"]["arrivals"] == eight["metrics"]["arrivals"]
    assert (one["lower_bounds"], eight["lower_bounds"]) == (LATENCIES, [])
    assert eight["metrics"]["queued_share"] < 0.5 < one["metrics"]["queued_share"]


def test_waiting_for_a_request_is_no_hang_and_gives_no_latency(rig):
    run = rig.contention(
        rig.add("a"), processes=3, rate=0.4, seconds=2.5, arrival_seed=2, flags=["--hang-after=1"]
    )
    assert run.trial["metrics"]["arrivals"] == 1
    assert sum("latency_p99_ms" in process["metrics"] for process in run.trial["processes"]) == 1
    assert "under 100 requests arrived, so p99 is just the slowest" in run.stdout


def test_a_window_without_a_request_is_no_pass(rig):
    trial = rig.contention(rig.add("a"), rate=20, arrival_seed=4, status=3).trial
    assert "no request arrived" in trial["failure"]["message"]


@pytest.mark.parametrize(("fault", "outcome"), [("hang", "hang"), ("error=-5", "api-error")])
def test_a_fault_under_a_paced_load_is_caught(rig, fault, outcome):
    faulty = rig.add("faulty", f"clWaitForEvents:{fault}:phase=measure")
    trial = rig.contention(faulty, processes=2, rate=200, flags=["--hang-after=1"], status=1).trial
    assert (trial["outcome"], trial["failure"]["phase"], trial["metrics"]) == (outcome, "measure", {})


def test_spread_gives_each_device_a_queue_and_its_share(rig):
    two = rig.add("two", **TWO_DEVICES)
    trial = rig.contention(two, processes=3, placement="spread", rate=3000, seconds=0.3, arrival_seed=1).trial
    first, second = (device["metrics"]["arrivals"] for device in trial["devices"])
    assert first + second == trial["metrics"]["arrivals"]
    assert (first, second) == pytest.approx((600, 300), rel=0.2)


@pytest.mark.slow
def test_p99_ms_is_a_gate(rig):
    brief = rig.add("brief", "clWaitForEvents:slow=2ms")
    run = rig.contention(brief, processes=4, rate=100, seconds=1, p99_ms=[1, 60000], status=1)
    tight, loose = sorted(run.trials, key=lambda trial: trial["axes"]["p99_ms"])
    assert (tight["outcome"], tight["failure"]["check"], loose["outcome"]) == (
        "violation",
        "p99-too-high",
        "pass",
    )
    assert "arrival_seed=" in tight["failure"]["message"]


def test_an_overload_breaks_even_a_lax_gate(rig, slow):
    trial = rig.contention(slow, rate=2000, p99_ms=60000, status=1).trial
    assert (trial["outcome"], trial["failure"]["check"]) == ("violation", "overloaded")


@pytest.mark.slow
def test_a_window_too_short_to_show_the_queue_passes_no_gate(rig):
    """Sixteen serve 107 a second at most, and the window ends long before the queue has settled."""
    slow = rig.add("slow", "clWaitForEvents:slow=150ms:phase=measure")
    run = rig.contention(slow, processes=16, rate=100, seconds=1, arrival_seed=1, p99_ms=[0, 60000], status=3)
    plain, gate = sorted(run.trials, key=lambda trial: "p99_ms" in trial["axes"])
    assert (plain["outcome"], gate["outcome"]) == ("pass", "harness-error")
    assert any("too short to show the queue" in warning for warning in plain["warnings"])
    assert "too short to show the queue" in gate["failure"]["message"]


def test_an_overload_that_a_short_window_hides_still_gives_only_lower_bounds(rig):
    """Four serve 27 a second at most."""
    slow = rig.add("slow", "clWaitForEvents:slow=150ms:phase=measure")
    trial = rig.contention(slow, processes=4, rate=30, seconds=0.2, arrival_seed=1).trial
    assert trial["lower_bounds"] == LATENCIES


def test_a_pipeline_is_paced_only_with_one_image_in_flight(rig):
    run = rig.contention(
        rig.add("a"), workload="resize", images="60x40", in_flight=[1, 3], rate=50, seconds=0.4
    )
    one, three = sorted(run.trials, key=lambda trial: trial["axes"]["in_flight"])
    assert (one["outcome"], three["outcome"]) == ("pass", "unsupported")
    assert "set in_flight=1" in three["failure"]["message"]


def test_a_rate_of_zero_is_the_cell_without_one(rig):
    driver = rig.add("a")
    zero, plain = rig.contention(driver, rate=0, arrival_seed=5).trial, rig.contention(driver).trial
    assert (zero["id"], zero["axes"]) == (plain["id"], plain["axes"])
    assert "rate" not in zero["axes"]


@pytest.mark.parametrize(
    ("axes", "complaint"),
    [
        ({"p99_ms": 5}, 'set "rate" too'),
        ({"rate": 10}, "under 1 request"),
        ({"rate": 1000, "p99_ms": 5}, 'too few to judge "p99_ms"'),
        ({"rate": -1}, "takes a number from 0"),
    ],
)
def test_a_pace_that_cannot_be_measured_is_refused(rig, axes, complaint):
    assert complaint in rig.contention(rig.add("a"), status=2, **axes).stderr


def test_compare_does_not_judge_the_throughput_of_a_paced_cell(rig):
    run = rig.contention(rig.add("a"), rig.add("b"), rate=2000)
    metrics = {row["metric"] for row in rig.json("compare", run.path, status=NO_FINDING)["comparisons"]}
    assert metrics == {"latency_p99_ms", "latency_max_ms", "startup_s", "host_memory_mib", "failure_rate"}
