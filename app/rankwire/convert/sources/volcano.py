"""Parses a Volcano Job."""

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import UNLIMITED_RESTARTS, FailurePolicy, Gang, LabelMeaning, Operator, Task, TrainingJob
from rankwire.convert.plugins import get_default_completion_tasks, get_task_roles
from rankwire.convert.scheduling import VOLCANO_SCHEDULER
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.source import Source, add_tasks, build_kind_predicate, create_job
from rankwire.convert.sources.volcano_plugins import convert_plugins
from rankwire.convert.sources.volcano_policies import Policy, TaskPolicies, apply_policies, parse_policies
from rankwire.convert.templates import add_annotations, get_containers, mount_volume, omit_none, parse_template
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal
from rankwire.workloads.volcano_job import get_volcano_task_name

_DEFAULT_MAX_RETRY = 3
_OPERATOR = Operator(
    "Volcano",
    {
        "volcano.sh/job-name": LabelMeaning.JOB,
        "volcano.sh/task-spec": LabelMeaning.TASK,
        "volcano.sh/task-index": LabelMeaning.INDEX,
        "volcano.sh/job-namespace": LabelMeaning.NAMESPACE,
    }
    | {
        f"volcano.sh/{key}": LabelMeaning.OTHER
        for key in ("queue-name", "job-version", "job-retry-count", "template-uid", "partition-id")
    },
)
# Volcano copies these from the job to its pods, where its scheduler reads them.
_SCHEDULER_ANNOTATIONS = tuple(
    f"volcano.sh/{key}"
    for key in ("preemptable", "cooldown-time", "revocable-zone", "jdb-min-available", "jdb-max-unavailable")
)


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest`, preserving its task names and plugin flags."""
    job, spec = create_job(manifest, _OPERATOR)
    job.ttl_seconds = spec.read_field("ttlSecondsAfterFinished", int)
    blocks = spec.read_field("tasks", list[Json]) or []
    job_policies = parse_policies(job, spec)
    entries = [_parse_task(job, block, index=index, job_policies=job_policies) for index, block in enumerate(blocks)]
    add_tasks(job, [entry.task for entry in entries], "spec.tasks")
    task_policies = [entry for entry in entries if entry.task.pod_count]
    apply_policies(job, task_policies, _read_max_retry(spec))
    _parse_scheduling(job, spec)
    _parse_volumes(job, spec)
    convert_plugins(job, spec.read_field("plugins", dict[str, list[str]]) or {})
    min_success = spec.read_count("minSuccess", 0)
    _configure_completion(job, min_success)
    _report_tolerated_failures(job, task_policies, min_success=min_success)
    job.removed_resources[f"rings-config-{job.name}"] = (
        "holds Ascend's rank table, which Ascend's controller does not fill for a batch Job or JobSet, so the pods "
        "would never get their ranks; keep the Volcano Job, or remove the volume if nothing reads the table"
    )
    spec.report_unread_fields()
    return job


def _read_max_retry(reader: FieldReader) -> int:
    """Consume `maxRetry`. A task's value of -1 means no limit."""
    max_retry = reader.read_field("maxRetry", int) or _DEFAULT_MAX_RETRY
    return max_retry if 0 < max_retry <= UNLIMITED_RESTARTS else UNLIMITED_RESTARTS + 1


def _parse_task(job: TrainingJob, block: Json, *, index: int, job_policies: list[Policy]) -> TaskPolicies:
    reader = FieldReader(f"spec.tasks[{index}]", block, job.notes)
    name = get_volcano_task_name(reader.read_field("name", str) or "", index)
    pod_count = reader.read_count("replicas", 0)
    template = parse_template(reader.read_field("template", Json) or {}, f"{reader.path}.template")
    task = Task(
        name=name,
        pod_count=pod_count,
        template=template,
        restart_policy=str(template["spec"].get("restartPolicy", "Always")),
        old_subdomain=job.name,
    )
    if task.restart_policy != "Never":
        task.failure_policy = FailurePolicy.RETRY
    depends_on = reader.read_block("dependsOn")
    task.depends_on = dict.fromkeys(depends_on.read_field("name", list[str]) or (), "Ready")
    if depends_on.read_field("iteration", str) == "any" and len(task.depends_on) > 1:
        job.notes.append(f"{depends_on.path}.iteration: any is dropped: the task now waits for all listed tasks")
    if topology_policy := reader.read_field("topologyPolicy", str):
        add_annotations(template, {"volcano.sh/numa-topology-policy": topology_policy})
    min_available = reader.read_count("minAvailable", pod_count)
    if min_available < pod_count:
        job.notes.append(
            f"{reader.path}.minAvailable: {min_available} is dropped: all {pod_count} pods of the task must now succeed"
        )
    policies = [*parse_policies(job, reader), *job_policies]
    task_policies = TaskPolicies(task, policies, max_retry=_read_max_retry(reader), min_available=min_available)
    reader.report_unread_fields()
    return task_policies


def _parse_scheduling(job: TrainingJob, spec: FieldReader) -> None:
    queue = spec.read_field("queue", str)
    topology = spec.read_field("networkTopology", Json) or {}
    job.gang = Gang(spec.read_count("minAvailable", 0) or None, None if queue == "default" else queue, topology)
    # A Volcano Job defaults to Volcano's scheduler. The output uses it only if the job sets a queue or a topology.
    scheduler = spec.read_field("schedulerName", str) or (VOLCANO_SCHEDULER if job.gang.queue or topology else None)
    pod_defaults = omit_none(schedulerName=scheduler, priorityClassName=spec.read_field("priorityClassName", str))
    metadata = get_nested_map(job.metadata, "labels") | get_nested_map(job.metadata, "annotations")
    for task in job.tasks:
        task.template["spec"] = pod_defaults | task.template["spec"]
        add_annotations(task.template, {key: metadata[key] for key in _SCHEDULER_ANNOTATIONS if key in metadata})


def _parse_volumes(job: TrainingJob, spec: FieldReader) -> None:
    for index, volume in enumerate(spec.read_field("volumes", list[Json]) or ()):
        claim_name = volume.get("volumeClaimName")
        if not isinstance(volume.get("mountPath"), str) or not (claim_name or volume.get("volumeClaim")):
            raise Refusal(f"spec.volumes[{index}] is incomplete; set mountPath, and volumeClaimName or volumeClaim")
        if not claim_name:
            claim_name = f"{job.name}-volume-{index}"
            job.extra_objects.append(
                {
                    "apiVersion": "v1",
                    "kind": "PersistentVolumeClaim",
                    "metadata": omit_none(name=claim_name, namespace=job.namespace),
                    "spec": volume["volumeClaim"],
                }
            )
            job.notes.append(
                f"spec.volumes[{index}] is now the PersistentVolumeClaim {claim_name}, which outlives the job"
            )
        for task in job.tasks:
            pod_volume = {"name": f"job-volume-{index}", "persistentVolumeClaim": {"claimName": claim_name}}
            containers = get_containers(task.template)
            mount_volume(task.template, pod_volume, containers=containers, mount_path=volume["mountPath"])


def _configure_completion(job: TrainingJob, min_success: int) -> None:
    if job.ends_with_any:
        default_tasks = get_default_completion_tasks(job)
        if default_tasks and set(default_tasks) < set(job.ends_with):
            # The remaining tasks, such as parameter servers, never complete.
            job.ends_with = default_tasks
            job.ends_with_any = False
    if not 0 < min_success < job.pod_count:
        return
    if len(job.tasks) == 1:
        job.tasks[0].success_rule = {"succeededCount": min_success}
    elif not job.ends_with:
        job.problems.append(
            f"spec.minSuccess is {min_success}, but neither Jobs nor a JobSet count succeeded pods across tasks; "
            "replace minSuccess with a CompleteJob policy on the task that completes the job"
        )


def _report_tolerated_failures(job: TrainingJob, task_policies: list[TaskPolicies], *, min_success: int) -> None:
    """Report that Volcano let `job` succeed with failed pods. A Job cannot succeed once all its indexes have run."""
    min_available = job.gang.min_pod_count if job.gang else None
    required_count = min_success or min_available or sum(entry.min_available for entry in task_policies)
    can_ignore_failure = any(1 in entry.find_exit_codes(None) for entry in task_policies)
    if required_count >= job.pod_count or not can_ignore_failure or job.ends_with or job.max_restarts:
        return
    field = "minSuccess" if min_success else "minAvailable"
    message = (
        f"under {field}, Volcano completed the job if {required_count} of {job.pod_count} pods succeeded, "
        "but one failed pod now fails the job"
    )
    # In a framework, a failed pod fails its peers too.
    if any(get_task_roles(task.plugins, job) for task in job.tasks):
        job.notes.append(message)
    else:
        job.problems.append(
            f"{message}; use restartPolicy: OnFailure to retry the pod, or accept the failure with the policy "
            "{event: PodFailed, action: TerminateJob}"
        )


SOURCE = Source("Volcano Job", build_kind_predicate("batch.volcano.sh", "Job"), parse_job)
