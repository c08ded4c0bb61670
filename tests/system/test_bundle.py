"""bundle and replay."""

import io
import json
import os
import pty
import shutil
import socket
import tarfile
from pathlib import Path

import pytest

from rig import conda_pocl, trials_in, worker

# clrig made it in format 1, of a planted fault. It must open in every later release.
STORED = Path(__file__).parents[1] / "stored/planted-fault.tar.gz"
REFUSED = "api-error:context:clCreateContext:CL_OUT_OF_RESOURCES"


def pack(rig, run, *flags):
    """Returns the file and what it describes."""
    file = run.path.with_suffix(".tar.gz")
    return file, rig.json("bundle", run.path, f"--out={file}", *flags)


def files_in(file):
    with tarfile.open(file) as tar:
        assert {(entry.uname, entry.gname, entry.uid, entry.gid) for entry in tar} == {("", "", 0, 0)}
        return {
            entry.name.removeprefix("clrig-bundle/"): tar.extractfile(entry).read().decode() for entry in tar
        }


def replay(rig, file, *flags, status):
    return rig.json("replay", file, "--no-report", *flags, status=status)


def move_in(rig, user):
    """From now on the rig is that user, who has added no driver."""
    home = rig.folder / user
    home.mkdir()
    rig.env |= {"HOME": str(home), "USER": user, "XDG_CONFIG_HOME": str(home / ".config")}
    return home


def archive(rig, *entries):
    """Each entry is a name, the content and any other fields of its header."""
    file = rig.folder / "made.tar.gz"
    with tarfile.open(file, "w:gz", compresslevel=1) as tar:
        for name, content, fields in entries:
            header = tarfile.TarInfo(name)
            for field, value in {"size": len(content), **fields}.items():
                setattr(header, field, value)
            tar.addfile(header, io.BytesIO(content))
    return file


def system_pocl(rig):
    return rig.json("devices", "--driver=pocl")["drivers"][0]


def altered(rig, axes=(), driver=(), **fields):
    """The stored bundle, as if it were of this host's pocl, with changes."""
    bundle = json.loads(files_in(STORED)["bundle.json"]) | fields
    pocl = system_pocl(rig)
    bundle["driver"] |= {key: pocl[key] for key in ("version", "platform", "build_id")} | dict(driver)
    bundle["case"]["axes"] |= dict(axes)
    return archive(rig, ("bundle.json", json.dumps(bundle).encode(), {}))


def ran_nothing(rig):
    return not (rig.folder / "clrig-runs").exists()


@pytest.mark.slow
def test_the_real_abort_of_pocl_6_0_replays_under_another_home_and_not_on_7_1(rig):
    worker("gl")
    rig.env["__EGL_VENDOR_LIBRARY_FILENAMES"] = "/usr/share/glvnd/egl_vendor.d/50_mesa.json"
    broken, fixed = conda_pocl("6.0"), conda_pocl("7.1")
    move_in(rig, "sender")
    run = rig.run("gl-interop", rig.add("old", path=broken), frames=2, side=1, status=1)
    file, bundle = pack(rig, run)
    assert bundle["signature"] == run.trial["failure"]["signature"]
    assert "already the smallest" in bundle["shrinking"]
    files = files_in(file)
    assert "LLVM ERROR" in files["evidence/output.txt"]
    for part in ("1 of 1 trial", "SIGABRT", "LLVM ERROR", "side by side", "PoCL 6.0", "--set order=gl-first"):
        assert part in files["summary.md"]
    assert "mulated" not in files["summary.md"]

    move_in(rig, "vendor")
    rig.add("theirs", path=broken)
    rig.add("next", path=fixed)
    back = replay(rig, file, status=1)
    assert (back["verdict"], back["signature"]) == ("reproduced", bundle["signature"])
    assert (back["driver"], back["trials"], back["emulated"]) == ("theirs", 1, False)
    assert trials_in(rig.folder / back["run"])[0]["failure"]["signature"] == bundle["signature"]

    gone = replay(rig, file, "--driver=next", "--trials=1", status=0)
    assert (gone["verdict"], gone["passed"]) == ("not-reproduced", 1)
    assert gone["rate_bound"] == pytest.approx(0.95)
    assert 'not "fixed"' in gone["reason"]
    assert {"what": "driver version", "there": "6.0", "here": "7.1"} in gone["differences"]


