"""Commands and polling for the cluster of RANKWIRE_E2E_KUBECONFIG. docs/development.md lists the variables."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import pytest
import yaml

from tests.support.api import ROOT, ApiRejectedError, wait_until
from tests.support.manifests import build_bare_pod
from tests.support.processes import run_command


def get_setting(name, required=True):
    """Return the environment variable RANKWIRE_E2E_`name`. Fail the test if it is `required` and unset."""
    value = os.environ.get(f"RANKWIRE_E2E_{name}")
    if required and not value:
        pytest.fail(f"RANKWIRE_E2E_{name} is unset; set it as described in docs/development.md", pytrace=False)
    return value


def run_process(*command, stdin=None):
    """Run `command` in the repository root, assert that it exits with 0, and return its standard output."""
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=400, cwd=ROOT)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_kubectl(*arguments, namespace=None, stdin=None):
    namespace_flags = ["--namespace", namespace] if namespace else []
    return run_process("kubectl", "--kubeconfig", get_setting("KUBECONFIG"), *namespace_flags, *arguments, stdin=stdin)


def run_helm(*arguments):
    return run_process("helm", "--kubeconfig", get_setting("KUBECONFIG"), *arguments)


def run_rankwire(*arguments, stdin=None):
    return run_process(sys.executable, "-m", "rankwire", *arguments, stdin=stdin)


def render_install_manifests():
    """Return the text of manifests/install.yaml with the image set to RANKWIRE_E2E_IMAGE."""
    return (ROOT / "manifests/install.yaml").read_text().replace("rankwire:0.3.0", get_setting("IMAGE"))


def install_rankwire(api, manifests=None):
    """Apply `manifests`, by default this checkout's, and return the seconds until the first pod is mutated."""
    manifests = manifests or render_install_manifests()
    start_time = time.monotonic()
    run_kubectl("apply", "-f", "-", stdin=manifests)
    wait_for_webhook(api)
    elapsed_seconds = time.monotonic() - start_time
    wait_for_rollout()
    return elapsed_seconds


def uninstall_rankwire():
    run_kubectl("delete", "--ignore-not-found", "-f", "manifests/install.yaml")


def wait_for_rollout():
    for component in ("webhook", "controller"):
        run_kubectl("rollout", "status", f"deployment/rankwire-{component}", "--timeout=180s", namespace="rankwire")


def wait_for_webhook(api):
    """Wait until the webhook mutates a dry-run pod."""
    probe = build_bare_pod("probe", plugins="pytorch", tasks="worker=1")
    default_api = api.with_namespace("default")
    wait_until(lambda: default_api.create(probe, dryRun="All")["spec"].get("subdomain"), 120, interval=0.25)


def apply_manifests(api, manifests):
    run_kubectl("apply", "-f", "-", namespace=api.namespace, stdin=yaml.safe_dump_all(manifests))


def read_pod_log(api, pod):
    response = api.http.get(api.build_path("Pod", pod["metadata"]["name"]) + "/log")
    if response.is_error:
        raise ApiRejectedError(response.text)
    return response.text


def get_job_status(api, job_name):
    return api.get("Job", job_name)["status"]


def get_job_outcome(job):
    """Return the type of the terminal condition of `job`, "Complete" or "Failed", or None if it has neither."""
    condition_types = (condition["type"] for condition in job["status"].get("conditions", ()))
    return next((name for name in condition_types if name in ("Complete", "Failed")), None)


def wait_for_job_outcome(api, job_name, timeout=120):
    return wait_until(lambda: get_job_outcome(api.get("Job", job_name)), timeout, interval=0.5)


def wait_for_job_logs(api, job_name, timeout=240):
    """Wait until the Job `job_name` succeeds with no failed pod, and return its pods' logs in hostname order."""

    def has_finished():
        status = get_job_status(api, job_name)
        return status.get("failed") or status.get("completionTime")

    wait_until(has_finished, timeout, interval=0.5)
    assert not get_job_status(api, job_name).get("failed")
    pods = api.list("Pod", labelSelector=f"job-name={job_name}")
    return [read_pod_log(api, pod) for pod in sorted(pods, key=lambda pod: pod["spec"]["hostname"])]


def get_status(api, job_name="train"):
    """Return the output of `rankwire status -o json` for `job_name`."""
    result = run_command("status", job_name, "-n", api.namespace, "-o", "json", kubeconfig=get_setting("KUBECONFIG"))
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def list_component_pods(api, component):
    return api.with_namespace("rankwire").list("Pod", labelSelector=f"app.kubernetes.io/component={component}")


def evict_pod(api, pod):
    name = pod["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    api.call("POST", f"{api.build_path('Pod', name)}/eviction", eviction)


@contextlib.contextmanager
def drop_forwarded_packets(*matches):
    """Drop the packets between pods that satisfy any of the nftables `matches`, for the duration of the block."""
    if socket.gethostname() != "node":
        pytest.skip(f"hostname is {socket.gethostname()}, not node; run tests with nftables rules by `.ci/cluster run`")
    rules = "".join(f"{match} drop; " for match in matches)
    run_process("nft", f"table ip test {{ chain forward {{ type filter hook forward priority -10; {rules}}}; }}")
    try:
        yield
    finally:
        run_process("nft", "delete table ip test")


def print_diagnostics(api):
    """Print the pods, Events, stored status and logs of the namespace of `api`, and the controller's log."""
    log_flags = (
        "--all-containers",
        "--ignore-errors",
        "--prefix",
        "--timestamps",
        "--tail=200",
        "--request-timeout=5s",
    )
    for namespace, *arguments in (
        (api.namespace, "get", "pods,jobs", "--output=wide"),
        (api.namespace, "events"),
        (api.namespace, "get", "configmaps", "--selector=rankwire.io/job", "--output=jsonpath={..data}"),
        (api.namespace, "logs", "--selector=rankwire.io/job", *log_flags),
        ("rankwire", "logs", "--selector=app.kubernetes.io/component=controller", *log_flags),
    ):
        try:
            print(run_kubectl(*arguments, namespace=namespace))
        except AssertionError as error:
            print(error)
