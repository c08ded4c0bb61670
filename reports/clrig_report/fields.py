"""Typed access to decoded JSON, with errors that name the field."""

import json
from typing import TypeVar

from .text import visible

T = TypeVar("T")

# Far beyond any measurement, and far enough from a float's limits for a chart's arithmetic.
LARGEST = 1e100


class ModelError(Exception):
    """The model cannot be read. The message says where and why."""


def _checked(value: object, kind: type[T], expected: str, path: str) -> T:
    if isinstance(value, kind) and (kind is bool or not isinstance(value, bool)):
        return value
    raise ModelError(f"{path or 'the model'} must be {expected}")


class Fields:
    """A JSON object. A null field counts as absent, and every string comes out printable."""

    def __init__(self, value: object, path: str = "") -> None:
        members: dict[str, object] = _checked(value, dict, "an object", path)
        self._values = {visible(key): member for key, member in members.items() if member is not None}
        self._path = path

    def _at(self, key: str) -> str:
        return f"{self._path}.{key}" if self._path else key

    def _list(self, key: str) -> list[tuple[object, str]]:
        items = _checked(self._values.get(key, []), list, "a list", self._at(key))
        return [(item, f"{self._at(key)}[{index}]") for index, item in enumerate(items)]

    def names(self) -> list[str]:
        return list(self._values)

    def has(self, key: str) -> bool:
        return key in self._values

    def require(self, *keys: str) -> None:
        for key in keys:
            if not self.has(key):
                raise ModelError(f"{self._at(key)} is missing")

    def text(self, key: str, keep: str = "") -> str:
        return visible(_checked(self._values.get(key, ""), str, "a string", self._at(key)), keep)

    def texts(self, key: str) -> list[str]:
        return [visible(_checked(item, str, "a string", path)) for item, path in self._list(key)]

    def table(self, key: str) -> list[list[str]]:
        return [Fields({"cells": row}, path).texts("cells") for row, path in self._list(key)]

    def flag(self, key: str) -> bool:
        return _checked(self._values.get(key, False), bool, "true or false", self._at(key))

    def number(self, key: str) -> float | None:
        value = self._values.get(key)
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= LARGEST:
            raise ModelError(f"{self._at(key)} must be a finite number within ±{LARGEST:g}")
        return value

    def required_number(self, key: str) -> float:
        value = self.number(key)
        if value is None:
            raise ModelError(f"{self._at(key)} is missing")
        return value

    def integer(self, key: str) -> int | None:
        value = self.number(key)
        if value is not None and value != int(value):
            raise ModelError(f"{self._at(key)} must be a whole number")
        return None if value is None else int(value)

    def count(self, key: str) -> int:
        value = self.integer(key) or 0
        if value < 0:
            raise ModelError(f"{self._at(key)} must not be negative")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self._values.get(key, {}), self._at(key))

    def children(self, key: str) -> list["Fields"]:
        return [Fields(item, path) for item, path in self._list(key)]

    def as_texts(self) -> dict[str, str]:
        """Every field as text, whatever its type. 2.0 and 2 read the same."""
        return {key: visible(_spelled(value)) for key, value in self._values.items()}


def _spelled(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