@pytest.mark.slow
def test_shrinking_finds_the_fewest_processes_and_the_plan_shows_the_fault(rig):
    driver = rig.add("full", "clCreateContext:limit=1")
    run = rig.contention(driver, processes=[1, 3, 4], seconds=0.02, status=1)
    file, bundle = pack(rig, run)
    assert bundle["case"]["axes"] == {
        "workload": "launch",
        "processes": 2,
        "seconds": 0.01,
        "placement": "one",
    }
    assert (bundle["shrunk"], bundle["rate"]) == (True, {"struck": 5, "tries": 5})
    assert bundle["example"]["axes"] == bundle["case"]["axes"]
    assert [(cell["axes"]["processes"], cell["passed"]) for cell in bundle["run_cells"]] == [
        (3, 0),
        (1, 1),
        (4, 0),
    ]
    files = files_in(file)
    assert "**Emulated.** clrig planted a fault" in files["summary.md"]
    (rig.folder / "plan.toml").write_text(files["plan.toml"])
    assert rig.run("plan.toml", driver, status=1).trial["failure"]["signature"] == REFUSED

    file.unlink()
    rig.env["POCL_DEVICES"] = "basic"
    assert "not as in the run (POCL_DEVICES)" in pack(rig, run)[1]["shrinking"]
    del rig.env["POCL_DEVICES"]

    file.unlink()
    rig("drivers", "remove", driver)
    _, bundle = pack(rig, run)
    assert (bundle["shrunk"], bundle["case"]["axes"]["processes"]) == (False, 3)
    assert "no driver had the same build" in bundle["shrinking"]


@pytest.mark.slow
def test_the_fault_must_be_clear_and_nothing_is_overwritten(rig):
    drivers = [rig.add("a", "clCreateContext:error"), rig.add("b", "clCreateKernel:crash"), rig.add("good")]
    run = rig.contention(*drivers, status=1)
    command = ["bundle", run.path, "--out=b.tar.gz", "--no-shrink"]
    listing = rig(*command, status=2).stderr
    assert f"{REFUSED} (1 time, emulated)" in listing
    assert "clCreateKernel:SIGSEGV" in listing
    assert "nothing failed" in rig(*command, "--driver=good", status=2).stderr
    assert "its drivers are: a, b, good" in rig(*command, "--driver=typo", status=2).stderr
    assert "(emulated)" in rig(*command, "--signature=crash").stdout
    before = (rig.folder / "b.tar.gz").read_bytes()
    assert "already exists" in rig(*command, "--driver=a", status=2).stderr
    assert (rig.folder / "b.tar.gz").read_bytes() == before


def test_nothing_private_is_in_any_file(rig):
    home = move_in(rig, "carol")
    secrets = {"LICENSE_KEY": "driver-s3cret", "POCL_EXTRA": "Zk81mQp0Lw7Xc3Vb9Nr5Ty2u"}
    rig.env |= {"POCL_EXTRA": secrets["POCL_EXTRA"], "DEPLOY_PASSWORD": "only-in-the-shell"}
    driver = rig.add(
        "carol-build", "clCreateContext:error", LICENSE_KEY=secrets["LICENSE_KEY"], NOTES=home / "n"
    )
    run = rig.contention(driver, status=1)

    # As if it came from another user's host, with a GPU and a talkative driver.
    uuid = "a3a15c12-ca1e-d7e3-0567-70c3314449d6"
    said = (
        f"dmitri on node7 read /home/dmitri/k.cl with only-in-the-shell {' '.join(secrets.values())} ``` <b>"
        " 10.1.2.3 2001:db8::7 on 580.178.04"
    )
    for name in ("run.json", "trials.jsonl"):
        text = (run.path / name).read_text().replace(f'"{socket.gethostname()}"', '"node7.lab.example"')
        text = text.replace('"id": "cpu"', f'"id": "GPU-{uuid}"').replace('"id":"cpu"', f'"id":"GPU-{uuid}"')
        (run.path / name).write_text(text.replace('"output":""', f'"output":"{said}"'))
    evidence = run.path / run.trial["evidence"]
    (evidence / "stacks.txt").write_text(said)
    for name in ("carol-output.txt", "process-carol-output.txt", "x" * 200 + "output.txt"):
        (evidence / name).write_text("not of this run")
    (evidence / "process-2-output.txt").write_text("of another process")
    (rig.folder / "outside").write_text("not of this run")
    (evidence / "process-9-output.txt").symlink_to(rig.folder / "outside")

    file, bundle = pack(rig, run, "--no-shrink")
    files = files_in(file)
    everything = json.dumps(files)
    for private in ("carol", "dmitri", "node7", "lab.example", uuid, "only-in-the-shell", *secrets.values()):
        assert private not in everything
    assert "not of this run" not in everything
    assert files["evidence/process-2-output.txt"] == "of another process"
    assert run.trial["id"] not in everything
    clean = "<user> on <host> read <home>/k.cl with <secret> <secret> <secret> ``` <b>"
    clean += " <address> <address> on 580.178.04"
    assert files["evidence/stacks.txt"] == bundle["example"]["failure"]["output"] == clean
    assert f"````\n{clean}\n````" in files["summary.md"]
    assert bundle["removed"] == [
        "host names",
        "user names",
        "home folders",
        "UUIDs",
        "network addresses",
        "secrets",
    ]

    home = move_in(rig, "vendor")
    assert f"NOTES={home}/n" in rig("replay", file, status=2).stderr
    back = replay(rig, file, "--trust", status=1)
    assert back["verdict"] == "reproduced"
    assert "LICENSE_KEY=<secret> (part of it was removed" in " ".join(back["left_out"])


