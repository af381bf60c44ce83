"""The termination policy, and the storage of terminations that are not yet due."""

from datetime import timedelta

import pytest

from rankwire.controller.actions import CreateObject, DeleteObject, RequeueAfter, TerminateWorkload, UpdateObject
from tests.controller.fake_namespace import FakeNamespace, build_task_jobs, format_time
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest

MASTER_AND_WORKERS = {"master": 1, "worker": 2}
GIVE_UP_LINE = "rankwire: giving up after 6 of 6 restarts; first failure: pod a-1 (rank 1) exited with code 3"
HEAD_AND_WORKERS = {"head": 1, "worker": 2}


def compute_terminations(namespace):
    """Map the name of every workload to terminate to whether it is marked as succeeded."""
    return {action.reference.name: action.succeeded for action in namespace.compute_actions(TerminateWorkload)}


@pytest.mark.parametrize(
    ("workloads", "succeeded_task", "terminated_tasks"),
    [
        (build_task_jobs("mpi", MASTER_AND_WORKERS), "master", {"worker"}),
        (build_task_jobs("ray", HEAD_AND_WORKERS), "head", {"worker"}),
        (build_task_jobs("tensorflow", {"chief": 1, "ps": 1, "worker": 1, "evaluator": 1}), "chief", {"ps", "worker"}),
        (build_task_jobs("tensorflow", {"ps": 1, "worker": 2}), "worker", {"ps"}),
        (build_task_jobs("tensorflow", {"chief": 1, "ps": 1, "worker": 1}), "worker", set()),
        (build_task_jobs("tensorflow", {"chief": 1, "worker": 1}), "chief", set()),
        (build_task_jobs("pytorch", MASTER_AND_WORKERS), "master", set()),
        (build_task_jobs("pytorch", MASTER_AND_WORKERS, ends_with="Master"), "master", {"worker"}),
        (build_task_jobs("mpi", MASTER_AND_WORKERS, ends_with="none"), "master", set()),
    ],
)
def test_task_success_terminates_dependent_workloads(workloads, succeeded_task, terminated_tasks):
    namespace = FakeNamespace(*workloads)
    assert compute_terminations(namespace) == {}
    namespace.finish_job(f"a-{succeeded_task}", finish_time=50)
    assert compute_terminations(namespace) == {f"a-{task}": True for task in terminated_tasks}
    assert namespace.compute_actions(TerminateWorkload, now=60) == []


@pytest.mark.parametrize(
    ("workloads", "failed_task", "terminated_tasks"),
    [
        (build_task_jobs("pytorch", MASTER_AND_WORKERS), "worker", {"master"}),
        (build_task_jobs("tensorflow", {"chief": 1, "ps": 1, "evaluator": 1}), "ps", {"chief", "evaluator"}),
        (build_task_jobs("tensorflow", {"chief": 1, "ps": 1, "evaluator": 1}), "evaluator", set()),
        (build_task_jobs("ray", HEAD_AND_WORKERS), "worker", set()),
        (build_task_jobs("ray", HEAD_AND_WORKERS), "head", {"worker"}),
        (build_task_jobs("pytorch", MASTER_AND_WORKERS, elastic="1:3"), "master", {"worker"}),
        (build_task_jobs("pytorch", MASTER_AND_WORKERS, elastic="1:3"), "worker", set()),
        (build_task_jobs("pytorch", MASTER_AND_WORKERS, ends_with="none"), "worker", set()),
        (build_task_jobs("svc", MASTER_AND_WORKERS), "worker", set()),
    ],
)
def test_task_failure_fails_dependent_workloads(workloads, failed_task, terminated_tasks):
    namespace = FakeNamespace(*workloads)
    namespace.finish_job(f"a-{failed_task}", finish_time=50, condition_type="Failed")
    assert compute_terminations(namespace) == {f"a-{task}": False for task in terminated_tasks}


@pytest.mark.parametrize(
    ("condition_type", "now", "expected_delays"),
    [("Complete", 55, [6]), ("Complete", 40, [10]), ("Complete", 61, []), ("Failed", 50, [])],
    ids=["grace period", "node clock ahead", "grace period elapsed", "failure"],
)
def test_policy_requeues_job_until_termination_is_due(condition_type, now, expected_delays):
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=50, condition_type=condition_type)
    requeues = namespace.compute_actions(RequeueAfter, now=now)
    assert [action.delay.total_seconds() for action in requeues] == expected_delays


