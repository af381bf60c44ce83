"""Decides whether a job has succeeded or failed. The status of its workloads may lag behind this decision."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rankwire.plugins.lifecycle import Lifecycle
from rankwire.refusal import format_names
from rankwire.status.membership import Membership
from rankwire.status.pods import PodSummary, ReplicaKey
from rankwire.status.snapshot import WorkloadPods
from rankwire.status.termination import Termination
from rankwire.status.topology import JobTopology


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The success or failure of a job, and the unfinished workloads that the controller must terminate."""

    succeeded: bool
    message: str
    finished_at: str  # empty if the time is unknown
    workloads_to_terminate: tuple[WorkloadPods, ...] = ()
    # False if the outcome only repeats the status of the workloads, whose own controllers then stop the pods.
    is_from_lifecycle: bool = True
    is_stored: bool = False


def compute_lifecycle(membership: Membership) -> Lifecycle:
    """Combine the members' lifecycles. `rankwire.io/ends-with` on any task overrides the other tasks' defaults."""
    jobs = [sample.job for sample in membership.samples]
    annotated_jobs = [job for job in jobs if job.selection.annotations.ends_with is not None]
    if annotated_jobs and not annotated_jobs[-1].selection.annotations.ends_with:
        return Lifecycle()
    constraints = (Lifecycle(left_to_finish=job.lifecycle.left_to_finish, needs=job.lifecycle.needs) for job in jobs)
    return Lifecycle.combine([*(job.lifecycle for job in annotated_jobs or jobs), *constraints])


def find_outcome(
    membership: Membership, topology: JobTopology, lifecycle: Lifecycle, *, termination: Termination | None
) -> Outcome | None:
    """Return the outcome from the stored `termination`, `lifecycle` or the workloads' status; None if there is none."""
    workloads = topology.workloads
    stored_outcome = termination and _restore_outcome(membership, termination)
    outcome = stored_outcome or _find_lifecycle_outcome(membership, lifecycle)
    if workloads and all(workload.state.phase == "succeeded" for workload in workloads):
        if outcome:
            return copy.replace(outcome, message="") if outcome.succeeded else outcome
        finished_at = max(workload.state.finished_at for workload in workloads)
        return Outcome(succeeded=True, message="", finished_at=finished_at, is_from_lifecycle=False)
    failed_workloads = [workload for workload in workloads if workload.state.phase == "failed"]
    # A workload's own failure policy overrides a success that was derived from its pods.
    member_count = len(termination.member_uids) if termination and stored_outcome else len(workloads)
    if outcome and not (outcome.succeeded and len(failed_workloads) >= member_count):
        return outcome
    has_unfinished_workload = not all(workload.state.is_finished for workload in workloads)
    tolerates_failure = has_unfinished_workload and (bool(lifecycle.ends_with) or topology.is_elastic)
    for workload in failed_workloads:
        if not tolerates_failure or workload.tasks & lifecycle.needs:
            return Outcome(
                succeeded=False,
                message=format_workload_failure(workload),
                finished_at=workload.state.finished_at,
                is_from_lifecycle=False,
            )
    return None


def format_workload_failure(workload: WorkloadPods) -> str:
    """Format the failure of `workload`, with the message from its controller."""
    detail = f" ({workload.state.message})" if workload.state.message else ""
    return f"{workload.title} has failed{detail}"


def find_unconfirmed_success(membership: Membership, lifecycle: Lifecycle) -> Outcome | None:
    """Return the success that the pods indicate, including the pods of workloads that decide their own outcome."""
    return _find_success(membership, lifecycle, trusted_pods=membership.pods)


def find_give_up_pods(workloads: Iterable[WorkloadPods]) -> list[PodSummary]:
    """Return the pods of `workloads` whose supervisor has given up, in order of finish time."""
    pods = (pod for workload in workloads for pod in workload.pods if pod.give_up_message and not pod.is_deleting)
    return sorted(pods, key=lambda pod: (pod.finished_at, pod.name))


