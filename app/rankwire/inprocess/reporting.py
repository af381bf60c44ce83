"""Events for the supervisor, in the format of `supervisor.training_events`. Without a supervisor, none is sent."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
from typing import Any, Callable, NoReturn

from .exit_code import exit_immediately, get_exit_code, has_uncaught_exception

FATAL_EXIT_CODE = 78  # EX_CONFIG in sysexits.h
_SEND_TIMEOUT_SECONDS = 5
_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh")
_socket_path = os.environ.get("RANKWIRE_EVENT_SOCKET")
_training_pid = 0  # a forked child inherits the value, but is not that process


def _send_event(kind: str, **fields: object) -> None:
    if not _socket_path:
        return
    with contextlib.suppress(Exception):
        import json
        import socket

        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(_SEND_TIMEOUT_SECONDS)
            sender.connect(_socket_path)
            sender.send(json.dumps({"kind": kind, "pid": os.getpid(), **fields}).encode())


def fail_job(message: str) -> NoReturn:
    """Print `message`, ask the supervisor to end the job without a restart, and exit."""
    with contextlib.suppress(OSError):
        os.write(2, f"rankwire: error: {message}\n".encode())
    _send_event("fatal_error", exit_code=FATAL_EXIT_CODE, message=message)
    exit_immediately(FATAL_EXIT_CODE)


def report_training_start() -> None:
    """Mark this process as a training process, whose failure counts even if the command exits with 0."""
    global _training_pid
    if not _socket_path or _training_pid == os.getpid():
        return
    if not _training_pid:
        atexit.register(lambda: _report_exit(get_exit_code()))
        os._exit = _report_before(os._exit, lambda status: status & 0xFF)
        os.execv = _report_before(os.execv, lambda *_, **__: 0)
        os.execve = _report_before(os.execve, lambda *_, **__: 0)
    _training_pid = os.getpid()
    # A parent that is no shell, such as a process pool, may kill its children on purpose.
    _send_event("training_started", reports_exit=_is_parent_shell())


def report_first_step() -> None:
    """Let the supervisor prepare standbys, and report an uncaught exception from now on."""
    if "_rankwire_supervisor" not in sys.modules:
        return
    _send_event("first_step")
    # These handlers run first, even before the interpreter waits for other threads. Python 3.8 lacks them.
    with contextlib.suppress(RuntimeError):
        getattr(sys.modules.get("threading"), "_register_atexit", atexit.register)(_report_uncaught_exception)


def _report_uncaught_exception() -> None:
    if _training_pid == os.getpid() and _has_crashed():
        _send_event("uncaught_exception")


def _has_crashed() -> bool:
    """Return whether the process is about to exit with 1 after an exception. KeyboardInterrupt ends it by a signal."""
    return has_uncaught_exception() and isinstance(sys.last_value, Exception)


def finish_after_exception(is_last_handler: bool) -> None:
    """Report the exception, and end a supervised PyTorch process without the slow teardown of its modules."""
    with contextlib.suppress(OSError):
        _report_pipeline_failure()
    is_supervised_torch = {"torch", "_rankwire_supervisor"} <= sys.modules.keys()
    can_exit = is_last_handler and is_supervised_torch and _has_crashed() and not sys.flags.inspect
    if can_exit and __import__("_rankwire_supervisor.fast_exit", fromlist=["*"]).prepare_fast_exit():
        exit_immediately(1)


def _report_before(function: Callable[..., Any], get_code: Callable[..., int]) -> Callable[..., Any]:
    """Wrap `function`, which ends the program without running exit handlers. `get_code` takes the same arguments."""

    def report_and_call(*arguments: Any, **keywords: Any) -> Any:
        _report_exit(get_code(*arguments, **keywords))
        return function(*arguments, **keywords)

    return report_and_call


def _report_exit(exit_code: int) -> None:
    if _training_pid != os.getpid():
        return
    if exit_code:
        _send_event("process_failed", exit_code=exit_code)
    else:
        _send_event("process_succeeded")


def _report_pipeline_failure() -> None:
    """Report an uncaught exception in a script that has not started training, if a pipeline discards its exit code.

    Elsewhere the caller receives the exit code, and may tolerate it on purpose, as in `python probe.py || true`.
    """
    is_script = sys.argv[0] not in ("", "-", "-c")
    is_crash = has_uncaught_exception() and not isinstance(sys.last_value, BrokenPipeError)
    if _socket_path and _training_pid != os.getpid() and is_script and is_crash and _is_piped_to_sibling():
        _send_event("process_failed")


def _is_parent_shell() -> bool:
    with contextlib.suppress(OSError):
        executable = os.path.basename(os.readlink(f"/proc/{os.getppid()}/exe"))
        return executable in (*_SHELLS, "busybox")
    return False


def _is_piped_to_sibling() -> bool:
    """Return whether this process's standard output is the standard input of another child of its parent."""
    output = os.readlink("/proc/self/fd/1")
    if not output.startswith("pipe:"):
        return False
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/fd/0") == output and _read_parent_pid(pid) == os.getppid():
                return True
    return False


def _read_parent_pid(pid: str) -> int:
    with open(f"/proc/{pid}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[1])
