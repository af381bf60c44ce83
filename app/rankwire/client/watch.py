"""A list-and-watch loop that recovers from errors, expired resource versions and stalled streams."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec
from msgspec import field

from rankwire.client.api import ApiError, Cluster, Status
from rankwire.kube.pod import KubeStruct, PartialObjectMetadata
from rankwire.log import build_log_fields

logger = logging.getLogger(__name__)

# The `timeoutSeconds` of each watch. A stream that stays open for longer without data is a dead connection.
WATCH_TIMEOUT_SECONDS = 30
_READ_TIMEOUT_MARGIN_SECONDS = 10
_MIN_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 8


class _VersionMetadata(KubeStruct):
    resource_version: str = ""


class _VersionedObject(KubeStruct):
    metadata: _VersionMetadata = field(default_factory=_VersionMetadata)


class _WatchEvent(KubeStruct):
    type: str
    object: msgspec.Raw


@dataclass(frozen=True)
class WatchHandler[T]:
    """The callbacks of a watch, and the type to decode the collection's objects as."""

    target_type: type[T]
    # Called with `LISTED`, `ADDED`, `MODIFIED` or `DELETED`, and the object.
    on_change: Callable[[str, T], None]
    # Called before and after each list: once at startup, and again whenever events have been missed.
    on_relist: Callable[[], None] = lambda: None
    on_synced: Callable[[], None] = lambda: None
    # Called after each failed list or watch request.
    on_error: Callable[[], None] = lambda: None
    include_existing: bool = True

    @property
    def is_metadata_only(self) -> bool:
        return self.target_type is PartialObjectMetadata


async def list_and_watch[T](cluster: Cluster, path: str, query: Mapping[str, str], handler: WatchHandler[T]) -> None:
    """Pass every change to the objects at `path` that match `query` to `handler`, until cancelled."""
    resource_version = ""
    backoff = _MIN_BACKOFF_SECONDS
    decoder = msgspec.json.Decoder(handler.target_type)
    while True:
        start_time = time.monotonic()
        try:
            resource_version = resource_version or await _list_objects(cluster, path, query, handler=handler)
            async for line in cluster.stream_lines(
                path,
                _build_watch_query(query, resource_version),
                read_timeout=WATCH_TIMEOUT_SECONDS + _READ_TIMEOUT_MARGIN_SECONDS,
                metadata_only=handler.is_metadata_only,
            ):
                event = msgspec.json.decode(line, type=_WatchEvent)
                if event.type == "ERROR":
                    status = msgspec.json.decode(event.object, type=Status)
                    raise ApiError.from_status(status.code, status)
                resource_version = msgspec.json.decode(event.object, type=_VersionedObject).metadata.resource_version
                if event.type != "BOOKMARK":
                    handler.on_change(event.type, decoder.decode(event.object))
        except (ApiError, msgspec.DecodeError) as error:
            logger.warning("a watch failed", extra=build_log_fields(path=path, error=str(error)))
            handler.on_error()
            if isinstance(error, ApiError) and error.is_resource_version_unavailable:
                resource_version = ""
        if time.monotonic() - start_time > WATCH_TIMEOUT_SECONDS / 2:
            backoff = _MIN_BACKOFF_SECONDS
        else:
            await asyncio.sleep(backoff * random.uniform(0.5, 1))
            backoff = min(2 * backoff, _MAX_BACKOFF_SECONDS)


def _build_watch_query(query: Mapping[str, str], resource_version: str) -> dict[str, str]:
    return {
        "watch": "1",
        **query,
        "resourceVersion": resource_version,
        "allowWatchBookmarks": "true",
        "timeoutSeconds": str(WATCH_TIMEOUT_SECONDS),
    }


async def _list_objects[T](cluster: Cluster, path: str, query: Mapping[str, str], *, handler: WatchHandler[T]) -> str:
    """Pass the existing objects to `handler` if `include_existing` is set, and return the list's resourceVersion."""
    handler.on_relist()
    resource_version = ""
    # The resourceVersion does not depend on the selector, and without one the server stops at the first object.
    list_query = query if handler.include_existing else {"limit": "1"}
    async for page in cluster.list_pages(path, handler.target_type, list_query, metadata_only=handler.is_metadata_only):
        resource_version = page.metadata.resource_version
        if not handler.include_existing:
            break
        for item in page.items or ():
            handler.on_change("LISTED", item)
    handler.on_synced()
    return resource_version
