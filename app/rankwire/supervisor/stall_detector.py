"""The leader's record of one attempt's samples, and its decision to report a stall or to restart. It does no I/O."""

from __future__ import annotations

import hashlib
import math
from dataclasses import replace
from typing import NamedTuple

from .codec import MAX_STRING_LENGTH
from .config import Config
from .messages import Samples
from .notices import Failure, FailureReason
from .progress import MAX_BLOCKING_RANKS, BlockingRank, Stall, StallKind
from .samples import RankSample, compute_report_delay, compute_sample_interval
from .stall_diagnosis import Diagnosis, diagnose_stall
from .status import RestartHistory
from .straggler_diagnosis import find_stragglers

# These bound the rate at which a stall changes the stored status.
_MIN_UPDATE_INTERVAL_SECONDS = 10.0
_STRAGGLER_EXPIRY_SECONDS = 30.0
# How long a stall remains after one of the ranks has stopped sending samples.
_STALL_EXPIRY_SECONDS = 60.0
_STRAGGLER_CHECK_INTERVALS = 3  # in sample intervals
_MAX_SAMPLE_AGE_INTERVALS = 5
_MAX_TIMEOUT_DOUBLINGS = 16
_MAX_NAMED_RANKS = 2


class _PodSamples(NamedTuple):
    pod: str
    pod_rank: int
    ranks: tuple[RankSample, ...]
    receive_time: float
    clock_offset: float


