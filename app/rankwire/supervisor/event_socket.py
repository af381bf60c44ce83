"""The Unix datagram socket on which the supervisor receives a `TrainingEvent`."""

from __future__ import annotations

import contextlib
import os
import socket
from dataclasses import replace
from selectors import EVENT_READ
from typing import Callable

from . import codec
from .loop import Loop
from .training_events import MAX_EVENT_BYTES, TrainingEvent

_MAX_EVENTS_PER_READ = 1024  # so that a process that floods the socket cannot delay a heartbeat


class EventSocket:
    """Passes each valid datagram to `on_event`. `path` is empty if the socket cannot be created."""

    def __init__(self, loop: Loop, directory: str, on_event: Callable[[TrainingEvent], None]) -> None:
        self.path = f"{directory}/events"
        self._on_event = on_event
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        with contextlib.suppress(OSError):
            os.unlink(self.path)  # from a previous container
        try:
            self._socket.bind(self.path)
            os.chmod(self.path, 0o666)  # the command may switch to another user
        except OSError:
            self.path = ""
        loop.selector.register(self._socket, EVENT_READ, self.read_events)

    def read_events(self) -> None:
        """Handle the queued datagrams without blocking."""
        for _ in range(_MAX_EVENTS_PER_READ):
            try:
                event = codec.from_json_value(TrainingEvent, codec.parse_json(self._socket.recv(MAX_EVENT_BYTES)))
            except OSError:
                return
            except codec.DecodeError:
                continue
            self._on_event(event if 0 < event.exit_code < 256 else replace(event, exit_code=1))
