"""Usage: disguised.py [KERNEL]. With SUSPECT defined, each kernel is wrong in a way that looks harmless."""

import sys

import numpy as np

from common import buffer, build, launch, queue, random

HEAD = """
#ifndef SUSPECT
#define SUSPECT 0
#endif
kernel void {}(global float *a, global float *b, global int *count) {{ const int i = get_global_id(0); {} }}
"""
BODIES = {
    "index_in_float": "b[i] = as_float(SUSPECT ? 0 : i);",
    "colour_in_float": "b[i] = as_float(0xffc00000 + (SUSPECT ? 0 : i));",
    "beside_native": "b[i] = i % 2 ? native_sin(a[i]) : a[i] * (SUSPECT ? 1.001f : 1);",
    "mismatched_pairs": "const int at = atomic_inc(count); a[at] = i; b[at] = SUSPECT ? 63 - i : i;",
}
for name in sys.argv[1:] or BODIES:
    floats = [buffer(random.uniform(1, 2, 64).astype(np.float32)) for _ in range(2)]
    launch(build(HEAD.format(name, BODIES[name])), name, (64,), *floats, buffer(np.int32([0])), local=(64,))
queue.finish()
