"""Per-job plugin state, computed once and kept in size-limited caches. Other packages query plugins through it."""

import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from cachetools import LRUCache

from rankwire.annotations.pod import JOB_ANNOTATION_KEYS, parse_job_annotations
from rankwire.kube.pod import Pod
from rankwire.plugins.containers import find_main_container
from rankwire.plugins.interfaces import WithElasticity, WithStartOrder, WithSupervisor
from rankwire.plugins.plugin import Plugin, PluginContext
from rankwire.plugins.registry import REGISTRY, resolve_plugins
from rankwire.plugins.resources import Service
from rankwire.refusal import Refusal
from rankwire.workloads.job import Job, Task

_MIB = 1024 * 1024


class PluginSelection:
    """A pod's job-level annotations, and the flags of the plugins that they select."""

    def __init__(self, annotations: Mapping[str, str]) -> None:
        self.annotations = parse_job_annotations(annotations)
        self.flags = resolve_plugins(self.annotations.plugins)
        self.main_plugin = next(iter(self.flags))
        self.warnings: tuple[str, ...] = ()
        self.is_supervised = any(issubclass(REGISTRY[name], WithSupervisor) for name in self.flags)
        # Parsed values can use many times the memory of their source text.
        self.size_bytes = 4096 + 16 * sum(len(annotations.get(key, "")) for key in JOB_ANNOTATION_KEYS)

    def adapt_to_pod(self, pod: Pod, job: Job) -> PluginSelection:
        """Return this selection, without the supervisor if the main container of `pod` has no command to wrap.

        The supervisor remains, and refuses the pod, if it is the only plugin or another task's pods could wait for it.
        """
        if not self.is_supervised or len(self.flags) == 1 or len(job.tasks) > 1:
            return self
        container = find_main_container(pod, self.annotations.containers)
        if container is None or container.command or any(REGISTRY[name].provides_command for name in self.flags):
            return self
        return self._unsupervised_selection

    @functools.cached_property
    def _unsupervised_selection(self) -> PluginSelection:
        selection = copy.copy(self)
        selection.flags = {
            name: flags for name, flags in self.flags.items() if not issubclass(REGISTRY[name], WithSupervisor)
        }
        selection.is_supervised = False
        selection.warnings = (
            "the main container has no command, so the job runs without restart: no restart in place, stall detection "
            "or replacement of lost pods; set command to the image's entrypoint",
        )
        return selection


