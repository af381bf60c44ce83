"""Traversal of the maps and strings in a manifest."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rankwire.kube.pod import Json

# These fields name objects, files or labels, and never contain an address or a script.
_SKIPPED_KEYS = frozenset(
    (
        *("name", "key", "image", "path", "mountPath", "subPath", "subPathExpr", "workingDir", "fieldPath"),
        *("labels", "matchLabels", "matchLabelKeys", "mismatchLabelKeys", "matchExpressions", "selector"),
        *("nodeSelector", "topologyKey", "binaryData", "ownerReferences", "managedFields", "status"),
        "kubectl.kubernetes.io/last-applied-configuration",
    )
)
# These maps have user-defined keys, to which `_SKIPPED_KEYS` does not apply.
_USER_DATA_KEYS = ("data", "stringData")


class _Entry(NamedTuple):
    """An item of the map or list `parent`."""

    parent: Any
    key: str | int
    value: object
    path: str


def _iter_entries(node: object, path: str) -> Iterator[_Entry]:
    if isinstance(node, dict):
        for key, value in list(node.items()):
            yield _Entry(parent=node, key=key, value=value, path=f"{path}.{key}")
    elif isinstance(node, list):
        for index, value in enumerate(node):
            name = value.get("name") if isinstance(value, dict) else None
            yield _Entry(parent=node, key=index, value=value, path=f"{path}[{name}]" if name else path)


def iter_maps(node: object, path: str = "") -> Iterator[tuple[str, Json]]:
    """Yield the path and value of every map under `node`, including `node` itself."""
    if isinstance(node, dict):
        yield path, node
    for entry in _iter_entries(node, path):
        if isinstance(entry.value, dict | list):
            yield from iter_maps(entry.value, entry.path)


def _iter_string_entries(node: object, path: str = "", *, is_user_data: bool = False) -> Iterator[_Entry]:
    for entry in _iter_entries(node, path):
        key = entry.key
        if not is_user_data and isinstance(key, str) and (key in _SKIPPED_KEYS or key.endswith("Name")):
            continue
        if isinstance(entry.value, str):
            yield entry
        else:
            yield from _iter_string_entries(entry.value, entry.path, is_user_data=key in _USER_DATA_KEYS)


def iter_strings(node: object) -> Iterator[tuple[str, str]]:
    """Yield the path and value of every string under `node` that may contain an address or a script."""
    return ((entry.path, str(entry.value)) for entry in _iter_string_entries(node))


def rewrite_strings(node: object, rewrite_text: Callable[[str, str], str]) -> None:
    """Replace each string of `iter_strings(node)` with `rewrite_text(path, text)`."""
    for entry in _iter_string_entries(node):
        entry.parent[entry.key] = rewrite_text(entry.path, str(entry.value))
