"""The process tree as a cold start would have made it: without standbys, and with released processes for their relays.

`standby_pool` updates these collections, and `process_info.list_descendants` applies them in any thread.
"""

from __future__ import annotations

standby_sessions: set[int] = set()
relay_by_released_pid: dict[int, int] = {}


def resolve_relay(pid: int) -> int:
    """Return the released process if `pid` is its relay, and `pid` otherwise."""
    return next((key for key, relay_pid in relay_by_released_pid.copy().items() if relay_pid == pid), pid)
