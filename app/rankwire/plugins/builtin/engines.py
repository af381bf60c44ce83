"""vLLM and SGLang, which serve one model from several pods."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from rankwire.inprocess.launcher_model import Launcher, Options, World
from rankwire.inprocess.launchers import SGLANG, VLLM, VLLM_API_SERVER
from rankwire.plugins import (
    Container,
    ContainerConfig,
    LauncherFlags,
    ListenPort,
    Pod,
    PodConfig,
    Port,
    Position,
    RankedPlugin,
    Refusal,
    TaskPods,
    quote,
)
from rankwire.plugins.launch.commands import parse_command
from rankwire.plugins.launch.multi_node import (
    DISABLE_LAUNCHER_HINT,
    add_multi_node_flags,
    get_launcher_warnings,
    resolve_flag_value,
    validate_count_flag,
    validate_multi_node,
    validate_rank_flag,
)
from rankwire.plugins.warnings import get_host_network_warnings


class VllmFlags(LauncherFlags):
    """The flags of `vllm`."""

    port: Port = 29501


class SglangFlags(LauncherFlags):
    """The flags of `sglang`."""

    port: Port = 20000


class _Engine[F: (VllmFlags, SglangFlags)](RankedPlugin[F]):
    """An inference server that is configured only by flags. The variables serve commands that cannot be parsed."""

    launcher: ClassVar[Launcher]
    rank_variables = ("NODE_RANK",)
    world_variable = "NNODES"

    @property
    def _should_edit_commands(self) -> bool:
        return self.roles.pods > 1 and self.flags.launcher != "none"

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        rank = self.rank(position)
        env = {
            "MASTER_ADDR": self.leader_address,
            "MASTER_PORT": str(self.flags.port),
            "NNODES": str(self.roles.pods),
            "NODE_RANK": str(rank),
        }
        return PodConfig(
            env,
            configure_container=partial(self._configure_container, position) if self._should_edit_commands else None,
            ports=() if rank else (ListenPort(self.flags.port, ("MASTER_PORT",)),),
            shared_memory=self.flags.shm,
        )

    def _configure_container(self, position: Position, container: Container) -> ContainerConfig:
        parsed = parse_command(container)
        if not (invocations := parsed.find_invocations(self.launcher)):
            return ContainerConfig({})
        rank = self.rank(position)
        validate_multi_node(container, parsed, invocations)
        if position.task.size > 1:
            validate_rank_flag(container, parsed, invocations, rank=rank)
        world = World(
            pod_count=self.roles.pods,
            rank=rank,
            address=resolve_flag_value(container, self.leader_address, "MASTER_ADDR"),
            port=resolve_flag_value(container, str(self.flags.port), "MASTER_PORT"),
        )
        return ContainerConfig({}, add_multi_node_flags(parsed, invocations, world))

    def validate_templates(self, pods: TaskPods) -> None:
        if not self._should_edit_commands:
            return
        for task in self.roles.tasks:
            for container in self.get_containers(pods[task.name]) if task.name in pods else ():
                parsed = parse_command(container)
                for invocation in parsed.find_invocations(self.launcher):
                    validate_count_flag(container, parsed, invocation, pod_count=self.roles.pods)
                    if self.roles.get_rank(task, task.size - 1) > 0 and len(parsed.invocations) == 1:
                        self._validate_worker(container, invocation.options)

    def _validate_worker(self, container: Container, options: Options) -> None:
        """Refuse a `container` that cannot run with the launcher's `options` in a pod other than the leader."""

    def warnings(self, pod: Pod) -> Iterable[str]:
        yield from super().warnings(pod)
        if self.roles.pods > 1:
            yield from get_host_network_warnings(pod, self.find_main_container(pod))
        if not self._should_edit_commands:
            return
        has_launcher = False
        for container in self.get_containers(pod):
            parsed = parse_command(container)
            yield from get_launcher_warnings(container, parsed, [self.launcher])
            if parsed.find_invocations(self.launcher) or self.launcher in parsed.mentioned_launchers:
                has_launcher = True
        if not has_launcher:
            yield (
                f"no container's command contains {self.launcher.name}, so the multi-node flags are not added; add "
                f"{self.launcher.name} to the command, or pass the multi-node flags explicitly and set the {self.name} "
                "flag --launcher=none"
            )


class Vllm(_Engine[VllmFlags]):
    """The plugin `vllm`."""

    name = "vllm"
    flags_model = VllmFlags
    launcher = VLLM

    def _configure_container(self, position: Position, container: Container) -> ContainerConfig:
        for invocation in parse_command(container).find_invocations(VLLM_API_SERVER):
            if "nnodes" not in invocation.options and not VLLM.has_custom_topology(invocation.options):
                raise Refusal(
                    f"container {quote(container.name)} runs {VLLM_API_SERVER.name}, which cannot run as a headless "
                    f"worker; use `vllm serve` instead or, {DISABLE_LAUNCHER_HINT}"
                )
        return super()._configure_container(position, container)

    def _validate_worker(self, container: Container, options: Options) -> None:
        world = World(pod_count=self.roles.pods, rank=1, address="", port="")
        if "--headless" not in VLLM.build_missing_flags(world, options) or VLLM.find_single_node_flag(options):
            return
        if options.get("api_server_count", "0") != "0" and "$" not in options["api_server_count"]:
            setting = "--api-server-count, which vLLM rejects with --headless"
        elif probe_field := _find_restarting_probe(container, options.get("port", "8000")):
            setting = f"a {probe_field} on the API server's port, which a headless pod does not open"
        else:
            return
        raise Refusal(
            f"container {quote(container.name)} has {setting}, and every pod except the leader runs with --headless; "
            "remove it, or set it only in the leader's own template, such as a LeaderWorkerSet's leaderTemplate"
        )


def _find_restarting_probe(container: Container, port: str) -> str:
    """Return the field of a probe that restarts `container` if `port` is closed, or "" if there is none."""
    port_names = {entry.name for entry in container.ports or () if str(entry.container_port) == port}
    for field, probe in (("livenessProbe", container.liveness_probe), ("startupProbe", container.startup_probe)):
        action = probe and (probe.http_get or probe.tcp_socket)
        if action and not action.get("host") and str(action.get("port")) in {port, *port_names}:
            return field
    return ""


class Sglang(_Engine[SglangFlags]):
    """The plugin `sglang`."""

    name = "sglang"
    flags_model = SglangFlags
    launcher = SGLANG
