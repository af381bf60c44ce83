"""The Pydantic base model and field types for user input. Validation errors are raised as `Refusal`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from rankwire.refusal import Refusal, format_suggestion, quote

MAX_PODS = 100_000
MAX_TASKS = 256

_CONSTRAINTS_BY_ERROR_TYPE = frozendict(
    model_type="must be a map of fields",
    tuple_type="must be a list",
    string_type="must be a string",
    bool_parsing="must be true or false",
    bool_type="must be true or false",
)


def build_range_validator(min_value: int, max_value: int) -> BeforeValidator:
    """Build a validator for integers from `min_value` to `max_value`. It also accepts protobuf JSON's `2.0`."""

    def parse_integer(value: object) -> int:
        is_scalar = isinstance(value, str | int | float)
        match = re.fullmatch(r"\s*([0-9]{1,10})(\.0*)?\s*", str(value)) if is_scalar else None
        if not match or not min_value <= int(match[1]) <= max_value:
            raise ValueError(f"must be an integer from {min_value} to {max_value}")
        return int(match[1])

    return BeforeValidator(parse_integer)


def _validate_printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must not contain control characters or line breaks")
    return text


def _parse_process_count(value: object) -> str:
    text = str(value).strip().lower()
    if not re.fullmatch(r"[1-9][0-9]{0,4}|auto|cpu|gpu|xpu|npu|hpu|mlu|musa", text):
        raise ValueError("must be an integer from 1 to 99999, auto, cpu, or a device type such as gpu or npu")
    return text


Port = Annotated[int, build_range_validator(1, 65535)]
Text = Annotated[str, AfterValidator(_validate_printable)]
ProcessCount = Annotated[str, BeforeValidator(_parse_process_count)]


class Model(BaseModel):
    """The base class for user input. An unknown field is refused, with the closest valid name as a suggestion."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, defer_build=True)

    @classmethod
    def get_field_names_by_alias(cls) -> dict[str, str]:
        """Return each field's Python name, keyed by the alias that users write."""
        return {field.alias or name: name for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _validate_field_names(cls, fields: Any) -> Any:
        """Refuse an unknown key in `fields`, and drop null values so that the defaults apply."""
        if not isinstance(fields, Mapping):
            return fields
        aliases = cls.get_field_names_by_alias()
        for key in fields:
            if key not in aliases:
                raise Refusal(f"{quote(key)} is not a field; {format_suggestion(key, aliases)}")
        return {key: value for key, value in fields.items() if value is not None}

    @classmethod
    def parse_fields(cls, fields: object, prefix: str = "") -> Self:
        """Build the model from `fields`, or refuse the first invalid field, with `prefix` before its path."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise Refusal(prefix + _format_first_error(error)) from None


def _format_first_error(error: ValidationError) -> str:
    details = error.errors(include_url=False)[0]
    field_path = ".".join(map(str, details["loc"])) or "the value"
    if details["type"] == "missing":
        return f"{field_path} is missing; add this required field"
    constraint = _CONSTRAINTS_BY_ERROR_TYPE.get(details["type"]) or re.sub(
        r"^Value error, |^Input ", "", details["msg"]
    )
    if isinstance(details["input"], str | int | float):
        return f"{field_path} {constraint}, not {quote(details['input'])}"
    return f"{field_path} {constraint}"