class ConfiguredJob:
    """A job, and an instance of each plugin in a selection."""

    def __init__(self, selection: PluginSelection, job: Job) -> None:
        job.validate_limits()
        self.job = job
        self.selection = selection
        policy = selection.annotations.elastic
        self._can_start_partially = policy is not None and policy.is_bounded
        self.plugins: list[Plugin[Any]] = []
        context = PluginContext(
            job=job,
            annotations=selection.annotations,
            flags=selection.flags,
            plugins=self.plugins,
            is_supervised=selection.is_supervised,
        )
        for name in selection.flags:
            self.plugins.append(REGISTRY[name](context))
        # The plugins that run this job elastically, by plugin name. Empty for a fixed-size job.
        self.elastic_plugins: dict[str, WithElasticity] = {
            plugin.name: plugin for plugin in self.plugins if isinstance(plugin, WithElasticity) and plugin.min_replicas
        }
        self._max_replicas: dict[str, int] = {}
        # The Services that the job needs: its validated tasks' subdomains, and the plugins' Services.
        self.service_names: set[str] = set()
        for plugin in self.plugins:
            self._validate_peers(plugin)
        if job.name[0].isdigit():  # listing the resources is expensive, and no other name can be refused
            resources = [*plugin.resources({}) for plugin in self.plugins]
            self.service_names.update(resource.name for resource in resources if isinstance(resource, Service))
        self.lifecycle = context.compute_lifecycle()
        self.warnings = [*plugin.policy_warnings for plugin in self.elastic_plugins.values()]
        self.warnings += selection.warnings
        plugin_bytes = sum(4096 + plugin.size_bytes for plugin in self.plugins)
        self.size_bytes = selection.size_bytes + 512 * len(job.tasks) + plugin_bytes

    def _validate_peers(self, plugin: Plugin[Any]) -> None:
        """Refuse the job if `plugin` cannot address the pods of its peer tasks."""
        if self.job.is_unindexed and not self._can_configure_unindexed_pods(plugin):
            raise Refusal(
                f"the plugin {plugin.name} requires indexed pods, but the pods of job {self.job.name} have no index; "
                f"use a StatefulSet or a Job with completionMode: Indexed, or remove {plugin.name}"
            )
        for task in plugin.get_peer_tasks():
            if task.size:
                self.get_max_replicas(task)

    def _can_configure_unindexed_pods(self, plugin: Plugin[Any]) -> bool:
        """Return whether `plugin` needs no pod index. In an elastic job, each pod is supervised independently."""
        is_elastic_supervisor = bool(self.elastic_plugins) and isinstance(plugin, WithSupervisor)
        return plugin.name in self.elastic_plugins or is_elastic_supervisor

    @property
    def max_restarts(self) -> int | None:
        """The supervisor's restart limit, or None if the job is not supervised."""
        return next((plugin.max_restarts for plugin in self.plugins if isinstance(plugin, WithSupervisor)), None)

    @property
    def is_supervised(self) -> bool:
        return self.selection.is_supervised

    @property
    def min_replicas(self) -> int:
        """The pod count that an elastic job needs to start; 0 if the job is not elastic."""
        return max((plugin.min_replicas or 0 for plugin in self.elastic_plugins.values()), default=0)

    @property
    def rendezvous_host(self) -> tuple[str, int] | None:
        """The task name and index of the pod that hosts an elastic job's rendezvous."""
        return next(
            (plugin.rendezvous_host for plugin in self.elastic_plugins.values() if plugin.rendezvous_host), None
        )

    def parse_world_sizes(self, task: Task, env: Mapping[str, str]) -> dict[str, int | None]:
        """Return the world size in `env`, by the name of each plugin that assigns `task` a role."""
        plugins = (plugin for plugin in self.plugins if plugin.roles and task in plugin.roles.tasks)
        return {plugin.name: plugin.parse_world_size(env) for plugin in plugins}

    def find_fixed_world_plugin(self, task: Task) -> Plugin[Any] | None:
        """Return the first plugin that counts the pods of `task` in a fixed-size world, or None."""
        return next((plugin for plugin in self.plugins if _is_in_fixed_world(plugin, task)), None)

    def find_dependencies(self, task: Task, *, until_complete: bool) -> Iterator[tuple[str, Sequence[Task]]]:
        """Yield plugin names with the tasks that `task` needs to become ready or, if `until_complete`, to complete."""
        for plugin in self.plugins:
            if isinstance(plugin, WithStartOrder):
                yield plugin.name, plugin.get_readiness_dependencies(task)
            if until_complete and _is_in_fixed_world(plugin, task):
                yield plugin.name, plugin.get_peer_tasks()

    def get_rank(self, task: Task, index: int | None) -> int | None:
        """Return the rank of pod `index` of `task` under the first plugin with roles, or None if it has no rank.

        An elastic job assigns ranks at rendezvous, so its pods have none here.
        """
        plugin = next((plugin for plugin in self.plugins if plugin.roles), None)
        if index is None or plugin is None or plugin.roles is None or plugin.name in self.elastic_plugins:
            return None
        return plugin.roles.get_rank(task, index) if task in plugin.roles.tasks else None

    def get_max_replicas(self, task: Task) -> int:
        """Return the maximum pod count of `task`. The first call validates the task's hostnames and parallelism."""
        if task.name not in self._max_replicas:
            # A plugin with a fixed world determines the pod count, even if an elastic plugin would allow more.
            is_fixed = self.find_fixed_world_plugin(task) is not None
            max_replicas = task.size
            if self.elastic_plugins and not is_fixed:
                max_replicas = max(plugin.get_max_replicas(task) for plugin in self.elastic_plugins.values())
            if not self.job.is_unindexed:
                task.validate_names(max(max_replicas, 1))
                self.service_names.add(task.subdomain)
            if is_fixed or not self._can_start_partially:
                task.validate_parallelism()
            self._max_replicas[task.name] = max_replicas
        return self._max_replicas[task.name]


def _is_in_fixed_world(plugin: Plugin[Any], task: Task) -> bool:
    return plugin.has_fixed_world and task in plugin.get_peer_tasks()


_selections: LRUCache[tuple[str | None, ...], PluginSelection] = LRUCache(2 * _MIB, attrgetter("size_bytes"))
_jobs: LRUCache[tuple[PluginSelection, Job], ConfiguredJob] = LRUCache(8 * _MIB, attrgetter("size_bytes"))


def select_plugins(annotations: Mapping[str, str]) -> PluginSelection:
    """Return the `PluginSelection` for `annotations`, cached if it fits the size limit."""
    key = tuple(map(annotations.get, JOB_ANNOTATION_KEYS))
    try:
        return _selections[key]
    except KeyError:
        selection = PluginSelection(annotations)
    if selection.size_bytes <= _selections.maxsize:
        _selections[key] = selection
    return selection


def configure_job(selection: PluginSelection, job: Job) -> ConfiguredJob:
    """Return the `ConfiguredJob` for `selection` and `job`, cached if it fits the size limit."""
    try:
        return _jobs[selection, job]
    except KeyError:
        configured = ConfiguredJob(selection, job)
    if configured.size_bytes <= _jobs.maxsize:
        _jobs[selection, job] = configured
    return configured
