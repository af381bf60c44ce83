"""Resolution of pods' hostnames that avoids delays from DNS caching.

CoreDNS commonly caches a response for 30 s, including NXDOMAIN for a new pod and the address of a deleted pod.
"""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import time

_KUBELET_HEADER = "# Kubernetes-managed hosts file"
_RANKWIRE_HEADER = "# Entries added by rankwire.\n"
_RCODE_NOERROR = 0
_RCODE_NXDOMAIN = 3
_FIRST_PRIVATE_RECORD_TYPE = 65280
_PRIVATE_RECORD_TYPE_COUNT = 255


class Resolver:
    """The resolver of one pod. Lookups block, so call them outside the main thread."""

    def __init__(
        self, hosts_path: str = "/etc/hosts", resolv_conf_path: str = "/etc/resolv.conf", dns_port: int = 53
    ) -> None:
        self._hosts_path = hosts_path
        self._dns_port = dns_port
        settings: dict[str, str] = {}
        with contextlib.suppress(OSError), open(resolv_conf_path) as file:
            for tokens in map(str.split, file):
                if len(tokens) > 1:
                    settings.setdefault(tokens[0], tokens[1])
        self._nameserver = settings.get("nameserver", "")
        self._domain = settings["search"].rstrip(".") if ".svc." in settings.get("search", "") else ""

    def resolve_hostname(self, hostname: str) -> list[str]:
        """Return the IP addresses of `hostname`. Skip the lookup of a nonexistent name, to avoid negative caching."""
        if _is_ip_address(hostname):
            return [hostname]
        if self.is_nonexistent(hostname):
            return []
        try:
            address_infos = socket.getaddrinfo(hostname.encode(), None, type=socket.SOCK_STREAM)
        except OSError:
            return []
        return [str(address[0]) for *_, address in address_infos]

    def is_nonexistent(self, hostname: str) -> bool:
        """Return whether the cluster's DNS currently gives a reliable NXDOMAIN for `hostname`."""
        if not self._domain or self._query_response_code(f"{hostname}.{self._domain}") != _RCODE_NXDOMAIN:
            return False
        # Some servers return NXDOMAIN for every name if the record type is unknown.
        return self._query_response_code(f"kubernetes.default.{self._domain.partition('.')[2]}") == _RCODE_NOERROR

    def write_host_entries(self, ips: dict[str, str]) -> bool:
        """Replace rankwire's entries in the hosts file with `ips`, a map from hostname to IP address.

        Return False if the file is not writable or not managed by the kubelet, or if an address is invalid.
        """
        entries = {hostname: ip for hostname, ip in ips.items() if hostname != ip}
        try:
            with open(self._hosts_path, "r+") as file:
                old_text = file.read()
                if not old_text.startswith(_KUBELET_HEADER) or not all(map(_is_ip_address, entries.values())):
                    return False
                new_text = old_text.partition(_RANKWIRE_HEADER)[0]
                if entries:
                    if not new_text.endswith("\n"):
                        new_text += "\n"
                    new_text += _RANKWIRE_HEADER + "".join(map(self._format_host_entry, entries, entries.values()))
                if new_text != old_text:
                    file.seek(0)  # the file is a bind mount, so a rename cannot replace it
                    file.write(new_text)
                    file.truncate()
        except OSError:
            return False
        return True

    def _query_response_code(self, fqdn: str) -> int | None:
        """Query `fqdn` for a private-use record type, and return the response code, or None without a valid response.

        The code shows whether `fqdn` exists, and caches key on the record type. The type changes eight times a second
        and is the same in every pod, so the response is fresh and the cache still absorbs a large job's queries.
        """
        record_type = _FIRST_PRIVATE_RECORD_TYPE + int(time.time() * 8) % _PRIVATE_RECORD_TYPE_COUNT
        query_id = os.urandom(2)
        header = query_id + struct.pack("!5H", 0x0100, 1, 0, 0, 0)
        labels = b"".join(bytes([len(label)]) + label for label in fqdn.encode().split(b"."))
        try:
            with socket.socket(get_address_family(self._nameserver), socket.SOCK_DGRAM) as connection:
                connection.settimeout(1)
                connection.connect((self._nameserver, self._dns_port))
                connection.send(header + labels + struct.pack("!BHH", 0, record_type, 1))
                response = connection.recv(512)
        except OSError:
            return None
        return response[3] & 0xF if len(response) > 3 and response.startswith(query_id) else None

    def _format_host_entry(self, hostname: str, ip: str) -> str:
        # The FQDN is first, so that a reverse lookup returns the same name as DNS.
        return f"{ip}\t{hostname}.{self._domain}\t{hostname}\n" if self._domain else f"{ip}\t{hostname}\n"


def get_address_family(ip: str) -> socket.AddressFamily:
    """Return `AF_INET6` if `ip` is an IPv6 address, and `AF_INET` otherwise."""
    return socket.AF_INET6 if ":" in ip else socket.AF_INET


def _is_ip_address(text: str) -> bool:
    try:
        socket.inet_pton(get_address_family(text), text)
    except (OSError, ValueError):
        return False
    return True
