"""Usage: python3 -m clrig_report MODEL.json OUT.html"""

import os
import sys
from pathlib import Path

from .fields import ModelError
from .reader import read_model
from .text import visible

BAD_INPUT = 2
CANNOT_RUN = 3


def write_atomically(path: Path, text: str) -> None:
    """Leaves `path` either as it was or complete."""
    if path.exists() and not path.is_file():
        raise OSError("not a regular file")
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".clrig-report-{os.urandom(8).hex()}")
    try:
        with partial.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def fail(status: int, message: str) -> int:
    print(f"clrig_report: {visible(message)}", file=sys.stderr)
    return status


def main(arguments: list[str]) -> int:
    if len(arguments) != 2:
        return fail(BAD_INPUT, "usage: python3 -m clrig_report MODEL.json OUT.html")
    source, out = map(Path, arguments)

    try:
        model = read_model(source)
    except ModelError as error:
        return fail(BAD_INPUT, f"{source}: {error}")

    # matplotlib refuses to load if the caller's environment names a back end that it does not have.
    os.environ.pop("MPLBACKEND", None)
    try:
        from .page import render  # noqa: PLC0415 - a missing dependency gets a message, not a traceback
    except ImportError as error:
        return fail(CANNOT_RUN, f"{error}; reports need matplotlib and Jinja2 installed for {sys.executable}")

    page = render(model)
    try:
        write_atomically(out, page)
    except OSError as error:
        return fail(CANNOT_RUN, f"cannot write {out}: {error.strerror or error}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
