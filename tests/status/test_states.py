"""Each job state, and the problems that follow from pod statuses."""

import json
from datetime import datetime

import pytest

from tests.support.cli import run_cli
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest, set_owner
from tests.support.stored_cluster import NOW, build_running_state, build_terminated_state, format_time, set_state

TENSORFLOW_ANNOTATIONS = {"plugins": "tensorflow", "tasks": "ps=1,worker=1"}
CONTAINER_CREATING = {"waiting": {"reason": "ContainerCreating"}}


def assert_status(report, state, *, exit_code=0, causes=()):
    assert report["state"] == state
    assert report["exit_code"] == exit_code
    assert list(report["problems"]) == list(causes)


def test_job_is_pending_until_last_pod_runs(cluster, fetch_report):
    pods = cluster.start(build_job())
    assert_status(fetch_report(), "running")
    set_state(pods[1], CONTAINER_CREATING, "Pending")
    report = fetch_report()
    assert_status(report, "pending")
    assert report["ready"] == 1
    assert report["size"] == 2


@pytest.mark.parametrize(
    ("annotations", "expected_delay"), [({}, 10), ({"batch.kubernetes.io/job-index-failure-count": "2"}, 40)]
)
def test_failed_pod_is_retrying_during_backoff(cluster, fetch_report, annotations, expected_delay):
    pods = cluster.start(build_job() | {"status": {"failed": 1, "active": 1}})
    set_state(pods[1], build_terminated_state(1, 3000))["metadata"]["annotations"] |= annotations
    report = fetch_report()
    assert_status(report, "restarting", exit_code=1, causes=["retrying"])
    assert datetime.fromisoformat(report["restarts"].pop("next_at")).timestamp() == NOW + 3000 + expected_delay
    assert report["restarts"] == {"used": 1, "limit": 6, "total": None, "workload_used": None, "workload_limit": None}
    assert "Restarts: 1 of 6; the next is due in" in run_cli("status", "train").stdout
    cluster.replace(pods[1], 3010)
    report = fetch_report()
    assert_status(report, "running")
    assert report["first_failure"]["rank"] == 1


@pytest.mark.parametrize(("success_offset", "expected_offset"), [(2999, 3010), (3000, 3000)])
def test_backoff_resets_after_later_success(cluster, fetch_report, success_offset, expected_offset):
    pods = cluster.start(build_job())
    set_state(pods[0], build_terminated_state(0, success_offset))
    set_state(pods[1], build_terminated_state(1, 3000))
    assert fetch_report()["restarts"]["next_at"] == format_time(expected_offset)


def test_deleted_pod_is_retrying_when_workload_counts_failure(cluster, fetch_report):
    pods = cluster.start(build_job() | {"status": {"failed": 1, "active": 1}})
    cluster.objects.remove(pods[1])
    assert fetch_report()["problems"] == {"retrying": "rank 1 (train-1): deleted, and not yet replaced"}


def test_next_restart_follows_kubelet_backoff_in_crash_loop(cluster, fetch_report):
    pods = cluster.start(build_manifest("StatefulSet", "train", 2, build_annotations(plugins="pytorch")))
    waiting = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 2m40s restarting failed container=main"}}
    set_state(pods[0], waiting, lastState=build_terminated_state(3, 3000), restartCount=4)
    report = fetch_report()
    assert_status(report, "restarting", exit_code=1, causes=["stuck"])
    assert report["restarts"]["used"] == 4
    assert report["restarts"]["next_at"] == format_time(3160)
    assert report["first_failure"]["exit_code"] == 3


def test_replacement_is_stranded_when_peer_has_succeeded(cluster, fetch_report):
    pods = cluster.start(build_job())
    set_state(pods[0], build_terminated_state(0, -100))
    assert_status(fetch_report(), "running")
    cluster.replace(set_state(pods[1], build_terminated_state(1, -100)), -90)
    assert fetch_report()["problems"]["stranded"].startswith("rank 0 (train-0-a) has succeeded and will not run again")


def test_duplicate_is_reported_when_two_pods_have_same_rank(cluster, fetch_report):
    pods = cluster.start(build_job())
    pods[1]["metadata"]["deletionTimestamp"] = format_time(3000)
    cluster.replace(pods[1], -5)
    assert "train-1-a, train-1-ab both have rank 1; set podReplacementPolicy" in fetch_report()["problems"]["duplicate"]


def test_pod_is_stuck_when_deletion_deadline_has_passed(cluster, fetch_report):
    cluster.start(build_job())[1]["metadata"]["deletionTimestamp"] = format_time(-300)
    report = fetch_report()
    assert report["state"] == "restarting"
    assert "out-of-service" in report["problems"]["stuck"]


def test_sidecar_is_leftover_after_main_container_exits(cluster, fetch_report):
    for pod in cluster.start(build_job(pod={"containers": [{"name": "main"}, {"name": "istio-proxy"}]})):
        set_state(pod, build_terminated_state(0, -100), "Running")
    report = fetch_report()
    assert report["exit_code"] == 1
    assert "istio-proxy is still running" in report["problems"]["leftover"]


