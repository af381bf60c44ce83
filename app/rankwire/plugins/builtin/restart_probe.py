"""Conversion of a supervised container's liveness probe to one that tolerates restarts of the command."""

import json
import math
from pathlib import Path

from rankwire.kube.pod import Container, Json, Probe
from rankwire.plugins import POD_IP, ContainerConfig, Mount, PodFile, escape_variable_references
from rankwire.supervisor import liveness_probe

_SCRIPT_MOUNT = Mount(
    volume="rankwire-restart-probe",
    object_name="",
    source=PodFile("probe.py", Path(liveness_probe.__file__).read_text()),
    path="/etc/rankwire/restart-probe",
)
_SCRIPT_COMMAND = ["python3", "-I", "-S", f"{_SCRIPT_MOUNT.path}/probe.py"]
# Added to `timeoutSeconds`, for the interpreter's startup in a container that is at its CPU limit.
_SCRIPT_OVERHEAD_SECONDS = 5


def configure_probe_script(container: Container) -> ContainerConfig:
    """Return the env and mounts that the result of `wrap_liveness_probe` needs in `container`."""
    if not _is_wrapped(container.liveness_probe) and _build_probe_arguments(container) is None:
        return ContainerConfig({})
    return ContainerConfig({liveness_probe.POD_IP_VARIABLE: POD_IP}, mounts=(_SCRIPT_MOUNT,))


def wrap_liveness_probe(container: Container, stop_seconds: int) -> Probe | None:
    """Return the replacement for the liveness probe of `container`, or None to keep the probe.

    `stop_seconds` is the maximum time that the command may run after SIGTERM, during which the probe may fail.
    """
    probe = container.liveness_probe
    arguments = _build_probe_arguments(container)
    if probe is None or arguments is None:
        return None
    startup_seconds = probe.initial_delay_seconds
    if startup := container.startup_probe:
        startup_seconds += startup.initial_delay_seconds + startup.failure_threshold * startup.period_seconds
    return Probe(
        exec={"command": [*_SCRIPT_COMMAND, str(startup_seconds), str(probe.timeout_seconds), *arguments]},
        initial_delay_seconds=probe.initial_delay_seconds,
        period_seconds=probe.period_seconds,
        timeout_seconds=probe.timeout_seconds + _SCRIPT_OVERHEAD_SECONDS,
        failure_threshold=probe.failure_threshold + math.ceil(stop_seconds / max(probe.period_seconds, 1)),
        termination_grace_period_seconds=probe.termination_grace_period_seconds,
    )


def _is_wrapped(probe: Probe | None) -> bool:
    command = probe.exec.get("command") if probe and probe.exec else None
    return command is not None and command[: len(_SCRIPT_COMMAND)] == _SCRIPT_COMMAND


def _build_probe_arguments(container: Container) -> list[str] | None:
    """Return the script's arguments for the liveness probe, or None if it is absent, already wrapped or unsupported."""
    probe = container.liveness_probe
    if probe is None or _is_wrapped(probe):
        return None
    if probe.exec:
        command = probe.exec.get("command")
        return ["exec", *command] if command else None
    action = probe.http_get or probe.tcp_socket or probe.grpc
    if not action or (port := _resolve_port(container, action)) is None:
        return None
    address = [str(action.get("host", "")), str(port)]
    if probe.grpc:
        arguments = ["grpc", *address, str(action.get("service") or "")]
    else:
        arguments = ["http", *address, json.dumps(action)] if probe.http_get else ["tcp", *address]
    return [escape_variable_references(argument) for argument in arguments]


def _resolve_port(container: Container, action: Json) -> int | None:
    port = action.get("port")
    if isinstance(port, int):
        return port
    return next((entry.container_port for entry in container.ports or () if entry.name == port), None)
