"""Functions that adapters share to parse manifests and to build pods from templates."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, Metadata, OwnerReference, Pod
from rankwire.workloads.request import Owner
from rankwire.workloads.workload import Condition

# A placeholder with the length of the suffix that the API server appends to `generateName`.
GENERATED_SUFFIX = "xxxxx"


def parse_true_conditions(manifest: Json) -> dict[str, Condition]:
    """Return the `status.conditions` of `manifest` whose status is "True", keyed by type."""
    conditions = decode_as(get_nested_map(manifest, "status").get("conditions") or [], list[Condition])
    return {condition.type: condition for condition in conditions if condition.status == "True"}


def parse_annotations(manifest: Json) -> Mapping[str, str]:
    """Return the `metadata.annotations` of `manifest`, which is an object or a template."""
    return decode_as(get_nested_map(manifest, "metadata"), Metadata).annotations or {}


def parse_pod_template(parent: Mapping[str, Any], *keys: str) -> Pod:
    """Decode the pod template at the path `keys` in `parent`."""
    return decode_as({field: get_nested_map(parent, *keys, field) for field in ("metadata", "spec")}, Pod)


def parse_owner[T: Owner](name: str, spec: Json, owner_type: type[T]) -> T:
    """Decode the `owner_type` that admission would read for an object with `name` and `spec`."""
    return decode_as({"metadata": {"name": name}, "spec": spec}, owner_type)


def has_replicas(manifest: Json) -> bool:
    """Return whether `status.replicas` of `manifest` is nonzero."""
    return bool(get_nested_map(manifest, "status").get("replicas"))


def build_pod(
    template: Pod,
    controller_kind: Kind,
    controller_name: str,
    *,
    labels: Mapping[str, str],
    name: str = "",
    **spec_overrides: object,
) -> Pod:
    """Build the pod that a controller would submit for `template`. If `name` is empty, set `generateName`."""
    controller = OwnerReference(controller_kind.api_version, controller_kind.name, controller_name, controller=True)
    metadata = Metadata(
        name=name,
        generate_name="" if name else f"{controller_name}-",
        labels={**(template.metadata.labels or {}), **labels},
        annotations=template.metadata.annotations,
        owner_references=[controller],
    )
    return Pod(metadata, replace(template.spec, **spec_overrides))
