"""Job membership: every address resolves to one pod, and owner uids identify a run of a job."""

import time

import pytest

from tests.cluster.objects import get_owner_uids, get_uid, wait_for_object, wait_for_secret_annotation
from tests.support.api import ApiRejectedError, wait_until
from tests.support.kubelet import finish_pod
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest

pytestmark = pytest.mark.usefixtures("running_controller")

# There is no kubelet, so a deleted pod that is bound to a node remains Terminating.
SCHEDULED_POD_SPEC = {"nodeName": "absent"}
MULTI_TASK_ANNOTATIONS = {"plugins": "pytorch, ssh, svc", "tasks": "master=1,worker=2"}
SUBDOMAIN_LABEL = "rankwire.io/subdomain"


def list_selected_pods(api, subdomain):
    """Return the hostname and owner uid of every pod that the Service `subdomain` selects. Bare pods use their name."""
    return sorted(
        (pod["spec"]["hostname"], pod["metadata"].get("ownerReferences", [{}])[0].get("uid", pod["metadata"]["name"]))
        for pod in api.list("Pod", labelSelector=f"{SUBDOMAIN_LABEL}={subdomain}")
    )


def wait_for_objects(api, object_keys):
    return [wait_for_object(api, kind, name) for kind, name in object_keys]


def wait_for_private_key(api, secret_name="a-ssh"):
    return wait_for_object(api, "Secret", secret_name)["data"]["id_rsa"]


def test_recreated_job_takes_addresses_from_terminating_pods(api):
    api.create(build_job(pod=SCHEDULED_POD_SPEC))
    api.wait_for_pods(2)
    api.delete("Job", "train")
    recreated = api.create(build_job(pod=SCHEDULED_POD_SPEC))
    wait_until(
        lambda: list_selected_pods(api, "train") == [("train-0", get_uid(recreated)), ("train-1", get_uid(recreated))]
    )
    assert len(api.list("Pod", labelSelector="rankwire.io/job=train")) == 4


def test_terminating_pods_keep_addresses_until_next_run_starts(api):
    job = api.create(build_job(pod=SCHEDULED_POD_SPEC))
    api.wait_for_pods(2)
    wait_for_object(api, "Service", "train")
    api.delete("Pod")
    time.sleep(0.5)
    assert list_selected_pods(api, "train") == [("train-0", get_uid(job)), ("train-1", get_uid(job))]


def test_replacement_pod_takes_address_from_terminating_pod(api):
    job_spec = {"podReplacementPolicy": "TerminatingOrFailed"}
    workload = api.create(
        build_manifest(
            "Deployment",
            "a-master",
            size=1,
            annotations=build_annotations(**MULTI_TASK_ANNOTATIONS),
            pod=SCHEDULED_POD_SPEC,
        )
    )
    old_pod = api.wait_for_pods(1)["a-master-0"]
    api.create(build_job("a-worker", 2, pod=SCHEDULED_POD_SPEC, spec=job_spec, **MULTI_TASK_ANNOTATIONS))
    api.delete("Pod", old_pod["metadata"]["name"])

    def find_replacement_pod():
        pod = api.wait_for_pods(3)["a-master-0"]
        return pod if get_uid(pod) != get_uid(old_pod) else None

    new_pod = wait_until(find_replacement_pod)
    selector = f"{SUBDOMAIN_LABEL}=a,rankwire.io/task=master"
    wait_until(lambda: [get_uid(pod) for pod in api.list("Pod", labelSelector=selector)] == [get_uid(new_pod)])
    assert get_uid(workload) in get_owner_uids(api.get("Service", "a"))


@pytest.mark.parametrize(
    ("candidate", "expected_message"),
    [
        (
            build_manifest("StatefulSet", "train", 2, build_annotations(plugins="pytorch")),
            "Job train already runs task worker",
        ),
        (build_job("train-master", 1, plugins="pytorch", tasks="master=1,worker=2"), "with other tasks"),
    ],
)
def test_conflicting_workload_is_rejected_while_job_is_running(api, candidate, expected_message):
    api.create(build_job())
    wait_for_object(api, "Service", "train")
    wait_until(lambda: api.get("Job", "train")["status"].get("active"))
    with pytest.raises(ApiRejectedError, match=expected_message):
        api.create(candidate)
    for pod in api.wait_for_pods(2).values():
        finish_pod(api, pod)
    assert wait_until(lambda: api.create(candidate, dryRun="All"))


def test_task_is_rejected_when_its_flags_differ_from_running_task(api):
    api.create(build_job("a-master", 1, **MULTI_TASK_ANNOTATIONS))
    wait_for_object(api, "Service", "a")
    wait_until(lambda: api.get("Job", "a-master")["status"].get("active"))
    with pytest.raises(ApiRejectedError, match=r"cannot join Job a-master .* disagree on --port"):
        api.create(build_job("a-worker", 2, **MULTI_TASK_ANNOTATIONS | {"plugins": "{pytorch: [--port=1]}"}))


