"""Supervision of the main container's command. The supervisor restarts the commands of all peers together."""

import copy
import functools
import re
from collections.abc import Iterable, Sequence, Set
from importlib import resources as package_files
from typing import Annotated

from pydantic import BeforeValidator

from rankwire import supervisor
from rankwire.annotations.text import split_words
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import PodSpec, Probe, get_controller_reference
from rankwire.plugins import (
    CommandLine,
    Container,
    ContainerConfig,
    Flags,
    Generated,
    Job,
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
    Secret,
    SecretVolume,
    Task,
    TaskPods,
    WithElasticity,
    WithSupervisor,
    build_range_validator,
    escape_variable_references,
    format_names,
    quote,
)
from rankwire.plugins.builtin.restart_probe import configure_probe_script, wrap_liveness_probe
from rankwire.plugins.roles import LEADER_TASK_NAMES
from rankwire.plugins.supervision import SupervisorContext
from rankwire.supervisor.config import (
    POD_DIRECTORY,
    POD_NAME_FILE_NAME,
    SOURCE_DIRECTORY,
    STATE_DIRECTORY,
    TOKEN_FILE_NAME,
    Config,
    Peers,
)
from rankwire.supervisor.status import REPORT_AUDIENCE
from rankwire.workloads.failure_policy import MAX_EXIT_CODE, FailurePolicy
from rankwire.workloads.registry import find_adapter

# -I and -S isolate the supervisor from the image's PYTHON* variables and packages. The command still inherits them.
_SUPERVISOR_COMMAND = ("python3", "-I", "-S", SOURCE_DIRECTORY)
_SUPERVISOR_PATTERN = re.compile("['\"]? ['\"]?".join(map(re.escape, _SUPERVISOR_COMMAND)))
_POD_NAME_MOUNT = Mount(
    volume="rankwire-restart-pod",
    object_name="",
    source={"downwardAPI": {"items": [{"path": POD_NAME_FILE_NAME, "fieldRef": {"fieldPath": "metadata.name"}}]}},
    path=POD_DIRECTORY,
)
_STATE_MOUNT = Mount(
    volume="rankwire-restart-state",
    object_name="",
    source={"emptyDir": {"medium": "Memory"}},
    path=STATE_DIRECTORY,
    read_only=False,
)
# The API server accepts no token with this audience, so the token grants no API rights.
_REPORT_TOKEN_MOUNT = Mount(
    volume="rankwire-restart-report",
    object_name="",
    source={
        "projected": {"sources": [{"serviceAccountToken": {"audience": REPORT_AUDIENCE, "path": TOKEN_FILE_NAME}}]}
    },
    path="/etc/rankwire/restart-report",
)
_DAY_SECONDS = 24 * 3600
_WEEK_SECONDS = 7 * _DAY_SECONDS
_MAX_PATTERN_LENGTH = 256


def _parse_exit_codes(text: str) -> frozenset[int]:
    exit_codes = frozenset(parse_unsigned_int(word) or 0 for word in split_words(text))
    if not all(1 <= exit_code <= MAX_EXIT_CODE for exit_code in exit_codes):
        raise ValueError(f"must be a comma-separated list of exit codes from 1 to {MAX_EXIT_CODE}")
    return exit_codes


def _validate_pattern(pattern: str) -> str:
    if len(pattern) > _MAX_PATTERN_LENGTH:
        raise ValueError(f"must have at most {_MAX_PATTERN_LENGTH} characters")
    try:
        re.compile(pattern)
    except (re.PatternError, OverflowError) as error:
        raise ValueError(f"must be a regular expression in Python's syntax ({error})") from None
    return pattern


# None selects the codes in the Job's podFailurePolicy, and an empty set selects no code.
ExitCodes = Annotated[frozenset[int] | None, BeforeValidator(_parse_exit_codes)]


class RestartFlags(Flags):
    """The flags of `restart`. Timeouts are in seconds."""

    max_restarts: Annotated[int, build_range_validator(0, 999_999)] = 6
    restart_window: Annotated[int, build_range_validator(0, 365 * _DAY_SECONDS)] = _DAY_SECONDS
    backoff: Annotated[int, build_range_validator(0, 300)] = 5
    fail_on: ExitCodes = None
    replace_on: ExitCodes = None
    start_timeout: Annotated[int, build_range_validator(1, _WEEK_SECONDS)] = 1800
    hang_timeout: Annotated[int, build_range_validator(0, _WEEK_SECONDS)] = 0
    stop_timeout: Annotated[int, build_range_validator(0, 3600)] = 5
    checkpoint_timeout: Annotated[int, build_range_validator(0, _DAY_SECONDS)] = 600
    stall_timeout: Annotated[int, build_range_validator(0, _WEEK_SECONDS)] = 120
    progress_pattern: Annotated[str, BeforeValidator(_validate_pattern)] = ""
    standby: bool = False
    port: Port = 23400


