"""The axis `sharing`: workers that are threads of one process."""

import pytest

from rig import FIXTURES, STORED, TWO_DEVICES, signature, store_trials, worker

THREADS = ["contexts", "queues"]


def by_sharing(run):
    return {trial["axes"].get("sharing", "processes"): trial for trial in run.trials}


def test_each_way_makes_the_contexts_and_processes_that_it_names(rig):
    # The fault counts calls in each process.
    second = rig.add("second", "clCreateContext:error=-6:nth=2")
    trials = by_sharing(rig.contention(second, processes=3, sharing=["processes", *THREADS], status=1))
    assert [trials[way]["outcome"] for way in ("processes", *THREADS)] == ["pass", "api-error", "pass"]
    assert [each["metrics"]["throughput"] > 0 for each in trials["queues"]["processes"]] == [True] * 3
    # The default is left out, so that cells pair with those of stored runs.
    assert "sharing" not in trials["processes"]["axes"]

    third = rig.add("third", "clCreateCommandQueue:error=-6:nth=3")
    trial = rig.contention(third, processes=3, sharing="queues", status=1).trial
    assert trial["failure"]["call"] == "clCreateCommandQueue"


@pytest.mark.parametrize("sharing", THREADS)
def test_a_wrong_result_in_one_thread_fails_that_thread_alone(rig, sharing):
    bad = rig.add("bad", "clEnqueueNDRangeKernel:skip:phase=measure:nth=40")
    trial = rig.contention(bad, processes=3, sharing=sharing, status=1).trial
    assert trial["outcome"] == "wrong-result"
    assert sorted(each["outcome"] for each in trial["processes"]) == ["pass", "pass", "wrong-result"]


@pytest.mark.parametrize(("action", "outcome"), [("crash", "crash"), ("exit=0", "crash"), ("hang", "hang")])
def test_a_crash_or_hang_in_one_thread_takes_all_down_and_names_its_call(rig, action, outcome):
    bad = rig.add("bad", f"clSetKernelArg:{action}:phase=measure:nth=40")
    run = rig.contention(bad, processes=3, sharing="queues", flags=["--hang-after=0.5"], status=1)
    assert [each["outcome"] for each in run.trial["processes"]] == [outcome] * 3
    assert (run.trial["failure"]["phase"], run.trial["failure"]["call"]) == ("measure", "clSetKernelArg")
    assert [file.name for file in (run.path / run.trial["evidence"]).glob("*stacks.txt")] == ["stacks.txt"]
    assert rig.processes() == {}


def test_a_failure_in_releasing_the_shared_context_is_seen(rig):
    bad = rig.add("bad", "clReleaseContext:error=-34")
    trial = rig.contention(bad, processes=2, sharing="queues", status=1).trial
    assert signature(trial).startswith("api-error:teardown:clReleaseContext")


def test_threads_serve_paced_requests_and_divide_their_process_memory(rig):
    rig.stand_in_nvml()
    trial = rig.contention(rig.add("a"), processes=4, sharing="queues", rate=1000, seconds=0.3).trial
    assert trial["metrics"]["arrivals"] > 200
    assert trial["metrics"]["device_memory_mib"] == 500 / 4
    assert trial["devices"][0]["telemetry"]["other_users"] == 0
    percentiles = {each["percent"]: each["ms"] for each in trial["devices"][0]["latency_percentiles"]}
    assert percentiles[99] == pytest.approx(trial["metrics"]["latency_p99_ms"])
    assert 0 < trial["metrics"]["independent_arrivals"] <= trial["metrics"]["arrivals"]


def test_a_warning_that_all_ways_have_is_not_put_on_one(rig):
    run = rig.contention(rig.add("a"), sharing=["processes", "queues"], rate=[500, 5000])
    assert "  rate=500:\n    Warning: under 100 requests" in run.stdout