@pytest.mark.parametrize(
    ("kind", "expected_fix"), [("Job", "rankwire controller"), ("StatefulSet", "delete StatefulSet train-ps")]
)
def test_parameter_server_is_leftover_after_job_succeeds(cluster, fetch_report, finish_workload, kind, expected_fix):
    cluster.start(build_manifest(kind, "train-ps", 1, build_annotations(**TENSORFLOW_ANNOTATIONS)))
    worker = build_job("train-worker", 1, **TENSORFLOW_ANNOTATIONS)
    set_state(cluster.start(worker)[0], build_terminated_state(0, -100))
    finish_workload(worker, "Complete")
    report = fetch_report()
    assert_status(report, "succeeded", causes=["leftover"])
    assert expected_fix in report["problems"]["leftover"]


def test_succeeded_job_has_no_problems_without_pods(cluster, fetch_report, finish_workload):
    finish_workload(cluster.add(build_job()), "Complete")
    assert_status(fetch_report(), "succeeded")


def test_failed_job_has_no_first_failure_without_pods(cluster, fetch_report, finish_workload):
    finish_workload(cluster.add(build_job()), "Failed", failed=2)
    report = fetch_report()
    assert_status(report, "failed", exit_code=1, causes=["failed"])
    assert report["first_failure"] is None
    assert report["restarts"]["used"] == 0
    assert "log" not in run_cli("status", "train").stdout


def test_job_keeps_running_when_task_outside_ends_with_fails(cluster, fetch_report, finish_workload):
    annotations = {"plugins": "env", "tasks": "worker=1,evaluator=1", "ends_with": "worker"}
    cluster.start(build_job("train-worker", 1, **annotations))
    evaluator = build_job("train-evaluator", 1, **annotations)
    set_state(cluster.start(evaluator)[0], build_terminated_state(1, -100))
    finish_workload(evaluator, "Failed")
    assert_status(fetch_report(), "running", exit_code=1, causes=["failed"])


def test_elastic_job_is_running_with_min_replicas(cluster, fetch_report):
    annotations = build_annotations(plugins="pytorch", elastic="{minReplicas: 2, maxReplicas: 3}")
    pods = cluster.start(build_manifest("StatefulSet", "train", 3, annotations))
    cluster.objects.remove(pods[2])
    assert_status(fetch_report(), "running")
    cluster.objects.remove(pods[1])
    assert "1 more of the 2 in minReplicas" in fetch_report()["problems"]["missing"]


def test_state_follows_pod_phases_for_bare_pods(cluster, fetch_report):
    manifests = [build_bare_pod(f"train-worker-{index}", plugins="pytorch", tasks="worker=2") for index in range(2)]
    pods = [*cluster.start(manifest) for manifest in manifests]
    cluster.objects[:] = [stored for stored in cluster.objects if stored["kind"] != "Pod" or "status" in stored]
    assert fetch_report("train-worker-1")["state"] == "running"
    set_state(pods[0], build_terminated_state(0, -100))
    set_state(pods[1], build_terminated_state(1, -100))
    assert fetch_report()["state"] == "failed"


def test_clash_is_reported_when_new_workload_has_different_port(cluster, fetch_report):
    cluster.start(build_job("train-master", 1, plugins="pytorch", tasks="master=1,worker=1"), created=-700)
    cluster.start(build_job("train-worker", 1, plugins="{pytorch: [--port=1234]}", tasks="master=1,worker=1"))
    report = fetch_report()
    assert report["exit_code"] == 1
    assert "port" in report["problems"]["clash"]


def test_resize_is_not_reported_when_user_sets_world_size(cluster, fetch_report):
    container = {"name": "main", "env": [{"name": "JAX_NUM_PROCESSES", "value": "16"}]}
    cluster.start(build_job(pod={"containers": [container]}, plugins="jax"))
    assert_status(fetch_report(), "running")


def test_controller_warning_is_reported_until_pods_start(cluster, workload, fetch_report):
    pods = cluster.start(workload)
    cluster.warn(workload, "SecretInTheWay", "the Secret train-ssh exists")
    cluster.warn(workload, "WorldMismatch", "the report recomputes this conflict")
    set_state(pods[0], CONTAINER_CREATING, "Pending")
    assert fetch_report()["problems"] == {"in-the-way": "the Secret train-ssh exists"}
    set_state(pods[0], build_running_state())
    assert fetch_report()["problems"] == {}


def test_controller_write_failure_is_reported(cluster, workload, fetch_report):
    pods = cluster.start(workload)
    cluster.warn(workload, "FailedCreate", "cannot create the Service train: exceeded quota")
    set_state(pods[0], CONTAINER_CREATING, "Pending")
    assert fetch_report()["problems"] == {"controller": "cannot create the Service train: exceeded quota"}


