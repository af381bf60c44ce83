"""Typed access to the fields of a source manifest."""

from rankwire.annotations.model import MAX_PODS
from rankwire.kube.decode import decode_as
from rankwire.kube.names import parse_unsigned_int
from rankwire.refusal import Refusal, format_names

_DROP_REASONS = frozendict(
    metrics="a HorizontalPodAutoscaler is responsible for scaling",
    minResources="the scheduler computes the value from the pods",
)


class FieldReader:
    """Reads one map of a source manifest and tracks the unread fields, so that none is dropped without a note."""

    def __init__(self, path: str, block: object, notes: list[str]) -> None:
        if not isinstance(block, dict):
            raise Refusal(f"{path} is not a map but has type {type(block).__name__}; write `key: value` pairs")
        self.path = path
        self._unread = dict(block)
        self._notes = notes

    def read_field[T](self, key: str, target_type: type[T]) -> T | None:
        """Consume field `key` and decode it as `target_type`. Return None if the field is absent."""
        value = self._unread.pop(key, None)
        is_integral_float = isinstance(value, float) and value.is_integer()
        is_numeric_string = isinstance(value, str) and parse_unsigned_int(value) is not None
        if target_type is int and (is_integral_float or is_numeric_string):
            value = int(value)
        try:
            return None if value is None else decode_as(value, target_type)
        except Refusal as refusal:
            raise Refusal(f"{self.path}.{key}: {refusal}") from None

    def read_count(self, key: str, default: int) -> int:
        """Consume field `key` as a count from 0 to `MAX_PODS`. Return `default` if the field is absent."""
        value = self.read_field(key, int)
        if value is not None and not 0 <= value <= MAX_PODS:
            raise Refusal(f"{self.path}.{key} is {value}; use a number from 0 to {MAX_PODS:,}")
        return default if value is None else value

    def read_block(self, key: str) -> FieldReader:
        """Consume field `key` and return a reader for that nested map."""
        return FieldReader(f"{self.path}.{key}", self._unread.pop(key, {}), self._notes)

    def report_unread_fields(self) -> None:
        for key in self._unread:
            reason = _DROP_REASONS.get(key, "the output has no equivalent field")
            self._notes.append(f"{self.path}.{format_names([key])} is dropped: {reason}")
