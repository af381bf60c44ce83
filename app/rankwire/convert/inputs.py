"""Lookup of input objects by kind, name and namespace."""

from collections.abc import Iterable

from rankwire.kube.pod import Json


def get_metadata_field(manifest: Json, key: str) -> str | None:
    """Return `metadata[key]` of an unvalidated `manifest` as a string, or None if absent or empty."""
    metadata = manifest.get("metadata")
    return str(metadata[key]) if isinstance(metadata, dict) and metadata.get(key) else None


def can_share_namespace(first: str | None, second: str | None) -> bool:
    """Return whether namespaces `first` and `second` can be equal. None stands for kubectl's current namespace."""
    return first is None or second is None or first == second


class InputIndex:
    """An index of the input manifests, for resolving a job's references to other objects."""

    def __init__(self, manifests: Iterable[Json]) -> None:
        self._by_kind_and_name: dict[tuple[str, str | None], dict[str | None, Json]] = {}
        for manifest in manifests:
            key = str(manifest.get("kind")), get_metadata_field(manifest, "name")
            self._by_kind_and_name.setdefault(key, {})[get_metadata_field(manifest, "namespace")] = manifest

    def find_object(self, kind: str, name: object, namespace: str | None) -> Json | None:
        """Return the manifest with `kind` and `name`. An unset namespace on either side matches any namespace."""
        by_namespace = self._by_kind_and_name.get((kind, str(name)), {})
        manifest = by_namespace.get(namespace) or by_namespace.get(None)
        return manifest or (next(iter(by_namespace.values()), None) if namespace is None else None)
