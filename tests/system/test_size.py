"""`clrig size` on real sweeps. Its arithmetic is in tests/unit/sizing_test.cpp."""

import shlex
import shutil
from pathlib import Path

import pytest

from rig import FIXTURES, WRONG_RESULT, expecting, store_trials, trials_in

H100 = Path(__file__).parents[1] / "stored/h100-a"


@pytest.mark.slow
def test_the_printed_command_confirms_the_recommendation(rig):
    slow = rig.add("slow", "clWaitForEvents:slow=20ms")
    sweep = rig.contention(slow, processes=[1, 8], seconds=0.4, trials=3)
    question = ["--demand=1000", "--p99-ms=5000", "--headroom=50"]
    (option,) = rig.json("size", sweep.path, *question)["options"]
    assert (option["driver"], option["processes"], option["basis"]) == ("slow", 8, "predicted")
    # Eight processes that sleep 20 ms do at most 400 steps a second, and half is headroom.
    assert option["devices_needed"] >= 5
    assert option["emulated"]

    program, *words = shlex.split(option["confirm_command"])
    assert program == "clrig"
    # One trial of about 400 requests, to save time.
    words[words.index("--trials") + 1] = "1"
    words = [f"seconds={400 / option['load']:.2f}" if word.startswith("seconds=") else word for word in words]
    rig(*words, "--no-report", "--out=paced")
    (confirmed,) = rig.json("size", sweep.path, "paced", *question)["options"]
    assert (confirmed["basis"], confirmed["devices_needed"]) == ("confirmed", option["devices_needed"])
    assert confirmed["measured_p99_ms"] >= 20 * 0.99
    text = rig("size", sweep.path, "paced", *question).stdout
    assert "(emulated)" in text
    assert "Paced trials confirmed it" in text

    impossible = rig.json("size", sweep.path, "--demand=1", "--p99-ms=15", status=1)
    assert impossible["options"] == []
    assert "a step itself takes" in impossible["explanation"]
    assert "not measured flat out" in rig("size", "paced", "--demand=1", status=1).stdout


def test_a_users_program_is_sized_in_its_own_unit_and_its_paced_run_pools_with_the_sweep(rig):
    keys = ["--with=work=7", "--with=unit=frames", "--with=env=A=a b", "--with=time_limit=90"]
    sweep = rig.run("contention", rig.add("a"), seconds=0.3, flags=keys, program=[FIXTURES / "job"])
    sizing = rig.json("size", sweep.path, "--demand=1000")
    (option,) = sizing["options"]
    assert sizing["unit"] == "frames/s"
    assert option["load"] == pytest.approx(7 * option["steps_per_second"])

    words = shlex.split(option["confirm_command"])[1:]
    words[words.index("--trials") + 1] = "1"
    words = [
        f"seconds={3 / option['steps_per_second']:.2f}" if w.startswith("seconds=") else w for w in words
    ]
    rig("run", "--no-report", "--out=paced", "--set=arrival_seed=1", *words[1:])
    (paced,) = trials_in(rig.folder / "paced")
    assert paced["metrics"]["arrivals"] > 0
    (pooled,) = rig.json("size", sweep.path, "paced", "--demand=1000")["options"]
    # So few requests confirm nothing.
    assert pooled["basis"] == "predicted"


def test_failed_counts_and_real_ceilings_are_respected(rig):
    limited = rig.add("limited", "clWaitForEvents:slow=10ms", "clCreateContext:limit=2")
    sweep = rig.contention(limited, processes=[1, 2, 3], seconds=0.2, status=1)
    (option,) = rig.json("size", sweep.path, "--demand=5000")["options"]
    assert option["processes"] <= 2
    assert option["counts"][2]["rejected"].startswith("1 trial failed: api-error")
    assert option["ceiling"] is None

    ceiling = rig.run("ceiling", limited, workload="launch", limit=4, at_least=[1, 3], status=1)
    (option,) = rig.json("size", sweep.path, ceiling.path, "--demand=5000")["options"]
    assert option["ceiling"] == {"processes": 2, "lower_bound": False, "job": {"workload": "launch"}}
    assert "no sweep" in rig("size", ceiling.path, "--demand=1", status=3).stdout


def test_a_copy_of_a_run_is_no_further_evidence(rig):
    shutil.copytree(H100, rig.folder / "copy")
    assert rig.json("size", H100, "copy", "--demand=1e6") == rig.json("size", H100, "--demand=1e6")


def test_an_unfinished_run_is_named_beside_the_answer(rig):
    journal = shutil.copytree(H100, rig.folder / "cut") / "trials.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    assert rig("size", "cut", "--demand=1e6", status=3).stdout.splitlines()[3].startswith("In cut, only ")


def test_a_driver_that_gave_a_wrong_result_is_recommended_only_if_that_is_expected(rig):
    run = shutil.copytree(H100, rig.folder / "wrong")
    *others, last = trials_in(run)
    store_trials(run, [*others, last | WRONG_RESULT])
    assert "gave a wrong result" in rig("size", run, "--demand=1e6", status=1).stdout
    assert "known failure" in rig("size", run, "--demand=1e6", "--expect", expecting(rig, "wrong-*")).stdout


def test_a_stored_gpu_run_gives_costs_and_scheduler_configuration(rig):
    flags = ["--demand=1e6", "--spares=1", "--price=H100=3"]
    sizing = rig.json("size", H100, *flags)
    (option,) = sizing["options"]
    assert (sizing["unit"], option["device"], option["processes"]) == ("GFLOP/s", "NVIDIA H100 80GB HBM3", 1)
    assert option["devices_needed"] == option["devices_serving"] + 1 == 25
    assert option["cost_per_result"] == pytest.approx(25 * 3 / 3600 / 1e6)
    text = rig("size", H100, *flags).stdout
    assert "Gres=gpu:1,shard:1" in option["sharing"]["slurm"]
    assert option["sharing"]["slurm"] in text
    assert option["sharing"]["htcondor"] in text
    assert "no CPU-only baseline" in text
    # Another machine of the same name is no second GPU in the node.
    assert "Gres=gpu:1,shard:1" in rig("size", H100, H100.with_name("h100-b"), *flags).stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "--demand is required"),
        (["--demand=0"], "--demand takes a number"),
        (["--demand=nan"], "--demand takes a number"),
        (["--demand=1", "--p99-ms=fast"], "--p99-ms takes a number"),
        (["--demand=1", "--headroom=100%"], "--headroom takes a number from 0 to 99"),
        (["--demand=1", "--headroom=0.2"], "in percent: write 20, or 0.2%"),
        (["--demand=1", "--spares=1.5"], "--spares takes a whole number"),
        (["--demand=1", "--price=3"], "DEVICE=AMOUNT"),
        (["--demand=1", "--price=A100=3"], 'no device matches "A100"'),
        (["--demand=1", "--price=H100=3", "--price=nvidia=2"], "give it one price"),
        (["--demand=1", "--where=worklod=fma"], 'did you mean "workload"'),
        (["--demand=1", "--where=host!=nowhere"], 'no trial has host "nowhere"'),
        (["--demand=1", H100], "twice"),
    ],
)
def test_bad_input_is_refused(rig, flags, complaint):
    assert complaint in rig("size", H100, *flags, status=2).stderr
