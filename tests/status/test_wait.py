"""`rankwire wait`."""

import asyncio
import json

import pytest

from rankwire.cli.wait import parse_duration
from tests.support.api import wait_until
from tests.support.cli import run_cli
from tests.support.stored_cluster import build_terminated_state, set_state


def test_wait_for_running_exits_0_when_job_is_running(running_pods):
    assert run_cli("wait", "train", "--for", "Running").exit_code == 0


def test_wait_exits_3_on_timeout(running_pods):
    result = run_cli("wait", "train", "--timeout", "0")
    assert result.exit_code == 3
    assert result.stderr == "error: timed out after 0s (--timeout) waiting for state succeeded; job train is running\n"


def test_wait_exits_1_with_first_failure_when_job_fails(cluster, workload, running_pods, spawn_cli, finish_workload):
    process = spawn_cli("wait", "train")
    wait_until(lambda: any("events" in path for path in cluster.requests), timeout=60)
    set_state(running_pods[1], build_terminated_state(137, -1, "OOMKilled"))
    finish_workload(workload, "Failed", offset=0)
    assert process.popen.wait(60) == 1
    assert "First failure: rank 1 (pod train-1-a) ran out of memory (OOMKilled)" in process.log.read_text()
    assert run_cli("wait", "train", "--for", "running").exit_code == 1


@pytest.mark.parametrize("options", [(), ("--for", "running")])
def test_wait_exits_0_when_job_has_succeeded(workload, running_pods, finish_workload, options):
    set_state(running_pods[1], build_terminated_state(137, -1, "OOMKilled"))
    finish_workload(workload, "Complete", offset=0)
    assert run_cli("wait", "train", *options).exit_code == 0


@pytest.mark.parametrize(("offset", "has_note"), [(-3600, True), (3600, False)])
def test_wait_says_when_job_finished_before_it_started(workload, running_pods, finish_workload, offset, has_note):
    finish_workload(workload, "Complete", offset=offset)
    finish_time = workload["status"]["conditions"][0]["lastTransitionTime"]
    assert (f"job train had already succeeded at {finish_time[:19]}Z" in run_cli("wait", "train").stderr) == has_note


def test_wait_exits_0_when_job_is_deleted_between_polls(cluster, workload, running_pods, finish_workload, monkeypatch):
    async def stream_watch_events(*_arguments):
        finish_workload(workload, "Complete", offset=0)
        cluster.objects.clear()
        yield json.dumps({"type": "MODIFIED", "object": workload}).encode()
        await asyncio.Future()

    monkeypatch.setattr("rankwire.client.api.Cluster.stream_lines", stream_watch_events)
    result = run_cli("wait", "train", "--timeout", "30")
    assert result.exit_code == 0, result.output


def test_wait_exits_2_when_job_does_not_exist(running_pods):
    assert run_cli("wait", "absent").exit_code == 2


@pytest.mark.parametrize(
    ("text", "expected_seconds"), [("90", 90), ("1.5m", 90), ("1h30m", 5400), ("1H 5s", 3605), ("500ms", 0.5)]
)
def test_parse_duration_returns_seconds(text, expected_seconds):
    assert parse_duration(text) == expected_seconds


@pytest.mark.parametrize("text", ["soon", "-1s", "", "1w"])
def test_error_shows_example_when_timeout_is_invalid(text):
    result = run_cli("wait", "train", f"--timeout={text}")
    assert result.exit_code == 2
    assert "1h30m" in result.stderr
