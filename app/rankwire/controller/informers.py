"""The controller's watches, which update its caches and report the jobs that a change affects."""

import asyncio
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from rankwire.client.api import Cluster, format_label_selector
from rankwire.client.watch import WATCH_TIMEOUT_SECONDS, WatchHandler, list_and_watch
from rankwire.controller.dependencies import DependencyIndex, ObjectDependency
from rankwire.controller.job_key import JobKey
from rankwire.controller.object_index import ObjectIndex
from rankwire.controller.pod_cache import PodCache
from rankwire.controller.status_cache import ConfigMap, StatusCache
from rankwire.controller.timestamps import format_timestamp
from rankwire.kube import kinds, names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import PartialObjectMetadata
from rankwire.status.pods import ADMITTED_LABEL, LivePod, PodSummary, summarize_pod
from rankwire.workloads.registry import ADAPTERS

# The previous controller process may not have reconciled pods created within this interval before startup.
_STARTUP_LOOKBACK = timedelta(seconds=10)


class _Service(PartialObjectMetadata):
    spec: msgspec.Raw = msgspec.Raw()


class Informers:
    """The watches on pods, job objects and workloads, and the caches that they maintain.

    `on_job_change` receives the key of every job that a watch event affects. `on_synced` is called whenever a list
    completes, because events before that list may have been missed.
    """

    def __init__(
        self,
        cluster: Cluster,
        *,
        excluded_namespaces: Collection[str],
        on_job_change: Callable[[JobKey], None],
        on_synced: Callable[[], None],
    ) -> None:
        self.pod_cache = PodCache(on_job_change, on_synced)
        self.status_cache = StatusCache()
        self.object_index = ObjectIndex()
        self.dependency_index = DependencyIndex(on_job_change)
        self._cluster = cluster
        self._excluded_namespaces = excluded_namespaces
        self._on_job_change = on_job_change
        self._on_synced = on_synced

    async def run(self) -> None:
        """Run all watches until cancelled."""
        managed_query = {"labelSelector": format_label_selector(names.MANAGED_LABELS)}
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch_new_pods_until_synced())
            tasks.create_task(self._watch_kind(kinds.POD, {"labelSelector": ADMITTED_LABEL}, self.pod_cache.handler))
            # Services have no label selector, because a job may depend on an unmanaged Service.
            tasks.create_task(self._watch_objects(kinds.SERVICE, {}, _Service))
            tasks.create_task(self._watch_objects(kinds.CONFIG_MAP, managed_query, ConfigMap))
            tasks.create_task(self._watch_objects(kinds.NETWORK_POLICY, managed_query, PartialObjectMetadata))
            for adapter in ADAPTERS:
                if adapter.can_be_terminated:
                    tasks.create_task(self._watch_workloads(adapter.kind))

    async def list_pods(self, key: JobKey) -> list[PodSummary]:
        """Return the pods of the job `key`, from the cache if it is synced and from the API server otherwise."""
        if self.pod_cache.synced.is_set():
            return list(self.pod_cache.get_pods(key))
        summaries: list[PodSummary] = []
        for label in (names.JOB_LABEL, names.EXCLUDED_LABEL):
            query = {"labelSelector": format_label_selector({label: key.name})}
            async for page in self._cluster.list_pages(kinds.POD.build_path(key.namespace), LivePod, query):
                summaries += (summary for pod in page.items or () if (summary := summarize_pod(pod)))
        return summaries

    async def _watch_kind[T](self, kind: Kind, query: dict[str, str], handler: WatchHandler[T]) -> None:
        namespace_terms = (f"metadata.namespace!={namespace}" for namespace in self._excluded_namespaces)
        field_selector = ",".join(filter(None, [query.get("fieldSelector"), *namespace_terms]))
        await list_and_watch(self._cluster, kind.build_path(), query | {"fieldSelector": field_selector}, handler)

    async def _watch_new_pods_until_synced(self) -> None:
        """Report jobs with new pods during the initial pod list, which is slow in a large cluster."""
        min_creation_time = format_timestamp(datetime.now(UTC) - _STARTUP_LOOKBACK)

        def on_pod_event(_event_type: str, pod: PartialObjectMetadata) -> None:
            job_name = (pod.metadata.labels or {}).get(names.JOB_LABEL, "")
            is_new = (pod.metadata.creation_timestamp or "") >= min_creation_time
            if is_new and names.is_object_name(job_name) and not self.pod_cache.synced.is_set():
                self._on_job_change(JobKey(pod.metadata.namespace, job_name))

        # The first watch reports pods created from now on. The second lists the few pods created during startup.
        query = {"labelSelector": names.JOB_LABEL, "fieldSelector": "status.phase=Pending"}
        handlers = (
            WatchHandler(PartialObjectMetadata, on_pod_event, include_existing=False),
            WatchHandler(PartialObjectMetadata, on_pod_event, include_existing=True),
        )
        watch_tasks = [asyncio.create_task(self._watch_kind(kinds.POD, query, handler)) for handler in handlers]
        try:
            await self.pod_cache.synced.wait()
            for key in self.pod_cache.job_keys:
                if any(pod.created >= min_creation_time for pod in self.pod_cache.get_pods(key)):
                    self._on_job_change(key)
            # Delay the cancellation: uvloop logs an error if a connection is cancelled during its TLS handshake.
            await asyncio.sleep(WATCH_TIMEOUT_SECONDS / 2)
        finally:
            for task in watch_tasks:
                task.cancel()

    async def _watch_objects(self, kind: Kind, query: dict[str, str], target_type: type[PartialObjectMetadata]) -> None:
        handler = WatchHandler(
            target_type=target_type,
            on_change=partial(self._on_object_event, kind),
            on_relist=partial(self._clear_kind, kind),
            on_synced=self._on_synced,
        )
        await self._watch_kind(kind, query, handler)

    async def _watch_workloads(self, kind: Kind) -> None:
        handler = WatchHandler(
            target_type=PartialObjectMetadata,
            on_change=self._on_workload_event,
            on_synced=self._on_synced,
            include_existing=False,
        )
        await self._watch_kind(kind, {}, handler)

    def _clear_kind(self, kind: Kind) -> None:
        self.object_index.clear_kind(kind)
        if kind == kinds.CONFIG_MAP:
            self.status_cache.clear()

    def _on_object_event(self, kind: Kind, event_type: str, stored: PartialObjectMetadata) -> None:
        metadata = stored.metadata
        self.object_index.apply_event(kind, event_type, metadata)
        # No policy depends on a job's progress.
        is_progress_only = isinstance(stored, ConfigMap) and self.status_cache.apply_event(event_type, stored)
        if event_type == "LISTED" or is_progress_only:
            return
        content_hash = None
        if isinstance(stored, _Service) and event_type != "DELETED":
            # Every job in a shared subdomain adds an owner to the Service, which must not requeue the other jobs.
            content_hash = hash((bytes(stored.spec), bool(metadata.owner_references)))
        self.dependency_index.notify_change(ObjectDependency(metadata.namespace, kind, metadata.name), content_hash)

    def _on_workload_event(self, _event_type: str, workload: PartialObjectMetadata) -> None:
        self.dependency_index.notify_change(workload.metadata.uid)
