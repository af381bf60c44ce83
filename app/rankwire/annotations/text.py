"""The syntax that annotations share: word lists, plugin flags and a size-limited subset of YAML."""

import re
import textwrap
from collections.abc import Iterable, Iterator

import yaml

from rankwire.refusal import Refusal, quote

type Tree = str | list[Tree] | dict[str, Tree] | None

MAX_DEPTH = 16
MAX_VALUES = 4096
_NULL_SCALARS = ("", "~", "null", "Null", "NULL")
_FLAG_PATTERN = re.compile(r"--?([A-Za-z][-\w]*) ?(=?) ?(.*)")


def normalize_text(text: str) -> str:
    """Remove the byte order mark, CRLF line endings, common indentation and trailing comma from `text`."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return textwrap.dedent(lines).strip().rstrip(",").rstrip()


def split_words(text: str) -> list[str]:
    """Split `text` at commas and whitespace."""
    return re.findall(r"[^,\s]+", text)


def is_structured(text: str) -> bool:
    """Return whether `text` is YAML or JSON rather than a word list."""
    return text.startswith(("[", "{", "- ", "---", "#")) or ":" in text


def parse_yaml(text: str, wrapper_key: str = "") -> Tree:
    """Parse `text` as YAML or JSON, and unwrap a top-level map whose only key is `wrapper_key`.

    Scalars stay strings, so `2:16` does not become a base-60 integer, nor `no` a boolean.
    """
    events = _validate_events(yaml.parse(text, yaml.CBaseLoader))
    try:
        documents = [
            _build_tree(next(events), events, 0) for event in events if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        location = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refusal(f"the value is not valid YAML or JSON ({error.problem}{location}); correct the syntax") from None
    except yaml.YAMLError, UnicodeError:
        raise Refusal(
            "the value contains a character that YAML does not allow; remove non-printable characters"
        ) from None
    if len(documents) > 1:
        raise Refusal(f"the value contains {len(documents)} YAML documents, but the limit is 1; keep one document")
    tree = documents[0] if documents else None
    return tree[wrapper_key] if isinstance(tree, dict) and list(tree) == [wrapper_key] else tree


def _validate_events(events: Iterator[yaml.Event]) -> Iterator[yaml.Event]:
    for event_index, event in enumerate(events):
        if event_index > MAX_VALUES:
            raise Refusal(f"the YAML exceeds the limit of {MAX_VALUES:,} values; remove list items or map entries")
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise Refusal("YAML anchors, aliases and tags are not supported; write each value as a literal")
        yield event


def _build_tree(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Tree:
    if isinstance(event, yaml.ScalarEvent):
        return None if not event.style and event.value in _NULL_SCALARS else event.value
    if depth >= MAX_DEPTH:
        raise Refusal(f"the YAML exceeds the limit of {MAX_DEPTH} nesting levels; remove nested lists or maps")
    items = []
    while not isinstance(item := next(events), yaml.CollectionEndEvent):
        items.append(_build_tree(item, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    return build_unique_map(zip(items[::2], items[1::2], strict=True))


def build_unique_map(pairs: Iterable[tuple[Tree, Tree]]) -> dict[str, Tree]:
    """Build a dict from `pairs`, and refuse a duplicate or non-string key."""
    mapping: dict[str, Tree] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise Refusal("a map key is null, a list or a map, but must be a string; write each entry as `name: value`")
        if key in mapping:
            raise Refusal(f"the key {quote(key)} occurs twice; keep one occurrence")
        mapping[key] = value
    return mapping


def split_flags(line: str) -> Iterator[tuple[str, str | None]]:
    """Yield the name and value of each plugin flag in `line`. The value is None for a flag without one."""
    for token in filter(None, re.split(r" (?=--?[A-Za-z])", " ".join(line.split()))):
        match = _FLAG_PATTERN.fullmatch(token)
        if not match:
            raise Refusal(f"{quote(token.split('=')[0])} is not a flag; write flags as --name=value")
        name, separator, value = match.groups()
        yield name, value.rstrip(",").strip("\"'") if separator or value else None
