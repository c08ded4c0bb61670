"""Runs the real clrig as a user would, in folders of the test's own."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("CLRIG_BUILD", Path(__file__).parents[2] / "build"))
FIXTURES = BUILD / "tests/fixtures"
# Runs and a bundle as clrig stored them. They must open in every later release.
STORED = Path(__file__).parents[1] / "stored"
POCL = Path("/etc/OpenCL/vendors/pocl.icd")
# What pocl calls its driver for the processor changed in version 4.
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread" if "libpocl.so.2.10" in POCL.read_text() else "cpu cpu"}
SANITIZED = "CLRIG_SANITIZE:BOOL=ON" in "".join(path.read_text() for path in BUILD.glob("CMakeCache.txt"))
# The sanitizers' own status, 1, would pass for a finding.
UBSAN_OPTIONS = "exitcode=99:print_stacktrace=1"
# Drivers leak, their crashes must reach clrig as they are, and their compilers crawl if each allocation's
# stack is kept.
ASAN_OPTIONS = (
    "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:verify_asan_link_order=0:use_sigaltstack=0"
    ":malloc_context_size=0:quarantine_size_mb=32:exitcode=99"
)
# Of a comparison of a few real trials, whose times may look far apart on a busy machine.
NO_FINDING = (0, 4)
# Metrics that a trial has only where a GPU's or the processor's sensors can be read.
FROM_TELEMETRY = {"device_memory_mib", "watts", "joules_per_step"}
# What makes a stored trial one that gave a wrong result.
WRONG_RESULT = {
    "outcome": "wrong-result",
    "metrics": {},
    "failure": {"phase": "verify", "message": "", "output": "", "signature": "wrong-result:work"},
}


needs_real_heap = pytest.mark.skipif(
    SANITIZED,
    reason="AddressSanitizer's allocator gives no figures for the heap, and keeps what is freed",
)


def missing(what):
    """Skips a test on a developer's machine. In CI a missing driver or tool is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def conda_program():
    return next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None) or missing(
        "micromamba, mamba or conda"
    )


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def result_of(process, status):
    """Waits for the process, which must exit with that status, or with one of a tuple."""
    with process:
        try:
            stdout, stderr = process.communicate(timeout=600)
        finally:
            process.kill()
    assert process.returncode in (status if isinstance(status, tuple) else (status,)), stdout + stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def signature(trial):
    return trial["failure"] and trial["failure"]["signature"]


def trials_in(folder):
    return [json.loads(line) for line in (folder / "trials.jsonl").read_text().splitlines()]


def store_trials(folder, trials):
    (folder / "trials.jsonl").write_text("".join(json.dumps(trial) + "\n" for trial in trials))


def expecting(rig, signature):
    """A file for --expect that names one signature."""
    known = rig.folder / "known.toml"
    known.write_text(f'[[expect]]\nsignature = "{signature}"\nversion = "*"\nreason = "reported"\n')
    return known


@dataclass
class Run:
    path: Path
    stdout: str
    stderr: str

    @property
    def trials(self):
        return trials_in(self.path)

    @property
    def trial(self):
        (only,) = self.trials
        return only

    @property
    def manifest(self):
        return json.loads((self.path / "run.json").read_text())

    def of(self, driver):
        return [trial for trial in self.trials if trial["driver"]["name"] == driver]

    def evidence(self, trial, name):
        return (self.path / trial["evidence"] / name).read_text(errors="replace")


