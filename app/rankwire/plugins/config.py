"""The configuration that a plugin can request for one pod."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct

from rankwire.kube.pod import Container, Json
from rankwire.refusal import Refusal

# Linux's limit on one NAME=value. A pod that exceeds it is admitted, but its process fails to start.
MAX_VARIABLE_BYTES = 131_071

# A literal string, or an env entry's `valueFrom`.
type Value = str | Json
POD_IP: Json = {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}}


def validate_variable_size(name: str, value_bytes: int, fix: str) -> None:
    """Refuse variable `name` if a value of `value_bytes` exceeds Linux's limit. `fix` ends the message."""
    total_bytes = len(name) + 1 + value_bytes
    if total_bytes > MAX_VARIABLE_BYTES:
        raise Refusal(
            f"variable {name} would be at least {total_bytes:,} bytes, "
            f"over Linux's limit of {MAX_VARIABLE_BYTES:,}; {fix}"
        )


def escape_variable_references(value: str) -> str:
    """Escape `value` for the kubelet, which expands $(NAME) and $$ in env values and commands."""
    return value.replace("$", "$$") if "$" in value else value


class PodFile(NamedTuple):
    """A volume source with one small, pod-specific file. The content is stored in a pod annotation."""

    name: str
    text: str
    copies: tuple[str, ...] = ()  # further paths in the volume that have the same content


class SecretVolume(NamedTuple):
    """A volume source that projects one of the job's `Secret` resources."""

    # Each item has a `key`, a `path` and an optional `mode`. If empty, all of the Secret's files are projected.
    items: tuple[Json, ...] = ()
    public_items: tuple[Json, ...] = ()  # items from `Secret.public_files`


class Mount(NamedTuple):
    """A volume and its mount path in the containers."""

    volume: str
    object_name: str  # the name of the backing ConfigMap or Secret, or "" if there is none
    source: Json | SecretVolume | PodFile
    path: str
    sub_path: str = ""
    read_only: bool = True


class ListenPort(NamedTuple):
    """A port that the pod listens on."""

    port: int
    variables: tuple[str, ...] = ()  # a user's value for one of these variables overrides `port`


class CommandLine(NamedTuple):
    """A container's `command` and `args` in manifest form, before the kubelet expands `$(NAME)` and `$$`."""

    command: tuple[str, ...]
    args: tuple[str, ...] = ()

    @classmethod
    def from_container(cls, container: Container) -> CommandLine:
        return cls(tuple(container.command or ()), tuple(container.args or ()))

    @property
    def words(self) -> tuple[str, ...]:
        return self.command + self.args


class InitContainer(NamedTuple):
    """An init container that runs in the main container's image, with the plugins' mounts."""

    name: str
    command: tuple[str, ...]


class ContainerConfig(Struct, gc=False):
    """One plugin's container-specific additions, applied after those in `PodConfig`."""

    env: dict[str, Value]
    command: CommandLine | None = None  # replaces the container's command
    mounts: tuple[Mount, ...] = ()


class PodConfig(Struct, gc=False):
    """One plugin's additions to one pod."""

    env: Mapping[str, Value]
    # Called for each container that the plugin configures.
    configure_container: Callable[[Container], ContainerConfig] | None = None
    ports: tuple[ListenPort, ...] = ()
    mounts: tuple[Mount, ...] = ()
    rank_annotations: tuple[tuple[str, str], ...] = ()
    # Transforms the main container's command after earlier plugins' edits. It must be idempotent.
    edit_command: Callable[[CommandLine], CommandLine] | None = None
    init_container: InitContainer | None = None
    # Whether the pod needs more than the default 64 MB of /dev/shm.
    shared_memory: bool = False
