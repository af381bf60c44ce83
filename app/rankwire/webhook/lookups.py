"""Best-effort API reads. No review requires their results, so any read may be skipped."""

import asyncio
from collections import Counter

from rankwire.client.api import ApiError, Cluster
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json

_READ_TIMEOUT_SECONDS = 1
_MAX_CONCURRENT_READS = 16


class ObjectLookup:
    """A reader with concurrency limits, so that no namespace can overload the API server or starve the others."""

    def __init__(self, cluster: Cluster | None, max_concurrent_reads: int = _MAX_CONCURRENT_READS) -> None:
        self._max_reads = max_concurrent_reads
        self._max_reads_per_namespace = max_concurrent_reads // 4
        self._cluster = cluster
        self._in_flight_by_namespace: Counter[str] = Counter()

    async def fetch_object(self, kind: Kind, namespace: str, name: str) -> Json | None:
        """Fetch `kind` `namespace`/`name`. Return None if it is absent, the read fails or a limit is reached."""
        is_at_limit = (
            self._in_flight_by_namespace.total() >= self._max_reads
            or self._in_flight_by_namespace[namespace] >= self._max_reads_per_namespace
        )
        if self._cluster is None or is_at_limit:
            return None
        path = kind.build_path(namespace, name)
        self._in_flight_by_namespace[namespace] += 1
        try:
            async with asyncio.timeout(_READ_TIMEOUT_SECONDS):
                return await self._cluster.get(path, Json)
        except ApiError, TimeoutError:
            return None
        finally:
            self._in_flight_by_namespace -= Counter([namespace])  # `-=` also removes a key whose count reaches 0
