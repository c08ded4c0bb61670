"""clrig doctor: a healthy machine, the command itself, and each driver by itself."""

import os
import shutil

import pytest

from machine import AS_ROOT, NVIDIA, OCLGRIND, Machine, host_libraries
from rig import BUILD, TWO_DEVICES


@pytest.fixture
def machine(rig):
    return Machine(rig)


def test_a_healthy_machine_gets_no_finding_and_no_litter(machine):
    machine.with_pocl()
    machine.node("nvidia0", 0o666)
    report = machine.healthy()
    assert report["notes"] == []
    assert "OCL Icd" in report["loader"]["description"]
    assert "OCL_ICD_VENDORS" in report["loader"]["reads"]
    assert [platform["name"] for platform in report["platforms"]] == ["Portable Computing Language"]
    (driver,) = report["drivers"]
    assert [device["kernel"] for device in driver["devices"]] == ["pass"]
    assert driver["cache"] == str(machine.home / ".cache/pocl/kcache")
    assert list(machine.home.iterdir()) == []


def test_the_text_has_the_loader_the_evidence_and_the_remedy(machine):
    machine.with_oclgrind()
    assert machine.run(status=0).stdout.endswith("\nNo findings.\n")
    machine.icd("gone", "libgone.so")
    text = machine.run(status=1).stdout
    for part in ("Loader: /", "\n[library-missing] driver gone", "\n  - dlopen: libgone.so", "\n  Remedy: "):
        assert part in text


def test_names_and_a_drivers_words_stay_text(machine):
    machine.stand_in_driver("libodd.so", "odd\nNo findings.\n")
    machine.env["STAND_IN_DRIVER"] = "crash"
    text = machine.run(status=1).stdout
    assert r"\x1b[2Jlast\xff words" in text
    assert "\x1b" not in text
    assert "No findings." not in text.splitlines()


@pytest.mark.parametrize("flag", ["--driver=nothing", "--hang-after=soon", "--fix"])
def test_bad_usage(machine, flag):
    assert machine.run(flag, "--json", status=2).stdout == ""


def test_what_could_not_be_checked_is_no_clean_bill(machine):
    machine.with_oclgrind()
    machine.stand_in_nvml(crash_at_start=1)
    report = machine.report(status=3)
    assert report["findings"] == []
    assert "compute modes are unknown" in report["unchecked"][0]


def test_only_the_named_drivers_are_examined(machine):
    machine.with_oclgrind()
    machine.icd("gone", "libgone.so")
    assert [driver["name"] for driver in machine.healthy("--driver=oclgrind")["drivers"]] == ["oclgrind"]


@pytest.mark.parametrize(
    ("spoil", "evidence"),
    [
        (lambda icd: icd.symlink_to("/nowhere"), "is a link to /nowhere, which does not exist"),
        (lambda icd: icd.write_text("\n"), "is empty"),
        (lambda icd: icd.touch(mode=0), "Permission denied"),
        (lambda icd: icd.mkdir(), "is not a regular file"),
    ],
)
def test_a_broken_icd_file(machine, spoil, evidence):
    spoil(machine.vendors / "bad.icd")
    assert evidence in machine.finds("icd-broken")["evidence"]


@pytest.mark.parametrize(
    ("encoding", "named"), [("utf-8-sig", "a byte-order mark (U+FEFF)"), ("utf-16", "mark of UTF-16")]
)
def test_an_icd_file_with_a_byte_order_mark(machine, rig, encoding, named):
    icd = machine.vendors / "marked.icd"
    icd.write_text(f"{OCLGRIND}\n", encoding=encoding)
    finding = machine.finds("icd-broken")
    assert named in finding["evidence"]
    assert "reinstall" not in finding["remedy"]
    assert named in rig("drivers", "add", "marked", icd, status=2).stderr


