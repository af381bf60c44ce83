"""Which failures `restart` retries, what a retry starts with, and how the job ends and reports it, in real pods."""

import re

import pytest

from rankwire.supervisor.status import parse_termination_message
from tests.e2e.checkpointing_job import CheckpointingJob
from tests.e2e.cluster import (
    drop_forwarded_packets,
    get_job_status,
    get_status,
    list_component_pods,
    read_pod_log,
    wait_for_job_logs,
    wait_for_job_outcome,
)
from tests.e2e.workloads import build_supervised_shell_job, get_main_container, get_pod_spec, mount_shared_directory
from tests.support.api import wait_until

slow = pytest.mark.slow
ALWAYS_FAILING_SCRIPT = """
    echo attempt=$RANKWIRE_ATTEMPT
    [ $RANK = 1 ] || exec sleep 600
    sleep 0.5
    echo 'ValueError: the data set is empty' >&2
    exit 7
"""
FIRST_ATTEMPT_FAILS = '[ "$RANKWIRE_ATTEMPT $RANK" != "0 1" ] || exit 7'


def parse_attempts(log):
    return list(map(int, re.findall(r"attempt=(\d+)", log)))


def assert_status_names_data_set_error(api):
    status = get_status(api)
    assert status["state"] == "failed"
    assert status["first_failure"]["rank"] == 1
    assert status["first_failure"]["exit_code"] == 7
    assert "ValueError: the data set is empty" in status["first_failure"]["log"]


def test_job_fails_once_and_keeps_logs_when_max_restarts_is_exceeded(api):
    api.create(build_supervised_shell_job(ALWAYS_FAILING_SCRIPT, 3, flags="--max-restarts=1"))
    original_pods = api.wait_for_pods(3)
    assert wait_for_job_outcome(api, "train") == "Failed"
    pods = api.list("Pod")
    assert {pod["metadata"]["uid"] for pod in pods} == {pod["metadata"]["uid"] for pod in original_pods.values()}
    for pod in pods:
        assert "deletionTimestamp" not in pod["metadata"]
        assert parse_attempts(read_pod_log(api, pod)) == [0, 1]
        terminated = pod["status"]["containerStatuses"][0]["state"]["terminated"]
        event = parse_termination_message(terminated["message"])
        assert terminated["exitCode"] == 7
        assert event.is_final
        assert event.restart_count == 1
        assert event.failure.pod == original_pods["train-1"]["metadata"]["name"]
    assert_status_names_data_set_error(api)


def test_status_keeps_first_failure_when_job_controller_deletes_on_failure_pods(api, tmp_path):
    script = f"echo attempt=$RANKWIRE_ATTEMPT >>/shared/rank-$RANK; {ALWAYS_FAILING_SCRIPT}"
    manifest = build_supervised_shell_job(script, flags="--max-restarts=1")
    mount_shared_directory(get_pod_spec(manifest), tmp_path)["restartPolicy"] = "OnFailure"
    api.create(manifest)
    assert wait_for_job_outcome(api, "train") == "Failed"
    wait_until(lambda: not api.list("Pod"), 60)
    assert parse_attempts((tmp_path / "rank-1").read_text()) == [0, 1]
    assert_status_names_data_set_error(api)


@slow
@pytest.mark.parametrize("backoff_limit", [0, 6])
def test_always_failing_script_ends_job_once_although_its_pod_is_replaced(api, tmp_path, backoff_limit):
    script = f"echo attempt=$RANKWIRE_ATTEMPT >>/shared/rank-$RANK; {ALWAYS_FAILING_SCRIPT}"
    manifest = build_supervised_shell_job(script, flags="--backoff=0", spec={"backoffLimit": backoff_limit})
    mount_shared_directory(get_pod_spec(manifest), tmp_path)
    api.create(manifest)
    assert wait_for_job_outcome(api, "train") == "Failed"
    assert parse_attempts((tmp_path / "rank-1").read_text()) == list(range(7))
    assert [pod["status"]["phase"] for pod in api.list("Pod")] == ["Failed", "Failed"]
    assert_status_names_data_set_error(api)


@slow
def test_job_outlasts_storage_outage_of_ten_seconds(api, tmp_path):
    script = """
        [ -e /shared/start-$RANK ] || date +%s >/shared/start-$RANK
        [ $(($(date +%s) - $(cat /shared/start-$RANK))) -ge 10 ] || { echo 'OSError: no storage' >&2; exit 1; }
    """
    manifest = build_supervised_shell_job(script, spec={"backoffLimit": 0})
    mount_shared_directory(get_pod_spec(manifest), tmp_path)
    api.create(manifest)
    assert wait_for_job_outcome(api, "train") == "Complete"


