"""The adapter for a StatefulSet: one task of `replicas` pods, with ordinals from `ordinals.start`."""

from collections.abc import Mapping

from msgspec import field

from rankwire.kube.decode import Int32, get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, KubeStruct, Metadata, Pod
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.manifest import build_pod, has_replicas, parse_owner, parse_pod_template
from rankwire.workloads.request import Owner, PodRequest
from rankwire.workloads.workload import PodSet, Workload, WorkloadOwner, WorkloadState

STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")

_ORDERED_START_WARNING = (
    "podManagementPolicy is OrderedReady, so each pod starts only after the previous pod is ready, "
    "which deadlocks if readiness requires the peers; set podManagementPolicy: Parallel"
)


class _Ordinals(KubeStruct):
    start: Int32 = 0


class _Spec(KubeStruct):
    replicas: Int32 = 1
    service_name: str = ""
    ordinals: _Ordinals = field(default_factory=_Ordinals)


class _StatefulSetOwner(Owner):
    spec: _Spec = field(default_factory=_Spec)


class StatefulSetAdapter(WorkloadAdapter):
    """The adapter for StatefulSets."""

    kind = STATEFUL_SET
    pod_controller = STATEFUL_SET
    owner_type = _StatefulSetOwner
    replaces_deleted_pods = True

    def locate_pod(self, request: PodRequest, owner: _StatefulSetOwner) -> Position:
        name = owner.metadata.name
        spec = owner.spec
        task = Task(
            request.single_task_name,
            spec.replicas,
            prefix=name,
            subdomain=spec.service_name or name,
            first_ordinal=spec.ordinals.start,
        )
        return Position(Job(request.namespace, name, (task,)), task, request.require_ordinal() - spec.ordinals.start)

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        name = metadata.name
        raw_spec = get_nested_map(manifest, "spec")
        owner = parse_owner(name, raw_spec, _StatefulSetOwner)
        spec = owner.spec
        template = parse_pod_template(raw_spec, "template")
        is_ordered = spec.replicas > 1 and raw_spec.get("podManagementPolicy") != "Parallel"
        pod_set = PodSet(
            template,
            size=spec.replicas,
            build_pod=lambda index: build_stateful_set_pod(
                template, name, spec.ordinals.start + index, service_name=spec.service_name, labels={}
            ),
            first_ordinal=spec.ordinals.start,
            warnings=(_ORDERED_START_WARNING,) if is_ordered else (),
        )
        spec.replicas = spec.replicas or 1  # validate `replicas: 0` as one pod
        state = WorkloadState("active" if pod_set.size else "suspended", has_pods=has_replicas(manifest))
        return Workload(STATEFUL_SET, metadata, [pod_set], owner=WorkloadOwner(STATEFUL_SET, owner), state=state)

    def replaces_every_pod(self, old_manifest: Json, new_manifest: Json) -> bool:
        strategy = get_nested_map(new_manifest, "spec", "updateStrategy")
        if strategy.get("type") == "OnDelete" or get_nested_map(strategy, "rollingUpdate").get("partition"):
            return False
        return get_nested_map(old_manifest, "spec", "template") != get_nested_map(new_manifest, "spec", "template")

    def get_pod_index(self, request: PodRequest) -> int:
        return request.require_ordinal()

    def get_name_stem(self, request: PodRequest) -> None:
        return None  # the pods have a `generateName`, but `metadata.name` is deterministic


def build_stateful_set_pod(
    template: Pod, stateful_set_name: str, ordinal: int, *, service_name: str, labels: Mapping[str, str]
) -> Pod:
    """Build the pod that the StatefulSet controller would create from `template` for `ordinal`."""
    pod_name = f"{stateful_set_name}-{ordinal}"
    return build_pod(
        template,
        STATEFUL_SET,
        stateful_set_name,
        labels=labels,
        name=pod_name,
        hostname=pod_name,
        subdomain=service_name,
    )
