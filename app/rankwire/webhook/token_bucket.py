"""A token bucket rate limiter."""

import time

_BURST_SECONDS = 2


class TokenBucket:
    """A bucket that refills at `tokens_per_second`, up to `_BURST_SECONDS` of refill. The count is never negative."""

    def __init__(self, tokens_per_second: float) -> None:
        self._tokens_per_second = tokens_per_second
        self._capacity = _BURST_SECONDS * tokens_per_second
        self._token_count = self._capacity
        self._refill_time = time.monotonic()

    def count_tokens(self) -> float:
        """Refill the bucket for the elapsed time, and return the number of available tokens."""
        now = time.monotonic()
        self._token_count = min(self._capacity, self._token_count + (now - self._refill_time) * self._tokens_per_second)
        self._refill_time = now
        return self._token_count

    def consume_token(self, reserved_count: float = 0) -> None:
        """Remove up to one token, without reducing the count below `reserved_count`."""
        if self.count_tokens() > reserved_count:
            self._token_count = max(reserved_count, self._token_count - 1)
