"""The default output of `explain`: for each job, its pods and then a section for each kind of change."""

from collections.abc import Sequence

from rankwire.cli.explanation.containers import print_commands, print_mounts
from rankwire.cli.explanation.objects import print_host_files, print_objects
from rankwire.cli.explanation.values import get_address, get_hostname, list_created_resources
from rankwire.cli.explanation.variables import print_variables
from rankwire.cli.terminal import print_heading, print_line, print_table
from rankwire.mutation.plan import Plan
from rankwire.validation.admitted import AdmittedPodSet
from rankwire.validation.preview import Preview

_MAX_PODS_PER_TEMPLATE = 12
_MAX_PODS_PER_JOB = 3 * _MAX_PODS_PER_TEMPLATE


def print_preview_text(preview: Preview) -> None:
    """Print each job of `preview`, with its templates in rank order."""
    for index, pod_sets in enumerate(preview.jobs.values()):
        if index:
            print_line()
        _print_job(
            sorted(pod_sets, key=lambda pod_set: (pod_set.first_plan.rank is None, pod_set.first_plan.rank or 0))
        )


def _print_job(pod_sets: Sequence[AdmittedPodSet]) -> None:
    plans = _sample_plans(pod_sets)
    resources = list_created_resources(pod_sets)
    _print_pods(pod_sets, plans)
    print_variables(plans)
    print_commands(plans)
    print_mounts(plans)
    print_host_files(plans, resources)
    print_objects(resources)


def _sample_plans(pod_sets: Sequence[AdmittedPodSet]) -> list[Plan]:
    """Plan the pods to print: all of a small job, or the first few and the last of a large one."""
    plans: list[Plan] = []
    for pod_set in pod_sets:
        # If a template creates the pods of several identical jobs, only the first job is printed.
        pod_count = pod_set.job_pod_count
        indexes = range(pod_count) if pod_count <= _MAX_PODS_PER_TEMPLATE else (0, 1, 2, pod_count - 1)
        plans += map(pod_set.plan_pod, indexes)
    return plans if len(plans) <= _MAX_PODS_PER_JOB else [*plans[:_MAX_PODS_PER_TEMPLATE], plans[-1]]


def _print_pods(pod_sets: Sequence[AdmittedPodSet], plans: Sequence[Plan]) -> None:
    job = pod_sets[0].first_plan.position.job
    pod_count = sum(pod_set.job_pod_count for pod_set in pod_sets)
    group_count = pod_sets[0].workload.group_count or 1
    plugin_names = ", ".join(dict.fromkeys([*pod_set.first_plan.selection.flags for pod_set in pod_sets]))
    noun = "pod" if pod_count == 1 else "pods"
    print_heading(f"Job {job.name} in namespace {job.namespace}: {pod_count:,} {noun}, {plugin_names}")
    if group_count > 1:
        print_line(f"  (the first of {group_count:,} groups, each a job like this one; -o json has them all)")
    rows = [
        (get_hostname(plan), plan.position.task.name, plan.position.index, plan.rank, get_address(plan))
        for plan in plans
    ]
    print_table(("POD", "TASK", "INDEX", "RANK", "ADDRESS"), rows)
    if pod_count > len(plans):
        print_line(f"  ({pod_count - len(plans):,} more pods are not shown; -o json has them all)")
