"""Decodes JSON into dataclasses by their type hints, with errors that name the field.

Unknown keys are ignored, and null counts as absent. An absent field gets its default, or else the empty value
of its type. A float has no empty value, so it must be present. An `int` is a count, and only `int | None` may
be negative. Every string comes out printable.
"""

import dataclasses
import enum
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from .text import visible

T = TypeVar("T")

# Far beyond any measurement, and far enough from a float's limits for a chart's arithmetic.
LARGEST = 1e100
_TYPE_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class ModelError(Exception):
    """The model cannot be read. The message says where and why."""


@dataclasses.dataclass(frozen=True)
class Key:
    """Annotates a field that has another name in the JSON. Dots lead into nested objects."""

    path: str


class _Option(enum.Enum):
    REQUIRED = enum.auto()
    MULTILINE = enum.auto()
    ANY_TYPE = enum.auto()


Required = Annotated[T, _Option.REQUIRED]
# Keeps its newlines and tabs.
Multiline = Annotated[str, _Option.MULTILINE]
# A JSON value of any type, as text. 2.0 and 2 read the same.
AnyAsText = Annotated[str, _Option.ANY_TYPE]


def read(kind: type[T], path: Path) -> T:
    try:
        # A driver's output need not be UTF-8.
        document = json.loads(path.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise ModelError(f"cannot read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"not JSON: {error}") from error
    return decode(kind, document)


def decode(kind: type[T], document: object) -> T:
    return cast("T", _decoder(cast("Any", kind))(document, ""))


# Takes a JSON value, or None if it is absent, and its place in the document.
_Decoder = Callable[[object, str], object]


@cache
def _decoder(hint: Any) -> _Decoder:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _annotated(_decoder(arguments[0]), arguments[1:])
    if origin is Literal:
        return lambda value, place: _choice(value, arguments, place)
    if origin is list:
        item = _decoder(arguments[0])
        return lambda value, place: [
            item(one, f"{place}[{i}]") for i, one in enumerate(_as(list, value, place))
        ]
    if origin is dict:
        return _mapping(_decoder(arguments[1]))
    if origin is not None:
        present = _integer if arguments[0] is int else _decoder(arguments[0])
        return lambda value, place: None if value is None else present(value, place)
    return _SCALARS.get(hint) or _dataclass(hint)


def _annotated(plain: _Decoder, options: tuple[object, ...]) -> _Decoder:
    def decode_value(value: object, place: str) -> object:
        if value is None and _Option.REQUIRED in options:
            raise ModelError(f"{place} is missing")
        if _Option.MULTILINE in options:
            return visible(_as(str, value, place), keep="\n\t")
        if _Option.ANY_TYPE in options and not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False).removesuffix(".0")
        return plain(value, place)

    return decode_value


def _mapping(member: _Decoder) -> _Decoder:
    return lambda value, place: {
        visible(key): member(one, f"{place}.{key}")
        for key, one in _as(dict, value, place).items()
        if one is not None
    }


def _dataclass(kind: Any) -> _Decoder:
    hints = get_type_hints(kind, include_extras=True)
    members = []
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        path = next((one.path for one in get_args(hint) if isinstance(one, Key)), field.name)
        members.append(
            (field.name, path.split("."), _decoder(hint), field.default is not dataclasses.MISSING)
        )

    def decode_object(document: object, outer: str) -> object:
        found = {}
        for name, keys, member, has_default in members:
            value, place = document, outer
            for key in keys:
                value, place = _as(dict, value, place).get(key), f"{place}.{key}" if place else key
            if value is not None or not has_default:
                found[name] = member(value, place)
        return kind(**found)

    return decode_object


def _as(kind: type[T], value: object, place: str) -> T:
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise ModelError(f"{place or 'the model'} must be {_TYPE_NAMES[kind]}")
    return value


def _choice(value: object, choices: tuple[str, ...], place: str) -> str:
    text = _as(str, value, place)
    if text not in choices:
        raise ModelError(f'{place} "{text}" is not one of {", ".join(choices)}')
    return text


def _number(value: object, place: str) -> float:
    if value is None:
        raise ModelError(f"{place} is missing")
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= LARGEST:
        raise ModelError(f"{place} must be a finite number within ±{LARGEST:g}")
    return value


def _integer(value: object, place: str) -> int:
    number = _number(value, place)
    if number != int(number):
        raise ModelError(f"{place} must be a whole number")
    return int(number)


def _count(value: object, place: str) -> int:
    count = 0 if value is None else _integer(value, place)
    if count < 0:
        raise ModelError(f"{place} must not be negative")
    return count


_SCALARS: dict[type, _Decoder] = {
    str: lambda value, place: visible(_as(str, value, place)),
    bool: lambda value, place: _as(bool, value, place),
    int: _count,
    float: _number,
}
