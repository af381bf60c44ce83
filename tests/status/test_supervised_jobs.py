"""The commands on jobs under `restart`, whose state comes from the stored status and termination messages."""

import json
import time

import pytest

from rankwire.supervisor import notices
from rankwire.supervisor.notices import Failure, FailureReason, RestartEvent
from rankwire.supervisor.status import LostPod, Phase
from tests.status.workloads import build_supervised_job
from tests.support.cli import run_cli
from tests.support.stored_cluster import (
    NOW,
    build_terminated_state,
    format_log_line,
    format_time,
    mark_node_unreachable,
    set_state,
)


@pytest.fixture
def workload():
    return build_supervised_job()


def build_failure(offset, **fields):
    return Failure("train-2-a", 2, FailureReason.EXITED, NOW + offset, 1, **fields)


def test_log_text_does_not_affect_state_and_no_log_is_read(cluster, pods, store_status, fetch_report):
    texts = (str(RestartEvent(3, 3, build_failure(-20))), notices.format_waiting(["train-3.train"]))
    cluster.logs = {pod["metadata"]["name"]: [format_log_line(-10, text) for text in texts] for pod in pods}
    store_status(1, phase_time=time.time())
    report = fetch_report()
    assert report["state"] == "running"
    assert report["first_failure"] is None
    assert report["notes"] == []
    assert run_cli("list").stdout.split()[-7:-4] == ["running", "4/4", "1/3"]
    assert [path for path in cluster.requests if "/log" in path] == []


def test_state_and_next_restart_follow_stored_status(store_status, fetch_report):
    store_status(phase=Phase.WAITING, attempt=-1, waiting_for=("train-3.train",))
    assert fetch_report()["state"] == "pending"
    assert "train-3.train" in fetch_report()["problems"]["waiting"]
    store_status(1, phase=Phase.WAITING, failures=(build_failure(-5),), next_attempt_time=NOW + 9000)
    assert fetch_report()["state"] == "restarting"
    assert fetch_report()["restarts"]["next_at"] == format_time(9000)


def test_failures_and_replacements_are_shown_after_pods_are_deleted(
    cluster, workload, pods, store_status, fetch_report, finish_workload
):
    failures = (build_failure(-300, is_counted=False), build_failure(-200, attempt=1, log_lines=("KeyError: 'x'",)))
    replacement = {
        "pod": "train-1-a",
        "podUid": "1",
        "node": "node-b",
        "reason": "dead node",
        "time": format_time(-250),
    }
    store_status(3, phase=Phase.FAILED, failures=failures)["replacements"] = json.dumps([replacement])
    cluster.objects = [stored for stored in cluster.objects if stored not in pods]
    finish_workload(workload, "Failed")
    report = fetch_report()
    assert report["first_failure"]["log"] == ["KeyError: 'x'"]
    assert [failure["counted"] for failure in report["failures"]] == [False, True]
    rows = [line.split()[1:] for line in run_cli("status", "train").stdout.splitlines()]
    assert ["1", "train-2-a", "2", "yes", "exited", "with", "code", "1"] in rows
    assert ["train-1-a", "node-b", "dead", "node"] in rows


def test_note_names_unknown_values_when_no_report_has_arrived(pods, fetch_report):
    report = fetch_report()
    assert report["exit_code"] == 0
    assert report["restarts"]["used"] is None
    assert "NetworkPolicy" in report["notes"][0]


def test_note_is_shown_when_reporting_leader_no_longer_exists(store_status, fetch_report):
    store_status(pod="train-0-old")
    assert "may be outdated" in fetch_report()["notes"][0]


def test_job_is_running_when_only_kubelet_has_stopped(pods, store_status, fetch_report):
    store_status()
    mark_node_unreachable(pods[1])
    pods[1]["metadata"]["deletionTimestamp"] = format_time(-100)
    report = fetch_report()
    assert report["state"] == "running"
    assert "node node-b is not ready" in report["notes"][0]


def test_node_is_named_when_pod_is_lost(pods, store_status, fetch_report):
    store_status(phase=Phase.WAITING, lost_pods=(LostPod("train-1.train", 1, "train-1-a", NOW - 20, "train-0-a"),))
    mark_node_unreachable(pods[1])
    report = fetch_report()
    assert report["state"] == "restarting"
    assert "rank 1 (train-1-a) on node node-b" in report["problems"]["lost"]
    assert "node node-b is not ready" in report["problems"]["node"]


def test_scheduler_message_is_shown_after_start_timeout(
    cluster, workload, pods, store_status, fetch_report, finish_workload
):
    store_status(phase=Phase.FAILED, failures=(Failure("train-3", 3, FailureReason.ABSENT, NOW - 110),))
    cluster.warn(pods[3], "FailedScheduling", "Insufficient nvidia.com/gpu", "default-scheduler")
    cluster.objects.remove(pods[3])
    finish_workload(workload, "Failed")
    assert "Insufficient nvidia.com/gpu" in fetch_report()["problems"]["unscheduled"]


def test_job_is_failed_when_termination_message_reports_restart_limit(cluster, pods, fetch_report):
    event = RestartEvent(3, 3, Failure("train-1-a", 1, FailureReason.KILLED, NOW - 12, 9), is_final=True)
    cluster.logs["train-1-a"] = [format_log_line(-13, "step=7")]
    for pod in pods:
        set_state(pod, build_terminated_state(137, -10, message=str(event)))
    report = fetch_report()
    assert report["state"] == "failed"
    assert report["exit_code"] == 1
    assert report["restarts"]["used"] == 3
    assert report["first_failure"]["rank"] == 1
    assert report["first_failure"]["what"] == "was killed by signal 9"
    assert report["first_failure"]["log"] == ["step=7"]
