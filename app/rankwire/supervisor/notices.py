"""Formatting and parsing of the supervisor's log lines and termination messages.

A running job keeps the supervisor version that it started with, so the parsers must accept earlier releases' output.
"""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from enum import Enum

PREFIX = "rankwire: "
FINAL_FAILURE_PREFIX = PREFIX + "giving up"
_ATTEMPT_START_PREFIX = PREFIX + "starting attempt "
_WAITING_PREFIX = PREFIX + "waiting for "
_LOST_CONTACT_PREFIX = PREFIX + "lost contact with the leader, pod "

# The delay before the first line from `format_waiting`, and the interval between later lines.
FIRST_WAIT_LOG_SECONDS = 10.0
WAIT_LOG_INTERVAL_SECONDS = 60.0


class FailureReason(str, Enum):
    """The category of a failure. The value is the text in log lines, and JSON has the name in lower case."""

    EXITED = "exited with code"
    KILLED = "was killed by signal"
    TERMINATED = "was told to terminate"
    LOST = "was lost"
    SILENT = "went silent"
    ABSENT = "was not ready within the start timeout"
    HUNG = "no pod wrote any output within the hang timeout"
    STALLED = "stalled"  # `Failure.message` names the ranks and their lines


@dataclass(frozen=True)
class Failure:
    """The failure that ended an attempt. For `FailureReason.HUNG`, `pod` is empty and `rank` is -1."""

    pod: str
    rank: int
    reason: FailureReason
    time: float  # Unix time
    code_or_signal: int = 0
    attempt: int = 0
    is_counted: bool = True  # toward `--max-restarts`; false for evictions, preemptions, deletions and lost pods
    is_fatal: bool = False  # ends the job without a restart: a code in `--fail-on`, or a training process's fatal error
    message: str = ""  # an explanation from the supervisor or the training process, if the reason is not sufficient
    log_lines: tuple[str, ...] = ()  # the command's output around its first error, or its last lines
    error_signature: str = ""  # equal for failures with the same error; empty if the error is unknown

    @property
    def exit_code(self) -> int:
        """The exit code of every pod if this failure ends the job. A signal maps to 128 plus the signal number."""
        return {
            FailureReason.EXITED: self.code_or_signal,
            FailureReason.KILLED: 128 + self.code_or_signal,
            FailureReason.TERMINATED: 143,
        }.get(self.reason, 1)

    def __str__(self) -> str:
        subject = f"pod {self.pod} (rank {self.rank}) " if self.pod else ""
        number = f" {self.code_or_signal}" if self.reason in (FailureReason.EXITED, FailureReason.KILLED) else ""
        seconds, milliseconds = divmod(round(self.time * 1000), 1000)
        timestamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
        return f"{subject}{self.reason.value}{number} at {timestamp}.{milliseconds:03}Z"


@dataclass(frozen=True)
class RestartEvent:
    """A restart or, if `is_final` is true, the job's final failure. `failure` is the attempt's root cause."""

    restart_count: int  # the restarts that count toward `limit`, including this one
    limit: int
    failure: Failure
    is_final: bool = False
    initial_failure: Failure | None = None  # for a final event, the failure that began the series of quick failures

    def __str__(self) -> str:
        count = f"{self.restart_count} of {self.limit}"
        summary = f"{FINAL_FAILURE_PREFIX} after {count} restarts" if self.is_final else f"{PREFIX}restart {count}"
        origin = f"; the restarts began when {self.initial_failure}" if self.initial_failure else ""
        return f"{summary}; first failure: {self.failure}{origin}"


_EVENT_PATTERN = (
    rf"{PREFIX}(?:restart|(?P<giving_up>giving up) after) (?P<restarts>\d{{1,9}}) of (?P<limit>\d{{1,9}})"
    r"(?: restarts)?; first failure: (?:pod (?P<pod>[-.\w]{1,253}) \(rank (?P<rank>\d{1,9})\) )?"
    rf"(?P<reason>{'|'.join(reason.value for reason in FailureReason)})(?: (?P<number>\d{{1,3}}))? "
    r"at (?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3})Z"
)


def parse_event(text: str) -> RestartEvent | None:
    """Return the last valid event in `text`, which is a termination message, a log line or a complete log."""
    from datetime import datetime  # deferred, because the supervisor process rarely needs this module

    for match in reversed(list(re.finditer(_EVENT_PATTERN, text, re.ASCII))):
        try:
            failure_time = datetime.fromisoformat(match["time"] + "+00:00").timestamp()
        except ValueError:
            continue
        failure = Failure(
            pod=match["pod"] or "",
            rank=int(match["rank"] or -1),
            reason=FailureReason(match["reason"]),
            time=failure_time,
            code_or_signal=int(match["number"] or 0),
        )
        return RestartEvent(int(match["restarts"]), int(match["limit"]), failure, is_final=bool(match["giving_up"]))
    return None


def format_attempt_start(attempt: int) -> str:
    """Format the line that is logged immediately before the command of `attempt` starts."""
    return f"{_ATTEMPT_START_PREFIX}{attempt}"


def format_waiting(hostnames: list[str]) -> str:
    """Format the line that lists the first three `hostnames` that block the start of an attempt."""
    suffix = f" and {len(hostnames) - 3} more" if len(hostnames) > 3 else ""
    return f"{_WAITING_PREFIX}{', '.join(hostnames[:3])}{suffix}"


def format_lost_contact(leader_pod: str) -> str:
    """Format the line for a lost connection to `leader_pod`, where either endpoint may be the cause."""
    return f"{_LOST_CONTACT_PREFIX}{leader_pod}; stopping the command"


def format_os_error(operation: str, error: OSError, hint: str) -> str:
    """Format the line for an `operation` that failed with `error`, followed by the fix in `hint`."""
    return f"{PREFIX}cannot {operation}: {error.strerror}; {hint}"
