"""Connects the state machines to the sockets, the processes and the clock."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import re
import signal
import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from . import notices
from .actions import Action, Close, Kill, Log, LogProcesses, Publish, Report, Resolve, Run, Save, Send, Terminate
from .attempt_watcher import AttemptWatcher
from .config import Config
from .early_failure import is_failure_certain
from .errors import CommandExit, ErrorTracker
from .event_socket import EventSocket
from .files import PodFiles
from .history import AttemptState
from .init_process import FORWARDED_SIGNALS, STOP_SIGNALS, unblock_signals
from .loop import Loop, retry_in_background
from .machine import Machine
from .member import OutputTimes
from .messages import Welcome, encode
from .network import MAX_EXTRA_CONNECTIONS, LeaderNetwork, MemberNetwork
from .output import OutputForwarder
from .process_info import describe_descendants, has_failed_descendant, is_process_alive
from .processes import ProcessTree
from .progress_lines import ProgressLineFilter
from .reporter import Reporter
from .resolver import Resolver
from .samples import SUPERVISOR_DIRECTORY_VARIABLE
from .shared_memory import SharedMemory
from .standby_protocol import DIRECTORY_VARIABLE
from .status import SupervisorStatus
from .training_events import EVENT_SOCKET_VARIABLE, EventKind, TrainingEvent, TrainingTracker

if TYPE_CHECKING:
    from .standby_pool import StandbyPool

# Exceeds the TTL of DNS caches. After this timeout, a hostname that resolves to another address is accepted.
_RESOLVE_TIMEOUT_SECONDS = 65.0
_FLUSH_TIMEOUT_SECONDS = 0.5
_FINAL_FLUSH_TIMEOUT_SECONDS = 10.0
_FINAL_REPORT_TIMEOUT_SECONDS = 2.0


class Supervisor:
    """The I/O layer, which passes events to the state machines and performs their actions."""

    def __init__(self, config: Config, files: PodFiles, command: list[str]) -> None:
        self._config = config
        self._files = files
        self._program = command[0]
        now = time.monotonic()
        identity = Welcome(files.pod_name, files.pod_id, instance=os.urandom(8).hex())
        self._machine = Machine(config, identity, files.load_state(), now=now, epoch_offset=time.time() - now)
        self._member = self._machine.member
        self._loop = Loop()
        self._resolver = Resolver()
        self._error_tracker = ErrorTracker(has_failed_descendant)
        self._line_filter = ProgressLineFilter(config.progress_pattern) if config.hang_timeout else None
        self._stdout = OutputForwarder(1, self._error_tracker, self._line_filter)
        self._stderr = OutputForwarder(2, self._error_tracker, self._line_filter)
        self._watcher = AttemptWatcher(config, self._member, loop=self._loop, log=self._flush_output)
        leader = self._machine.leader
        pod_count = len(leader.sessions.ranks) if leader else 0
        self._processes = ProcessTree(
            command, min_open_files=2 * (pod_count + MAX_EXTRA_CONNECTIONS), is_elastic=not config.leader
        )
        self._training = TrainingTracker(is_process_alive)
        self._event_socket = EventSocket(self._loop, config.state_directory, self._on_training_event)
        if self._event_socket.path:
            self._processes.set_variable(EVENT_SOCKET_VARIABLE, self._event_socket.path)
            self._processes.set_variable(SUPERVISOR_DIRECTORY_VARIABLE, os.path.dirname(os.path.abspath(__file__)))
        self._standbys = self._create_standby_pool() if config.has_standbys else None
        self._shared_memory = SharedMemory(config)
        self._reporter = Reporter(config, on_answer=self._on_stored_status, log=self._log_from_thread)
        self._has_processes = False
        self._resolve_cancel_event = threading.Event()
        self._resolved_entries: set[tuple[str, str]] = set()
        self._install_signal_handlers()
        self._network = (
            LeaderNetwork(leader, loop=self._loop, config=config, token=files.token, resolver=self._resolver)
            if leader
            else MemberNetwork(self._member, loop=self._loop, config=config, token=files.token, resolver=self._resolver)
        )

    def run_until_exit(self) -> int:
        """Run the event loop until the container must exit, and return the exit code."""
        while True:
            now = time.monotonic()
            output_times = OutputTimes(
                output=max(self._stdout.last_output_time, self._stderr.last_output_time),
                activity=self._watcher.last_active_time,
                progress=max(self._stdout.last_progress_time, self._stderr.last_progress_time),
            )
            for action in self._machine.advance(now, output_times):
                self._perform_action(action)
            exit_code = self._machine.exit_code
            if exit_code is not None:
                break
            self._network.poll_connections(now)
            self._processes.continue_termination(now)
            if self._standbys:
                self._standbys.on_tick(now)
            standby_deadline = self._standbys.deadline if self._standbys else math.inf
            deadline = min(self._machine.deadline, self._processes.deadline, standby_deadline)
            self._loop.run_once(deadline - time.monotonic())
        if self._standbys:
            self._standbys.close()
        if self._member.end_message:  # a rerun, as in a StatefulSet, starts at attempt 0
            self._files.save_state(AttemptState())
        if not self._member.must_exit_to_stop_command:  # such a pod must exit before the fence ends
            self._reporter.flush(_FINAL_REPORT_TIMEOUT_SECONDS)
            self._stdout.flush(_FINAL_FLUSH_TIMEOUT_SECONDS, is_final=True)
            self._stderr.flush(_FINAL_FLUSH_TIMEOUT_SECONDS, is_final=True)
        return exit_code

    def _create_standby_pool(self) -> StandbyPool | None:
        from .standby_pool import StandbyPool

        try:
            pool = StandbyPool(self._loop, f"{self._config.state_directory}/standby", self._flush_output)
        except OSError as error:
            self._flush_output(notices.format_os_error("prepare standbys", error, "every start is cold"))
            return None
        self._processes.set_variable(DIRECTORY_VARIABLE, pool.directory)
        return pool

    def _install_signal_handlers(self) -> None:
        self._loop.add_signal_handler(signal.SIGCHLD, lambda _: self._reap_children())
        for signal_number in STOP_SIGNALS:
            self._loop.add_signal_handler(signal_number, self._on_stop_signal)
        for signal_number in FORWARDED_SIGNALS:
            self._loop.add_signal_handler(signal_number, self._processes.signal_command)
        unblock_signals()

    def _on_stop_signal(self, signal_number: int) -> None:
        self._member.on_stop_signal(signal_number, time.monotonic())

    def _on_training_event(self, event: TrainingEvent) -> None:
        self._training.record_event(event)
        if event.kind is EventKind.FATAL_ERROR:
            self._member.on_fatal_error(event.exit_code, event.message, time.monotonic())
        elif event.kind is EventKind.FIRST_STEP and self._standbys:
            self._standbys.on_first_step(event.pid)
        elif event.kind is EventKind.UNCAUGHT_EXCEPTION:
            self._on_uncaught_exception(event.pid)

    def _on_uncaught_exception(self, pid: int) -> None:
        """Report the failure of the trainer `pid` now, unless the command's exit could say something else."""
        has_exit_code_rules = self._config.fail_on or self._config.replace_on  # an exit handler may set the code
        if has_exit_code_rules or not is_failure_certain(pid, self._processes.command_pid):
            return
        self._flush_output()
        now = time.monotonic()
        result = self._describe_exit(1, now)
        # A launcher may have redirected the traceback, which tells a first failure from a peer's.
        if self._error_tracker.has_recent_error(now) and not result.is_peer_error:
            self._watcher.add_exiting_process(pid)
            self._member.on_certain_failure(result, now)

    def _on_stored_status(self, stored: SupervisorStatus | None) -> None:
        self._loop.call_soon(lambda: self._machine.on_stored_status(stored, time.monotonic()))

    def _log_from_thread(self, line: str) -> None:
        self._loop.call_soon(lambda: self._flush_output(line))

    def _perform_action(self, action: Action) -> None:
        if isinstance(action, Send):
            payload = encode(action.message)
            for link in filter(None, map(self._network.links.get, action.link_ids)):
                link.send(payload)
        elif isinstance(action, Close):
            self._network.close_link(action.link_id)
        elif isinstance(action, Resolve):
            self._resolve_hostnames(action)
        elif isinstance(action, Run):
            self._start_command(action.attempt)
        elif isinstance(action, Terminate):
            if self._standbys:
                self._standbys.on_attempt_stop()
            send_signal = functools.partial(self._processes.start_termination, action.signal_number)
            self._watcher.start_stop(send_signal, should_log_stacks=action.should_log_stacks)
        elif isinstance(action, Kill):
            if not self._processes.kill_descendants():
                self._loop.call_soon(lambda: self._member.on_unkillable_process(time.monotonic()))
        else:
            self._perform_output_action(action)

    def _perform_output_action(self, action: Action) -> None:
        if isinstance(action, Log):
            self._flush_output(action.line)
        elif isinstance(action, LogProcesses):
            self._flush_output(f"{notices.PREFIX}cannot kill {describe_descendants()}")
        elif isinstance(action, Save):
            self._files.save_state(action.state)
        elif isinstance(action, Publish):
            self._reporter.publish(action.status)
        elif isinstance(action, Report):
            self._files.save_event(action.event)
            self._flush_output(str(action.event))
            if action.event.failure.message:
                self._flush_output(notices.PREFIX + action.event.failure.message)

    def _resolve_hostnames(self, action: Resolve) -> None:
        """Write `action.ips` to the hosts file or, if that is not possible, poll DNS until the records match."""
        self._resolve_cancel_event.set()
        is_in_hosts_file = bool(action.ips) and self._resolver.write_host_entries(action.ips)
        pending_entries = set() if is_in_hosts_file else set(action.ips.items()) - self._resolved_entries
        deadline = time.monotonic() + _RESOLVE_TIMEOUT_SECONDS

        def poll_dns() -> bool:
            self._shared_memory.clear_once()  # in this thread, because freeing many gigabytes takes seconds
            for hostname, expected_ip in list(pending_entries):
                ips = self._resolver.resolve_hostname(hostname)
                if expected_ip in ips or (ips and not expected_ip) or time.monotonic() > deadline:
                    pending_entries.remove((hostname, expected_ip))
                    self._resolved_entries.add((hostname, expected_ip))
            if not pending_entries:
                self._loop.call_soon(lambda: self._member.on_hostnames_resolved(action.attempt, time.monotonic()))
            return not pending_entries

        self._resolve_cancel_event = retry_in_background(poll_dns)

    def _start_command(self, attempt: int) -> None:
        self._flush_output(notices.format_attempt_start(attempt))
        self._error_tracker.reset()
        if self._line_filter:
            self._line_filter.reset()
        self._event_socket.read_events()  # so that no event of the previous attempt remains queued
        self._watcher = AttemptWatcher(self._config, self._member, loop=self._loop, log=self._flush_output)
        self._watcher.start_sampling()
        if self._standbys:
            self._standbys.on_attempt_start(attempt)
        self._training = TrainingTracker(is_process_alive)
        self._shared_memory.mark_used()
        self._has_processes = True
        try:
            self._processes.start_command(attempt, self._stdout.write_fd, self._stderr.write_fd)
        except OSError as error:
            error_line = notices.format_os_error(f"run {self._program[:200]!r}", error, "check the container's command")
            self._flush_output(error_line)
            exit_code = 127 if isinstance(error, FileNotFoundError) else 126  # the shell's convention
            self._member.on_command_exit(CommandExit(exit_code, log_lines=(error_line,)), time.monotonic())
            self._loop.call_soon(self._reap_children)

    def _reap_children(self) -> None:
        return_code, has_children = self._processes.reap_children(
            self._standbys.on_child_exit if self._standbys else None
        )
        if return_code is not None:
            self._flush_output()
            self._event_socket.read_events()
            now = time.monotonic()
            self._member.on_command_exit(self._describe_exit(return_code, now), now)
        if self._has_processes and not has_children:
            self._has_processes = False
            self._watcher.close()
            self._member.on_all_processes_exit()

    def _describe_exit(self, return_code: int, now: float) -> CommandExit:
        hidden_failure = None if return_code else self._training.find_failure()
        result = self._error_tracker.describe_exit(hidden_failure.exit_code if hidden_failure else return_code, now)
        message = f"training process {hidden_failure.pid} failed, but the command exited 0" if hidden_failure else ""
        return replace(result, message=message, has_training_started=self._training.has_started)

    def _flush_output(self, log_line: str = "") -> None:
        self._stdout.flush(_FLUSH_TIMEOUT_SECONDS)
        self._stderr.flush(_FLUSH_TIMEOUT_SECONDS, log_line)


