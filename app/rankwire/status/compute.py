"""The status of a job, as a pure function of its snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from rankwire.plugins.lifecycle import Lifecycle
from rankwire.status.conflicts import Conflict, find_conflicts
from rankwire.status.membership import Membership, find_members
from rankwire.status.outcome import Outcome, compute_lifecycle, find_outcome, find_unconfirmed_success
from rankwire.status.resources import DesiredResource, compute_desired_resources
from rankwire.status.restarts import RestartCount, count_restarts
from rankwire.status.snapshot import JobSnapshot, ObjectKey, SupervisorSummary
from rankwire.status.state import JobState, compute_state
from rankwire.status.supervisors import is_running_without_kubelet, summarize_supervisors
from rankwire.status.topology import JobTopology, build_topology


@dataclass(frozen=True)
class JobStatus:
    """A job's members, outcome, state, restart count, desired resources and conflicts."""

    snapshot: JobSnapshot
    membership: Membership
    topology: JobTopology
    lifecycle: Lifecycle
    outcome: Outcome | None  # None until the job has succeeded or failed

    # The remaining values are computed on first use. `rankwire list` needs neither of the last two, which cost most.

    @cached_property
    def supervisor(self) -> SupervisorSummary | None:
        return summarize_supervisors(self.snapshot, self.topology)

    @cached_property
    def restarts(self) -> RestartCount:
        return count_restarts(self.topology, self.supervisor, is_finished=self.outcome is not None)

    @cached_property
    def state(self) -> JobState:
        state = compute_state(self.topology, outcome=self.outcome, restarts=self.restarts, supervisor=self.supervisor)
        if state.name == "restarting" and is_running_without_kubelet(self.topology, self.supervisor):
            return JobState("running")
        return state

    @cached_property
    def unconfirmed_success(self) -> Outcome | None:
        """The success that the pods of a JobSet or Volcano Job indicate, while that workload has not finished."""
        return None if self.outcome else find_unconfirmed_success(self.membership, self.lifecycle)

    @cached_property
    def desired_resources(self) -> Mapping[ObjectKey, DesiredResource]:
        return compute_desired_resources(self.membership.members)

    @cached_property
    def conflicts(self) -> tuple[Conflict, ...]:
        return tuple(find_conflicts(self.snapshot, self.membership, self.desired_resources))


def compute_status(snapshot: JobSnapshot) -> JobStatus:
    """Compute from `snapshot` the status that the controller acts on and the commands report."""
    membership = find_members(snapshot)
    topology = build_topology(snapshot, membership)
    lifecycle = compute_lifecycle(membership)
    return JobStatus(
        snapshot=snapshot,
        membership=membership,
        topology=topology,
        lifecycle=lifecycle,
        outcome=find_outcome(membership, topology, lifecycle, termination=snapshot.termination),
    )
