import grp
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from rig import FIXTURES, POCL, SANITIZED, oclgrind

IS_ROOT = os.geteuid() == 0
HOMELESS_CACHE = Path("/tmp/pocl")


@pytest.fixture
def public():
    """A folder that every user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def driver_needing(rig, public):
    """Adds Oclgrind, which starts ten times as fast as a cold pocl, under a layer that needs something."""
    library = oclgrind()
    layer = shutil.copy(FIXTURES / "libneeds-environment-layer.so", public)
    return lambda needs, name="conditional", **env: rig.add(
        name, path=library, OPENCL_LAYERS=layer, NEEDS=needs, **env
    )


def cause_of(trial):
    """A worker with sanitizers also needs their options, or it fails for its driver's leaks."""
    cause = trial["facts"].get("cause")
    return cause.removeprefix("ASAN_OPTIONS, ") if cause and SANITIZED else cause


def job(rig, driver, environment, status=1, **options):
    return rig.run("service", driver, environment=environment, status=status, **options)


@pytest.mark.slow
def test_pocl_works_in_these_and_nothing_is_left_in_the_real_home_or_in_tmp(rig):
    home, had_cache = rig.folder / "home", HOMELESS_CACHE.exists()
    home.mkdir()
    rig.env |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "SUDO_UID": ""}
    run = job(rig, "pocl", ["login", "detached", "no-home", "no-gpu-assigned"], status=0)
    assert [trial["metrics"]["device_works"] for trial in run.trials] == [1] * 4
    assert "root" not in {trial["facts"]["login_user"] for trial in run.trials}
    assert list(home.iterdir()) == []
    assert HOMELESS_CACHE.exists() == had_cache
    assert [trial["observed"] for trial in run.trials] == [None] * 4
    assert ("/tmp/pocl exists" in run.stdout) == had_cache


@pytest.mark.parametrize(
    ("cache", "effect", "code"),
    [("cold", "vanished", -1), pytest.param("warm", "failed", -11, marks=pytest.mark.slow)],
)
def test_the_real_read_only_home_fault_is_narrowed_to_its_folder(rig, cache, effect, code):
    run = job(rig, "pocl", "readonly-home", cache=cache, report=True)
    facts = run.trial["facts"]
    assert run.trial["failure"]["code"] == code
    assert (facts["effect"], facts["cause"], facts["folder"]) == (effect, "home", "~/.cache/pocl")
    junit = rig("export", run.path, "--format=junit").stdout
    for text in (run.stdout, junit, (run.path / "report.html").read_text()):
        assert "Cause: the home folder is read-only." in text


@pytest.mark.slow
def test_a_drivers_own_cache_variable_is_kept_so_that_the_remedy_can_be_shown(rig, public):
    public.chmod(0o777)
    # The warm-up runs as clrig's own user, and would keep the folder to itself.
    rig.add("cured", POCL_KERNEL_CACHE=0, POCL_CACHE_DIR=public)
    assert job(rig, "cured", "readonly-home", status=0).trial["outcome"] == "pass"


@pytest.mark.slow
def test_pocl_needs_path_for_its_linker(rig):
    trial = job(rig, "pocl", "no-path").trial
    assert (trial["outcome"], trial["facts"]["cause"]) == ("crash", "PATH")


def test_one_variable_is_found_among_all_that_a_scrubbed_job_lacks(rig, driver_needing):
    rig.env |= {f"NOISE_{number}": "1" for number in range(40)} | {"LICENCE_FILE": "x"}
    run = job(rig, driver_needing("LICENCE_FILE"), ["scrubbed", "detached"])
    found = {trial["axes"]["environment"]: cause_of(trial) for trial in run.trials}
    assert found == {"scrubbed": "LICENCE_FILE", "detached": None}
    causes = "ASAN_OPTIONS is unset. Another cause: LICENCE_FILE" if SANITIZED else "LICENCE_FILE"
    assert (
        f"The device works at a login, and vanishes in this environment. Cause: {causes} is unset."
        in run.stdout
    )


@pytest.mark.parametrize("needs", ["terminal", "DISPLAY"])
@pytest.mark.slow
def test_a_detached_job_has_no_session(rig, driver_needing, needs):
    rig.env["DISPLAY"] = "none"
    assert job(rig, driver_needing(needs), "detached").trial["facts"]["cause"] == needs


