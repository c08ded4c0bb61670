"""Secrets reach the program and nothing that clrig writes or prints. All of them are made up."""

import gzip
import json
import re
import stat

import pytest

from rig import FIXTURES, POCL, store_trials, trials_in

JOB = FIXTURES / "job"
TOKEN, ROTATED = "Mq7made9up2Xk4Tz81Lw", "Zr4made1up8Vn3Qs55Jd"
BRIEFLY = ["contention", "--set=seconds=0.01", "--no-report"]


def script(rig, text):
    path = rig.folder / "job.sh"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return "./job.sh"


def logging_job(rig, then=f"exec {JOB}"):
    """It writes down its second argument and DB_PASSWORD, outside the run."""
    return script(rig, f'echo "$2 $DB_PASSWORD" >>given\n{then}')


def given(rig):
    """What the logging job has been given since this was last asked."""
    log = rig.folder / "given"
    lines = set(log.read_text().splitlines()) if log.exists() else set()
    log.unlink(missing_ok=True)
    return lines


def said_by(rig, *arguments):
    """Both streams, whatever the verdict."""
    with rig.start(*arguments) as process:
        return "".join(process.communicate())


def text_under(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


def test_no_file_or_message_has_a_secret_and_the_rest_of_the_output_stays(rig):
    secrets = [TOKEN, ROTATED, "hunter2", "sesame77", "licence-55aa", "urlpass9", "ghp_made0up0for0this0test"]
    rig.env |= {"CI_JOB_TOKEN": TOKEN, "OPENCL_CI_TOKEN": ROTATED, "TOKEN": "1"}
    drivers = [rig.add("a", LICENSE_TOKEN="licence-55aa"), rig.add("b")]
    job = script(
        rig,
        'echo "step 1 of 10 with $CI_JOB_TOKEN $OPENCL_CI_TOKEN $2 $DB_PASSWORD $LICENSE_TOKEN $3"\n'
        "echo ghp_made0up0for0this0test; printf Mq7made9; sleep 0.05; echo a warning >&2; sleep 0.05\n"
        "echo up2Xk4Tz81Lw; exit 1",
    )
    program = [job, "--password", "hunter2", "https://bob:urlpass9@example.org/a"]
    flags = ["--with=env=DB_PASSWORD=sesame77"]
    run = rig.run("contention", *drivers, flags=flags, program=program, report=True, status=1)
    compared = said_by(
        rig, "compare", run.path, "--markdown", run.path / "a.md", "--junit", run.path / "a.xml"
    )
    assert "LICENSE_TOKEN" in compared
    said = [run.stdout, run.stderr, compared, text_under(run.path)]
    commands = (
        ["run", "contention", "--dry-run", "--json", *flags, "--", *program],
        ["export", run.path, "--format=junit"],
        ["drivers", "list"],
        ["drivers", "list", "--json"],
        ["devices", "--json"],
    )
    said += [rig(*command).stdout for command in commands]
    said.append(rig("run", "contention", "--password", "hunter2", status=2).stderr)
    del rig.env["CI_JOB_TOKEN"]
    rig("bundle", run.path, "--driver=a", "--out=fault.tar.gz")
    said.append(gzip.decompress((rig.folder / "fault.tar.gz").read_bytes()).decode())

    everything = "".join(said)
    assert [secret for secret in [*secrets, TOKEN[:8], TOKEN[8:]] if secret in everything] == []
    assert run.evidence(run.of("a")[0], "output.txt").splitlines() == [
        f"step 1 of 10 with {'<secret> ' * 5}https://<secret>@example.org/a",
        "<secret>",
        "<secret>a warning",
        "<secret>",
    ]


def test_checks_see_the_real_output(rig):
    rig.env["PIN_TOKEN"] = "424242"
    keys = [r"--with=number=pin (\d+)", "--with=expect=424242"]
    job = script(rig, f"echo pin $PIN_TOKEN; exec {JOB}")
    assert rig.run("contention", rig.add("a"), flags=keys, program=[job], seconds=0.01).trial["metrics"]


def test_a_rotated_secret_changes_nothing_that_is_stored(rig):
    job = logging_job(rig)

    def run_with(secret):
        rig.env["OPENCL_CI_TOKEN"] = secret
        rig.add("a", LICENSE_TOKEN=secret + "-licence")
        # So long that the cell is named by a digest.
        program = [job, "--password", secret[:6], "x" * 60]
        flags = [f"--with=env=DB_PASSWORD={secret[-6:]}", "--seed=1"]
        run = rig.run("contention", "a", flags=flags, program=program, seconds=0.01)
        assert given(rig) == {f"{secret[:6]} {secret[-6:]}"}
        rig("drivers", "remove", "a")
        manifest = run.manifest
        del manifest["sittings"][0]["started"]
        return manifest, run.trial["id"], run.trial["workload_library"]

    assert run_with(TOKEN) == run_with(ROTATED)


def test_a_command_without_secrets_keeps_its_name_and_digests(rig):
    program = ["sh", "-c", "exit 1", "--max-tokens", "512", "--key", "name"]
    rig.env["TOKEN"] = "1"
    run = rig.run("contention", rig.add("a"), program=program, status=1)
    assert run.trial["axes"]["command"] == "sh -c 'exit 1' --max-tokens 512 --key name"
    assert run.trial["workload_library"].endswith("command 7a47e69d")
    (case,) = json.loads(rig("run", "contention", "--dry-run", "--json", "--", *program).stdout)["cases"]
    assert case["id"] == "603026ea705bbeb1"


def test_a_resume_takes_each_secret_again_or_says_what_to_set(rig):
    rig.env["CI_JOB_TOKEN"] = TOKEN
    start = ["run", *BRIEFLY, "--driver", rig.add("a"), "--trials=1", "--out=run"]
    job = logging_job(rig)
    rig(*start, "--with=env=DB_PASSWORD=sesame77", "--", job, "--token", TOKEN)
    assert given(rig) == {f"{TOKEN} sesame77"}

    def resume(*words, status=0):
        store_trials(rig.folder / "run", [])
        return rig(*words, status=status).stderr

    plain = ["run", "--resume", "--out=run", "--no-report"]
    del rig.env["CI_JOB_TOKEN"]
    assert "set CI_JOB_TOKEN (the argument after --token) and DB_PASSWORD in" in resume(*plain, status=2)
    assert given(rig) == set()
    resume(*start, "--resume", "--with=env=DB_PASSWORD=sesame88", "--", job, "--token", "typed-again")
    assert given(rig) == {"typed-again sesame88"}
    rig.env |= {"CI_JOB_TOKEN": ROTATED, "DB_PASSWORD": "sesame99"}
    resume(*plain)
    assert given(rig) == {f"{ROTATED} sesame99"}
    assert [trial["outcome"] for trial in trials_in(rig.folder / "run")] == ["pass"]


def test_replay_and_verify_take_a_secret_again(rig):
    job = logging_job(rig, "exit 1")
    run = rig.run("contention", rig.add("a"), program=[job, "--password", "hunter2"], trials=5, status=1)
    rig("bundle", run.path, "--out=fault.tar.gz")
    given(rig)
    replay = ["replay", "fault.tar.gz", "--trust", "--no-report"]
    assert "set CLRIG_SECRET_1 (the argument after --password)" in rig(*replay, status=3).stderr
    assert given(rig) == set()
    rig.env["CLRIG_SECRET_1"] = "hunter3"
    assert rig.json(*replay, status=1)["verdict"] == "reproduced"
    assert given(rig) == {"hunter3 "}

    sides = [f"--broken={run.path}", "--fixed=a"]
    assert "hunter" not in said_by(
        rig, "verify", "contention", *sides, "--no-report", "--", job, "--password", "hunter4"
    )
    assert given(rig) == {"hunter4 "}


def test_a_replay_that_passes_without_a_secret_variable_clears_nothing(rig):
    job = script(rig, f'[ -z "$DB_PASSWORD" ] && exec {JOB}')
    flags = ["--with=env=DB_PASSWORD=sesame77"]
    run = rig.run("contention", rig.add("a"), flags=flags, program=[job], seconds=0.01, status=1)
    rig("bundle", run.path, "--out=fault.tar.gz")
    replay = ["replay", "fault.tar.gz", "--trust", "--no-report", "--trials=1"]
    assert "no value for DB_PASSWORD; set that" in rig.json(*replay, status=3)["reason"]
    rig.env["DB_PASSWORD"] = "sesame88"
    assert rig.json(*replay, status=1)["verdict"] == "reproduced"


def test_a_driver_is_never_started_with_the_mask(rig):
    rig.add("copied", LICENSE_TOKEN="<secret>")
    assert "set LICENSE_TOKEN in the environment" in rig("devices", "--driver=copied", status=3).stdout
    rig.env["LICENSE_TOKEN"] = TOKEN
    assert TOKEN not in rig("devices", "--driver=copied", "--json").stdout


def test_a_stored_run_with_unmasked_secrets_pairs_and_passes_none_on(rig):
    driver = rig.add("a", LICENSE_TOKEN=ROTATED)
    program = [logging_job(rig), "--password", "hunter3"]
    before, after = (rig.run("contention", driver, program=program, seconds=0.01) for _ in range(2))
    manifest = before.manifest
    manifest["sittings"][0]["drivers"][0]["env"]["LICENSE_TOKEN"] = TOKEN
    manifest["sittings"][0]["host"]["env"]["OPENCL_CI_TOKEN"] = TOKEN
    journal = before.trial | {"workload_library": before.trial["workload_library"][:-8] + "0a1b2c3d"}
    for name, stored in (("run.json", manifest), ("trials.jsonl", journal)):
        text = re.sub("'?<secret>'?", "hunter2", json.dumps(stored)).replace('["CLRIG_SECRET_1"]', "[]")
        (before.path / name).write_text(text + "\n")
    report = said_by(rig, "compare", before.path, after.path)
    assert "--password '<secret>'" in report
    assert "throughput" in report
    assert not re.search(f"hunter2|0a1b2c3d|TOKEN|{TOKEN}", report)

    store_trials(before.path, [])
    given(rig)
    rig("run", "--resume", f"--out={before.path}", "--no-report")
    assert given(rig) == {"hunter2 "}


@pytest.mark.parametrize(("variable", "mode"), [("LICENSE_TOKEN", 0o600), ("NOTE", 0o644)])
def test_the_registry_is_private_when_it_is_new_or_has_a_secret(rig, variable, mode):
    registry = rig.folder / "config/clrig/drivers.toml"
    rig("drivers", "add", "first", POCL)
    assert stat.S_IMODE(registry.stat().st_mode) == 0o600
    registry.chmod(0o644)
    rig("drivers", "add", "second", POCL, f"--env={variable}={TOKEN}")
    assert stat.S_IMODE(registry.stat().st_mode) == mode


@pytest.mark.parametrize(
    ("writes", "kept"),
    [
        (r"printf 'before\0after\n'", "before\\x00after\n"),
        ("echo first; head -c 1000000 /dev/zero; echo last", "first\nlast\n"),
    ],
)
def test_output_with_a_nul_is_kept_and_data_does_not_bury_it(rig, writes, kept):
    run = rig.run("contention", rig.add("a"), program=[script(rig, writes + "; exit 1")], status=1)
    assert run.evidence(run.trial, "output.txt") == run.trial["failure"]["output"] == kept
