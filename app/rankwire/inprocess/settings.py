"""The facts about a job that admission passes to the hook, in one variable for each plugin."""

from __future__ import annotations

import functools
import os
from typing import Any, NamedTuple

DEFAULT_TERMINATION_LOG = "/dev/termination-log"
# Set to the container's `terminationMessagePath` if that is not the default.
TERMINATION_LOG_VARIABLE = "RANKWIRE_TERMINATION_LOG"
# The start of the termination message of a container in which a world check has failed.
FAILED_CHECK_PREFIX = "rankwire: error: "


class HookSettings(NamedTuple):
    """One plugin's settings. The variable holds NAME=INTEGER for each field that differs from its default."""

    pod_count: int  # the minimum, in an elastic job
    checks_world: bool = True
    adds_flags: bool = True
    process_count: int = 1  # per pod, or 0 if unknown
    can_have_devices: bool = False
    max_pod_count: int = 0  # 0 unless the job is elastic


@functools.lru_cache(256)
def format_settings(settings: HookSettings) -> str:
    """Return the variable's value for `settings`."""
    defaults = HookSettings._field_defaults
    return ",".join(f"{name}={value:d}" for name, value in settings._asdict().items() if value != defaults.get(name))


def get_variable_name(plugin_name: str) -> str:
    return f"RANKWIRE_HOOK_{plugin_name.upper()}"


def read_settings(plugin_name: str) -> HookSettings:
    """Read the settings of `plugin_name` from this process's environment."""
    entries = (entry.split("=") for entry in os.environ[get_variable_name(plugin_name)].split(","))
    fields: dict[str, Any] = {name: int(value) for name, value in entries}
    return HookSettings(**fields)


def read_pod_rank() -> int:
    """Read this pod's rank in a fixed-size PyTorch job. Launchers overwrite RANK, but not this variable."""
    return int(os.environ.get("PET_NODE_RANK", "0"))
