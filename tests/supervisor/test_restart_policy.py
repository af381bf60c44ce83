"""Tests of the restart limit, the backoff, exit code rules and replacement requests in simulated time."""

import itertools
import signal

import pytest

from rankwire.supervisor.config import Config
from rankwire.supervisor.history import decide_restart
from rankwire.supervisor.notices import Failure, FailureReason
from rankwire.supervisor.status import Phase, ReplacementReason, RestartHistory
from tests.supervisor.simulation import REPORT_URL, start_job

HOUR = 3600
DAY = 24 * HOUR
# Hourly heartbeats keep a simulation of months short.
LONG_RUN_SETTINGS = {"silence_timeout": 10 * HOUR}


def crash_command(job, rank, exit_code=1, *, seconds=1, **details):
    job.pods[rank].exit_command(exit_code, **details)
    job.advance_time(seconds)


def evict_pods(job, ranks):
    for rank in ranks:
        job.pods[rank].terminate_container()
    job.advance_time(1)
    for rank in ranks:
        job.replace_pod(rank)
    job.advance_time(2)


def list_replacements(job):
    return [(request.rank, request.reason) for request in job.stored_status.replacements]


def test_job_with_one_failure_a_day_runs_for_90_days():
    job = start_job(**LONG_RUN_SETTINGS)
    for day in range(90):
        crash_command(job, day % 3, seconds=DAY, error_signature=f"error {day % 4}")
    assert job.running_attempts == [90] * 3


@pytest.mark.parametrize(("signature", "expected_exit_code"), [("line 12", 1), ("", None)])
def test_failure_every_five_hours_ends_job_only_when_error_is_the_same(signature, expected_exit_code):
    job = start_job(**LONG_RUN_SETTINGS)
    for _ in range(6):
        crash_command(job, 1, seconds=5 * HOUR, error_signature=signature)
    assert job.running_attempts == [6] * 3
    crash_command(job, 1, error_signature=signature)
    assert job.exit_codes == [expected_exit_code] * 3


def test_restart_window_of_zero_counts_every_failure():
    job = start_job(restart_window=0, max_restarts=2, **LONG_RUN_SETTINGS)
    for _ in range(3):
        crash_command(job, 1, seconds=10 * DAY)
    assert job.exit_codes == [1] * 3


def test_history_stays_bounded_and_exact_over_many_failures():
    config = Config(name="", rank=0, max_restarts=999_999)
    history = RestartHistory()
    for attempt in range(1500):
        failure = Failure("pod", 0, FailureReason.EXITED, time=attempt, attempt=attempt)
        history, _, delay = decide_restart(config, history, failure, duration=0)
    assert history.counted_restart_count == 1500
    assert len(history.recent_failures) == 32
    assert delay == 300


def fail_commands_until(job, end_time):
    job.on_command_start = lambda pod: job.now < end_time and pod.call_with_jitter(0.02, lambda: pod.exit_command(1))
    job.pods[0].exit_command(1)


def test_job_survives_ten_second_outage():
    job = start_job()
    fail_commands_until(job, job.now + 10)
    assert job.advance_time(30).running_attempts == [3] * 3


def test_backoff_doubles_up_to_limit_and_first_restart_is_immediate():
    job = start_job(max_restarts=9)
    fail_commands_until(job, job.now + DAY)
    job.advance_time(1000)
    delays = [int(end - start) for start, end in itertools.pairwise(job.start_times.values())]
    assert delays[1:] == [5, 10, 20, 40, 80, 160, 300, 300]
    assert delays[0] <= 1


def test_backoff_resets_after_attempt_of_one_minute():
    job = start_job()
    crash_command(job, 1)
    crash_command(job, 1, seconds=70)
    crash_command(job, 1)
    assert job.running_attempts == [3] * 3


def test_backoff_does_not_consume_start_timeout():
    job = start_job(backoff=100, start_timeout=50)
    crash_command(job, 1)
    crash_command(job, 1)
    job.pods[2].terminate_container()
    job.advance_time(80).replace_pod(2)
    assert job.advance_time(30).running_attempts == [2] * 3


def test_evictions_are_neither_counted_nor_delayed():
    job = start_job(max_restarts=0, report_url=REPORT_URL)
    for index in range(20):
        evict_pods(job, [index % 3])
    assert job.running_attempts == [20] * 3
    assert job.stored_status.history.counted_restart_count == 0
    assert job.stored_status.history.total_restart_count == 20
    assert [failure.is_counted for failure in job.stored_status.failures] == [False] * 10


@pytest.mark.parametrize("rank", [0, 1])
def test_peers_have_grace_period_when_pod_is_evicted(rank):
    job = start_job(grace_period=60)
    peer = job.pods[2]
    peer.ignores_sigterm = True
    job.pods[rank].terminate_container(grace_period=60)
    job.advance_time(1).replace_pod(rank)
    assert peer.signals == [signal.SIGTERM]
    assert job.advance_time(58).running_attempts[2] == 0
    assert job.advance_time(12).running_attempts == [1] * 3


def test_job_does_not_succeed_while_a_worker_is_terminating():
    job = start_job(completion_count=1)
    for pod in job.pods:
        pod.ignores_sigterm = True
    job.pods[1].terminate_container()
    job.advance_time(1).pods[0].exit_command(0)
    assert job.advance_time(40).exit_codes == [None, 137, None]


