"""A member's state machine, which runs one pod's command as the leader instructs. It does no I/O.

A member may run its command only while it has a lease. The lease ends `silence_timeout` seconds after the member sent
the latest heartbeat that the leader has acknowledged, so the leader knows the end without a shared clock.
"""

from __future__ import annotations

import math
from dataclasses import replace
from enum import Enum, auto
from signal import SIGTERM
from typing import NamedTuple

from . import notices
from .actions import LEADER_LINK, Action, Close, Kill, Log, LogProcesses, Report, Resolve, Run, Save, Send, Terminate
from .config import Config
from .errors import CommandExit
from .history import AttemptState
from .messages import (
    End,
    Failed,
    Fence,
    Goodbye,
    Heartbeat,
    Hello,
    Message,
    OutputAges,
    Ready,
    Replace,
    Samples,
    Start,
    Stop,
    Succeeded,
    Totals,
    Welcome,
)
from .notices import FIRST_WAIT_LOG_SECONDS, WAIT_LOG_INTERVAL_SECONDS, Failure, FailureReason, RestartEvent
from .progress import Progress
from .samples import RankSample
from .status import LostPod, ReplacementReason, ReplacementRequest

# SIGKILL is repeated, because a process may fork while the other processes are being killed.
_KILL_INTERVAL_SECONDS = 0.1
# A killed process can take tens of seconds to release its memory and devices.
_UNKILLABLE_TIMEOUT_SECONDS = 60.0
# A rerun has failed at once if it took less than this time, and less than half as long as the first run.
_RERUN_FAILURE_SECONDS = 5.0
_MIN_FIRST_RUN_SECONDS = 0.5
# Without a controller, a pod that needs a replacement waits only for the `Stop` that follows `Replace`.
_UNREPORTED_REPLACEMENT_SECONDS = 0.1
# SIGKILL waits for the first check for a save, and then for the next, even if `stop_timeout` is shorter.
_FIRST_SAVE_CHECK_SECONDS = 0.5
_NEXT_SAVE_CHECK_SECONDS = 3.0


class OutputTimes(NamedTuple):
    """The monotonic times at which the command last showed each sign of life. See `OutputAges`."""

    output: float = -math.inf
    activity: float = -math.inf
    progress: float = -math.inf


class CommandState(Enum):
    """The lifecycle state of the pod's command."""

    IDLE = auto()  # no process exists
    RESOLVING = auto()
    RUNNING = auto()
    EXITED = auto()  # the command has exited, but descendants remain
    STOPPING = auto()


