"""The wait of a Ray driver for the job's nodes, at the end of `ray.init()`."""

from __future__ import annotations

import functools
import os
import sys
import time
import traceback
from typing import Any

from .settings import read_settings

TIMEOUT_VARIABLE = "RANKWIRE_RAY_WAIT_TIMEOUT"
_POLL_INTERVAL_SECONDS = 0.5
# These connect as drivers, but must respond while nodes are missing.
_SYSTEM_PACKAGES = ("ray.dashboard.", "ray.scripts.", "ray.autoscaler.", "ray.util.client.")
# Set in the cluster's key-value store once all nodes have joined, because the job may be scaled down afterwards.
_JOINED_KEY = b"rankwire:nodes-joined"


def watch_drivers(module: Any) -> None:
    """Install the wait in `module`, which is `ray._private.worker`."""
    node_count = read_settings("ray").pod_count
    timeout_seconds = int(os.environ[TIMEOUT_VARIABLE])
    module._post_init_hooks.append(functools.partial(_wait_for_nodes, module, node_count, timeout_seconds))


def _is_user_driver(module: Any) -> bool:
    """Return whether user code has connected this process to an existing cluster, rather than started its own."""
    module_names = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe()))
    return not module.global_worker.node.head and not any(name.startswith(_SYSTEM_PACKAGES) for name in module_names)


def _wait_for_nodes(module: Any, node_count: int, timeout_seconds: int) -> None:
    """Block until `node_count` nodes are alive. Raise `TimeoutError` after `timeout_seconds`."""
    try:
        store = sys.modules["ray.experimental.internal_kv"]
        if not _is_user_driver(module) or store._internal_kv_get(_JOINED_KEY):
            return
    except (AttributeError, KeyError):  # a Ray version with other internals
        return
    deadline = time.monotonic() + timeout_seconds
    reported_count = None
    while (alive_count := sum(node["Alive"] for node in sys.modules["ray"].nodes())) < node_count:
        if time.monotonic() >= deadline:
            raise TimeoutError(
                f"rankwire: {alive_count} of {node_count} Ray nodes joined within {timeout_seconds} s; "
                "check the worker pods, or set the ray flag --waitTimeout or --minNodes"
            )
        if alive_count != reported_count:
            sys.stderr.write(f"rankwire: ray.init() waits for {node_count} nodes; {alive_count} joined\n")
            reported_count = alive_count
        time.sleep(_POLL_INTERVAL_SECONDS)
    store._internal_kv_put(_JOINED_KEY, b"1")
