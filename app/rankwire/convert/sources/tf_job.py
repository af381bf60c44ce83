"""Parses Kubeflow's TFJob."""

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import FailurePolicy, TrainingJob
from rankwire.convert.sources.kubeflow import (
    KUBEFLOW,
    NamedPort,
    build_kubeflow_predicate,
    build_port_flags,
    get_port,
    parse_common_spec,
)
from rankwire.convert.sources.source import Source, create_job
from rankwire.convert.templates import get_containers
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal

_PORT = NamedPort("tfjob-port", 2222)
_CONTAINER_NAME = "tensorflow"
_RENAMED_TASKS = frozendict(master="chief", eval="evaluator")
_REPLICA_TYPES = ("chief", "worker", "ps", "evaluator", *_RENAMED_TASKS)


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest`. The job completes with its chief, or else with worker 0 unless successPolicy is AllWorkers."""
    job, spec = create_job(manifest, KUBEFLOW)
    parse_common_spec(job, spec, key="tfReplicaSpecs", default_restart_policy="Never", replica_types=_REPLICA_TYPES)
    flags = build_port_flags(job, _PORT)
    if len({get_port(task, _PORT) for task in job.tasks}) > 1:
        leader_port = get_port(job.tasks[0], _PORT)
        job.notes.append(f"the tasks have different ports named {_PORT.name}; all now use {leader_port}")
    for task in job.tasks:
        if new_name := _RENAMED_TASKS.get(task.name):
            if job.find_task(new_name):
                raise Refusal(
                    f"spec.tfReplicaSpecs has both {task.name} and {new_name}, which are the same role; remove one"
                )
            job.notes.append(f"task {task.name} is renamed to {new_name}, the name of that role in TensorFlow 2")
            task.name = new_name
        task.plugins = {"tensorflow": flags}
        if any(container.get("name") == _CONTAINER_NAME for container in get_containers(task.template)):
            task.container_name = _CONTAINER_NAME
        if job.pod_count > 1:
            task.overridden_env.add("TF_CONFIG")
    job.ends_with = [_RENAMED_TASKS.get(name, name) for name in job.ends_with]
    success_policy = spec.read_field("successPolicy", str)
    has_dynamic_workers = spec.read_field("enableDynamicWorker", bool)
    if worker := job.find_task("worker"):
        if job.ends_with == ["worker"] and worker.pod_count > 1 and success_policy != "AllWorkers":
            worker.success_rule = {"succeededIndexes": "0"}
        if has_dynamic_workers:
            worker.failure_policy = FailurePolicy.RETRY
            job.notes.append("under enableDynamicWorker a failed worker is now replaced, and the job cannot be resized")
    spec.report_unread_fields()
    return job


SOURCE = Source("TFJob", build_kubeflow_predicate("TFJob"), parse_job)
