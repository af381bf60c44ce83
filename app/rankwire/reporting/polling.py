"""The polling interval and retry policy of `rankwire wait` and `rankwire logs -f`."""

import time
from collections.abc import Awaitable, Callable

from rankwire.client.api import ApiError

_MIN_INTERVAL_SECONDS = 1.0
_ELAPSED_TIME_DIVISOR = 30
_FETCH_DURATION_FACTOR = 3


class Poller:
    """Polls the cluster at an interval that grows with the elapsed time and with the duration of the last fetch."""

    def __init__(self, max_interval: float, on_warning: Callable[[str], None]) -> None:
        self._max_interval = max_interval
        self._on_warning = on_warning
        self._start_time = time.monotonic()
        self._fetch_duration = 0.0
        self._has_succeeded = False
        self._is_failing = False

    async def poll_once[T](self, fetch: Callable[[], Awaitable[T]]) -> T | None:
        """Return the result of `fetch`, or None on a retryable error. Raise any error before the first success."""
        fetch_start_time = time.monotonic()
        try:
            result = await fetch()
        except ApiError as error:
            if not (self._has_succeeded and error.is_retryable):
                raise
            if not self._is_failing:
                self._on_warning(f"{error}; retrying")
            self._is_failing = True
            return None
        self._has_succeeded = True
        self._is_failing = False
        self._fetch_duration = time.monotonic() - fetch_start_time
        return result

    @property
    def interval(self) -> float:
        """The number of seconds to sleep before the next poll."""
        elapsed_time = time.monotonic() - self._start_time
        base_interval = min(max(_MIN_INTERVAL_SECONDS, elapsed_time / _ELAPSED_TIME_DIVISOR), self._max_interval)
        return base_interval + _FETCH_DURATION_FACTOR * self._fetch_duration
