"""The termination policy: workloads that still run after their job has succeeded or failed are terminated."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from rankwire.controller.actions import Action, RequeueAfter, TerminateWorkload
from rankwire.controller.policies.status_config_map import store_status_value
from rankwire.kube.pod import OwnerReference
from rankwire.status.compute import JobStatus
from rankwire.status.outcome import Outcome, find_give_up_pods
from rankwire.status.pods import PodSummary
from rankwire.status.snapshot import JobSnapshot, WorkloadPods
from rankwire.status.termination import TERMINATION_KEY, Termination
from rankwire.workloads.registry import find_adapter

# The time that the remaining workloads of a succeeded job have to exit before they are terminated.
_EXIT_GRACE_PERIOD = timedelta(seconds=10)
# The time that a job's pods have to fail after a supervisor gave up. Terminating a Job deletes its unfinished pods.
_GIVE_UP_TIMEOUT = timedelta(seconds=30)
# The pods of an elastic job give up independently. This is below the Job controller's minimum replacement delay.
_ELASTIC_GIVE_UP_TIMEOUT = timedelta(seconds=5)
_TIMESTAMP_RESOLUTION = timedelta(seconds=1)


def terminate_workloads(snapshot: JobSnapshot, status: JobStatus) -> Iterator[Action]:
    """Store a newly decided termination, and yield its `TerminateWorkload` actions or, until due, a `RequeueAfter`."""
    for workload in snapshot.workloads:
        if workload.state.is_termination_blocked:
            yield TerminateWorkload(workload.reference, workload.state.phase == "succeeded", workload.state.message)
    termination = snapshot.termination
    if status.outcome and status.outcome.workloads_to_terminate and not status.outcome.is_stored:
        termination = _build_termination(snapshot, status, status.outcome)
        yield from store_status_value(snapshot, status, TERMINATION_KEY, termination)
    targets = _find_targets(snapshot, termination) if termination else []
    if termination and targets:
        yield from _terminate_when_due(snapshot, status, termination, targets)
    else:
        yield from _fail_child_jobs(snapshot, status)


def _build_termination(snapshot: JobSnapshot, status: JobStatus, outcome: Outcome) -> Termination:
    members = status.membership.members
    give_up_pods = [] if outcome.succeeded else find_give_up_pods(members)
    return Termination(
        succeeded=outcome.succeeded,
        message=outcome.message,
        finished_at=outcome.finished_at,
        decided_at=snapshot.now,
        member_uids=tuple(member.reference.uid for member in members if member.workload),
        target_uids=tuple(workload.reference.uid for workload in outcome.workloads_to_terminate),
        supervisor_message=give_up_pods[0].give_up_message if give_up_pods else "",
    )


def _find_targets(snapshot: JobSnapshot, termination: Termination) -> list[OwnerReference]:
    return [
        workload.reference
        for workload in snapshot.workloads
        if workload.reference.uid in termination.target_uids
        and workload.can_be_terminated
        and not (workload.state.is_finished or workload.is_deleted)
    ]


def _fail_child_jobs(snapshot: JobSnapshot, status: JobStatus) -> Iterator[Action]:
    """Fail each child Job in which a supervisor gave up, so that the failure policy of the parent JobSet applies."""
    parents = [member for member in status.membership.members if _is_active_parent(member)]
    pods = [pod for pod in find_give_up_pods(parents) if _can_terminate_controller(pod)]
    if not pods:
        return
    termination = snapshot.termination
    if termination is None or all(pod.give_up_message != termination.supervisor_message for pod in pods):
        termination = Termination(
            succeeded=False,
            message=pods[0].give_up_summary,
            finished_at=pods[0].finished_at,
            decided_at=snapshot.now,
            supervisor_message=pods[0].give_up_message,
        )
        if not (status.outcome and status.outcome.is_stored):
            yield from store_status_value(snapshot, status, TERMINATION_KEY, termination)
    child_jobs = list(dict.fromkeys(pod.controller for pod in pods if pod.controller))
    yield from _terminate_when_due(snapshot, status, termination, child_jobs)


def _is_active_parent(member: WorkloadPods) -> bool:
    return member.decides_outcome and not member.state.is_finished


def _can_terminate_controller(pod: PodSummary) -> bool:
    adapter = find_adapter(pod.controller.api_version, pod.controller.kind) if pod.controller else None
    return adapter is not None and adapter.can_be_terminated


def _terminate_when_due(
    snapshot: JobSnapshot, status: JobStatus, termination: Termination, targets: Sequence[OwnerReference]
) -> Iterator[Action]:
    due_time = _get_finish_time(termination) + _compute_grace_period(status, termination)
    if due_time > snapshot.now:
        yield RequeueAfter(due_time - snapshot.now)
    else:
        yield from (TerminateWorkload(target, termination.succeeded, termination.message) for target in targets)


def _get_finish_time(termination: Termination) -> datetime:
    if not termination.finished_at:
        return termination.decided_at
    # `finished_at` is truncated to seconds and comes from a node, whose clock may be ahead of the controller's.
    return min(datetime.fromisoformat(termination.finished_at) + _TIMESTAMP_RESOLUTION, termination.decided_at)


def _compute_grace_period(status: JobStatus, termination: Termination) -> timedelta:
    """Return the time that the job's remaining pods have to exit by themselves."""
    if termination.succeeded:
        return _EXIT_GRACE_PERIOD
    members = status.membership.members
    if termination.supervisor_message and any(_has_exiting_pod(member, termination) for member in members):
        return _ELASTIC_GIVE_UP_TIMEOUT if status.topology.is_elastic else _GIVE_UP_TIMEOUT
    return timedelta(0)


def _has_exiting_pod(member: WorkloadPods, termination: Termination) -> bool:
    """Return whether `member` has a supervised pod that ran the final attempt and will still reach the phase Failed."""
    tasks = {
        sample.position.task.name
        for sample in member.samples
        if sample.job.is_supervised and sample.pod.spec.restart_policy == "Never"
    }
    failed_keys = {pod.replica_key for pod in member.pods if pod.give_up_message and pod.is_finished}
    return any(
        pod.is_live
        and pod.has_started
        and pod.task in tasks
        and datetime.fromisoformat(pod.created) <= termination.decided_at
        and (pod.index is None or pod.replica_key not in failed_keys)  # otherwise `pod` is a replacement
        for pod in member.pods
    )
