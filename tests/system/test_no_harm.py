"""clrig deletes and rewrites only what it made, and starts no load that the host's memory cannot hold."""

import codecs
import shlex
import shutil

import pytest

from machine import AS_ROOT, has_namespaces
from rig import BUILD, FIXTURES, POCL, STORED, missing, oclgrind, store_trials

COMMENTED = f"""\
# Drivers for the nightly job.
format = 1

# The one in production, übrigens.
[[driver]]
name = "a"   # do not rename
path = "{POCL}"

  [driver.env]
  # Ticket 12.
  NOTE = '''
# not a comment
'''

# On trial.
[[driver]]
name = "b"
path = "{POCL}"
"""


def names(rig):
    return [one["name"] for one in rig.json("drivers", "list")["drivers"] if one["origin"] != "system"]


def registry_with(rig, content):
    path = rig.folder / "config/clrig/drivers.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def in_namespace(rig, *commands):
    """From now on clrig runs in a mount namespace of its own, after those shell commands."""
    if not has_namespaces():
        missing("user namespaces")
    script = "\n".join(["set -e", *commands, 'exec "$@"'])
    rig.program = [*AS_ROOT, "sh", "-c", script, "sh", BUILD / "bin/clrig"]


def with_memory(rig, total_mib, free_mib):
    """Only what clrig reads of the host's memory changes."""
    meminfo = rig.folder / "meminfo"
    meminfo.write_text(f"MemTotal: {total_mib << 10} kB\nMemAvailable: {free_mib << 10} kB\n")
    in_namespace(rig, f"mount --bind {shlex.quote(str(meminfo))} /proc/meminfo")


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.replace("[driver", "[Driver").encode(),
    ],
)
def test_add_and_remove_change_only_their_entry(rig, saved):
    registry = registry_with(rig, saved(COMMENTED))
    rig.add("c", NOTE="two\nlines")
    assert registry.read_bytes().startswith(saved(COMMENTED))
    assert names(rig) == ["a", "b", "c"]
    rig("drivers", "remove", "c")
    assert registry.read_bytes() == saved(COMMENTED)
    rig("drivers", "remove", "a")
    start, end = COMMENTED.index("[[driver]]"), COMMENTED.index("\n# On trial")
    assert registry.read_bytes() == saved(COMMENTED[:start] + "  # Ticket 12.\n" + COMMENTED[end:])


@pytest.mark.parametrize(
    "layout",
    [
        'driver = [\n  { name = "a", path = "/a" }, # kept\n]\n',
        'driver = { name = "a", path = "/a" } # kept',
        'driver\xa0= [{ name = "a", path = "/größe/日本" }] # kept',
        '[driver]\n# kept\nname = "a"\npath = "/a"',
    ],
)
def test_other_layouts_of_the_registry_keep_their_comments(rig, layout):
    registry = registry_with(rig, layout.encode())
    for command, left in [("add b", "ab"), ("remove a", "b"), ("remove b", ""), ("add c", "c")]:
        rig("drivers", *command.split(), *([POCL] if command.startswith("add") else []))
        assert (names(rig), registry.read_text().count("# kept")) == (list(left), 1)


def test_a_released_registry_opens_whole_and_can_be_changed(rig):
    released = (STORED / "drivers.toml").read_bytes()
    registry = registry_with(rig, released)
    listed = rig.json("drivers", "list")["drivers"][:2]
    assert [(one["name"], one["path"], one["env"], one["inject"]) for one in listed] == [
        ("plain", str(POCL), {}, []),
        (
            "flaky",
            str(POCL),
            {"LICENSE_TOKEN": "<secret>", "NOTE": "two\n'lines'"},
            ["clFlush:error:rate=0.5"],
        ),
    ]
    rig("drivers", "remove", rig.add("third"))
    assert registry.read_bytes() == released
    rig("drivers", "remove", "flaky")
    assert names(rig) == ["plain"]


@pytest.fixture
def prefix(rig):
    """Of pocl=6.0, which no entry of the registry owns. The installer is a stand-in that fails."""
    folder = rig.folder / "data/clrig/drivers/pocl-6.0"
    (folder / "lib").mkdir(parents=True)
    shutil.copy(POCL, folder)
    shutil.copy(FIXTURES / "libstand-in-driver.so", folder / "lib")
    installer = rig.folder / "bin/micromamba"
    installer.parent.mkdir()
    installer.write_text(f'#!/bin/sh\nmkdir "$5" && cp {POCL} "$5/new.icd" && [ -n "$WORKS" ]\n')
    installer.chmod(0o755)
    rig.env["PATH"] = f"{installer.parent}:{rig.env['PATH']}"
    return folder


