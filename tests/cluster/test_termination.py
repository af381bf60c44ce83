"""Termination of Jobs by the real Job controller after rankwire sets a condition. The tests simulate the kubelet."""

import json

import pytest

from rankwire.cli.cluster import run_with_cluster
from rankwire.controller.actions import CreateObject, TerminateWorkload
from rankwire.controller.events import EventRecorder
from rankwire.controller.job_key import JobKey
from rankwire.controller.reconciler import JobReconciler, ReconcilePlan
from rankwire.kube.pod import OwnerReference
from rankwire.status.snapshot import build_status_key
from tests.cluster.objects import get_uid, wait_for_object, wait_for_reconcile
from tests.support.api import wait_until
from tests.support.kubelet import finish_pod, set_status
from tests.support.manifests import build_job, build_jobset, set_owner

pytestmark = pytest.mark.usefixtures("running_controller")

MPI_ANNOTATIONS = {"plugins": "mpi", "tasks": "master=1,worker=2"}
PYTORCH_ANNOTATIONS = {"plugins": "pytorch", "tasks": "master=1,worker=2"}
GIVE_UP_MESSAGE = (
    "rankwire: giving up after 1 of 1 restarts; first failure: pod train-1 (rank 1) exited with code 3 "
    "at 2027-01-01T00:00:00.000Z"
)
# A pod that finished this many seconds ago is past the exit grace period.
PAST_GRACE_PERIOD_SECONDS = 20


def wait_for_terminal_condition(api, job_name):
    """Wait until the Job has a Complete or Failed condition and no active pods, and return that condition."""

    def find_terminal_condition():
        status = api.get("Job", job_name)["status"]
        if status.get("active"):
            return None
        conditions = status.get("conditions", ())
        return next((condition for condition in conditions if condition["type"] in ("Complete", "Failed")), None)

    return wait_until(find_terminal_condition, timeout=30)


def get_failed_pod_count(api, job_name):
    return api.get("Job", job_name)["status"].get("failed", 0)


def test_mpi_workers_complete_when_launcher_job_is_deleted_during_grace_period(api):
    api.create(build_job("a-worker", 2, **MPI_ANNOTATIONS))
    api.create(build_job("a-master", 1, **MPI_ANNOTATIONS))
    wait_for_object(api, "Secret", "a-ssh")
    finish_pod(api, api.wait_for_pods(3)["a-master-0"], seconds_ago=7)
    assert wait_for_terminal_condition(api, "a-master")["type"] == "Complete"
    wait_for_object(api, "ConfigMap", "a-status")
    api.delete("Job", "a-master")
    assert wait_for_terminal_condition(api, "a-worker")["type"] == "Complete"
    assert get_failed_pod_count(api, "a-worker") == 0


@pytest.mark.parametrize("job_spec", [{}, {"backoffLimitPerIndex": 2, "maxFailedIndexes": 0}])
def test_indexed_job_completes_when_launcher_pod_succeeds(api, job_spec):
    api.create(build_job("a", 3, spec=job_spec, plugins="mpi"))
    finish_pod(api, api.wait_for_pods(3)["a-0"], seconds_ago=PAST_GRACE_PERIOD_SECONDS)
    assert wait_for_terminal_condition(api, "a")["type"] == "Complete"
    assert get_failed_pod_count(api, "a") == 0
    assert [pod["spec"]["hostname"] for pod in api.list("Pod")] == ["a-0"]


def test_chief_success_completes_parameter_servers_and_workers_but_not_evaluator(api):
    annotations = {"plugins": "tensorflow", "tasks": "chief=1,ps=1,worker=1,evaluator=1"}
    for task in ("chief", "ps", "worker", "evaluator"):
        job_spec = {"completionMode": "NonIndexed"} if task == "ps" else {}
        api.create(build_job(f"a-{task}", 1, spec=job_spec, **annotations))
    finish_pod(api, api.wait_for_pods(4)["a-chief-0"], seconds_ago=PAST_GRACE_PERIOD_SECONDS)
    assert wait_for_terminal_condition(api, "a-ps")["type"] == "Complete"
    assert wait_for_terminal_condition(api, "a-worker")["type"] == "Complete"
    assert api.get("Job", "a-evaluator")["status"]["active"] == 1


@pytest.mark.parametrize(
    "job_spec", [{"backoffLimit": 0}, {"activeDeadlineSeconds": 2}], ids=["failed pod", "no remaining pods"]
)
def test_worker_job_fails_when_required_job_fails(api, job_spec):
    api.create(build_job("a-worker", 2, **PYTORCH_ANNOTATIONS))
    api.create(build_job("a-master", 1, spec=job_spec, **PYTORCH_ANNOTATIONS))
    if "backoffLimit" in job_spec:
        finish_pod(api, api.wait_for_pods(3)["a-master-0"], exit_code=1)
    condition = wait_for_terminal_condition(api, "a-worker")
    assert condition["type"] == "Failed"
    assert "Job a-master has failed" in condition["message"]


def test_job_fails_when_supervisor_exhausts_restarts(api):
    api.create(build_job(spec={"backoffLimit": 100}))
    message = "rankwire: giving up after 6 of 6 restarts; first failure: pod train-1 (rank 1) exited with code 3"
    finish_pod(api, api.wait_for_pods(2)["train-1"], exit_code=3, message=message)
    condition = wait_for_terminal_condition(api, "train")
    assert condition["type"] == "Failed"
    assert condition["message"] == message


