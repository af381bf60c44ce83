"""Locating the pods of a workload that assigns no indexes."""

from rankwire.refusal import Refusal
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.request import PodRequest

EXTERNAL_RENDEZVOUS_HINT = "set minReplicas, maxReplicas and rdzvHost in rankwire.io/elastic"


def locate_without_index(request: PodRequest, job_name: str, *, pod_count: int, refusal_message: str) -> Position:
    """Locate a job's only pod, or a pod that uses an external rendezvous. Refuse any other with `refusal_message`."""
    is_unindexed = request.is_index_optional
    if pod_count > 1 and not is_unindexed:
        raise Refusal(refusal_message)
    task = Task(
        request.single_task_name,
        max(pod_count, 1),
        prefix=job_name,
        subdomain=request.pod.spec.subdomain or job_name,
        fixed_hostname=request.pod.spec.hostname,
    )
    job = Job(request.namespace, job_name, (task,), is_unindexed=is_unindexed)
    return Position(job, task, None if is_unindexed else 0)