def test_a_user_called_like_a_word_of_the_fault_changes_nothing_that_a_replay_needs(rig):
    run = rig.contention(rig.add("bad", "clCreateContext:error"), status=1)
    rig.env |= {"USER": "launch", "LOGNAME": "contention", "HOSTNAME": "clCreateContext"}
    file, bundle = pack(rig, run, "--no-shrink")
    assert (bundle["signature"], bundle["case"]["axes"]) == (REFUSED, run.trial["axes"])
    assert replay(rig, file, status=1)["verdict"] == "reproduced"


def test_faults_in_listing_and_in_a_warm_up_replay(rig):
    run = rig.contention(rig.add("mute", "clGetDeviceIDs:crash"), status=1)
    file, bundle = pack(rig, run)
    assert bundle["case"] is None
    assert "1 of 1 sitting** of listing devices" in files_in(file)["summary.md"]
    assert replay(rig, file, status=1)["verdict"] == "reproduced"
    gone = replay(rig, file, "--driver=pocl", "--trials=2", status=0)
    assert (gone["verdict"], gone["passed"]) == ("not-reproduced", 2)

    # With the trial's own failure taken out, the run is one in which only a cold cache failed.
    run = rig.contention(rig.add("cold", POCL_EXTRA_BUILD_FLAGS="-no-such-flag"), status=1)
    (run.path / "trials.jsonl").write_text("")
    file, bundle = pack(rig, run)
    assert "of the warm-up of workload=launch" in files_in(file)["summary.md"]
    assert replay(rig, file, status=1)["verdict"] == "reproduced"


def test_a_bundle_of_format_1_opens_and_a_named_driver_brings_its_own_faults(rig):
    shown = rig.json("replay", STORED, "--dry-run")
    assert (shown["signature"], shown["emulated"]) == (REFUSED, True)
    assert "clrig-bundle/summary.md" in shown["files"]
    assert ran_nothing(rig)

    same = rig("replay", STORED, "--driver", rig.add("same", "clCreateContext:error"), "--out=same", status=1)
    assert "reproduced (emulated): the same failure occurred within 1 trial." in same.stdout
    assert (rig.folder / "same/report.html").exists()
    other = replay(rig, STORED, "--driver", rig.add("other", "clCreateContext:error=-6"), status=1)
    assert (other["verdict"], other["trials"]) == ("different-failure", 3)
    assert other["signatures"] == ["api-error:context:clCreateContext:CL_OUT_OF_HOST_MEMORY"]
    good = replay(rig, STORED, "--driver", rig.add("good"), status=0)
    assert (good["verdict"], good["passed"]) == ("not-reproduced", shown["most_trials"])
    assert "the planted fault clCreateContext:error" in " ".join(good["left_out"])
    assert "planted fault (clCreateContext:error) was not used" in good["reason"]
    assert (good["rate_bound"], good["bundle_emulated"], good["replay_emulated"]) == (None, True, False)
    said = rig("replay", STORED, "--driver=good", "--trials=1", "--no-report").stdout
    assert "not-reproduced (emulated bundle, real replay)" in said


