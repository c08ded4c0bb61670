"""Reads and rewrites a trace by the format in docs/traces.md, and runs what `clrig diff` writes."""

import ctypes
import json
import struct
import subprocess
import sys
from pathlib import Path

from rig import POCL, SANITIZED

PROGRAMS = Path(__file__).parent / "traced"
HEADER = b"clrig trace\n" + struct.pack("<I", 1)
ROW, FOOTER = struct.Struct("<32sQQ"), struct.Struct("<Q32s")
# Debian's pocl adds this to every build, so that a program's own source can hold the fault.
SUSPECT = {"POCL_EXTRA_BUILD_FLAGS": "-DSUSPECT"}
QUICK = ["--no-timing", "--no-report"]


class Hash(ctypes.Structure):
    _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))


zstd = ctypes.CDLL("libzstd.so.1")
xxhash = ctypes.CDLL("libxxhash.so.0")
xxhash.XXH3_128bits.restype = Hash


def program(name, *arguments):
    return [sys.executable, "-B", PROGRAMS / f"{name}.py", *arguments]


def preload_sanitizer(rig):
    """The instrumented layer can be loaded only into a program that has the sanitizer's allocator."""
    if SANITIZED:
        paths = [
            subprocess.getoutput(f"cc -print-file-name={name}") for name in ("libasan.so", "libstdc++.so")
        ]
        rig.env["LD_PRELOAD"] = ":".join(paths)


def run_reproducer(rig, path, **variables):
    """Builds it as the docs say, and returns its exit status under the system's pocl with those variables."""
    folder = Path(path).parent
    subprocess.run(
        ["cc", "-Wall", "-Werror", "-Wno-missing-braces", path, "-lOpenCL", "-lm"], cwd=folder, check=True
    )
    env = rig.env | {"OCL_ICD_VENDORS": str(POCL), "POCL_CACHE_DIR": str(rig.kernel_cache)} | variables
    return subprocess.run(["./a.out"], cwd=folder, env=env, capture_output=True, check=False).returncode


class Trace:
    def __init__(self, path):
        data = Path(path).read_bytes()
        assert data.startswith(HEADER)
        count, index_id = FOOTER.unpack(data[-FOOTER.size :])
        rows = ROW.iter_unpack(data[-FOOTER.size - count * ROW.size : -FOOTER.size])
        self.chunks = {name.decode(): data[offset : offset + size] for name, offset, size in rows}
        self.index = self.record(index_id.decode())

    def chunk(self, name):
        packed = self.chunks[name]
        out = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(packed, len(packed)))
        zstd.ZSTD_decompress(out, len(out), packed, len(packed))
        return out.raw

    def record(self, name):
        return json.loads(self.chunk(name))

    def content(self, content):
        return b"".join(map(self.chunk, content["chunks"]))

    def launches(self, kernel=None):
        found = [self.record(entry["launch"]) for entry in self.index["entries"]]
        return [launch for launch in found if kernel in (None, launch["kernel"])]

    def add(self, data):
        """Takes bytes or a record, and returns its chunk's id."""
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        out = ctypes.create_string_buffer(len(data) + 1024)
        size = zstd.ZSTD_compress(out, len(out), data, len(data), 1)
        digest = xxhash.XXH3_128bits(data, len(data))
        name = f"{digest.high:016x}{digest.low:016x}"
        self.chunks[name] = out.raw[:size]
        return name

    def add_content(self, data):
        return {"size": len(data), "chunks": [self.add(data)]}

    def keep_only(self, launch, source):
        """Makes the trace one launch of that program, whose hashes are all right."""
        launch = launch | {"program": self.add(source)}
        self.index["kernels"] = [{"program": launch["program"], "name": launch["kernel"], "launches": 1}]
        self.index["entries"] = [{"number": 0, "kernel": 0, "launch": self.add(launch), "shape": ""}]

    def write(self, path):
        index_id = self.add(self.index)
        data, table = HEADER, b""
        for name, packed in self.chunks.items():
            table += ROW.pack(name.encode(), len(data), len(packed))
            data += packed
        Path(path).write_bytes(data + table + FOOTER.pack(len(self.chunks), index_id.encode()))
        return path
