"""The adapter for a batch Job: one task of `completions` pods."""

import re
from collections.abc import Mapping
from functools import partial

from msgspec import field
from msgspec.structs import replace

from rankwire.kube.decode import Int32, decode_as, get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Container, EnvVar, Json, KubeStruct, Metadata, Pod
from rankwire.workloads.adapter import COMPLETION_INDEX, WorkloadAdapter
from rankwire.workloads.failure_policy import FailurePolicy, PodFailureRule
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.manifest import build_pod, parse_owner, parse_pod_template, parse_true_conditions
from rankwire.workloads.request import Owner, PodRequest
from rankwire.workloads.unindexed import EXTERNAL_RENDEZVOUS_HINT, locate_without_index
from rankwire.workloads.workload import PodSet, Workload, WorkloadOwner, WorkloadState

JOB = Kind("batch/v1", "Job", "jobs")
# The Job controller counts a terminated pod only if the pod has this finalizer.
TRACKING_FINALIZER = "batch.kubernetes.io/job-tracking"

_FAILURE_COUNT = "batch.kubernetes.io/job-index-failure-count"
_IGNORED_FAILURE_COUNT = "batch.kubernetes.io/job-index-ignored-failure-count"
_INTERIM_CONDITIONS = ("SuccessCriteriaMet", "FailureTarget")
_MIN_BACKOFF_SECONDS = 10
_MAX_BACKOFF_SECONDS = 600
_NOT_INDEXED_MESSAGE = (
    "the Job's completionMode is NonIndexed, so its pods have no index to derive a rank from; "
    f"set completionMode: Indexed, or {EXTERNAL_RENDEZVOUS_HINT}"
)
_INDEX_ENV_VAR = EnvVar(
    "JOB_COMPLETION_INDEX",
    value_from={"fieldRef": {"apiVersion": "v1", "fieldPath": f"metadata.labels['{COMPLETION_INDEX}']"}},
)
# A CronJob suffixes each Job's name with the scheduled time, in minutes since the Unix epoch.
_SCHEDULED_NAME_PATTERN = re.compile(r"(?P<base_name>.+)(?P<run_suffix>-[0-9]{8})")


class JobSize(KubeStruct):
    """The fields of a Job's `spec` that determine its pod count."""

    completions: Int32 | None = None
    parallelism: Int32 | None = None
    completion_mode: str | None = None

    @property
    def effective_parallelism(self) -> int:
        """The number of concurrent pods. `parallelism: 0` only pauses a Job, so `completions` applies then."""
        return 1 if self.parallelism is None else self.parallelism or self.completions or 1

    @property
    def pod_count(self) -> int:
        return self.effective_parallelism if self.completions is None else self.completions


class _PodFailurePolicy(KubeStruct):
    rules: tuple[PodFailureRule, ...] = ()


class JobSpec(JobSize):
    """The fields of a Job's `spec` that admission reads."""

    pod_replacement_policy: str | None = None
    pod_failure_policy: _PodFailurePolicy | None = None
    backoff_limit: Int32 = 6
    backoff_limit_per_index: Int32 | None = None

    @property
    def failure_budget(self) -> int | None:
        """The number of simultaneous pod failures that the Job tolerates, or None if each index retries separately."""
        if self.backoff_limit_per_index is None:
            return self.backoff_limit
        return None if self.backoff_limit_per_index else 0

    @property
    def zero_limit_field(self) -> str:
        """The name of the field with which one pod failure fails the Job, or "" if there is none."""
        if self.failure_budget != 0:
            return ""
        return "backoffLimit" if self.backoff_limit_per_index is None else "backoffLimitPerIndex"

    @property
    def replaces_terminating_pods(self) -> bool:
        return self.pod_replacement_policy != "Failed" and self.pod_failure_policy is None

    @property
    def failure_policy(self) -> FailurePolicy:
        rules = self.pod_failure_policy.rules if self.pod_failure_policy else ()
        return FailurePolicy(can_tolerate_pod_failure=self.failure_budget != 0, rules=rules)


class _Spec(JobSpec):
    suspend: bool = False


class _Status(KubeStruct):
    active: int = 0
    failed: int = 0
    start_time: str | None = None


class _JobOwner(Owner):
    spec: JobSpec = field(default_factory=JobSpec)


