"""The mutating review of a new Job, which makes a supervised Job wait for a terminating pod before replacing it."""

import contextlib

import msgspec

from rankwire.kube.pod import Json
from rankwire.mutation.patch import Add
from rankwire.refusal import Refusal
from rankwire.validation.replacement_policy import should_wait_for_terminating_pods
from rankwire.webhook.review import (
    AdmissionRequest,
    AdmissionReview,
    ReviewResult,
    decode_review,
    encode_allowed_response,
)
from rankwire.workloads.registry import parse_workload

_REVIEW_DECODER = msgspec.json.Decoder(AdmissionReview[AdmissionRequest[Json]])


async def mutate_job(body: bytes) -> ReviewResult:
    """Review the Job in the AdmissionReview `body`. The Job is always allowed, because `/validate` reports mistakes."""
    request = decode_review(_REVIEW_DECODER, body).request
    patch = []
    with contextlib.suppress(Refusal):
        workload = parse_workload(request.object or {})
        if workload and any(map(should_wait_for_terminating_pods, workload.pod_sets)):
            patch.append(Add("/spec/podReplacementPolicy", "Failed"))
    return ReviewResult(
        encode_allowed_response(request.uid, patch),
        "patched" if patch else "allowed",
        uid=request.uid,
        namespace=request.namespace,
    )
