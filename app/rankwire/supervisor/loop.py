"""A minimal event loop. Importing asyncio would account for a third of the supervisor's memory."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import threading
from collections import deque
from typing import Callable


class Loop:
    """Runs callbacks in the main thread for ready sockets, signals and requests from other threads."""

    def __init__(self) -> None:
        self.selector = selectors.DefaultSelector()
        self._callbacks: deque[Callable[[], None]] = deque()
        read_fd, self._wakeup_fd = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.selector.register(read_fd, selectors.EVENT_READ, lambda: os.read(read_fd, 4096))

    def call_soon(self, callback: Callable[[], None]) -> None:
        """Schedule `callback` in the main thread. This method is safe in any thread and in a signal handler."""
        self._callbacks.append(callback)
        with contextlib.suppress(BlockingIOError):
            os.write(self._wakeup_fd, b"\0")

    def add_signal_handler(self, signal_number: int, handler: Callable[[int], None]) -> None:
        """Call `handler` from the loop, between other events, whenever `signal_number` is received."""
        # The kernel may deliver the signal to another thread, which would not interrupt `select`.
        signal.set_wakeup_fd(self._wakeup_fd, warn_on_full_buffer=False)
        signal.signal(signal_number, lambda *_: self.call_soon(lambda: handler(signal_number)))

    def run_once(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for events, and run their callbacks."""
        for key, _ in self.selector.select(max(timeout, 0)):
            key.data()
        while self._callbacks:
            self._callbacks.popleft()()


def retry_in_background(operation: Callable[[], bool], initial_delay: float = 0.0) -> threading.Event:
    """Call `operation` in a thread, with backoff, until it returns True or the returned event is set."""
    cancel_event = threading.Event()

    def run_retries() -> None:
        backoff = initial_delay
        total_backoff = 0.0
        while not cancel_event.wait(backoff) and not operation():
            backoff = min(max(0.05, total_backoff / 30), 1.0)
            total_backoff += backoff

    threading.Thread(target=run_retries, daemon=True).start()
    return cancel_event
