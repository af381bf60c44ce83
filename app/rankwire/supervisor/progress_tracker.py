"""The leader's view of the training: progress, stalls and hangs. It does no I/O, and takes monotonic times."""

from __future__ import annotations

import math
from dataclasses import replace

from .config import Config
from .goodput import GoodputAccount
from .hang_timer import HangTimer
from .messages import Samples
from .notices import Failure, FailureReason
from .progress import Activity
from .stall_detector import StallDetector
from .status import PROGRESS_INTERVAL_SECONDS, RestartHistory, SupervisorStatus

_MIN_PROGRESS_INTERVAL_SECONDS = 5.0


class ProgressTracker:
    """Combines the goodput account of the job with the stall detector and the hang timer of the running attempt."""

    def __init__(self, config: Config, *, now: float, epoch_offset: float) -> None:
        self.account = GoodputAccount()
        self._config = config
        self._epoch_offset = epoch_offset
        self._reset_attempt(RestartHistory(), now)
        self._activity_time = now  # when the status first showed the current activity
        self._report_time = -math.inf

    def start_attempt(self, history: RestartHistory, now: float) -> None:
        """Begin an attempt that follows the failures in `history`."""
        self._reset_attempt(history, now)
        self.account.start_attempt(now + self._epoch_offset)

    def end_attempt(self, failure: Failure | None, now: float) -> None:
        """End the attempt, whose root cause is `failure`, or which has succeeded."""
        end_time = now + self._epoch_offset
        if failure and self.account.activity is Activity.TRAINING:
            if failure.reason is FailureReason.HUNG:
                self.account.change_activity(Activity.STALLED, self._detector.progress_time + self._epoch_offset)
            else:
                end_time = min(failure.time, end_time)
        self.account.change_activity(Activity.WAITING, end_time)
        self._reset_attempt(RestartHistory(), now)

    def record_samples(self, pod: str, pod_rank: int, message: Samples, now: float) -> None:
        """Handle `message` from the member in `pod`."""
        self._detector.record_samples(pod, pod_rank, message, now)
        if self.account.activity is Activity.STALLED and not self._detector.is_stalled:
            self.account.resume_activity(self._detector.progress_time + self._epoch_offset)
        self.account.record_samples(message.ranks, now + self._epoch_offset)
        if any(sample.state.step_count for sample in message.ranks):
            self.hang_timer.record_step(now)

    def find_failure(self, now: float) -> Failure | None:
        """Return the stall or the hang for which the attempt must be restarted, if there is one."""
        detector = self._detector
        detector.check_samples(now)
        if detector.is_stalled and self.account.activity is not Activity.STALLED:
            self.account.change_activity(Activity.STALLED, detector.progress_time + self._epoch_offset)
        elif not detector.is_stalled and self.account.activity is Activity.STALLED:
            self.account.resume_activity(now + self._epoch_offset)
        stall = self.find_stall(now)
        if stall and detector.should_restart:
            return stall
        if not self.hang_timer.has_expired(now):
            return None
        message = stall.message if stall else ""
        return Failure(pod="", rank=-1, reason=FailureReason.HUNG, time=now + self._epoch_offset, message=message)

    def find_stall(self, now: float) -> Failure | None:
        """Return the stall that is being reported, as a failure."""
        return self._detector.build_failure(now)

    def update_status(self, status: SupervisorStatus, now: float) -> SupervisorStatus:
        """Return `status` with the current stall and, if a report is due, the current progress."""
        progress = self.account.build_progress(now + self._epoch_offset)
        reported = status.progress
        if progress is None:
            return status
        if reported is None or (reported.activity, reported.start_time) != (progress.activity, progress.start_time):
            self._activity_time = now
            self._report_time = -math.inf
        # The interval doubles, so that the first numbers appear soon. No number changes while the job waits.
        interval = max(self._report_time - self._activity_time, _MIN_PROGRESS_INTERVAL_SECONDS)
        is_periodic = progress.activity is Activity.TRAINING or self._report_time < self._activity_time
        if is_periodic and now - self._report_time >= min(interval, PROGRESS_INTERVAL_SECONDS):
            self._report_time = now
            reported = progress
        return replace(status, progress=reported, stall=self._detector.stall)

    def _reset_attempt(self, history: RestartHistory, now: float) -> None:
        self.hang_timer = HangTimer(self._config, now)
        self._detector = StallDetector(self._config, history, now=now, epoch_offset=self._epoch_offset)