def test_the_evidence_has_a_drivers_settings_and_no_secret(machine):
    machine.stand_in_driver("libigdrcl.so", "intel")
    machine.stand_in_driver("libamdocl64.so", "amd")
    names = ("NEO4J_PASSWORD", "GPU_CLOUD_API_KEY", "AMD_PORTAL_TOKEN", "OPENCL_CI_TOKEN")
    machine.env |= {name: f"made-up-{number}" for number, name in enumerate(names)}
    machine.env |= {"STAND_IN_DRIVER": "empty", "GPU_MAX_HW_QUEUES": "2", "AMD_PROXY": "a:made-up-4@proxy"}
    machine.env |= {"NEOReadDebugKeys": "1", "RebuildPrecompiledKernels": "1"}
    for flags in ([], ["--json"]):
        said = machine.run(*flags, status=1).stdout
        assert "made-up" not in said
        assert "without GPU_MAX_HW_QUEUES" in said
        assert "without RebuildPrecompiledKernels" in said


@pytest.mark.parametrize("emptied", [["ld.so.conf"], ["ld.so.conf", "ld.so.cache"]])
def test_a_library_is_found_where_the_dynamic_linker_finds_it(machine, rig, emptied):
    machine.with_pocl()
    script = "".join(f"mount --bind /dev/null /etc/{name}; " for name in emptied) + '"$@"'
    rig.program = [*AS_ROOT, "sh", "-ec", script, "sh", machine.clrig]
    rig.env |= {"OCL_ICD_VENDORS": machine.vendors, "LD_LIBRARY_PATH": ""}
    (driver,) = rig.json("devices", "--driver=pocl")["drivers"]
    assert driver["devices"]
    assert not driver["loader"].startswith(str(BUILD))


def test_an_icd_file_that_would_block_its_reader(machine):
    os.mkfifo(machine.vendors / "pipe.icd")
    machine.finds("icd-broken", "--hang-after=1")


@pytest.mark.parametrize("library", ["libgone.so.1", "/opt/gone/libgone.so"])
def test_an_icd_file_that_names_nothing(machine, library):
    machine.icd("gone", library)
    assert f"gone.icd names {library}" in machine.finds("library-missing")["evidence"]


def test_an_added_driver_that_has_gone(machine, rig):
    library = machine.stand_in_driver("libmine.so")
    rig.add("mine", path=library)
    library.unlink()
    assert "clrig drivers remove mine" in machine.finds("library-missing", "--driver=mine")["remedy"]


def test_an_added_driver_does_not_hide_its_broken_namesake(machine, rig):
    rig.add("mine", path=OCLGRIND)
    machine.icd("mine", "")
    assert machine.finds("icd-broken")["drivers"] == ["mine.icd"]


def test_a_library_whose_dependency_is_missing(machine):
    machine.with_pocl()
    machine.absent.append("libclang-cpp*")
    finding = machine.finds("library-unloadable")
    assert "dlopen: libclang-cpp" in finding["evidence"]
    assert "LD_LIBRARY_PATH" in finding["remedy"]


def test_a_file_that_is_no_library(machine):
    (machine.lib / "libtext.so").write_text("text " * 100)
    machine.icd("text", "libtext.so")
    assert "invalid ELF header" in machine.finds("library-unloadable")["evidence"]


def test_a_32_bit_driver_is_a_fault_only_if_there_is_no_other(machine):
    library = machine.stand_in_driver("libtwin.so", "twin")
    library.write_bytes(b"\x7fELF\x01" + library.read_bytes()[5:])
    assert "wrong ELF class" in machine.finds("library-unloadable")["evidence"]
    machine.with_oclgrind()
    assert "another word size" in machine.healthy()["notes"][0]


def test_a_library_that_is_no_driver(machine):
    machine.icd("maths", "libm.so.6")
    machine.finds("not-a-driver")


