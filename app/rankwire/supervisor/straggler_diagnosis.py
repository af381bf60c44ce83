"""Finds the ranks that are late step after step. It is pure, and linear in the number of ranks.

At a given instant, a straggler has usually started fewer collectives than its peers. Unlike the time spent in a call,
that also holds under NCCL, where a rank waits at an arbitrary later synchronization.
"""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from typing import Mapping, Sequence

from .samples import TIMELINE_INTERVAL_SECONDS, RankSample, Timeline

_MIN_INSTANT_COUNT = 16
_MIN_LATE_SHARE = 0.5  # a rank that is twice as slow as its peers is late at half of the instants
_MIN_LATE_STEP_COUNT = 4
# Below this, the delay of a monitor's thread is a large part of a step.
_MIN_STEP_SECONDS = 0.05
_MAX_CLOCK_OFFSET_STEPS = 0.25


def find_stragglers(samples: Sequence[RankSample], clock_offsets: Mapping[int, float]) -> list[RankSample]:
    """Return the stragglers among `samples`. `clock_offsets` has the offset of each rank's Unix clock, by rank."""
    counts_by_instant: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for sample in samples:
        for instant, count in _list_counts(sample.state.timeline):
            counts_by_instant[instant].append(count)
    # A rank is late if at least half of its peers are ahead of it.
    references = {
        instant: sorted(counts)[(len(counts) + 1) // 2]
        for instant, counts in counts_by_instant.items()
        if len(counts) > 1
    }
    median_offset = statistics.median(clock_offsets.values())
    return [
        sample
        for sample in samples
        if _is_straggler(sample, references, clock_offset=abs(clock_offsets[sample.rank] - median_offset))
    ]


def _list_counts(timeline: Timeline | None) -> list[tuple[tuple[str, int], int]]:
    if timeline is None:
        return []
    return [
        ((timeline.group, timeline.first_index + offset * timeline.stride), count)
        for offset, count in enumerate(timeline.counts)
        if count >= 0
    ]


def _is_straggler(sample: RankSample, references: Mapping[tuple[str, int], int], *, clock_offset: float) -> bool:
    counts = [(instant, count) for instant, count in _list_counts(sample.state.timeline) if instant in references]
    if len(counts) < _MIN_INSTANT_COUNT:
        return False
    (_, first_index), first_count = counts[0]
    (_, last_index), last_count = counts[-1]
    advance = last_count - first_count
    # Without an optimizer, the time between two collectives is a lower bound on a step.
    step_seconds = sample.state.step_seconds or (last_index - first_index) * TIMELINE_INTERVAL_SECONDS / max(advance, 1)
    if step_seconds < _MIN_STEP_SECONDS or clock_offset > _MAX_CLOCK_OFFSET_STEPS * step_seconds:
        return False
    # A rank cannot be several steps late. Such a lag comes from Gloo's count of sends and receives in a pipeline.
    if any(references[instant] - count > advance / _MIN_LATE_STEP_COUNT for instant, count in counts):
        return False
    late_counts = Counter(count for instant, count in counts if count < references[instant])
    # One long pause, such as a save, is not a straggler.
    repeated_count = sum(late_counts.values()) - max(late_counts.values(), default=0)
    return len(late_counts) >= _MIN_LATE_STEP_COUNT and repeated_count >= _MIN_LATE_SHARE * (len(counts) - 1)
