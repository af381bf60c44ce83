"""The conversion of a job's resources to Kubernetes manifests and JSONPatch operations."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from rankwire.kube import names
from rankwire.kube.pod import Json, OwnerReference
from rankwire.plugins.resources import ConfigMap, NetworkPolicy, Secret, Service
from rankwire.status.resources import HeadlessService, JobResource

# Set on a Secret's owner ConfigMap once the Secret exists. It prevents repeated create requests, which are charged to
# the ResourceQuota even if they fail with a conflict. The value is the ConfigMap's uid, or "true" up to release 0.2.0.
SECRET_CREATED_ANNOTATION = names.PREFIX + "secret-made"


class ObjectContent(NamedTuple):
    """The top-level field that holds an object's content, and the keys in that field that the controller manages."""

    field_name: Literal["spec", "data"]
    values: Json


def has_secret_created_annotation(config_map: Json) -> bool:
    return SECRET_CREATED_ANNOTATION in (config_map["metadata"].get("annotations") or {})


def get_secret_owner_uid(config_map: Json) -> str | None:
    """Return the uid that `config_map` had when its Secret was created, or None if that is not recorded."""
    uid = (config_map["metadata"].get("annotations") or {}).get(SECRET_CREATED_ANNOTATION)
    return None if uid == "true" else uid


def is_restored_copy(config_map: Json) -> bool:
    """Return whether `config_map` was restored from a backup with a new uid, so that it no longer owns its Secret."""
    return get_secret_owner_uid(config_map) not in (None, config_map["metadata"]["uid"])


def build_metadata(name: str, job_name: str, owners: Sequence[OwnerReference]) -> Json:
    """Build the metadata of the managed object `name`, which belongs to the job `job_name`."""
    labels = {**names.MANAGED_LABELS, names.JOB_LABEL: job_name}
    return {"name": name, "labels": labels, "ownerReferences": msgspec.to_builtins(owners)}


def build_service_ports(ports: Mapping[str, int]) -> list[Json]:
    """Build a Service's `spec.ports` from port numbers by name."""
    return [{"name": name, "protocol": "TCP", "port": port, "targetPort": port} for name, port in ports.items()]


def build_content(resource: JobResource) -> ObjectContent:
    """Build the `spec` or `data` of `resource`. For a Secret, build the `data` of its owner ConfigMap."""
    match resource:
        case HeadlessService(name):
            selector = {names.SUBDOMAIN_LABEL: name}
            return ObjectContent("spec", {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector})
        case Service(_, selector, ports):
            return ObjectContent("spec", {"selector": selector, "ports": build_service_ports(ports)})
        case ConfigMap(_, files):
            return ObjectContent("data", files)
        case Secret(name, _, public_files):
            return ObjectContent("data", {"owns": f"the Secret {name}", **public_files})
        case NetworkPolicy(_, selector, open_ports):
            job_pods = {"podSelector": {"matchLabels": selector}}
            ingress: list[Json] = [{"from": [job_pods]}]
            if open_ports:
                ingress.append({"ports": [{"protocol": "TCP", "port": port} for port in open_ports]})
            return ObjectContent("spec", {**job_pods, "policyTypes": ["Ingress"], "ingress": ingress})


def build_content_patch(stored: Json, content: ObjectContent) -> list[Json]:
    """Build the JSONPatch operations that set `content` on the object `stored`."""
    current_values = stored.get(content.field_name) or {}
    if content.field_name == "data":
        return [] if current_values == content.values else [{"op": "add", "path": "/data", "value": content.values}]
    operations: list[Json] = []
    # The API server defaults a Service's other fields, so they are preserved. A NetworkPolicy's `egress` has no
    # default, so it can only come from a user's edit.
    if "egress" in current_values:
        operations.append({"op": "remove", "path": "/spec/egress"})
    for key, desired_value in content.values.items():
        if _remove_node_ports(current_values.get(key)) != desired_value:
            operations.append({"op": "add", "path": f"/spec/{key}", "value": desired_value})
    return operations


def _remove_node_ports(field_value: object) -> object:
    """Return `field_value` without the `nodePort` keys that the API server adds if a user exposes a Service."""
    if not isinstance(field_value, list):
        return field_value
    return [
        {key: value for key, value in item.items() if key != "nodePort"} if isinstance(item, dict) else item
        for item in field_value
    ]
