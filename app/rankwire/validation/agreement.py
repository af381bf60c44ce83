"""Validation that the tasks of one job have compatible annotations."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankwire.annotations.pod import ENDS_WITH, PLUGINS
from rankwire.plugins.plugin import Plugin
from rankwire.refusal import Refusal, quote
from rankwire.validation.admitted import LocatedPod


def validate_task_agreement(pods: Sequence[LocatedPod], opted_out_tasks: Sequence[str] = ()) -> None:
    """Refuse tasks whose annotations conflict, or that lack a plugin which their peers require.

    `pods` has one pod of each template, and `opted_out_tasks` names the tasks without rankwire annotations.
    """
    task_plugins: dict[str, set[str]] = {task_name: set() for task_name in opted_out_tasks}
    first_pod_by_plugin: dict[str, LocatedPod] = {}
    ends_with_pod = next((pod for pod in pods if pod.selection.annotations.ends_with is not None), None)
    for pod in pods:
        annotations = pod.selection.annotations
        if annotations.tasks != pods[0].selection.annotations.tasks:
            raise _build_conflict_refusal(pods[0], pod, annotations.tasks_annotation)
        if ends_with_pod and annotations.ends_with not in (None, ends_with_pod.selection.annotations.ends_with):
            raise _build_conflict_refusal(ends_with_pod, pod, ENDS_WITH)
        plugin_names = pod.selection.flags.keys()
        task_plugins.setdefault(pod.position.task.name, set(plugin_names)).intersection_update(plugin_names)
        for plugin_name in plugin_names:
            _validate_plugin_settings(plugin_name, first_pod_by_plugin.setdefault(plugin_name, pod), pod)
    for pod in first_pod_by_plugin.values():
        _validate_peer_plugins(pod, task_plugins)


def _validate_peer_plugins(pod: LocatedPod, task_plugins: Mapping[str, set[str]]) -> None:
    """Refuse a peer of `pod` whose entry in `task_plugins` lacks a required plugin."""
    for plugin in pod.job.plugins:
        if not (required_name := plugin.get_required_peer_plugin()):
            continue
        for peer in plugin.get_peer_tasks():
            if peer.name in task_plugins and required_name not in task_plugins[peer.name]:
                raise Refusal(
                    f"task {pod.position.task.name} would wait for task {peer.name}, which lacks the plugin "
                    f"{required_name}; set the same {PLUGINS} on both tasks"
                    f"{_format_exclusion_hint(plugin, task_plugins)}"
                )


def _format_exclusion_hint(plugin: Plugin[Any], task_plugins: Mapping[str, set[str]]) -> str:
    """Format the alternative fix: flags for `plugin` that exclude the tasks without the required plugin."""
    required_name = plugin.get_required_peer_plugin()
    excluded_names = {name for name, plugin_names in task_plugins.items() if required_name not in plugin_names}
    flags = plugin.roles.format_exclusion_flags(excluded_names) if plugin.roles else ""
    return f" or, to exclude that task, set the {plugin.name} flag {flags}" if flags else ""


def _validate_plugin_settings(plugin_name: str, first: LocatedPod, second: LocatedPod) -> None:
    """Refuse job-wide flags or an elastic policy of `plugin_name` that differ between `first` and `second`."""
    if first.selection is second.selection:
        return
    first_flags = first.selection.flags[plugin_name]
    second_flags = second.selection.flags[plugin_name]
    for flag, field in first_flags.get_field_names_by_alias().items():
        first_value = first_flags.get_effective_value(field)
        second_value = second_flags.get_effective_value(field)
        if field not in first_flags.per_task and first_value != second_value:
            values = f"{_format_flag_value(first_value)} and {_format_flag_value(second_value)}"
            raise _build_conflict_refusal(first, second, f"--{flag} of {plugin_name} in {PLUGINS} ({values})")
    is_elastic = plugin_name in first.job.elastic_plugins or plugin_name in second.job.elastic_plugins
    if is_elastic and first.selection.annotations.elastic != second.selection.annotations.elastic:
        raise _build_conflict_refusal(first, second, f"the policy in {second.selection.annotations.elastic_annotation}")


def _format_flag_value(value: object) -> str:
    if value is None:
        return "the default"
    return quote(",".join(map(str, value)) if isinstance(value, tuple) else value)


def _build_conflict_refusal(first: LocatedPod, second: LocatedPod, setting: str) -> Refusal:
    first_task = first.position.task.name
    second_task = second.position.task.name
    subject = f"the pods of task {first_task}" if first_task == second_task else f"tasks {first_task} and {second_task}"
    return Refusal(f"{subject} disagree on {setting}, so the pods would not form one job; set the same value on both")
