"""NVML through a stand-in for its library, and sysfs through made-up folders."""

import shlex

import pytest

from machine import AS_ROOT, has_namespaces
from rig import FIXTURES, missing, store_trials

IDENTITY = FIXTURES / "libgpu-identity-layer.so"


def measured(rig, **options):
    run = rig.contention(rig.add("a"), processes=2, seconds=0.3, **options)
    return run, run.trial["devices"][0]["telemetry"]


def test_without_nvml_there_is_no_telemetry(rig):
    run, telemetry = measured(rig)
    assert telemetry is None
    assert "device_memory_mib" not in run.trial["metrics"]


@pytest.mark.parametrize(("offset", "source"), [(0, "per-process"), (5_000_000, "growth")])
def test_our_own_workers_are_no_strangers_even_under_the_hosts_ids(rig, offset, source):
    rig.stand_in_nvml(pid_offset=offset, mode_cpu=3)
    run, telemetry = measured(rig)
    assert (telemetry["other_users"], telemetry["memory_source"]) == (0, source)
    assert (telemetry["clock_mhz"], telemetry["memory_clock_mhz"], telemetry["power_w"]) == (
        1410,
        2619,
        123.5,
    )
    assert telemetry["temperature_c"] is None
    assert run.trial["metrics"]["device_memory_mib"] == 500
    assert run.trial["warnings"] == []
    assert run.manifest["sittings"][0]["drivers"][0]["gpus"][0]["compute_mode"] == "exclusive"


def test_strangers_and_throttling_are_pointed_out(rig):
    rig.stand_in_nvml(pid_offset=5_000_000, strangers=1, throttle=0x25)
    run, telemetry = measured(rig)
    assert telemetry["other_users"] == 1
    assert telemetry["throttle_reasons"] == ["idle", "power-cap", "software-thermal"]
    assert "device_memory_mib" not in run.trial["metrics"]
    assert "other processes were using cpu" in run.stdout
    assert "throttled: power-cap" in run.stdout


@pytest.mark.parametrize("fault", ["crash_at_start", "hang_under_load"])
def test_a_broken_nvml_costs_only_the_telemetry(rig, fault):
    rig.stand_in_nvml(**{fault: 1})
    run, telemetry = measured(rig, flags=["--hang-after=1"])
    assert (run.trial["outcome"], telemetry) == ("pass", None)
    assert [warning for warning in run.trial["warnings"] if warning.startswith("NVML failed")]


def test_energy_comes_from_the_counter_and_is_judged(rig):
    rig.stand_in_nvml(watts=300)
    run = rig.contention(rig.add("a"), seconds=1.5)
    metrics = run.trial["metrics"]
    assert metrics["watts"] == pytest.approx(300, rel=0.06)
    assert metrics["joules_per_step"] == pytest.approx(metrics["watts"] / metrics["throughput"])

    (option,) = rig.json("size", run.path, "--demand=1e7", "--price=cpu=2", "--price=kWh=0.5")["options"]
    assert option["kilowatts"] == pytest.approx(option["devices_serving"] * metrics["watts"] / 1000)
    assert option["cost_per_hour"] == pytest.approx(2 * option["devices_needed"] + 0.5 * option["kilowatts"])

    pair = rig.contention("a", rig.add("b"), trials=8, status=(0, 1, 4))
    trials = pair.trials
    for trial in trials:
        trial["metrics"]["joules_per_step"] = (2 if trial["driver"]["name"] == "b" else 1) + trial[
            "trial"
        ] / 1000
    store_trials(pair.path, trials)
    rows = rig.json("compare", pair.path, status=1)["comparisons"]
    assert [row["verdict"] for row in rows if row["metric"] == "joules_per_step"] == ["worse"]


@pytest.mark.parametrize("state", [{"watts": 0}, {"watts": 300, "strangers": 1}, {"watts": 300, "mig": 1}])
def test_energy_that_cannot_be_read_or_is_not_ours_alone_is_absent(rig, state):
    rig.stand_in_nvml(**state)
    assert not {"watts", "joules_per_step"} & set(rig.contention(rig.add("a"), seconds=0.8).trial["metrics"])


def test_a_run_with_sharing_set_up_is_compared_with_one_without(rig):
    def run_on(name, uuid):
        driver = rig.add(
            f"d{uuid}", OPENCL_LAYERS=IDENTITY, GPU_NAME=name, GPU_VENDOR_ID="0x10de", GPU_UUID=uuid
        )
        return rig.contention(driver)

    rig.stand_in_nvml()
    rig.env["CUDA_MPS_PIPE_DIRECTORY"] = str(rig.folder)
    plain = run_on("NVIDIA H100", 1)
    rig.stand_in_nvml(mig=1, mps=1, strangers=1)
    rig.env["SLURM_SHARDS_ON_NODE"] = "1"
    shared = run_on("NVIDIA H100 MIG 1g.10gb", 2)
    # The MPS server is no stranger.
    assert shared.trial["devices"][0]["telemetry"]["other_users"] == 0
    text = rig("compare", plain.path, shared.path, status=(0, 1, 4)).stdout
    for change in (
        "MPS, from none to server running",
        "MIG, from none to 1g.10gb",
        "time-slicing, from none to Slurm shards",
    ):
        assert change in " ".join(text.split())
    options = rig.json("size", plain.path, shared.path, "--demand=1")["options"]
    assert {option["gpu_sharing"] for option in options} == {None, "MPS and MIG 1g.10gb and Slurm shards"}

    rig.stand_in_nvml(mig=0, mps=0, strangers=0, virtualization=2)
    (rig.folder / "control").touch()
    (gpu,) = rig.contention("d1").manifest["sittings"][0]["drivers"][0]["gpus"]
    assert (gpu["mps"], gpu["mig"], gpu["time_slicing"]) == ("control socket present", None, "vGPU")


def test_an_amd_gpu_has_telemetry_and_energy_from_sysfs(rig):
    if not has_namespaces():
        missing("user namespaces")
    device = rig.folder / "bus/pci/devices/0000:e3:00.0"
    (device / "hwmon/hwmon4").mkdir(parents=True)
    (device / "driver").symlink_to("../../drivers/amdgpu")
    files = {
        "hwmon/hwmon4/name": "amdgpu",
        "hwmon/hwmon4/power1_average": 211_000_000,
        "gpu_busy_percent": 97,
    }
    for name, value in files.items():
        (device / name).write_text(f"{value}\n")
    radeon = rig.add("radeon", OPENCL_LAYERS=IDENTITY, GPU_NAME="gfx1030", GPU_TOPOLOGY_BUS="0xe3")
    mount = f'mount --bind {shlex.quote(str(rig.folder / "bus"))} /sys/bus && exec "$@"'
    rig.program = [*AS_ROOT, "sh", "-c", mount, "sh", *rig.program]
    trial = rig.contention(radeon, seconds=0.8).trial
    assert trial["metrics"]["watts"] == pytest.approx(211)
    telemetry = trial["devices"][0]["telemetry"]
    assert (telemetry["utilization_percent"], telemetry["temperature_c"]) == (97, None)
