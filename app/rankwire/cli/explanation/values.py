"""Values that the text and the JSON output of `explain` share."""

from collections.abc import Sequence

from rankwire.mutation.plan import Plan
from rankwire.status.resources import JobResource, compute_desired_resources
from rankwire.status.snapshot import ResolvedPod, WorkloadPods
from rankwire.validation.admitted import AdmittedPodSet

_MAX_VALUE_WIDTH = 400
_TRUNCATED_PART_WIDTH = 100


def get_hostname(plan: Plan) -> str:
    """Return the pod's hostname, which may be empty if the pod has no index."""
    position = plan.position
    return plan.pod.spec.hostname if position.index is None else position.task.get_hostname(position.index)


def get_address(plan: Plan) -> str | None:
    """Return the pod's DNS address, or None if the pod has no index."""
    position = plan.position
    return None if position.index is None else position.task.get_address(position.index)


def truncate_value(value: str) -> str:
    """Remove the middle of `value` if it is longer than `_MAX_VALUE_WIDTH`."""
    if len(value) <= _MAX_VALUE_WIDTH:
        return value
    return f"{value[:_TRUNCATED_PART_WIDTH]} ... {value[-_TRUNCATED_PART_WIDTH:]}"


def list_created_resources(pod_sets: Sequence[AdmittedPodSet]) -> list[JobResource]:
    """List the objects that rankwire's controller would create for the job of `pod_sets`."""
    workloads = []
    for pod_set in pod_sets:
        plan = pod_set.first_plan
        sample = ResolvedPod(plan.pod, plan.position, plan.job)
        workload = pod_set.workload
        workloads.append(WorkloadPods(workload.reference, workload, uids=frozenset(), pods=(), samples=(sample,)))
    return [desired.resource for desired in compute_desired_resources(workloads).values() if not desired.is_provided]