def _restore_outcome(membership: Membership, termination: Termination) -> Outcome | None:
    """Return the outcome in `termination`, unless a workload has joined the job since the decision."""
    member_uids = {member.reference.uid for member in membership.members if member.workload}
    if not member_uids or not member_uids.issubset(termination.member_uids):
        return None
    targets = (member for member in _list_terminable(membership) if member.reference.uid in termination.target_uids)
    return Outcome(
        succeeded=termination.succeeded,
        message=termination.message,
        finished_at=termination.finished_at,
        workloads_to_terminate=tuple(targets),
        is_stored=True,
    )


def _list_terminable(membership: Membership) -> tuple[WorkloadPods, ...]:
    return tuple(member for member in membership.members if member.can_be_terminated and not member.state.is_finished)


def _find_lifecycle_outcome(membership: Membership, lifecycle: Lifecycle) -> Outcome | None:
    """Apply the success and failure rules of `lifecycle`, and the supervisor's decision to give up."""
    trusted_pods = (*member.pods for member in membership.members if not member.decides_outcome)
    if success := _find_success(membership, lifecycle, trusted_pods=trusted_pods):
        return success
    for message, finished_at in _list_failures(membership, lifecycle):
        unfinished = _list_terminable(membership)
        return Outcome(succeeded=False, message=message, finished_at=finished_at, workloads_to_terminate=unfinished)
    return None


def _find_success(
    membership: Membership, lifecycle: Lifecycle, *, trusted_pods: Iterable[PodSummary]
) -> Outcome | None:
    """Return a success if each replica in `lifecycle.ends_with` has succeeded, by its workload or in `trusted_pods`."""
    if not lifecycle.ends_with:
        return None
    success_times: dict[ReplicaKey, str] = {}
    for member in membership.members:
        if member.workload and member.state.phase == "succeeded":  # the member's pods may have been deleted
            miscounted_keys = {pod.replica_key for pod in _find_miscounted_pods(member)}
            success_times |= dict.fromkeys(member.replica_keys - miscounted_keys, member.state.finished_at)
    success_times |= {pod.replica_key: pod.finished_at for pod in trusted_pods if pod.has_completed}
    required_keys = [(task, index) for task, pod_count in lifecycle.ends_with.items() for index in range(pod_count)]
    if not all(key in success_times for key in required_keys):
        return None
    unfinished = _list_terminable(membership)
    return Outcome(
        succeeded=True,
        message=f"the job has succeeded with task {format_names(sorted(lifecycle.ends_with))}",
        finished_at=max(success_times[key] for key in required_keys),
        workloads_to_terminate=tuple(member for member in unfinished if member.tasks <= lifecycle.stops),
    )


def _list_failures(membership: Membership, lifecycle: Lifecycle) -> Iterator[tuple[str, str]]:
    """Yield the message and time of each cause that fails the job, in order of precedence."""
    for member in membership.members:
        if member.state.phase == "failed" and member.can_be_terminated and member.tasks & lifecycle.needs:
            required_tasks = format_names(sorted(member.tasks & lifecycle.needs))
            message = f"{member.title} has failed, and the job requires task {required_tasks}: {member.state.message}"
            yield message, member.state.finished_at
    for pod in find_give_up_pods(_list_terminable(membership)):
        yield pod.give_up_summary, pod.finished_at
    for member in membership.members:
        for pod in _find_miscounted_pods(member):
            if pod.task in lifecycle.needs:
                message = (
                    f"pod {pod.name} exited with code 0 because it was evicted or deleted, and {member.title} counts "
                    "it as succeeded and will not replace it; exit with a nonzero code on SIGTERM, or use the "
                    "plugin restart"
                )
                yield message, pod.finished_at


def _find_miscounted_pods(member: WorkloadPods) -> list[PodSummary]:
    """Return the pods that the Job `member` counts as succeeded, although a disruption caused their exit code 0."""
    # A Job that is finishing deletes its own pods.
    pods = [pod for pod in member.pods if pod.is_miscounted and not (pod.is_deleting and member.state.is_finished)]
    # A supervisor exits with code 0 only after the job has succeeded.
    if not pods or not member.can_be_terminated or any(sample.job.is_supervised for sample in member.samples):
        return []
    replaced_keys = {pod.replica_key for pod in member.pods if pod.is_live or pod.has_completed}
    return [pod for pod in pods if pod.replica_key not in replaced_keys]
