"""Runs the zip for Windows under Wine, with Intel's Windows runtimes and the Khronos loader in them."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path, PureWindowsPath

from rig import BUILD, Run, missing, result_of, wait_for

SOURCE = Path(__file__).parents[2]
RUNTIMES = {"old": "2025.3.3", "new": "2026.2.1"}
VENDORS = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors"
# Spaces, and letters from outside ASCII, Latin-1 and the basic plane.
AWKWARD = "Prüf stand 試験 😀"


def unpack_runtime(version, folder):
    wheels = BUILD / "tests/windows-wheels" / version
    if not wheels.exists():
        partial = wheels.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        download = ["download", "--quiet", "--platform=win_amd64", "--only-binary=:all:", f"--dest={partial}"]
        subprocess.run([sys.executable, "-m", "pip", *download, f"intel-opencl-rt=={version}"], check=True)
        partial.rename(wheels)
    folder.mkdir()
    for wheel in [*wheels.glob("intel_opencl_rt-*"), *wheels.glob("tbb-*")]:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if "/Library/bin/" in name:
                    (folder / Path(name).name).write_bytes(archive.read(name))


class Wine:
    """A Wine prefix of its own, with clrig unpacked in it."""

    def __init__(self, folder):
        if not (shutil.which("wine") and shutil.which("x86_64-w64-mingw32-g++")):
            missing("Wine and MinGW-w64")
        self.prefix = folder / "prefix"
        self.drive = self.prefix / "drive_c"
        # Wine gives services the variables that it was started with, so there are few.
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=;opencl=n",
        }
        self.folder = folder
        self.runs = 0

    def boot(self):
        subprocess.run([SOURCE / "ci/package", "windows"], check=True, stdout=subprocess.DEVNULL)
        quiet = {"env": self.env, "check": True, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.prefix.mkdir()
        # The service manager of the boot that makes the prefix can start no service.
        for command in (["wineboot", "--init"], ["wineserver", "--kill"], ["wineserver", "--wait"]):
            subprocess.run(command, **quiet)
        # Or the server, and the service manager with it, would end whenever no program runs.
        for command in (["wineserver", "--persistent"], ["wineboot"]):
            subprocess.run(command, **quiet)
        (package,) = (SOURCE / "build/packages").glob("clrig-*-windows-x64.zip")
        with zipfile.ZipFile(package) as archive:
            archive.extractall(self.drive / AWKWARD)
        self.program = self.drive / AWKWARD / package.stem / "bin/clrig.exe"
        for name, version in RUNTIMES.items():
            unpack_runtime(version, self.drive / f"{name} é")
        (self.drive / "windows/system32/opencl.dll").unlink()
        shutil.copy(self.drive / "new é/OpenCL.dll", self.drive / "windows/system32")

    def shut_down(self):
        for flag in ("--kill", "--wait"):
            subprocess.run(["wineserver", flag], env=self.env, check=False)
        shutil.rmtree(self.prefix, ignore_errors=True)

    def enter(self, name):
        """Gives the commands from now on their own folder, driver registry and temporary folder."""
        self.folder = self.drive / "work" / f"{name} {AWKWARD}"
        (self.folder / "temp").mkdir(parents=True)
        self.env["XDG_CONFIG_HOME"] = self.path(self.folder)
        for variable in ("TEMP", "TMP"):
            self.set_value(r"HKCU\Environment", variable, "REG_SZ", self.path(self.folder / "temp"))

    def path(self, unix_path):
        return str(PureWindowsPath("C:/", unix_path.relative_to(self.drive)))

    def library(self, runtime="new"):
        return self.path(self.drive / f"{runtime} é/intelocl64.dll")

    def start(self, *command):
        return subprocess.Popen(
            ["wine", *map(str, command)],
            cwd=self.folder,
            env=self.env,
            encoding="utf-8",
            errors="replace",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def execute(self, *command, status=0):
        return result_of(self.start(*command), status)

    def __call__(self, *arguments, status=0):
        return self.execute(self.path(self.program), *arguments, status=status)

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def add(self, name, *inject, runtime="new"):
        self("drivers", "add", name, self.library(runtime), *(f"--inject={fault}" for fault in inject))
        return name

    def run(self, what, *drivers, flags=(), trials=1, status=0, **axes):
        self.runs += 1
        out = f"rün {self.runs}"
        named = [f"--driver={driver}" for driver in drivers]
        sets = [f"--set={axis}={value}" for axis, value in axes.items()]
        result = self("run", what, *named, *sets, f"--trials={trials}", f"--out={out}", *flags, status=status)
        return Run(self.folder / out, result.stdout, result.stderr)

    def set_value(self, key, name, kind, data):
        self.execute("reg", "add", key, "/v", name, "/t", kind, "/d", data, "/f")

    @contextlib.contextmanager
    def values(self, key, values, kind="REG_DWORD"):
        for name, data in values.items():
            self.set_value(key, name, kind, data)
        try:
            yield
        finally:
            for name in values:
                self.execute("reg", "delete", key, "/v", name, "/f")

    def processes(self):
        """The name of each of clrig's living programs in this prefix, by Linux's process id."""
        mark = f"WINEPREFIX={self.prefix}".encode()
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                program = PureWindowsPath(os.fsdecode((entry / "cmdline").read_bytes().partition(b"\0")[0]))
                if program.name.startswith("clrig") and mark in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = program.name
        return found

    def services(self):
        """Those of clrig's that are registered or running."""
        keys = self.execute("reg", "query", r"HKLM\System\CurrentControlSet\Services").stdout
        return [
            line for line in (keys + self.execute("net", "start").stdout).splitlines() if "clrig-" in line
        ]

    def wait_until_clean(self):
        wait_for(lambda: not self.processes() and not self.services())
