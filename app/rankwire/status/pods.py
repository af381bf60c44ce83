"""A stored pod, and the fixed-size summary of that pod which a snapshot holds."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from sys import intern

from msgspec import Struct, field

from rankwire.annotations.pod import JOB_ANNOTATION_KEYS, filter_rankwire_annotations
from rankwire.kube import names
from rankwire.kube.pod import Container, KubeStruct, Metadata, OwnerReference, Pod, PodSpec, get_controller_reference
from rankwire.mutation.configured import select_plugins
from rankwire.mutation.volumes import build_owner_key
from rankwire.plugins.containers import find_main_container
from rankwire.refusal import Refusal
from rankwire.supervisor.notices import FINAL_FAILURE_PREFIX
from rankwire.supervisor.status import MAX_TERMINATION_MESSAGE_BYTES
from rankwire.workloads.batch_job import TRACKING_FINALIZER
from rankwire.workloads.registry import find_pod_owner
from rankwire.workloads.workload import Condition

# The webhook sets this label on every pod that it mutates, including a pod that is excluded from its job.
ADMITTED_LABEL = names.TASK_LABEL
# The kubelet's final delete request, which follows the exit of a pod, moves `deletionTimestamp` to the current time.
_MAX_FINAL_DELETION_DELAY = timedelta(seconds=5)
_MAX_REFERENCE_FIELD_LENGTH = 253
_OWNER_KEY_PREFIX = build_owner_key("")

# A pod's task name and index.
type ReplicaKey = tuple[str, int | None]


class ContainerState(KubeStruct):
    """A container's `waiting`, `running` or `terminated` state."""

    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: str | None = None
    finished_at: str | None = None


class ContainerStatus(KubeStruct):
    """An entry of `status.containerStatuses`."""

    name: str
    restart_count: int = 0
    state: dict[str, ContainerState] = {}
    last_state: dict[str, ContainerState] = {}

    @property
    def termination(self) -> ContainerState | None:
        """The `terminated` state, or None if the container has not exited or has restarted."""
        return self.state.get("terminated")

    @property
    def last_termination(self) -> ContainerState | None:
        return self.last_state.get("terminated")

    @property
    def started_at(self) -> str:
        """The start time of the current run; empty while the container is waiting."""
        return max((state.started_at or "" for state in self.state.values()), default="")


class PodStatus(KubeStruct):
    """A pod's `status`."""

    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    pod_ip: str = field(default="", name="podIP")
    conditions: list[Condition] = []
    init_container_statuses: list[ContainerStatus] = []
    container_statuses: list[ContainerStatus] = []

    @property
    def all_container_statuses(self) -> list[ContainerStatus]:
        return self.init_container_statuses + self.container_statuses

    def get_container_status(self, name: str) -> ContainerStatus:
        """Return the status of container `name`, or of the first container if `name` is empty.

        The result has no state until the kubelet reports one.
        """
        matches = (container for container in self.container_statuses if container.name == name or not name)
        return next(matches, None) or ContainerStatus(name)

    def find_failed_runs(self, main: ContainerStatus) -> Iterator[tuple[ContainerStatus, ContainerState]]:
        """Yield each container with each of its terminations that has a non-zero exit code, oldest first.

        Once `main` has run, only `main` counts: a sidecar that is stopped after `main` may exit with any code.
        """
        for container in [main] if main.started_at or main.last_state else self.all_container_statuses:
            for termination in (container.last_termination, container.termination):
                if termination and termination.exit_code:
                    yield container, termination


class _KeyToPath(KubeStruct):
    key: str = ""


class _ConfigMapProjection(KubeStruct):
    items: list[_KeyToPath] = []


class _VolumeProjection(KubeStruct):
    config_map: _ConfigMapProjection = field(default_factory=_ConfigMapProjection)


class _ProjectedVolumeSource(KubeStruct):
    sources: list[_VolumeProjection] | None = None


class _Volume(KubeStruct):
    projected: _ProjectedVolumeSource | None = None


class _ContainerIdentity(KubeStruct):
    name: str = ""
    image: str = ""


