"""Finds the first error in the last lines of a failed command's log."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rankwire.logs.read import TIMESTAMP_BYTES, decode_line_text, parse_line_time
from rankwire.supervisor.errors import ErrorTracker
from rankwire.supervisor.excerpt import select_error_lines

# The maximum time from an error to the exit of the process. torchrun alone gives its other workers 30 seconds.
MAX_EXIT_DELAY_SECONDS = 60
_MAX_KILL_DELAY_SECONDS = 2
_EPSILON_SECONDS = 0.001  # gives an error in the current line a non-zero age
_EXCERPT_LINE_COUNT = 10
# torch's DataLoader prints a worker's error after the error of the main process.
_ORIGINAL_TRACEBACK_HEADER = b"Original Traceback"
# torchrun's line for its first failed worker. All later lines are the launcher's own traceback.
_WORKER_FAILURE_PATTERN = re.compile(rb" failed \(exitcode: (?P<exit_code>-?\d+)\) local_rank")
# SIGILL, SIGBUS, SIGFPE, SIGKILL and SIGSEGV, none of which is caused by the loss of a peer.
_LOCAL_SIGNAL_EXIT_CODES = (b"-4", b"-7", b"-8", b"-9", b"-11")


class LogAnalysis(NamedTuple):
    """The first error in the last lines of a failed command's log."""

    error_time: float  # in Unix time; 0 if the log has no error
    is_peer_error: bool  # the error reports the loss of a peer
    last_lines: list[str]  # up to and including the error


def analyze_failure_log(lines: Sequence[bytes], exit_time: float, *, was_killed: bool = False) -> LogAnalysis:
    """Find the first error in `lines` before `exit_time`, by the rules that the supervisor applies to live output."""
    times = [parse_line_time(line) for line in lines]
    launcher_index = len(lines)  # of torchrun's last failure line, if there is one
    is_local_signal = False
    for index, line in enumerate(lines):
        if match := _WORKER_FAILURE_PATTERN.search(line):
            launcher_index = index
            is_local_signal = match["exit_code"] in _LOCAL_SIGNAL_EXIT_CODES
    has_launcher_line = launcher_index < len(lines)
    end_time = times[launcher_index] if has_launcher_line else max([*times[-1:], exit_time])
    # A killed process exits immediately, so an error that it logged much earlier is not the cause.
    min_error_time = end_time - (_MAX_KILL_DELAY_SECONDS if was_killed or is_local_signal else MAX_EXIT_DELAY_SECONDS)
    error_time = end_time if has_launcher_line else 0.0
    is_peer_error = False
    tracker = ErrorTracker(lambda: is_local_signal)
    for line, time in zip(lines[:launcher_index], times, strict=False):
        tracker.scan_output(line[TIMESTAMP_BYTES + 1 :], time)
        error_age, reports_peer_loss = tracker.classify_failure(time + _EPSILON_SECONDS)
        if error_age and time >= min_error_time:
            error_time = time + _EPSILON_SECONDS - error_age
            is_peer_error = reports_peer_loss
    last_index = launcher_index
    if error_time and not is_local_signal:
        last_index = next((index for index in range(launcher_index) if times[index] >= error_time), launcher_index)
    following_lines = lines[last_index + 1 : launcher_index]
    if any(_ORIGINAL_TRACEBACK_HEADER in line for line in following_lines[:2]):
        texts = [line[TIMESTAMP_BYTES + 1 :] for line in lines[:launcher_index]]
        error_lines = select_error_lines(b"\n".join(texts[:last_index]), b"\n".join(texts[last_index:]))
        return LogAnalysis(error_time, is_peer_error, list(error_lines))
    excerpt = lines[: last_index + 1][-_EXCERPT_LINE_COUNT:]
    return LogAnalysis(error_time, is_peer_error, [decode_line_text(line) for line in excerpt])
