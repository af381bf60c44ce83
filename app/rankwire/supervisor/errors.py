"""Distinguishes a root-cause failure from secondary failures, by the errors that a command prints before exiting.

Exit order is unreliable: when one worker fails, its peers fail within milliseconds, and the exit latency of each pod's
launcher varies.
"""

from __future__ import annotations

import hashlib
import itertools
import math
import re
from dataclasses import dataclass
from typing import Callable, Iterator, NamedTuple

from .excerpt import EXCEPTION_PATTERN, select_error_lines

# Messages from sockets, Gloo, NCCL, gRPC, JAX, TensorFlow and Open MPI that indicate a lost or late peer.
_PEER_ERRORS = (
    b"Connection reset",
    b"Connection closed",
    b"Broken pipe",
    b"Socket closed",
    b"remote process exited",
    b"ncclRemoteError",
    b"Watchdog caught collective operation timeout",
    b"Timed out waiting",
    b"DistNetworkError",
    b"UnavailableError",
    b"another task died",
    b"lost communication with a remote daemon",
)
# JAX prints "another task died" in every pod. Only a pod that was already exiting can add this message.
_JAX_DISCONNECT_ERROR = b"Failed to disconnect from coordination service"
# Each pattern starts with a literal, which the regular expression engine searches for quickly.
_CANDIDATE_PATTERNS = [
    re.compile(pattern) for pattern in (rb"Error(?![^:\r\n])", rb"Exception(?![^:\r\n])", *_PEER_ERRORS)
]
# These bound the CPU time and the memory that any output can cost.
_MAX_CANDIDATES_PER_PATTERN = 16
_TAIL_BYTES = 8 * 1024
_MAX_ERROR_OUTPUT_BYTES = 96 * 1024
# The parts of a message that differ between occurrences of one error: numbers, addresses and IDs.
_VARIABLE_TEXT_PATTERN = re.compile(r"\w*\d\w*")
# Errors that are more than this many seconds apart are unrelated.
_DEFAULT_CORRELATION_WINDOW = 5.0
# These errors follow an earlier error after a longer delay, in seconds. A large torchrun worker is slow to exit, and
# JAX waits five minutes for its peers after an exception.
_CORRELATION_WINDOWS = {b"ChildFailedError": 60.0, b"Shutdown barrier has failed": 330.0, _JAX_DISCONNECT_ERROR: 330.0}


class FailureClassification(NamedTuple):
    """The start time and origin of a command's failure."""

    age: float  # seconds since the first related error
    is_peer_error: bool


@dataclass(frozen=True)
class CommandExit:
    """The result of one run of the command."""

    return_code: int  # the exit code, or the negated signal number
    failure_age: float = 0.0  # seconds since the failure began
    is_peer_error: bool = False
    has_training_started: bool = False
    message: str = ""
    log_lines: tuple[str, ...] = ()
    error_signature: str = ""


class ErrorTracker:
    """The latest sequence of related error lines in a command's output. The first line determines the origin."""

    def __init__(self, has_failed_descendant: Callable[[], bool]) -> None:
        self._has_failed_descendant = has_failed_descendant
        self._first_error_time = -math.inf
        self._last_error_time = -math.inf
        self._is_peer_error = False
        self._correlation_window = _DEFAULT_CORRELATION_WINDOW
        self._tail = b""
        self._output_before_error = b""
        self._output_from_error = b""

    def scan_output(self, lines: bytes, now: float) -> None:
        """Record the first error in `lines`, which are complete lines of output written at time `now`."""
        if len(self._output_from_error) < _MAX_ERROR_OUTPUT_BYTES:
            self._output_from_error += lines + b"\n"
        for offset, line in _find_candidate_lines(lines):
            was_exiting = _JAX_DISCONNECT_ERROR in line
            is_peer_error = not was_exiting and any(error in line for error in _PEER_ERRORS)
            if is_peer_error or was_exiting or EXCEPTION_PATTERN.match(line):
                windows = (window for error, window in _CORRELATION_WINDOWS.items() if error in line)
                self._correlation_window = next(windows, _DEFAULT_CORRELATION_WINDOW)
                if now - self._last_error_time > self._correlation_window:
                    self._first_error_time = now
                    # The failed peer may be another worker in the same pod.
                    self._is_peer_error = is_peer_error and not self._has_failed_descendant()
                    self._output_before_error = (self._tail + lines[:offset])[-_TAIL_BYTES:]
                    self._output_from_error = lines[offset:] + b"\n"
                self._last_error_time = now
                break
        self._tail = (self._tail + lines[-_TAIL_BYTES:] + b"\n")[-_TAIL_BYTES:]

    def classify_failure(self, now: float) -> FailureClassification:
        """Classify the failure of a command that exited at time `now`."""
        if not self.has_recent_error(now):
            return FailureClassification(0.0, False)
        return FailureClassification(max(now - self._first_error_time, 0.0), self._is_peer_error)

    def describe_exit(self, return_code: int, now: float) -> CommandExit:
        """Return the origin, log lines and signature of the failure of a command that exited at time `now`."""
        if not return_code:
            return CommandExit(0)
        age, is_peer_error = self.classify_failure(now)
        has_error = self.has_recent_error(now)
        if has_error:
            log_lines = select_error_lines(self._output_before_error, self._output_from_error)
        else:
            log_lines = select_error_lines(self._tail, b"")
        # A peer error or a signal without a message can have a different cause each time.
        is_identifiable = not is_peer_error and (has_error or 0 < return_code < 128)
        signature = _compute_signature(return_code, log_lines) if is_identifiable else ""
        return CommandExit(return_code, age, is_peer_error, log_lines=log_lines, error_signature=signature)

    def reset(self) -> None:
        """Discard the output of the previous attempt."""
        self._last_error_time = -math.inf
        self._tail = b""

    def has_recent_error(self, now: float) -> bool:
        """Return whether the output has an error that can explain a failure at time `now`."""
        return now - self._last_error_time <= self._correlation_window


def _find_candidate_lines(lines: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and content of the lines that may be errors, in order."""
    matches = (
        itertools.islice(pattern.finditer(lines), _MAX_CANDIDATES_PER_PATTERN) for pattern in _CANDIDATE_PATTERNS
    )
    for position in sorted(match.start() for match in itertools.chain.from_iterable(matches)):
        start = lines.rfind(b"\n", 0, position) + 1
        start = max(start, lines.rfind(b"\r", start, position) + 1)
        end = lines.find(b"\n", position)
        yield start, lines[start : end if end >= 0 else None]


def _compute_signature(return_code: int, log_lines: tuple[str, ...]) -> str:
    """Hash the exit code, the innermost frame and the last line. The frame keeps its line number."""
    frames = [line.partition('File "')[2] for line in log_lines if 'File "' in line]
    last_line = _VARIABLE_TEXT_PATTERN.sub("", log_lines[-1]) if log_lines else ""
    return hashlib.sha256(repr((return_code, frames[-1:], last_line)).encode()).hexdigest()[:16]
