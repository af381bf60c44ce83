"""The observed state of one job at one time: the only input of `compute_status`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from rankwire.kube import kinds
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, OwnerReference, Pod
from rankwire.mutation.configured import ConfiguredJob, PluginSelection
from rankwire.status import stored
from rankwire.status.pods import PodSummary
from rankwire.status.replacements import Replacement
from rankwire.status.termination import Termination
from rankwire.supervisor.status import SupervisorStatus
from rankwire.workloads.job import Position
from rankwire.workloads.registry import find_adapter, get_workload_adapter
from rankwire.workloads.workload import Workload, WorkloadState

# The kind and name of an object in the job's namespace.
type ObjectKey = tuple[Kind, str]


def build_status_key(job_name: str) -> ObjectKey:
    """Build the key of the ConfigMap that stores the status of the job `job_name`."""
    return kinds.CONFIG_MAP, job_name + stored.STATUS_NAME_SUFFIX


@dataclass(frozen=True)
class ResolvedPod:
    """A complete pod with its position in the current job: a sample of the pods with its task and annotations."""

    pod: Pod
    position: Position
    job: ConfiguredJob

    @property
    def selection(self) -> PluginSelection:
        return self.job.selection

    @property
    def created(self) -> str:
        return self.pod.metadata.creation_timestamp or ""

    @property
    def is_stored(self) -> bool:
        """Whether the API server stores the pod; False for a pod that was built from a workload's template."""
        return bool(self.pod.metadata.uid)


@dataclass(frozen=True, eq=False)
class WorkloadPods:
    """One workload or one bare pod, with those of its pods that name the job."""

    reference: OwnerReference
    # None for a bare pod, for a kind with no adapter, and for a workload that is deleted or unreadable.
    workload: Workload | None
    uids: frozenset[str]  # of the workload, and of the intermediate owners of its pods
    pods: tuple[PodSummary, ...]
    samples: tuple[ResolvedPod, ...]  # oldest first
    is_resolved: bool = True  # every pod in `pods` is represented in `samples`
    is_gone: bool = False  # the workload no longer exists

    @property
    def title(self) -> str:
        return f"{self.reference.kind} {self.reference.name}"

    @property
    def newest_sample(self) -> ResolvedPod:
        return self.samples[-1]

    @cached_property
    def created(self) -> str:
        if self.workload and self.workload.metadata.creation_timestamp:
            return self.workload.metadata.creation_timestamp
        return min((pod.created for pod in self.pods), default="")

    @cached_property
    def tasks(self) -> frozenset[str]:
        return frozenset(sample.position.task.name for sample in self.samples)

    @cached_property
    def replica_keys(self) -> frozenset[tuple[str, int]]:
        """Each task name and index that the workload owns, with or without a pod. Unindexed pods contribute none."""
        keys = {(pod.task, pod.index) for pod in self.pods if pod.index is not None}
        if self.workload is None:  # bare pods share their samples, so a sample's index may be that of another pod
            return frozenset(keys)
        sizes = self.workload.sizes
        for sample in self.samples:
            task = sample.position.task
            size = min(sizes.get(task.name, sizes.get("", 0)), sample.job.get_max_replicas(task))
            if sample.position.index is not None:
                indexes = range(size) if size > 1 else [sample.position.index]
                keys.update((task.name, index) for index in indexes)
        return frozenset(keys)

    @cached_property
    def state(self) -> WorkloadState:
        """The state that the workload's controller reports, or else the state derived from the phases of `pods`."""
        if self.workload:
            return self.workload.state
        if not self.pods or not all(pod.has_completed or pod.phase == "Failed" for pod in self.pods):
            return WorkloadState(has_pods=bool(self.pods))
        return WorkloadState(
            phase="failed" if any(pod.phase == "Failed" for pod in self.pods) else "succeeded",
            finished_at=max(pod.finished_at or pod.created for pod in self.pods),
        )

    @property
    def is_deleted(self) -> bool:
        if self.workload:
            return self.workload.metadata.deletion_timestamp is not None
        return self.is_gone or all(pod.is_deleting for pod in self.pods)

    @property
    def can_be_terminated(self) -> bool:
        return self.workload is not None and get_workload_adapter(self.workload).can_be_terminated

    @property
    def decides_outcome(self) -> bool:
        adapter = find_adapter(self.reference.api_version, self.reference.kind)
        return adapter is not None and adapter.decides_outcome

    @property
    def creates_separate_runs(self) -> bool:
        return self.workload is not None and get_workload_adapter(self.workload).creates_separate_runs


@dataclass(frozen=True, kw_only=True)
class SupervisorSummary:
    """The part of the supervisors' state that a job's status depends on."""

    attempt: int | None = None  # the last attempt that started; None if no start is known
    restart_count: int | None = None  # includes a restart whose attempt has not started; None if unknown
    is_waiting: bool = False  # the command is stopped until the next attempt starts
    is_running: bool = False  # the leader reports that every command runs, and no pod is reported lost


@dataclass(frozen=True)
class JobSnapshot:
    """A job's name, every workload that names the job, and the job's objects."""

    namespace: str
    name: str
    now: datetime
    workloads: tuple[WorkloadPods, ...]
    # The objects that the plugins require or that were created for the job; None if absent. Secrets are never read.
    objects: Mapping[ObjectKey, Json | None]
    # The `data` of the ConfigMap `status_key`; empty unless it is managed and an existing workload of the job owns it.
    stored_data: Mapping[str, str] = field(default_factory=dict)
    # Maps each pod address that an older job also uses to that job's name. Only the controller sets this field.
    taken_addresses: Mapping[str, str] = field(default_factory=dict)
    # The nodes whose Lease is stale. Only the controller sets this field.
    stale_nodes: frozenset[str] = frozenset()

    @property
    def status_key(self) -> ObjectKey:
        return build_status_key(self.name)

    @cached_property
    def termination(self) -> Termination | None:
        """The stored termination; None if it is absent or invalid."""
        return stored.parse_termination(self.stored_data)

    @cached_property
    def supervisor_status(self) -> SupervisorStatus | None:
        """The stored status of the job's supervisors; None if it is absent or invalid."""
        return stored.parse_supervisor_status(self.stored_data)

    @cached_property
    def replacements(self) -> tuple[Replacement, ...]:
        """The pods that the controller has replaced in this run, oldest first."""
        return stored.parse_replacements(self.stored_data)
