"""Multi-node flags for a launcher that admission could not see. Flags that the launcher already has are not added."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import IO, Any

from .launcher_model import Launcher, Options, World
from .launchers import ACCELERATE, COMPOSER, DEEPSPEED, FABRIC, LAUNCHERS_BY_SPELLING, TORCHRUN, TUNE
from .settings import HookSettings, read_pod_rank, read_settings
from .world_check import Mismatch, fail_world_check, is_check_enabled

HOOKED_LAUNCHERS = (TORCHRUN, ACCELERATE, COMPOSER, DEEPSPEED, FABRIC, TUNE)
_MAX_SUBCOMMAND_WORDS = 2
_open_files: list[IO[bytes]] = []


def configure_launcher(program_name: str) -> None:
    """Add the missing flags to `sys.argv` if this process, which runs `program_name`, is a launcher."""
    for word_count in reversed(range(min(_MAX_SUBCOMMAND_WORDS + 1, len(sys.argv)))):
        flags_index = 1 + word_count
        launcher = LAUNCHERS_BY_SPELLING.get(" ".join([program_name, *sys.argv[1:flags_index]]))
        if launcher in HOOKED_LAUNCHERS:
            sys.argv[flags_index:flags_index] = _prepare_launch(launcher, sys.argv[flags_index:])
            return


def watch_accelerate_parser(module: Any) -> None:
    """Add the flags for a tool, such as TRL, that calls `accelerate.commands.launch` in its own process."""
    original_create_parser = module.launch_command_parser

    @functools.wraps(original_create_parser)
    def create_parser(*arguments: Any, **keywords: Any) -> Any:
        parser = original_create_parser(*arguments, **keywords)
        original_parse_args = parser.parse_args

        def parse_args(args: Any = None, namespace: Any = None) -> Any:
            if args is not None:
                with contextlib.suppress(Exception):
                    args = [*_prepare_launch(ACCELERATE, list(args)), *args]
            return original_parse_args(args, namespace)

        parser.parse_args = parse_args
        return parser

    module.launch_command_parser = create_parser


def _prepare_launch(launcher: Launcher, arguments: list[str]) -> list[str]:
    """Set the variables that `launcher` needs, and return the flags to insert before `arguments`."""
    settings = read_settings("pytorch")
    options = launcher.parse_options(arguments)
    # A launcher that one of the job's workers starts is that worker's own step.
    if not settings.adds_flags or "TORCHELASTIC_RUN_ID" in os.environ:
        return []
    if single_node_flag := launcher.find_single_node_flag(options):
        _prepare_single_node(launcher, options, single_node_flag, settings)
        return []
    if launcher is TORCHRUN:
        _assign_rendezvous_host(options)
    if settings.max_pod_count:
        needs_range = launcher is TUNE and "nnodes" not in options
        return [f"--nnodes={settings.pod_count}:{settings.max_pod_count}"] if needs_range else []
    if launcher is TORCHRUN or launcher.has_custom_topology(options):
        return []
    world = World(
        pod_count=settings.pod_count,
        rank=read_pod_rank(),
        address=os.environ["PET_MASTER_ADDR"],
        port=os.environ["PET_MASTER_PORT"],
        process_count=settings.process_count or None,
        can_have_devices=settings.can_have_devices,
    )
    if launcher is ACCELERATE and world.can_have_devices:
        os.environ.setdefault("LOCAL_RANK", "0")  # with one device, accelerate runs plain Python
    elif launcher is DEEPSPEED and "hostfile" not in options:
        if not os.path.exists("/job/hostfile"):
            world = world._replace(deepspeed_host_file=_create_host_file(world, options))
        elif "no_ssh" in options:
            world = world._replace(deepspeed_host_file="/job/hostfile")
        else:
            return []
    return launcher.build_missing_flags(world, options)


def _assign_rendezvous_host(options: Options) -> None:
    """Name the host of a c10d rendezvous. torch infers it from one DNS lookup, which fails for a new pod."""
    endpoint = options.get("rdzv_endpoint") or os.environ.get("PET_RDZV_ENDPOINT", "")
    if (options.get("rdzv_backend") or os.environ.get("PET_RDZV_BACKEND")) == "c10d" and "." in endpoint:
        is_host = endpoint.partition(".")[0] == os.uname().nodename.partition(".")[0]
        os.environ.setdefault("PET_RDZV_CONF", "read_timeout=600" + (",is_host=1" if is_host else ""))


def _prepare_single_node(launcher: Launcher, options: Options, flag: str, settings: HookSettings) -> None:
    """Keep a step in its pod: torchrun would otherwise take the job's size and rank from the PET_ variables."""
    usage = f"{flag} from the arguments of {launcher.name}"
    node_count = options.get("nnodes") or os.environ.get("PET_NNODES", "1")
    if flag == "--standalone" and node_count.partition(":")[0] != "1" and is_check_enabled(settings):
        description = f"{launcher.name} --standalone starts a rendezvous of 1 pod"
        fail_world_check("pytorch", settings, Mismatch(description, f"remove {usage}"))
    for name in [name for name in os.environ if name.startswith("PET_RDZV_")]:
        del os.environ[name]
    os.environ.update(PET_NNODES="1", PET_NODE_RANK="0", PET_MASTER_ADDR="127.0.0.1", RANKWIRE_SINGLE_NODE=usage)


def _create_host_file(world: World, options: Options) -> str:
    """Create an unlinked host file, and return its path. With --no_ssh, DeepSpeed does not resolve the names."""
    import tempfile

    slot_count = max(world.process_count or 1, int(options.get("num_gpus", 1)))
    # /dev/shm is writable even if the root file system is not.
    file = tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)  # noqa: SIM115
    _open_files.append(file)
    file.write("".join(f"pod-{rank} slots={slot_count}\n" for rank in range(world.pod_count)).encode())
    file.flush()
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"
