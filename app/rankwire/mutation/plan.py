"""The plan for one pod, shared by admission, `explain`, `convert`, `status` and the controller."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from rankwire.annotations.pod import filter_rankwire_annotations, parse_declared_position
from rankwire.kube.pod import Container, EnvVar, Json, Pod, VolumeMount, get_controller_reference
from rankwire.mutation.configured import ConfiguredJob, PluginSelection, configure_job, select_plugins
from rankwire.mutation.containers import ContainerPlan, plan_containers
from rankwire.mutation.identity import plan_dns_fields, plan_labels, plan_rank_annotations
from rankwire.mutation.init_containers import plan_init_containers
from rankwire.mutation.shared_memory import find_exclusive_shared_memory, plan_shared_memory
from rankwire.mutation.variables import PluginConfigs, build_env_entries
from rankwire.mutation.volumes import build_file_annotations, build_volume_mounts, plan_volumes
from rankwire.plugins.config import CommandLine, PodConfig, PodFile
from rankwire.plugins.interfaces import WithSupervisor
from rankwire.plugins.plugin import Plugin
from rankwire.plugins.supervision import SupervisorContext, SupervisorSettings
from rankwire.refusal import Refusal
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.job import Position
from rankwire.workloads.locate import get_owner_key, locate_pod
from rankwire.workloads.registry import get_pod_adapter
from rankwire.workloads.request import Owner, OwnerKey, PodRequest

_DEFAULT_SETTINGS = SupervisorSettings()


class IndexOutOfRangeError(Refusal):
    """A pod's index is outside its task's range. A stale cached owner can cause this, so the caller may refetch."""


class ParsedPod(Struct, gc=False):
    """An opted-in pod with parsed annotations. If `owner_key` is set, the caller must fetch that owner."""

    request: PodRequest
    selection: PluginSelection
    adapter: WorkloadAdapter
    owner_key: OwnerKey | None

    @property
    def optional_owner_key(self) -> OwnerKey | None:
        """The key of an owner that is read only for its failure policy, so that `plan_pod` also works without it."""
        is_useful = self.selection.is_supervised and self.adapter.has_failure_policy and self.owner_key is None
        return self.adapter.get_owner_key(self.request) if is_useful else None

    def locate_pod(self, owner: Owner | None) -> Position:
        """Return the pod's job, task and index. `owner` is the object that `owner_key` resolves to."""
        return locate_pod(self.request, self.adapter, owner)

    def configure_job(self, position: Position) -> ConfiguredJob:
        """Return the plugins that apply to the pod at `position`."""
        return configure_job(self.selection.adapt_to_pod(self.request.pod, position.job), position.job)


class Plan(Struct):
    """The changes that rankwire applies to one pod. Values that the pod already has are omitted."""

    pod: Pod
    job: ConfiguredJob
    position: Position
    spec_fields: dict[str, str]
    labels: dict[str, str]
    annotations: dict[str, str]
    containers: list[ContainerPlan]  # the containers that plugins configure
    volumes: list[Json]
    init_containers: list[Container]
    shared_memory_containers: list[ContainerPlan]  # the containers whose only change is the /dev/shm mount

    @property
    def selection(self) -> PluginSelection:
        return self.job.selection

    @property
    def rank(self) -> int | None:
        return self.job.get_rank(self.position.task, self.position.index)

    def get_environments(self) -> dict[str, list[EnvVar]]:
        """Return every container's env after the patch, by container name."""
        spec = self.pod.spec
        containers = (*(spec.containers or ()), *(spec.init_containers or ()), *self.init_containers)
        original_envs = {container.name: container.env or [] for container in containers}
        return original_envs | {plan.container.name: plan.env for plan in self.containers}

    def get_commands(self) -> dict[str, CommandLine]:
        """Return the commands that rankwire adds or changes, by container name."""
        init_commands = {container.name: CommandLine.from_container(container) for container in self.init_containers}
        return init_commands | {
            plan.container.name: plan.command
            for plan in self.containers
            if plan.command != CommandLine.from_container(plan.container)
        }

    def get_mounts(self) -> dict[str, list[VolumeMount]]:
        """Return the volume mounts that rankwire adds, by container name."""
        plans = self.containers + self.shared_memory_containers
        init_mounts = {container.name: container.volume_mounts or [] for container in self.init_containers}
        return init_mounts | {plan.container.name: build_volume_mounts(plan.mounts) for plan in plans if plan.mounts}

    def get_files(self) -> dict[str, str]:
        """Return the content of each mounted `PodFile`, by its path in the container."""
        mounts = (*plan.mounts for plan in self.containers)
        return {
            f"{mount.path}/{mount.source.name}": mount.source.text
            for mount in mounts
            if isinstance(mount.source, PodFile)
        }

    def find_overridden_variables(self) -> Iterator[tuple[Container, list[str]]]:
        """Yield each container whose env overrides plugin variables with different values, and those variables."""
        for plan in self.containers:
            desired_entries = {entry.name: entry for entry in build_env_entries(plan.desired_env)}
            user_env = plan.container.env or ()
            if names := [entry.name for entry in user_env if desired_entries.get(entry.name, entry) != entry]:
                yield plan.container, names


