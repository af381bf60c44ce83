"""Provokes each problem cause. rankwire's controller does not run, and the tests simulate the scheduler and kubelet."""

import json

import pytest

from tests.support.api import wait_until
from tests.support.cli import run_cli
from tests.support.kubelet import set_status
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest, build_rolling_resize

SCHEDULED_POD_SPEC = {"nodeName": "test-node"}


@pytest.fixture
def run_as_viewer(api, plane):
    """Return a function that runs the CLI with only the `view` role in the test's namespace."""
    api.create({"kind": "ServiceAccount", "metadata": {"name": "viewer"}})
    api.create(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": "viewer"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
            "subjects": [{"kind": "ServiceAccount", "name": "viewer"}],
        }
    )
    kubeconfig = plane.create_kubeconfig(api.namespace, "viewer")
    return lambda *arguments: run_cli(*arguments, "-n", api.namespace, "--kubeconfig", kubeconfig)


@pytest.fixture
def wait_for_problem(run_as_viewer):
    """Return a function that polls the job `train` until it has a problem with `cause`, and returns the message."""

    def find_message(cause):
        result = run_as_viewer("status", "train", "-o", "json")
        assert result.exit_code == 1, result.stdout + result.stderr
        return {problem["cause"]: problem["message"] for problem in json.loads(result.stdout)["problems"]}.get(cause)

    return lambda cause: wait_until(lambda: find_message(cause))


@pytest.fixture(scope="module", autouse=True)
def node(plane):
    """Create the node of `SCHEDULED_POD_SPEC`, because pods on a nonexistent node get no endpoints."""
    plane.api.call("POST", "/api/v1/nodes", {"metadata": {"name": SCHEDULED_POD_SPEC["nodeName"]}})


def create_service(api, name="train", **spec):
    defaults = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {"rankwire.io/subdomain": name}}
    api.create({"kind": "Service", "metadata": {"name": name}, "spec": defaults | spec})


def start_pods(api, pod_count):
    for index, pod in enumerate(api.wait_for_pods(pod_count).values()):
        set_status(api, pod, phase="Running", podIP=f"10.0.0.{index + 1}")


def test_status_lists_ranks_when_job_is_healthy(api, run_as_viewer):
    create_service(api, "a")
    for task, size in (("worker", 2), ("master", 1)):
        api.create(build_job(f"a-{task}", size, SCHEDULED_POD_SPEC, plugins="pytorch", tasks="master=1,worker=2"))
    start_pods(api, 3)
    wait_until(lambda: run_as_viewer("status", "a").exit_code == 0)
    lines = run_as_viewer("status", "a-worker").stdout.splitlines()
    assert lines[0] == f"Job a in namespace {api.namespace}: running"
    assert "are not watched" in lines[-1]
    assert [line.split()[1:] for line in lines[-6:-3]] == [
        ["master", "0", "0", "a-master-0.a", "Running", "test-node"],
        ["worker", "0", "1", "a-worker-0.a", "Running", "test-node"],
        ["worker", "1", "2", "a-worker-1.a", "Running", "test-node"],
    ]


def test_namespaced_commands_succeed_with_view_role(api, run_as_viewer):
    create_service(api)
    api.create(build_job(pod=SCHEDULED_POD_SPEC))
    start_pods(api, 2)
    wait_until(lambda: run_as_viewer("status", "train").exit_code == 0)
    for arguments in (["list"], ["status", "train"], ["wait", "train", "--for=running"]):
        result = run_as_viewer(*arguments)
        assert result.exit_code == 0
        assert result.stderr == ""
        assert "running" in result.stdout
    result = run_as_viewer("list", "-A")
    assert result.exit_code == 2
    assert "forbidden" in result.stderr


def test_cause_is_refused_when_webhook_rejects_pod(api, wait_for_problem):
    api.create(build_manifest("StatefulSet", "train-worker", 1, build_annotations(plugins="pytorch", tasks="worker=1")))
    api.patch("StatefulSet", "train-worker", build_rolling_resize(2))
    assert "outside task worker" in wait_for_problem("refused")


def test_cause_is_refused_when_api_server_rejects_pod(api, wait_for_problem):
    api.create(build_job(pod={"serviceAccountName": "absent"}))
    assert '"absent" not found' in wait_for_problem("refused")


def test_cause_is_suspended_when_job_is_suspended(api, wait_for_problem):
    api.create(build_job(spec={"suspend": True}))
    assert "Job train is suspended" in wait_for_problem("suspended")