class _LivePodSpec(KubeStruct):
    hostname: str = ""
    subdomain: str = ""
    node_name: str = ""
    containers: list[_ContainerIdentity] = []
    volumes: list[_Volume] = []


class _LiveMetadata(Metadata):
    finalizers: list[str] | None = None
    deletion_grace_period_seconds: int | None = None


class LivePod(KubeStruct):
    """A stored pod with only the name and image of each container, whose specs are most of a pod's bytes."""

    metadata: _LiveMetadata = field(default_factory=_LiveMetadata)
    spec: _LivePodSpec = field(default_factory=_LivePodSpec)
    status: PodStatus = field(default_factory=PodStatus)


class PodSummary(Struct, frozen=True, gc=False):
    """The fields of a pod that a job's status depends on. The summary's size is independent of the pod's size."""

    name: str
    uid: str
    job: str
    task: str
    index: int | None
    address: str
    has_address_label: bool  # the label that the job's headless Service selects
    is_excluded: bool
    is_supervised: bool  # False for a pod that release 0.2.0 admitted, which lacks the label
    controller: OwnerReference | None
    owner: OwnerReference | None  # the highest owner whose uid is recorded on the pod
    owner_key: str  # the key that the pod requires in the ConfigMap of the job's Secret
    annotations_hash: int
    created: str
    is_deleting: bool
    is_disrupted: bool  # deleted, or terminated by the kubelet: exit code 0 may come from a SIGTERM handler
    is_miscounted: bool  # the Job controller counts the pod as succeeded, although a disruption caused its exit
    phase: str
    is_ready: bool
    node: str
    finished_at: str
    give_up_message: str  # the termination message of a supervisor that will not restart the job
    main_container_name: str
    restart_count: int  # of the main container
    has_started: bool  # the main container is running or terminated
    is_running: bool  # the pod is live and Running, and the main container is neither waiting nor terminated
    has_succeeded: bool  # the main container exited with code 0 undisrupted, even if a sidecar keeps the pod running
    has_failed: bool  # the status records a failure of a container or of the pod, even if the container restarted

    @property
    def replica_key(self) -> ReplicaKey:
        return self.task, self.index

    @property
    def is_finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def has_completed(self) -> bool:
        """Whether the pod's phase is Succeeded as a result of its own work."""
        return self.phase == "Succeeded" and not self.is_disrupted

    @property
    def give_up_summary(self) -> str:
        """The first line of `give_up_message`, which omits the failure's log lines."""
        return self.give_up_message.partition("\n")[0]

    @property
    def is_live(self) -> bool:
        return not self.is_finished and not self.is_deleting


