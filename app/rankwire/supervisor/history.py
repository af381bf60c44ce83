"""The restart policy: which failures count, when the job gives up, and how long the next attempt waits."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from .config import Config
from .notices import Failure, FailureReason, RestartEvent
from .status import CauseCount, FailureCount, RestartHistory

# A restarted attempt that fails within this time delays the next attempt.
_QUICK_FAILURE_SECONDS = 60.0
_MAX_BACKOFF_SECONDS = 300.0
_MAX_BACKOFF_DOUBLINGS = 32  # keeps the power of two finite
_MAX_FAILURE_COUNTS = 32
_EMPTY_HISTORY = RestartHistory()


@dataclass(frozen=True)
class AttemptState:
    """The state that every pod keeps, so that a new leader or a restarted container can continue the job."""

    attempt: int = -1  # the last attempt that the pod started
    history: RestartHistory = _EMPTY_HISTORY
    failure: Failure | None = None  # the failure that ended `attempt`
    is_failure_recorded: bool = False  # whether `history` includes `failure`

    @property
    def sort_key(self) -> tuple[int, bool, float]:
        """The key whose maximum is the latest attempt, with its recorded failure or else its earliest failure."""
        return self.attempt, self.is_failure_recorded, -self.failure.time if self.failure else -float("inf")


class RestartDecision(NamedTuple):
    """The result of `decide_restart`."""

    history: RestartHistory
    event: RestartEvent
    delay: float  # minimum seconds until the next attempt


def decide_restart(config: Config, history: RestartHistory, failure: Failure, duration: float) -> RestartDecision:
    """Add `failure`, which ended an attempt after `duration` seconds, to `history`, and apply the limits."""
    is_quick = duration < _QUICK_FAILURE_SECONDS and failure.attempt > 0
    history = _expire_failures(history, failure.time, config.restart_window)
    initial_failure = history.initial_failure if is_quick else None
    history = replace(
        history,
        backoff_count=history.backoff_count + failure.is_counted if is_quick else 0,
        initial_failure=initial_failure or (replace(failure, log_lines=()) if failure.is_counted else None),
    )
    if failure.is_counted:
        is_same_error = bool(failure.error_signature) and failure.error_signature == history.error_signature
        history = replace(
            history,
            recent_failures=_compact_counts((*history.recent_failures, FailureCount(failure.time))),
            error_signature=failure.error_signature,
            same_error_count=history.same_error_count + 1 if is_same_error else 1,
        )
    failure_count = _count_failures(history)
    is_final = failure.is_fatal or (failure.is_counted and failure_count > config.max_restarts)
    restart_count = min(max(failure_count - is_final, 0), config.max_restarts)
    history = replace(history, counted_restart_count=restart_count)
    if not is_final:
        cause_counts = _sum_causes((*history.cause_counts, CauseCount(failure.reason, 1)))
        history = replace(history, total_restart_count=history.total_restart_count + 1, cause_counts=cause_counts)
    event = RestartEvent(restart_count, config.max_restarts, failure, is_final, initial_failure if is_final else None)
    return RestartDecision(history, event, _compute_backoff(config, history) if failure.is_counted else 0.0)


def concatenate_histories(earlier: RestartHistory, later: RestartHistory) -> RestartHistory:
    """Return the history of a job that had `earlier` before a suspension, and has had `later` since."""
    latest = later if later.recent_failures else earlier
    is_same_error = bool(later.error_signature) and later.error_signature == earlier.error_signature
    combined = replace(
        latest,
        lineage=earlier.lineage,
        total_restart_count=earlier.total_restart_count + later.total_restart_count,
        cause_counts=_sum_causes((*earlier.cause_counts, *later.cause_counts)),
        recent_failures=_compact_counts((*earlier.recent_failures, *later.recent_failures)),
        same_error_count=latest.same_error_count + (earlier.same_error_count if is_same_error else 0),
    )
    return replace(combined, counted_restart_count=_count_failures(combined))


def _sum_causes(entries: tuple[CauseCount, ...]) -> tuple[CauseCount, ...]:
    counts: Counter[FailureReason] = Counter()
    for entry in entries:
        counts[entry.reason] += entry.count
    return tuple(CauseCount(reason, count) for reason, count in counts.items())


def _count_failures(history: RestartHistory) -> int:
    """Return the number of failures within the window or, if greater, of consecutive failures with the same error."""
    same_error_count = history.same_error_count if history.error_signature else 0
    return max(sum(entry.count for entry in history.recent_failures), same_error_count)


def _expire_failures(history: RestartHistory, now: float, window: float) -> RestartHistory:
    unexpired = (entry for entry in history.recent_failures if not window or now - entry.time < window)
    return replace(history, recent_failures=tuple(unexpired))


def _compact_counts(counts: tuple[FailureCount, ...]) -> tuple[FailureCount, ...]:
    """Bound the length by merging the closest entries. A merged failure expires early, never late."""
    entries = list(counts)
    while len(entries) > _MAX_FAILURE_COUNTS:
        index = min(range(len(entries) - 1), key=lambda index: entries[index + 1].time - entries[index].time)
        merged_count = entries[index].count + entries.pop(index + 1).count
        entries[index] = FailureCount(entries[index].time, merged_count)
    return tuple(entries)


def _compute_backoff(config: Config, history: RestartHistory) -> float:
    if not history.backoff_count:
        return 0.0
    delay = config.backoff * 2.0 ** min(history.backoff_count - 1, _MAX_BACKOFF_DOUBLINGS)
    return min(delay, max(_MAX_BACKOFF_SECONDS, config.backoff))
