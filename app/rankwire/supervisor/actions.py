"""The I/O operations that the state machines request."""

from __future__ import annotations

from dataclasses import dataclass

from .history import AttemptState
from .messages import Message
from .notices import RestartEvent
from .status import SupervisorStatus

# The ID of a member's link to the leader. The leader uses the same ID for the member in the leader's pod.
LEADER_LINK = 0


class Action:
    """Base class of all actions."""


@dataclass(frozen=True)
class Send(Action):
    """Send `message` on every link in `link_ids`."""

    link_ids: tuple[int, ...]
    message: Message


@dataclass(frozen=True)
class Close(Action):
    """Close the link `link_id` without generating a close event."""

    link_id: int


@dataclass(frozen=True)
class Resolve(Action):
    """Clear the shared memory, make `ips` resolve, and then call `Member.on_hostnames_resolved`."""

    attempt: int
    ips: dict[str, str]


@dataclass(frozen=True)
class Run(Action):
    """Start the command for `attempt`, and later call `Member.on_command_exit` and `Member.on_all_processes_exit`."""

    attempt: int


@dataclass(frozen=True)
class Terminate(Action):
    """Ask the command's processes to exit with `signal_number`, parents before children. A repetition has no effect.

    The signal waits for a checkpoint that is being written. During any save, call `Member.on_save_progress` repeatedly.
    """

    signal_number: int
    should_log_stacks: bool = False


@dataclass(frozen=True)
class Kill(Action):
    """Send SIGKILL to all of the command's processes, and call `Member.on_unkillable_process` if that is denied."""


@dataclass(frozen=True)
class LogProcesses(Action):
    """Write the processes that have survived SIGKILL to the pod's log."""


@dataclass(frozen=True)
class Save(Action):
    """Persist `state` for the pod's next container."""

    state: AttemptState


@dataclass(frozen=True)
class Publish(Action):
    """Report `status` to the controller in the background, and pass the answer to `Machine.on_stored_status`."""

    status: SupervisorStatus


@dataclass(frozen=True)
class Log(Action):
    """Write `line` to the pod's log."""

    line: str


@dataclass(frozen=True)
class Report(Action):
    """Write `event` to the pod's log and to the container's termination message."""

    event: RestartEvent