class Rig:
    def __init__(self, folder, kernel_cache):
        self.folder = folder
        self.kernel_cache = kernel_cache
        self.program = [BUILD / "bin/clrig"]
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        steering = ("POCL_", "OCL_ICD_", "OPENCL_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
        self.env |= {
            "XDG_CONFIG_HOME": str(folder / "config"),
            "XDG_DATA_HOME": str(folder / "data"),
            "TMPDIR": str(self.scratch),
            # Tests run side by side on one processor.
            "CLRIG_DEVICE_LOCKS": str(folder),
            # Only so that a test never runs on a developer's GPU.
            "OCL_ICD_VENDORS": str(POCL),
            "CUDA_VISIBLE_DEVICES": "",
            "ASAN_OPTIONS": ASAN_OPTIONS,
            "UBSAN_OPTIONS": UBSAN_OPTIONS,
        }
        self.runs = 0

    def start(self, *arguments, **options):
        command = [*map(str, self.program), *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **options)

    def __call__(self, *arguments, status=0):
        return result_of(self.start(*arguments), status)

    def json(self, *arguments, status=0, program=()):
        return json.loads(
            self(*arguments, "--json", *(["--", *program] if program else []), status=status).stdout
        )

    def add(self, name, *inject, path=POCL, **env):
        """Adds the system's pocl under a name. Sharing one kernel cache saves each test a second."""
        env = {"POCL_CACHE_DIR": self.kernel_cache, **env}
        flags = [f"--env={key}={value}" for key, value in env.items()]
        self("drivers", "add", name, path, *flags, *(f"--inject={fault}" for fault in inject))
        return name

    def run(self, what, *drivers, flags=(), trials=1, status=0, report=False, program=(), **axes):
        """Keywords set axes; a list is a sweep."""
        self.runs += 1
        out = self.folder / f"run-{self.runs}"
        arguments = [f"--driver={driver}" for driver in drivers]
        for axis, values in axes.items():
            listed = values if isinstance(values, list) else [values]
            arguments.append(f"--set={axis}={','.join(map(str, listed))}")
        arguments += [f"--trials={trials}", f"--out={out}", *flags, *([] if report else ["--no-report"])]
        if status == 0 and len(drivers) > 1:
            status = NO_FINDING
        result = self("run", what, *arguments, *(["--", *program] if program else []), status=status)
        return Run(out, result.stdout, result.stderr)

    def by_driver(self, what, *drivers, **options):
        """The one trial of each."""
        run = self.run(what, *drivers, **options)
        return {trial["driver"]["name"]: trial for trial in run.trials}

    def contention(self, *drivers, **options):
        return self.run("contention", *drivers, **{"workload": "launch", "seconds": 0.05, **options})

    def processes(self):
        """The name of each living process that this rig started, by id, however distant a descendant."""
        mark = f"TMPDIR={self.scratch}".encode()
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes().split(b"\0"):
                    program = (entry / "cmdline").read_bytes().partition(b"\0")[0]
                    found[int(entry.name)] = Path(os.fsdecode(program)).name
        return found

    def use_a_copy(self):
        """From now on runs a copy of clrig, which the test may change. Returns the folder of its workers."""
        for folder in ("bin", "libexec", "share"):
            shutil.copytree(BUILD / folder, self.folder / "copy" / folder)
        self.program = [self.folder / "copy/bin/clrig"]
        return self.folder / "copy/libexec/clrig"

    def stand_in_nvml(self, **state):
        """Makes NVML the stand-in, which takes pocl's devices for GPUs. Returns its state's folder."""
        folder = self.folder / "nvml"
        folder.mkdir(exist_ok=True)
        for name, value in state.items():
            (folder / name.replace("_", "-")).write_text(str(value))
        self.env |= {"STAND_IN_NVML": str(folder), "LD_LIBRARY_PATH": str(FIXTURES)}
        return folder


def conda_pocl(version):
    """The prefix of conda-forge's pocl, installed by clrig once for all tests."""
    home = BUILD / "tests/conda"
    prefix = home / f"clrig/drivers/pocl-{version}"
    home.mkdir(exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        conda_program()
        env = os.environ | {"XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home)}
        subprocess.run([BUILD / "bin/clrig", "drivers", "install", f"pocl={version}"], env=env, check=True)
    return prefix


def openmm_prefix():
    prefix = BUILD / "tests/openmm"
    if not list(prefix.glob("conda-meta/openmm-*")):
        where = ["--yes", "--quiet", f"--prefix={prefix}", "--override-channels", "--channel=conda-forge"]
        subprocess.run([conda_program(), "create", *where, "python=3.12", "numpy", "ocl-icd"], check=True)
        # Its dependencies would bring CUDA.
        subprocess.run([conda_program(), "install", *where, "--no-deps", "openmm=8.6.1"], check=True)
    return prefix


def oclgrind():
    """Its driver. Where the distribution has no such package, the test is skipped even in CI."""
    library = next(Path("/usr/lib").glob("oclgrind/liboclgrind-rt-icd.so"), None)
    if library is None:
        packages = Path(__file__).parents[2] / "ci/packages.sh"
        if subprocess.run(["bash", "-c", 'source "$0" && is_left_out oclgrind', packages]).returncode == 0:
            pytest.skip("this test needs oclgrind, which this distribution lacks")
    return library or missing("oclgrind")


def worker(name):
    path = BUILD / f"libexec/clrig/clrig-worker-{name}"
    return path if path.exists() else missing(f"the worker for {name}")


def side_effect(how):
    """A driver's variables, for a layer that misbehaves in that way."""
    return {"OPENCL_LAYERS": FIXTURES / "libside-effects-layer.so", "SIDE_EFFECT": how}


def preload_action(how):
    return {"LD_PRELOAD": FIXTURES / "libworker-preload.so", "PRELOAD_ACTION": how}
