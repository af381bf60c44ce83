"""Support for a second review of one pod, after other mutating webhooks have changed the pod.

The first review records its choice of main container, and its changes to that container, in annotations.
"""

import zlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from rankwire.kube.pod import Container, EnvVar, Pod, PodSpec
from rankwire.mutation.command_edit import CommandEdit, compute_command_edit
from rankwire.mutation.containers import ContainerPlan
from rankwire.mutation.patch import Add, Operation, Remove, build_annotation_patch
from rankwire.mutation.plan import Plan
from rankwire.plugins.config import CommandLine
from rankwire.plugins.containers import DEFAULT_CONTAINER_ANNOTATION, WAIT_CONTAINER_NAME, find_network_redirection

RECORD_ANNOTATION = "admission.rankwire.io/changes"
# A pod's annotations are limited to 256 KiB in total.
_MAX_RECORD_BYTES = 8 * 1024


class _ChangeRecord(Struct, omit_defaults=True, gc=False):
    """The changes of one review to the main container."""

    container: str
    checksum: int  # of the resources and the mesh from which the changes were derived
    env: list[str]  # the names of the added variables
    command: CommandEdit | None = None


class Reversion(Struct, gc=False):
    """The removal of an earlier review's changes from the main container."""

    operations: Sequence[Operation] = ()
    command_prefix: tuple[str, ...] = ()  # the words that another webhook has prepended to the command


_RECORD_DECODER = msgspec.json.Decoder(_ChangeRecord)
_NO_REVERSION = Reversion()


def revert_stale_changes(pod: Pod) -> Reversion:
    """Remove an earlier review's env, command and init containers from `pod`, in place, if their inputs have changed.

    Process counts and flags such as `--cpu` depend on the resources, and would otherwise be treated as the user's.
    Under a service mesh, an init container may have no network access.
    """
    annotations = pod.metadata.annotations
    if not annotations or RECORD_ANNOTATION not in annotations:
        return _NO_REVERSION
    try:
        record = _RECORD_DECODER.decode(annotations[RECORD_ANNOTATION])
    except msgspec.DecodeError, RecursionError:
        return _NO_REVERSION
    for index, container in enumerate(pod.spec.containers or ()):
        if container.name == record.container and _compute_checksum(pod, container) != record.checksum:
            del annotations[RECORD_ANNOTATION]
            reversion = _revert_container(container, record, path=f"/spec/containers/{index}")
            reversion.operations = [*reversion.operations, *_remove_init_containers(pod.spec)]
            return reversion
    return _NO_REVERSION


def _remove_init_containers(spec: PodSpec) -> list[Operation]:
    init_containers = spec.init_containers or []
    operations: list[Operation] = []
    for index in reversed(range(len(init_containers))):
        if init_containers[index].name == WAIT_CONTAINER_NAME:
            del init_containers[index]
            operations.append(Remove(f"/spec/initContainers/{index}"))
    return operations


def _revert_container(container: Container, record: _ChangeRecord, path: str) -> Reversion:
    operations: list[Operation] = []
    added_names = set(record.env)
    remaining_env: list[EnvVar] = []
    for entry in container.env or ():
        if entry.name in added_names:
            added_names.remove(entry.name)  # a later entry with this name is another webhook's
            operations.append(Remove(f"{path}/env/{len(remaining_env)}"))
        else:
            remaining_env.append(entry)
    container.env = remaining_env
    reverted = record.command.revert(CommandLine.from_container(container).words) if record.command else None
    if reverted is None:
        return Reversion(operations)
    prefix, original = reverted
    container.command = list(original.command)
    container.args = list(original.args)
    operations += [Add(f"{path}/command", container.command), Add(f"{path}/args", container.args)]
    return Reversion(operations, command_prefix=prefix)


def extend_patch(patch: Sequence[Operation], plan: Plan, reversion: Reversion) -> list[Operation]:
    """Return `patch`, preceded by `reversion` and followed by the annotations that a later review needs."""
    operations = [*reversion.operations, *patch]
    main_plan = next((container_plan for container_plan in plan.containers if container_plan.is_main), None)
    if main_plan is None:
        return operations
    if reversion.command_prefix:
        operations.append(Add(f"{main_plan.path}/command", reversion.command_prefix + main_plan.command.command))
    annotations = plan.pod.metadata.annotations or {}
    if DEFAULT_CONTAINER_ANNOTATION not in annotations:
        # A container that another webhook inserts at index 0 must not become the main container.
        operations.append(build_annotation_patch(DEFAULT_CONTAINER_ANNOTATION, main_plan.container.name))
    if RECORD_ANNOTATION not in annotations and (record := _encode_record(plan.pod, main_plan)):
        operations.append(build_annotation_patch(RECORD_ANNOTATION, record))
    return operations


def _encode_record(pod: Pod, plan: ContainerPlan) -> str | None:
    """Encode the changes in `plan`, or return None if they exceed `_MAX_RECORD_BYTES`."""
    added_names = [entry.name for entry in (*plan.leading_env, *plan.inserted_env.values())]
    record = _ChangeRecord(plan.container.name, _compute_checksum(pod, plan.container), added_names)
    original_command = CommandLine.from_container(plan.container)
    if plan.command != original_command:
        record.command = compute_command_edit(original_command, plan.command)
    encoded = msgspec.json.encode(record)
    return encoded.decode() if len(encoded) <= _MAX_RECORD_BYTES else None


def _compute_checksum(pod: Pod, container: Container) -> int:
    resources = container.resources
    inputs = (resources.limits, resources.requests, resources.claims) if resources else (None, None, None)
    checksum = zlib.crc32(msgspec.json.encode((*inputs, pod.spec.runtime_class_name), order="deterministic"))
    return checksum + (find_network_redirection(pod.spec) is not None)
