"""Drops, preserves or reports the environment variables that the source operator set."""

import re
from collections.abc import Mapping, Sequence

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.stale.scope import StringField
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import format_names


def drop_overridden_env(job: TrainingJob, task: Task) -> None:
    """Remove `task.overridden_env` from the template, whose values would otherwise override rankwire's."""
    for container in task.configured_containers:
        env = container.pop("env", [])
        if remaining_env := [entry for entry in env if entry.get("name") not in task.overridden_env]:
            container["env"] = remaining_env
        dropped_env = [entry for entry in env if entry.get("name") in task.overridden_env]
        changed_names = dict.fromkeys(
            entry["name"]
            for entry in dropped_env
            if entry["name"] not in task.preserved_env or entry.get("value") != task.preserved_env[entry["name"]]
        )
        if changed_names:
            job.notes.append(
                f"task {task.name}: env {format_names(changed_names)} is dropped, "
                f"because {job.operator.name} overrode the template's value"
            )


def append_preserved_env(task: Task, values: Mapping[str, str]) -> None:
    """Append `values` to the env of `task`. They come last, so that they can reference rankwire's variables."""
    if not values:
        return
    for container in task.configured_containers:
        container.setdefault("env", []).extend({"name": name, "value": value} for name, value in values.items())


def check_removed_env(job: TrainingJob, task: Task, *, strings: Sequence[StringField], env_names: set[str]) -> None:
    """Report `strings` that read an operator variable missing from `env_names`, the variables after admission."""
    removed_names = sorted(task.overridden_env - env_names)
    if not removed_names:
        return
    reference_pattern = re.compile(rf"""(?:\$[{{(]?|["'])({"|".join(map(re.escape, removed_names))})\b""")
    for scope, path, text in strings:
        if names := dict.fromkeys(reference_pattern.findall(text)):
            scope.add_problem(
                path,
                f"the value references {format_names(names)}, which {job.operator.name} set and this job no longer "
                "has; use a variable that `rankwire explain` shows, or set the variable in the command",
            )


def preserve_env_from(
    job: TrainingJob, task: Task, *, container: Json, env_names: set[str], inputs: InputIndex
) -> None:
    """Add an `env` entry to `container` for each `envFrom` variable that one of `env_names` would shadow.

    Skip the variables that the operator already shadowed.
    """
    explicit_names = {entry.get("name") for entry in container.get("env", ())}
    shadowed_env: dict[str, Json] = {}
    for env_source in decode_as(container.get("envFrom", []), list[Json]):
        for kind, field_prefix in (("ConfigMap", "configMap"), ("Secret", "secret")):
            object_name = get_nested_map(env_source, f"{field_prefix}Ref").get("name")
            manifest = inputs.find_object(kind, object_name, job.namespace) or {}
            for key in (*get_nested_map(manifest, "data"), *get_nested_map(manifest, "stringData")):
                name = f"{env_source.get('prefix', '')}{key}"
                if name in env_names and name not in explicit_names and name not in task.overridden_env:
                    shadowed_env[name] = {f"{field_prefix}KeyRef": {"name": object_name, "key": key}}
    if shadowed_env:
        entries = [{"name": name, "valueFrom": value_source} for name, value_source in shadowed_env.items()]
        container["env"] = [*entries, *container.get("env", ())]
        job.notes.append(
            f"task {task.name}: {format_names(shadowed_env)} is now listed in env, "
            "so that the value from envFrom still takes precedence"
        )
