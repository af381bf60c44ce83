"""The supervisor's standbys: one for the trainers of each command line, and one for each launcher above them.

A standby lasts for as long as it stays valid, across attempts. Standbys are prepared one at a time.
"""

from __future__ import annotations

import contextlib
import functools
import math
import os
import resource
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from selectors import EVENT_READ
from typing import Callable, NamedTuple

from . import standby_protocol as protocol
from .loop import Loop
from .notices import PREFIX
from .process_info import is_process_alive, list_descendants
from .standby_cgroup import read_memory
from .standby_plan import Plan, build_plan
from .standby_tree import relay_by_released_pid, standby_sessions

# The lazy imports of the first step are recorded within this time.
_RECORDING_END_SECONDS = 1.0
_WORKER_TIMEOUT_SECONDS = 30.0  # for the first step of the pod's other workers
_MEMORY_POLL_SECONDS = 0.25
_MIB = 1024 * 1024
# The memory that must stay available to the job is this share of its limit, within these bounds.
_RESERVE_SHARE = 0.1
_MIN_RESERVE_BYTES = 256 * _MIB
_MAX_RESERVE_BYTES = 4096 * _MIB
_BYTES_PER_FORK = 32 * _MIB
_MAX_MESSAGES_PER_READ = 1024


class _ColdProcess(NamedTuple):
    key: str
    program_name: str


@dataclass
class _Standby:
    plan: Plan
    process: subprocess.Popen[bytes] | None = None
    is_ready: bool = False
    end_reason: str = ""  # why it serves no process any more

    @property
    def program_name(self) -> str:
        return protocol.get_program_name(self.plan.invocation)


