"""The sockets of the leader and of a member.

Members connect to the leader over TCP. A new leader also sends them UDP announcements on the same port, because DNS
may still return the address of the pod that the new leader replaces.
"""

from __future__ import annotations

import contextlib
import functools
import hmac
import itertools
import socket
import threading
import time
from selectors import EVENT_READ

from .actions import LEADER_LINK
from .config import Config
from .leader import Leader
from .link import Link
from .loop import Loop, retry_in_background
from .member import Member
from .messages import Message, Welcome
from .resolver import Resolver, get_address_family

# The limit on unauthenticated connections, in addition to one per pod. Above the limit, the oldest is closed.
MAX_EXTRA_CONNECTIONS = 64
_HANDSHAKE_TIMEOUT_SECONDS = 10.0
_DIAL_TIMEOUT_SECONDS = 3.0
# A lookup before the DNS record of a deleted leader is removed would cache the stale address.
_DNS_REMOVAL_DELAY_SECONDS = 3.0


class LeaderNetwork:
    """Accepts the members' connections, and passes their events to the leader."""

    def __init__(self, leader: Leader, *, loop: Loop, config: Config, token: bytes, resolver: Resolver) -> None:
        self.links: dict[int, Link] = {}
        self._leader = leader
        self._loop = loop
        self._config = config
        self._token = token
        self._resolver = resolver
        self._unauthenticated: dict[int, bool] = {}  # link ID, oldest first, to whether `Welcome` was sent
        self._link_ids = itertools.count(LEADER_LINK + 1)
        if len(leader.sessions.ranks) > 1:
            self._listener = _bind_socket(config, socket.SOCK_STREAM)
            self._listener.listen(len(leader.sessions.ranks) + MAX_EXTRA_CONNECTIONS)
            loop.selector.register(self._listener, EVENT_READ, self._accept_connections)
            retry_in_background(self._send_announcements)

    def close_link(self, link_id: int) -> None:
        """Close the link `link_id` without notifying the leader."""
        self._unauthenticated.pop(link_id, None)
        if link_id in self.links:
            self.links.pop(link_id).close()

    def poll_connections(self, now: float) -> None:
        """Close the connections that have not authenticated within `_HANDSHAKE_TIMEOUT_SECONDS`."""
        while self._unauthenticated:
            oldest_link_id = next(iter(self._unauthenticated))
            if now - self.links[oldest_link_id].creation_time <= _HANDSHAKE_TIMEOUT_SECONDS:
                return
            self.close_link(oldest_link_id)

    def _accept_connections(self) -> None:
        with contextlib.suppress(OSError):
            for _ in range(MAX_EXTRA_CONNECTIONS):  # bounded, so that a connection flood cannot starve the members
                connection, _address = self._listener.accept()
                link_id = next(self._link_ids)
                self.links[link_id] = Link(
                    self._loop,
                    connection,
                    self._token,
                    on_messages=functools.partial(self._on_messages, link_id),
                    on_close=functools.partial(self._on_close, link_id),
                    is_leader=True,
                )
                self._unauthenticated[link_id] = False
                if len(self._unauthenticated) > len(self._leader.sessions.ranks) + MAX_EXTRA_CONNECTIONS:
                    self.close_link(next(iter(self._unauthenticated)))

    def _on_messages(self, link_id: int, _: Link, messages: list[Message]) -> None:
        if self._unauthenticated.get(link_id) is False:
            self._unauthenticated[link_id] = True
            self._leader.on_connection_opened(link_id)
        for message in messages:
            self._unauthenticated.pop(link_id, None)
            self._leader.on_message(link_id, message, time.monotonic())

    def _on_close(self, link_id: int, _: Link) -> None:
        self.close_link(link_id)
        self._leader.on_connection_closed(link_id, time.monotonic())

    def _send_announcements(self) -> bool:
        """Send an announcement to every member without a session, and return whether an attempt has started."""
        for hostname in self._leader.sessions.ranks:
            if hostname == self._config.name or hostname in self._leader.sessions.by_hostname:
                continue
            for ip in self._resolver.resolve_hostname(hostname):
                with contextlib.suppress(OSError), socket.socket(get_address_family(ip), socket.SOCK_DGRAM) as sender:
                    sender.bind((self._config.listen, 0))
                    sender.sendto(_build_announcement(self._token), (ip, self._config.port))
        return self._leader.has_started


