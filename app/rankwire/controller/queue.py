"""A work queue in which no namespace can starve another."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from rankwire.controller.job_key import JobKey

_MAX_WORKERS = 32
_MAX_WORKERS_PER_NAMESPACE = 4
# Background work, such as the resync of all jobs after startup, must leave workers free for watch events.
_MAX_BACKGROUND_WORKERS = 2


class _Timer(NamedTuple):
    # Stored separately, because the handle that uvloop returns for a delay under 1 ms has no `when` method.
    deadline: float
    handle: asyncio.Handle


class _WorkItem(NamedTuple):
    key: JobKey
    is_background: bool


class WorkQueue:
    """A queue of job keys for `handler`. A key is queued at most once and never processed concurrently with itself."""

    def __init__(self, handler: Callable[[JobKey], Awaitable[None]]) -> None:
        self._handler = handler
        # Maps `is_background`, then namespace, to an ordered set of keys. Namespaces are served round-robin.
        self._ready: dict[bool, OrderedDict[str, OrderedDict[JobKey, None]]] = {
            False: OrderedDict(),
            True: OrderedDict(),
        }
        self._timers: dict[JobKey, _Timer] = {}
        # Maps every key that is being processed to `is_background`.
        self._active: dict[JobKey, bool] = {}
        # Active keys that were added again, and are requeued when their handler returns.
        self._dirty: set[JobKey] = set()
        self._worker_count_by_namespace: Counter[str] = Counter()
        self._state_changed = asyncio.Event()

    def add(self, key: JobKey, delay: float = 0, *, background: bool = False) -> None:
        """Schedule `key` after `delay` seconds. The earliest deadline applies, but `background` never moves a timer."""
        if key in self._dirty or key in self._ready[False].get(key.namespace, ()):
            return
        loop = asyncio.get_running_loop()
        deadline = loop.time() + delay
        if timer := self._timers.get(key):
            if background or timer.deadline <= deadline:
                return
            self._timers.pop(key).handle.cancel()
        if delay > 0:
            self._timers[key] = _Timer(deadline, loop.call_later(delay, self._mark_ready, key, background))
        else:
            self._mark_ready(key, background)

    async def run(self) -> None:
        """Dispatch ready keys to `handler` until cancelled."""
        async with asyncio.TaskGroup() as workers:
            while True:
                await self._state_changed.wait()
                self._state_changed.clear()
                while item := self._select_next_item():
                    self._remove_ready_key(item.key, is_background=item.is_background)
                    self._active[item.key] = item.is_background
                    self._worker_count_by_namespace[item.key.namespace] += 1
                    workers.create_task(self._process_key(item.key))

    def _mark_ready(self, key: JobKey, is_background: bool) -> None:
        self._timers.pop(key, None)
        if key in self._active:
            self._dirty.add(key)
            return
        self._remove_ready_key(key, is_background=True)
        self._ready[is_background].setdefault(key.namespace, OrderedDict())[key] = None
        self._state_changed.set()

    def _remove_ready_key(self, key: JobKey, *, is_background: bool) -> None:
        keys = self._ready[is_background].get(key.namespace)
        if keys is not None:
            keys.pop(key, None)
            if not keys:
                del self._ready[is_background][key.namespace]

    def _select_next_item(self) -> _WorkItem | None:
        if len(self._active) >= _MAX_WORKERS:
            return None
        for is_background, keys_by_namespace in self._ready.items():
            if is_background and sum(self._active.values()) >= _MAX_BACKGROUND_WORKERS:
                break
            for namespace, keys in keys_by_namespace.items():
                if self._worker_count_by_namespace[namespace] < _MAX_WORKERS_PER_NAMESPACE:
                    keys_by_namespace.move_to_end(namespace)
                    return _WorkItem(next(iter(keys)), is_background)
        return None

    async def _process_key(self, key: JobKey) -> None:
        await self._handler(key)
        del self._active[key]
        # Subtracting a Counter also removes entries that reach zero.
        self._worker_count_by_namespace -= Counter([key.namespace])
        if key in self._dirty:
            self._dirty.remove(key)
            self._mark_ready(key, is_background=False)
        self._state_changed.set()
