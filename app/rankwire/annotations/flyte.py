"""Conversion of a Flyte PyTorch task template, in protobuf JSON, to task sizes and an elastic policy."""

import json
from typing import Annotated, Any, NamedTuple

from pydantic.alias_generators import to_camel

from rankwire.annotations.elastic import ElasticPolicy
from rankwire.annotations.model import MAX_PODS, Model, build_range_validator
from rankwire.annotations.text import build_unique_map
from rankwire.refusal import Refusal, format_suggestion, quote

_POLICY_FIELDS_BY_FLYTE_FIELD = frozendict(
    rdzvBackend="rdzvBackend",
    minReplicas="minReplicas",
    maxReplicas="maxReplicas",
    nprocPerNode="nProcPerNode",
    maxRestarts="maxRestarts",
)
_TEMPLATE_HINT = "use the task template exactly as Flyte serialises it"


class FlyteTask(NamedTuple):
    """The equivalents of `rankwire.io/tasks` and `rankwire.io/elastic` in a Flyte task template."""

    task_sizes: dict[str, int]
    elastic: ElasticPolicy | None


class _WorkerCount(Model):
    workers: Annotated[int, build_range_validator(0, MAX_PODS)] = 0


def normalize_protobuf_message(message: object, field_name: str) -> dict[str, Any]:
    """Return the fields of `message` with camelCase keys. `field_name` identifies `message` in a refusal."""
    if message is None:
        return {}
    if not isinstance(message, dict):
        raise Refusal(f"{field_name} must be a JSON object, but has type {type(message).__name__}; {_TEMPLATE_HINT}")
    return build_unique_map((to_camel(key) if "_" in key else key, value) for key, value in message.items())


def parse_flyte_task(text: str) -> FlyteTask:
    """Parse `text`, the value of `rankwire.io/flyte-task`."""
    try:
        template = json.loads(text, object_pairs_hook=build_unique_map)
    except ValueError, RecursionError:
        raise Refusal(f"the task template is not valid JSON; {_TEMPLATE_HINT}") from None
    task = normalize_protobuf_message(template, "the task template")
    if task.get("type", "pytorch") != "pytorch":
        raise Refusal(
            f"type is {quote(task['type'])}, but must be 'pytorch'; use the template of a PyTorch or Elastic task"
        )
    custom = normalize_protobuf_message(task.get("custom"), "custom")
    worker_count = _parse_worker_count(task.get("taskTypeVersion") or 0, custom)
    if custom.get("elasticConfig") is None:
        return FlyteTask({"master": 1, "worker": worker_count}, None)
    elastic_config = normalize_protobuf_message(custom["elasticConfig"], "elasticConfig")
    return FlyteTask({"worker": worker_count}, _parse_elastic_config(elastic_config))


def _parse_worker_count(version: object, custom: dict[str, Any]) -> int:
    if version in (0, "0"):
        field_path = "custom.workers"
        value = custom.get("workers")
    elif version in (1, "1"):
        field_path = "custom.workerReplicas.replicas"
        replica_spec = normalize_protobuf_message(custom.get("workerReplicas"), "workerReplicas")
        common_spec = normalize_protobuf_message(replica_spec.get("common"), "common")
        value = common_spec.get("replicas") or replica_spec.get("replicas")
    else:
        raise Refusal(f"taskTypeVersion {quote(version)} is not supported; use version 0 or 1")
    worker_count = _WorkerCount.parse_fields({"workers": value}, prefix=f"{field_path}: the number of ").workers
    if not worker_count:
        raise Refusal(
            f"{field_path} is 0 or unset, so the task (version {version}) has no workers; "
            f"set {field_path} to at least 1"
        )
    return worker_count


def _parse_elastic_config(config: dict[str, Any]) -> ElasticPolicy:
    fields: dict[str, Any] = {"maxRestarts": 0}  # protobuf JSON omits fields whose value is 0
    for name, value in config.items():
        if name not in _POLICY_FIELDS_BY_FLYTE_FIELD:
            suggestion = format_suggestion(name, _POLICY_FIELDS_BY_FLYTE_FIELD)
            raise Refusal(f"{quote(name)} is not a field of elasticConfig; {suggestion}")
        if value and value != "0":
            is_integral_float = isinstance(value, float) and value.is_integer()
            fields[_POLICY_FIELDS_BY_FLYTE_FIELD[name]] = int(value) if is_integral_float else value
    return ElasticPolicy.parse_fields(fields)
