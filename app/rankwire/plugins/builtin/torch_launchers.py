"""Launcher handling for the pytorch plugin: flag insertion, validation and warnings."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from rankwire.inprocess.launcher_model import DEEPSPEED_DIRECTORY, World, normalize_option_name
from rankwire.inprocess.launchers import (
    ACCELERATE,
    AXOLOTL,
    COMPOSER,
    DEEPSPEED,
    FABRIC,
    LLAMA_FACTORY,
    SWIFT,
    TORCHRUN,
    TRL,
    TUNE,
)
from rankwire.kube.names import parse_unsigned_int
from rankwire.plugins import (
    Container,
    ContainerConfig,
    Mount,
    Pod,
    PodFile,
    Position,
    Refusal,
    Task,
    TaskPods,
    count_accelerators,
    format_names,
    quote,
)
from rankwire.plugins.builtin.rendezvous import Rendezvous
from rankwire.plugins.builtin.torch_settings import TorchSettings
from rankwire.plugins.containers import find_main_container
from rankwire.plugins.launch.commands import ParsedCommand, parse_command
from rankwire.plugins.launch.invocations import Invocation
from rankwire.plugins.launch.multi_node import (
    DISABLE_LAUNCHER_HINT,
    add_multi_node_flags,
    find_single_node_flag,
    get_launcher_warnings,
    resolve_flag_value,
    validate_count_flag,
    validate_multi_node,
    validate_rank_flag,
)

_FLAG_BASED_LAUNCHERS = (ACCELERATE, COMPOSER, DEEPSPEED, FABRIC, TUNE)
_NON_TORCHRUN_LAUNCHERS = (ACCELERATE, COMPOSER, DEEPSPEED, FABRIC)
_TORCH_LAUNCHERS = (TORCHRUN, *_FLAG_BASED_LAUNCHERS)
# Programs that start one of the launchers above themselves.
_TRAINERS = (AXOLOTL, LLAMA_FACTORY, SWIFT, TRL)
# The variables with which a trainer starts a torchrun that can join an elastic job.
_ELASTIC_TRAINER_VARIABLES = {LLAMA_FACTORY: ("RDZV_ID",), SWIFT: ("NPROC_PER_NODE", "NNODES")}
# The torchrun options for which rankwire sets a PET_ variable.
_PET_OPTIONS = frozenset(
    {"nnodes", "standalone", "node_rank", "master_addr", "master_port", "local_addr", "max_restarts", "nproc_per_node"}
    | {"rdzv_backend", "rdzv_endpoint", "rdzv_id", "rdzv_conf"}
)
_PROCESS_COUNT_OPTIONS = frozenset({"nproc_per_node", "num_processes", "num_gpus", "devices", "nproc"})
# The launchers that multiply their own process count by the pod count, with that count's option. torchrun, which
# Accelerate starts, sums the pods' counts instead.
_UNIFORM_COUNT_OPTIONS = {COMPOSER: "nproc", DEEPSPEED: "num_gpus", FABRIC: "devices"}
_EXPLICIT_LAYOUT_OPTIONS = frozenset({"hostfile", "include", "exclude", "world_size"})
# The host file is stored in an annotation, and a pod's annotations are limited to 256 KiB in total.
_MAX_HOST_FILE_BYTES = 128 * 1024


class TorchLaunchers:
    """Launcher handling that applies to a PyTorch job of any size."""

    def __init__(self, settings: TorchSettings) -> None:
        self._settings = settings

    def configure_container(
        self, config: ContainerConfig, *, position: Position, pod: Pod, container: Container
    ) -> None:
        """Add the flags, variables and mounts that the launchers of `container` require to `config`."""

    def validate_templates(self, pods: TaskPods) -> None:
        """Refuse `pods` if the options of their launchers contradict the job."""
        for container in self._get_main_containers(pods).values():
            parsed = parse_command(container)
            for invocation in parsed.find_invocations(*_TORCH_LAUNCHERS):
                validate_count_flag(container, parsed, invocation, pod_count=self._settings.roles.pods)

    def _get_main_containers(self, pods: TaskPods) -> Mapping[str, Container]:
        """Return the main container of each of `pods` that has a role, by task name."""
        settings = self._settings
        return {
            task.name: container
            for task in settings.roles.tasks
            if task.name in pods and (container := find_main_container(pods[task.name], settings.container_names))
        }

    def _get_agreeing_options(self, container: Container) -> set[tuple[str, str]]:
        """Return the torchrun options, with their values, that are equivalent to the variables of `container`."""
        settings = self._settings
        pod_count = settings.roles.pods
        options = {
            ("nnodes", str(pod_count)),
            ("nnodes", f"{pod_count}:{pod_count}"),
            ("master_addr", settings.leader_address),
            ("master_port", str(settings.port)),
            ("rdzv_backend", "static"),
        }
        if pod_count == 1:
            options |= {("standalone", ""), ("node_rank", "0")}
        return options | self._get_agreeing_process_counts(container)

    def _get_agreeing_process_counts(self, container: Container) -> set[tuple[str, str]]:
        accelerators = count_accelerators(container)
        process_count = self._settings.count_processes(container)
        values = {str(process_count or self._settings.nproc_per_node or accelerators.nproc_per_node)}
        if accelerators.is_present and process_count in (None, accelerators.count):
            values |= {"auto", "gpu"}
        return {("nproc_per_node", value) for value in values}

    def get_warnings(self, pod: Pod, container: Container) -> Iterator[str]:
        """Yield warnings about the command and the process count of `container`."""
        parsed = parse_command(container)
        agreeing_options = self._get_agreeing_options(container)
        for invocation in parsed.find_invocations(TORCHRUN):
            flags = [
                f"--{key}"
                for key, value in invocation.options.items()
                if key in _PET_OPTIONS and "$" not in value and (key, value) not in agreeing_options
            ]
            if flags:
                yield (
                    f"container {quote(container.name)} passes {format_names(flags)} to torchrun, "
                    "which overrides rankwire's PET_ variables; remove the flags unless the override is intended"
                )
        yield from self._get_process_count_warnings(container, parsed)

    def _get_process_count_warnings(self, container: Container, parsed: ParsedCommand) -> Iterator[str]:
        invocations = parsed.find_invocations(*_TORCH_LAUNCHERS)
        accelerators = count_accelerators(container)
        process_count = self._settings.count_processes(container)
        if parsed.runs_python_script and not invocations and accelerators.count > 1 and process_count != 1:
            yield (
                f"container {quote(container.name)} has {accelerators.count} accelerators but runs plain python, "
                "which is one process unless the script spawns more, as Lightning does; run the script with torchrun, "
                "or set the pytorch flag --launcher=none"
            )
        has_count_option = any(_PROCESS_COUNT_OPTIONS & invocation.options.keys() for invocation in invocations)
        if process_count or has_count_option or (accelerators.is_exact and not accelerators.is_present):
            return
        requires_count = parsed.find_invocations(*_NON_TORCHRUN_LAUNCHERS) or parsed.runs_python_script
        can_detect_count = accelerators.is_certain and (accelerators.is_detectable or self._settings.has_nproc_flag)
        if requires_count or not can_detect_count:
            yield (
                f"container {quote(container.name)} requests devices that rankwire cannot count, so the process count "
                "may be incorrect; set the pytorch flag --nproc-per-node=NUMBER"
            )


class FixedLaunchers(TorchLaunchers):
    """Launcher handling for a fixed-size job of several pods."""

    def configure_container(
        self, config: ContainerConfig, *, position: Position, pod: Pod, container: Container
    ) -> None:
        parsed = parse_command(container)
        if parsed.is_bare(TORCHRUN) or not (invocations := parsed.find_invocations(*_TORCH_LAUNCHERS)):
            return
        settings = self._settings
        rank = settings.roles.get_rank(position.task, position.index or 0)
        if settings.is_main_container(pod, container):
            training_invocations = invocations + parsed.find_invocations(*_TRAINERS)
            validate_multi_node(container, parsed, training_invocations)
            if position.task.size > 1:
                validate_rank_flag(container, parsed, training_invocations, rank=rank)
        invocations = [invocation for invocation in invocations if not _should_skip_flags(invocation, container)]
        if not invocations:
            return
        world = World(
            pod_count=settings.roles.pods,
            rank=rank,
            address=resolve_flag_value(container, settings.leader_address, "MASTER_ADDR", "PET_MASTER_ADDR"),
            port=resolve_flag_value(container, str(settings.port), "MASTER_PORT", "PET_MASTER_PORT"),
            process_count=settings.count_processes(container),
            can_have_devices="ACCELERATE_USE_CPU" not in config.env,
        )
        config.command = add_multi_node_flags(parsed, invocations, world)
        for invocation in invocations:
            if invocation.launcher is TUNE:
                config.env["PET_RDZV_ENDPOINT"] = f"{settings.leader_address}:{settings.port}"
            elif invocation.launcher is ACCELERATE and world.can_have_devices:
                # With one device, or a config file for one, accelerate runs plain Python, which needs this to join.
                config.env["LOCAL_RANK"] = "0"
            elif invocation.launcher is DEEPSPEED and "hostfile" not in invocation.options:
                slot_count = max(world.process_count or 1, parse_unsigned_int(invocation.options.get("num_gpus")) or 1)
                config.mounts = (_build_deepspeed_mount(tuple(settings.roles.tasks), slot_count),)

    def validate_templates(self, pods: TaskPods) -> None:
        super().validate_templates(pods)
        for container in self._get_main_containers(pods).values():
            for invocation in parse_command(container).find_invocations(ACCELERATE):
                if not _should_skip_flags(invocation, container):
                    process_count = self._settings.count_processes(container) or 1
                    self._validate_total_process_count(container, invocation, process_count)

    def _validate_total_process_count(self, container: Container, invocation: Invocation, process_count: int) -> None:
        """Refuse a --num_processes that was written for one pod: Accelerate divides it by the added --num_machines."""
        options = invocation.options
        total_count = parse_unsigned_int(options.get("num_processes"))
        if total_count is None or "num_machines" in options:
            return
        pod_count = self._settings.roles.pods
        expected_count = pod_count * process_count
        if total_count % pod_count or (total_count < expected_count and "gpu_ids" not in options):
            raise Refusal(
                f"container {quote(container.name)} passes --num_processes={total_count} to accelerate launch, which "
                f"divides it among the job's {pod_count} pods, but each pod runs {process_count}; remove the flag or "
                f"set --num_processes={expected_count} or, {DISABLE_LAUNCHER_HINT}"
            )

    def get_warnings(self, pod: Pod, container: Container) -> Iterator[str]:
        yield from super().get_warnings(pod, container)
        yield from get_launcher_warnings(container, parse_command(container), _FLAG_BASED_LAUNCHERS)


def get_uniform_process_count(settings: TorchSettings, container: Container) -> tuple[str, int] | None:
    """Return the first launcher in `container` that assumes its process count for every pod, and that count."""
    for invocation in parse_command(container).find_invocations(*_UNIFORM_COUNT_OPTIONS):
        options = invocation.options
        if _should_skip_flags(invocation, container) or not _EXPLICIT_LAYOUT_OPTIONS.isdisjoint(options):
            continue
        value = options.get(_UNIFORM_COUNT_OPTIONS[invocation.launcher])
        if process_count := settings.count_processes(container) if value is None else parse_unsigned_int(value):
            return invocation.launcher.name, process_count
    return None


def _should_skip_flags(invocation: Invocation, container: Container) -> bool:
    """Return whether `invocation` reads PET_ variables, is single-node, or has its own multi-node configuration."""
    launcher = invocation.launcher
    if launcher is TORCHRUN or find_single_node_flag(invocation) or launcher.has_custom_topology(invocation.options):
        return True
    if launcher is not DEEPSPEED or "no_ssh" in invocation.options:
        return False
    if any("/job/hostfile" in word for word in (*(container.command or ()), *(container.args or ()))):
        return True  # the script may write DeepSpeed's default host file, which the hook detects at run time
    return any(mount.mount_path.rstrip("/") in ("/job", "/job/hostfile") for mount in container.volume_mounts or ())


@lru_cache(8)
def _build_deepspeed_mount(tasks: Sequence[Task], slot_count: int) -> Mount:
    estimated_bytes = sum(task.size * (len(task.get_hostname(task.size - 1)) + 13) for task in tasks)
    if estimated_bytes > _MAX_HOST_FILE_BYTES:
        raise Refusal(
            f"DeepSpeed's host file for {sum(task.size for task in tasks):,} pods would be about {estimated_bytes:,} "
            f"bytes, over the limit of {_MAX_HOST_FILE_BYTES:,}; run the script with torchrun instead"
        )
    text = "".join(f"{task.get_hostname(index)} slots={slot_count}\n" for task in tasks for index in range(task.size))
    return Mount(
        volume=f"rankwire-deepspeed-{slot_count}",
        object_name="",
        source=PodFile("hostfile", text),
        path=DEEPSPEED_DIRECTORY,
    )


class ElasticLaunchers(TorchLaunchers):
    """Launcher handling for an elastic job, whose pods connect only through torchrun's rendezvous."""

    def __init__(self, settings: TorchSettings, rendezvous: Rendezvous) -> None:
        super().__init__(settings)
        self._rendezvous = rendezvous

    def configure_container(
        self, config: ContainerConfig, *, position: Position, pod: Pod, container: Container
    ) -> None:
        parsed = parse_command(container)
        if parsed.is_bare(TORCHRUN):
            return
        if self._settings.is_main_container(pod, container):
            if (program := self._find_non_elastic_program(container, parsed)) and not parsed.runs_unknown_program:
                raise Refusal(_format_non_elastic_message(container, program))
            if invocations := parsed.find_invocations(*_TORCH_LAUNCHERS, *_TRAINERS):
                validate_multi_node(container, parsed, invocations)
        tune_invocations = parsed.find_invocations(TUNE)
        positions = [invocation.flags_position for invocation in tune_invocations if "nnodes" not in invocation.options]
        if positions:
            flags = [f"--nnodes={self._rendezvous.min_replicas}:{self._rendezvous.max_replicas}"]
            config.command = parsed.insert_words((flags_position, flags) for flags_position in positions)

    def validate_templates(self, pods: TaskPods) -> None:
        """Accept any node count, because the job may be scaled."""

    def _get_agreeing_options(self, container: Container) -> set[tuple[str, str]]:
        return self._rendezvous.get_torchrun_options() | self._get_agreeing_process_counts(container)

    def _find_non_elastic_program(self, container: Container, parsed: ParsedCommand) -> str:
        """Return the name of the training program if nothing in `parsed` joins the rendezvous, and "" otherwise."""
        invocations = parsed.find_invocations(*_TORCH_LAUNCHERS, *_TRAINERS)
        has_rendezvous = any(_has_rendezvous(invocation, container) for invocation in invocations)
        if self._rendezvous.is_joined_by_script or parsed.mentioned_launchers or has_rendezvous:
            return ""
        if invocations:
            return invocations[0].launcher.name
        return "plain python" if parsed.runs_python_script else ""

    def get_warnings(self, pod: Pod, container: Container) -> Iterator[str]:
        yield from super().get_warnings(pod, container)
        parsed = parse_command(container)
        unclear_names = [
            launcher.name for launcher in parsed.mentioned_launchers if launcher in _NON_TORCHRUN_LAUNCHERS
        ]
        program = self._find_non_elastic_program(container, parsed) or format_names(unclear_names)
        if program and self._settings.is_main_container(pod, container):
            yield _format_non_elastic_message(container, program)


def _format_non_elastic_message(container: Container, program: str) -> str:
    return (
        f"container {quote(container.name)} runs {program}, which does not join an elastic job's rendezvous, "
        f"so each pod would train independently; run the script with torchrun, or remove rankwire.io/elastic or, "
        f"{DISABLE_LAUNCHER_HINT}"
    )


def _has_rendezvous(invocation: Invocation, container: Container) -> bool:
    if variables := _ELASTIC_TRAINER_VARIABLES.get(invocation.launcher):
        texts = [f"{entry.name}=" for entry in container.env or ()] + (container.command or []) + (container.args or [])
        return any(f"{variable}=" in text for variable in variables for text in texts)
    if invocation.launcher is AXOLOTL:
        return invocation.options.get("launcher") == "torchrun"
    return (
        invocation.launcher in (TORCHRUN, TUNE)
        or "rdzv_backend" in invocation.options
        or normalize_option_name(invocation.launcher.address_flag) in invocation.options
    )
