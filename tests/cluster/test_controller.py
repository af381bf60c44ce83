"""The lifecycle of the objects that the controller creates for a job."""

import base64
import time

import pytest
from cryptography.hazmat.primitives import serialization

from tests.cluster.objects import get_owner_uids, get_uid, wait_for_object
from tests.support.api import wait_until
from tests.support.manifests import (
    build_annotations,
    build_bare_pod,
    build_job,
    build_manifest,
    build_rolling_resize,
    build_template,
    build_volcano_job,
    set_owner,
)

pytestmark = pytest.mark.usefixtures("running_controller")

MPI_ANNOTATIONS = {"plugins": "mpi", "tasks": "master=1,worker=2"}
MPI_WORKLOAD_OWNED_OBJECTS = [
    ("Service", "a"),
    ("ConfigMap", "a-svc"),
    ("ConfigMap", "a-mpi"),
    ("ConfigMap", "a-ssh"),
    ("NetworkPolicy", "a"),
]
MPI_OBJECTS = [*MPI_WORKLOAD_OWNED_OBJECTS, ("Secret", "a-ssh")]


def build_service(name, **spec):
    headless_spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {"app": name}}
    return {"kind": "Service", "metadata": {"name": name}, "spec": headless_spec | spec}


def test_headless_service_is_created_and_deleted_with_job(api):
    workload = api.create(build_job())
    service = wait_for_object(api, "Service", "train")
    assert service["spec"]["clusterIP"] == "None"
    assert service["spec"]["publishNotReadyAddresses"] is True
    for pod in api.wait_for_pods(2).values():
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert get_owner_uids(service) == {get_uid(workload)}
    api.delete("Job", "train")
    wait_until(lambda: not api.get("Service", "train"))


def test_objects_are_garbage_collected_when_bare_pods_are_deleted(api):
    pods = [api.create(build_bare_pod(f"a-worker-{index}", plugins="mpi", tasks="worker=2")) for index in range(2)]
    wait_until(lambda: get_owner_uids(api.get("Service", "a")) == set(map(get_uid, pods)))
    wait_for_object(api, "Secret", "a-ssh")
    api.delete("Pod")
    wait_until(lambda: not any(api.get(kind, name) for kind, name in MPI_OBJECTS))


def test_secret_persists_until_last_member_workload_is_deleted(api):
    master = api.create(build_job("a-master", 1, **MPI_ANNOTATIONS))
    secret = wait_for_object(api, "Secret", "a-ssh")
    workers = api.create(build_job("a-worker", 2, **MPI_ANNOTATIONS))
    for kind, name in MPI_WORKLOAD_OWNED_OBJECTS:
        wait_until(
            lambda kind=kind, name=name: get_owner_uids(api.get(kind, name)) == {get_uid(master), get_uid(workers)}
        )
    api.delete("Job", "a-master")
    wait_until(lambda: get_owner_uids(api.get("ConfigMap", "a-ssh")) == {get_uid(workers)})
    assert api.get("Secret", "a-ssh") == secret
    api.delete("Job", "a-worker")
    wait_until(lambda: not any(api.get(kind, name) for kind, name in MPI_OBJECTS))


def test_ssh_key_pair_is_unique_per_job_and_not_logged(api, running_controller):
    private_keys = set()
    for name in ("a", "b"):
        api.create(build_job(name, plugins="ssh"))
        secret = wait_for_object(api, "Secret", f"{name}-ssh")
        files = {file_name: base64.b64decode(content) for file_name, content in secret["data"].items()}
        public_key = serialization.load_ssh_private_key(files["id_rsa"], None).public_key()
        assert serialization.load_ssh_public_key(files["authorized_keys"]) == public_key
        private_keys.add(files["id_rsa"])
    assert len(private_keys) == 2
    assert "PRIVATE KEY" not in running_controller.log.read_text()


@pytest.mark.parametrize(("kind", "name"), MPI_WORKLOAD_OWNED_OBJECTS)
def test_deleted_object_is_recreated(api, kind, name):
    api.create(build_job("a", plugins="mpi"))
    original = wait_for_object(api, kind, name)
    api.delete(kind, name)
    wait_until(lambda: get_uid(api.get(kind, name)) not in (None, get_uid(original)))


def test_edited_object_is_restored(api):
    api.create(build_job("a", plugins="svc"))
    files = wait_for_object(api, "ConfigMap", "a-svc")["data"]
    api.patch("ConfigMap", "a-svc", {"data": {"worker.host": "other-host", "extra": "x"}})
    wait_until(lambda: api.get("ConfigMap", "a-svc")["data"] == files)


