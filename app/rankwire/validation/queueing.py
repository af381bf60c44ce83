"""Validation of workloads that Kueue would admit partially, or separately from the rest of their job."""

from collections.abc import Iterator

from rankwire.kube.names import parse_unsigned_int
from rankwire.refusal import Refusal
from rankwire.validation.admitted import AdmittedPodSet

_QUEUE_NAME_KEY = "kueue.x-k8s.io/queue-name"
_POD_GROUP_KEY = "kueue.x-k8s.io/pod-group-name"
_MIN_PARALLELISM_KEY = "kueue.x-k8s.io/job-min-parallelism"
_EQUAL_COMPLETIONS_KEY = "kueue.x-k8s.io/job-completions-equal-parallelism"


def validate_partial_admission(admitted: AdmittedPodSet) -> None:
    """Refuse `admitted` if Kueue may start fewer of its pods than the job requires."""
    pod_count = admitted.pod_set.size
    workload_annotations = admitted.workload.metadata.annotations or {}
    min_parallelism = parse_unsigned_int(workload_annotations.get(_MIN_PARALLELISM_KEY))
    if min_parallelism is None or min_parallelism >= pod_count:
        return
    position = admitted.first_plan.position
    job_annotations = admitted.first_plan.selection.annotations
    cause = f"{_MIN_PARALLELISM_KEY} allows Kueue to start {min_parallelism} of the {pod_count} pods"
    if job_annotations.elastic and job_annotations.elastic.is_bounded:
        min_replicas = job_annotations.elastic.get_bounds(pod_count).min_replicas
        required_count = min_replicas - (position.job.pod_count - position.task.size)
        if min_parallelism < required_count:
            raise Refusal(
                f"{cause}, too few for minReplicas={min_replicas}; set the annotation to at least {required_count}"
            )
    elif job_annotations.tasks:
        raise Refusal(
            f"{cause}, which would wait for all pods declared in {job_annotations.tasks_annotation}; "
            "remove one of the two annotations"
        )
    elif workload_annotations.get(_EQUAL_COMPLETIONS_KEY, "").lower() not in ("true", "t", "1"):
        raise Refusal(
            f"{cause}, which would wait for the remaining pods; "
            f'add {_EQUAL_COMPLETIONS_KEY}: "true", or remove {_MIN_PARALLELISM_KEY}'
        )


def build_queueing_warnings(admitted: AdmittedPodSet) -> Iterator[str]:
    """Yield a warning if `admitted` is queued without a pod group and provides only some of its job's pods."""
    plan = admitted.first_plan
    job = plan.position.job
    is_partial_job = plan.selection.annotations.tasks and (
        admitted.pod_set.is_bare_pod or plan.position.task.size < job.pod_count
    )
    if (
        is_partial_job
        and admitted.workload.metadata.get_label_or_annotation(_QUEUE_NAME_KEY)
        and not plan.pod.metadata.get_label_or_annotation(_POD_GROUP_KEY)
    ):
        yield (
            f"Kueue admits this {admitted.workload.kind.name} separately from the other workloads of job {job.name}, "
            "so one workload may reserve quota while waiting for another; use one Indexed Job, a JobSet or a pod group"
        )
