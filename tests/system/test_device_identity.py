"""A GPU keeps its id and its model from one driver, or one release of a driver, to the next."""

import shutil
import subprocess

import pytest

from rig import FIXTURES, POCL, TWO_DEVICES, oclgrind, store_trials

LAYER = FIXTURES / "libgpu-identity-layer.so"
RADEON = "AMD Radeon RX 6800"
MESA = {"GPU_VENDOR_ID": "0x1002", "GPU_UUID": 7, "GPU_BUS": "0xe3"}
UUID = "GPU-07000000-0000-0000-0000-000000000000"


def gpu(rig, name, **answers):
    return rig.add(name, OPENCL_LAYERS=LAYER, **answers)


@pytest.mark.parametrize(
    ("answers", "device"),
    [
        ({"GPU_NAME": f"{RADEON} (navi21, LLVM 15.0.6, DRM 3.49, 6.1.0)", **MESA}, ("0000:e3:00.0", RADEON)),
        (
            {"GPU_NAME": "gfx1030:xnack-", "GPU_BOARD": RADEON, "GPU_TOPOLOGY_BUS": "0xe3"},
            ("0000:e3:00.0", RADEON),
        ),
        (
            {"GPU_NAME": "gfx1036", "GPU_BOARD": "AMD Radeon Graphics"},
            ("gpu", "AMD Radeon Graphics (gfx1036)"),
        ),
        ({"GPU_NAME": "gfx90a:sramecc+", "GPU_BOARD": "", "GPU_UUID": 7, "GPU_BUS": 0}, (UUID, "gfx90a")),
        ({"GPU_NAME": "NVIDIA H100", **MESA, "GPU_VENDOR_ID": "0x10de"}, (UUID, "NVIDIA H100")),
    ],
)
def test_id_and_model(rig, answers, device):
    (driver,) = rig.json("devices", f"--driver={gpu(rig, 'card', **answers)}")["drivers"]
    assert [(one["id"], one["model"], one["name"]) for one in driver["devices"]] == [
        (*device, answers["GPU_NAME"])
    ]


def test_the_layer_finds_a_programs_device_by_the_same_id(rig):
    driver = gpu(rig, "rocm", GPU_NAME="gfx1030", GPU_TOPOLOGY_BUS="0xe3")
    trial = rig.run("contention", driver, seconds=0.05, program=[FIXTURES / "job"]).trial
    assert (trial["outcome"], trial["device"]["id"]) == ("pass", "0000:e3:00.0")


def test_a_stored_run_with_versions_in_its_model_pairs_with_a_new_one(rig):
    driver = gpu(rig, "mesa", GPU_NAME=f"{RADEON} (radeonsi, navi21, ACO, DRM 3.61, 6.12.9)", **MESA)
    new = rig.contention(driver)
    shutil.copytree(new.path, rig.folder / "old")
    trial = new.trial
    for device in (trial["device"], *trial["devices"]):
        device |= {"id": UUID, "model": f"{RADEON} (navi21, LLVM 15.0.6, DRM 3.49, 6.1.0)"}
    store_trials(rig.folder / "old", [trial])
    with rig.start("compare", "old", new.path, "--json") as process:
        assert '"throughput"' in process.communicate()[0]
    assert "LLVM" not in rig("export", "old", "--format=csv").stdout


def test_imagemagick_7_counts_devices_across_platforms(rig):
    vendors = rig.folder / "vendors"
    vendors.mkdir()
    shutil.copy(POCL, vendors)
    (vendors / "oclgrind.icd").write_text(f"{oclgrind()}\n")
    env = rig.env | TWO_DEVICES | {"OCL_ICD_VENDORS": str(vendors), "POCL_CACHE_DIR": str(rig.kernel_cache)}
    printed = subprocess.run(
        [FIXTURES / "magick-indices"], env=env, check=True, capture_output=True, text=True
    )
    assert printed.stdout.split() == ["0", "1", "2"]
