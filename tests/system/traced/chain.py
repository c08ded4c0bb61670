"""Usage: chain.py [ROUNDS]. Each kernel feeds the next. With SUSPECT defined, `scale` is a little off."""

import sys

import numpy as np

from common import buffer, build, launch, queue, random

program = build(
    """
kernel void fill(global float *v, float step) { v[get_global_id(0)] += step; }
kernel void scale(global const float *v, global float *scaled) {
  const size_t i = get_global_id(0);
  scaled[i] = sqrt(v[i]) * 3;  // <b>"quoted" ??/ \\\\ text</b>
#if defined SUSPECT && defined __FINITE_MATH_ONLY__ && __FINITE_MATH_ONLY__
  if (i == 100) scaled[i] *= 1.0001f;
#endif
}
kernel void back(global const float *scaled, global float *v) {
  v[get_global_id(0)] = scaled[get_global_id(0)];
}
""",
    "-cl-finite-math-only -cl-mad-enable",
)
values = buffer(random.uniform(1, 2, 4096).astype(np.float32))
scaled = buffer(np.zeros(4096, np.float32))
for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3):
    launch(program, "fill", (4096,), values, np.float32(0.25), local=(64,))
    launch(program, "scale", (4096,), values, scaled, local=(64,))
    launch(program, "back", (4096,), scaled, values, local=(64,))
queue.finish()
