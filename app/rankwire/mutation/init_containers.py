"""Planning of the init containers that plugins inject."""

from collections.abc import Sequence

from rankwire.kube.pod import Container, Pod, VolumeMount
from rankwire.mutation.containers import ContainerPlan
from rankwire.mutation.variables import PluginConfigs
from rankwire.mutation.volumes import build_volume_mounts
from rankwire.plugins.config import Mount, escape_variable_references


def plan_init_containers(pod: Pod, plans: Sequence[ContainerPlan], configs: PluginConfigs) -> list[Container]:
    """Build the init containers in `configs` that `pod` lacks, with the main container's image and plugin mounts."""
    requested_containers = [config.init_container for _, config in configs if config.init_container]
    if not requested_containers:
        return []
    main_plan = next((plan for plan in plans if plan.is_main), None)
    if main_plan is None:
        return []
    main_container = main_plan.container
    existing_names = {container.name for container in pod.spec.init_containers or ()}
    plugin_mounts = [*config.mounts for _, config in configs]
    existing_mounts = [
        volume_mount
        for volume_mount in main_container.volume_mounts or ()
        if any(_is_at_or_under(volume_mount, plugin_mount) for plugin_mount in plugin_mounts)
    ]
    return [
        Container(
            name=requested.name,
            image=main_container.image,
            image_pull_policy=main_container.image_pull_policy,
            command=[escape_variable_references(word) for word in requested.command],
            volume_mounts=existing_mounts + build_volume_mounts(main_plan.mounts),
            # Equal resources satisfy quotas, preserve the QoS class and do not increase the pod's effective request.
            resources=main_container.resources,
            security_context=main_container.security_context,
        )
        for requested in requested_containers
        if requested.name not in existing_names
    ]


def _is_at_or_under(volume_mount: VolumeMount, plugin_mount: Mount) -> bool:
    return f"{volume_mount.mount_path.rstrip('/')}/".startswith(f"{plugin_mount.path}/")
