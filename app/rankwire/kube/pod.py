"""The pod fields that admission reads."""

from typing import Any

from msgspec import Struct, field

from rankwire.kube.kinds import Kind, get_api_group

Json = dict[str, Any]


class KubeStruct(Struct, rename="camel", omit_defaults=True, gc=False):
    """The base class of Kubernetes JSON types. Instances have no reference cycles, so GC tracking is disabled."""


class OwnerReference(Struct, rename="camel", omit_defaults=True, gc=False, frozen=True):
    """An entry of `metadata.ownerReferences`."""

    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool | None = None

    def is_kind(self, kind: Kind) -> bool:
        """Return whether the owner is of `kind`. The API group is compared too, because Volcano also defines `Job`."""
        return self.kind == kind.name and get_api_group(self.api_version) == get_api_group(kind.api_version)


def get_controller_reference(references: list[OwnerReference] | None) -> OwnerReference | None:
    """Return the entry of `references` that has `controller: true`, or None."""
    for reference in references or ():
        if reference.controller:
            return reference
    return None


class Metadata(KubeStruct):
    """An object's `metadata`."""

    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    owner_references: list[OwnerReference] | None = None
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None

    def get_label_or_annotation(self, key: str) -> str | None:
        """Return the annotation `key`, or else the label `key`. Controllers set either, depending on their version."""
        if self.annotations and key in self.annotations:
            return self.annotations[key]
        return self.labels.get(key) if self.labels else None


class PartialObjectMetadata(KubeStruct):
    """An object with only `metadata`. The API server omits all other fields from a list or watch of this type."""

    metadata: Metadata = field(default_factory=Metadata)


class EnvVar(KubeStruct):
    """An entry of a container's `env`."""

    name: str
    value: str | None = None
    value_from: Json | None = None

    @property
    def literal(self) -> str | None:
        """The literal value, or None if the kubelet resolves it from `valueFrom` or a `$(NAME)` reference."""
        text = self.value or ""
        return None if self.value_from or "$(" in text else text


class VolumeMount(KubeStruct):
    """An entry of a container's `volumeMounts`."""

    name: str
    mount_path: str = ""
    sub_path: str = ""
    read_only: bool = False


class ContainerPort(KubeStruct):
    """An entry of a container's `ports`."""

    container_port: int = 0
    host_port: int = 0
    protocol: str = "TCP"
    name: str = ""


class ResourceRequirements(KubeStruct):
    """A container's `resources`."""

    limits: dict[str, str | int | float] | None = None
    requests: dict[str, str | int | float] | None = None
    claims: list[Json] | None = None


class Probe(KubeStruct):
    """A container's `livenessProbe` or `startupProbe`."""

    exec: dict[str, list[str] | None] | None = None
    http_get: Json | None = None
    tcp_socket: Json | None = None
    grpc: Json | None = None
    initial_delay_seconds: int = 0
    period_seconds: int = 10
    timeout_seconds: int = 1
    failure_threshold: int = 3
    termination_grace_period_seconds: int | None = None


class Container(KubeStruct):
    """A container or an init container."""

    name: str
    image: str = ""
    image_pull_policy: str = ""
    command: list[str] | None = None
    args: list[str] | None = None
    env: list[EnvVar] | None = None
    ports: list[ContainerPort] | None = None
    volume_mounts: list[VolumeMount] | None = None
    resources: ResourceRequirements | None = None
    security_context: Json | None = None
    restart_policy: str | None = None
    termination_message_path: str = ""
    liveness_probe: Probe | None = None
    startup_probe: Probe | None = None
    lifecycle: Json | None = None


class Volume(KubeStruct):
    """An entry of a pod's `volumes`."""

    name: str


class PodSecurityContext(KubeStruct):
    """A pod's `securityContext`."""

    run_as_user: int | None = None
    run_as_non_root: bool | None = None


class PodSpec(KubeStruct):
    """A pod's `spec`."""

    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    volumes: list[Volume] | None = None
    hostname: str = ""
    subdomain: str = ""
    host_network: bool = False
    host_ipc: bool = field(default=False, name="hostIPC")
    runtime_class_name: str | None = None
    dns_policy: str = "ClusterFirst"
    dns_config: Json | None = None
    resources: ResourceRequirements | None = None
    security_context: PodSecurityContext | None = None
    affinity: Json | None = None
    restart_policy: str = "Always"
    service_account_name: str = ""
    termination_grace_period_seconds: int = 30


class Pod(KubeStruct):
    """A pod, or a pod template."""

    metadata: Metadata
    spec: PodSpec
