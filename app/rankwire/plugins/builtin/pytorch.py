"""PyTorch jobs, fixed-size or elastic, with or without a launcher."""

from collections.abc import Iterable, Mapping
from functools import partial

from rankwire.annotations.model import ProcessCount
from rankwire.inprocess.settings import HookSettings
from rankwire.kube.names import parse_unsigned_int
from rankwire.plugins import (
    Container,
    ContainerConfig,
    LauncherFlags,
    Lifecycle,
    ListenPort,
    PluginContext,
    Pod,
    PodConfig,
    Port,
    Position,
    RankedPlugin,
    Refusal,
    Task,
    TaskPods,
    Value,
    WithElasticity,
    WithEnvRules,
    count_accelerators,
    quote,
)
from rankwire.plugins.accelerators import can_have_devices
from rankwire.plugins.builtin.rendezvous import Rendezvous
from rankwire.plugins.builtin.torch_launchers import (
    ElasticLaunchers,
    FixedLaunchers,
    TorchLaunchers,
    get_uniform_process_count,
)
from rankwire.plugins.builtin.torch_settings import TorchSettings
from rankwire.plugins.flags import WorldCheckFlags
from rankwire.plugins.hook import HookInjector, get_missing_command_warnings
from rankwire.plugins.warnings import get_host_network_warnings

# By default, torchrun kills its workers this long after it receives SIGTERM.
_TORCHRUN_SHUTDOWN_SECONDS = 30
_SHUTDOWN_TIMEOUT_VARIABLE = "TORCH_ELASTIC_SHUTDOWN_TIMEOUT"


class PyTorchFlags(LauncherFlags, WorldCheckFlags):
    """The flags of `pytorch`."""

    per_task = (
        LauncherFlags.per_task
        | WorldCheckFlags.per_task
        | {
            "nproc_per_node",
            "wait_master_enabled",
            "wait_master_timeout",
            "wait_master_image",
        }
    )

    port: Port = 23456
    nproc_per_node: ProcessCount | None = None
    # Volcano's flags. They have no effect, because torch retries until the master accepts connections.
    wait_master_enabled: bool = False
    wait_master_timeout: str = ""
    wait_master_image: str = ""


