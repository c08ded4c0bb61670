"""Made-up runs of any size and shape, for `report` and `compare` to be tried on. No figure is measured."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from made_up_fleet import SAMPLE, VERSIONS, Json, host_name

MODEL = "Made-up GPU"
MOST_PROCESSES = {"name": "max_processes", "unit": "", "better": "higher", "help": "", "judged": True}
EVIDENCE = "evidence/000000"
LONG_STACKS = "".join(f"#{depth} frame<{depth}> at libdriver.so+0x{depth:06x}\n" for depth in range(2000))
# What swells most when it is escaped.
MARKUP = "\"'&\x01" * 600


def trial(
    driver: str, throughput: float | None, processes: int = 1, seconds: int = 1, **changes: Any
) -> Json:
    """With no throughput, one that hung."""
    device = {"id": "GPU-0", "model": MODEL}
    line = {
        "scenario": "contention",
        "axes": {"workload": "fma", "processes": processes, "seconds": seconds, "placement": "one"},
        "host": "node",
        "started": "2026-01-05T09:30:00Z",
        "duration_s": 1,
        "workload_version": 1,
        "driver": {"name": driver, "version": VERSIONS.get(driver, "1.0")},
        "device": device,
        "outcome": "pass",
        "emulated": False,
    }
    if throughput is None:
        return line | failed("hang:work:clFinish") | changes
    metrics = {"throughput": throughput, "latency_p99_ms": 1100 * processes / throughput}
    return line | {"metrics": metrics} | changes


def failed(signature: str, message: str = "no progress") -> Json:
    """The fields of a trial that did not pass. A signature begins with the outcome."""
    failure = {"phase": "measure", "message": message, "output": "", "signature": signature}
    return {"outcome": signature.partition(":")[0], "failure": failure, "metrics": {}}


def _sitting(sample: Json, host: str, drivers: dict[str, Json]) -> Json:
    (real,) = sample["drivers"]
    records = [
        real
        | line["driver"]
        | {"emulated": line["emulated"], "devices": [real["devices"][0] | line["device"]], "gpus": []}
        for line in drivers.values()
    ]
    return sample | {"host": sample["host"] | {"name": host}, "drivers": records}


def write_run(folder: Path, trials: Iterable[Json], stacks: bytes = b"", /, **plan: Any) -> Path:
    """Exactly those trials, which is all unless `plan` asks for more. The first driver is the baseline."""
    folder.mkdir(parents=True)
    cells: dict[str, Json] = {}
    counts: dict[str, int] = {}
    hosts: dict[str, dict[str, Json]] = {}
    with (folder / "trials.jsonl").open("w") as journal:
        for line in trials:
            name = line["driver"]["name"]
            cell = {"scenario": line["scenario"], "axes": line["axes"], "driver": name}
            key = f"{cell} {line['host']} {line['device']}"
            cell = cells.setdefault(
                key, cell | {"id": f"{len(cells):016x}", "devices": [line["device"]["id"]]}
            )
            number = counts.get(key, 0)
            counts[key] = number + 1
            hosts.setdefault(line["host"], {}).setdefault(name, line)
            journal.write(json.dumps(line | {"id": f"{cell['id']}-{number}", "trial": number}) + "\n")
    sample = json.loads((SAMPLE / "run.json").read_text())
    drivers = list(dict.fromkeys(name for own in hosts.values() for name in own))
    manifest = sample | {
        "plan": sample["plan"] | {"drivers": drivers, "trials": min(counts.values()), "cases": []} | plan,
        "metrics": [*sample["metrics"], MOST_PROCESSES],
        "cells": list(cells.values()),
        "sittings": [_sitting(sample["sittings"][0], host, own) for host, own in hosts.items()],
    }
    (folder / "run.json").write_text(json.dumps(manifest))
    if stacks:
        (folder / EVIDENCE).mkdir(parents=True)
        (folder / EVIDENCE / "stacks.txt").write_bytes(stacks)
    return folder


def _cases(trials: int, each: int) -> Iterator[Json]:
    """Two drivers, with `each` trials a cell. In the last case alone, the new one is ten times slower."""
    dice, cases = random.Random(1), trials // (2 * each)
    for case in range(cases):
        for driver in VERSIONS:
            speed = 100 if driver == "new" and case == cases - 1 else 1000
            for _ in range(each):
                yield trial(driver, speed * dice.lognormvariate(0, 0.01), 2 ** (case % 4), 1 + case // 4)


def few_cells(trials: int) -> Iterator[Json]:
    return _cases(trials, trials // 4)


def many_cells(trials: int) -> Iterator[Json]:
    return _cases(trials, 5)


def many_signatures(trials: int) -> Iterator[Json]:
    """A tenth of the trials crash, each in a way of its own, with long stacks."""
    for number, line in enumerate(_cases(trials, 50)):
        crash = failed(f"crash:work:SIGABRT:{number:08x}") | {"evidence": EVIDENCE}
        yield line | crash if number % 10 == 0 else line


def many_hosts(trials: int) -> Iterator[Json]:
    dice = random.Random(1)
    for number in range(trials // 20):
        own = dice.lognormvariate(0, 0.02) * (0.5 if number % 20 == 0 else 1)
        for line in _cases(20, 5):
            metrics = {
                name: value * own * dice.lognormvariate(0, 0.01) for name, value in line["metrics"].items()
            }
            yield line | {"host": host_name(number), "metrics": metrics}


def much_markup(trials: int) -> Iterator[Json]:
    """Each cell has long warnings that swell on a page."""
    for number, line in enumerate(_cases(trials, 10)):
        yield line | {"warnings": [f"{number} {MARKUP}"]} if number % 5 == 0 else line


SHAPES: dict[str, Callable[[int], Iterator[Json]]] = {
    "4 cells": few_cells,
    "5 trials a cell": many_cells,
    "a signature for each 10 trials": many_signatures,
    "a host for each 20 trials": many_hosts,
    "3 kB of markup for each 5 trials": much_markup,
}
