"""Validation of updates that would change the world size of a running fixed-size job."""

from rankwire.annotations.pod import ELASTIC
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal
from rankwire.validation.admitted import plan_first_pods
from rankwire.workloads.registry import get_workload_adapter
from rankwire.workloads.workload import Workload


def validate_resize(old_workload: Workload, new_workload: Workload, old_manifest: Json, new_manifest: Json) -> None:
    """Refuse an update after which the pods of `old_workload` and `new_workload` would disagree on the world size."""
    old_counts = _count_concurrent_pods(old_workload)
    new_counts = _count_concurrent_pods(new_workload)
    is_running = old_workload.state.has_pods and old_workload.state.phase == new_workload.state.phase == "active"
    if not is_running or old_counts == new_counts or not any(new_counts.values()):
        return
    resized_tasks = [task_name for task_name, count in old_counts.items() if count != new_counts.get(task_name, 0)]
    for plan in plan_first_pods(old_workload):
        plugin = plan.job.find_fixed_world_plugin(plan.position.task)
        if plugin is None:
            continue
        peer_tasks = {task.name for task in plugin.get_peer_tasks()}
        # The task name is empty in a single-template workload.
        task_name = next((name for name in resized_tasks if not name or name in peer_tasks), None)
        if task_name is None or get_workload_adapter(new_workload).replaces_every_pod(old_manifest, new_manifest):
            continue
        subject = f"task {task_name}" if task_name else new_workload.title
        raise Refusal(
            f"{subject} cannot be resized from {old_counts[task_name]} to {new_counts.get(task_name, 0)} pods, "
            f"because the world size of a running {plugin.name} job is fixed; "
            f"suspend the workload or scale to zero first, or set {ELASTIC}"
        )


def _count_concurrent_pods(workload: Workload) -> dict[str, int]:
    """Return the number of pods that run concurrently in one job of `workload`, by `PodSet.task`."""
    sizes = workload.sizes
    return {
        pod_set.task: min(sizes[pod_set.task], pod_set.parallelism or pod_set.size) for pod_set in workload.pod_sets
    }
