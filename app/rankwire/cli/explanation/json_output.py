"""The output of `explain -o json`."""

import sys

import msgspec

from rankwire.cli.explanation.values import get_address, get_hostname, list_created_resources
from rankwire.inprocess import HOOK_PATH
from rankwire.kube.names import SUBDOMAIN_LABEL
from rankwire.kube.pod import EnvVar, Json
from rankwire.mutation.plan import Plan
from rankwire.plugins.resources import ConfigMap, NetworkPolicy, Secret, Service
from rankwire.status.resources import HeadlessService, JobResource
from rankwire.validation.preview import Preview
from rankwire.workloads.job import Job


def print_preview_json(preview: Preview) -> None:
    """Print `preview` one pod at a time, because a large job's variables can total gigabytes."""
    write = sys.stdout.buffer.write
    separator = b"\n"
    write(b'{"pods": [')
    for pod_set in (*pod_sets for pod_sets in preview.jobs.values()):
        for plan in map(pod_set.plan_pod, range(pod_set.pod_set.size)):
            write(separator + msgspec.json.encode(_serialize_pod(plan)))
            separator = b",\n"
    write(b"\n]")
    objects = [
        _serialize_resource(pod_sets[0].first_plan.position.job, resource)
        for pod_sets in preview.jobs.values()
        for resource in list_created_resources(pod_sets)
    ]
    write(b', "objects": %b' % msgspec.json.encode(objects))
    write(b', "warnings": %b' % msgspec.json.encode(preview.warnings))
    write(b', "refusals": %b' % msgspec.json.encode(preview.refusals))
    write(b', "unchecked": %b}\n' % msgspec.json.encode(preview.unchecked))
    sys.stdout.flush()


def _serialize_pod(plan: Plan) -> Json:
    return {
        "hostname": get_hostname(plan) or None,
        "address": get_address(plan),
        "namespace": plan.position.job.namespace,
        "job": plan.position.job.name,
        "task": plan.position.task.name,
        "index": plan.position.index,
        "rank": plan.rank,
        "containers": {
            container: {entry.name: _serialize_env_value(entry) for entry in env}
            for container, env in plan.get_environments().items()
        },
        "commands": {container: command._asdict() for container, command in plan.get_commands().items()},
        "mounts": plan.get_mounts(),
        "volumes": plan.volumes,
        "files": {path: text for path, text in plan.get_files().items() if path != HOOK_PATH},
    }


def _serialize_env_value(entry: EnvVar) -> str | Json:
    """Return the entry's value or `valueFrom`, with the API server's defaults applied."""
    if not entry.value_from:
        return entry.value or ""
    field_ref = entry.value_from.get("fieldRef")
    return {"fieldRef": {"apiVersion": "v1", **field_ref}} if isinstance(field_ref, dict) else entry.value_from


def _serialize_resource(job: Job, resource: JobResource) -> Json:
    header: Json = {"kind": type(resource).__name__, "name": resource.name, "namespace": job.namespace, "job": job.name}
    match resource:
        case ConfigMap():
            return header | {"data": resource.files}
        case Secret():
            return header | {"keys": list(resource.files)}
        case HeadlessService():
            return header | {
                "kind": "Service",
                "selector": {SUBDOMAIN_LABEL: resource.name},
                "ports": {},
                "headless": True,
            }
        case Service():
            return header | {"selector": resource.selector, "ports": resource.ports, "headless": False}
        case NetworkPolicy():
            return header | {"selector": resource.selector, "openPorts": resource.open_ports}
