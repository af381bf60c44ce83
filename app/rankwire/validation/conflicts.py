"""Detection of conflicts between a new workload and the members of an existing job with the same name."""

from collections.abc import Sequence

from rankwire.refusal import Refusal
from rankwire.validation.admitted import AdmittedPodSet, LocatedPod, plan_first_pods
from rankwire.validation.agreement import validate_task_agreement
from rankwire.validation.templates import validate_templates
from rankwire.workloads.workload import Workload


def validate_job_membership(
    candidate: LocatedPod, member: LocatedPod, member_title: str, *, is_same_replica: bool, compare_flags: bool = True
) -> None:
    """Refuse `candidate` if it has the same task and index as `member`, or defines the job differently.

    `member_title` is the kind and name of the workload of `member`. With `compare_flags`, the annotations of both
    pods must also agree.
    """
    job_name = member.position.job.name
    hint = f"use a different job name, or wait until {member_title} has finished"
    if is_same_replica:
        task_name = candidate.position.task.name
        raise Refusal(f"{member_title} already runs task {task_name} of a job named {job_name}; {hint}")
    if _get_task_prefixes(candidate) != _get_task_prefixes(member):
        raise Refusal(f"{member_title} already runs a job named {job_name}, with other tasks; {hint}")
    if compare_flags:
        try:
            validate_task_agreement([member, candidate])
        except Refusal as refusal:
            raise Refusal(f"the workload cannot join {member_title} in job {job_name}: {refusal}") from None


def validate_no_job_conflict(pod_sets: Sequence[AdmittedPodSet], existing_workload: Workload) -> None:
    """Refuse `pod_sets` if they conflict with an unfinished job of the same name in `existing_workload`."""
    if existing_workload.state.is_finished or existing_workload.metadata.deletion_timestamp:
        return
    for member in plan_first_pods(existing_workload):
        for admitted in pod_sets:
            candidate = admitted.first_plan
            if candidate.position.job.name == member.position.job.name:
                is_same_replica = _get_replica_key(candidate) == _get_replica_key(member)
                validate_job_membership(candidate, member, existing_workload.title, is_same_replica=is_same_replica)
                validate_templates([member, candidate])


def _get_replica_key(pod: LocatedPod) -> tuple[str, int | None]:
    return pod.position.task.name, pod.position.index


def _get_task_prefixes(pod: LocatedPod) -> dict[str, str]:
    """Return the hostname prefix of each task in the job of `pod`, by task name."""
    return {task.name: task.prefix for task in pod.position.job.tasks}
