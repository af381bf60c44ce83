"""The leader's state machine, which starts the members together and stops them at the first failure. It does no I/O."""

from __future__ import annotations

import heapq
import math
from dataclasses import replace

from . import notices
from .actions import Action, Close, Log, Send
from .config import Config
from .history import AttemptState, concatenate_histories, decide_restart
from .messages import (
    End,
    Failed,
    Fence,
    Goodbye,
    Heartbeat,
    Hello,
    Message,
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
from .progress_tracker import ProgressTracker
from .root_cause import FailureCandidate, FailureCandidates
from .sessions import Session, SessionTable
from .status import (
    MAX_LISTED_PODS,
    STATUS_VERSION,
    Phase,
    ReplacementReason,
    ReplacementRequest,
    RestartHistory,
    Role,
    SupervisorStatus,
    can_restore_history,
    merge_failures,
)

# Time to wait for the report of an earlier failure before selecting the root cause.
_FAILURE_DEBOUNCE_SECONDS = 0.03
# A peer error is a secondary failure. The root cause may be reported later, because a launcher is slow to exit.
_ROOT_CAUSE_TIMEOUT_SECONDS = 10.0
# Before a pod is replaced, time to learn whether other pods fail in the same way.
_REPLACEMENT_DEBOUNCE_SECONDS = 2.0
# A server may fail because the task that completes the job is exiting successfully.
_COMPLETION_TIMEOUT_SECONDS = 0.5
# The other pods of an elastic job must detect a failure before this pod rejoins the rendezvous.
_ELASTIC_RESTART_DELAY_SECONDS = 1.0
# Time to wait for the members to acknowledge `End` after the job has failed.
_FAILURE_ACK_TIMEOUT_SECONDS = 2.0
# If no member knows the job's history, the first attempt waits this long after the leader's start for the stored one.
_RESTORE_TIMEOUT_SECONDS = 3.0
# DNS may be stale for the newest pods, so `Start` carries their addresses. Sending all addresses would be quadratic.
_MAX_START_ADDRESSES = 32
_TOTALS_INTERVAL_SECONDS = 4.0


class Leader:
    """The state of the group. Each `on_*` method handles an event at monotonic time `now` and appends to `actions`."""

    def __init__(self, config: Config, welcome: Welcome, *, now: float, epoch_offset: float) -> None:
        """Start in `Phase.WAITING`. Adding `epoch_offset` to a monotonic time gives Unix time."""
        self.actions: list[Action] = []
        self.sessions = SessionTable(config, now)
        self.has_started = False
        self.status = SupervisorStatus(
            STATUS_VERSION,
            welcome.pod,
            Phase.WAITING,
            Role.LEADER if config.leader else Role.ELASTIC,
            instance=welcome.instance,
            phase_time=now + epoch_offset,
            max_restarts=config.max_restarts,
            history=RestartHistory(lineage=welcome.instance),
        )
        self._config = config
        self._welcome = welcome
        self._epoch_offset = epoch_offset
        # Members that must succeed for the job to complete.
        self._completion_hostnames = {
            hostname for task in config.peers for hostname in task.list_hostnames()[: task.ending]
        } or set(self.sessions.ranks)
        # Members that have not yet sent `Ready`, `Succeeded` or `Goodbye`, depending on the phase.
        self._pending_hostnames = set(self.sessions.ranks)
        self._candidates = FailureCandidates(config, len(self.sessions.ranks))
        self._replacements: dict[str, ReplacementRequest] = {}
        self._inherited_state = AttemptState()  # the most advanced state that a member had under a previous leader
        self._last_event: RestartEvent | None = None
        self._end_message: End | None = None
        self._is_fence_active = False
        self._leader_ip = ""
        self._tracker = ProgressTracker(config, now=now, epoch_offset=epoch_offset)
        self._next_totals_time = now
        self._attempt_start_time = -math.inf
        self._next_check_time = now
        self._backoff_deadline = now
        self._leader_fence_deadline = now
        self._member_fence_deadline = now
        self._restore_deadline = now + _RESTORE_TIMEOUT_SECONDS if config.report_url and config.leader else now
        self._next_wait_log_time = now + FIRST_WAIT_LOG_SECONDS
        self._phase_deadline = now + config.start_timeout
        self._scheduled_start_time = math.inf

    @property
    def deadline(self) -> float:
        """The monotonic time at which `on_tick` is next due."""
        return min(self._next_check_time, self._phase_deadline, self._scheduled_start_time)

    @property
    def is_finished(self) -> bool:
        """Whether the job has ended and no acknowledgement of `End` is pending."""
        return self.status.has_ended and not self._pending_hostnames

    @property
    def can_exit(self) -> bool:
        """Whether this leader can exit without a running command overlapping the next attempt."""
        return self.status.has_ended or all(session.is_idle for session in self.sessions.by_hostname.values())

    def is_waiting_for_stored_status(self, now: float) -> bool:
        """Return whether only the stored status can show that the previous leader's commands have stopped."""
        return not self.has_started and self._inherited_state.attempt < 0 and now < self._restore_deadline

    def on_connection_opened(self, link_id: int) -> None:
        """Send `Welcome` on the new, unauthenticated link `link_id`."""
        self.actions.append(Send((link_id,), self._welcome))

    def on_message(self, link_id: int, message: Message, now: float) -> None:
        """Handle the authenticated `message` received on `link_id`."""
        session = self.sessions.by_link.get(link_id)
        if session is None:
            self._admit_member(link_id, message, now)
            return
        hostname = session.hello.name
        session.is_idle |= isinstance(message, (Ready, Goodbye)) or (isinstance(message, Replace) and message.is_idle)
        session.is_exiting |= isinstance(message, Goodbye) and message.is_exiting
        if session.expiry_time is not None:
            return
        if isinstance(message, Goodbye) and not message.is_exiting:
            self._on_member_timeout(session, now)
            return
        session.last_received_time = now
        phase = self.status.phase
        if isinstance(message, Heartbeat):
            self._on_heartbeat(link_id, message, now)
        elif phase is Phase.RUNNING and isinstance(message, Samples):
            self._tracker.record_samples(session.hello.pod, self.sessions.ranks[hostname], message, now)
        elif phase is Phase.WAITING and isinstance(message, Ready):
            self._pending_hostnames.discard(hostname)
            self._set_replacement(hostname, None)
            self._start_attempt_if_ready(now)
        elif phase is Phase.RUNNING and isinstance(message, Succeeded):
            self._pending_hostnames.discard(hostname)
            if not self._pending_hostnames:
                self._tracker.end_attempt(None, now)
                self._end_job(None, now)
        elif self.status.has_ended and isinstance(message, Goodbye):
            self._pending_hostnames.discard(hostname)
        elif isinstance(message, Replace):
            self._set_replacement(hostname, message.request)
        elif isinstance(message, Failed):
            self._record_failure(hostname, message, now)

    def on_connection_closed(self, link_id: int, now: float) -> None:
        """Handle the close of `link_id`.

        Unless the member was idle, reserve its rank for `reconnect_timeout` seconds: a proxy may have reset the
        connection while the command still runs.
        """
        session = self.sessions.by_link.pop(link_id, None)
        if session is None:
            return
        if session.expiry_time is None:
            session.expiry_time = now + self._config.reconnect_timeout
            self._record_member_loss(session, FailureReason.LOST, loss_time=now, now=now)
        if session.is_idle:
            self.sessions.release_rank(session.hello.name, now)

    def on_stored_status(self, stored: SupervisorStatus | None, now: float) -> None:
        """Handle `stored`, the controller's answer to a report."""
        if not self._config.leader or self.status.has_ended:
            return
        self._restore_deadline = now
        if stored and stored.stopping_leader and stored.stopping_leader.instance != self._welcome.instance:
            # The bound limits the effect of a clock that differs between the nodes.
            max_deadline = now + self._config.grace_period + self._config.fence_timeout
            self._restore_deadline = min(stored.stopping_leader.deadline - self._epoch_offset, max_deadline)
        if stored and can_restore_history(stored, self.status.history):
            self.status = replace(self.status, history=concatenate_histories(stored.history, self.status.history))
        if stored and stored.progress and not stored.has_ended:
            self._tracker.account.restore_progress(stored.progress)
        self._start_attempt_if_ready(now)

    def on_tick(self, now: float) -> None:
        """Run the timers that are due at `now`."""
        if now >= self._next_check_time:
            self._next_check_time = now + self._config.heartbeat_interval
            self._check_heartbeat_timeouts(now)
            self._check_progress(now)
            self._report_missing_members(now)
        if now >= self._scheduled_start_time:
            self._start_attempt_if_ready(now)
        if now >= self._phase_deadline:
            self._on_phase_timeout(now)

    def broadcast_goodbye(self) -> None:
        """Notify the members that the next leader need not wait for any command."""
        self._broadcast_message(Goodbye())

    def _on_heartbeat(self, link_id: int, heartbeat: Heartbeat, now: float) -> None:
        if heartbeat.output_ages:
            self._tracker.hang_timer.record_output(heartbeat.output_ages, now)
        if heartbeat.is_saving and self.status.phase is Phase.WAITING:  # the start timeout begins after the save
            save_deadline = now + 2 * self._config.heartbeat_interval + self._config.start_timeout
            self._phase_deadline = max(self._phase_deadline, save_deadline)
        self.actions.append(Send((link_id,), Heartbeat(heartbeat.send_time)))

    def _on_phase_timeout(self, now: float) -> None:
        self._phase_deadline = math.inf
        root_cause = self._candidates.root_cause
        if self.status.has_ended:
            self._pending_hostnames.clear()
        elif self.status.phase is Phase.RUNNING and root_cause:
            if root_cause.report.is_peer_error and self.sessions.has_overdue_heartbeat(now):
                self._phase_deadline = now + self._config.heartbeat_interval  # the cause may be a dead node
            else:
                self._stop_failed_attempt(now)
        elif self._pending_hostnames:
            self._fail_for_absent_member(now)
        else:  # all members are ready; only a fence delays the start
            self._phase_deadline = self._scheduled_start_time

    def _fail_for_absent_member(self, now: float) -> None:
        hostname = min(self._pending_hostnames, key=self.sessions.ranks.__getitem__)
        session = self.sessions.by_hostname.get(hostname)
        failure = Failure(
            pod=session.hello.pod if session else hostname.partition(".")[0],
            rank=self.sessions.ranks[hostname],
            reason=FailureReason.ABSENT,
            time=now + self._epoch_offset,
            attempt=max(self.status.attempt, 0),
        )
        self.status = replace(self.status, failures=merge_failures(self.status.failures, (failure,)))
        restart_count = self.status.history.counted_restart_count
        self._end_job(RestartEvent(restart_count, self._config.max_restarts, failure, is_final=True), now)

    def _admit_member(self, link_id: int, hello: Message, now: float) -> None:
        if not isinstance(hello, Hello) or not self.sessions.can_admit(link_id, hello):
            self.actions.append(Close(link_id))
            return
        previous = self.sessions.by_hostname.get(hello.name)
        if previous:
            if previous.expiry_time is None and hello.lost_leader == self._welcome.instance:
                self._on_member_timeout(previous, now)  # only the member has observed the disconnection
            self._remove_session(previous, now)
        self._stop_failed_attempt(now)  # this member was lost, and cannot join the running attempt
        self.sessions.add_session(link_id, hello, now)
        self._set_replacement(hello.name, None)  # a member that still waits for its replacement repeats the request
        self._leader_ip = hello.leader_ip or self._leader_ip
        self._update_fence()
        self.actions.append(Send((link_id,), self._end_message or Fence(self._is_fence_active)))
        if any(lost_pod.hostname == hello.name for lost_pod in self.status.lost_pods):
            self._update_lost_pods(now)
        if self.status.phase is Phase.WAITING and not self.has_started:
            self._inherit_state(hello, now)

    def _inherit_state(self, hello: Hello, now: float) -> None:
        """Merge the fences from `hello`, and keep the most advanced state of any member."""
        if hello.lost_leader != self._welcome.instance:
            self._leader_fence_deadline = max(self._leader_fence_deadline, now + hello.leader_fence)
            self._member_fence_deadline = max(self._member_fence_deadline, now + hello.member_fence)
            if hello.leader_silence:
                self.sessions.backdate_vacancies(now - hello.leader_silence)
        if hello.progress:
            self._tracker.account.restore_progress(hello.progress)
        if hello.state.sort_key > self._inherited_state.sort_key:
            self._inherited_state = hello.state
            self.status = replace(self.status, attempt=hello.state.attempt, history=hello.state.history)

    def _record_inherited_failure(self, now: float) -> None:
        """Record the failure that ended a previous leader's attempt. Only all members together know the earliest."""
        state = self._inherited_state
        if state.failure is None or self._last_event:
            return
        if not state.is_failure_recorded:
            self._apply_restart_policy(state.failure, now)
            return
        restart_count = self.status.history.counted_restart_count
        self._last_event = RestartEvent(restart_count, self._config.max_restarts, state.failure)
        self.status = replace(self.status, failures=merge_failures(self.status.failures, (state.failure,)))

    def _start_attempt_if_ready(self, now: float) -> None:
        self._scheduled_start_time = math.inf
        if self._pending_hostnames or self.status.phase is not Phase.WAITING:
            return
        self._record_inherited_failure(now)
        if self.status.has_ended:
            return
        start_time = max(self._get_fence_deadline(), self._backoff_deadline)
        if now < start_time:
            self.status = replace(self.status, next_attempt_time=start_time + self._epoch_offset)
        if self.is_waiting_for_stored_status(now):
            start_time = max(start_time, self._restore_deadline)
        if now < start_time:
            self._scheduled_start_time = start_time
        else:
            self._start_attempt(now)

    def _start_attempt(self, now: float) -> None:
        history = self.status.history
        attempt = max(self.status.attempt + 1, history.next_attempt)
        self._tracker.start_attempt(history, now)
        self._enter_phase(Phase.RUNNING, now)
        self.status = replace(self.status, attempt=attempt, history=replace(history, next_attempt=0))
        self.has_started = True
        self._phase_deadline = math.inf
        self._attempt_start_time = now
        self._pending_hostnames = set(self._completion_hostnames)
        self._candidates = FailureCandidates(self._config, len(self.sessions.ranks))
        for session in self.sessions.by_hostname.values():
            session.is_idle = False
        self.sessions.disconnected.clear()
        self._is_fence_active = False
        self._broadcast_message(Start(attempt, self.status.history, self._last_event, self._get_newest_ips()))

    def _get_fence_deadline(self) -> float:
        """Return the monotonic time after which no command of a previous leader's attempt can be running."""
        attempt = self._inherited_state.attempt
        hellos = (session.hello for name, session in self.sessions.by_hostname.items() if name != self._config.name)
        if not self.has_started and attempt >= 0 and any(hello.state.attempt < 0 for hello in hellos):
            return max(self._leader_fence_deadline, self._member_fence_deadline)
        return self._leader_fence_deadline

    def _get_newest_ips(self) -> dict[str, str]:
        if not self._config.leader:
            return {}
        sessions = self.sessions.by_hostname.values()
        newest = heapq.nlargest(_MAX_START_ADDRESSES, sessions, key=lambda session: session.start_time)
        return {**{session.hello.name: session.hello.ip for session in newest}, self._config.name: self._leader_ip}

    def _record_failure(self, hostname: str, report: Failed, now: float) -> None:
        if self.status.phase is Phase.WAITING:
            self._pending_hostnames.add(hostname)
        if self.status.phase is not Phase.RUNNING:
            return
        root_cause = self._candidates.add_candidate(FailureCandidate(hostname, report, now - report.age))
        is_urgent = report.failure.is_fatal or report.failure.reason is FailureReason.TERMINATED
        if is_urgent or self._candidates.is_complete:
            self._stop_failed_attempt(now)
            return
        is_repeated = bool(self._config.report_url) and (
            root_cause.report.failure.pod == self.status.history.first_failed_pod
        )
        if root_cause.report.is_peer_error:
            delay = _ROOT_CAUSE_TIMEOUT_SECONDS
        elif self._config.should_replace_failing_pods and (is_repeated or root_cause.report.is_rerun_failure):
            delay = _REPLACEMENT_DEBOUNCE_SECONDS
        elif hostname in self._completion_hostnames:
            delay = _FAILURE_DEBOUNCE_SECONDS
        else:
            delay = _COMPLETION_TIMEOUT_SECONDS
        self._phase_deadline = min(self._phase_deadline, now + delay)

    def _record_member_loss(self, session: Session, reason: FailureReason, *, loss_time: float, now: float) -> None:
        hello = session.hello
        if not session.is_exiting:
            self.sessions.disconnected[hello.pod_id] = session
            self._update_fence()
        rank = self.sessions.ranks[hello.name]
        failure = Failure(pod=hello.pod, rank=rank, reason=reason, time=loss_time + self._epoch_offset)
        self._record_failure(hello.name, Failed(failure, now - loss_time), now)

    def _update_fence(self) -> None:
        """Limit every command's remaining time while a lost member may be forming a group with another leader."""
        is_active = bool(self.sessions.disconnected)
        if is_active != self._is_fence_active and not self.status.has_ended:
            self._is_fence_active = is_active
            self._broadcast_message(Fence(is_active))

    def _remove_session(self, session: Session, now: float) -> None:
        if session.link_id in self.sessions.by_link:
            self.actions.append(Close(session.link_id))
            self.on_connection_closed(session.link_id, now)
        self.sessions.release_rank(session.hello.name, now)

    def _check_heartbeat_timeouts(self, now: float) -> None:
        for session in list(self.sessions.by_hostname.values()):
            if session.expiry_time is None:
                if now - session.last_received_time > self._config.silence_timeout:
                    self._on_member_timeout(session, now)
            elif now >= session.expiry_time:
                self._remove_session(session, now)

    def _on_member_timeout(self, session: Session, now: float) -> None:
        """Stop renewing the member's lease, which began no later than `session.last_received_time`."""
        session.expiry_time = session.last_received_time + self._config.fence_timeout
        self.sessions.silent[session.hello.name] = session
        self._record_member_loss(session, FailureReason.SILENT, loss_time=session.last_received_time, now=now)

    def _check_progress(self, now: float) -> None:
        failure = self._tracker.find_failure(now) if self.status.phase is Phase.RUNNING else None
        if failure:
            if self._candidates.root_cause is None:
                self._candidates.add_candidate(FailureCandidate("", Failed(failure, 0.0), now))
            self._stop_failed_attempt(now)
        self._publish_progress(now)

    def _publish_progress(self, now: float) -> None:
        self.status = self._tracker.update_status(self.status, now)
        progress = self._tracker.account.build_progress(now + self._epoch_offset)
        if progress and now >= self._next_totals_time:
            self._next_totals_time = now + _TOTALS_INTERVAL_SECONDS
            self._broadcast_message(Totals(progress))

    def _report_missing_members(self, now: float) -> None:
        if self.status.has_ended:
            return
        self._update_lost_pods(now)
        wait_seconds = now + self._epoch_offset - self.status.phase_time
        if self.status.phase is not Phase.WAITING or wait_seconds < FIRST_WAIT_LOG_SECONDS:
            return
        hostnames = sorted(self._pending_hostnames, key=self.sessions.ranks.__getitem__)
        self.status = replace(self.status, waiting_for=tuple(hostnames[:MAX_LISTED_PODS]), waiting_count=len(hostnames))
        if hostnames and now >= self._next_wait_log_time:
            self._next_wait_log_time = now + WAIT_LOG_INTERVAL_SECONDS
            self.actions.append(Log(notices.format_waiting(hostnames)))

    def _update_lost_pods(self, now: float) -> None:
        lost_pods = self.sessions.list_lost_pods(self._welcome.pod, now, self._epoch_offset)
        if lost_pods != self.status.lost_pods:
            self.status = replace(self.status, lost_pods=lost_pods)

    def _set_replacement(self, hostname: str, request: ReplacementRequest | None) -> None:
        if self._replacements.get(hostname) == request:
            return
        if request:
            self._replacements[hostname] = request
        else:
            del self._replacements[hostname]
        self.status = replace(self.status, replacements=tuple(self._replacements.values())[:MAX_LISTED_PODS])

    def _stop_failed_attempt(self, now: float) -> None:
        """Stop the running attempt if a failure has been reported, without waiting for further reports."""
        root_cause = self._candidates.root_cause
        if self.status.phase is not Phase.RUNNING or root_cause is None:
            return
        stall = self._tracker.find_stall(now)
        if stall and root_cause.report.is_peer_error:  # the pod has only waited, until its collective timed out
            root_cause = self._candidates.add_candidate(FailureCandidate("", Failed(stall, 0.0), now))
        failure = root_cause.report.failure
        self._tracker.end_attempt(failure, now)
        is_fatal = failure.is_fatal or root_cause.has_exit_code(self._config.fail_on)
        event = self._apply_restart_policy(replace(failure, is_fatal=is_fatal), now)
        if event.is_final:
            return
        self._enter_phase(Phase.WAITING, now)
        if self._backoff_deadline > now:
            self.status = replace(self.status, next_attempt_time=self._backoff_deadline + self._epoch_offset)
        self._pending_hostnames = set(self.sessions.ranks)
        self._phase_deadline = self._backoff_deadline + self._config.start_timeout
        self._next_wait_log_time = now + FIRST_WAIT_LOG_SECONDS
        if not self._config.leader:
            self._leader_fence_deadline = now + _ELASTIC_RESTART_DELAY_SECONDS
        self._request_replacements(now)
        self._broadcast_message(Stop(event, self.status.history))

    def _apply_restart_policy(self, failure: Failure, now: float) -> RestartEvent:
        """Record `failure` as the end of the latest attempt, and fail the job if it may not restart."""
        is_counted = failure.reason not in (FailureReason.TERMINATED, FailureReason.SILENT)
        failure = replace(failure, attempt=self.status.attempt, is_counted=is_counted)
        decision = decide_restart(self._config, self.status.history, failure, now - self._attempt_start_time)
        failures = merge_failures(self.status.failures, (failure,))
        self.status = replace(self.status, history=decision.history, failures=failures)
        self._last_event = decision.event
        self._backoff_deadline = now + decision.delay
        if decision.event.is_final:
            self._end_job(decision.event, now)
        return decision.event

    def _request_replacements(self, now: float) -> None:
        history = self.status.history
        replacements = self._candidates.select_replacements(history.first_failed_pod)
        # `next_attempt` continues the numbering even if every pod is replaced.
        history = replace(
            history,
            first_failed_pod="" if replacements else self._candidates.find_sole_failed_pod(),
            next_attempt=self.status.attempt + 1 if replacements else 0,
        )
        self.status = replace(self.status, history=history)
        for candidate, reason in replacements.items():
            failure = candidate.report.failure
            request = ReplacementRequest(
                pod=failure.pod,
                rank=failure.rank,
                reason=reason,
                time=now + self._epoch_offset,
                should_avoid_node=reason is ReplacementReason.REPEATED_FAILURE,
            )
            session = self.sessions.by_hostname.get(candidate.hostname)
            if session and session.expiry_time is None:
                self._set_replacement(candidate.hostname, request)
                self.actions.append(Send((session.link_id,), Replace(request)))

    def _end_job(self, event: RestartEvent | None, now: float) -> None:
        self._enter_phase(Phase.FAILED if event else Phase.SUCCEEDED, now)
        self.status = replace(self.status, lost_pods=self.status.lost_pods if event else (), replacements=())
        self._end_message = End(event)
        self._pending_hostnames = set(self.sessions.ranks)
        self._phase_deadline = now + (_FAILURE_ACK_TIMEOUT_SECONDS if event else self._config.fence_timeout)
        self._broadcast_message(self._end_message)

    def _enter_phase(self, phase: Phase, now: float) -> None:
        self.status = replace(self.status, phase=phase, phase_time=now + self._epoch_offset, next_attempt_time=None)
        if phase is not Phase.FAILED:
            self.status = replace(self.status, waiting_for=(), waiting_count=0)
        self._next_totals_time = now
        self._publish_progress(now)

    def _broadcast_message(self, message: Message) -> None:
        self.actions.append(Send(self.sessions.live_link_ids, message))
