"""Detection of start orders that deadlock two tasks."""

from collections.abc import Iterator, Mapping, Sequence

from rankwire.refusal import Refusal
from rankwire.validation.admitted import AdmittedPodSet
from rankwire.workloads.workload import StartCondition, Workload


def validate_start_order(workload: Workload, admitted_sets: Sequence[AdmittedPodSet]) -> None:
    """Refuse `workload` if a task's start condition is a status that another task cannot reach without that task."""
    conditions = {
        pod_set.task: pod_set.starts_after for pod_set in workload.pod_sets if pod_set.size and pod_set.starts_after
    }
    plans = {admitted.pod_set.task: admitted.first_plan for admitted in admitted_sets}
    for delayed_task in conditions:
        for condition in _find_transitive_conditions(delayed_task, conditions):
            if (plan := plans.get(condition.task)) is None:
                continue
            task = plan.position.task
            dependencies = plan.job.find_dependencies(task, until_complete=condition.status == "Complete")
            for plugin_name, peers in dependencies:
                if any(peer.name == delayed_task for peer in peers):
                    raise Refusal(
                        f"with {condition.field}, task {delayed_task} starts only once task {task.name} is "
                        f"{condition.status}, but under {plugin_name} task {task.name} waits for task {delayed_task}; "
                        f"remove {condition.field} so that both tasks start together"
                    )


def _find_transitive_conditions(
    task_name: str, conditions: Mapping[str, Sequence[StartCondition]]
) -> Iterator[StartCondition]:
    """Yield the `conditions` of `task_name` and of every task on which that task transitively depends."""
    visited_names = {task_name}
    pending_names = [task_name]
    while pending_names:
        for condition in conditions.get(pending_names.pop(), ()):
            yield condition
            if condition.task not in visited_names:
                visited_names.add(condition.task)
                pending_names.append(condition.task)
