"""The per-job settings that the pytorch plugin shares with its launcher handlers."""

from dataclasses import dataclass

from rankwire.kube.names import parse_unsigned_int
from rankwire.plugins import Container, Pod, Roles, count_accelerators
from rankwire.plugins.containers import find_main_container

_PROCESS_COUNT_VARIABLES = ("PET_NPROC_PER_NODE", "NPROC_PER_NODE")


@dataclass(frozen=True, slots=True)
class TorchSettings:
    """The settings of one PyTorch job.

    Launcher handlers hold these instead of the plugin. With a reference cycle, a job evicted from the cache would stay
    in memory until a full garbage collection.
    """

    roles: Roles
    leader_address: str
    port: int
    nproc_per_node: str | None  # from the elastic policy, or else from --nproc-per-node
    has_nproc_flag: bool
    container_names: frozenset[str] | None  # from rankwire.io/containers

    def is_main_container(self, pod: Pod, container: Container) -> bool:
        return container is find_main_container(pod, self.container_names)

    def count_processes(self, container: Container) -> int | None:
        """Return the number of processes to launch in `container`, or None if it is known only at run time."""
        accelerators = count_accelerators(container)
        requested = self.nproc_per_node
        for entry in container.env or ():
            if entry.name in _PROCESS_COUNT_VARIABLES and entry.literal != (requested or accelerators.nproc_per_node):
                requested = entry.literal or "auto"
        if requested and requested.isdigit():
            return parse_unsigned_int(requested)
        if not accelerators.is_exact:
            return None
        return accelerators.count or (None if requested else 1)