def test_a_driver_that_only_a_variable_registers_vanishes_with_it(rig, public):
    library = oclgrind()
    (public / "grind.icd").write_text(f"{library}\n")
    rig.env["OCL_ICD_VENDORS"] = str(public)
    trial = job(rig, "grind", "scrubbed").trial
    assert (trial["outcome"], cause_of(trial)) == ("fallback", "OCL_ICD_VENDORS")


def test_a_hidden_gpu_is_an_observation_but_a_hidden_processor_is_a_failure(rig, driver_needing):
    needs = "unset=GPU_DEVICE_ORDINAL"
    trial = job(rig, driver_needing(needs, AS_GPU=1), "no-gpu-assigned", status=0).trial
    assert (trial["observed"]["result"], trial["observed"]["resource"]) == ("hidden", "GPU_DEVICE_ORDINAL")
    assert trial["metrics"] == {"device_works": 0}
    assert job(rig, driver_needing(needs, "processor"), "no-gpu-assigned").trial["outcome"] == "api-error"


def test_a_failure_that_a_login_has_too_is_not_pinned_on_the_environment(rig, driver_needing):
    trial = job(rig, driver_needing("NEVER_SET", AS_GPU=1), "no-gpu-assigned").trial
    assert "A login environment does not work either" in trial["failure"]["diagnosis"]
    assert "cause" not in trial["facts"]


def test_another_user_lacks_the_logins_groups(rig, driver_needing, public):
    if not IS_ROOT:
        assert "needs root" in job(rig, "pocl", "other-user", status=3).trial["failure"]["message"]
        return
    node = public / "renderD128"
    node.touch()
    os.chown(node, 0, grp.getgrnam("video").gr_gid)
    node.chmod(0o660)
    rig.env["SUDO_UID"] = ""
    assert job(rig, driver_needing(f"file={node}"), "other-user").trial["facts"]["cause"] == "group video"


@pytest.mark.skipif(not IS_ROOT, reason="only root has anything to drop")
def test_root_drops_its_capabilities_even_where_no_other_user_can_reach_the_driver(rig):
    rig.folder.chmod(0o700)
    grind = oclgrind()
    locked = rig.folder / "locked"
    locked.touch(0o400)
    layer = {"OPENCL_LAYERS": FIXTURES / "libneeds-environment-layer.so", "NEEDS": f"file={locked}"}
    trial = job(rig, rig.add("private", path=shutil.copy(grind, rig.folder), **layer), "login").trial
    assert trial["facts"]["login_user"] == "root"
    assert "without its capabilities" in trial["warnings"][0]
    assert trial["failure"]["diagnosis"] == "The same login worked for root."

    trial = job(rig, rig.add("plain", path=rig.folder / grind.name), "other-user").trial
    assert trial["facts"]["cause"] == "user"
    assert rig.folder.is_relative_to(trial["facts"]["folder"])


@pytest.mark.skipif(not IS_ROOT, reason="only root changes the user")
def test_a_vendors_folder_that_only_root_can_read_is_no_failure_of_the_driver(rig):
    rig.folder.chmod(0o700)
    (rig.folder / "grind.icd").write_text(f"{oclgrind()}\n")
    rig.env["OCL_ICD_VENDORS"] = str(rig.folder)
    assert "is not accessible to" in job(rig, "grind", "login", status=0).trial["warnings"][0]


@pytest.mark.skipif(not IS_ROOT, reason="only root changes the user")
@pytest.mark.slow
def test_an_installation_that_the_jobs_user_cannot_reach(rig):
    rig.use_a_copy()
    rig.folder.chmod(0o700)
    rig("drivers", "add", "layered", POCL, "--inject=clFlush:slow=1us")
    trial = job(rig, "layered", "login", status=0).trial
    assert (trial["outcome"], trial["warnings"]) == ("pass", [])


def test_the_environment_of_a_job_needs_one(rig):
    rig.env = {name: value for name, value in rig.env.items() if not name.startswith(("SLURM", "_CONDOR"))}
    trial = job(rig, "pocl", "job", status=3).trial
    assert trial["outcome"] == "unsupported"
    assert "--on slurm" in trial["failure"]["message"]
