"""Planning of each container's env, mounts, command and ports."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from rankwire.annotations.pod import CONTAINERS
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Container, ContainerPort, EnvVar, Pod, PodSpec, Probe
from rankwire.mutation.variables import PluginConfigs, add_variables, merge_env
from rankwire.mutation.volumes import find_missing_mounts
from rankwire.plugins.config import CommandLine, ListenPort, Mount, SecretVolume, Value
from rankwire.plugins.containers import find_main_container, is_sidecar
from rankwire.plugins.interfaces import WithSupervisor
from rankwire.refusal import Refusal, format_suggestion, quote

INJECTED_CONTAINER_PREFIX = "rankwire-"

_MAX_CONTAINERS = 256
# etcd's object size limit is 1.5 MiB, and Linux's limit on a process's environment is only slightly higher.
_MAX_ADDED_ENV_BYTES = 1024 * 1024
# An estimate of one env entry's size without its value.
_ENV_ENTRY_OVERHEAD_BYTES = 64


class ContainerPlan(Struct, gc=False):
    """The changes to one container."""

    path: str  # the container's JSON pointer in the pod
    container: Container
    desired_env: dict[str, Value]  # the plugins' variables, including those that the user's env overrides
    leading_env: list[EnvVar]  # prepended to the user's env
    inserted_env: dict[int, EnvVar]  # by insertion index in the user's env
    mounts: list[Mount]
    command: CommandLine
    ports: Sequence[ContainerPort] = ()
    is_main: bool = False
    liveness_probe: Probe | None = None  # replaces the container's probe

    @property
    def env(self) -> list[EnvVar]:
        """The container's env after the patch, including the user's variables."""
        env = list(self.container.env or ())
        for index in sorted(self.inserted_env, reverse=True):
            env.insert(index, self.inserted_env[index])
        return self.leading_env + env


def select_containers(
    spec: PodSpec, selected_names: frozenset[str] | None, configs: PluginConfigs
) -> Iterator[tuple[str, Container, PluginConfigs]]:
    """Yield each container to configure, with its JSON pointer and the entries of `configs` that apply to it.

    `selected_names` is the value of `rankwire.io/containers`, or None without that annotation.
    """
    for index, container in enumerate(spec.containers or ()):
        if selected_names is None or container.name in selected_names:
            yield f"/spec/containers/{index}", container, configs
    if not spec.init_containers:
        return
    init_configs = [
        (plugin, config) for plugin, config in configs if selected_names or plugin.configures_init_containers
    ]
    for index, container in enumerate(spec.init_containers):
        if selected_names:
            is_selected = container.name in selected_names
        else:
            is_selected = bool(init_configs) and not container.name.startswith(INJECTED_CONTAINER_PREFIX)
        if is_selected:
            yield f"/spec/initContainers/{index}", container, init_configs


def plan_containers(pod: Pod, selected_names: frozenset[str] | None, configs: PluginConfigs) -> list[ContainerPlan]:
    """Plan each container of `pod` that `select_containers` yields."""
    spec = pod.spec
    _validate_containers(spec, selected_names)
    main_container = find_main_container(pod, selected_names)
    plans = []
    added_bytes = 0
    for path, container, container_configs in select_containers(spec, selected_names, configs):
        is_main = container is main_container
        plan = _plan_container(
            container, container_configs, spec=spec, path=path, is_main_or_named=is_main or selected_names is not None
        )
        added_bytes += sum(map(len, plan.desired_env.values())) + _ENV_ENTRY_OVERHEAD_BYTES * len(plan.desired_env)
        if added_bytes > _MAX_ADDED_ENV_BYTES:
            raise Refusal(
                f"the plugins' env variables would add at least {added_bytes:,} bytes to the pod, which exceeds "
                f"the limit of 1 MiB; list fewer containers in {CONTAINERS}"
            )
        if is_main:
            _configure_main_container(spec, plan, configs)
        plans.append(plan)
    return plans


def _plan_container(
    container: Container, configs: PluginConfigs, *, spec: PodSpec, path: str, is_main_or_named: bool
) -> ContainerPlan:
    """Merge `configs` into the plan for `container`. A sidecar mounts no Secret unless `is_main_or_named`."""
    desired_env: dict[str, Value] = {}
    mounts: list[Mount] = []
    user_command = CommandLine.from_container(container)
    command = user_command
    for plugin, config in configs:
        add_variables(desired_env, plugin, config.env)
        mounts += config.mounts
        if config.configure_container:
            container_config = config.configure_container(container)
            desired_env.update(container_config.env)
            mounts += container_config.mounts
            if container_config.command and container_config.command != user_command:
                if command is not user_command:
                    raise Refusal(
                        f"{plugin.name} and another plugin would both change the command of container "
                        f"{quote(container.name)}; set --launcher=none on one of the two plugins"
                    )
                command = container_config.command
    if mounts:
        if not is_main_or_named and is_sidecar(container):
            mounts = [mount for mount in mounts if not isinstance(mount.source, SecretVolume)]
        mounts = find_missing_mounts(spec, container, mounts)
    leading_env, inserted_env = merge_env(container, configs, desired_env)
    return ContainerPlan(
        path=path,
        container=container,
        desired_env=desired_env,
        leading_env=leading_env,
        inserted_env=inserted_env,
        mounts=mounts,
        command=command,
    )


def _configure_main_container(spec: PodSpec, plan: ContainerPlan, configs: PluginConfigs) -> None:
    """Add the plugins' command edits, probe and host ports to `plan`. These apply only to the main container."""
    plan.is_main = True
    for plugin, config in configs:
        if config.edit_command:
            plan.command = config.edit_command(plan.command)
        if plan.container.liveness_probe and isinstance(plugin, WithSupervisor):
            plan.liveness_probe = plugin.build_liveness_probe(spec, plan.container)
    if spec.host_network:
        plan.ports = _plan_host_ports(spec, plan.container, [*config.ports for _, config in configs])


def _validate_containers(spec: PodSpec, selected_names: frozenset[str] | None) -> None:
    containers = (spec.containers or []) + (spec.init_containers or [])
    if len(containers) > _MAX_CONTAINERS:
        raise Refusal(
            f"the pod has {len(containers):,} containers, which exceeds the limit of {_MAX_CONTAINERS}; "
            "remove entries from spec.containers or spec.initContainers"
        )
    if selected_names:
        container_names = [container.name for container in containers]
        if unknown_names := selected_names.difference(container_names):
            unknown_name = min(unknown_names)
            suggestion = format_suggestion(unknown_name, container_names)
            raise Refusal(f"{CONTAINERS}: the pod has no container {quote(unknown_name)}; {suggestion}")


def _plan_host_ports(
    spec: PodSpec, main_container: Container, listen_ports: Sequence[ListenPort]
) -> list[ContainerPort]:
    """Return a `hostPort` entry for each of `listen_ports` that `spec` does not declare.

    With these entries, the scheduler never assigns two pods that listen on the same port to one node.
    """
    user_env = {entry.name: entry.literal for entry in main_container.env or ()}
    declared_ports = {
        port.container_port
        for container in spec.containers or ()
        for port in container.ports or ()
        if port.protocol == "TCP"
    }
    host_ports = []
    for listen_port in listen_ports:
        overrides = [parse_unsigned_int(user_env[name]) for name in listen_port.variables if name in user_env]
        port = overrides[0] if overrides else listen_port.port
        if port and port <= 65535 and port not in declared_ports:
            declared_ports.add(port)
            host_ports.append(ContainerPort(container_port=port, host_port=port))
    return host_ports
