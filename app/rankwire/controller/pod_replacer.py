"""The API requests that apply `ReplacePods`, and the limit on their rate."""

import time
from collections.abc import Callable

from cachetools import LRUCache
from msgspec import field

from rankwire.client.api import CONFLICT, NOT_FOUND, ApiError, Cluster
from rankwire.controller.actions import RecordWarning, ReplacePods
from rankwire.controller.events import EventRecorder
from rankwire.controller.job_key import JobKey
from rankwire.controller.node_leases import NodeLeases
from rankwire.controller.writer import Writer
from rankwire.kube import kinds
from rankwire.kube.pod import KubeStruct
from rankwire.status.replacements import Replacement
from rankwire.workloads.batch_job import TRACKING_FINALIZER

BURST_POD_COUNT = 32
SECONDS_PER_POD = 1
_MAX_LIMITED_SCOPES = 10_000


class _PodMetadata(KubeStruct):
    uid: str = ""
    resource_version: str = ""
    finalizers: list[str] = []


class _PodState(KubeStruct):
    phase: str = ""


class _Pod(KubeStruct):
    metadata: _PodMetadata
    status: _PodState = field(default_factory=_PodState)


class DeletionLimiter:
    """A rate limit per scope: a burst of `BURST_POD_COUNT` pods, then one pod every `SECONDS_PER_POD`."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # Maps each scope to the time at which its whole burst is available again.
        self._refill_times: LRUCache[str, float] = LRUCache(_MAX_LIMITED_SCOPES)

    def try_acquire(self, scope: str, pod_count: int) -> bool:
        """Charge `pod_count` pods to `scope` if one is available. The excess delays later calls."""
        now = self._clock()
        refill_time = max(now, self._refill_times.get(scope, now))
        if refill_time - now > (BURST_POD_COUNT - 1) * SECONDS_PER_POD:
            return False
        self._refill_times[scope] = refill_time + pod_count * SECONDS_PER_POD
        return True

    def release(self, scope: str, pod_count: int) -> None:
        """Undo a successful `try_acquire` of `pod_count` pods in `scope`."""
        self._refill_times[scope] = self._refill_times.get(scope, 0) - pod_count * SECONDS_PER_POD


class PodReplacer:
    """Applies the `ReplacePods` actions of all jobs. Every request has a precondition, so two controllers are safe."""

    def __init__(self, cluster: Cluster, event_recorder: EventRecorder, node_leases: NodeLeases) -> None:
        self._cluster = cluster
        self._event_recorder = event_recorder
        self._node_leases = node_leases
        self._limiter = DeletionLimiter()

    async def replace_pods(self, job: JobKey, action: ReplacePods) -> bool:
        """Store the decision of `action`, then delete its pods. Return False if the action must be retried later."""
        if not action.is_stored and not await self._store_decision(job, action):
            return False
        for replacement in action.replacements:
            if await self._delete_pod(job, replacement):
                warning = RecordWarning("PodReplaced", replacement.message, action.event_targets)
                await self._event_recorder.record_warning(job, warning, replacement.pod_uid)
        return True

    async def _store_decision(self, job: JobKey, action: ReplacePods) -> bool:
        """Apply `action.status_write`, unless the rate limit is reached or a node has renewed its Lease."""
        lost_nodes = {replacement.node for replacement in action.replacements if replacement.is_node_lost}
        # Lost nodes share one limit. Requests come from users' pods, which must not delay other namespaces.
        scope = "" if lost_nodes else job.namespace
        if not self._limiter.try_acquire(scope, len(action.replacements)):
            return False
        is_stored = False
        try:
            for node in lost_nodes:
                if not await self._node_leases.confirm_stale(self._cluster, node):
                    return False
            # A pod that loses its finalizer and then cannot be deleted would never count as succeeded.
            for replacement in action.replacements:
                path = kinds.POD.build_path(job.namespace, replacement.pod)
                await self._cluster.delete(path, replacement.pod_uid, dry_run=True)
            if action.status_write:
                await Writer(self._cluster, job).apply_action(action.status_write)
            is_stored = True
        finally:
            if not is_stored:
                self._limiter.release(scope, len(action.replacements))
        return True

    async def _delete_pod(self, job: JobKey, replacement: Replacement) -> bool:
        """Delete the pod of `replacement`, so that its Job counts no failure. Return False if nothing was deleted."""
        path = kinds.POD.build_path(job.namespace, replacement.pod)
        pod = await self._cluster.get(path, _Pod)
        if pod is None or pod.metadata.uid != replacement.pod_uid or pod.status.phase in ("Succeeded", "Failed"):
            return False
        # The finalizer goes first: under `podReplacementPolicy: TerminatingOrFailed`, a terminating pod has failed.
        if TRACKING_FINALIZER in pod.metadata.finalizers:
            finalizers = [name for name in pod.metadata.finalizers if name != TRACKING_FINALIZER]
            metadata = {"resourceVersion": pod.metadata.resource_version, "finalizers": finalizers}
            await self._cluster.patch(path, {"metadata": metadata})
        try:
            await self._cluster.delete(path, replacement.pod_uid, force=replacement.is_node_lost)
        except ApiError as error:
            if error.status not in (NOT_FOUND, CONFLICT):  # otherwise the pod is already gone
                raise
        return True
