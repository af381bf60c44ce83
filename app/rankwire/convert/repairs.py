"""Repairs pod template errors that an operator's schema accepts but Job or JobSet validation rejects."""

from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.templates import get_all_containers
from rankwire.kube.pod import Json
from rankwire.refusal import format_names


def repair_template(job: TrainingJob, task: Task) -> None:
    """Repair the errors in `task.template` that have only one possible correction."""
    for container in get_all_containers(task.template):
        if device_names := _repair_resources(container.get("resources", {})):
            job.notes.append(
                f"task {task.name}: resources.limits now repeats the request for {format_names(device_names)}, "
                "because Kubernetes requires a limit for extended resources"
            )
        _drop_duplicate_env(container)


def _repair_resources(resources: Json) -> list[str]:
    """Quote fractional quantities and add missing device limits in `resources`. Return those devices' names."""
    requests = resources.get("requests", {})
    limits = resources.get("limits", {})
    for quantities in (requests, limits):
        # A custom resource's schema accepts `0.5` only as a string.
        quantities.update({name: str(value) for name, value in quantities.items() if isinstance(value, float)})
    missing_limits = {name: value for name, value in requests.items() if "/" in name and name not in limits}
    if missing_limits:
        resources["limits"] = limits | missing_limits
    return list(missing_limits)


def _drop_duplicate_env(container: Json) -> None:
    """Keep only the last `env` entry of each name in `container`, unless a `$(NAME)` reference may need the others."""
    env = container.get("env", ())
    last_entries = {entry.get("name"): entry for entry in env}
    if len(last_entries) < len(env):
        values = " ".join(entry.get("value", "") for entry in env)
        container["env"] = [
            entry for entry in env if last_entries[entry.get("name")] is entry or f"$({entry.get('name')})" in values
        ]
