"""The registry of workload adapters, and lookups by kind, owner reference and pod."""

from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.kinds import Kind, get_api_group
from rankwire.kube.pod import Json, Metadata, OwnerReference, get_controller_reference
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.bare_pod import BarePodAdapter
from rankwire.workloads.batch_job import JobAdapter
from rankwire.workloads.cron_job import CronJobAdapter
from rankwire.workloads.deployment import DeploymentAdapter
from rankwire.workloads.jobset import JobSetAdapter
from rankwire.workloads.leader_worker_set import LeaderWorkerSetAdapter
from rankwire.workloads.manifest import GENERATED_SUFFIX
from rankwire.workloads.stateful_set import StatefulSetAdapter
from rankwire.workloads.volcano_job import VolcanoJobAdapter
from rankwire.workloads.workload import Workload

_BARE_POD_ADAPTER = BarePodAdapter()
ADAPTERS: tuple[WorkloadAdapter, ...] = (
    _BARE_POD_ADAPTER,
    JobAdapter(),
    CronJobAdapter(),
    StatefulSetAdapter(),
    DeploymentAdapter(),
    JobSetAdapter(),
    LeaderWorkerSetAdapter(),
    VolcanoJobAdapter(),
)


def _get_group_kind(kind: Kind) -> tuple[str, str]:
    return get_api_group(kind.api_version), kind.name


_ADAPTER_BY_KIND = {_get_group_kind(adapter.kind): adapter for adapter in ADAPTERS}
_ADAPTER_BY_CONTROLLER = {
    _get_group_kind(adapter.pod_controller): adapter for adapter in ADAPTERS if adapter.pod_controller
}
_ADAPTER_BY_LABEL = {adapter.pod_label: adapter for adapter in ADAPTERS if adapter.pod_label}
# The workload kinds, and the kinds of intermediate owners between a workload and its pods.
OWNER_KINDS = {
    _get_group_kind(kind): kind for adapter in ADAPTERS for kind in (adapter.kind, adapter.pod_controller) if kind
}


def find_adapter(api_version: str, kind: str) -> WorkloadAdapter | None:
    """Return the adapter for `kind` in the API group of `api_version`, or None."""
    return _ADAPTER_BY_KIND.get((get_api_group(api_version), kind))


def get_workload_adapter(workload: Workload) -> WorkloadAdapter:
    """Return the adapter that parsed `workload`."""
    return _ADAPTER_BY_KIND[_get_group_kind(workload.kind)]


def find_owner_kind(reference: OwnerReference) -> Kind | None:
    """Return the kind of `reference` if it is in `OWNER_KINDS`, or else None."""
    return OWNER_KINDS.get((get_api_group(reference.api_version), reference.kind))


def get_pod_adapter(pod: Metadata, controller: OwnerReference | None) -> WorkloadAdapter:
    """Select the adapter by the labels of `pod`, then by the kind of `controller`. Default to `BarePodAdapter`."""
    for label, adapter in _ADAPTER_BY_LABEL.items():
        if pod.get_label_or_annotation(label):
            return adapter
    if controller is None:
        return _BARE_POD_ADAPTER
    return _ADAPTER_BY_CONTROLLER.get((get_api_group(controller.api_version), controller.kind), _BARE_POD_ADAPTER)


def find_pod_owner(pod: Metadata) -> OwnerReference | None:
    """Return the topmost owner whose uid is recorded on `pod`, or None if `pod` has no controller."""
    controller = get_controller_reference(pod.owner_references)
    return controller and (get_pod_adapter(pod, controller).get_workload_reference(pod) or controller)


def parse_workload(manifest: Json) -> Workload | None:
    """Parse `manifest` with the adapter for its kind. Return None if the kind has no adapter."""
    adapter = find_adapter(str(manifest.get("apiVersion")), str(manifest.get("kind")))
    if adapter is None:
        return None
    metadata = decode_as(get_nested_map(manifest, "metadata"), Metadata)
    metadata.name = metadata.name or metadata.generate_name + GENERATED_SUFFIX
    return adapter.parse_workload(metadata, manifest)
