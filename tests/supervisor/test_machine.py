"""Tests of the leader and member state machines in simulated time."""

import functools
import signal

import pytest

from rankwire.supervisor.notices import FailureReason
from tests.supervisor.simulation import REPORT_URL, Job, Pod, start_job


def test_attempt_starts_only_when_all_pods_are_connected():
    job = Job(3, initial_pod_count=2).advance_time(600)
    assert job.started_attempts == []
    job.pods.append(Pod(job, 2))
    assert job.advance_time(1).running_attempts == [0, 0, 0]
    assert job.pods[1].ips == {f"job-{pod.rank}.job": pod.name for pod in job.pods}


def test_crash_restarts_all_pods_and_every_pod_reports_the_failure():
    job = start_job()
    job.pods[1].exit_command(7)
    assert job.advance_time(0.25).running_attempts == [1, 1, 1]
    for pod in job.pods:
        [event] = pod.events
        assert event.restart_count == 1
        assert event.failure.pod == job.pods[1].name
        assert event.failure.exit_code == 7


def test_command_is_killed_before_next_attempt_when_it_ignores_sigterm():
    job = start_job()
    job.pods[2].ignores_sigterm = True
    job.pods[1].exit_command(1)
    assert job.advance_time(4.9).running_attempts == [None, None, 0]
    assert job.advance_time(0.5).running_attempts == [1, 1, 1]
    assert job.pods[2].signals == [signal.SIGTERM, signal.SIGKILL]


def test_root_cause_is_the_local_error_when_peer_errors_exit_first():
    job = start_job(4)
    job.pods[0].exit_command(1, failure_age=0.5, is_peer_error=True)
    job.pods[3].exit_command(1, failure_age=0.6, is_peer_error=True)
    job.advance_time(2).pods[2].exit_command(9)
    assert job.advance_time(0.25).running_attempts == [1] * 4
    assert job.list_root_causes() == [(2, FailureReason.EXITED)]


def test_peer_error_is_root_cause_when_no_other_failure_exists():
    job = start_job()
    job.pods[1].exit_command(1, is_peer_error=True)
    assert job.advance_time(11).running_attempts == [1, 1, 1]
    assert job.list_root_causes() == [(1, FailureReason.EXITED)]


def test_succeeded_command_restarts_when_another_pod_fails():
    job = start_job()
    job.pods[0].exit_command(0)
    assert job.advance_time(100).exit_codes == [None] * 3
    job.pods[2].exit_command(1)
    assert job.advance_time(1).running_attempts == [1, 1, 1]
    for pod in job.pods:
        pod.exit_command(0)
    assert job.advance_time(1).exit_codes == [0, 0, 0]


def test_job_completion_stops_all_commands_except_left_to_finish():
    job = start_job(completion_count=1, overrides={2: {"left_to_finish": True}})
    job.pods[0].exit_command(0)
    assert job.advance_time(100).exit_codes == [0, 0, None]
    job.pods[2].exit_command(0)
    assert job.exit_codes == [0, 0, 0]


def test_server_failure_causes_no_restart_when_job_is_completing():
    job = start_job(completion_count=1)
    job.pods[1].exit_command(1)
    job.advance_time(0.2).pods[0].exit_command(0)
    assert job.advance_time(1).exit_codes == [0, 0, 0]


def test_all_pods_exit_with_root_cause_code_when_restarts_are_exhausted():
    job = start_job(max_restarts=2, backoff=0)
    for _ in range(3):
        job.pods[2].exit_command(-9)
        job.advance_time(1)
    assert job.exit_codes == [137] * 3
    for pod in job.pods:
        assert [event.restart_count for event in pod.events] == [1, 2, 2]
        assert [event.is_final for event in pod.events] == [False, False, True]


