"""The adapter for a Deployment, whose pods have no index and are controlled by a ReplicaSet."""

from msgspec import field

from rankwire.annotations.pod import TASKS
from rankwire.kube import names
from rankwire.kube.decode import Int32, get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, KubeStruct, Metadata, OwnerReference
from rankwire.refusal import Refusal, quote
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.job import Position
from rankwire.workloads.manifest import build_pod, has_replicas, parse_owner, parse_pod_template
from rankwire.workloads.request import Owner, OwnerMetadata, PodRequest
from rankwire.workloads.unindexed import EXTERNAL_RENDEZVOUS_HINT, locate_without_index
from rankwire.workloads.workload import PodSet, Workload, WorkloadOwner, WorkloadState

DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets")

_TEMPLATE_HASH_LABEL = "pod-template-hash"
_TEMPLATE_HASH_PLACEHOLDER = "xxxxxxxxxx"  # has the length of a real hash


class _Annotations(KubeStruct):
    desired_replicas: str = field(default="", name="deployment.kubernetes.io/desired-replicas")


class _Metadata(OwnerMetadata):
    annotations: _Annotations = field(default_factory=_Annotations)


class _Spec(KubeStruct):
    replicas: Int32 = 1


class _ReplicaSet(Owner):
    metadata: _Metadata
    spec: _Spec = field(default_factory=_Spec)


class DeploymentAdapter(WorkloadAdapter):
    """The adapter for Deployments."""

    kind = DEPLOYMENT
    pod_controller = REPLICA_SET
    owner_type = _ReplicaSet

    def locate_pod(self, request: PodRequest, owner: _ReplicaSet) -> Position:
        name = _find_deployment_name(request.pod.metadata, owner.metadata.name)
        if name is None:
            raise Refusal(
                f"ReplicaSet {quote(owner.metadata.name)} belongs to no Deployment, so the job is undefined; "
                f"use a StatefulSet, or declare {TASKS}"
            )
        # During a rollout the new ReplicaSet's `spec.replicas` is below the job's size.
        desired_replicas = names.parse_unsigned_int(owner.metadata.annotations.desired_replicas) or 0
        pod_count = max(owner.spec.replicas, desired_replicas)
        refusal_message = (
            f"spec.replicas is {pod_count}, but a Deployment's pods have no index to derive a rank from; "
            f"use a StatefulSet, or {EXTERNAL_RENDEZVOUS_HINT}"
        )
        return locate_without_index(request, name, pod_count=pod_count, refusal_message=refusal_message)

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        replica_set_name = f"{metadata.name}-{_TEMPLATE_HASH_PLACEHOLDER}"
        raw_spec = get_nested_map(manifest, "spec")
        owner = parse_owner(replica_set_name, raw_spec, _ReplicaSet)
        template = parse_pod_template(raw_spec, "template")
        labels = {_TEMPLATE_HASH_LABEL: _TEMPLATE_HASH_PLACEHOLDER}
        pod = build_pod(template, REPLICA_SET, replica_set_name, labels=labels)
        pod_set = PodSet(template, size=owner.spec.replicas, build_pod=lambda _: pod)
        state = WorkloadState("active" if pod_set.size else "suspended", has_pods=has_replicas(manifest))
        return Workload(DEPLOYMENT, metadata, [pod_set], owner=WorkloadOwner(REPLICA_SET, owner), state=state)

    def get_workload_name(self, pod: Metadata, controller: OwnerReference) -> str | None:
        return _find_deployment_name(pod, controller.name)

    def replaces_every_pod(self, old_manifest: Json, new_manifest: Json) -> bool:
        return get_nested_map(old_manifest, "spec", "template") != get_nested_map(new_manifest, "spec", "template")

    def get_name_stem(self, request: PodRequest) -> str | None:
        replica_set_name = request.controller.name if request.controller else ""
        return _find_deployment_name(request.pod.metadata, replica_set_name) or replica_set_name

    def get_unindexed_reason(self, task_name: str) -> str:
        return f"task {task_name} requires an index for each pod, but a Deployment's pods have none; use a StatefulSet"


def _find_deployment_name(pod: Metadata, replica_set_name: str) -> str | None:
    suffix = f"-{pod.get_label_or_annotation(_TEMPLATE_HASH_LABEL)}"
    return replica_set_name.removesuffix(suffix) if replica_set_name.endswith(suffix) else None
