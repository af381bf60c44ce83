"""Builds the samples of one pod's ranks during one attempt. The supervisor runs it in a thread."""

from __future__ import annotations

import time
import zlib
from dataclasses import replace
from typing import Mapping, NamedTuple

from . import messages, stacks
from .channel import MAX_LINE_BYTES
from .config import Config
from .monitor_client import MonitoredProcess, query_monitors, read_stack
from .process_info import ProcessInfo, list_descendants
from .samples import RankSample, TrainingState, compute_report_delay
from .stacks import ProcessStack
from .usage import IdleTimer, Usage, read_usage

# A rank that has made progress within this time is not examined further.
_QUIET_SECONDS = 1.0


class PodSample(NamedTuple):
    """The result of `Sampler.take_sample`."""

    ranks: tuple[RankSample, ...]
    last_active_time: float  # of all the command's processes; measured only for `--hang-timeout`


class _RankTracker:
    """What is known about one training process from all its samples."""

    def __init__(self, process: MonitoredProcess, now: float) -> None:
        self.state = TrainingState()
        self.idle_timer = IdleTimer(now)
        self._stack = ProcessStack(process.rank, process.pid)
        self._answer_time = now
        self._change_time = now
        self._has_dump = False

    def update(self, config: Config, process: MonitoredProcess, now: float) -> None:
        """Take the state and the stack from `process`, which was queried at `now`."""
        directory = config.state_directory
        if process.sample:
            self.state = process.sample.state
            self._answer_time = now
            if process.sample.frames != self._stack.frames or self.state.progress_age < _QUIET_SECONDS:
                self._change_time = now
                self._has_dump = False
                self._stack = read_stack(directory, process, should_dump_loaders=False)
            self._change_time = max(self._change_time, now - self.state.progress_age)
        elif self._answer_time > self._change_time:
            self._has_dump = False  # the last answer's stack may be older than the deadlock
            self._change_time = self._answer_time
        # A dump takes a signal, so there is one for each stack, and only when a stall may soon be reported.
        if not self._has_dump and now - self._change_time >= compute_report_delay(config.stall_timeout) / 2:
            self._has_dump = True
            self._stack = read_stack(directory, process)

    def is_quiet(self, now: float) -> bool:
        """Return whether the process has made no recent progress."""
        return self.state.progress_age + now - self._answer_time >= _QUIET_SECONDS

    def build_sample(self, process: MonitoredProcess, now: float) -> RankSample:
        """Return the sample for the leader."""
        answer_age = now - self._answer_time
        frames = self._stack.frames
        is_current = bool(process.sample) or self._has_dump
        is_saving = self.state.is_saving if process.sample else stacks.is_saving(frames)
        return RankSample(
            rank=process.rank,
            state=replace(
                self.state,
                first_step_age=self.state.first_step_age + answer_age,
                progress_age=self.state.progress_age + answer_age,
                is_saving=is_saving,
            ),
            location=stacks.find_location(self._stack.loader_frames + frames) if is_current else "",
            stack_hash=zlib.crc32(repr(frames).encode()),
            is_communicating=is_current and stacks.is_communicating(frames),
            is_stopped=process.info.is_stopped,
            is_in_debugger=process.info.is_traced or stacks.is_in_debugger(frames),
            unchanged_seconds=now - self._change_time,
            idle_seconds=now - max(self._change_time, self.idle_timer.last_active_time),
        )


class Sampler:
    """Samples the processes whose monitors listen in the pod's state directory."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._trackers: dict[int, _RankTracker] = {}
        self._pod_timer = IdleTimer(time.monotonic())

    def take_sample(self) -> PodSample:
        """Query the monitors, and measure the usage of the ranks that make no progress."""
        now = time.monotonic()
        processes = query_monitors(self._config.state_directory)
        self._trackers = {
            process.pid: self._trackers.get(process.pid) or _RankTracker(process, now) for process in processes
        }
        for process in processes:
            self._trackers[process.pid].update(self._config, process, now)
        quiet_pids = [pid for pid, tracker in self._trackers.items() if tracker.is_quiet(now)]
        for pid in self._trackers.keys() - quiet_pids:
            self._trackers[pid].idle_timer = IdleTimer(now)
        if quiet_pids or self._config.hang_timeout:
            descendants = list_descendants()
            usage = read_usage(descendants)
            self._pod_timer.record_usage(usage, now)
            self._record_rank_usage(quiet_pids, descendants, usage, now)
        samples = tuple(self._trackers[process.pid].build_sample(process, now) for process in processes)
        return PodSample(samples if _is_valid_message(samples) else (), self._pod_timer.last_active_time)

    def _record_rank_usage(
        self, rank_pids: list[int], descendants: Mapping[int, ProcessInfo], usage: Mapping[int, Usage], now: float
    ) -> None:
        """Charge each rank with its descendants, and with the processes of no rank, for which any rank may wait."""
        world_size = max((tracker.state.world_size for tracker in self._trackers.values()), default=1)
        owner_pids = {pid: pid for pid, tracker in self._trackers.items() if tracker.state.world_size == world_size}
        for pid, process in descendants.items():
            if process.parent_pid in owner_pids:
                owner_pids.setdefault(pid, owner_pids[process.parent_pid])
        for rank_pid in rank_pids:
            rank_usage = {pid: item for pid, item in usage.items() if owner_pids.get(pid, rank_pid) == rank_pid}
            self._trackers[rank_pid].idle_timer.record_usage(rank_usage, now)


def _is_valid_message(samples: tuple[RankSample, ...]) -> bool:
    """Return whether the leader would accept `samples`. It disconnects a member that sends an invalid message."""
    payload = messages.encode(messages.Samples(samples, send_time=0))
    try:
        messages.decode(payload)
    except messages.InvalidMessageError:
        return False
    return len(payload) < 0.99 * MAX_LINE_BYTES
