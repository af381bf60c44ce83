"""rankwire's controller against recordings of the real JobSet, LeaderWorkerSet and Volcano controllers."""

import time

import pytest

from tests.support.api import wait_until

pytestmark = pytest.mark.usefixtures("running_controller")

MANAGED_KINDS = ("Service", "ConfigMap", "Secret", "NetworkPolicy")


def list_managed_objects(api):
    selector = "app.kubernetes.io/managed-by=rankwire"
    return {
        (kind, stored["metadata"]["name"])
        for kind in MANAGED_KINDS
        for stored in api.list(kind, labelSelector=selector)
    }


def build_group_object_keys(group_count):
    suffixes = (("ConfigMap", "-svc"), ("ConfigMap", "-ssh"), ("Secret", "-ssh"), ("NetworkPolicy", ""))
    return {(kind, f"serve-{group}{suffix}") for group in range(group_count) for kind, suffix in suffixes}


def assert_no_warnings_after_reconcile(api):
    """Give the controller one second to reconcile, and assert that it has emitted no Warning Event."""
    time.sleep(1)
    assert api.list("Event", fieldSelector="type=Warning,source=rankwire") == []


def test_group_objects_are_deleted_on_scale_down(api, start_replay):
    replay = start_replay("lws-basic", "scaled-up")
    initial_group_count = api.get("LeaderWorkerSet", "serve")["spec"]["replicas"]
    wait_until(lambda: list_managed_objects(api) == build_group_object_keys(initial_group_count))
    secret = api.get("Secret", "serve-0-ssh")
    replay.advance_to("scaled-down")
    final_group_count = api.get("LeaderWorkerSet", "serve")["spec"]["replicas"]
    wait_until(lambda: list_managed_objects(api) == build_group_object_keys(final_group_count))
    assert final_group_count < initial_group_count
    assert api.get("Secret", "serve-0-ssh") == secret


def test_network_policy_is_deleted_when_svc_plugin_is_removed(api, start_replay):
    replay = start_replay("lws-remove-svc", "running")
    wait_until(lambda: ("NetworkPolicy", "serve-0") in list_managed_objects(api))
    replay.advance_to("svc-removed")
    expected = {("Service", "serve-0-head-svc"), ("ConfigMap", "serve-0-ray"), ("Secret", "serve-0-ray")}
    wait_until(lambda: list_managed_objects(api) == expected)


@pytest.mark.parametrize("name", ["lws-unique-race", "volcano-restart-own-svc", "jobset-basic"])
def test_service_is_not_created_when_workload_controller_provides_it(api, start_replay, name):
    start_replay(name, "running", leave_out=("Service",))
    assert_no_warnings_after_reconcile(api)
    assert "Service" not in {kind for kind, _ in list_managed_objects(api)}


@pytest.mark.parametrize("name", ["volcano-plain", "jobset-no-dns"])
def test_service_is_created_when_workload_controller_provides_none(api, start_replay, name):
    start_replay(name, "running")
    wait_until(lambda: ("Service", "train") in list_managed_objects(api))


def test_volcano_service_causes_warning_only_when_pod_is_unready(api, start_replay):
    start_replay("volcano-own-pytorch", "running")
    assert_no_warnings_after_reconcile(api)
    assert list_managed_objects(api) == set()
    unready_patch = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    api.call("PATCH", api.build_path("Pod", "train-worker-0") + "/status", unready_patch)
    assert "hides pods" in wait_until(lambda: api.list_warning_events("ServiceInTheWay"))[0]["message"]


def test_network_policy_is_not_created_when_volcano_flag_disables_it(api, start_replay):
    start_replay("volcano-own-svc-no-policy", "running")
    wait_until(lambda: ("Secret", "train-ssh") in list_managed_objects(api))
    assert_no_warnings_after_reconcile(api)
    expected = {("ConfigMap", "train-mpi"), ("ConfigMap", "train-ssh"), ("Secret", "train-ssh")}
    assert list_managed_objects(api) == expected


def test_service_is_not_recreated_after_orphaning_delete(api, start_replay, running_controller):
    start_replay("jobset-no-dns", "running")
    wait_until(lambda: api.get("Service", "train"))
    api.call("DELETE", api.build_path("JobSet", "train"), propagationPolicy="Orphan")
    wait_until(lambda: not api.get("JobSet", "train"), timeout=60)
    api.delete("Service")
    assert_no_warnings_after_reconcile(api)
    service_messages = [
        record["message"]
        for record in running_controller.read_log_records()
        if record.get("namespace") == api.namespace and record.get("kind") == "Service"
    ]
    assert service_messages == ["created"]


def test_world_mismatch_is_reported_when_group_is_recreated_with_different_size(api, start_replay):
    start_replay("lws-size-change-partition", "half-rolled").advance_to("old-group-recreated")
    [event] = wait_until(lambda: api.list_warning_events("WorldMismatch"))
    assert event["involvedObject"]["kind"] == "LeaderWorkerSet"
    assert "(3, 4 pods)" in event["message"]
