"""`clrig diff`: which kernels it blames, which it does not, and the reproducers that it writes."""

import json
import stat
import tarfile
from pathlib import Path

import pytest

from rig import FIXTURES, STORED, oclgrind, signature
from traces import QUICK, SUSPECT, Trace, preload_sanitizer, program, run_reproducer

JOB = FIXTURES / "job"
CHAIN = STORED / "chain.trace"


@pytest.fixture
def rig(rig):
    preload_sanitizer(rig)
    rig.add("good")
    rig.add("suspect", **SUSPECT)
    return rig


def diff(rig, *arguments, drivers=("good", "suspect"), flags=QUICK, status=1):
    rig.runs += 1
    named = [f"--driver={driver}" for driver in drivers]
    result = rig("diff", "--json", f"--out=diff-{rig.runs}", *named, *flags, *arguments, status=status)
    return json.loads(result.stdout)


def test_only_the_guilty_kernel_is_named_although_its_fault_spreads(rig):
    result = diff(rig, "--", *program("chain"), flags=["--no-timing"])
    (finding,) = result["findings"]
    assert result["launches"] == 9
    assert [finding[key] for key in ("kind", "kernel", "launch", "argument", "ratio")] == [
        "wrong-result",
        "scale",
        1,
        1,
        None,
    ]
    assert finding["cured_by"] == ["removing -cl-finite-math-only"]
    assert "cut to global 256, local 64" in " ".join(finding["notes"])
    assert run_reproducer(rig, finding["reproducer"]) == 0
    assert run_reproducer(rig, finding["reproducer"], **SUSPECT) == 1

    folder = rig.folder / result["folder"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert len(Trace(folder / "program.trace").launches()) == 9
    page = (folder / "report.html").read_text().partition("<main>")[2]
    order = [page.index(part) for part in ("kernel scale", "<td>100</td>", "<svg", "&lt;b&gt;&#34;quoted")]
    assert order == sorted(order)
    assert page.count('fill="#b42318"') == 1


@pytest.mark.slow
def test_each_kind_of_argument_and_program_gets_a_working_reproducer(rig):
    result = diff(rig, "--", *program("features"))
    names = ["hidden", "overlapping", "mapped", "sampled", "on_svm", "on_thread", "linked", "in_child"]
    assert [finding["kernel"] for finding in result["findings"]] == names
    for finding in result["findings"]:
        assert run_reproducer(rig, finding["reproducer"]) == 0
        assert run_reproducer(rig, finding["reproducer"], **SUSPECT) == 1


@pytest.mark.slow
def test_each_kind_of_argument_and_program_is_replayed_exactly(rig):
    output = rig("record", "--driver=good", "--out=t.trace", "--", *program("features")).stdout
    assert "Recorded 13 of 13 launches of 8 kernels" in output
    assert "not deterministic" not in output
    trace = Trace(rig.folder / "t.trace")
    assert trace.content(trace.launches("mapped")[0]["memories"][0]["after"])[:4] == (1001).to_bytes(
        4, "little"
    )
    assert [(one["memory"], one["offset"]) for one in trace.launches("overlapping")[0]["arguments"][:2]] == [
        (0, 0),
        (0, 4096),
    ]
    assert sorted(trace.record(trace.launches("linked")[0]["program"])["headers"]) == ["error.h", "outer.h"]
    assert diff(rig, "t.trace", drivers=["good"], status=0)["replayed"] == 13


@pytest.mark.slow
def test_rounding_races_and_a_kernels_own_faults_are_not_blamed_on_the_driver(rig):
    oclgrind()
    result = diff(rig, "--", *program("innocent"), status=4)
    assert result["findings"] == []
    reasons = {one["kernel"]: one["reason"] for one in result["undecided"]}
    assert reasons.keys() == {"appends", "last_wins", "reads_past_end", "cancels"}
    assert "reverse order" in reasons["last_wins"]
    assert "Oclgrind reports: Invalid read of size 4 at line" in reasons["reads_past_end"]
    assert reasons["cancels"] == "it may have been waiting for a user event"
    assert "Results depend on memory that the program never wrote in: accumulates." in result["notes"]


@pytest.mark.slow
def test_data_in_floats_and_plain_values_beside_imprecise_ones_are_not_taken_for_rounding(rig):
    result = diff(rig, "--", *program("disguised"))
    assert [one["kernel"] for one in result["findings"]] == ["index_in_float", "beside_native"]
    assert [one["kernel"] for one in result["undecided"]] == ["colour_in_float", "mismatched_pairs"]


def test_a_trace_is_checked_against_its_stored_results(rig):
    (finding,) = diff(rig, CHAIN, drivers=["suspect"])["findings"]
    assert (finding["kernel"], finding["launch"]) == ("scale", 1)
    assert run_reproducer(rig, finding["reproducer"]) == 0


@pytest.mark.slow
def test_a_fault_in_one_launch_is_traced_to_that_launch(rig):
    once = rig.add("once", "clEnqueueNDRangeKernel:corrupt:nth=6")
    result = diff(rig, "--", *program("chain"), drivers=["good", once])
    (finding,) = result["findings"]
    assert (finding["kernel"], finding["launch"], result["emulated"]) == ("back", 5, True)
    assert "(emulated)" in Path(finding["reproducer"]).read_text()


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("clEnqueueNDRangeKernel:crash:nth=2", "crash"),
        ("clEnqueueNDRangeKernel:hang:nth=2", "hang"),
        ("clEnqueueNDRangeKernel:error=-5:nth=2", "api-error"),
    ],
)
@pytest.mark.slow
def test_it_goes_on_after_a_failure(rig, fault, kind):
    result = diff(rig, CHAIN, drivers=[rig.add("failing", fault)], flags=[*QUICK, "--hang-after=2"])
    assert [(one["kind"], one["kernel"], one["argument"]) for one in result["findings"]] == [
        (kind, "scale", None)
    ]
    assert result["replayed"] == 3


