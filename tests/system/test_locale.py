"""Results are the same in any locale, and the user's program keeps the user's."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import hard_images
from rig import BUILD, FIXTURES, missing, worker

GERMAN, TURKISH = "de_DE.UTF-8", "tr_TR.UTF-8"
SOURCES = Path("/usr/share/i18n/locales")


@pytest.fixture(scope="module")
def locales(request, tmp_path_factory):
    if not shutil.which("localedef") or not (SOURCES / "de_DE").exists():
        missing("localedef and its sources, from the package locales")
    folder = tmp_path_factory.mktemp("locales")
    for name in (GERMAN, TURKISH):
        source = (SOURCES / name[:5]).read_text()
        if not request.config.getoption("markexpr"):
            # Its order of letters takes most of localedef's time.
            source = re.sub(r"(?ms)(?<=^LC_COLLATE$).*(?=^END LC_COLLATE)", '\ncopy "C"\n', source)
        subprocess.run(["localedef", "-f", "UTF-8", folder / name], input=source, text=True, check=True)
    return folder


@pytest.fixture
def rig(rig, locales):
    rig.env = {name: value for name, value in rig.env.items() if not name.startswith(("LC_", "LANG"))}
    rig.env |= {"LOCPATH": str(locales), "LOCALISED_LOG": str(rig.folder / "localised")}
    return rig


def localising(rig, name="a", **env):
    """A driver that makes the user's locale that of each worker."""
    return rig.add(name, LD_PRELOAD=FIXTURES / "liblocalised.so", **env)


def check_localised(rig):
    assert set((rig.folder / "localised").read_text().split()) == {"0,5"}


@pytest.mark.parametrize("locale", [GERMAN, TURKISH])
def test_plans_and_flags(rig, locale):
    (rig.folder / "plan.toml").write_text(
        'TRIALS = 1200\n[[case]]\nSCENARIO = "KILL-RESTART"\nSIGNAL = ["int", "kill"]\nITERATIONS = 2048\n'
        '[[case]]\nscenario = "contention"\nseconds = 1234.5\n'
    )
    command = ["run", "plan.toml", "--set=PATIENCE=2.5", "--dry-run"]
    plain = rig(*command).stdout
    assert "seconds=1234.5" in plain
    rig.env["LC_ALL"] = locale
    assert rig(*command).stdout == plain


def test_workers_and_what_is_read_from_their_run(rig):
    worker("mpi-openmpi")
    hard_images.fill(rig.folder / "photos", {"IMAGE.JPG": hard_images.JPEG})
    (rig.folder / "plan.toml").write_text(
        '[[case]]\nscenario = "contention"\nworkload = ["fma", "stream", "resize"]\nseconds = 0.05\n'
        'iterations = 2\nbuffer_mib = 1\nimages = "photos"\n'
        '[[case]]\nscenario = "mpi"\nmpi = "openmpi"\nworkload = "launch"\nseconds = 0.05\n'
        '[[case]]\nscenario = "micro"\nseconds = 0.01\nwidth = 2\nchains = 2\nwork_group = 4\n'
    )
    rig.env["LC_ALL"] = TURKISH
    run = rig.run("plan.toml", localising(rig))
    check_localised(rig)
    assert [trial["outcome"] for trial in run.trials] == ["pass"] * 5
    (resized,) = (trial for trial in run.trials if "images" in trial["axes"])
    assert 0.4 < resized["metrics"]["max_error"] < 0.6

    shutil.copytree(run.path, rig.folder / "again")
    commands = [["export", run.path, f"--format={form}"] for form in ("csv", "gbench", "junit")]
    commands += [["compare", run.path, "again", "--margin=2.5", *form] for form in ([], ["--json"])]
    outputs = {}
    for locale in ("C", GERMAN, TURKISH):
        rig.env["LC_ALL"] = locale
        outputs[locale] = [rig(*command).stdout for command in commands]
    assert outputs["C"] == outputs[GERMAN] == outputs[TURKISH]
    assert repr(resized["metrics"]["max_error"]) in outputs[GERMAN][0]


