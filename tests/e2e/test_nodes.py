"""Jobs under `restart` on several real nodes, while a node or the API server fails."""

import shlex
import time

import pytest

from tests.e2e.checkpointing_job import CheckpointingJob
from tests.e2e.cluster import (
    get_job_status,
    get_setting,
    get_status,
    list_component_pods,
    run_kubectl,
    run_process,
    wait_for_job_outcome,
    wait_for_rollout,
)
from tests.e2e.nodes import (
    FAULT_NODE,
    HEALTHY_NODE,
    WORKER_POD_FIELDS,
    WORKER_TAINT_KEY,
    add_worker_nodes,
    bind_pods,
    cordon_worker_nodes,
    run_node_cluster,
)
from tests.support.api import wait_until

slow = pytest.mark.slow
# Each placement is a workload kind and the rank of its pod on FAULT_NODE. The jobs of one test share the fault.
JOB_WORKER_PLACEMENTS = (("Job", 1), ("StatefulSet", 0))
JOB_LEADER_PLACEMENTS = (("Job", 0), ("StatefulSet", 1))
ALL_PLACEMENTS = JOB_WORKER_PLACEMENTS + JOB_LEADER_PLACEMENTS
parametrize_placements = pytest.mark.parametrize(
    "placements", [JOB_WORKER_PLACEMENTS, pytest.param(JOB_LEADER_PLACEMENTS, marks=slow)], ids=["worker", "leader"]
)
# Longer than rankwire takes to replace a lost pod, and than Kubernetes takes to mark a node NotReady.
OBSERVATION_SECONDS = 70


@pytest.fixture
def start_jobs(api, tmp_path):
    """Add the worker nodes, and yield a function that returns a training job and its fault rank for each placement."""

    def start(placements, **options):
        fault_ranks = {}
        with cordon_worker_nodes():
            for kind, rank in placements:
                directory = tmp_path / f"{kind.lower()}{rank}"
                job = CheckpointingJob(api, directory, kind=kind, pod=WORKER_POD_FIELDS, **options)
                bind_pods(api, job.get_pods(), rank)
                fault_ranks[job] = rank
        for job in fault_ranks:
            assert job.wait_for_progress() == 0
        return fault_ranks

    with add_worker_nodes():
        yield start


def get_pod_uids(jobs):
    return {job: job.get_pod_uids() for job in jobs}


def wait_for_recovery(jobs):
    """Wait until each of `jobs` trains again, and assert that it has left `FAULT_NODE`."""
    for job in jobs:
        job.wait_for_progress(min_attempt=1)
        assert {pod["spec"]["nodeName"] for pod in job.get_pods()} == {HEALTHY_NODE}


def assert_only_fault_ranks_were_replaced(fault_ranks, old_uids):
    for job, fault_rank in fault_ranks.items():
        assert [rank for rank, uid in enumerate(job.get_pod_uids()) if uid not in old_uids[job]] == [fault_rank]


def assert_jobs_finish(api, jobs):
    for job in jobs:
        job.assert_attempts_never_overlapped()
        job.assert_finishes_with_expected_weight()
        if job.kind == "Job":
            assert not get_job_status(api, job.name).get("failed")


def assert_replacement_events_name_fault_node(api, jobs):
    for job in jobs:
        selector = f"source=rankwire,involvedObject.name={job.name}"
        assert FAULT_NODE in "\n".join(event["message"] for event in api.list("Event", fieldSelector=selector))


def assert_jobs_are_untouched(api, old_uids):
    assert get_pod_uids(old_uids) == old_uids
    for job in old_uids:
        assert job.wait_for_progress() == 0
        assert get_status(api, job.name)["state"] == "running"


@parametrize_placements
def test_torchrun_finishes_after_node_is_killed(api, start_jobs, placements):
    jobs = start_jobs(placements, backend="torch")
    old_uids = get_pod_uids(jobs)
    run_node_cluster("kill-node", FAULT_NODE)
    wait_for_recovery(jobs)
    assert_only_fault_ranks_were_replaced(jobs, old_uids)
    assert_replacement_events_name_fault_node(api, jobs)
    for job in jobs:
        status = get_status(api, job.name)
        assert status["restarts"]["used"] == 0
        assert [replacement["node"] for replacement in status["replacements"]] == [FAULT_NODE]
    assert_jobs_finish(api, jobs)


