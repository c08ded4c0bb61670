"""`clrig diff` on real faults of conda-forge's pocl, and on real programs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rig import BUILD, conda_pocl, missing, oclgrind, openmm_prefix
from traces import QUICK, Trace, program, run_reproducer

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.fixture
def rig(rig):
    for version in ("6.0", "7.1"):
        rig("drivers", "add", version, conda_pocl(version))
    rig("drivers", "add", "debian", "/etc/OpenCL/vendors/pocl.icd")
    return rig


def diff(rig, good, bad, command, flags=QUICK, status=1):
    return rig.json(
        "diff", f"--driver={good}", f"--driver={bad}", *flags, "--out=out", status=status, program=command
    )


def status_under(rig, version, reproducer):
    return run_reproducer(rig, reproducer, OCL_ICD_VENDORS=f"{conda_pocl(version)}/etc/OpenCL/vendors")


@pytest.fixture
def fft():
    home = BUILD / "tests/pyvkfft"
    if not list(home.glob("lib/*/site-packages/pyvkfft")):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run(
            [home / "bin/pip", "install", "-q", "numpy", "pyopencl==2026.1.1", "pyvkfft==2025.1.1"],
            check=True,
        )
    return [home / "bin/python", *program("fft")[1:]]


def test_pyvkffts_kernel_is_named_and_reduced(rig, fft):
    oclgrind()
    shutil.which("cvise") or missing("cvise")
    (finding,) = diff(rig, "6.0", "7.1", fft, flags=[*QUICK, "--reduce"])["findings"]
    assert (finding["kind"], finding["kernel"]) == ("wrong-result", "VkFFT_main")
    assert [status_under(rig, version, finding["reproducer"]) for version in ("6.0", "7.1")] == [0, 1]
    assert int(re.search(r"C-Vise reduced the source from \d+ to (\d+)", " ".join(finding["notes"]))[1]) < 60


def test_a_run_no_longer_passes_pyvkfft(rig, fft):
    assert "wrong-result:kernel:VkFFT_main" in rig.run("program", "6.0", "7.1", program=fft, status=1).stdout


@pytest.mark.parametrize(
    ("fault", "good", "bad", "kind"),
    [
        ("barriers", "6.0", "7.1", "wrong-result"),
        ("name", "7.1", "6.0", "crash"),
        ("quotes", "6.0", "debian", "api-error"),
    ],
)
def test_a_real_fault_gets_its_kind_and_a_reproducer(rig, fault, good, bad, kind):
    (finding,) = diff(rig, good, bad, program("pocl_faults", fault))["findings"]
    assert finding["kind"] == kind
    assert status_under(rig, good, finding["reproducer"]) == 0
    reproducer = finding["reproducer"]
    assert (run_reproducer(rig, reproducer) if bad == "debian" else status_under(rig, bad, reproducer)) != 0


def test_fma_is_the_kernel_that_7_1_slows_the_most(rig):
    findings = diff(
        rig, "6.0", "7.1", program("pocl_faults", "fma", ROOT / "kernels"), flags=["--no-report"]
    )["findings"]
    slower = {one["kernel"]: one["ratio"] for one in findings if one["kind"] == "slower"}
    assert max(slower, key=slower.get) == "fma_chains"


def test_a_fault_planted_in_one_launch_of_openmm_is_traced_to_it(rig):
    rig.add("good")
    rig.add("planted", "clEnqueueNDRangeKernel:corrupt:nth=201")
    water = [openmm_prefix() / "bin/python", ROOT / "examples/command/water.py", 10]
    (finding,) = diff(rig, "good", "planted", water)["findings"]
    assert finding["launch"] == 200
    assert finding["kernel"] == Trace(rig.folder / "out/program.trace").launches()[200]["kernel"]
