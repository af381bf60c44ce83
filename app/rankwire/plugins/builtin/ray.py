"""A Ray cluster. Variables alone cannot start one, so a container without a command also receives `ray start`."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from rankwire.inprocess.launchers import RAY_START
from rankwire.inprocess.ray_hook import TIMEOUT_VARIABLE
from rankwire.inprocess.settings import HookSettings
from rankwire.kube.names import INDEX_LABEL, JOB_LABEL, MAX_LABEL_LENGTH, SUBDOMAIN_LABEL, TASK_LABEL, is_dns_label
from rankwire.plugins import (
    CommandLine,
    Container,
    ContainerConfig,
    Flags,
    Generated,
    LauncherChoice,
    Lifecycle,
    ListenPort,
    Mount,
    Plugin,
    PluginContext,
    Pod,
    PodConfig,
    Port,
    Position,
    Refusal,
    Resource,
    Role,
    Roles,
    Secret,
    SecretVolume,
    Service,
    TaskPods,
    build_range_validator,
    format_names,
    quote,
)
from rankwire.plugins.accelerators import parse_quantity_ceiling
from rankwire.plugins.hook import HookInjector
from rankwire.plugins.launch.commands import parse_command
from rankwire.plugins.warnings import get_host_network_warnings

_SERVICE_SUFFIX = "-head-svc"
_DIRECTORY = "/etc/rankwire/ray"


class RayFlags(Flags):
    """The flags of `ray`."""

    model_config = ConfigDict(alias_generator=to_camel)
    per_task = frozenset({"head_container", "worker_container", "launcher", "shm", "min_nodes", "wait_timeout"})

    head: Role = None
    worker: Role = None
    head_container: str = ""
    worker_container: str = ""
    port: Port = 6379
    dashboard_port: Port = 8265
    client_port: Port = 10001
    launcher: LauncherChoice = "auto"
    shm: bool = True
    min_nodes: Annotated[int, build_range_validator(0, 100_000)] = 0  # 0 means all of the job's pods
    wait_timeout: Annotated[int, build_range_validator(0, 604_800)] = 1800


class Ray(Plugin[RayFlags]):
    """The plugin `ray`."""

    name = "ray"
    flags_model = RayFlags
    provides_command = True
    roles: Roles

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        flags = self.flags
        self.roles = Roles(self.name, self.job, {"head": flags.head, "worker": flags.worker})
        self._ports = {"gcs": flags.port, "dashboard": flags.dashboard_port, "client-server": flags.client_port}
        self._service_name = self.job.name + _SERVICE_SUFFIX
        self._validate_job()
        address = f"{self.roles.leader.get_address(0)}:{flags.port}"
        # Since 2.61, Ray starts only with a token that all nodes share. A user's RAY_AUTH_TOKEN takes precedence.
        # Ray 2.52 to 2.60 verify the token only if RAY_AUTH_MODE is `token`.
        self._env = {"RAY_ADDRESS": address, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN_PATH": f"{_DIRECTORY}/token"}
        self._env["RANKWIRE_RAY_NODE_COUNT"] = str(self.roles.pods)
        self._secret_name = f"{self.job.name}-ray"
        self._mounts = (
            Mount(volume="rankwire-ray", object_name=self._secret_name, source=SecretVolume(), path=_DIRECTORY),
        )
        port_flags = (
            f"--port={flags.port}",
            f"--dashboard-port={flags.dashboard_port}",
            f"--ray-client-server-port={flags.client_port}",
        )
        self._head_command = CommandLine(("ray", "start", "--head", "--block", "--dashboard-host=0.0.0.0", *port_flags))
        self._worker_command = CommandLine(("ray", "start", "--block", f"--address={address}"))
        self._hook = HookInjector(self.name, is_supervised=context.is_supervised)
        self._min_node_count = min(flags.min_nodes or self.roles.pods, self.roles.pods)

    def _validate_job(self) -> None:
        if (head_count := self.roles.count_pods("head")) > 1:
            raise Refusal(f"ray allows one head, but the job has {head_count} head pods; scale the head task to 1")
        if len(set(self._ports.values())) < len(self._ports):
            raise Refusal(
                f"two of ray's --port={self.flags.port}, --dashboardPort={self.flags.dashboard_port} and "
                f"--clientPort={self.flags.client_port} are the same; use three distinct ports"
            )
        if not is_dns_label(self._service_name):
            raise Refusal(
                f"ray's Service name {quote(self._service_name)} is not a DNS label; use a job name that starts with "
                f"a letter and has at most {MAX_LABEL_LENGTH - len(_SERVICE_SUFFIX)} characters"
            )

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        is_head = self.roles.get_rank(position.task, position.index or 0) == 0
        start_command = self._head_command if is_head else self._worker_command
        main_container = self.find_main_container(pod)
        ray_container = self._find_ray_container(pod, is_head)
        has_hook = is_head and self._should_wait_for_nodes(main_container)

        def configure_container(container: Container) -> ContainerConfig:
            config = ContainerConfig({})
            if container is ray_container and not container.command and not container.args:
                config.command = _add_cpu_count_flag(pod, container, start_command)
            if has_hook and container is main_container:
                config.env[TIMEOUT_VARIABLE] = str(self.flags.wait_timeout)
                self._hook.configure_container(config, HookSettings(self._min_node_count), container)
            return config

        def edit_command(command: CommandLine) -> CommandLine:
            if main_container and self.flags.launcher != "none":
                command = _add_cpu_count_flag(pod, main_container, command)
            return self._hook.wrap_command(command) if has_hook else command

        return PodConfig(
            self._env,
            configure_container=configure_container,
            edit_command=edit_command,
            ports=tuple(map(ListenPort, self._ports.values())) if is_head else (),
            mounts=self._mounts,
            shared_memory=self.flags.shm,
        )

    def _should_wait_for_nodes(self, main_container: Container | None) -> bool:
        """Return whether drivers in the head's `main_container` wait for the other nodes."""
        command = (main_container and main_container.command) or ()
        has_driver = command and not {"start", "--block"}.issubset(command)  # `ray start --block` only serves
        return bool(has_driver and self._min_node_count > 1 and self.flags.wait_timeout)

    def _find_ray_container(self, pod: Pod, is_head: bool) -> Container | None:
        """Return the container of `pod` that the role's flag names, else the role's namesake, else the main one."""
        role = "head" if is_head else "worker"
        requested_name = self.flags.head_container if is_head else self.flags.worker_container
        containers = {container.name: container for container in self.get_containers(pod)}
        if requested_name and requested_name not in containers:
            raise Refusal(
                f"--{role}Container names {quote(requested_name)}, which is not a configured container; "
                f"use one of {format_names(containers)}"
            )
        return containers.get(requested_name or role) or self.find_main_container(pod)

    def warnings(self, pod: Pod) -> Iterable[str]:
        return get_host_network_warnings(pod, self.find_main_container(pod)) if self.roles.pods > 1 else ()

    @property
    def has_fixed_world(self) -> bool:
        return False  # workers may join and leave

    def lifecycle(self) -> Lifecycle:
        return Lifecycle(ends_with={self.roles.leader.name: 1}, stops=frozenset(task.name for task in self.roles.tasks))

    def resources(self, pods: TaskPods) -> Iterable[Resource]:
        leader = self.roles.leader
        head_selector = {
            JOB_LABEL: self.job.name,
            # The controller removes this label from the head pod of an earlier run.
            SUBDOMAIN_LABEL: leader.subdomain,
            TASK_LABEL: leader.name,
            INDEX_LABEL: "0",
        }
        yield Service(self._service_name, head_selector, self._ports)
        yield Secret(self._secret_name, {"token": Generated.TOKEN})


def _count_cpus(pod: Pod, container: Container) -> int:
    """Return the CPU limit or else request of `container`, or else those of `pod`, or 0 if there is none."""
    for resources in filter(None, (container.resources, pod.spec.resources)):
        if quantity := (resources.limits or {}).get("cpu") or (resources.requests or {}).get("cpu"):
            return parse_quantity_ceiling(quantity)
    return 0


def _add_cpu_count_flag(pod: Pod, container: Container, command: CommandLine) -> CommandLine:
    """Add --num-cpus to `ray start` in `command`. Ray counts all of the node's CPUs if `container` has no limit."""
    cpu_count = _count_cpus(pod, container)
    if not cpu_count:
        return command
    parsed = parse_command(command)
    return parsed.insert_words(
        (invocation.flags_position, [f"--num-cpus={cpu_count}"])
        for invocation in parsed.find_invocations(RAY_START)
        if "num_cpus" not in invocation.options
    )
