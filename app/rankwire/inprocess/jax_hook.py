"""The world check for JAX, at the first gradient, and a prompt exit after a failure."""

from __future__ import annotations

import atexit
import functools
import logging
import sys
from typing import Any, Callable

from .exit_code import exit_immediately, get_exit_code
from .settings import HookSettings
from .world_check import Mismatch, WorldCheck


def watch_gradients(jax: Any) -> None:
    """Install the exit handler and the check in the module `jax`."""
    atexit.register(_skip_barrier_after_failure)  # runs before JAX's handler, which the import has registered
    check = WorldCheck("jax", _find_mismatch)
    jax.grad = _wrap_transformation(jax.grad, check)
    jax.value_and_grad = _wrap_transformation(jax.value_and_grad, check)


def _wrap_transformation(transformation: Callable[..., Any], check: WorldCheck) -> Callable[..., Any]:
    """Check the world when a gradient is evaluated or traced. A decorator may create it before `initialize`."""

    @functools.wraps(transformation)
    def transform(*arguments: Any, **keywords: Any) -> Any:
        gradient = transformation(*arguments, **keywords)
        if not check.is_pending:
            return gradient

        @functools.wraps(gradient)
        def evaluate(*arguments: Any, **keywords: Any) -> Any:
            result = gradient(*arguments, **keywords)
            if check.is_pending:
                _check_with_backend(check)
            return result

        return evaluate

    return transform


def _check_with_backend(check: WorldCheck) -> None:
    """Run `check` once JAX has a backend. Creating one earlier would prevent a later `initialize`."""
    bridge: Any = sys.modules.get("jax._src.xla_bridge")
    if getattr(bridge, "_backends", None):
        check.run_once()
    elif original_get_backends := getattr(bridge, "backends", None):  # `jit` traces before it creates a backend

        def get_backends() -> Any:
            bridge.backends = original_get_backends
            backends = original_get_backends()
            check.run_once()
            return backends

        bridge.backends = get_backends


def _find_mismatch(settings: HookSettings) -> Mismatch | None:
    # `jax.process_count` raises RecursionError if it is called during the creation of the backend.
    backends = sys.modules["jax._src.xla_bridge"]._backends.values()
    process_count = 1 + max(device.process_index for backend in backends for device in backend.devices())
    if process_count >= settings.pod_count or "mpi4jax" in sys.modules:
        return None
    return Mismatch(
        f"jax.process_count() is {process_count}",
        'start the script with jax.distributed.initialize(num_processes=int(os.environ["JAX_NUM_PROCESSES"]), '
        'process_id=int(os.environ["JAX_PROCESS_ID"]))',
    )


def _skip_barrier_after_failure() -> None:
    """Replace JAX's `shutdown`, which waits up to five minutes for peers that are blocked on this process."""
    exit_code = get_exit_code()
    state: Any = getattr(sys.modules.get("jax._src.distributed"), "global_state", None)

    def shut_down() -> None:
        try:
            logging.shutdown()
        finally:
            exit_immediately(exit_code)

    if exit_code and getattr(state, "client", None):
        state.shutdown = shut_down
