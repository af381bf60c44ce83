"""An in-memory namespace for evaluating policies without an API server. The job under test is named `a`."""

import asyncio
import copy
import functools
import json
from datetime import UTC, datetime, timedelta

import msgspec

from rankwire.controller.actions import CreateObject, UpdateObject
from rankwire.controller.policies.registry import compute_actions
from rankwire.status.compute import compute_status
from rankwire.status.pods import LivePod, summarize_pod
from rankwire.status.snapshot_builder import build_snapshot
from tests.support.admission import admit_pod, build_pods
from tests.support.manifests import build_job

START_TIME = datetime(2027, 1, 1, tzinfo=UTC)


def format_time(seconds):
    """Return the API timestamp for `seconds` after `START_TIME`."""
    return (START_TIME + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def build_task_jobs(plugins, task_sizes, **annotations):
    """Build one Job named `a-<task>` for every entry in `task_sizes`."""
    tasks = ",".join(f"{task}={size}" for task, size in task_sizes.items())
    return [
        build_job(f"a-{task}", size, plugins=plugins, tasks=tasks, **annotations) for task, size in task_sizes.items()
    ]


class FakeNamespace:
    """An `ObjectReader` over manifests, keyed by kind and name. Times are in seconds after `START_TIME`."""

    def __init__(self, *workloads):
        self.objects = {}
        for workload in workloads:
            self.apply_workload(workload)

    async def get(self, kind, name):
        stored = self.objects.get((kind.name, name))
        return stored and json.dumps(stored).encode()

    def store_object(self, manifest, creation_time=0):
        metadata = manifest["metadata"]
        metadata |= {"creationTimestamp": format_time(creation_time), "resourceVersion": "1"}
        metadata.setdefault("uid", f"{manifest['kind']}-{metadata['name']}-{creation_time}")
        self.objects[manifest["kind"], metadata["name"]] = manifest
        return manifest

    def apply_workload(self, workload, creation_time=0):
        """Store `workload` and its admitted pods, in the Running phase."""
        for template_pod in build_pods(self.store_object(workload, creation_time)):
            pod = admit_pod(template_pod, workload)
            pod["metadata"].setdefault("name", f"{pod['spec']['hostname']}-at{creation_time}")
            self.store_object(pod, creation_time)["status"] = {"phase": "Running"}

    def list_pods(self, prefix=""):
        return [pod for (kind, name), pod in self.objects.items() if kind == "Pod" and name.startswith(prefix)]

    def summarize_pods(self):
        return [summarize_pod(msgspec.convert(pod, LivePod)) for pod in self.list_pods()]

    def finish_job(self, name, finish_time, condition_type="Complete"):
        timestamp = format_time(finish_time)
        condition = {"type": condition_type, "status": "True", "lastTransitionTime": timestamp}
        self.objects["Job", name]["status"] = {"conditions": [condition]}
        for pod in self.list_pods(name):
            pod["status"] = {
                "phase": "Succeeded" if condition_type == "Complete" else "Failed",
                "containerStatuses": [{"name": "main", "state": {"terminated": {"finishedAt": timestamp}}}],
            }

    def take_snapshot(self, pods, object_keys=()):
        return asyncio.run(build_snapshot(self, namespace="default", name="a", pods=pods, objects=object_keys))

    def compute_status(self, *, object_keys=(), now=100):
        snapshot = self.take_snapshot(self.summarize_pods(), object_keys)
        return compute_status(copy.replace(snapshot, now=START_TIME + timedelta(seconds=now)))

    def compute_actions(self, action_type=object, *, object_keys=(), now=100):
        """Evaluate all policies at the time `now`, and return the actions of `action_type`."""
        status = self.compute_status(object_keys=object_keys, now=now)
        actions = compute_actions(status.snapshot, status)
        return [action for action in actions if isinstance(action, action_type)]

    def delete_job(self, name):
        self.objects = {key: stored for key, stored in self.objects.items() if not key[1].startswith(name)}

    def apply_object_writes(self, now):
        """Apply the creations and updates that the policies yield at the time `now`."""
        for action in self.compute_actions(CreateObject | UpdateObject, now=now):
            if isinstance(action, CreateObject):
                self.store_object(action.body, creation_time=now)
                continue
            kind, name = action.key
            for operation in action.operations:
                *parent_keys, key = operation["path"].split("/")[1:]
                functools.reduce(dict.get, parent_keys, self.objects[kind.name, name])[key] = operation["value"]

    def create_desired_objects(self):
        for action in self.compute_actions(CreateObject):
            self.store_object(action.body, creation_time=1)


def get_object_name(action):
    _kind, name = action.key
    return name
