"""A transform of 20 points that pocl 7.1 gets wrong."""

import pyopencl.array
from pyvkfft.fft import fftn

from common import queue, random

fftn(pyopencl.array.to_device(queue, random.normal(size=20) + 1j * random.normal(size=20))).get()
