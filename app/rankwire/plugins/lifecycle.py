"""The rules that decide when a job succeeds or fails."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Lifecycle:
    """The tasks that determine a job's success and failure, by task name."""

    # The job succeeds when the first N pods of each listed task have succeeded. If empty, all pods must succeed.
    ends_with: Mapping[str, int] = field(default_factory=dict)
    # Tasks whose running pods are terminated when the job succeeds.
    stops: frozenset[str] = frozenset()
    # Tasks that are never terminated by the success of another task.
    left_to_finish: frozenset[str] = frozenset()
    # Tasks whose failure fails the job.
    needs: frozenset[str] = frozenset()

    @classmethod
    def combine(cls, lifecycles: Iterable[Lifecycle]) -> Self:
        """Merge `lifecycles` into one. `left_to_finish` overrides `stops`, and `needs` includes `ends_with`."""
        ends_with: dict[str, int] = {}
        stops = frozenset[str]()
        left_to_finish = frozenset[str]()
        needs = frozenset[str]()
        for lifecycle in lifecycles:
            for task_name, pod_count in lifecycle.ends_with.items():
                ends_with[task_name] = max(pod_count, ends_with.get(task_name, 0))
            stops |= lifecycle.stops
            left_to_finish |= lifecycle.left_to_finish
            needs |= lifecycle.needs
        return cls(
            ends_with=ends_with,
            stops=stops - left_to_finish,
            left_to_finish=left_to_finish,
            needs=needs.union(ends_with),
        )
