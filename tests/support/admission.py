"""AdmissionReview requests to the in-process webhook. jsonpatch, an independent library, applies the patches."""

import asyncio
import base64
import json

import httpx
import jsonpatch
import msgspec

from rankwire.webhook.app import create_app
from rankwire.webhook.metrics import Metrics
from tests.support.manifests import set_owner

_METRICS = Metrics()


class RefusedError(Exception):
    pass


class StaticOwnerSource:
    def __init__(self, manifests):
        self._by_name = {manifest["metadata"]["name"]: manifest for manifest in manifests}

    async def get(self, key, *, fresh=False):
        owner = msgspec.convert(self._by_name[key.name], key.target_type)
        parent_key = key.get_parent_key(owner)
        return await self.get(parent_key) if parent_key else owner


def build_review(manifest, operation="CREATE", old=None, namespace="default", uid="review-1"):
    kind = {"group": manifest["apiVersion"].rpartition("/")[0], "kind": manifest["kind"]}
    request = {"uid": uid, "kind": kind, "operation": operation, "namespace": namespace}
    request |= {"object": manifest, "oldObject": old}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def post_review(path, body, owners=(), **app_options):
    async def send_request():
        app = create_app(StaticOwnerSource(owners), _METRICS, lambda: True, **app_options)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="https://webhook") as client:
            return await client.post(path, content=body if isinstance(body, bytes) else json.dumps(body))

    return asyncio.run(send_request())


def parse_response(response):
    assert response.status_code == 200, response.text
    body = response.json()["response"]
    if not body["allowed"]:
        raise RefusedError(body["status"]["message"])
    return body


def apply_patch(pod, response):
    body = parse_response(response)
    assert ("patch" in body) == ("patchType" in body)
    return jsonpatch.apply_patch(pod, json.loads(base64.b64decode(body["patch"]))) if "patch" in body else pod


def admit_pod(pod, *owners):
    """Return `pod` as patched by /mutate, and assert that a second admission returns no patch."""
    patched_pod = apply_patch(pod, post_review("/mutate", build_review(pod), owners))
    assert "patch" not in parse_response(post_review("/mutate", build_review(patched_pod), owners))
    return patched_pod


def validate_workload(workload, old=None):
    """Post `workload` to /validate, as an update if `old` is set, and return the warnings."""
    review = build_review(workload, "UPDATE" if old else "CREATE", old)
    return parse_response(post_review("/validate", review)).get("warnings", [])


def build_pods(workload):
    """Yield the pods that the Job or StatefulSet controller would submit to admission for `workload`."""
    name = workload["metadata"]["name"]
    spec = workload["spec"]
    workload["metadata"].setdefault("uid", f"uid-{name}")
    if workload["kind"] == "Pod":
        yield workload
    elif "template" in spec:
        start = spec.get("ordinals", {}).get("start", 0)
        for index in range(start, start + spec.get("completions", spec.get("replicas"))):
            pod = json.loads(json.dumps({"apiVersion": "v1", "kind": "Pod", **spec["template"]}))
            pod["metadata"]["generateName"] = f"{name}-"
            if workload["kind"] == "StatefulSet":
                pod["metadata"]["name"] = f"{name}-{index}"
                pod["spec"] |= {"hostname": f"{name}-{index}", "subdomain": spec.get("serviceName", "")}
            elif spec.get("completionMode") == "Indexed":
                pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"] = str(index)
                pod["spec"]["hostname"] = f"{name}-{index}"
                for container in pod["spec"]["containers"]:
                    container.setdefault("env", []).append({"name": "JOB_COMPLETION_INDEX", "value": str(index)})
            yield set_owner(pod, workload)
