"""ci/packages.sh, with stand-ins for apt that install nothing."""

import os
import subprocess
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[2] / "ci/packages.sh"


@pytest.mark.parametrize(
    ("policy", "asked", "installed"),
    [
        ("  Candidate: 21.10-1", "ffmpeg oclgrind", ["ffmpeg oclgrind"]),
        ("", "ffmpeg oclgrind", ["ffmpeg"]),
        ("  Candidate: (none)", "oclgrind", []),
    ],
)
def test_oclgrind_is_installed_only_where_apt_has_it(policy, asked, installed):
    script = f"""set -euo pipefail
        source "$0"
        dpkg-query() {{ return 1; }}
        apt-cache() {{ echo "{policy}"; }}
        as_root() {{ echo "$*" >&2; }}
        install_packages {asked}"""
    env = {"PATH": os.environ["PATH"]}
    result = subprocess.run(
        ["bash", "-c", script, PACKAGES], env=env, check=True, capture_output=True, text=True
    )
    lines = result.stderr.splitlines()
    assert [line.partition("recommends ")[2] for line in lines if " install " in line] == installed
