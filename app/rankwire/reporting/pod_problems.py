"""Problems of pods that cannot start, cannot terminate or cannot reach their peers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rankwire.kube import names
from rankwire.refusal import format_names
from rankwire.reporting.evidence import Event, Evidence
from rankwire.reporting.job_view import JobView, PodView, parse_timestamp
from rankwire.reporting.model import Problem

_STARTUP_REASONS = ("", "ContainerCreating", "PodInitializing")
_STATE_BY_EVENT_REASON = frozendict(
    FailedMount="waiting for a volume",
    FailedAttachVolume="waiting for a volume",
    FailedCreatePodSandBox="waiting for a sandbox",
)
# The time allowed for a pod to disappear after its deletion deadline, and for pods to stop after a job has finished.
_TERMINATION_TIMEOUT_SECONDS = 30


class ContainerError(NamedTuple):
    """The Kubernetes reason and message of a container that is not running."""

    reason: str
    message: str


class _BlockedState(NamedTuple):
    """The problem cause, state and details of a pod that cannot start or terminate."""

    cause: str
    state: str
    detail: str


def find_container_error(pod: PodView) -> ContainerError | None:
    """Return the error of the first container of the unfinished `pod` that cannot start or has crashed."""
    if pod.summary.is_finished:
        return None
    for container in pod.containers:
        waiting = container.state.get("waiting")
        if waiting and waiting.reason not in _STARTUP_REASONS:
            return ContainerError(waiting.reason, waiting.message)
        # A container in a crash loop is observed as terminated more often than in CrashLoopBackOff.
        if (termination := container.termination) and termination.exit_code:
            message = f"container {container.name} exited with {termination.exit_code}"
            return ContainerError(termination.reason or "Error", message)
    return None


def find_blocked_pods(job: JobView, evidence: Evidence) -> Iterator[Problem]:
    """Yield one problem for each state in which pods of `job` cannot start or cannot terminate."""
    events_by_uid = {
        event.involved_object.uid: event for event in evidence.events if event.reason in _STATE_BY_EVENT_REASON
    }
    first_by_state: dict[str, _BlockedState] = {}
    pod_names_by_state: dict[str, list[str]] = {}
    for pod in job.pods:
        if blocked := _find_blocked_state(pod, events_by_uid, job.snapshot_time):
            first_by_state.setdefault(blocked.state, blocked)
            pod_names_by_state.setdefault(blocked.state, []).append(pod.name)
    for state, blocked in first_by_state.items():
        detail = f" ({blocked.detail})" if blocked.detail else ""
        yield Problem(blocked.cause, f"{format_names(pod_names_by_state[state])}: {state}{detail}")


def _find_blocked_state(pod: PodView, events_by_uid: Mapping[str, Event], now: float) -> _BlockedState | None:
    status = pod.stored.status
    if pod.summary.is_finished:
        return None
    if pod.summary.is_deleting:
        if now < parse_timestamp(pod.stored.metadata.deletion_timestamp) + _TERMINATION_TIMEOUT_SECONDS:
            return None
        fix = f"if node {pod.summary.node} is down, delete the node or taint it with node.kubernetes.io/out-of-service"
        return _BlockedState("stuck", "still terminating", fix)
    if not pod.summary.node:
        message = "".join(condition.message for condition in status.conditions if condition.type == "PodScheduled")
        return _BlockedState("unscheduled", "not scheduled", message or "no scheduler has processed the pod yet")
    if error := find_container_error(pod):
        return _BlockedState("stuck", f"in {error.reason}", error.message)
    if not status.pod_ip and (event := events_by_uid.get(pod.summary.uid)):
        return _BlockedState("stuck", _STATE_BY_EVENT_REASON[event.reason], event.message)
    return None


def find_duplicate_replicas(job: JobView) -> Iterator[Problem]:
    """Yield a problem if a task and index of `job` has more than one unfinished pod."""
    duplicates = []
    for (_, index), pods in job.pods_by_replica.items():
        unfinished_pods = [pod for pod in pods if not pod.summary.is_finished]
        if index is not None and len(unfinished_pods) > 1:
            duplicates.append(unfinished_pods)
    if not duplicates:
        return
    pods, *other_duplicates = duplicates
    if any(pod.summary.is_deleting for pod in pods):
        fix = "set podReplacementPolicy: Failed, so that a replacement waits for the terminating pod"
    else:
        fix = "delete one of the pods"
    identity = pods[0].summary.address if pods[0].rank is None else f"rank {pods[0].rank}"
    remainder = f", and {len(other_duplicates):,} more replicas have duplicate pods" if other_duplicates else ""
    yield Problem("duplicate", f"{format_names(pod.name for pod in pods)} both have {identity}{remainder}; {fix}")


def find_stranded_pods(job: JobView) -> Iterator[Problem]:
    """Yield a problem if restarted pods of a fixed-size world cannot rendezvous, because a peer has succeeded."""
    samples = job.topology.samples_by_task
    fixed_tasks = {task for task, sample in samples.items() if sample.job.find_fixed_world_plugin(sample.position.task)}
    fixed_tasks -= job.status.lifecycle.left_to_finish
    pods = [pod for pod in job.pods if pod.summary.task in fixed_tasks]
    succeeded_pods = [pod for pod in pods if pod.summary.phase == "Succeeded"]
    if not succeeded_pods:
        return
    first_succeeded = min(succeeded_pods, key=lambda pod: pod.summary.finished_at)
    success_time = parse_timestamp(first_succeeded.summary.finished_at)
    unreplaced_pods = set(job.unreplaced_pods)

    def is_started_after_success(pod: PodView) -> bool:
        if parse_timestamp(pod.summary.created) > success_time:
            return True
        is_retry = pod.summary.restart_count > 0 or job.pods_by_replica[pod.summary.replica_key][0] is not pod
        return is_retry and not 0 < pod.start_time < success_time

    titles = [
        pod.title for pod in pods if pod in unreplaced_pods or (pod.summary.is_live and is_started_after_success(pod))
    ]
    if titles:
        yield Problem(
            "stranded",
            f"{first_succeeded.title} has succeeded and will not run again, so {format_names(titles)} cannot complete "
            "a new rendezvous; delete and reapply the job, with the plugin restart to restart all ranks together",
        )


def find_leftover_sidecars(job: JobView) -> Iterator[Problem]:
    """Yield a problem if a sidecar keeps a pod of `job` running after the main container has exited."""
    pod_names: dict[str, None] = {}
    sidecar_names: dict[str, None] = {}
    for pod in job.pods:
        termination = pod.main_container.termination
        if not pod.summary.is_live or termination is None:
            continue
        if job.snapshot_time <= parse_timestamp(termination.finished_at) + _TERMINATION_TIMEOUT_SECONDS:
            continue
        for container in pod.stored.status.container_statuses:
            if "running" in container.state:
                pod_names[pod.name] = None
                sidecar_names[container.name] = None
    if pod_names:
        yield Problem(
            "leftover",
            f"{format_names(pod_names)}: the main container has exited, but {format_names(sidecar_names)} is still "
            "running, so the pod cannot finish; move the sidecar to initContainers with restartPolicy: Always",
        )


def find_leftover_pods(job: JobView) -> Iterator[Problem]:
    """Yield a problem if pods still run `_TERMINATION_TIMEOUT_SECONDS` after the lifecycle has finished `job`."""
    outcome = job.status.outcome or job.status.unconfirmed_success
    if outcome is None or not outcome.is_from_lifecycle:
        return
    if job.snapshot_time < parse_timestamp(outcome.finished_at) + _TERMINATION_TIMEOUT_SECONDS:
        return
    pods = [pod for pod in job.pods if pod.summary.is_live]
    if outcome.succeeded:
        pods = [pod for pod in pods if pod.summary.task in job.status.lifecycle.stops]
    if not pods:
        return
    workloads = format_names(dict.fromkeys(pod.workload.title for pod in pods))
    if outcome.workloads_to_terminate:
        fix = f"check that `rankwire controller` is running, or delete {workloads}"
    else:
        fix = f"rankwire terminates only batch Jobs, so delete {workloads} or give the workload a completion policy"
    pod_names = format_names(pod.name for pod in pods)
    yield Problem("leftover", f"the job has finished, but these pods are still running: {pod_names}; {fix}")


def find_missing_endpoints(job: JobView, evidence: Evidence) -> Iterator[Problem]:
    """Yield a problem for each Service whose EndpointSlices omit a live pod of `job` that has an IP address."""
    pods = [pod.stored for pod in job.pods if pod.summary.is_live and pod.stored.status.pod_ip]
    for service_name, hostnames in evidence.endpoint_hostnames.items():
        selected = (pod for pod in pods if pod.metadata.get_label_or_annotation(names.SUBDOMAIN_LABEL) == service_name)
        if missing_hostnames := [pod.spec.hostname for pod in selected if pod.spec.hostname not in hostnames]:
            yield Problem(
                "no-endpoints",
                f"the Service {service_name} has no endpoints for {format_names(missing_hostnames)}, so these "
                "hostnames do not resolve; if the problem persists, check the cluster's EndpointSlice controller",
            )
