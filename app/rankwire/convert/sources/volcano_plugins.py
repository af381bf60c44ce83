"""Converts a Volcano Job's `spec.plugins` to rankwire plugins."""

import re

from rankwire.convert.commands import format_commands, has_possible_launcher, has_sshd
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.plugins import (
    format_flag,
    get_refused_flags,
    get_required_plugins,
    get_task_roles,
    is_registered_plugin,
    parse_flags,
)
from rankwire.convert.templates import get_containers
from rankwire.inprocess.launchers import HOROVODRUN, MPIRUN
from rankwire.refusal import quote
from rankwire.workloads.volcano_job import PLUGINS_WITH_SVC

_OVERRIDDEN_ENV = frozendict(
    env=("VC_TASK_INDEX", "VK_TASK_INDEX"),
    pytorch=("MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK"),
    tensorflow=("TF_CONFIG",),
    mpi=("MPI_HOST",),
)
# Matches `sshd -D` without a trailing `&`. `parse_command` does not report options or backgrounding for sshd.
_FOREGROUND_SSHD_PATTERN = re.compile(r"\bsshd\b[^;&|\n]* -\w*D\w*\b(?![^;\n]*&)")


def convert_plugins(job: TrainingJob, volcano_plugins: dict[str, list[str]]) -> None:
    """Add each of `volcano_plugins` to the tasks of `job` that have a role in that plugin.

    Volcano's plugins skip a task without a role, whereas rankwire's plugins refuse such a task.
    """
    plugins = {
        name: _drop_refused_flags(job, name, flags)
        for name, flags in volcano_plugins.items()
        if is_registered_plugin(name)
    }
    job.notes += [
        f"spec.plugins: {quote(name)} is dropped, because rankwire has no such plugin"
        for name in volcano_plugins
        if name not in plugins
    ]
    if not PLUGINS_WITH_SVC.isdisjoint(plugins):
        plugins.setdefault("svc", [])
    source_plugin_names = set(plugins)
    if "ssh" in plugins and "mpi" not in plugins:
        _add_mpi_plugin(job, plugins)
    roles = get_task_roles(plugins, job)
    for task in job.tasks:
        for name, flags in plugins.items():
            if name not in roles or task.name in roles[name]:
                task.plugins[name] = flags
            else:
                for required_name, required_flags in get_required_plugins(name, flags).items():
                    task.plugins[required_name] = plugins.get(required_name) or required_flags
        for name in source_plugin_names & task.plugins.keys():
            if _has_volcano_env(job, task, plugin=name, roles=roles.get(name, {})):
                task.overridden_env.update(_OVERRIDDEN_ENV.get(name, ()))
        if "ray" in source_plugin_names and "ray" in task.plugins:
            _drop_ray_command(job, task, roles["ray"][task.name])
        task.plugins = task.plugins or {"env": []}  # rankwire labels and terminates only pods that have a plugin


def _has_volcano_env(job: TrainingJob, task: Task, *, plugin: str, roles: dict[str, str]) -> bool:
    """Return whether Volcano's `plugin` set its variables on `task`. `roles` maps task names to roles."""
    if plugin == "pytorch":
        return "master" in roles.values()
    if plugin == "mpi":
        return roles.get(task.name) == "master"
    return plugin != "tensorflow" or job.pod_count > 1


def _add_mpi_plugin(job: TrainingJob, plugins: dict[str, list[str]]) -> None:
    """Add `mpi` to `plugins` if `job` has an identifiable MPI master and workers.

    Most MPI jobs list only `ssh` and `svc`, and rely on gang scheduling to start the workers before mpirun connects.
    """
    masters = [task for task in job.tasks if has_possible_launcher(task.template, MPIRUN, HOROVODRUN)]
    if not masters:
        # mpirun may be inside the image. The master is then the only task that does not block in sshd.
        masters = [task for task in job.tasks if not _FOREGROUND_SSHD_PATTERN.search(format_commands(task.template))]
    if len(masters) != 1 or masters[0].pod_count != 1:
        return
    [master] = masters
    worker_names = [task.name for task in job.tasks if task is not master and _is_mpi_worker(task, master)]
    if worker_names:
        plugins["mpi"] = [f"--master={master.name}", f"--worker={','.join(worker_names)}"]
        plugins.setdefault("svc", ["--disable-network-policy"])
        job.notes.append(f"the plugin mpi is added, so that task {master.name} waits for its workers' sshd")


def _is_mpi_worker(task: Task, master: Task) -> bool:
    """Return whether `task` runs sshd, or the command of `master` reads the host list of `task`."""
    if any(map(has_sshd, get_containers(task.template))):
        return True
    host_list_pattern = rf"\b(?:vc_)?{re.escape(task.name.replace('-', '_'))}(?:\.host|_hosts)\b"
    return bool(re.search(host_list_pattern, format_commands(master.template).lower()))


def _drop_ray_command(job: TrainingJob, task: Task, role: str) -> None:
    container_name = dict(parse_flags("ray", task.plugins["ray"])).get(f"{role}Container") or role
    for container in get_containers(task.template):
        if container.get("name") == container_name and container.keys() & {"command", "args"}:
            container.pop("command", None)
            container.pop("args", None)
            job.notes.append(
                f"task {task.name}: command and args are dropped, because Volcano replaced them with `ray start`"
            )


def _drop_refused_flags(job: TrainingJob, plugin: str, flags: list[str]) -> list[str]:
    accepted_flags = []
    for name, value in parse_flags(plugin, flags):
        if name in get_refused_flags(plugin):
            job.notes.append(f"spec.plugins.{plugin}: --{name} is dropped, because rankwire generates the key pair")
        else:
            accepted_flags.append(format_flag(name, value))
    return accepted_flags
