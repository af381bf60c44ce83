"""A prompt connection to the leader's store after a restart, when all pods start torchrun at the same moment.

A client that arrives just before the store listens would otherwise back off for about half a second.
"""

from __future__ import annotations

import contextlib
import os
import socket
import time
from typing import Any

_TIMEOUT_SECONDS = 2.0
_POLL_SECONDS = 0.01


def wait_for_store(module: Any) -> None:
    """Patch `torch.distributed.elastic.rendezvous.static_tcp_rendezvous` to poll until the store listens."""
    original_next_rendezvous = module.StaticTCPRendezvous.next_rendezvous

    def next_rendezvous(self: Any) -> Any:
        with contextlib.suppress(AttributeError, OSError):
            if self.rank and os.environ.get("RANKWIRE_ATTEMPT", "0") != "0":
                _wait_for_listener((self.master_addr, self.master_port))
        return original_next_rendezvous(self)

    module.StaticTCPRendezvous.next_rendezvous = next_rendezvous


def _wait_for_listener(address: tuple[str, int]) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(address, _TIMEOUT_SECONDS):
            return
        time.sleep(_POLL_SECONDS)