@pytest.mark.parametrize("use", ["path", "link", "library", "variable"])
def test_an_install_refuses_a_prefix_that_a_driver_uses(rig, prefix, use):
    (rig.folder / "link").symlink_to(prefix)
    (rig.folder / "own.icd").write_text(f"{prefix}/lib/libstand-in-driver.so\n")
    options = {
        "path": {"path": prefix / "pocl.icd"},
        "link": {"path": rig.folder / "link"},
        "library": {"path": rig.folder / "own.icd"},
        "variable": {"LD_LIBRARY_PATH": f"/opt/lib:{prefix}/lib"},
    }
    rig.add("mine", **options[use])
    assert 'driver "mine" uses the files' in rig("drivers", "install", "pocl=6.0", status=2).stderr
    assert (prefix / "pocl.icd").exists()


def test_a_failed_install_leaves_what_was_there_and_one_that_works_replaces_it(rig, prefix):
    rig("drivers", "install", "pocl=6.0", status=3)
    assert sorted(path.name for path in prefix.iterdir()) == ["lib", "pocl.icd"]
    rig.env["WORKS"] = "1"
    rig("drivers", "install", "pocl=6.0")
    assert list(prefix.parent.glob("*/*")) == [prefix / "new.icd"]


def test_files_that_a_user_left_beside_clrigs_stay(rig):
    run = rig.contention(rig.add("bad", "clCreateContext:error"), status=1)
    own = [run.path / run.trial["evidence"] / "core", run.path / "run.json.partial"]
    own += [rig.folder / "verdict.json", rig.folder / "report.html"]
    for path in own:
        path.write_text("mine")
    store_trials(run.path, [])
    rig("run", "--resume", f"--out={run.path}", "--no-report", status=1)
    assert "clCreateContext" in run.evidence(run.trial, "failure.txt")
    assert "would be replaced" in rig("report", STORED / "h100-a", STORED / "h100-b", status=2).stderr
    own.pop().unlink()
    rig("verify", "contention", "--broken=bad", "--fixed=pocl", "--out=.", status=2)
    assert {path.read_text() for path in own} == {"mine"}


def test_a_job_without_a_home_leaves_the_pocl_cache_that_another_job_makes(rig):
    rig.add("grind", path=oclgrind())
    # The program plays the other job.
    job = rig.folder / "job.sh"
    job.write_text(f'#!/bin/sh\n[ -n "$HOME" ] || mkdir -p /tmp/pocl/theirs\nexec {FIXTURES}/job\n')
    job.chmod(0o755)
    # The namespace has a /tmp of its own, with those of the test's folders that are in the real one.
    private = rig.folder / "private-tmp"
    private.mkdir()
    kept = [path for path in (rig.folder, BUILD) if path.is_relative_to("/tmp")]
    binds = [(shlex.quote(str(path)), shlex.quote(f"{private}/{path.relative_to('/tmp')}")) for path in kept]
    in_namespace(
        rig,
        *(f"mkdir -p {to}; mount --bind {path} {to}" for path, to in binds),
        f"mount --rbind {shlex.quote(str(private))} /tmp",
    )
    rig.run("service", "grind", environment="no-home", program=[job])
    assert (private / "pocl/theirs").is_dir()


@pytest.mark.parametrize(
    "load",
    [
        "contention workload=stream processes=1024 buffer_mib=1024",
        "contention workload=resize processes=64 images=16000x16000",
        "cache workload=stream processes=64 buffer_mib=512",
        "mpi workload=stream ranks=64 buffer_mib=512",
        "kill-restart workload=stream bystanders=63 buffer_mib=512",
    ],
)
def test_a_load_that_cannot_fit_is_refused(rig, load):
    scenario, *axes = load.split()
    with_memory(rig, 24000, 24000)
    dry_run = ["run", scenario, *(f"--set={axis}" for axis in axes), "--dry-run"]
    assert "of host memory, and there is only 23.4 GiB" in rig(*dry_run, status=2).stderr
    with_memory(rig, 4 << 20, 24000)
    rig(*dry_run)


def test_free_memory_is_checked_before_a_trial_and_before_each_process(rig):
    driver = rig.add("a")
    with_memory(rig, 1000, 60)
    refused = rig.contention(driver, workload="stream", buffer_mib=32, status=3).trial
    assert "not started: it needs at least 72 MiB" in refused["failure"]["message"]
    stopped = rig.contention(driver, processes=3, status=3).trial
    assert "stopped before process 2" in stopped["failure"]["message"]
    batched = "host memory was short, so the processes did not all start at once"
    # So that the first processes are still starting when clrig comes to the last.
    slow = rig.add("slow", "clCreateContext:slow=1s")
    for free_mib in (500, 24000):
        with_memory(rig, free_mib, free_mib)
        assert (batched in rig.contention(slow, processes=8).trial["warnings"]) == (free_mib == 500)


def test_a_program_that_is_too_big_for_that_many_is_not_started(rig):
    driver = rig.add("a")
    big = ["sh", "-c", f"dd if=/dev/zero of=/dev/null bs=400M count=1; exec {FIXTURES}/job"]
    with_memory(rig, 1000, 300)
    trial = rig.run("contention", driver, program=big, processes=3, status=3).trial
    assert "the trial was not started" in trial["failure"]["message"]