def test_conflicting_workload_that_passed_admission_is_excluded_until_job_is_deleted(api):
    stateful_set = api.create(build_manifest("StatefulSet", "train", 0, build_annotations(plugins="pytorch, svc")))
    job = api.create(build_job(plugins="pytorch, svc"))
    object_keys = [("Service", "train"), ("ConfigMap", "train-svc")]
    initial_objects = wait_for_objects(api, object_keys)
    api.patch("StatefulSet", "train", {"spec": {"replicas": 3}})
    [event] = wait_until(lambda: api.list_warning_events("JobClash"))
    assert event["involvedObject"]["uid"] == get_uid(stateful_set)
    assert "Job train already runs" in event["message"]
    wait_until(lambda: len(api.list("Pod", labelSelector="rankwire.io/excluded-from=train,!rankwire.io/job")) == 3)
    assert list_selected_pods(api, "train") == [("train-0", get_uid(job)), ("train-1", get_uid(job))]
    assert wait_for_objects(api, object_keys) == initial_objects
    api.delete("Job", "train")
    wait_until(
        lambda: list_selected_pods(api, "train") == [(f"train-{index}", get_uid(stateful_set)) for index in range(3)]
    )
    assert len(api.list("Pod", labelSelector="rankwire.io/job=train,!rankwire.io/excluded-from")) == 3


def test_debug_copy_of_pod_does_not_get_original_address(api):
    workers = api.create(build_job("a-worker", 2, **MULTI_TASK_ANNOTATIONS))
    original = api.wait_for_pods(2)["a-worker-1"]
    wait_for_object(api, "Service", "a")
    metadata = {"name": "copy", "annotations": original["metadata"]["annotations"]}
    api.create({"kind": "Pod", "metadata": metadata, "spec": original["spec"]})
    assert wait_until(lambda: api.list_warning_events("JobClash"))[0]["involvedObject"]["name"] == "copy"
    assert list_selected_pods(api, "a") == [("a-worker-0", get_uid(workers)), ("a-worker-1", get_uid(workers))]


def test_job_objects_are_unchanged_when_conflicting_pod_has_same_job_name(api):
    api.create(build_job("a", plugins="{mpi: [], svc: [--disable-network-policy]}"))
    object_keys = [
        ("Service", "a"),
        ("ConfigMap", "a-svc"),
        ("ConfigMap", "a-mpi"),
        ("Secret", "a-ssh"),
        ("ConfigMap", "a-ssh"),
    ]
    wait_for_secret_annotation(api, "a-ssh")
    initial_objects = wait_for_objects(api, object_keys)
    api.create(build_bare_pod("a-extra-0", plugins="mpi", tasks="extra=3"))
    wait_until(lambda: api.list_warning_events("JobClash"))
    assert wait_for_objects(api, object_keys) == initial_objects
    assert api.list("NetworkPolicy") == []


def test_pod_labels_without_matching_annotations_create_no_objects(api):
    labels = {
        "rankwire.io/job": "a",
        "rankwire.io/task": "worker",
        "rankwire.io/index": "0",
        SUBDOMAIN_LABEL: "kube-dns",
    }
    api.create(build_manifest("Pod", "forged", labels=labels))
    api.create(build_bare_pod("b-worker-0", plugins="svc", tasks="worker=1"))
    wait_for_object(api, "Service", "b")
    api.patch("Pod", "b-worker-0", {"metadata": {"labels": labels}})
    api.create(build_job("last"))
    wait_for_object(api, "Service", "last")
    assert {service["metadata"]["name"] for service in api.list("Service")} == {"b", "last"}


def test_cron_job_runs_form_separate_jobs_when_named_after_tasks(api):
    for minute in ("29990001", "29990002"):
        for task, size in (("master", 1), ("worker", 2)):
            api.create(build_job(f"a-{task}-{minute}", size, **MULTI_TASK_ANNOTATIONS))
    for hostname, pod in api.wait_for_pods(6).items():
        job_name = hostname[: len("a-29990001")]
        expected_variable = {"name": "MASTER_ADDR", "value": f"{job_name}-master-0.{job_name}"}
        assert expected_variable in pod["spec"]["containers"][0]["env"]
    assert wait_for_private_key(api, "a-29990001-ssh") != wait_for_private_key(api, "a-29990002-ssh")


def test_recreated_job_gets_new_ssh_key_after_orphaning_deletion(api):
    api.create(build_job("a", plugins="ssh"))
    original_key = wait_for_private_key(api)
    api.call("DELETE", api.build_path("Job", "a"))
    wait_until(lambda: not api.get("Job", "a") and "ownerReferences" not in api.get("ConfigMap", "a-ssh")["metadata"])
    recreated = api.create(build_job("a", plugins="ssh"))
    wait_until(lambda: wait_for_private_key(api) != original_key)
    wait_until(lambda: list_selected_pods(api, "a") == [("a-0", get_uid(recreated)), ("a-1", get_uid(recreated))])


def test_ssh_volume_requires_owner_key_in_config_map(api):
    workload = api.create(build_job("a", plugins="ssh"))
    [volume] = [volume for volume in api.wait_for_pods(2)["a-0"]["spec"]["volumes"] if volume["name"] == "rankwire-ssh"]
    required_keys = {item["key"] for item in volume["projected"]["sources"][0]["configMap"]["items"]}
    assert f"owner.{get_uid(workload)}" in required_keys
    assert required_keys <= wait_for_object(api, "ConfigMap", "a-ssh")["data"].keys()


def test_adopted_pods_keep_ssh_key(api):
    workload = build_manifest("StatefulSet", "a", 2, build_annotations(plugins="ssh"))
    api.create(workload)
    api.wait_for_pods(2)
    original_key = wait_for_private_key(api)
    api.call("DELETE", api.build_path("StatefulSet", "a"), propagationPolicy="Orphan")
    wait_until(lambda: not api.get("StatefulSet", "a"))
    recreated = api.create(workload)
    wait_until(lambda: get_owner_uids(api.get("ConfigMap", "a-ssh")) == {get_uid(recreated)})
    assert wait_for_private_key(api) == original_key
