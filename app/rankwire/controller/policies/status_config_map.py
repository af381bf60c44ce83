"""The writes that store a policy's values in the ConfigMap `<job>-status`."""

from collections.abc import Iterator

import msgspec

from rankwire.controller.actions import CreateObject, UpdateObject
from rankwire.controller.manifests import build_metadata
from rankwire.controller.policies.resources import compute_owners, is_writable
from rankwire.kube import kinds
from rankwire.status.compute import JobStatus
from rankwire.status.snapshot import JobSnapshot


def store_status_value(
    snapshot: JobSnapshot, status: JobStatus, data_key: str, value: object
) -> Iterator[CreateObject | UpdateObject]:
    """Yield the write that stores `value` as JSON under `data_key`, and removes the values of an earlier run.

    Yield nothing if the ConfigMap is unmanaged or is being deleted.
    """
    key = snapshot.status_key
    _kind, name = key
    stored = snapshot.objects.get(key)
    data = {**snapshot.stored_data, data_key: msgspec.json.encode(value).decode()}
    owners = compute_owners(snapshot, status.membership, stored, is_shared=False)
    if stored is None:
        body = {
            "apiVersion": kinds.CONFIG_MAP.api_version,
            "kind": kinds.CONFIG_MAP.name,
            "metadata": build_metadata(name, snapshot.name, owners),
            "data": data,
        }
        yield CreateObject(key, body)
    elif is_writable(stored):
        operations = [
            {"op": "add", "path": "/data", "value": data},
            {"op": "add", "path": "/metadata/ownerReferences", "value": msgspec.to_builtins(owners)},
        ]
        yield UpdateObject(key, stored["metadata"]["resourceVersion"], operations)
