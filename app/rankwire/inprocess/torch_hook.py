"""The world check for PyTorch. A process trains if it creates an optimizer, and is checked at the first `step`."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any, Callable

from .bootstrap import print_debug_error
from .reporting import report_first_step, report_training_start
from .settings import HookSettings, read_pod_rank
from .world_check import Mismatch, WorldCheck

# Libraries that connect the pods by other means than one default process group.
_OTHER_TRANSPORTS = ("horovod.torch", "torchft", "hivemind", "torch_xla", "byteps", "bagua")
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
# Set by torchrun and DeepSpeed's launcher. Read at the import of torch, before a script can assign it.
_local_world_size = os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("LOCAL_SIZE") or "1"


def watch_optimizers(module: Any) -> None:
    """Install the check in `module`, which is `torch.optim.optimizer`."""
    check = WorldCheck("pytorch", _find_mismatch)
    torch = sys.modules["torch"]
    start_monitor = _install_monitor(module)
    original_init = module.Optimizer.__init__

    def is_compiling() -> bool:
        # torch.compile traces these functions, and fails on a call that it cannot trace if `fullgraph` is set.
        return bool(getattr(getattr(torch, "compiler", None), "is_compiling", bool)())

    @functools.wraps(original_init)
    def initialize_optimizer(*arguments: Any, **keywords: Any) -> None:
        if not is_compiling():
            report_training_start()
            start_monitor()
        original_init(*arguments, **keywords)

    def check_step(*_: object) -> None:
        if not is_compiling() and check.is_pending:
            check.run_once()
            report_first_step()

    module.Optimizer.__init__ = initialize_optimizer
    module.register_optimizer_step_pre_hook(check_step)


def _install_monitor(optimizer_module: Any) -> Callable[[], object]:
    """Install the supervisor's monitor, if there is one, and return the function that starts it."""
    if "_rankwire_supervisor" in sys.modules:
        try:
            monitor = __import__("_rankwire_supervisor.monitor", fromlist=["*"])
            return monitor.install_monitor(optimizer_module)  # type: ignore[no-any-return]
        except Exception as error:
            print_debug_error("the monitor's installation", error)
    return lambda: None


def _find_mismatch(settings: HookSettings) -> Mismatch | None:
    distributed = sys.modules["torch.distributed"]
    is_initialized = distributed.is_available() and distributed.is_initialized()
    description = _describe_local_world(distributed, settings) if is_initialized else "torch has a world of 1 process"
    if settings.max_pod_count and settings.pod_count == 1 and "TORCHELASTIC_RUN_ID" in os.environ:
        return None  # the rendezvous may have completed with one pod
    if not description or _uses_other_transport():
        return None
    return Mismatch(description, _suggest_fix(settings, is_initialized=is_initialized))


def _describe_local_world(distributed: Any, settings: HookSettings) -> str:
    """Describe the default process group if it cannot span the job's pods, and return "" otherwise.

    This calls no collective, because a peer may run without the hook.
    """
    world_size = distributed.get_world_size()
    description = f"torch has a world of {world_size} process{'' if world_size == 1 else 'es'}"
    if world_size < max(settings.pod_count, 2):
        return description
    if world_size <= int(_local_world_size) or (read_pod_rank() and _has_loopback_store(distributed)):
        return f"{description}, all in this pod"
    return ""


def _has_loopback_store(distributed: Any) -> bool:
    """Return whether the process group met at a loopback address other than the job's own address."""
    store = distributed.distributed_c10d._get_default_store()
    while hasattr(store, "underlying_store"):
        store = store.underlying_store
    leader_address = os.environ.get("PET_MASTER_ADDR", "localhost")
    return getattr(store, "host", "") in _LOOPBACK_HOSTS and leader_address not in _LOOPBACK_HOSTS


def _uses_other_transport() -> bool:
    rpc = sys.modules.get("torch.distributed.rpc")
    has_rpc_agent = getattr(rpc, "_is_current_rpc_agent_set", bool)()
    mpi = sys.modules.get("mpi4py.MPI")  # Lightning imports it whenever it is installed
    has_mpi_peers = mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.Get_size() > 1
    return has_rpc_agent or has_mpi_peers or any(name in sys.modules for name in _OTHER_TRANSPORTS)


def _suggest_fix(settings: HookSettings, *, is_initialized: bool) -> str:
    if single_node_command := os.environ.get("RANKWIRE_SINGLE_NODE"):
        return f"remove {single_node_command}"
    if settings.max_pod_count and "TORCHELASTIC_RUN_ID" not in os.environ:
        return "run the script with torchrun"
    if "lightning.pytorch.cli" in sys.modules or "pytorch_lightning.cli" in sys.modules:
        return f"pass --trainer.num_nodes={settings.pod_count} to LightningCLI"
    if "lightning.pytorch" in sys.modules or "pytorch_lightning" in sys.modules:
        return f"set the Trainer's num_nodes to {settings.pod_count}, or remove it from the script and its config"
    if is_initialized:
        return "remove the script's own node count, world size and address, so that it uses the pod's variables"
    return "call torch.distributed.init_process_group() and wrap the model in DistributedDataParallel"
