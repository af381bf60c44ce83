"""The cache of pods' owners. It expires entries, coalesces concurrent reads and rate-limits failing reads."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, NamedTuple

import msgspec
from cachetools import FIFOCache, LRUCache

from rankwire.client.api import ApiError, Cluster
from rankwire.refusal import Refusal, quote
from rankwire.webhook.mutate import OwnerUnavailableError
from rankwire.webhook.token_bucket import TokenBucket
from rankwire.workloads.request import Owner, OwnerKey, resolve_owner

MAX_AGE_SECONDS = 1.0
_READ_TIMEOUT_SECONDS = 3.0
_MIN_REFRESH_INTERVAL_SECONDS = 0.1
_MAX_CONCURRENT_READS = 8
_MAX_PENDING_READS_PER_NAMESPACE = 64
_MAX_FAILURES_PER_SECOND = 20
_RECENT_FAILURE_SECONDS = 30
_MAX_NAMESPACES = 1024
_MAX_CACHE_BYTES = 2 * 1024 * 1024
_MAX_UID_LENGTH = 253


async def _fetch_owner(cluster: Cluster, key: OwnerKey) -> Owner:
    """Fetch the object for `key`. Raise `Refusal` if the object is absent or malformed, or its uid is not `key.uid`."""
    subject = f"the pod's owner, {key.kind.name} {quote(key.name)},"
    body = await cluster.get(key.kind.build_path(key.namespace, key.name), msgspec.Raw)
    if body is None:
        raise Refusal(f"{subject} does not exist; let the current owner create the pod")
    try:
        owner = msgspec.json.decode(body, type=key.target_type)
    except msgspec.ValidationError as error:
        raise Refusal(f"{subject} is malformed ({error}); correct the {key.kind.name}") from None
    if owner.metadata.uid != key.uid:
        raise Refusal(
            f"{subject} was recreated with another uid than {quote(key.uid)}, which the pod references; "
            "let the current owner create the pod"
        )
    return owner


class _OwnerCacheEntry(NamedTuple):
    """The result of one read: `owner`, or else the error to raise."""

    read_time: float
    owner: Owner | None
    error_type: type[Exception] = OwnerUnavailableError
    error_message: str = ""
    # Whether the owner existed at the last completed read, so that the key is not an invented name.
    is_known: bool = True


def _build_unavailable_entry(key: OwnerKey, reason: str, *, is_known: bool) -> _OwnerCacheEntry:
    message = f"cannot read the pod's owner, {key.kind.name} {key.name}: {reason}"
    return _OwnerCacheEntry(time.monotonic(), None, error_message=message, is_known=is_known)


def _estimate_entry_bytes(entry: _OwnerCacheEntry) -> int:
    return 2048 + (8 * len(msgspec.json.encode(entry.owner)) if entry.owner else 0)


class _NamespaceState:
    """One namespace's cache entries, concurrency limit and failure rate limit."""

    def __init__(self) -> None:
        self.entries: LRUCache[OwnerKey, _OwnerCacheEntry] = LRUCache(_MAX_CACHE_BYTES, _estimate_entry_bytes)
        self.in_flight: dict[OwnerKey, asyncio.Task[_OwnerCacheEntry]] = {}
        self.semaphore = asyncio.Semaphore(_MAX_CONCURRENT_READS // 2)
        self.failure_bucket = TokenBucket(_MAX_FAILURES_PER_SECOND / 4)
        self.last_failure_time = -math.inf

    def get_reserved_token_count(self) -> float:
        """Return how many global tokens this namespace may not use: half the bucket after a recent failure."""
        has_recent_failure = time.monotonic() - self.last_failure_time < _RECENT_FAILURE_SECONDS
        return _MAX_FAILURES_PER_SECOND if has_recent_failure else 0


class OwnerCache:
    """A read-through cache of pods' owners, with per-namespace limits so that no namespace can starve the others."""

    def __init__(self, cluster: Cluster | None, record_read: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._record_read = record_read
        self._namespaces: FIFOCache[str, _NamespaceState] = FIFOCache(_MAX_NAMESPACES)
        self._semaphore = asyncio.Semaphore(_MAX_CONCURRENT_READS)
        self._failure_bucket = TokenBucket(_MAX_FAILURES_PER_SECOND)

    def get(self, key: OwnerKey, *, fresh: bool = False) -> Coroutine[Any, Any, Owner]:
        """Return the owner at the end of the chain from `key`. With `fresh`, ignore entries older than this call."""
        # Almost every pod has a chain of length 1. Returning the coroutine directly saves two frames per review.
        if key.parent_kind is None:
            return self._get_object(key, fresh=fresh)
        return resolve_owner(key, partial(self._get_object, fresh=fresh))

    async def _get_object(self, key: OwnerKey, *, fresh: bool) -> Owner:
        now = time.monotonic()
        min_read_time = now if fresh else now - MAX_AGE_SECONDS
        try:
            entry = self._namespaces[key.namespace].entries[key]
        except KeyError:
            entry = await self._wait_for_read(key)
        while entry.read_time < min_read_time:
            entry = await self._wait_for_read(key)
        if entry.owner is None:
            raise entry.error_type(entry.error_message)
        return entry.owner

    async def _wait_for_read(self, key: OwnerKey) -> _OwnerCacheEntry:
        """Wait for the in-flight read of `key`, starting one if there is none."""
        key.kind.build_path(key.namespace, key.name)  # refuses an invalid name before `key` is stored
        if len(key.uid) > _MAX_UID_LENGTH:
            raise Refusal(
                f"the uid of the pod's owner has {len(key.uid):,} characters, over the limit of {_MAX_UID_LENGTH}; "
                "let the owner create the pod"
            )
        state = self._namespaces.get(key.namespace) or self._namespaces.setdefault(key.namespace, _NamespaceState())
        if key not in state.in_flight:
            # Each waiting review occupies one of the server's connections.
            if len(state.in_flight) >= _MAX_PENDING_READS_PER_NAMESPACE:
                self._record_read("shed")
                reason = (
                    f"the limit of {_MAX_PENDING_READS_PER_NAMESPACE} pending reads per namespace is reached; retry"
                )
                return _build_unavailable_entry(key, reason, is_known=False)
            state.in_flight[key] = asyncio.create_task(self._refresh_entry(key, state))
        return await asyncio.shield(state.in_flight[key])

    async def _refresh_entry(self, key: OwnerKey, state: _NamespaceState) -> _OwnerCacheEntry:
        previous = state.entries.get(key)
        try:
            if previous and (delay := previous.read_time + _MIN_REFRESH_INTERVAL_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            entry = await self._fetch_entry(key, state, is_known=previous is not None and previous.is_known)
        finally:
            del state.in_flight[key]
        if _estimate_entry_bytes(entry) <= _MAX_CACHE_BYTES:
            state.entries[key] = entry
            self._evict_entries()
        return entry

    def _evict_entries(self) -> None:
        """Evict entries from the largest namespace cache until the total is within `_MAX_CACHE_BYTES`."""
        caches = [state.entries for state in self._namespaces.values()]
        while sum(cache.currsize for cache in caches) > _MAX_CACHE_BYTES:
            max(caches, key=lambda cache: cache.currsize).popitem()

    async def _fetch_entry(self, key: OwnerKey, state: _NamespaceState, *, is_known: bool) -> _OwnerCacheEntry:
        """Read `key` from the API server. Unless `is_known`, the read is subject to the failure rate limits."""
        if self._cluster is None:
            reason = "the webhook has neither a service account nor a kubeconfig; mount a token, or set KUBECONFIG"
            return _build_unavailable_entry(key, reason, is_known=is_known)
        start_time = None
        try:
            async with asyncio.timeout(_READ_TIMEOUT_SECONDS), state.semaphore, self._semaphore:
                if not (is_known or self._has_failure_tokens(state)):
                    self._record_read("shed")
                    reason = "the rate limit on failed owner reads is reached; retry"
                    return _build_unavailable_entry(key, reason, is_known=False)
                start_time = time.monotonic()
                entry = _OwnerCacheEntry(start_time, await _fetch_owner(self._cluster, key))
        except Refusal as refusal:
            self._record_failure(state, "missing")
            return _OwnerCacheEntry(
                time.monotonic(), None, error_type=Refusal, error_message=str(refusal), is_known=False
            )
        except (ApiError, TimeoutError) as error:
            if start_time is None:
                self._record_read("shed")
            else:
                self._record_failure(state, "error")
            reason = str(error) or f"the read timed out after {_READ_TIMEOUT_SECONDS:g} s; retry"
            return _build_unavailable_entry(key, reason, is_known=is_known)
        self._record_read("found")
        return entry

    def _has_failure_tokens(self, state: _NamespaceState) -> bool:
        return (
            state.failure_bucket.count_tokens() >= 1
            and self._failure_bucket.count_tokens() >= 1 + state.get_reserved_token_count()
        )

    def _record_failure(self, state: _NamespaceState, result: str) -> None:
        self._record_read(result)
        # Reads of known owners bypass the rate limit, so their failures must not consume the reserved tokens.
        self._failure_bucket.consume_token(reserved_count=state.get_reserved_token_count())
        state.failure_bucket.consume_token()
        state.last_failure_time = time.monotonic()