def test_a_failed_build_is_one_finding(rig):
    (finding,) = diff(rig, CHAIN, drivers=[rig.add("failing", "clBuildProgram:error=-11")])["findings"]
    assert finding["kind"] == "api-error"
    assert finding["message"].startswith("its build fails")


def test_a_fault_outside_the_kernels_is_not_cleared(rig):
    script = '"$0" && test -z "$POCL_EXTRA_BUILD_FLAGS"'
    (finding,) = diff(rig, "--", "sh", "-c", script, JOB)["findings"]
    assert (finding["kind"], finding["kernel"], finding["reproducer"]) == ("wrong-result", None, None)


@pytest.mark.slow
def test_a_slower_kernel_is_named_with_its_ratio(rig):
    slow = rig.add("slow", "clEnqueueNDRangeKernel:slow=20ms")
    result = diff(rig, "--", JOB, "kernels=3", drivers=["good", slow], flags=["--no-report"])
    (finding,) = [one for one in result["findings"] if one["kind"] != "slower-build"]
    assert (finding["kind"], finding["kernel"]) == ("slower", "add")
    assert finding["ratio"] > 1


@pytest.mark.slow
def test_a_kernel_is_slower_than_its_stored_times(rig):
    rig("record", "--driver=good", "--out=t.trace", "--", JOB)
    slow = rig.add("slow", "clEnqueueNDRangeKernel:slow=50ms")
    (finding,) = diff(rig, "t.trace", drivers=[slow], flags=["--no-report"])["findings"]
    assert (finding["kind"], finding["kernel"]) == ("slower", "add")


@pytest.mark.slow
def test_a_slower_build_is_named(rig):
    slow = rig.add("slow", "clBuildProgram:slow=3s")
    result = diff(rig, "--", JOB, drivers=["good", slow], flags=["--no-report"])
    (finding,) = [one for one in result["findings"] if one["kind"] == "slower-build"]
    assert run_reproducer(rig, finding["reproducer"]) == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--driver=good", "--", JOB], 2, "name two drivers"),
        (["--driver=good", "--driver=suspect"], 2, "either a trace, or a program"),
        ([CHAIN, "--driver=good", "--out=."], 2, "not an empty folder"),
        ([CHAIN, "--driver=good", "--device=gpu"], 2, "nothing matches"),
        (["--driver=good", "--driver=suspect", "--", "false"], 3, "the program fails on good"),
        (["--driver=good", "--driver=suspect", "--", "true"], 3, "made no OpenCL call"),
    ],
)
def test_what_cannot_be_compared_is_never_cleared(rig, arguments, status, message):
    assert message in rig("diff", *arguments, status=status).stderr


