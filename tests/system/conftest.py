import os
import re
from pathlib import Path

import pytest

pytest.register_assert_rewrite("rig", "testbed")

from rig import BUILD, SANITIZED, Rig  # noqa: E402 - so that its assertions are rewritten


@pytest.fixture
def rig(tmp_path):
    """Whatever a test does, clrig must leave no process and no scratch file behind."""
    made = Rig(tmp_path, BUILD / "tests/kernel-cache")
    yield made
    assert made.processes() == {}
    assert list(made.scratch.glob("clrig-*")) == []


@pytest.fixture(scope="session", autouse=True)
def _no_sanitizer_reports(tmp_path_factory):
    """A worker that a sanitizer stops is recorded as a crash, which a test may have been expecting."""
    yield
    if not SANITIZED:
        return
    report = re.compile(rb"ERROR: AddressSanitizer|: runtime error: ")
    records = [
        Path(folder, name)
        for folder, _, names in os.walk(tmp_path_factory.getbasetemp())
        for name in names
        if name == "trials.jsonl" or "/evidence/" in folder
    ]
    assert [path for path in records if path.is_file() and report.search(path.read_bytes())] == []