class StandbyPool:
    """Prepares standbys, and is the parent of the processes that they release. `directory` is for their files."""

    def __init__(self, loop: Loop, directory: str, log: Callable[[str], None]) -> None:
        self.directory = directory
        self._loop = loop
        self._log = log
        self._standbys: dict[str, _Standby] = {}
        self._mispredicted_keys: set[str] = set()
        self._status_sockets: dict[int, socket.socket] = {}
        self._cold_processes: dict[int, _ColdProcess] = {}
        self._trainer_pids: set[int] = set()
        self._used_keys: set[str] = set()
        self._logged_lines: set[str] = set()
        self._had_standbys = False
        self._planning_time = math.inf
        self._memory_check_time = math.inf
        shutil.rmtree(directory, ignore_errors=True)  # from a previous container
        os.mkdir(directory, 0o700)  # recordings have the processes' variables
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(f"{directory}/{protocol.CONTROL_SOCKET_NAME}")
        self._socket.setblocking(False)
        loop.selector.register(self._socket, EVENT_READ, self._read_messages)

    @property
    def deadline(self) -> float:
        """The monotonic time at which `on_tick` is next due."""
        return min(self._planning_time, self._memory_check_time)

    def on_attempt_start(self, attempt: int) -> None:
        self.on_attempt_stop()
        self._read_messages()
        self._take_recordings(list(self._cold_processes))
        self._had_standbys = bool(self._standbys)
        for collection in (self._trainer_pids, self._used_keys, self._logged_lines):
            collection.clear()
        if attempt and not self._standbys:
            self._log_once("cold start: no standby exists, because this container has recorded no PyTorch step yet")

    def on_first_step(self, pid: int) -> None:
        self._read_messages()
        self._trainer_pids.add(pid)
        process = self._cold_processes.get(pid)
        worker_pids = {other_pid for other_pid, other in self._cold_processes.items() if other == process}
        is_last = not any(map(is_process_alive, worker_pids - self._trainer_pids))
        self._planning_time = time.monotonic() + (_RECORDING_END_SECONDS if is_last else _WORKER_TIMEOUT_SECONDS)

    def on_attempt_stop(self) -> None:
        """Plan now if that is pending, while the trainers and their launchers still exist."""
        if self._planning_time < math.inf:
            self._plan_standbys()

    def on_tick(self, now: float) -> None:
        if now >= self._planning_time:
            self._plan_standbys()
        if now >= self._memory_check_time:
            self._check_memory(now)

    def on_child_exit(self, pid: int, status: int) -> None:
        """Handle the supervisor's child `pid`, which was reaped with the wait status `status`."""
        self._read_messages()
        if status_socket := self._status_sockets.get(pid):
            with contextlib.suppress(OSError):
                protocol.send_message(status_socket, status)
            self._close_status_socket(pid)
        relay_by_released_pid.pop(pid, None)
        for key, standby in self._standbys.items():
            if standby.process and standby.process.pid == pid:
                self._lose_standby(key, "its standby has died")
        for session_id in list(standby_sessions):
            try:
                os.killpg(session_id, 0)
            except OSError:
                standby_sessions.remove(session_id)  # the kernel may now reuse the number
        self._start_next_standby()

    def close(self) -> None:
        """Kill and reap the standbys."""
        for key in self._standbys:
            self._end_standby(key, "the supervisor exits")
        for session_id in standby_sessions:
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-session_id, 0):
                    pass

    def _log_once(self, text: str) -> None:
        if text not in self._logged_lines:
            self._logged_lines.add(text)
            self._log(PREFIX + text)

    def _read_messages(self) -> None:
        for _ in range(_MAX_MESSAGES_PER_READ):
            try:
                (kind, pid, *fields), fds = protocol.receive_message(self._socket)
                if kind == protocol.STARTED_WARM:
                    self._on_warm_start(pid, socket.socket(fileno=fds[0]), *fields)
                elif kind == protocol.STARTED_COLD:
                    self._on_cold_start(pid, *fields)
                elif kind == protocol.FAILED:
                    self._lose_standby(*fields)
                elif kind == protocol.MISPREDICTED:
                    self._mispredicted_keys.add(fields[0])
                    self._end_standby(*fields)
                else:
                    self._on_standby_message(kind, pid, *fields)
            except BlockingIOError:
                return
            except (OSError, EOFError, ValueError, TypeError, LookupError):
                continue

    def _on_warm_start(self, pid: int, status_socket: socket.socket, key: str, relay_pid: int) -> None:
        relay_by_released_pid[pid] = relay_pid
        self._status_sockets[pid] = status_socket
        self._loop.selector.register(status_socket, EVENT_READ, functools.partial(self._on_relay_exit, pid))
        self._used_keys.add(key)
        self._log_once(f"warm start of {self._standbys[key].program_name}")

    def _on_relay_exit(self, pid: int) -> None:
        """Kill the released process `pid` and its group, because SIGKILL has ended its relay."""
        if pid in self._status_sockets:
            self._close_status_socket(pid)
            for kill in (os.kill, os.killpg):
                with contextlib.suppress(OSError):
                    kill(pid, signal.SIGKILL)

    def _close_status_socket(self, pid: int) -> None:
        with self._status_sockets.pop(pid) as status_socket:
            self._loop.selector.unregister(status_socket)

    def _on_cold_start(self, pid: int, key: str, program_name: str, refusal: str) -> None:
        self._take_recordings([old_pid for old_pid in self._cold_processes if not is_process_alive(old_pid)])
        self._cold_processes[pid] = _ColdProcess(key, program_name)
        self._used_keys.add(key)
        if standby := self._standbys.get(key):
            if refusal:
                self._end_standby(key, refusal)
            self._log_once(f"cold start of {program_name}: {standby.end_reason or 'its standby is not ready'}")

    def _on_standby_message(self, kind: str, pid: int, *fields: str) -> None:
        for key, standby in self._standbys.items():
            if not standby.process or standby.process.pid != pid:
                continue
            if kind == protocol.READY:
                standby.is_ready = True
                omission = f"; {standby.plan.omission}" if standby.plan.omission else ""
                self._log(f"{PREFIX}the standby for {standby.program_name} is ready{omission}")
            else:
                self._end_standby(key, "")
                self._standbys[key] = _Standby(standby.plan.truncate(int(fields[0]), fields[1]))
        self._start_next_standby()

    def _take_recordings(self, pids: list[int]) -> dict[int, tuple[_ColdProcess, bytes]]:
        """End the recordings of `pids`, and return them."""
        recordings = {}
        for pid in pids:
            path = f"{self.directory}/{pid}.recording"
            recordings[pid] = (self._cold_processes.pop(pid), protocol.read_file(path))
            with contextlib.suppress(OSError):
                os.unlink(path)
        return recordings

    def _plan_standbys(self) -> None:
        self._planning_time = math.inf
        self._read_messages()
        recordings = self._take_recordings(list(self._cold_processes))
        descendants = list_descendants()
        served_pids = sorted(self._trainer_pids)
        for pid in served_pids:  # grows by the launchers
            if pid in descendants and descendants[pid].parent_pid not in served_pids:
                served_pids.append(descendants[pid].parent_pid)
        for key in set(self._standbys) - self._used_keys:
            self._end_standby(key, "")
            del self._standbys[key]
        for process in dict.fromkeys(recordings[pid][0] for pid in served_pids if pid in recordings):
            standby = self._standbys.get(process.key)
            if standby is None and self._had_standbys:
                self._log_once(f"cold start of {process.program_name}: no standby had its arguments")
            if process.key not in self._mispredicted_keys and (standby is None or standby.end_reason):
                pids = [pid for pid in served_pids if pid in recordings and recordings[pid][0] == process]
                with contextlib.suppress(EOFError, ValueError):
                    plan = build_plan([recordings[pid][1] for pid in pids])
                    self._standbys[process.key] = _Standby(plan)
        self._start_next_standby()

    def _start_next_standby(self) -> None:
        for key, standby in self._standbys.items():
            if standby.is_ready or standby.end_reason:
                continue
            reason = "" if standby.process else self._start_standby(key, standby)
            if not reason:
                return
            self._lose_standby(key, reason)

    def _start_standby(self, key: str, standby: _Standby) -> str:
        """Start the process of `standby`, or return why that is not possible."""
        plan = standby.plan
        if not plan.imports:
            return plan.omission or "it imports no installed package"
        import_bytes = sum(max(entry["memory_bytes"], 0) for entry in plan.imports)
        if shortage := _describe_memory_shortage(import_bytes + plan.process_count * _BYTES_PER_FORK):
            return shortage
        plan_path = f"{self.directory}/{key}.plan"
        attributes = plan.invocation["attributes"]
        try:
            plan.save(plan_path)
            standby.process = subprocess.Popen(
                plan.invocation["command"],
                executable=plan.invocation["executable"],
                env={**plan.invocation["environment"], os.fsencode(protocol.PLAN_VARIABLE): os.fsencode(plan_path)},
                cwd=attributes["working directory"][0],
                stdin=subprocess.PIPE,  # closes if the supervisor dies
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=functools.partial(_set_limits, attributes["umask"], attributes["resource limits"]),
            )
        except (OSError, subprocess.SubprocessError) as error:
            return f"its standby could not start ({error})"
        standby_sessions.add(standby.process.pid)
        self._memory_check_time = time.monotonic()
        return ""

    def _lose_standby(self, key: str, reason: str) -> None:
        if not self._standbys[key].end_reason:
            self._log(f"{PREFIX}no standby for {self._standbys[key].program_name}: {reason}")
        self._end_standby(key, reason)

    def _end_standby(self, key: str, reason: str) -> None:
        """Kill the standby and its waiting forks. Released processes have their own sessions."""
        standby = self._standbys[key]
        standby.end_reason = standby.end_reason or reason
        if standby.process:
            with contextlib.suppress(OSError):
                os.killpg(standby.process.pid, signal.SIGKILL)
            with contextlib.suppress(OSError):
                os.unlink(f"{self.directory}/{key}.socket")
            if standby.process.stdin:
                standby.process.stdin.close()
            standby.process.returncode = -signal.SIGKILL  # the supervisor reaps it, and `Popen` must not
            standby.process = None

    def _check_memory(self, now: float) -> None:
        keys = [key for key, standby in self._standbys.items() if standby.process]
        self._memory_check_time = now + _MEMORY_POLL_SECONDS if keys else math.inf
        if shortage := _describe_memory_shortage(0):
            for key in keys:
                self._lose_standby(key, shortage)


def _describe_memory_shortage(requested_bytes: int) -> str:
    """Return why `requested_bytes` more would leave the job too little memory, or an empty string."""
    memory = read_memory()
    needed_bytes = requested_bytes + min(max(memory.limit * _RESERVE_SHARE, _MIN_RESERVE_BYTES), _MAX_RESERVE_BYTES)
    if memory.available >= needed_bytes:
        return ""
    return f"memory is short ({memory.available // _MIB} MiB available, {needed_bytes // _MIB:.0f} MiB needed)"


def _set_limits(umask: int, limits_text: bytes) -> None:
    """Apply the limits in `limits_text`, from /proc/PID/limits, whose rows are in the order of their numbers."""
    os.umask(umask)
    for number, line in enumerate(limits_text.splitlines()[1:]):
        soft_limit, hard_limit = (int(word) if word.isdigit() else -1 for word in line[25:].split()[:2])
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(number, (soft_limit, hard_limit))