def test_spread_threads_have_a_process_on_each_device(rig):
    two = rig.add("two", "clCreateContext:error=-6:nth=2", **TWO_DEVICES)
    trial = rig.contention(two, processes=4, sharing="queues", placement="spread").trial
    assert [each["device"] for each in trial["processes"]] == ["cpu", "cpu.1"] * 2


@pytest.mark.parametrize("start", ["ramp", pytest.param("together", marks=pytest.mark.slow)])
def test_a_refused_thread_is_the_ceiling_and_harms_no_other(rig, start):
    # A call that one fault refuses does not count for the next, so these refuse from the fourth call on.
    faults = ["clCreateContext:error=-6:nth=4"] * 8
    run = rig.run(
        "ceiling", rig.add("three", *faults), workload="launch", limit=5, sharing=THREADS, start=start
    )
    trials = by_sharing(run)
    assert trials["contexts"]["metrics"]["max_processes"] == 3
    assert "in the next thread" in trials["contexts"]["observed"]["message"]
    assert (trials["queues"]["metrics"]["max_processes"], trials["queues"]["observed"]["result"]) == (
        5,
        "at-least",
    )


def test_what_cannot_be_shared_is_unsupported_with_the_reason(rig):
    a = rig.add("a")
    run = rig.run("contention", a, sharing="queues", program=[FIXTURES / "job"], status=3)
    assert "each execution of your program is a process" in run.trial["failure"]["message"]
    assert "at most 256 threads" in rig.contention(a, sharing="queues", processes=257, status=3).stdout


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["fma", "stream", "resize", "magick-resize"])
def test_each_workload_is_checked_in_threads(rig, workload):
    axes = {"workload": workload, "processes": 3, "sharing": THREADS, "seconds": 0.3}
    if "resize" in workload:
        axes["images"] = "600x500"
    if workload == "magick-resize":
        worker("magick")
    good = by_sharing(rig.contention(rig.add("good"), **axes))
    bad = rig.add("bad", "clEnqueueNDRangeKernel:skip:phase=measure:nth=2")
    wrong = by_sharing(rig.contention(bad, status=1, **axes))
    assert (good["queues"]["outcome"], wrong["queues"]["outcome"]) == ("pass", "wrong-result")
    if workload == "magick-resize":
        assert "one context for the whole process" in good["contexts"]["failure"]["message"]
        assert good["queues"]["metrics"]["kernels_per_step"] == pytest.approx(2, abs=0.3)
    else:
        assert (good["contexts"]["outcome"], wrong["contexts"]["outcome"]) == ("pass", "wrong-result")


@pytest.mark.slow
def test_a_trace_is_replayed_in_threads(rig):
    trace = STORED / "chain.trace"
    run = rig.contention(
        rig.add("a"), workload="trace", trace=trace, processes=3, sharing=THREADS, seconds=0.3
    )
    assert [trial["outcome"] for trial in run.trials] == ["pass", "pass"]


def test_the_report_ranks_the_ways_with_what_each_costs(rig):
    run = rig.contention(rig.add("a"), processes=[2, 4], sharing=["processes", "queues"])
    trials = run.trials
    for trial in trials:
        rate = trial["axes"]["processes"] * (300 if "sharing" in trial["axes"] else 100)
        trial["metrics"] |= {"throughput": rate, "launch_rate": rate}
    store_trials(run.path, trials)
    summary = rig("run", "--resume", "--out", run.path).stdout
    advice = "run 4 threads with a queue each on one context: they do 3.0 times the work of 4 processes"
    for text in (summary, (run.path / "report.html").read_text()):
        assert advice in text
        assert "takes down all 4" in text
    sizing = rig.json("size", run.path, "--demand=8000")
    assert [(one["sharing_mode"], one["devices_needed"]) for one in sizing["options"]] == [
        ("queues", 10),
        ("processes", 30),
    ]
    assert sizing["advice"].startswith("On each device, run 4 threads with a queue each")
    # Its threads are one job.
    assert "shard:1\n" in sizing["options"][0]["sharing"]["slurm"].split("Gres=")[2]
