import json
import shutil

import pytest

from rig import FIXTURES, TWO_DEVICES, conda_pocl, store_trials, trials_in, wait_for, worker

QUICK = ["contention", "--set=workload=launch", "--set=seconds=0.01"]
GL_FIRST = ["gl-interop", "--set=order=gl-first", "--set=frames=10", "--set=side=8"]
REFUSES = "clCreateContext:error=-5"
STATUS = {"fixed": 0, "still-failing": 1, "not-reproduced": 4, "inconclusive": 4}
# Seven passes, where the default takes 90.
LAX = "--max-rate=50"


def verify(rig, broken, fixed, verdict, *flags, case=QUICK, rate=(LAX,), status=None):
    answer = rig.json(
        "verify",
        *case,
        f"--broken={broken}",
        f"--fixed={fixed}",
        *rate,
        "--no-report",
        *flags,
        status=status or STATUS[verdict],
    )
    assert answer["verdict"] == verdict
    return answer


def stored(rig, driver, trials, status):
    return rig.contention(driver, trials=trials, seconds=0.01, status=status).path


@pytest.mark.slow
def test_the_gl_first_abort_is_fixed_in_pocl_7_1(rig):
    worker("gl")
    rig.env["__EGL_VENDOR_LIBRARY_FILENAMES"] = "/usr/share/glvnd/egl_vendor.d/50_mesa.json"
    for version in ("6.0", "7.1"):
        rig("drivers", "add", version, conda_pocl(version))
    said = rig("verify", *GL_FIRST, "--broken=6.0", "--fixed=7.1", "--out=proof").stdout
    assert "fixed: the candidate ran 90 trials without the fault" in said
    assert "With 99% confidence" in said

    answer = json.loads((rig.folder / "proof/verdict.json").read_text())
    (fault,) = answer["faults"]
    assert "SIGABRT" in fault["signature"]
    assert (fault["broken"], fault["fixed"]) == ({"failures": 8, "trials": 8}, {"failures": 0, "trials": 90})
    assert abs(answer["upper_bound"] - (1 - 0.01 ** (1 / 90))) < 1e-6
    assert len(trials_in(rig.folder / "proof")) == 98
    assert not answer["emulated"]
    (rig.folder / "proof/report.html").unlink()
    rig("report", "proof")
    assert "With 99% confidence" in (rig.folder / "proof/report.html").read_text()


@pytest.mark.slow
def test_the_same_failure_or_another_is_no_fix(rig):
    rig.add("broken", REFUSES)
    assert "same failure" in verify(rig, "broken", rig.add("same", REFUSES), "still-failing")["reason"]
    answer = verify(rig, "broken", rig.add("other", "clBuildProgram:crash"), "still-failing")
    assert "a different failure" in answer["reason"]
    assert answer["emulated"]
    assert (
        "discovery"
        in verify(rig, "broken", rig.add("dead", "clGetDeviceIDs:crash"), "still-failing")["reason"]
    )


def test_a_fault_that_does_not_happen_is_not_fixed(rig):
    answer = verify(rig, rig.add("one"), rig.add("two"), "not-reproduced", "--trials=3")
    assert answer["upper_bound"] is None
    answer = verify(
        rig, rig.add("broken", REFUSES), "two", "not-reproduced", "--trials=1", "--signature=hang"
    )
    assert "fails in other ways" in answer["notes"][0]
    assert (
        "budget ran out"
        in rig(
            "verify", *QUICK, "--broken=broken", "--fixed=two", "--budget=0", "--no-report", status=3
        ).stdout
    )


@pytest.mark.slow
def test_an_intermittent_fault_takes_seven_more_failures(rig):
    answer = verify(rig, rig.add("broken", REFUSES + ":rate=0.5"), rig.add("good"), "fixed")
    assert answer["faults"][0]["broken"]["failures"] == 8
    assert answer["faults"][0]["p"] == 1 / 128


@pytest.mark.slow
def test_cells_that_did_not_fail_are_tried_on_the_candidate_too(rig):
    rig.add("broken", "clCreateContext:limit=1")
    answer = verify(
        rig, "broken", rig.add("good"), "fixed", case=[*QUICK, "--set=processes=1,2", "--trials=1"]
    )
    assert [fault["axes"]["processes"] for fault in answer["faults"]] == [2]
    assert "In 1 other cell" in answer["notes"][0]


