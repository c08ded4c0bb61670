"""Exit 0 means cleared: what `run` and `compare` exit with, and how many trials a run takes to know."""

import shutil
import subprocess
import xml.etree.ElementTree as ET
from collections import Counter

import pytest

from edited_runs import edited_run
from rig import FIXTURES, POCL, store_trials, trials_in

SLOW = "clEnqueueNDRangeKernel:slow=10ms:phase=measure"
PROGRAM = [
    "--set=accelerate=false",
    "--set=seconds=0.01",
    r"--with=figure=speed (\S+)",
    "--with=unit=items/s",
    "--no-report",
]


def upgrade(rig, change, name="run", **options):
    """A run of two drivers, in which only the new one is changed."""

    def of_new(driver, cell, trial):
        return change(cell, trial) if driver == "new" else {}

    return edited_run(rig.folder / name, ["old", "new"], change=of_new, **options)


def alone(rig, name, **metrics):
    return edited_run(rig.folder / name, ["pocl"], change=lambda *_: metrics)


def verdicts(answer):
    return {row["metric"]: row["verdict"] for row in answer["comparisons"]}


@pytest.mark.parametrize(
    ("ratio", "trials", "status"),
    [
        (0.048, 1, 4),
        (0.048, 3, 4),
        (0.58, 5, 4),
        (0.85, 3, 4),
        (0.58, 10, 1),
        (1, 1, 0),
        (1, 3, 0),
        (2, 3, 0),
    ],
)
def test_a_slowdown_is_not_cleared_however_few_the_trials(rig, ratio, trials, status):
    run = upgrade(
        rig, lambda cell, _: {"throughput": 1000 * ratio} if cell < 3 else {}, cells=9, trials=trials
    )
    rig("compare", run, "--junit=a.xml", "--markdown=a.md", status=status)
    assert len(ET.parse(rig.folder / "a.xml").findall(".//failure")) == (3 if status else 0)
    assert ("got worse" in (rig.folder / "a.md").read_text().replace("nothing got worse", "")) == (
        status != 0
    )


def test_trials_that_cannot_rule_out_a_large_change_clear_nothing(rig):
    run = upgrade(rig, lambda _, trial: {"throughput": 1000 * 2 ** (trial - 1)}, trials=3)
    said = rig("compare", run, status=4).stdout
    assert "a large change is not ruled out" in said
    assert said.splitlines()[-1].startswith("Not cleared: 1 result")


@pytest.mark.parametrize(
    ("metric", "worse", "harmless"),
    [
        ("startup_s", 10, 1.2),
        ("host_memory_mib", 800, 220),
        ("fairness", 0.26, 0.93),
        ("latency_max_ms", 2000, 90),
    ],
)
def test_start_up_memory_and_starvation_are_judged_with_margins_of_their_own(rig, metric, worse, harmless):
    assert (
        verdicts(rig.json("compare", upgrade(rig, lambda *_: {metric: worse}), status=1))[metric] == "worse"
    )
    rig("compare", alone(rig, "before"), alone(rig, "after", **{metric: worse}), status=1)
    slight = upgrade(rig, lambda *_: {metric: harmless}, "slight")
    assert verdicts(rig.json("compare", slight))[metric] == "same"
    assert metric not in rig("compare", slight).stdout


@pytest.mark.parametrize(
    ("outcome", "before", "after", "status"),
    [
        ("wrong-result", 1, 6, 1),
        ("wrong-result", 10, 10, 1),
        ("wrong-result", 5, 1, 1),
        ("fallback", 10, 10, 1),
        ("wrong-result", 10, 0, 0),
        ("crash", 1, 6, 4),
        ("crash", 10, 10, 3),
        ("crash", 6, 6, 4),
        ("crash", 2, 2, 0),
    ],
)
def test_failures_that_the_baseline_has_too(rig, outcome, before, after, status):
    failures = {"old": before, "new": after}
    run = edited_run(
        rig.folder / "run",
        failures,
        change=lambda driver, _, trial: outcome if trial < failures[driver] else {},
    )
    rig("compare", run, status=status)
    known = rig.folder / "known.toml"
    known.write_text(f'[[expect]]\nsignature = "{outcome}"\nversion = "*"\nreason = "reported"\n')
    rig("compare", run, f"--expect={known}")


def test_a_new_cell_that_fails_is_a_finding(rig):
    after = edited_run(
        rig.folder / "after", ["pocl"], cells=2, change=lambda _, cell, __: "crash" if cell else {}
    )
    assert "processes=2" in rig.json("compare", alone(rig, "before"), after, status=1)["findings"][0]


@pytest.mark.parametrize(("ratio", "status"), [(0.9, 0), (1.1, 0), (0.45, 1)])
def test_one_baseline_allows_for_a_processors_noise_between_runs(rig, ratio, status):
    answer = rig.json(
        "compare", alone(rig, "before"), alone(rig, "after", throughput=1000 * ratio), status=status
    )
    assert answer["error_rate_holds"]
    assert verdicts(answer)["throughput"] == ("worse" if status else "inconclusive")


