import shutil
import subprocess
from pathlib import Path

import pytest

from rig import BUILD, POCL, conda_program, oclgrind


def listing(rig, name):
    (driver,) = rig.json("devices", f"--driver={name}")["drivers"]
    return driver


def names(rig):
    return [
        driver["name"] for driver in rig.json("drivers", "list")["drivers"] if driver["origin"] != "system"
    ]


def test_a_path_may_be_an_icd_file_a_vendors_folder_a_prefix_or_the_library(rig):
    system = listing(rig, "pocl")
    vendors = rig.folder / "a prefix/etc/OpenCL/vendors"
    vendors.mkdir(parents=True)
    (vendors / "x.icd").write_bytes(POCL.read_bytes().strip() + b"\r\n")
    for number, path in enumerate([vendors / "x.icd", vendors, "a prefix", system["library"]]):
        added = listing(rig, rig.add(f"d{number}", path=path))
        assert (added["library"], added["build_id"]) == (system["library"], system["build_id"])


def test_the_build_id_is_the_librarys(rig):
    system = listing(rig, "pocl")
    notes = subprocess.run(["readelf", "-n", system["library"]], capture_output=True, text=True).stdout
    assert f"Build ID: {system['build_id']}\n" in notes


def test_the_registry_keeps_awkward_text_and_forgets_on_request(rig):
    value = "a \"b\" \\ 'c' = é\n[[driver]]"
    rig.add("one", "clFlush:error=CL_INVALID_VALUE:rate=0.5", NOTE=value)
    rig.add("two")
    rig.add("two")
    one = rig.json("drivers", "list")["drivers"][0]
    assert (one["env"]["NOTE"], one["inject"]) == (value, ["clFlush:error=CL_INVALID_VALUE:rate=0.5"])
    assert "different driver" in rig("drivers", "add", "one", POCL, status=2).stderr
    rig("drivers", "remove", "one")
    assert names(rig) == ["two"]
    rig("drivers", "remove", "two")
    assert names(rig) == []


def test_parallel_adds_lose_nothing(rig):
    for process in [rig.start("drivers", "add", f"d{n}", POCL) for n in range(12)]:
        process.communicate()
    assert len(names(rig)) == 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "x", "/no/such.icd"], "/no/such.icd: No such file"),
        (["add", "x", "/etc/passwd"], "is not an .icd file"),
        (["add", "x", "tmp"], "has no .icd file"),
        (["add", "../x", POCL], "not a valid driver name"),
        (["add", "x", POCL, "--env=NOVALUE"], "expected NAME=VALUE"),
        (["add", "x", POCL, "--env=A=\udcff"], "printable UTF-8"),
        (["add", "x", POCL, "--inject=clCreateContex:crash"], 'did you mean "clCreateContext"?'),
        (["install", "../../x"], "not a valid driver name"),
        (["install", "pocl>=6"], "not a valid driver name"),
        (["remove", "pocl"], "the system's driver"),
        (["remove", "nope"], 'no driver "nope"'),
    ],
)
def test_bad_input_changes_nothing(rig, arguments, message):
    assert message in rig("drivers", *arguments, status=2).stderr
    assert names(rig) == []


def test_a_damaged_registry_is_named_and_left_alone(rig):
    rig.add("a")
    registry = rig.folder / "config/clrig/drivers.toml"
    damaged = registry.read_text().replace("path", "pth")
    registry.write_text(damaged)
    assert 'did you mean "path"?' in rig("drivers", "add", "b", POCL, status=2).stderr
    assert registry.read_text() == damaged


def test_amds_and_intels_variables_are_recorded_and_a_resume_sees_them_change(rig):
    steering = {"AMD_OCL_BUILD_OPTIONS": "-O0", "GPU_MAX_HW_QUEUES": "2", "ROC_GLOBAL_CU_MASK": "0xf"}
    steering |= {
        "ZE_FLAT_DEVICE_HIERARCHY": "FLAT",
        "NEOReadDebugKeys": "1",
        "RebuildPrecompiledKernels": "1",
    }
    rig.env |= steering | {"NEO4J_URI": "none"}
    run = rig.contention(rig.add("a"))
    recorded = run.manifest["sittings"][0]["host"]["env"]
    assert steering.items() <= recorded.items()
    assert "NEO4J_URI" not in recorded
    resume = ["run", "--resume", f"--out={run.path}", "--no-report"]
    rig.env["ZE_AFFINITY_MASK"] = "1"
    rig(*resume)
    rig.env["RebuildPrecompiledKernels"] = "0"
    assert "variables that affect drivers have changed" in rig(*resume, status=2).stderr


