"""A namespace's workloads and pods, listed once, from which the commands build snapshots."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec

from rankwire.client.api import FORBIDDEN, NOT_FOUND, ApiError, Cluster, format_label_selector
from rankwire.kube import kinds, names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Metadata, OwnerReference, PartialObjectMetadata
from rankwire.reporting.stored_owner import StoredOwner
from rankwire.status.owners import ObjectUnreadableError
from rankwire.status.pods import ADMITTED_LABEL, LivePod, PodSummary, summarize_pod
from rankwire.status.snapshot import JobSnapshot, ObjectKey
from rankwire.status.snapshot_builder import build_snapshot
from rankwire.status.stored import STATUS_NAME_SUFFIX
from rankwire.workloads.registry import OWNER_KINDS

_LISTED_KINDS = tuple(kind for kind in OWNER_KINDS.values() if kind != kinds.POD)
# A label selector is part of the URL, whose length is limited.
_MAX_JOBS_PER_SELECTOR = 32


class _OwnerListing(NamedTuple):
    """The result of listing every kind in `_LISTED_KINDS`."""

    owners: list[StoredOwner]
    complete_kinds: set[Kind]  # the kinds of which `owners` has every object
    forbidden_resources: set[str]


class _PodBody(NamedTuple):
    """A pod's complete JSON. Instances sort by age."""

    created: str
    name: str
    body: bytes


class Inventory:
    """The listed objects of one namespace. As an `ObjectReader`, requests only objects that were not listed."""

    def __init__(self, cluster: Cluster, namespace: str, *, include_resources: bool = True) -> None:
        """Create an empty inventory. Without `include_resources`, snapshots omit Services and other job resources."""
        self.cluster = cluster
        self.namespace = namespace
        self.owners: dict[ObjectKey, StoredOwner] = {}
        self.pods_by_job: defaultdict[str, dict[str, PodSummary]] = defaultdict(dict)  # by job name, then by uid
        self.stored_pods: dict[str, LivePod] = {}  # by uid
        self.unreadable_resources: set[str] = set()
        self._include_resources = include_resources
        self._complete_kinds: set[Kind] = set()
        self._fetched_bodies: dict[ObjectKey, bytes | None] = {}
        # A snapshot needs the complete JSON of only the oldest and the newest pod of each task.
        self._sample_bodies: dict[object, _PodBody] = {}

    @staticmethod
    async def list_by_namespace(cluster: Cluster, namespace: str | None) -> list[Inventory]:
        """List all workloads and admitted pods in `namespace` (None for all), as one inventory per namespace."""
        listing = await _list_owners(cluster, namespace)
        inventories: dict[str, Inventory] = {}

        def get_inventory(name: str) -> Inventory:
            if name not in inventories:
                inventory = Inventory(cluster, name, include_resources=False)
                inventory._complete_kinds = listing.complete_kinds
                inventory.unreadable_resources = set(listing.forbidden_resources)
                inventories[name] = inventory
            return inventories[name]

        for owner in listing.owners:
            get_inventory(owner.namespace).owners[owner.kind, owner.reference.name] = owner
        async for body in _list_pod_bodies(cluster, namespace, ADMITTED_LABEL):
            pod = msgspec.json.decode(body, type=LivePod)
            get_inventory(pod.metadata.namespace)._add_pod(pod, body)
        try:
            async for metadata, status_body in _list_status_config_maps(cluster, namespace):
                if inventory := inventories.get(metadata.namespace):
                    inventory._fetched_bodies[kinds.CONFIG_MAP, metadata.name] = status_body
        except ApiError as error:
            if error.status != FORBIDDEN:
                raise
            for inventory in inventories.values():
                inventory.unreadable_resources.add(kinds.CONFIG_MAP.plural)
        return [inventories[name] for name in sorted(inventories)]

    async def load_owners(self) -> None:
        """List the namespace's workloads and intermediate owners into `owners`."""
        listing = await _list_owners(self.cluster, self.namespace)
        self.owners = {(owner.kind, owner.reference.name): owner for owner in listing.owners}
        self.unreadable_resources = listing.forbidden_resources
        self._complete_kinds = listing.complete_kinds

    async def load_pods(self, job_names: Sequence[str]) -> None:
        """List the pods of `job_names` into `pods_by_job`, including pods that are excluded from those jobs."""
        if len(job_names) > _MAX_JOBS_PER_SELECTOR:
            selectors = [ADMITTED_LABEL]
        else:
            selectors = [f"{label} in ({','.join(job_names)})" for label in (names.JOB_LABEL, names.EXCLUDED_LABEL)]
        for selector in selectors:
            async for body in _list_pod_bodies(self.cluster, self.namespace, selector):
                self._add_pod(msgspec.json.decode(body, type=LivePod), body)

    def _add_pod(self, pod: LivePod, body: msgspec.Raw) -> None:
        """Store `pod` and its summary, and keep the JSON `body` if `pod` is the oldest or newest of its task."""
        if (summary := summarize_pod(pod)) is None:
            return
        # Only `summarize_pod` reads these two fields, so release their memory.
        pod.spec.containers = []
        pod.spec.volumes = []
        self.pods_by_job[summary.job][summary.uid] = summary
        self.stored_pods[summary.uid] = pod
        pod_body = _PodBody(summary.created, summary.name, bytes(body))
        for select in (min, max):
            key = (summary.job, summary.task, summary.owner, summary.is_live, select)
            self._sample_bodies[key] = select(pod_body, self._sample_bodies.get(key, pod_body))

    @cached_property
    def workloads_by_job(self) -> Mapping[str, list[OwnerReference]]:
        """The workloads that create pods for each job, by job name."""
        workloads = defaultdict(list)
        for owner in self.owners.values():
            for job_name in owner.job_names:
                workloads[job_name].append(owner.reference)
        return dict(workloads)

    @property
    def job_names(self) -> list[str]:
        """The sorted names of the jobs that have a listed workload or pod."""
        return sorted({*self.workloads_by_job, *self.pods_by_job})

    @cached_property
    def _children_by_uid(self) -> Mapping[str, list[StoredOwner]]:
        children = defaultdict(list)
        for owner in self.owners.values():
            if owner.controller:
                children[owner.controller.uid].append(owner)
        return dict(children)

    def get_children(self, uid: str) -> list[StoredOwner]:
        """Return the objects, other than pods, whose controller has `uid`."""
        return self._children_by_uid.get(uid, [])

    def collect_descendant_uids(self, uids: Iterable[str]) -> set[str]:
        """Return `uids` together with the uids of the intermediate owners below those objects."""
        visited_uids: set[str] = set()
        pending_uids = list(uids)
        while pending_uids:
            if (uid := pending_uids.pop()) not in visited_uids:
                visited_uids.add(uid)
                pending_uids += [child.reference.uid for child in self.get_children(uid) if child.is_intermediate]
        return visited_uids

    async def build_job_snapshot(self, job_name: str, extra_workloads: Iterable[OwnerReference] = ()) -> JobSnapshot:
        """Build the snapshot of `job_name` from the loaded pods. Include `extra_workloads` even without pods."""
        self._fetched_bodies |= {(kinds.POD, pod.name): pod.body for pod in self._sample_bodies.values()}
        self._sample_bodies.clear()
        return await build_snapshot(
            reader=self,
            namespace=self.namespace,
            name=job_name,
            pods=self.pods_by_job.get(job_name, {}).values(),
            workloads=[*self.workloads_by_job.get(job_name, ()), *extra_workloads],
        )

    async def get(self, kind: Kind, name: str) -> bytes | None:
        if kind in self._complete_kinds:
            return owner.body if (owner := self.owners.get((kind, name))) else None
        if (kind, name) not in self._fetched_bodies:
            if not self._include_resources and kind not in OWNER_KINDS.values():
                raise ObjectUnreadableError
            try:
                self._fetched_bodies[kind, name] = await self.cluster.get_json(kind.build_path(self.namespace, name))
            except ApiError as error:
                if error.status != FORBIDDEN:
                    raise
                self.unreadable_resources.add(kind.plural)
                raise ObjectUnreadableError from None
        return self._fetched_bodies[kind, name]


