"""The order in which a stop signal reaches the command's processes.

A process that manages its children, such as torchrun or a trainer with data-loader workers, must receive the signal
before them. A shell does not forward the signal, so its children receive it too. The readers of a pipeline, such as
`tee`, and daemons must outlive the trainer, so they receive it last.

torchrun forwards the signal to each worker's whole process group, which kills the data-loader workers and so fails the
save. Its workers that have a handler therefore receive the signal directly, and torchrun receives it after they exit.
"""

from __future__ import annotations

import contextlib
import os
import signal

from .process_info import (
    ProcessInfo,
    find_pipe_readers,
    find_torchrun_workers,
    is_nonforwarding_shell,
    list_descendants,
)


class Termination:
    """Sends `signal_number` at most once to each descendant, starting at `command_pid` if the command is running."""

    def __init__(self, signal_number: int, command_pid: int | None, *, can_bypass_torchrun: bool) -> None:
        self._can_bypass_torchrun = can_bypass_torchrun
        self._signal_number = signal_number
        self._signaled_pids: set[int] = set()
        self._drained_pids: set[int] = set()  # pipe readers that had no writer in the previous call
        descendants = list_descendants()
        # A process that starts later, as in a shell's trap, is part of the command's reaction to the signal.
        self._initial_pids = set(descendants)
        self._foreground_pids = {command_pid}
        for pid, process in descendants.items():
            if process.parent_pid in self._foreground_pids:
                self._foreground_pids.add(pid)
        self._pipe_reader_pids = find_pipe_readers(list(descendants)) - {command_pid}
        self._transparent_pids = {os.getpid()}  # the processes that do not forward the signal to their children
        self._signal_processes(descendants)

    def signal_next_processes(self) -> None:
        """Signal the processes whose parent or pipe writer has exited since the previous call."""
        self._signal_processes(list_descendants())

    def _has_saving_workers(self, pid: int, processes: dict[int, ProcessInfo]) -> bool:
        """Return whether `pid` is torchrun with workers that handle, or have received, the signal."""
        worker_pids = find_torchrun_workers(pid, processes) & self._initial_pids if self._can_bypass_torchrun else ()
        return any(
            worker_pid in self._signaled_pids or processes[worker_pid].has_handler(self._signal_number)
            for worker_pid in worker_pids
        )

    def _signal_processes(self, descendants: dict[int, ProcessInfo]) -> None:
        processes = {pid: process for pid, process in descendants.items() if not process.is_zombie}
        # A pipe reader may be waiting for a daemon that has inherited the pipe.
        waiting_reader_pids = self._pipe_reader_pids - self._drained_pids
        has_foreground = not (self._foreground_pids - waiting_reader_pids).isdisjoint(processes)
        connected_reader_pids = find_pipe_readers(list(processes)) if self._pipe_reader_pids else set()
        selected_pids = []
        for pid, process in processes.items():
            is_orphan = process.parent_pid == os.getpid()
            is_reachable = is_orphan or (process.parent_pid in self._transparent_pids and pid in self._initial_pids)
            if pid in self._signaled_pids or not is_reachable or (has_foreground and pid not in self._foreground_pids):
                continue
            if pid in self._pipe_reader_pids and pid not in self._drained_pids:
                if pid not in connected_reader_pids:
                    self._drained_pids.add(pid)  # it has until the next call to copy its remaining input
                continue
            if self._has_saving_workers(pid, processes):
                self._transparent_pids.add(pid)
                continue
            if is_nonforwarding_shell(pid, process, self._signal_number):
                self._transparent_pids.add(pid)
            selected_pids.append(pid)
        self._signaled_pids.update(selected_pids)
        for pid in selected_pids:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, self._signal_number)
                os.kill(pid, signal.SIGCONT)  # a stopped process cannot handle the signal
