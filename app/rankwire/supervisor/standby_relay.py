"""The process that a launcher or a shell started, after a standby has taken over its script.

The released process cannot become that parent's child. The relay therefore forwards signals to it, and exits as it
does. The supervisor, which is its real parent, sends the wait status, and kills it if the relay is killed.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import select

from . import standby_protocol as protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, NoReturn

_TITLE = b"rankwire-relay"
_ARGUMENT_ADDRESS_FIELDS = slice(45, 47)  # in /proc/self/stat, after the process name
_FORWARDED_SIGNALS = _signal.valid_signals() - {_signal.SIGKILL, _signal.SIGSTOP, _signal.SIGCHLD}


def relay_until_exit(pid: int, connection: _socket.socket, status_reader: _socket.socket) -> NoReturn:
    """Tell the process `pid` on `connection` to run the script, and exit with its status from `status_reader`."""
    try:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _FORWARDED_SIGNALS)
        lifeline_read_fd, lifeline_write_fd = os.pipe()
        group_relay_pid = os.fork()
        if not group_relay_pid:
            # This process receives only what is sent to the whole process group, as by torchrun's `killpg`.
            _close_fds_except(lifeline_read_fd)
            _hide_command()
            _forward_signals(lifeline_read_fd, lambda number: _signal_group_members(pid, number))
            os._exit(0)
        protocol.send_message(connection, None)
        _close_fds_except(status_reader.fileno(), lifeline_write_fd)
        _hide_command()
        _forward_signals(status_reader.fileno(), lambda number: _send_signal(pid, number))
        status, _ = protocol.receive_message(status_reader)
        os.kill(group_relay_pid, _signal.SIGKILL)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)  # the parent may have left this disposition anyway
        _wait_for_child(group_relay_pid)
        _exit_with_status(status)
    finally:
        os._exit(1)  # returning would run the script a second time


def _wait_for_child(pid: int) -> None:
    try:
        os.waitpid(pid, 0)
    except ChildProcessError:
        return


def _close_fds_except(*kept_fds: int) -> None:
    for fd in set(protocol.list_open_fds()).difference(kept_fds):
        os.close(fd)


def _hide_command() -> None:
    """Rename this process, so that `pkill python` or `pkill -f train.py` signals the script only once."""
    fields = protocol.read_file("/proc/self/stat").rpartition(b")")[2].split()
    try:
        start, end = map(int, fields[_ARGUMENT_ADDRESS_FIELDS])
        with open("/proc/self/comm", "wb") as file:
            file.write(_TITLE)
        with open("/proc/self/mem", "r+b", buffering=0) as file:
            file.seek(start)
            file.write(_TITLE[: end - start - 1].ljust(end - start, b"\0"))
    except (OSError, ValueError):
        return


def _forward_signals(end_fd: int, forward_signal: Callable[[int], None]) -> None:
    """Call `forward_signal` for each signal until `end_fd` is readable."""
    wakeup_read_fd, wakeup_write_fd = os.pipe2(os.O_NONBLOCK)
    _signal.set_wakeup_fd(wakeup_write_fd)
    for number in _FORWARDED_SIGNALS:
        _signal.signal(number, lambda *_: None)
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, _FORWARDED_SIGNALS)
    while end_fd not in select.select([end_fd, wakeup_read_fd], [], [])[0]:
        for number in os.read(wakeup_read_fd, 256):
            forward_signal(number)


def _send_signal(pid: int, number: int) -> None:
    try:
        os.kill(pid, number)
    except OSError:
        return


def _signal_group_members(leader_pid: int, number: int) -> None:
    """Signal the process group of `leader_pid`, except for that process, which the relay signals."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            if pid != leader_pid and os.getpgid(pid) == leader_pid:
                os.kill(pid, number)
        except OSError:
            continue


def _exit_with_status(status: int) -> NoReturn:
    if os.WIFSIGNALED(status):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # this process's core would replace the script's
        number = os.WTERMSIG(status)
        if number in _FORWARDED_SIGNALS:
            _signal.signal(number, _signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))
