"""libvips resizes a decoded 3000x2000 RGB image to 400x400 for the given seconds, and its rate is printed."""

import ctypes
import ctypes.util
import json
import os
import sys
import time
from ctypes import byref, c_double, c_size_t, c_void_p

WIDTH, HEIGHT, BANDS, SIDE = 3000, 2000, 3, 400
FORMAT_UCHAR, KERNEL_LANCZOS3 = 0, 5


def resize(vips: ctypes.CDLL, pixels: bytes) -> None:
    source = c_void_p(
        vips.vips_image_new_from_memory(pixels, c_size_t(len(pixels)), WIDTH, HEIGHT, BANDS, FORMAT_UCHAR)
    )
    result, size = c_void_p(), c_size_t()
    # With any other gap it first shrinks by averaging, which is another filter.
    options = [b"vscale", c_double(SIDE / HEIGHT), b"kernel", KERNEL_LANCZOS3, b"gap", c_double(0), None]
    if vips.vips_resize(source, byref(result), c_double(SIDE / WIDTH), *options) != 0:
        raise SystemExit(vips.vips_error_buffer().decode())
    memory = c_void_p(vips.vips_image_write_to_memory(result, byref(size)))
    if size.value != SIDE * SIDE * BANDS:
        raise SystemExit(f"libvips gave {size.value} bytes")
    vips.g_free(memory)
    vips.g_object_unref(result)
    vips.g_object_unref(source)


def main() -> None:
    vips = ctypes.CDLL(ctypes.util.find_library("vips"))
    vips.vips_image_new_from_memory.restype = vips.vips_image_write_to_memory.restype = c_void_p
    vips.vips_error_buffer.restype = ctypes.c_char_p
    vips.vips_init(b"peer")
    vips.vips_concurrency_set(1)
    vips.vips_cache_set_max(0)

    # Three, as in clrig's workloads, so that they share the processor's caches alike.
    ring = [os.urandom(WIDTH * HEIGHT * BANDS) for _ in range(3)]
    resize(vips, ring[-1])
    count, began = 0, time.monotonic()
    while time.monotonic() < began + float(sys.argv[1]):
        resize(vips, ring[count % len(ring)])
        count += 1
    print(json.dumps({"resize": count / (time.monotonic() - began)}))


if __name__ == "__main__":
    main()
