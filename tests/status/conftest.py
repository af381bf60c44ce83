import contextlib
import json

import pytest

from rankwire.supervisor.status import STATUS_VERSION, Phase, RestartHistory, SupervisorStatus, encode_status
from tests.support.cli import run_cli
from tests.support.manifests import build_job
from tests.support.processes import RANKWIRE, Process, build_environment
from tests.support.stored_cluster import StoredCluster, format_log_line, format_time

MANAGED_LABELS = {"app.kubernetes.io/managed-by": "rankwire"}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with StoredCluster(tmp_path) as stored_cluster:
        monkeypatch.setenv("KUBECONFIG", str(stored_cluster.kubeconfig))
        yield stored_cluster


@pytest.fixture
def fetch_report(cluster):
    """Return a function that parses `status -o json`, adds `exit_code`, and indexes `problems` by cause."""

    def run_status(name="train"):
        result = run_cli("status", name, "-o", "json")
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        problems = {problem["cause"]: problem["message"] for problem in report["problems"]}
        return report | {"exit_code": result.exit_code, "problems": problems}

    return run_status


@pytest.fixture
def finish_workload():
    """Return a function that gives `workload` the terminal condition `condition_type` at the time `offset`."""

    def set_condition(workload, condition_type, offset=-100, **status):
        condition = {
            "type": condition_type,
            "status": "True",
            "lastTransitionTime": format_time(offset),
            "message": "finished",
        }
        workload["status"] = {"conditions": [condition], **status}

    return set_condition


@pytest.fixture
def workload():
    return build_job()


@pytest.fixture
def running_pods(cluster, workload):
    """Start the two pods of `workload`, with the interleaved log lines a, b, c and d."""
    cluster.logs = {
        "train-0-a": [format_log_line(-9, "a"), format_log_line(-7, "c")],
        "train-1-a": [format_log_line(-8, "b"), format_log_line(-6, "d")],
    }
    return cluster.start(workload)


@pytest.fixture
def pods(cluster, workload):
    """Start the pods of the supervised `workload`."""
    cluster.add(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "train-restart", "labels": MANAGED_LABELS}}
    )
    return cluster.start(workload)


@pytest.fixture
def store_status(cluster, pods):
    """Return a function that stores a leader's status with `restart_count` and `fields`, and returns the data."""
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "uid-train"}
    metadata = {"name": "train-status", "labels": MANAGED_LABELS, "ownerReferences": [owner]}
    data = cluster.add({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {}})["data"]

    def write_status(restart_count=0, **fields):
        history = RestartHistory("lineage", restart_count, restart_count)
        defaults = {"pod": "train-0-a", "phase": Phase.RUNNING, "attempt": restart_count, "history": history}
        data["supervisor"] = encode_status(SupervisorStatus(STATUS_VERSION, **defaults | fields)).decode()
        return data

    return write_status


@pytest.fixture
def spawn_cli(cluster, tmp_path):
    """Return a function that starts rankwire with `arguments` in a subprocess that stops with the test."""
    with contextlib.ExitStack() as stack:
        env = build_environment(cluster.kubeconfig)
        yield lambda *arguments: stack.enter_context(Process([*RANKWIRE, *arguments], tmp_path / "output", env))
