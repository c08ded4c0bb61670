"""Text and numbers as a reader sees them."""

import math
from collections.abc import Mapping

ABSENT = "–"


def visible(text: str, keep: str = "") -> str:
    """Spells out as escapes the characters that would hide, reorder or break text, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, with an exponent only at the extremes."""
    if value is None:
        return ABSENT
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 <= magnitude < 12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def short_number(value: float | None, digits: int = 3) -> str:
    """Like `number`, without trailing zeros."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def percent(fraction: float | None) -> str:
    return ABSENT if fraction is None else f"{short_number(100 * fraction)}%"


def ratio(value: float | None) -> str:
    """Three decimals, which margins need, so that a column lines up. Only the extremes differ."""
    return f"{value:,.3f}" if value is not None and 0.01 <= value < 1e6 else number(value)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def settings(axes: Mapping[str, object]) -> list[str]:
    """Axes as they are written on the command line, the workload first."""
    return [f"{name}={axes[name]}" for name in sorted(axes, key=lambda name: (name != "workload", name))]
