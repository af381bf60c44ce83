"""A job's tasks, replicas and ranks, and the pods that the job requires in order to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from rankwire.status.membership import Membership
from rankwire.status.pods import PodSummary, ReplicaKey
from rankwire.status.snapshot import JobSnapshot, ResolvedPod, WorkloadPods
from rankwire.workloads.job import Task


class Replica(Struct, frozen=True, gc=False):
    """One index of a task, whether or not a pod exists for that index."""

    task: Task
    index: int

    @property
    def key(self) -> ReplicaKey:
        return self.task.name, self.index

    @property
    def hostname(self) -> str:
        return self.task.get_hostname(self.index)


@dataclass(frozen=True)
class JobTopology:
    """The workloads that determine a job's state, and the tasks and ranks that their samples declare."""

    workloads: tuple[WorkloadPods, ...]

    @cached_property
    def pods(self) -> list[PodSummary]:
        return [*workload.pods for workload in self.workloads]

    @cached_property
    def samples_by_task(self) -> Mapping[str, ResolvedPod]:
        """The newest sample of each task."""
        return {sample.position.task.name: sample for workload in self.workloads for sample in workload.samples}

    @cached_property
    def plugin_names(self) -> list[str]:
        return list(dict.fromkeys(*sample.selection.flags for sample in self.samples_by_task.values()))

    @property
    def supervisor_restart_limit(self) -> int | None:
        """The supervisor's restart limit, or None if the job is not supervised."""
        jobs = (sample.job for sample in self.samples_by_task.values())
        return next((job.max_restarts for job in jobs if job.is_supervised), None)

    @property
    def is_supervised(self) -> bool:
        return self.supervisor_restart_limit is not None

    @cached_property
    def min_replicas(self) -> int:
        """The pod count that an elastic job needs to start; 0 if the job is not elastic."""
        return max((sample.job.min_replicas for sample in self.samples_by_task.values()), default=0)

    @property
    def is_elastic(self) -> bool:
        return self.min_replicas > 0

    @cached_property
    def peer_tasks(self) -> list[Task]:
        """The non-empty tasks whose pods take part in the rendezvous."""
        plugins = [*sample.job.plugins for sample in self.samples_by_task.values()]
        plugins_with_roles = [plugin for plugin in plugins if plugin.roles]
        tasks = {task.name: task for plugin in plugins_with_roles or plugins for task in plugin.get_peer_tasks()}
        return [task for task in tasks.values() if task.size]

    @cached_property
    def replicas(self) -> list[Replica]:
        """Every replica of `peer_tasks`; empty if the job's pods have no index."""
        if any(sample.position.job.is_unindexed for sample in self.samples_by_task.values()):
            return []
        return [Replica(task, index) for task in self.peer_tasks for index in range(task.size)]

    @cached_property
    def required_replicas(self) -> list[Replica]:
        """The replicas that must have a pod: the rendezvous host of an elastic job, or else every unfinished peer."""
        succeeded_tasks = {
            *member.tasks for member in self.workloads if member.workload and member.state.phase == "succeeded"
        }
        replicas = [replica for replica in self.replicas if replica.task.name not in succeeded_tasks]
        if not self.is_elastic:
            return replicas
        host_keys = {sample.job.rendezvous_host for sample in self.samples_by_task.values()}
        return [replica for replica in replicas if replica.key in host_keys]

    @property
    def required_pod_count(self) -> int:
        """The number of pods that must run: `minReplicas` in an elastic job, or else one per required replica."""
        return self.min_replicas or len(self.required_replicas)

    @cached_property
    def has_required_pods(self) -> bool:
        """Whether every pod that the job requires is running or has succeeded."""
        healthy_pods = [pod for pod in self.pods if pod.is_running or pod.has_succeeded]
        if not self.samples_by_task:  # the job's size is unknown
            return bool(healthy_pods) and all(pod.is_running or pod.has_succeeded for pod in self.pods if pod.is_live)
        if len(healthy_pods) < max(self.required_pod_count, 1):
            return False
        healthy_keys = {pod.replica_key for pod in healthy_pods}
        return all(replica.key in healthy_keys for replica in self.required_replicas)

    @property
    def ready_pod_count(self) -> int:
        return sum(pod.is_ready and pod.is_live for pod in self.pods)

    @property
    def pod_count(self) -> int:
        """The declared pod count, or the number of live pods if that is larger."""
        task_sizes = {task.name: task.size for task in self.peer_tasks}
        task_sizes |= {name: sample.position.task.size for name, sample in self.samples_by_task.items()}
        return max(sum(task_sizes.values()), sum(pod.is_live for pod in self.pods))

    def get_rank(self, task: Task, index: int | None) -> int | None:
        """Return the rank of `index` in `task`, or None if no plugin assigns one.

        A task with no pods yet, or with no framework plugin, is ranked by the plugins of the other tasks.
        """
        samples = list(self.samples_by_task.values())
        if task_sample := self.samples_by_task.get(task.name):
            samples.insert(0, task_sample)
        for sample in samples:
            sample_task = next((candidate for candidate in sample.job.job.tasks if candidate.name == task.name), task)
            if (rank := sample.job.get_rank(sample_task, index)) is not None:
                return rank
        return None


def build_topology(snapshot: JobSnapshot, membership: Membership) -> JobTopology:
    """Build the topology of the members in `membership` and of the unresolved workloads in `snapshot`.

    A workload is unresolved if admission refuses its pods or the caller may not read it.
    """
    unresolved = [workload for workload in membership.non_members if not workload.samples and not workload.is_deleted]
    if membership.members:
        unresolved = [workload for workload in unresolved if not workload.pods]
    return JobTopology((*membership.members, *unresolved) or snapshot.workloads)
