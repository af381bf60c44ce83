"""Maps a report's bearer token to a supervised pod, with a bounded number of TokenReviews."""

import base64
import hashlib
from http import HTTPStatus
from typing import NamedTuple

import msgspec
from cachetools import TTLCache

from rankwire.client.api import Cluster
from rankwire.controller.job_key import JobKey
from rankwire.controller.pod_cache import PodCache
from rankwire.controller.reports.errors import ReportRejectedError
from rankwire.controller.reports.rate_limiter import RateLimiter
from rankwire.kube.kinds import Kind
from rankwire.status.pods import PodSummary
from rankwire.supervisor.status import REPORT_AUDIENCE

_TOKEN_REVIEW = Kind("authentication.k8s.io/v1", "TokenReview", "tokenreviews")
_POD_UID_KEY = "authentication.kubernetes.io/pod-uid"
# The deletion of a pod revokes its token at once, because every request also requires the pod in the cache.
_CACHE_TTL_SECONDS = 600
_MAX_CACHED_TOKENS = 20_000


class _PodClaim(msgspec.Struct):
    uid: str


class _KubernetesClaim(msgspec.Struct):
    pod: _PodClaim


class _Claims(msgspec.Struct):
    kubernetes: _KubernetesClaim = msgspec.field(name="kubernetes.io")


class ReportingPod(NamedTuple):
    """The authenticated sender of a report."""

    job: JobKey
    pod: PodSummary


class Authenticator:
    """Accepts the projected service account tokens of the unfinished, supervised pods in `pod_cache`."""

    def __init__(self, cluster: Cluster, pod_cache: PodCache) -> None:
        self._cluster = cluster
        self._pod_cache = pod_cache
        self._valid_digests: TTLCache[bytes, None] = TTLCache(_MAX_CACHED_TOKENS, _CACHE_TTL_SECONDS)
        # This limit is per address and not per pod, so that forged tokens cannot block the pod that they name.
        self._failure_limiter = RateLimiter("failed TokenReviews for one client address", rate=1, burst=10)
        self._review_limiter = RateLimiter("TokenReviews", rate=100, burst=200)

    async def authenticate_token(self, token: bytes, client_address: str) -> ReportingPod:
        """Return the pod to which `token` is bound. Raise `ReportRejectedError` or `ApiError` otherwise."""
        sender = self._find_sender(_parse_unverified_pod_uid(token))
        digest = hashlib.sha256(token).digest()
        if digest not in self._valid_digests:
            self._failure_limiter.acquire_token(client_address)
            self._review_limiter.acquire_token(None)
            await self._review_token(token, sender.pod.uid)
            self._failure_limiter.consume_tokens(client_address, -1)
            self._valid_digests[digest] = None
        return sender

    def _find_sender(self, pod_uid: str) -> ReportingPod:
        if not self._pod_cache.synced.is_set():
            raise ReportRejectedError(HTTPStatus.SERVICE_UNAVAILABLE, "the pod cache is not synced; retry later")
        if entry := self._pod_cache.find_pod(pod_uid):
            job, pod = entry
            # A terminating leader still reports when its commands have stopped.
            if pod.is_supervised and not pod.is_excluded and not pod.is_finished:
                return ReportingPod(job, pod)
        raise ReportRejectedError(HTTPStatus.FORBIDDEN, "the token's pod is not an unfinished pod under restart")

    async def _review_token(self, token: bytes, pod_uid: str) -> None:
        spec = {"token": token.decode(errors="replace"), "audiences": [REPORT_AUDIENCE]}
        status = (await self._cluster.create(_TOKEN_REVIEW.build_path(), {"spec": spec})).get("status") or {}
        user_extra = (status.get("user") or {}).get("extra") or {}
        has_audience = REPORT_AUDIENCE in (status.get("audiences") or ())
        if not (status.get("authenticated") and has_audience and user_extra.get(_POD_UID_KEY) == [pod_uid]):
            message = f"the token is invalid, has expired or lacks the audience {REPORT_AUDIENCE}"
            raise ReportRejectedError(HTTPStatus.UNAUTHORIZED, message)


def _parse_unverified_pod_uid(token: bytes) -> str:
    """Return the pod uid in the JSON Web Token `token`, without verifying the signature."""
    try:
        _header, payload, _signature = token.split(b".")
        return msgspec.json.decode(base64.urlsafe_b64decode(payload + b"=="), type=_Claims).kubernetes.pod.uid
    except ValueError, msgspec.DecodeError, RecursionError:
        message = "the Authorization header has no service account token that is bound to a pod"
        raise ReportRejectedError(HTTPStatus.UNAUTHORIZED, message) from None
