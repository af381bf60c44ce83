"""Parses a Flyte PyTorch task template, version 0 or 1."""

import json
import re

from rankwire.annotations.flyte import normalize_protobuf_message, parse_flyte_task
from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.kubeflow import KUBEFLOW, create_task, parse_run_policy
from rankwire.convert.sources.pytorch_job import configure_pytorch
from rankwire.convert.sources.source import Source, add_tasks
from rankwire.convert.templates import parse_template
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, quote

# Protobuf JSON may write an enum value by name or by number.
_RESOURCE_NAMES = {
    "CPU": "cpu",
    "1": "cpu",
    "GPU": "nvidia.com/gpu",
    "2": "nvidia.com/gpu",
    "MEMORY": "memory",
    "3": "memory",
    "EPHEMERAL_STORAGE": "ephemeral-storage",
    "5": "ephemeral-storage",
}
_RESTART_POLICIES = {
    "RESTART_POLICY_ON_FAILURE": "OnFailure",
    "1": "OnFailure",
    "RESTART_POLICY_ALWAYS": "Always",
    "2": "Always",
}
# These fields need no note: only Flyte uses them, or `parse_flyte_task` has read them.
_IGNORED_TASK_FIELDS = ("type", "taskTypeVersion", "interface")
_IGNORED_CUSTOM_FIELDS = ("workers", "elasticConfig")
_TEMPLATE_PATHS = (
    (),
    ("template",),
    ("closure", "compiledTask", "template"),
    ("closure", "compiled_task", "template"),
)
_MAX_NAME_LENGTH = 40


def _find_task_template(document: Json) -> Json | None:
    """Find the task template: `document` itself, or the one in a task spec or in `flytectl get task` output."""
    for path in _TEMPLATE_PATHS:
        node: object = document
        for key in path:
            node = node.get(key) if isinstance(node, dict) else None
        if isinstance(node, dict) and "kind" not in document and (node.get("type") == "pytorch" or "custom" in node):
            return node
    return None


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest` as the PyTorchJob that Flyte would create from it."""
    template = _find_task_template(manifest) or {}
    pod_counts, elastic_policy = parse_flyte_task(json.dumps(template))
    fields = normalize_protobuf_message(template, "the task")
    name = str(_pop_message(fields, "id").get("name", ""))
    name = re.sub(r"[^a-z0-9]+", "-", name.lower())[-_MAX_NAME_LENGTH:].lstrip("-0123456789").rstrip("-")
    job = TrainingJob(name or "flyte-task", {}, KUBEFLOW)
    if elastic_policy:
        job.elastic_policy = elastic_policy.model_dump(by_alias=True, exclude_unset=True)
    custom = _omit_empty(_pop_message(fields, "custom"), excluded_keys=_IGNORED_CUSTOM_FIELDS)
    metadata = _pop_message(fields, "metadata")
    if timeout := re.fullmatch(r"([0-9]{1,9})(\.[0-9]*)?s", str(metadata.get("timeout"))):
        job.active_deadline_seconds = int(timeout[1]) or None
    job.max_restarts = FieldReader("metadata.retries", metadata.get("retries", {}), []).read_count("retries", 0)
    pod_template = _parse_pod_template(fields, job)
    replica_specs = {name: normalize_protobuf_message(custom.pop(f"{name}Replicas", None), name) for name in pod_counts}
    tasks = [
        _parse_task(job, name, pod_count=pod_count, pod_template=pod_template, replica_spec=replica_specs[name])
        for name, pod_count in pod_counts.items()
    ]
    add_tasks(job, tasks, "custom")
    job.ends_with = [job.tasks[0].name]
    configure_pytorch(job, flags=[], processes_per_pod=1)
    custom.pop("masterReplicas", None)  # an elastic job has no master
    custom["runPolicy"] = normalize_protobuf_message(custom.get("runPolicy"), "runPolicy")
    custom_reader = FieldReader("custom", custom, job.notes)
    parse_run_policy(job, custom_reader)
    custom_reader.report_unread_fields()
    FieldReader("task", _omit_empty(fields, excluded_keys=_IGNORED_TASK_FIELDS), job.notes).report_unread_fields()
    if "{{" in json.dumps(pod_template).replace('{"', ""):
        job.notes.append("the command contains {{...}} placeholders that only Flyte expands; replace them with values")
    return job


def _pop_message(fields: Json, key: str) -> Json:
    return normalize_protobuf_message(fields.pop(key, None), key)


def _omit_empty(fields: Json, *, excluded_keys: tuple[str, ...] = ()) -> Json:
    """Return `fields` without empty values and without `excluded_keys`."""
    return {key: value for key, value in fields.items() if key not in excluded_keys and value}


def _parse_pod_template(fields: Json, job: TrainingJob) -> Json:
    if pod := _pop_message(fields, "k8sPod"):
        return {"metadata": get_nested_map(pod, "metadata"), "spec": get_nested_map(pod, "podSpec")}
    reader = FieldReader("container", _omit_empty(_pop_message(fields, "container")), job.notes)
    container = {
        "name": "pytorch",
        "image": reader.read_field("image", str),
        "command": reader.read_field("command", list[str]),
        "args": reader.read_field("args", list[str]),
        "env": [
            {"name": entry.get("key"), "value": entry.get("value", "")}
            for entry in reader.read_field("env", list[Json]) or ()
        ],
        "resources": _parse_resources(reader),
    }
    reader.report_unread_fields()
    return {"spec": {"containers": [_omit_empty(container)]}}


def _parse_resources(reader: FieldReader) -> Json:
    flyte_resources = reader.read_field("resources", Json) or {}
    resources: Json = {}
    for section in ("requests", "limits"):
        for entry in decode_as(flyte_resources.get(section, []), list[Json]):
            name = str(entry.get("name"))
            if name not in _RESOURCE_NAMES:
                raise Refusal(
                    f"{reader.path}.resources.{section} names the resource {quote(name)}, "
                    "which is not CPU, GPU, MEMORY or EPHEMERAL_STORAGE; remove the entry"
                )
            resources.setdefault(section, {})[_RESOURCE_NAMES[name]] = entry.get("value")
    return resources


def _parse_task(job: TrainingJob, name: str, *, pod_count: int, pod_template: Json, replica_spec: Json) -> Task:
    replica_spec |= _pop_message(replica_spec, "common")
    reader = FieldReader(f"custom.{name}Replicas", _omit_empty(replica_spec, excluded_keys=("replicas",)), job.notes)
    overrides = {"image": reader.read_field("image", str), "resources": _parse_resources(reader)}
    main_container, *sidecars = decode_as(pod_template["spec"].get("containers") or [{}], list[Json])
    main_container = main_container | _omit_empty(overrides)
    if not main_container.get("image"):
        raise Refusal(
            f"task {name} has no image in container, k8sPod or {reader.path}; "
            "pass the whole task template, including its container or k8sPod"
        )
    restart_policy = _RESTART_POLICIES.get(str(reader.read_field("restartPolicy", object)), "Never")
    reader.report_unread_fields()
    template = pod_template | {"spec": pod_template["spec"] | {"containers": [main_container, *sidecars]}}
    template = parse_template(template, "the task's pod")
    return create_task(name, pod_count=pod_count, template=template, restart_policy=restart_policy)


SOURCE = Source("Flyte PyTorch task", lambda manifest: _find_task_template(manifest) is not None, parse_job)
