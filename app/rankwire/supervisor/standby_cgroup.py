"""The container's CPU and memory limits, from version 1 or 2 of cgroups."""

from __future__ import annotations

import math
import os
import re
from typing import NamedTuple

from .standby_protocol import read_file

_ROOT = "/sys/fs/cgroup"


class Memory(NamedTuple):
    """The bytes that the container can use in all, and those that it can still allocate."""

    limit: int
    available: int


def read_cgroup_file(controller: str, *names: str) -> bytes:
    """Return the first of the files `names` that this process's cgroup has for `controller`."""
    entries = [line.split(":", 2) for line in os.fsdecode(read_file("/proc/self/cgroup")).splitlines()]
    # Without a cgroup namespace, the container's own cgroup may be mounted in place of the root.
    directories = [
        directory
        for _, controllers, path in entries
        if controller in controllers.split(",") or not controllers
        for directory in (f"{_ROOT}/{controllers}{path}", f"{_ROOT}/{controllers}")
    ]
    return next(filter(None, (read_file(f"{directory}/{name}") for directory in directories for name in names)), b"")


def read_cpu_limit() -> float:
    """Return the container's CPU limit in cores."""
    text = read_cgroup_file("cpu", "cpu.max", "cpu.cfs_quota_us") + read_cgroup_file("cpu", "cpu.cfs_period_us")
    match = re.match(rb"(\d+)\s(\d+)", text)
    return int(match[1]) / int(match[2]) if match else math.inf


def read_memory() -> Memory:
    """Return the container's memory or the node's, whichever has less available. The page cache counts as available."""
    node_fields = _parse_fields(read_file("/proc/meminfo"))
    node_memory = Memory(1024 * node_fields.get(b"MemTotal", 0), 1024 * node_fields.get(b"MemAvailable", 0))
    limit = read_cgroup_file("memory", "memory.max", "memory.limit_in_bytes").strip()
    usage = read_cgroup_file("memory", "memory.current", "memory.usage_in_bytes").strip()
    if not limit.isdigit() or not usage.isdigit():
        return node_memory
    fields = _parse_fields(read_cgroup_file("memory", "memory.stat"))
    cache_bytes = fields.get(b"inactive_file", 0) + fields.get(b"active_file", 0)
    container_memory = Memory(int(limit), int(limit) - int(usage) + cache_bytes)
    return min(node_memory, container_memory, key=lambda memory: memory.available)


def _parse_fields(text: bytes) -> dict[bytes, int]:
    return {name: int(value) for name, value in re.findall(rb"(?m)^(\w+):? +(\d+)", text)}