class Restart(Plugin[RestartFlags], WithSupervisor):
    """The plugin `restart`. It is last in the registry, because it wraps the command that other plugins produce."""

    name = "restart"
    flags_model = RestartFlags

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        lifecycle = context.compute_lifecycle()
        frameworks = [plugin for plugin in context.plugins if plugin.roles]
        framework_tasks = [*plugin.get_peer_tasks() for plugin in frameworks]
        self._tasks = list(dict.fromkeys(framework_tasks)) or _get_default_peer_tasks(self.job)
        self._is_elastic = any(isinstance(plugin, WithElasticity) and plugin.min_replicas for plugin in frameworks)
        self._validate_flags(context)
        self._first_ranks: dict[str, int] = {}
        pod_count = 0
        for task in self._tasks:
            self._first_ranks[task.name] = pod_count
            pod_count += task.size
        self._left_to_finish = lifecycle.left_to_finish
        self._peer_groups = tuple(_build_peers(task, lifecycle) for task in self._tasks)
        self._base_config = Config(
            name="",
            rank=0,
            leader="" if self._is_elastic or not self._tasks else self._tasks[0].get_address(0),
            port=self.flags.port,
            max_restarts=self.flags.max_restarts,
            restart_window=self.flags.restart_window,
            backoff=self.flags.backoff,
            start_timeout=self.flags.start_timeout,
            hang_timeout=self.flags.hang_timeout,
            stop_timeout=self.flags.stop_timeout,
            checkpoint_timeout=self.flags.checkpoint_timeout,
            stall_timeout=self.flags.stall_timeout,
            progress_pattern=self.flags.progress_pattern,
            has_standbys=self.flags.standby,
        )
        self._secret_name = f"{self.job.name}-restart"
        source_mount = Mount(
            volume="rankwire-restart", object_name=self._secret_name, source=SecretVolume(), path=SOURCE_DIRECTORY
        )
        self._mounts = (source_mount, _POD_NAME_MOUNT, _STATE_MOUNT)

    def _validate_flags(self, context: PluginContext) -> None:
        if common_codes := (self.flags.fail_on or frozenset()) & (self.flags.replace_on or frozenset()):
            raise Refusal(
                f"restart's --fail-on and --replace-on both list exit code {min(common_codes)}; "
                "remove the code from one of the two flags"
            )
        if self.flags.progress_pattern and not self.flags.hang_timeout:
            raise Refusal(
                "restart's --progress-pattern selects the lines that reset --hang-timeout, which is not set; "
                "add --hang-timeout=SECONDS, or remove --progress-pattern"
            )
        if self._is_elastic:
            if self.flags.hang_timeout:
                raise Refusal(
                    f"restart's --hang-timeout={self.flags.hang_timeout} cannot work in an elastic job, where each pod "
                    "is supervised independently; remove --hang-timeout, and pass a timeout to init_process_group"
                )
            return
        for plugin_name, flags in context.flags.items():
            ports = [value for field, value in flags if field.endswith("port")]
            if plugin_name != self.name and self.flags.port in ports:
                raise Refusal(
                    f"restart and {plugin_name} both use port {self.flags.port}; set restart's --port to another value"
                )

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        return self.configure_supervisor(position, pod, SupervisorContext())

    def configure_supervisor(self, position: Position, pod: Pod, context: SupervisorContext) -> PodConfig:
        main_container = self.find_main_container(pod)
        if main_container is None:
            raise Refusal(
                "restart has no container to supervise; name one of spec.containers in rankwire.io/containers"
            )
        config = self._build_supervisor_config(position, pod, main_container, context=context)
        mounts = (*self._mounts, _REPORT_TOKEN_MOUNT) if config.report_url else self._mounts
        return PodConfig(
            {},
            configure_container=functools.partial(_mount_supervisor, mounts, main_container),
            ports=(ListenPort(config.port),) if config.peers else (),
            edit_command=functools.partial(_wrap_command, config, main_container.name),
        )

    def build_liveness_probe(self, spec: PodSpec, main_container: Container) -> Probe | None:
        return wrap_liveness_probe(main_container, max(self.flags.stop_timeout, spec.termination_grace_period_seconds))

    def _resolve_exit_codes(self, policy: FailurePolicy, container_name: str) -> tuple[Set[int], Set[int]]:
        """Return the codes of --fail-on and --replace-on. An unset flag has those of `policy` that no flag lists."""
        fail_on: Set[int] | None = self.flags.fail_on
        replace_on: Set[int] | None = self.flags.replace_on
        if fail_on is None:
            fail_on = policy.find_exit_codes(container_name, "FailJob", "FailIndex").difference(replace_on or ())
        if replace_on is None:
            replace_on = policy.find_exit_codes(container_name, "Ignore").difference(fail_on)
        return fail_on, replace_on

    def _build_supervisor_config(
        self, position: Position, pod: Pod, main_container: Container, *, context: SupervisorContext
    ) -> Config:
        task = position.task
        index = position.index or 0
        if task.name not in self._first_ranks and not self._is_elastic:
            raise Refusal(
                f"task {task.name} is not among the tasks that restart together ({format_names(self._first_ranks)}); "
                f"remove the plugin restart from task {task.name}"
            )
        owner = get_controller_reference(pod.metadata.owner_references)
        adapter = find_adapter(owner.api_version, owner.kind) if owner else None
        name = task.name if self._is_elastic else task.get_address(index)
        fail_on, replace_on = self._resolve_exit_codes(context.failure_policy, main_container.name)
        # The API server rejects a projected token in a pod that has no service account.
        report_url = context.settings.report_url if pod.spec.service_account_name else ""
        return copy.replace(
            self._base_config,
            name=name,
            rank=self._first_ranks.get(task.name, 0) + index,
            peers=self._peer_groups if name == self._base_config.leader else (),
            left_to_finish=task.name in self._left_to_finish,
            termination_log=main_container.termination_message_path or self._base_config.termination_log,
            in_batch_job=adapter is not None and adapter.can_be_terminated,
            fail_on=tuple(sorted(fail_on)),
            replace_on=tuple(sorted(replace_on)),
            report_url=report_url,
            report_token_file=f"{_REPORT_TOKEN_MOUNT.path}/{TOKEN_FILE_NAME}" if report_url else "",
            grace_period=pod.spec.termination_grace_period_seconds,
            shared_memory_directory=context.shared_memory_directory,
            should_replace_failing_pods=context.settings.should_replace_failing_pods and context.is_replaceable,
            can_tolerate_pod_failure=context.failure_policy.can_tolerate_pod_failure,
        )

    def resources(self, pods: TaskPods) -> Iterable[Resource]:
        """Yield the Secret with the supervisor's source. It is never updated, so a job keeps its initial version."""
        yield Secret(self._secret_name, {TOKEN_FILE_NAME: Generated.TOKEN, **_read_supervisor_source()})

    def lifecycle(self) -> Lifecycle:
        return Lifecycle() if self._is_elastic else Lifecycle(needs=frozenset(self._first_ranks))

    @property
    def max_restarts(self) -> int:
        return self.flags.max_restarts

    @property
    def has_fixed_world(self) -> bool:
        return not self._is_elastic

    def get_peer_tasks(self) -> Sequence[Task]:
        return self._tasks

    def get_required_peer_plugin(self) -> str:
        return self.name


