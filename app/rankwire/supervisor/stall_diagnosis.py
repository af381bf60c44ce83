"""Finds the ranks that a job waits for, from one sample of every rank. It is pure, and takes linear time."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, Sequence

from .samples import RankSample

# A rank whose stack has changed within this time is working, whatever its collective count.
_MIN_WAIT_SECONDS = 3.0


class Diagnosis(NamedTuple):
    """The cause of a stall."""

    blocking: list[RankSample]
    idle_seconds: float  # of the least idle rank among `blocking`
    # For how long a restart has been the only remedy; None if the evidence cannot justify a restart.
    stuck_seconds: float | None


def diagnose_stall(samples: Sequence[RankSample]) -> Diagnosis | None:
    """Return the cause if `samples`, of which none shows recent progress, are those of a stalled job."""
    ahead_ranks = _find_ranks_ahead(samples)
    blocking = [sample for sample in samples if sample.is_stopped] or _find_nonwaiting(samples, ahead_ranks)
    is_deadlock = not blocking
    if is_deadlock:
        blocking = _find_minority(samples) or [sample for sample in samples if sample.rank not in ahead_ranks]
        blocking = blocking or list(samples)
    idle_seconds = min(sample.idle_seconds for sample in blocking)
    unchanged_seconds = min(sample.unchanged_seconds for sample in samples)
    is_everyone = len(blocking) == len(samples)
    if is_everyone and unchanged_seconds < _MIN_WAIT_SECONDS:
        return None  # the ranks evaluate or preprocess together
    is_protected = any(sample.state.is_saving or sample.is_in_debugger for sample in samples)
    if is_protected or (is_everyone and not is_deadlock):  # ranks that wait for no peer may wait for data on purpose
        return Diagnosis(blocking, idle_seconds, None)
    # In a deadlock, any rank may be computing inside the call in which it seems to wait.
    idle_samples = samples if is_deadlock else blocking
    return Diagnosis(blocking, idle_seconds, min(unchanged_seconds, *(sample.idle_seconds for sample in idle_samples)))


def _find_ranks_ahead(samples: Sequence[RankSample]) -> set[int]:
    """Return the ranks that have started a collective which another rank of the group has not."""
    min_counts: dict[str, int] = {}
    for sample in samples:
        for entry in sample.state.collective_counts:
            min_counts[entry.group] = min(entry.count, min_counts.get(entry.group, entry.count))
    return {
        sample.rank
        for sample in samples
        if any(entry.count > min_counts[entry.group] for entry in sample.state.collective_counts)
    }


def _find_nonwaiting(samples: Sequence[RankSample], ahead_ranks: set[int]) -> list[RankSample]:
    """Return the ranks that wait for no peer.

    Under NCCL a collective returns at once, and the rank blocks at a later synchronization, so being ahead is the only
    sign of waiting. Gloo also counts sends and receives, so there a pipeline stage can be ahead without waiting.
    """
    working = [sample for sample in samples if sample.unchanged_seconds < _MIN_WAIT_SECONDS]
    blocked = [sample for sample in samples if sample.unchanged_seconds >= _MIN_WAIT_SECONDS]
    outside = [sample for sample in blocked if not sample.is_communicating]
    nonwaiting = working + [sample for sample in outside if sample.rank not in ahead_ranks]
    return sorted(nonwaiting or outside, key=lambda sample: sample.rank)


def _find_minority(samples: Sequence[RankSample]) -> list[RankSample]:
    """Return the ranks whose stack differs from that of a majority, as after a skipped collective."""
    majority_hash, rank_count = Counter(sample.stack_hash for sample in samples).most_common(1)[0]
    return [sample for sample in samples if sample.stack_hash != majority_hash] if 2 * rank_count > len(samples) else []
