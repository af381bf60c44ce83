"""Raw JSON requests over the official client, whose models are slow to import and drop unknown fields."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping
from typing import Any, Self

import aiohttp
import msgspec
from kubernetes.aio.client import ApiClient

from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Json, KubeStruct

type _RequestBody = Json | list[Json] | None

BAD_REQUEST = 400
FORBIDDEN = 403
NOT_FOUND = 404
CONFLICT = 409
_GONE = 410
_TOO_MANY_REQUESTS = 429
_NO_RESPONSE = 0

_REQUEST_TIMEOUT_SECONDS = 15
_MAX_RETRY_AFTER_SECONDS = 30
_DEFAULT_PAGE_SIZE = 500
_MAX_PAGE_BYTES = 8 * 1024 * 1024
_MAX_LINE_BYTES = 32 * 1024 * 1024  # JSON escapes some bytes of an object as six
_CHUNK_BYTES = 64 * 1024
_JSON_MEDIA_TYPE = "application/json"
_FIELD_MANAGER_QUERY = frozendict(fieldManager="rankwire")


class StatusCause(KubeStruct):
    """An entry of a Status's `details.causes`."""

    reason: str = ""


class StatusDetails(KubeStruct):
    """The `details` of a Status."""

    causes: list[StatusCause] | None = None


class Status(KubeStruct):
    """The body of an error response, or the object of a watch's `ERROR` event."""

    code: int = 0
    message: str = ""
    details: StatusDetails | None = None


