"""Usage: python3 -m clrig_report MODEL.json OUT.html [CHARTS svg|png]"""

import os
import sys
from pathlib import Path

from .decoder import ModelError, read
from .model import Model
from .text import visible

BAD_INPUT = 2
CANNOT_RUN = 3


def write_atomically(path: Path, content: bytes) -> None:
    """Leaves `path` either as it was or complete."""
    if path.exists() and not path.is_file():
        raise OSError("not a regular file")
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".clrig-report-{os.urandom(8).hex()}")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def fail(status: int, message: str) -> int:
    print(f"clrig_report: {visible(message)}", file=sys.stderr)
    return status


def main(arguments: list[str]) -> int:
    if len(arguments) < 2 or (len(arguments) > 2 and arguments[3:] not in (["svg"], ["png"])):
        return fail(BAD_INPUT, "usage: python3 -m clrig_report MODEL.json OUT.html [CHARTS svg|png]")
    source, out = map(Path, arguments[:2])

    try:
        model = read(Model, source)
    except ModelError as error:
        return fail(BAD_INPUT, f"{source}: {error}")

    # matplotlib refuses to load if the caller's environment names a back end that it does not have.
    os.environ.pop("MPLBACKEND", None)
    try:
        from .chart_set import ChartSet  # noqa: PLC0415 - a missing dependency gets a message, not a traceback
        from .page import render  # noqa: PLC0415
    except ImportError as error:
        return fail(CANNOT_RUN, f"{error}; reports need matplotlib and Jinja2 installed for {sys.executable}")

    chart_set = ChartSet()
    page = render(model, chart_set).encode()
    if model.largest_page and len(page) >= model.largest_page:
        # clrig looks for these words, and then tries again with smaller limits.
        return fail(CANNOT_RUN, f"the page is too large: {len(page)} bytes")
    try:
        write_atomically(out, page)
        if arguments[2:]:
            out = folder = Path(arguments[2])
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in chart_set.files(arguments[3]):
                out = folder / name
                write_atomically(out, content)
    except OSError as error:
        return fail(CANNOT_RUN, f"cannot write {out}: {error.strerror or error}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
