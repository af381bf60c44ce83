"""The registry of plugins, and the resolution of a pod's plugin list and its dependencies."""

import inspect
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from typing import Any, NamedTuple

from rankwire.annotations.pod import PLUGINS
from rankwire.kube.names import is_dns_label
from rankwire.plugins.builtin.engines import Sglang, Vllm
from rankwire.plugins.builtin.env import Env
from rankwire.plugins.builtin.hcclrank import HcclRank
from rankwire.plugins.builtin.jax import Jax
from rankwire.plugins.builtin.mpi import Mpi
from rankwire.plugins.builtin.paddle import Paddle
from rankwire.plugins.builtin.pytorch import PyTorch
from rankwire.plugins.builtin.ray import Ray
from rankwire.plugins.builtin.restart import Restart
from rankwire.plugins.builtin.ssh import Ssh
from rankwire.plugins.builtin.svc import Svc
from rankwire.plugins.builtin.tensorflow import TensorFlow
from rankwire.plugins.builtin.xgboost import XGBoost
from rankwire.plugins.flags import Flags
from rankwire.plugins.plugin import Plugin
from rankwire.refusal import PluginLoadError, Refusal, format_suggestion, quote

ENTRY_POINT_GROUP = "rankwire.plugins"

type _PluginClass = type[Plugin[Any]]

# Plugins set variables and edit commands in this order. Third-party plugins run between the two groups.
_FRAMEWORKS: tuple[_PluginClass, ...] = (PyTorch, TensorFlow, Jax, XGBoost, Paddle, Vllm, Sglang, Ray, Mpi, HcclRank)
_UTILITIES: tuple[_PluginClass, ...] = (Svc, Ssh, Env, Restart)


class _RequiredFlag(NamedTuple):
    """A flag value that one plugin requires of a dependency."""

    value: str
    required_by: str


def _load_third_party_plugins() -> Iterator[_PluginClass]:
    registered_names = {plugin.name for plugin in (*_FRAMEWORKS, *_UTILITIES)}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            plugin = entry.load()
            if not (inspect.isclass(plugin) and issubclass(plugin, Plugin)) or inspect.isabstract(plugin):
                raise TypeError(
                    f"{entry.attr} is not a subclass of Plugin, or is abstract; "
                    "subclass Plugin, and implement configure_pod and every other abstract method"
                )
            if not issubclass(plugin.flags_model, Flags):
                raise TypeError(f"flags_model is {plugin.flags_model.__name__}; use a subclass of Flags")
            if plugin.name != entry.name or not is_dns_label(entry.name):
                raise ValueError(
                    f"name is {quote(plugin.name)} and the entry point is {quote(entry.name)}; "
                    "set both to the same name of lower-case letters, digits and '-'"
                )
            if plugin.name in registered_names:
                raise ValueError(f"name {quote(plugin.name)} is already registered; rename the plugin")
        except Exception as error:
            raise PluginLoadError(f"the plugin {entry.name} ({entry.value}) cannot be loaded: {error}") from error
        registered_names.add(plugin.name)
        yield plugin


REGISTRY = {plugin.name: plugin for plugin in (*_FRAMEWORKS, *_load_third_party_plugins(), *_UTILITIES)}


def resolve_plugins(flag_lines: Mapping[str, str]) -> dict[str, Flags]:
    """Return the parsed flags of the plugins in `flag_lines` and of their dependencies, in registry order."""
    resolved: dict[str, Flags] = {}
    requirements: dict[str, dict[str, _RequiredFlag]] = {}  # by plugin name, then by flag name
    pending_names = list(flag_lines)
    while pending_names:
        name = pending_names.pop()
        if name not in REGISTRY:
            raise Refusal(f"{PLUGINS}: {quote(name)} is not a plugin; {format_suggestion(name, REGISTRY)}")
        plugin = REGISTRY[name]
        try:
            resolved[name] = _parse_flags(plugin.flags_model, flag_lines.get(name, ""), requirements.get(name, {}))
        except Refusal as refusal:
            raise Refusal(f"{PLUGINS}: for {name}, {refusal}") from None
        for dependency, flag_values in plugin.requires(resolved[name]).items():
            required_flags = requirements.setdefault(dependency, {})
            if dependency not in resolved or not required_flags.keys() >= flag_values.keys():
                pending_names.append(dependency)
            for flag, value in flag_values.items():
                existing = required_flags.setdefault(flag, _RequiredFlag(value, name))
                if existing.value != value and existing.required_by != name:
                    raise Refusal(
                        f"{PLUGINS}: {existing.required_by} requires --{flag}={quote(existing.value)} for "
                        f"{dependency}, but {name} requires {quote(value)}; make their flags agree or remove one plugin"
                    )
    return {name: resolved[name] for name in REGISTRY if name in resolved}


def _parse_flags(model: type[Flags], line: str, required_flags: Mapping[str, _RequiredFlag]) -> Flags:
    """Parse `line` with `required_flags` as defaults, and refuse a value that contradicts a required one."""
    values = {flag: required.value for flag, required in required_flags.items()} | model.parse_flag_values(line)
    flags = model.from_values(values)
    for flag, required in required_flags.items():
        if flags != model.from_values(values | {flag: required.value}):
            raise Refusal(
                f"--{flag} is {quote(values[flag])}, which contradicts the value {quote(required.value)} that "
                f"{required.required_by} requires; remove --{flag} or set both to the same value"
            )
    return flags
