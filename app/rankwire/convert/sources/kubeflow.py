"""Fields that all kinds of Kubeflow's training operator share: replica specs, the run policy, ports and labels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rankwire.convert.job import FailurePolicy, Gang, LabelMeaning, Operator, Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.source import ManifestPredicate, add_tasks, build_kind_predicate
from rankwire.convert.templates import get_containers, parse_template
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json
from rankwire.plugins.roles import LEADER_TASK_NAMES
from rankwire.refusal import Refusal, format_names, quote

JOB_ROLE_LABEL = "training.kubeflow.org/job-role"
REPLICA_INDEX_LABEL = "training.kubeflow.org/replica-index"
LABELS = {
    "training.kubeflow.org/job-name": LabelMeaning.JOB,
    "training.kubeflow.org/replica-type": LabelMeaning.TASK,
    REPLICA_INDEX_LABEL: LabelMeaning.INDEX,
    JOB_ROLE_LABEL: LabelMeaning.LEADER,
    "training.kubeflow.org/operator-name": LabelMeaning.OTHER,
}
# The operator creates a Service for each pod, so unqualified hostnames resolve.
KUBEFLOW = Operator("Kubeflow", LABELS, resolves_hostnames=True)

_FAILURE_POLICIES = frozendict(
    Never=FailurePolicy.FAIL_JOB,
    OnFailure=FailurePolicy.RETRY,
    Always=FailurePolicy.RETRY,
    ExitCode=FailurePolicy.RETRY_SIGNALS,
)


class NamedPort(NamedTuple):
    """The container port name that the operator reads, and the number that applies if no port has that name."""

    name: str
    default: int


class ReplicaDefaults(NamedTuple):
    """The operator's defaults for one replica type."""

    pod_count: int
    restart_policy: str


def build_kubeflow_predicate(kind: str) -> ManifestPredicate:
    """Build a predicate for `kind` in `kubeflow.org`, or in a per-kind API group such as XGBoostJob once had."""
    predicates = [build_kind_predicate(group, kind) for group in ("kubeflow.org", f"{kind.lower()}.kubeflow.org")]
    return lambda manifest: any(predicate(manifest) for predicate in predicates)


def create_task(name: str, *, pod_count: int, template: Json, restart_policy: str) -> Task:
    """Create a task from `restart_policy`, which must be one of Kubeflow's four values."""
    if restart_policy not in _FAILURE_POLICIES:
        raise Refusal(
            f"task {format_names([name])}: {quote(restart_policy)} is not a restartPolicy; "
            f"use one of {format_names(_FAILURE_POLICIES)}"
        )
    return Task(
        name=name,
        pod_count=pod_count,
        template=template,
        restart_policy="Never" if restart_policy == "ExitCode" else restart_policy,
        failure_policy=_FAILURE_POLICIES[restart_policy],
    )


def parse_replica_specs(
    job: TrainingJob, spec: FieldReader, *, key: str, get_defaults: Callable[[str], ReplicaDefaults]
) -> list[Task]:
    """Parse `spec[key]` into tasks, the leader first. `get_defaults` receives the lowercase replica type."""
    tasks = []
    for replica_type, block in (spec.read_field(key, Json) or {}).items():
        replica_spec = FieldReader(f"spec.{key}.{format_names([replica_type])}", block, job.notes)
        name = replica_type.lower()
        defaults = get_defaults(name)
        pod_count = replica_spec.read_count("replicas", defaults.pod_count)
        template = replica_spec.read_field("template", Json) or {}
        template = parse_template(template, f"{replica_spec.path}.template") if pod_count else {}
        restart_policy = replica_spec.read_field("restartPolicy", str) or defaults.restart_policy
        tasks.append(create_task(name, pod_count=pod_count, template=template, restart_policy=restart_policy))
        replica_spec.report_unread_fields()
    return sorted(tasks, key=lambda task: task.name not in LEADER_TASK_NAMES)