class PyTorch(RankedPlugin[PyTorchFlags], WithElasticity, WithEnvRules):
    """The plugin `pytorch`."""

    name = "pytorch"
    flags_model = PyTorchFlags
    rank_variables = ("RANK", "NODE_RANK", "PET_NODE_RANK")
    env_aliases = (
        ("MASTER_ADDR", "PET_MASTER_ADDR"),
        ("MASTER_PORT", "PET_MASTER_PORT"),
        ("NPROC_PER_NODE", "PET_NPROC_PER_NODE"),
    )

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        policy = context.annotations.elastic
        self._settings = TorchSettings(
            roles=self.roles,
            leader_address=self.leader_address,
            port=self.flags.port,
            nproc_per_node=(policy and policy.n_proc_per_node) or self.flags.nproc_per_node,
            has_nproc_flag=bool(self.flags.nproc_per_node),
            container_names=context.annotations.containers,
        )
        self._rendezvous = Rendezvous(context, policy, self.roles, default_port=self.flags.port) if policy else None
        if self._rendezvous:
            self.min_replicas = self._rendezvous.min_replicas
            self.rendezvous_host = self._rendezvous.host_key
            self.policy_warnings = self._rendezvous.policy_warnings
        self._is_multi_node = (self._rendezvous.max_replicas if self._rendezvous else self.roles.pods) > 1
        self._launchers = self._create_launchers()
        # In a job of one pod, the hook only serves the supervisor.
        has_hook_task = self._is_multi_node or context.is_supervised
        needs_hook = has_hook_task and (self.flags.world_check or self._launchers is not None)
        self._hook = HookInjector(self.name, is_supervised=context.is_supervised) if needs_hook else None
        self._leader_ports = (ListenPort(self.flags.port, ("PET_MASTER_PORT", "MASTER_PORT")),)
        self._common_env = self._build_common_env()

    def _create_launchers(self) -> TorchLaunchers | None:
        if self.flags.launcher == "none":
            return None
        if not self._is_multi_node:
            return TorchLaunchers(self._settings)
        if self._rendezvous:
            return ElasticLaunchers(self._settings, self._rendezvous)
        return FixedLaunchers(self._settings)

    def _build_common_env(self) -> dict[str, Value]:
        """Build the variables that are identical in all pods of a fixed-size job."""
        port = str(self.flags.port)
        pod_count = str(self.roles.pods)
        env: dict[str, Value] = {
            "MASTER_ADDR": self.leader_address,
            "PET_MASTER_ADDR": self.leader_address,
            "MASTER_PORT": port,
            "PET_MASTER_PORT": port,
            "WORLD_SIZE": pod_count,
            "PET_NNODES": pod_count,
            "NNODES": pod_count,
        }
        if self._is_multi_node:
            env |= dict.fromkeys(("PL_TRAINER_NUM_NODES", "LT_NUM_NODES"), pod_count)
            nproc_per_node = self._settings.nproc_per_node
            if nproc_per_node and nproc_per_node.isdigit():
                env["PL_TRAINER_DEVICES"] = nproc_per_node
        return env

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        rank = self.rank(position)
        if self._rendezvous:
            config = self._rendezvous.configure_pod(position.task, position.index or 0, pod)
        else:
            env = self._common_env | dict.fromkeys(self.rank_variables, str(rank))
            config = PodConfig(env, ports=() if rank else self._leader_ports)
        hooked_container = None
        if self._hook and (main_container := self.find_main_container(pod)) and main_container.command:
            hooked_container = main_container
            config.edit_command = self._hook.wrap_command
        config.configure_container = partial(self._configure_container, position, pod, hooked_container)
        config.shared_memory = self.flags.shm
        return config

    def _configure_container(
        self, position: Position, pod: Pod, hooked_container: Container | None, container: Container
    ) -> ContainerConfig:
        accelerators = count_accelerators(container)
        nproc_per_node = self._settings.nproc_per_node or accelerators.nproc_per_node
        config = ContainerConfig({"PET_NPROC_PER_NODE": nproc_per_node})
        if self._rendezvous:
            config.env["PL_TRAINER_STRATEGY"] = "ddp"
        else:
            config.env["NPROC_PER_NODE"] = nproc_per_node
            # With several accelerators, LOCAL_RANK would prevent Lightning from starting one process per accelerator.
            if self._is_multi_node and accelerators.count == 1 and self._settings.count_processes(container) == 1:
                config.env |= {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
        if self._is_multi_node or self._rendezvous:
            if not accelerators.is_present and not can_have_devices(pod.spec, container):
                config.env["ACCELERATE_USE_CPU"] = "true"
            if self._launchers:
                self._launchers.configure_container(config, position=position, pod=pod, container=container)
        if pod.spec.termination_grace_period_seconds > _TORCHRUN_SHUTDOWN_SECONDS:
            _extend_shutdown_timeout(config, container, pod.spec.termination_grace_period_seconds)
        if self._hook and container is hooked_container:
            settings = HookSettings(
                self.min_replicas or self.roles.pods,
                checks_world=self._is_multi_node and self.flags.world_check,
                adds_flags=self._is_multi_node and self._launchers is not None,
                process_count=self._settings.count_processes(container) or 0,
                can_have_devices="ACCELERATE_USE_CPU" not in config.env,
                max_pod_count=self._rendezvous.max_replicas if self._rendezvous else 0,
            )
            self._hook.configure_container(config, settings, container)
        return config

    @property
    def has_fixed_world(self) -> bool:
        return self._rendezvous is None

    def lifecycle(self) -> Lifecycle:
        """Return the completion rules. An elastic job needs its leader, and each task that `min_replicas` requires."""
        if not self.min_replicas:
            return super().lifecycle()
        spare_count = self.roles.pods - self.min_replicas
        tasks = [task for task in self.roles.tasks if task.size > spare_count or task is self.roles.leader]
        return Lifecycle(needs=frozenset(task.name for task in tasks))

    def get_max_replicas(self, task: Task) -> int:
        if self._rendezvous and task in self.roles.members["worker"] and not task.fixed_hostname:
            return max(task.size, self._rendezvous.max_replicas)
        return task.size

    def validate_env(self, container_name: str, variable: str, user_value: str) -> None:
        if variable != "PET_RDZV_CONF" or not self._rendezvous or not self._rendezvous.assigns_host:
            return
        if "is_host" not in (entry.partition("=")[0].strip() for entry in user_value.split(",")):
            raise Refusal(
                f"container {quote(container_name)} sets PET_RDZV_CONF without is_host, so the rendezvous may have no "
                "host; move the entries of PET_RDZV_CONF to rdzvConf in rankwire.io/elastic"
            )

    def validate_templates(self, pods: TaskPods) -> None:
        if self._launchers:
            self._launchers.validate_templates(pods)

    def get_uniform_process_count(self, pod: Pod) -> tuple[str, int] | None:
        container = self.find_main_container(pod)
        is_fixed = isinstance(self._launchers, FixedLaunchers)
        return get_uniform_process_count(self._settings, container) if container and is_fixed else None

    def parse_world_size(self, env: Mapping[str, str]) -> int | None:
        min_nodes, _, max_nodes = env.get("PET_NNODES", "").partition(":")
        return parse_unsigned_int(min_nodes) if max_nodes in ("", min_nodes) else None

    def warnings(self, pod: Pod) -> Iterable[str]:
        yield from super().warnings(pod)
        if self._rendezvous:
            yield from self._rendezvous.get_warnings()
        if self._is_multi_node:
            yield from get_host_network_warnings(pod, self.find_main_container(pod))
        if self._hook and self._is_multi_node and self.flags.world_check:
            yield from get_missing_command_warnings(self, pod, adds_flags=self._launchers is not None)
        if self._launchers:
            for container in self.get_containers(pod):
                yield from self._launchers.get_warnings(pod, container)


def _extend_shutdown_timeout(config: ContainerConfig, container: Container, grace_period_seconds: int) -> None:
    """Let torchrun's workers use the pod's whole grace period, unless `container` sets its own timeout."""
    if all(entry.name != _SHUTDOWN_TIMEOUT_VARIABLE for entry in container.env or ()):
        config.env[_SHUTDOWN_TIMEOUT_VARIABLE] = str(grace_period_seconds)