def main(config_json: str, command: list[str]) -> None:
    """Supervise `command` with the configuration `config_json`, and exit with the supervisor's exit code."""
    config = Config.from_json(config_json)
    files = PodFiles(config)
    final_event = files.load_final_event()
    if final_event:
        files.save_event(final_event)
        _exit_process(final_event.failure.exit_code, str(final_event))
    try:
        supervisor = Supervisor(config, files, command)
    except re.error as error:  # admission compiles the pattern with a newer Python
        _exit_process(1, f"{notices.PREFIX}this image's python3 rejects --progress-pattern: {error}; simplify it")
    except OSError as error:
        hint = "set the restart plugin's --port to an unused port"
        _exit_process(1, notices.format_os_error(f"listen on port {config.port}", error, hint))
    else:
        _release_memory()
        _exit_process(supervisor.run_until_exit())


def _release_memory() -> None:
    """Free the 3 MiB of heap left by compiling the standard library, which official Python images ship as source."""
    with contextlib.suppress(ImportError, AttributeError):  # only glibc has malloc_trim
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)


def _exit_process(exit_code: int, log_line: str = "") -> None:
    if log_line:
        os.write(2, log_line.encode() + b"\n")
    os._exit(exit_code)  # other threads may be blocked in a DNS lookup or a write
