"""The monitor's record of one training process: its steps, its saves, and its collective counts over time."""

from __future__ import annotations

import _thread
import contextlib
import math
import sys
import threading
import time
from collections import Counter, deque
from types import FrameType
from typing import Any, NamedTuple

from . import stacks
from .monitor_torch import read_collective_counts, read_world_size
from .samples import (
    SAVE_GAP_SECONDS,
    TIMELINE_INTERVAL_SECONDS,
    CollectiveCount,
    ProcessSample,
    Timeline,
    TrainingState,
)
from .stacks import Frame

_STEP_HISTORY_LENGTH = 32
_TIMELINE_LENGTH = 32
_MAX_TIMELINE_STRIDE = 64
_MIN_DISTINCT_COUNTS = 8  # the stride grows until the timeline covers several steps
_MAX_INSTANT_DELAY_SECONDS = 0.05
# The fractional parts of its multiples are evenly spread, so the instants match the period of no training loop.
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_WAIT_FUNCTIONS = ("wait", "get", "join", "select", "poll", "_recv", "_wait_for_tstate_lock")


class _Instant(NamedTuple):
    busiest: CollectiveCount
    location: str  # empty during communication


class Recorder:
    """The training thread calls the `record_*` methods, except `record_instant`, which the monitor's thread calls."""

    def __init__(self) -> None:
        self._training_thread_id = 0
        # Functions that enclose the training loop, such as `train_and_save`, are not saves.
        self._enclosing_functions: set[tuple[str, str]] = set()
        self._step_counts: dict[int, int] = {}  # by optimizer, because one step may involve several
        self._step_count = 0
        self._step_times: deque[float] = deque(maxlen=_STEP_HISTORY_LENGTH)
        self._first_step_time = 0.0
        self._progress_time = time.monotonic()
        self._save_time = -math.inf
        self._has_loaded_checkpoint = False
        self._collective_counts: tuple[CollectiveCount, ...] = ()
        self._instants: dict[int, _Instant] = {}
        self._next_index = 0

    def record_training_thread(self) -> None:
        """Make the calling thread the one whose stack is sampled."""
        self._training_thread_id = _thread.get_ident()
        self._enclosing_functions = {(frame.path, frame.function) for frame in _list_frames(sys._getframe())}

    def record_step(self, optimizer: Any) -> None:
        """Count a step of `optimizer`."""
        count = self._step_counts.get(id(optimizer), 0) + 1
        self._step_counts[id(optimizer)] = count
        now = time.monotonic()
        if not self._step_count:
            self._first_step_time = now
            self.record_training_thread()
            self._has_loaded_checkpoint |= bool(getattr(optimizer, "state", None))
        if count > self._step_count:
            self._step_times.append(now)
            self._step_count = count
        self._progress_time = now
        self._save_time = -math.inf

    def record_save(self) -> None:
        """Note that a save is in progress."""
        self._save_time = time.monotonic()

    def record_load(self) -> None:
        """Note that `torch.load` has read a tensor."""
        self._has_loaded_checkpoint = True

    def record_instant(self, unix_time: float) -> float:
        """Extend the timeline if an instant is due at `unix_time`, and return the Unix time of the next instant."""
        index = self._next_index
        delay = unix_time - _get_instant_time(index)
        if -2 * TIMELINE_INTERVAL_SECONDS < delay < 0:  # a larger lead means that the clock was set back
            return _get_instant_time(index)
        self._update_collective_counts()
        frames = self._read_training_frames()
        if self._is_in_save_function(frames):
            self.record_save()
        if self._collective_counts and 0 <= delay < _MAX_INSTANT_DELAY_SECONDS:
            location = "" if stacks.is_communicating(frames) else stacks.find_location(frames)
            self._instants[index] = _Instant(self._collective_counts[0], sys.intern(location))
        if len(self._instants) > _TIMELINE_LENGTH * _MAX_TIMELINE_STRIDE:
            del self._instants[next(iter(self._instants))]
        self._next_index = int(unix_time / TIMELINE_INTERVAL_SECONDS) + 1
        return _get_instant_time(self._next_index)

    def build_sample(self) -> ProcessSample:
        """Return the process's current state and the training thread's stack."""
        self._update_collective_counts()
        frames = self._read_training_frames()
        step_times = list(self._step_times.copy())
        step_durations = sorted(end - start for start, end in zip(step_times, step_times[1:]))
        progress_time = self._progress_time
        first_step_time = self._first_step_time
        now = time.monotonic()
        state = TrainingState(
            world_size=read_world_size(),
            step_count=self._step_count,
            step_seconds=step_durations[(len(step_durations) - 1) // 2] if step_durations else 0,
            first_step_age=now - first_step_time if step_times else 0,
            progress_age=now - progress_time,
            collective_counts=self._collective_counts,
            timeline=self._build_timeline(),
            has_loaded_checkpoint=self._has_loaded_checkpoint,
            is_saving=self._is_saving(frames, now),
        )
        return ProcessSample(state, stacks.truncate_stack(frames))

    def _update_collective_counts(self) -> None:
        counts = read_collective_counts()
        if counts != self._collective_counts:
            self._collective_counts = counts
            self._progress_time = time.monotonic()

    def _read_training_frames(self) -> list[Frame]:
        frames_by_thread = sys._current_frames()
        main_frame = frames_by_thread.get(threading.main_thread().ident or 0)
        return _list_frames(frames_by_thread.get(self._training_thread_id, main_frame))

    def _is_in_save_function(self, frames: list[Frame]) -> bool:
        inner_frames = (frame for frame in frames if (frame.path, frame.function) not in self._enclosing_functions)
        return stacks.is_saving(inner_frames)

    def _is_saving(self, training_frames: list[Frame], now: float) -> bool:
        is_in_save = self._is_in_save_function(training_frames) or now - self._save_time < SAVE_GAP_SECONDS
        if is_in_save and not stacks.is_communicating(training_frames):
            return True
        # Another thread, such as an `autosave_loop`, may sleep in a function of its own, so only libraries count.
        for thread_id, innermost_frame in sys._current_frames().items():
            frames = _list_frames(innermost_frame)
            is_waiting = frames[0].function in _WAIT_FUNCTIONS or stacks.is_communicating(frames)
            is_other_thread = thread_id not in (self._training_thread_id, _thread.get_ident())
            library_frames = (frame for frame in frames if not frame.is_user_code)
            if is_other_thread and not is_waiting and stacks.is_saving(library_frames):
                return True
        return False

    def _build_timeline(self) -> Timeline | None:
        with contextlib.suppress(StopIteration):
            last_index = next(reversed(self._instants))
            group = self._instants[last_index].busiest.group
            stride = 1
            while True:
                end_index = last_index - last_index % stride
                indexes = range(end_index - stride * (_TIMELINE_LENGTH - 1), end_index + 1, stride)
                instants = [self._instants.get(index) for index in indexes]
                counts = tuple(item.busiest.count if item and item.busiest.group == group else -1 for item in instants)
                is_whole_history = indexes[0] <= next(iter(self._instants))
                if len(set(counts)) > _MIN_DISTINCT_COUNTS or is_whole_history or stride == _MAX_TIMELINE_STRIDE:
                    break
                stride *= 2
            locations = Counter(item.location for item in instants if item and item.location)
            return Timeline(group, indexes[0], stride, counts, max(locations, key=locations.__getitem__, default=""))
        return None


def _get_instant_time(index: int) -> float:
    return (index + index * _GOLDEN_RATIO % 1) * TIMELINE_INTERVAL_SECONDS


def _list_frames(frame: FrameType | None) -> list[Frame]:
    frames = []
    while frame:
        frames.append(stacks.build_frame(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return frames
