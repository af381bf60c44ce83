"""The cache of the jobs' stored statuses that the ConfigMap watch maintains."""

import copy
import sys
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from cachetools import LRUCache

from rankwire.controller.job_key import JobKey
from rankwire.kube.pod import PartialObjectMetadata
from rankwire.status.stored import STATUS_NAME_SUFFIX, SUPERVISOR_KEY, parse_supervisor_status
from rankwire.supervisor.status import RestartHistory, SupervisorStatus

_MAX_CACHED_BYTES = 16 * 1024 * 1024


class ConfigMap(PartialObjectMetadata):
    """A ConfigMap with its `data`."""

    data: dict[str, str] | None = None


class EncodedStatus(NamedTuple):
    """A job's complete status, and the resourceVersion of the ConfigMap that has it."""

    text: str
    resource_version: str


class _Entry(NamedTuple):
    summary: SupervisorStatus
    state_hash: int  # of the ConfigMap without the status's progress


def remove_progress(status: SupervisorStatus) -> SupervisorStatus:
    """Return `status` without the fields that a periodic report of progress changes."""
    return copy.replace(status, progress=None, sequence=0)


class StatusCache:
    """A bounded summary of every job's stored status, and the complete status of the most recently changed jobs."""

    def __init__(self) -> None:
        self._entries: dict[JobKey, _Entry] = {}
        self._encoded_statuses: LRUCache[JobKey, EncodedStatus] = LRUCache(
            _MAX_CACHED_BYTES, lambda status: sys.getsizeof(status.text)
        )

    def list_summaries(self) -> Sequence[tuple[JobKey, SupervisorStatus]]:
        """Return the fields of each job's status that the metrics need. Any thread may call this method."""
        return [(key, entry.summary) for key, entry in self._entries.copy().items()]

    def get_encoded_status(self, key: JobKey) -> EncodedStatus | None:
        return self._encoded_statuses.get(key)

    def clear(self) -> None:
        self._entries = {}
        self._encoded_statuses.clear()

    def apply_event(self, event_type: str, config_map: ConfigMap) -> bool:
        """Update the cache from the managed `config_map`. Return whether only a job's progress has changed."""
        metadata = config_map.metadata
        if not metadata.name.endswith(STATUS_NAME_SUFFIX):
            return False
        key = JobKey(metadata.namespace, metadata.name.removesuffix(STATUS_NAME_SUFFIX))
        data = config_map.data or {}
        is_owned = event_type != "DELETED" and metadata.owner_references and not metadata.deletion_timestamp
        status = parse_supervisor_status(data) if is_owned else None
        if status is None:
            self._entries.pop(key, None)
            self._encoded_statuses.pop(key, None)
            return False
        other_content = (copy.replace(metadata, resource_version=""), data | {SUPERVISOR_KEY: ""})
        state_hash = hash((msgspec.json.encode(other_content), remove_progress(status)))
        previous = self._entries.get(key)
        self._entries[key] = _Entry(_summarize_status(status), state_hash)
        self._encoded_statuses[key] = EncodedStatus(data[SUPERVISOR_KEY], metadata.resource_version)
        return previous is not None and previous.state_hash == state_hash


def _summarize_status(status: SupervisorStatus) -> SupervisorStatus:
    """Omit the failures' log lines and the other lists, so that the cache's size depends only on the job count."""
    return SupervisorStatus(
        version=status.version,
        pod=status.pod,
        phase=status.phase,
        role=status.role,
        history=RestartHistory(cause_counts=status.history.cause_counts),
        lost_pods=tuple(lost for lost in status.lost_pods if lost.rank == 0)[:1],
        progress=status.progress,
        stall=status.stall and copy.replace(status.stall, ranks=()),
    )
