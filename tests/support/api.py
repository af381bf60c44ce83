"""A minimal Kubernetes API client, independent of `rankwire.client`."""

import time
from pathlib import Path

import httpx
import yaml

ROOT = Path(__file__).resolve().parents[2]

API_VERSIONS = {
    **dict.fromkeys(("Pod", "Service", "ConfigMap", "Secret", "Event", "Namespace", "ServiceAccount"), "v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    **dict.fromkeys(("StatefulSet", "Deployment"), "apps/v1"),
    **dict.fromkeys(
        ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"), "admissionregistration.k8s.io/v1"
    ),
    "NetworkPolicy": "networking.k8s.io/v1",
    "EndpointSlice": "discovery.k8s.io/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
}


class ApiRejectedError(Exception):
    pass


def wait_until(predicate, timeout=20, interval=0.1):
    """Call `predicate` every `interval` seconds, and return its first truthy result.

    Assertion failures, API rejections and transport errors are retried, and propagate after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = predicate()
            assert result, f"predicate returned {result!r} after timeout={timeout} s; expected a truthy value"
            return result
        except AssertionError, ApiRejectedError, httpx.TransportError:
            if time.monotonic() > deadline:
                raise
            time.sleep(interval)


def load_manifests(path):
    return [document for document in yaml.safe_load_all((ROOT / path).read_text()) if document]


def get_env(container):
    return {entry["name"]: entry.get("valueFrom", entry.get("value", "")) for entry in container.get("env", [])}


class Api:
    def __init__(self, http, namespace=None):
        self.http = http
        self.namespace = namespace
        self.warnings = []

    def with_namespace(self, namespace):
        return Api(self.http, namespace)

    def create_namespace(self):
        namespace = self.with_namespace(None).create({"kind": "Namespace", "metadata": {"generateName": "test-"}})
        namespaced_api = self.with_namespace(namespace["metadata"]["name"])
        wait_until(lambda: namespaced_api.get("ServiceAccount", "default"), interval=0.02)
        return namespaced_api

    def build_path(self, kind, name=None, api_version=None):
        version = api_version or API_VERSIONS[kind]
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        plural = f"{kind.lower()}s".replace("cys", "cies")
        return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{plural}" + (f"/{name}" if name else "")

    def call(self, method, path, body=None, **query):
        patch_type = "json" if isinstance(body, list) else "merge"
        headers = {"Content-Type": f"application/{patch_type}-patch+json"} if method == "PATCH" else {}
        response = self.http.request(method, path, json=body, params=query, headers=headers)
        self.warnings = response.headers.get_list("warning")
        if response.status_code == 404 and method == "GET":
            return None
        if response.is_error:
            raise ApiRejectedError(response.json()["message"] if response.text.startswith("{") else response.text)
        return response.json()

    def create(self, manifest, **query):
        return self.call("POST", self.build_path(manifest["kind"], None, manifest.get("apiVersion")), manifest, **query)

    def get(self, kind, name):
        return self.call("GET", self.build_path(kind, name))

    def list(self, kind, **query):
        return self.call("GET", self.build_path(kind), **query)["items"]

    def patch(self, kind, name, body):
        return self.call("PATCH", self.build_path(kind, name), body)

    def delete(self, kind, name=None, **query):
        return self.call("DELETE", self.build_path(kind, name), propagationPolicy="Background", **query)

    def wait_for_pods(self, count, timeout=20, **query):
        """Wait for exactly `count` pods that are neither terminating nor failed, and return them by hostname."""

        def get_active_pods():
            active_pods = [
                pod
                for pod in self.list("Pod", **query)
                if not pod["metadata"].get("deletionTimestamp") and pod["status"]["phase"] != "Failed"
            ]
            assert len(active_pods) == count, [event["message"] for event in self.list("Event")][-5:]
            return {pod["spec"].get("hostname") or pod["metadata"]["name"]: pod for pod in active_pods}

        return wait_until(get_active_pods, timeout, interval=0.1 + count / 500)

    def list_warning_events(self, reason):
        return self.list("Event", fieldSelector=f"reason={reason},type=Warning")
