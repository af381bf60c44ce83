"""Reads stored owners, and follows controller references from an object up to its workload."""

from typing import Protocol

import msgspec

from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Metadata, OwnerReference, PartialObjectMetadata, get_controller_reference
from rankwire.refusal import Refusal
from rankwire.workloads.registry import find_adapter, find_owner_kind, parse_workload
from rankwire.workloads.workload import Workload

# Owner references may form a cycle.
_MAX_CHAIN_LENGTH = 6


class ObjectUnreadableError(Exception):
    """The caller may not read an object, so whether the object exists is unknown."""


class ObjectReader(Protocol):
    """A source of the objects in one namespace."""

    async def get(self, kind: Kind, name: str) -> bytes | None:
        """Return the JSON of object `name`, or None if it does not exist. May raise `ObjectUnreadableError`."""


def build_reference(kind: Kind, name: str, uid: str = "") -> OwnerReference:
    """Build a reference to the object `name` of `kind`. An empty `uid` matches any object of that name."""
    return OwnerReference(api_version=kind.api_version, kind=kind.name, name=name, uid=uid)


def find_parent_reference(metadata: Metadata) -> OwnerReference | None:
    """Return the controller in `metadata` if the object is part of that controller's workload.

    A Job is part of its JobSet, but a Job of a CronJob is a separate workload.
    """
    controller = get_controller_reference(metadata.owner_references)
    if controller is None or find_owner_kind(controller) is None:
        return None
    adapter = find_adapter(controller.api_version, controller.kind)
    return None if adapter and adapter.creates_separate_runs else controller


async def fetch_owner_chain(reader: ObjectReader, start: OwnerReference) -> list[OwnerReference] | None:
    """Return `start` and its controllers up to the workload, or None if one of them no longer exists.

    The chain ends at the first object that `reader` may not read.
    """
    chain: list[OwnerReference] = []
    reference: OwnerReference | None = start
    while reference and (kind := find_owner_kind(reference)) and len(chain) < _MAX_CHAIN_LENGTH:
        try:
            body = await reader.get(kind, reference.name)
        except ObjectUnreadableError:
            return [*chain, reference]
        metadata = msgspec.json.decode(body, type=PartialObjectMetadata).metadata if body else None
        if metadata is None or reference.uid not in ("", metadata.uid):
            return None
        chain.append(build_reference(kind, metadata.name, metadata.uid))
        reference = find_parent_reference(metadata)
    return chain or [start]


def parse_stored_workload(kind: Kind, body: bytes) -> Workload | None:
    """Parse the JSON `body` as a workload of `kind`. Return None if `kind` has no adapter or `body` is invalid."""
    try:
        return parse_workload({**msgspec.json.decode(body), "apiVersion": kind.api_version, "kind": kind.name})
    except Refusal:
        return None
