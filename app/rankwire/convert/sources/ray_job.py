"""Parses KubeRay's RayJob. The head pod submits the entrypoint, and the job completes with it."""

import re

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import FailurePolicy, LabelMeaning, Operator, Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.ray_commands import (
    build_start_command,
    parse_start_parameters,
    parse_submit_command,
    set_head_command,
    set_start_command,
)
from rankwire.convert.sources.source import Source, add_tasks, build_kind_predicate, create_job
from rankwire.convert.templates import get_containers, parse_template
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, format_names, quote

_HEAD = "head"
_OPERATOR = Operator(
    "KubeRay",
    {"ray.io/originated-from-cr-name": LabelMeaning.JOB}
    | dict.fromkeys(("ray.io/cluster", "ray.io/identifier", "ray.io/worker-group-replica-index"), LabelMeaning.OTHER),
    has_random_pod_names=True,
)
_PORT_FLAGS = frozendict({"port": "port", "dashboard-port": "dashboardPort", "ray-client-server-port": "clientPort"})
# Without these fields the cluster would be less protected than the source requests.
_SECURITY_FIELDS = ("tlsOptions", "networkPolicy")
_SCHEDULER_LABELS = ("ray.io/scheduler-name", "ray.io/gang-scheduling-enabled", "volcano.sh/queue-name")


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest` as the task `head` and one task for each worker group."""
    job, spec = create_job(manifest, _OPERATOR)
    if selector := spec.read_field("clusterSelector", Json):
        raise Refusal(
            f"spec.clusterSelector submits to the existing cluster {format_names(selector.values())}; "
            "replace clusterSelector with that cluster's spec as rayClusterSpec"
        )
    cluster = spec.read_block("rayClusterSpec")
    head_group = cluster.read_block("headGroupSpec")
    head = _create_task(head_group, group_name="headgroup", pod_count=1, node_type=_HEAD)
    is_autoscaled = bool(cluster.read_field("enableInTreeAutoscaling", bool))
    worker_groups = [
        FieldReader(f"{cluster.path}.workerGroupSpecs[{index}]", block, job.notes)
        for index, block in enumerate(cluster.read_field("workerGroupSpecs", list[Json]) or ())
    ]
    workers = [_parse_worker_group(job, group, is_autoscaled=is_autoscaled) for group in worker_groups]
    add_tasks(job, [head, *workers], f"{cluster.path}.workerGroupSpecs")
    head_parameters = parse_start_parameters(head_group, head)
    for worker, group in zip(workers, worker_groups, strict=True):
        _configure_worker(job, worker, group, port=head_parameters.get("port", "6379"))
    head_parameters.setdefault("dashboard-host", "0.0.0.0")
    set_start_command(head, build_start_command({"head": "true", **head_parameters}))
    set_head_command(job, head, parameters=head_parameters, submit_command=parse_submit_command(job, spec, head))
    flags = [f"--{flag}={head_parameters[key]}" for key, flag in _PORT_FLAGS.items() if key in head_parameters]
    if worker_names := [task.name for task in job.tasks[1:]]:
        flags.append(f"--worker={','.join(worker_names)}")
    for task in job.tasks:
        task.plugins = {"ray": flags}
        task.overridden_env |= {"RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE", "RAY_CLOUD_INSTANCE_ID"}
    _parse_lifecycle(job, spec, head)
    _report_cluster_options(job, cluster)
    for reader in (head_group, cluster, spec):
        reader.report_unread_fields()
    return job


def _create_task(group: FieldReader, *, group_name: str, pod_count: int, node_type: str) -> Task:
    template = parse_template(group.read_field("template", Json) or {}, f"{group.path}.template")
    labels = {"ray.io/node-type": node_type, "ray.io/group": group_name, "ray.io/is-ray-node": "yes"}
    template["metadata"]["labels"] = get_nested_map(template, "metadata", "labels") | labels
    return Task(
        name=_HEAD if node_type == _HEAD else re.sub(r"[^a-z0-9]+", "-", group_name.lower()).strip("-"),
        pod_count=pod_count,
        template=template,
        # KubeRay replaced a failed worker without limit, and Ray kept the other nodes running.
        restart_policy="Never" if node_type == _HEAD else "OnFailure",
        failure_policy=FailurePolicy.RETRY,
        fails_with_peers=False,
        container_name=get_containers(template)[0].get("name"),
    )


def _parse_worker_group(job: TrainingJob, group: FieldReader, *, is_autoscaled: bool) -> Task:
    min_replicas = group.read_count("minReplicas", 0)
    max_replicas = group.read_field("maxReplicas", int)
    replicas = max(group.read_count("replicas", 0), min_replicas)
    if max_replicas is not None:
        replicas = max(min(replicas, max_replicas), 0)
    if group.read_field("suspend", bool):
        replicas = 0
    elif is_autoscaled and replicas != max_replicas:
        job.problems.append(
            f"enableInTreeAutoscaling lets {group.path} grow from {replicas} replicas, but a Job has a fixed size; "
            "set replicas to the number that the entrypoint needs, and remove enableInTreeAutoscaling"
        )
    host_count = group.read_count("numOfHosts", 1)
    group_name = group.read_field("groupName", str) or "worker"
    task = _create_task(group, group_name=group_name, pod_count=replicas * host_count, node_type="worker")
    if host_count > 1 and "google.com/tpu" in get_nested_map(task.configured_containers[0], "resources", "limits"):
        job.problems.append(
            f"{group.path}.numOfHosts is {host_count}, and KubeRay's TPU webhook configures only KubeRay's pods; "
            "keep the RayJob"
        )
    return task


def _configure_worker(job: TrainingJob, worker: Task, group: FieldReader, *, port: str) -> None:
    service_name = f"{job.name}-head-svc"
    has_own_address = any(
        entry.get("name") == "RAY_ADDRESS" for entry in worker.configured_containers[0].get("env", ())
    )
    address = f"{service_name}:{port}" if has_own_address else "$(RAY_ADDRESS)"
    start_command = build_start_command({"address": address, **parse_start_parameters(group, worker)})
    set_start_command(worker, start_command)
    worker.preserve_env(FQ_RAY_IP=service_name, RAY_IP=service_name, RAY_PORT=port)
    for container in worker.template["spec"].get("initContainers", ()):
        variables = [{"name": name, "value": service_name} for name in ("FQ_RAY_IP", "RAY_IP")]
        container["env"] = [*container.get("env", ()), *variables]
    group.report_unread_fields()


def _parse_lifecycle(job: TrainingJob, spec: FieldReader, head: Task) -> None:
    """Parse the retries and deadlines. A new head pod starts a new cluster, which the restarted workers join."""
    head.backoff_limit = max(spec.read_field("backoffLimit", int) or 0, 0)
    job.ends_with = [head.name]
    job.active_deadline_seconds = spec.read_field("activeDeadlineSeconds", int)
    job.suspend = bool(spec.read_field("suspend", bool))
    if (managed_by := spec.read_field("managedBy", str)) != "ray.io/kuberay-operator":
        job.managed_by = managed_by
    ttl_seconds = spec.read_field("ttlSecondsAfterFinished", int)
    if not spec.read_field("shutdownAfterJobFinishes", bool) or ttl_seconds:
        job.notes.append("the cluster now stops as soon as the entrypoint exits, and its pods remain with their logs")


def _report_cluster_options(job: TrainingJob, cluster: FieldReader) -> None:
    cluster.read_field("rayVersion", object)  # only the autoscaler and the probes read it
    for key in _SECURITY_FIELDS:
        if (options := cluster.read_field(key, Json)) and options.get("enabled", True):
            job.problems.append(
                f"{cluster.path}.{key} is set, but only KubeRay implements that protection; "
                f"provide it with your own objects, and remove {key}"
            )
    if label := next((key for key in _SCHEDULER_LABELS if key in get_nested_map(job.metadata, "labels")), None):
        job.notes.append(
            f"only KubeRay reads the label {quote(label)}, so the pods have no gang and no queue; "
            "set schedulerName in the pod templates, and create a PodGroup"
        )


SOURCE = Source("RayJob", build_kind_predicate("ray.io", "RayJob"), parse_job)
