"""The adapter for a pod with no controller, or with an unsupported one. The pod must declare `rankwire.io/tasks`."""

from rankwire.kube.kinds import POD
from rankwire.kube.pod import Json, Metadata, Pod
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.manifest import parse_pod_template
from rankwire.workloads.workload import PodSet, Workload


class BarePodAdapter(WorkloadAdapter):
    """The adapter for Pods."""

    kind = POD

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        pod = Pod(metadata, parse_pod_template({"spec": manifest.get("spec")}).spec)
        return Workload(POD, metadata, [PodSet(pod, size=1, build_pod=lambda _: pod, is_bare_pod=True)])
