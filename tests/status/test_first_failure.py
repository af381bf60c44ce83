"""Distinguishes a job's first failure from the failures that it caused in other pods."""

import pytest

from tests.support.cli import run_cli
from tests.support.manifests import build_job
from tests.support.stored_cluster import build_terminated_state, format_log_line, format_time, set_state

PEER_ERROR = "[rank0]: RuntimeError: [pair.cc:547] Connection closed by peer [10.0.0.3]:4242"


def build_torchrun_log(offset, error=None, *, exit_code=1, exit_delay=0.5):
    """Build the log of a worker that writes `error` at `offset` and exits with `exit_code` after `exit_delay`."""
    launcher_lines = [
        f"E0104 api.py:874] failed (exitcode: {exit_code}) local_rank: 0 (pid: 9) of binary: python",
        "Traceback (most recent call last):",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
        *["====="] * 20,
    ]
    lines = [format_log_line(-200, "step=7")]
    if error:
        lines.append(format_log_line(offset, error))
    return lines + [format_log_line(offset + exit_delay, text) for text in launcher_lines]


@pytest.fixture
def failed_pods(cluster):
    """Create four pods that failed in the same second, each with `PEER_ERROR` in its log."""
    pods = cluster.start(build_job(size=4))
    for pod in pods:
        set_state(pod, build_terminated_state(1, -100))
        cluster.logs[pod["metadata"]["name"]] = build_torchrun_log(-101, PEER_ERROR)
    return pods


def test_first_failure_is_pod_with_local_error_when_it_exits_last(cluster, failed_pods, fetch_report):
    set_state(failed_pods[2], build_terminated_state(1, -98))
    cluster.logs["train-2-a"] = build_torchrun_log(-100.9, "[rank2]: torch.OutOfMemoryError: CUDA out of \x1b[2Jmemory")
    failure = fetch_report()["first_failure"]
    assert failure["pod"] == "train-2-a"
    assert failure["rank"] == 2
    assert failure["exit_code"] == 1
    assert failure["doubt"] == ""
    lines = run_cli("status", "train").stdout.splitlines()
    assert lines[0] == "Job train in namespace default: restarting"
    assert lines[2].startswith("First failure: rank 2 (pod train-2-a) exited with code 1 at ")
    assert lines[3:5] == ["  | step=7", r"  | [rank2]: torch.OutOfMemoryError: CUDA out of \x1b[2Jmemory"]


@pytest.mark.parametrize("sibling_error", [None, PEER_ERROR])
def test_first_failure_is_killed_worker(cluster, failed_pods, fetch_report, sibling_error):
    cluster.logs["train-3-a"] = build_torchrun_log(-100.5, sibling_error, exit_code=-9)
    assert fetch_report()["first_failure"]["rank"] == 3


def test_first_failure_is_earlier_of_two_local_errors(cluster, failed_pods, fetch_report):
    cluster.logs["train-1-a"] = build_torchrun_log(-101.1, "ValueError: later")
    cluster.logs["train-3-a"] = build_torchrun_log(-101.2, "ValueError: earlier")
    assert fetch_report()["first_failure"]["log"][-1] == "ValueError: earlier"


def test_first_failure_uses_error_time_when_workers_exit_slowly(cluster, failed_pods, fetch_report):
    cluster.logs["train-0-a"] = build_torchrun_log(-119, PEER_ERROR, exit_delay=8)
    cluster.logs["train-1-a"] = build_torchrun_log(-120, "ValueError: the cause", exit_delay=19)
    assert fetch_report()["first_failure"]["log"][-1] == "ValueError: the cause"


def test_first_failure_is_oom_kill_without_logged_error(cluster, failed_pods, fetch_report):
    set_state(failed_pods[1], build_terminated_state(137, -99, "OOMKilled"))
    cluster.logs["train-1-a"] = [format_log_line(-130, "OSError: retried"), format_log_line(-102, "loading the batch")]
    failure = fetch_report()["first_failure"]
    assert failure["rank"] == 1
    assert failure["reason"] == "OOMKilled"
    assert failure["log"][-1] == "loading the batch"


def test_first_failure_reports_eviction_message(failed_pods, fetch_report):
    failed_pods[3]["status"] = {"phase": "Failed", "reason": "Evicted", "message": "The node was low on disk"}
    assert fetch_report()["first_failure"]["what"] == "failed (Evicted: The node was low on disk)"


def test_first_failure_is_deleted_pod_when_all_logs_have_peer_errors(cluster, failed_pods, fetch_report):
    cluster.objects.remove(failed_pods[2])
    cluster.replace(failed_pods[2], -90)
    failure = fetch_report()["first_failure"]
    assert failure["pod"] == ""
    assert failure["rank"] == 2
    assert failure["what"] == "was lost"
    assert failure["log"] == []
    cluster.objects.remove(failed_pods[3])
    assert "may be a deleted pod of rank 2 (train-2), rank 3 (train-3)" in fetch_report()["first_failure"]["doubt"]


def test_first_failure_is_uncertain_when_logs_are_forbidden(cluster, failed_pods, fetch_report):
    cluster.forbidden = {"pods/log"}
    report = fetch_report()
    assert "failed within a second" in report["first_failure"]["doubt"]
    assert report["unreadable"] == ["pods/log"]


def test_first_failure_changes_with_later_incident_but_not_with_retry(cluster, failed_pods, fetch_report):
    cluster.logs["train-2-a"] = build_torchrun_log(-101, "KeyError: 'label'")
    replacement = cluster.replace(failed_pods[0], -90, build_terminated_state(1, -70, since=-89))
    cluster.logs["train-0-ab"] = build_torchrun_log(-71, "TimeoutError: no peer connected")
    assert fetch_report()["first_failure"]["pod"] == "train-2-a"
    set_state(replacement, build_terminated_state(1, 9000, since=-89))
    assert fetch_report()["first_failure"]["pod"] == "train-0-ab"


def test_first_failure_includes_original_error_of_data_loader_worker(cluster, failed_pods, fetch_report):
    lines = [
        "ValueError: Caught ValueError in DataLoader worker process 0.",
        "Original Traceback (most recent call last):",
        '  File "/code/loop.py", line 9, in __getitem__',
        "ValueError: row has 5 columns; expected 4",
    ]
    cluster.logs["train-2-a"] = [format_log_line(-101, text) for text in lines]
    assert fetch_report()["first_failure"]["log"][-4:] == lines


def test_replacement_delay_counts_deleted_pods(cluster, workload, running_pods, fetch_report):
    workload["status"] = {"failed": 3}
    set_state(running_pods[1], build_terminated_state(1, 9000))
    assert fetch_report()["restarts"]["next_at"] == format_time(9040)