def test_restart_count_persists_when_leader_is_replaced():
    job = start_job(max_restarts=2)
    for attempt in (1, 2):
        job.pods[0].exit_container()
        job.advance_time(10).replace_pod(0)
        assert job.advance_time(1).running_attempts == [attempt] * 3
    assert job.list_root_causes(1) == [(0, FailureReason.LOST)] * 2
    job.pods[0].exit_container()
    job.advance_time(10).replace_pod(0)
    assert job.advance_time(3).exit_codes == [1, 1, 1]


def test_restart_count_persists_when_all_containers_restart():
    job = start_job()
    for pod in job.pods:
        pod.exit_container()
    for rank in range(3):
        job.restart_container(rank)
    assert job.advance_time(1).running_attempts == [1, 1, 1]


@pytest.mark.parametrize("rank", [0, 1])
def test_next_attempt_waits_for_grace_period_of_terminating_pod(rank):
    job = start_job()
    old_pod = job.pods[rank]
    old_pod.ignores_sigterm = True
    old_pod.terminate_container(grace_period=300)
    job.replace_pod(rank)
    assert job.advance_time(200).started_attempts == [0, 0, 0]
    assert old_pod.signals == [signal.SIGTERM]
    assert job.pods[2].signals == [signal.SIGTERM]
    old_pod.exit_command(0)
    assert job.advance_time(1).running_attempts == [1, 1, 1]
    assert old_pod.exit_code == 143
    assert job.list_root_causes(rank) == [(rank, FailureReason.TERMINATED)]
    assert job.list_root_causes(2) == [(rank, FailureReason.TERMINATED)]


def test_deleted_job_keeps_grace_period_and_reports_no_failure():
    job = start_job(max_restarts=0)
    for pod in job.pods:
        pod.ignores_sigterm = pod.rank > 0
        pod.terminate_container(grace_period=300)
    assert job.advance_time(200).running_attempts == [None, 0, 0]
    assert [pod.events for pod in job.pods] == [[], [], []]


def start_slow_termination(job, rank):
    """Delete the pod of `rank`, which uses its full 300 s grace period, start a replacement, and return the old pod."""
    old_pod = job.pods[rank]
    old_pod.ignores_sigterm = True
    old_pod.terminate_container(grace_period=300)
    job.replace_pod(rank)
    job.advance_time(1)
    return old_pod


@pytest.mark.parametrize("rank", [0, 1])
def test_replacement_waits_for_terminating_pod_after_connection_reset(rank):
    job = start_job()
    old_pod = start_slow_termination(job, rank)
    old_pod.reset_connections()
    assert job.advance_time(200).started_attempts == [0, 0, 0]
    assert old_pod.signals == [signal.SIGTERM]
    old_pod.exit_command(0)
    assert job.advance_time(1).running_attempts == [1, 1, 1]


def test_deleted_leader_keeps_running_while_a_member_is_terminating():
    job = start_job()
    old_pod = start_slow_termination(job, 1)
    leader = job.pods[0]
    leader.terminate_container(grace_period=300)
    job.replace_pod(0)
    assert job.advance_time(200).started_attempts == [0, 0, 0]
    assert old_pod.signals == [signal.SIGTERM]
    assert not leader.has_exited
    old_pod.exit_command(0)
    assert job.advance_time(1).running_attempts == [1, 1, 1]
    assert leader.exit_code == 143


def test_terminating_member_is_killed_before_next_attempt_when_leader_is_lost():
    job = start_job()
    old_pod = start_slow_termination(job, 1)
    job.pods[0].exit_container()
    job.advance_time(10).replace_pod(0)
    assert old_pod.signals == [signal.SIGTERM, signal.SIGKILL]
    assert job.advance_time(15).running_attempts == [1, 1, 1]


def test_terminating_leader_is_killed_before_next_attempt_when_partitioned():
    job = start_job()
    old_pod = start_slow_termination(job, 0)
    old_pod.is_partitioned = True
    assert job.advance_time(60).running_attempts == [1, 1, 1]
    assert signal.SIGKILL in old_pod.signals


