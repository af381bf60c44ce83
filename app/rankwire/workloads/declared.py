"""Locating a pod whose job is declared in `rankwire.io/tasks`. This requires no API request."""

from rankwire.annotations.model import MAX_PODS
from rankwire.annotations.pod import INDEX, JOB, TASK
from rankwire.kube import names
from rankwire.refusal import Refusal, format_names, quote
from rankwire.workloads.adapter import COMPLETION_INDEX, WorkloadAdapter
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.request import TASK_SPEC, PodRequest

type _TaskSizes = dict[str, int]


def locate_as_declared(request: PodRequest, adapter: WorkloadAdapter, task_sizes: _TaskSizes) -> Position:
    """Compute the pod's position among `task_sizes` from the annotations and names in `request`."""
    declared = request.declared
    is_indexed_job = request.parse_int_label(COMPLETION_INDEX) is not None
    stem, ordinal = _select_name_stem(request, adapter, task_sizes, is_indexed_job=is_indexed_job)
    run_suffix = ""
    if not _find_task_suffix(stem, task_sizes):
        stem, run_suffix = adapter.split_run_suffix(stem)
    task_name = (
        declared.task
        or request.pod.metadata.get_label_or_annotation(TASK_SPEC)
        or _infer_task_name(request, stem, task_sizes)
    )
    if task_name not in task_sizes:
        raise Refusal(
            f"the pod's task {quote(task_name)} is missing from {request.annotations.tasks_annotation}; "
            f"add the task there, or set {TASK} to one of {format_names(task_sizes)}"
        )
    index = _resolve_index(request, adapter, ordinal=ordinal, task_name=task_name, task_size=task_sizes[task_name])
    job_name = declared.job or _infer_job_name(
        request, stem, task_sizes, task_name=task_name, run_suffix=run_suffix, has_ordinal=ordinal is not None
    )
    tasks = [Task(name, size, prefix=f"{job_name}-{name}", subdomain=job_name) for name, size in task_sizes.items()]
    job = Job(request.namespace, job_name, tuple(tasks), is_unindexed=index is None)
    task = job.get_task(task_name, request.annotations.tasks_annotation)
    return Position(job, task, index, hostname_policy="replace hostname" if is_indexed_job else "fill")


def _select_name_stem(
    request: PodRequest, adapter: WorkloadAdapter, task_sizes: _TaskSizes, *, is_indexed_job: bool
) -> tuple[str, int | None]:
    """Select the pod's name, generated name or hostname as the source of its identity. Return the stem and ordinal."""
    hostname = request.pod.spec.hostname
    if hostname and is_indexed_job:
        return names.split_ordinal(hostname)
    name_stem = adapter.get_name_stem(request)
    name_ordinal = None
    if not name_stem:
        name_stem, name_ordinal = _split_index(request.pod.metadata.name)
    if not hostname or adapter.get_unindexed_reason(""):
        return name_stem, name_ordinal
    hostname_stem, hostname_ordinal = _split_index(hostname)
    if _find_task_suffix(name_stem, task_sizes) and not _find_task_suffix(hostname_stem, task_sizes):
        return name_stem, name_ordinal
    return hostname_stem, hostname_ordinal


def _split_index(name: str) -> tuple[str, int | None]:
    """Split `name` into stem and index. A suffix over `MAX_PODS` is a hash, as in Argo's pod names, not an index."""
    stem, ordinal = names.split_ordinal(name)
    return stem, None if ordinal is None or ordinal > MAX_PODS else ordinal


def _find_task_suffix(stem: str, task_sizes: _TaskSizes) -> str | None:
    """Return the longest task name in `task_sizes` that is a hyphen-delimited suffix of `stem`, or None."""
    while stem and stem not in task_sizes:
        _, _, stem = stem.partition("-")
    return stem or None


def _infer_task_name(request: PodRequest, stem: str, task_sizes: _TaskSizes) -> str:
    job_name = request.declared.job
    if task_name := _find_task_suffix(stem.removeprefix(f"{job_name}-") if job_name else stem, task_sizes):
        return task_name
    nonempty_tasks = [name for name, size in task_sizes.items() if size]
    if len(nonempty_tasks) > 1:
        raise Refusal(
            f"the name {quote(stem)} does not end in a task name; set {TASK} to one of {format_names(nonempty_tasks)}"
        )
    return nonempty_tasks[0]


def _resolve_index(
    request: PodRequest, adapter: WorkloadAdapter, *, ordinal: int | None, task_name: str, task_size: int
) -> int | None:
    """Return the controller's index, else `rankwire.io/index`, else `ordinal`. Return None if no index is required."""
    controller_index = adapter.get_pod_index(request)
    declared_index = request.declared.index
    if declared_index is not None and controller_index not in (None, declared_index):
        raise Refusal(
            f"{INDEX} is {declared_index}, but the pod's controller gives the pod index {controller_index}; "
            f"remove {INDEX}"
        )
    for index in (controller_index, declared_index, ordinal):
        if index is not None:
            return index
    unindexed_reason = adapter.get_unindexed_reason(task_name)
    # Under a controller that assigns no indexes, every pod of a task that scales up would get index 0.
    can_scale_up = False
    if request.annotations.elastic is not None and unindexed_reason and task_name == "worker":
        _, max_replicas = request.annotations.elastic.get_bounds(task_size)
        can_scale_up = max_replicas > 1
    if task_size <= 1 and not can_scale_up:
        return 0
    if request.is_index_optional:
        return None
    raise Refusal(
        unindexed_reason
        or f"the pod has no index in task {task_name}, which has {task_size} pods; "
        f"end metadata.name in -{task_name}-<index>, or set {INDEX}"
    )


def _infer_job_name(
    request: PodRequest, stem: str, task_sizes: _TaskSizes, *, task_name: str, run_suffix: str, has_ordinal: bool
) -> str:
    pod_count = sum(task_sizes.values())
    is_only_task = task_sizes[task_name] == pod_count
    # A scheduled run of a single workload has that workload's name. Runs of several share `run_suffix`.
    if stem.endswith(f"-{task_name}") and not (run_suffix and is_only_task):
        return stem.removesuffix(f"-{task_name}") + run_suffix
    # Otherwise `stem` can be the job's name only if every pod of the job is guaranteed to have the same stem.
    is_stem_shared = has_ordinal or (request.controller is not None and request.declared.index is None)
    if stem and is_only_task and (is_stem_shared or pod_count == 1):
        return stem + run_suffix
    raise Refusal(
        f"the name {quote(stem)} does not end in -{task_name}, so the job's name cannot be derived; set {JOB}"
    )
