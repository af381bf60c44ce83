"""Planning of the plugins' volumes and volume mounts."""

from collections.abc import Sequence

from rankwire.kube.pod import Container, Json, Pod, PodSpec, VolumeMount
from rankwire.plugins.config import Mount, PodFile, SecretVolume
from rankwire.workloads.registry import find_pod_owner


def is_object_mounted(spec: PodSpec, object_name: str) -> bool:
    """Return whether the pod's controller already mounts `object_name`. Volcano names the volume after the object."""
    return any(volume.name == object_name for volume in spec.volumes or ())


def find_missing_mounts(spec: PodSpec, container: Container, mounts: Sequence[Mount]) -> list[Mount]:
    """Return the `mounts` whose path is unused in `container` and whose object `spec` does not already mount."""
    used_paths = {volume_mount.mount_path.rstrip("/") for volume_mount in container.volume_mounts or ()}
    unique_mounts = {mount.path: mount for mount in mounts}.values()  # several plugins may request the hook's mount
    return [
        mount
        for mount in unique_mounts
        if mount.path not in used_paths and not is_object_mounted(spec, mount.object_name)
    ]


def build_volume_mounts(mounts: Sequence[Mount]) -> list[VolumeMount]:
    """Convert `mounts` to entries of a container's `volumeMounts`."""
    return [
        VolumeMount(name=mount.volume, mount_path=mount.path, sub_path=mount.sub_path, read_only=mount.read_only)
        for mount in mounts
    ]


def build_file_annotations(mounts: Sequence[Mount]) -> dict[str, str]:
    """Build the annotations that store the content of each `PodFile` in `mounts`."""
    return {_build_annotation_key(mount): mount.source.text for mount in mounts if isinstance(mount.source, PodFile)}


def _build_annotation_key(mount: Mount) -> str:
    return f"files.rankwire.io/{mount.volume.removeprefix('rankwire-')}"


def plan_volumes(pod: Pod, mounts: Sequence[Mount]) -> list[Json]:
    """Build the volumes that `mounts` refer to and `pod` lacks."""
    if not mounts:
        return []
    existing_names = {volume.name for volume in pod.spec.volumes or ()}
    mounts_by_missing_volume = {mount.volume: mount for mount in mounts if mount.volume not in existing_names}
    return [{"name": name, **_build_volume_source(pod, mount)} for name, mount in mounts_by_missing_volume.items()]


def build_owner_key(uid: str) -> str:
    """Build the ConfigMap key that allows pods of the owner `uid` to mount the Secret that the ConfigMap owns."""
    return f"owner.{uid}"


def _build_volume_source(pod: Pod, mount: Mount) -> Json:
    if isinstance(mount.source, PodFile):
        field_ref = {"apiVersion": "v1", "fieldPath": f"metadata.annotations['{_build_annotation_key(mount)}']"}
        paths = (mount.source.name, *mount.source.copies)
        return {"downwardAPI": {"items": [{"path": path, "fieldRef": field_ref} for path in paths]}}
    if isinstance(mount.source, SecretVolume):
        return _build_projected_source(pod, mount.object_name, mount.source)
    return mount.source


def _build_projected_source(pod: Pod, object_name: str, secret_volume: SecretVolume) -> Json:
    """Project the ConfigMap and the Secret named `object_name` into one volume.

    The Secret of an earlier run may still exist. The volume therefore also requires the key of the owner of `pod`,
    and the kubelet does not start the pod until the controller has written that key.
    """
    config_map_items = list(secret_volume.public_items)
    owner = find_pod_owner(pod.metadata)
    if owner and owner.uid:
        config_map_items.append({"key": build_owner_key(owner.uid), "path": ".owner"})
    sources = [
        {kind: {"name": object_name, **({"items": items} if items else {})}}
        for kind, items in (("configMap", config_map_items), ("secret", list(secret_volume.items)))
    ]
    return {"projected": {"sources": sources, "defaultMode": 0o644}}
