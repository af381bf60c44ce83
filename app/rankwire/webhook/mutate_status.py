"""The mutating review of `pods/status`, which corrects how a pod counts when its exit code is misleading.

That is the case if a deletion or an eviction ends the pod, or if a shell discards the failure of the world check.
The patch is part of the update that makes the phase terminal, so no controller observes the uncorrected pod.
"""

from datetime import datetime, timedelta

import msgspec
from msgspec import field

from rankwire.inprocess.settings import FAILED_CHECK_PREFIX
from rankwire.kube.names import JOB_LABEL, SUPERVISED_LABEL
from rankwire.kube.pod import KubeStruct, Metadata, Pod
from rankwire.mutation.configured import select_plugins
from rankwire.mutation.patch import Add
from rankwire.plugins.containers import find_main_container, is_sidecar, select_regular_containers
from rankwire.refusal import Refusal
from rankwire.supervisor.notices import FINAL_FAILURE_PREFIX
from rankwire.webhook.review import (
    AdmissionRequest,
    AdmissionReview,
    ReviewResult,
    decode_review,
    encode_allowed_response,
)
from rankwire.webhook.settings import WebhookSettings
from rankwire.workloads.batch_job import TRACKING_FINALIZER

_TERMINAL_PHASES = ("Succeeded", "Failed")
# The reasons of a DisruptionTarget condition with which a pod is terminated before any deletion.
_DIRECT_DISRUPTION_REASONS = ("TerminationByKubelet", "DeletionByPodGC")


class _TerminatedState(KubeStruct):
    finished_at: datetime | None = None
    message: str = ""


class _ContainerState(KubeStruct):
    terminated: _TerminatedState | None = None


class _ContainerStatus(KubeStruct):
    name: str = ""
    state: _ContainerState = field(default_factory=_ContainerState)


class _Condition(KubeStruct):
    type: str = ""
    status: str = ""
    reason: str = ""


class _Status(KubeStruct):
    phase: str = ""
    conditions: list[_Condition] | None = None
    container_statuses: list[_ContainerStatus] | None = None


class _Metadata(Metadata):
    finalizers: list[str] | None = None
    deletion_grace_period_seconds: int | None = None


class _StoredPod(Pod):
    metadata: _Metadata
    status: _Status = field(default_factory=_Status)


class _PreviousPod(KubeStruct):
    status: _Status = field(default_factory=_Status)


class _StatusRequest(AdmissionRequest[_StoredPod]):
    old_object: _PreviousPod | None = None


_REVIEW_DECODER = msgspec.json.Decoder(AdmissionReview[_StatusRequest])


async def mutate_status(body: bytes, settings: WebhookSettings) -> ReviewResult:
    """Review the pod status update in the AdmissionReview `body`. The update is always allowed."""
    request = decode_review(_REVIEW_DECODER, body).request
    pod = request.object
    job_name = (pod.metadata.labels or {}).get(JOB_LABEL, "") if pod else ""
    patch = []
    if pod and job_name and request.old_object and request.sub_resource == "status":
        patch = _build_status_patch(pod, request.old_object.status.phase, settings)
    return ReviewResult(
        encode_allowed_response(request.uid, patch),
        "patched" if patch else "allowed",
        uid=request.uid,
        namespace=request.namespace,
        job=job_name,
    )


def _build_status_patch(pod: _StoredPod, old_phase: str, settings: WebhookSettings) -> list[Add]:
    if pod.status.phase not in _TERMINAL_PHASES or old_phase == "Succeeded":
        return []
    is_interrupted = _is_interrupted(pod)
    patch = []
    # The kubelet may resend Succeeded, so this also applies if `old_phase` is Failed.
    # No controller reads the success of a pod with restartPolicy: Always.
    is_success = pod.status.phase == "Succeeded" and pod.spec.restart_policy != "Always"
    should_fail = (is_interrupted and settings.should_fail_interrupted_pods) or _has_message(pod, FAILED_CHECK_PREFIX)
    if is_success and should_fail:
        patch.append(Add("/status/phase", "Failed"))
    finalizers = pod.metadata.finalizers or []
    is_tracked = TRACKING_FINALIZER in finalizers and old_phase not in _TERMINAL_PHASES
    if is_interrupted and is_tracked and settings.should_replace_evicted_pods and _can_resume_job(pod):
        # The Job controller skips a pod without its finalizer, so neither the back-off nor backoffLimit applies.
        patch.append(Add("/metadata/finalizers", [name for name in finalizers if name != TRACKING_FINALIZER]))
    return patch


def _can_resume_job(pod: _StoredPod) -> bool:
    """Return whether `pod` is supervised, and its supervisor has not reported the job's final failure."""
    return SUPERVISED_LABEL in (pod.metadata.labels or ()) and not _has_message(pod, FINAL_FAILURE_PREFIX)


def _has_message(pod: _StoredPod, prefix: str) -> bool:
    """Return whether the termination message of a container that does the work of `pod` starts with `prefix`."""
    return any(state and state.message.startswith(prefix) for state in _list_work_states(pod))


def _is_interrupted(pod: _StoredPod) -> bool:
    """Return whether a deletion or an eviction began before the work of `pod` ended."""
    for condition in pod.status.conditions or ():
        is_disrupted = condition.type == "DisruptionTarget" and condition.status == "True"
        if is_disrupted and condition.reason in _DIRECT_DISRUPTION_REASONS:
            return True
    if not pod.metadata.deletion_timestamp:
        return False
    grace_period = timedelta(seconds=pod.metadata.deletion_grace_period_seconds or 0)
    deletion_start_time = datetime.fromisoformat(pod.metadata.deletion_timestamp) - grace_period
    # Timestamps have a resolution of 1 s, and a SIGTERM handler often exits within the second of the deletion.
    return any(
        state is None or state.finished_at is None or state.finished_at >= deletion_start_time
        for state in _list_work_states(pod)
    )


def _list_work_states(pod: _StoredPod) -> list[_TerminatedState | None]:
    """List the terminated state, or None, of the main container and each configured container that is no sidecar."""
    try:
        selected_names = select_plugins(pod.metadata.annotations or {}).annotations.containers
    except Refusal:
        selected_names = None
    main_container = find_main_container(pod, selected_names)
    states = {status.name: status.state.terminated for status in pod.status.container_statuses or ()}
    return [
        states.get(container.name)
        for container in select_regular_containers(pod, selected_names)
        if container is main_container or not is_sidecar(container)
    ]
