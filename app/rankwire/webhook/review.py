"""The wire format of AdmissionReview."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import pybase64
from msgspec import Meta

from rankwire.kube.pod import KubeStruct
from rankwire.mutation.patch import Operation

type Outcome = Literal["patched", "allowed", "ignored", "refused", "rejected", "error"]

MAX_REVIEW_BYTES = 7 * 1024 * 1024


class InvalidReviewError(Exception):
    """The request body is not a valid AdmissionReview."""


class GroupKind(KubeStruct):
    """The API group and kind of the object under review."""

    group: str = ""
    kind: str = ""


class RequestEnvelope(KubeStruct):
    """The `request` of an AdmissionReview, without `object` and `oldObject`."""

    uid: Annotated[str, Meta(min_length=1, max_length=253)]
    kind: GroupKind | None = None
    operation: str = ""
    namespace: str = ""
    sub_resource: str = ""


class AdmissionRequest[T](RequestEnvelope):
    """The `request` of an AdmissionReview, with `object` decoded as `T`."""

    object: T | None = None


class AdmissionReview[T](KubeStruct):
    """An AdmissionReview from the API server, with `request` decoded as `T`."""

    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: T


def decode_review[T](decoder: msgspec.json.Decoder[T], body: bytes) -> T:
    """Decode `body` with `decoder`. Raise `InvalidReviewError` if `body` is invalid."""
    try:
        return decoder.decode(body)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InvalidReviewError(
            f"the body is not an admission.k8s.io/v1 AdmissionReview: {str(error)[:200]}"
        ) from None


class _DenialStatus(KubeStruct):
    code: int
    message: str


class _AdmissionResponse(KubeStruct):
    uid: str
    allowed: bool
    patch_type: str | None = None
    patch: msgspec.Raw | None = None
    status: _DenialStatus | None = None
    warnings: list[str] | None = None


class _ResponseReview(KubeStruct):
    api_version: str
    kind: str
    response: _AdmissionResponse


_encode_json = msgspec.json.Encoder().encode


def encode_allowed_response(
    uid: str, patch: Sequence[Operation] | None = None, warnings: list[str] | None = None
) -> bytes:
    """Encode an AdmissionReview that allows request `uid`, with an optional JSON `patch` and `warnings`."""
    response = _AdmissionResponse(uid, allowed=True, warnings=warnings or None)
    if patch:
        response.patch_type = "JSONPatch"
        # msgspec can base64-encode bytes, but is ten times slower, which is measurable on a large job's patch.
        response.patch = msgspec.Raw(b'"%b"' % pybase64.b64encode(_encode_json(patch)))
    return _encode_review(response)


def encode_denied_response(uid: str, message: str) -> bytes:
    """Encode an AdmissionReview that denies request `uid` with `message`."""
    return _encode_review(_AdmissionResponse(uid, allowed=False, status=_DenialStatus(400, message)))


def _encode_review(response: _AdmissionResponse) -> bytes:
    return _encode_json(_ResponseReview("admission.k8s.io/v1", "AdmissionReview", response))


class ReviewResult(msgspec.Struct, gc=False):
    """A review's response `body`, and its log and metric fields, which never contain a pod's env values."""

    body: bytes
    outcome: Outcome
    uid: str = ""
    namespace: str = ""
    job: str = ""
    plugin: str = ""
    reason: str = ""