def test_cause_is_missing_when_task_has_no_pod(api, wait_for_problem):
    api.create(build_bare_pod("train-worker-0", plugins="pytorch", tasks="master=1,worker=1"))
    assert "rank 0 (train-master-0)" in wait_for_problem("missing")


def test_cause_is_unscheduled_when_no_node_fits(api, wait_for_problem):
    api.create(build_job())
    condition = {"type": "PodScheduled", "status": "False", "message": "0/3 nodes have a GPU"}
    for pod in api.wait_for_pods(2).values():
        set_status(api, pod, conditions=[condition])
    assert "0/3 nodes have a GPU" in wait_for_problem("unscheduled")


def test_cause_is_stuck_when_image_pull_fails(api, wait_for_problem):
    api.create(build_job(pod=SCHEDULED_POD_SPEC))
    container = {"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "no image"}}}
    set_status(api, api.wait_for_pods(2)["train-1"], containerStatuses=[container])
    assert "in ImagePullBackOff" in wait_for_problem("stuck")


@pytest.mark.parametrize(("field", "name"), [("containerStatuses", "main"), ("initContainerStatuses", "init")])
def test_cause_is_stuck_between_container_crashes(api, wait_for_problem, field, name):
    api.create(build_job(pod=SCHEDULED_POD_SPEC | {"restartPolicy": "OnFailure", "initContainers": [{"name": "init"}]}))
    container = {"name": name, "state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}
    set_status(api, api.wait_for_pods(2)["train-1"], **{field: [container]})
    assert f"in OOMKilled (container {name} exited with 137" in wait_for_problem("stuck")


def test_failed_job_reports_no_missing_pods(api, wait_for_problem, run_as_viewer):
    api.create(build_job(pod=SCHEDULED_POD_SPEC, spec={"backoffLimit": 0}))
    for pod in api.wait_for_pods(2).values():
        set_status(api, pod, phase="Failed")
    assert "backoff limit" in wait_for_problem("failed")
    assert "missing" not in run_as_viewer("status", "train").stdout


def test_succeeded_job_is_healthy_after_pods_are_deleted(api, run_as_viewer):
    api.create(build_job(pod=SCHEDULED_POD_SPEC))
    for pod in api.wait_for_pods(2).values():
        set_status(api, pod, phase="Succeeded")
    wait_until(lambda: api.get("Job", "train")["status"].get("completionTime"))
    api.delete("Pod")
    assert run_as_viewer("status", "train").exit_code == 0


def test_cause_is_resized_when_world_sizes_differ(api, wait_for_problem):
    api.create(build_manifest("StatefulSet", "train", 2, build_annotations(plugins="tensorflow")))
    api.wait_for_pods(2)
    api.patch("StatefulSet", "train", build_rolling_resize(3))
    assert "(2, 3 pods)" in wait_for_problem("resized")


def test_cause_is_no_service_when_service_is_absent(api, wait_for_problem):
    api.create(build_job())
    assert "no Service train" in wait_for_problem("no-service")


def test_cause_is_wrong_service_when_unready_addresses_are_omitted(api, wait_for_problem):
    create_service(api, publishNotReadyAddresses=False)
    api.create(build_job())
    assert "publishNotReadyAddresses" in wait_for_problem("wrong-service")


def test_cause_is_no_endpoints_when_ip_families_differ(api, wait_for_problem):
    create_service(api)
    api.create(build_job(pod=SCHEDULED_POD_SPEC))
    for pod in api.wait_for_pods(2).values():
        set_status(api, pod, phase="Running", podIP="fd00::1")  # the Service is IPv4 only
    assert "train-0" in wait_for_problem("no-endpoints")


def test_cause_is_unpatched_when_pod_is_annotated_after_admission(api, wait_for_problem):
    api.create(build_manifest("Pod", "train-worker-0"))
    annotations = build_annotations(plugins="pytorch", tasks="worker=1")
    api.patch("Pod", "train-worker-0", {"metadata": {"annotations": annotations}})
    assert "train-worker-0 opted in but bypassed the rankwire webhook" in wait_for_problem("unpatched")


@pytest.mark.parametrize("name", ["absent", "../../secrets", "a,b=c"])
def test_status_exits_2_when_job_does_not_exist(run_as_viewer, name):
    result = run_as_viewer("status", name)
    assert result.exit_code == 2
    assert result.stdout == ""
    assert "there is no job" in result.stderr
