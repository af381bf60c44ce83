"""The comparison of a framework's world with the job, at a process's first training step."""

from __future__ import annotations

import contextlib
import os
from typing import Callable, NamedTuple

from .bootstrap import print_debug_error
from .reporting import fail_job, report_training_start
from .settings import (
    DEFAULT_TERMINATION_LOG,
    FAILED_CHECK_PREFIX,
    TERMINATION_LOG_VARIABLE,
    HookSettings,
    read_settings,
)


class Mismatch(NamedTuple):
    """A world that does not span the job's pods."""

    description: str  # what the framework formed, with its size
    fix: str


def is_check_enabled(settings: HookSettings) -> bool:
    return settings.checks_world and os.environ.get("RANKWIRE_WORLD_CHECK", "").lower() not in ("0", "false")


def fail_world_check(plugin_name: str, settings: HookSettings, mismatch: Mismatch) -> None:
    """End the job with a message that names both sizes and the fix."""
    pod_count = f"{settings.pod_count} to {settings.max_pod_count}" if settings.max_pod_count else settings.pod_count
    message = (
        f"{mismatch.description}, but the job has {pod_count} pods, so the pods would not train together; "
        f"{mismatch.fix}. If that is intended, set the {plugin_name} flag --world-check=false, "
        "or RANKWIRE_WORLD_CHECK=0 for this step"
    )
    if "RANKWIRE_EVENT_SOCKET" not in os.environ:  # a supervisor writes the termination message itself
        _write_termination_message(FAILED_CHECK_PREFIX + message)
    fail_job(message)


def _write_termination_message(message: str) -> None:
    """Write `message`, from which the webhook marks the pod as Failed even if a shell discards the exit code."""
    path = os.environ.get(TERMINATION_LOG_VARIABLE, DEFAULT_TERMINATION_LOG)
    with contextlib.suppress(OSError), open(path, "r+b") as file:  # only the kubelet creates the file
        file.truncate(file.write(message.encode()))


class WorldCheck:
    """One framework's check. `find_mismatch` returns None if the world spans the job."""

    def __init__(self, plugin_name: str, find_mismatch: Callable[[HookSettings], Mismatch | None]) -> None:
        self.is_pending = True
        self._plugin_name = plugin_name
        self._settings = read_settings(plugin_name)
        self._find_mismatch = find_mismatch

    def run_once(self) -> None:
        """Run the check on the first call. A framework version that the hook cannot inspect passes."""
        if not self.is_pending:
            return
        self.is_pending = False
        try:
            report_training_start()
            if is_check_enabled(self._settings) and (mismatch := self._find_mismatch(self._settings)):
                fail_world_check(self._plugin_name, self._settings, mismatch)
        except Exception as error:
            print_debug_error(f"the {self._plugin_name} world check", error)
