"""Usage: pocl_faults.py barriers|name|quotes|fma [KERNEL FOLDER]. Each shows a fault of some pocl."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyopencl as cl

from common import buffer, build, launch, queue

numbers = buffer(np.arange(8192, dtype=np.int32))
if sys.argv[1] == "barriers":
    rotate = """kernel void rotate_left(global int *data, local int *shared) {
      const size_t own = get_local_id(0);
      shared[own] = data[own];
      barrier(CLK_LOCAL_MEM_FENCE);
      const int next = shared[(get_local_id(0) + 1) % 16];
      barrier(CLK_LOCAL_MEM_FENCE);
      shared[own] = next;
      barrier(CLK_LOCAL_MEM_FENCE);
      data[own] = shared[own];
    }"""
    launch(build(rotate), "rotate_left", (16,), numbers, cl.LocalMemory(64), local=(16,))
elif sys.argv[1] == "name":
    name = "long" * 300
    launch(build(f"kernel void {name}(global int *data) {{ data[1] = 5; }}"), name, (1,), numbers)
elif sys.argv[1] == "quotes":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "five.h").write_text("#define FIVE 5\n")
        source = '#include "five.h"\nkernel void five(global int *data) { data[1] = FIVE; }'
        launch(build(source, f'-I"{folder}"'), "five", (1,), numbers)
else:
    source = "".join(Path(sys.argv[2], name).read_text() for name in ("digest.cl", "fma.cl"))
    program = build(source + "kernel void triple(global int *data) { data[get_global_id(0)] *= 3; }")
    ring = buffer(np.arange(64, dtype=np.float32))
    for turn in range(3):
        launch(program, "triple", (8192,), numbers, local=(64,))
        scalars = np.uint32(64), np.uint32(256), np.float32(0.99), np.float32(0.5), np.uint32(turn)
        launch(program, "fma_chains", (8192,), numbers, ring, *scalars, local=(64,))
queue.finish()
