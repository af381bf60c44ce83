"""Decides whether the command is writing a checkpoint, from its monitors and from the files that it has open."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import time

from . import stacks
from .monitor_client import MonitoredProcess, query_monitors, read_stack
from .process_info import ProcessInfo, is_open_for_appending, list_descendants, list_open_files
from .samples import SAVE_GAP_SECONDS

# A file that has not been written for this long is complete or abandoned, unless its writer waits for the disk.
_MAX_WRITE_GAP_SECONDS = 10.0
_SNIFFED_BYTES = 512
_IGNORED_PATH_PATTERN = re.compile(
    r"^(?!/)|^/(dev|proc|sys|etc/rankwire)/| \(deleted\)$|tfevents|-(wal|shm|journal)$"
    r"|\.(log|out|err|txt|csv|tsv|jsonl|wandb|db|sqlite3?|lock|pyc(\.\d+)?)$"
)
_CHECKPOINT_NAME_PATTERN = re.compile(r"ckpt|checkpoint|\.(pth?|bin|safetensors|distcp|pkl|npz|h5|keras)\b", re.I)


class SaveDetector:
    """Examines one attempt's processes. The gap between two files of a checkpoint is part of the save."""

    def __init__(self, monitor_directory: str) -> None:
        self._monitor_directory = monitor_directory
        self._save_end_time = 0.0

    def is_saving(self) -> bool:
        """Return whether a save is in progress. This may block, as on a network file system."""
        if any(_is_writing_checkpoint(pid, process) for pid, process in list_descendants().items()):
            self._save_end_time = time.monotonic() + SAVE_GAP_SECONDS
        if time.monotonic() < self._save_end_time:
            return True
        # This check is the last, so that little time passes between it and the stop signal.
        return any(map(self._is_in_save_function, query_monitors(self._monitor_directory)))

    def _is_in_save_function(self, process: MonitoredProcess) -> bool:
        if process.sample:
            return process.sample.state.is_saving
        if process.info.is_stopped:
            return False
        return stacks.is_saving(read_stack(self._monitor_directory, process, should_dump_loaders=False).frames)


def _is_writing_checkpoint(pid: int, process: ProcessInfo) -> bool:
    for fd, path in list_open_files(pid).items():
        link_path = f"/proc/{pid}/fd/{fd}"
        with contextlib.suppress(OSError):
            # The link's permissions are the descriptor's access mode.
            if _IGNORED_PATH_PATTERN.search(path) or not os.lstat(link_path).st_mode & stat.S_IWUSR:
                continue
            status = os.stat(link_path)
            is_recent = abs(time.time() - status.st_mtime) < _MAX_WRITE_GAP_SECONDS or process.state == "D"
            if not stat.S_ISREG(status.st_mode) or not is_recent:
                continue
            has_checkpoint_name = _CHECKPOINT_NAME_PATTERN.search(os.path.basename(path))
            if has_checkpoint_name or not (is_open_for_appending(pid, fd) or _looks_like_log(link_path)):
                return True
    return False


def _looks_like_log(path: str) -> bool:
    """Return whether the file at `path` is empty or starts with text that has a line break."""
    with open(path, "rb") as file:
        head = file.read(_SNIFFED_BYTES)
    is_text = not re.search(rb"[\x00-\x06\x0e-\x1a\xf8-\xff]", head)
    return is_text and (len(head) < _SNIFFED_BYTES or b"\n" in head or b"\r" in head)
