"""Deletions and liveness probes under a real kubelet."""

from tests.e2e.cluster import get_job_status, read_pod_log, run_kubectl, wait_for_job_outcome
from tests.e2e.workloads import configure_pod_spec
from tests.support.api import wait_until
from tests.support.manifests import build_job

# Serves HTTP while /tmp/healthy exists. After the first attempt, the server takes longer to start than the probe waits.
SERVER_SCRIPT = """
import http.server, os, time
time.sleep(8 if os.environ["RANKWIRE_ATTEMPT"] != "0" else 0)
os.chdir("/tmp")
open("healthy", "w").close()
server = http.server.HTTPServer(("", 8000), http.server.SimpleHTTPRequestHandler)
server.timeout = 0.2
print("serving", os.environ["RANKWIRE_ATTEMPT"], flush=True)
while not os.path.exists("crash"):
    server.handle_request()
os.remove("crash")
raise SystemExit(1)
"""


def create_job(api, plugins, container, **pod_fields):
    pod = configure_pod_spec({"containers": [{"name": "main", **container}], **pod_fields})
    api.create(build_job(size=1, pod=pod, spec={"backoffLimit": 0}, plugins=plugins))
    return api.wait_for_pods(1)["train-0"]


def test_pod_that_exits_0_on_deletion_is_removed_and_does_not_complete_job(api):
    pod = create_job(api, "env", {"command": ["sh", "-c", "trap 'exit 0' TERM; echo training; sleep 600 & wait"]})
    wait_until(lambda: "training" in read_pod_log(api, pod), 60)
    api.delete("Pod", pod["metadata"]["name"])
    assert wait_for_job_outcome(api, "train") == "Failed"
    assert "succeeded" not in get_job_status(api, "train")
    wait_until(lambda: not api.list("Pod"), 60)


def test_liveness_probe_tolerates_restart_and_detects_later_failure(api):
    request = {"httpGet": {"port": 8000, "path": "/healthy"}, "periodSeconds": 1, "timeoutSeconds": 5}
    container = {
        "command": ["python3", "-c", SERVER_SCRIPT],
        "livenessProbe": request | {"failureThreshold": 1},
        "startupProbe": request | {"failureThreshold": 15},
    }
    pod = create_job(api, "restart: --stop-timeout=1", container, terminationGracePeriodSeconds=1)
    exec_arguments = ("exec", pod["metadata"]["name"], "--")
    wait_until(lambda: "GET /healthy" in read_pod_log(api, pod), 60)
    run_kubectl(*exec_arguments, "touch", "/tmp/crash", namespace=api.namespace)
    wait_until(lambda: "GET /healthy" in read_pod_log(api, pod).partition("serving 1")[2], 60)
    run_kubectl(*exec_arguments, "rm", "/tmp/healthy", namespace=api.namespace)
    assert wait_for_job_outcome(api, "train") == "Failed"
    assert any(
        "HTTP probe failed with status 404" in event["message"] for event in api.list_warning_events("Unhealthy")
    )