class JobAdapter(WorkloadAdapter):
    """The adapter for batch Jobs."""

    kind = JOB
    pod_controller = JOB
    owner_type = _JobOwner
    can_be_terminated = True
    replaces_deleted_pods = True
    has_failure_policy = True

    def locate_pod(self, request: PodRequest, owner: _JobOwner) -> Position:
        name = owner.metadata.name
        spec = owner.spec
        if spec.completion_mode != "Indexed":
            return locate_without_index(request, name, pod_count=spec.pod_count, refusal_message=_NOT_INDEXED_MESSAGE)
        task = Task(
            request.single_task_name,
            spec.pod_count,
            prefix=name,
            subdomain=request.pod.spec.subdomain or name,
            parallelism=spec.effective_parallelism,
        )
        return Position(Job(request.namespace, name, (task,)), task, request.require_int_label(COMPLETION_INDEX))

    def get_failure_policy(self, request: PodRequest, owner: _JobOwner | None) -> FailurePolicy:
        return owner.spec.failure_policy if owner else FailurePolicy()

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        raw_spec = get_nested_map(manifest, "spec")
        spec = decode_as(raw_spec, _Spec)
        template = parse_pod_template(raw_spec, "template")
        is_indexed = spec.completion_mode == "Indexed"
        pod_set = PodSet(
            template,
            size=spec.pod_count,
            build_pod=partial(build_job_pod, template, metadata.name, is_indexed=is_indexed, labels={}),
            parallelism=spec.effective_parallelism,
            failure_budget=spec.failure_budget,
            zero_limit_field=spec.zero_limit_field,
            replaces_terminating_pods=spec.replaces_terminating_pods,
        )
        owner = parse_owner(metadata.name, raw_spec, _JobOwner)
        owner.spec.completions = owner.spec.completions or None  # validate `completions: 0` as if unset
        return Workload(JOB, metadata, [pod_set], owner=WorkloadOwner(JOB, owner), state=_parse_state(spec, manifest))

    def compute_replacement_delay(self, pod: Metadata, failure_count: int) -> int:
        # With backoffLimitPerIndex, each index has a separate backoff.
        index_failure_count = parse_unsigned_int(pod.get_label_or_annotation(_FAILURE_COUNT))
        if index_failure_count is None:
            previous_failure_count = failure_count - 1
        else:
            ignored_failure_count = parse_unsigned_int(pod.get_label_or_annotation(_IGNORED_FAILURE_COUNT)) or 0
            previous_failure_count = index_failure_count + ignored_failure_count
        if previous_failure_count < 0:
            return 0
        return min(_MIN_BACKOFF_SECONDS << min(previous_failure_count, 6), _MAX_BACKOFF_SECONDS)

    def build_termination_patch(self, workload: Json, condition: Json, *, succeeded: bool) -> Json:
        status = get_nested_map(workload, "status")
        # The API server requires a finished Job to have a start time, and a suspended Job may have none.
        patch = {"startTime": status.get("startTime") or condition["lastTransitionTime"]}
        if parse_true_conditions(workload).keys().isdisjoint(_INTERIM_CONDITIONS):
            # On either condition the Job controller deletes the running pods, and then adds Complete or Failed.
            condition_type = "SuccessCriteriaMet" if succeeded else "FailureTarget"
            new_condition = {**condition, "type": condition_type, "status": "True"}
            patch["conditions"] = [*(status.get("conditions") or ()), new_condition]
        return patch

    def get_name_stem(self, request: PodRequest) -> str | None:
        return request.controller.name if request.controller else None

    def split_run_suffix(self, stem: str) -> tuple[str, str]:
        match = _SCHEDULED_NAME_PATTERN.fullmatch(stem)
        return (match["base_name"], match["run_suffix"]) if match else (stem, "")

    def get_unindexed_reason(self, task_name: str) -> str:
        return _NOT_INDEXED_MESSAGE


def _parse_state(spec: _Spec, manifest: Json) -> WorkloadState:
    status = decode_as(get_nested_map(manifest, "status"), _Status)
    conditions = parse_true_conditions(manifest)
    max_restarts = spec.backoff_limit if spec.backoff_limit_per_index is None else None
    is_finishing = conditions.keys() & _INTERIM_CONDITIONS and conditions.keys().isdisjoint(("Complete", "Failed"))
    build_state = partial(
        WorkloadState,
        restarts=status.failed,
        max_restarts=max_restarts,
        is_termination_blocked=bool(is_finishing) and spec.suspend and not status.start_time,
    )
    # The first condition of each pair is set when the outcome is decided, the second when all pods have terminated.
    if condition := conditions.get("FailureTarget") or conditions.get("Failed"):
        return build_state("failed", condition.message or condition.reason, condition.last_transition_time or "")
    if condition := conditions.get("SuccessCriteriaMet") or conditions.get("Complete"):
        return build_state("succeeded", condition.message, condition.last_transition_time or "")
    return build_state("suspended") if spec.suspend else build_state("active", has_pods=status.active > 0)


def build_job_pod(template: Pod, job_name: str, index: int, *, is_indexed: bool, labels: Mapping[str, str]) -> Pod:
    """Build the pod that the Job controller would create from `template` for completion `index` of `job_name`."""
    if not is_indexed:
        return build_pod(template, JOB, job_name, labels=labels)
    return build_pod(
        template,
        JOB,
        job_name,
        labels={**labels, COMPLETION_INDEX: str(index)},
        hostname=f"{job_name}-{index}",
        containers=[_add_index_env_var(container) for container in template.spec.containers or ()],
        init_containers=[_add_index_env_var(container) for container in template.spec.init_containers or ()],
    )


def _add_index_env_var(container: Container) -> Container:
    env = container.env or ()
    if any(env_var.name == _INDEX_ENV_VAR.name for env_var in env):
        return container
    return replace(container, env=[*env, _INDEX_ENV_VAR])
