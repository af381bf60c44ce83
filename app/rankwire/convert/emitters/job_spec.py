"""Builds the Indexed Job spec of one task, for a standalone Job or a JobSet."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from rankwire.annotations.elastic import ElasticPolicy
from rankwire.annotations.pod import CONTAINERS, ELASTIC, PLUGINS
from rankwire.convert.job import DEFAULT_BACKOFF_LIMIT, EXIT_CODES, FailurePolicy, Task, TrainingJob
from rankwire.convert.plugins import format_plugins
from rankwire.convert.templates import add_annotations, get_containers, omit_none
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json

MAX_BACKOFF_LIMIT = 2**31 - 1
_LAST_APPLIED_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration"
# A deleted or lost pod exits on SIGKILL (137) or SIGTERM (143), and the operators recreated such pods.
_LOST_POD_EXIT_CODES = frozenset({137, 143})
_FATAL_EXIT_CODES = frozendict({FailurePolicy.FAIL_JOB: EXIT_CODES, FailurePolicy.RETRY_SIGNALS: range(1, 128)})


class RetryPolicy(NamedTuple):
    """The Job fields that determine how a failed pod is handled."""

    restart_policy: str
    backoff_limit: int
    pod_failure_rules: tuple[Json, ...] = ()


def _compute_min_backoff_limit(task: Task, job: TrainingJob) -> int:
    """Compute the lowest backoffLimit that tolerates a lost pod, which also fails all of its peers."""
    if job.elastic_policy is None:
        return job.pod_count if task.plugins and task.fails_with_peers else 0
    policy = ElasticPolicy.parse_fields(job.elastic_policy)
    _, max_replicas = policy.get_bounds(job.pod_count)
    attempt_count = max(policy.max_restarts, job.max_restarts, 1) + 1
    return min(MAX_BACKOFF_LIMIT, max(DEFAULT_BACKOFF_LIMIT, max(job.pod_count, max_replicas) * attempt_count))


def build_retry_policy(task: Task, job: TrainingJob) -> RetryPolicy:
    """Translate the failure policy of `task`, raising its backoffLimit if necessary to tolerate one lost pod."""
    if task.restart_policy not in ("Never", "OnFailure"):
        job.notes.append(f"task {task.name} now has restartPolicy OnFailure, because a Job does not allow Always")
    min_limit = _compute_min_backoff_limit(task, job)
    if task.failure_policy is FailurePolicy.FAIL_JOB:
        limit = min_limit
    elif task.backoff_limit is None:
        limit = MAX_BACKOFF_LIMIT
    else:
        limit = max(task.backoff_limit, min_limit)
        if task.backoff_limit < min_limit:
            job.notes.append(
                f"backoffLimit is now {limit}, not {task.backoff_limit}, so that the job tolerates the loss of any pod"
            )
    if task.restart_policy != "Never":
        return RetryPolicy("OnFailure", limit)
    fatal_codes = _FATAL_EXIT_CODES.get(task.failure_policy, task.fatal_exit_codes)
    return RetryPolicy("Never", limit, build_failure_rules(fatal_codes if job.elastic_policy is None else ()))


def build_failure_rules(fatal_exit_codes: Iterable[int], *, disruption_action: str = "Ignore") -> tuple[Json, ...]:
    """Build podFailurePolicy rules that fail the Job on `fatal_exit_codes`, except for a disrupted or lost pod."""
    disruption_rule = {"action": disruption_action, "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
    fatal_codes = set(fatal_exit_codes)
    if not fatal_codes:
        return (disruption_rule,)
    if len(fatal_codes) > len(EXIT_CODES) / 2:
        requirement = {"operator": "NotIn", "values": [0, *sorted((EXIT_CODES - fatal_codes) | _LOST_POD_EXIT_CODES)]}
    else:
        requirement = {"operator": "In", "values": sorted(fatal_codes)}
    return disruption_rule, {"action": "FailJob", "onExitCodes": requirement}


def build_job_spec(
    task: Task, job: TrainingJob, *, pod_count: int, retry_policy: RetryPolicy, annotations: dict[str, str]
) -> Json:
    """Build the Job spec of `task`. `annotations` are added to the pod annotations that are derived from the task."""
    template = task.template
    if task.plugins:
        add_annotations(template, {PLUGINS: format_plugins(task.plugins), **annotations})
        if job.elastic_policy is not None and "pytorch" in task.plugins:
            add_annotations(template, {ELASTIC: json.dumps(job.elastic_policy)})
        if task.container_name and len(get_containers(template)) > 1:
            add_annotations(template, {CONTAINERS: task.container_name})
    # An elastic agent exits 0 only after training has finished, so a pod that starts later would have no rendezvous.
    success_rule = task.success_rule or ({"succeededCount": 1} if job.elastic_policy is not None else None)
    failure_rules = list(retry_policy.pod_failure_rules)
    generated_fields = omit_none(
        completionMode="Indexed",
        completions=pod_count,
        parallelism=pod_count,
        backoffLimit=retry_policy.backoff_limit,
        podReplacementPolicy="Failed",
        podFailurePolicy={"rules": failure_rules} if failure_rules else None,
        successPolicy={"rules": [success_rule]} if success_rule else None,
        activeDeadlineSeconds=job.active_deadline_seconds,
    )
    pod_template = omit_none(
        metadata=template["metadata"] or None, spec=template["spec"] | {"restartPolicy": retry_policy.restart_policy}
    )
    return generated_fields | get_nested_map(task.job_template, "spec") | {"template": pod_template}


def build_object_metadata(job: TrainingJob, name: str, overrides: Json) -> Json:
    """Build metadata for `name` from the labels and annotations of `job` and `overrides`, omitting server fields."""
    labels = get_nested_map(job.metadata, "labels") | get_nested_map(overrides, "labels")
    annotations = get_nested_map(job.metadata, "annotations") | get_nested_map(overrides, "annotations")
    annotations.pop(_LAST_APPLIED_ANNOTATION, None)
    return omit_none(name=name, namespace=job.namespace, labels=labels or None, annotations=annotations or None)
