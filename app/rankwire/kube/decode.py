"""Typed decoding of user-written manifests, in which a type error is a `Refusal`."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from rankwire.kube.pod import Json
from rankwire.refusal import Refusal

Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]


def decode_as[T](value: object, target_type: type[T]) -> T:
    """Convert `value` to `target_type`, or raise a `Refusal` that names the invalid field."""
    try:
        return msgspec.convert(value, target_type)
    except msgspec.ValidationError as error:
        raise Refusal(f"the manifest is malformed ({str(error)[:200]}); correct that field") from None


def get_nested_map(parent: Mapping[str, Any], *keys: str) -> Json:
    """Return a shallow copy of the map at the path `keys` in `parent`, or an empty map if the path is absent."""
    for key in keys:
        parent = parent.get(key) or {}
        if not isinstance(parent, dict):
            raise Refusal(f"{key} is not a map but has type {type(parent).__name__}; write `key: value` entries")
    return dict(parent)
