"""NVML, through a stand-in for its library."""

import pytest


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