async def _list_pod_bodies(cluster: Cluster, namespace: str | None, selector: str) -> AsyncIterator[msgspec.Raw]:
    async for page in cluster.list_pages(kinds.POD.build_path(namespace), msgspec.Raw, {"labelSelector": selector}):
        for body in page.items or ():
            yield body


async def _list_status_config_maps(cluster: Cluster, namespace: str | None) -> AsyncIterator[tuple[Metadata, bytes]]:
    query = {"labelSelector": format_label_selector(names.MANAGED_LABELS)}
    async for page in cluster.list_pages(kinds.CONFIG_MAP.build_path(namespace), msgspec.Raw, query):
        for body in page.items or ():
            metadata = msgspec.json.decode(body, type=PartialObjectMetadata).metadata
            if metadata.name.endswith(STATUS_NAME_SUFFIX):
                yield metadata, bytes(body)


async def _list_owners(cluster: Cluster, namespace: str | None) -> _OwnerListing:
    """List every kind in `_LISTED_KINDS` concurrently, in `namespace` or, if that is None, in all namespaces."""
    listing = _OwnerListing(owners=[], complete_kinds=set(_LISTED_KINDS), forbidden_resources=set())

    async def list_kind(kind: Kind) -> None:
        try:
            async for page in cluster.list_pages(kind.build_path(namespace), msgspec.Raw, {}):
                listing.owners.extend(StoredOwner(kind, bytes(body)) for body in page.items or ())
        except ApiError as error:
            if error.status not in (FORBIDDEN, NOT_FOUND):
                raise
            if error.status == FORBIDDEN:
                listing.complete_kinds.remove(kind)
                # The API server also answers 403 for a custom kind that is not installed, so report only built-in ones.
                if "." not in kinds.get_api_group(kind.api_version):
                    listing.forbidden_resources.add(kind.plural)

    await asyncio.gather(*map(list_kind, _LISTED_KINDS))
    return listing
