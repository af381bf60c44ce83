"""The interface between rankwire and one kind of workload."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from rankwire.annotations.pod import TASKS
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, Metadata, OwnerReference
from rankwire.refusal import Refusal, quote
from rankwire.workloads.failure_policy import FailurePolicy
from rankwire.workloads.job import Position
from rankwire.workloads.request import Owner, OwnerKey, PodRequest
from rankwire.workloads.workload import Workload

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"


class WorkloadAdapter(ABC):
    """All logic that is specific to one kind of workload. No code outside an adapter branches on the kind."""

    kind: ClassVar[Kind]
    # Pods are matched by `pod_label` if the kind creates them through other workloads, or else by `pod_controller`.
    pod_label: ClassVar[str] = ""
    pod_controller: ClassVar[Kind | None] = None
    # The type that admission decodes the owner as.
    owner_type: ClassVar[type[Owner]] = Owner
    # Whether the kind defines task names, so that `rankwire.io/task` can be validated without `rankwire.io/tasks`.
    defines_task_names: ClassVar[bool] = False
    # Whether each child object is an independent workload, as a CronJob's Jobs are.
    creates_separate_runs: ClassVar[bool] = False
    # Whether the controller may apply `build_termination_patch`. Other kinds have built-in termination policies.
    can_be_terminated: ClassVar[bool] = False
    # Whether rankwire may replace a pod by deleting it, which the kind's controller answers with one new pod.
    replaces_deleted_pods: ClassVar[bool] = False
    # Whether `get_failure_policy` reads the owner, which is then fetched even if the pod declares its tasks.
    has_failure_policy: ClassVar[bool] = False
    # Whether the kind has its own success, failure and restart policies, so that only its status gives the outcome.
    decides_outcome: ClassVar[bool] = False

    @abstractmethod
    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        """Parse `manifest`, which may be a stored object. `metadata` is its decoded metadata."""

    def get_owner_key(self, request: PodRequest) -> OwnerKey | None:
        """Return the key of the owner that `locate_pod` requires for `request`, or None if none is required."""
        controller = request.controller
        if controller is None or self.pod_controller is None:
            return None
        return OwnerKey(
            self.pod_controller, self.owner_type, namespace=request.namespace, name=controller.name, uid=controller.uid
        )

    def locate_pod(self, request: PodRequest, owner: Any) -> Position:
        """Compute the pod's job, task and index. `owner` is the object for `get_owner_key`, as an `owner_type`."""
        if request.controller:
            cause = f"the pod's controller has kind {quote(request.controller.kind)}, which defines no tasks"
        else:
            cause = "the pod has no controller that defines its tasks"
        raise Refusal(f"{cause}; declare the tasks in {TASKS}, such as master=1,worker=3")

    def get_failure_policy(self, request: PodRequest, owner: Any) -> FailurePolicy:
        """Return the failure policy for the pod in `request`. `owner` is as for `locate_pod`, or None if unknown."""
        return FailurePolicy(can_tolerate_pod_failure=self.replaces_deleted_pods)

    def get_workload_reference(self, pod: Metadata) -> OwnerReference | None:
        """Return a reference to the workload if `pod` records its uid, which avoids reading intermediate owners."""
        return None

    def get_workload_name(self, pod: Metadata, controller: OwnerReference) -> str | None:
        """Derive the workload's name from `pod` and `controller`, for input that omits the intermediate owners."""
        return pod.get_label_or_annotation(self.pod_label) if self.pod_label else None

    def replaces_every_pod(self, old_manifest: Json, new_manifest: Json) -> bool:
        """Return whether the update from `old_manifest` to `new_manifest` makes the controller recreate every pod."""
        return False

    def compute_replacement_delay(self, pod: Metadata, failure_count: int) -> int | None:
        """Compute the seconds from the failure of `pod` to its replacement, or return None if unknown.

        `failure_count` is the number of the controller's pods that have failed since one last succeeded.
        """
        return None

    def build_termination_patch(self, workload: Json, condition: Json, *, succeeded: bool) -> Json:
        """Build the `status` patch that terminates `workload`. `condition` has the reason, message and timestamp."""
        raise NotImplementedError(f"kind {self.kind.name} does not support termination; check can_be_terminated first")

    # The remaining methods locate a pod that declares `rankwire.io/tasks`, without reading its owner.

    def get_pod_index(self, request: PodRequest) -> int | None:
        """Return the index that the controller assigned to the pod in `request`, or None."""
        return request.parse_int_label(COMPLETION_INDEX)

    def get_name_stem(self, request: PodRequest) -> str | None:
        """Return the name to derive the job and task from, or None to use the pod's `metadata.name`."""
        return request.pod.metadata.generate_name.rstrip("-") or None

    def split_run_suffix(self, stem: str) -> tuple[str, str]:
        """Split `stem` into a base name and the suffix of a scheduled run. The suffix is empty if there is none."""
        return stem, ""

    def get_unindexed_reason(self, task_name: str) -> str | None:
        """Return the refusal message for a missing index in `task_name`, if this kind can create unindexed replicas."""
        return None
