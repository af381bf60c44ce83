"""Extensions to uvicorn's HTTP protocol: client certificate state, and limits on connections, headers and stalls."""

import asyncio
import time
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# The API server keeps an idle connection for 90 s, and does not retry a review that races with a server-side close.
KEEP_ALIVE_SECONDS = 120
# The maximum `timeoutSeconds` of any admission webhook.
REQUEST_TIMEOUT_SECONDS = 30
MAX_CONNECTIONS = 512
# Applies to every byte of a request except the body. uvicorn's httptools protocol has no such limit.
MAX_HEADER_BYTES = 32 * 1024


class _BufferedTransport:
    """A write buffer that joins a response's headers and body into one TLS record and one system call.

    uvicorn writes the two separately. This class implements only the transport methods that uvicorn calls.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._buffer = b""
        self.abort = transport.abort
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        self._buffer += data
        if data.startswith(b"HTTP/1.1 100"):  # the client sends no body until it receives 100 Continue
            self.flush()

    def flush(self) -> None:
        data = self._buffer
        self._buffer = b""
        if data and not self.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        self.flush()
        self._transport.close()


class Connection(HttpToolsProtocol):
    """An HTTP connection with a header size limit, a request timeout and an idle timeout."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._buffered_transport = _BufferedTransport(transport)
        self.transport = cast(asyncio.Transport, self._buffered_transport)
        self.app_state = {"client_verified": bool(transport.get_extra_info("peercert"))}
        self._last_scope: object = None
        self._header_bytes = 0
        self._last_activity_time = time.monotonic()
        if len(self.connections) > MAX_CONNECTIONS:
            # Rejecting the new connection would let idle clients lock out the API server and the kubelet's probes.
            least_recent = min(_filter_connections(self.connections), key=lambda other: other._last_activity_time)
            self.connections.discard(least_recent)
            least_recent.transport.abort()

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            self.transport.abort()

    def on_body(self, body: bytes) -> None:
        self._header_bytes -= len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._buffered_transport.flush()
        super().on_response_complete()

    def abort_if_stalled(self, now: float) -> None:
        """Abort the connection if, at monotonic time `now`, the request or the idle period has timed out."""
        if self.scope is not self._last_scope:  # uvicorn creates a scope for each request
            self._last_scope = self.scope
            self._last_activity_time = now
        has_active_request = self.scope is not None and self.timeout_keep_alive_task is None
        timeout = REQUEST_TIMEOUT_SECONDS if has_active_request else KEEP_ALIVE_SECONDS + REQUEST_TIMEOUT_SECONDS
        if now - self._last_activity_time > timeout:
            self.transport.abort()


def _filter_connections(protocols: set[Any]) -> list[Connection]:
    return [protocol for protocol in protocols if isinstance(protocol, Connection)]


async def abort_stalled_connections(protocols: set[Any]) -> None:
    """Abort the stalled connections in `protocols` once per second, until cancelled."""
    while True:
        await asyncio.sleep(1)
        now = time.monotonic()
        for connection in _filter_connections(protocols):
            connection.abort_if_stalled(now)
