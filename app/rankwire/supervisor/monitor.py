"""The thread in a training process that answers the supervisor with the process's counters and stack.

The hook imports this module from the supervisor's directory, so both ends of the socket have the same version. The
monitor calls no collective and no CUDA function, and an error in it never reaches the user's code.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import faulthandler
import os
import select
import signal
import socket
import sys
import threading
import time
from typing import Any, Callable

from . import codec
from .monitor_recorder import Recorder
from .monitor_torch import is_compiling, read_rank, watch_process_groups, watch_serialization
from .samples import DUMP_FILE_NAME, SOCKET_NAME_FORMAT
from .training_events import EVENT_SOCKET_VARIABLE

_SOCKET_TIMEOUT_SECONDS = 2.0


class Monitor:
    """One process's monitor. It starts at the process's first process group or optimizer, and anew after a fork."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._listener: socket.socket | None = None
        self._has_started = False
        self._reset()
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self._stop)

    def start(self) -> None:
        """Start the thread unless it is running. The caller is the training thread."""
        with contextlib.suppress(Exception):
            self.recorder.record_training_thread()
            if not self._has_started:
                self._has_started = True
                # Unlike `threading`, this leaves the user's list of threads unchanged.
                _thread.start_new_thread(self._run_until_stopped, ())

    def record_step(self, optimizer: Any, *_: object) -> None:
        """Count a step of `optimizer`."""
        if not is_compiling():
            self.recorder.record_step(optimizer)

    def _reset(self) -> None:
        if self._listener:
            self._listener.close()
        self.recorder = Recorder()
        self._listener = None
        self._socket_path = ""
        self._lock = _thread.allocate_lock()
        self._has_started = False
        self._is_stopped = False

    def _stop(self) -> None:
        """Leave torch's C++ code before the interpreter finalizes, when a thread that returns from it would abort."""
        self._is_stopped = True
        self._lock.acquire(timeout=_SOCKET_TIMEOUT_SECONDS)
        with contextlib.suppress(OSError):
            os.unlink(self._socket_path)

    def _run_until_stopped(self) -> None:
        if threading.get_native_id() == os.getpid():  # gevent has replaced threads with coroutines
            return
        # The kernel must deliver the process's signals to a thread whose system call they are meant to interrupt.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with contextlib.suppress(Exception), socket.socket(socket.AF_UNIX) as listener:
            self._listener = listener
            poller = select.poll()
            poller.register(listener, select.POLLIN)
            has_connection = False
            while not self._is_stopped:
                with self._lock:
                    self._publish_socket(listener)
                    next_instant = self.recorder.record_instant(time.time())
                    if has_connection:
                        self._answer_connection(listener)
                has_connection = bool(poller.poll(1000 * max(next_instant - time.time(), 0)))

    def _publish_socket(self, listener: socket.socket) -> None:
        """Give the socket a name with the current rank, which identifies a process that no longer answers."""
        path = f"{self._directory}/{SOCKET_NAME_FORMAT.format(pid=os.getpid(), rank=read_rank())}"
        if not self._socket_path:
            listener.bind(path)
            listener.listen()
        elif path != self._socket_path:
            os.rename(self._socket_path, path)
        self._socket_path = path

    def _answer_connection(self, listener: socket.socket) -> None:
        connection, _ = listener.accept()
        with connection, contextlib.suppress(OSError):
            connection.settimeout(_SOCKET_TIMEOUT_SECONDS)
            connection.sendall(codec.encode_json(self.recorder.build_sample()) + b"\n", socket.MSG_NOSIGNAL)


def install_monitor(optimizer_module: Any) -> Callable[[], None]:
    """Watch this process, which has imported torch, and return the function to call when it creates an optimizer."""
    directory = os.path.dirname(os.environ[EVENT_SOCKET_VARIABLE])
    monitor = Monitor(directory)
    # SIGURG is ignored by default, so it cannot harm a process that lacks this handler.
    # `chain` would keep a user's handler, but drops SA_RESTART, so that the signal would fail a blocked system call.
    if signal.getsignal(signal.SIGURG) is signal.SIG_DFL:
        dump_fd = os.open(f"{directory}/{DUMP_FILE_NAME}", os.O_WRONLY | os.O_APPEND)
        faulthandler.register(signal.SIGURG, dump_fd, all_threads=False)
    optimizer_module.register_optimizer_step_pre_hook(monitor.record_step)
    watch_serialization(
        sys.modules["torch.serialization"],
        on_save=lambda: monitor.recorder.record_save(),
        on_load=lambda: monitor.recorder.record_load(),
    )
    watch_process_groups(monitor.start)
    return monitor.start
