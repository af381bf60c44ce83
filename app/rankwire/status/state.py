"""A job's state: pending, running, restarting, suspended, succeeded or failed."""

from dataclasses import dataclass
from typing import Literal

from rankwire.status.outcome import Outcome
from rankwire.status.restarts import RestartCount
from rankwire.status.snapshot import SupervisorSummary
from rankwire.status.topology import JobTopology

# In descending order of severity. Not a `type` alias, so that `typing.get_args` returns the values.
StateName = Literal["failed", "restarting", "pending", "suspended", "running", "succeeded"]


@dataclass(frozen=True)
class JobState:
    """The name of a job's state, and a reason if the name alone is ambiguous."""

    name: StateName
    reason: str = ""


def compute_state(
    topology: JobTopology, *, outcome: Outcome | None, restarts: RestartCount, supervisor: SupervisorSummary | None
) -> JobState:
    """Compute the job's state. `outcome` takes precedence over suspension, and suspension over the pods' states."""
    if outcome:
        return JobState("succeeded" if outcome.succeeded else "failed", outcome.message)
    if topology.workloads and all(workload.is_deleted for workload in topology.workloads):
        return JobState("suspended", "the job is being deleted")
    has_suspended_workload = any(workload.state.phase == "suspended" for workload in topology.workloads)
    if has_suspended_workload and not (topology.is_elastic and topology.has_required_pods):
        return JobState("suspended")
    return _compute_active_state(topology, restarts, supervisor or SupervisorSummary())


def _compute_active_state(topology: JobTopology, restarts: RestartCount, supervisor: SupervisorSummary) -> JobState:
    if topology.has_required_pods:
        if not supervisor.is_waiting:
            return JobState("running")
    elif any(workload.state.phase == "restarting" for workload in topology.workloads):
        return JobState("restarting")
    has_failed = restarts.count or any(pod.has_failed for pod in topology.pods)
    has_run = supervisor.attempt is not None or any(pod.is_deleting and pod.has_started for pod in topology.pods)
    if has_failed or has_run:
        return JobState("restarting")
    if any(workload.creates_separate_runs for workload in topology.workloads):
        return JobState("pending", "the workload has not created a run yet")
    if topology.has_required_pods:
        return JobState("pending", "the supervisors are waiting for each other")
    return JobState("pending")
