"""Conversion of a plan to JSON Patch operations.

A plan's operations only `add` new content. A decoded pod omits the fields that rankwire does not read, so writing any
part of it back would delete them.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from rankwire.mutation.containers import ContainerPlan
from rankwire.mutation.plan import Plan
from rankwire.mutation.volumes import build_volume_mounts
from rankwire.plugins.containers import find_network_redirection

_MIN_CACHED_FILE_LENGTH = 2048


class Add(Struct, tag_field="op", tag="add", gc=False):
    """A JSON Patch `add` operation."""

    path: str
    value: Any


class Remove(Struct, tag_field="op", tag="remove", gc=False):
    """A JSON Patch `remove` operation."""

    path: str


type Operation = Add | Remove


def build_annotation_patch(key: str, value: str) -> Add:
    """Build the operation that sets the annotation `key` on a pod that already has annotations."""
    return Add(_build_json_pointer("/metadata/annotations", key), value)


def build_patch(plan: Plan) -> list[Add]:
    """Build the operations that apply `plan` to the pod's original JSON."""
    metadata = plan.pod.metadata
    spec = plan.pod.spec
    operations = [Add(f"/spec/{field}", value) for field, value in plan.spec_fields.items()]
    operations += _build_map_patch("/metadata/labels", metadata.labels, plan.labels)
    for container_plan in plan.containers + plan.shared_memory_containers:
        operations += _build_container_patch(container_plan)
    if plan.annotations:
        annotations = {
            key: _encode_file(value) if len(value) >= _MIN_CACHED_FILE_LENGTH else value
            for key, value in plan.annotations.items()
        }
        operations += _build_map_patch("/metadata/annotations", metadata.annotations, annotations)
    if plan.volumes:
        operations += _build_append_patch("/spec/volumes", spec.volumes, plan.volumes)
    if plan.init_containers:
        if (index := find_network_redirection(spec)) is None:
            operations += _build_append_patch("/spec/initContainers", spec.init_containers, plan.init_containers)
        else:
            insertion_path = f"/spec/initContainers/{index}"
            operations += [Add(insertion_path, container) for container in reversed(plan.init_containers)]
    return operations


def _build_container_patch(plan: ContainerPlan) -> list[Add]:
    path = plan.path
    container = plan.container
    if container.env:
        operations = [
            Add(f"{path}/env/{index}", plan.inserted_env[index]) for index in sorted(plan.inserted_env, reverse=True)
        ]
        prepend_path = f"{path}/env/0"
        operations += [Add(prepend_path, entry) for entry in reversed(plan.leading_env)]
    else:
        operations = [Add(f"{path}/env", plan.leading_env)] if plan.leading_env else []
    if plan.mounts:
        volume_mounts = build_volume_mounts(plan.mounts)
        operations += _build_append_patch(f"{path}/volumeMounts", container.volume_mounts, volume_mounts)
    if plan.ports:
        operations += _build_append_patch(f"{path}/ports", container.ports, plan.ports)
    if plan.liveness_probe:
        operations.append(Add(f"{path}/livenessProbe", plan.liveness_probe))
    if plan.command.command != tuple(container.command or ()):
        operations.append(Add(f"{path}/command", plan.command.command))
    if plan.command.args != tuple(container.args or ()):
        operations.append(Add(f"{path}/args", plan.command.args))
    return operations


def _build_append_patch(path: str, existing_items: Sequence[object] | None, items: Sequence[object]) -> list[Add]:
    return [Add(f"{path}/-", item) for item in items] if existing_items else [Add(path, items)]


def _build_map_patch(path: str, existing_entries: Mapping[str, str] | None, entries: Mapping[str, object]) -> list[Add]:
    if not existing_entries:
        return [Add(path, entries)]
    return [Add(_build_json_pointer(path, key), value) for key, value in entries.items()]


@lru_cache(8)
def _encode_file(text: str) -> msgspec.Raw:
    """Encode `text` as JSON. The same few files, such as the hook's source, are in the annotations of every pod."""
    return msgspec.Raw(msgspec.json.encode(text))


@lru_cache(64)
def _build_json_pointer(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