class ApiError(Exception):
    """A failed API request. `status` is the HTTP status code, or 0 if no valid response was received.

    `causes` holds the `reason` of each entry of the response's `details.causes`.
    """

    def __init__(self, status: int, message: str, causes: Collection[str] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.causes = causes

    @classmethod
    def from_status(cls, status_code: int, status: Status) -> Self:
        """Build the error for HTTP `status_code` from the message and causes of `status`."""
        causes = status.details.causes if status.details else None
        return cls(status_code, status.message or f"HTTP {status_code}", [cause.reason for cause in causes or ()])

    @property
    def is_namespace_terminating(self) -> bool:
        """Whether the request was rejected because its namespace is being deleted."""
        return "NamespaceTerminating" in self.causes

    @property
    def is_resource_version_unavailable(self) -> bool:
        """Whether the requested resourceVersion has expired, or is ahead of a restored or lagging API server."""
        return self.status == _GONE or "ResourceVersionTooLarge" in self.causes

    @property
    def is_retryable(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (_NO_RESPONSE, _TOO_MANY_REQUESTS) or self.status >= 500


class ListMetadata(KubeStruct):
    """The `metadata` of a list response."""

    resource_version: str = ""
    continue_token: str = msgspec.field(default="", name="continue")


class Page[T](KubeStruct):
    """One page of a list response."""

    metadata: ListMetadata
    items: list[T] | None = None


def format_label_selector(labels: Mapping[str, str]) -> str:
    """Format an equality-based label selector that requires all of `labels`."""
    return ",".join(f"{key}={value}" for key, value in labels.items())


def _build_metadata_media_type(kind: str) -> str:
    return f"{_JSON_MEDIA_TYPE};as={kind};g=meta.k8s.io;v=v1"


def _get_content_type(method: str, body: _RequestBody) -> str:
    if method != "PATCH":
        return _JSON_MEDIA_TYPE
    return "application/json-patch+json" if isinstance(body, list) else "application/merge-patch+json"


class Cluster:
    """A client for one API server."""

    def __init__(self, client: ApiClient, namespace: str = "default") -> None:
        self._client = client
        self.default_namespace = namespace
        # How often a request is repeated after HTTP 429. Servers have deadlines and queues of their own.
        self.max_throttled_retries = 0

    @property
    def api_client(self) -> ApiClient:
        """The official client, which has the server's address, TLS settings and credentials."""
        return self._client

    async def close(self) -> None:
        await self._client.close()

    def remove_connection_limit(self) -> None:
        """Remove the connection pool's size limit. This has no effect after the first request."""
        self._client.rest_client.maxsize = 0

    @contextlib.asynccontextmanager
    async def _open_response(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        *,
        body: _RequestBody = None,
        accept: str = _JSON_MEDIA_TYPE,
        read_timeout: float | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a request and yield its unread response. `read_timeout`, if set, replaces the total timeout."""
        _, url, headers, *_ = await self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": accept, "Content-Type": _get_content_type(method, body)},
            auth_settings=["BearerToken"],
        )
        timeout = aiohttp.ClientTimeout(
            total=None if read_timeout else _REQUEST_TIMEOUT_SECONDS,
            sock_connect=_REQUEST_TIMEOUT_SECONDS,
            sock_read=read_timeout,
        )
        try:
            for retry_count in range(self.max_throttled_retries + 1):
                rest_response = await self._client.call_api(method, url, headers, body=body, _request_timeout=timeout)
                async with rest_response.response as response:
                    if response.status < BAD_REQUEST:
                        yield response
                        return
                    if response.status != _TOO_MANY_REQUESTS or retry_count == self.max_throttled_retries:
                        raise ApiError.from_status(response.status, decode_status(await response.read()))
                    delay_seconds = parse_unsigned_int(response.headers.get("Retry-After")) or 1
                await asyncio.sleep(min(delay_seconds, _MAX_RETRY_AFTER_SECONDS))
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise ApiError(_NO_RESPONSE, f"the API server did not respond to {method} {path} ({cause})") from None

    async def _send_request(
        self, method: str, path: str, query: Mapping[str, str], *, body: _RequestBody = None
    ) -> bytes:
        async with self._open_response(method, path, query, body=body) as response:
            return await response.read()

    async def get_json(self, path: str) -> bytes | None:
        """Fetch the undecoded JSON at `path`. Return None on HTTP 404."""
        try:
            return await self._send_request("GET", path, {})
        except ApiError as error:
            if error.status == NOT_FOUND:
                return None
            raise

    async def get[T](self, path: str, target_type: type[T]) -> T | None:
        """Fetch the object at `path` and decode it as `target_type`. Return None on HTTP 404."""
        body = await self.get_json(path)
        return None if body is None else _decode_body(body, target_type)

    async def list_pages[T](
        self, path: str, target_type: type[T], query: Mapping[str, str], *, metadata_only: bool = False
    ) -> AsyncIterator[Page[T]]:
        """Yield the pages of the collection at `path`, with items decoded as `target_type`.

        To bound memory, a page over `_MAX_PAGE_BYTES` is discarded and requested again with a smaller `limit`.
        """
        query = dict(query)
        max_page_size = int(query.get("limit", _DEFAULT_PAGE_SIZE))
        page_size = max_page_size
        page_type: Any = Page.__class_getitem__(target_type)  # type: ignore[attr-defined]
        accept = _build_metadata_media_type("PartialObjectMetadataList") if metadata_only else _JSON_MEDIA_TYPE
        while True:
            body = bytearray()
            async with self._open_response("GET", path, query | {"limit": str(page_size)}, accept=accept) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if page_size > 1 and len(body) > _MAX_PAGE_BYTES:
                        break
            if page_size > 1 and len(body) > _MAX_PAGE_BYTES:
                page_size = max(1, page_size // 20)
                continue
            page: Page[T] = _decode_body(body, page_type)
            yield page
            if not page.metadata.continue_token:
                return
            query["continue"] = page.metadata.continue_token
            if len(body) < _MAX_PAGE_BYTES / 3:
                page_size = min(max_page_size, 2 * page_size)

    async def list_all[T](self, path: str, target_type: type[T], query: Mapping[str, str]) -> list[T]:
        """Fetch every item of the collection at `path`, decoded as `target_type`."""
        return [*(page.items or ()) async for page in self.list_pages(path, target_type, query)]

    async def stream_lines(
        self, path: str, query: Mapping[str, str], read_timeout: float, *, metadata_only: bool = False
    ) -> AsyncIterator[bytes]:
        """Yield the response body line by line. Raise `ApiError` after `read_timeout` seconds without data."""
        accept = _build_metadata_media_type("PartialObjectMetadata") if metadata_only else _JSON_MEDIA_TYPE
        async with self._open_response("GET", path, query, accept=accept, read_timeout=read_timeout) as response:
            while line := await response.content.readuntil(max_size=_MAX_LINE_BYTES):
                yield line

    async def stream_chunks(self, path: str, query: Mapping[str, str], read_timeout: float) -> AsyncGenerator[bytes]:
        """Yield the response body as it is received. Raise `ApiError` after `read_timeout` seconds without data."""
        async with self._open_response("GET", path, query, accept="*/*", read_timeout=read_timeout) as response:
            async for chunk in response.content.iter_chunked(_CHUNK_BYTES):
                yield chunk

    async def create(self, path: str, body: Json, *, dry_run: bool = False) -> Json:
        """Create `body` in the collection at `path`, and return the resulting object. `dry_run` persists nothing."""
        query = dict(_FIELD_MANAGER_QUERY)
        if dry_run:
            query["dryRun"] = "All"
        return _decode_body(await self._send_request("POST", path, query, body=body), Json)

    async def patch(self, path: str, body: Json | list[Json]) -> None:
        """Apply `body` as a JSON merge patch, or as a JSON Patch if a list. Its resourceVersion is a precondition."""
        await self._send_request("PATCH", path, _FIELD_MANAGER_QUERY, body=body)

    async def delete(
        self, path: str, uid: str, resource_version: str | None = None, *, force: bool = False, dry_run: bool = False
    ) -> None:
        """Delete the object at `path`, with `uid` and any `resource_version` as preconditions.

        `force` sets the grace period to 0, and `dry_run` persists nothing.
        """
        options = {
            "preconditions": {"uid": uid, "resourceVersion": resource_version},
            "gracePeriodSeconds": 0 if force else None,
            "dryRun": ["All"] if dry_run else None,
        }
        await self._send_request("DELETE", path, {}, body=options)


def _decode_body[T](body: bytes | bytearray, target_type: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=target_type)
    except msgspec.DecodeError as error:
        raise ApiError(_NO_RESPONSE, f"cannot decode the API server's response ({error})") from None


def decode_status(body: bytes) -> Status:
    """Decode an error response's `body`. Return an empty Status for any other content, such as a proxy's page."""
    try:
        return msgspec.json.decode(body, type=Status)
    except msgspec.DecodeError:
        return Status()
