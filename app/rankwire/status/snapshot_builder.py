"""Builds a snapshot from a job's pod summaries, by reading their workloads, sample pods and the job's objects."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from rankwire.kube import kinds, names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, OwnerReference, Pod
from rankwire.mutation.plan import parse_pod
from rankwire.refusal import Refusal
from rankwire.status.owners import (
    ObjectReader,
    ObjectUnreadableError,
    build_reference,
    fetch_owner_chain,
    parse_stored_workload,
)
from rankwire.status.pods import PodSummary
from rankwire.status.resources import compute_desired_resources, get_owner_references, is_managed
from rankwire.status.snapshot import JobSnapshot, ObjectKey, ResolvedPod, WorkloadPods, build_status_key
from rankwire.status.stored import get_run_data
from rankwire.validation.admitted import plan_first_pods
from rankwire.workloads.registry import ADAPTERS, find_owner_kind, find_pod_owner
from rankwire.workloads.request import Owner, OwnerKey, resolve_owner
from rankwire.workloads.workload import Workload

# Limits on the reads for one snapshot, whatever the content of the job's pods and owners.
_MAX_READ_BYTES = 16 * 1024 * 1024
_MAX_PODLESS_CANDIDATES = 32


async def build_snapshot(
    reader: ObjectReader,
    namespace: str,
    name: str,
    pods: Collection[PodSummary],
    objects: Iterable[ObjectKey] = (),
    workloads: Iterable[OwnerReference] = (),
) -> JobSnapshot:
    """Build the snapshot of job `name` from `pods`, reading everything else through `reader`.

    `objects` and `workloads` are additional ones that the caller knows to belong to the job.
    """
    resolver = _WorkloadResolver(reader, namespace, name)
    job_workloads = await resolver.group_pods_by_workload(pods)
    object_keys = dict.fromkeys([*compute_desired_resources(job_workloads), build_status_key(name), *objects])
    stored_objects = await _fetch_objects(reader, object_keys)
    known_uids = {*workload.uids for workload in job_workloads}
    references = (*workloads, *_list_podless_candidates(name, job_workloads, stored_objects))
    candidates = list(dict.fromkeys(reference for reference in references if reference.uid not in known_uids))
    job_workloads += await resolver.fetch_podless_workloads(candidates[:_MAX_PODLESS_CANDIDATES], known_uids)
    unread_keys = [key for key in compute_desired_resources(job_workloads) if key not in stored_objects]
    stored_objects |= await _fetch_objects(reader, unread_keys)
    workload_uids = {*workload.uids for workload in job_workloads if not workload.is_gone}
    return JobSnapshot(
        namespace=namespace,
        name=name,
        now=datetime.now(UTC),
        workloads=tuple(job_workloads),
        objects=stored_objects,
        stored_data=get_run_data(stored_objects.get(build_status_key(name)), workload_uids),
    )


async def _fetch_objects(reader: ObjectReader, keys: Collection[ObjectKey]) -> dict[ObjectKey, Json | None]:
    """Read `keys` concurrently. An absent object maps to None, and an unreadable object is omitted."""
    results = await asyncio.gather(*(reader.get(kind, name) for kind, name in keys), return_exceptions=True)
    stored_objects = {}
    for key, result in zip(keys, results, strict=True):
        if not isinstance(result, BaseException):
            stored_objects[key] = msgspec.json.decode(result) if result else None
        elif not isinstance(result, ObjectUnreadableError):
            raise result
    return stored_objects


def _list_podless_candidates(
    job_name: str, workloads: Sequence[WorkloadPods], stored_objects: Mapping[ObjectKey, Json | None]
) -> list[OwnerReference]:
    """List references that may lead to workloads whose pods were deleted, as in a rollout or after a failure."""
    present_tasks = {*workload.tasks for workload in workloads}
    declarations = (sample.selection.annotations.tasks or {} for workload in workloads for sample in workload.samples)
    declared_tasks = {task for task_sizes in declarations for task, size in task_sizes.items() if size}
    candidates = [
        build_reference(adapter.kind, f"{job_name}-{task}")
        for task in sorted(declared_tasks - present_tasks)
        for adapter in ADAPTERS
        if adapter.can_be_terminated
    ]
    for (kind, name), stored in stored_objects.items():
        # Any number of jobs may share a Service whose name is not `job_name`.
        if stored and is_managed(stored) and (kind != kinds.SERVICE or name == job_name):
            candidates += [owner for owner in get_owner_references(stored) if not owner.is_kind(kinds.POD)]
    return candidates


class _TemplateKey(NamedTuple):
    """The fields that are equal for all pods that one sample represents."""

    task: str
    subdomain: str
    annotations_hash: int


def _get_template_key(pod: PodSummary) -> _TemplateKey:
    _, _, subdomain = pod.address.partition(".")
    return _TemplateKey(pod.task, subdomain, pod.annotations_hash)


@dataclass
class _PodGroup:
    """The pods of one workload, and the uids in their owner chains."""

    uids: set[str] = field(default_factory=set)
    pods: list[PodSummary] = field(default_factory=list)


class _CachingReader:
    """An `ObjectReader` that reads each object once, and treats objects beyond `_MAX_READ_BYTES` as unreadable."""

    def __init__(self, reader: ObjectReader) -> None:
        self._reader = reader
        self._byte_count = 0
        self.bodies: dict[ObjectKey, bytes | None] = {}

    async def get(self, kind: Kind, name: str) -> bytes | None:
        if (kind, name) not in self.bodies:
            if self._byte_count > _MAX_READ_BYTES:
                raise ObjectUnreadableError
            body = await self._reader.get(kind, name) if names.is_object_name(name) else None
            self.bodies[kind, name] = body
            self._byte_count += len(body or b"")
        return self.bodies[kind, name]


class _WorkloadResolver:
    """Resolves the pods and owner references of one job to `WorkloadPods`."""

    def __init__(self, reader: ObjectReader, namespace: str, job_name: str) -> None:
        self._reader = _CachingReader(reader)
        self._namespace = namespace
        self._job_name = job_name

    async def group_pods_by_workload(self, pods: Collection[PodSummary]) -> list[WorkloadPods]:
        """Group `pods` by the workload at the top of their owner chains. A bare pod is its own workload."""
        pods_by_owner: dict[OwnerReference, list[PodSummary]] = {}
        bare_pods = []
        for pod in sorted(pods, key=lambda pod: (pod.created, pod.name)):
            if pod.owner:
                pods_by_owner.setdefault(pod.owner, []).append(pod)
            else:
                bare_pods.append(pod)
        groups: dict[OwnerReference, _PodGroup] = {}
        workloads = []
        for owner, owned_pods in pods_by_owner.items():
            if chain := await fetch_owner_chain(self._reader, owner):
                group = groups.setdefault(chain[-1], _PodGroup())
                group.uids.update(reference.uid for reference in chain)
                group.pods += owned_pods
            else:
                workloads.append(_build_deleted_workload(owner, owned_pods))
        workloads += [await self._resolve_group(reference, group) for reference, group in groups.items()]
        return workloads + await self._resolve_bare_pods(bare_pods)

    async def fetch_podless_workloads(
        self, candidates: Iterable[OwnerReference], known_uids: Iterable[str]
    ) -> list[WorkloadPods]:
        """Read the workloads that `candidates` lead to, except those whose uid is in `known_uids`."""
        seen_uids = set(known_uids)
        workloads = []
        for candidate in candidates:
            chain = await fetch_owner_chain(self._reader, candidate)
            if not chain:
                continue
            root = chain[-1]
            if root.uid in seen_uids or not (workload := self._parse_cached_workload(root)):
                continue
            seen_uids.add(root.uid)
            samples = self._build_template_samples(workload)
            if samples or candidate.uid:
                uids = frozenset(reference.uid for reference in chain)
                workloads.append(WorkloadPods(reference=root, workload=workload, uids=uids, pods=(), samples=samples))
        return workloads

    async def _resolve_group(self, reference: OwnerReference, group: _PodGroup) -> WorkloadPods:
        samples_by_template = await self._fetch_samples(group.pods)
        samples = [*template_samples for template_samples in samples_by_template.values()]
        samples.sort(key=lambda sample: sample.created)
        workload = self._parse_cached_workload(reference)
        # The pods may have been deleted since they were listed, and the workload still belongs to the job.
        if workload and not samples:
            samples += self._build_template_samples(workload)
        return WorkloadPods(
            reference=reference,
            workload=workload,
            uids=frozenset(group.uids),
            pods=tuple(group.pods),
            samples=tuple(samples),
            is_resolved=all(samples_by_template.values()),
        )

    async def _resolve_bare_pods(self, pods: Sequence[PodSummary]) -> list[WorkloadPods]:
        samples_by_template = await self._fetch_samples(pods)
        workloads = []
        for pod in pods:
            samples = samples_by_template[_get_template_key(pod)]
            workloads.append(
                WorkloadPods(
                    reference=build_reference(kinds.POD, pod.name, pod.uid),
                    workload=None,
                    uids=frozenset({pod.uid}),
                    pods=(pod,),
                    samples=samples,
                    is_resolved=bool(samples),
                )
            )
        return workloads

    def _parse_cached_workload(self, reference: OwnerReference) -> Workload | None:
        kind = find_owner_kind(reference)
        if kind is None or kind == kinds.POD or not (body := self._reader.bodies.get((kind, reference.name))):
            return None
        return parse_stored_workload(kind, body)

    def _build_template_samples(self, workload: Workload) -> tuple[ResolvedPod, ...]:
        _, ordinal = names.split_ordinal(self._job_name)
        group_index = 0 if workload.group_count is None else ordinal or 0
        return tuple(
            ResolvedPod(plan.pod, plan.position, plan.job)
            for plan in plan_first_pods(workload, group_index)
            if plan.position.job.name == self._job_name
        )

    async def _fetch_samples(self, pods: Iterable[PodSummary]) -> dict[_TemplateKey, tuple[ResolvedPod, ...]]:
        """Resolve the oldest and the newest of `pods` for each template key: after a resize, the two differ."""
        pods_by_template: dict[_TemplateKey, list[PodSummary]] = {}
        for pod in pods:
            pods_by_template.setdefault(_get_template_key(pod), []).append(pod)
        samples_by_template = {}
        for template_key, template_pods in pods_by_template.items():
            candidates = [pod for pod in template_pods if pod.is_live] or template_pods[-1:]
            samples = [await self._resolve_pod(pod) for pod in dict.fromkeys((candidates[0], candidates[-1]))]
            samples_by_template[template_key] = tuple(sample for sample in samples if sample)
        return samples_by_template

    async def _resolve_pod(self, summary: PodSummary) -> ResolvedPod | None:
        """Read the pod of `summary`. Return None unless admission would assign it to this job: labels can be forged."""
        try:
            body = await self._reader.get(kinds.POD, summary.name)
            pod = msgspec.json.decode(body, type=Pod) if body else None
            if pod is None or pod.metadata.uid != summary.uid:
                return None
            owner = find_pod_owner(pod.metadata)
            if (owner and owner.uid) != (summary.owner and summary.owner.uid):
                return None  # the pod was just adopted or orphaned, and `summary` is stale
            parsed = parse_pod(pod, self._namespace)
            job_owner = await resolve_owner(parsed.owner_key, self._fetch_owner) if parsed.owner_key else None
            position = parsed.locate_pod(job_owner)
            if position.job.name != self._job_name or position.task.name != summary.task:
                return None
            return ResolvedPod(pod, position, parsed.configure_job(position))
        except Refusal, ObjectUnreadableError, msgspec.ValidationError:
            return None

    async def _fetch_owner(self, key: OwnerKey) -> Owner:
        body = await self._reader.get(key.kind, key.name)
        owner = msgspec.json.decode(body, type=key.target_type) if body else None
        if owner is None or owner.metadata.uid != key.uid:
            raise Refusal(f"the pod's owner, {key.kind.name} {key.name} with uid {key.uid}, does not exist")
        return owner


def _build_deleted_workload(reference: OwnerReference, pods: Iterable[PodSummary]) -> WorkloadPods:
    return WorkloadPods(
        reference=reference,
        workload=None,
        uids=frozenset({reference.uid}),
        pods=tuple(pods),
        samples=(),
        is_resolved=False,
        is_gone=True,
    )