def test_stateful_set_is_not_terminated_after_job_success():
    annotations = {"plugins": "mpi", "tasks": "master=1,worker=2"}
    namespace = FakeNamespace(
        build_job("a-master", 1, **annotations),
        build_manifest("StatefulSet", "a-worker", 2, build_annotations(**annotations)),
    )
    namespace.finish_job("a-master", finish_time=50)
    assert compute_terminations(namespace) == {}


@pytest.mark.parametrize("condition_type", ["Complete", "Failed"])
def test_finished_job_of_previous_run_does_not_terminate_next_run(condition_type):
    master, worker = build_task_jobs("mpi", MASTER_AND_WORKERS)
    namespace = FakeNamespace(master)
    namespace.create_desired_objects()
    namespace.finish_job("a-master", finish_time=50, condition_type=condition_type)
    namespace.apply_workload(worker, creation_time=60)
    assert compute_terminations(namespace) == {}


def stop_pod(pod, *, exit_code=0, message="", finish_time=50):
    terminated = {"exitCode": exit_code, "message": message, "finishedAt": format_time(finish_time)}
    containers = [{"name": "main", "state": {"terminated": terminated}}]
    pod["status"] = {"phase": "Failed" if exit_code else "Succeeded", "containerStatuses": containers}


def delete_pod(pod, *, deletion_time, finalizers=()):
    pod["metadata"] |= {"deletionTimestamp": format_time(deletion_time), "finalizers": list(finalizers)}


def start_supervised_job(restart_policy="Never", **annotations):
    pod_spec = {"restartPolicy": restart_policy, "containers": [{"name": "main", "command": ["torchrun", "train.py"]}]}
    namespace = FakeNamespace(build_job("a", 3, pod=pod_spec, plugins="pytorch, restart", **annotations))
    for pod in namespace.list_pods():
        pod["status"]["containerStatuses"] = [{"name": "main", "state": {"running": {"startedAt": format_time(1)}}}]
    return namespace


def test_stored_termination_applies_after_deciding_job_is_deleted():
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=50)
    namespace.apply_object_writes(now=51)
    namespace.delete_job("a-master")
    assert namespace.compute_actions(RequeueAfter, now=55) == [RequeueAfter(timedelta(seconds=6))]
    assert namespace.compute_status().state.name == "succeeded"
    assert compute_terminations(namespace) == {"a-worker": True}


def test_termination_is_stored_once():
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=50)
    namespace.apply_object_writes(now=51)
    assert namespace.compute_actions(CreateObject | UpdateObject | DeleteObject, now=52) == []


def test_stored_decision_time_limits_grace_period_when_node_clock_is_ahead():
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=3600)
    namespace.apply_object_writes(now=50)
    assert compute_terminations(namespace) == {"a-worker": True}


def test_stored_success_survives_later_failure_of_remaining_job():
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=50)
    namespace.apply_object_writes(now=51)
    namespace.delete_job("a-master")
    namespace.finish_job("a-worker", finish_time=55, condition_type="Failed")
    assert namespace.compute_status().state.name == "succeeded"


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("condition_type", ["Complete", "Failed"])
def test_replaced_job_is_not_terminated_while_previous_evaluator_runs(condition_type, is_stored):
    task_sizes = {"chief": 1, "ps": 1, "evaluator": 1}
    namespace = FakeNamespace(*build_task_jobs("tensorflow", task_sizes))
    namespace.finish_job("a-chief", finish_time=50, condition_type=condition_type)
    if is_stored:
        namespace.apply_object_writes(now=51)
    namespace.delete_job("a-ps")
    namespace.apply_workload(build_task_jobs("tensorflow", task_sizes)[1], creation_time=70)
    assert "a-ps" not in compute_terminations(namespace)
    assert namespace.compute_status().outcome is None


@pytest.mark.parametrize("text", ["", "{", "[]", '{"succeeded": true}'])
def test_invalid_stored_termination_is_replaced(text):
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=50)
    namespace.apply_object_writes(now=51)
    namespace.objects["ConfigMap", "a-status"]["data"]["termination"] = text
    namespace.apply_object_writes(now=52)
    namespace.delete_job("a-master")
    assert compute_terminations(namespace) == {"a-worker": True}


