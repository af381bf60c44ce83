"""Decides whether a set of processes is idle, from their CPU time and their I/O."""

from __future__ import annotations

from typing import Mapping, NamedTuple

from .process_info import ProcessInfo, list_open_files, read_io_bytes
from .socket_traffic import read_socket_traffic

# Idle processes still poll and send heartbeats. Usage counts once it exceeds the rate by the burst.
_IDLE_CPU_RATE = 0.05  # of one core
_CPU_BURST_SECONDS = 0.5
_IDLE_BYTE_RATE = 4 * 1024
_BURST_BYTES = 64 * 1024
# The charge for a main thread that waits for a CPU, as on an overloaded node, or for a disk. Three in a row count.
_BLOCKED_CPU_SECONDS = 0.25


class Usage(NamedTuple):
    """The cumulative counters of one process."""

    cpu_seconds: float
    byte_counts: dict[str, int] | None  # of its files and of each socket; None if they are unreadable
    is_runnable: bool  # or in uninterruptible sleep


def read_usage(processes: Mapping[int, ProcessInfo]) -> dict[int, Usage]:
    """Return the counters of those of `processes` that are alive."""
    traffic = read_socket_traffic()
    usage = {}
    for pid, process in processes.items():
        if process.is_zombie:
            continue
        file_bytes = read_io_bytes(pid)
        socket_bytes = {target: traffic[target] for target in list_open_files(pid).values() if target in traffic}
        byte_counts = None if file_bytes is None else {f"process {pid}": file_bytes, **socket_bytes}
        usage[pid] = Usage(process.cpu_seconds, byte_counts, is_runnable=process.state in "RD")
    return usage


class IdleTimer:
    """The time for which one set of processes has been idle. It does no I/O."""

    def __init__(self, now: float) -> None:
        self.last_active_time = now
        self._time = now
        self._cpu_seconds: dict[int, float] | None = None
        self._byte_counts: dict[str, int] = {}
        self._excess_cpu_seconds = 0.0
        self._excess_bytes = 0.0

    def record_usage(self, usage: Mapping[int, Usage], now: float) -> None:
        """Compare `usage`, read at `now`, with the previous call's. Unreadable counters count as activity."""
        cpu_seconds = {pid: item.cpu_seconds for pid, item in usage.items()}
        byte_counts = {key: count for item in usage.values() for key, count in (item.byte_counts or {}).items()}
        if self._cpu_seconds is not None:
            elapsed_seconds = now - self._time
            used_seconds = sum(max(total - self._cpu_seconds.get(pid, 0), 0) for pid, total in cpu_seconds.items())
            used_seconds += _BLOCKED_CPU_SECONDS * any(item.is_runnable for item in usage.values())
            used_bytes = sum(max(total - self._byte_counts.get(key, 0), 0) for key, total in byte_counts.items())
            self._excess_cpu_seconds = max(
                self._excess_cpu_seconds + used_seconds - _IDLE_CPU_RATE * elapsed_seconds, 0
            )
            self._excess_bytes = max(self._excess_bytes + used_bytes - _IDLE_BYTE_RATE * elapsed_seconds, 0)
        is_unreadable = any(item.byte_counts is None for item in usage.values())
        if is_unreadable or self._excess_cpu_seconds > _CPU_BURST_SECONDS or self._excess_bytes > _BURST_BYTES:
            self.last_active_time = now
            self._excess_cpu_seconds = 0.0
            self._excess_bytes = 0.0
        self._time = now
        self._cpu_seconds = cpu_seconds
        self._byte_counts = byte_counts
