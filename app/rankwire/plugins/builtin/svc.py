"""Volcano's host lists, as variables and files, and a NetworkPolicy that isolates the job."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from rankwire.annotations.text import split_words
from rankwire.kube.names import JOB_LABEL
from rankwire.plugins import (
    ConfigMap,
    Flags,
    Mount,
    NetworkPolicy,
    Plugin,
    PluginContext,
    Pod,
    PodConfig,
    Port,
    Position,
    Resource,
    TaskPods,
    validate_config_map_size,
    validate_variable_size,
)

HOST_FILES_HINT = "set the svc flag --inject-hosts-env=false and read the host files instead"
REDUCE_JOB_SIZE_HINT = "use fewer pods, or shorter job and task names"


def _normalize_ports(ports: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(ports)))


class SvcFlags(Flags):
    """The flags of `svc`."""

    per_task = frozenset({"publish_not_ready_addresses"})

    inject_hosts_env: bool = True
    disable_network_policy: bool = False
    open_ports: Annotated[tuple[Port, ...], BeforeValidator(split_words), AfterValidator(_normalize_ports)] = ()
    # Volcano's flag. It has no effect, because peers must resolve each other before they can be ready.
    publish_not_ready_addresses: bool = True


class Svc(Plugin[SvcFlags]):
    """The plugin `svc`."""

    name = "svc"
    flags_model = SvcFlags
    configures_init_containers = True

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        self._config_map_name = f"{self.job.name}-svc"
        hint = HOST_FILES_HINT if self.flags.inject_hosts_env else REDUCE_JOB_SIZE_HINT
        min_bytes = sum(task.estimate_min_list_bytes() for task in self.job.tasks)
        validate_config_map_size(self._config_map_name, min_bytes, hint)
        self._files: dict[str, str] = {}
        env: dict[str, str] = {}
        for task in self.job.tasks:
            key = task.name.replace("-", "_")
            addresses = task.list_addresses()
            self._files[f"{key}.host"] = "\n".join(addresses)
            if self.flags.inject_hosts_env:
                hosts_variable = f"VC_{key.upper()}_HOSTS"
                env[hosts_variable] = ",".join(addresses)
                env[f"VC_{key.upper()}_NUM"] = str(task.size)
                validate_variable_size(hosts_variable, len(env[hosts_variable]), hint)
        self._files |= env  # as in Volcano, each variable is also a file
        self.size_bytes = sum(len(name) + len(text) for name, text in self._files.items())
        validate_config_map_size(self._config_map_name, self.size_bytes, hint)
        mount = Mount(
            volume="rankwire-svc",
            object_name=self._config_map_name,
            source={"configMap": {"name": self._config_map_name}},
            path="/etc/volcano",
        )
        self._pod_config = PodConfig(env, mounts=(mount,))

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        return self._pod_config

    def resources(self, pods: TaskPods) -> Iterable[Resource]:
        yield ConfigMap(self._config_map_name, self._files)
        if not self.flags.disable_network_policy:
            yield NetworkPolicy(self.job.name, {JOB_LABEL: self.job.name}, self.flags.open_ports)
