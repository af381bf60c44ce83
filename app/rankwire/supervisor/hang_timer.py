"""The leader's timer for `--hang-timeout`. It does no I/O."""

from __future__ import annotations

from .config import Config
from .messages import OutputAges


class HangTimer:
    """Decides from the pods' output whether one attempt hangs. All times are monotonic.

    Until the first step or the first line that matches `--progress-pattern`, the attempt is starting, and may be silent
    for `--start-timeout`. Without either signal, it is starting while it has written nothing, or uses CPU or does I/O.
    """

    def __init__(self, config: Config, now: float) -> None:
        self._config = config
        self._start_time = now
        self._progress_time: float | None = None  # of the last line that shows progress
        self._output_time = now
        self._active_time = now
        self._first_step_time: float | None = None

    def record_output(self, ages: OutputAges, now: float) -> None:
        """Merge one pod's `ages`, received at `now`."""
        if ages.progress is not None:
            self._progress_time = max(self._progress_time or self._start_time, now - ages.progress)
        self._output_time = max(self._output_time, now - ages.output)
        self._active_time = max(self._active_time, now - ages.activity)

    def record_step(self, now: float) -> None:
        """End the startup at `now`, unless it has ended."""
        self._first_step_time = self._first_step_time or now

    def has_expired(self, now: float) -> bool:
        """Return whether the attempt has made no progress for `--hang-timeout`."""
        config = self._config
        # The report of the latest output may be delayed by one heartbeat interval.
        min_time = now - 1.5 * config.heartbeat_interval - config.hang_timeout
        progress_time = max(self._progress_time or self._start_time, self._first_step_time or self._start_time)
        if not config.hang_timeout or progress_time >= min_time:
            return False
        is_active = self._active_time >= min_time
        can_be_starting = self._first_step_time is None and now - self._start_time < config.start_timeout
        if can_be_starting and (self._progress_time is None or (is_active and not config.progress_pattern)):
            return False
        # A repeated line shows progress only in a job that also works.
        return bool(config.progress_pattern) or not (is_active and self._output_time >= min_time)