def test_other_images_are_not_compared(rig):
    runs = [alone(rig, name) for name in ("before", "after", "again")]
    for run, digest in zip(runs, ("large", "small", "large"), strict=True):
        store_trials(run, [trial | {"images_digest": digest} for trial in trials_in(run)])
    assert "the image files differ" in rig("compare", runs[0], runs[1], status=3).stderr
    rig("compare", runs[0], runs[2])


def counts(folder):
    return set(Counter(trial["id"].rpartition("-")[0] for trial in trials_in(folder)).values())


@pytest.mark.slow
def test_a_run_of_two_drivers_goes_on_until_a_slowdown_is_proven(rig):
    drivers = [f"--driver={name}" for name in (rig.add("good"), rig.add("slow", SLOW))]
    quick = ["run", "contention", "--set=workload=launch", "--set=seconds=0.03", "--no-report", *drivers]
    rig(*quick, "--out=chosen", status=1)
    assert counts(rig.folder / "chosen") in ({10}, {20})
    rig("compare", "chosen", status=1)
    rig(*quick, "--out=fixed", "--trials=2", status=4)
    assert counts(rig.folder / "fixed") == {2}


def test_a_run_of_one_driver_goes_on_while_its_figures_are_rough(rig):
    rig.add("good")
    # Each trial has a worker of its own, and every other one gets ten times the speed.
    rough = 'echo $PPID >>"$0"; echo speed 1e$(($(sort -u "$0" | wc -l) % 2))'
    program = ["sh", "-c", rough, rig.folder / "workers"]
    rig("run", "contention", "--driver=good", "--out=rough", *PROGRAM, "--", *program)
    assert counts(rig.folder / "rough") == {20}

    # With steady figures in its first trials, it has nothing to add.
    steady = shutil.copytree(rig.folder / "rough", rig.folder / "steady")
    manifest = (steady / "run.json").read_text()
    (steady / "run.json").write_text(manifest.replace('"trials": 20', '"trials": null'))
    first = trials_in(steady)[0]["metrics"]
    store_trials(steady, [trial | {"metrics": first} for trial in trials_in(steady)[:4]])
    rig("run", "--resume", "--out=steady", "--no-report")
    assert counts(steady) == {4}


@pytest.mark.parametrize("library", ["/nowhere/libnvidia-opencl.so.1", "no platform"])
@pytest.mark.slow
def test_a_driver_that_offers_nothing_is_no_green_run_on_another(rig, library):
    vendors = rig.folder / "vendors"
    vendors.mkdir()
    shutil.copy(POCL, vendors)
    empty = FIXTURES / "libstand-in-driver.so"
    (vendors / "nvidia.icd").write_text(f"{empty if library == 'no platform' else library}\n")
    rig.env["OCL_ICD_VENDORS"] = str(vendors)
    rig.add("pocl")
    assert "driver nvidia is installed but was not tested" in rig.contention(status=3).stderr
    rig("run", "contention", "--dry-run", status=3)
    rig.contention("pocl")
    rig.contention(flags=["--device=cpu"])


def test_a_case_that_was_not_tested_is_no_pass_unless_it_is_optional(rig):
    rig.add("good")
    plan = rig.folder / "plan.toml"
    text = (
        '[[case]]\nscenario = "contention"\nworkload = "launch"\nseconds = 0.05\n'
        '[[case]]\nscenario = "compute-mode"\nmode = "exclusive"\nenforce = "real"\n'
    )
    plan.write_text(text)
    assert "compute-mode" in rig.run(plan, "good", status=3).stderr.splitlines()[-1]
    plan.write_text(text + "optional = true\n")
    untested, _, verdict, folder = rig.run(plan, "good").stdout.splitlines()[-4:]
    assert untested.startswith("Not tested: 1 cell")
    assert (verdict, folder.split()[0]) == ("This run passed.", "Run:")


@pytest.mark.slow
def test_the_plan_for_the_gl_hang_is_no_pass_without_a_shared_buffer(rig):
    run = rig.run("gl-hang", rig.add("good"), frames=2, side=16, sync="finish", status=3)
    assert run.stdout.splitlines()[-4].startswith("Not tested: 7 cells")
    assert run.stdout.splitlines()[-2] == "Not cleared: this run is incomplete."
    assert "could not run, so the answer is partial" in run.stdout
    assert "was not tested" in run.stderr
    assert "add `optional = true` to the [[case]]" in run.stderr


def test_an_incomplete_run_gives_its_reason_before_the_verdict_and_the_paths(rig):
    words = ["compute-mode", "--set=mode=exclusive", "--set=enforce=real", "--trials=1", "--out=run"]
    with rig.start("run", *words, "--driver", rig.add("good"), stderr=subprocess.STDOUT) as process:
        lines = process.communicate()[0].splitlines()
    assert process.returncode == 3
    assert lines[-4:] == [
        "clrig: nothing could run",
        "Not cleared: this run is incomplete.",
        "Run: run",
        "Report: run/report.html",
    ]