def test_unmanaged_status_config_map_is_unchanged_and_does_not_block_termination():
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    config_map = namespace.store_object({"kind": "ConfigMap", "metadata": {"name": "a-status"}})
    namespace.finish_job("a-master", finish_time=50)
    namespace.apply_object_writes(now=51)
    assert "data" not in config_map
    assert compute_terminations(namespace) == {"a-worker": True}


def test_new_member_becomes_owner_of_status_config_map():
    chief, server, evaluator = build_task_jobs("tensorflow", {"chief": 1, "ps": 1, "evaluator": 1})
    namespace = FakeNamespace(chief, server)
    namespace.finish_job("a-chief", finish_time=50)
    namespace.apply_object_writes(now=51)
    namespace.apply_workload(evaluator, creation_time=50)
    namespace.apply_object_writes(now=52)
    owners = namespace.objects["ConfigMap", "a-status"]["metadata"]["ownerReferences"]
    assert {owner["name"] for owner in owners} == {"a-chief", "a-ps", "a-evaluator"}


@pytest.mark.parametrize("is_suspended", [False, True])
def test_deleted_launcher_that_exits_0_does_not_complete_job(is_suspended):
    namespace = FakeNamespace(build_job("a", 2, spec={"suspend": is_suspended}, plugins="mpi"))
    [launcher] = namespace.list_pods("a-0")
    delete_pod(launcher, deletion_time=49)
    stop_pod(launcher)
    assert namespace.compute_status().outcome is None


@pytest.mark.parametrize("is_job_deleted", [False, True], ids=["bare pod", "deleted Job"])
def test_deleted_pods_that_exit_0_are_not_a_success(is_job_deleted):
    workload = build_job("a", 1) if is_job_deleted else build_bare_pod("a-worker-0", plugins="env", tasks="worker=1")
    namespace = FakeNamespace(workload)
    namespace.objects.pop(("Job", "a"), None)
    [pod] = namespace.list_pods()
    delete_pod(pod, deletion_time=49)
    stop_pod(pod)
    assert namespace.compute_status().outcome is None


@pytest.mark.parametrize(
    ("deletion_time", "grace_period", "expected_terminations"),
    [(79, 30, {"a": False}), (52, 0, {"a": False}), (82, 30, {}), (90, 0, {})],
    ids=["before exit", "final deletion by kubelet", "just after exit", "long after exit"],
)
def test_job_fails_when_job_controller_counts_evicted_pod_as_succeeded(
    deletion_time, grace_period, expected_terminations
):
    namespace = FakeNamespace(build_job("a", 2, plugins="mpi"))
    [worker] = namespace.list_pods("a-1")
    delete_pod(worker, deletion_time=deletion_time, finalizers=["batch.kubernetes.io/job-tracking"])
    worker["metadata"]["deletionGracePeriodSeconds"] = grace_period
    stop_pod(worker)
    assert compute_terminations(namespace) == expected_terminations


def test_launcher_job_that_completes_by_node_shutdown_fails_job():
    namespace = FakeNamespace(*build_task_jobs("mpi", MASTER_AND_WORKERS))
    namespace.finish_job("a-master", finish_time=50)
    [launcher] = namespace.list_pods("a-master")
    launcher["status"]["conditions"] = [
        {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
    ]
    assert compute_terminations(namespace) == {"a-worker": False}


def test_give_up_termination_waits_until_all_pods_have_failed():
    namespace = start_supervised_job()
    for pod in namespace.list_pods():
        assert namespace.compute_actions(TerminateWorkload, now=55) == []
        stop_pod(pod, exit_code=3, message=f"{GIVE_UP_LINE}\n{{}}")
    [termination] = namespace.compute_actions(TerminateWorkload, now=55)
    assert termination.message == GIVE_UP_LINE


@pytest.mark.parametrize(
    ("options", "expected_time"),
    [({}, 81), ({"elastic": "1:3"}, 56), ({"restart_policy": "OnFailure"}, 51)],
    ids=["fixed size", "elastic", "OnFailure"],
)
def test_give_up_termination_does_not_wait_for_running_pod_after_timeout(options, expected_time):
    namespace = start_supervised_job(**options)
    stop_pod(namespace.list_pods()[0], exit_code=3, message=GIVE_UP_LINE)
    namespace.apply_object_writes(now=51)
    assert namespace.compute_actions(TerminateWorkload, now=expected_time - 1) == []
    assert len(namespace.compute_actions(TerminateWorkload, now=expected_time)) == 1
