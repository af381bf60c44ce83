"""The leader's account of a job's steps and of how its time was spent. It does no I/O."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .progress import Activity, Progress
from .samples import RankSample

_FIELD_BY_ACTIVITY = {
    Activity.STARTING: "starting_seconds",
    Activity.TRAINING: "training_seconds",
    Activity.STALLED: "stalled_seconds",
}


class GoodputAccount:
    """Charges time to one `Activity` after another. All times are Unix times on the leader's clock.

    A stall or a failure is recognized after it began, so `change_activity` takes the time at which it did.
    """

    def __init__(self) -> None:
        self._progress: Progress | None = None  # `time` is the time of the last change of activity
        self._has_samples = False
        self._has_loaded_checkpoint = False  # in any rank of this attempt
        self._attempt_step_count = 0
        self._last_step_counts: dict[int, int] = {}  # by rank
        self._total_step_counts: dict[int, int] = {}  # by rank, over this attempt's successive processes

    @property
    def activity(self) -> Activity:
        """The activity to which time is being charged."""
        return self._progress.activity if self._progress else Activity.WAITING

    def build_progress(self, now: float) -> Progress | None:
        """Return the totals until `now`, or None if no process has ever sent a sample."""
        return _charge_time(self._progress, now) if self._progress and self._has_samples else None

    def restore_progress(self, earlier: Progress) -> None:
        """Continue from `earlier`, the totals of a previous leader, unless this account includes them."""
        own = self._progress
        if own is None or (own.start_time == earlier.start_time and own.activity is Activity.WAITING):
            # Several pods and the controller hold copies of different ages.
            is_newer = own is None or earlier.time > own.time
            self._progress = replace(earlier, activity=Activity.WAITING) if is_newer else own
        elif earlier.start_time < own.start_time:
            self._progress = replace(
                own,
                start_time=earlier.start_time,
                training_seconds=earlier.training_seconds + own.training_seconds,
                starting_seconds=earlier.starting_seconds + own.starting_seconds,
                stalled_seconds=earlier.stalled_seconds + own.stalled_seconds,
                step_count=earlier.step_count + own.step_count,
            )
        self._has_samples = True

    def start_attempt(self, now: float) -> None:
        """Charge the time from `now` to the start of a new attempt."""
        self._progress = self._progress or Progress(start_time=now, time=now)
        self._attempt_step_count = 0
        self._has_loaded_checkpoint = False
        self._last_step_counts.clear()
        self._total_step_counts.clear()
        self.change_activity(Activity.STARTING, now)

    def change_activity(self, activity: Activity, since: float) -> None:
        """Charge the time from `since` to `activity`."""
        if self._progress:
            self._progress = replace(_charge_time(self._progress, since), activity=activity)

    def record_samples(self, samples: Sequence[RankSample], now: float) -> None:
        """Count the steps in one pod's `samples`, which were taken at `now`."""
        self._has_samples |= bool(samples)
        # One rank may load the checkpoint, and broadcast it to the others.
        if not self._has_loaded_checkpoint and any(sample.state.has_loaded_checkpoint for sample in samples):
            self._has_loaded_checkpoint = True
            self._progress = self._progress and replace(self._progress, discarded_step_count=0)
        # Of several processes with the same rank, such as a trainer and an evaluator, the one with most steps counts.
        by_rank = {sample.rank: sample for sample in sorted(samples, key=lambda sample: sample.state.step_count)}
        for rank, sample in by_rank.items():
            count = sample.state.step_count
            last_count = self._last_step_counts.get(rank, 0)
            self._last_step_counts[rank] = count
            total = self._total_step_counts.get(rank, 0) + (count - last_count if count >= last_count else count)
            self._total_step_counts[rank] = total
            if total > self._attempt_step_count:
                self._record_steps(sample, total, now)

    def _record_steps(self, sample: RankSample, attempt_step_count: int, now: float) -> None:
        is_first_step = not self._attempt_step_count
        if is_first_step and self.activity is Activity.STARTING:
            self.change_activity(Activity.TRAINING, now - sample.state.first_step_age)
        progress = self._progress
        if progress is None:
            return
        if is_first_step:
            progress = replace(progress, discarded_step_count=0 if self._has_loaded_checkpoint else progress.step_count)
        self._progress = replace(
            progress,
            step_count=progress.step_count + attempt_step_count - self._attempt_step_count,
            step_seconds=sample.state.step_seconds or progress.step_seconds,
        )
        self._attempt_step_count = attempt_step_count

    def resume_activity(self, since: float) -> None:
        """End a stall at `since`."""
        self.change_activity(Activity.TRAINING if self._attempt_step_count else Activity.STARTING, since)


def _charge_time(progress: Progress, end_time: float) -> Progress:
    seconds = max(end_time - progress.time, 0.0)
    field_name = _FIELD_BY_ACTIVITY.get(progress.activity)
    changes = {field_name: getattr(progress, field_name) + seconds} if field_name else {}
    return replace(progress, time=progress.time + seconds, **changes)