@slow
@parametrize_placements
def test_torchrun_finishes_after_long_partition_heals(api, start_jobs, placements):
    jobs = start_jobs(placements, backend="torch")
    old_uids = get_pod_uids(jobs)
    run_node_cluster("partition-node", FAULT_NODE)
    wait_for_recovery(jobs)
    attempts = [job.wait_for_progress() for job in jobs]
    # The replaced pods' supervisors can reach their peers again until the kubelet removes their containers.
    run_node_cluster("heal-node", FAULT_NODE)
    kubelet_pods_path = f"/api/v1/nodes/{FAULT_NODE}/proxy/runningpods/"
    wait_until(lambda: api.namespace not in run_kubectl("get", "--raw", kubelet_pods_path), 180, interval=2)
    assert [job.wait_for_progress() for job in jobs] == attempts
    assert_only_fault_ranks_were_replaced(jobs, old_uids)
    assert_jobs_finish(api, jobs)


@slow
@parametrize_placements
def test_torchrun_finishes_after_node_is_drained(api, start_jobs, placements):
    jobs = start_jobs(placements, backend="torch")
    old_uids = get_pod_uids(jobs)
    run_kubectl("drain", FAULT_NODE, "--delete-emptydir-data", "--timeout=120s")
    wait_for_recovery(jobs)
    assert_only_fault_ranks_were_replaced(jobs, old_uids)
    assert_jobs_finish(api, jobs)


@slow
@parametrize_placements
def test_torchrun_finishes_after_leaving_faulty_node(api, start_jobs, placements):
    jobs = start_jobs(placements, backend="torch")
    old_uids = get_pod_uids(jobs)
    for job in jobs:
        job.create_trigger(f"faulty-{FAULT_NODE}")
    wait_for_recovery(jobs)
    assert_only_fault_ranks_were_replaced(jobs, old_uids)
    assert_replacement_events_name_fault_node(api, jobs)
    assert_jobs_finish(api, jobs)


def move_rankwire_replicas_to_fault_node(api):
    """Replace one webhook pod and one controller pod while only `FAULT_NODE` is schedulable."""
    run_node_cluster("copy-image", FAULT_NODE, get_setting("IMAGE"))
    run_kubectl("taint", "node", FAULT_NODE, f"{WORKER_TAINT_KEY}-")
    other_nodes = f"--selector=kubernetes.io/hostname!={FAULT_NODE}"
    run_kubectl("cordon", other_nodes)
    try:
        for component in ("webhook", "controller"):
            pod_name = list_component_pods(api, component)[0]["metadata"]["name"]
            run_kubectl("delete", "pod", pod_name, namespace="rankwire")
            wait_for_rollout()
            assert FAULT_NODE in [pod["spec"]["nodeName"] for pod in list_component_pods(api, component)]
    finally:
        run_kubectl("uncordon", other_nodes)


@slow
def test_jobs_recover_when_dead_node_also_ran_webhook_and_controller_replicas(api, start_jobs):
    jobs = start_jobs(ALL_PLACEMENTS)
    move_rankwire_replicas_to_fault_node(api)
    run_node_cluster("kill-node", FAULT_NODE)
    wait_for_recovery(jobs)
    assert_jobs_finish(api, jobs)


@slow
def test_job_fails_after_start_timeout_when_no_node_can_replace_dead_node(api, start_jobs):
    [job] = start_jobs([("Job", 1)], flags="--start-timeout=60")
    run_kubectl("cordon", FAULT_NODE, HEALTHY_NODE)
    run_node_cluster("kill-node", FAULT_NODE)
    assert wait_for_job_outcome(api, job.name, timeout=180) == "Failed"


@slow
def test_healthy_jobs_are_untouched_when_kubelet_stops(api, start_jobs):
    jobs = start_jobs(ALL_PLACEMENTS)
    old_uids = get_pod_uids(jobs)
    run_node_cluster("stop-kubelet", FAULT_NODE)
    time.sleep(OBSERVATION_SECONDS)
    run_kubectl("wait", "--for=condition=Ready=Unknown", f"node/{FAULT_NODE}", "--timeout=60s")
    assert_jobs_are_untouched(api, old_uids)
    run_node_cluster("start-kubelet", FAULT_NODE)
    run_kubectl("wait", "--for=condition=Ready", f"node/{FAULT_NODE}", "--timeout=60s")
    assert_jobs_are_untouched(api, old_uids)
    assert_jobs_finish(api, jobs)


@slow
@pytest.mark.parametrize("outage_seconds", [2, 120])
def test_healthy_jobs_are_untouched_when_api_server_is_down(api, start_jobs, outage_seconds):
    jobs = start_jobs(ALL_PLACEMENTS)
    old_uids = get_pod_uids(jobs)
    run_process(*shlex.split(get_setting("RESTART_API_SERVER")), str(outage_seconds))
    wait_until(lambda: api.list("Job"), 120, interval=1)
    time.sleep(OBSERVATION_SECONDS)
    assert_jobs_are_untouched(api, old_uids)
    assert_jobs_finish(api, jobs)
