"""The pod replacement policy: supervised pods are deleted if they are lost, or if their supervisor requests it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from rankwire.controller.actions import Action, ReplacePods, RequeueAfter
from rankwire.controller.policies.status_config_map import store_status_value
from rankwire.status.compute import JobStatus
from rankwire.status.pods import PodSummary
from rankwire.status.replacements import EXCLUSION_DURATION, Replacement, add_replacements
from rankwire.status.snapshot import JobSnapshot, WorkloadPods
from rankwire.status.stored import REPLACEMENTS_KEY
from rankwire.supervisor.status import LostPod, SupervisorStatus
from rankwire.workloads.batch_job import JOB
from rankwire.workloads.registry import get_workload_adapter
from rankwire.workloads.stateful_set import STATEFUL_SET

# A batch changes the job's pods, which triggers the reconciliation for the next batch.
MAX_BATCH_SIZE = 16
# This exceeds the time that Kubernetes takes to taint a dead node, after which no pod is scheduled there.
_LOST_NODE_AVOIDANCE = timedelta(minutes=10)
_FAULTY_NODE_AVOIDANCE = timedelta(hours=24)
# Allows for the skew between the clocks of the controller, the webhook and the API server.
_CLOCK_MARGIN = timedelta(seconds=5)
_UNSCHEDULED_REASON = "the pod is unscheduled, and its exclusion of a lost node has expired"
_LOST_REASON = "the node's Lease is stale, and the pod's peers have lost contact with it"
_ENDED_REASON = "the node's Lease is stale, and the job has ended"


def replace_pods(snapshot: JobSnapshot, status: JobStatus) -> Iterator[Action]:
    """Yield at most one `ReplacePods`, and a `RequeueAfter` for each lost pod whose replacement is not yet due."""
    if not (snapshot.stale_nodes or snapshot.supervisor_status):
        return
    members = [member for member in status.membership.members if _replaces_deleted_pods(member)]
    pods = [pod for member in members for pod in member.pods if _is_replaceable(pod)]
    event_targets = tuple(member.reference for member in members)
    blocking_pods = [pod for pod in pods if pod.node in snapshot.stale_nodes and _is_blocking_job_condition(pod)]
    if blocking_pods and _has_job_ended(snapshot, status):
        batch = [_build_forced_replacement(pod, _ENDED_REASON, snapshot.now) for pod in blocking_pods[:MAX_BATCH_SIZE]]
        yield ReplacePods(tuple(batch), event_targets)
        return
    if unapplied := _find_unapplied_replacements(snapshot, pods):
        yield ReplacePods(tuple(unapplied[:MAX_BATCH_SIZE]), event_targets, is_stored=True)
        return
    report = snapshot.supervisor_status
    if report is None:
        return
    expiry_times = _compute_exclusion_expiry_times(snapshot, members)
    yield from (RequeueAfter(time - snapshot.now) for time in expiry_times.values() if time > snapshot.now)
    due_times = _compute_due_times(snapshot, report, pods)
    yield from (RequeueAfter(due_time - snapshot.now) for due_time in due_times.values() if due_time > snapshot.now)
    lost_nodes = {node for node, due_time in due_times.items() if due_time <= snapshot.now}
    # A lost pod has stopped the attempt, so the job's other pods on its node need no report of their own.
    decided = [_build_forced_replacement(pod, _LOST_REASON, snapshot.now) for pod in pods if pod.node in lost_nodes]
    decided += [
        Replacement(pod=name, pod_uid=uid, node="", reason=_UNSCHEDULED_REASON, time=snapshot.now)
        for (name, uid), time in expiry_times.items()
        if time <= snapshot.now
    ]
    if batch := (decided or list(_find_requested_replacements(snapshot, report, pods)))[:MAX_BATCH_SIZE]:
        records = add_replacements(snapshot.replacements, batch)
        for write in store_status_value(snapshot, status, REPLACEMENTS_KEY, records):
            yield ReplacePods(tuple(batch), event_targets, status_write=write)


def _replaces_deleted_pods(member: WorkloadPods) -> bool:
    return member.workload is not None and get_workload_adapter(member.workload).replaces_deleted_pods


def _is_replaceable(pod: PodSummary) -> bool:
    """Return whether `pod` occupies a node, and the chart's admission policy permits its deletion."""
    return _may_delete(pod) and bool(pod.node) and not pod.is_finished


def _may_delete(pod: PodSummary) -> bool:
    has_permitted_controller = pod.controller is not None and any(map(pod.controller.is_kind, (JOB, STATEFUL_SET)))
    return pod.is_supervised and has_permitted_controller


