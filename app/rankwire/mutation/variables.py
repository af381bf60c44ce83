"""Merging of the plugins' variables into one container's env: order, precedence, escaping and size."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankwire.kube.pod import Container, EnvVar
from rankwire.plugins.config import (
    MAX_VARIABLE_BYTES,
    PodConfig,
    Value,
    escape_variable_references,
    validate_variable_size,
)
from rankwire.plugins.interfaces import WithEnvRules
from rankwire.plugins.plugin import Plugin
from rankwire.refusal import Refusal, quote

# Each plugin of a pod, with its configuration for that pod.
type PluginConfigs = Sequence[tuple[Plugin[Any], PodConfig]]

# A shorter value cannot exceed MAX_VARIABLE_BYTES, regardless of its UTF-8 size and the variable's name.
_MAX_UNCHECKED_LENGTH = MAX_VARIABLE_BYTES // 5


def add_variables(desired_env: dict[str, Value], plugin: Plugin[Any], plugin_env: Mapping[str, Value]) -> None:
    """Add `plugin_env` to `desired_env`, and refuse a variable to which `plugin` assigns a conflicting value."""
    if desired_env and not desired_env.keys().isdisjoint(plugin_env):
        for name in desired_env.keys() & plugin_env.keys():
            if desired_env[name] != plugin_env[name]:
                raise Refusal(
                    f"{plugin.name} and another plugin assign {name} different values; "
                    "remove one of the two plugins from rankwire.io/plugins"
                )
    desired_env.update(plugin_env)


def build_env_entries(desired_env: dict[str, Value]) -> list[EnvVar]:
    """Convert `desired_env` to `env` entries, escaping literal values and validating their size."""
    return [
        EnvVar(name, value) if type(value) is str and len(value) < _MAX_UNCHECKED_LENGTH and "$" not in value
        else _build_escaped_env_var(name, value)
        for name, value in desired_env.items()
    ]  # fmt: skip


def _build_escaped_env_var(name: str, value: Value) -> EnvVar:
    if not isinstance(value, str):
        return EnvVar(name, None, value)
    value_bytes = len(value) if value.isascii() else len(value.encode())
    validate_variable_size(name, value_bytes, "shorten the annotation value from which the variable is derived")
    return EnvVar(name, escape_variable_references(value))


def merge_env(
    container: Container, configs: PluginConfigs, desired_env: dict[str, Value]
) -> tuple[list[EnvVar], dict[int, EnvVar]]:
    """Return the entries of `desired_env` to prepend to the env of `container`, and those to insert, by index.

    Entries are prepended so that the user's entries can reference them. A user's entry overrides the plugin's.
    """
    user_entries = {entry.name: entry for entry in container.env or () if entry.name in desired_env}
    if not user_entries:
        return build_env_entries(desired_env), {}
    prepended = {entry.name: entry for entry in build_env_entries(desired_env) if entry.name not in user_entries}
    inserted: dict[int, EnvVar] = {}
    for plugin, config in configs:
        env_rules = plugin if isinstance(plugin, WithEnvRules) else None
        for name, entry in user_entries.items():
            injected_value = config.env.get(name)
            user_value = entry.literal
            if not isinstance(injected_value, str) or user_value is None:
                continue
            if name in plugin.rank_variables and user_value.strip() != injected_value:
                raise Refusal(
                    f"container {quote(container.name)} sets {name} to a fixed value, but each pod needs a different "
                    f"value; remove {name} from the container's env"
                )
            if env_rules:
                env_rules.validate_env(container.name, name, user_value)
        for pair in env_rules.env_aliases if env_rules else ():
            for name, alias in (pair, pair[::-1]):
                if name in user_entries and alias in prepended:
                    source = user_entries[name]
                    prepended[alias] = EnvVar(alias, source.value, source.value_from)
                    if "$(" in (source.value or ""):  # a reference resolves only against earlier entries
                        inserted[_find_env_index(container, source) + 1] = prepended.pop(alias)
    return list(prepended.values()), inserted


def _find_env_index(container: Container, target: EnvVar) -> int:
    return next(index for index, entry in enumerate(container.env or ()) if entry is target)
