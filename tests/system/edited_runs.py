"""Runs whose figures a test chooses, made from the records of a real one."""

import copy
import itertools
import json
import random

from rig import STORED, store_trials, trials_in

REAL = min((STORED / "baselines").glob("*/*/*"))
USUAL = {
    "throughput": 1000,
    "latency_p99_ms": 1,
    "latency_max_ms": 20,
    "fairness": 0.98,
    "startup_s": 1,
    "host_memory_mib": 200,
}
FAILURE = {"phase": "verify", "message": "made up", "output": ""}


def edited_run(folder, drivers, *, cells=1, trials=10, noise=0.01, change=lambda *_: {}):
    """`change` gives a trial's metrics where they are not the usual ones, or else an outcome."""
    noises = random.Random(folder.name)
    manifest, record = json.loads((REAL / "run.json").read_text()), trials_in(REAL)[0]
    manifest["plan"] |= {"drivers": list(drivers), "trials": trials}
    (first,) = manifest["cells"]
    manifest["cells"], records = [], []
    for driver, cell in itertools.product(drivers, range(cells)):
        axes = first["axes"] | {"processes": cell + 1}
        manifest["cells"].append(first | {"id": f"{driver}{cell}", "driver": driver, "axes": axes})
        for number in range(trials):
            trial = copy.deepcopy(record) | {"id": f"{driver}{cell}-{number}", "trial": number, "axes": axes}
            trial["driver"]["name"] = driver
            changed = change(driver, cell, number)
            if isinstance(changed, str):
                trial |= {"outcome": changed, "metrics": {}, "failure": FAILURE | {"signature": changed}}
            else:
                metrics = USUAL | changed
                trial["metrics"] = {name: metrics[name] * noises.lognormvariate(0, noise) for name in metrics}
            records.append(trial)
    folder.mkdir()
    (folder / "run.json").write_text(json.dumps(manifest))
    store_trials(folder, records)
    return folder


def keep_only_figures(run):
    """Leaves a program's own figure, and not its real times, which depend on what else this machine does."""
    trials = trials_in(run)
    for trial in trials:
        trial["metrics"] = {name: value for name, value in trial["metrics"].items() if "items" in name}
    store_trials(run, trials)