def test_a_trace_is_a_checked_workload(rig):
    skips = rig.add("skips", "clEnqueueNDRangeKernel:skip:phase=measure:nth=2")
    trials = rig.by_driver(
        "contention", "good", "suspect", skips, workload="trace", trace=CHAIN, seconds=0.1, status=1
    )
    assert trials["good"]["metrics"]["replay_rate"] == pytest.approx(
        3 * trials["good"]["metrics"]["throughput"]
    )
    assert trials["good"]["workload_library"].startswith("trace ")
    for driver in ("suspect", skips):
        assert signature(trials[driver]) == "wrong-result:kernel:scale"
        assert "launch 1 of the trace, kernel scale" in trials[driver]["failure"]["message"]
    assert "needs a file" in rig("run", "contention", "--set=workload=trace", status=2).stderr


def test_a_trace_workload_is_not_cleared_if_one_launch_has_no_results(rig):
    trace = Trace(CHAIN)
    entry = trace.index["entries"][1]
    launch = trace.record(entry["launch"])
    for memory in launch["memories"]:
        memory.pop("after", None)
    entry["launch"] = trace.add(launch)
    run = rig.contention("good", workload="trace", trace=trace.write(rig.folder / "cut.trace"), status=3)
    assert "kernel scale is not fully checked: the trace has no results" in run.stderr
    assert "Not cleared" in run.stdout


@pytest.mark.slow
def test_a_run_compares_an_unchecked_programs_kernels_and_its_bundle_has_a_reproducer_only_if_asked(rig):
    run = rig.run("program", "good", "suspect", program=program("chain", 1), status=1, report=True)
    assert [trial["outcome"] for trial in run.trials] == ["pass", "pass"]
    assert "wrong-result:kernel:scale" in run.stdout
    assert "clrig diff --driver good --driver suspect" in (run.path / "report.html").read_text()
    assert "wrong-result:kernel:scale" in rig("compare", run.path, status=1).stdout

    def sources_in(name, *flags):
        rig("bundle", run.path, "--out", name, *flags)
        with tarfile.open(rig.folder / name) as archive:
            return [
                one.name
                for one in archive
                if one.isfile() and b"sqrt(v[i])" in archive.extractfile(one).read()
            ]

    assert sources_in("plain.tar.gz") == []
    assert sources_in("full.tar.gz", "--reproducer") == ["clrig-bundle/reproducers/1-scale/reproducer.c"]
    assert (
        "only against another driver"
        in rig("replay", "full.tar.gz", "--driver=suspect", "--trust", status=3).stderr
    )


@pytest.mark.slow
def test_a_run_does_not_clear_a_program_whose_kernels_it_cannot_judge(rig):
    run = rig.run("program", "good", "suspect", program=program("disguised", "colour_in_float"), status=4)
    assert "colour_in_float: its results differ" in run.stdout
    assert len(rig.json("compare", run.path, status=4)["doubts"]) == 1


@pytest.mark.slow
def test_the_bundle_of_a_traces_fault_can_have_a_reproducer(rig):
    run = rig.contention("suspect", workload="trace", trace=CHAIN, status=1)
    rig("bundle", run.path, "--no-shrink", "--reproducer", "--out=b.tar.gz")
    with tarfile.open(rig.folder / "b.tar.gz") as archive:
        assert "clrig-bundle/reproducers/1-scale/reproducer.c" in archive.getnames()
    assert (
        rig.json("replay", "b.tar.gz", "--driver=suspect", "--trust", "--no-report", status=1)["verdict"]
        == "reproduced"
    )
