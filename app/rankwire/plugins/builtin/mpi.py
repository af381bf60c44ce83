"""`mpirun` without host options for Open MPI, MPICH and Intel MPI, authenticated with the job's SSH keys."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated

from rankwire.inprocess.launchers import HOROVODRUN, MPIRUN
from rankwire.plugins import (
    CommandLine,
    ConfigMap,
    Container,
    ContainerConfig,
    InitContainer,
    LauncherChoice,
    Lifecycle,
    ListenPort,
    MasterWorkerFlags,
    Mount,
    PluginContext,
    Pod,
    PodConfig,
    PodFile,
    Port,
    Position,
    RankedPlugin,
    Refusal,
    Resource,
    Task,
    TaskPods,
    Value,
    WithStartOrder,
    build_range_validator,
    count_accelerators,
    quote,
    validate_config_map_size,
    validate_variable_size,
)
from rankwire.plugins.builtin.mpi_commands import (
    build_sshd_command,
    build_wait_command,
    edit_launchers,
    has_unknown_program,
    prepend_wait_command,
)
from rankwire.plugins.builtin.mpi_host_files import LAUNCHER_ENV, build_host_files
from rankwire.plugins.builtin.mpi_scripts import DEFAULTS_DIRECTORY, DIRECTORY, SLOTS_DIRECTORY
from rankwire.plugins.builtin.ssh import DEFAULT_PORT, Ssh, SshFlags
from rankwire.plugins.builtin.svc import HOST_FILES_HINT, REDUCE_JOB_SIZE_HINT, Svc, SvcFlags
from rankwire.plugins.containers import WAIT_CONTAINER_NAME, find_network_redirection, is_sidecar
from rankwire.plugins.launch.commands import parse_command
from rankwire.plugins.launch.multi_node import DISABLE_LAUNCHER_HINT

_IDLE_COMMAND_PATTERN = re.compile(r"([\w/]*sh -\w+ )?(exec )?[\w/]*(sleep \w+|tail -f /dev/null)\s*")
_GENERATED_FILES_MOUNT = Mount(
    volume="rankwire-mpi-hosts", object_name="", source={"emptyDir": {}}, path=DIRECTORY, read_only=False
)


class MpiFlags(MasterWorkerFlags):
    """The flags of `mpi`."""

    per_task = frozenset({"wait_timeout", "launcher"})

    port: Port | None = None  # defaults to the ssh plugin's --ssh-port
    slots: Annotated[int, build_range_validator(1, 99_999)] | None = None
    wait_timeout: Annotated[int, build_range_validator(0, 604_800)] = 1800
    launcher: LauncherChoice = "auto"


class Mpi(RankedPlugin[MpiFlags], WithStartOrder):
    """The plugin `mpi`."""

    name = "mpi"
    flags_model = MpiFlags
    configures_init_containers = True

    @classmethod
    def requires(cls, flags: MpiFlags) -> Mapping[str, Mapping[str, str]]:
        return {Svc.name: {}, Ssh.name: {"ssh-port": str(flags.port)} if flags.port else {}}

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        self._workers = self.roles.members["worker"]
        self._config_map_name = f"{self.job.name}-mpi"
        self._validate_host_files_size()
        self._ssh_flags: SshFlags = context.flags[Ssh.name]
        self._sshd_ports = (ListenPort(self._ssh_flags.ssh_port or DEFAULT_PORT),)
        self._should_wait = bool(self._workers and self.flags.wait_timeout)
        self._is_supervised = context.is_supervised
        # The ConfigMap also has the slot counts, except when the launcher starts before any worker pod exists.
        self._queries_slots = self._should_wait and self.flags.slots is None
        self._launcher_env = self._build_launcher_env(context.flags[Svc.name])
        self.size_bytes = len(self._launcher_env.get("MPI_HOST", ""))
        self._config_map_mount = Mount(
            volume="rankwire-mpi",
            object_name=self._config_map_name,
            source={"configMap": {"name": self._config_map_name, "defaultMode": 0o555}},
            path=DIRECTORY,
        )
        self._defaults_mount = self._config_map_mount._replace(path=DEFAULTS_DIRECTORY)

    def _validate_host_files_size(self) -> None:
        """Refuse host files that exceed a ConfigMap, checking a lower bound before building the files."""
        min_bytes = sum(task.estimate_min_list_bytes() for task in self._workers)
        validate_config_map_size(self._config_map_name, min_bytes, REDUCE_JOB_SIZE_HINT)
        files = build_host_files(self._workers, {}, self.flags.slots)
        total_bytes = sum(len(name) + len(text) for name, text in files.items())
        validate_config_map_size(self._config_map_name, total_bytes, REDUCE_JOB_SIZE_HINT)

    def _build_launcher_env(self, svc_flags: SvcFlags) -> dict[str, Value]:
        env: dict[str, Value] = {}
        if svc_flags.inject_hosts_env:
            hosts = ",".join(self.roles.list_addresses("worker")) or "localhost"
            validate_variable_size("MPI_HOST", len(hosts), HOST_FILES_HINT)
            env["MPI_HOST"] = hosts
        return {**env, **LAUNCHER_ENV}

    def _build_slots_env(self, *, waits_in_command: bool) -> dict[str, Value]:
        # Intel MPI ignores the slot counts in a host file, so I_MPI_PERHOST is set once the workers are known: by the
        # kubelet, which reads the ConfigMap after the init container, or else by the wait script in the command.
        if self.flags.slots:
            return {"I_MPI_PERHOST": str(self.flags.slots)}
        key_reference = {"name": self._config_map_name, "key": "slots", "optional": True}
        return {} if waits_in_command else {"I_MPI_PERHOST": {"configMapKeyRef": key_reference}}

    def _should_wait_in_command(self, pod: Pod) -> bool:
        """Return whether an init container cannot do the wait of the launcher `pod`.

        A supervisor starts a new sshd on each restart, and starts none before the launcher's container runs. Under a
        service mesh, the network may need a proxy that starts after the init containers.
        """
        main_container = self.find_main_container(pod)
        has_command = bool(main_container and main_container.command)
        return self._is_supervised or (has_command and find_network_redirection(pod.spec) is not None)

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        is_worker = self.roles.get_role(position.task) == "worker"
        # In a job without a master, the first worker is the launcher.
        is_launcher = not is_worker or self.rank(position) == 0
        config = PodConfig({}, ports=self._sshd_ports if is_worker else ())
        if is_worker and self.flags.slots is None and (slot_count := self._count_slots(pod)) > 1:
            slots_file = PodFile("slots", f"slots={slot_count}\n")
            mount = Mount(volume="rankwire-mpi-worker", object_name="", source=slots_file, path=SLOTS_DIRECTORY)
            config.mounts = (mount,)
        waits_in_command = is_launcher and self._should_wait and self._should_wait_in_command(pod)
        if is_launcher:
            config.env = self._launcher_env | self._build_slots_env(waits_in_command=waits_in_command)
            config.configure_container = partial(self._mount_host_files, pod)
            if self._should_wait and not waits_in_command:
                config.init_container = InitContainer(WAIT_CONTAINER_NAME, self._build_wait_command(position))
        config.edit_command = partial(
            self._edit_command, position, is_launcher=is_launcher, is_worker=is_worker, should_wait=waits_in_command
        )
        return config

    def _count_slots(self, pod: Pod) -> int:
        main_container = self.find_main_container(pod)
        return (count_accelerators(main_container).count if main_container else 0) or 1

    def _mount_host_files(self, pod: Pod, container: Container) -> ContainerConfig:
        runs_before_wait = any(container is init_container for init_container in pod.spec.init_containers or ())
        if not self._queries_slots or runs_before_wait:
            return ContainerConfig({}, mounts=(self._config_map_mount,))
        return ContainerConfig({}, mounts=(self._defaults_mount, _GENERATED_FILES_MOUNT))

    def _build_wait_command(self, position: Position) -> tuple[str, ...]:
        directory = DEFAULTS_DIRECTORY if self._queries_slots else DIRECTORY
        return build_wait_command(position.task.get_address(position.index or 0), directory, self.flags.wait_timeout)

    def _edit_command(
        self, position: Position, command: CommandLine, *, is_launcher: bool, is_worker: bool, should_wait: bool
    ) -> CommandLine:
        if self.flags.launcher != "none":
            sshd_command: tuple[str, ...] = ()
            if is_worker and self.roles.pods > 1:
                launcher_address = position.task.get_address(position.index or 0) if is_launcher else None
                sshd_command = build_sshd_command(self._ssh_flags, launcher_address)
            command = edit_launchers(command, is_launcher=is_launcher, sshd_command=sshd_command)
        if should_wait:
            return prepend_wait_command(command, self._build_wait_command(position))
        return command

    def resources(self, pods: TaskPods) -> Iterable[Resource]:
        task_slots = {task_name: self._count_slots(pod) for task_name, pod in pods.items()}
        yield ConfigMap(self._config_map_name, build_host_files(self._workers, task_slots, self.flags.slots))

    def lifecycle(self) -> Lifecycle:
        task_names = frozenset(task.name for task in self.roles.tasks)
        launchers = {task.name: task.size for task in self.roles.members["master"]} or {self.roles.leader.name: 1}
        return Lifecycle(ends_with=launchers, stops=task_names, needs=task_names)

    def get_readiness_dependencies(self, task: Task) -> Sequence[Task]:
        is_launcher = task in self.roles.members["master"] or task == self.roles.leader
        return self._workers if is_launcher else ()

    def get_required_peer_plugin(self) -> str:
        return Ssh.name

    def parse_world_size(self, env: Mapping[str, str]) -> int | None:
        return env["MPI_HOST"].count(",") + 1 if "MPI_HOST" in env else None

    def warnings(self, pod: Pod) -> Iterable[str]:
        if pod.spec.host_network and self._ssh_flags.ssh_port in (None, DEFAULT_PORT):
            yield (
                f"spec.hostNetwork is true, and the node's sshd usually listens on port {DEFAULT_PORT}; "
                "set an mpi flag such as --port=2222"
            )

    def validate_templates(self, pods: TaskPods) -> None:
        """Refuse a worker in which nothing could start sshd."""
        for task in self._workers:
            pod = pods.get(task.name)
            if pod is None or self.flags.launcher == "none" or self.roles.pods == 1:
                continue
            containers = (pod.spec.containers or []) + (pod.spec.init_containers or [])
            container = containers[0]
            if len(containers) > 1 or container.lifecycle or not container.command:
                continue
            if _IDLE_COMMAND_PATTERN.fullmatch(" ".join(CommandLine.from_container(container).words)):
                raise Refusal(
                    f"container {quote(container.name)} of task {task.name} only sleeps and starts no sshd, so the "
                    "launcher cannot log in; set its command to [mpirun], which rankwire replaces with sshd on a "
                    f"worker, or start sshd yourself or, {DISABLE_LAUNCHER_HINT}"
                )

    def get_template_warnings(self, pods: TaskPods) -> Iterable[str]:
        for task in self._workers:
            main_container = self.find_main_container(pods[task.name]) if task.name in pods else None
            if main_container is None:
                continue
            if self.flags.slots is None and not count_accelerators(main_container).is_exact:
                yield (
                    f"the slot count of task {task.name} cannot be derived from the task's device requests; "
                    "set the mpi flag --slots=NUMBER"
                )
            parsed = parse_command(main_container)
            is_unclear = {MPIRUN, HOROVODRUN}.intersection(parsed.mentioned_launchers) and not parsed.mentions_sshd
            if self.flags.launcher == "none" or self.roles.pods == 1:
                continue
            if is_unclear and task.size > 1:
                yield (
                    f"container {quote(main_container.name)} seems to run mpirun, but rankwire cannot parse the "
                    "invocation to run sshd instead on the workers; invoke mpirun directly, or start sshd explicitly"
                )
            elif not _can_start_sshd(pods[task.name], main_container) and not self._has_own_program(task, pods):
                yield (
                    f"container {quote(main_container.name)} of task {task.name} runs neither mpirun nor sshd, so the "
                    "launcher may be unable to log in; set its command to [mpirun], which rankwire replaces with sshd "
                    "on a worker, or, if a script starts sshd, set the mpi flag --launcher=none"
                )

    def _has_own_program(self, task: Task, pods: TaskPods) -> bool:
        """Return whether the worker `task` runs an unknown program that no launcher runs, which may start sshd."""
        commands = {
            name: CommandLine.from_container(container)
            for name, pod in pods.items()
            if (container := self.find_main_container(pod))
        }
        return commands[task.name] != commands.get(self.roles.leader.name) and has_unknown_program(commands[task.name])


def _can_start_sshd(pod: Pod, main_container: Container) -> bool:
    """Return whether the worker `pod` visibly starts sshd, or has an entrypoint or a lifecycle hook that may."""
    if parse_command(main_container).find_invocations(MPIRUN, HOROVODRUN):
        return True
    native_sidecars = [container for container in pod.spec.init_containers or () if container.restart_policy]
    return any(
        not container.command or container.lifecycle or parse_command(container).mentions_sshd
        for container in (*(pod.spec.containers or ()), *native_sidecars)
        if container is main_container or not is_sidecar(container)
    )
