"""A token bucket for each key, with variable costs."""

import time
from collections.abc import Hashable
from http import HTTPStatus

from cachetools import LRUCache

from rankwire.controller.reports.errors import ReportRejectedError

_MAX_KEY_COUNT = 20_000


class RateLimiter:
    """Buckets that refill at `rate` tokens per second, up to `burst`. `description` names the limit in errors."""

    def __init__(self, description: str, *, rate: float, burst: float) -> None:
        self._description = description
        self._rate = rate
        self._burst = burst
        # The monotonic time at which each bucket is full again.
        self._refill_times: LRUCache[Hashable, float] = LRUCache(_MAX_KEY_COUNT)

    def compute_delay(self, key: Hashable) -> float:
        """Return the number of seconds until the bucket of `key` has a token."""
        return max(0.0, self._refill_times.get(key, 0.0) - (self._burst - 1) / self._rate - time.monotonic())

    def consume_tokens(self, key: Hashable, count: float = 1) -> None:
        """Remove `count` tokens from the bucket of `key`, which may become negative. A negative `count` is a refund."""
        self._refill_times[key] = max(self._refill_times.get(key, 0.0), time.monotonic()) + count / self._rate

    def acquire_token(self, key: Hashable) -> None:
        """Remove one token from the bucket of `key`, or raise `ReportRejectedError` if it is empty."""
        if self.compute_delay(key):
            message = f"exceeded the limit of {self._rate:g} {self._description} per second; retry later"
            raise ReportRejectedError(HTTPStatus.TOO_MANY_REQUESTS, message)
        self.consume_tokens(key)