def test_a_dry_run_shows_what_a_replay_would_do(rig):
    file = altered(rig)
    shown = rig.json("replay", file, "--dry-run")
    assert (shown["needs_trust"], shown["planted"]) == ([], ["clCreateContext:error"])
    assert "with the planted clCreateContext:error" in rig("replay", file, "--dry-run").stdout

    for library in ("/scratch/<user>/libpocl.so", "<home>/no-such-folder/libpocl.so"):
        file = altered(rig, driver={"library": library, "version": "0.1", "build_id": "0"})
        assert rig.json("replay", file, "--dry-run")["needs_driver"]
        said = rig("replay", file, status=2).stderr
        assert "--driver" in said
        assert "--trust" not in said
    assert ran_nothing(rig)


def test_what_cannot_run_here_is_never_a_pass(rig):
    driver = rig.add("good")
    example = json.loads(files_in(STORED)["bundle.json"])["example"]
    gpu = {"id": "GPU-1", "model": "Some GPU", "metrics": {}}
    unsupported = {"scenario": "compute-mode", "axes": {"mode": "exclusive", "enforce": "real"}}
    for changes, reason in [
        ({"example": example | {"devices": [gpu]}}, "no device like"),
        ({"example": example | {"devices": example["devices"] * 2}}, "uses 2 devices"),
        ({"case": unsupported}, "unsupported"),
        ({"axes": {"workload": "resize", "images": str(rig.folder / "photos")}}, "does not hold the files"),
    ]:
        result = replay(rig, altered(rig, **changes), f"--driver={driver}", "--trust", status=3)
        assert result["verdict"] == "could-not-run"
        assert reason in result["reason"]


def test_a_ceiling_that_is_refused_before_the_bundles_fault_is_no_pass(rig):
    example = json.loads(files_in(STORED)["bundle.json"])["example"]
    held = {"role": "worker", "device": "cpu", "outcome": "pass"}
    case = {"scenario": "ceiling", "axes": {"workload": "launch", "limit": 4}}
    file = altered(rig, case=case, example=example | case | {"processes": [held] * 2})
    small = replay(rig, file, "--driver", rig.add("small", "clCreateContext:limit=1"), "--trials=1", status=3)
    assert "holds only 1 of the 2 processes" in small["reason"]
    replay(rig, file, "--driver", rig.add("large", "clCreateContext:limit=2"), "--trials=1", status=0)


def test_a_released_bundle_of_a_program_opens_whole(rig):
    file = STORED.with_name("failing-program.tar.gz")
    stored = json.loads(files_in(file)["bundle.json"])

    def within(part, whole):
        if isinstance(part, dict):
            return all(within(value, whole[key]) for key, value in part.items())
        if isinstance(part, list):
            return len(part) == len(whole) and all(map(within, part, whole))
        return part == whole

    assert within(stored, rig.json("replay", file, "--dry-run")["bundle"])
    rig.env["CLRIG_SECRET_1"] = "made-up"
    assert replay(rig, file, "--driver", rig.add("a"), "--trust", status=1)["verdict"] == "reproduced"


def test_a_named_library_is_loaded_only_with_the_users_consent(rig):
    library = shutil.copy(system_pocl(rig)["library"], rig.folder / "libsent.so")
    file = altered(rig, driver={"library": str(library), "version": "0.1", "build_id": "0"})
    # The dynamic linker writes down every library that clrig or a child of it loads.
    rig.env |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(rig.folder / "loaded")}

    def was_loaded():
        return any("libsent.so" in log.read_text() for log in rig.folder.glob("loaded.*"))

    def answer(word):
        keyboard, terminal = pty.openpty()
        with rig.start(
            "replay", file, "--no-report", "--trials=1", stdin=terminal, stderr=terminal
        ) as process:
            os.write(keyboard, word)
            process.communicate(timeout=60)
        shown = os.read(keyboard, 65536).decode()
        os.close(keyboard)
        os.close(terminal)
        assert f"the library {library}" in shown
        return process.returncode

    assert f"the library {library}" in rig("replay", file, status=2).stderr
    assert f"the library {library}" in rig("replay", file, "--dry-run", "--trust").stdout
    assert answer(b"\n") == 2
    assert ran_nothing(rig)
    instead = replay(rig, file, "--driver", rig.add("good"), "--trials=1", "--trust", status=0)
    assert f"the library {library}" in instead["left_out"][0]
    assert not was_loaded()
    assert answer(b"y\n") != 2
    assert was_loaded()


