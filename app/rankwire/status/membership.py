"""Decides which of the workloads that name a job are members of its current run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rankwire.refusal import Refusal
from rankwire.status.pods import PodSummary
from rankwire.status.resources import get_owner_uids, is_managed
from rankwire.status.snapshot import JobSnapshot, ResolvedPod, WorkloadPods
from rankwire.validation.conflicts import validate_job_membership


@dataclass(frozen=True)
class MembershipConflict:
    """A workload that is excluded from a live job, and the refusal message that excludes it."""

    workload: WorkloadPods
    message: str


@dataclass(frozen=True)
class Membership:
    """A job's workloads, partitioned by their relation to the current run."""

    members: tuple[WorkloadPods, ...]
    # Deleted, finished before this run began, or with pods that admission would not assign to this job.
    non_members: tuple[WorkloadPods, ...]
    conflicts: tuple[MembershipConflict, ...]

    @property
    def pods(self) -> list[PodSummary]:
        return [*member.pods for member in self.members]

    @property
    def samples(self) -> list[ResolvedPod]:
        return list({id(sample): sample for member in self.members for sample in member.samples}.values())

    @property
    def uids(self) -> frozenset[str]:
        return frozenset(*member.uids for member in self.members)


def find_members(snapshot: JobSnapshot) -> Membership:
    """Partition `snapshot.workloads` into members, non-members and conflicts.

    Owners of the job's managed objects are admitted first, then the oldest workloads. Each later workload must be
    compatible with those admitted before it.
    """
    owner_uids = {*get_owner_uids(stored) for stored in snapshot.objects.values() if stored and is_managed(stored)}
    candidates = [workload for workload in snapshot.workloads if workload.samples and not workload.is_deleted]

    def get_admission_order(workload: WorkloadPods) -> tuple[bool, bool, bool, str]:
        has_excluded_pod = any(pod.is_excluded for pod in workload.pods)
        return owner_uids.isdisjoint(workload.uids), not workload.pods, has_excluded_pod, workload.created

    members: list[WorkloadPods] = []
    conflicts: list[MembershipConflict] = []
    replica_owners: dict[tuple[str, int], WorkloadPods] = {}
    member_samples: dict[int, tuple[ResolvedPod, WorkloadPods]] = {}  # one for each distinct `ConfiguredJob`
    unfinished = (workload for workload in candidates if not workload.state.is_finished)
    for workload in sorted(unfinished, key=get_admission_order):
        message = _find_membership_error(
            workload,
            replica_owners=replica_owners,
            member_samples=member_samples.values(),
            is_established=not owner_uids.isdisjoint(workload.uids),
        )
        if not message:
            members.append(workload)
            replica_owners |= dict.fromkeys(workload.replica_keys, workload)
            member_samples |= {id(sample.job): (sample, workload) for sample in workload.samples}
        elif workload.pods:
            conflicts.append(MembershipConflict(workload, message))
    finished = [workload for workload in candidates if workload.state.is_finished]
    members += _select_finished_members(finished, members, replica_owners)
    classified = {*members, *(conflict.workload for conflict in conflicts)}
    non_members = tuple(workload for workload in snapshot.workloads if workload not in classified)
    return Membership(tuple(members), non_members, tuple(conflicts))


def _find_membership_error(
    workload: WorkloadPods,
    *,
    replica_owners: Mapping[tuple[str, int], WorkloadPods],
    member_samples: Iterable[tuple[ResolvedPod, WorkloadPods]],
    is_established: bool,
) -> str | None:
    """Return the refusal message if `workload` is incompatible with a sample in `member_samples`."""
    duplicate_keys = workload.replica_keys & replica_owners.keys()
    for sample, member in member_samples:
        if duplicate_keys and member.tasks.isdisjoint(task for task, _ in duplicate_keys):
            continue
        conflicting_member = replica_owners[min(duplicate_keys)] if duplicate_keys else member
        try:
            # An established member stays in the job while the annotations are changed one workload at a time.
            validate_job_membership(
                workload.newest_sample,
                sample,
                conflicting_member.title,
                is_same_replica=bool(duplicate_keys),
                compare_flags=not is_established,
            )
        except Refusal as refusal:
            return str(refusal)
    return None


def _select_finished_members(
    finished: Sequence[WorkloadPods], unfinished: Sequence[WorkloadPods], owned_keys: Iterable[tuple[str, int]]
) -> list[WorkloadPods]:
    """Select the workloads in `finished` that belong to the current run and have no replica key in `owned_keys`.

    A workload that finished before another was created belongs to an earlier run, as when a job's workloads are
    replaced one at a time.
    """
    run_start = max((workload.created for workload in unfinished or finished), default="")
    members = []
    used_keys = set(owned_keys)
    for workload in sorted(finished, key=lambda workload: workload.created, reverse=True):
        if (workload.state.finished_at or run_start) >= run_start and used_keys.isdisjoint(workload.replica_keys):
            members.append(workload)
            used_keys |= workload.replica_keys
    return members
