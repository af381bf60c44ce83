"""Graceful termination of torchrun's workers.

torchrun sends SIGTERM to each worker's process group. That kills the data-loader workers, and torch then raises an
exception in the trainer before it has saved.
"""

from __future__ import annotations

import contextlib
import functools
import os
import signal
from typing import Any


def defer_group_signals(module: Any) -> None:
    """Patch `torch.distributed.elastic.multiprocessing.api` to signal a trainer's group only after the trainer."""
    original_close = module.SubprocessContext._close

    @functools.wraps(original_close)
    def close(*arguments: Any, **keywords: Any) -> Any:
        original_killpg = os.killpg
        deferred_group_ids = []

        def signal_group(group_id: int, signal_number: int, /) -> None:
            if signal_number == signal.SIGTERM and _is_python_with_handler(group_id):
                deferred_group_ids.append(group_id)
                os.kill(group_id, signal_number)
            else:
                original_killpg(group_id, signal_number)

        os.killpg = signal_group
        try:
            return original_close(*arguments, **keywords)
        finally:
            os.killpg = original_killpg
            for group_id in deferred_group_ids:
                with contextlib.suppress(OSError):
                    original_killpg(group_id, signal.SIGTERM)

    module.SubprocessContext._close = close


def _is_python_with_handler(pid: int) -> bool:
    """Return whether `pid` is an interpreter that catches SIGTERM. A shell's trap would not forward the signal."""
    with contextlib.suppress(OSError, IndexError, ValueError), open(f"/proc/{pid}/status", "rb") as file:
        caught_signals = int(file.read().partition(b"SigCgt:")[2].split()[0], 16)
        is_python = os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("python")
        return is_python and bool(caught_signals >> (signal.SIGTERM - 1) & 1)
    return False
