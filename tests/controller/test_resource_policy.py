"""The resource policy."""

import json
from datetime import timedelta

import pytest

from rankwire.controller.actions import DeleteObject, RequeueAfter, UpdateObject
from rankwire.kube import kinds
from tests.controller.fake_namespace import FakeNamespace, build_task_jobs, get_object_name
from tests.support.admission import admit_pod
from tests.support.manifests import build_bare_pod, build_job


def build_mpi_jobs():
    return build_task_jobs("mpi", {"master": 1, "worker": 2})


def parse_pod_index(owner):
    return int(owner["name"].removeprefix("a-worker-"))


def test_job_has_no_actions_after_its_objects_are_created():
    namespace = FakeNamespace(*build_mpi_jobs())
    assert {get_object_name(action) for action in namespace.compute_actions()} == {"a", "a-mpi", "a-svc", "a-ssh"}
    namespace.create_desired_objects()
    assert namespace.compute_actions() == []


@pytest.mark.parametrize("condition_type", ["Complete", "Failed"])
def test_secret_of_previous_run_is_deleted_when_next_run_starts(condition_type):
    master, worker = build_mpi_jobs()
    namespace = FakeNamespace(master)
    namespace.create_desired_objects()
    namespace.finish_job("a-master", finish_time=50, condition_type=condition_type)
    namespace.apply_workload(worker, creation_time=60)
    assert [get_object_name(action) for action in namespace.compute_actions(DeleteObject)] == ["a-ssh"]


def test_secret_owners_are_sampled_uniformly_and_replaced_when_bare_pods_exceed_owner_limit():
    namespace = FakeNamespace()
    pod_json = json.dumps(admit_pod(build_bare_pod("a-worker-0", plugins="ssh", tasks="worker=2000")))
    for index in range(2000):
        pod = json.loads(pod_json.replace("a-worker-0", f"a-worker-{index}").replace('index": "0', f'index": "{index}'))
        pod["metadata"]["uid"] = f"{index * 7919 % 2003:04}"  # A deterministic permutation simulates random uids.
        namespace.store_object(pod)["status"] = {"phase": "Running"}
    namespace.create_desired_objects()
    owners = namespace.objects["ConfigMap", "a-ssh"]["metadata"]["ownerReferences"]
    assert 400 < sum(parse_pod_index(owner) >= 1000 for owner in owners) < 600

    for index in range(1000):
        del namespace.objects["Pod", f"a-worker-{index}"]
    actions = namespace.compute_actions()
    assert {type(action) for action in actions} == {UpdateObject}
    [update] = [action for action in actions if get_object_name(action) == "a-ssh"]
    assert all(parse_pod_index(owner) >= 1000 for owner in update.operations[0]["value"])


def test_unresolved_pods_keep_addresses_and_objects():
    namespace = FakeNamespace(*build_mpi_jobs())
    namespace.create_desired_objects()
    for pod in namespace.list_pods("a-master"):
        pod["metadata"]["annotations"]["rankwire.io/plugins"] = "mpi, uninstalled"
    assert namespace.compute_actions(object_keys=[(kinds.CONFIG_MAP, "a-mpi")]) == []


@pytest.mark.parametrize(
    ("plugins", "node_name", "expected_actions"),
    [("ssh", "node-1", [RequeueAfter(timedelta(seconds=30))]), ("ssh", "", []), ("pytorch", "node-1", [])],
)
def test_policy_requeues_job_while_scheduled_pod_may_need_secret(plugins, node_name, expected_actions):
    namespace = FakeNamespace(build_job("a", plugins=plugins))
    for pod in namespace.list_pods():
        pod["spec"]["nodeName"] = node_name
        pod["status"] = {"phase": "Pending"}
    assert namespace.compute_actions(RequeueAfter) == expected_actions