def test_google_benchmarks_json(rig):
    rig.program = [BUILD / "bin/clrig-micro"]
    # It is no layer, but the loader opens it just before the driver.
    rig.env |= {"LC_ALL": GERMAN, "OPENCL_LAYERS": str(FIXTURES / "liblocalised.so")}
    rig.env["POCL_CACHE_DIR"] = str(rig.kernel_cache)
    flags = ["--set=width=2", "--set=chains=2", "--set=work_group=4", "--benchmark_filter=^fp32"]
    result = rig(*flags, "--benchmark_min_time=0.001", "--benchmark_format=json", "--benchmark_out=out.json")
    check_localised(rig)
    for text in (result.stdout, (rig.folder / "out.json").read_text()):
        assert json.loads(text)["benchmarks"][0]["real_time"] > 0


@pytest.mark.slow
def test_imagemagick_builds_its_kernels(rig):
    """Its build options hold fractions, so the cache must be cold."""
    worker("magick")
    hard_images.fill(rig.folder / "photos", hard_images.USABLE)
    rig.env["LC_ALL"] = TURKISH
    trial = rig.contention(localising(rig), workload="magick-resize", images="photos", max_images=20).trial
    check_localised(rig)
    assert trial["metrics"]["kernels_per_step"] == 2


@pytest.mark.slow
def test_the_users_program_prints_in_the_users_locale(rig):
    """Each prints 12.5 or 1234.5, through the C library."""
    programs = {
        "plain": ("%.1f", 125, r"(\S+)", ""),
        "grouped": ("%'.2f", 12345, r"(\S+)", ""),
        "english": ("1,234.5%.0s", 0, r"(\S+)", ""),
        "doubtful": ("%.3f", 125, r"(\S+)", ""),
        "cut": ("%.1f", 125, r"([\d.]+)", ""),
        "headless": ("1,234.5%.0s", 0, r"([\d.]+)", 'LC_ALL = "C"'),
        "tailless": ("done, rate=1,234.5%.0s", 0, r"done, rate=([\d.]+)\S*", 'LC_ALL = "C"'),
        "columns": ("1,234.5,x%.0s", 0, r"([\d.]+)\Wx", 'LC_ALL = "C"'),
        "listed": ("1,234.5%.0s", 0, r",([\d.]+)", 'LC_ALL = "C"'),
        "advised": ("%.3f", 125, r"([\d.]+)", 'LC_ALL = "C"'),
    }
    plan = (
        f'[[case]]\nscenario = "contention"\naccelerate = false\nseconds = 0.01\ncommand = {list(programs)}\n'
    )
    for name, (form, tenths, pattern, env) in programs.items():
        plan += f'[command.{name}]\nrun = ["printf", "{form} fps", "{tenths}e-1"]\n'
        plan += f"figure = '{pattern} fps'\nunit = 'fps'\nenv = {{ {env} }}\n"
    (rig.folder / "plan.toml").write_text(plan)
    rig.env["LANG"] = GERMAN
    trials = {
        trial["axes"]["command"]: trial for trial in rig.run("plan.toml", rig.add("a"), status=3).trials
    }

    figures = {name: trial["metrics"]["figure_fps"] for name, trial in trials.items() if trial["metrics"]}
    assert figures == pytest.approx(
        {
            "plain": 12.5,
            "grouped": 1234.5,
            "english": 1234.5,
            "columns": 234.5,
            "listed": 234.5,
            "advised": 12.5,
        }
    )
    for name, doubt in [
        ("doubtful", '"12,500" may mark decimals or thousands'),
        ("cut", '"5" from "12,5"'),
        ("tailless", '"1" from "1,234.5"'),
        ("headless", '"234.5" from "1,234.5"'),
    ]:
        assert trials[name]["outcome"] == "harness-error"
        assert doubt in trials[name]["failure"]["message"]
