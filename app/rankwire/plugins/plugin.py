"""The base classes of plugins."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from rankwire.annotations.pod import ENDS_WITH, JobAnnotations
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Container, Pod
from rankwire.plugins.config import PodConfig
from rankwire.plugins.containers import find_main_container, select_regular_containers
from rankwire.plugins.flags import Flags, MasterWorkerFlags
from rankwire.plugins.interfaces import TaskPods, WithTemplateWarnings
from rankwire.plugins.lifecycle import Lifecycle
from rankwire.plugins.resources import Resource
from rankwire.plugins.roles import Roles
from rankwire.plugins.warnings import get_leader_accelerator_warnings, get_shared_rank_warnings
from rankwire.refusal import Refusal, format_suggestion
from rankwire.workloads.job import Job, Position, Task


class PluginContext(NamedTuple):
    """The argument of a plugin's constructor."""

    job: Job
    annotations: JobAnnotations
    flags: Mapping[str, Any]  # the flags of every selected plugin, by plugin name
    plugins: Sequence[Plugin[Any]]  # the plugins constructed so far, in registry order
    is_supervised: bool = False  # whether any selected plugin implements `WithSupervisor`

    def compute_lifecycle(self) -> Lifecycle:
        """Combine the lifecycles of `plugins`, and apply `rankwire.io/ends-with` if the annotation is set."""
        default = Lifecycle.combine(plugin.lifecycle() for plugin in self.plugins)
        task_names = self.annotations.ends_with
        if task_names is None:
            return default
        if not task_names:
            return Lifecycle()
        task_sizes = {task.name: task.size for task in self.job.tasks if task.size}
        if unknown_names := task_names.difference(task_sizes):
            name = min(unknown_names)
            raise Refusal(f"{ENDS_WITH}: the job has no pods in a task {name}; {format_suggestion(name, task_sizes)}")
        # If only a task's first pod exits, as for MPI workers without a master, that pod completes the task.
        requested = Lifecycle(
            ends_with={name: default.ends_with.get(name, task_sizes[name]) for name in task_names},
            stops=frozenset(task_sizes),
            left_to_finish=default.left_to_finish - task_names,
            needs=default.needs,
        )
        return Lifecycle.combine([requested])


class Plugin[F: Flags](ABC):
    """The requirements of one framework. It is constructed once per job, and then configures each pod.

    Optional behaviour is declared through the classes in `interfaces`.
    """

    name: ClassVar[str]
    flags_model: type[F]
    configures_init_containers: ClassVar[bool] = False
    # Whether the plugin gives a command to a main container that has none.
    provides_command: ClassVar[bool] = False
    # Variables that differ between pods, so a fixed value in a pod template is refused.
    rank_variables: ClassVar[tuple[str, ...]] = ()
    # The variable that holds the pod count.
    world_variable: ClassVar[str] = ""

    roles: Roles | None = None
    # Retained memory that grows with the job. It counts toward the size limit of the job cache.
    size_bytes = 0

    def __init__(self, context: PluginContext) -> None:
        self.job = context.job
        self.flags: F = context.flags[self.name]
        self._container_names = context.annotations.containers

    @classmethod
    def requires(cls, flags: F) -> Mapping[str, Mapping[str, str]]:
        """Return the plugins that this plugin depends on under `flags`, each with its required flag values."""
        return {}

    @abstractmethod
    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        """Return the configuration of `pod`. This runs on every admission, so per-job work belongs in `__init__`."""

    def resources(self, pods: TaskPods) -> Iterable[Resource]:
        """Return the objects that the controller creates for the job. `pods` holds one pod of each task."""
        return ()

    def lifecycle(self) -> Lifecycle:
        """Return the completion rules. By default all tasks must succeed, and any task with a role fails the job."""
        tasks = self.roles.tasks if self.roles else []
        return Lifecycle(needs=frozenset(task.name for task in tasks))

    def warnings(self, pod: Pod) -> Iterable[str]:
        """Return the warnings that `kubectl apply` and `explain` print for `pod`."""
        return ()

    @property
    def has_fixed_world(self) -> bool:
        """Whether all peers must run together, so that the running job cannot be resized."""
        return self.roles is not None

    def get_containers(self, pod: Pod) -> Sequence[Container]:
        """Return the configured containers of `pod`, excluding init containers."""
        return select_regular_containers(pod, self._container_names)

    def find_main_container(self, pod: Pod) -> Container | None:
        """Return the configured container of `pod` that runs the framework, or None if none is configured."""
        return find_main_container(pod, self._container_names)

    def get_peer_tasks(self) -> Sequence[Task]:
        """Return the tasks whose pods must be resolvable through DNS."""
        return self.roles.tasks if self.roles else self.job.tasks

    def get_required_peer_plugin(self) -> str | None:
        """Return the name of the plugin that every peer task must select, or None if there is no such plugin."""
        return self.name if self.roles else None

    def parse_world_size(self, env: Mapping[str, str]) -> int | None:
        """Return the fixed pod count that a container with `env` expects, or None if `env` specifies none."""
        return parse_unsigned_int(env.get(self.world_variable))


class RankedPlugin[F: MasterWorkerFlags](Plugin[F], WithTemplateWarnings):
    """A plugin that ranks masters before workers. The pod with rank 0 is the leader."""

    roles: Roles

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        self.roles = Roles(self.name, self.job, {"master": self.flags.master, "worker": self.flags.worker})
        self.leader_address = self.roles.leader.get_address(0)

    def rank(self, position: Position) -> int:
        """Return the rank of the pod at `position` among all pods that have a role."""
        return self.roles.get_rank(position.task, position.index or 0)

    def warnings(self, pod: Pod) -> Iterable[str]:
        return get_shared_rank_warnings(self.name, self.get_containers(pod))

    def get_template_warnings(self, pods: TaskPods) -> Iterable[str]:
        main_containers = {name: main for name, pod in pods.items() if (main := self.find_main_container(pod))}
        return get_leader_accelerator_warnings(self.name, self.roles, main_containers)
