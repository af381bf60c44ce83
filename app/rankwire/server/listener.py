"""The listening socket of a server."""

import socket


def create_listener(host: str, port: int) -> socket.socket:
    """Listen on `host` and `port`. An empty `host` selects all IPv4 and IPv6 addresses."""
    is_dual_stack = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if is_dual_stack or ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, dualstack_ipv6=is_dual_stack)