def _mount_supervisor(mounts: tuple[Mount, ...], main_container: Container, container: Container) -> ContainerConfig:
    if container is not main_container:
        return ContainerConfig({})
    probe_config = configure_probe_script(container)
    return ContainerConfig(probe_config.env, mounts=mounts + probe_config.mounts)


def _get_default_peer_tasks(job: Job) -> list[Task]:
    """Return the peer tasks, leader first, for a pod without a framework plugin, such as an MPI worker with `ssh`."""
    nonempty_tasks = [task for task in job.tasks if task.size]
    tasks = [task for task in nonempty_tasks if task.has_plugins] or nonempty_tasks
    return sorted(tasks, key=lambda task: task.name not in LEADER_TASK_NAMES)


def _build_peers(task: Task, lifecycle: Lifecycle) -> Peers:
    """Build the supervisor's description of `task`, with the pod count that `lifecycle` requires to succeed."""
    hostname_format = task.fixed_hostname or task.prefix + ("-{0}-{1}" if task.pods_per_job else "-{1}")
    completion_count = lifecycle.ends_with.get(task.name, 0) if lifecycle.ends_with else None
    return Peers(
        pattern=f"{hostname_format}.{task.subdomain}",
        size=task.size,
        ending=completion_count,
        first_ordinal=task.first_ordinal,
        pods_per_job=task.pods_per_job,
    )


def _wrap_command(config: Config, container_name: str, command: CommandLine) -> CommandLine:
    """Return `command` wrapped in the supervisor with `config`. An already wrapped command is unchanged."""
    # Before a reinvocation, another webhook may have prefixed the command, moved it to `args` or quoted it for a shell.
    if _SUPERVISOR_PATTERN.search(" ".join(command.words)):
        return command
    if not command.command:
        raise Refusal(
            f"container {quote(container_name)} has no command, and restart cannot read the image's entrypoint; "
            "set the container's command to the entrypoint"
        )
    config_argument = escape_variable_references(config.to_json())
    return CommandLine((*_SUPERVISOR_COMMAND, config_argument, "--", *command.command), command.args)


@functools.cache
def _read_supervisor_source() -> dict[str, str]:
    files = package_files.files(supervisor).iterdir()
    return {file.name: file.read_text() for file in sorted(files, key=str) if file.name.endswith(".py")}