@pytest.mark.parametrize(
    ("how", "evidence"), [("crash", "SIGSEGV"), ("exit", "exited early"), ("hang", "no progress")]
)
def test_a_driver_that_fails_while_listing_is_the_only_one_blamed(machine, how, evidence):
    machine.with_oclgrind()
    machine.stand_in_driver("libbad.so", "bad")
    machine.env["STAND_IN_DRIVER"] = how
    finding = machine.finds("listing-fails", *(["--hang-after=1"] if how == "hang" else []))
    assert (finding["drivers"], finding["report"]["platforms"]) == (["bad"], None)
    assert evidence in finding["evidence"]


def test_a_platform_with_no_devices(machine):
    """pocl finds none when it lacks the parts that lie beside its library."""
    (folder, name), *_ = (entry for entry in host_libraries() if entry[1] == "libpocl.so.2")
    machine.icd("pocl", shutil.copy(folder / name, machine.lib))
    assert "a platform with no devices" in machine.finds("no-devices")["evidence"]


def test_rusticl_without_devices_needs_its_variable(machine):
    machine.stand_in_driver("libRusticlOpenCL.so.1", "rusticl")
    machine.env["STAND_IN_DRIVER"] = "empty"
    assert "RUSTICL_ENABLE" in machine.finds("no-devices")["remedy"]


def test_nvidia_without_devices_has_nvmls_reason(machine):
    machine.stand_in_driver(NVIDIA)
    machine.stand_in_nvml(mismatch=1)
    machine.env |= {"STAND_IN_DRIVER": "empty", "CUDA_VISIBLE_DEVICES": "0"}
    assert "NVML: Driver/library version mismatch" in machine.finds("no-devices")["evidence"]


def test_a_driver_that_cannot_build(machine):
    machine.with_pocl()
    machine.env |= TWO_DEVICES | {"POCL_EXTRA_BUILD_FLAGS": "-Dlaunch=1"}
    finding = machine.finds("kernel-fails")
    for part in ("pocl on cpu: api-error in phase build", "pocl on cpu.1", "clBuildProgram returned -11"):
        assert part in finding["evidence"]
    assert 'POCL_EXTRA_BUILD_FLAGS="-Dlaunch=1" is set' in finding["evidence"]
    assert "without POCL_EXTRA_BUILD_FLAGS; if that does not help, try another" in finding["remedy"]


def test_a_limit_that_starves_a_driver_is_named_first(machine):
    machine.with_pocl()
    machine.env["OCLGRIND_QUICK"] = "1"
    machine.setup.append("prlimit --pid $$ --fsize=204800")
    finding = machine.finds("kernel-fails")
    assert "a file's size is limited to 200 KiB (ulimit -f)" in finding["evidence"]
    assert finding["remedy"].startswith("first try with a higher ulimit -f")
    assert "OCLGRIND" not in finding["evidence"]


def test_limits_are_evidence_and_no_fault_by_themselves(machine):
    machine.with_oclgrind()
    machine.setup.append(f"prlimit --pid $$ --as={1 << 46} --data={1 << 46} --nproc=4000")
    assert machine.healthy()["notes"] == []
    machine.stand_in_driver("libbad.so", "bad")
    machine.env["STAND_IN_DRIVER"] = "crash"
    assert "ulimit -v and ulimit -d and ulimit -u" in machine.finds("listing-fails")["remedy"]


def test_a_wrong_result_from_a_planted_fault_counts_only_when_named(machine, rig):
    machine.with_oclgrind()
    rig.add("liar", "clEnqueueNDRangeKernel:skip", path=OCLGRIND)
    assert "liar" in machine.healthy()["notes"][0]
    finding = machine.finds("kernel-fails", "--driver=liar")
    assert "wrong-result" in finding["evidence"]
    assert finding["emulated"]


def test_no_linker(machine):
    machine.with_pocl()
    machine.setup.append("PATH=/nowhere")
    assert "linker command failed" in machine.finds("no-linker")["evidence"]
