"""Usage: cached.py FILE [only]. Loads its binary from FILE. Without `only`, it can also make that."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

from common import buffer, build, context, launch

cache = Path(sys.argv[1])
try:
    program = cl._cl._Program(context, context.devices, [cache.read_bytes()])
    program._build(options=b"", devices=context.devices)
except (OSError, cl.Error):
    if sys.argv[2:]:
        raise
    program = build("kernel void cached(global int *v) { *v += 41; }")
    cache.write_bytes(program.get_info(cl.program_info.BINARIES)[0])
launch(program, "cached", (1,), buffer(np.int32([1]))).wait()
