"""Pod warnings that several plugins share."""

from collections.abc import Iterator, Mapping, Sequence

from rankwire.kube.pod import Container, Pod
from rankwire.plugins.accelerators import count_accelerators
from rankwire.plugins.roles import Roles
from rankwire.refusal import format_names, quote


def get_shared_rank_warnings(plugin_name: str, containers: Sequence[Container]) -> Iterator[str]:
    """Yield a warning if more than one of `containers` has accelerators, because all would share one rank."""
    names = [container.name for container in containers if count_accelerators(container).is_present]
    if len(names) > 1:
        yield (
            f"containers {format_names(names)} all have accelerators, but {plugin_name} assigns one rank per pod; "
            "run one worker per pod, or name the training container in rankwire.io/containers"
        )


def get_leader_accelerator_warnings(
    plugin_name: str, roles: Roles, main_containers: Mapping[str, Container]
) -> Iterator[str]:
    """Yield a warning if only workers have accelerators, which suggests that the master is a router or a driver.

    `main_containers` is keyed by task name.
    """
    has_accelerators = {name: count_accelerators(container).is_present for name, container in main_containers.items()}
    master_names = [task.name for task in roles.members["master"]]
    has_accelerated_worker = any(has_accelerators.get(task.name) for task in roles.members["worker"])
    if has_accelerated_worker and master_names and all(has_accelerators.get(name) is False for name in master_names):
        yield (
            f"task {format_names(master_names)} has no accelerators, but {plugin_name} assigns rank 0 to that task "
            f"and the workers wait for rank 0; to exclude the task, remove {plugin_name} from its pods and set the "
            f"workers' {plugin_name} flag --master="
        )


def get_host_network_warnings(pod: Pod, main_container: Container | None) -> Iterator[str]:
    """Yield a warning if `pod` uses the host network and `main_container` selects no interface for Gloo or NCCL."""
    if not pod.spec.host_network or not main_container:
        return
    if not any(entry.name.endswith("_SOCKET_IFNAME") for entry in main_container.env or ()):
        yield (
            "spec.hostNetwork is true, so Gloo may select the loopback interface and NCCL an unreachable one; set "
            f"GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME in container {quote(main_container.name)} to the nodes' "
            "network interface"
        )