def test_recreated_job_gets_new_objects_and_new_ssh_key(api):
    private_keys = []
    for _ in range(3):
        workload = api.create(build_job("a", plugins="ssh"))
        wait_until(lambda workload=workload: get_owner_uids(api.get("Service", "a")) == {get_uid(workload)})
        wait_until(lambda workload=workload: get_owner_uids(api.get("ConfigMap", "a-ssh")) == {get_uid(workload)})
        wait_until(lambda: get_owner_uids(api.get("Secret", "a-ssh")) == {get_uid(api.get("ConfigMap", "a-ssh"))})
        private_keys.append(api.get("Secret", "a-ssh")["data"]["id_rsa"])
        api.delete("Job", "a")
    assert len(set(private_keys)) == 3
    assert api.list_warning_events("SecretInTheWay") == []


def test_host_files_are_updated_after_resize(api):
    api.create(build_manifest("StatefulSet", "a", 2, build_annotations(plugins="svc")))
    for size in (2, 4, 1):
        api.patch("StatefulSet", "a", {"spec": {"replicas": size}})
        expected_hosts = "\n".join(f"a-{index}.a" for index in range(size))
        wait_until(
            lambda expected_hosts=expected_hosts: (
                wait_for_object(api, "ConfigMap", "a-svc")["data"]["worker.host"] == expected_hosts
            )
        )


def test_host_files_list_elastic_pods_beyond_declared_size(api):
    api.create(build_job("a-worker", 3, plugins="svc", tasks="worker=2", elastic="2:4"))
    wait_until(lambda: wait_for_object(api, "ConfigMap", "a-svc")["data"]["worker.host"].endswith("\na-worker-2.a"))


def test_world_mismatch_warning_is_recorded_after_partial_rollout(api):
    workload = api.create(build_manifest("StatefulSet", "a", 2, build_annotations(plugins="pytorch")))
    api.wait_for_pods(2)
    api.patch("StatefulSet", "a", build_rolling_resize(3))
    [event] = wait_until(lambda: api.list_warning_events("WorldMismatch"))
    assert event["involvedObject"]["uid"] == get_uid(workload)
    assert "restart" in event["message"]


@pytest.mark.parametrize(
    ("spec", "expected_message"),
    [
        ({"clusterIP": "", "ports": [{"port": 80}]}, "not headless"),
        ({"publishNotReadyAddresses": False}, "hides pods"),
        ({"selector": {"app": "other"}}, "does not select"),
    ],
)
def test_conflicting_service_is_reported_and_unmodified_until_deleted(api, spec, expected_message):
    user_service = api.create(build_service("train", **spec))
    workload = api.create(build_job())
    [event] = wait_until(lambda: api.list_warning_events("ServiceInTheWay"))
    assert event["involvedObject"]["uid"] == get_uid(workload)
    assert expected_message in event["message"]
    assert api.get("Service", "train") == user_service
    api.delete("Service", "train")
    wait_until(lambda: get_owner_uids(api.get("Service", "train")) == {get_uid(workload)})


def test_compatible_user_service_is_used_without_warning(api):
    user_service = api.create(build_service("train"))
    api.create(build_job(plugins="svc"))
    wait_for_object(api, "NetworkPolicy", "train")
    assert api.get("Service", "train") == user_service
    assert api.list("Event", fieldSelector="type=Warning,source=rankwire") == []


@pytest.mark.parametrize(("kind", "name"), [("Secret", "a-ssh"), ("ConfigMap", "a-svc")])
def test_conflicting_object_is_reported_and_unmodified(api, kind, name):
    user_object = api.create({"kind": kind, "metadata": {"name": name}, "data": {"key": "dXNlcg=="}})
    api.create(build_job("a", plugins="svc, ssh"))
    assert name in wait_until(lambda: api.list_warning_events(f"{kind}InTheWay"))[0]["message"]
    assert api.get(kind, name) == user_object


def test_secret_is_not_created_when_volcano_provides_it(api):
    volumes = [{"name": "a-ssh", "secret": {"secretName": "a-ssh"}}]
    owner = api.create(build_volcano_job("a", worker=(1, build_template(build_annotations(plugins="ssh, svc")))))
    api.create(set_owner(build_bare_pod("a-worker-0", {"volumes": volumes}, plugins="ssh, svc"), owner))
    wait_for_object(api, "NetworkPolicy", "a")
    time.sleep(0.5)
    assert api.get("Secret", "a-ssh") is None


def test_ray_job_gets_token_and_service_selecting_only_head(api):
    for task, size in (("head", 1), ("worker", 2)):
        api.create(build_job(f"a-{task}", size, plugins="ray", tasks="head=1,worker=2"))
    assert len(base64.b64decode(wait_for_object(api, "Secret", "a-ray")["data"]["token"])) == 64
    selector = wait_for_object(api, "Service", "a-head-svc")["spec"]["selector"].items()
    assert [name for name, pod in api.wait_for_pods(3).items() if selector <= pod["metadata"]["labels"].items()] == [
        "a-head-0"
    ]
