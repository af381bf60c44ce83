"""The protocol between the leader and the members. All pods of a job run the same version of this module."""

from __future__ import annotations

from dataclasses import dataclass

from . import codec
from .history import AttemptState
from .notices import Failure, RestartEvent
from .progress import Progress
from .samples import RankSample
from .status import ReplacementRequest, RestartHistory


class InvalidMessageError(Exception):
    """The received bytes are not a valid, signed message from a pod of this job."""


class Message:
    """Base class of all messages."""


@dataclass(frozen=True)
class Welcome(Message):
    """The leader's first message on a connection."""

    pod: str
    pod_id: str  # unique ID of the pod, which persists across container restarts
    instance: str  # unique ID of the supervisor process


@dataclass(frozen=True)
class Hello(Message):
    """A member's first message, with the state that a replacement leader must restore."""

    name: str  # the member's hostname
    pod: str
    pod_id: str
    instance: str
    ip: str
    leader_ip: str
    age: float  # seconds since the supervisor started
    state: AttemptState
    lost_leader: str  # instance ID of the last leader that became unreachable
    leader_fence: float  # seconds for which that leader's command may still run
    member_fence: float  # seconds for which the command of a since-replaced member may still run
    leader_silence: float = 0.0  # seconds since the last message from a leader that timed out; otherwise 0
    progress: Progress | None = None  # from the last `Totals`


@dataclass(frozen=True)
class OutputAges:
    """The seconds since a member's command last showed each sign of life, or since it started."""

    output: float
    activity: float  # use of CPU, or I/O
    progress: float | None = None  # a line that shows progress; None if there has been none


@dataclass(frozen=True)
class Heartbeat(Message):
    """A member's request to renew its lease, or the leader's acknowledgement, which repeats `send_time`."""

    send_time: float  # on the member's monotonic clock
    output_ages: OutputAges | None = None  # set only for `--hang-timeout`
    is_saving: bool = False  # the stop of the member's command waits for a checkpoint


@dataclass(frozen=True)
class Samples(Message):
    """Reports the state of the member's training processes."""

    ranks: tuple[RankSample, ...]
    send_time: float  # Unix time


@dataclass(frozen=True)
class Totals(Message):
    """Gives the members the job's progress, which a new leader restores from them."""

    progress: Progress


@dataclass(frozen=True)
class Ready(Message):
    """Reports that the member has no running process."""


@dataclass(frozen=True)
class Start(Message):
    """Instructs a member to run the command for `attempt`."""

    attempt: int
    history: RestartHistory
    event: RestartEvent | None
    ips: dict[str, str]  # hostnames that must first resolve to the given IP address, or to any if the value is empty


@dataclass(frozen=True)
class Succeeded(Message):
    """Reports that the member's command exited with code 0."""


@dataclass(frozen=True)
class Failed(Message):
    """Reports that the member's command failed, or that the member's pod is terminating."""

    failure: Failure
    age: float  # seconds since the failure began
    is_peer_error: bool = False
    is_rerun_failure: bool = False  # the command failed at once, although its first run in this container did not


@dataclass(frozen=True)
class Stop(Message):
    """Instructs a member to stop the command and then send `Ready`."""

    event: RestartEvent
    history: RestartHistory


@dataclass(frozen=True)
class Fence(Message):
    """Instructs a member to kill its command within `stop_timeout`, or cancels that. It also acknowledges `Hello`."""

    is_active: bool


@dataclass(frozen=True)
class Replace(Message):
    """Instructs a member to wait for its replacement, or reports that the member waits. It then sends no `Ready`."""

    request: ReplacementRequest
    is_idle: bool = False


@dataclass(frozen=True)
class End(Message):
    """Reports that the job has ended: successfully if `event` is None."""

    event: RestartEvent | None


@dataclass(frozen=True)
class Goodbye(Message):
    """Announces a graceful close: the next attempt, if any, need not wait for the sender's commands."""

    is_exiting: bool = True  # false if the member closes the connection because its lease has expired


_MESSAGE_TYPES = {message_type.__name__: message_type for message_type in Message.__subclasses__()}


def encode(message: Message) -> bytes:
    """Serialize `message` as one line of JSON."""
    return codec.encode_json([type(message).__name__, message])


def decode(data: bytes) -> Message:
    """Parse `data`, the output of `encode`, and validate the type of every field."""
    try:
        type_name, values = codec.parse_json(data)
        return codec.from_json_value(_MESSAGE_TYPES[type_name], values)
    except (ValueError, TypeError, LookupError) as error:
        raise InvalidMessageError(f"cannot decode a payload of {len(data)} bytes: {error!r}") from error
