"""Stalls, goodput and saves in simulated time."""

import signal

import pytest

from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.progress import Activity, BlockingRank
from rankwire.supervisor.status import PROGRESS_INTERVAL_SECONDS, CauseCount
from tests.supervisor.ranks import STEP_SECONDS, SimulatedTraining
from tests.supervisor.simulation import REPORT_URL, start_job


def start_training(*, has_loaded_checkpoint=True, **settings):
    job = start_job(2, report_url=REPORT_URL, **settings)
    training = SimulatedTraining(job, has_loaded_checkpoint=has_loaded_checkpoint)
    return job.advance_time(20), training


def test_stall_is_reported_after_30_seconds_and_restarted_after_120():
    job, training = start_training()
    training.stall_rank(1)
    assert job.advance_time(25).stored_status.stall is None
    assert job.advance_time(10).stored_status.stall.ranks == (BlockingRank(1, job.pods[1].name, "train.py:7 in load"),)
    assert job.advance_time(80).running_attempts == [0, 0]
    assert job.advance_time(10).running_attempts == [1, 1]
    assert job.list_root_causes() == [(1, FailureReason.STALLED)]
    assert job.stored_status.stall is None
    assert job.stored_status.history.cause_counts == (CauseCount(FailureReason.STALLED, 1),)


@pytest.mark.parametrize(("location", "expected_attempt"), [("train.py:7 in load", 1), ("train.py:9 in load", 2)])
def test_stall_at_same_line_gets_twice_the_time(location, expected_attempt):
    job, training = start_training(stall_timeout=40)
    training.stall_rank(1)
    job.advance_time(60)
    training.stall_rank(1, location=location)
    assert job.advance_time(75).running_attempts == [expected_attempt] * 2
    assert job.advance_time(10).running_attempts == [2, 2]


@pytest.mark.parametrize(
    ("settings", "fields"), [({"stall_timeout": 0}, {}), ({}, {"idle_seconds": 0}), ({}, {"is_saving": True})]
)
def test_stall_is_only_reported_until_it_ends(settings, fields):
    job, training = start_training(**settings)
    training.stall_rank(1, **fields)
    assert job.advance_time(200).stored_status.stall
    training.resume_training()
    assert job.advance_time(3).stored_status.stall is None
    assert job.running_attempts == [0, 0]
    assert job.stored_status.progress.stalled_seconds == pytest.approx(200, abs=2)


def test_stalled_rank_is_first_failure_after_peers_collective_times_out():
    job, training = start_training(stall_timeout=0)
    training.stall_rank(1)
    job.advance_time(60).pods[0].exit_command(1, is_peer_error=True)
    assert job.advance_time(15).list_root_causes() == [(1, FailureReason.STALLED)]


def test_progress_is_written_once_per_interval():
    job, _ = start_training()
    write_count = job.advance_time(120).write_count
    assert job.advance_time(5 * PROGRESS_INTERVAL_SECONDS + 1).write_count - write_count == 5


@pytest.mark.parametrize("lost_ranks", [[1], [0], [0, 1]], ids=["worker", "leader", "suspension"])
def test_totals_continue_after_pods_are_replaced(lost_ranks):
    job, _ = start_training()
    job.advance_time(30)
    for rank in lost_ranks:
        job.pods[rank].terminate_container()
    job.advance_time(12)
    for rank in lost_ranks:
        job.replace_pod(rank)
    progress = job.advance_time(12).stored_status.progress
    assert progress.activity is Activity.TRAINING
    assert progress.training_seconds == pytest.approx(40, abs=2)
    assert progress.starting_seconds == pytest.approx(21, abs=2)
    assert progress.waiting_seconds == pytest.approx(12, abs=2)
    assert progress.step_count == pytest.approx(40 / STEP_SECONDS, abs=4)


def test_new_leader_takes_totals_from_members_without_controller():
    job, _ = start_training()
    job.is_controller_reachable = False
    job.advance_time(30).pods[0].exit_container()
    job.replace_pod(0)
    job.advance_time(30)
    assert job.pods[0].leader.status.progress.step_count > 36 / STEP_SECONDS


@pytest.mark.parametrize("has_loaded_checkpoint", [True, False])
def test_steps_are_discarded_when_restarted_attempt_loads_no_checkpoint(has_loaded_checkpoint):
    job, _ = start_training(has_loaded_checkpoint=has_loaded_checkpoint)
    job.pods[1].exit_command(1)
    step_count = job.advance_time(2).stored_status.progress.step_count
    assert step_count > 0
    assert job.advance_time(15).stored_status.progress.discarded_step_count == (not has_loaded_checkpoint) * step_count


def simulate_save(job, pod, seconds):
    """Make the command of `pod` save for `seconds` after it was asked to stop, as `AttemptWatcher` reports it."""
    pod.ignores_sigterm = True
    for delay in range(seconds):
        job.call_later(delay + 0.2, lambda: (pod.member.on_save_progress(job.now), pod.advance_machine()))


def test_save_postpones_sigkill_and_start_timeout():
    job = start_job(start_timeout=20)
    simulate_save(job, job.pods[2], 100)
    job.pods[1].exit_command(1)
    assert signal.SIGKILL not in job.advance_time(100).pods[2].signals
    assert job.advance_time(10).running_attempts == [1, 1, 1]


@pytest.mark.parametrize("is_controller_reachable", [True, False])
@pytest.mark.parametrize("lost_rank", [0, 1])
def test_save_outlasts_fence_only_while_controller_accepts_pods_reports(lost_rank, is_controller_reachable):
    job = start_job(report_url=REPORT_URL).advance_time(5)
    job.is_controller_reachable = is_controller_reachable
    simulate_save(job, job.pods[2], 100)
    job.pods[lost_rank].exit_container()
    job.replace_pod(lost_rank)
    assert (signal.SIGKILL in job.advance_time(100).pods[2].signals) != is_controller_reachable
    assert job.advance_time(10).running_attempts == [1, 1, 1]
