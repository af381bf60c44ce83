"""The detection of nodes whose kubelet has stopped renewing its Lease."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import field

from rankwire.client.api import Cluster
from rankwire.client.watch import WatchHandler, list_and_watch
from rankwire.kube import kinds
from rankwire.kube.pod import KubeStruct

logger = logging.getLogger(__name__)

_LEASE_NAMESPACE = "kube-node-lease"
# A kubelet renews its Lease every 10 s.
STALE_SECONDS = 15
# After an outage, a kubelet needs up to 10 s to detect a dead connection and 7 s of backoff before it renews.
OUTAGE_HOLD_SECONDS = 30
# A node that has been stale for longer is no longer evidence of a current outage.
RECENT_FAILURE_SECONDS = 600
_CHECK_INTERVAL_SECONDS = 0.5


class _LeaseMetadata(KubeStruct):
    name: str = ""


class _LeaseSpec(KubeStruct):
    renew_time: str | None = None


class Lease(KubeStruct):
    """A node's Lease, which has the node's name."""

    metadata: _LeaseMetadata = field(default_factory=_LeaseMetadata)
    spec: _LeaseSpec = field(default_factory=_LeaseSpec)


@dataclass(slots=True)
class _Renewal:
    renew_time: str | None  # from the node's clock, so it is only tested for equality
    observed_time: float
    is_deleted: bool = False


class NodeLeases:
    """The set of nodes with a stale Lease, measured on `clock`. `on_change` receives the nodes that join or leave it.

    The set is empty during an outage and for `OUTAGE_HOLD_SECONDS` after it. An outage is a failure of the watch, or a
    majority of stale Leases. The start of this process counts as one, because the time before it is unknown.
    """

    def __init__(
        self, on_change: Callable[[frozenset[str]], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.stale_nodes: frozenset[str] = frozenset()
        self.handler = WatchHandler(
            Lease,
            self._apply_event,
            on_relist=self._begin_list,
            on_synced=self._record_outage,
            on_error=self._record_outage,
        )
        self._on_change = on_change
        self._clock = clock
        self._renewals: dict[str, _Renewal] = {}
        self._outage_time = clock()
        self._is_majority_stale = False

    async def run(self, cluster: Cluster) -> None:
        """Watch the Leases and update `stale_nodes` until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(list_and_watch(cluster, kinds.LEASE.build_path(_LEASE_NAMESPACE), {}, self.handler))
            while True:
                await asyncio.sleep(_CHECK_INTERVAL_SECONDS)
                self.update_stale_nodes()

    def update_stale_nodes(self) -> None:
        """Recompute `stale_nodes`, and call `on_change` if the result differs."""
        now = self._clock()
        overdue = {node: entry for node, entry in self._renewals.items() if now - entry.observed_time > STALE_SECONDS}
        old_nodes = {node for node, entry in overdue.items() if now - entry.observed_time > RECENT_FAILURE_SECONDS}
        # A deleted Lease is no evidence of an outage, because an autoscaler may remove most nodes at once.
        failed_count = sum(not entry.is_deleted and node not in old_nodes for node, entry in overdue.items())
        is_majority_stale = failed_count > len(self._renewals) - len(overdue)
        if is_majority_stale:
            self._outage_time = now
            if not self._is_majority_stale:
                logger.warning(f"the Leases of most nodes ({failed_count}) are stale; lost pods are not replaced")
        self._is_majority_stale = is_majority_stale
        for node in old_nodes:
            if overdue[node].is_deleted:
                del self._renewals[node], overdue[node]
        self._set_stale_nodes(frozenset(overdue if now - self._outage_time > OUTAGE_HOLD_SECONDS else ()))

    async def confirm_stale(self, cluster: Cluster, node: str) -> bool:
        """Return whether `node` is still stale after a consistent read of its Lease, because a watch can lag."""
        if lease := await cluster.get(kinds.LEASE.build_path(_LEASE_NAMESPACE, node), Lease):
            self._apply_event("MODIFIED", lease)
        self.update_stale_nodes()
        return node in self.stale_nodes

    def _set_stale_nodes(self, nodes: frozenset[str]) -> None:
        if changed_nodes := nodes ^ self.stale_nodes:
            self.stale_nodes = nodes
            self._on_change(changed_nodes)

    def _record_outage(self) -> None:
        self._outage_time = self._clock()
        self._set_stale_nodes(frozenset())

    def _begin_list(self) -> None:
        """Mark every Lease as deleted until the list shows it."""
        self._record_outage()
        for renewal in self._renewals.values():
            renewal.is_deleted = True

    def _apply_event(self, event_type: str, lease: Lease) -> None:
        renewal = self._renewals.get(lease.metadata.name)
        if renewal is None or renewal.renew_time != lease.spec.renew_time:
            renewal = _Renewal(lease.spec.renew_time, self._clock())
            self._renewals[lease.metadata.name] = renewal
        renewal.is_deleted = event_type == "DELETED"