def test_restart_is_immediate_when_leader_and_member_are_deleted_together():
    job = start_job()
    for rank in (0, 1):
        job.pods[rank].terminate_container()
    job.advance_time(1)
    for rank in (0, 1):
        job.replace_pod(rank)
    assert job.advance_time(1).running_attempts == [1, 1, 1]


@pytest.mark.parametrize("rank", [0, 1])
def test_restarted_container_rejoins_without_fence(rank):
    job = start_job()
    job.pods[rank].exit_container()
    job.restart_container(rank)
    assert job.advance_time(1).running_attempts == [1, 1, 1]


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("same_name", [True, False])
def test_replacement_of_killed_pod_starts_within_job_backoff(rank, same_name):
    job = start_job()
    job.pods[rank].exit_container()
    job.replace_pod(rank, same_name=same_name)
    assert job.advance_time(9).running_attempts == [1, 1, 1]


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("same_name", [True, False])
@pytest.mark.parametrize("is_terminating", [True, False])
def test_attempts_do_not_overlap_when_reset_and_partitioned_pod_is_replaced(rank, same_name, is_terminating):
    job = start_job()
    old_pod = job.pods[rank]
    old_pod.ignores_sigterm = True
    if is_terminating:
        old_pod.terminate_container(grace_period=300)
    job.advance_time(1).replace_pod(rank, same_name=same_name)
    old_pod.reset_connections()
    old_pod.is_partitioned = True
    assert job.advance_time(30).running_attempts == [1, 1, 1]


def test_terminating_member_is_killed_when_isolated_together_with_leader():
    job = start_job()
    old_member = start_slow_termination(job, 1)
    job.isolate_pods([job.pods[0], old_member])
    job.replace_pod(0)
    assert job.advance_time(60).running_attempts == [1, 1, 1]
    assert signal.SIGKILL in old_member.signals


def test_new_group_waits_for_terminating_leader_when_every_pod_is_replaced():
    job = start_job(2, report_url=REPORT_URL, grace_period=300)
    old_leader = job.pods[0]
    old_leader.ignores_sigterm = True
    for pod in job.pods:
        pod.terminate_container(grace_period=300)
    job.advance_time(1).isolate_pods([old_leader], can_reach_controller=True)
    for rank in range(2):
        job.replace_pod(rank)
    assert job.advance_time(100).running_attempts == [None, None]
    old_leader.exit_command(0)
    assert job.advance_time(3).running_attempts == [0, 0]


@pytest.mark.parametrize("rank", [0, 2])
def test_partitioned_pod_stops_and_rejoins_when_partition_ends(rank):
    job = start_job()
    job.pods[rank].is_partitioned = True
    assert job.advance_time(20).running_attempts == [None] * 3
    job.pods[rank].is_partitioned = False
    assert job.advance_time(3).running_attempts == [1, 1, 1]


def test_short_partition_causes_no_restart():
    job = start_job()
    job.pods[1].is_partitioned = True
    job.advance_time(8).pods[1].is_partitioned = False
    assert job.advance_time(60).running_attempts == [0, 0, 0]


def test_hang_is_detected_only_when_no_pod_writes_output():
    job = start_job(hang_timeout=60)
    job.pods[0].is_hung = True
    job.pods[1].is_hung = True
    assert job.advance_time(300).running_attempts == [0, 0, 0]
    job.pods[2].is_hung = True
    assert job.advance_time(58).running_attempts == [0, 0, 0]
    assert job.advance_time(7).running_attempts == [1, 1, 1]
    assert job.list_root_causes() == [(-1, FailureReason.HUNG)]


@pytest.mark.parametrize("rank", [0, 2])
def test_job_fails_after_start_timeout_when_pod_is_not_replaced(rank):
    job = start_job(start_timeout=100)
    job.pods[rank].exit_container()
    assert job.advance_time(99).pods[1].exit_code is None
    assert job.advance_time(5).exit_codes == [137 if pod.rank == rank else 1 for pod in job.pods]
    assert job.list_root_causes(1)[-1] == (rank, FailureReason.ABSENT)


