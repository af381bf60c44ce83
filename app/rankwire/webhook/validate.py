"""The validating review of a workload, which reports errors at `kubectl apply` instead of at pod creation."""

import msgspec

from rankwire.kube import kinds
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.names import is_dns_label
from rankwire.kube.pod import Json, KubeStruct, Metadata, get_controller_reference
from rankwire.kube.version import KubeVersion
from rankwire.refusal import Refusal
from rankwire.validation.admitted import OwnerNotFoundError
from rankwire.validation.conflicts import validate_no_job_conflict
from rankwire.validation.resize import validate_resize
from rankwire.validation.workload import ValidatedWorkload, validate_workload
from rankwire.webhook.lookups import ObjectLookup
from rankwire.webhook.review import (
    AdmissionRequest,
    AdmissionReview,
    ReviewResult,
    decode_review,
    encode_allowed_response,
    encode_denied_response,
)
from rankwire.workloads.registry import ADAPTERS, find_owner_kind, get_pod_adapter, get_workload_adapter, parse_workload
from rankwire.workloads.workload import Workload

_MAX_WARNINGS = 12
_MAX_CONFLICT_CANDIDATES = 8


class _GroupResource(KubeStruct):
    group: str = ""
    resource: str = ""


class _WorkloadRequest(AdmissionRequest[Json]):
    name: str = ""
    resource: _GroupResource | None = None
    old_object: Json | None = None


_REVIEW_DECODER = msgspec.json.Decoder(AdmissionReview[_WorkloadRequest])
_KIND_BY_RESOURCE = frozendict(
    {(kinds.get_api_group(adapter.kind.api_version), adapter.kind.plural): adapter.kind for adapter in ADAPTERS}
)


async def validate(body: bytes, lookup: ObjectLookup, kube_version: KubeVersion) -> ReviewResult:
    """Review the workload, or its `scale` subresource, in the AdmissionReview `body`."""
    request = decode_review(_REVIEW_DECODER, body).request
    uid = request.uid
    namespace = request.namespace
    try:
        validated = await _validate_request(request, lookup, kube_version)
    except OwnerNotFoundError:
        validated = None
    except Refusal as refusal:
        response = encode_denied_response(uid, str(refusal))
        return ReviewResult(response, "refused", uid=uid, namespace=namespace, job=request.name, reason=str(refusal))
    if validated is None:
        return ReviewResult(encode_allowed_response(uid), "ignored", uid=uid, namespace=namespace)
    plugin = validated.pod_sets[0].first_plan.selection.main_plugin if validated.pod_sets else ""
    response = encode_allowed_response(uid, warnings=validated.warnings[:_MAX_WARNINGS])
    return ReviewResult(response, "allowed", uid=uid, namespace=namespace, job=request.name, plugin=plugin)


async def _validate_request(
    request: _WorkloadRequest, lookup: ObjectLookup, kube_version: KubeVersion
) -> ValidatedWorkload | None:
    """Validate the workload in `request`. Return None if the request is out of scope or changes no annotation."""
    namespace = request.namespace
    new_manifest = request.object
    old_manifest = request.old_object
    if request.sub_resource == "scale" and request.resource and new_manifest:
        kind = _KIND_BY_RESOURCE.get((request.resource.group, request.resource.resource))
        old_manifest = await lookup.fetch_object(kind, namespace, request.name) if kind else None
        new_manifest = old_manifest and _apply_scale(old_manifest, scale=new_manifest)
    elif request.sub_resource:
        return None
    if not new_manifest or request.operation not in ("CREATE", "UPDATE"):
        return None
    workload = _try_parse_workload(new_manifest) if request.operation == "UPDATE" else parse_workload(new_manifest)
    if workload is None or not workload.is_opted_in or _is_child_workload(workload):
        return None
    workload.metadata.namespace = namespace
    if request.operation == "CREATE":
        validated = validate_workload(workload, kube_version)
        for other_workload in await _fetch_conflicting_workloads(workload, validated, lookup):
            validate_no_job_conflict(validated.pod_sets, other_workload)
        return validated
    if workload.metadata.deletion_timestamp:
        return None
    if old_manifest and (old_workload := _try_parse_workload(old_manifest)):
        old_workload.metadata.namespace = namespace
        validate_resize(old_workload, workload, old_manifest=old_manifest, new_manifest=new_manifest)
        if old_workload.list_annotations() == workload.list_annotations():
            return None
    return validate_workload(workload, kube_version)


def _apply_scale(manifest: Json, scale: Json) -> Json:
    """Return a copy of `manifest` with the `spec.replicas` of the Scale object `scale`."""
    replicas = get_nested_map(scale, "spec").get("replicas", 0)
    return manifest | {"spec": get_nested_map(manifest, "spec") | {"replicas": replicas}}


async def _fetch_conflicting_workloads(
    workload: Workload, validated: ValidatedWorkload, lookup: ObjectLookup
) -> list[Workload]:
    """Fetch the workloads that may run a job with the same name as `workload`: the owners of its headless Service."""
    position = validated.pod_sets[0].first_plan.position if validated.pod_sets else None
    if position is None or position.index is None or get_workload_adapter(workload).creates_separate_runs:
        return []
    namespace = workload.metadata.namespace
    job_name = position.job.name
    subdomain = position.task.subdomain
    service = await lookup.fetch_object(kinds.SERVICE, namespace, subdomain) if is_dns_label(namespace) else None
    owners = decode_as(get_nested_map(service or {}, "metadata"), Metadata).owner_references or ()
    # Unrelated jobs may share a subdomain that is not a job's name, so filter that Service's owners by name.
    candidates = [owner for owner in owners if subdomain == job_name or f"{owner.name}-".startswith(f"{job_name}-")]
    workloads = []
    for owner in candidates[:_MAX_CONFLICT_CANDIDATES]:
        kind = find_owner_kind(owner)
        # The API server rejects a duplicate kind and name with AlreadyExists.
        is_duplicate = kind == workload.kind and owner.name == workload.metadata.name
        if kind is None or kind == kinds.POD or is_duplicate:
            continue
        manifest = await lookup.fetch_object(kind, namespace, owner.name)
        other_workload = _try_parse_workload(manifest) if manifest else None
        if other_workload and other_workload.metadata.uid == owner.uid:
            workloads.append(other_workload)
    return workloads


def _try_parse_workload(manifest: Json) -> Workload | None:
    try:
        return parse_workload(manifest)
    except Refusal:
        return None


def _is_child_workload(workload: Workload) -> bool:
    """Return whether another workload controls `workload`, as a JobSet controls its Jobs.

    The parent has already been validated, and a refusal of the child would appear only in the parent's Events.
    """
    has_controller = get_controller_reference(workload.metadata.owner_references) is not None
    return has_controller and any(
        get_pod_adapter(pod_set.template.metadata, None).pod_label for pod_set in workload.pod_sets
    )
