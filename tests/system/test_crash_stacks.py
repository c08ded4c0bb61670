"""Every crash has a stack, and its signature tells it from other crashes."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from rig import FIXTURES, SANITIZED, Rig, expecting, missing, signature

TEST = FIXTURES / "self-checking"
needs_plain_fixture = pytest.mark.skipif(SANITIZED, reason="a program with LeakSanitizer is not traced")


def crash(rig, *program, driver="pocl", **options):
    return rig.run("program", driver, program=program, status=1, **options)


@needs_plain_fixture
@pytest.mark.slow
def test_each_real_fault_has_a_stack_and_a_signature_of_its_own(rig):
    seen = {}
    for step in ("wild-write", "big-stack", "recursion", "long-name"):
        result = crash(rig, TEST, step, trials=2)
        (seen[step],) = {signature(trial) for trial in result.trials}
        assert "libpocl" in result.evidence(result.trials[0], "stacks.txt") or step == "recursion"
    assert len(set(seen.values())) == 4, seen
    assert seen["wild-write"].startswith("crash:SIGSEGV:_pocl_kernel_wild")
    assert seen["big-stack"].startswith("crash:SIGSEGV:_pocl_kernel_big")
    assert seen["long-name"].startswith("crash:SIGABRT:")


@needs_plain_fixture
@pytest.mark.slow
def test_a_shell_around_the_program_changes_nothing(rig):
    alone = crash(rig, TEST, "wild-write").trial
    assert signature(crash(rig, "sh", "-c", '"$0" wild-write; exit $?', TEST).trial) == signature(alone)


def test_a_workers_crash_has_a_stack_and_names_the_call(rig):
    truncated = rig.run("cache", "pocl", stress="truncated", processes=1, status=1)
    assert signature(truncated.trial).startswith("crash:SIGBUS:")
    assert "libpocl" in truncated.evidence(truncated.trial, "stacks.txt")
    for fault in ("crash", "exit=3"):
        planted = rig.contention(rig.add(fault[:4], f"clBuildProgram:{fault}"), status=1)
        assert planted.trial["failure"]["call"] == "clBuildProgram"
        assert "(clrig-worker+0x" in planted.evidence(planted.trial, "stacks.txt")


@needs_plain_fixture
@pytest.mark.slow
def test_an_expectation_for_one_crash_does_not_hide_another(rig):
    known = expecting(rig, signature(crash(rig, TEST, "wild-write").trial))
    rig.run("program", "pocl", program=[TEST, "wild-write"], flags=[f"--expect={known}"])
    crash(rig, TEST, "big-stack", flags=[f"--expect={known}"])


@needs_plain_fixture
@pytest.mark.slow
def test_a_crash_without_a_stack_pairs_with_one_that_has_it(rig):
    traced = crash(rig, TEST, "wild-write", trials=2)
    rig.program.insert(0, FIXTURES / "deny-ptrace")
    denied = crash(rig, TEST, "wild-write", trials=2)
    del rig.program[0]
    assert {signature(trial) for trial in denied.trials} == {"crash:work:SIGSEGV"}
    assert {trial["failure"]["signature_without_stack"] for trial in traced.trials} == {"crash:work:SIGSEGV"}

    for runs in ((denied.path, traced.path), (traced.path, denied.path)):
        assert [row["verdict"] for row in rig.json("compare", *runs, status=3)["comparisons"]] == ["same"]
    known = expecting(rig, "crash:work:SIGSEGV")
    rig.run("program", "pocl", program=[TEST, "wild-write"], flags=[f"--expect={known}"])
    rig("bundle", denied.path, "--out=fault.tar.gz")
    assert rig.json("replay", "fault.tar.gz", "--trust", "--no-report", status=1)["verdict"] == "reproduced"
    rig("bundle", traced.path, "--signature=crash:work:SIGSEGV", "--out=chosen.tar.gz")


def test_a_program_with_a_leak_checker_still_passes(rig):
    (rig.folder / "clean.cpp").write_text("int main() {}\n")
    subprocess.run(["c++", "-fsanitize=leak", "clean.cpp", "-o", "clean"], cwd=rig.folder, check=True)
    rig.add("plain")
    assert (
        rig.run("program", "plain", program=["sh", "-c", './clean && "$0"', TEST]).trial["outcome"] == "pass"
    )


def test_a_set_user_id_program_still_gets_its_privileges():
    if os.geteuid() != 0:
        missing("root")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        rig = Rig(Path(name), Path(name, "cache"))
        tool = shutil.copy(shutil.which("id"), name)
        os.chown(tool, 4243, 4243)
        Path(tool).chmod(0o4755)
        for folder in (rig.folder, rig.scratch):
            os.chown(folder, 4242, 4242)
        rig.program = ["setpriv", "--reuid=4242", "--regid=4242", "--clear-groups", *rig.program]
        program = ["sh", "-c", '[ "$(./id -u)" = 4243 ] && exec "$0"', TEST]
        (warning,) = rig.run("program", "pocl", program=program).trial["warnings"]
        assert "repeated without taking stacks" in warning
