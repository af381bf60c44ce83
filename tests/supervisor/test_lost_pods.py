"""Tests of the reports on dead and partitioned nodes, and of the recovery that follows, in simulated time."""

import pytest

from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.status import Phase
from tests.supervisor.simulation import REPORT_URL, start_job

POD_START_SECONDS = 3


def start_reporting_job(seed=0):
    """Start a job that any counted failure ends, and advance to a point between two heartbeats."""
    return start_job(4, seed=seed, report_url=REPORT_URL, max_restarts=0).advance_time(100 + seed * 0.3)


def find_lost_pod_names(job):
    return {lost_pod.pod for lost_pod in job.stored_status.lost_pods}


def test_healthy_job_causes_no_writes():
    job = start_reporting_job()
    write_count = job.write_count
    assert job.advance_time(600).write_count == write_count
    assert job.stored_status.phase is Phase.RUNNING


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("ranks", "max_seconds"), [([2], 30), ([0], 45), ([0, 1], 60)])
def test_pods_on_dead_node_are_reported_and_job_restarts_without_counting(ranks, max_seconds, seed):
    job = start_reporting_job(seed)
    deadline = job.now + max_seconds
    job.isolate_pods([job.pods[rank] for rank in ranks])
    assert find_lost_pod_names(job.advance_time(13)) == set()
    assert find_lost_pod_names(job.advance_time(4)) == {job.pods[ranks[0]].name}
    replacement_time = min(lost_pod.replacement_time for lost_pod in job.stored_status.lost_pods)
    job.advance_time(replacement_time + POD_START_SECONDS - job.now)
    for rank in ranks:
        job.replace_pod(rank, same_name=True)
    assert job.advance_time(deadline - job.now).running_attempts == [1] * 4
    assert find_lost_pod_names(job) == set()
    assert [failure.reason for failure in job.stored_status.failures] == [FailureReason.SILENT]


def test_worker_that_died_with_leader_is_reported_by_new_leader_and_job_restarts_within_a_minute():
    job = start_reporting_job()
    deadline = job.now + 60
    job.isolate_pods(job.pods[:2])
    job.advance_time(30 + POD_START_SECONDS).replace_pod(0)
    [lost_pod] = job.advance_time(5).stored_status.lost_pods
    assert lost_pod.hostname == "job-1.job"
    assert lost_pod.replacement_time < job.now
    assert job.advance_time(10).stored_status.waiting_for == ("job-1.job",)
    job.replace_pod(1)
    assert job.advance_time(deadline - job.now).running_attempts == [1] * 4


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rank", [0, 2])
def test_partition_of_20_seconds_heals_in_place_before_replacement_time(rank, seed):
    job = start_reporting_job(seed)
    job.pods[rank].is_partitioned = True
    job.advance_time(20).pods[rank].is_partitioned = False
    replacement_time = min(lost_pod.replacement_time for lost_pod in job.stored_status.lost_pods)
    assert job.advance_time(1).running_attempts == [1] * 4
    assert find_lost_pod_names(job.advance_time(1)) == set()
    assert job.now < replacement_time


def test_peer_error_is_not_counted_when_a_dead_node_causes_it():
    job = start_reporting_job()
    job.pods[2].is_partitioned = True
    job.advance_time(1).pods[1].exit_command(1, is_peer_error=True)
    assert job.advance_time(20).list_root_causes() == [(2, FailureReason.SILENT)]


def test_peer_errors_are_not_counted_when_every_peer_of_a_dead_node_fails():
    job = start_reporting_job()
    job.pods[2].is_partitioned = True
    job.advance_time(1)
    for rank in (0, 1, 3):
        job.pods[rank].exit_command(1, is_peer_error=True)
    assert job.advance_time(20).list_root_causes() == [(2, FailureReason.SILENT)]
