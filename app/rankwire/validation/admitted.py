"""Offline admission of the pods that a workload would create."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from rankwire.kube.pod import Pod
from rankwire.mutation.configured import ConfiguredJob, PluginSelection
from rankwire.mutation.plan import Plan, parse_pod, plan_pod
from rankwire.refusal import Refusal, quote
from rankwire.workloads.job import Position
from rankwire.workloads.request import Owner, OwnerKey
from rankwire.workloads.workload import PodSet, Workload

# Resolves an owner other than the workload itself, or returns None if that owner is unavailable.
type OwnerLookup = Callable[[OwnerKey], Owner | None]


class OwnerNotFoundError(Exception):
    """The owner that defines a workload's peers is unavailable. The message is the owner's kind and name."""

    def __init__(self, key: OwnerKey) -> None:
        super().__init__(f"{key.kind.name} {quote(key.name)}")


class LocatedPod(Protocol):
    """A planned or stored pod with its position in a job."""

    @property
    def pod(self) -> Pod: ...

    @property
    def position(self) -> Position: ...

    @property
    def job(self) -> ConfiguredJob: ...

    @property
    def selection(self) -> PluginSelection: ...


@dataclass(frozen=True)
class AdmittedPodSet:
    """A pod set whose pods all pass admission."""

    workload: Workload
    pod_set: PodSet
    plan_pod: Callable[[int], Plan]  # takes the pod's index in `pod_set`
    first_plan: Plan

    @property
    def job_pod_count(self) -> int:
        """The number of pods in the set that belong to the same job as the first pod."""
        return self.pod_set.size if self.workload.group_count is None else self.first_plan.position.task.size


def plan_workload_pod(
    workload: Workload, pod_set: PodSet, pod_index: int, *, find_owner: OwnerLookup = lambda _: None
) -> Plan:
    """Plan the pod at `pod_index` in `pod_set`. `find_owner` resolves an owner other than `workload`."""
    parsed_pod = parse_pod(pod_set.build_pod(pod_index), workload.metadata.namespace or "default")
    key = parsed_pod.owner_key or parsed_pod.optional_owner_key
    if key is None:
        return plan_pod(parsed_pod, None)
    if workload.owner:
        owner_kind, workload_owner = workload.owner
        if owner_kind == (key.parent_kind or key.kind):
            return plan_pod(parsed_pod, workload_owner)
    owner = find_owner(key)
    if owner is None and parsed_pod.owner_key:
        raise OwnerNotFoundError(key)
    return plan_pod(parsed_pod, owner)


def admit_pod_set(workload: Workload, pod_set: PodSet, find_owner: OwnerLookup) -> AdmittedPodSet:
    """Admit `pod_set`, or raise the `Refusal` of its lowest refused index. Plan at most O(log n) pods."""

    def plan_pod_at(pod_index: int) -> Plan:
        return plan_workload_pod(workload, pod_set, pod_index, find_owner=find_owner)

    def is_refused(pod_index: int) -> bool:
        try:
            plan_pod_at(pod_index)
        except Refusal:
            return True
        return False

    first_plan = plan_pod_at(0)
    if pod_set.size > 1:
        plan_pod_at(1)
        # From index 2, refusals are monotonic: if one index is refused, so is every higher index.
        if is_refused(pod_set.size - 1):
            plan_pod_at(bisect.bisect_left(range(pod_set.size), True, key=is_refused))
    return AdmittedPodSet(workload=workload, pod_set=pod_set, plan_pod=plan_pod_at, first_plan=first_plan)


def plan_first_pods(workload: Workload, group_index: int = 0) -> list[Plan]:
    """Plan the first pod of each opted-in pod set of `workload`, and omit pods that would be refused.

    If `workload` runs one job per group, plan the first pods of the group at `group_index`.
    """
    if workload.group_count is not None and group_index >= max(workload.group_count, 1):
        return []
    plans = []
    for pod_set in workload.pod_sets:
        if pod_set.is_opted_in and (pod_set.size or not pod_set.task):
            pods_per_group = pod_set.size // (workload.group_count or 1)
            try:
                plans.append(plan_workload_pod(workload, pod_set, group_index * pods_per_group))
            except Refusal, OwnerNotFoundError:
                continue
    return plans
