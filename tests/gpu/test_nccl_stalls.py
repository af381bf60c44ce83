"""Stalls under real NCCL, with three supervisors on loopback that share one GPU. See docs/development.md."""

import contextlib
import os
import queue
import socket
import sys
import time
from pathlib import Path

import pytest

from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.progress import StallKind
from tests.supervisor.pods import Job, wait_until
from tests.supervisor.report_server import serve_reports

SCRIPT = Path(__file__).parents[1] / "e2e/stalling.py"
SIZE = 3


@contextlib.contextmanager
def run_action(directory, action, *, collective_timeout=600, **settings):
    """Train, make rank 1 perform `action`, and yield the job and a function that waits for a matching report."""
    reports = queue.Queue()
    (directory / "token").touch()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        _, port = probe.getsockname()
    env = {
        "PYTHONPATH": str(Path(os.environ["RANKWIRE_TEST_HOOK"]).resolve().parent),
        "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
        "RANKWIRE_HOOK_PYTORCH": f"pod_count={SIZE}",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": str(SIZE),
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "COLLECTIVE_TIMEOUT": str(collective_timeout),
        "CONTROL": str(directory),
        "DEVICE": "cuda",
    }

    def wait_for_report(condition):
        while not condition(report := reports.get(timeout=90)[2]):
            assert not report.has_ended, job.pods[1].read_file("err")
        return report

    with serve_reports(reports) as url:
        settings.update(report_url=url, report_token_file=str(directory / "token"))
        with Job(directory, sys.executable, SIZE, [sys.executable, str(SCRIPT)], **settings) as job:
            for rank in range(SIZE):
                job.start_pod(rank, env={**env, "NCCL_HOSTID": f"host-{rank}"})  # NCCL refuses two ranks on one GPU
            wait_for_report(lambda report: report.progress and report.progress.step_count)
            (directory / "request").write_text(f"1 1 {action}")
            yield job, wait_for_report


def read_named_line(stall):
    [entry] = stall.ranks
    assert entry.rank == 1
    line_number = int(entry.location.partition(" ")[0].rpartition(":")[2])
    return SCRIPT.read_text().splitlines()[line_number - 1]


@pytest.mark.parametrize("action", ["sleep-in-loader", "hold-gil", "stop-process"])
def test_idle_rank_is_named_and_restarted_while_peers_spin(tmp_path, action):
    with run_action(tmp_path, action, stall_timeout=16) as (_, wait_for_report):
        assert read_named_line(wait_for_report(lambda report: report.stall).stall).endswith(action)
        [failure] = wait_for_report(lambda report: report.attempt == 1).failures
    assert failure.reason is FailureReason.STALLED


def test_straggler_is_named(tmp_path):
    with run_action(tmp_path, "run-slowly") as (_, wait_for_report):
        stall = wait_for_report(lambda report: report.stall).stall
    assert stall.kind is StallKind.STRAGGLER
    assert read_named_line(stall).endswith("run-slowly")


@pytest.mark.parametrize("action", ["evaluate", "skip-collective"])
def test_busy_rank_is_named_but_not_restarted(tmp_path, action):
    with run_action(tmp_path, action, stall_timeout=10) as (job, wait_for_report):
        assert read_named_line(wait_for_report(lambda report: report.stall).stall)
        time.sleep(20)
        assert job.pods[0].read_events() == []


def test_stalled_rank_is_first_failure_after_nccl_timeout(tmp_path):
    with run_action(tmp_path, "sleep-in-loader", collective_timeout=40, stall_timeout=0) as (job, _):
        wait_until(job.pods[0].read_events, 180)
        failure = job.pods[0].read_first_failure()
    assert failure.reason is FailureReason.STALLED
    assert failure.rank == 1
