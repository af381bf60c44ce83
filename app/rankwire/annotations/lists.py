"""Parsers for the list-valued annotations: `plugins`, `tasks`, `containers` and `ends-with`."""

import re

from rankwire.annotations.model import MAX_PODS, MAX_TASKS
from rankwire.annotations.text import Tree, build_unique_map, is_structured, parse_yaml, split_words
from rankwire.kube.names import MAX_LABEL_LENGTH, is_dns_label, parse_unsigned_int
from rankwire.refusal import Refusal, format_names, quote

_PLUGINS_SYNTAX_HINT = 'write names (pytorch, env) or a map of names to flags, such as {pytorch: ["--port=5000"]}'
_TASKS_SYNTAX_HINT = "write each task as name=size, such as master=1,worker=3"


def parse_plugins(text: str) -> dict[str, str]:
    """Parse `text`, the value of `rankwire.io/plugins`, into a space-separated flag string per plugin name."""
    tree = parse_yaml(text, wrapper_key="plugins") if is_structured(text) else text
    flags_by_plugin: dict[str, str] = {}
    map_entries: list[tuple[Tree, Tree]] = []
    for item in tree if isinstance(tree, list) else [tree]:
        if isinstance(item, dict):
            map_entries += [(name.strip().lower(), flags) for name, flags in item.items()]
        elif isinstance(item, str) and not re.search(r"(^|[\s,])-", item):
            flags_by_plugin |= dict.fromkeys(split_words(item.lower()), "")
        elif item is not None:
            # The item is not quoted, because a flag's value may be a private key.
            item_type = "a flag" if isinstance(item, str) else "a nested list"
            raise Refusal(f"expected a plugin name, but found {item_type}; {_PLUGINS_SYNTAX_HINT}")
    return flags_by_plugin | {name: _join_flags(name, flags) for name, flags in build_unique_map(map_entries).items()}


def _join_flags(plugin_name: str, flags: Tree) -> str:
    items = [item for item in (flags if isinstance(flags, list) else [flags]) if item]
    if not all(isinstance(item, str) for item in items):
        raise Refusal(f"the flags of plugin {quote(plugin_name)} are not a list of strings; {_PLUGINS_SYNTAX_HINT}")
    return " ".join(map(str, items))


def parse_tasks(text: str) -> dict[str, int]:
    """Parse `text`, the value of `rankwire.io/tasks`, into a size per task name."""
    entries = _split_task_entries(text)
    if len(entries) > MAX_TASKS:
        raise Refusal(f"{len(entries):,} tasks exceed the limit of {MAX_TASKS}; merge or remove tasks")
    raw_sizes = build_unique_map([(parse_task_name(name), size) for name, size in entries])
    sizes = {name: _parse_task_size(name, size) for name, size in raw_sizes.items()}
    if not any(sizes.values()):
        raise Refusal(f"{quote(text)} declares 0 pods, but a job needs at least 1; {_TASKS_SYNTAX_HINT}")
    return sizes


def _split_task_entries(text: str) -> list[tuple[str, Tree]]:
    if is_structured(text):
        tree = parse_yaml(text)
        if not isinstance(tree, dict):
            raise Refusal(f"{quote(text)} is not a map of task names to sizes; {_TASKS_SYNTAX_HINT}")
        return list(tree.items())
    compact_text = "=".join(part.strip() for part in text.split("="))
    return [(name, size) for name, _, size in (word.partition("=") for word in split_words(compact_text))]


def parse_task_name(text: str) -> str:
    """Return `text` in lower case, and refuse a result that is not a DNS label."""
    name = text.strip().lower()  # Kubeflow capitalises Master and Worker
    if not is_dns_label(name):
        raise Refusal(f"{quote(text)} is not a valid task name; use at most {MAX_LABEL_LENGTH} letters, digits and '-'")
    return name


def _parse_task_size(task_name: str, value: Tree) -> int:
    size = parse_unsigned_int(value.strip()) if isinstance(value, str) else None
    if size is None or size > MAX_PODS:
        raise Refusal(
            f"the size of task {task_name} must be an integer from 0 to {MAX_PODS:,}, not {quote(value or '')}; "
            f"{_TASKS_SYNTAX_HINT}"
        )
    return size


def parse_container_names(text: str) -> frozenset[str]:
    """Parse `text`, the value of `rankwire.io/containers`."""
    return _parse_names(text, "container")


def parse_ends_with(text: str) -> frozenset[str]:
    """Parse `text`, the value of `rankwire.io/ends-with`, into task names. `none` gives the empty set."""
    names = frozenset(map(parse_task_name, _parse_names(text, "task")))
    task_names = names - {"none"}
    if "none" in names and task_names:
        raise Refusal(f"none cannot be combined with task {format_names(sorted(task_names))}; keep one of the two")
    return task_names


def _parse_names(text: str, item_type: str) -> frozenset[str]:
    names = parse_yaml(text) if is_structured(text) else split_words(text)
    if not names or not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise Refusal(
            f"{quote(text)} is not a list of at least one {item_type} name; "
            "write comma-separated names, or remove the annotation"
        )
    return frozenset(map(str, names))
