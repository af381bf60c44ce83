"""The objects that a job requires, and the ownership of stored objects."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from rankwire.kube import kinds, names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, OwnerReference, Pod
from rankwire.mutation.configured import ConfiguredJob, configure_job
from rankwire.mutation.volumes import is_object_mounted
from rankwire.plugins.resources import ConfigMap, NetworkPolicy, Resource, Secret, Service
from rankwire.refusal import Refusal
from rankwire.status.snapshot import ObjectKey, ResolvedPod, WorkloadPods
from rankwire.workloads.workload import Workload


class HeadlessService(NamedTuple):
    """The Service that resolves the pod addresses in a subdomain. Several jobs may share one."""

    name: str


JobResource = Resource | HeadlessService

_KIND_BY_RESOURCE_TYPE: Mapping[type, Kind] = frozendict(
    {
        HeadlessService: kinds.SERVICE,
        Service: kinds.SERVICE,
        ConfigMap: kinds.CONFIG_MAP,
        # Changing a Secret's owners requires read access to the Secret, so a ConfigMap of the same name represents it.
        Secret: kinds.CONFIG_MAP,
        NetworkPolicy: kinds.NETWORK_POLICY,
    }
)


class DesiredResource(NamedTuple):
    """An object that a job requires."""

    resource: JobResource
    # Whether the workload's own controller creates the object, as JobSet creates its Service.
    is_provided: bool


def compute_desired_resources(workloads: Sequence[WorkloadPods]) -> dict[ObjectKey, DesiredResource]:
    """Compute the objects that the pods of `workloads` require. If samples differ, the newest takes precedence."""
    workload_by_sample_id = {id(sample): member.workload for member in workloads for sample in member.samples}
    unique_samples = {id(sample): sample for member in workloads for sample in member.samples}.values()
    samples = sorted(unique_samples, key=lambda sample: sample.created)
    observed_sizes: dict[str, int] = {}
    for pod in (*member.pods for member in workloads):
        if pod.is_live:
            observed_sizes[pod.task] = max(observed_sizes.get(pod.task, 0), (pod.index or 0) + 1)
    pods_by_task = {sample.position.task.name: sample.pod for sample in samples}
    desired: dict[ObjectKey, DesiredResource] = {}
    for sample in samples:
        for resource in _list_resources(sample, observed_sizes, pods_by_task):
            key = (_KIND_BY_RESOURCE_TYPE[type(resource)], resource.name)
            if key in desired and isinstance(resource, Secret) and isinstance(older := desired[key].resource, Secret):
                resource = resource._replace(public_files={**older.public_files, **resource.public_files})
            is_provided = _is_provided(resource, sample, workload_by_sample_id[id(sample)])
            desired[key] = DesiredResource(resource, is_provided)
    return desired


def _is_provided(resource: JobResource, sample: ResolvedPod, workload: Workload | None) -> bool:
    if isinstance(resource, ConfigMap | Secret) and is_object_mounted(sample.pod.spec, resource.name):
        return True
    kind = kinds.SECRET if isinstance(resource, Secret) else _KIND_BY_RESOURCE_TYPE[type(resource)]
    return workload is not None and workload.provides_object(kind, resource.name)


def _list_resources(
    sample: ResolvedPod, observed_sizes: Mapping[str, int], pods_by_task: dict[str, Pod]
) -> Iterator[JobResource]:
    if sample.position.index is not None:
        yield HeadlessService(sample.position.task.subdomain)
    for plugin in _resize_elastic_job(sample.job, observed_sizes).plugins:
        yield from plugin.resources(pods_by_task)


def _resize_elastic_job(job: ConfiguredJob, observed_sizes: Mapping[str, int]) -> ConfiguredJob:
    """Enlarge the tasks of an elastic `job` to `observed_sizes`, so that its host files list undeclared pods too."""
    annotations = job.selection.annotations
    if annotations.elastic and annotations.tasks:
        with contextlib.suppress(Refusal):
            tasks = []
            for task in job.job.tasks:
                observed_size = min(observed_sizes.get(task.name, 0), job.get_max_replicas(task))
                tasks.append(copy.replace(task, size=max(task.size, observed_size)))
            return configure_job(job.selection, copy.replace(job.job, tasks=tuple(tasks)))
    return job


def is_managed(stored: Json) -> bool:
    """Return whether `stored` has the labels that rankwire's controller sets on the objects that it creates."""
    return bool(names.MANAGED_LABELS.items() <= (stored["metadata"].get("labels") or {}).items())


def get_owner_references(stored: Json) -> list[OwnerReference]:
    """Decode `metadata.ownerReferences` of `stored`."""
    return msgspec.convert(stored["metadata"].get("ownerReferences") or [], list[OwnerReference])


def get_owner_uids(stored: Json) -> set[str]:
    """Return the uids in `metadata.ownerReferences` of `stored`."""
    return {owner["uid"] for owner in stored["metadata"].get("ownerReferences") or ()}
