"""A liveness probe that runs the user's probe only while the supervised command is past its startup time.

Usage: liveness_probe.py STARTUP_SECONDS TIMEOUT_SECONDS PROBE
PROBE is one of: exec WORD... | tcp HOST PORT | http HOST PORT JSON | grpc HOST PORT SERVICE

The pod carries this file, which imports no other module of the package, so it works with any supervisor version.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import sys
import time

POD_IP_VARIABLE = "RANKWIRE_POD_IP"
SUPERVISOR_ARGUMENTS = b"\0-I\0-S\0/etc/rankwire/restart\0"
_PARENT_FIELD = 1  # indexes into /proc/PID/stat, after the command name
_START_TIME_FIELD = 19
# HTTP/2's frame types and flags, from RFC 9113.
_DATA, _HEADERS, _RST_STREAM, _SETTINGS, _GOAWAY = 0, 1, 3, 4, 7
_END_STREAM = 1
_ACK = 1
_END_HEADERS = 4
_FRAME_HEADER_BYTES = 9
_SERVING_RESPONSE = b"\0\0\0\0\x02\x08\x01"  # an uncompressed HealthCheckResponse with the status SERVING


def get_command_age() -> float | None:
    """Return the seconds since the current attempt's command started, or None if no command is running."""
    mount_namespace = os.readlink("/proc/self/ns/mnt")
    stats = {}
    supervisor_pids = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat_file:
            stats[pid] = stat_file.read().rpartition(b")")[2].decode().split()
            with open(f"/proc/{pid}/cmdline", "rb") as arguments_file:
                is_supervisor = SUPERVISOR_ARGUMENTS in arguments_file.read()
            if is_supervisor and os.readlink(f"/proc/{pid}/ns/mnt") == mount_namespace:
                supervisor_pids.add(pid)
    # An init process has the same arguments as its child, the supervisor, and also adopts unrelated daemons.
    parent_pids = supervisor_pids - {stats[pid][_PARENT_FIELD] for pid in supervisor_pids}
    start_ticks = [
        int(stat[_START_TIME_FIELD]) for stat in stats.values() if stat and stat[_PARENT_FIELD] in parent_pids
    ]
    if not start_ticks:
        return None
    return time.clock_gettime(time.CLOCK_BOOTTIME) - min(start_ticks) / os.sysconf("SC_CLK_TCK")


def probe_http(host: str, port: int, action_json: str, timeout: float) -> None:
    """Send the request in `action_json`, a probe's `httpGet`. Exit nonzero unless the status is from 200 to 399."""
    import http.client
    import ssl

    action = json.loads(action_json)
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    if action.get("scheme") == "HTTPS":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the kubelet does not verify the certificate either
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=timeout, context=context)
    headers = {header["name"]: header["value"] for header in action.get("httpHeaders") or ()}
    path = action.get("path") or "/"
    connection.request("GET", path if path.startswith("/") else f"/{path}", headers=headers)
    status = connection.getresponse().status
    if not 200 <= status < 400:
        sys.exit(f"HTTP probe failed with status {status}")


def probe_grpc(host: str, port: int, service: str, timeout: float) -> None:
    """Call grpc.health.v1.Health/Check without TLS, as the kubelet does. Exit nonzero unless `service` is SERVING."""
    response = b""
    with socket.create_connection((host, port), timeout) as connection, connection.makefile("rb") as reader:
        connection.sendall(_encode_health_request(f"[{host}]:{port}" if ":" in host else f"{host}:{port}", service))
        while len(header := reader.read(_FRAME_HEADER_BYTES)) == _FRAME_HEADER_BYTES:
            payload = reader.read(int.from_bytes(header[:3], "big"))
            frame_type, flags = header[3:5]
            if frame_type == _SETTINGS and not flags & _ACK:
                connection.sendall(_encode_frame(_SETTINGS, _ACK, 0, b""))
            elif frame_type == _DATA:
                response += payload
            if frame_type in (_RST_STREAM, _GOAWAY) or (frame_type in (_DATA, _HEADERS) and flags & _END_STREAM):
                break
    if response != _SERVING_RESPONSE:
        sys.exit(f"grpc probe of {host}:{port} failed: service {service!r} is not SERVING")


def _encode_health_request(authority: str, service: str) -> bytes:
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": "/grpc.health.v1.Health/Check",
        ":authority": authority,
        "content-type": "application/grpc",
        "te": "trailers",
    }
    # Each is an HPACK literal. All strings are under 127 bytes, for which its length prefix is a varint too.
    header_block = b"".join(b"\0" + _encode_string(name) + _encode_string(value) for name, value in headers.items())
    message = b"\x0a" + _encode_string(service)  # field 1 of HealthCheckRequest
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + _encode_frame(_SETTINGS, 0, 0, b"")
        + _encode_frame(_HEADERS, _END_HEADERS, 1, header_block)
        + _encode_frame(_DATA, _END_STREAM, 1, b"\0" + len(message).to_bytes(4, "big") + message)
    )


def _encode_frame(frame_type: int, flags: int, stream_id: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + bytes((frame_type, flags)) + stream_id.to_bytes(4, "big") + payload


def _encode_string(text: str) -> bytes:
    """Encode `text` after its length as a protobuf varint."""
    length = len(text.encode())
    prefix = bytearray()
    while length > 0x7F:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes((*prefix, length)) + text.encode()


def main(arguments: list[str]) -> None:
    """Run the probe in `arguments`, unless the command is stopped or still starting."""
    startup_seconds, timeout, kind, *parameters = arguments
    age = get_command_age()
    if age is None or age < float(startup_seconds):
        return
    if kind == "exec":
        os.execvp(parameters[0], parameters)
    host = parameters[0] or os.environ[POD_IP_VARIABLE]
    port = int(parameters[1])
    try:
        if kind == "tcp":
            socket.create_connection((host, port), float(timeout)).close()
        elif kind == "grpc":
            probe_grpc(host, port, parameters[2], float(timeout))
        else:
            probe_http(host, port, parameters[2], float(timeout))
    except OSError as error:
        sys.exit(f"{kind} probe of {host}:{port} failed: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
