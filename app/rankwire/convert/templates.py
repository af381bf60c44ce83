"""Reads and edits pod templates as plain JSON, so that fields unknown to rankwire pass through."""

import copy
from collections.abc import Mapping

from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json, Pod
from rankwire.refusal import Refusal


def parse_template(template: Json, field_path: str) -> Json:
    """Return a copy of `template` with validated containers, env and volumes. Errors name `field_path`."""
    metadata = {
        key: value for key, value in get_nested_map(template, "metadata").items() if key in ("labels", "annotations")
    }
    result = copy.deepcopy({"metadata": metadata, "spec": get_nested_map(template, "spec")})
    try:
        pod = decode_as(result, Pod)
        decode_as(result["spec"].get("volumes", []), list[Json])
    except Refusal as refusal:
        raise Refusal(f"{field_path}: {refusal}") from None
    if not pod.spec.containers:
        raise Refusal(f"{field_path} has no containers; add at least one to spec.containers")
    return result


def get_containers(template: Json) -> list[Json]:
    """Return the regular containers of `template`."""
    containers: list[Json] = template["spec"]["containers"]
    return containers


def get_all_containers(template: Json) -> list[Json]:
    """Return the init containers of `template`, followed by the regular containers."""
    return [*template["spec"].get("initContainers", ()), *get_containers(template)]


def add_annotations(target: Json, annotations: Mapping[str, str]) -> None:
    """Add `annotations` to the template or object `target`, overwriting existing values."""
    if annotations:
        target["metadata"] = get_nested_map(target, "metadata") | {
            "annotations": get_nested_map(target, "metadata", "annotations") | dict(annotations)
        }


def mount_volume(template: Json, volume: Json, *, containers: list[Json], mount_path: str) -> None:
    """Add `volume` to `template`, and mount it at `mount_path` in `containers`."""
    template["spec"].setdefault("volumes", []).append(volume)
    for container in containers:
        container.setdefault("volumeMounts", []).append({"name": volume["name"], "mountPath": mount_path})


def omit_none(**fields: object) -> Json:
    """Return the `fields` whose value is not None."""
    return {key: value for key, value in fields.items() if value is not None}
