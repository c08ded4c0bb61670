"""Made-up runs of a fleet, in lines shaped like those of `contention` on an H100. No figure is measured."""

import hashlib
import json
import random
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SAMPLE = Path(__file__).parents[2] / "tests/stored/h100-a"
VERSIONS = {"old": "570.172.08", "new": "580.178.04"}
HANG = {
    "phase": "measure",
    "call": "clFinish",
    "message": "no progress for 20 s in clFinish",
    "output": "",
    "signature": "hang:work:clFinish",
}


@dataclass(frozen=True)
class Fleet:
    """Each node has 200 trials by default. Mappings are by a node's number."""

    nodes: int
    processes: tuple[int, ...] = (1, 2, 3, 4, 8)
    workloads: tuple[str, ...] = ("fma", "stream")
    trials: int = 10
    node_spread: float = 0.02
    trial_noise: float = 0.03
    failure_rate: float = 0.002
    new_speed: float = 1.0
    speeds: Mapping[int, float] = field(default_factory=dict)
    failure_rates: Mapping[int, float] = field(default_factory=dict)

    @property
    def cases(self) -> list[Json]:
        shared = {"placement": "one", "seconds": 1}
        return [
            {"scenario": "contention", "axes": {"workload": workload, "processes": count, **shared}}
            for workload in self.workloads
            for count in self.processes
        ]


def host_name(number: int) -> str:
    return f"node{number:04}"


def _sample_trial() -> Json:
    trial: Json = json.loads((SAMPLE / "trials.jsonl").read_text().splitlines()[0])
    return trial


def _sitting(host: str, device: str, sample: Json) -> Json:
    (real,) = sample["drivers"]
    drivers = [
        real
        | {"name": name, "version": version}
        | {key: [real[key][0] | {"id": device}] for key in ("devices", "gpus")}
        for name, version in VERSIONS.items()
    ]
    return sample | {"host": sample["host"] | {"name": host}, "drivers": drivers}


def _templates(cell: Json, host: str, sample: Json, clock_mhz: int) -> tuple[str, str]:
    """The lines of a pass and of a failure, with marks for what differs between trials."""
    count, device = cell["axes"]["processes"], sample["device"] | {"id": cell["devices"][0]}
    metrics = sample["metrics"] | {"throughput": "@T", "latency_p99_ms": "@L"}
    telemetry = sample["devices"][0]["telemetry"] | {"clock_mhz": clock_mhz}
    if clock_mhz < sample["devices"][0]["telemetry"]["clock_mhz"]:
        telemetry["throttle_reasons"] = ["thermal"]
    process = sample["processes"][0] | {"device": device["id"]}
    passed = sample | {
        "id": f"{cell['id']}-@N",
        "axes": cell["axes"],
        "trial": "@N",
        "host": host,
        "driver": {"name": cell["driver"], "version": VERSIONS[cell["driver"]]},
        "device": device,
        "devices": [device | {"metrics": metrics, "telemetry": telemetry}],
        "metrics": metrics,
        "processes": [process] * count,
    }
    failed = passed | {
        "devices": [device],
        "outcome": "hang",
        "metrics": {},
        "failure": HANG,
        "processes": [process | {"outcome": "hang", "metrics": {}, "signature": HANG["signature"]}] * count,
    }
    return json.dumps(passed, separators=(",", ":")), json.dumps(failed, separators=(",", ":"))


def _lines(fleet: Fleet, number: int, cells: list[Json], dice: random.Random) -> Iterator[str]:
    sample = _sample_trial()
    planted = fleet.speeds.get(number, 1)
    speed = planted * dice.lognormvariate(0, fleet.node_spread)
    templates = [_templates(cell, host_name(number), sample, round(1980 * planted)) for cell in cells]
    for trial in range(fleet.trials):
        for cell, (passed, failed) in zip(cells, templates, strict=True):
            count = cell["axes"]["processes"]
            rate = 2500 / count**0.1 * speed * (fleet.new_speed if cell["driver"] == "new" else 1)
            throughput = rate * dice.lognormvariate(0, fleet.trial_noise)
            latency = 1100 * count / rate * dice.lognormvariate(0, 2 * fleet.trial_noise)
            line = failed if dice.random() < fleet.failure_rates.get(number, fleet.failure_rate) else passed
            line = line.replace('"@T"', repr(throughput), 2).replace('"@L"', repr(latency), 2)
            yield line.replace('"@N"', str(trial), 1).replace("@N", str(trial), 1) + "\n"


def write_parts(fleet: Fleet, folder: Path) -> list[Path]:
    """A run for each node. A node's trials do not depend on how many others there are."""
    sample = json.loads((SAMPLE / "run.json").read_text())
    plan = sample["plan"] | {"drivers": list(VERSIONS), "trials": fleet.trials, "cases": fleet.cases}
    parts = []
    for number in range(fleet.nodes):
        dice = random.Random(number)
        host, device = host_name(number), f"GPU-{uuid.UUID(int=dice.getrandbits(128))}"
        cells = [
            {"id": hashlib.sha256(f"{host}{driver}{case}".encode()).hexdigest()[:16]}
            | case
            | {"driver": driver, "devices": [device]}
            for case in fleet.cases
            for driver in VERSIONS
        ]
        sittings = [_sitting(host, device, sample["sittings"][0])]
        part = folder / host
        part.mkdir(parents=True)
        manifest = sample | {"plan": plan, "cells": cells, "sittings": sittings}
        (part / "run.json").write_text(json.dumps(manifest, indent=2))
        with (part / "trials.jsonl").open("w") as journal:
            journal.writelines(_lines(fleet, number, cells, dice))
        parts.append(part)
    return parts


def write_whole(parts: list[Path], folder: Path) -> Path:
    """The parts as one run, without clrig's help."""
    folder.mkdir(parents=True)
    manifests = [json.loads((part / "run.json").read_text()) for part in parts]
    joined = {key: [item for one in manifests for item in one[key]] for key in ("cells", "sittings")}
    (folder / "run.json").write_text(json.dumps(manifests[0] | joined, indent=2))
    with (folder / "trials.jsonl").open("wb") as journal:
        for part in parts:
            journal.write((part / "trials.jsonl").read_bytes())
    return folder
