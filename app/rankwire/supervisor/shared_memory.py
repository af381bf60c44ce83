"""Removal of the files that a previous attempt left in rankwire's /dev/shm."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import threading

from .config import Config


class SharedMemory:
    """Keeps the entries that existed before the pod's first attempt, and the files that a process still has open."""

    def __init__(self, config: Config) -> None:
        self._directory = config.shared_memory_directory
        self._baseline_path = f"{config.state_directory}/shared-memory.json"
        self._is_clear = False
        self._lock = threading.Lock()

    def mark_used(self) -> None:
        """Record that an attempt has started."""
        self._is_clear = False

    def clear_once(self) -> None:
        """Remove the entries that attempts have created, unless no attempt has started since the last call."""
        with self._lock, contextlib.suppress(OSError, ValueError):
            if self._is_clear or not self._directory:
                return
            self._is_clear = True
            names = os.listdir(self._directory)
            if not os.path.exists(self._baseline_path):
                with open(self._baseline_path, "w") as file:
                    json.dump(names, file)
            with open(self._baseline_path) as file:
                baseline_names = json.load(file)
            for name in set(names).difference(baseline_names):
                _remove_unused_entry(os.path.join(self._directory, name))


def _remove_unused_entry(path: str) -> None:
    with contextlib.suppress(OSError):
        if os.path.ismount(path):
            return
        if os.path.isdir(path) and not os.path.islink(path):
            for name in os.listdir(path):
                _remove_unused_entry(os.path.join(path, name))
            os.rmdir(path)
        elif os.path.islink(path) or not os.path.isfile(path) or not _is_file_in_use(path):
            os.unlink(path)


def _is_file_in_use(path: str) -> bool:
    """Return whether any process in any container has `path` open or mapped, which prevents a write lease."""
    try:
        with open(path, "rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # by default, breaking the lease sends a fatal SIGIO
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
