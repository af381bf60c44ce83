"""Parses Kubeflow Trainer's TrainJob, together with its runtime from the same input."""

import itertools

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import DEFAULT_BACKOFF_LIMIT, FailurePolicy, Gang, LabelMeaning, Operator, Task, TrainingJob
from rankwire.convert.scheduling import VOLCANO_QUEUE_ANNOTATION
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.kubeflow import get_external_manager
from rankwire.convert.sources.source import Source, add_tasks, build_kind_predicate, create_job
from rankwire.convert.sources.train_policies import NODE, TrainerConfig, apply_ml_policy
from rankwire.convert.sources.train_runtime import (
    CLUSTER_RUNTIME_KIND,
    RUNTIME_KIND,
    apply_runtime_patches,
    find_runtime_spec,
    merge_patch,
)
from rankwire.convert.templates import get_containers, omit_none, parse_template
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, format_names

_API_GROUP = "trainer.kubeflow.org"
_STEP_LABEL = f"{_API_GROUP}/trainjob-ancestor-step"
_INITIALIZER_KINDS = ("dataset", "model")
_GENERATED_JOB_FIELDS = ("template", "parallelism", "completions", "completionMode", "backoffLimit")
_JOBSET_LABELS = {"jobset-name": LabelMeaning.JOB, "replicatedjob-name": LabelMeaning.TASK} | dict.fromkeys(
    (
        *("jobset-uid", "replicatedjob-replicas", "job-index", "job-global-index", "global-replicas", "job-key"),
        *("group-name", "group-replicas", "job-group-index", "restart-attempt", "coordinator"),
    ),
    LabelMeaning.OTHER,
)
_OPERATOR = Operator(
    "Trainer", {f"jobset.sigs.k8s.io/{key}": meaning for key, meaning in _JOBSET_LABELS.items()}, uses_jobset=True
)


def parse_job(manifest: Json, inputs: InputIndex) -> TrainingJob:
    """Parse the runtime's replicated jobs as tasks, and apply the image, command and sizes from `manifest`."""
    job, spec = create_job(manifest, _OPERATOR)
    runtime = FieldReader("the runtime's spec", find_runtime_spec(job, spec, inputs), job.notes)
    template = apply_runtime_patches(runtime.read_field("template", Json) or {}, spec)
    job.metadata = merge_patch(get_nested_map(template, "metadata"), job.metadata)
    jobset = FieldReader("the runtime's spec.template.spec", get_nested_map(template, "spec"), job.notes)
    tasks_by_step = _parse_replicated_jobs(job, jobset)
    _parse_jobset_policies(job, jobset)
    _apply_initializers(spec.read_block("initializer"), tasks_by_step)
    ml_policy = runtime.read_block("mlPolicy")
    trainer = spec.read_block("trainer")
    apply_ml_policy(job, ml_policy, _apply_trainer(job, trainer, ml_policy=ml_policy, tasks_by_step=tasks_by_step))
    if (pod_group_policy := runtime.read_field("podGroupPolicy", Json)) is not None:
        job.gang = Gang(
            queue=get_nested_map(job.metadata, "annotations").get(VOLCANO_QUEUE_ANNOTATION),
            topology=get_nested_map(pod_group_policy, "volcano", "networkTopology"),
        )
    job.suspend = bool(spec.read_field("suspend", bool))
    job.active_deadline_seconds = spec.read_field("activeDeadlineSeconds", int) or None
    job.managed_by = get_external_manager(spec.read_field("managedBy", str))
    for task in job.tasks:
        if task.backoff_limit is None:
            task.backoff_limit = max(DEFAULT_BACKOFF_LIMIT, job.pod_count)
    for reader in (trainer, ml_policy, runtime, spec):
        reader.report_unread_fields()
    return job


def _parse_replicated_jobs(job: TrainingJob, jobset: FieldReader) -> dict[str, Task]:
    """Add a task to `job` for each replicated job in `jobset`. Return the tasks by their `_STEP_LABEL` value."""
    tasks = []
    tasks_by_step = {}
    for block in jobset.read_field("replicatedJobs", list[Json]) or ():
        name = str(block.get("name"))
        replicated_job = FieldReader(f"the runtime's replicated job {format_names([name])}", block, job.notes)
        job_template = replicated_job.read_field("template", Json) or {}
        labels = get_nested_map(job_template, "metadata", "labels")
        annotations = get_nested_map(job_template, "metadata", "annotations")
        job_spec = get_nested_map(job_template, "spec")
        step = labels.pop(_STEP_LABEL, None)
        pod_template = parse_template(get_nested_map(job_spec, "template"), replicated_job.path)
        job_spec_reader = FieldReader(replicated_job.path, job_spec, [])
        job_count = 1 if step else replicated_job.read_count("replicas", 1) or 1
        task = Task(
            name=name,
            pod_count=job_count * job_spec_reader.read_count("parallelism", 1),
            template=pod_template,
            restart_policy=pod_template["spec"].get("restartPolicy", "OnFailure"),
            failure_policy=FailurePolicy.RETRY,
            backoff_limit=job_spec_reader.read_field("backoffLimit", int),
            job_count=job_count,
            job_template={
                "metadata": omit_none(labels=labels or None, annotations=annotations or None),
                "spec": {key: value for key, value in job_spec.items() if key not in _GENERATED_JOB_FIELDS},
            },
            old_subdomain=job.name,
        )
        for dependency in replicated_job.read_field("dependsOn", list[Json]) or ():
            task.depends_on[str(dependency.get("name"))] = str(dependency.get("status"))
        tasks.append(task)
        tasks_by_step[str(step)] = task
    add_tasks(job, tasks, "the runtime's replicatedJobs")
    return tasks_by_step


