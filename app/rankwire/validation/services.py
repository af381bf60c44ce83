"""Detection of user-defined Services whose traffic a job's NetworkPolicy would block."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import field

from rankwire.kube.decode import decode_as
from rankwire.kube.pod import Json, KubeStruct, Metadata
from rankwire.mutation.plan import Plan
from rankwire.plugins.resources import NetworkPolicy
from rankwire.refusal import Refusal, format_names
from rankwire.validation.admitted import AdmittedPodSet


class _ServicePort(KubeStruct):
    port: int = 0
    target_port: int | str | None = None


class _ServiceSpec(KubeStruct):
    cluster_ip: str = field(default="", name="clusterIP")
    selector: dict[str, str] = {}
    ports: list[_ServicePort] = []


class _Service(KubeStruct):
    metadata: Metadata
    spec: _ServiceSpec


class _IsolatedPod(NamedTuple):
    """A pod, and the NetworkPolicy that restricts its ingress."""

    plan: Plan
    policy: NetworkPolicy


type _NamespacedLabel = tuple[str, str, str]  # namespace, label key and label value


def build_blocked_service_warnings(
    services: Iterable[tuple[str, Json]],
    jobs: Mapping[tuple[str, str], Sequence[AdmittedPodSet]],
    default_namespace: str,
) -> Iterator[str]:
    """Yield a warning for each of `services` that targets a port blocked by the NetworkPolicy of one of `jobs`.

    Each entry of `services` is a `Document.origin` and a manifest.
    """
    pods_by_label = _index_isolated_pods([*pod_sets for pod_sets in jobs.values()])
    if not pods_by_label:
        return
    for origin, manifest in services:
        try:
            service = decode_as(manifest, _Service)
        except Refusal:
            continue  # the API server reports a malformed Service
        spec = service.spec
        if spec.cluster_ip == "None":
            continue  # a headless Service provides only DNS records
        namespace = service.metadata.namespace or default_namespace
        matches_per_label = (pods_by_label.get((namespace, key, value), []) for key, value in spec.selector.items())
        for plan, policy in min(matches_per_label, key=len, default=[]):
            blocked_ports = [port for port in _resolve_target_ports(spec, plan) if port not in policy.open_ports]
            if blocked_ports and spec.selector.items() <= _get_patched_labels(plan).items():
                yield (
                    f"{origin}: the NetworkPolicy of job {plan.position.job.name} allows ingress only from the job's "
                    f"pods, so no client can connect to port {format_names(blocked_ports)}; "
                    f"give the svc plugin the flag --open-ports={','.join(map(str, blocked_ports))}"
                )
                break


def _index_isolated_pods(pod_sets: Iterable[AdmittedPodSet]) -> dict[_NamespacedLabel, list[_IsolatedPod]]:
    """Index the first pod of each of `pod_sets` by each of its labels, if its job has a NetworkPolicy."""
    pods_by_label: dict[_NamespacedLabel, list[_IsolatedPod]] = {}
    for admitted in pod_sets:
        plan = admitted.first_plan
        for resource in (*plugin.resources({}) for plugin in plan.job.plugins):
            if isinstance(resource, NetworkPolicy):
                for key, value in _get_patched_labels(plan).items():
                    label = (plan.position.job.namespace, key, value)
                    pods_by_label.setdefault(label, []).append(_IsolatedPod(plan, resource))
    return pods_by_label


def _get_patched_labels(plan: Plan) -> dict[str, str]:
    return (plan.pod.metadata.labels or {}) | plan.labels


def _resolve_target_ports(spec: _ServiceSpec, plan: Plan) -> Iterator[int]:
    """Yield the target port numbers of `spec`, resolving port names against the containers of `plan.pod`."""
    container_ports = (*(container.ports or ()) for container in plan.pod.spec.containers or ())
    numbers_by_name = {port.name: port.container_port for port in container_ports}
    for service_port in spec.ports:
        target_port = service_port.target_port or service_port.port
        if port_number := numbers_by_name.get(target_port) if isinstance(target_port, str) else target_port:
            yield port_number
