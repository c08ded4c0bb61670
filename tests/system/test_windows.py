"""clrig.exe under Wine, with Intel's Windows runtimes for the processor."""

import gzip
import json
import os
import shutil
import signal
import struct
import subprocess

import jsonschema
import pytest

from rig import BUILD, NO_FINDING, Run, signature, store_trials, trials_in, wait_for
from wine import SOURCE, VENDORS, Wine

pytestmark = pytest.mark.skipif(BUILD.name.startswith("build-"), reason="no other preset changes the zip")

QUICK = {"workload": "launch", "processes": 1, "seconds": 0.1}
NO_DESKTOP = "clGetDeviceIDs:error=CL_DEVICE_NOT_FOUND:no-desktop"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    made = Wine(tmp_path_factory.mktemp("wine"))
    try:
        made.boot()
        yield made
    finally:
        made.shut_down()


@pytest.fixture
def wine(prefix, tmp_path):
    """Whatever a test does, clrig must leave no process and no service behind."""
    prefix.enter(tmp_path.name)
    yield prefix
    prefix.wait_until_clean()


def scratch_of(wine):
    return list((wine.folder / "temp").glob("clrig-*"))


def test_one_run_compares_two_runtimes_and_linux_draws_its_report(wine, rig):
    drivers = wine.add("old", runtime="old"), wine.add("new")
    run = wine.run("contention", *drivers, workload="fma", processes=2, seconds=0.1, status=NO_FINDING)
    assert [trial["outcome"] for trial in run.trials] == ["pass", "pass"]
    assert len({trial["driver"]["version"] for trial in run.trials}) == 2
    assert all(trial["metrics"]["gflops"] > 0 for trial in run.trials)
    (sitting,) = run.manifest["sittings"]
    assert "emulated by Wine" in sitting["host"]["os"]
    assert len({driver["build_id"] for driver in sitting["drivers"]}) == 2
    assert scratch_of(wine) == []

    here, there = (
        one.json("compare", path, status=NO_FINDING) for one, path in [(rig, run.path), (wine, run.path.name)]
    )
    assert [row["ratio"] for row in there["comparisons"]] == pytest.approx(
        [row["ratio"] for row in here["comparisons"]]
    )
    rig("report", run.path)
    assert "<svg" in (run.path / "report.html").read_text()


def test_a_crash_a_hang_and_a_wrong_result_each_get_their_outcome(wine):
    faults = {
        "crash": "clCreateContext:crash",
        "hang": "clCreateContext:hang",
        "wrong": "clEnqueueNDRangeKernel:corrupt",
    }
    drivers = [wine.add(name, fault) for name, fault in faults.items()]
    run = wine.run("contention", *drivers, flags=["--hang-after=2"], status=1, **QUICK)
    crash, hang, wrong = (run.of(driver)[0] for driver in drivers)
    assert signature(crash) == "crash:context:clCreateContext:EXCEPTION_ACCESS_VIOLATION"
    assert "exception 0xC0000005" in crash["failure"]["message"]
    assert signature(hang) == "hang:context:clCreateContext"
    assert "clrig-layer.dll+0x" in run.evidence(hang, "stacks.txt")
    assert signature(wrong) == "wrong-result:work"
    assert scratch_of(wine) == []
    schema = json.loads((SOURCE / "docs/schema/trial.schema.json").read_text())
    for trial in run.trials:
        jsonschema.validate(trial, schema)


@pytest.mark.parametrize(
    "killed", [["clrig.exe"], pytest.param(["clrig-supervisor.exe", "clrig.exe"], marks=pytest.mark.slow)]
)
def test_a_killed_clrig_leaves_its_finished_trials_and_no_process_or_service(wine, killed):
    driver = wine.add("hangs-as-service", "clCreateContext:hang:no-desktop")
    # With this seed, the login comes first.
    flags = [
        "--set=environment=login,windows-service",
        "--trials=1",
        "--seed=3",
        "--hang-after=600",
        "--out=run",
    ]

    def service_hangs():
        pages = (wine.folder / "temp").glob("clrig-*/0.progress")
        return wine.services() and any(b"clCreateContext\0" in bytes_of(page) for page in pages)

    with wine.start(wine.path(wine.program), "run", "service", f"--driver={driver}", *flags) as process:
        try:
            wait_for(service_hangs, 120)
            for name in killed:
                for pid in [pid for pid, its_name in wine.processes().items() if its_name == name]:
                    os.kill(pid, signal.SIGKILL)
        finally:
            process.kill()
        assert "environment=login on cpu: pass" in process.communicate()[1]
    wine.wait_until_clean()
    assert [trial["outcome"] for trial in trials_in(wine.folder / "run")] == ["pass"]
    if killed == ["clrig.exe"]:
        assert scratch_of(wine) == []


