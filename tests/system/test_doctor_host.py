"""clrig doctor: hidden devices, compute modes, device nodes, caches and ImageMagick."""

import shutil
from pathlib import Path

import pytest

from machine import NVIDIA, OCLGRIND, Machine
from rig import BUILD, FIXTURES, missing


@pytest.fixture
def machine(rig):
    return Machine(rig)


PROHIBITED, EXCLUSIVE = 2, 3


def test_a_variable_is_a_finding_only_if_it_hides_something(machine):
    machine.with_oclgrind()
    machine.env |= {"CUDA_VISIBLE_DEVICES": "", "GPU_DEVICE_ORDINAL": "0"}
    machine.healthy()
    machine.stand_in_driver(NVIDIA, "nvidia")
    finding = machine.finds("devices-hidden")
    assert (finding["subject"], finding["drivers"]) == ("CUDA_VISIBLE_DEVICES", ["nvidia"])
    # Hidden devices may be another job's.
    assert finding["report"]["drivers"][0]["devices"] == []


def test_pocls_own_variable(machine):
    machine.with_pocl()
    machine.env["POCL_DEVICES"] = "none"
    assert "pocl also lists cpu" in machine.finds("devices-hidden")["evidence"]


def refusing(rig, fault="clCreateContext:error=-2"):
    """The stand-in NVML only tells of a mode; the layer supplies the refusal that goes with it."""
    return "--driver=" + rig.add("gpu", fault, path=OCLGRIND)


def test_prohibited_mode_explains_the_refusal(machine, rig):
    state = machine.stand_in_nvml(mode_cpu=PROHIBITED)
    finding = machine.finds("mode-prohibited", refusing(rig))
    assert "gpu was refused: clCreateContext returned -2" in finding["evidence"]
    assert not (state / "changes").exists()


def test_in_default_mode_a_refusal_is_the_drivers(machine, rig):
    machine.stand_in_nvml()
    machine.finds("kernel-fails", refusing(rig))


def test_a_mode_explains_no_failure_but_a_refusal(machine, rig):
    machine.stand_in_nvml(mode_cpu=EXCLUSIVE)
    report = machine.report(refusing(rig, "clBuildProgram:error"), status=1)
    assert [finding["id"] for finding in report["findings"]] == ["kernel-fails", "mode-exclusive"]


def test_prohibited_mode_explains_a_gpu_that_is_not_listed(machine):
    machine.stand_in_driver(NVIDIA, "nvidia")
    machine.stand_in_nvml(mode_cpu=PROHIBITED)
    machine.env["STAND_IN_DRIVER"] = "empty"
    machine.finds("mode-prohibited")


def test_exclusive_mode_with_no_holder(machine):
    machine.with_oclgrind()
    machine.stand_in_nvml(mode_cpu=EXCLUSIVE)
    evidence = machine.finds("mode-exclusive")["evidence"]
    assert "NVML lists no process" in evidence
    assert "oclgrind got a context and ran the kernel" in evidence


@pytest.mark.parametrize("in_container", [False, True])
def test_the_holder_is_named_only_where_nvmls_ids_are_ours(machine, rig, in_container):
    state = machine.stand_in_nvml(mode_cpu=EXCLUSIVE)
    machine.node("nvidia0", 0o666)
    machine.setup.append(f"sleep 600 </dev/nvidia0 & echo $! >{state}/ghost; trap 'kill $!; wait' EXIT")
    machine.unshare = ["--pid", "--fork", "--mount-proc"] if in_container else []
    evidence = machine.finds("mode-exclusive", refusing(rig))["evidence"]
    assert f"in use by process {int((state / 'ghost').read_text())} " in evidence
    on_host = not in_container and str(Path("/proc/self/ns/pid").readlink()) == "pid:[4026531836]"
    assert ("(sleep, user " in evidence) == on_host


@pytest.mark.parametrize(
    ("library", "node"),
    [(NVIDIA, "nvidiactl"), ("libamdocl64.so", "kfd"), ("libigdrcl.so", "dri/renderD999")],
)
def test_a_node_that_keeps_a_driver_from_its_device(machine, library, node):
    machine.stand_in_driver(library, "gpu")
    machine.node(node, 0o400)
    machine.env["STAND_IN_NODE"] = f"/dev/{node}"
    finding = machine.finds("node-permissions")
    assert f"/dev/{node} (owner" in finding["evidence"]
    assert "mode 0400" in finding["evidence"]


def test_nodes_that_no_driver_needs_are_notes(machine):
    machine.with_oclgrind()
    for node in ("nvidia0", "nvidia-modeset", "kfd", "dri/renderD999", "dri/card0"):
        machine.node(node, 0)
    notes = machine.healthy()["notes"]
    assert [note.split()[0] for note in notes] == ["/dev/dri/renderD999", "/dev/kfd", "/dev/nvidia0"]


