"""The controller's writes under quotas, configuration changes and concurrent controllers."""

import time

import pytest

from tests.cluster.objects import get_owner_uids, get_uid, wait_for_object, wait_for_secret_annotation
from tests.support.api import wait_until
from tests.support.manifests import build_annotations, build_job, build_manifest
from tests.support.processes import start_controller

pytestmark = pytest.mark.usefixtures("running_controller")


def list_managed_names(api, kind):
    managed_objects = api.list(kind, labelSelector="app.kubernetes.io/managed-by=rankwire")
    return {stored["metadata"]["name"] for stored in managed_objects}


def create_quota(api, **limits):
    """Create a ResourceQuota with the hard `limits`, wait until it is enforced, and return its API path."""
    api.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": limits}})
    path = api.build_path("ResourceQuota", "q", "v1")
    wait_until(lambda: api.call("GET", path)["status"].get("used"))
    return path


def roll_out_plugins(api, plugins):
    """Set `plugins` on the StatefulSet `a`, and delete its outdated pods to simulate a rollout."""
    template = {"metadata": {"annotations": build_annotations(plugins=plugins)}}
    api.patch("StatefulSet", "a", {"spec": {"template": template}})

    def delete_outdated_pods():
        pods = api.list("Pod")
        outdated_pods = [pod for pod in pods if pod["metadata"]["annotations"]["rankwire.io/plugins"] != plugins]
        for pod in outdated_pods:
            api.delete("Pod", pod["metadata"]["name"])
        return len(outdated_pods)

    wait_until(lambda: delete_outdated_pods() == 0)


def count_write_requests(plane):
    """Return the API server's count of write requests for the managed kinds, including dry runs and failures."""
    return sum(
        float(line.split()[-1])
        for line in plane.api.http.get("/metrics").text.splitlines()
        if line.startswith("apiserver_request_total{")
        and any(f'resource="{plural}"' in line for plural in ("services", "secrets", "configmaps", "networkpolicies"))
        and any(f'verb="{verb}"' in line for verb in ("POST", "PATCH", "PUT", "DELETE"))
    )


def test_quota_is_charged_only_for_existing_secrets(api):
    quota_path = create_quota(api, secrets="10")
    for name in "abcd":
        api.create(build_job(name, 4, plugins="ssh"))
    for pod in api.wait_for_pods(16).values():
        api.patch("Pod", pod["metadata"]["name"], {"metadata": {"labels": {"rankwire.io/subdomain": None}}})
    wait_until(lambda: len(api.list("Pod", labelSelector="rankwire.io/subdomain")) == 16)
    wait_until(lambda: len(list_managed_names(api, "Secret")) == 4)
    assert api.call("GET", quota_path)["status"]["used"]["secrets"] == "4"


def test_denied_write_records_event_and_does_not_block_other_writes(api):
    quota_path = create_quota(api, services="0")
    workload = api.create(build_job("a", plugins="svc, ssh"))
    [event] = wait_until(lambda: api.list_warning_events("WriteDenied"))
    assert event["involvedObject"]["uid"] == get_uid(workload)
    assert "create the Service a" in event["message"]
    assert "exceeded quota" in event["message"]
    wait_until(lambda: list_managed_names(api, "Secret") == {"a-ssh"})
    wait_until(lambda: list_managed_names(api, "NetworkPolicy") == {"a"})
    api.call("DELETE", quota_path)
    api.delete("ConfigMap", "a-svc")  # Trigger a reconciliation before the retry interval elapses.
    wait_until(lambda: api.get("Service", "a"), timeout=30)


def test_objects_are_updated_or_deleted_when_plugins_change(api):
    api.create(build_manifest("StatefulSet", "a", 2, build_annotations(plugins="svc, ssh")))
    secret = wait_for_object(api, "Secret", "a-ssh")
    wait_until(lambda: api.get("NetworkPolicy", "a"))
    roll_out_plugins(api, "{svc: [--open-ports=80], ssh: [--ssh-port=2222]}")
    wait_until(
        lambda: api.get("NetworkPolicy", "a")["spec"]["ingress"][1:] == [{"ports": [{"protocol": "TCP", "port": 80}]}]
    )
    wait_until(lambda: [name for name in api.get("ConfigMap", "a-ssh")["data"] if "config" in name] == ["config.2222"])
    assert "Port 2222" in api.get("ConfigMap", "a-ssh")["data"]["config.2222"]
    assert api.get("Secret", "a-ssh") == secret
    roll_out_plugins(api, "{svc: [--disable-network-policy]}")
    wait_until(lambda: not list_managed_names(api, "NetworkPolicy"))
    wait_until(lambda: not list_managed_names(api, "Secret"))
    roll_out_plugins(api, "env")
    wait_until(lambda: not list_managed_names(api, "ConfigMap"))
    assert list_managed_names(api, "Service") == {"a"}


def test_second_controller_makes_no_writes_and_field_manager_is_rankwire(api, plane, tmp_path):
    api.create(build_job("a", plugins="mpi"))
    api.create(build_job("b", plugins="ray"))
    wait_for_secret_annotation(api, "a-ssh")
    wait_for_secret_annotation(api, "b-ray")
    api.wait_for_pods(4)
    time.sleep(1)
    initial_write_count = count_write_requests(plane)
    with start_controller(tmp_path, plane.create_kubeconfig("rankwire", "rankwire-controller")) as second_controller:
        wait_until(second_controller.read_log_records)
        time.sleep(2)
    assert count_write_requests(plane) == initial_write_count
    assert {entry["manager"] for entry in api.get("Service", "a")["metadata"]["managedFields"]} == {"rankwire"}


def test_service_is_shared_by_jobs_with_same_subdomain(api):
    first_job = api.create(build_job("a", pod={"subdomain": "peers"}))
    second_job = api.create(build_job("b", pod={"subdomain": "peers"}))
    wait_until(lambda: get_owner_uids(api.get("Service", "peers")) == {get_uid(first_job), get_uid(second_job)})
    api.delete("Job", "a")
    wait_until(lambda: get_owner_uids(api.get("Service", "peers")) == {get_uid(second_job)})
