"""One pod's state machines: the member and, in the leader's pod, the leader, connected in memory."""

from __future__ import annotations

import math
from dataclasses import replace

from .actions import LEADER_LINK, Action, Close, Publish, Send
from .config import Config
from .history import AttemptState
from .leader import Leader
from .member import Member, OutputTimes
from .messages import Goodbye, Welcome
from .status import STATUS_VERSION, Phase, Role, StoppingLeader, SupervisorStatus

# Above this rank, only a power of two reports a lost leader, so that a large job does not flood the controller.
_MAX_REPORTING_RANK = 32
_STORED_STATUS_POLL_SECONDS = 1.0


class Machine:
    """The state machines of one pod. Pass events to `member` and `leader`, then perform the actions from `advance`."""

    def __init__(
        self, config: Config, identity: Welcome, saved_state: AttemptState, *, now: float, epoch_offset: float
    ) -> None:
        self.member = Member(config, identity, saved_state, now=now, epoch_offset=epoch_offset)
        self.leader = Leader(config, identity, now=now, epoch_offset=epoch_offset) if config.is_leader else None
        self._config = config
        self._identity = identity
        self._member_status = SupervisorStatus(
            STATUS_VERSION, identity.pod, Phase.WAITING, Role.MEMBER, identity.instance
        )
        self._published_status = self._member_status
        self._publish_time = now
        self._sequence = 0

    @property
    def deadline(self) -> float:
        """The monotonic time at which to call `advance` if no event occurs."""
        return min(self.member.deadline, self.leader.deadline if self.leader else math.inf)

    @property
    def exit_code(self) -> int | None:
        """The container's exit code, or None while the supervisor must keep running."""
        leader = self.leader
        exit_code = self.member.exit_code
        if leader is None or exit_code is None or leader.is_finished or self.member.must_exit_to_stop_command:
            return exit_code
        return exit_code if self.member.termination and (leader.can_exit or leader.sessions.silent) else None

    def on_stored_status(self, stored: SupervisorStatus | None, now: float) -> None:
        """Handle `stored`, the controller's answer to a report."""
        self.member.on_report_accepted(now)
        if self.leader:
            self.leader.on_stored_status(stored, now)

    def advance(self, now: float, output_times: OutputTimes) -> list[Action]:
        """Run the timers that are due at `now`, and return all actions produced since the previous call."""
        actions = self._route_actions(now)
        self.member.on_tick(now, output_times)
        actions += self._route_actions(now)
        if self.leader:
            self.leader.on_tick(now)
            actions += self._route_actions(now)
            if self.exit_code is not None and self.leader.can_exit:
                self.leader.broadcast_goodbye()
        actions += self._route_actions(now)
        if self._config.report_url:
            actions += self._publish_status(now)
        return actions

    def _publish_status(self, now: float) -> list[Action]:
        status = self._build_leader_status(self.leader) if self.leader else self._build_member_status(now)
        is_polling = self.leader is not None and self.leader.is_waiting_for_stored_status(now)
        is_polling |= self.member.is_saving_under_fence(now)
        if status != self._published_status:
            self._published_status = status
            self._sequence += 1
        elif not is_polling or now < self._publish_time + _STORED_STATUS_POLL_SECONDS:
            return []
        self._publish_time = now
        return [Publish(replace(status, sequence=self._sequence))]

    def _build_leader_status(self, leader: Leader) -> SupervisorStatus:
        termination = self.member.termination
        if termination is None or not self._config.leader or leader.can_exit:
            return leader.status
        deadline = termination.time + self._config.grace_period + self._config.reconnect_timeout
        return replace(leader.status, stopping_leader=StoppingLeader(self._identity.instance, deadline))

    def _build_member_status(self, now: float) -> SupervisorStatus:
        rank = self._config.rank
        is_reporter = rank <= _MAX_REPORTING_RANK or rank & (rank - 1) == 0
        lost_leader = self.member.find_lost_leader(now) if is_reporter else None
        return replace(self._member_status, lost_pods=(lost_leader,)) if lost_leader else self._member_status

    def _route_actions(self, now: float) -> list[Action]:
        """Deliver the actions between the local member and leader, and return the actions that need I/O."""
        member = self.member
        leader = self.leader
        if leader is None:
            member_actions = member.actions
            member.actions = []
            return member_actions
        io_actions: list[Action] = []
        while True:
            if member.actions:
                action = member.actions.pop(0)
                if isinstance(action, Send):
                    leader.on_message(LEADER_LINK, action.message, now)
                elif isinstance(action, Close):
                    leader.on_connection_closed(LEADER_LINK, now)
                else:
                    io_actions.append(action)
            elif leader.actions:
                leader_actions = leader.actions
                leader.actions = []
                io_actions += [action for action in leader_actions if self._deliver_to_member(action, now)]
            elif member.needs_connection:
                member.on_connection_opened(self._identity, ip="", leader_ip="", now=now)
            else:
                return io_actions

    def _deliver_to_member(self, action: Action, now: float) -> bool:
        """Apply the leader's `action` to the local member if addressed, and return whether `action` also needs I/O."""
        if action == Close(LEADER_LINK):
            self.member.on_connection_closed(now)
            return False
        if isinstance(action, Send) and LEADER_LINK in action.link_ids and not isinstance(action.message, Goodbye):
            self.member.on_message(action.message, now)
        return True