class Member:
    """The state of one pod. Each `on_*` method handles an event at monotonic time `now` and appends to `actions`."""

    def __init__(
        self, config: Config, identity: Welcome, saved_state: AttemptState, *, now: float, epoch_offset: float
    ) -> None:
        """Start disconnected. `saved_state` is from the previous container of this pod, if there was one."""
        self.actions: list[Action] = []
        self.state = CommandState.IDLE
        self.termination: Failure | None = None  # set when the pod receives its stop signal, or exits to be replaced
        self.end_message: End | None = None
        self.leader: Welcome | None = None
        self._config = config
        self._identity = identity
        self._start_time = now
        self._epoch_offset = epoch_offset
        self._attempt_state = saved_state
        self._note_failure(self._build_local_failure(FailureReason.LOST, now))
        self._last_logged_failure: Failure | None = None
        self._command_exit_code = 0
        self._first_run_seconds: float | None = None  # the duration of this container's first run of the command
        self._first_run_signature = ""
        self._replacement: ReplacementRequest | None = None
        self._should_send_ready = False
        self._has_unkillable_process = False
        self._is_leader_unresponsive = False
        self._holds_rank = False
        self._attempt_leader = ""  # the instance ID of the leader that started the latest attempt
        self._lost_leader = Welcome("", "", "")
        self._silent_leader_pod = ""
        self._leader_reconnect_deadline = now
        self._leader_fence_deadline = now
        self._member_fence_deadline = now
        self._lease_start_time = now
        self._disconnect_time = now
        self._next_heartbeat_time = now
        self._command_start_time = now
        self._next_wait_log_time = now + FIRST_WAIT_LOG_SECONDS
        self._connect_deadline = now + config.start_timeout
        self._stop_deadline = math.inf  # when to send SIGKILL to a command that was asked to stop
        self._fence_deadline = math.inf  # when to send SIGKILL, because the group may restart without this pod
        self._next_kill_time = -math.inf
        self._unkillable_deadline = math.inf
        self._replacement_deadline = math.inf
        self._forced_exit_deadline = math.inf
        self._save_deadline = -math.inf  # until when the command counts as saving
        self._progress: Progress | None = None

    @property
    def deadline(self) -> float:
        """The monotonic time at which `on_tick` is next due."""
        timers = (self._next_heartbeat_time, self._connect_deadline, self._replacement_deadline)
        return min(*timers, self._kill_time, self._lease_deadline)

    @property
    def needs_connection(self) -> bool:
        """Whether the member should connect to a leader."""
        return self.leader is None and self.end_message is None

    @property
    def exit_code(self) -> int | None:
        """The container's exit code, or None while the member must keep running."""
        if self.state is not CommandState.IDLE and not self.must_exit_to_stop_command:
            return None
        if self.end_message and self.end_message.event:
            return self.end_message.event.failure.exit_code
        if self.end_message:
            return self._command_exit_code if self._config.left_to_finish else 0
        # Never 0: a Job does not replace a succeeded pod, so the other members would wait for this rank.
        return (self._command_exit_code or self.termination.exit_code) if self.termination else None

    @property
    def must_exit_to_stop_command(self) -> bool:
        """Whether the container must exit now, so that the runtime kills a process that the supervisor cannot."""
        return self._has_unkillable_process and self.termination is not None

    @property
    def _kill_time(self) -> float:
        if self.state is CommandState.IDLE:
            return math.inf
        return max(min(self._stop_deadline, self._fence_deadline), self._next_kill_time)

    @property
    def _lease_deadline(self) -> float:
        return self._lease_start_time + self._config.silence_timeout if self._is_connected else math.inf

    @property
    def _is_connected(self) -> bool:
        return self.leader is not None and not self._is_leader_unresponsive and not self.end_message

    def is_saving_under_fence(self, now: float) -> bool:
        """Return whether a fence will end the command's save unless `on_report_accepted` postpones it."""
        return now < self._save_deadline and now < self._fence_deadline < math.inf and not self.termination

    def find_lost_leader(self, now: float) -> LostPod | None:
        """Return the leader if this member has had no contact with one for `silence_timeout` seconds."""
        if self._holds_rank or self.end_message or now < self._disconnect_time + self._config.silence_timeout:
            return None
        since = self._disconnect_time + self._epoch_offset
        return LostPod(self._config.leader, 0, self._silent_leader_pod, since=since, reporter=self._identity.pod)

    def can_accept_leader(self, welcome: Welcome, now: float) -> bool:
        """Return whether to accept the leader that sent `welcome`.

        A disconnected leader may still run its command, so other pods are rejected for `reconnect_timeout` seconds.
        """
        return now >= self._leader_reconnect_deadline or welcome.pod_id == self._lost_leader.pod_id

    def on_connection_opened(self, welcome: Welcome, *, ip: str, leader_ip: str, now: float) -> None:
        """Send `Hello` to the authenticated leader that sent `welcome`."""
        self.leader = welcome
        self._lease_start_time = now
        self._is_leader_unresponsive = False
        self._should_send_ready = True
        hello = Hello(
            name=self._config.name,
            pod=self._identity.pod,
            pod_id=self._identity.pod_id,
            instance=self._identity.instance,
            ip=ip,
            leader_ip=leader_ip,
            age=now - self._start_time,
            state=self._attempt_state,
            lost_leader=self._lost_leader.instance,
            leader_fence=max(self._leader_fence_deadline - now, 0.0),
            member_fence=max(self._member_fence_deadline - now, 0.0),
            leader_silence=now - self._disconnect_time if self._silent_leader_pod else 0.0,
            progress=self._progress,
        )
        self._silent_leader_pod = ""
        self._disconnect_time = now
        self._send_message(hello)
        if self._replacement and self.state is not CommandState.IDLE:
            self._send_message(Replace(self._replacement))
        self._notify_if_idle()

    def on_message(self, message: Message, now: float) -> None:
        """Handle the authenticated `message` from the leader."""
        leader = self.leader
        if leader is None or not self._is_connected:
            return
        self._connect_deadline = math.inf
        self._holds_rank = True
        if isinstance(message, Heartbeat):
            self._lease_start_time = message.send_time
        elif isinstance(message, Totals):
            self._progress = message.progress
        elif isinstance(message, Fence) and message.is_active:
            self._start_fence(now)
        elif isinstance(message, Fence) and leader.instance == self._attempt_leader:
            self._fence_deadline = math.inf
        elif isinstance(message, Start) and self.state is CommandState.IDLE and not self.termination:
            self._attempt_leader = leader.instance
            self._start_attempt(message)
        elif isinstance(message, Replace) and not self.termination:
            self._wait_for_replacement(message.request, now)
        elif isinstance(message, Stop):
            self._stop_attempt(message, now)
        elif isinstance(message, End):
            self._send_message(Goodbye())
            self._end_job(message, now)
        elif isinstance(message, Goodbye):
            self._handle_leader_loss(leader, FailureReason.TERMINATED, now)
            self.leader = None
            self.actions.append(Close(LEADER_LINK))

    def on_connection_closed(self, now: float) -> None:
        """Handle a close of the leader's connection that no `Goodbye` preceded."""
        if self.leader and self._is_connected:
            if self._holds_rank and self._attempt_state.attempt >= 0:
                self._leader_reconnect_deadline = now + self._config.reconnect_timeout
            self._fence_lost_leader(self.leader, FailureReason.LOST, now)
        self.leader = None

    def on_hostnames_resolved(self, attempt: int, now: float) -> None:
        """Run the command if `attempt`, whose `Start.ips` now resolve, is still the current attempt."""
        if self.state is CommandState.RESOLVING and attempt == self._attempt_state.attempt:
            self.state = CommandState.RUNNING
            self._command_start_time = now
            self.actions.append(Run(attempt))

    def on_command_exit(self, result: CommandExit, now: float) -> None:
        """Report the command's exit to the leader."""
        run_seconds = now - self._command_start_time
        is_rerun_failure = self._is_rerun_failure(result, run_seconds)
        if self._first_run_seconds is None:
            self._first_run_seconds = run_seconds
            if self.state is CommandState.RUNNING:
                self._first_run_signature = result.error_signature
        failure = self._build_command_failure(result, now)
        if self.state is not CommandState.RUNNING:
            return
        self.state = CommandState.EXITED
        self._command_exit_code = failure.exit_code
        if self.termination or self.end_message:
            self._stop_command(now, self._config.stop_timeout)
        elif result.return_code:
            if not result.is_peer_error:
                self._note_failure(failure)
            self._send_message(Failed(failure, result.failure_age, result.is_peer_error, is_rerun_failure))
        else:
            self._send_message(Succeeded())

    def on_certain_failure(self, result: CommandExit, now: float) -> None:
        """Report the `result` with which the running command is about to exit, so that the peers need not wait."""
        if self.state is CommandState.RUNNING and not self.termination:
            if self._first_run_seconds is None:
                self._first_run_signature = result.error_signature
            failure = self._build_command_failure(result, now)
            self._note_failure(failure)
            self._send_message(Failed(failure, result.failure_age))

    def on_fatal_error(self, exit_code: int, message: str, now: float) -> None:
        """Report a training process's error that a restart cannot fix."""
        if self.state is CommandState.RUNNING and not self.termination:
            failure = self._build_local_failure(FailureReason.EXITED, now)
            failure = replace(failure, code_or_signal=exit_code, is_fatal=True, message=message)
            self._note_failure(failure)
            self._send_message(Failed(failure, 0.0))

    def on_samples(self, ranks: tuple[RankSample, ...], unix_time: float) -> None:
        """Pass the samples of the running command to the leader."""
        if self.state is CommandState.RUNNING:
            self._send_message(Samples(ranks, unix_time))

    def on_save_progress(self, now: float) -> None:
        """Postpone SIGKILL, because the command that was asked to stop is writing a checkpoint."""
        if self._unkillable_deadline == math.inf:
            self._save_deadline = now + _NEXT_SAVE_CHECK_SECONDS
            self._stop_deadline = max(self._stop_deadline, self._save_deadline, now + self._config.stop_timeout)

    def on_report_accepted(self, now: float) -> None:
        """Postpone the fence of a saving command: this pod still exists, so no attempt can start without it."""
        if self.is_saving_under_fence(now):
            self._fence_deadline = max(self._fence_deadline, now + self._config.stop_timeout)

    def on_all_processes_exit(self) -> None:
        """Enter `CommandState.IDLE` after the command and all its descendants have exited."""
        self.state = CommandState.IDLE
        self._has_unkillable_process = False
        self._save_deadline = -math.inf
        self._notify_if_idle()
        self._close_unresponsive_link()

    def on_unkillable_process(self, now: float) -> None:
        """Handle a process that the supervisor may not signal, or that has survived SIGKILL."""
        if self.state is CommandState.IDLE:
            return
        if not self._has_unkillable_process:
            self._has_unkillable_process = True
            self.actions.append(LogProcesses())
            if self._config.should_replace_failing_pods and not self.end_message and not self.termination:
                reason = ReplacementReason.UNKILLABLE_PROCESS
                request = ReplacementRequest(self._identity.pod, self._config.rank, reason, now + self._epoch_offset)
                self._wait_for_replacement(request, now)
                self._send_message(Replace(request))
        if now >= self._fence_deadline:  # the next attempt may start without this pod
            self._begin_exit(now)

    def on_stop_signal(self, signal_number: int, now: float) -> None:
        """Handle the pod's stop signal `signal_number`. The kubelet sends SIGKILL when the grace period expires."""
        if self.termination:
            return
        self.termination = self._build_local_failure(FailureReason.TERMINATED, now)
        self._note_failure(self.termination)
        self._replacement_deadline = math.inf
        if self._unkillable_deadline == math.inf:
            self._stop_deadline = math.inf
        self._send_message(Failed(self.termination, 0.0))
        if self.state is CommandState.RUNNING:
            self.actions.append(Terminate(signal_number))
        else:
            self._stop_command(now, math.inf)
            self._notify_if_idle()

    def on_tick(self, now: float, output_times: OutputTimes) -> None:
        """Run the timers that are due at `now`."""
        if self.leader and now >= self._lease_deadline:
            self._is_leader_unresponsive = True
            self._fence_lost_leader(self.leader, FailureReason.SILENT, now)
            self._close_unresponsive_link()
        if now >= self._next_heartbeat_time:
            self._next_heartbeat_time = now + self._config.heartbeat_interval
            output_ages = self._compute_output_ages(output_times, now) if self._config.hang_timeout else None
            self._send_message(Heartbeat(now, output_ages, is_saving=now < self._save_deadline))
            if self._connect_deadline < math.inf and now >= self._next_wait_log_time:
                self._next_wait_log_time = now + WAIT_LOG_INTERVAL_SECONDS
                self.actions.append(Log(notices.format_waiting([self._config.leader])))
        if now >= self._kill_time:
            self._kill_processes(now)
        if now >= self._replacement_deadline:
            self._on_replacement_timeout(now)
        if now >= self._connect_deadline:
            self._on_connect_timeout(now)

    def _compute_output_ages(self, times: OutputTimes, now: float) -> OutputAges:
        start_time = now if self.state is CommandState.RESOLVING else self._command_start_time
        return OutputAges(
            output=max(now - max(times.output, start_time), 0.0),
            activity=max(now - max(times.activity, start_time), 0.0),
            progress=max(now - times.progress, 0.0) if times.progress >= start_time else None,
        )

    def _start_attempt(self, message: Start) -> None:
        self._report_restart(message.event)
        self.state = CommandState.RESOLVING
        self._command_exit_code = 0
        self._stop_deadline = math.inf
        self._fence_deadline = math.inf
        self._unkillable_deadline = math.inf
        self._save_state(AttemptState(message.attempt, message.history))
        self.actions.append(Resolve(message.attempt, message.ips))

    def _stop_attempt(self, message: Stop, now: float) -> None:
        failure = message.event.failure
        self._report_restart(message.event)
        self._save_state(AttemptState(failure.attempt, message.history, failure, is_failure_recorded=True))
        self._should_send_ready = True
        # After an eviction, every rank has the grace period to save a checkpoint.
        grace_period = self._config.grace_period if failure.reason is FailureReason.TERMINATED else 0.0
        self._stop_command(now, max(grace_period, self._config.stop_timeout), cause=failure)
        self._notify_if_idle()

    def _is_rerun_failure(self, result: CommandExit, run_seconds: float) -> bool:
        """Return whether `result` suggests that the command fails on the files that its first run left behind."""
        first_run_seconds = self._first_run_seconds or 0.0
        is_immediate = run_seconds < min(_RERUN_FAILURE_SECONDS, first_run_seconds / 2)
        is_new_error = result.return_code > 0 and result.error_signature != self._first_run_signature
        is_setup_error = not result.is_peer_error and not result.has_training_started
        return first_run_seconds >= _MIN_FIRST_RUN_SECONDS and is_immediate and is_new_error and is_setup_error

    def _kill_processes(self, now: float) -> None:
        self._next_kill_time = now + _KILL_INTERVAL_SECONDS
        if self.state is CommandState.RESOLVING:
            self.state = CommandState.IDLE
            return
        self.state = CommandState.STOPPING
        self._stop_deadline = now
        self._unkillable_deadline = min(self._unkillable_deadline, now + _UNKILLABLE_TIMEOUT_SECONDS)
        self.actions.append(Kill())
        if self.end_message and now >= self._forced_exit_deadline:
            self.on_all_processes_exit()  # a process in uninterruptible sleep must not block the job's end
        elif now >= self._unkillable_deadline:
            self.on_unkillable_process(now)

    def _wait_for_replacement(self, request: ReplacementRequest, now: float) -> None:
        self._replacement = request
        timeout = self._config.replacement_timeout if self._config.report_url else _UNREPORTED_REPLACEMENT_SECONDS
        self._replacement_deadline = now + timeout
        self.actions.append(Log(f"{notices.PREFIX}this pod needs a replacement: {request.reason.description}"))

    def _on_replacement_timeout(self, now: float) -> None:
        """Exit, because the controller has not deleted the pod, unless that would fail a job that can continue."""
        is_requested_by_user = self._replacement and self._replacement.reason is ReplacementReason.EXIT_CODE
        if self._config.can_tolerate_pod_failure or self._has_unkillable_process or is_requested_by_user:
            self._replacement_deadline = math.inf
            self._begin_exit(now)
            return
        self._cancel_replacement()
        self._first_run_seconds = 0.0  # a second request would time out too
        self.actions.append(Log(f"{notices.PREFIX}the controller has not replaced this pod; restarting in place"))
        self._notify_if_idle()

    def _cancel_replacement(self) -> None:
        self._replacement = None
        self._replacement_deadline = math.inf

    def _begin_exit(self, now: float) -> None:
        if not self.termination:
            self.termination = self._build_local_failure(FailureReason.LOST, now)
            self._notify_if_idle()

    def _on_connect_timeout(self, now: float) -> None:
        self._connect_deadline = math.inf
        leader_pod = self._config.leader.partition(".")[0]
        failure = Failure(pod=leader_pod, rank=0, reason=FailureReason.ABSENT, time=now + self._epoch_offset)
        restart_count = self._attempt_state.history.counted_restart_count
        self._end_job(End(RestartEvent(restart_count, self._config.max_restarts, failure, is_final=True)), now)

    def _start_fence(self, now: float) -> None:
        """Schedule SIGKILL within `stop_timeout`, even in a terminating pod: the group may restart without this pod."""
        self._fence_deadline = min(self._fence_deadline, now + self._config.stop_timeout)

    def _fence_lost_leader(self, leader: Welcome, reason: FailureReason, now: float) -> None:
        """Extend the fences after `leader` is lost without `Goodbye`, because any pod's command may still run."""
        config = self._config
        self._lost_leader = leader
        # The leader notices the loss, and renews the other members' leases, until `detection_time` at the latest.
        detection_time = now
        if reason is FailureReason.SILENT:
            detection_time += config.silence_timeout + config.heartbeat_interval
            self._leader_fence_deadline = detection_time + config.reconnect_timeout
            self._silent_leader_pod = leader.pod
        self._member_fence_deadline = max(self._member_fence_deadline, detection_time + config.fence_timeout)
        self._handle_leader_loss(leader, reason, now)
        self._start_fence(now)

    def _handle_leader_loss(self, leader: Welcome, reason: FailureReason, now: float) -> None:
        self._holds_rank = False
        self._disconnect_time = self._lease_start_time if reason is FailureReason.SILENT else now
        if self._connect_deadline == math.inf:
            self._connect_deadline = now + self._config.start_timeout
            self._next_wait_log_time = now + FIRST_WAIT_LOG_SECONDS
        loss = Failure(pod=leader.pod, rank=0, reason=reason, time=self._disconnect_time + self._epoch_offset)
        if self._note_failure(loss):
            self.actions.append(Log(notices.format_lost_contact(leader.pod)))
        self._stop_command(now, self._config.stop_timeout)

    def _close_unresponsive_link(self) -> None:
        """Close the link to an unresponsive leader only when idle, because that leader may still receive `Goodbye`."""
        if self.leader and self._is_leader_unresponsive and self.state is CommandState.IDLE:
            self.leader = None
            self.actions += [Send((LEADER_LINK,), Goodbye(is_exiting=False)), Close(LEADER_LINK)]

    def _end_job(self, message: End, now: float) -> None:
        if message.event and self.termination:
            return  # suspending a job deletes its pods one at a time, which is not a job failure
        self.end_message = message
        self._cancel_replacement()
        self._fence_deadline = math.inf
        self._forced_exit_deadline = now + self._config.fence_timeout
        if message.event:
            self.actions.append(Report(message.event))
        if message.event or not self._config.left_to_finish or self.state is CommandState.EXITED:
            self._stop_command(now, self._config.stop_timeout, cause=message.event.failure if message.event else None)

    def _stop_command(self, now: float, timeout: float, cause: Failure | None = None) -> None:
        """Send SIGTERM and, after `timeout` seconds, SIGKILL. The kubelet sets the deadline of a terminating pod."""
        if self.state is CommandState.RESOLVING:
            self.state = CommandState.IDLE
        elif self.state is CommandState.EXITED or (self.state is CommandState.RUNNING and not self.termination):
            self.state = CommandState.STOPPING
            is_stall = cause is not None and cause.reason in (FailureReason.STALLED, FailureReason.HUNG)
            self.actions.append(Terminate(SIGTERM, should_log_stacks=is_stall))
        if not self.termination:
            self._stop_deadline = min(self._stop_deadline, now + max(timeout, _FIRST_SAVE_CHECK_SECONDS))

    def _notify_if_idle(self) -> None:
        if self.state is not CommandState.IDLE:
            return
        if self.termination:
            self._send_message(Goodbye())
        elif self._should_send_ready and self._replacement:
            self._send_message(Replace(self._replacement, is_idle=True))
        elif self._should_send_ready:
            self._should_send_ready = False
            self._send_message(Ready())

    def _note_failure(self, failure: Failure) -> bool:
        """Keep `failure` for a new leader if it is the earliest of an attempt, and return whether it was kept."""
        state = self._attempt_state
        candidate = replace(state, failure=failure, is_failure_recorded=False)
        is_earliest = state.attempt >= 0 and candidate.sort_key > state.sort_key
        if is_earliest:
            self._attempt_state = candidate
        return is_earliest

    def _save_state(self, state: AttemptState) -> None:
        self._attempt_state = state
        self.actions.append(Save(state))

    def _report_restart(self, event: RestartEvent | None) -> None:
        if event and event.failure != self._last_logged_failure and not self.termination:
            self._last_logged_failure = event.failure
            self.actions.append(Report(event))

    def _send_message(self, message: Message) -> None:
        if self._is_connected:
            self.actions.append(Send((LEADER_LINK,), message))

    def _build_command_failure(self, result: CommandExit, now: float) -> Failure:
        reason = FailureReason.EXITED if result.return_code >= 0 else FailureReason.KILLED
        return replace(
            self._build_local_failure(reason, now - result.failure_age),
            code_or_signal=abs(result.return_code),
            message=result.message,
            log_lines=result.log_lines,
            error_signature=result.error_signature,
        )

    def _build_local_failure(self, reason: FailureReason, failure_time: float) -> Failure:
        return Failure(self._identity.pod, self._config.rank, reason, time=failure_time + self._epoch_offset)
