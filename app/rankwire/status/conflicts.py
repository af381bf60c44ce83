"""Conflicts that block a job until its user resolves them. The controller emits an Event for each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from rankwire.kube import kinds, names
from rankwire.kube.pod import EnvVar, Json
from rankwire.mutation.containers import select_containers
from rankwire.refusal import Refusal, format_names
from rankwire.status.membership import Membership
from rankwire.status.resources import DesiredResource, HeadlessService, get_owner_uids, is_managed
from rankwire.status.snapshot import JobSnapshot, ObjectKey, WorkloadPods
from rankwire.validation.admitted import LocatedPod, plan_first_pods
from rankwire.validation.agreement import validate_task_agreement


@dataclass(frozen=True)
class Conflict:
    """One conflict, with the reason and message of its Event and the workloads that the Event targets."""

    reason: str
    message: str
    workloads: tuple[WorkloadPods, ...]


def find_conflicts(
    snapshot: JobSnapshot, membership: Membership, desired_resources: Mapping[ObjectKey, DesiredResource]
) -> Iterator[Conflict]:
    """Yield the membership conflicts and, if a member has live pods, the conflicts of objects, sizes and flags."""
    for conflict in membership.conflicts:
        message = f"the workload's pods are excluded from job {snapshot.name}: {conflict.message}"
        yield Conflict("JobClash", message, (conflict.workload,))
    live_members = tuple(member for member in membership.members if any(pod.is_live for pod in member.pods))
    if not live_members:
        return
    for (kind, name), desired in desired_resources.items():
        stored = snapshot.objects.get((kind, name))
        if not stored or is_managed(stored):
            continue
        if isinstance(desired.resource, HeadlessService):
            if service_error := _find_service_error(stored, membership, is_provided=desired.is_provided):
                yield Conflict("ServiceInTheWay", service_error, live_members)
        elif not desired.is_provided and membership.uids.isdisjoint(get_owner_uids(stored)):
            yield Conflict(f"{kind.name}InTheWay", format_name_conflict(kind, name), live_members)
    if mismatch := _find_world_size_mismatch(live_members):
        yield Conflict("WorldMismatch", mismatch, live_members)
    elif len(live_members) > 1:
        newest_samples = {id(member.newest_sample.job): member.newest_sample for member in live_members}
        try:
            validate_task_agreement(list(newest_samples.values()))
        except Refusal as refusal:
            yield Conflict("TasksDisagree", str(refusal), live_members)


def format_name_conflict(kind: kinds.Kind, name: str) -> str:
    """Format the message for an existing object whose `kind` and `name` are those of an object that the job needs."""
    return (
        f"the {kind.name} {name} exists, but rankwire did not create that {kind.name} for this job; "
        f"delete the {kind.name}, or rename the job"
    )


def _find_service_error(service: Json, membership: Membership, *, is_provided: bool) -> str | None:
    """Return the reason why the unmanaged `service` cannot resolve the members' hostnames, or None if it can."""
    name = service["metadata"]["name"]
    spec = service.get("spec", {})
    selector = spec.get("selector") or {}
    # Compare with the labels after reconciliation: the controller restores these two on a member's pods.
    managed_labels = {names.SUBDOMAIN_LABEL: name, names.JOB_LABEL: membership.samples[0].position.job.name}
    pod_labels = [
        (sample.pod.metadata.labels or {}) | managed_labels
        for sample in membership.samples
        if sample.is_stored and sample.position.task.subdomain == name
    ]
    # Volcano's Service omits unready pods by default, which is harmless if pods are ready as soon as they run.
    needs_unready_addresses = not is_provided or any(
        pod.is_live and pod.phase == "Running" and not pod.is_ready for pod in membership.pods
    )
    if spec.get("clusterIP") != "None":
        cause = f"is not headless (spec.clusterIP is {spec.get('clusterIP') or 'unset'}, not None)"
        fix = "delete the Service, or give the job another name or subdomain"
    elif not selector or not all(selector.items() <= labels.items() for labels in pod_labels):
        cause = "does not select this job's pods"
        fix = f"set spec.selector to {names.SUBDOMAIN_LABEL}: {name}, or delete the Service"
    elif needs_unready_addresses and not spec.get("publishNotReadyAddresses"):
        cause = "hides pods that are not ready"
        fix = "set spec.publishNotReadyAddresses: true, or delete the Service"
    else:
        return None
    return f"the Service {name} {cause}, so the pods' hostnames may not resolve; {fix}"


def _find_world_size_mismatch(members: Iterable[WorkloadPods]) -> str | None:
    """Compare the world sizes in the env of the live pods of `members`, and in the env that a new pod would get."""
    sizes_by_plugin: dict[str, set[int | None]] = {}
    for pod, env in (*_list_pod_envs(member) for member in members):
        env_values = {variable.name: variable.value or "" for variable in env}
        for plugin_name, size in pod.job.parse_world_sizes(pod.position.task, env_values).items():
            sizes_by_plugin.setdefault(plugin_name, set()).add(size)
    for plugin_name, sizes in sizes_by_plugin.items():
        known_sizes = sorted(size for size in sizes if size is not None)
        if len(known_sizes) > 1:
            return (
                f"the job was resized, and its pods disagree on the world size for {plugin_name} "
                f"({format_names(known_sizes)} pods); a running pod's env cannot change, "
                "so restart all of the job's pods"
            )
    return None


def _list_pod_envs(member: WorkloadPods) -> Iterator[tuple[LocatedPod, list[EnvVar]]]:
    """Yield the env of the first configured container of each live sample and each planned pod of `member`."""
    live_uids = {pod.uid for pod in member.pods if pod.is_live}
    for sample in member.samples:
        if sample.pod.metadata.uid in live_uids:
            for _, container, _ in select_containers(sample.pod.spec, sample.selection.annotations.containers, ()):
                yield sample, container.env or []
                break
    # A workload with groups replaces them one at a time, and each group keeps its size until its replacement.
    if member.workload and member.workload.group_count is None:
        for plan in plan_first_pods(member.workload):
            if plan.containers:
                yield plan, plan.containers[0].env
