"""Facts about the supervisor's descendants, read from /proc."""

from __future__ import annotations

import contextlib
import os
import re
from collections import defaultdict
from typing import NamedTuple

from .standby_tree import relay_by_released_pid, standby_sessions

# Indexes into the fields of /proc/PID/stat that follow the process name.
_STATE_FIELD = 0
_PARENT_PID_FIELD = 1
_SESSION_FIELD = 3
_CPU_TICKS_FIELDS = slice(11, 15)  # user and system time, of the process and of its reaped children
_CAUGHT_SIGNALS_FIELD = 31
_EXIT_STATUS_FIELD = 49
_SHELL_NAMES = ("sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "busybox")
_SCRIPT_FDS = (10, 255)  # where dash and bash keep the script file open
_MAX_FILE_BYTES = 256 * 1024
# A shell can forward a signal only with all of these: it defers a trap while a foreground child runs.
_FORWARDING_PATTERNS = (rb"\btrap\s.{0,500}\b(TERM|SIGTERM|15)\b", rb"\b(kill|pkill|killall)\s(?!-0)", rb"\bwait\b")
_MAX_DESCRIBED_PROCESSES = 5


class ProcessInfo(NamedTuple):
    """The fields of /proc/PID/stat that the supervisor uses."""

    name: str
    state: str
    parent_pid: int
    caught_signal_mask: int
    exit_status: int
    cpu_seconds: float
    session_id: int = 0

    @property
    def is_zombie(self) -> bool:
        """Whether the main thread has exited."""
        return self.state == "Z"

    @property
    def is_stopped(self) -> bool:
        """Whether a signal or a debugger has stopped the process."""
        return self.state in "Tt"

    @property
    def is_traced(self) -> bool:
        """Whether a debugger has stopped the process."""
        return self.state == "t"

    def has_handler(self, signal_number: int) -> bool:
        """Return whether the process catches `signal_number`."""
        return bool(self.caught_signal_mask >> (signal_number - 1) & 1)


def list_descendants(ancestor_pid: int = 0) -> dict[int, ProcessInfo]:
    """Return the descendants of `ancestor_pid`, by default of this process, by PID and parents first.

    Standbys are omitted, and a process that one has released has the position of its relay.
    """
    pids = map(int, filter(str.isdigit, os.listdir("/proc")))
    processes = {pid: process for pid in pids if (process := read_process_info(pid))}
    relay_pids = {pid: relay_pid for pid, relay_pid in relay_by_released_pid.copy().items() if pid in processes}
    children_by_parent: defaultdict[int, dict[int, ProcessInfo]] = defaultdict(dict)
    for pid, process in processes.items():
        if pid in relay_pids:
            parent_pid = processes.get(relay_pids[pid], process).parent_pid
            children_by_parent[parent_pid][pid] = process._replace(parent_pid=parent_pid)
        elif process.session_id not in standby_sessions and pid not in relay_pids.values():
            children_by_parent[process.parent_pid][pid] = process
    descendants: dict[int, ProcessInfo] = {}
    parent_pids = [ancestor_pid or os.getpid()]
    while parent_pids:
        children = children_by_parent.pop(parent_pids.pop(), {})
        descendants.update(children)
        parent_pids += children
    return descendants


def has_failed_descendant() -> bool:
    """Return whether a descendant has failed and its parent, such as a polling launcher, has not yet reaped it."""
    processes = list_descendants().values()
    return any(process.is_zombie and process.parent_pid != os.getpid() and process.exit_status for process in processes)


def is_process_alive(pid: int) -> bool:
    """Return whether `pid` exists and has not exited."""
    process = read_process_info(pid)
    return process is not None and not process.is_zombie


def describe_descendants() -> str:
    """Return the PID, name and state of the first few descendants. Arguments are omitted: they may hold secrets."""
    processes = [(pid, process) for pid, process in list_descendants().items() if not process.is_zombie]
    names = [f"process {pid} ({process.name}, state {process.state})" for pid, process in processes]
    return ", ".join(names[:_MAX_DESCRIBED_PROCESSES]) or "an exiting process"


def is_nonforwarding_shell(pid: int, process: ProcessInfo, signal_number: int) -> bool:
    """Return whether `pid` is a shell whose children would not receive `signal_number` from it."""
    if os.path.basename(_read_link(f"/proc/{pid}/exe")) not in _SHELL_NAMES:
        return False
    if not process.has_handler(signal_number):
        return True
    script_paths = [path for path in (f"/proc/{pid}/fd/{fd}" for fd in _SCRIPT_FDS) if os.path.isfile(path)]
    script = b"\n".join(map(_read_file, (f"/proc/{pid}/cmdline", *script_paths)))
    return not all(re.search(pattern, script) for pattern in _FORWARDING_PATTERNS)


def find_torchrun_workers(pid: int, processes: dict[int, ProcessInfo]) -> set[int]:
    """Return the workers among `processes` if `pid` is torchrun's agent, and an empty set otherwise."""
    child_pids = {child_pid for child_pid, process in processes.items() if process.parent_pid == pid}
    return set() if _is_under_torchrun(pid) else set(filter(_is_under_torchrun, child_pids))


def find_pipe_readers(pids: list[int]) -> set[int]:
    """Return those of `pids` whose stdin is a pipe from the stdout or stderr of another, such as `tee`."""
    output_targets = {_read_link(f"/proc/{pid}/fd/{fd}") for pid in pids for fd in (1, 2)}
    pipes = {target for target in output_targets if target.startswith("pipe:")}
    return {pid for pid in pids if _read_link(f"/proc/{pid}/fd/0") in pipes}


def list_open_files(pid: int) -> dict[str, str]:
    """Return the link target of each descriptor of `pid`, by the descriptor's number."""
    with contextlib.suppress(OSError):
        return {fd: _read_link(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")}
    return {}


def is_open_for_appending(pid: int, fd: str) -> bool:
    """Return whether the descriptor `fd` of `pid` has O_APPEND."""
    match = re.search(rb"flags:\s+(\d+)", _read_file(f"/proc/{pid}/fdinfo/{fd}"))
    return bool(match and int(match[1], 8) & os.O_APPEND)


def is_waiting_for_fuse(pid: int) -> bool:
    """Return whether the main thread of `pid` waits for a FUSE file system, which a signal would make fail."""
    return bool(re.search(rb"request_wait_answer|fuse", _read_file(f"/proc/{pid}/wchan")))


def read_io_bytes(pid: int) -> int | None:
    """Return the bytes that `pid` has read, written or paged in, or None if they are not readable."""
    counts = re.findall(rb"(?:char|read_bytes): (\d+)", _read_file(f"/proc/{pid}/io"))
    return sum(map(int, counts)) if counts else None


def _is_under_torchrun(pid: int) -> bool:
    return b"\0TORCHELASTIC_RUN_ID=" in _read_file(f"/proc/{pid}/environ")


def read_process_info(pid: int) -> ProcessInfo | None:
    """Return the fields of `pid`, or None if it does not exist."""
    prefix, _, suffix = _read_file(f"/proc/{pid}/stat").rpartition(b")")
    fields = suffix.split()
    if len(fields) <= _CAUGHT_SIGNALS_FIELD:
        return None
    return ProcessInfo(
        name=prefix.partition(b"(")[2].decode(errors="replace"),
        state=fields[_STATE_FIELD].decode(),
        parent_pid=int(fields[_PARENT_PID_FIELD]),
        caught_signal_mask=int(fields[_CAUGHT_SIGNALS_FIELD]),
        exit_status=int(fields[_EXIT_STATUS_FIELD]) if len(fields) > _EXIT_STATUS_FIELD else 0,
        cpu_seconds=sum(map(int, fields[_CPU_TICKS_FIELDS])) / os.sysconf("SC_CLK_TCK"),
        session_id=int(fields[_SESSION_FIELD]),
    )


def _read_file(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(_MAX_FILE_BYTES)
    return b""


def _read_link(path: str) -> str:
    with contextlib.suppress(OSError):
        return os.readlink(path)
    return ""
