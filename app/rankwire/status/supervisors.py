"""The supervisors' state, from their stored status and their termination messages."""

from rankwire.status.snapshot import JobSnapshot, SupervisorSummary
from rankwire.status.topology import JobTopology
from rankwire.supervisor.notices import RestartEvent
from rankwire.supervisor.status import Phase, Role, parse_termination_message


def summarize_supervisors(snapshot: JobSnapshot, topology: JobTopology) -> SupervisorSummary | None:
    """Summarize the supervisors' state. Return None if the job is not supervised or no supervisor has reported."""
    if not topology.is_supervised:
        return None
    if final_event := find_final_event(snapshot, topology):
        return SupervisorSummary(
            attempt=final_event.failure.attempt, restart_count=final_event.restart_count, is_waiting=True
        )
    status = snapshot.supervisor_status
    if status is None:
        return None
    if status.role is Role.MEMBER:  # no leader has reported
        return SupervisorSummary(is_waiting=True) if status.lost_pods else None
    # One pod's restart does not stop an elastic job. A lost leader cannot report that its members have stopped.
    is_stopped = status.phase in (Phase.WAITING, Phase.FAILED) or bool(status.lost_pods)
    has_run = status.attempt >= 0 or status.history.total_restart_count > 0
    return SupervisorSummary(
        attempt=max(status.attempt, 0) if has_run else None,
        restart_count=status.history.counted_restart_count,
        is_waiting=is_stopped and status.role is Role.LEADER,
        is_running=status.phase is Phase.RUNNING and not is_stopped and status.role is Role.LEADER,
    )


def find_final_event(snapshot: JobSnapshot, topology: JobTopology) -> RestartEvent | None:
    """Return the event with which a supervisor gave up, from a pod or, after its deletion, the stored termination."""
    messages = {pod.give_up_message for pod in topology.pods if pod.give_up_message and not pod.is_deleting}
    # While a JobSet is unfinished, the stored message may be from before its last restart.
    if snapshot.termination and any(workload.state.phase == "failed" for workload in topology.workloads):
        messages.add(snapshot.termination.supervisor_message)
    events = filter(None, map(parse_termination_message, messages))
    return max(events, key=lambda event: event.failure.time, default=None)


def is_running_without_kubelet(topology: JobTopology, supervisor: SupervisorSummary | None) -> bool:
    """Return whether every command runs, although a stopped kubelet may not have acted on its pod's deletion."""
    if supervisor is None or not supervisor.is_running:
        return False
    present_keys = {
        pod.replica_key
        for pod in topology.pods
        if pod.is_running or pod.has_succeeded or (pod.is_deleting and pod.phase == "Running" and not pod.is_ready)
    }
    return bool(present_keys) and all(replica.key in present_keys for replica in topology.required_replicas)
