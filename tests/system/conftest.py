import pytest

pytest.register_assert_rewrite("rig", "testbed")

from rig import BUILD, Rig  # noqa: E402 - after the line above, so that its assertions explain themselves


@pytest.fixture
def rig(tmp_path):
    """Whatever a test does, clrig must leave no process and no scratch file behind."""
    made = Rig(tmp_path, BUILD / "tests/kernel-cache")
    yield made
    assert made.processes() == {}
    assert list(made.scratch.glob("clrig-*")) == []