def test_restart_count_survives_suspension():
    job = start_job(max_restarts=2, report_url=REPORT_URL, backoff=0)
    crash_command(job, 1)
    crash_command(job, 2)
    evict_pods(job, range(3))
    assert job.running_attempts == [0] * 3
    crash_command(job, 1, 7)
    assert job.exit_codes == [7] * 3


def test_restart_count_is_restored_when_controller_answers_after_the_start():
    job = start_job(report_url=REPORT_URL)
    crash_command(job, 1)
    job.is_controller_reachable = False
    evict_pods(job, range(3))
    crash_command(job.advance_time(2), 2)
    assert job.running_attempts == [1] * 3
    job.is_controller_reachable = True
    assert job.advance_time(5).stored_status.history.counted_restart_count == 2


def test_count_starts_again_after_job_has_failed():
    job = start_job(max_restarts=1, report_url=REPORT_URL)
    crash_command(job, 1)
    crash_command(job, 2)
    assert job.stored_status.phase is Phase.FAILED
    for rank in range(3):
        job.replace_pod(rank)
    assert job.advance_time(2).stored_status.history.counted_restart_count == 0


def test_exit_code_in_fail_on_ends_job_after_one_attempt():
    job = start_job(fail_on=(42,))
    crash_command(job, 1, 42)
    assert job.exit_codes == [42] * 3
    assert job.started_attempts == [0] * 3


def test_fail_on_ignores_exit_code_of_peer_error():
    job = start_job(fail_on=(1,))
    crash_command(job, 1, 1, is_peer_error=True)
    crash_command(job, 2, 7)
    assert job.running_attempts == [1] * 3


def test_exit_code_in_replace_on_requests_replacement_until_successor_joins():
    job = start_job(replace_on=(75,), report_url=REPORT_URL)
    crash_command(job, 1, 75, seconds=10)
    assert job.running_attempts == [None] * 3
    assert list_replacements(job) == [(1, ReplacementReason.EXIT_CODE)]
    evict_pods(job, [1])
    assert job.running_attempts == [1] * 3
    assert list_replacements(job) == []
    assert job.stored_status.history.counted_restart_count == 1


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize(("report_url", "seconds"), [(REPORT_URL, 31), ("", 1)])
def test_pod_exits_when_controller_does_not_replace_it(rank, report_url, seconds):
    job = start_job(replace_on=(75,), report_url=report_url)
    job.is_controller_reachable = False
    crash_command(job, rank, 75, seconds=seconds)
    assert job.exit_codes[rank] == 75
    job.replace_pod(rank)
    assert job.advance_time(1).running_attempts == [1] * 3


def fail_every_rerun(job):
    crash_command(job.advance_time(100), 1, 7, seconds=0.5, error_signature="crash")
    for pod in job.pods:
        pod.exit_command(128, error_signature="directory exists")
    job.advance_time(3)


def test_every_pod_whose_rerun_fails_at_once_is_replaced_in_one_restart():
    job = start_job(report_url=REPORT_URL)
    fail_every_rerun(job)
    assert sorted(list_replacements(job)) == [(rank, ReplacementReason.RERUN_FAILED) for rank in range(3)]
    evict_pods(job, range(3))
    assert job.running_attempts == [2] * 3
    assert job.stored_status.history.counted_restart_count == 2


@pytest.mark.parametrize("settings", [{"can_tolerate_pod_failure": False}, {"should_replace_failing_pods": False}])
def test_command_restarts_in_place_when_pod_may_not_exit(settings):
    job = start_job(report_url=REPORT_URL, **settings)
    fail_every_rerun(job)
    assert job.advance_time(30).running_attempts == [2] * 3
    assert list_replacements(job) == []


def test_final_event_names_failure_that_began_the_restarts():
    job = start_job(max_restarts=1)
    fail_every_rerun(job)
    assert job.pods[0].events[-1].failure.exit_code == 128
    assert job.pods[0].events[-1].initial_failure.exit_code == 7


@pytest.mark.parametrize(("second_ranks", "expected_ranks"), [([1], [1]), ([2], []), ([1, 2], [])])
def test_node_is_avoided_only_when_same_pod_fails_alone_twice(second_ranks, expected_ranks):
    job = start_job(report_url=REPORT_URL)
    crash_command(job, 1, seconds=100)
    for rank in second_ranks:
        crash_command(job, rank, seconds=0.5)
    requests = job.advance_time(3).stored_status.replacements
    assert [request.rank for request in requests if request.should_avoid_node] == expected_ranks


def test_pod_with_unkillable_process_requests_replacement_and_exits_when_deleted():
    job = start_job(report_url=REPORT_URL)
    job.pods[2].is_unkillable = True
    crash_command(job, 1, seconds=6)
    assert list_replacements(job) == [(2, ReplacementReason.UNKILLABLE_PROCESS)]
    evict_pods(job, [2])
    assert job.advance_time(7).running_attempts == [1] * 3


@pytest.mark.parametrize("rank", [0, 2])
def test_partitioned_pod_with_unkillable_process_exits_before_next_attempt(rank):
    job = start_job(report_url=REPORT_URL)
    job.pods[rank].is_unkillable = True
    job.pods[rank].is_partitioned = True
    job.replace_pod(rank)
    assert job.advance_time(45).running_attempts == [1] * 3
