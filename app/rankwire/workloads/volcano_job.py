"""The adapter for a Volcano Job: one task per entry of `spec.tasks`."""

import contextlib
from collections.abc import Collection
from functools import partial

from msgspec import field
from msgspec.structs import replace

from rankwire.annotations.text import split_flags
from rankwire.kube import kinds, names
from rankwire.kube.decode import Int32, decode_as, get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import EnvVar, Json, KubeStruct, Metadata, Pod, Volume
from rankwire.refusal import Refusal, quote
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.manifest import build_pod, parse_owner, parse_pod_template
from rankwire.workloads.request import TASK_SPEC, Owner, PeerTemplate, PodRequest
from rankwire.workloads.workload import PodSet, StartCondition, Workload, WorkloadOwner, WorkloadState

VOLCANO_JOB = Kind("batch.volcano.sh/v1alpha1", "Job", "jobs")
# Volcano's webhook adds the svc plugin to a job with any of these, and the ssh plugin to a job with mpi.
PLUGINS_WITH_SVC = frozenset({"tensorflow", "pytorch", "mpi", "ray"})

_TASK_INDEX_LABEL = "volcano.sh/task-index"


class _DependsOn(KubeStruct):
    name: tuple[str, ...] = ()
    iteration: str = "all"


class _VolcanoTask(KubeStruct):
    name: str = ""
    replicas: Int32 = 0
    depends_on: _DependsOn = field(default_factory=_DependsOn)
    template: PeerTemplate = field(default_factory=PeerTemplate)


class _Spec(KubeStruct):
    tasks: tuple[_VolcanoTask, ...] = ()


class _VolcanoOwner(Owner):
    spec: _Spec = field(default_factory=_Spec)


class _State(KubeStruct):
    phase: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None


class _Status(KubeStruct):
    state: _State = field(default_factory=_State)
    pending: int = 0
    running: int = 0
    retry_count: int = 0


def get_volcano_task_name(name: str, task_index: int) -> str:
    """Return `name` or, if empty, the default that Volcano's webhook assigns to `spec.tasks[task_index]`."""
    return name or f"default{task_index}"


class VolcanoJobAdapter(WorkloadAdapter):
    """The adapter for Volcano Jobs."""

    kind = VOLCANO_JOB
    pod_controller = VOLCANO_JOB
    owner_type = _VolcanoOwner
    defines_task_names = True
    decides_outcome = True

    def get_pod_index(self, request: PodRequest) -> int:
        index = request.parse_int_label(_TASK_INDEX_LABEL)
        return request.require_ordinal() if index is None else index

    def locate_pod(self, request: PodRequest, owner: _VolcanoOwner) -> Position:
        job = Job(request.namespace, owner.metadata.name, tuple(_build_tasks(owner)))
        task_name = request.pod.metadata.get_label_or_annotation(TASK_SPEC)
        if not task_name:
            stem, _ = names.split_ordinal(request.pod.metadata.name)
            task_name = stem.removeprefix(f"{job.name}-")
        return Position(job, job.get_task(task_name, "the Volcano Job's spec.tasks"), self.get_pod_index(request))

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        raw_spec = get_nested_map(manifest, "spec")
        owner = parse_owner(metadata.name, raw_spec, _VolcanoOwner)
        plugins = decode_as(get_nested_map(raw_spec, "plugins"), dict[str, list[str] | None])
        plugin_objects = _list_plugin_objects(metadata.name, plugins)
        volumes = [Volume(name) for kind, name in plugin_objects if kind in (kinds.CONFIG_MAP, kinds.SECRET)]
        tasks = _build_tasks(owner)
        pytorch_plugin = _VolcanoPyTorchPlugin(tasks, plugins["pytorch"] or []) if "pytorch" in plugins else None
        pod_sets = []
        for task, task_spec, raw_task in zip(tasks, owner.spec.tasks, raw_spec.get("tasks", ()), strict=True):
            template = parse_pod_template(raw_task, "template")
            template.spec.volumes = [*(template.spec.volumes or ()), *volumes]
            pod_sets.append(
                PodSet(
                    template,
                    size=task.size,
                    build_pod=partial(
                        _build_volcano_pod, template, job_name=metadata.name, task=task, pytorch_plugin=pytorch_plugin
                    ),
                    task=task.name,
                    starts_after=_build_start_conditions(task_spec.depends_on),
                )
            )
        return Workload(
            VOLCANO_JOB,
            metadata,
            pod_sets,
            owner=WorkloadOwner(VOLCANO_JOB, owner),
            state=_parse_state(manifest),
            provides_object=lambda kind, name: (kind, name) in plugin_objects,
            unchecked=tuple(
                f"the environment variables of Volcano's {name} plugin, which override rankwire's; "
                f"remove {name} from spec.plugins"
                for name in sorted(plugins.keys() & PLUGINS_WITH_SVC - {"pytorch"})
            ),
        )


def _build_tasks(owner: _VolcanoOwner) -> list[Task]:
    return [_build_task(owner.metadata.name, index, task_spec) for index, task_spec in enumerate(owner.spec.tasks)]


