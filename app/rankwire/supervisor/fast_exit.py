"""Whether a PyTorch process can exit after an uncaught exception without the teardown of its modules.

That teardown takes about a second, and the launcher above the process and the peers all wait for it. This module runs
in the user's interpreter, after its threads have ended and all other exit handlers have run.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import sys

from .standby_imports import is_shareable_file
from .standby_protocol import list_open_fds


def prepare_fast_exit() -> bool:
    """Flush the standard streams, and return whether the teardown has no file left to complete."""
    for stream in (sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
    ctypes.CDLL(None).fflush(None)
    # A buffer or a `__del__` method may still write to such a file, as for the footer of a Parquet file.
    return not any(
        fd > 2 and os.path.isfile(path) and not is_shareable_file(path) and _is_writable(fd)
        for fd, path in list_open_fds().items()
    )


def _is_writable(fd: int) -> bool:
    return fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
