"""A listed workload or intermediate owner, and the names of the jobs for which it creates pods."""

import contextlib
from collections.abc import Iterator
from functools import cached_property

import msgspec

from rankwire.annotations.pod import JOB, TASKS
from rankwire.kube import names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import PartialObjectMetadata, get_controller_reference
from rankwire.mutation.plan import parse_pod
from rankwire.refusal import Refusal
from rankwire.status.owners import build_reference, find_parent_reference, parse_stored_workload
from rankwire.workloads.registry import get_workload_adapter
from rankwire.workloads.workload import Workload

_ANNOTATION_PREFIX = names.PREFIX.encode()


class StoredOwner:
    """A workload, or an intermediate owner between a workload and its pods, kept as JSON until it is needed."""

    def __init__(self, kind: Kind, body: bytes) -> None:
        metadata = msgspec.json.decode(body, type=PartialObjectMetadata).metadata
        self.kind = kind
        self.body = body
        self.namespace = metadata.namespace
        self.reference = build_reference(kind, metadata.name, metadata.uid)
        self.controller = get_controller_reference(metadata.owner_references)
        self.is_intermediate = find_parent_reference(metadata) is not None
        self.created = metadata.creation_timestamp or ""

    @cached_property
    def job_names(self) -> list[str]:
        """The jobs for which the workload creates pods. If its pods are refused, the name is derived from metadata."""
        if _ANNOTATION_PREFIX not in self.body or self.is_intermediate:
            return []
        workload = parse_stored_workload(self.kind, self.body)
        if workload is None or not workload.is_opted_in or get_workload_adapter(workload).creates_separate_runs:
            return []
        name = workload.metadata.name
        if workload.group_count is not None:
            return [f"{name}-{group_index}" for group_index in range(max(workload.group_count, 1))]
        if job_names := set(_list_template_job_names(workload)):
            return sorted(job_names)
        annotations = {**entries for entries in workload.list_annotations()}
        name_without_task, _, _ = name.rpartition("-")
        job_name = annotations.get(JOB, "").strip() or (name_without_task if TASKS in annotations else name)
        return [job_name if names.is_object_name(job_name) else name]


def _list_template_job_names(workload: Workload) -> Iterator[str]:
    """Yield the job name that admission would assign to the first pod of each template of `workload`."""
    owner_kind, owner = workload.owner or (None, None)
    for pod_set in workload.pod_sets:
        if not pod_set.is_opted_in or (pod_set.task and not pod_set.size):
            continue
        with contextlib.suppress(Refusal):
            parsed = parse_pod(pod_set.build_pod(0), workload.metadata.namespace)
            if (key := parsed.owner_key) is None or owner_kind == (key.parent_kind or key.kind):
                yield parsed.locate_pod(owner if key else None).job.name
