"""The bytes that each TCP socket of the pod has transferred. /proc/PID/io omits `send` and `recv`."""

from __future__ import annotations

import contextlib
import socket
import struct
from typing import Iterator

# From linux/netlink.h, linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_DUMP_REQUEST_FLAGS = 0x301  # NLM_F_REQUEST | NLM_F_DUMP
_INET_DIAG_INFO = 2
_ESTABLISHED_STATE_MASK = 1 << 1
_HEADER = struct.Struct("=IHH8x")  # nlmsghdr: length, type, flags
_REQUEST = struct.Struct("=BBBxI48x")  # inet_diag_req_v2: family, protocol, extensions, states
_RESPONSE = struct.Struct("=68xI")  # inet_diag_msg: inode
_ATTRIBUTE = struct.Struct("=HH")  # rtattr: length, type
_TCP_INFO = struct.Struct("=120xQQ")  # tcp_info: bytes_acked, bytes_received
_BUFFER_BYTES = 64 * 1024


def read_socket_traffic() -> dict[str, int]:
    """Return the byte count of each connected socket, keyed by the target of its link in /proc/PID/fd."""
    byte_counts = {}
    for family in (socket.AF_INET, socket.AF_INET6):
        with contextlib.suppress(OSError, struct.error):
            for message in _dump_sockets(family):
                (inode,) = _RESPONSE.unpack_from(message)
                byte_counts[f"socket:[{inode}]"] = _parse_byte_count(message)
    return byte_counts


def _dump_sockets(family: int) -> Iterator[bytes]:
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << (_INET_DIAG_INFO - 1), _ESTABLISHED_STATE_MASK)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as netlink:
        netlink.settimeout(1)
        netlink.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST_FLAGS) + request)
        while True:
            data = netlink.recv(_BUFFER_BYTES)
            offset = 0
            while offset < len(data):
                length, message_type, _ = _HEADER.unpack_from(data, offset)
                if message_type != _SOCK_DIAG_BY_FAMILY:  # NLMSG_DONE or NLMSG_ERROR
                    return
                yield data[offset + _HEADER.size : offset + length]
                offset += _align_length(length)


def _parse_byte_count(message: bytes) -> int:
    offset = _RESPONSE.size
    while offset < len(message):
        length, attribute_type = _ATTRIBUTE.unpack_from(message, offset)
        if attribute_type == _INET_DIAG_INFO:
            return sum(_TCP_INFO.unpack_from(message, offset + _ATTRIBUTE.size))
        offset += _align_length(length)
    return 0


def _align_length(length: int) -> int:
    return (length + 3) & ~3
