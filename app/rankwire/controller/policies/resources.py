"""The resource policy: a job's managed objects match its desired resources."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec

from rankwire.controller.actions import Action, CreateObject, DeleteObject, EnsureSecret, RequeueAfter, UpdateObject
from rankwire.controller.manifests import (
    SECRET_CREATED_ANNOTATION,
    ObjectContent,
    build_content,
    build_content_patch,
    build_metadata,
    build_service_ports,
    get_secret_owner_uid,
    has_secret_created_annotation,
    is_restored_copy,
)
from rankwire.controller.service_ports import compute_service_ports
from rankwire.kube.pod import Json, OwnerReference
from rankwire.mutation.volumes import build_owner_key
from rankwire.plugins.resources import Secret
from rankwire.status.compute import JobStatus
from rankwire.status.membership import Membership
from rankwire.status.pods import PodSummary
from rankwire.status.resources import HeadlessService, get_owner_references, get_owner_uids, is_managed
from rankwire.status.snapshot import JobSnapshot, ObjectKey

# A scheduled pod that is still Pending at this age may be blocked on mounting a deleted Secret.
_MOUNT_TIMEOUT = timedelta(seconds=20)
# The controller cannot watch Secrets, so it polls while a scheduled pod is Pending.
_SECRET_POLL_INTERVAL = 1.5 * _MOUNT_TIMEOUT
# A job of bare pods has one owner per pod. This many owner references fit within the size limit of any object.
_MAX_OWNERS = 1000


def sync_resources(snapshot: JobSnapshot, status: JobStatus) -> Iterator[Action]:
    """Yield the writes that make `snapshot.objects` match `status.desired_resources`, except for unmanaged objects."""
    membership = status.membership
    has_live_pods = any(pod.is_live for pod in membership.pods)
    for key, desired in status.desired_resources.items():
        if has_live_pods and not desired.is_provided:
            yield from _sync_object(snapshot, status, key)
    for key, stored in snapshot.objects.items():
        if key in status.desired_resources or not stored or not is_writable(stored):
            continue
        if not has_live_pods and _is_in_dropped_group(snapshot, stored):
            yield _build_deletion(key, stored)
        elif key == snapshot.status_key:
            yield from _sync_status_owners(snapshot, membership, stored)
        elif has_live_pods and _is_unused(membership, stored):
            yield _build_deletion(key, stored)
    has_secret = any(isinstance(desired.resource, Secret) for desired in status.desired_resources.values())
    if has_secret and any(pod.node for pod in _find_pending_pods(membership)):
        yield RequeueAfter(_SECRET_POLL_INTERVAL)


def _sync_object(snapshot: JobSnapshot, status: JobStatus, key: ObjectKey) -> Iterator[Action]:
    """Yield the writes that create, replace or update the desired object `key`."""
    stored = snapshot.objects.get(key)
    if stored and not is_writable(stored):
        return
    membership = status.membership
    resource = status.desired_resources[key].resource
    content = build_content(resource)
    secret = resource if isinstance(resource, Secret) else None
    if secret:
        owner_entries = dict.fromkeys(_compute_owner_keys(membership, stored), "")
        content = ObjectContent(content.field_name, content.values | owner_entries)
    owners = compute_owners(snapshot, membership, stored, is_shared=isinstance(resource, HeadlessService))
    if stored is None:
        kind, name = key
        # The ports are never updated: that would replace the EndpointSlices from which running pods resolve peers.
        if isinstance(resource, HeadlessService) and (ports := compute_service_ports(snapshot, name)):
            content = ObjectContent(content.field_name, content.values | {"ports": build_service_ports(ports)})
        body = {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "metadata": build_metadata(name, snapshot.name, owners),
            content.field_name: content.values,
        }
        yield CreateObject(key, body, secret)
    # The deletion of a restored ConfigMap would not delete its Secret, and the controller cannot delete Secrets.
    elif secret and not is_restored_copy(stored) and not _is_secret_of_current_run(stored, membership):
        yield _build_deletion(key, stored, tuple(member.reference for member in membership.members))
    else:
        operations = build_content_patch(stored, content)
        current_owner_uids = get_owner_uids(stored)
        if {owner.uid for owner in owners} != current_owner_uids:
            operations.append({"op": "add", "path": "/metadata/ownerReferences", "value": msgspec.to_builtins(owners)})
        if has_secret_created_annotation(stored) and not get_secret_owner_uid(stored):
            annotations = stored["metadata"]["annotations"] | {SECRET_CREATED_ANNOTATION: stored["metadata"]["uid"]}
            operations.append({"op": "add", "path": "/metadata/annotations", "value": annotations})
        if operations:
            yield UpdateObject(
                key=key,
                resource_version=stored["metadata"]["resourceVersion"],
                operations=operations,
                new_owners=tuple(owner for owner in owners if owner.uid not in current_owner_uids),
            )
        if secret and _is_secret_possibly_missing(snapshot, membership, stored):
            yield EnsureSecret(secret, stored)


def _sync_status_owners(snapshot: JobSnapshot, membership: Membership, stored: Json) -> Iterator[Action]:
    """Make every member an owner of the current run's status ConfigMap, so that it outlives any one member."""
    owner_uids = get_owner_uids(stored)
    if membership.uids.isdisjoint(owner_uids):
        return
    owners = compute_owners(snapshot, membership, stored, is_shared=False)
    if new_owners := tuple(owner for owner in owners if owner.uid not in owner_uids):
        operation = {"op": "add", "path": "/metadata/ownerReferences", "value": msgspec.to_builtins(owners)}
        yield UpdateObject(snapshot.status_key, stored["metadata"]["resourceVersion"], [operation], new_owners)


