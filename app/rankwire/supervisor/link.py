"""One TCP connection between a member and the leader."""

from __future__ import annotations

import os
import socket
import time
from selectors import EVENT_READ, EVENT_WRITE
from typing import Callable

from .channel import NONCE_BYTES, Channel
from .loop import Loop
from .messages import InvalidMessageError, Message


class Link:
    """A non-blocking, authenticated connection.

    `on_messages` is called after every read once the nonces are exchanged, possibly with an empty list. `on_close` is
    called when the peer disconnects or sends an invalid message.
    """

    def __init__(
        self,
        loop: Loop,
        connection: socket.socket,
        token: bytes,
        on_messages: Callable[[Link, list[Message]], None],
        on_close: Callable[[Link], None],
        *,
        is_leader: bool,
    ) -> None:
        self.socket = connection
        self.creation_time = time.monotonic()
        self._selector = loop.selector
        self._on_messages = on_messages
        self._on_close = on_close
        nonce = os.urandom(NONCE_BYTES)
        self._send_buffer = nonce
        self._channel = Channel(token, nonce, is_leader=is_leader)
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector.register(connection, EVENT_READ, self._on_ready)
        self._flush_send_buffer()

    @property
    def is_closed(self) -> bool:
        """Whether `close` has been called."""
        return self.socket.fileno() < 0

    def send(self, payload: bytes) -> None:
        """Sign and send `payload`, an encoded message."""
        self._send_buffer += self._channel.sign_payload(payload)
        self._flush_send_buffer()

    def close(self) -> None:
        """Close the socket without calling `on_close`."""
        if not self.is_closed:
            self._selector.unregister(self.socket)
            self.socket.close()

    def _flush_send_buffer(self) -> None:
        try:
            self._send_buffer = self._send_buffer[self.socket.send(self._send_buffer) :]
        except BlockingIOError:
            pass
        except OSError:
            self._send_buffer = b""  # the next read detects the closed connection
        self._selector.modify(self.socket, EVENT_READ | (EVENT_WRITE if self._send_buffer else 0), self._on_ready)

    def _on_ready(self) -> None:
        if self.is_closed:  # closed by an earlier callback in the same loop iteration
            return
        if self._send_buffer:
            self._flush_send_buffer()
        try:
            data = self.socket.recv(64 * 1024)
            messages = self._channel.feed_bytes(data) if data else None
        except BlockingIOError:
            return
        except (OSError, InvalidMessageError):
            messages = None
        if messages is None:
            self.close()
            self._on_close(self)
        elif self._channel.is_open:
            self._on_messages(self, messages)
