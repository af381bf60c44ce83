"""The address policy: every address resolves to at most one pod.

A job's headless Service selects pods by the subdomain label, so removing that label removes a pod's DNS record.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rankwire.controller.actions import Action, LabelPod, RecordWarning
from rankwire.kube import names
from rankwire.status.compute import JobStatus
from rankwire.status.membership import Membership
from rankwire.status.pods import PodSummary
from rankwire.status.snapshot import JobSnapshot, WorkloadPods


class _DesiredPodState(NamedTuple):
    pod: PodSummary
    is_in_job: bool
    has_address: bool


def assign_addresses(snapshot: JobSnapshot, status: JobStatus) -> Iterator[Action]:
    """Yield the label patches that give every address to one member pod and exclude conflicting pods from the job.

    Also yield a warning for every member with an address in `snapshot.taken_addresses`.
    """
    desired_states = _compute_desired_states(snapshot, status.membership)
    # Remove addresses before assigning them. Patch index 0 first, because the other pods resolve the leader.
    for state in sorted(desired_states, key=lambda state: (state.has_address, state.pod.index or 0)):
        if not state.pod.is_finished and (labels := _build_label_patch(state, snapshot.name)):
            yield LabelPod(state.pod.name, state.pod.uid, labels)
    yield from _report_taken_addresses(snapshot, status.membership)


def _compute_desired_states(snapshot: JobSnapshot, membership: Membership) -> Iterator[_DesiredPodState]:
    unfinished_pods = [pod for pod in membership.pods if not pod.is_finished]
    # None marks an address that belongs to another job.
    pod_by_address: dict[str, PodSummary | None] = dict.fromkeys(snapshot.taken_addresses)
    for pod in sorted(unfinished_pods, key=_get_address_priority):
        pod_by_address.setdefault(pod.address, pod)
    for pod in unfinished_pods:
        has_address = pod_by_address[pod.address] is pod and (pod.has_address_label or pod.is_live)
        yield _DesiredPodState(pod, is_in_job=True, has_address=has_address)

    for conflict in membership.conflicts:
        for pod in conflict.workload.pods:
            yield _DesiredPodState(pod, is_in_job=False, has_address=False)

    live_members = [member for member in membership.members if any(pod.is_live for pod in member.pods)]
    latest_creation_time = max((member.created for member in live_members), default="")
    live_tasks = {*member.tasks for member in live_members}
    for non_member in membership.non_members:
        is_superseded = _is_superseded(non_member, latest_creation_time, live_tasks)
        for pod in non_member.pods:
            if is_superseded or pod.address in pod_by_address:
                # The pod keeps its job label, so that the job's NetworkPolicy applies until the pod exits.
                yield _DesiredPodState(pod, is_in_job=not pod.is_excluded, has_address=False)


def _get_address_priority(pod: PodSummary) -> tuple[bool, str, bool, str]:
    """Return the sort key for pods that share an address. The pod with the lowest key receives the address."""
    return pod.is_deleting, pod.created, not pod.has_address_label, pod.name


def _is_superseded(non_member: WorkloadPods, latest_creation_time: str, live_tasks: set[str]) -> bool:
    """Return whether a later run replaced `non_member`. Until then, its terminating pods may need their addresses."""
    has_only_bare_pods = all(pod.owner is None for pod in non_member.pods)
    if not (non_member.is_deleted or non_member.state.is_finished or has_only_bare_pods):
        return False
    return latest_creation_time > non_member.created or any(pod.task in live_tasks for pod in non_member.pods)


def _build_label_patch(state: _DesiredPodState, job_name: str) -> dict[str, str | None]:
    pod = state.pod
    labels: dict[str, str | None] = {}
    if pod.address and pod.has_address_label != state.has_address:
        _hostname, _, subdomain = pod.address.partition(".")
        labels[names.SUBDOMAIN_LABEL] = subdomain if state.has_address else None
    if state.is_in_job and pod.is_excluded:
        labels |= {names.JOB_LABEL: job_name, names.EXCLUDED_LABEL: None}
    elif not state.is_in_job and not pod.is_excluded:
        labels |= {names.EXCLUDED_LABEL: job_name, names.JOB_LABEL: None}
    return labels


def _report_taken_addresses(snapshot: JobSnapshot, membership: Membership) -> Iterator[RecordWarning]:
    for member in membership.members:
        addresses = (pod.address for pod in member.pods if pod.is_live and pod.address in snapshot.taken_addresses)
        if address := min(addresses, default=None):
            message = (
                f"the address {address} belongs to a pod of the job {snapshot.taken_addresses[address]}; "
                f"rename {member.title}, or set a different spec.subdomain on its pods"
            )
            yield RecordWarning("JobClash", message, (member.reference,))
