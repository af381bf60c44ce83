"""The recording and deduplication of Warning Events on workloads."""

import hashlib
import logging
import time
from datetime import UTC, datetime

import msgspec
from cachetools import TTLCache

from rankwire.client.api import CONFLICT, ApiError, Cluster
from rankwire.controller.actions import RecordWarning
from rankwire.controller.job_key import JobKey
from rankwire.controller.timestamps import format_timestamp
from rankwire.kube import kinds
from rankwire.log import build_log_fields

logger = logging.getLogger(__name__)

# The API server retains Events for one hour, so a warning that still applies is repeated before it expires.
_REPEAT_INTERVAL_SECONDS = 1800
_MAX_CACHED_DIGESTS = 50_000
_MAX_TARGETS = 8
MAX_MESSAGE_LENGTH = 1024


class EventRecorder:
    """A recorder that creates at most one Event per warning, workload and `_REPEAT_INTERVAL_SECONDS`.

    Event names are deterministic, so deduplication also works across restarts and between two controller processes.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._recorded_digests: TTLCache[str, None] = TTLCache(_MAX_CACHED_DIGESTS, _REPEAT_INTERVAL_SECONDS)

    async def record_warning(self, job: JobKey, warning: RecordWarning, deduplication_key: str = "") -> None:
        """Create an Event on the targets of `warning`. Deduplicate by `deduplication_key` if set, else by message."""
        interval_index = int(time.time() // _REPEAT_INTERVAL_SECONDS)
        message = warning.message[:MAX_MESSAGE_LENGTH]
        for target in warning.targets[:_MAX_TARGETS]:
            identity = f"{target.uid} {warning.reason} {deduplication_key or message}"
            digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
            if digest in self._recorded_digests:
                continue
            now = format_timestamp(datetime.now(UTC))
            event = {
                "metadata": {"name": f"{job.name}.{digest}{interval_index:x}"},
                "involvedObject": {**msgspec.to_builtins(target), "namespace": job.namespace},
                "type": "Warning",
                "reason": warning.reason,
                "message": message,
                "source": {"component": "rankwire"},
                "firstTimestamp": now,
                "lastTimestamp": now,
                "count": 1,
            }
            try:
                await self._cluster.create(kinds.EVENT.build_path(job.namespace), event)
            except ApiError as error:
                if error.status != CONFLICT:
                    raise
            self._recorded_digests[digest] = None
            log_fields = build_log_fields(namespace=job.namespace, job=job.name, reason=warning.reason)
            logger.warning(message, extra=log_fields)
