"""The threads that examine the command's processes, which can block, during one attempt and while it stops."""

from __future__ import annotations

import contextlib
import functools
import math
import threading
import time
from typing import Callable

from . import stacks
from .checkpoint_writes import SaveDetector
from .config import Config
from .loop import Loop
from .member import Member
from .monitor_client import read_stacks, reset_directory
from .notices import PREFIX
from .process_info import is_process_alive
from .sampler import Sampler
from .samples import compute_sample_interval

_SAVE_POLL_SECONDS = 0.1
_EXIT_POLL_SECONDS = 0.01
_EXIT_TIMEOUT_SECONDS = 60.0  # a thread that is no daemon can keep a failed trainer alive forever


class AttemptWatcher:
    """Passes samples and saves to `member`. The callbacks run in the loop's thread, and none runs after `close`."""

    def __init__(self, config: Config, member: Member, *, loop: Loop, log: Callable[[str], None]) -> None:
        self.last_active_time = -math.inf  # measured only for `--hang-timeout`
        self._exit_deadlines: dict[int, float] = {}  # by PID
        self._config = config
        self._member = member
        self._loop = loop
        self._log = log
        self._stop_event = threading.Event()
        self._close_event = threading.Event()

    def start_sampling(self) -> None:
        """Prepare for the monitors of a new attempt, and sample them unless the job is elastic."""
        reset_directory(self._config.state_directory)
        if self._config.leader:
            threading.Thread(target=self._sample_until_stopped, daemon=True).start()

    def start_stop(self, send_signal: Callable[[], None], *, should_log_stacks: bool) -> None:
        """Call `send_signal` once no checkpoint is being written. A repetition has no effect."""
        if not self._stop_event.is_set():
            self._stop_event.set()
            threading.Thread(target=self._watch_saves, args=(send_signal, should_log_stacks), daemon=True).start()

    def add_exiting_process(self, pid: int) -> None:
        """Delay the stop signal while the failed trainer `pid` runs its exit handlers, which may upload logs."""
        self._exit_deadlines[pid] = time.monotonic() + _EXIT_TIMEOUT_SECONDS

    def close(self) -> None:
        """End the threads, because the attempt has no process left."""
        self._stop_event.set()
        self._close_event.set()

    def _call_soon(self, callback: Callable[[], None]) -> None:
        self._loop.call_soon(lambda: None if self._close_event.is_set() else callback())

    def _has_exiting_process(self) -> bool:
        deadlines = self._exit_deadlines.copy()
        return any(time.monotonic() < deadline and is_process_alive(pid) for pid, deadline in deadlines.items())

    def _sample_until_stopped(self) -> None:
        sampler = Sampler(self._config)
        has_sent_ranks = False
        world_size = 1
        while not self._stop_event.wait(compute_sample_interval(world_size)):
            with contextlib.suppress(OSError):
                ranks, self.last_active_time = sampler.take_sample()
                world_size = max((sample.state.world_size for sample in ranks), default=1)
                if ranks or has_sent_ranks:
                    self._call_soon(functools.partial(self._member.on_samples, ranks, time.time()))
                has_sent_ranks = bool(ranks)

    def _watch_saves(self, send_signal: Callable[[], None], should_log_stacks: bool) -> None:
        """Also watch after the signal, because a process may react to it by saving."""
        while self._has_exiting_process():
            self._call_soon(self._report_save_progress)
            time.sleep(_EXIT_POLL_SECONDS)
        timeout = self._config.checkpoint_timeout
        deadline = time.monotonic() + timeout
        detector = SaveDetector(self._config.state_directory)
        is_save_logged = False
        with contextlib.suppress(OSError):
            if should_log_stacks:
                self._log_stacks()
            while time.monotonic() < deadline and not self._close_event.is_set():
                is_saving = detector.is_saving()
                self._call_soon(self._report_save_progress if is_saving else send_signal)
                if is_saving and not is_save_logged:
                    is_save_logged = True
                    self._log_line(f"a checkpoint is being written; waiting up to {timeout:g} s (--checkpoint-timeout)")
                self._close_event.wait(_SAVE_POLL_SECONDS)
        self._call_soon(send_signal)

    def _report_save_progress(self) -> None:
        self._member.on_save_progress(time.monotonic())

    def _log_stacks(self) -> None:
        for stack in read_stacks(self._config.state_directory):
            heading = f"stack of rank {stack.rank} (process {stack.pid}), most recent call last:"
            self._log_line("\n".join((heading, *stacks.format_stack(stack))))

    def _log_line(self, text: str) -> None:
        self._loop.call_soon(lambda: self._log(PREFIX + text))
