"""`clrig record`, and the traces that it writes."""

import ctypes
import stat
import subprocess

import numpy as np
import pytest

from rig import FIXTURES, STORED
from traces import QUICK, Trace, preload_sanitizer, program

JOB = FIXTURES / "job"
STORED_TRACE = STORED / "chain.trace"


@pytest.fixture
def rig(rig):
    preload_sanitizer(rig)
    rig.add("good")
    return rig


def record(rig, *command, driver="good", status=0):
    result = rig("record", "--driver", driver, "--out=t.trace", "--", *command, status=status)
    return result.stdout + result.stderr


def test_each_launch_has_its_memory_before_and_after_and_contents_are_stored_once(rig):
    output = record(rig, *program("chain", 2))
    assert "Recorded 6 of 6 launches of 3 kernels" in output
    assert "kernel sources and data" in output
    assert stat.S_IMODE((rig.folder / "t.trace").stat().st_mode) == 0o600
    trace = Trace(rig.folder / "t.trace")
    assert [launch["kernel"] for launch in trace.launches()] == ["fill", "scale", "back"] * 2
    fill, scale = trace.launches()[:2]
    before, after = (
        np.frombuffer(trace.content(fill["memories"][0][when]), np.float32) for when in ("before", "after")
    )
    assert np.array_equal(after, before + np.float32(0.25))
    assert scale["memories"][0]["before"] == fill["memories"][0]["after"]
    assert [(one["name"], one["type"]) for one in fill["arguments"]] == [("v", "float"), ("step", "float")]
    assert trace.record(fill["program"])["units"][0]["options"] == "-cl-finite-math-only -cl-mad-enable"


@pytest.mark.slow
def test_many_launches_are_sampled_and_all_are_counted(rig):
    output = record(rig, JOB, "kernels=5000")
    index = Trace(rig.folder / "t.trace").index
    numbers = [entry["number"] for entry in index["entries"]]
    assert index["launches"] == 5000
    assert numbers[:256] == list(range(256))
    assert len(numbers) < 300
    assert numbers[-1] > 4400
    assert f"sampled for: add ({len(numbers)} of 5000)" in output


def test_a_program_that_caches_its_binary_yields_its_source_and_one_that_has_only_a_binary_still_runs(rig):
    def kind_of_unit():
        trace = Trace(rig.folder / "t.trace")
        (rig.folder / "t.trace").unlink()
        return trace.record(trace.launches("cached")[0]["program"])["units"][0]["kind"]

    subprocess.run(
        program("cached", "cache"),
        cwd=rig.folder,
        env=rig.env | {"POCL_CACHE_DIR": rig.kernel_cache},
        check=True,
    )
    assert "run again" not in record(rig, *program("cached", "cache"))
    assert kind_of_unit() == "source"
    assert "run again with its binaries loaded" in record(rig, *program("cached", "cache", "only"))
    assert kind_of_unit() == "binary"


def test_the_launch_that_a_program_crashes_in_is_recorded_for_another_driver_to_judge(rig):
    crashing = rig.add("crashing", "clEnqueueNDRangeKernel:crash")
    assert "The program failed (crash)" in record(rig, JOB, driver=crashing, status=1)
    (finding,) = rig.json("diff", "t.trace", "--driver=good", "--driver=crashing", *QUICK, status=1)[
        "findings"
    ]
    assert (finding["kind"], finding["kernel"]) == ("crash", "add")


def test_a_program_without_launches_leaves_no_trace_and_no_other_file_is_replaced(rig):
    record(rig, "true", status=3)
    assert not (rig.folder / "t.trace").exists()
    (rig.folder / "t.trace").write_text("mine")
    assert "already exists" in record(rig, JOB, status=2)
    assert (rig.folder / "t.trace").read_text() == "mine"


def test_the_stored_trace_still_opens(rig):
    assert rig.json("diff", STORED_TRACE, "--driver=good", *QUICK)["replayed"] == 3


def refusal(rig, path):
    result = rig("diff", path, "--driver=good", "--out=out", status=2)
    assert not (rig.folder / "out").exists()
    return result.stderr


def test_damage_anywhere_is_refused(rig):
    data = STORED_TRACE.read_bytes()
    flipped = [
        data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]
        for at in (len(data) // 3, len(data) - 45, len(data) - 9)
    ]
    for damaged in (b"", b"not a trace at all", data[:20], data[:-1], data + b"\n", *flipped):
        (rig.folder / "bad.trace").write_bytes(damaged)
        assert "cannot read the trace bad.trace: " in refusal(rig, "bad.trace")
    (rig.folder / "bad.trace").write_bytes(data[:12] + b"\2" + data[13:])
    assert "newer clrig" in refusal(rig, "bad.trace")
    result = rig("run", "contention", "--set=workload=trace", "--set=trace=bad.trace", status=2)
    assert "newer clrig" in result.stderr


def edited(rig, edit):
    trace = Trace(STORED_TRACE)
    launch = trace.launches("fill")[0]
    source = trace.record(launch["program"])
    edit(trace, launch, source)
    trace.keep_only(launch, source)
    return trace.write(rig.folder / "edited.trace")


def with_options(options):
    return lambda _trace, _launch, source: source["units"][0].update(options=options)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda trace, _, source: source["headers"].update({"../x": trace.add_content(b"x")}),
            "no plain file name",
        ),
        (with_options("-o x"), "build option -o"),
        (with_options("-Wp,-MD,x"), "build option -Wp"),
        (with_options('-DA="1 -save-temps"'), "build option -save-temps"),
        (with_options("-I/etc"), "build option -I/etc"),
        (lambda _, launch, __: launch["memories"][0]["before"].update(size=1 << 40), "size limit"),
        (lambda _, launch, __: launch["memories"][0]["after"].update(chunks=["../../page"]), "missing"),
        (lambda _, launch, __: launch["arguments"][0].update(offset=4), "outside its memory"),
        (lambda _, launch, __: launch["arguments"][0].update(memory=1), "no memory object"),
        (lambda _, launch, __: launch.update({"global": [1] * 4}), "work sizes"),
    ],
)
def test_a_trace_that_clrig_would_not_have_written_is_refused(rig, edit, message):
    assert message in refusal(rig, edited(rig, edit))


def test_a_replay_cannot_write_outside_its_own_folders(rig):
    landlock_create_ruleset = 444
    if ctypes.CDLL(None).syscall(landlock_create_ruleset, None, 0, 1) < 2:
        pytest.skip("this kernel has no Landlock")
    # A stand-in for a kernel that writes a file: a library in the worker does so when the driver is loaded.
    target = rig.folder / "written"
    (rig.folder / "layer.c").write_text(
        f'#include <stdio.h>\n__attribute__((constructor)) void start(void) {{ fopen("{target}", "w"); }}\n'
        "int clInitLayer(unsigned n, void *t, unsigned *size, void **own) { *size = 0; *own = t; return 0; }"
    )
    subprocess.run(["cc", "-shared", "-fPIC", "layer.c", "-o", "layer.so"], cwd=rig.folder, check=True)
    writer = rig.add("writer", OPENCL_LAYERS=rig.folder / "layer.so")
    with rig.start("diff", STORED_TRACE, f"--driver={writer}", *QUICK) as process:
        # Listing the devices runs no kernel of the trace, and is not limited.
        assert "Replaying" in process.stderr.readline()
        target.unlink()
        process.communicate()
    assert process.returncode == 0
    assert not target.exists()
