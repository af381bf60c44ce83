"""Resolves the name of a job, workload or pod to job snapshots."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from rankwire.client.api import Cluster
from rankwire.kube import kinds, names
from rankwire.kube.pod import OwnerReference
from rankwire.refusal import Refusal, format_suggestion, quote
from rankwire.reporting.inventory import Inventory
from rankwire.reporting.stored_owner import StoredOwner
from rankwire.status.owners import fetch_owner_chain
from rankwire.status.pods import LivePod, summarize_pod
from rankwire.status.snapshot import JobSnapshot
from rankwire.workloads.registry import find_adapter, find_owner_kind


class JobNotFoundError(Refusal):
    """No job, workload or pod in the namespace has the requested name."""

    def __init__(self, name: str, inventory: Inventory) -> None:
        if inventory.unreadable_resources:
            resources = ", ".join(sorted(inventory.unreadable_resources))
            hint = f"listing {resources} is forbidden in that namespace, so request the view role there"
        elif inventory.workloads_by_job:
            hint = format_suggestion(name, sorted(inventory.workloads_by_job))
        else:
            hint = "check the job name and --namespace"
        super().__init__(f"there is no job {quote(name)} in namespace {inventory.namespace}; {hint}")


class LookupResult(NamedTuple):
    """The jobs that a name resolves to: one job, or one for each group of a workload."""

    name: str
    inventory: Inventory
    snapshots: list[JobSnapshot]


async def resolve_job_name(
    cluster: Cluster, namespace: str, name: str, retained_owners: Iterable[StoredOwner] = ()
) -> LookupResult:
    """Resolve `name` as a job, or else as a workload or a pod. If nothing matches, the snapshot has no workloads.

    `retained_owners` are earlier states of workloads, which apply unless a different workload now has the same name.
    """
    inventory = Inventory(cluster, namespace)
    await inventory.load_owners()
    for owner in retained_owners:
        key = (owner.kind, owner.reference.name)
        if inventory.owners.get(key, owner).reference.uid == owner.reference.uid:
            inventory.owners[key] = owner
    object_name = name.strip()
    if object_name.count("/") == 1:  # kubectl prints a workload as job.batch/train, and users paste that form
        _, _, object_name = object_name.partition("/")
    if not names.is_object_name(object_name):
        raise JobNotFoundError(name, inventory)
    if len(object_name) <= names.MAX_LABEL_LENGTH:
        await inventory.load_pods([object_name])
    job_names = [object_name]
    extra_workloads: list[OwnerReference] = []
    if object_name not in inventory.job_names:
        if workload := await _find_workload(inventory, object_name):
            job_names = workload.job_names or job_names
            extra_workloads.append(workload.reference)
        elif pod_job_name := await _fetch_pod_job_name(inventory, object_name):
            job_names = [pod_job_name]
        unloaded_names = [name for name in job_names if name != object_name and len(name) <= names.MAX_LABEL_LENGTH]
        if unloaded_names:
            await inventory.load_pods(unloaded_names)
    snapshots = [await inventory.build_job_snapshot(job_name, extra_workloads) for job_name in job_names]
    return LookupResult(job_names[0] if len(job_names) == 1 else object_name, inventory, snapshots)


async def _find_workload(inventory: Inventory, name: str) -> StoredOwner | None:
    """Return the workload that is, or that controls, an owner named `name`. For a CronJob, return its newest run."""
    matches = [owner for owner in inventory.owners.values() if owner.reference.name == name]
    if not matches:
        return None
    roots = [await _find_root_owner(inventory, owner) for owner in matches]
    workload = max(roots, key=lambda root: bool(root.job_names))
    adapter = find_adapter(workload.reference.api_version, workload.reference.kind)
    if not (adapter and adapter.creates_separate_runs):
        return workload
    runs = inventory.get_children(workload.reference.uid)
    return max(runs, key=lambda run: (run.created, run.reference.name), default=workload)


async def _find_root_owner(inventory: Inventory, owner: StoredOwner) -> StoredOwner:
    """Return the highest listed object in the owner chain of `owner`, which is the workload that the user created."""
    for reference in reversed(await fetch_owner_chain(inventory, owner.reference) or []):
        if (kind := find_owner_kind(reference)) and (root := inventory.owners.get((kind, reference.name))):
            return root
    return owner


async def _fetch_pod_job_name(inventory: Inventory, pod_name: str) -> str | None:
    body = await inventory.get(kinds.POD, pod_name)
    summary = summarize_pod(msgspec.json.decode(body, type=LivePod)) if body else None
    return summary.job if summary else None
