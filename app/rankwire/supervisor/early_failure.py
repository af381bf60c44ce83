"""Whether a trainer's uncaught exception is sure to fail the command, so that the peers can be stopped at once."""

from __future__ import annotations

import os
import re

from .process_info import list_descendants
from .standby_protocol import read_file

# The command line of a launcher that exits with 1 when a worker does: a script or a module, after Python's options.
_LAUNCHER_PATTERN = re.compile(
    rb"[^\0]*python[^\0/]*\0(-[a-ln-zA-Z]+\0)*([^\0]*/(torchrun|accelerate\0launch|deepspeed)"
    rb"|-m\0(torch\.distributed\.(run|launch)|deepspeed\.launcher\.launch))\0"
)
_RESTARTS_PATTERN = re.compile(rb"\0TORCHELASTIC_MAX_RESTARTS=(?!0\0)")


def is_failure_certain(pid: int, command_pid: int | None) -> bool:
    """Return whether the trainer `pid` is the command, or is below only launchers that will not start it again.

    Any other program in between, such as a shell, may retry, clean up, or exit with another code.
    """
    descendants = list_descendants()
    if _RESTARTS_PATTERN.search(b"\0" + read_file(f"/proc/{pid}/environ")):
        return False
    while pid != command_pid:
        if pid not in descendants or descendants[pid].parent_pid == os.getpid():
            return False
        pid = descendants[pid].parent_pid
        if not _LAUNCHER_PATTERN.match(read_file(f"/proc/{pid}/cmdline")):
            return False
    return True
