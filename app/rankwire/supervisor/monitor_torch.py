"""The parts of torch that the monitor reads. Some are private; without them, a rank has no collective counts."""

from __future__ import annotations

import contextlib
import heapq
import os
import sys
from typing import Any, Callable

from .samples import CollectiveCount

_C10D_MODULE = "torch.distributed.distributed_c10d"
_MAX_GROUP_COUNT = 8
# Lower than the priorities of torch's devices, and unlikely to equal that of another package.
_SERIALIZATION_PRIORITY = -23400


def is_compiling() -> bool:
    """Return whether torch.compile is tracing the caller."""
    return bool(getattr(getattr(sys.modules["torch"], "compiler", None), "is_compiling", bool)())


def watch_serialization(serialization: Any, *, on_save: Callable[[], None], on_load: Callable[[], None]) -> None:
    """Call `on_save` and `on_load` for each storage in `torch.save` and `torch.load`."""
    # A callback that returns None leaves the storage to the next package.
    serialization.register_package(_SERIALIZATION_PRIORITY, lambda _: on_save(), lambda *_: on_load())


def watch_process_groups(on_initialization: Callable[[], None]) -> None:
    """Call `on_initialization` whenever `init_process_group` has formed the default group."""
    with contextlib.suppress(ImportError, AttributeError):
        c10d: Any = __import__(_C10D_MODULE, fromlist=["*"])
        original_update = c10d._update_default_pg

        def update_default_group(group: Any) -> None:
            original_update(group)
            if group is not None:
                on_initialization()

        c10d._update_default_pg = update_default_group


def read_rank() -> int:
    """Return this process's rank in the default group or, without one, the rank that its launcher gave it."""
    with contextlib.suppress(Exception):
        return int(sys.modules[_C10D_MODULE].GroupMember.WORLD.rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else 0


def read_world_size() -> int:
    """Return the size of the default group, or 1 without one."""
    with contextlib.suppress(Exception):
        return int(sys.modules[_C10D_MODULE].GroupMember.WORLD.size())
    return 1


def read_collective_counts() -> tuple[CollectiveCount, ...]:
    """Return the counts of this rank's busiest process groups, highest first."""
    counts = []
    with contextlib.suppress(KeyError, AttributeError):
        world = sys.modules[_C10D_MODULE]._world
        for group, ranks in world.pg_group_ranks.copy().items():
            with contextlib.suppress(Exception):  # for example, a backend without sequence numbers
                # Disjoint groups can have the same name.
                name = f"{world.pg_names[group][:40]}/{next(iter(ranks))}"
                counts.append(CollectiveCount(name, int(group._get_sequence_number_for_group())))
    return tuple(heapq.nlargest(_MAX_GROUP_COUNT, counts, key=lambda entry: entry.count))
