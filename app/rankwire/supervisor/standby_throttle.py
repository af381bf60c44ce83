"""The low priority at which a standby imports.

A process cannot lower its nice value again without CAP_SYS_NICE, and its forks would inherit it. A nice value also has
no effect on a CPU limit. A standby therefore sleeps between imports whenever other processes need the CPU.
"""

from __future__ import annotations

import os
import re
import time

from .standby_cgroup import read_cgroup_file, read_cpu_limit
from .standby_protocol import read_file

_CPU_SHARE = 0.03  # of the container's cores, while they are contended
_SLICE_SECONDS = 0.004
_MAX_WAIT_RATIO = 0.2  # of the time on a run queue to the CPU time, above which the CPU is contended
_CONTENTION_SECONDS = 0.5  # how long one sign of contention lasts


class Throttle:
    """Limits the CPU time of the thread that calls `sleep_if_due` regularly."""

    def __init__(self) -> None:
        self._duty_cycle = min(_CPU_SHARE * min(read_cpu_limit(), len(os.sched_getaffinity(0))), 1.0)
        self._cpu_time = time.thread_time()
        self._wait_time = _read_wait_time()
        self._throttled_period_count = _read_throttled_period_count()
        self._contention_end_time = 0.0

    def sleep_if_due(self) -> None:
        used_seconds = time.thread_time() - self._cpu_time
        if used_seconds < _SLICE_SECONDS:
            return
        throttled_period_count = _read_throttled_period_count()
        has_waited = _read_wait_time() - self._wait_time > _MAX_WAIT_RATIO * used_seconds
        if has_waited or throttled_period_count != self._throttled_period_count:
            self._contention_end_time = time.monotonic() + _CONTENTION_SECONDS
        self._throttled_period_count = throttled_period_count
        self._wait_time = _read_wait_time()
        if time.monotonic() < self._contention_end_time:
            time.sleep(used_seconds * (1 / self._duty_cycle - 1))
        self._cpu_time = time.thread_time()


def _read_wait_time() -> float:
    """Return the seconds that this thread has spent on a run queue. Without statistics, assume all the time."""
    fields = read_file("/proc/thread-self/schedstat").split()
    return int(fields[1]) / 1e9 if fields and int(fields[0]) else time.monotonic()


def _read_throttled_period_count() -> list[bytes]:
    return re.findall(rb"nr_throttled (\d+)", read_cgroup_file("cpu", "cpu.stat"))
