"""`status` and `list` on the objects that the real JobSet, LeaderWorkerSet, Kueue and Volcano controllers created."""

import json

import pytest

from tests.support.cli import run_cli

# rankwire's controller does not run in these tests, so the objects that it creates are always missing.
IGNORED_CAUSES = ("no-service", "no-object")


@pytest.fixture
def run_in_namespace(api, plane):
    return lambda *arguments: run_cli(*arguments, "-n", api.namespace, "--kubeconfig", plane.kubeconfig)


@pytest.fixture
def fetch_report(run_in_namespace):
    """Return a function that parses `status -o json`, and indexes `problems` by cause without `IGNORED_CAUSES`."""

    def run_status(name):
        result = run_in_namespace("status", name, "-o", "json")
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        problems = (problem for problem in report["problems"] if problem["cause"] not in IGNORED_CAUSES)
        return report | {"problems": {problem["cause"]: problem["message"] for problem in problems}}

    return run_status


@pytest.mark.parametrize(
    ("recording", "step", "name", "expected_state", "expected_problems"),
    [
        ("jobset-basic", "running", "train-worker-0", "running", {}),
        ("jobset-basic", "completed", "train", "succeeded", {}),
        ("jobset-defaults", "running", "train", "pending", {"refused": "spec.completions", "missing": "rank 1"}),
        ("jobset-suspend", "suspended", "train", "suspended", {"suspended": "JobSet train is suspended"}),
        ("jobset-restart", "failed", "train", "failed", {"failed": "JobSet train has failed"}),
        ("jobset-depends-on-complete-deadlock", "stuck", "train", "pending", {"refused": "dependsOn"}),
        ("lws-leader-excluded", "running", "serve", "running", {}),
        ("lws-size-change-partition", "half-rolled", "serve", "running", {}),
        ("lws-size-change-partition", "old-group-recreated", "serve", "running", {"resized": "serve-0: "}),
        ("lws-status-other-group", "group-1-stuck", "serve", "pending", {"stuck": "serve-1: serve-1-2: in ImagePull"}),
        ("lws-status-other-group", "group-1-stuck", "serve-0", "running", {}),
        ("kueue-statefulset", "admitted", "train", "running", {}),
        ("volcano-plain", "running", "train", "running", {}),
        ("volcano-aborted", "aborted", "train", "suspended", {"suspended": "status.state.phase is Aborted"}),
        ("volcano-completed-with-failed-pod", "completed", "train", "succeeded", {}),
        (
            "volcano-webhook-outage",
            "webhook-back",
            "train",
            "failed",
            {"failed": "Terminated", "refused": "Error creating pods: failed to create pod train-"},
        ),
    ],
)
def test_status_reports_state_and_problems_of_recorded_step(
    start_replay, fetch_report, recording, step, name, expected_state, expected_problems
):
    start_replay(recording, step)
    report = fetch_report(name)
    assert report["state"] == expected_state, report["problems"]
    assert report["problems"].keys() == expected_problems.keys(), report["problems"]
    for cause, fragment in expected_problems.items():
        assert fragment in report["problems"][cause]
    assert "StatusError" not in str(report)


def test_restart_count_includes_jobset_restarts(start_replay, fetch_report):
    start_replay("jobset-restart", "restarted")
    report = fetch_report("train")
    assert report["state"] == "running"
    assert report["restarts"]["used"] == 1
    assert report["problems"] == {}


def test_leader_worker_set_has_exactly_one_job_per_group(start_replay, run_in_namespace, fetch_report):
    start_replay("lws-status-other-group", "group-1-stuck")
    rows = [line.split() for line in run_in_namespace("list").stdout.splitlines()[1:]]
    listed_jobs = [(job, state, ready) for job, _, state, ready, *_ in rows]
    assert listed_jobs == [("serve-0", "running", "3/3"), ("serve-1", "pending", "2/3")]
    groups = [(group["job"], group["state"]) for group in fetch_report("serve")["groups"]]
    assert groups == [("serve-0", "running"), ("serve-1", "pending")]
    assert run_in_namespace("status", "serve-7").exit_code == 2