def test_nvidias_library_is_found_without_an_icd_file(rig):
    (rig.folder / "libnvidia-opencl.so.1").symlink_to(listing(rig, "pocl")["library"])
    rig.env |= {"LD_LIBRARY_PATH": str(rig.folder), "OCL_ICD_VENDORS": str(rig.scratch)}
    assert [(one["name"], one["outcome"]) for one in rig.json("devices")["drivers"]] == [("nvidia", "pass")]


def test_a_named_driver_that_cannot_run_is_no_pass(rig):
    icd = Path(shutil.copy(POCL, rig.folder))
    gone = rig.add("gone", path=icd)
    icd.unlink()
    for idle in (gone, rig.add("empty", POCL_DEVICES="none")):
        run = rig.contention(rig.add("a"), idle, status=3)
        assert f"nothing could run on driver {idle}" in run.stderr
        assert 'errors="1"' in rig("export", run.path, "--format=junit").stdout
        rig("run", "contention", "--driver=a", f"--driver={idle}", "--dry-run", status=3)
        rig("devices", "--driver=a", f"--driver={idle}", status=3)


def test_a_library_that_does_not_load_is_explained(rig):
    broken = rig.folder / "libbroken.so"
    broken.write_bytes(Path(listing(rig, "pocl")["library"]).read_bytes()[:64])
    rig.add("broken", path=broken)
    (driver,) = rig.json("devices", "--driver=broken", status=1)["drivers"]
    assert driver["failure"]["code"] == -1001
    assert "libbroken.so" in driver["failure"]["message"]


def test_install_says_how_to_get_an_installer(rig):
    rig.env |= {"PATH": str(rig.scratch), "MAMBA_EXE": "", "CONDA_EXE": ""}
    assert "needs micromamba, mamba or conda" in rig("drivers", "install", "pocl=6.0", status=3).stderr


@pytest.mark.slow
def test_two_versions_side_by_side_under_both_loaders(rig):
    conda = conda_program()
    for spec in ("pocl=6.0", "pocl=7.1", "pocl=7.1"):
        rig("drivers", "install", spec)
    assert "cannot install pocl=999" in rig("drivers", "install", "pocl=999", status=3).stderr
    cuda = rig.folder / "cuda"
    create = [conda, "create", "-qy", "--no-deps", "--override-channels", "-c", "conda-forge", "-p", cuda]
    subprocess.run([*create, "cuda-opencl=12"], check=True, capture_output=True)

    for loaders in ("", next(cuda.rglob("libOpenCL.so.1")).parent):
        rig.env["LD_LIBRARY_PATH"] = str(loaders)
        run = rig.contention("pocl-6.0", "pocl-7.1", "pocl", rig.add("bad", "clBuildProgram:error"), status=1)
        found = {one["driver"]["name"]: (one["driver"]["version"], one["outcome"]) for one in run.trials}
        assert (found["pocl-6.0"], found["pocl-7.1"]) == (("6.0", "pass"), ("7.1", "pass"))
        assert (found["pocl"][1], found["bad"][1]) == ("pass", "api-error")
        assert len({(trial["device"]["id"], trial["device"]["model"]) for trial in run.trials}) == 1
        used = [str(cuda) in driver["loader"] for driver in run.manifest["sittings"][0]["drivers"]]
        assert used == [bool(loaders)] * 3 + [False]

    rig("drivers", "remove", "pocl-6.0")
    assert [path.name for path in (rig.folder / "data/clrig/drivers").iterdir()] == ["pocl-7.1"]


@pytest.mark.slow
def test_oclgrind_finds_no_fault_in_the_kernels(rig):
    library = oclgrind()
    log = rig.folder / "oclgrind.log"
    for workload, axes in [("fma", {"iterations": 1}), ("stream", {"buffer_mib": 1}), ("launch", {})]:
        grind = rig.add("grind", path=library, OCLGRIND_LOG=log, OCLGRIND_CHECK_API=1, OCLGRIND_DATA_RACES=1)
        assert rig.contention(grind, workload=workload, **axes).trial["outcome"] == "pass"
        assert log.read_text() == ""


def test_an_installed_folder_runs_from_anywhere_with_its_own_libraries(rig):
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", rig.folder / "made"], check=True, capture_output=True
    )
    moved = (rig.folder / "made").rename(rig.folder / "moved here")
    rig.program = [moved / "bin/clrig"]
    linked = subprocess.run(["ldd", moved / "bin/clrig"], capture_output=True, text=True).stdout
    assert [str(moved) in line for line in linked.splitlines() if "libdw." in line or "libelf." in line] == [
        True
    ] * 2
    run = rig.contention(rig.add("slow", "clFinish:slow=1ms"), report=True)
    assert run.manifest["sittings"][0]["drivers"][0]["loader"].startswith(str(moved))
    assert (run.path / "report.html").exists()