def parse_pod(pod: Pod, namespace: str, annotations: dict[str, str] | None = None) -> ParsedPod:
    """Parse and validate the annotations of `pod`. Pass `annotations` if they are already filtered by prefix."""
    annotations = annotations or filter_rankwire_annotations(pod.metadata.annotations)
    declared = parse_declared_position(annotations)
    selection = select_plugins(annotations)
    controller = get_controller_reference(pod.metadata.owner_references)
    request = PodRequest(
        pod=pod, namespace=namespace, annotations=selection.annotations, declared=declared, controller=controller
    )
    adapter = get_pod_adapter(pod.metadata, controller)
    return ParsedPod(request=request, selection=selection, adapter=adapter, owner_key=get_owner_key(request, adapter))


def plan_pod(parsed_pod: ParsedPod, owner: Owner | None, settings: SupervisorSettings = _DEFAULT_SETTINGS) -> Plan:
    """Compute the plan for `parsed_pod`. `owner` is the object for its `owner_key` or `optional_owner_key`."""
    pod = parsed_pod.request.pod
    annotations = parsed_pod.request.annotations
    position = parsed_pod.locate_pod(owner)
    job = parsed_pod.configure_job(position)
    index = position.index or 0
    max_replicas = job.get_max_replicas(position.task)
    if not 0 <= index < max_replicas:
        size_source = annotations.tasks_annotation if annotations.tasks else "the pod's owner"
        raise IndexOutOfRangeError(
            f"the pod's index {index} is outside task {position.task.name}, which requires "
            f"0 <= index < {max_replicas}; set the task's size in {size_source} to the workload's pod count"
        )
    configs = _configure_plugins(parsed_pod, job, position, owner=owner, settings=settings)
    spec_fields = plan_dns_fields(pod.spec, position)
    containers = plan_containers(pod, annotations.containers, configs)
    init_containers = plan_init_containers(pod, containers, configs)
    needs_shared_memory = any(config.shared_memory for _, config in configs)
    shared_memory_containers = plan_shared_memory(pod, containers) if needs_shared_memory else []
    mounts = [*plan.mounts for plan in containers + shared_memory_containers]
    return Plan(
        pod=pod,
        job=job,
        position=position,
        spec_fields=spec_fields,
        labels=plan_labels(pod, position, is_supervised=job.is_supervised),
        annotations=plan_rank_annotations(pod, configs) | build_file_annotations(mounts),
        containers=containers,
        volumes=plan_volumes(pod, mounts),
        init_containers=init_containers,
        shared_memory_containers=shared_memory_containers,
    )


def _configure_plugins(
    parsed_pod: ParsedPod, job: ConfiguredJob, position: Position, *, owner: Owner | None, settings: SupervisorSettings
) -> PluginConfigs:
    """Return each plugin of `job` with its configuration for the pod. A supervisor's depends on earlier plugins'."""
    pod = parsed_pod.request.pod
    if not job.is_supervised:
        return [(plugin, plugin.configure_pod(position, pod)) for plugin in job.plugins]
    configs: list[tuple[Plugin[Any], PodConfig]] = []
    for plugin in job.plugins:
        if not isinstance(plugin, WithSupervisor):
            configs.append((plugin, plugin.configure_pod(position, pod)))
            continue
        shared_memory_directory = ""
        if any(config.shared_memory for _, config in configs):
            shared_memory_directory = find_exclusive_shared_memory(pod, plugin.find_main_container(pod))
        context = SupervisorContext(
            settings=settings,
            failure_policy=parsed_pod.adapter.get_failure_policy(parsed_pod.request, owner),
            is_replaceable=parsed_pod.adapter.replaces_deleted_pods,
            shared_memory_directory=shared_memory_directory,
        )
        configs.append((plugin, plugin.configure_supervisor(position, pod, context)))
    return configs
