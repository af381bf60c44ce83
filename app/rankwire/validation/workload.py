"""Validation of one workload: offline admission of sample pods, then the constraints that span pods."""

import copy
from typing import NamedTuple

from rankwire.annotations.pod import INDEX, TASKS, filter_rankwire_annotations, parse_declared_position
from rankwire.kube.version import KubeVersion
from rankwire.mutation.configured import select_plugins
from rankwire.mutation.service_names import validate_service_names
from rankwire.refusal import Refusal, format_names
from rankwire.validation.admitted import AdmittedPodSet, OwnerLookup, admit_pod_set
from rankwire.validation.agreement import validate_task_agreement
from rankwire.validation.queueing import validate_partial_admission
from rankwire.validation.start_order import validate_start_order
from rankwire.validation.templates import validate_templates
from rankwire.validation.warnings import get_pod_set_warnings, get_template_warnings
from rankwire.workloads.workload import PodSet, Workload


class ValidatedWorkload(NamedTuple):
    """The admitted pod sets of a valid workload, and its warnings."""

    pod_sets: list[AdmittedPodSet]
    warnings: list[str]


def validate_workload(
    workload: Workload, kube_version: KubeVersion, find_owner: OwnerLookup = lambda _: None
) -> ValidatedWorkload:
    """Validate `workload` for a cluster of `kube_version`, or raise the `Refusal` that `kubectl apply` would print."""
    _validate_annotation_location(workload)
    if workload.invalid_reason:
        raise Refusal(workload.invalid_reason)
    # A named task of size 0 is not part of the job. A single-template workload of size 0 may be scaled up later.
    pod_sets = [pod_set for pod_set in workload.pod_sets if pod_set.size > 0 or not pod_set.task]
    admitted_sets = []
    for pod_set in pod_sets:
        if not pod_set.is_opted_in:
            continue
        _validate_first_ordinal(pod_set)
        admitted = admit_pod_set(workload, pod_set, find_owner)
        validate_service_names(admitted.first_plan, kube_version)
        _validate_declared_size(admitted)
        validate_partial_admission(admitted)
        admitted_sets.append(admitted)
    unannotated_tasks = [pod_set.task for pod_set in pod_sets if not pod_set.is_opted_in]
    validate_task_agreement([admitted.first_plan for admitted in admitted_sets], unannotated_tasks)
    validate_templates([admitted.first_plan for admitted in admitted_sets])
    validate_start_order(workload, admitted_sets)
    warnings = [*get_pod_set_warnings(admitted) for admitted in admitted_sets]
    warnings += get_template_warnings(admitted_sets)
    return ValidatedWorkload(admitted_sets, list(dict.fromkeys(warnings)))


def _get_template_annotations(pod_set: PodSet) -> dict[str, str]:
    return filter_rankwire_annotations(pod_set.template.metadata.annotations)


def _validate_annotation_location(workload: Workload) -> None:
    template_keys = {*_get_template_annotations(pod_set) for pod_set in workload.pod_sets}
    if misplaced_keys := sorted(workload.misplaced_annotations.keys() - template_keys):
        raise Refusal(
            f"{format_names(misplaced_keys)} is on the {workload.kind.name} but not on its pod template, so no pod "
            "inherits the annotation; move the annotation to the pod template's metadata.annotations"
        )


def _validate_first_ordinal(pod_set: PodSet) -> None:
    if pod_set.first_ordinal and select_plugins(_get_template_annotations(pod_set)).annotations.tasks:
        raise Refusal(
            f"spec.ordinals.start is {pod_set.first_ordinal}, but the indexes of {TASKS} start at 0; "
            "remove spec.ordinals"
        )


def _validate_declared_size(admitted: AdmittedPodSet) -> None:
    """Refuse a pod set whose size or parallelism contradicts the task size that its annotations declare."""
    pod_set = admitted.pod_set
    plan = admitted.first_plan
    annotations = plan.selection.annotations
    task = plan.position.task
    if not annotations.tasks or plan.position.index is None or pod_set.is_bare_pod or not pod_set.size:
        return
    declared_index = parse_declared_position(_get_template_annotations(pod_set)).index
    if declared_index is not None:
        if pod_set.size > 1:
            raise Refusal(
                f"{INDEX} is {declared_index} on all {pod_set.size} pods, but each pod needs a unique index; "
                f"remove {INDEX}, and use an Indexed Job or a StatefulSet"
            )
        return
    is_elastic = annotations.elastic is not None and annotations.elastic.is_bounded
    if is_elastic and plan.job.get_max_replicas(task) > 1 and not plan.job.find_fixed_world_plugin(task):
        return
    if pod_set.size != task.size:
        raise Refusal(
            f"the {admitted.workload.kind.name} has {pod_set.size} pods, but {annotations.tasks_annotation} declares "
            f"{task.name}={task.size}; set both to the same value"
        )
    copy.replace(task, parallelism=pod_set.parallelism).validate_parallelism()
