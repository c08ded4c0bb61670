"""With SUSPECT defined, each kernel gives other results, as a correct driver might."""

import numpy as np
import pyopencl as cl

from common import buffer, build, launch, queue, random, uninitialised

program = build("""
#define ITEM const size_t i = get_global_id(0)
#ifdef SUSPECT
#define SUSPECTS 1
#else
#define SUSPECTS 0
#pragma OPENCL FP_CONTRACT OFF
#endif
typedef float real;
typedef struct { char flag; double sum; real parts[2]; } Record;

kernel void cancels(global real *out, global const real *a) {
  ITEM;
  out[i] = a[i] * a[i] - (a[i] * a[i] - 1e-3f);
}
kernel void records(global Record *out, global const float *a) {
  ITEM;
  if (SUSPECTS) ((global char *)(out + i))[3] = 77;
  out[i].flag = 1;
  out[i].sum = SUSPECTS ? nextafter((double)a[i], 9.0) : a[i];
  out[i].parts[0] = out[i].parts[1] = SUSPECTS ? -0.0f : 0.0f;
}
kernel void to_pixels(global uchar *out, global const float *a) {
  ITEM;
  out[i] = (SUSPECTS ? nextafter(a[i], 0.0f) : a[i]) * 1000;
}
kernel void appends(global int *out, global int *count) {
  out[atomic_inc(count)] = SUSPECTS ? get_global_size(0) - 1 - get_global_id(0) : get_global_id(0);
}
kernel void last_wins(global int *out) { *out = SUSPECTS ? 7 : get_global_id(0) + 100; }
kernel void reads_past_end(global int *out, global const int *a) { *out = SUSPECTS + (a[9] == 0x12345); }
kernel void accumulates(global float *out) { ITEM; out[i] += 1; }
""")
floats = buffer(random.uniform(1, 2, 256).astype(np.float32))
launch(program, "cancels", (256,), uninitialised(1024), floats)
launch(program, "records", (256,), uninitialised(24 * 256), floats)
launch(program, "to_pixels", (256,), uninitialised(256), buffer(np.float32(np.arange(256) / 1000)))
launch(program, "appends", (64,), uninitialised(256), buffer(np.int32([0])), local=(64,))
launch(program, "last_wins", (64,), buffer(np.int32([0])), local=(64,))
launch(program, "reads_past_end", (1,), buffer(np.int32([0])), buffer(np.int32([1] * 8)), local=(1,))
launch(program, "accumulates", (64,), uninitialised(256))

gate = cl.UserEvent(queue.context)
launch(program, "cancels", (128,), uninitialised(1024), floats, wait_for=[gate])
gate.set_status(cl.command_execution_status.COMPLETE)
queue.finish()
