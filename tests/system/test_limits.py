"""Past each limit in docs/plans.md, clrig refuses before it has spent memory or time."""

import os
import resource
import signal
import subprocess

import pytest

from hard_images import png_header
from rig import SANITIZED, wait_for

CASE = '[[case]]\nscenario = "contention"\n'


def numbers(count):
    return str(list(range(1, count + 1)))


def refusal(rig, *arguments):
    """With too little memory and time to do what was asked."""

    def confine():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))

    with rig.start("run", *arguments, "--out=out", preexec_fn=confine) as process:
        try:
            stdout, stderr = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, stdout) == (2, ""), stderr
    assert not (rig.folder / "out").exists()
    assert len(stderr) < 1000
    return stderr


PLANS = {
    "dotted": ("a" + ".a" * 200_000 + " = 1", "plan.toml:1: a dotted key is over the limit of 16 parts"),
    "header": ("\n[" + '"a".' * 200_000 + "a]", "plan.toml:2: a dotted key is over the limit"),
    "lists": ("a = " + "[" * 100_000, "plan.toml:1: lists and tables are nested over the limit of 16"),
    "tables": ("a = " + "{a = " * 100_000, "plan.toml:1: lists and tables are nested"),
    "word": ("a" * 2_000_000 + " = 1", "plan.toml:1: a plan has no key"),
    "fan-out": (
        f"include = {['full'] * 10_001}",
        "plan.toml:1: the plan is over the limit of 10000 includes",
    ),
    "overflow": (
        CASE
        + "".join(
            f"{axis} = {[1] * 2**13}\n" for axis in ["processes", "seconds", "rate", "p99_ms", "arrival_seed"]
        ),
        "plan.toml:2: the sweeps make over 100000 combinations",
    ),
    "workload": (
        CASE + f"processes = {numbers(1000)}\niterations = {numbers(101)}",
        "plan.toml:2: the sweeps make over 100000 combinations",
    ),
    "cells": (
        (CASE + f"processes = {numbers(1000)}\niterations = {numbers(100)}\n") * 11,
        "plan.toml:42: with this case, the plan is over the limit of 1000000 cells",
    ),
    "trials": (
        f"trials = 1_000_000\n{CASE}processes = {numbers(101)}",
        "101000000 trials in all are over the limit of 100000000",
    ),
}


@pytest.mark.parametrize(("text", "message"), PLANS.values(), ids=PLANS)
def test_a_plan_past_a_limit(rig, text, message):
    (rig.folder / "plan.toml").write_text(text)
    assert message in refusal(rig, "plan.toml")


def test_only_the_chosen_cases_trials_count(rig):
    plan = ["run", "contention", "--set=processes=" + ",".join(map(str, range(1, 102))), "--dry-run"]
    first = rig.json(*plan)["cases"][0]["id"]
    assert rig.json(*plan, "--trials=1000000", f"--only={first}")["trials"] == 1_000_000


@pytest.mark.parametrize(
    ("scenario", "axis", "most"),
    [
        ("contention", "processes", 1024),
        ("ceiling", "limit", 4096),
        ("mpi", "ranks", 256),
        ("threads", "threads", 256),
        ("kill-restart", "bystanders", 256),
    ],
)
def test_too_many_processes(rig, scenario, axis, most):
    assert f'to {most}, not "{most + 1}"' in refusal(rig, scenario, f"--set={axis}={most},{most + 1}")


def test_includes_that_go_too_deep_or_add_up_to_too_much(rig):
    for level in range(1001):
        (rig.folder / f"{level}.toml").write_text(f'include = "{level + 1}.toml"')
    (rig.folder / "1001.toml").write_text(CASE)
    assert len(rig.json("run", "1.toml", "--dry-run")["cases"]) == 1
    assert "1000.toml:1: includes are nested over the limit of 1000 deep" in refusal(rig, "0.toml")
    os.truncate(rig.folder / "1001.toml", 2**24)
    message = "1001.toml: with this file, the plan's files are over the limit of 16 MiB"
    assert message in refusal(rig, "1000.toml")


def test_files_without_an_end_or_a_beginning(rig):
    assert "/dev/zero: it is over the limit of 16 MiB" in refusal(rig, "/dev/zero")
    assert "/dev/zero: it is over the limit of 16 MiB" in refusal(rig, "contention", "--expect=/dev/zero")
    os.mkfifo(rig.folder / "pipe.toml")
    assert "a pipe that nothing writes to" in refusal(rig, "pipe.toml")


def test_a_plan_may_come_down_a_pipe_and_the_wait_can_be_interrupted(rig):
    with rig.start("run", "/dev/stdin", "--dry-run", stdin=subprocess.PIPE) as process:
        assert "1 cell," in process.communicate(CASE)[0]

    os.mkfifo(rig.folder / "pipe.toml")
    with rig.start("run", "pipe.toml") as process, (rig.folder / "pipe.toml").open("w"):
        process.send_signal(signal.SIGTERM)
        wait_for(lambda: process.poll() is not None)
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("workload", "size", "message"),
    [
        ("resize", (16001, 1), "it is 16001x1, and no side may be over 16000"),
        ("magick-resize", (50_000, 20_001), "over the limit of 1000000000 pixels"),
    ],
)
def test_an_image_is_refused_by_its_header(rig, workload, size, message):
    (rig.folder / "huge.png").write_bytes(png_header(*size))
    assert message in refusal(rig, "contention", f"--set=workload={workload}", "--set=images=huge.png")


def test_an_image_file_of_too_many_bytes(rig):
    (rig.folder / "long.png").write_bytes(png_header(1, 1))
    os.truncate(rig.folder / "long.png", 2**31 + 1)
    assert "limit of 2 GiB" in refusal(rig, "contention", "--set=workload=resize", "--set=images=long.png")


def test_images_that_together_outgrow_the_host(rig):
    """8 TB, as ImageMagick would hold them."""
    (rig.folder / "photos").mkdir()
    for number in range(1024):
        (rig.folder / f"photos/{number}.png").write_bytes(png_header(50_000, 20_000))
    flags = ["--set=workload=magick-resize", "--set=images=photos", "--set=max_images=1024"]
    assert 'MiB of memory; lower "max_images"' in refusal(rig, "contention", *flags)
