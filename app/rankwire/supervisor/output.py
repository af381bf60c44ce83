"""Forwards the command's output, and records the time of the last write."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import select
import termios
import threading
import time
from collections import deque

from .errors import ErrorTracker
from .progress_lines import ProgressLineFilter

_CHUNK_BYTES = 64 * 1024
_MAX_PARTIAL_LINE_BYTES = 4096
_MAX_PENDING_FLUSHES = 256
# A flush copies at least the largest pipe buffer, and then completes even if the command keeps writing.
_MAX_FLUSH_CHUNKS = 256
# The container runtime holds a line back until its newline, so a progress bar gets one after this time.
_MAX_PROGRESS_BAR_DELAY_SECONDS = 10.0


class OutputForwarder:
    """Copies the command's stdout or stderr to `target_fd`.

    Only the forwarder's thread writes to `target_fd`, so a blocked log never delays a heartbeat.
    """

    def __init__(self, target_fd: int, error_tracker: ErrorTracker, line_filter: ProgressLineFilter | None) -> None:
        self.last_output_time = -math.inf
        self.last_progress_time = -math.inf  # of the last line that `line_filter` accepted
        self._line_filter = line_filter
        self._target_fd = target_fd
        self._error_tracker = error_tracker
        self._is_terminal = os.isatty(target_fd)
        self._read_fd, self.write_fd = _open_raw_pty() if self._is_terminal else os.pipe()
        os.set_blocking(self._read_fd, False)
        self._wakeup_read_fd, self._wakeup_write_fd = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._partial_line = b""
        self._line_start_time = 0.0
        self._is_partial_line_scanned = False
        self._pending_flushes: deque[tuple[str, threading.Event]] = deque(maxlen=_MAX_PENDING_FLUSHES)
        self._last_flush_event: threading.Event | None = None
        self._copy_window_size()
        threading.Thread(target=self._copy_forever, daemon=True).start()

    def flush(self, timeout: float, log_line: str = "", *, is_final: bool = False) -> None:
        """Copy the pending output and write `log_line`, waiting up to `timeout` seconds for completion.

        Unless `is_final` is true, do not wait while an earlier flush is still blocked.
        """
        is_blocked = self._last_flush_event is not None and not self._last_flush_event.is_set()
        self._last_flush_event = threading.Event()
        self._pending_flushes.append((log_line, self._last_flush_event))
        with contextlib.suppress(BlockingIOError):
            os.write(self._wakeup_write_fd, b"\0")
        if is_final or not is_blocked:
            self._last_flush_event.wait(timeout)

    def _copy_forever(self) -> None:
        poller = select.poll()  # `select.select` rejects a descriptor above 1023
        poller.register(self._read_fd, select.POLLIN)
        poller.register(self._wakeup_read_fd, select.POLLIN)
        while True:
            if any(fd == self._wakeup_read_fd for fd, _ in poller.poll()):
                os.read(self._wakeup_read_fd, _CHUNK_BYTES)
            self._copy_chunk()
            while self._pending_flushes:
                self._complete_flush(*self._pending_flushes.popleft())

    def _complete_flush(self, log_line: str, completion_event: threading.Event) -> None:
        for _ in range(_MAX_FLUSH_CHUNKS):
            if not self._copy_chunk():
                break
        if self._partial_line and not self._is_partial_line_scanned:  # a command's last line may have no newline
            self._is_partial_line_scanned = True
            self._error_tracker.scan_output(self._partial_line, self.last_output_time)
        if log_line:
            separator = b"\n" if self._partial_line else b""
            self._write_all(separator + log_line.encode(errors="replace") + b"\n")
            self._partial_line = b""
        completion_event.set()

    def _copy_chunk(self) -> bool:
        try:
            data = os.read(self._read_fd, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        self.last_output_time = time.monotonic()
        data = self._end_overdue_progress_bar(data)
        if self._line_filter and self._line_filter.has_progress(self._partial_line.rpartition(b"\r")[2] + data):
            self.last_progress_time = self.last_output_time
        lines, newline, partial_line = (self._partial_line + data).rpartition(b"\n")
        self._partial_line = partial_line[-_MAX_PARTIAL_LINE_BYTES:] if b"\r" in partial_line else partial_line
        self._partial_line = self._partial_line[:_MAX_PARTIAL_LINE_BYTES]
        self._is_partial_line_scanned = False
        if newline:
            self._error_tracker.scan_output(lines, self.last_output_time)
        self._copy_window_size()
        self._write_all(data)
        return True

    def _end_overdue_progress_bar(self, data: bytes) -> bytes:
        """Return `data`, after a newline if it redraws a line that has been pending for too long."""
        is_redraw = data.startswith(b"\r") and data[1:2] not in b"\n" and b"\r" in self._partial_line
        is_overdue = self.last_output_time - self._line_start_time > _MAX_PROGRESS_BAR_DELAY_SECONDS
        if is_redraw and is_overdue and not self._is_terminal:
            data = b"\n" + data
        if b"\n" in data or not self._partial_line:
            self._line_start_time = self.last_output_time
        return data

    def _copy_window_size(self) -> None:
        if self._is_terminal:
            with contextlib.suppress(OSError):
                window_size = fcntl.ioctl(self._target_fd, termios.TIOCGWINSZ, bytes(8))
                fcntl.ioctl(self.write_fd, termios.TIOCSWINSZ, window_size)

    def _write_all(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # a closed log must not stop the job
            while data:
                data = data[os.write(self._target_fd, data) :]


def _open_raw_pty() -> tuple[int, int]:
    """Open a pseudoterminal, so that programs in a container with `tty: true` still detect a terminal."""
    import tty

    read_fd, write_fd = os.openpty()
    tty.setraw(write_fd)  # the container's terminal already translates \n to \r\n
    return read_fd, write_fd
