import pytest

from rig import oclgrind, side_effect, signature


def under_each(rig, check, ways):
    rig.add("good", path=oclgrind())
    for how in ways:
        rig.add(how, path=oclgrind(), **side_effect(how))
    return rig.by_driver("host", "good", *ways, check=check, status=1)


@pytest.mark.slow
def test_pocl_keeps_the_hosts_handler_for_sigusr1_from_running(rig):
    trial = rig.run("host", rig.add("pocl"), check="signals", status=1).trial
    assert trial["failure"]["check"].startswith("handlers")
    assert "SIGUSR1" in trial["failure"]["message"]
    # That one is replaced too, but passed on.
    assert "SIGTERM" in trial["facts"]["replaced"]
    assert "SIGTERM" not in trial["failure"]["message"]


def test_handlers_masks_and_own_faults(rig):
    expected = {
        "swallows": "violation:handlers",
        "passes-on": None,
        "blocks": "violation:mask",
        "unblocks": "violation:mask",
        "hides-faults": "violation:handlers+own-fault",
    }
    trials = under_each(rig, "signals", expected)
    assert {how: signature(trial) for how, trial in trials.items()} == {"good": None, **expected}
    assert trials["good"]["metrics"] == {"handlers_replaced": 0}
    assert trials["passes-on"]["observed"]["result"] == "chained"
    assert trials["swallows"]["failure"]["message"].endswith(": SIGTERM")


def test_floating_point_mode_variables_and_settings(rig):
    rig.env["HOSTS_OWN"] = "a secret"
    expected = {
        "rounds-down": "violation:floating-point",
        "resets-mode": "violation:floating-point",
        "unsets": "violation:variables",
        "sets": None,
        "umask": "violation:settings",
    }
    trials = under_each(rig, "environment", expected)
    assert {how: signature(trial) for how, trial in trials.items()} == {"good": None, **expected}
    assert trials["sets"]["facts"] == {"variables_added": "DRIVERS_OWN"}
    assert trials["unsets"]["facts"] == {"variables_changed": "HOSTS_OWN"}
    assert "a secret" not in str(trials)


@pytest.mark.slow
def test_a_fault_that_takes_two_drivers_is_bundled_and_replayed(rig):
    """The planted fault is the second context of a process, which one driver alone never makes."""
    rig.add("other")
    rig.add("mine", "clCreateContext:error=-5:nth=2", path=oclgrind())
    alone = rig.run("host", "mine", check="second-driver", status=3).trial
    assert "--beside" in alone["failure"]["message"]

    run = rig.run("host", "mine", check="second-driver", flags=["--beside=other"], status=1)
    assert run.trial["facts"]["other_driver"].startswith("other (")
    assert {"libpocl", "liboclgrind"} <= {
        name.split("/")[-1].split("-")[0].split(".")[0] for name in run.trial["libraries"]
    }
    assert "A process works without a second driver." in run.trial["failure"]["diagnosis"]
    rig("bundle", run.path, "--out=two.tar.gz")
    assert "--beside" in rig("replay", "two.tar.gz", "--no-report", status=3).stderr
    assert (
        rig.json("replay", "two.tar.gz", "--beside=other", "--no-report", status=1)["verdict"] == "reproduced"
    )
