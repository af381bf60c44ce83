"""The start of each interpreter under `--standby`: it becomes a standby, hands over to one, or starts cold.

A standby is an interpreter with the command line of a process in an earlier attempt. It stops here, before its script
is opened. Its forks return from here, so CPython itself runs the script, prints the traceback and finalizes.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

from . import standby_protocol as protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .standby_protocol import Invocation


def start_interpreter() -> None:
    """Return in the process that must run the script."""
    directory = os.environ[protocol.DIRECTORY_VARIABLE]
    if protocol.PLAN_VARIABLE in os.environ:
        from .standby_server import serve_until_released

        serve_until_released(directory)
        return
    # The arguments of a process that multiprocessing spawns differ each time.
    if sys.argv[0] in ("", "-") or b"\0from multiprocessing." in protocol.read_file("/proc/self/cmdline"):
        return
    invocation = protocol.describe_invocation()
    invocation["environment"].pop(os.fsencode(protocol.COLD_VARIABLE), None)
    key = protocol.compute_key(invocation)
    reason = os.environ.pop(protocol.COLD_VARIABLE, "") or _hand_over(f"{directory}/{key}.socket", invocation)
    protocol.notify_supervisor(directory, protocol.STARTED_COLD, key, protocol.get_program_name(invocation), reason)

    from .standby_recorder import Recorder

    Recorder(f"{directory}/{os.getpid()}.recording", invocation).start()


def _hand_over(socket_path: str, invocation: Invocation) -> str:
    """Become the relay of the standby at `socket_path`, or return its reason to refuse, which is empty without one."""
    if not os.path.exists(socket_path):
        return ""
    fds = [fd for fd in protocol.list_open_fds() if os.get_inheritable(fd)]
    if _has_terminal():
        return "it has a terminal"
    if not {0, 1, 2}.issubset(fds) or max(fds) >= protocol.MAX_FD_COUNT:
        return f"it has a closed standard stream, or a file descriptor above {protocol.MAX_FD_COUNT - 1}"
    request = {
        "invocation": invocation,
        "pid": os.getpid(),
        "parent_pid": os.getppid(),
        "fds": fds,
        "variables": dict(os.environb),
        "ignored_signals": [number for number in _signal.valid_signals() if _signal.getsignal(number) == 1],
        "blocked_signals": list(_signal.pthread_sigmask(_signal.SIG_BLOCK, ())),
        "oom_score": protocol.read_file("/proc/self/oom_score_adj"),
    }
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    status_reader, status_writer = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        from .standby_relay import relay_until_exit

        connection.settimeout(protocol.TIMEOUT_SECONDS)
        connection.connect(socket_path)
        protocol.send_message(connection, request, [status_writer.fileno(), *fds])
        status_writer.close()
        answer, _ = protocol.receive_message(connection)
        if isinstance(answer, str):
            return answer
        relay_until_exit(answer, connection, status_reader)
    except (OSError, EOFError, ValueError) as error:
        return f"its standby did not answer ({type(error).__name__})"
    finally:
        for open_socket in (connection, status_reader, status_writer):
            open_socket.close()


def _has_terminal() -> bool:
    terminal_number = protocol.read_file("/proc/self/stat").rpartition(b")")[2].split()[4]
    return terminal_number != b"0" or any(map(os.isatty, (0, 1, 2)))
