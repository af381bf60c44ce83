"""The registry of policies. To add a policy, write a module in this package and list its function in `POLICIES`."""

from collections.abc import Callable, Iterable

from rankwire.controller.actions import Action
from rankwire.controller.policies.addresses import assign_addresses
from rankwire.controller.policies.conflicts import report_conflicts
from rankwire.controller.policies.pod_replacement import replace_pods
from rankwire.controller.policies.resources import sync_resources
from rankwire.controller.policies.termination import terminate_workloads
from rankwire.status.compute import JobStatus
from rankwire.status.snapshot import JobSnapshot

# A policy performs no I/O, keeps no state, and reads the time only from `JobSnapshot.now`.
type Policy = Callable[[JobSnapshot, JobStatus], Iterable[Action]]

POLICIES: tuple[Policy, ...] = (assign_addresses, sync_resources, terminate_workloads, replace_pods, report_conflicts)


def compute_actions(snapshot: JobSnapshot, status: JobStatus) -> list[Action]:
    """Return the actions of all `POLICIES`, in order. The list is empty if the job is in its desired state."""
    return [*policy(snapshot, status) for policy in POLICIES]
