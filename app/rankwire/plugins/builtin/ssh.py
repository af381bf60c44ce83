"""A per-job SSH key pair, with which the job's pods authenticate to each other."""

import posixpath
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator

from rankwire.annotations.model import Text
from rankwire.kube.pod import Json, PodSecurityContext
from rankwire.plugins import (
    Flags,
    Generated,
    Mount,
    Plugin,
    PluginContext,
    Pod,
    PodConfig,
    Port,
    Position,
    Resource,
    Secret,
    SecretVolume,
    TaskPods,
)

DEFAULT_PORT = 22

_ROOT_PATH = "/root/.ssh"
_PRIVATE_KEY = "id_rsa"  # Volcano's file name; OpenSSH detects the key type from the content
_PUBLIC_KEYS = ("id_rsa.pub", "authorized_keys")
_KEY_FLAG_REFUSAL = "is not supported because annotations are not secret; remove the flag to use a generated key pair"

# A pod's fsGroup makes the key group-readable, and ssh rejects such a key when the user, root, owns it.
# Only in that case does root use a private copy of the key.
_PRIVATE_COPY_CONFIG = """\
Match localuser root exec "test $(stat -Lc %%a %d/.ssh/{key}) != 600 && t=$(mktemp {copy}.XXXXXX) \
&& cat %d/.ssh/{key} >$t && mv -T $t {copy}"
  IdentityFile {copy}
Match all
  IdentityFile ~/.ssh/{key}
"""


def _normalize_directory(path: str) -> str:
    normalized = posixpath.normpath(path)
    if not normalized.startswith("/") or not normalized.strip("/") or ":" in normalized or len(normalized) > 1024:
        raise ValueError("must be an absolute path to a directory, such as /home/me/.ssh")
    return normalized


class SshFlags(Flags):
    """The flags of `ssh`."""

    per_task = frozenset({"ssh_key_file_path"})
    refused = dict.fromkeys(("ssh-private-key", "ssh-public-key"), _KEY_FLAG_REFUSAL)

    ssh_key_file_path: Annotated[Text, AfterValidator(_normalize_directory)] = _ROOT_PATH
    ssh_port: Port | None = None  # defaults to the port in the image's ssh_config

    @property
    def private_key_path(self) -> str:
        return f"{self.ssh_key_file_path}/{_PRIVATE_KEY}"

    def get_effective_value(self, field: str) -> object:
        return self.ssh_port or DEFAULT_PORT if field == "ssh_port" else super().get_effective_value(field)


class Ssh(Plugin[SshFlags]):
    """The plugin `ssh`."""

    name = "ssh"
    flags_model = SshFlags
    configures_init_containers = True

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        self._secret_name = f"{self.job.name}-ssh"
        path = self.flags.ssh_key_file_path
        # The files belong to root, so a non-root user needs a world-readable key, which ssh then accepts.
        key_mode = 0o600 if path == _ROOT_PATH else 0o644
        items: list[Json] = [{"key": _PRIVATE_KEY, "path": f".ssh/{_PRIVATE_KEY}", "mode": key_mode}]
        items += [{"key": file, "path": f".ssh/{file}"} for file in _PUBLIC_KEYS]
        # A subPath mount is never updated, so the key includes the port, and a pod waits until its key exists.
        self._config_key = f"config.{self.flags.ssh_port or DEFAULT_PORT}"
        source = SecretVolume(tuple(items), ({"key": self._config_key, "path": ".ssh/config"},))
        # sshd rejects a volume's root directory because it is world-writable, so a subdirectory is mounted.
        mount = Mount(volume="rankwire-ssh", object_name=self._secret_name, source=source, path=path, sub_path=".ssh")
        self._pod_config = PodConfig({}, mounts=(mount,))

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        return self._pod_config

    def resources(self, pods: TaskPods) -> Iterable[Resource]:
        public_keys = dict.fromkeys(_PUBLIC_KEYS, Generated.SSH_PUBLIC_KEY)
        config = self._build_client_config()
        # Pods admitted by 0.1.0, whose replicas may still run during a rollout, mount `config` from the Secret itself.
        files: dict[str, str | Generated] = {_PRIVATE_KEY: Generated.SSH_PRIVATE_KEY, **public_keys, "config": config}
        yield Secret(self._secret_name, files, {self._config_key: config})

    def _build_client_config(self) -> str:
        """Build the ssh client config. It uses host patterns, because a pod reads it once and the job may scale up."""
        config = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n"
        config += _PRIVATE_COPY_CONFIG.format(
            key=_PRIVATE_KEY, copy=f"/dev/shm/.{self.job.namespace}.{self._secret_name}"
        )
        for task in sorted(self.job.tasks, key=lambda task: -len(task.prefix)):
            if not task.size:
                task.validate_names(1)
            host_pattern = task.fixed_hostname or f"{task.prefix}-*"
            config += f"Host {host_pattern} !*.*\n  HostName %h.{task.subdomain}\n"
            if self.flags.ssh_port:
                config += f"Host {host_pattern} {host_pattern}.*\n  Port {self.flags.ssh_port}\n"
        return config

    def warnings(self, pod: Pod) -> Iterable[str]:
        security_context = pod.spec.security_context or PodSecurityContext()
        if (
            security_context.run_as_user or security_context.run_as_non_root
        ) and self.flags.ssh_key_file_path == _ROOT_PATH:
            yield (
                f"spec.securityContext selects a non-root user, but the SSH keys are mounted at {_ROOT_PATH}; "
                "set the ssh flag --ssh-key-file-path to that user's .ssh directory"
            )
