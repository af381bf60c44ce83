"""Detection of the interpreter's exit code, which Python does not pass to `atexit` handlers."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import NoReturn

from . import bootstrap

# A trainer's `os._exit` is later replaced with a function that reports the exit.
_exit_process = os._exit


def has_uncaught_exception() -> bool:
    """Return whether an exception ended the main module. pytest and interactive shells also set `sys.last_value`."""
    traceback = getattr(sys, "last_traceback", None)
    if traceback is None or hasattr(sys, "ps1"):
        return False
    return traceback.tb_frame.f_globals.get("__name__") in ("__main__", "runpy")


def get_exit_code() -> int:
    """Return the exit code if the script has definitely failed, and 0 otherwise."""
    if has_uncaught_exception():
        return 1
    if bootstrap.last_exit_call is None:
        return 0
    code, outermost_frame, instruction_offset = bootstrap.last_exit_call
    if outermost_frame.f_lasti != instruction_offset:  # the script caught SystemExit and went on
        return 0
    return code & 0xFF if isinstance(code, int) else int(code is not None)


def exit_immediately(exit_code: int) -> NoReturn:
    """Flush the standard streams, and exit in a way that no `except` clause or exit handler can delay."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    _exit_process(exit_code)