def parse_common_spec(
    job: TrainingJob, spec: FieldReader, *, key: str, default_restart_policy: str, replica_types: Sequence[str]
) -> None:
    """Parse the tasks in `spec[key]` and the run policy. `job` completes with its leader, or else all its workers."""
    defaults = ReplicaDefaults(1, default_restart_policy)
    add_tasks(job, parse_replica_specs(job, spec, key=key, get_defaults=lambda _: defaults), f"spec.{key}")
    validate_replica_types(job, key, replica_types)
    parse_run_policy(job, spec)
    job.ends_with = [task.name for task in job.tasks if task.name in LEADER_TASK_NAMES] or ["worker"]
    add_dns_search_domain(job)


def validate_replica_types(job: TrainingJob, key: str, replica_types: Sequence[str]) -> None:
    """Refuse any task in `spec[key]` that is not one of `replica_types`, as the operator does."""
    for task in job.tasks:
        if task.name not in replica_types:
            raise Refusal(
                f"spec.{key} has the replica type {quote(task.name)}; use one of {format_names(replica_types)}"
            )


def add_dns_search_domain(job: TrainingJob) -> None:
    """Add a search domain so that unqualified peer hostnames still resolve. This requires `job.namespace`."""
    if not job.namespace or job.pod_count <= 1:
        return
    for task in job.tasks:
        dns_config = get_nested_map(task.template, "spec", "dnsConfig")
        searches = decode_as(dns_config.get("searches", []), list[str])
        dns_config["searches"] = list(dict.fromkeys([*searches, f"{job.name}.{job.namespace}.svc.cluster.local"]))
        task.template["spec"]["dnsConfig"] = dns_config


def parse_run_policy(job: TrainingJob, spec: FieldReader) -> None:
    """Parse `spec.runPolicy`, which Flyte also uses. Older API versions have the same fields directly in `spec`."""
    policy = spec.read_block("runPolicy")

    def read_int(key: str) -> int | None:
        legacy_value = spec.read_field(key, int)
        value = policy.read_field(key, int)
        return value if legacy_value is None else legacy_value

    job.active_deadline_seconds = read_int("activeDeadlineSeconds") or job.active_deadline_seconds
    job.ttl_seconds = read_int("ttlSecondsAfterFinished")
    backoff_limit = read_int("backoffLimit")
    job.suspend = bool(policy.read_field("suspend", bool))
    job.managed_by = get_external_manager(policy.read_field("managedBy", str))
    for task in job.tasks:
        task.backoff_limit = backoff_limit
    clean_pod_policies = [block.read_field("cleanPodPolicy", object) for block in (spec, policy)]
    if "All" in clean_pod_policies:
        job.notes.append("cleanPodPolicy: All is dropped: finished pods remain until ttlSecondsAfterFinished")
    elif backoff_limit is not None and any(task.restart_policy != "Never" for task in job.tasks):
        job.notes.append(
            "when backoffLimit is reached, Kubernetes deletes the pods that restart in place, so failed pods' logs "
            "are lost; use restartPolicy: Never to keep them"
        )
    if (scheduling_policy := policy.read_field("schedulingPolicy", Json)) is not None:
        _parse_scheduling_policy(job, FieldReader(f"{policy.path}.schedulingPolicy", scheduling_policy, job.notes))
    policy.report_unread_fields()


def get_external_manager(managed_by: str | None) -> str | None:
    """Return `managed_by`, or None if it is empty or names a Kubeflow operator."""
    return None if not managed_by or "kubeflow.org/" in managed_by else managed_by


def _parse_scheduling_policy(job: TrainingJob, policy: FieldReader) -> None:
    job.gang = Gang(policy.read_field("minAvailable", int), policy.read_field("queue", str))
    if priority_class := policy.read_field("priorityClass", str):
        for task in job.tasks:
            task.template["spec"].setdefault("priorityClassName", priority_class)
    policy.report_unread_fields()


def get_port(task: Task, named_port: NamedPort) -> int:
    """Return the number of the container port `named_port.name` in `task`, or `named_port.default`."""
    for container in get_containers(task.template):
        for port in decode_as(container.get("ports", []), list[Json]):
            if port.get("name") == named_port.name:
                return decode_as(port.get("containerPort"), int)
    return named_port.default


def build_port_flags(job: TrainingJob, named_port: NamedPort) -> list[str]:
    """Build the `--port` flag for the leader's `named_port`, or no flag if the port has its default number."""
    port = get_port(job.tasks[0], named_port)
    return [] if port == named_port.default else [f"--port={port}"]