def test_missing_object_is_reported_by_name(cluster, fetch_report):
    cluster.start(build_job(plugins="svc"))
    message = fetch_report()["problems"]["no-object"]
    assert "there is no NetworkPolicy train; check that `rankwire controller`" in message


def test_established_members_stay_in_job_when_flags_diverge(cluster, fetch_report):
    master = build_job("train-master", 1, plugins="pytorch", tasks="master=1,worker=1")
    worker = build_job("train-worker", 1, plugins="{pytorch: [--port=1234]}", tasks="master=1,worker=1")
    cluster.start(master)
    cluster.start(worker)
    [service] = [stored for stored in cluster.objects if stored["kind"] == "Service"]
    service["metadata"]["ownerReferences"] = [
        *set_owner({"metadata": {}}, owner)["metadata"]["ownerReferences"] for owner in (master, worker)
    ]
    problems = fetch_report()["problems"]
    assert "--port" in problems["disagree"]
    assert "clash" not in problems


def test_report_ignores_events_of_other_jobs(cluster, fetch_report):
    cluster.add(build_job())
    cluster.warn(cluster.add(build_job("train-v2")), "FailedCreate", "over quota", component="job-controller")
    assert list(fetch_report()["problems"]) == ["missing"]
    assert fetch_report("train-v2")["problems"]["refused"] == "Job train-v2: over quota"


def test_cron_job_name_resolves_to_newest_run(cluster, fetch_report, finish_workload):
    cron_job = cluster.add(build_manifest("CronJob", "nightly", 2, build_annotations(plugins="pytorch")))
    report = fetch_report("nightly")
    assert report["reason"] == "the workload has not created a run yet"
    assert report["exit_code"] == 0
    finish_workload(cluster.add(set_owner(build_job("nightly-29000000"), cron_job), created=-9000), "Failed")
    cluster.start(set_owner(build_job("nightly-29000001"), cron_job))
    report = fetch_report("nightly")
    assert report["job"] == "nightly-29000001"
    assert report["state"] == "running"
    summaries = json.loads(run_cli("list", "-o", "json").stdout)["jobs"]
    assert [summary["state"] for summary in summaries] == ["failed", "running"]


@pytest.mark.parametrize("name", ["job/train-worker", "train-worker-0-a", " train"])
def test_workload_pod_or_padded_name_resolves_to_job(cluster, fetch_report, name):
    cluster.start(build_job("train-worker", 1, plugins="pytorch", tasks="worker=1"))
    assert fetch_report(name)["job"] == "train"


def test_error_suggests_job_name_when_name_has_typo(cluster):
    cluster.start(build_job())
    result = run_cli("status", "trian")
    assert result.exit_code == 2
    assert "did you mean train?" in result.stderr


def test_report_lists_forbidden_resources(cluster, fetch_report):
    cluster.start(build_job())
    cluster.forbidden = {"jobs", "events", "jobsets"}
    report = fetch_report()
    assert report["state"] == "running"
    assert len(report["pods"]) == 2
    assert report["unreadable"] == ["events", "jobs"]


def test_list_prints_one_row_per_job_using_only_list_requests(cluster, finish_workload):
    cluster.start(build_job("a", plugins="jax"))
    cluster.add(build_job("b", 3, spec={"suspend": True}))
    cluster.add(build_manifest("Deployment", "unrelated"))
    other_namespace_job = build_job("c")
    other_namespace_job["metadata"]["namespace"] = "other"
    finish_workload(cluster.add(other_namespace_job, created=-3 * 86400), "Complete")
    rows = [line.split() for line in run_cli("list", "-A").stdout.splitlines()]
    assert [row[:-1] for row in rows] == [
        ["NAMESPACE", "JOB", "PLUGINS", "STATE", "READY", "RESTARTS", "STEPS", "TIME/STEP", "GOODPUT"],
        ["default", "a", "jax", "running", "2/2", "0/6", "-", "-", "-"],
        ["default", "b", "pytorch", "suspended", "0/3", "0/6", "-", "-", "-"],
        ["other", "c", "pytorch", "succeeded", "0/2", "0/6", "-", "-", "-"],
    ]
    assert rows[-1][-1] == "3d"
    assert all("limit=" in path for path in cluster.requests)
    assert run_cli("list", "-n", "empty").stderr == "note: there are no jobs in namespace empty\n"


@pytest.mark.parametrize(
    ("pod_name", "expected_exit_code", "is_reported"),
    [("train-the-workers-0", 1, True), ("train-v2-the-workers-0", 2, False)],
)
def test_unpatched_pod_is_reported_only_for_its_job(cluster, pod_name, expected_exit_code, is_reported):
    cluster.add(build_bare_pod(pod_name, plugins="pytorch", tasks="the-workers=2"))
    result = run_cli("status", "train")
    assert result.exit_code == expected_exit_code
    assert ("unpatched" in result.stdout) == is_reported
