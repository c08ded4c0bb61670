"""ci/check-includes, on a copy of the source with one include planted."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def check(folder):
    return subprocess.run([ROOT / "ci/check-includes", folder], capture_output=True, text=True)


@pytest.fixture
def source(tmp_path):
    for folder in ("harness", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


@pytest.mark.parametrize(
    ("folder", "include", "reason"),
    [
        ("harness/model", '"harness/results/reader.hpp"', "model may not use results"),
        ("harness/model", "<harness/results/reader.hpp>", "model may not use results"),
        ("harness/model", '"../results/reader.hpp"', "write its path from the top folder"),
        ("harness/process", '"harness/model/run.hpp"', "process may not use model"),
        ("harness/analysis/fleet", '"harness/analysis/history/history.hpp"', "may not use analysis/history"),
        ("harness/cli", '"benchmarks/worker/session.hpp"', "cli may not use benchmarks"),
        ("benchmarks/worker", '"harness/model/run.hpp"', "benchmarks may not use model"),
    ],
)
def test_an_upward_or_sideways_include_fails(source, folder, include, reason):
    (source / folder / "planted.cpp").write_text(f"#include {include}\n")
    result = check(source)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(f"{folder}/planted.cpp:1: ")
    assert line.endswith(reason)


def test_only_os_may_test_for_the_system(source):
    (source / "harness/trial/planted.cpp").write_text("#ifdef _WIN32\n#endif\n")
    (line,) = check(source).stderr.splitlines()
    assert line.startswith("harness/trial/planted.cpp:1: only os may")


def test_a_layer_cannot_be_allowed_to_use_a_later_one(source):
    layers = source / "harness/CMakeLists.txt"
    layers.write_text(layers.read_text().replace("stats OPTIMIZED)", "stats USES cli)"))
    assert "stats uses cli, which is not listed above it" in check(source).stderr
