"""A job's training progress and its stalls. These are parts of the stored format in `status.py`."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

MAX_BLOCKING_RANKS = 8


class Activity(Enum):
    """The category to which a job's time is charged."""

    WAITING = auto()  # for pods, for the previous attempt to stop, or for a backoff
    STARTING = auto()  # from the start of an attempt until its first step
    TRAINING = auto()
    STALLED = auto()


@dataclass(frozen=True)
class Progress:
    """The totals of all attempts from `start_time` until `time`. A job whose processes send no samples has none."""

    start_time: float  # when the first attempt started
    time: float
    activity: Activity = Activity.WAITING  # at `time`
    training_seconds: float = 0
    starting_seconds: float = 0
    stalled_seconds: float = 0
    step_count: int = 0  # optimizer steps, including those that a restart repeated
    step_seconds: float = 0  # the median duration of the latest steps; 0 if unknown
    discarded_step_count: int = 0  # the steps before the latest attempt, if that attempt has loaded no checkpoint

    @property
    def waiting_seconds(self) -> float:
        """The time in no other category, which includes any time without a leader."""
        charged_seconds = self.training_seconds + self.starting_seconds + self.stalled_seconds
        return max(self.time - self.start_time - charged_seconds, 0.0)

    @property
    def goodput(self) -> float:
        """The share of the time since the first start that went into training, from 0 to 1."""
        total_seconds = self.time - self.start_time
        return min(self.training_seconds / total_seconds, 1.0) if total_seconds > 0 else 0.0


class StallKind(Enum):
    """The way in which ranks delay their peers."""

    STALLED = auto()  # no rank takes a step or starts a collective
    STRAGGLER = auto()  # the job advances, but the same ranks are late step after step


@dataclass(frozen=True)
class BlockingRank:
    """A training process that its peers wait for."""

    rank: int  # in PyTorch's default process group, which differs from the pod's rank if a pod has several processes
    pod: str
    location: str = ""  # the innermost line of the user's code, as `FILE:LINE in FUNCTION`; empty if unknown


@dataclass(frozen=True)
class Stall:
    """The ranks that delay the running attempt."""

    kind: StallKind
    since: float  # the time of the last progress, or at which a straggler was first found; it identifies the stall
    ranks: tuple[BlockingRank, ...]  # the first `MAX_BLOCKING_RANKS`, in rank order
    rank_count: int  # the length of `ranks` before truncation
    world_size: int
    is_idle: bool = False  # the ranks use no CPU and do no I/O; false while one saves, evaluates or preprocesses
    restart_timeout: float = 0  # the seconds of idleness after which the job restarts; 0 if it will not restart
