"""Detection of a pod's main container and its sidecars."""

import re
from collections.abc import Sequence

from rankwire.kube.pod import Container, Pod, PodSpec

DEFAULT_CONTAINER_ANNOTATION = "kubectl.kubernetes.io/default-container"
WAIT_CONTAINER_NAME = "rankwire-wait"

# Init containers that redirect the pod's traffic to a service mesh proxy.
MESH_INIT_CONTAINERS = frozenset(
    {"istio-init", "istio-validation", "linkerd-init", "linkerd-network-validator", "kuma-init"}
    | {"consul-connect-inject-init", "proxyinit", "kuma-validation"}
)
_SIDECAR_NAMES = re.compile(
    r"(.*-)?(sidecar|proxy|exporter)|logs?|logger|logging|log-.*|envoy|daprd|consul-dataplane|vault-agent(-init)?"
    r"|fluent-?bit|fluentd|filebeat|promtail|datadog-agent|otc-container|otel-collector|tcpxo?-daemon"
)
_SIDECAR_IMAGES = frozenset(
    {"argoexec", "proxyv2", "envoy", "fluent-bit", "fluentd", "filebeat", "promtail", "vector", "alloy"}
    | {"opentelemetry-collector", "opentelemetry-collector-contrib", "cloud-sql-proxy", "dcgm-exporter"}
)


def is_sidecar(container: Container) -> bool:
    """Return whether the name or image of `container` identifies a proxy, a log shipper or another known sidecar."""
    image = container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]
    name = container.name
    return image in _SIDECAR_IMAGES or name in MESH_INIT_CONTAINERS or bool(_SIDECAR_NAMES.fullmatch(name))


def find_network_redirection(spec: PodSpec) -> int | None:
    """Return the index of a mesh's init container if its proxy is no native sidecar, and None otherwise.

    Later init containers then have no network access. If a CNI plugin redirects the traffic, none has.
    """
    init_containers = spec.init_containers or ()
    for index, container in enumerate(init_containers):
        if container.name in MESH_INIT_CONTAINERS:
            return None if any(map(_is_native_sidecar, init_containers)) else index
    return None


def _is_native_sidecar(init_container: Container) -> bool:
    return init_container.restart_policy == "Always" and is_sidecar(init_container)


def select_regular_containers(pod: Pod, names: frozenset[str] | None) -> Sequence[Container]:
    """Return the non-init containers of `pod` that are in `names` (`rankwire.io/containers`), or all if it is None."""
    containers = pod.spec.containers or ()
    return containers if names is None else [container for container in containers if container.name in names]


def find_main_container(pod: Pod, names: frozenset[str] | None) -> Container | None:
    """Return kubectl's default container among `names`, else the first non-sidecar, else the first container."""
    containers = select_regular_containers(pod, names)
    if len(containers) <= 1:
        return containers[0] if containers else None
    default_name = (pod.metadata.annotations or {}).get(DEFAULT_CONTAINER_ANNOTATION)
    for container in containers:
        if container.name == default_name:
            return container
    return next((container for container in containers if not is_sidecar(container)), containers[0])