def _compute_exclusion_expiry_times(
    snapshot: JobSnapshot, members: Sequence[WorkloadPods]
) -> dict[tuple[str, str], datetime]:
    """Map the name and uid of each unscheduled pod that excludes a lost node to the time of its replacement.

    The node may have rebooted, and may be the only one that fits. The pod's successor excludes no node.
    """
    loss_times = [entry.time for entry in snapshot.replacements if entry.is_node_lost]
    exclusion_duration = EXCLUSION_DURATION + _CLOCK_MARGIN
    return {
        (pod.name, pod.uid): max(loss_times) + exclusion_duration + _CLOCK_MARGIN
        for member in members
        for pod in member.pods
        if not pod.node and pod.is_live and _may_delete(pod)
        if any(
            -_CLOCK_MARGIN <= datetime.fromisoformat(pod.created) - time <= exclusion_duration for time in loss_times
        )
    }


def _is_blocking_job_condition(pod: PodSummary) -> bool:
    """Return whether `pod` is a terminating pod of a Job, which cannot become Failed or Complete while it has one."""
    return pod.is_deleting and pod.controller is not None and pod.controller.is_kind(JOB)


def _has_job_ended(snapshot: JobSnapshot, status: JobStatus) -> bool:
    """Return whether the job has an outcome, or will have one because a supervisor gave up."""
    if status.outcome:
        return True
    # After a JobSet's restart, its new pods run beside the finished pods and the report of the previous start.
    end_times = [pod.finished_at for pod in status.membership.pods if pod.give_up_message]
    if snapshot.termination and not snapshot.termination.member_uids:
        end_times.append(snapshot.termination.finished_at)
    return bool(end_times) and not any(pod.is_live and pod.created > max(end_times) for pod in status.membership.pods)


def _find_unapplied_replacements(snapshot: JobSnapshot, pods: Sequence[PodSummary]) -> list[Replacement]:
    """Return the stored decisions whose pod still awaits deletion. Such a pod may have lost its finalizer already."""
    pods_by_uid = {pod.uid: pod for pod in pods}
    return [
        replacement
        for replacement in snapshot.replacements
        if (pod := pods_by_uid.get(replacement.pod_uid)) and (replacement.is_node_lost or not pod.is_deleting)
    ]


def _compute_due_times(
    snapshot: JobSnapshot, report: SupervisorStatus, pods: Sequence[PodSummary]
) -> dict[str, datetime]:
    """Map each stale node with a pod that a peer on a live node has lost to the time at which its pods are replaced."""
    stale_pods = [pod for pod in pods if pod.node in snapshot.stale_nodes]
    live_pod_names = {pod.name for pod in pods if pod.is_live and pod.node not in snapshot.stale_nodes}
    due_times: dict[str, datetime] = {}
    for entry in report.lost_pods:
        for pod in stale_pods:
            if entry.reporter in live_pod_names and _is_pod_of_entry(pod, entry):
                # For a pod that was created after `since`, the delay counts from its creation.
                seconds = entry.replacement_time + max(0, _get_creation_time(pod) - entry.since)
                due_time = datetime.fromtimestamp(seconds, UTC)
                due_times[pod.node] = min(due_time, due_times.get(pod.node, due_time))
    return due_times


def _is_pod_of_entry(pod: PodSummary, entry: LostPod) -> bool:
    # A replacement that was bound to the dead node never connects, so the entry still names its predecessor.
    if not entry.pod or not pod.has_started:
        return pod.address == entry.hostname
    return pod.name == entry.pod and _get_creation_time(pod) <= entry.since


def _find_requested_replacements(
    snapshot: JobSnapshot, report: SupervisorStatus, pods: Sequence[PodSummary]
) -> Iterator[Replacement]:
    """Yield a graceful replacement for each request in `report` that no stored replacement has served."""
    live_pods = {pod.name: pod for pod in pods if pod.is_live}
    # A StatefulSet reuses the name, and creation times are too coarse and too skewed to identify the pod by themselves.
    served_requests = {(replacement.pod, replacement.request_time) for replacement in snapshot.replacements}
    for request in report.replacements:
        pod = live_pods.get(request.pod)
        if pod and _get_creation_time(pod) <= request.time and (pod.name, request.time) not in served_requests:
            yield Replacement(
                pod=pod.name,
                pod_uid=pod.uid,
                node=pod.node,
                reason=request.reason.description,
                time=snapshot.now,
                avoid_until=snapshot.now + _FAULTY_NODE_AVOIDANCE if request.should_avoid_node else None,
                request_time=request.time,
            )


def _build_forced_replacement(pod: PodSummary, reason: str, now: datetime) -> Replacement:
    return Replacement(
        pod=pod.name,
        pod_uid=pod.uid,
        node=pod.node,
        reason=reason,
        time=now,
        is_node_lost=True,
        avoid_until=now + _LOST_NODE_AVOIDANCE,
    )


def _get_creation_time(pod: PodSummary) -> float:
    return datetime.fromisoformat(pod.created).timestamp()
