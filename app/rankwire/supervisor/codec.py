"""Conversion between frozen dataclasses and JSON, with type and size validation. This module does no I/O.

A field is stored under its name, and an enum member as its name in lower case. A field that has its default value is
omitted, so the defaults are part of every format. Unknown keys are ignored.
"""

from __future__ import annotations

import json
import sys
from dataclasses import fields
from enum import Enum
from typing import Any, TypeVar

MAX_STRING_LENGTH = 1024
MAX_ITEM_COUNT = 64
_MAX_NUMBER = 1e11  # as Unix time, the year 5138

_Dataclass = TypeVar("_Dataclass")


class DecodeError(ValueError):
    """The input is not valid JSON, or a field has the wrong type or exceeds its limit."""


def encode_json(value: object) -> bytes:
    """Serialize `value`, which may contain dataclasses, as one line of ASCII JSON."""
    return json.dumps(to_json_value(value), separators=(",", ":")).encode()


def to_json_value(value: Any) -> Any:
    """Convert the dataclasses, enums and tuples in `value` to dictionaries, strings and lists."""
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, (tuple, list)):
        return [to_json_value(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        items = ((field, getattr(value, field.name)) for field in fields(value))
        return {field.name: to_json_value(item) for field, item in items if item != field.default}
    return value


def parse_json(data: bytes | str) -> Any:
    """Parse `data` as JSON, or raise `DecodeError`."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"input of {len(data)} bytes is not valid JSON") from error


def from_json_value(target_type: type[_Dataclass], values: Any) -> _Dataclass:
    """Build an instance of the dataclass `target_type` from the parsed JSON `values`, or raise `DecodeError`."""
    _validate_type(values, target_type.__name__, dict)
    namespace = vars(sys.modules[target_type.__module__])
    arguments = {
        field.name: _decode_field(str(field.type), values[field.name], field.name, namespace)
        for field in fields(target_type)  # type: ignore[arg-type]
        if field.name in values
    }
    try:
        return target_type(**arguments)
    except TypeError as error:
        raise DecodeError(f"{target_type.__name__} lacks a required field: {error}") from error


def _decode_field(annotation: str, value: Any, name: str, namespace: dict[str, Any]) -> Any:
    """Decode `value` by the source text of its `annotation`, because Python 3.8 cannot evaluate `X | None`."""
    if annotation.endswith(" | None"):
        return None if value is None else _decode_field(annotation[: -len(" | None")], value, name, namespace)
    if annotation.startswith("tuple["):
        _validate_length(value, name, list, MAX_ITEM_COUNT)
        item_annotation = annotation[len("tuple[") : -len(", ...]")]
        return tuple(_decode_field(item_annotation, item, name, namespace) for item in value)
    if annotation == "dict[str, str]":
        _validate_length(value, name, dict, MAX_ITEM_COUNT)
        return {_decode_string(key, name): _decode_string(item, name) for key, item in value.items()}
    if annotation == "str":
        return _decode_string(value, name)
    if annotation == "bool":
        _validate_type(value, name, bool)
        return value
    if annotation in ("int", "float"):
        return _decode_number(value, name, is_integer=annotation == "int")
    field_type = namespace[annotation]
    if not issubclass(field_type, Enum):
        return from_json_value(field_type, value)
    members = {member.name.lower(): member for member in field_type}
    if _decode_string(value, name) not in members:
        raise DecodeError(f"{name} is {value[:40]!r}, but must be one of {', '.join(members)}")
    return members[value]


def _decode_string(value: Any, name: str) -> str:
    _validate_length(value, name, str, MAX_STRING_LENGTH)
    return str(value).encode(errors="replace").decode()  # JSON can contain unpaired surrogates, but UTF-8 cannot


def _decode_number(value: Any, name: str, *, is_integer: bool) -> Any:
    _validate_type(value, name, *((int,) if is_integer else (int, float)))
    min_value = -1 if is_integer else 0  # -1 means no rank or no attempt
    if not min_value <= value < _MAX_NUMBER:  # the negation also rejects NaN
        raise DecodeError(f"{name} must be at least {min_value} and less than {_MAX_NUMBER:g}")
    return value


def _validate_length(value: Any, name: str, expected_type: type, max_length: int) -> None:
    _validate_type(value, name, expected_type)
    if len(value) > max_length:
        raise DecodeError(f"length of {name} is {len(value)}, but the limit is {max_length}")


def _validate_type(value: Any, name: str, *allowed_types: type) -> None:
    if type(value) not in allowed_types:
        raise DecodeError(f"type of {name} is {type(value).__name__}, but must be {allowed_types[-1].__name__}")
