"""Optional plugin behaviour. A plugin opts in by inheriting from an interface as well as from `Plugin`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from rankwire.kube.pod import Container, Pod, PodSpec, Probe
from rankwire.plugins.config import PodConfig
from rankwire.plugins.supervision import SupervisorContext
from rankwire.workloads.job import Position, Task

# One pod of each task, by task name. A task whose pods are not known yet is omitted.
type TaskPods = Mapping[str, Pod]


class WithElasticity(ABC):
    """A plugin that implements `rankwire.io/elastic`. In an elastic job it also accepts pods without an index."""

    # The pod count required to start, or None if the job is not elastic.
    min_replicas: int | None = None
    # The task name and index of the pod that hosts the rendezvous, or None if the host is external.
    rendezvous_host: tuple[str, int] | None = None
    # Warnings about the elastic policy. They are also returned with each pod's admission review.
    policy_warnings: tuple[str, ...] = ()

    @abstractmethod
    def get_max_replicas(self, task: Task) -> int:
        """Return the pod count to which `task` may scale, at least `task.size`."""


class WithSupervisor(ABC):
    """A plugin that runs the main container's command under a supervisor, which restarts the command on failure."""

    @property
    @abstractmethod
    def max_restarts(self) -> int:
        """The supervisor's restart limit."""

    @abstractmethod
    def configure_supervisor(self, position: Position, pod: Pod, context: SupervisorContext) -> PodConfig:
        """Return the configuration of `pod` under `context`. Admission calls this instead of `configure_pod`."""

    @abstractmethod
    def build_liveness_probe(self, spec: PodSpec, main_container: Container) -> Probe | None:
        """Return the replacement for the liveness probe of `main_container`, or None to keep the probe."""


class WithStartOrder(ABC):
    """A plugin under which some tasks cannot become ready before other tasks run."""

    @abstractmethod
    def get_readiness_dependencies(self, task: Task) -> Sequence[Task]:
        """Return the tasks that must be running before the pods of `task` can become ready."""


class WithEnvRules(ABC):
    """A plugin with rules for a container that sets one of the plugin's environment variables."""

    # Pairs of equivalent variables. The user's value of either variable is copied to the other.
    env_aliases: ClassVar[tuple[tuple[str, str], ...]] = ()

    @abstractmethod
    def validate_env(self, container_name: str, variable: str, user_value: str) -> None:
        """Raise `Refusal` if the literal `user_value` is invalid for `variable`. The message must omit the value."""


class WithTemplateWarnings(ABC):
    """A plugin with warnings that depend on a pod's task, or on several tasks."""

    @abstractmethod
    def get_template_warnings(self, pods: TaskPods) -> Iterable[str]:
        """Return the warnings about `pods`, which holds one pod of each task."""

    def validate_templates(self, pods: TaskPods) -> None:  # noqa: B027
        """Raise `Refusal` if `pods` cannot form a job. This runs for a workload, never for a replacement pod."""

    def get_uniform_process_count(self, pod: Pod) -> tuple[str, int] | None:
        """Return a launcher in `pod` that needs equal process counts in all tasks, and its count, or None."""
        return None
