"""The events that a training process sends to its supervisor, and the failure that they imply. This module does no I/O.

The variable `RANKWIRE_EVENT_SOCKET` holds the path of a Unix datagram socket. It is unset without `restart`, and under
the supervisor of release 0.2.0. Each datagram is one JSON object of at most `MAX_EVENT_BYTES` bytes with the fields of
`TrainingEvent`. The supervisor drops an invalid datagram, and ignores unknown fields:

    {"kind": "training_started", "pid": 41, "reports_exit": true}
    {"kind": "process_succeeded", "pid": 41}
    {"kind": "process_failed", "pid": 41, "exit_code": 1}
    {"kind": "fatal_error", "pid": 41, "message": "the world size is 1, but the job has 4 processes; ..."}

The socket's queue holds 10 datagrams by default, so a sender must block with a timeout instead of dropping an event.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Callable

EVENT_SOCKET_VARIABLE = "RANKWIRE_EVENT_SOCKET"
MAX_EVENT_BYTES = 8192


class EventKind(Enum):
    """The type of a `TrainingEvent`. JSON has the name in lower case."""

    TRAINING_STARTED = auto()
    PROCESS_SUCCEEDED = auto()
    PROCESS_FAILED = auto()  # needs no earlier `TRAINING_STARTED`
    FATAL_ERROR = auto()  # ends the job at once, without a restart
    FIRST_STEP = auto()
    # An exception has ended the main module, and its traceback is written. The exit handlers have yet to finish.
    UNCAUGHT_EXCEPTION = auto()


@dataclass(frozen=True)
class TrainingEvent:
    """One event of the process `pid`."""

    kind: EventKind
    pid: int
    exit_code: int = 1  # from 1 to 255, for `PROCESS_FAILED` and `FATAL_ERROR`
    message: str = ""  # at most 1024 characters, for `FATAL_ERROR`
    # For `TRAINING_STARTED`: the process reports every voluntary exit, including `os._exit`. If it then disappears
    # without a report, as after SIGKILL or a segmentation fault, it has failed.
    reports_exit: bool = False


class TrainingTracker:
    """Finds a failure that the command's exit code hides, as in `python train.py | tee log`.

    A failure is cleared only by the success of a process that started training after that failure.
    """

    def __init__(self, is_process_alive: Callable[[int], bool]) -> None:
        self.has_started = False
        self._is_process_alive = is_process_alive
        self._failure: TrainingEvent | None = None
        self._monitored_pids: set[int] = set()
        self._pids_started_after_failure: set[int] = set()

    def record_event(self, event: TrainingEvent) -> None:
        """Update the state with `event`."""
        if event.kind in (EventKind.FIRST_STEP, EventKind.UNCAUGHT_EXCEPTION):
            return
        if event.kind is EventKind.TRAINING_STARTED:
            self._detect_killed_processes()
            self.has_started = True
            self._pids_started_after_failure.add(event.pid)
            if event.reports_exit:
                self._monitored_pids.add(event.pid)
            return
        self._monitored_pids.discard(event.pid)
        if event.kind is not EventKind.PROCESS_SUCCEEDED:
            self._record_failure(event)
        elif event.pid in self._pids_started_after_failure:
            self._failure = None

    def find_failure(self) -> TrainingEvent | None:
        """Return the latest failure that no later process has cleared."""
        self._detect_killed_processes()
        return self._failure

    def _detect_killed_processes(self) -> None:
        for pid in [pid for pid in self._monitored_pids if not self._is_process_alive(pid)]:
            self._monitored_pids.remove(pid)
            self._record_failure(TrainingEvent(EventKind.PROCESS_FAILED, pid))

    def _record_failure(self, event: TrainingEvent) -> None:
        self._failure = event
        self._pids_started_after_failure.clear()
