"""The HTTP layer of a review: authentication, size limits, status codes, logging and metrics."""

import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from fastapi import Request, Response

from rankwire.log import build_log_fields
from rankwire.webhook.metrics import Metrics
from rankwire.webhook.review import MAX_REVIEW_BYTES, InvalidReviewError, ReviewResult

type Reviewer = Callable[[bytes], Awaitable[ReviewResult]]

logger = logging.getLogger(__name__)

# While request bodies total more than `_MAX_BUFFERED_BYTES`, a body over `_LARGE_BODY_BYTES` is rejected.
_MAX_BUFFERED_BYTES = 24 * 1024 * 1024
_LARGE_BODY_BYTES = 128 * 1024
_MAX_LOGGED_NAME_LENGTH = 253
_LOG_LEVEL_BY_OUTCOME = frozendict(refused=logging.WARNING, error=logging.ERROR)


class _HttpError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ReviewHandler:
    """The HTTP handler for reviews. All routes use one instance, so that `_MAX_BUFFERED_BYTES` bounds their total."""

    def __init__(self, metrics: Metrics, *, require_client_certificate: bool) -> None:
        self._metrics = metrics
        self._require_client_certificate = require_client_certificate
        self._buffered_bytes = 0

    async def handle_request(self, request: Request, webhook: str, reviewer: Reviewer) -> Response:
        """Pass the body of `request` to `reviewer` and build the response. `webhook` labels logs and metrics."""
        start_time = time.perf_counter()
        error_status = 500
        try:
            if self._require_client_certificate and not request.scope["state"].get("client_verified"):
                raise _HttpError(
                    HTTPStatus.FORBIDDEN,
                    "the request has no client certificate; present one signed by the CA in --client-ca",
                )
            result = await self._read_and_review(request, reviewer)
        except (_HttpError, InvalidReviewError) as error:
            error_status = error.status if isinstance(error, _HttpError) else HTTPStatus.BAD_REQUEST
            result = ReviewResult(str(error).encode(), "rejected", reason=str(error))
        except Exception as error:
            # Omit the exception's message, which could contain a value from the pod.
            stack_trace = "".join(traceback.format_tb(error.__traceback__))
            result = ReviewResult(b"internal error", "error", reason=f"{type(error).__name__} at\n{stack_trace}")
        self._record_result(webhook, result, time.perf_counter() - start_time)
        if result.outcome not in ("rejected", "error"):
            return Response(result.body, media_type="application/json")
        # The API server retries a review after a 503 with this header.
        headers = {"retry-after": "1"} if error_status == HTTPStatus.SERVICE_UNAVAILABLE else None
        return Response(result.body, error_status, headers=headers, media_type="text/plain")

    async def _read_and_review(self, request: Request, reviewer: Reviewer) -> ReviewResult:
        chunks: list[bytes] = []
        received_bytes = 0
        content_length = 0
        has_more_body = True
        try:
            while has_more_body:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise _HttpError(
                        HTTPStatus.BAD_REQUEST, f"the client disconnected after {received_bytes:,} bytes of the body"
                    )
                chunk = message.get("body", b"")
                has_more_body = message.get("more_body", False)
                chunks.append(chunk)
                received_bytes += len(chunk)
                self._buffered_bytes += len(chunk)
                if received_bytes > _LARGE_BODY_BYTES:
                    content_length = content_length or int(request.headers.get("content-length", 0))
                    self._validate_large_body(max(received_bytes, content_length))
            body = b"".join(chunks)
            chunks.clear()  # so that the body is in memory only once during the review
            return await reviewer(body)
        finally:
            self._buffered_bytes -= received_bytes

    def _validate_large_body(self, body_bytes: int) -> None:
        if body_bytes > MAX_REVIEW_BYTES:
            raise _HttpError(
                HTTPStatus.CONTENT_TOO_LARGE,
                f"the request body has at least {body_bytes:,} bytes, over the limit of {MAX_REVIEW_BYTES >> 20} MiB; "
                "reduce the object's size",
            )
        if self._buffered_bytes > _MAX_BUFFERED_BYTES:
            raise _HttpError(
                HTTPStatus.SERVICE_UNAVAILABLE,
                f"concurrent request bodies total {self._buffered_bytes:,} bytes, "
                f"over the limit of {_MAX_BUFFERED_BYTES >> 20} MiB; retry the request",
            )

    def _record_result(self, webhook: str, result: ReviewResult, duration_seconds: float) -> None:
        self._metrics.record_review(webhook, result, duration_seconds)
        log_fields = build_log_fields(
            webhook=webhook,
            outcome=result.outcome,
            uid=result.uid,
            namespace=result.namespace[:_MAX_LOGGED_NAME_LENGTH],
            job=result.job[:_MAX_LOGGED_NAME_LENGTH],
            microseconds=int(duration_seconds * 1e6),
        )
        level = _LOG_LEVEL_BY_OUTCOME.get(result.outcome, logging.INFO)
        logger.log(level, result.reason or result.outcome, extra=log_fields)
