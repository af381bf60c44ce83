"""Owner lookups in a set of manifests, without a cluster."""

from collections.abc import Iterator
from typing import NamedTuple
lazy import asyncio

from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, Metadata, OwnerReference, get_controller_reference
from rankwire.validation.admitted import OwnerNotFoundError
from rankwire.workloads.registry import find_owner_kind, get_pod_adapter
from rankwire.workloads.request import Owner, OwnerKey, resolve_owner


class _ObjectKey(NamedTuple):
    kind: Kind | None  # None for a kind that cannot own pods
    namespace: str
    name: str


class ManifestIndex:
    """Manifests by kind, namespace and name. `default_namespace` applies to those without `metadata.namespace`."""

    def __init__(self, default_namespace: str) -> None:
        self.default_namespace = default_namespace
        self._manifests: dict[_ObjectKey, Json] = {}
        self._resolved_owners: dict[OwnerKey, Owner] = {}

    def add_manifest(self, manifest: Json) -> None:
        """Index `manifest`, replacing any earlier manifest with the same kind, namespace and name."""
        metadata = get_nested_map(manifest, "metadata")
        kind = find_owner_kind(OwnerReference(str(manifest.get("apiVersion")), str(manifest.get("kind"))))
        namespace = str(metadata.get("namespace") or self.default_namespace)
        self._manifests[_ObjectKey(kind, namespace, str(metadata.get("name")))] = manifest

    def find_owner(self, key: OwnerKey) -> Owner | None:
        """Resolve the owner chain from `key`, or return None if an object in the chain is not indexed."""
        # Every pod of a pod set has the same key, so the cache avoids starting an event loop per pod.
        if key not in self._resolved_owners:
            try:
                self._resolved_owners[key] = asyncio.run(resolve_owner(key, self._decode_owner))
            except OwnerNotFoundError:
                return None
        return self._resolved_owners[key]

    def has_parent(self, metadata: Metadata) -> bool:
        """Return whether the workload that created the object with `metadata` is indexed."""
        return any(key in self._manifests for key in self._list_parent_keys(metadata))

    async def _decode_owner(self, key: OwnerKey) -> Owner:
        manifest = self._manifests.get(_ObjectKey(key.kind, key.namespace, key.name))
        if manifest is None:
            raise OwnerNotFoundError(key)
        return decode_as(manifest, key.target_type)

    def _list_parent_keys(self, metadata: Metadata) -> Iterator[_ObjectKey]:
        """Yield the keys of the controller and of the top-level workload that `metadata` refers to."""
        controller = get_controller_reference(metadata.owner_references)
        controller_kind = find_owner_kind(controller) if controller else None
        if controller is None or controller_kind is None:
            return
        namespace = metadata.namespace or self.default_namespace
        yield _ObjectKey(controller_kind, namespace, controller.name)
        adapter = get_pod_adapter(metadata, controller)
        if workload_name := adapter.get_workload_name(metadata, controller):
            yield _ObjectKey(adapter.kind, namespace, workload_name)
