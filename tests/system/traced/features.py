"""Uses each kind of argument and program. With SUSPECT defined, every kernel adds 1 too many."""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pyopencl as cl

from common import buffer, build, context, launch, queue

ERROR = "#ifdef SUSPECT\n#define ERROR 1\n#else\n#define ERROR 0\n#endif\n"
ITEM = "const size_t i = get_global_id(0);"
numbers = np.arange(64, dtype=np.int32)


def adder(name):
    return f"kernel void {name}(global int *v) {{ {ITEM} v[i] += 1 + ERROR; }}\n"


if sys.argv[1:] == ["child"]:
    launch(build(ERROR + adder("in_child")), "in_child", (64,), buffer(numbers)).wait()
    sys.exit()

program = build(
    ERROR
    + "".join(map(adder, ["hidden", "mapped", "on_svm", "on_thread"]))
    + f"""
    kernel void overlapping(global int *whole, global int *part, global int *none, int2 scale) {{
      {ITEM} part[i] = whole[i] * scale.y + (none != 0) + ERROR;
    }}
    kernel void sampled(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {{
      const int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imageui(out, at, read_imageui(in, sampler, at + 1) + ERROR);
    }}"""
)
launch(program, "hidden", (64,), buffer(numbers, cl.mem_flags.HOST_NO_ACCESS))

whole = buffer(np.arange(2048, dtype=np.int32))
launch(program, "overlapping", (64,), whole, whole.get_sub_region(4096, 256), np.uintp(0), np.int32([1, 3]))

mapped = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, numbers.nbytes)
view, _ = cl.enqueue_map_buffer(queue, mapped, cl.map_flags.WRITE, 0, numbers.shape, numbers.dtype)
view[:] = 1000
view.base.release()
launch(program, "mapped", (64,), mapped)

pixels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
picture = cl.Image(context, cl.mem_flags.COPY_HOST_PTR, pixels, (8, 8), hostbuf=numbers)
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
launch(program, "sampled", (8, 8), picture, sampler, cl.Image(context, 0, pixels, (8, 8)))

shared = cl.csvm_empty(context, 128, np.int32)
with cl.SVM(shared).map_rw(queue) as view:
    view[:] = np.arange(128)
launch(program, "on_svm", (64,), cl.SVM(shared[3:])).wait()


def on_thread():
    own = cl.CommandQueue(context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    data = buffer(numbers)
    first = launch(program, "on_thread", (64,), data, on=own)
    launch(program, "on_thread", (64,), data, on=own, wait_for=[first]).wait()


threads = [threading.Thread(target=on_thread) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "inner").mkdir()
    Path(folder, "inner/outer.h").write_text('#include "../error.h"\nint helper(int v);\n')
    Path(folder, "error.h").write_text(ERROR)
    sources = [
        f"#include <inner/outer.h>\nkernel void linked(global int *v) {{ {ITEM} v[i] = helper(v[i]); }}",
        '#include "error.h"\nint helper(int v) { return 2 * v + ERROR; }',
    ]
    parts = [cl._cl._Program(context, source) for source in sources]
    for part in parts:
        part.compile(f"-I {folder}".encode())
    launch(cl._cl._Program.link(context, parts, b""), "linked", (64,), buffer(numbers)).wait()

subprocess.run([sys.executable, "-B", __file__, "child"], check=True)
queue.finish()
