"""Locating a pod in its job: from `rankwire.io/tasks` if declared, or else through its workload's adapter."""

from rankwire.annotations.pod import INDEX, JOB, TASK, TASKS
from rankwire.kube import kinds, names
from rankwire.refusal import Refusal, quote
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.declared import locate_as_declared
from rankwire.workloads.job import Position
from rankwire.workloads.request import Owner, OwnerKey, PodRequest


def get_owner_key(request: PodRequest, adapter: WorkloadAdapter) -> OwnerKey | None:
    """Return the key of the owner that `locate_pod` requires, or None. Refuse annotations that `adapter` rules out."""
    controller = request.controller
    declared = request.declared
    if controller and controller.api_version.startswith(f"{kinds.KUBEFLOW_GROUP}/"):
        raise Refusal(
            f"Kubeflow's operator already configures the pods of {quote(controller.kind)} jobs; "
            f"remove the {names.PREFIX} annotations, or migrate the job with `rankwire convert`"
        )
    if request.annotations.tasks:
        if adapter.pod_label:
            annotation = request.annotations.tasks_annotation
            raise Refusal(
                f"{annotation} is set, but a {adapter.kind.name} describes its own tasks; remove {annotation}"
            )
        return None
    if declared.job:
        annotation = JOB
    elif declared.index is not None:
        annotation = INDEX
    elif declared.task and not adapter.defines_task_names:
        annotation = TASK
    else:
        return adapter.get_owner_key(request)
    raise Refusal(f"{annotation} requires {TASKS}, which is unset; declare every task there, or remove {annotation}")


def locate_pod(request: PodRequest, adapter: WorkloadAdapter, owner: Owner | None) -> Position:
    """Compute the job, task and index of the pod in `request`. `owner` is the object for `get_owner_key`, if any."""
    if request.annotations.tasks:
        return locate_as_declared(request, adapter, request.annotations.tasks)
    position = adapter.locate_pod(request, owner)
    if request.declared.task not in (None, position.task.name):
        raise Refusal(
            f"{TASK} is {request.declared.task}, but the controller assigns the pod to task "
            f"{quote(position.task.name)}; remove {TASK}"
        )
    return position
