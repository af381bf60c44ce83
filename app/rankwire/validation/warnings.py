"""Warnings about a workload that is valid but may be misconfigured."""

from collections.abc import Iterator, Sequence

from rankwire.plugins.interfaces import WithTemplateWarnings
from rankwire.refusal import format_names, quote
from rankwire.validation.admitted import AdmittedPodSet
from rankwire.validation.queueing import build_queueing_warnings
from rankwire.validation.replacement_policy import should_wait_for_terminating_pods


def get_pod_set_warnings(admitted: AdmittedPodSet) -> Iterator[str]:
    """Yield the warnings that `kubectl apply` and `explain` print for the pod template of `admitted`."""
    plan = admitted.first_plan
    pod_set = admitted.pod_set
    yield from plan.job.warnings
    for container, variables in plan.find_overridden_variables():
        yield (
            f"container {quote(container.name)} sets {format_names(variables)} itself, which overrides rankwire's "
            "value; remove the env entry unless the override is intended"
        )
    for plugin in plan.job.plugins:
        yield from plugin.warnings(plan.pod)
        if plugin.name in plan.job.elastic_plugins and plugin.roles:
            yield from _get_min_replicas_warnings(admitted, plugin.roles.pods)
    job = plan.position.job
    is_multi_node = not job.is_unindexed and max(job.pod_count, pod_set.size) > 1
    has_peers = is_multi_node and any(plugin.get_peer_tasks() for plugin in plan.job.plugins)
    replaces_terminating_pods = pod_set.replaces_terminating_pods and not should_wait_for_terminating_pods(pod_set)
    if replaces_terminating_pods and plan.job.is_supervised:
        yield (
            "podReplacementPolicy is TerminatingOrFailed, so each evicted or deleted pod counts toward the Job's "
            "backoffLimit and delays its replacement; set podReplacementPolicy: Failed"
        )
    elif replaces_terminating_pods and has_peers:
        yield (
            "podReplacementPolicy is TerminatingOrFailed, so a replacement pod may start while the terminating pod "
            "still has the same rank; set podReplacementPolicy: Failed"
        )
    if has_peers:
        yield from pod_set.warnings
        yield from build_queueing_warnings(admitted)
        yield from _get_failure_budget_warnings(admitted)


def get_template_warnings(admitted_sets: Sequence[AdmittedPodSet]) -> Iterator[str]:
    """Yield the plugins' warnings that compare the pod templates in `admitted_sets`, which belong to one job."""
    plans = [admitted.first_plan for admitted in admitted_sets]
    pods = {plan.position.task.name: plan.pod for plan in plans}
    plugins = {plugin.name: plugin for plan in plans for plugin in plan.job.plugins}
    for plugin in plugins.values():
        if isinstance(plugin, WithTemplateWarnings):
            yield from plugin.get_template_warnings(pods)


def _get_min_replicas_warnings(admitted: AdmittedPodSet, declared_count: int) -> Iterator[str]:
    """Yield a warning if an elastic job that declares `declared_count` pods will run fewer than minReplicas."""
    plan = admitted.first_plan
    pod_set = admitted.pod_set
    if not pod_set.size or pod_set.is_bare_pod:
        return
    running_count = declared_count
    if not pod_set.task:  # the workload's actual pod count replaces the declared size of its task
        running_count += min(pod_set.size, pod_set.parallelism or pod_set.size) - plan.position.task.size
    if running_count < plan.job.min_replicas:
        yield (
            f"only {running_count} pods will run, fewer than minReplicas ({plan.job.min_replicas}), so training "
            "will not start; add pods or lower minReplicas"
        )


def _get_failure_budget_warnings(admitted: AdmittedPodSet) -> Iterator[str]:
    """Yield a warning if one failure in a fixed-size, unsupervised job would exhaust the Job's failure budget."""
    plan = admitted.first_plan
    failure_budget = admitted.pod_set.failure_budget
    pod_count = admitted.pod_set.size
    if failure_budget is None or failure_budget >= pod_count or plan.job.is_supervised:
        return
    if plan.job.find_fixed_world_plugin(plan.position.task):
        fix = "set backoffLimitPerIndex (with maxFailedIndexes: 0)"
        if admitted.pod_set.zero_limit_field == "backoffLimitPerIndex":
            fix = "raise backoffLimitPerIndex, which is 0"
        yield (
            f"one failed pod also fails its peers, and the Job fails after {failure_budget + 1} of its {pod_count} "
            f"pods have failed; {fix}, or add the plugin restart"
        )
