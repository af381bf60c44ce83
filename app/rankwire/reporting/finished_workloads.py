"""Watches a job's workloads, so that `wait` sees the outcome of one that is deleted as soon as it finishes."""

import asyncio
import contextlib
from collections.abc import Iterable

import msgspec

from rankwire.client.api import ApiError, Cluster
from rankwire.client.watch import WATCH_TIMEOUT_SECONDS
from rankwire.kube.kinds import Kind
from rankwire.reporting.stored_owner import StoredOwner
from rankwire.status.owners import parse_stored_workload
from rankwire.status.snapshot import JobSnapshot

_MAX_WATCH_COUNT = 32
_RETRY_INTERVAL_SECONDS = 1
_CACHED_VERSION = "0"


class _WatchEvent(msgspec.Struct):
    type: str
    object: msgspec.Raw


class FinishedWorkloads:
    """The last state of each watched workload in which it had finished and was not yet being deleted."""

    def __init__(self, cluster: Cluster) -> None:
        self.owners: dict[str, StoredOwner] = {}  # by uid
        self._cluster = cluster
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by uid

    def start_watches(self, snapshots: Iterable[JobSnapshot]) -> None:
        """Watch each workload in `snapshots` that can finish and is not yet watched."""
        for snapshot in snapshots:
            for member in snapshot.workloads:
                uid = member.reference.uid
                can_finish = member.can_be_terminated or member.decides_outcome
                if member.workload and can_finish and uid not in self._tasks and len(self._tasks) < _MAX_WATCH_COUNT:
                    watch = self._watch_workload(member.workload.kind, snapshot.namespace, member.reference.name, uid)
                    self._tasks[uid] = asyncio.create_task(watch)

    async def aclose(self) -> None:
        """Stop all watches."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _watch_workload(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        query = {"watch": "1", "fieldSelector": f"metadata.name={name}", "timeoutSeconds": str(WATCH_TIMEOUT_SECONDS)}
        # Without a version, the API server waits for its cache to catch up with etcd, and may time out instead.
        query["resourceVersion"] = _CACHED_VERSION
        while True:
            with contextlib.suppress(ApiError, msgspec.DecodeError):
                lines = self._cluster.stream_lines(kind.build_path(namespace), query, 2 * WATCH_TIMEOUT_SECONDS)
                async for line in lines:
                    event = msgspec.json.decode(line, type=_WatchEvent)
                    if event.type == "ERROR":
                        raise ApiError(0, "the watch has expired")
                    workload = parse_stored_workload(kind, bytes(event.object))
                    if workload and workload.metadata.uid == uid:
                        query["resourceVersion"] = workload.metadata.resource_version
                        if workload.state.is_finished and not workload.metadata.deletion_timestamp:
                            self.owners[uid] = StoredOwner(kind, bytes(event.object))
                continue  # resume from `resourceVersion`, so that no change is missed
            query["resourceVersion"] = _CACHED_VERSION
            await asyncio.sleep(_RETRY_INTERVAL_SECONDS)
