"""What a training process tells its supervisor, and what a member tells the leader about each of its ranks."""

from __future__ import annotations

from dataclasses import dataclass

from .stacks import Frame

# The variable with which the hook finds the module `monitor`. The monitor's files are beside the event socket.
SUPERVISOR_DIRECTORY_VARIABLE = "RANKWIRE_SUPERVISOR_DIRECTORY"
SOCKET_NAME_FORMAT = "monitor-{pid}-{rank}"
# The file to which a process that has imported torch appends its main thread's stack when it receives SIGURG.
DUMP_FILE_NAME = "stack-dump"
TIMELINE_INTERVAL_SECONDS = 0.5
# A checkpoint consists of several files, so a save is taken to last this much longer than its latest file.
SAVE_GAP_SECONDS = 1.0

_MIN_SAMPLE_INTERVAL_SECONDS = 1.5
_MAX_SAMPLE_INTERVAL_SECONDS = 15.0
_MAX_SAMPLES_PER_SECOND = 500
_MAX_REPORT_DELAY_SECONDS = 30.0


@dataclass(frozen=True)
class CollectiveCount:
    """The number of collectives that a rank has started in one process group."""

    group: str  # equal in all ranks of the group
    count: int


@dataclass(frozen=True)
class Timeline:
    """A rank's collective count in its busiest group, at instants that all ranks derive from the Unix time."""

    group: str
    first_index: int  # the index of the instant of `counts[0]`; about the Unix time / `TIMELINE_INTERVAL_SECONDS`
    stride: int  # the difference between the indexes of consecutive counts; a power of two
    counts: tuple[int, ...]  # -1 for an instant that the monitor missed
    location: str = ""  # the most frequent location, outside of communication, at these instants


@dataclass(frozen=True)
class TrainingState:
    """A process's counters. Ages are the seconds before the sample was taken."""

    world_size: int = 1
    step_count: int = 0
    step_seconds: float = 0
    first_step_age: float = 0
    progress_age: float = 0  # since the last step, or the start of the last collective
    collective_counts: tuple[CollectiveCount, ...] = ()
    timeline: Timeline | None = None
    has_loaded_checkpoint: bool = False
    is_saving: bool = False


@dataclass(frozen=True)
class ProcessSample:
    """A monitor's answer to a connection."""

    state: TrainingState
    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class RankSample:
    """One rank's counters, with what its supervisor observes from outside."""

    rank: int
    state: TrainingState
    location: str = ""
    stack_hash: int = 0
    is_communicating: bool = False
    is_stopped: bool = False  # by a signal
    is_in_debugger: bool = False
    unchanged_seconds: float = 0  # since the last progress or change of stack
    idle_seconds: float = 0  # since that, or since the rank and its helper processes last used CPU or did I/O


def compute_sample_interval(world_size: int) -> float:
    """Return the seconds between a member's samples, which bounds the leader's load in a job of `world_size` ranks."""
    return min(max(world_size / _MAX_SAMPLES_PER_SECOND, _MIN_SAMPLE_INTERVAL_SECONDS), _MAX_SAMPLE_INTERVAL_SECONDS)


def compute_report_delay(stall_timeout: float) -> float:
    """Return the seconds without progress after which a stall is reported."""
    return min(stall_timeout / 2, _MAX_REPORT_DELAY_SECONDS) or _MAX_REPORT_DELAY_SECONDS