def summarize_pod(pod: LivePod) -> PodSummary | None:
    """Summarize `pod`. Return None unless `pod` has both a rankwire annotation and a valid job label."""
    metadata = pod.metadata
    status = pod.status
    labels = metadata.labels or {}
    job_name = labels.get(names.JOB_LABEL) or labels.get(names.EXCLUDED_LABEL, "")
    annotations = filter_rankwire_annotations(metadata.annotations)
    if not annotations or not names.is_object_name(job_name):
        return None
    index = names.parse_unsigned_int(labels.get(names.INDEX_LABEL))
    terminations = [
        termination
        for container in status.container_statuses
        for termination in (container.termination, container.last_termination)
        if termination
    ]
    give_up_messages = (state.message for state in terminations if state.message.startswith(FINAL_FAILURE_PREFIX))
    controller = get_controller_reference(metadata.owner_references)
    owner = find_pod_owner(metadata)
    main = status.get_container_status(_find_main_container_name(pod, annotations))
    is_deleting = metadata.deletion_timestamp is not None
    is_stopped_by_kubelet = any(map(_is_kubelet_termination, status.conditions))
    is_disrupted = is_deleting or is_stopped_by_kubelet
    has_exited_zero = main.termination is not None and main.termination.exit_code == 0
    # The deletion of a pod may set the phase to Failed although the main container exited with code 0.
    is_pod_failure = status.phase == "Failed" and not (main.termination and is_deleting)
    return PodSummary(
        name=metadata.name,
        uid=metadata.uid,
        job=intern(job_name),
        task=intern(labels.get(names.TASK_LABEL, "")),
        index=index,
        address="" if index is None else f"{pod.spec.hostname}.{pod.spec.subdomain}",
        has_address_label=names.SUBDOMAIN_LABEL in labels,
        is_excluded=names.JOB_LABEL not in labels,
        is_supervised=labels.get(names.SUPERVISED_LABEL) == "true",
        controller=controller and _compact_reference(controller),
        owner=owner and _compact_reference(owner),
        owner_key=intern(_find_owner_key(pod.spec)),
        annotations_hash=hash(tuple(map(annotations.get, JOB_ANNOTATION_KEYS))),
        created=intern(metadata.creation_timestamp or ""),
        is_deleting=is_deleting,
        is_disrupted=is_disrupted,
        is_miscounted=status.phase == "Succeeded" and (is_stopped_by_kubelet or _is_counted_deletion(metadata, main)),
        phase=intern(status.phase),
        is_ready=any(condition.type == "Ready" and condition.status == "True" for condition in status.conditions),
        node=intern(pod.spec.node_name),
        finished_at=max((termination.finished_at or "" for termination in terminations), default=""),
        give_up_message=intern(next(give_up_messages, "")[:MAX_TERMINATION_MESSAGE_BYTES]),
        main_container_name=intern(main.name),
        restart_count=main.restart_count,
        has_started=bool(main.started_at),
        is_running=status.phase == "Running" and not is_deleting and main.state.keys() <= {"running"},
        has_succeeded=not is_disrupted
        and (status.phase == "Succeeded" or (has_exited_zero and status.phase != "Failed")),
        has_failed=is_pod_failure or any(status.find_failed_runs(main)),
    )


def _is_kubelet_termination(condition: Condition) -> bool:
    """Return whether `condition` records a node shutdown or a node-pressure eviction, which delete no pod."""
    return (condition.type, condition.status, condition.reason) == ("DisruptionTarget", "True", "TerminationByKubelet")


def _is_counted_deletion(metadata: _LiveMetadata, main: ContainerStatus) -> bool:
    """Return whether the deletion preceded the exit of `main`, and the Job controller has yet to count the pod."""
    finished_at = main.termination.finished_at if main.termination else None
    if not (metadata.deletion_timestamp and finished_at and TRACKING_FINALIZER in (metadata.finalizers or ())):
        return False
    grace_period = timedelta(seconds=metadata.deletion_grace_period_seconds or 0)
    request_time = datetime.fromisoformat(metadata.deletion_timestamp) - grace_period
    tolerance = timedelta(0) if grace_period else _MAX_FINAL_DELETION_DELAY
    return request_time - datetime.fromisoformat(finished_at) <= tolerance


def _find_main_container_name(pod: LivePod, annotations: Mapping[str, str]) -> str:
    """Return the name of the main container of `pod` by the rule that admission uses, or "" if there is none."""
    if len(pod.spec.containers) == 1:
        return pod.spec.containers[0].name
    selected_names = None
    with contextlib.suppress(Refusal):  # the annotations may have been edited since admission
        selected_names = select_plugins(annotations).annotations.containers
    containers = [Container(name=container.name, image=container.image) for container in pod.spec.containers]
    main = find_main_container(Pod(pod.metadata, PodSpec(containers=containers)), selected_names)
    return main.name if main else ""


def _compact_reference(owner: OwnerReference) -> OwnerReference:
    """Truncate and intern the fields of `owner`: the API server does not limit them, and a job's pods share them."""
    fields = (owner.api_version, owner.kind, owner.name, owner.uid)
    api_version, kind, name, uid = (intern(value[:_MAX_REFERENCE_FIELD_LENGTH]) for value in fields)
    return OwnerReference(api_version=api_version, kind=kind, name=name, uid=uid)


def _find_owner_key(spec: _LivePodSpec) -> str:
    projections = (*(volume.projected.sources or ()) for volume in spec.volumes if volume.projected)
    items = (*projection.config_map.items for projection in projections)
    return next((item.key for item in items if item.key.startswith(_OWNER_KEY_PREFIX)), "")