def test_a_read_only_home_is_one_finding_for_all_its_caches(machine):
    machine.with_pocl()
    machine.stand_in_driver(NVIDIA, "nvidia")
    machine.home.chmod(0o555)
    finding = machine.finds("cache-unwritable")
    assert (finding["subject"], finding["drivers"]) == (str(machine.home), ["nvidia", "pocl"])
    assert "pocl works with another cache; with this one, clGetDeviceIDs returned -1" in finding["evidence"]
    assert "POCL_CACHE_DIR" in finding["remedy"]
    assert "CUDA_CACHE_PATH" in finding["remedy"]


@pytest.mark.parametrize(
    ("spoil", "evidence"),
    [
        ("mkdir -m 555 $POCL_CACHE_DIR/AB", "holds 1 folder that cannot be written"),
        ("mount -t tmpfs -o noexec none $POCL_CACHE_DIR", "noexec"),
        ("mount -t tmpfs -o nr_inodes=1 none $POCL_CACHE_DIR", "No space left"),
    ],
)
def test_other_ways_for_a_cache_to_be_unusable(machine, spoil, evidence):
    machine.stand_in_driver("libpocl-stand-in.so", "pocl")
    machine.env["POCL_CACHE_DIR"] = machine.folder("cache")
    machine.setup.append(spoil)
    assert evidence in machine.finds("cache-unwritable")["evidence"]


def test_an_empty_cache_variable_is_not_an_unset_one(machine):
    machine.with_pocl()
    machine.env["POCL_CACHE_DIR"] = ""
    finding = machine.finds("cache-unwritable")
    assert finding["subject"] == "POCL_CACHE_DIR"
    assert "pocl works with another cache; with this one, " in finding["evidence"]
    assert "unset POCL_CACHE_DIR" in finding["remedy"]


def test_a_cache_whose_name_no_folder_can_have(machine):
    machine.stand_in_driver("libpocl-stand-in.so", "pocl")
    machine.env["POCL_CACHE_DIR"] = machine.home / ("x" * 300)
    assert "File name too long" in machine.finds("cache-unwritable")["evidence"]


def test_a_temporary_folder_that_pocl_cannot_use_is_not_pocls_fault(machine):
    machine.with_pocl()
    machine.setup.append("mount -t tmpfs -o noexec none $TMPDIR")
    report = machine.report(status=3)
    assert report["findings"] == []
    assert "set TMPDIR" in report["unchecked"][0]


def test_a_temporary_folder_that_runs_out_is_not_pocls_fault(machine):
    machine.with_pocl()
    machine.setup.append("mount -t tmpfs -o size=600k none $TMPDIR")
    report = machine.report(status=3)
    assert report["findings"] == []
    for part in ("KiB free", "driver pocl cannot build", "set TMPDIR"):
        assert part in report["unchecked"][0]


def test_a_small_temporary_folder_casts_doubt_only_on_failures(machine):
    machine.with_oclgrind()
    machine.setup.append("mount -t tmpfs -o nr_inodes=200 none $TMPDIR")
    machine.healthy()
    machine.stand_in_driver("libbad.so", "bad")
    machine.env["STAND_IN_DRIVER"] = "empty"
    assert "has room for only" in machine.report(status=3)["unchecked"][0]


def install_magick(machine, features):
    """Answers as Debian's does."""
    program = machine.bin / "magick"
    program.write_text(
        "#!/bin/sh\n"
        "echo 'Version: ImageMagick 6.9.11-60 Q16 x86_64 2021-01-25 https://imagemagick.org'\n"
        f"echo 'Features: Cipher DPC Modules {features}OpenMP(4.5) '\n"
    )
    program.chmod(0o755)


@pytest.mark.parametrize(
    ("features", "expected"), [("", "magick-without-opencl"), ("OpenCL ", "magick-without-loader")]
)
def test_imagemagick_on_the_processor_is_a_fault_only_if_opencl_is_asked_for(machine, features, expected):
    machine.with_oclgrind()
    install_magick(machine, features)
    machine.absent.append("libOpenCL.so")
    assert "ImageMagick 6.9.11-60" in machine.healthy()["notes"][0]
    machine.env["MAGICK_OCL_DEVICE"] = "GPU"
    machine.finds(expected)


def test_imagemagick_with_opencl(machine):
    machine.with_oclgrind()
    install_magick(machine, "OpenCL ")
    machine.env["MAGICK_OCL_DEVICE"] = "GPU"
    assert machine.healthy()["notes"] == []


def test_clrigs_own_imagemagick_without_opencl(machine):
    if not (FIXTURES / "magick-without-opencl").exists():
        missing("Magick++")
    copy = machine.folder("copy")
    for part in ("bin", "libexec"):
        shutil.copytree(BUILD / part, copy / part)
    shutil.copy(FIXTURES / "magick-without-opencl", copy / "libexec/clrig/clrig-worker-magick")
    machine.clrig = copy / "bin/clrig"
    machine.with_oclgrind()
    machine.env["MAGICK_OCL_DEVICE"] = "true"
    assert "ci/imagemagick" in machine.finds("magick-without-opencl")["remedy"]
