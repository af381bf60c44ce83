"""Loading and replay of `tests/recordings/`: the objects that other projects' controllers created in a real cluster."""

import functools
import json
import re
from datetime import UTC, datetime

import yaml

from tests.support.api import ROOT, ApiRejectedError

NAMES = sorted(path.stem for path in (ROOT / "tests/recordings").glob("*.yaml"))


@functools.cache
def _load_recording_json(name):
    return json.dumps(yaml.load((ROOT / f"tests/recordings/{name}.yaml").read_text(), yaml.CSafeLoader))


def load_recording(name, namespace="default"):
    """Return the steps of the recording `name`, keyed by step name in chronological order."""
    return json.loads(_load_recording_json(name).replace("NAMESPACE", namespace))


def _format_current_time():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _build_pod_status(pod):
    """Build the status that a kubelet would report for the recorded phase of `pod`."""
    phase = pod["status"]["phase"]
    now = _format_current_time()
    timestamps = {"startedAt": now, "finishedAt": now}
    state = {
        "Pending": {"waiting": {"reason": pod["status"].get("reason")}},
        "Running": {"running": {"startedAt": now}},
        "Succeeded": {"terminated": {"exitCode": 0, "reason": "Completed", **timestamps}},
        "Failed": {"terminated": {"exitCode": 1, "reason": "Error", **timestamps}},
    }[phase]
    is_ready = phase == "Running"
    containers = [
        {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": is_ready,
            "restartCount": 0,
            "state": state,
        }
        for container in pod["spec"]["containers"]
    ]
    conditions = [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": str(is_ready)}]
    return {"phase": phase, "startTime": now, "conditions": conditions, "containerStatuses": containers}


class Replay:
    """A recording replayed in `api.namespace`. The cluster's Job and StatefulSet controllers must be disabled.

    Pods are admitted by the registered webhooks. `refusals` collects the error message of manifest rejected pod.
    """

    def __init__(self, api, name):
        self.api = api
        self.steps = load_recording(name, api.namespace)
        self.refusals = []
        # Keyed by recorded UID: the last replayed manifest, and the object's API path and UID in this cluster.
        self._recorded = {}
        self._paths = {}
        self._uids = {}

    def advance_to(self, step, leave_out=()):
        """Delete, update and create objects to match `step`.

        Skip the Services that rankwire's controller created, and the kinds in `leave_out`.
        """
        desired = {
            manifest["metadata"]["uid"]: manifest
            for manifest in self.steps[step]["objects"]
            if manifest["kind"] not in leave_out
            and manifest["metadata"].get("labels", {}).get("app.kubernetes.io/managed-by") != "rankwire"
        }
        for uid in reversed([uid for uid in self._recorded if uid not in desired]):
            del self._recorded[uid]
            self.api.call("DELETE", self._paths.pop(uid), gracePeriodSeconds=0, propagationPolicy="Background")
        for uid, manifest in desired.items():
            if uid not in self._recorded:
                self._create_object(uid, manifest)
            elif manifest != self._recorded[uid]:
                self._update_object(uid, manifest)
        for event in self.steps[step].get("events", ()):
            self._create_warning_event(event)
        return self

    def _translate_uids(self, value):
        return json.loads(re.sub(r"uid-\d{3}", lambda match: self._uids.get(match[0], match[0]), json.dumps(value)))

    def _create_object(self, uid, recorded):
        body = self._translate_uids(recorded)
        del body["metadata"]["uid"]
        if body["kind"] == "Pod":
            body["spec"].pop("schedulingGates", None)
            body["spec"]["nodeName"] = "node"
        try:
            metadata = self.api.create(body)["metadata"]
        except ApiRejectedError as error:
            if body["kind"] != "Pod":
                raise
            self.refusals.append(str(error))
            return
        self._uids[uid] = metadata["uid"]
        self._paths[uid] = self.api.build_path(body["kind"], metadata["name"], body["apiVersion"])
        self._set_status(uid, recorded)

    def _update_object(self, uid, recorded):
        previous = self._recorded[uid].get("spec", {})
        changed = {key: value for key, value in recorded.get("spec", {}).items() if value != previous.get(key)}
        self.api.call("PATCH", self._paths[uid], {"spec": self._translate_uids(changed)})
        self._set_status(uid, recorded)

    def _set_status(self, uid, recorded):
        previous = self._recorded.get(uid, {}).get("status", {})
        self._recorded[uid] = recorded
        if "status" in recorded:
            status = _build_pod_status(recorded) if recorded["kind"] == "Pod" else recorded["status"]
            # startTime is mutable only while a Job is suspended, and a suspension can occur between two steps.
            if "startTime" in previous:
                status["startTime"] = previous["startTime"]
            # The stub CRDs have no status subresource.
            path = self._paths[uid] + ("" if "." in recorded["apiVersion"] else "/status")
            self.api.call("PATCH", path, [{"op": "add", "path": "/status", "value": status}])

    def _create_warning_event(self, event):
        [target] = [
            {"apiVersion": manifest["apiVersion"], "kind": event["kind"], "name": event["name"], "uid": self._uids[uid]}
            for uid, manifest in self._recorded.items()
            if (manifest["kind"], manifest["metadata"].get("name")) == (event["kind"], event["name"])
        ]
        self.api.create(
            {
                "kind": "Event",
                "metadata": {"generateName": f"{event['name']}-"},
                "involvedObject": target | {"namespace": self.api.namespace},
                "type": "Warning",
                "reason": event["reason"],
                "message": event["message"],
                "source": {"component": event["source"]},
                "lastTimestamp": _format_current_time(),
            }
        )
