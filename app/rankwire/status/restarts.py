"""A job's restart count and restart limit."""

from dataclasses import dataclass

from rankwire.status.snapshot import SupervisorSummary, WorkloadPods
from rankwire.status.topology import JobTopology


@dataclass(frozen=True)
class RestartCount:
    """The restarts of a job: the supervisor's if the job is supervised, and otherwise those of Kubernetes."""

    count: int | None  # None if the job is supervised and the supervisor's count is unknown
    limit: int | None
    # The restarts of a supervised JobSet or Volcano Job by its own controller, which `count` does not include.
    workload_count: int | None = None
    workload_limit: int | None = None


def count_restarts(topology: JobTopology, supervisor: SupervisorSummary | None, *, is_finished: bool) -> RestartCount:
    """Count the job's restarts from `supervisor` if the job is supervised, and otherwise from `topology`."""
    if topology.is_supervised:
        count = supervisor.restart_count if supervisor else None
        if count is None and not is_finished and not any(pod.has_started for pod in topology.pods):
            count = 0
        state = next((workload.state for workload in topology.workloads if workload.decides_outcome), None)
        return RestartCount(
            count=count,
            limit=topology.supervisor_restart_limit,
            workload_count=state.restarts if state else None,
            workload_limit=state.max_restarts if state else None,
        )
    container_restart_count = sum(pod.restart_count for pod in topology.pods)
    replacement_count = sum(map(_count_pod_replacements, topology.workloads))
    limit = topology.workloads[0].state.max_restarts if len(topology.workloads) == 1 else None
    return RestartCount(container_restart_count + replacement_count, limit)


def _count_pod_replacements(workload: WorkloadPods) -> int:
    state = workload.state
    if state.is_finished and workload.can_be_terminated:
        # `state.restarts` includes failed pods that were never replaced, and pods that the termination stopped.
        replica_keys = [pod.replica_key for pod in workload.pods if pod.index is not None]
        return len(replica_keys) - len(set(replica_keys))
    return state.restarts if state.max_restarts is None else min(state.restarts, state.max_restarts)
