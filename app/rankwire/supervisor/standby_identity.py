"""What a fork of a standby changes in itself, so that it equals a newly started process."""

from __future__ import annotations

import ctypes
import fcntl
import io
import os
import random
import signal
import sys
from typing import Any

from . import standby_protocol as protocol
from .standby_imports import diff_variables
from .standby_preload import assign_variables

_PR_SET_MM = 35
_PR_SET_MM_MAP = 14
# The fields of `struct prctl_mm_map` that stay the same, by their index in /proc/self/stat after the process name.
_LAYOUT_FIELDS = (23, 24, 42, 43, 44)
_STACK_START_FIELD = 25
_title_buffers: list[object] = []  # the kernel reads from these


def set_process_title(name: bytes, command: list[bytes], environment: dict[bytes, bytes]) -> None:
    """Set the name, the command line and the initial environment that /proc shows. This needs no capability."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.sbrk.restype = ctypes.c_void_p
    libc.sbrk.argtypes = [ctypes.c_long]
    libc.prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong]
    arguments = b"".join(word + b"\0" for word in command)
    text = arguments + b"".join(b"%b=%b\0" % entry for entry in environment.items())
    buffer = ctypes.create_string_buffer(text)
    _title_buffers.append(buffer)
    start = ctypes.addressof(buffer)
    fields = protocol.read_file("/proc/self/stat").rpartition(b")")[2].split()
    layout = [int(fields[index]) for index in _LAYOUT_FIELDS]
    ranges = (start, start + len(arguments), start + len(arguments), start + len(text))
    memory_map = (ctypes.c_uint64 * 13)(*layout, 0, int(fields[_STACK_START_FIELD]), *ranges)
    ctypes.cast(memory_map, ctypes.POINTER(ctypes.c_int32))[25] = -1  # keeps the executable
    while memory_map[5] != libc.sbrk(0):  # the call also sets the end of the heap, which an allocation can move
        memory_map[5] = libc.sbrk(0)
        if libc.prctl(_PR_SET_MM, _PR_SET_MM_MAP, memory_map, ctypes.sizeof(memory_map), 0):
            raise OSError(ctypes.get_errno(), "prctl(PR_SET_MM_MAP) failed")
    with open("/proc/self/comm", "wb") as file:
        file.write(name)


def set_oom_score(score: bytes) -> None:
    with open("/proc/self/oom_score_adj", "wb") as file:
        file.write(score)


def reseed_generators(unseeded_generators: list[random.Random]) -> None:
    """Seed from the operating system what each new process seeds from it."""
    modules: dict[str, Any] = sys.modules
    for generator in unseeded_generators:
        generator.seed()
    if "numpy.random" in modules:
        modules["numpy.random"].seed()
    if hasattr(modules.get("torch"), "default_generator"):
        modules["torch"].default_generator.seed()
    if "multiprocessing.process" in modules:
        modules["multiprocessing.process"].current_process().authkey = os.urandom(32)


def adopt_request(request: dict[str, Any], fds: list[int]) -> None:
    """Take over the state of the process that sent `request`. `fds` are copies of its file descriptors."""
    invocation = request["invocation"]
    set_oom_score(request["oom_score"])
    set_process_title(invocation["name"], invocation["command"], invocation["environment"])
    sys.argv[:] = invocation["arguments"]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[:] = map(os.fsdecode, invocation["command"])
    assign_variables(diff_variables(dict(os.environb), request["variables"]))
    _install_fds(dict(zip(request["fds"], fds)))
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        _reinitialize_stream(stream)
    for number in signal.valid_signals():
        if number in request["ignored_signals"]:
            signal.signal(number, signal.SIG_IGN)
        elif signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, request["blocked_signals"])
    _replace_parent_pid(request["parent_pid"])


def move_fd_up(fd: int) -> int:
    """Move `fd` above the descriptors that a request can have."""
    new_fd = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, protocol.MAX_FD_COUNT)
    os.close(fd)
    return new_fd


def _install_fds(fd_by_target: dict[int, int]) -> None:
    for target_fd, fd in {target_fd: move_fd_up(fd) for target_fd, fd in fd_by_target.items()}.items():
        os.dup2(fd, target_fd)
        os.close(fd)


def _reinitialize_stream(stream: Any) -> None:
    """Make `stream` forget the position and type of its previous file. Modules hold references to the object."""
    buffer = stream.buffer
    old_raw = getattr(buffer, "raw", buffer)
    settings = (stream.encoding, stream.errors, "\n", stream.line_buffering, stream.write_through)
    raw = io.FileIO(old_raw.fileno(), old_raw.mode, closefd=False)
    raw.name = old_raw.name
    if buffer is old_raw:  # under `python -u`
        buffer = raw
    else:
        buffer.__init__(raw)
    stream.__init__(buffer, *settings)


def _replace_parent_pid(parent_pid: int) -> None:
    """Make `os.getppid` name the launcher or the shell, and not the supervisor, for as long as that process exists."""
    pid = os.getpid()
    get_real_parent_pid = os.getppid

    def getppid() -> int:
        is_relayed = os.getpid() == pid and os.path.exists(f"/proc/{parent_pid}")
        return parent_pid if is_relayed else get_real_parent_pid()

    os.getppid = getppid
