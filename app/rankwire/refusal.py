"""The exception for invalid user input, and functions that format its message."""

import difflib
from collections.abc import Iterable

_MAX_QUOTED_CHARACTERS = 70
_MAX_LISTED_NAMES = 12
_MAX_UNQUOTED_NAME_CHARACTERS = 79
_MAX_SUGGESTION_CANDIDATES = 300


class Refusal(Exception):
    """Invalid user input. The message is one sentence that names the field, its value, the limit and the fix.

    The message is written to logs and terminals, so it must never contain a pod's env values.
    """


class PluginLoadError(Exception):
    """A failure to load a third-party plugin."""


def quote(text: object) -> str:
    """Quote user-supplied `text`, truncated to `_MAX_QUOTED_CHARACTERS` and with control characters escaped."""
    string = str(text)
    return repr(string[:_MAX_QUOTED_CHARACTERS]) + ("..." if len(string) > _MAX_QUOTED_CHARACTERS else "")


def format_names(names: Iterable[object]) -> str:
    """Join the first `_MAX_LISTED_NAMES` of `names` with commas, and append the count of omitted names."""
    strings = [str(name) for name in names]
    listed_names = (
        name if name.isprintable() and len(name) <= _MAX_UNQUOTED_NAME_CHARACTERS else quote(name)
        for name in strings[:_MAX_LISTED_NAMES]
    )
    omitted_count = len(strings) - _MAX_LISTED_NAMES
    return ", ".join(listed_names) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def format_suggestion(invalid_name: str, valid_names: Iterable[str], prefix: str = "") -> str:
    """Suggest the closest match to `invalid_name`, or else list `valid_names`. Prepend `prefix` to each name."""
    names_by_lowercase = {name.lower(): prefix + name for name in valid_names}
    if not names_by_lowercase:
        return "remove the entry"
    candidates = list(names_by_lowercase)[:_MAX_SUGGESTION_CANDIDATES]
    if matches := difflib.get_close_matches(invalid_name[:_MAX_QUOTED_CHARACTERS].lower(), candidates, n=1):
        return f"did you mean {format_names([names_by_lowercase[matches[0]]])}?"
    return f"use one of {format_names(names_by_lowercase.values())}"