class MemberNetwork:
    """Dials every candidate address of the leader, and passes the first authenticated connection to the member."""

    def __init__(self, member: Member, *, loop: Loop, config: Config, token: bytes, resolver: Resolver) -> None:
        self.links: dict[int, Link] = {}
        self._member = member
        self._loop = loop
        self._config = config
        self._token = token
        self._resolver = resolver
        self._pending_links: dict[str, Link] = {}  # by IP address
        self._leader_ip = ""
        self._discovery_cancel_events: list[threading.Event] = []
        # With hostNetwork, another pod may have bound the port. Discovery of a new leader then uses only DNS.
        with contextlib.suppress(OSError):
            self._announcement_socket = _bind_socket(config, socket.SOCK_DGRAM)
            loop.selector.register(self._announcement_socket, EVENT_READ, self._on_announcement)

    def close_link(self, link_id: int) -> None:
        """Close the link `link_id` without notifying the member."""
        if link_id in self.links:
            self.links.pop(link_id).close()

    def poll_connections(self, now: float) -> None:
        """Start leader discovery if the member needs a connection and discovery is not running."""
        if not self._member.needs_connection or self._discovery_cancel_events:
            return
        self._resolver.write_host_entries({})
        lookup_delay = _DNS_REMOVAL_DELAY_SECONDS if self._leader_ip else 0.0
        self._discovery_cancel_events = [retry_in_background(self._resolve_and_dial_leader, lookup_delay)]
        if self._leader_ip:
            dial_last_address = functools.partial(self._schedule_dials, [self._leader_ip])
            self._discovery_cancel_events.append(retry_in_background(dial_last_address, 0.1))

    def _resolve_and_dial_leader(self) -> bool:
        return self._schedule_dials(self._resolver.resolve_hostname(self._config.leader))

    def _schedule_dials(self, ips: list[str]) -> bool:
        """Dial `ips` from the main thread. Return False, so that `retry_in_background` continues until cancelled."""
        for ip in ips:
            self._loop.call_soon(functools.partial(self._dial_address, ip))
        return False

    def _on_announcement(self) -> None:
        with contextlib.suppress(OSError):
            data, (sender_ip, *_) = self._announcement_socket.recvfrom(64)
            if hmac.compare_digest(data, _build_announcement(self._token)):
                self._dial_address(_unmap_ipv4_address(sender_ip))

    def _dial_address(self, ip: str) -> None:
        for pending_ip, link in list(self._pending_links.items()):
            if link.is_closed or time.monotonic() - link.creation_time > _DIAL_TIMEOUT_SECONDS:
                self._pending_links.pop(pending_ip).close()
        is_at_limit = len(self._pending_links) >= MAX_EXTRA_CONNECTIONS
        if ip in self._pending_links or is_at_limit or not self._member.needs_connection:
            return
        with contextlib.suppress(OSError):
            connection = socket.socket(get_address_family(ip))
            connection.setblocking(False)
            if self._config.listen:
                connection.bind((self._config.listen, 0))
            connection.connect_ex((ip, self._config.port))
            self._pending_links[ip] = Link(
                self._loop,
                connection,
                self._token,
                on_messages=functools.partial(self._on_messages, ip),
                on_close=self._on_close,
                is_leader=False,
            )

    def _on_messages(self, ip: str, link: Link, messages: list[Message]) -> None:
        for message in messages:
            if link is self.links.get(LEADER_LINK):
                self._member.on_message(message, time.monotonic())
            elif isinstance(message, Welcome) and not self._member.can_accept_leader(message, time.monotonic()):
                link.close()
            elif isinstance(message, Welcome):
                self.links[LEADER_LINK] = self._pending_links.pop(ip)
                self._leader_ip = ip
                self._stop_discovery()
                local_ip, *_ = link.socket.getsockname()
                self._member.on_connection_opened(message, ip=local_ip, leader_ip=ip, now=time.monotonic())

    def _stop_discovery(self) -> None:
        for link in self._pending_links.values():
            link.close()
        self._pending_links.clear()
        while self._discovery_cancel_events:
            self._discovery_cancel_events.pop().set()

    def _on_close(self, link: Link) -> None:
        if link is self.links.get(LEADER_LINK):
            del self.links[LEADER_LINK]
            self._member.on_connection_closed(time.monotonic())


def _build_announcement(token: bytes) -> bytes:
    """Derive the UDP payload from `token`. A replay only makes a member dial an address, which must authenticate."""
    return hmac.digest(token, b"announcement", "sha256")


def _unmap_ipv4_address(ip: str) -> str:
    """Convert an IPv4-mapped `ip`, such as ::ffff:10.0.0.1, to IPv4. Return any other address unchanged."""
    return ip.rpartition(":")[2] if "." in ip else ip


def _bind_socket(config: Config, socket_type: socket.SocketKind) -> socket.socket:
    """Bind a non-blocking socket to `config.port`, dual-stack if the pod supports both IPv4 and IPv6."""
    host = config.listen or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0")
    server_socket = socket.socket(get_address_family(host), socket_type)
    if host == "::":
        server_socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    if socket_type == socket.SOCK_STREAM:
        server_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server_socket.setblocking(False)
    server_socket.bind((host, config.port))
    return server_socket
