import pytest


def pytest_collection_modifyitems(config, items):
    """Slow tests run only under `-m slow`. They are skipped, since pytest fails a file with no test left."""
    if config.getoption("markexpr") != "slow":
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow; `pytest -m slow` runs it"))