class StallDetector:
    """Holds the latest samples of every pod. All times are monotonic."""

    def __init__(self, config: Config, history: RestartHistory, *, now: float, epoch_offset: float) -> None:
        self.stall: Stall | None = None
        self.progress_time = now
        self.should_restart = False
        self._config = config
        self._history = history
        self._epoch_offset = epoch_offset
        self._pods: dict[int, _PodSamples] = {}
        self._update_time = -math.inf
        self._world_time = now  # when every rank last had a recent sample
        self._next_straggler_check_time = now
        self._straggler_time = -math.inf
        self._previous_straggler_ranks: set[int] = set()

    @property
    def is_stalled(self) -> bool:
        """Whether a stall, as opposed to a straggler, is being reported."""
        return self.stall is not None and self.stall.kind is StallKind.STALLED

    def record_samples(self, pod: str, pod_rank: int, message: Samples, now: float) -> None:
        """Store the samples in `message`, from `pod`, and end a reported stall if they show progress."""
        clock_offset = message.send_time - now - self._epoch_offset
        previous = self._pods.get(pod_rank)
        self._pods[pod_rank] = _PodSamples(pod, pod_rank, message.ranks, now, clock_offset)
        # The counters decide, because an age is blurred by the delay of its message.
        previous_counters = set(map(_get_counters, previous.ranks)) if previous else set()
        ages = [sample.state.progress_age for sample in message.ranks if _get_counters(sample) not in previous_counters]
        if ages:
            self.progress_time = max(self.progress_time, now - min(ages))
            if self.is_stalled:
                self.stall = None

    def check_samples(self, now: float) -> None:
        """Update `stall` and `should_restart`."""
        self.should_restart = False
        pods_by_rank, samples = self._select_world(now)
        if not samples:
            # After their collective's timeout, the waiting ranks are gone some time before their pods report failures.
            self.stall = self.stall if now - self._world_time < _STALL_EXPIRY_SECONDS else None
            return
        self._world_time = now
        step_seconds = max(sample.state.step_seconds for sample in samples)
        report_delay = compute_report_delay(self._config.stall_timeout)
        if now - self.progress_time < max(report_delay, min(2 * step_seconds, self._config.stall_timeout or math.inf)):
            self._check_stragglers(pods_by_rank, samples, now)
            return
        diagnosis = diagnose_stall(samples)
        is_everyone = diagnosis is not None and len(diagnosis.blocking) == len(samples)
        # Ranks that all compute, or that have not yet trained, are reported only after a long time at the same line.
        if diagnosis and is_everyone and not self.is_stalled:
            has_stepped = all(sample.state.step_count for sample in samples)
            seconds = min(sample.unchanged_seconds for sample in samples) if has_stepped else diagnosis.idle_seconds
            diagnosis = diagnosis if seconds >= report_delay else None
        if diagnosis:
            self._report_stall(diagnosis, pods_by_rank, report_delay=report_delay, now=now)

    def build_failure(self, now: float) -> Failure | None:
        """Return the failure that names the ranks of the current stall, or None if there is no stall."""
        stall = self.stall
        if stall is None or not self.is_stalled:
            return None
        first = stall.ranks[0]
        pod_rank = next(entry.pod_rank for entry in self._pods.values() if entry.pod == first.pod)
        message = f"no progress for {now + self._epoch_offset - stall.since:.0f} s; {_describe_ranks(stall)}"
        return Failure(
            pod=first.pod,
            rank=pod_rank,
            reason=FailureReason.STALLED,
            time=stall.since,
            message=message[:MAX_STRING_LENGTH],
            error_signature=_compute_signature(first.location),
        )

    def _select_world(self, now: float) -> tuple[dict[int, _PodSamples], list[RankSample]]:
        """Return the pod and the sample of each rank of the largest world, or nothing unless all are present."""
        entries = [(pod, sample) for pod in self._pods.values() for sample in pod.ranks]
        world_size = max((sample.state.world_size for _, sample in entries), default=0)
        min_time = now - _MAX_SAMPLE_AGE_INTERVALS * compute_sample_interval(world_size)
        entries = [(pod, sample) for pod, sample in entries if sample.state.world_size == world_size]
        pods_by_rank = {sample.rank: pod for pod, sample in entries if pod.receive_time >= min_time}
        if not len(entries) == len(pods_by_rank) == world_size:
            return {}, []
        return pods_by_rank, sorted((sample for _, sample in entries), key=lambda sample: sample.rank)

    def _report_stall(
        self, diagnosis: Diagnosis, pods_by_rank: dict[int, _PodSamples], *, report_delay: float, now: float
    ) -> None:
        blocking = diagnosis.blocking
        timeout = 0.0 if diagnosis.stuck_seconds is None else self._compute_timeout(blocking[0].location)
        self.should_restart = 0 < timeout <= (diagnosis.stuck_seconds or 0)
        stall = Stall(
            kind=StallKind.STALLED,
            since=self.progress_time + self._epoch_offset,
            ranks=tuple(
                BlockingRank(sample.rank, pods_by_rank[sample.rank].pod, sample.location)
                for sample in blocking[:MAX_BLOCKING_RANKS]
            ),
            rank_count=len(blocking),
            world_size=len(pods_by_rank),
            is_idle=diagnosis.idle_seconds >= report_delay / 2,
            restart_timeout=timeout,
        )
        # The line of a busy rank changes all the time, so the updates become rarer as the stall grows older.
        interval = max(_MIN_UPDATE_INTERVAL_SECONDS, self._update_time - self.progress_time)
        has_become_idle = stall.is_idle and self.stall is not None and not self.stall.is_idle
        is_due = now - self._update_time >= (_MIN_UPDATE_INTERVAL_SECONDS if has_become_idle else interval)
        if self.should_restart or not self.is_stalled or (is_due and stall != self.stall):
            self.stall = stall
            self._update_time = now

    def _compute_timeout(self, location: str) -> float:
        """Return `--stall-timeout`, doubled for each consecutive earlier stall at `location`."""
        is_repeated = bool(location) and self._history.error_signature == _compute_signature(location)
        doubling_count = min(self._history.same_error_count, _MAX_TIMEOUT_DOUBLINGS) if is_repeated else 0
        return self._config.stall_timeout * 2.0**doubling_count

    def _check_stragglers(self, pods_by_rank: dict[int, _PodSamples], samples: list[RankSample], now: float) -> None:
        if now < self._next_straggler_check_time:
            return
        self._next_straggler_check_time = now + _STRAGGLER_CHECK_INTERVALS * compute_sample_interval(len(samples))
        found = find_stragglers(samples, {rank: pod.clock_offset for rank, pod in pods_by_rank.items()})
        stragglers = [sample for sample in found if sample.rank in self._previous_straggler_ranks]
        self._previous_straggler_ranks = {sample.rank for sample in found}
        ranks = tuple(
            BlockingRank(sample.rank, pods_by_rank[sample.rank].pod, _get_frequent_location(sample))
            for sample in stragglers[:MAX_BLOCKING_RANKS]
        )
        if ranks and self.stall and _omit_locations(ranks) == _omit_locations(self.stall.ranks):
            self._straggler_time = now
        elif ranks and (self.stall is None or now - self._update_time >= _MIN_UPDATE_INTERVAL_SECONDS):
            self.stall = Stall(StallKind.STRAGGLER, now + self._epoch_offset, ranks, len(stragglers), len(samples))
            self._straggler_time = now
            self._update_time = now
        elif now - self._straggler_time > _STRAGGLER_EXPIRY_SECONDS:
            self.stall = None


def _describe_ranks(stall: Stall) -> str:
    """Return a clause that names the first few ranks of `stall`, with their pods and lines."""
    clauses = [
        f"rank {entry.rank} in pod {entry.pod} is at {entry.location or 'an unknown line'}"
        for entry in stall.ranks[:_MAX_NAMED_RANKS]
    ]
    other_count = stall.rank_count - len(clauses)
    return ", ".join(clauses) + (f", and {other_count} more" if other_count else "")


def _get_counters(sample: RankSample) -> tuple[object, ...]:
    return sample.rank, sample.state.step_count, sample.state.collective_counts


def _get_frequent_location(sample: RankSample) -> str:
    return sample.state.timeline.location if sample.state.timeline else ""


def _omit_locations(ranks: tuple[BlockingRank, ...]) -> list[BlockingRank]:
    return [replace(entry, location="") for entry in ranks]


def _compute_signature(location: str) -> str:
    return hashlib.sha256(f"stalled at {location}".encode()).hexdigest()[:16] if location else ""
