"""A job's snapshot and status, joined with the pod details that only the commands need."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rankwire.status.compute import JobStatus, compute_status
from rankwire.status.pods import ContainerStatus, LivePod, PodSummary, ReplicaKey
from rankwire.status.snapshot import JobSnapshot, WorkloadPods
from rankwire.status.topology import JobTopology, Replica


def parse_timestamp(timestamp: str | None) -> float:
    """Convert the RFC 3339 `timestamp` to Unix time. Return 0 if `timestamp` is empty or None."""
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class PodView:
    """One pod of a job, with its stored status, workload and rank."""

    summary: PodSummary
    stored: LivePod
    workload: WorkloadPods
    rank: int | None
    main_container: ContainerStatus  # has no state until the kubelet reports one

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def containers(self) -> list[ContainerStatus]:
        return self.stored.status.all_container_statuses

    @property
    def start_time(self) -> float:
        """The Unix time of the main container's last start, or 0 if the container is waiting."""
        return parse_timestamp(self.main_container.started_at)

    @property
    def is_node_unreachable(self) -> bool:
        """Whether the node controller has marked the pod not ready. Unlike a kubelet, it leaves `ContainersReady`."""
        conditions = {condition.type: condition for condition in self.stored.status.conditions}
        ready = conditions.get("Ready")
        containers_ready = conditions.get("ContainersReady")
        if self.summary.is_finished or not ready or not containers_ready:
            return False
        return (ready.status, containers_ready.status) == ("False", "True") and ready.reason != "ReadinessGatesNotReady"

    @property
    def title(self) -> str:
        return self.name if self.rank is None else f"rank {self.rank} ({self.name})"


@dataclass(frozen=True)
class JobView:
    """One job's snapshot, with its status and the details of its pods."""

    snapshot: JobSnapshot
    stored_pods: Mapping[str, LivePod]  # by uid

    @cached_property
    def status(self) -> JobStatus:
        return compute_status(self.snapshot)

    @property
    def topology(self) -> JobTopology:
        return self.status.topology

    @property
    def snapshot_time(self) -> float:
        return self.snapshot.now.timestamp()

    @cached_property
    def pods(self) -> list[PodView]:
        """The job's pods, sorted by rank, then by task and index, then by creation time."""
        pods = [self._build_pod_view(pod, workload) for workload in self.topology.workloads for pod in workload.pods]
        return sorted(pods, key=_get_sort_key)

    @cached_property
    def pods_by_replica(self) -> Mapping[ReplicaKey, list[PodView]]:
        """The stored pods of each task and index, oldest first."""
        pods_by_replica: dict[ReplicaKey, list[PodView]] = {}
        for pod in self.pods:
            pods_by_replica.setdefault(pod.summary.replica_key, []).append(pod)
        return pods_by_replica

    @cached_property
    def unreplaced_pods(self) -> list[PodView]:
        """The failed pods of unfinished workloads that have no replacement yet. Pods with no index are omitted."""
        newest_pods = (pods[-1] for (_, index), pods in self.pods_by_replica.items() if index is not None)
        return [pod for pod in newest_pods if pod.summary.phase == "Failed" and not pod.workload.state.is_finished]

    @cached_property
    def supervised_pods(self) -> list[PodView]:
        """The pods whose task has a supervisor, of any release. Another task, such as a dashboard, may have none."""
        samples = self.topology.samples_by_task
        return [pod for pod in self.pods if (sample := samples.get(pod.summary.task)) and sample.job.is_supervised]

    def format_replica(self, replica: Replica) -> str:
        """Format the rank and hostname of `replica`, for a message about a replica that has no pod."""
        rank = self.topology.get_rank(replica.task, replica.index)
        return replica.hostname if rank is None else f"rank {rank} ({replica.hostname})"

    def _build_pod_view(self, summary: PodSummary, workload: WorkloadPods) -> PodView:
        stored = self.stored_pods[summary.uid]
        sample = self.topology.samples_by_task.get(summary.task)
        return PodView(
            summary=summary,
            stored=stored,
            workload=workload,
            rank=self.topology.get_rank(sample.position.task, summary.index) if sample else None,
            main_container=stored.status.get_container_status(summary.main_container_name),
        )


def _get_sort_key(pod: PodView) -> tuple[bool, int, str, int, str]:
    return pod.rank is None, pod.rank or 0, pod.summary.task, pod.summary.index or 0, pod.summary.created
