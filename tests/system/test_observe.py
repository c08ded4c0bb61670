"""The observe layer, under a program that knows nothing of it."""

import json
import signal
import subprocess
import sys

import pytest

from rig import BUILD, FIXTURES, SANITIZED, TWO_DEVICES


@pytest.fixture
def observe(rig):
    def run(act, **env):
        env = {
            "OPENCL_LAYERS": BUILD / "libexec/clrig/libclrig-layer.so",
            "LD_LIBRARY_PATH": BUILD / "libexec/clrig/loader",
            "POCL_CACHE_DIR": rig.kernel_cache,
            **env,
        }
        command = [FIXTURES / "observed-program", rig.folder / "page", act]
        result = subprocess.run(command, env=rig.env | env, capture_output=True, check=True, timeout=120)
        return json.loads(result.stdout)

    return run


def test_counts_calls_and_kernels_that_have_no_event(observe):
    seen = observe("launch")
    assert (seen["wait_status"], seen["layer_loaded"]) == (0, True)
    assert seen["calls"] == 5 + 2 + 10 + 1
    assert (seen["contexts"][0], seen["enqueued"][0], seen["completed"][0]) == (1, 10, 10)
    assert (seen["failure"], seen["in_flight"]) == (None, None)


@pytest.mark.skipif(SANITIZED, reason="Python cannot load an instrumented library")
def test_either_entry_point_of_a_layer_starts_it(rig):
    """Khronos's newer loaders call only the second."""
    script = """import ctypes, sys
below, entries, table = (ctypes.c_void_p * 1000)(), ctypes.c_uint(), ctypes.c_void_p()
start = getattr(ctypes.CDLL(sys.argv[1]), sys.argv[2])
code = start(1000, below, ctypes.byref(entries), ctypes.byref(table), None)
print(code, entries.value > 100, bool(table))"""
    for name in ("clInitLayer", "clInitLayerWithProperties"):
        command = [sys.executable, "-c", script, BUILD / "libexec/clrig/libclrig-layer.so", name]
        assert subprocess.run(command, env=rig.env, capture_output=True, text=True).stdout == "0 True True\n"


def test_says_when_it_was_not_loaded(observe):
    seen = observe("launch", OPENCL_LAYERS="")
    assert (seen["wait_status"], seen["layer_loaded"], seen["calls"]) == (0, False, 0)


def test_counts_for_each_device(observe):
    seen = observe("launch", **TWO_DEVICES)
    assert seen["contexts"][:3] == [1, 1, 0]
    assert seen["completed"][:3] == [0, 10, 0]


def test_the_program_keeps_its_own_event(observe):
    seen = observe("keep-event")
    assert (seen["wait_status"], seen["completed"][0], seen["failure"]) == (0, 1, None)


def test_counts_each_kernel_of_many_threads_once(observe):
    seen = observe("threads")
    assert (seen["wait_status"], seen["completed"][0]) == (0, 1 + 8 * 200)
    assert seen["calls"] == 5 + 4 + 8 * 203


def test_a_kernel_that_has_not_run_is_not_counted(observe):
    seen = observe("hold-back")
    assert (seen["enqueued"][0], seen["completed"][0], seen["failure"]) == (4, 1, None)


def test_a_failure_that_only_the_event_admits(observe):
    seen = observe("launch", CLRIG_LAYERS=FIXTURES / "libfailing-events.so")
    assert (seen["wait_status"], seen["enqueued"][0], seen["completed"][0]) == (0, 10, 0)
    assert seen["failure"] == {"call": "clEnqueueNDRangeKernel", "code": -5, "from_event": True}


def test_keeps_the_first_error_and_takes_no_query_for_one(observe):
    seen = observe("invalid-calls")
    assert seen["wait_status"] == 0
    assert seen["failure"] == {"call": "clCreateBuffer", "code": -61, "from_event": False}


def test_sees_a_planted_error_whose_code_the_program_does_not_ask_for(observe):
    seen = observe("launch", CLRIG_FAULTS="clCreateContext:error=-5")
    assert seen["failure"] == {"call": "clCreateContext", "code": -5, "from_event": False}
    assert sum(seen["contexts"]) == 0


def test_a_refused_launch_is_not_counted(observe):
    seen = observe("launch", CLRIG_FAULTS="clEnqueueNDRangeKernel:error=-4:nth=3")
    assert (seen["enqueued"][0], seen["completed"][0], seen["failure"]["code"]) == (9, 9, -4)


@pytest.mark.parametrize(("act", "call"), [("launch", "clFinish"), ("flush-from-thread", "clFlush")])
def test_a_crash_leaves_its_call_on_the_page(observe, act, call):
    seen = observe(act, CLRIG_FAULTS=f"{call}:crash")
    assert (seen["wait_status"] & 0x7F, seen["in_flight"]) == (signal.SIGSEGV, call)
