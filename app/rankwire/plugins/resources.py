"""The objects that a plugin can request from the controller for a job."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from rankwire.refusal import Refusal

MAX_CONFIG_MAP_BYTES = 1024 * 1024


def validate_config_map_size(name: str, data_bytes: int, fix: str) -> None:
    """Refuse ConfigMap `name` if `data_bytes` exceeds the API server's limit. `fix` ends the message."""
    if data_bytes > MAX_CONFIG_MAP_BYTES:
        raise Refusal(f"ConfigMap {name} would hold at least {data_bytes:,} bytes, over the limit of 1 MiB; {fix}")


class ConfigMap(NamedTuple):
    """Files that the controller updates when the job changes."""

    name: str
    files: dict[str, str]


class Generated(Enum):
    """A value that the controller generates for a Secret. The two SSH keys in one Secret form a key pair."""

    SSH_PRIVATE_KEY = auto()
    SSH_PUBLIC_KEY = auto()
    TOKEN = auto()


class Secret(NamedTuple):
    """Files that are written once for each run of the job, and never read back or changed."""

    name: str
    files: dict[str, str | Generated]
    # Non-secret files that are mounted with `files`, and updated when the job changes.
    public_files: Mapping[str, str] = {}


class Service(NamedTuple):
    """A Service with a cluster IP for the job's pods that match the `rankwire.io/` labels in `selector`."""

    name: str
    selector: dict[str, str]
    ports: dict[str, int]


class NetworkPolicy(NamedTuple):
    """A policy under which the selected pods accept connections only from each other."""

    name: str
    selector: dict[str, str]
    open_ports: tuple[int, ...] = ()  # TCP ports that accept connections from any source


Resource = ConfigMap | Secret | Service | NetworkPolicy
