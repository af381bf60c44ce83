"""Planning of the memory-backed volume that a pod's containers share at /dev/shm."""

from collections.abc import Sequence

from rankwire.kube.pod import Container, Pod
from rankwire.mutation.containers import INJECTED_CONTAINER_PREFIX, ContainerPlan
from rankwire.plugins.config import CommandLine, Mount

_SHARED_MEMORY_MOUNT = Mount(
    volume="rankwire-shm", object_name="", source={"emptyDir": {"medium": "Memory"}}, path="/dev/shm", read_only=False
)


def plan_shared_memory(pod: Pod, plans: Sequence[ContainerPlan]) -> list[ContainerPlan]:
    """Mount one shared volume in every container of `pod` that has no volume at /dev/shm.

    Append the mount to the container's entry in `plans`, and return new plans for the containers without an entry.
    """
    main_container = next((plan.container for plan in plans if plan.is_main), None)
    if main_container is None or not _can_mount_shared_memory(pod, main_container):
        return []
    plans_by_path = {plan.path: plan for plan in plans}
    new_plans = []
    for field, containers in (("containers", pod.spec.containers), ("initContainers", pod.spec.init_containers)):
        for index, container in enumerate(containers or ()):
            if _find_shared_memory_volume(container) or container.name.startswith(INJECTED_CONTAINER_PREFIX):
                continue
            path = f"/spec/{field}/{index}"
            if path in plans_by_path:
                plans_by_path[path].mounts.append(_SHARED_MEMORY_MOUNT)
            else:
                new_plans.append(_build_mount_only_plan(path, container))
    return new_plans


def find_exclusive_shared_memory(pod: Pod, main_container: Container | None) -> str:
    """Return the mount path of the shared volume if no other running container mounts the volume, or else ""."""
    if main_container is None or not _can_mount_shared_memory(pod, main_container):
        return ""
    native_sidecars = (container for container in pod.spec.init_containers or () if container.restart_policy)
    for container in (*(pod.spec.containers or ()), *native_sidecars):
        if container is not main_container and _has_no_user_volume(container):
            return ""
    return _SHARED_MEMORY_MOUNT.path


def _can_mount_shared_memory(pod: Pod, main_container: Container) -> bool:
    return not pod.spec.host_ipc and _has_no_user_volume(main_container)


def _has_no_user_volume(container: Container) -> bool:
    return _find_shared_memory_volume(container) in (None, _SHARED_MEMORY_MOUNT.volume)


def _find_shared_memory_volume(container: Container) -> str | None:
    """Return the name of the volume that `container` mounts at /dev/shm or /dev, or None."""
    for mount in container.volume_mounts or ():
        if mount.mount_path.rstrip("/") in ("/dev/shm", "/dev"):
            return mount.name
    return None


def _build_mount_only_plan(path: str, container: Container) -> ContainerPlan:
    return ContainerPlan(
        path=path,
        container=container,
        desired_env={},
        leading_env=[],
        inserted_env={},
        mounts=[_SHARED_MEMORY_MOUNT],
        command=CommandLine.from_container(container),
    )
