"""The kind-independent model of a workload: its pod sets and its state."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rankwire.annotations.pod import filter_rankwire_annotations
from rankwire.kube.kinds import Kind
from rankwire.kube.names import split_ordinal
from rankwire.kube.pod import KubeStruct, Metadata, OwnerReference, Pod
from rankwire.workloads.request import Owner


@dataclass(frozen=True)
class StartCondition:
    """The `status` that `task` must reach before the pods of a dependent task are created."""

    task: str
    status: Literal["Ready", "Complete"]
    field: str  # the manifest field that declares the dependency


@dataclass(frozen=True)
class PodSet:
    """The pods of one template. `build_pod` builds the pod with a given index on demand."""

    template: Pod
    size: int
    build_pod: Callable[[int], Pod]
    task: str = ""  # set only if the kind supports several templates
    is_bare_pod: bool = False
    first_ordinal: int = 0
    parallelism: int | None = None  # None if all pods run concurrently
    # The number of simultaneous pod failures that the controller tolerates. None if unlimited.
    failure_budget: int | None = None
    # The field that limits pod failures, if its value is 0 and no other policy retries the workload; otherwise "".
    zero_limit_field: str = ""
    # Whether the controller counts a pod as failed, and replaces the pod, as soon as the pod's deletion begins.
    replaces_terminating_pods: bool = False
    starts_after: tuple[StartCondition, ...] = ()
    # Warnings about start and replacement policies that can break a rendezvous.
    warnings: tuple[str, ...] = ()

    @property
    def is_opted_in(self) -> bool:
        return bool(filter_rankwire_annotations(self.template.metadata.annotations))


@dataclass(frozen=True)
class WorkloadState:
    """The state that a workload's controller reports."""

    phase: Literal["active", "suspended", "restarting", "succeeded", "failed"] = "active"
    message: str = ""
    finished_at: str = ""
    has_pods: bool = False
    # Retries used and allowed, in the kind's unit: failed pods for a Job, restarts for a JobSet.
    restarts: int = 0
    max_restarts: int | None = None
    # The outcome is decided, but the workload's controller cannot complete it without another termination patch.
    is_termination_blocked: bool = False

    @property
    def is_finished(self) -> bool:
        return self.phase in ("succeeded", "failed")


class WorkloadOwner(NamedTuple):
    """The owner `object` that admission would read for a workload's pods, and its `kind`."""

    kind: Kind
    object: Owner


@dataclass(frozen=True)
class Workload:
    """A parsed manifest or stored object that creates pods."""

    kind: Kind
    metadata: Metadata
    pod_sets: list[PodSet]
    owner: WorkloadOwner | None = None
    state: WorkloadState = WorkloadState()
    # The annotations of templates other than pod templates, such as a CronJob's `jobTemplate`.
    job_template_annotations: tuple[Mapping[str, str], ...] = ()
    # The number of jobs, if the workload runs several. They are named `<name>-0`, `<name>-1` and so on.
    group_count: int | None = None
    # Whether the workload's controller creates the object with this kind and name.
    provides_object: Callable[[Kind, str], bool] = lambda _kind, _name: False
    invalid_reason: str = ""
    # Descriptions of the controller's pod mutations that `pod_sets` does not model.
    unchecked: tuple[str, ...] = ()

    @property
    def misplaced_annotations(self) -> dict[str, str]:
        """The rankwire annotations that have no effect, because they are not on a pod or a pod template."""
        if self.is_bare_pod:
            return {}
        annotation_maps = (self.metadata.annotations, *self.job_template_annotations)
        return {**filter_rankwire_annotations(annotations) for annotations in annotation_maps}

    @property
    def is_bare_pod(self) -> bool:
        return any(pod_set.is_bare_pod for pod_set in self.pod_sets)

    @property
    def is_opted_in(self) -> bool:
        return any(self.list_annotations())

    @property
    def title(self) -> str:
        return f"{self.kind.name} {self.metadata.name}"

    @property
    def reference(self) -> OwnerReference:
        return OwnerReference(self.kind.api_version, self.kind.name, name=self.metadata.name, uid=self.metadata.uid)

    @property
    def sizes(self) -> dict[str, int]:
        """The pod count of each template in one job, keyed by `PodSet.task`."""
        return {pod_set.task: pod_set.size // (self.group_count or 1) for pod_set in self.pod_sets}

    def is_scaled_down_group(self, job_name: str) -> bool:
        """Return whether `job_name` is a group of this workload whose index is at least `group_count`."""
        name, group_index = split_ordinal(job_name)
        return (
            self.group_count is not None
            and group_index is not None
            and name == self.metadata.name
            and group_index >= self.group_count
        )

    def list_annotations(self) -> list[dict[str, str]]:
        """List `misplaced_annotations`, followed by the rankwire annotations of each pod template."""
        return [
            self.misplaced_annotations,
            *(filter_rankwire_annotations(pod_set.template.metadata.annotations) for pod_set in self.pod_sets),
        ]


class Condition(KubeStruct):
    """An entry of `status.conditions`."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None
