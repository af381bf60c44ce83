"""Reads the state and the stack of a pod's training processes, including those that cannot run Python code.

Every function here may block for about a second, so the supervisor calls them from a thread.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import signal
import socket
import time
from dataclasses import replace
from typing import NamedTuple

from . import codec, stacks
from .process_info import ProcessInfo, is_waiting_for_fuse, list_descendants, list_open_files, read_process_info
from .samples import DUMP_FILE_NAME, SOCKET_NAME_FORMAT, ProcessSample
from .stacks import Frame, ProcessStack

_ANSWER_TIMEOUT_SECONDS = 1.0
_DUMP_TIMEOUT_SECONDS = 1.0
_DUMP_POLL_SECONDS = 0.01
_MAX_SAMPLE_BYTES = 256 * 1024
_MAX_DUMPED_LOADERS = 8
# The C library has no wrapper before glibc 2.30.
_TGKILL_SYSCALL_NUMBERS = {"x86_64": 234, "aarch64": 131, "riscv64": 131, "ppc64le": 250, "s390x": 241}
_SOCKET_NAME_PATTERN = re.compile(SOCKET_NAME_FORMAT.format(pid=r"(\d{1,9})", rank=r"(\d{1,9})"))
_DUMP_LINE_PATTERN = re.compile(r'^  File "(.*)", line (\d{1,9}) in (.*)$', re.MULTILINE)


class MonitoredProcess(NamedTuple):
    """A live process that has a monitor."""

    pid: int
    rank: int
    info: ProcessInfo
    sample: ProcessSample | None  # None if the monitor did not answer: the process is stopped, or holds the GIL


def reset_directory(directory: str) -> None:
    """Delete the sockets of the previous attempt, and create the dump file for any user that the command becomes."""
    with contextlib.suppress(OSError):
        for name in filter(_SOCKET_NAME_PATTERN.fullmatch, os.listdir(directory)):
            os.unlink(f"{directory}/{name}")
        with open(f"{directory}/{DUMP_FILE_NAME}", "w") as file:
            os.chmod(file.fileno(), 0o666)


def query_monitors(directory: str) -> list[MonitoredProcess]:
    """Return the training processes whose sockets are in `directory`, in rank order."""
    requests = []
    with contextlib.ExitStack() as connections:
        for match in filter(None, map(_SOCKET_NAME_PATTERN.fullmatch, os.listdir(directory))):
            pid = int(match[1])
            info = read_process_info(pid)
            if info is None or info.is_zombie:
                continue
            connection = connections.enter_context(socket.socket(socket.AF_UNIX))
            connection.setblocking(False)
            try:
                connection.connect(f"{directory}/{match[0]}")
            except BlockingIOError:  # the backlog of a monitor that does not answer is full
                pass
            except OSError:
                continue
            requests.append((MonitoredProcess(pid, int(match[2]), info, None), connection))
        deadline = time.monotonic() + _ANSWER_TIMEOUT_SECONDS
        processes = [
            process if process.info.is_stopped else process._replace(sample=_receive_sample(connection, deadline))
            for process, connection in requests
        ]
    return sorted(processes, key=lambda process: process.rank)


def read_stack(directory: str, process: MonitoredProcess, *, should_dump_loaders: bool = True) -> ProcessStack:
    """Return the stack of `process`, from its sample or else from a dump."""
    frames = process.sample.frames if process.sample else _dump_stack(directory, process.pid, process.info)
    stack = ProcessStack(process.rank, process.pid, frames, is_stopped=process.info.is_stopped)
    if not should_dump_loaders or not stacks.is_waiting_for_batch(frames):
        return stack
    # Only a sleeping process is signaled, because its frames do not change during the dump.
    children = [(pid, info) for pid, info in list_descendants(process.pid).items() if info.state == "S"]
    for pid, info in children[-_MAX_DUMPED_LOADERS:]:
        loader_frames = _dump_stack(directory, pid, info)
        if stacks.is_loading_batch(loader_frames):
            return replace(stack, loader_frames=loader_frames)
    return stack


def read_stacks(directory: str) -> list[ProcessStack]:
    """Return the current stack of every training process whose socket is in `directory`."""
    return [read_stack(directory, process) for process in query_monitors(directory)]


def _receive_sample(connection: socket.socket, deadline: float) -> ProcessSample | None:
    with contextlib.suppress(OSError, codec.DecodeError):
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        with connection.makefile("rb") as file:
            return codec.from_json_value(ProcessSample, codec.parse_json(file.readline(_MAX_SAMPLE_BYTES)))
    return None


def _dump_stack(directory: str, pid: int, info: ProcessInfo) -> tuple[Frame, ...]:
    """Make `faulthandler`, which needs no GIL, write the stack of the main thread of `pid`.

    A stopped process is continued for the few milliseconds of the dump, and then stopped again.
    """
    path = os.path.realpath(f"{directory}/{DUMP_FILE_NAME}")
    # A process that has closed the descriptor may have reused its number for one of the user's files.
    if info.is_traced or is_waiting_for_fuse(pid) or path not in list_open_files(pid).values():
        return ()
    text = ""
    with contextlib.suppress(OSError, ImportError, KeyError), open(path, "r+", errors="replace") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # `rankwire stack` runs this function in another process
        file.truncate(0)
        _signal_main_thread(pid, signal.SIGURG)
        if info.is_stopped:
            os.kill(pid, signal.SIGCONT)
        deadline = time.monotonic() + _DUMP_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_DUMP_POLL_SECONDS)
            new_text = file.read(_MAX_SAMPLE_BYTES)
            if text.endswith("\n") and not new_text:
                break
            text += new_text
        if info.is_stopped:
            os.kill(pid, signal.SIGSTOP)
    matches = _DUMP_LINE_PATTERN.findall(text)
    return stacks.truncate_stack([stacks.build_frame(path, int(line), function) for path, line, function in matches])


def _signal_main_thread(pid: int, signal_number: int) -> None:
    """Send `signal_number` to the main thread. With `kill`, any thread of a stopped process could receive it."""
    import ctypes

    if ctypes.CDLL(None).syscall(_TGKILL_SYSCALL_NUMBERS[os.uname().machine], pid, pid, signal_number):
        raise OSError(f"cannot send signal {signal_number} to process {pid}")
