"""The HTTP server for reports. A request's body is read only after its token is authenticated."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator
from http import HTTPStatus

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router

from rankwire.client.api import ApiError, Cluster
from rankwire.controller import metrics
from rankwire.controller.pod_cache import PodCache
from rankwire.controller.reports.authentication import Authenticator
from rankwire.controller.reports.errors import ReportRejectedError
from rankwire.controller.reports.rate_limiter import RateLimiter
from rankwire.controller.reports.store import ReportStore
from rankwire.controller.status_cache import StatusCache
from rankwire.server.config import build_server_config
from rankwire.server.connections import abort_stalled_connections
from rankwire.supervisor.status import MAX_STATUS_BYTES, REPORT_PATH


class _EmbeddedServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Keep the controller's signal handlers, which uvicorn would replace."""
        yield


class ReportServer:
    """The server for `POST /v1/reports` from the pods in `pod_cache`."""

    def __init__(self, cluster: Cluster, pod_cache: PodCache, status_cache: StatusCache) -> None:
        self._authenticator = Authenticator(cluster, pod_cache)
        self._store = ReportStore(cluster, pod_cache, status_cache)
        self._pod_limiter = RateLimiter("reports from one pod", rate=2, burst=10)

    async def serve_reports(self, listener: socket.socket) -> None:
        """Serve HTTP on `listener` until cancelled."""
        router = Router([Route(REPORT_PATH, self._handle_request, methods=["POST"])], redirect_slashes=False)
        server = _EmbeddedServer(build_server_config(router))
        await asyncio.gather(server.serve([listener]), abort_stalled_connections(server.server_state.connections))

    async def _handle_request(self, request: Request) -> Response:
        try:
            response = Response(await self._process_report(request), media_type="application/json")
        except ReportRejectedError as rejection:
            response = PlainTextResponse(str(rejection).encode(errors="replace"), rejection.status)
        except ApiError:
            response = PlainTextResponse("the TokenReview failed; retry later", HTTPStatus.SERVICE_UNAVAILABLE)
        except ClientDisconnect:
            response = PlainTextResponse("the request body is incomplete", HTTPStatus.BAD_REQUEST)
        metrics.REPORT_COUNT.labels(str(int(response.status_code))).inc()
        return response

    async def _process_report(self, request: Request) -> bytes:
        token = request.headers.get("authorization", "").removeprefix("Bearer ").encode()
        sender = await self._authenticator.authenticate_token(token, request.client.host if request.client else "")
        self._pod_limiter.acquire_token(sender.pod.uid)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_STATUS_BYTES:
                message = f"the request body exceeds the limit of {MAX_STATUS_BYTES:,} bytes"
                raise ReportRejectedError(HTTPStatus.CONTENT_TOO_LARGE, message)
        return await self._store.store_report(sender, bytes(body))
