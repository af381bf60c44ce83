"""Validation that the pod sets of one job, from any number of workloads, provide each replica exactly once."""

from collections import Counter
from collections.abc import Sequence

from rankwire.annotations.pod import JOB, TASK
from rankwire.refusal import Refusal, quote
from rankwire.validation.admitted import AdmittedPodSet


def validate_unique_replicas(pod_sets: Sequence[AdmittedPodSet]) -> None:
    """Refuse `pod_sets` if two of them have overlapping index ranges in the same task."""
    if pod_sets[0].first_plan.position.job.is_unindexed:
        return
    next_index_by_task: dict[str, int] = {}
    for admitted in sorted(pod_sets, key=_get_first_index):
        task = admitted.first_plan.position.task
        first_index = _get_first_index(admitted)
        if first_index < next_index_by_task.get(task.name, 0):
            raise Refusal(
                f"two pods would have the hostname {quote(task.get_hostname(first_index))}; "
                f"give each workload a different name, {TASK} or {JOB}"
            )
        next_index_by_task[task.name] = first_index + admitted.pod_set.size


def find_incomplete_tasks(pod_sets: Sequence[AdmittedPodSet]) -> list[str]:
    """Return the declared tasks for which `pod_sets` provide too few pods. An elastic job needs one pod per task."""
    job = pod_sets[0].first_plan.position.job
    annotations = pod_sets[0].first_plan.selection.annotations
    if job.is_unindexed or not annotations.tasks:
        return []
    pod_counts: Counter[str] = Counter()
    for admitted in pod_sets:
        pod_counts[admitted.first_plan.position.task.name] += admitted.pod_set.size
    return [
        task.name
        for task in job.tasks
        if pod_counts[task.name] < (min(task.size, 1) if annotations.elastic else task.size)
    ]


def _get_first_index(admitted: AdmittedPodSet) -> int:
    return admitted.first_plan.position.index or 0
