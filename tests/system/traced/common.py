"""What the recorded programs share. None of them checks its results."""

import warnings

import numpy as np
import pyopencl as cl

warnings.simplefilter("ignore")
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
random = np.random.default_rng(1)


def build(source, options=""):
    """Without pyopencl's own options and cache."""
    program = cl._cl._Program(context, source)
    program._build(options=options.encode(), devices=context.devices)
    return program


def buffer(values, flags=0):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR | flags, hostbuf=np.ascontiguousarray(values))


def uninitialised(size):
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, size)


def launch(program, name, sizes, *arguments, local=None, on=queue, wait_for=None):
    kernel = cl._cl.Kernel(program, name)
    for position, argument in enumerate(arguments):
        kernel.set_arg(position, argument)
    return cl.enqueue_nd_range_kernel(on, kernel, sizes, local, wait_for=wait_for)
