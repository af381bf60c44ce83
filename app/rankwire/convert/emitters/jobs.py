"""Emits a job as Indexed Jobs: one for each task, or one for all tasks."""

from rankwire.annotations.pod import JOB, TASK, TASKS
from rankwire.convert.emitters.job_spec import (
    MAX_BACKOFF_LIMIT,
    RetryPolicy,
    build_failure_rules,
    build_job_spec,
    build_object_metadata,
    build_retry_policy,
)
from rankwire.convert.job import DEFAULT_BACKOFF_LIMIT, FailurePolicy, Task, TrainingJob
from rankwire.convert.plugins import (
    build_ends_with_annotation,
    get_main_container,
    has_implicit_dependency,
    merge_flags,
)
from rankwire.convert.templates import omit_none
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import format_names
from rankwire.workloads import batch_job

# The controller must observe a finished Job before its deletion, in order to terminate the other Jobs.
_MIN_TTL_SECONDS = 60


def emit_jobs(job: TrainingJob) -> list[Json]:
    """Emit one Job for each task of `job`, grouped by the `rankwire.io/tasks` annotation."""
    _configure_job_restarts(job)
    _report_jobset_only_features(job)
    if len(job.tasks) > 1 and job.ttl_seconds is not None and job.ttl_seconds < _MIN_TTL_SECONDS:
        job.notes.append(
            f"ttlSecondsAfterFinished is now {_MIN_TTL_SECONDS}, not {job.ttl_seconds}, "
            "so that the controller can observe a finished Job and terminate the others"
        )
        job.ttl_seconds = _MIN_TTL_SECONDS
    job_annotations = {
        JOB: job.name,
        TASKS: ",".join(f"{task.name}={task.pod_count}" for task in job.tasks if task.plugins),
    } | build_ends_with_annotation(job)
    return [
        _build_job(
            job,
            task,
            name=f"{job.name}-{task.name}",
            pod_count=task.pod_count,
            annotations=job_annotations | {TASK: task.name},
        )
        for task in job.tasks
    ]


def emit_merged_job(job: TrainingJob) -> list[Json]:
    """Emit one Job for all tasks of `job`, whose pods must differ only in rank."""
    _configure_job_restarts(job)
    leader = job.tasks[0]
    if job.ends_with == [leader.name]:
        leader.success_rule = {"succeededIndexes": "0" if leader.pod_count == 1 else f"0-{leader.pod_count - 1}"}
    return [_build_job(job, leader, name=job.name, pod_count=job.pod_count, annotations={})]


def _build_job(job: TrainingJob, task: Task, *, name: str, pod_count: int, annotations: dict[str, str]) -> Json:
    if "restart" in task.plugins:
        # The supervisor counts restarts, and the Job only replaces lost pods.
        # The plugin takes its --fail-on from the rules.
        limit = job.pod_count * (max(job.max_restarts, job.max_pod_loss_restarts, DEFAULT_BACKOFF_LIMIT) + 1)
        rules = build_failure_rules(task.fatal_exit_codes) if job.max_restarts and task.fatal_exit_codes else ()
        retry_policy = RetryPolicy("Never", min(limit, MAX_BACKOFF_LIMIT), rules)
    else:
        retry_policy = build_retry_policy(task, job)
    spec = omit_none(ttlSecondsAfterFinished=job.ttl_seconds, suspend=job.suspend or None, managedBy=job.managed_by)
    spec |= build_job_spec(task, job, pod_count=pod_count, retry_policy=retry_policy, annotations=annotations)
    return {
        "apiVersion": batch_job.JOB.api_version,
        "kind": batch_job.JOB.name,
        "metadata": build_object_metadata(job, name, get_nested_map(task.job_template, "metadata")),
        "spec": spec,
    }


def _report_jobset_only_features(job: TrainingJob) -> None:
    for task in job.tasks:
        for dependency, status in task.depends_on.items():
            if status != "Ready" or not has_implicit_dependency(job, task, dependency):
                job.problems.append(
                    f"task {task.name} starts once {format_names([dependency])} is {format_names([status.lower()])}, "
                    "but plain Jobs all start at the same time; use --to jobset"
                )
    if job.ends_with_any and len(job.ends_with) > 1:
        job.problems.append(
            f"the job completes when any of the tasks {format_names(job.ends_with)} succeeds, "
            "but plain Jobs would wait for all of them; use --to jobset"
        )
    if get_nested_map(job.jobset_fields, "failurePolicy").get("rules"):
        job.problems.append("failurePolicy.rules is set, but plain Jobs have no such field; use --to jobset")
    if "volumeClaimPolicies" in job.jobset_fields:
        job.problems.append("volumeClaimPolicies is set, but plain Jobs have no such field; use --to jobset")


def _configure_job_restarts(job: TrainingJob) -> None:
    """Implement `job.max_restarts` with the `restart` plugin, or with backoffLimit if `job` has one pod."""
    if not job.restarts_as_group:
        return
    if job.pod_count == 1:
        [task] = job.tasks
        if job.max_restarts and (task.failure_policy is FailurePolicy.FAIL_JOB or task.backoff_limit is None):
            task.failure_policy = FailurePolicy.RETRY
            task.backoff_limit = job.max_restarts
        return
    tasks = [task for task in job.tasks if task.plugins]
    if tasks_without_command := [task.name for task in tasks if not _has_command(task)]:
        job.problems.append(
            "the job restarts all pods together, which plain Jobs do by wrapping each container's command, but task "
            f"{format_names(tasks_without_command)} uses the image's entrypoint; use --to jobset, or set command"
        )
        return
    flags = [f"--max-restarts={job.max_restarts}", "--restart-window=0"]
    for task in tasks:
        # The operators counted restarts over the job's whole life. The user's own flags take precedence.
        task.plugins = {**task.plugins, "restart": merge_flags("restart", flags, task.plugins.get("restart", ()))}
    job.notes.append(
        f"the plugin restart now restarts the whole job after any eviction, and after up to {job.max_restarts:,} "
        "failures; the plugin needs python3 in every image, which --to jobset does not"
    )


def _has_command(task: Task) -> bool:
    main_container = get_main_container(task)
    return bool(main_container.command) or ("ray" in task.plugins and not main_container.args)
