"""The mutating review of a pod. It is independent of HTTP, and reads the cluster only through its arguments."""

from typing import Protocol

import msgspec

from rankwire.annotations.pod import filter_rankwire_annotations
from rankwire.kube.pod import Pod
from rankwire.kube.version import KubeVersion
from rankwire.mutation.node_affinity import build_avoidance_patch
from rankwire.mutation.patch import build_patch
from rankwire.mutation.plan import IndexOutOfRangeError, ParsedPod, Plan, parse_pod, plan_pod
from rankwire.mutation.reinvocation import extend_patch, revert_stale_changes
from rankwire.mutation.service_names import validate_service_names
from rankwire.plugins.supervision import SupervisorSettings
from rankwire.refusal import Refusal
from rankwire.webhook.avoided_nodes import AvoidedNodeReader
from rankwire.webhook.review import (
    AdmissionRequest,
    AdmissionReview,
    InvalidReviewError,
    Outcome,
    RequestEnvelope,
    ReviewResult,
    decode_review,
    encode_allowed_response,
    encode_denied_response,
)
from rankwire.webhook.settings import DEFAULT_SETTINGS, WebhookSettings
from rankwire.workloads.request import Owner, OwnerKey

_POD_REVIEW_DECODER = msgspec.json.Decoder(AdmissionReview[AdmissionRequest[Pod]])
_ENVELOPE_DECODER = msgspec.json.Decoder(AdmissionReview[RequestEnvelope])


class OwnerUnavailableError(Exception):
    """The pod's owner cannot be read. This is not a user error, so the response is HTTP 500."""


class OwnerSource(Protocol):
    """The interface through which admission reads pods' owners."""

    async def get(self, key: OwnerKey, *, fresh: bool = False) -> Owner:
        """Return the owner at the end of the chain from `key`. With `fresh`, the read must start after this call."""


def _is_pod_creation(request: RequestEnvelope) -> bool:
    kind = request.kind
    is_pod = kind is None or (kind.kind == "Pod" and not kind.group)
    return is_pod and request.operation == "CREATE" and not request.sub_resource


def _decode_request(body: bytes) -> tuple[RequestEnvelope, Pod | None]:
    """Decode the request in `body` and its pod. The pod is None unless the request creates one."""
    try:
        request = decode_review(_POD_REVIEW_DECODER, body).request
    except InvalidReviewError:
        envelope = decode_review(_ENVELOPE_DECODER, body).request
        if _is_pod_creation(envelope):
            raise
        return envelope, None
    return request, request.object if _is_pod_creation(request) else None


async def mutate(
    body: bytes,
    owners: OwnerSource,
    kube_version: KubeVersion,
    *,
    settings: WebhookSettings = DEFAULT_SETTINGS,
    avoided_nodes: AvoidedNodeReader | None = None,
) -> ReviewResult:
    """Review the pod in the AdmissionReview `body`, reading its owner from `owners` if required."""
    request, pod = _decode_request(body)
    uid = request.uid
    if pod is None or not (annotations := filter_rankwire_annotations(pod.metadata.annotations)):
        return ReviewResult(encode_allowed_response(uid), "ignored", uid=uid, namespace=request.namespace)
    namespace = request.namespace or pod.metadata.namespace
    job_name = ""
    plugin = ""
    reason = ""
    outcome: Outcome
    reversion = revert_stale_changes(pod)
    try:
        parsed_pod = parse_pod(pod, namespace, annotations)
        plugin = parsed_pod.selection.main_plugin
        if owner_key := parsed_pod.owner_key:
            job_name = owner_key.name
            plan = await _plan_with_owner(parsed_pod, owner_key, owners, settings=settings.supervisor)
        else:
            optional_key = parsed_pod.optional_owner_key
            owner = await _fetch_optional_owner(optional_key, owners) if optional_key else None
            plan = plan_pod(parsed_pod, owner, settings.supervisor)
        job_name = plan.position.job.name
        validate_service_names(plan, kube_version)
    except Refusal as refusal:
        outcome = "refused"
        reason = str(refusal)
        response = encode_denied_response(uid, reason)
    except OwnerUnavailableError as error:
        outcome = "error"
        reason = str(error)
        response = reason.encode()
    else:
        patch = extend_patch(build_patch(plan), plan, reversion)
        if avoided_nodes and settings.should_avoid_nodes and plan.job.is_supervised:
            patch += build_avoidance_patch(pod.spec, await avoided_nodes.fetch_avoidance(namespace, job_name))
        outcome = "patched" if patch else "allowed"
        response = encode_allowed_response(uid, patch, plan.job.warnings)
    return ReviewResult(response, outcome, uid=uid, namespace=namespace, job=job_name, plugin=plugin, reason=reason)


async def _fetch_optional_owner(key: OwnerKey, owners: OwnerSource) -> Owner | None:
    try:
        return await owners.get(key)
    except Refusal, OwnerUnavailableError:
        return None


async def _plan_with_owner(
    parsed_pod: ParsedPod, owner_key: OwnerKey, owners: OwnerSource, *, settings: SupervisorSettings
) -> Plan:
    try:
        plan = plan_pod(parsed_pod, await owners.get(owner_key), settings)
        if plan.position.is_in_range:
            return plan
    except IndexOutOfRangeError:
        pass
    # The workload may have been scaled up since the owner was cached.
    return plan_pod(parsed_pod, await owners.get(owner_key, fresh=True), settings)
