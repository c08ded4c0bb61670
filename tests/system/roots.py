"""Minimal Debian systems in a folder, which share only the host's way to the package mirrors."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from rig import missing

CACHE = Path(os.environ.get("CLRIG_ROOTS") or Path.home() / ".cache/clrig/roots")
USER = 4242
HOME = "/home/stranger"

# In namespaces of their own, so that no mount or process outlives the command.
ENTER = """
mount --bind "$0" "$0"
mount -t proc proc "$0/proc"
mount -t sysfs -o ro sysfs "$0/sys"
mount -t tmpfs shm "$0/dev/shm"
exec chroot "$@"
"""


def checked(command, status=0, **options):
    """`status` is one, or a tuple of those allowed."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    allowed = status if isinstance(status, tuple) else (status,)
    assert done.returncode in allowed, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done


def base():
    """The folder of a Debian system of this host's release, made once."""
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        missing("root and debootstrap")
    release = checked(["sh", "-c", '. /etc/os-release && echo "$VERSION_CODENAME"']).stdout.strip()
    folder = CACHE / release
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = CACHE / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            mirror = os.environ.get("CLRIG_DEBIAN_MIRROR", "").split()
            debootstrap = ["debootstrap", "--variant=minbase", "--include=ca-certificates"]
            checked(["unshare", "--mount", *debootstrap, release, partial, *mirror])
            settle(partial)
            partial.rename(folder)
    return folder


def settle(folder):
    """Passes on this host's proxies and certificates, and makes installing quick and free of daemons."""
    settings = checked(
        ["apt-config", "dump", "Acquire::http", "Acquire::https", "Acquire::Check-Valid-Until"]
    )
    (folder / "etc/apt/apt.conf.d/host").write_text(settings.stdout)
    certificates = "usr/local/share/ca-certificates"
    with contextlib.suppress(FileNotFoundError):
        shutil.copytree(f"/{certificates}", folder / certificates, dirs_exist_ok=True)
    (folder / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
    (folder / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    (folder / "usr/sbin/policy-rc.d").chmod(0o755)
    Root(folder).as_root("update-ca-certificates && apt-get clean")


class Root:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    @contextlib.contextmanager
    def fresh(cls, folder):
        """A copy of the base, with a user."""
        checked(["cp", "-a", base(), folder])
        try:
            root = cls(folder)
            (folder / "etc/hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
            root.as_root(f"useradd --create-home --uid {USER} {Path(HOME).name} && apt-get update -qq")
            yield root
        finally:
            shutil.rmtree(folder)

    @property
    def home(self):
        return self.folder / HOME.lstrip("/")

    def as_root(self, script, status=0):
        return self.enter(script, status, user=0, home="/root", network=True)

    def as_user(self, script, status=0, network=False):
        return self.enter(script, status, user=USER, home=HOME, network=network)

    def enter(self, script, status, user, home, network):
        path = "/usr/bin:/bin" if user else "/usr/sbin:/usr/bin:/sbin:/bin"
        variables = [f"HOME={home}", f"PATH={path}", "DEBIAN_FRONTEND=noninteractive"]
        unshare = ["unshare", "--mount", "--pid", "--kill-child", *([] if network else ["--net"])]
        # As on any host, network or not. Open MPI talks to its own daemon there.
        enter = ENTER if network else "ip link set lo up" + ENTER
        chroot = [f"--userspec={user}:{user}", self.folder, "env", "-i", f"--chdir={home}", *variables]
        # The last command keeps bash as process 1, which reaps orphans.
        bash = ["bash", "-e", "-o", "pipefail", "-c", f"{script}\nexit"]
        return checked(
            [*unshare, "sh", "-ec", enter, self.folder, *chroot, *bash], status, stdin=subprocess.DEVNULL
        )

    def install(self, *packages, recommends=False):
        self.as_root(f"apt-get install -y -qq -o APT::Install-Recommends={recommends} {' '.join(packages)}")

    def has(self, program):
        return self.as_user(f"type {program}", status=(0, 1)).returncode == 0
