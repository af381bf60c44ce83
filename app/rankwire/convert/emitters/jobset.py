"""Emits a job as one JobSet."""

import graphlib

from rankwire.convert.emitters.job_spec import (
    RetryPolicy,
    build_failure_rules,
    build_job_spec,
    build_object_metadata,
    build_retry_policy,
)
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.plugins import build_ends_with_annotation, get_completion_tasks
from rankwire.convert.templates import omit_none
from rankwire.kube.decode import get_nested_map
from rankwire.kube.names import MAX_LABEL_LENGTH
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, format_names, quote
from rankwire.workloads.jobset import JOBSET


def emit_jobset(job: TrainingJob) -> list[Json]:
    """Emit a JobSet with one replicated job for each task of `job`."""
    _validate_pod_name_length(job)
    completion_tasks = get_completion_tasks(job)
    success_policy = {"operator": "Any" if job.ends_with_any else "All", "targetReplicatedJobs": completion_tasks}
    spec = omit_none(
        successPolicy=success_policy if job.ends_with_any or completion_tasks else None,
        failurePolicy=_build_failure_policy(job),
        ttlSecondsAfterFinished=job.ttl_seconds,
        suspend=job.suspend or None,
        managedBy=job.managed_by,
    )
    annotations = {} if job.ends_with_any else build_ends_with_annotation(job)
    replicated_jobs = [_build_replicated_job(task, job, annotations) for task in _sort_tasks_by_dependency(job)]
    spec |= job.jobset_fields | {"replicatedJobs": replicated_jobs}
    if "failurePolicy" in spec:
        # Under the default strategy, a new pod can join a pod of the previous attempt that is still terminating.
        spec["failurePolicy"].setdefault("restartStrategy", "BlockingRecreate")
    metadata = build_object_metadata(job, job.name, {})
    return [{"apiVersion": JOBSET.api_version, "kind": JOBSET.name, "metadata": metadata, "spec": spec}]


def _build_failure_policy(job: TrainingJob) -> Json | None:
    max_restarts = max(job.max_restarts, job.max_pod_loss_restarts)
    if not max_restarts:
        return None
    fatal_rule = {"name": "fatalExitCode", "action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}
    has_fatal_codes = any(task.fatal_exit_codes for task in job.tasks)
    return omit_none(maxRestarts=max_restarts, rules=[fatal_rule] if has_fatal_codes else None)


def _build_replicated_job(task: Task, job: TrainingJob, annotations: dict[str, str]) -> Json:
    if job.restarts_as_group and "failurePolicy" not in job.jobset_fields:
        # A JobSet restarts when a child Job fails, so the child Job must not retry.
        rules = build_failure_rules(task.fatal_exit_codes, disruption_action="Count") if task.fatal_exit_codes else ()
        retry_policy = RetryPolicy("Never", 0, rules)
    else:
        retry_policy = build_retry_policy(task, job)
    spec = build_job_spec(task, job, pod_count=task.pods_per_job, retry_policy=retry_policy, annotations=annotations)
    return omit_none(
        name=task.name,
        replicas=task.job_count,
        dependsOn=[{"name": name, "status": status} for name, status in task.depends_on.items()] or None,
        template=omit_none(metadata=get_nested_map(task.job_template, "metadata") or None, spec=spec),
    )


def _sort_tasks_by_dependency(job: TrainingJob) -> list[Task]:
    """Sort `job.tasks` topologically, because a replicated job may depend only on earlier ones."""
    if not any(task.depends_on for task in job.tasks):
        return job.tasks
    try:
        order = list(graphlib.TopologicalSorter({task.name: task.depends_on for task in job.tasks}).static_order())
    except graphlib.CycleError as error:
        _, cycle = error.args
        raise Refusal(f"dependsOn forms a cycle among tasks {format_names(cycle[1:])}; remove one dependency") from None
    return sorted(job.tasks, key=lambda task: order.index(task.name))


def _validate_pod_name_length(job: TrainingJob) -> None:
    """Refuse `job` if JobSet's webhook would. That webhook limits the whole pod name, including the random suffix."""
    max_length = max(
        len(f"{job.name}-{task.name}-{task.job_count - 1}-{task.pods_per_job - 1}-abcde") for task in job.tasks
    )
    if max_length > MAX_LABEL_LENGTH:
        raise Refusal(
            f"metadata.name {quote(job.name)} gives pod names of {max_length} characters, over JobSet's limit of "
            f"{MAX_LABEL_LENGTH}; shorten metadata.name by {max_length - MAX_LABEL_LENGTH}, or use --to jobs"
        )