def test_start_message_has_only_leader_and_newest_addresses_in_large_job():
    job = start_job(100)
    job.pods[50].exit_container()
    job.restart_container(50)
    ips = job.advance_time(1).pods[7].ips
    assert len(ips) <= 33
    assert ips["job-0.job"] == job.pods[0].name
    assert ips["job-50.job"] == job.pods[50].name


def inject_fault(job, pod):
    """Inject one random fault into `pod`, and schedule the response of Kubernetes."""
    rng = job.rng
    rank = pod.rank
    pod.ignores_sigterm = rng.random() < 0.5
    delay = rng.choice([0, 0.01, 1, 10, 40]) * rng.random()

    replace_pod = functools.partial(replace_pod_if_current, job, pod)

    fault = rng.choice(["crash", "succeed", "kill", "restart", "delete", "partition", "partition and replace", "reset"])
    if pod.member.termination:
        fault = rng.choice(["kill", "partition", "reset", "reset and partition"])
    if fault in ("crash", "succeed"):
        pod.exit_command(int(fault == "crash"), is_peer_error=rng.random() < 0.3)
    elif fault == "kill":
        pod.exit_container()
        job.call_later(delay, replace_pod)
    elif fault == "restart":
        pod.exit_container()
        job.call_later(delay, lambda: job.pods[rank] is pod and job.restart_container(rank))
    elif fault == "delete":
        pod.terminate_container(grace_period=rng.choice([1, 20, 100]))
        job.call_later(delay, replace_pod)
    elif fault.startswith("reset"):
        pod.reset_connections()
    if "partition" not in fault:
        return
    isolated_pods = [pod]
    if fault == "partition and replace":  # as when two pods share a node
        peers = [peer for peer in job.pods[:-1] if peer is not pod and peer.is_reachable]
        isolated_pods += rng.sample(peers, rng.randint(0, min(len(peers), 1)))
    job.isolate_pods(isolated_pods)
    if fault != "partition and replace":
        job.call_later(delay, lambda: setattr(pod, "is_partitioned", False))
        return
    for isolated_pod in isolated_pods:
        job.call_later(delay, functools.partial(replace_pod_if_current, job, isolated_pod))
        job.call_later(100, isolated_pod.exit_container)


def replace_pod_if_current(job, pod):
    if job.pods[pod.rank] is pod:
        job.replace_pod(pod.rank, same_name=job.rng.random() < 0.5)


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in (0, 100, 200)], ids=str)
def test_attempts_never_overlap_and_job_completes_under_random_faults(seeds):
    for seed in seeds:
        check_random_faults(seed)


def check_random_faults(seed):
    """Run the scenario for `seed`. `Pod.start_command` asserts that attempts do not overlap.

    The last rank gets no faults, because at least one pod must keep the restart count.
    """
    job = Job(2 + seed % 4, seed, max_restarts=100, backoff=0).advance_time(seed % 3 / 2)
    fault_count = job.rng.randint(1, 8)
    for _ in range(fault_count):
        if targets := [pod for pod in job.all_pods if pod.rank < len(job.pods) - 1 and pod.is_reachable]:
            inject_fault(job, job.rng.choice(targets))
        job.advance_time(job.rng.choice([0, 0, 0.03, 0.3, 3, 30]) * job.rng.random())
    job.advance_time(200)
    assert job.started_attempts == sorted(job.started_attempts), seed
    assert job.running_attempts[-1] == job.started_attempts[-1], seed
    assert job.started_attempts[-1] <= fault_count, seed
    for pod in job.pods:
        pod.exit_command(0)
    assert job.advance_time(10).exit_codes == [0] * len(job.pods), seed