def compute_owners(
    snapshot: JobSnapshot, membership: Membership, stored: Json | None, *, is_shared: bool
) -> list[OwnerReference]:
    """Return the desired owners of `stored`. If `is_shared`, keep all current owners, which may be in other jobs."""
    current_owners = {owner.uid: owner for owner in get_owner_references(stored)} if stored else {}
    members = {member.reference.uid: member.reference for member in membership.members}
    # Uids are random, so the lowest `_MAX_OWNERS` are a uniform sample, which survives deletion of part of the job.
    if is_shared:
        uids = sorted(current_owners.keys() | members.keys())
    else:
        removable_uids = {*workload.uids for workload in snapshot.workloads}
        removable_uids |= {pod.uid for workload in snapshot.workloads for pod in workload.pods}
        removable_uids -= _find_unresolved_uids(membership)
        uids = sorted(members) + sorted(current_owners.keys() - members.keys() - removable_uids)
    return [current_owners.get(uid) or members[uid] for uid in uids[:_MAX_OWNERS]]


def _find_unresolved_uids(membership: Membership) -> set[str]:
    """Return the uids of non-members with unresolved pods, which may still use the job's objects."""
    return {*workload.uids for workload in membership.non_members if workload.pods and not workload.is_resolved}


def _compute_owner_keys(membership: Membership, config_map: Json | None) -> list[str]:
    """Return the `owner.<uid>` keys that member pods mount, and existing keys of workloads that may need them again."""
    current_data = (config_map or {}).get("data") or {}
    workload_keys = {build_owner_key(uid) for uid in membership.uids | _find_unresolved_uids(membership)}
    mounted_keys = {pod.owner_key for pod in membership.pods if pod.owner_key}
    return sorted(workload_keys.intersection(current_data) | mounted_keys)


def _is_secret_of_current_run(config_map: Json, membership: Membership) -> bool:
    """Return whether a member owns `config_map`, or has a live pod that received the Secret under a previous owner."""
    if not membership.uids.isdisjoint(get_owner_uids(config_map)):
        return True
    creation_time = config_map["metadata"]["creationTimestamp"]
    data = config_map.get("data") or {}
    live_pods = (pod for pod in membership.pods if pod.is_live)
    return any(pod.owner_key in data if pod.owner_key else pod.created < creation_time for pod in live_pods)


def _find_pending_pods(membership: Membership) -> list[PodSummary]:
    return [pod for pod in membership.pods if pod.is_live and pod.phase == "Pending"]


def _is_secret_possibly_missing(snapshot: JobSnapshot, membership: Membership, config_map: Json) -> bool:
    pending_pods = _find_pending_pods(membership)
    if not has_secret_created_annotation(config_map) or is_restored_copy(config_map):
        return bool(pending_pods)
    return any(pod.node and snapshot.now - datetime.fromisoformat(pod.created) > _MOUNT_TIMEOUT for pod in pending_pods)


def _is_unused(membership: Membership, stored: Json) -> bool:
    """Return whether only members own `stored` and all are resolved, so that the desired resources are complete."""
    owner_uids = get_owner_uids(stored)
    is_owned_only_by_members = bool(owner_uids) and owner_uids <= membership.uids
    return is_owned_only_by_members and all(member.is_resolved for member in membership.members)


def _is_in_dropped_group(snapshot: JobSnapshot, stored: Json) -> bool:
    """Return whether `stored` belongs to a replica group that its owner has removed and that has no unfinished pods."""
    if any(not pod.is_finished for workload in snapshot.workloads for pod in workload.pods):
        return False
    return any(
        not owner.uids.isdisjoint(get_owner_uids(stored))
        for owner in snapshot.workloads
        if owner.workload and owner.workload.is_scaled_down_group(snapshot.name)
    )


def is_writable(stored: Json) -> bool:
    """Return whether `stored` is a managed object that is not being deleted."""
    return is_managed(stored) and "deletionTimestamp" not in stored["metadata"]


def _build_deletion(key: ObjectKey, stored: Json, new_owners: tuple[OwnerReference, ...] = ()) -> DeleteObject:
    metadata = stored["metadata"]
    return DeleteObject(
        key=key, uid=metadata["uid"], resource_version=metadata["resourceVersion"], new_owners=new_owners
    )