@pytest.mark.slow
def test_either_side_may_be_a_stored_run(rig):
    before = stored(rig, rig.add("broken", REFUSES), 6, status=1)
    answer = verify(rig, before, rig.add("good"), "fixed", "--out=after", case=["contention"])
    assert answer["upper_bound"] <= 0.5
    assert "not tried side by side" in answer["notes"][0]
    assert {trial["driver"]["name"] for trial in trials_in(rig.folder / "after")} == {"good"}

    verify(rig, before, "after", "fixed", case=["contention"])
    verify(rig, "broken", "after@good", "fixed", "--trials=1")
    verify(rig, "after", before, "not-reproduced")
    assert "too few" in verify(rig, before, stored(rig, "good", 1, status=0), "inconclusive")["reason"]
    assert (
        "no stored run has a cell"
        in rig("verify", "mpi", f"--broken={before}", "--fixed=good", status=2).stderr
    )


@pytest.mark.slow
def test_a_stored_candidate_answers_for_all_its_devices(rig):
    before = stored(rig, rig.add("broken", REFUSES), 6, status=1)
    after = stored(rig, rig.add("new", **TWO_DEVICES), 6, status=0)
    verify(rig, before, after, "fixed")
    trials = trials_in(after)
    second = next(trial for trial in trials if trial["device"]["id"] == "cpu.1")
    second |= {key: trials_in(before)[0][key] for key in ("outcome", "failure", "metrics")}
    store_trials(after, trials)
    verify(rig, before, after, "still-failing")


def test_by_default_a_rate_of_5_percent_must_be_ruled_out(rig):
    before = stored(rig, rig.add("broken", REFUSES), 6, status=1)
    after = rig.contention(rig.add("good"), seconds=0.01)
    passes = [after.trial | {"id": f"pass-{number}", "trial": number} for number in range(90)]
    store_trials(after.path, passes[:-1])
    assert "it takes 90" in verify(rig, before, after.path, "inconclusive", rate=())["reason"]
    store_trials(after.path, passes)
    assert verify(rig, before, after.path, "fixed", rate=())["upper_bound"] < 0.05
    verify(rig, before, after.path, "inconclusive", "--set=processes=1,2", status=3)


@pytest.mark.slow
def test_a_program_is_fixed_only_if_its_result_is_checked_and_its_file_is_the_same(rig):
    program = rig.folder / "job"
    shutil.copy(FIXTURES / "job", program)
    rig.add("good")
    before = rig.run(
        "contention", rig.add("broken", REFUSES), seconds=0.01, trials=6, program=[program], status=1
    )

    def verified(*keys, status):
        sides = [f"--broken={before.path}", "--fixed=good"]
        return rig(
            "verify", "contention", *sides, LAX, "--no-report", *keys, "--", program, status=status
        ).stdout

    assert "nothing checked the program's result" in verified(status=4)
    check = [r"--with=number=sum: (\S+)", "--with=expect=4000"]
    verified(*check, status=0)
    program.write_bytes(program.read_bytes() + b"rebuilt")
    assert "another program" in verified(*check, status=4)


@pytest.mark.slow
def test_a_stored_device_is_found_under_its_new_name(rig):
    before = stored(rig, rig.add("broken", REFUSES), 6, status=1)
    device = {"id": "cpu", "model": "0x56a0"}
    store_trials(before, [one | {"device": device, "devices": []} for one in trials_in(before)])
    verify(rig, before, rig.add("good"), "fixed")


@pytest.mark.slow
def test_an_interrupted_verification_resumes(rig):
    command = [
        "verify",
        *QUICK,
        f"--broken={rig.add('broken', REFUSES)}",
        f"--fixed={rig.add('good')}",
        "--out=v",
        LAX,
        "--no-report",
    ]
    journal = rig.folder / "v/trials.jsonl"
    with rig.start(*command) as process:
        wait_for(lambda: journal.exists() and journal.read_text().count("\n") >= 3)
        process.terminate()
    kept = trials_in(journal.parent)
    assert 'made by "clrig verify"' in rig("run", "--resume", "--out=v", status=2).stderr
    rig(*command, "--resume")
    assert trials_in(journal.parent)[: len(kept)] == kept
    assert len(trials_in(journal.parent)) == 15