def _build_task(job_name: str, task_index: int, task_spec: _VolcanoTask) -> Task:
    name = get_volcano_task_name(task_spec.name, task_index)
    pod_spec = task_spec.template.spec
    invalid_reason = ""
    if pod_spec.hostname and task_spec.replicas > 1:
        invalid_reason = (
            f"the {task_spec.replicas} replicas of task {quote(name)} share one hostname, {quote(pod_spec.hostname)}; "
            "remove spec.hostname from the task's template"
        )
    return Task(
        name,
        task_spec.replicas,
        prefix=f"{job_name}-{name}",
        subdomain=pod_spec.subdomain or job_name,
        fixed_hostname=pod_spec.hostname,
        has_plugins=task_spec.template.has_plugins,
        invalid_reason=invalid_reason,
    )


def _build_start_conditions(depends_on: _DependsOn) -> tuple[StartCondition, ...]:
    if depends_on.iteration == "any" and len(depends_on.name) > 1:  # no single task is required
        return ()
    return tuple(StartCondition(name, "Ready", "dependsOn") for name in depends_on.name)


def _list_plugin_objects(job_name: str, plugin_names: Collection[str]) -> list[tuple[Kind, str]]:
    """List the kind and name of each object that Volcano's plugins in `plugin_names` create for `job_name`.

    The NetworkPolicy is listed even if a flag of svc disables it, so that rankwire does not override that choice.
    """
    objects = []
    if "svc" in plugin_names or not PLUGINS_WITH_SVC.isdisjoint(plugin_names):
        objects += [(kinds.SERVICE, job_name), (kinds.CONFIG_MAP, f"{job_name}-svc"), (kinds.NETWORK_POLICY, job_name)]
    if "ssh" in plugin_names or "mpi" in plugin_names:
        objects.append((kinds.SECRET, f"{job_name}-ssh"))
    if "ray" in plugin_names:
        objects.append((kinds.SERVICE, f"{job_name}-head-svc"))
    return objects


def _parse_plugin_flags(arguments: list[str]) -> dict[str, str]:
    """Return the first word of each flag's value in `arguments`, keyed by flag name.

    The flags belong to Volcano, so a malformed one is not a `Refusal`: parsing stops there, and defaults apply.
    """
    flags = {}
    with contextlib.suppress(Refusal):
        for name, value in split_flags(" ".join(arguments)):
            if words := (value or "").split():
                flags[name] = words[0]
    return flags


class _VolcanoPyTorchPlugin:
    """A model of Volcano's pytorch plugin, which sets environment variables on a pod before admission."""

    def __init__(self, tasks: list[Task], arguments: list[str]) -> None:
        flags = _parse_plugin_flags(arguments)
        task_by_name = {task.name: task for task in tasks}
        self._master = task_by_name.get(flags.get("master", "master"))
        self._worker = task_by_name.get(flags.get("worker", "worker"))
        self._port = flags.get("port", "23456")

    def build_env(self, task: Task, index: int) -> list[EnvVar]:
        """Build the variables that the plugin sets on pod `index` of `task`."""
        if self._master is None or task not in (self._master, self._worker):
            return []
        return [
            EnvVar("MASTER_ADDR", self._master.get_address(0)),
            EnvVar("MASTER_PORT", self._port),
            EnvVar("WORLD_SIZE", str(self._master.size + (self._worker.size if self._worker else 0))),
            EnvVar("RANK", str(0 if task is self._master else index + 1)),
        ]


def _build_volcano_pod(
    template: Pod, index: int, *, job_name: str, task: Task, pytorch_plugin: _VolcanoPyTorchPlugin | None
) -> Pod:
    plugin_env = pytorch_plugin.build_env(task, index) if pytorch_plugin else []
    containers = [
        replace(container, env=[*(container.env or ()), *plugin_env]) for container in template.spec.containers or ()
    ]
    labels = {TASK_SPEC: task.name, _TASK_INDEX_LABEL: str(index)}
    return build_pod(
        template, VOLCANO_JOB, job_name, labels=labels, name=f"{task.prefix}-{index}", containers=containers
    )


def _parse_state(manifest: Json) -> WorkloadState:
    status = decode_as(get_nested_map(manifest, "status"), _Status)
    max_restarts = decode_as(get_nested_map(manifest, "spec").get("maxRetry", 3), int)
    build_state = partial(WorkloadState, restarts=status.retry_count, max_restarts=max_restarts)
    phase = status.state.phase
    transition_time = status.state.last_transition_time or ""
    message = status.state.message or status.state.reason or f"status.state.phase is {phase}"
    if phase in ("Completing", "Completed"):
        return build_state("succeeded", message, transition_time)
    if phase in ("Failed", "Terminating", "Terminated"):
        return build_state("failed", message, transition_time)
    if phase in ("Aborting", "Aborted"):  # an aborted Volcano Job can be resumed
        return build_state("suspended", message)
    has_pods = status.pending + status.running > 0
    return build_state("restarting" if phase == "Restarting" else "active", has_pods=has_pods)
