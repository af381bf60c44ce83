"""The intermediate representation of a training job. Sources parse into it, and emitters serialize it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from rankwire.convert.templates import get_containers
from rankwire.kube.pod import Json

DEFAULT_BACKOFF_LIMIT = 6  # the default of a Job's spec.backoffLimit
UNLIMITED_RESTARTS = 999_999  # the largest --max-restarts
EXIT_CODES = frozenset(range(1, 256))


class FailurePolicy(Enum):
    """The effect of a failed pod on its job."""

    FAIL_JOB = auto()
    RETRY = auto()
    RETRY_SIGNALS = auto()


class LabelMeaning(Enum):
    """The pod property that a label or annotation of the source operator identifies."""

    JOB = auto()
    TASK = auto()
    INDEX = auto()
    LEADER = auto()
    NAMESPACE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Operator:
    """The labels and naming conventions of a source operator. References to them can go stale in conversion."""

    name: str
    labels: Mapping[str, LabelMeaning]
    # Whether a pod's unqualified hostname resolved in its peers.
    resolves_hostnames: bool = False
    # Whether the pods belonged to a JobSet: hostnames have two indexes, and pod names have a random suffix.
    uses_jobset: bool = False
    has_random_pod_names: bool = False


@dataclass
class Task:
    """A group of pods that share one template."""

    name: str
    pod_count: int
    template: Json
    restart_policy: str = "Never"
    failure_policy: FailurePolicy = FailurePolicy.FAIL_JOB
    backoff_limit: int | None = None  # None for no limit
    # The exit codes that fail the job, although the task or the whole job is otherwise retried.
    fatal_exit_codes: frozenset[int] = frozenset()
    # Whether the loss of one pod also fails the task's pods, so that `backoff_limit` must allow for all of them.
    fails_with_peers: bool = True
    plugins: dict[str, list[str]] = field(default_factory=dict)
    # The only container that the operator configured, or None for all containers.
    container_name: str | None = None
    # The variables that the operator set, overriding the template's values.
    overridden_env: set[str] = field(default_factory=set)
    # The subset of `overridden_env` that the output manifest must set, with the values.
    preserved_env: dict[str, str] = field(default_factory=dict)
    # The tasks that start first, each with the required status: "Ready" or "Complete".
    depends_on: dict[str, str] = field(default_factory=dict)
    # A Job successPolicy rule, if the task succeeds before all its pods do.
    success_rule: Json | None = None
    # The number of JobSet child Jobs that share the pods, and the fields that the source set on those Jobs.
    job_count: int = 1
    job_template: Json = field(default_factory=dict)
    # The values under the source operator. Only a single-pod task can have had a fixed hostname.
    old_name: str = ""
    old_hostname: str = ""
    old_subdomain: str = ""
    legacy_subdomain: str = ""  # under earlier versions of the operator

    def __post_init__(self) -> None:
        self.old_name = self.old_name or self.name

    @property
    def pods_per_job(self) -> int:
        return self.pod_count // self.job_count

    @property
    def configured_containers(self) -> list[Json]:
        containers = get_containers(self.template)
        return [container for container in containers if self.container_name in (None, container.get("name"))]

    def preserve_env(self, **variables: str) -> None:
        """Record operator `variables` that no plugin sets. Their values refer to pods by the old hostnames."""
        self.preserved_env |= variables
        self.overridden_env |= variables.keys()


@dataclass
class Gang:
    """A job's gang scheduling parameters."""

    min_pod_count: int | None = None
    queue: str | None = None
    topology: Json = field(default_factory=dict)


@dataclass
class TrainingJob:
    """One input job, with the diagnostics collected during its conversion."""

    name: str
    metadata: Json
    operator: Operator
    tasks: list[Task] = field(default_factory=list)
    elastic_policy: Json | None = None
    # The job succeeds when all these tasks do, or any one if `ends_with_any`. If empty, the plugins' default applies.
    ends_with: list[str] = field(default_factory=list)
    ends_with_any: bool = False
    # The maximum number of whole-job restarts after a failure.
    max_restarts: int = 0
    # The same after the loss of a pod, if the source has a separate policy for that event.
    max_pod_loss_restarts: int = 0
    active_deadline_seconds: int | None = None
    ttl_seconds: int | None = None
    suspend: bool = False
    managed_by: str | None = None
    gang: Gang | None = None
    # Whether the tasks differ only in rank, so that tasks with equal templates can be merged into one Job.
    can_merge: bool = False
    # JobSet spec fields that are copied unchanged from the source.
    jobset_fields: Json = field(default_factory=dict)
    # Objects that the operator created and that the output must include.
    extra_objects: list[Json] = field(default_factory=list)
    # The operator's objects and files that have no replacement: name or path to the message for a reference to it.
    removed_resources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Reasons why the output would hang or train incorrectly. If there are any, only --force prints the output.
    problems: list[str] = field(default_factory=list)

    @property
    def namespace(self) -> str | None:
        return str(self.metadata["namespace"]) if self.metadata.get("namespace") else None

    @property
    def pod_count(self) -> int:
        return sum(task.pod_count for task in self.tasks)

    @property
    def restarts_as_group(self) -> bool:
        """Whether the job's pods restart together. An elastic job's torchrun does so by itself."""
        return bool(self.max_restarts or self.max_pod_loss_restarts) and self.elastic_policy is None

    def find_task(self, name: str) -> Task | None:
        return next((task for task in self.tasks if task.name == name), None)
