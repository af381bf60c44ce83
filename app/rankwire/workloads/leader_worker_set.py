"""The adapter for a LeaderWorkerSet: one job per group.

LeaderWorkerSet's webhook may run after rankwire's, so the adapter depends on nothing that this webhook adds.
"""

from functools import partial

from rankwire.kube import names
from rankwire.kube.decode import Int32, decode_as, get_nested_map
from rankwire.kube.kinds import SERVICE, Kind
from rankwire.kube.pod import Json, KubeStruct, Metadata, Pod
from rankwire.refusal import Refusal
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.manifest import has_replicas, parse_pod_template
from rankwire.workloads.request import PodRequest
from rankwire.workloads.stateful_set import build_stateful_set_pod
from rankwire.workloads.workload import PodSet, StartCondition, Workload, WorkloadState

LEADER_WORKER_SET = Kind("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")

_NAME_KEY = "leaderworkerset.sigs.k8s.io/name"
_SIZE_KEY = "leaderworkerset.sigs.k8s.io/size"
_WORKER_INDEX_KEY = "leaderworkerset.sigs.k8s.io/worker-index"
_LEADER_NAME_KEY = "leaderworkerset.sigs.k8s.io/leader-name"
_SUBDOMAIN_POLICY_KEY = "leaderworkerset.sigs.k8s.io/subdomainPolicy"
_UNIQUE_PER_REPLICA = "UniquePerReplica"
_HASH_IDENTITY_MESSAGE = (
    "groupIdentity is Hash, so the leader pod has no predictable hostname for the workers; remove groupIdentity"
)


class _Sizes(KubeStruct):
    replicas: Int32 = 1
    size: Int32 = 1


class LeaderWorkerSetAdapter(WorkloadAdapter):
    """The adapter for LeaderWorkerSets."""

    kind = LEADER_WORKER_SET
    pod_label = _NAME_KEY
    defines_task_names = True

    def locate_pod(self, request: PodRequest, owner: None) -> Position:
        metadata = request.pod.metadata
        group_size = request.require_int_label(_SIZE_KEY, min_value=1)
        is_leader = metadata.get_label_or_annotation(_WORKER_INDEX_KEY) == "0"
        if is_leader and not metadata.name:
            raise Refusal(_HASH_IDENTITY_MESSAGE)
        group_name = metadata.name if is_leader else metadata.get_label_or_annotation(_LEADER_NAME_KEY)
        if not group_name:
            group_name, _ = names.split_ordinal(metadata.name)
        subdomain = request.pod.spec.subdomain or metadata.get_label_or_annotation(_NAME_KEY) or ""
        if is_leader and metadata.get_label_or_annotation(_SUBDOMAIN_POLICY_KEY) == _UNIQUE_PER_REPLICA:
            subdomain = group_name
        leader = Task("leader", 1, prefix=group_name, subdomain=subdomain, fixed_hostname=group_name)
        worker = Task("worker", group_size - 1, prefix=group_name, subdomain=subdomain, first_ordinal=1)
        job = Job(request.namespace, group_name, (leader, worker))
        if is_leader:
            return Position(job, leader, 0, hostname_policy="leave")
        return Position(job, worker, request.require_ordinal() - 1, hostname_policy="leave")

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        name = metadata.name
        spec = get_nested_map(manifest, "spec")
        templates = get_nested_map(spec, "leaderWorkerTemplate")
        sizes = decode_as({"replicas": spec.get("replicas", 1), "size": templates.get("size", 1)}, _Sizes)
        workers_per_group = sizes.size - 1
        has_group_subdomains = get_nested_map(spec, "networkConfig").get("subdomainPolicy") == _UNIQUE_PER_REPLICA
        worker_template = parse_pod_template(templates, "workerTemplate")
        leader_template = worker_template
        if templates.get("leaderTemplate"):
            leader_template = parse_pod_template(templates, "leaderTemplate")
        labels = {_NAME_KEY: name, _SIZE_KEY: str(sizes.size)}
        leader_labels = {**labels, _WORKER_INDEX_KEY: "0"}
        if has_group_subdomains:
            leader_labels[_SUBDOMAIN_POLICY_KEY] = _UNIQUE_PER_REPLICA
        worker_start_conditions: tuple[StartCondition, ...] = ()
        if spec.get("startupPolicy") == "LeaderReady":
            worker_start_conditions = (StartCondition("leader", "Ready", "startupPolicy"),)

        def build_worker_pod(index: int) -> Pod:
            group_index, worker_index = divmod(index, workers_per_group)
            group_name = f"{name}-{group_index}"
            return build_stateful_set_pod(
                worker_template,
                group_name,
                worker_index + 1,
                service_name=group_name if has_group_subdomains else name,
                labels={**labels, _LEADER_NAME_KEY: group_name},
            )

        def is_provided_service(kind: Kind, object_name: str) -> bool:
            stem, _ = names.split_ordinal(object_name)
            return kind == SERVICE and name in (object_name, stem)

        leaders = PodSet(
            leader_template,
            size=sizes.replicas,
            build_pod=partial(build_stateful_set_pod, leader_template, name, service_name=name, labels=leader_labels),
            task="leader",
        )
        workers = PodSet(
            worker_template,
            size=sizes.replicas * workers_per_group,
            build_pod=build_worker_pod,
            task="worker",
            starts_after=worker_start_conditions,
        )
        return Workload(
            LEADER_WORKER_SET,
            metadata,
            [leaders, workers],
            state=WorkloadState("active" if sizes.replicas else "suspended", has_pods=has_replicas(manifest)),
            group_count=sizes.replicas,
            provides_object=is_provided_service,
            invalid_reason=_HASH_IDENTITY_MESSAGE if spec.get("groupIdentity") == "Hash" else "",
        )

    def replaces_every_pod(self, old_manifest: Json, new_manifest: Json) -> bool:
        # A size change recreates every group except those below `partition`, whose replacement pods get the new size.
        rolling_update = get_nested_map(new_manifest, "spec", "rolloutStrategy", "rollingUpdateConfiguration")
        return not rolling_update.get("partition")