def bytes_of(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def build_dll(wine, name, source, *inputs):
    compiler = ["x86_64-w64-mingw32-g++", "-shared", "-static", "-o", wine.folder / name, "-xc++", "-"]
    subprocess.run([*compiler, "-xnone", *inputs], input=source, text=True, check=True)
    return wine.folder / name


def test_doctor_names_a_missing_dll_a_wrong_bitness_and_a_disabled_key(wine):
    helper = build_dll(wine, "helper.dll", 'extern "C" int help() { return 1; }')
    needy = build_dll(
        wine, "needy.dll", 'extern "C" int help(); extern "C" int use() { return help(); }', helper
    )
    narrow = bytearray(helper.read_bytes())
    struct.pack_into("<H", narrow, struct.unpack_from("<I", narrow, 0x3C)[0] + 4, 0x14C)
    (wine.folder / "narrow.dll").write_bytes(narrow)
    helper.unlink()
    entries = {wine.path(wine.folder / name): 0 for name in (needy.name, "narrow.dll", "gone.dll")}
    with wine.values(VENDORS, entries | {wine.library(): 1}):
        findings = wine.json("doctor", status=1)["findings"]
    told = {(one["id"], one["subject"].rpartition("\\")[2]): " ".join(one["evidence"]) for one in findings}
    assert len(told) == 4
    assert "needs helper.dll" in told["library-unloadable", "needy"]
    assert "32-bit" in told["library-unloadable", "narrow"]
    assert VENDORS in told["library-missing", "gone.dll"]
    assert "its value is 1" in told["driver-disabled", "intelocl64.dll"]


@pytest.mark.slow
def test_a_service_runs_no_code_that_other_users_can_change(wine):
    driver = wine.add("new")
    folder = wine.drive / "new é"
    for path in (folder / "tbb12.dll", folder, wine.program.parents[1] / "libexec/clrig/clrig-worker.exe"):
        mode = path.stat().st_mode
        path.chmod(0o777)
        try:
            trial = wine.run("service", driver, environment="windows-service", status=3).trial
        finally:
            path.chmod(mode)
        assert trial["outcome"] == "unsupported"
        assert f"Everyone can change {wine.path(path)}," in trial["failure"]["message"]


@pytest.mark.slow
def test_registered_drivers_are_found_and_each_is_loaded_alone(wine):
    adapter = r"HKLM\System\CurrentControlSet\Enum\PCI\VEN_8086&DEV_0001\0"
    display = "{4d36e968-e325-11ce-bfc1-08002be10318}"
    device = {"ClassGUID": display, "Driver": rf"{display}\0007", "DeviceDesc": "Made-up adapter"}
    driver_key = rf"HKLM\System\CurrentControlSet\Control\Class\{display}\0007"
    with (
        wine.values(adapter, device, "REG_SZ"),
        wine.values(driver_key, {"OpenCLDriverName": wine.library("old")}, "REG_MULTI_SZ"),
        wine.values(VENDORS, {wine.library(): 0}),
    ):
        run = wine.run("contention", status=NO_FINDING, **QUICK)
    drivers = run.manifest["sittings"][0]["drivers"]
    assert [driver["library"] for driver in drivers] == [wine.library("old"), wine.library()]
    assert len({driver["version"] for driver in drivers}) == 2
    assert [trial["facts"]["integrity_level"] for trial in run.trials] == ["high", "high"]


@pytest.mark.slow
def test_the_core_scenarios_and_workloads_pass(wine):
    new = wine.add("new")
    contention = wine.run("contention", new, workload="fma,stream,launch", processes=2, seconds=0.2)
    paced = wine.run("contention", new, workload="launch", processes=2, seconds=1, rate=50)
    assert [trial["outcome"] for trial in contention.trials + paced.trials] == ["pass"] * 4
    kills = wine.run("kill-restart", new, at="kernel,build,transfer", bystanders=1)
    assert [trial["observed"]["result"] for trial in kills.trials] == ["killed"] * 3
    limited = wine.run("ceiling", wine.add("holds-two", "clCreateContext:limit=2")).trial
    assert limited["metrics"]["max_processes"] == 2
    locked = wine.run("kill-restart", wine.add("stuck", "clCreateContext:stuck"), patience=1, status=1).trial
    assert signature(locked).startswith("violation:locked-out")


@pytest.mark.slow
def test_linux_sizes_a_fleet_and_reads_a_history_from_such_runs(wine, rig):
    new = wine.add("new")
    runs = [
        wine.run("contention", new, workload="launch", processes="1,2", seconds=0.2, trials=2)
        for _ in range(2)
    ]
    assert rig.json("size", runs[0].path, "--demand=100")["options"]
    assert rig.json("history", wine.folder, status=(0, 4))["runs"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("what", "axes", "reason"),
    [
        ("fork", {}, "the scenario fork runs only on Linux"),
        ("micro", {"benchmark": "fp64"}, "the scenario micro runs only on Linux"),
        ("contention", {"workload": "resize", "processes": 1}, "the workload resize runs only on Linux"),
        ("kill-restart", {"signal": "TERM"}, "Windows has no SIGTERM"),
        ("service", {"environment": "readonly-home"}, "is for Linux"),
        ("service", {"environment": "job"}, "not in a job"),
    ],
)
def test_the_rest_is_unsupported_with_the_reason(wine, what, axes, reason):
    trial = wine.run(what, wine.add("new"), status=3, **axes).trial
    assert trial["outcome"] == "unsupported"
    assert reason in trial["failure"]["message"]


@pytest.mark.slow
def test_a_command_for_linux_says_so(wine):
    assert "clrig report is unsupported on Windows" in wine("report", "x", "--out=y", status=3).stderr
    new = f"--driver={wine.add('new')}"
    assert "will be unsupported: the workload magick-resize" in wine("run", "sizing", new, "--dry-run").stderr
    assert "windows-service" in wine("run", "batch-jobs", new, "--dry-run").stdout
    assert "--on" in wine("run", "--on=htcondor", status=3).stderr


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_plan_is_read_as_on_linux_however_it_was_saved(wine, encoding):
    text = '# Prüfung\r\n[[case]]\r\nscenario = "ceiling"\r\n'
    (wine.folder / "plän.toml").write_bytes(
        (("\ufeff" if encoding.endswith("be") else "") + text).encode(encoding)
    )
    result = wine("run", "plän.toml", f"--driver={wine.add('new')}", "--dry-run", status=(0, 2))
    assert ("plän.toml:1: byte 0xFC is not UTF-8" in result.stderr) == (encoding == "cp1252")
    assert ("ceiling" in result.stdout) == (encoding != "cp1252")


@pytest.fixture
def needs_path(wine):
    """Registers a driver by name, with its folder only on the user's PATH, and gives that folder."""
    driver = wine.folder / "driver"
    shutil.copytree(wine.drive / "new é", driver, copy_function=os.link)
    with (
        wine.values(VENDORS, {"intelocl64.dll": 0}),
        wine.values(r"HKCU\Environment", {"PATH": rf"C:\nowhere;C:\users;{wine.path(driver)}"}, "REG_SZ"),
    ):
        yield driver


@pytest.mark.slow
def test_a_service_that_lacks_the_users_path_loses_the_device(wine, needs_path):
    run = wine.run("service", environment="login,windows-service", status=1)
    login, service = sorted(run.trials, key=lambda trial: trial["axes"]["environment"])
    assert login["outcome"] == "pass"
    assert login["facts"]["window_station"] == "WinSta0" != service["facts"]["window_station"]
    assert {"session", "account", "integrity_level"} < service["facts"].keys()
    assert (service["facts"]["cause"], service["facts"]["folder"]) == ("PATH", wine.path(needs_path))
    assert "Starting the job in the user's session does not cure it." in run.stdout
    assert not service["emulated"]


@pytest.mark.slow
def test_doctor_names_a_dll_that_a_driver_loads_on_demand(wine, needs_path):
    assert wine.json("doctor")["findings"] == []
    (needs_path / "tbb12.dll").unlink()
    (finding,) = wine.json("doctor", status=1)["findings"]
    assert "with tbb12.dll beside the driver" in finding["remedy"]


@pytest.mark.slow
def test_a_folder_that_others_can_change_is_kept_off_a_services_path(wine):
    folder = wine.folder / "open"
    folder.mkdir()
    folder.chmod(0o777)
    with wine.values(r"HKCU\Environment", {"PATH": wine.path(folder)}, "REG_SZ"):
        trial = wine.run("service", wine.add("new"), environment="windows-service").trial
    assert f"{wine.path(folder)} was left out of the login's PATH" in trial["warnings"][0]


@pytest.mark.slow
def test_a_bundle_of_such_a_run_does_not_name_its_user(wine, rig):
    run = wine.run("contention", wine.add("crash", "clCreateContext:crash"), status=1, **QUICK)
    trial = run.trial
    trial["facts"]["account"] = r"PHYSICS\alovelace"
    trial["failure"]["message"] += r" in C:\Users\Ada Lovelace\driver.dll of alovelace"
    store_trials(run.path, [trial])
    rig("bundle", run.path, "--no-shrink", "--out=b.tar.gz")
    text = gzip.decompress((rig.folder / "b.tar.gz").read_bytes()).lower()
    assert b"driver.dll of <user>" in text
    assert b"lovelace" not in text
    assert b"physics" not in text


@pytest.mark.slow
def test_a_driver_that_hides_from_session_0_names_the_session_and_its_cure(wine):
    run = wine.run(
        "service", wine.add("hides", NO_DESKTOP), environment="windows-service", cache="warm", status=1
    )
    assert run.trial["emulated"]
    assert run.trial["facts"]["window_station"] != "WinSta0"
    assert [run.trial["facts"][name] for name in ("effect", "cause", "cured_by")] == [
        "vanished",
        "session",
        "session",
    ]
    assert "Starting the job in the user's session cures it." in run.stdout


def run_as_job(wine, *arguments):
    """Runs clrig as the child of a service, with the variables and files that HTCondor gives a job."""
    (wine.folder / "job.ad").write_text("ClusterId = 7\r\nProcId = 0\r\n")
    starter = wine.folder / "starter.exe"
    compiler = ["x86_64-w64-mingw32-g++", "-static", "-municode", "-o", starter]
    subprocess.run([*compiler, SOURCE / "tests/fixtures/win32/job_starter.cpp"], check=True)
    command = subprocess.list2cmdline([wine.path(wine.program), *arguments, "--trials=1", "--out=job"])
    line = subprocess.list2cmdline([wine.path(starter), wine.path(wine.folder), command])
    wine.execute("sc", "create", "starter", "binpath=", line)
    try:
        wine.execute("sc", "start", "starter")
        wait_for((wine.folder / "ended").exists, 600)
    finally:
        wine.execute("sc", "delete", "starter")
    return Run(wine.folder / "job", "", "")


@pytest.mark.slow
def test_a_job_that_a_service_started_names_path(wine, needs_path):
    run = run_as_job(wine, "run", "service", "--set=environment=job")
    assert run.manifest["sittings"][0]["job"] == "htcondor 7.0"
    assert (run.trial["facts"]["cause"], run.trial["facts"]["folder"]) == ("PATH", wine.path(needs_path))


@pytest.mark.slow
def test_a_job_that_a_service_started_names_the_session(wine):
    run = run_as_job(
        wine, "run", "service", "--set=environment=job", f"--driver={wine.add('hides', NO_DESKTOP)}"
    )
    assert (run.trial["facts"]["cause"], run.trial["facts"]["cured_by"]) == ("session", "session")