@pytest.mark.slow
def test_variables_are_set_only_with_trust(rig):
    cache = rig.folder / "elsewhere"
    variables = {"POCL_CACHE_DIR": str(cache), "POCL_EXTRA_BUILD_FLAGS": "-no-such-flag"}
    file = altered(rig, driver={"env": variables, "inject": []})
    assert "the variable POCL_EXTRA_BUILD_FLAGS=-no-such-flag" in rig("replay", file, status=2).stderr
    assert ran_nothing(rig)
    plain = replay(rig, file, "--driver=pocl", "--trials=1", status=3)
    assert "POCL_EXTRA_BUILD_FLAGS=-no-such-flag (--trust uses it)" in " ".join(plain["left_out"])
    assert "without POCL_EXTRA_BUILD_FLAGS, which the fault may need; add --trust" in plain["reason"]
    assert not cache.exists()
    assert "clBuildProgram" in replay(rig, file, "--trust", "--trials=1", status=1)["signatures"][0]
    assert cache.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"axes": {"workload": "resize", "images": "photos"}}, "the images photos"),
        ({"axes": {"processes": 1000}}, "processes=1000"),
        ({"axes": {"seconds": 3600}}, "h 00 min, for "),
        ({"hang_after_s": 7200}, "a hang limit of 2 h"),
        ({"driver": {"inject": ["clFlush:spin=15s"]}}, "planted delays"),
        ({"driver": {"env": {"A": "1\nnothing else\x1b[2J"}}}, "not a variable and a value"),
        ({"driver": {"inject": ["clFlush:nonsense"]}}, 'no action "nonsense"'),
        ({"axes": {"processes": 5000}}, "from 1 to 1024"),
        ({"axes": {"program": "true"}}, 'has no axis "program"'),
        ({"rate": {"struck": 2, "tries": 1}}, '"rate" is not'),
        ({"format": 2}, "format 2 is from a newer clrig"),
        ({"format": 0}, "must be at least 1"),
        ({"case": {"scenario": "x\nreproduced: yes", "axes": {}}}, "no scenario"),
        ({"driver": {"inject": ["x\nreproduced: yes"]}}, "fault"),
    ],
)
def test_a_bundle_that_asks_too_much_or_makes_no_sense_runs_nothing(rig, changes, message):
    said = rig("replay", altered(rig, **changes), status=2).stderr
    assert message in said
    assert "\x1b" not in said
    assert "\nreproduced" not in said
    assert ran_nothing(rig)


def test_bad_archives_are_refused_and_nothing_is_written(rig):
    good = ("bundle.json", files_in(STORED)["bundle.json"].encode(), {})
    target = rig.folder / "escaped"
    for entries, message in [
        ([good, (f"a/../../{rig.folder.name}/escaped", b"x", {})], "is a path outside"),
        ([good, (str(target), b"x", {})], "is a path outside"),
        ([good, ("link", b"", {"type": tarfile.SYMTYPE, "linkname": str(target)})], "is a link"),
        ([good, ("link", b"", {"type": tarfile.LNKTYPE, "linkname": "bundle.json"})], "is a link"),
        ([good, ("pipe", b"", {"type": tarfile.FIFOTYPE})], "special file"),
        ([good, ("./bundle.json", b"{}", {})], "there twice"),
        ([good, ("large", bytes(33 << 20), {})], "too large"),
        ([good, *((f"{number}", b"", {}) for number in range(300))], "over 256 entries"),
        ([("summary.md", b"x", {})], "has no bundle.json"),
        ([("bundle.json", b"{", {})], "not JSON"),
        ([("bundle.json", b"[" * 10**6, {})], "too deeply nested"),
    ]:
        assert message in rig("replay", archive(rig, *entries), "--trust", status=2).stderr

    whole = STORED.read_bytes()
    wrong_checksum = whole[:-8] + bytes(4) + whole[-4:]
    for content in (whole[:-20], wrong_checksum, b"some text"):
        (rig.folder / "made.tar.gz").write_bytes(content)
        assert "damaged" in rig("replay", "made.tar.gz", status=2).stderr
    assert sorted(path.name for path in rig.folder.iterdir()) == ["made.tar.gz", "tmp"]
