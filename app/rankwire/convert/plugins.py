"""Queries on rankwire's plugins, so that `convert` duplicates none of their rules."""

import json
from collections.abc import Collection, Iterable, Mapping

from rankwire.annotations.lists import parse_plugins
from rankwire.annotations.pod import ENDS_WITH, PLUGINS
from rankwire.annotations.text import split_flags
from rankwire.convert.job import Task, TrainingJob
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Container, Pod
from rankwire.mutation.configured import ConfiguredJob, PluginSelection
from rankwire.plugins.containers import find_main_container
from rankwire.plugins.lifecycle import Lifecycle
from rankwire.plugins.registry import REGISTRY
from rankwire.refusal import Refusal, format_names
from rankwire.workloads import job as workload

type FlagsByPlugin = Mapping[str, list[str]]

NO_WAIT_FLAG = "--wait-timeout=0"


def format_plugins(plugins: FlagsByPlugin) -> str:
    """Format `plugins` as the value of the `rankwire.io/plugins` annotation."""
    return json.dumps(plugins) if any(plugins.values()) else ", ".join(plugins)


def parse_flags(plugin: str, flags: Iterable[str]) -> list[tuple[str, str | None]]:
    """Parse the `flags` of `plugin` into names and values. The value is None for a flag without one."""
    try:
        return list(split_flags(" ".join(flags)))
    except Refusal as refusal:
        raise Refusal(f"plugin {format_names([plugin])}: {refusal}") from None


def format_flag(name: str, value: str | None) -> str:
    return f"--{name}" if value is None else f"--{name}={value}"


def merge_user_plugins(task: Task) -> None:
    """Merge the template's `rankwire.io/plugins` into `task.plugins`. The user's flags override generated ones."""
    annotation = get_nested_map(task.template, "metadata", "annotations").get(PLUGINS)
    if not annotation:
        return
    for plugin, line in parse_plugins(annotation).items():
        task.plugins = task.plugins | {plugin: merge_flags(plugin, task.plugins.get(plugin, ()), [line])}


def merge_flags(plugin: str, generated_flags: Iterable[str], user_flags: Iterable[str]) -> list[str]:
    """Return the `generated_flags` of `plugin` that `user_flags` do not override, followed by `user_flags`."""
    overrides = parse_flags(plugin, user_flags)
    overridden_names = {name for name, _ in overrides}
    defaults = [(name, value) for name, value in parse_flags(plugin, generated_flags) if name not in overridden_names]
    return [format_flag(name, value) for name, value in (*defaults, *overrides)]


def get_main_container(task: Task) -> Container:
    """Return the container of `task` that plugins select as the main one, or an empty container if there is none."""
    pod = decode_as(task.template, Pod)
    return find_main_container(pod, frozenset([task.container_name]) if task.container_name else None) or Container("")


def is_registered_plugin(name: str) -> bool:
    return name in REGISTRY


def get_refused_flags(plugin: str) -> Collection[str]:
    """Return the names of the Volcano flags that `plugin` refuses."""
    return set(REGISTRY[plugin].flags_model.refused)


def get_required_plugins(plugin: str, flags: list[str]) -> dict[str, list[str]]:
    """Return the plugins that `plugin` requires when configured with `flags`, each with its flags."""
    selection = PluginSelection({PLUGINS: format_plugins({plugin: flags})})
    required = REGISTRY[plugin].requires(selection.flags[plugin])
    return {name: [format_flag(flag, value) for flag, value in values.items()] for name, values in required.items()}


def _configure_job(plugins: FlagsByPlugin, job: TrainingJob) -> ConfiguredJob:
    tasks = tuple(workload.Task(task.name, task.pod_count, task.name, "job") for task in job.tasks)
    return ConfiguredJob(PluginSelection({PLUGINS: format_plugins(plugins)}), workload.Job("default", "job", tasks))


def get_task_roles(plugins: FlagsByPlugin, job: TrainingJob) -> dict[str, dict[str, str]]:
    """Return the roles in `job`, by plugin name and then task name. Omit plugins and tasks without roles."""
    if not plugins:
        return {}
    return {
        plugin.name: {task.name: plugin.roles.get_role(task) for task in plugin.roles.tasks}
        for plugin in _configure_job(plugins, job).plugins
        if plugin.roles
    }


def get_default_completion_tasks(job: TrainingJob) -> list[str]:
    """Return the tasks whose success completes `job` under its plugins' defaults. An empty list means all tasks."""
    lifecycle = Lifecycle.combine(_configure_job(task.plugins, job).lifecycle for task in job.tasks if task.plugins)
    return [task.name for task in job.tasks if task.name in lifecycle.ends_with]


def get_completion_tasks(job: TrainingJob) -> list[str]:
    """Return the tasks whose success completes `job`. An empty list means all tasks."""
    task_names = job.ends_with or get_default_completion_tasks(job)
    return task_names if len(task_names) < len(job.tasks) else []


def build_ends_with_annotation(job: TrainingJob) -> dict[str, str]:
    """Build `rankwire.io/ends-with` for `job`, or an empty map if all tasks must succeed."""
    task_names = get_completion_tasks(job)
    return {ENDS_WITH: ",".join(task_names)} if task_names else {}


def has_implicit_dependency(job: TrainingJob, task: Task, dependency: str) -> bool:
    """Return whether the pods of `task` wait for task `dependency` without `dependsOn`, as framework peers do."""
    if "restart" in task.plugins:
        return True
    if NO_WAIT_FLAG in task.plugins.get("mpi", ()):
        return False
    return any(task.name in roles and dependency in roles for roles in get_task_roles(task.plugins, job).values())
