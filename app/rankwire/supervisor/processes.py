"""Starting, signaling and reaping of the command and its descendants."""

from __future__ import annotations

import contextlib
import math
import os
import resource
import signal
import subprocess
import time
from typing import Callable, NamedTuple

from .environment import read_original_environment
from .process_info import list_descendants
from .standby_tree import resolve_relay, standby_sessions
from .termination import Termination

_TERMINATION_POLL_SECONDS = 0.1


class ReapResult(NamedTuple):
    """The result of `ProcessTree.reap_children`."""

    return_code: int | None  # the command's exit code or negated signal number; None if the command was not reaped
    has_children: bool


class ProcessTree:
    """The supervisor's descendants. Orphans are reparented to the supervisor, so no children means no descendants.

    Standbys are children too, but do not count.
    """

    def __init__(self, command: list[str], *, min_open_files: int, is_elastic: bool) -> None:
        self._is_elastic = is_elastic
        self._command = command
        self._child: subprocess.Popen[bytes] | None = None
        self._termination: Termination | None = None
        self._next_termination_time = math.inf
        self._env = read_original_environment()
        self._terminal_fd = _open_controlling_terminal()
        self._original_file_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        soft_limit, hard_limit = self._original_file_limits
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft_limit, min_open_files), hard_limit), hard_limit))

    @property
    def deadline(self) -> float:
        """The monotonic time at which `continue_termination` is next due."""
        return self._next_termination_time

    @property
    def command_pid(self) -> int | None:
        """The PID that the running command has in `list_descendants`."""
        return resolve_relay(self._child.pid) if self._child else None

    def set_variable(self, name: str, value: str) -> None:
        """Set the variable `name` in the command's environment."""
        self._env[os.fsencode(name)] = os.fsencode(value)

    def start_command(self, attempt: int, stdout_fd: int, stderr_fd: int) -> None:
        """Start the command for `attempt` in a new process group, so that `kill 0` excludes the supervisor."""
        is_limit_raised = resource.getrlimit(resource.RLIMIT_NOFILE) != self._original_file_limits
        has_terminal = self._terminal_fd is not None
        self._child = subprocess.Popen(
            self._command,
            env={**self._env, b"RANKWIRE_ATTEMPT": b"%d" % attempt},
            stdout=stdout_fd,
            stderr=stderr_fd,
            start_new_session=not has_terminal,
            preexec_fn=self._prepare_child if is_limit_raised or has_terminal else None,
        )

    def reap_children(self, on_exit: Callable[[int, int], None] | None = None) -> ReapResult:
        """Reap all zombie children without blocking, and pass the PID and wait status of each to `on_exit`."""
        return_code = None
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                break
            if not pid and standby_sessions and not list_descendants():
                break
            if not pid:
                return ReapResult(return_code, has_children=True)
            if on_exit:
                on_exit(pid, status)
            if self._child and pid == self._child.pid:
                return_code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
                self._child.returncode = return_code
                self._child = None
        self._termination = None
        self._next_termination_time = math.inf
        return ReapResult(return_code, has_children=False)

    def signal_command(self, signal_number: int) -> None:
        """Send `signal_number` to the command, but not to its descendants."""
        if self._child:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(self._child.pid, signal_number)

    def start_termination(self, signal_number: int) -> None:
        """Start sending `signal_number` to the descendants, unless a termination is in progress."""
        if self._termination is None:
            # An elastic torchrun whose workers exit before its own signal closes the rendezvous for every pod.
            self._termination = Termination(signal_number, self.command_pid, can_bypass_torchrun=not self._is_elastic)
            self._next_termination_time = time.monotonic() + _TERMINATION_POLL_SECONDS

    def continue_termination(self, now: float) -> None:
        """Signal the next descendants, if that is due at `now`."""
        if self._termination and now >= self._next_termination_time:
            self._termination.signal_next_processes()
            self._next_termination_time = time.monotonic() + _TERMINATION_POLL_SECONDS

    def kill_descendants(self) -> bool:
        """Send SIGKILL to every descendant, and return False if the permission is denied for a live process."""
        is_permitted = True
        for pid, process in list_descendants().items():
            try:
                os.kill(pid, signal.SIGKILL)
            except PermissionError:
                is_permitted &= process.is_zombie
            except ProcessLookupError:
                pass
        return is_permitted

    def _prepare_child(self) -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, self._original_file_limits)
        if self._terminal_fd is not None:  # make the command the terminal's foreground process group
            os.setpgid(0, 0)
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
            with contextlib.suppress(OSError):
                os.tcsetpgrp(self._terminal_fd, os.getpid())
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _open_controlling_terminal() -> int | None:
    """Open the terminal of a container with `tty: true`, in which PID 1 or the supervisor is the session leader."""
    if os.getsid(0) in (1, os.getpid()):
        with contextlib.suppress(OSError):
            return os.open("/dev/tty", os.O_RDWR)
    return None
