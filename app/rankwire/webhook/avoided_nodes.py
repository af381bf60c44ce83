"""Best-effort reads of the nodes that a job's new pods should avoid. A failed read yields no nodes."""

import asyncio
from datetime import UTC, datetime

from cachetools import TTLCache

from rankwire.client.api import Cluster
from rankwire.kube import kinds
from rankwire.kube.names import is_dns_label, is_object_name
from rankwire.mutation.node_affinity import NodeAvoidance
from rankwire.status.replacements import list_avoided_nodes, list_excluded_nodes
from rankwire.status.stored import STATUS_NAME_SUFFIX, parse_replacements
from rankwire.webhook.lookups import ObjectLookup

# The loss of one rack can replace pods of many jobs in one namespace at once.
_MAX_CONCURRENT_READS = 64
ABSENCE_TTL_SECONDS = 1
_MAX_ABSENT_JOBS = 1024

type _JobKey = tuple[str, str]  # the namespace and the job's name


class AvoidedNodeReader:
    """A reader of `<job>-status`. Concurrent reviews of one job share a read.

    An existing ConfigMap is never cached, because a pod can be recreated milliseconds after its node is recorded.
    """

    def __init__(self, cluster: Cluster | None) -> None:
        self._lookup = ObjectLookup(cluster, max_concurrent_reads=_MAX_CONCURRENT_READS)
        self._in_flight: dict[_JobKey, asyncio.Task[NodeAvoidance]] = {}
        # Jobs whose ConfigMap was absent or unreadable, so that the pods of a starting job do not each wait for a read.
        self._absent_jobs: TTLCache[_JobKey, None] = TTLCache(_MAX_ABSENT_JOBS, ABSENCE_TTL_SECONDS)

    async def fetch_avoidance(self, namespace: str, job_name: str) -> NodeAvoidance:
        """Fetch the nodes that a pod of job `job_name` in `namespace` should avoid now."""
        key = (namespace, job_name)
        if key in self._absent_jobs or not is_dns_label(namespace):
            return NodeAvoidance()
        if key not in self._in_flight:
            self._in_flight[key] = asyncio.create_task(self._read_config_map(key))
        return await asyncio.shield(self._in_flight[key])

    async def _read_config_map(self, key: _JobKey) -> NodeAvoidance:
        namespace, job_name = key
        try:
            config_map = await self._lookup.fetch_object(kinds.CONFIG_MAP, namespace, job_name + STATUS_NAME_SUFFIX)
        finally:
            del self._in_flight[key]
        if config_map is None:
            self._absent_jobs[key] = None
            return NodeAvoidance()
        now = datetime.now(UTC)
        try:
            replacements = parse_replacements(config_map.get("data") or {})
            valid_replacements = [entry for entry in replacements if _is_node_name(entry.node)]
            return NodeAvoidance(
                list_avoided_nodes(valid_replacements, now), list_excluded_nodes(valid_replacements, now)
            )
        except TypeError, RecursionError:  # an edited value, such as a timestamp without a time zone
            return NodeAvoidance()


def _is_node_name(name: str) -> bool:
    """Return whether `name` is a DNS subdomain. The API server rejects a pod whose affinity has any other name."""
    return bool(is_object_name(name)) and all(map(is_dns_label, name.split(".")))