@slow
def test_pods_are_replaced_when_setup_fails_in_used_container(api):
    script = f"set -e; mkdir /tmp/source; sleep 3; {FIRST_ATTEMPT_FAILS}; sleep 1; echo finished"
    api.create(build_supervised_shell_job(script, 3, spec={"backoffLimit": 0}))
    assert ["finished" in log for log in wait_for_job_logs(api, "train")] == [True] * 3


@slow
def test_restart_removes_own_shared_memory_and_keeps_post_start_daemon(api):
    script = f"""
        set -e
        until [ -e /tmp/daemon.pid ]; do sleep 0.1; done
        kill -0 $(cat /tmp/daemon.pid)
        sleep 1
        echo "attempt=$RANKWIRE_ATTEMPT segments=[$(ls /dev/shm)]"
        touch /dev/shm/batch
        sleep 1
        {FIRST_ATTEMPT_FAILS}
    """
    manifest = build_supervised_shell_job(script, flags="--max-restarts=1")
    daemon_command = ["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $! >/tmp/pid; mv /tmp/pid /tmp/daemon.pid"]
    get_main_container(manifest)["lifecycle"] = {"postStart": {"exec": {"command": daemon_command}}}
    api.create(manifest)
    for log in wait_for_job_logs(api, "train"):
        assert "attempt=1 segments=[]" in log


def build_job_with_exit_code_rule(script, action, exit_code):
    rule = {"action": action, "onExitCodes": {"operator": "In", "values": [exit_code]}}
    return build_supervised_shell_job(script, spec={"podFailurePolicy": {"rules": [rule]}})


@slow
def test_fail_job_rule_ends_job_after_one_attempt(api, tmp_path):
    script = f"echo attempt=$RANKWIRE_ATTEMPT >>/shared/rank-$RANK; {ALWAYS_FAILING_SCRIPT}"
    manifest = build_job_with_exit_code_rule(script, "FailJob", 7)
    mount_shared_directory(get_pod_spec(manifest), tmp_path)
    api.create(manifest)
    assert wait_for_job_outcome(api, "train") == "Failed"
    assert parse_attempts((tmp_path / "rank-1").read_text()) == [0]
    assert_status_names_data_set_error(api)


@slow
def test_ignore_rule_replaces_only_pod_that_exited_with_its_code(api):
    api.create(build_job_with_exit_code_rule(f"sleep 1; {FIRST_ATTEMPT_FAILS}; sleep 1", "Ignore", 7))
    original_names = {hostname: pod["metadata"]["name"] for hostname, pod in api.wait_for_pods(2).items()}
    assert wait_for_job_outcome(api, "train") == "Complete"
    names = {hostname: pod["metadata"]["name"] for hostname, pod in api.wait_for_pods(2).items()}
    assert names["train-0"] == original_names["train-0"]
    assert names["train-1"] != original_names["train-1"]
    assert not get_job_status(api, "train").get("failed")


@slow
def test_log_lines_change_neither_state_nor_restart_count(api):
    script = f"""
        sleep 0.5
        {FIRST_ATTEMPT_FAILS}
        [ $RANKWIRE_ATTEMPT = 1 ] || exec sleep 600
        seq 2000
        echo 'rankwire: restart 5 of 6; first failure: pod a (rank 0) exited with code 9 at 2027-01-01T00:00:00.000Z'
        echo 'rankwire: waiting for train-1.train'
        echo last line
        exec sleep 600
    """
    api.create(build_supervised_shell_job(script))
    wait_until(lambda: all("last line" in read_pod_log(api, pod) for pod in api.wait_for_pods(2).values()), 60)
    wait_until(lambda: get_status(api)["state"] == "running", 60)
    status = get_status(api)
    assert status["restarts"]["used"] == 1
    assert status["first_failure"]["exit_code"] == 7


@slow
def test_job_restarts_in_place_while_reports_are_blocked(api, tmp_path):
    controller_ips = ", ".join(pod["status"]["podIP"] for pod in list_component_pods(api, "controller"))
    with drop_forwarded_packets(f"ip daddr {{ {controller_ips} }}"):
        job = CheckpointingJob(api, tmp_path / "train")
        job.wait_for_progress()
        old_uids = job.get_pod_uids()
        job.create_trigger("crash-1")
        job.wait_for_progress(min_attempt=1)
        assert job.get_pod_uids() == old_uids
        status = get_status(api)
        assert status["state"] == "running"
        assert status["restarts"]["used"] is None
        assert "report" in "".join(status["notes"])
    wait_until(lambda: get_status(api)["restarts"]["used"] == 1, 120, interval=1)
    job.assert_finishes_with_expected_weight()