@pytest.mark.parametrize("has_failure_target", [False, True], ids=["new termination", "condition without start time"])
def test_suspended_job_without_start_time_fails_when_required_job_fails(api, has_failure_target):
    api.create(build_job("a-worker", 2, spec={"suspend": True}, **PYTORCH_ANNOTATIONS))
    conditions = wait_until(lambda: api.get("Job", "a-worker")["status"].get("conditions"))
    if has_failure_target:
        conditions.append({"type": "FailureTarget", "status": "True", "reason": "JobFailed"})
        api.call("PATCH", api.build_path("Job", "a-worker") + "/status", {"status": {"conditions": conditions}})
    api.create(build_job("a-master", 1, spec={"backoffLimit": 0}, **PYTORCH_ANNOTATIONS))
    finish_pod(api, api.wait_for_pods(1)["a-master-0"], exit_code=1)
    assert wait_for_terminal_condition(api, "a-worker")["type"] == "Failed"


def build_supervised_job(name, restart_policy="Never"):
    pod_spec = {"restartPolicy": restart_policy, "containers": [{"name": "main", "command": ["python", "train.py"]}]}
    return build_job(name, 3, pod=pod_spec, plugins="{pytorch: [], restart: [--max-restarts=1]}")


def create_jobset_with_child(api, restart_policy="Never"):
    """Create the JobSet `train`, and its child Job `train-worker-0` as the JobSet controller would."""
    child = build_supervised_job("train-worker-0", restart_policy)
    jobset = api.create(build_jobset("train", worker=(1, child)))
    labels = {"jobset-name": "train", "jobset-uid": get_uid(jobset), "replicatedjob-name": "worker", "job-index": "0"}
    template = child["spec"]["template"]
    template["metadata"]["labels"] |= {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
    template["spec"]["subdomain"] = "train"
    return api.create(set_owner(child, jobset))


def start_pods(api, pod_count):
    pods = list(api.wait_for_pods(pod_count).values())
    state = {"running": {"startedAt": "2027-01-01T00:00:00Z"}}
    for pod in pods:
        set_status(api, pod, phase="Running", containerStatuses=[{"name": "main", "state": state}])
    return pods


@pytest.mark.parametrize("is_jobset_child", [False, True], ids=["Job", "JobSet child"])
def test_failed_job_keeps_its_pods_when_supervisors_give_up_one_at_a_time(api, is_jobset_child):
    job = create_jobset_with_child(api) if is_jobset_child else api.create(build_supervised_job("train"))
    first_pod, *other_pods = pods = start_pods(api, 3)
    finish_pod(api, first_pod, exit_code=3, message=GIVE_UP_MESSAGE)
    wait_until(lambda: get_failed_pod_count(api, job["metadata"]["name"]))
    wait_for_reconcile(api, other_pods[0]["metadata"]["name"])
    assert "conditions" not in api.get("Job", job["metadata"]["name"])["status"]
    for pod in other_pods:
        finish_pod(api, pod, exit_code=3, message=GIVE_UP_MESSAGE)
    condition = wait_for_terminal_condition(api, job["metadata"]["name"])
    assert condition["type"] == "Failed"
    assert condition["message"] == GIVE_UP_MESSAGE
    assert set(map(get_uid, api.list("Pod"))) == set(map(get_uid, pods))


def test_final_failure_is_stored_when_kubernetes_deletes_pods_of_failed_child_job(api):
    create_jobset_with_child(api, restart_policy="OnFailure")
    message = f'{GIVE_UP_MESSAGE}\n{{"log_lines": ["ValueError: bad batch"]}}'
    container = {"name": "main", "restartCount": 1, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    container["lastState"] = {"terminated": {"exitCode": 3, "message": message}}
    set_status(api, start_pods(api, 3)[0], containerStatuses=[container])
    assert wait_for_terminal_condition(api, "train-worker-0")["message"] == GIVE_UP_MESSAGE
    assert api.list("Pod") == []
    termination = json.loads(api.get("ConfigMap", "train-status")["data"]["termination"])
    assert termination["supervisorMessage"] == message


def test_termination_is_deferred_when_status_write_conflicts(plane, api):
    job = api.create(build_job())
    config_map = {"kind": "ConfigMap", "metadata": {"name": "train-status"}}
    api.create(config_map)
    reference = OwnerReference("batch/v1", "Job", name="train", uid=get_uid(job))
    actions = [CreateObject(build_status_key("train"), config_map), TerminateWorkload(reference, False, "failed")]

    async def apply_plan(cluster, namespace):
        reconciler = JobReconciler(cluster, EventRecorder(cluster), None, JobKey(namespace, "train"))
        return await reconciler.apply_plan(ReconcilePlan(actions, event_targets=(), dependencies=()))

    wait_until(lambda: api.get("Job", "train")["status"].get("active") == 2)
    assert run_with_cluster(apply_plan, namespace=api.namespace, kubeconfig=plane.kubeconfig, context=None) == "retry"
    assert "conditions" not in api.get("Job", "train")["status"]