def _parse_jobset_policies(job: TrainingJob, jobset: FieldReader) -> None:
    if success_policy := jobset.read_field("successPolicy", Json):
        targets = decode_as(success_policy.get("targetReplicatedJobs", []), list[str])
        is_any = success_policy.get("operator") == "Any"
        job.ends_with = [task.name for task in job.tasks if task.name in targets or (is_any and not targets)]
        job.ends_with_any = is_any and (len(job.ends_with) > 1 or any(task.job_count > 1 for task in job.tasks))
    if (jobset.read_field("startupPolicy", Json) or {}).get("startupPolicyOrder") == "InOrder":
        for previous_task, task in itertools.pairwise(job.tasks):
            task.depends_on.setdefault(previous_task.name, "Ready")
    if subdomain := (jobset.read_field("network", Json) or {}).get("subdomain"):
        for task in job.tasks:
            task.old_subdomain = str(subdomain)
    job.ttl_seconds = jobset.read_field("ttlSecondsAfterFinished", int)
    job.jobset_fields = omit_none(
        failurePolicy=jobset.read_field("failurePolicy", Json) or None,
        coordinator=jobset.read_field("coordinator", Json),
        volumeClaimPolicies=jobset.read_field("volumeClaimPolicies", list[Json]),
    )
    failure_policy = FieldReader("failurePolicy", get_nested_map(job.jobset_fields, "failurePolicy"), [])
    job.max_restarts = failure_policy.read_count("maxRestarts", 0)
    jobset.report_unread_fields()


def _patch_container(task: Task, container_name: str, patch: Json) -> None:
    """Merge `patch` into the container `container_name` of `task`, or into its first container."""
    containers = get_containers(task.template)
    index = next((index for index, container in enumerate(containers) if container.get("name") == container_name), 0)
    containers[index] = merge_patch(containers[index], patch)
    task.template = parse_template(task.template, f"task {format_names([task.name])}")


def _apply_initializers(initializers: FieldReader, tasks_by_step: dict[str, Task]) -> None:
    for kind in _INITIALIZER_KINDS:
        initializer = initializers.read_block(kind)
        step = f"{kind}-initializer"
        storage_uri = initializer.read_field("storageUri", str)
        secret_ref = initializer.read_field("secretRef", Json)
        env = initializer.read_field("env", list[Json]) or []
        if storage_uri:
            env = [{"name": "STORAGE_URI", "value": storage_uri}, *env]
        if env or secret_ref:
            if step not in tasks_by_step:
                raise Refusal(
                    f"{initializer.path} is set, but the runtime has no {step} job; "
                    "set spec.runtimeRef to a runtime that has one"
                )
            task = tasks_by_step[step]
            env_from = decode_as(get_containers(task.template)[0].get("envFrom", []), list[Json])
            patch = omit_none(env=env or None, envFrom=[*env_from, {"secretRef": secret_ref}] if secret_ref else None)
            _patch_container(task, step, patch)
        initializer.report_unread_fields()
    initializers.report_unread_fields()


def _apply_trainer(
    job: TrainingJob, trainer: FieldReader, *, ml_policy: FieldReader, tasks_by_step: dict[str, Task]
) -> TrainerConfig:
    initializers = [tasks_by_step.get(f"{kind}-initializer") for kind in _INITIALIZER_KINDS]
    tasks = [task for task in job.tasks if not any(task is initializer for initializer in initializers)]
    if not tasks:
        raise Refusal("the runtime's replicatedJobs are all initializers; add a replicated job for training")
    main_task = tasks_by_step.get("trainer") or job.find_task("launcher") or job.find_task(NODE) or tasks[0]
    command = trainer.read_field("command", list[str])
    if command == ["tune", "run"]:
        job.problems.append(
            "spec.trainer.command is `tune run` without the torchtune recipe and config, which Trainer generates; "
            "add them to spec.trainer.command, as `kubectl get jobset -o yaml` shows them"
        )
    node_patch = omit_none(
        env=trainer.read_field("env", list[Json]), resources=trainer.read_field("resourcesPerNode", Json)
    )
    main_patch = omit_none(
        image=trainer.read_field("image", str), command=command, args=trainer.read_field("args", list[str])
    )
    _patch_container(main_task, NODE, node_patch | main_patch)
    for task in tasks:
        container_names = [container.get("name") for container in get_containers(task.template)]
        task.container_name = NODE if NODE in container_names else container_names[0]
    node_count = trainer.read_count("numNodes", 0)
    default_node_count = ml_policy.read_count("numNodes", 0)
    if "trainer" in tasks_by_step:
        main_task.pod_count = default_node_count or main_task.pod_count
    return TrainerConfig(
        main_task=main_task,
        tasks=tasks,
        node_count=node_count,
        processes_per_node=trainer.read_field("numProcPerNode", object),
        apply_node_patch=lambda task: _patch_container(task, NODE, node_patch),
    )


SOURCE = Source(
    name="TrainJob",
    is_job=build_kind_predicate(_API_GROUP, "TrainJob"),
    parse_job=parse_job,
    is_inlined=build_kind_predicate(_API_GROUP, CLUSTER_RUNTIME_KIND, RUNTIME_KIND),
)
