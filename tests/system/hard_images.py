"""A folder of pictures as people have them."""

import io
import os
import random
import re
import struct
import zlib

from PIL import Image


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_header(width, height, depth=8):
    """Of an RGB file, with no pixels."""
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"")


def encoded(mode, kind, **options):
    picture = Image.frombytes("RGBA", (70, 50), random.Random(mode).randbytes(70 * 50 * 4))
    file = io.BytesIO()
    (picture if "A" in mode else picture.convert("RGB")).convert(mode).save(file, kind, **options)
    return file.getvalue()


def deep_png():
    rows = b"".join(b"\0" + random.Random(row).randbytes(70 * 6) for row in range(50))
    return png_header(70, 50, 16) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


JPEG, PNG = encoded("RGB", "JPEG"), encoded("RGB", "PNG")

USABLE = {
    "IMG 01 été.JPG": JPEG,
    "caf\udce9.Jpeg": JPEG,
    "a[0].png": PNG,
    "@list.png": PNG,
    "png:x.jpg": JPEG,
    "-resize %d|*.PNG": PNG,
    "really a png.jpg": PNG,
    "progressive.jpg": encoded("RGB", "JPEG", progressive=True),
    "padded.jpg": JPEG.replace(b"\xff\xda", b"\0\0\xff\xda", 1),
    "long header.jpg": encoded("RGB", "JPEG", icc_profile=bytes(300_000)),
    "alpha.png": encoded("RGBA", "PNG"),
    "grey alpha.png": encoded("LA", "PNG"),
    "deep.png": deep_png(),
}
INDEXED = {
    "grey.jpg": encoded("L", "JPEG"),
    "grey.png": encoded("L", "PNG"),
    "palette.png": encoded("P", "PNG"),
}
CMYK = {"print.jpg": encoded("CMYK", "JPEG")}
# With a part of the reason.
UNUSABLE = {
    "0 empty.jpg": (b"", "empty"),
    "cut.jpg": (JPEG[:1000], "Premature end"),
    "cut.png": (PNG[:200], "ends too soon"),
    "bomb.png": (png_header(100_000, 100_000), "100000x100000"),
    "page.jpg": (b"<html>Not found</html>", "not a JPEG or PNG"),
    "@list": (b"a[0].png", "not named"),
    "png:x": (PNG, "not named"),
    "._IMG.JPG": (b"\0\5\26\7", "hidden"),
}


def fill(folder, *kinds):
    """Puts those files there beside all that nothing can use, and returns the reasons for the latter."""
    (folder / "more.png").mkdir(parents=True)
    (folder / "more.png/inner.png").write_bytes(PNG)
    (folder / "gone.png").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.png")
    for files in [*kinds, {name: content for name, (content, _) in UNUSABLE.items()}]:
        for name, content in files.items():
            (folder / name).write_bytes(content)
    reasons = {name: reason for name, (_, reason) in UNUSABLE.items()}
    return reasons | {"more.png/": "a folder", "gone.png": "broken symbolic link", "pipe.png": "a pipe"}


def check_listed(lines, reasons):
    """Exactly those files are named, each with its reason."""
    listed = {}
    for line in lines:
        names, _, reason = line.partition('": ')
        listed |= dict.fromkeys(re.findall(r'"([^"]*)"', names + '"') if reason else [], reason)
    assert listed.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in listed[name], name
