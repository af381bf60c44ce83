"""Tests of the supervisor process with real commands and sockets."""

import contextlib
import os
import random
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rankwire.supervisor import notices
from rankwire.supervisor.notices import FailureReason
from tests.supervisor.pods import wait_until

WAIT_SCRIPT = "echo attempt=$RANKWIRE_ATTEMPT; until [ -e done ]; do sleep 0.05; done"


def complete_job(job):
    (job.directory / "done").touch()
    assert job.wait_for_exit_codes() == [0] * len(job.pods)


def test_output_arguments_and_environment_pass_through_unchanged(create_job):
    script = """cat /proc/$$/environ >env; cat data; printf '%s|' "$@" >&2; read -r line; echo $line >&2"""
    job = create_job(1, ["sh", "-c", script, "sh", "--", "a b", "$(X)"], leader="")
    data = random.Random(0).randbytes(3_000_000)
    (job.directory / "data").write_bytes(data)
    pod = job.start_pod(0, env={"PYTHONPATH": "/nowhere", "PYTHONHOME": "/nowhere"}, stdin=subprocess.PIPE)
    pod.process.communicate(b"typed\n", timeout=60)
    assert pod.wait_for_exit() == 0
    assert (pod.directory / "out").read_bytes() == data
    assert pod.read_file("err") == "rankwire: starting attempt 0\n--|a b|$(X)|typed\n"
    command_env = dict(entry.split("=", 1) for entry in (job.directory / "env").read_text().split("\0") if entry)
    assert command_env == pod.env | {
        "RANKWIRE_ATTEMPT": "0",
        "RANKWIRE_EVENT_SOCKET": f"{pod.directory}/events",
        "RANKWIRE_SUPERVISOR_DIRECTORY": f"{job.directory}/restart",
    }


def test_command_inherits_file_limit_signal_dispositions_and_terminal(create_job):
    job = create_job(2, "ulimit -n >&2; grep SigIgn /proc/self/status >&2; [ -t 1 ] && echo terminal >&2")
    limits = (100, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    controller_fd, terminal_fd = os.openpty()
    pods = job.start_all_pods(stdout=terminal_fd, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    assert job.wait_for_exit_codes() == [0, 0]
    os.close(controller_fd)
    os.close(terminal_fd)
    file_limit, _, ignored_signal_mask, terminal_marker = pods[0].read_file("err").split()[-4:]
    assert file_limit == "100"
    assert int(ignored_signal_mask, 16) >> (signal.SIGPIPE - 1) & 1 == 0
    assert terminal_marker == "terminal"


def test_all_pods_exit_with_command_code_when_every_attempt_fails(create_job):
    job = create_job(3, "[ $RANK = 1 ] && printf unfinished >&2 && exit 7; sleep 600", max_restarts=2)
    pods = job.start_all_pods()
    assert job.wait_for_exit_codes() == [7, 7, 7]
    for pod in pods:
        events = pod.read_events()
        assert [event.restart_count for event in events] == [1, 2, 2]
        assert [event.is_final for event in events] == [False, False, True]
        assert [event.failure.pod for event in events] == [pods[1].name] * 3
        assert pod.read_file("termination-log").startswith(notices.FINAL_FAILURE_PREFIX)
        assert pod.list_pids() == []
    assert "unfinished\nrankwire: restart 1 of 2" in pods[1].read_file("err")


def test_restart_stops_detached_stopped_and_sigterm_ignoring_descendants(create_job):
    script = """
        if [ $RANKWIRE_ATTEMPT = 0 ]; then
          (setsid sleep 600 &)
          sh -c 'trap "" TERM; touch ignoring$RANK; sleep 600' &
          sh -c 'trap "echo received SIGTERM; exit" TERM; touch stopped$RANK; kill -STOP $$' &
          until [ -e ignoring0 -a -e ignoring1 -a -e stopped0 -a -e stopped1 ]; do sleep 0.05; done
          sleep 0.2
          [ $RANK = 1 ] && kill 0
          wait
        fi
        echo second; exec sleep 600
    """
    job = create_job(2, script, stop_timeout=1)
    pods = job.start_all_pods()
    job.wait_for_output("second")
    assert [len(pod.list_pids()) for pod in pods] == [2, 2]
    assert "received SIGTERM" in pods[0].read_file("out")
    failure = pods[0].read_first_failure()
    assert failure.reason is FailureReason.KILLED
    assert failure.code_or_signal == 15


def test_orphans_are_reaped(create_job):
    job = create_job(1, f"(sh -c 'echo $$ >orphan; sleep 0.1' &); {WAIT_SCRIPT}", leader="")
    job.start_pod(0)
    pid = wait_until(lambda: (job.directory / "orphan").exists() and (job.directory / "orphan").read_text().strip())
    wait_until(lambda: not Path("/proc", pid).exists())
    complete_job(job)


@pytest.mark.parametrize("rank", [0, 1])
def test_sigterm_is_forwarded_to_command_and_replacement_pod_joins(create_job, rank):
    script = "trap '[ -e deleted$RANK ] && sleep 1 && echo saved; exit 0' TERM; " + WAIT_SCRIPT
    job = create_job(2, script, stop_timeout=0.2)
    old_pod = job.start_all_pods()[rank]
    job.wait_for_output("attempt=0")
    (job.directory / f"deleted{rank}").touch()
    old_pod.process.terminate()
    assert old_pod.wait_for_exit() == 143
    assert "saved" in old_pod.read_file("out")
    job.start_pod(rank)
    job.wait_for_output("attempt=1")
    for pod in job.pods.values():
        [event] = pod.read_events()
        assert event.failure.pod == old_pod.name
        assert event.failure.reason is FailureReason.TERMINATED
    complete_job(job)


def test_child_keeps_grace_period_when_shell_exits_on_sigterm(create_job):
    script = f"""sh -c 'trap "sleep 1; echo saved; exit" TERM; {WAIT_SCRIPT}'; true"""
    job = create_job(1, script, leader="", stop_timeout=0.2)
    pod = job.start_pod(0)
    job.wait_for_output("attempt=0")
    pod.process.terminate()
    assert pod.wait_for_exit() == 143
    assert pod.read_file("out").split()[-1] == "saved"


def test_sigusr1_is_forwarded_to_command(create_job):
    job = create_job(1, f"trap 'echo usr1' USR1; {WAIT_SCRIPT}", leader="")
    pod = job.start_pod(0)
    job.wait_for_output("attempt=0")
    pod.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("usr1")
    complete_job(job)


@pytest.mark.parametrize(("in_batch_job", "expected_attempts"), [(True, ["0", "1"]), (False, ["0", "1", "0", "1"])])
def test_final_failure_persists_across_container_restarts_only_in_batch_job(
    create_job, in_batch_job, expected_attempts
):
    job = create_job(1, "echo $RANKWIRE_ATTEMPT; exit 3", max_restarts=1, leader="", in_batch_job=in_batch_job)
    for _ in range(2):
        pod = job.start_pod(0, "same-pod")
        assert pod.wait_for_exit() == 3
        assert notices.parse_event(pod.read_file("termination-log")).is_final
        (pod.directory / "termination-log").unlink()
    assert pod.read_file("out").split() == expected_attempts


def test_restart_count_persists_when_containers_restart(create_job):
    job = create_job(2, WAIT_SCRIPT)
    pods = job.start_all_pods()
    job.wait_for_output("attempt=0")
    for pod in pods:
        pod.kill_container()
    for rank, pod in enumerate(pods):
        job.start_pod(rank, pod.name)
    job.wait_for_output("attempt=1")
    complete_job(job)


def test_error_names_program_when_command_does_not_exist(create_job):
    job = create_job(2, ["no-such-program"], max_restarts=1)
    pods = job.start_all_pods()
    assert job.wait_for_exit_codes() == [127, 127]
    assert any("cannot run 'no-such-program': No such file" in pod.read_file("err") for pod in pods)


def test_error_names_port_flag_when_port_is_in_use(create_job):
    job = create_job(2, "true")
    with socket.create_server((job.addresses[0], job.config.port)):
        pod = job.start_pod(0)
        assert pod.wait_for_exit() == 1
    assert "--port" in pod.read_file("err")


def test_hang_restarts_job_only_when_no_pod_writes_output(create_job):
    script = "echo attempt=$RANKWIRE_ATTEMPT; [ $RANK = 1 ] && for i in $(seq 20); do sleep 0.1; echo $i; done"
    job = create_job(2, script + "; sleep 600", hang_timeout=1, silence_timeout=4)
    pods = job.start_all_pods()
    job.wait_for_output("attempt=1")
    assert "20\nattempt=1" in pods[1].read_file("out")
    assert pods[0].read_first_failure().reason is FailureReason.HUNG


def test_blocked_log_causes_no_restart(create_job):
    job = create_job(2, "head -c 1000000 /dev/zero", silence_timeout=2)
    job.start_pod(0)
    blocked_pod = job.start_pod(1, stdout=subprocess.PIPE)
    with pytest.raises(subprocess.TimeoutExpired):
        blocked_pod.process.wait(3)
    assert len(blocked_pod.process.communicate(timeout=60)[0]) == 1_000_000
    assert job.wait_for_exit_codes() == [0, 0]
    assert blocked_pod.read_events() == []


def test_pod_is_rejected_when_token_differs(create_job):
    job = create_job(2, "echo started", start_timeout=1.5)
    pods = [job.start_pod(0), job.start_pod(1, token=b"another job's")]
    assert job.wait_for_exit_codes() == [1, 1]
    assert [pod.read_file("out") for pod in pods] == ["", ""]
    assert [pod.read_first_failure().rank for pod in pods] == [1, 0]


def test_invalid_input_on_port_causes_no_restart(create_job):
    job = create_job(2, WAIT_SCRIPT)
    pods = job.start_all_pods()
    job.wait_for_output("attempt=0")
    rng = random.Random(0)
    leader_address = (job.addresses[0], job.config.port)
    for data in (b"GET /metrics HTTP/1.1\r\nHost: a-prometheus\r\n\r\n", b"x" * 1_000_000, rng.randbytes(100_000)):
        with socket.create_connection(leader_address, timeout=60) as connection, contextlib.suppress(ConnectionError):
            connection.sendall(data)
            while connection.recv(4096):  # until the leader closes the connection
                pass
    with contextlib.ExitStack() as idle_connections, socket.socket(type=socket.SOCK_DGRAM) as sender:
        for size in range(200):
            idle_connections.enter_context(socket.create_connection(leader_address))
            sender.sendto(rng.randbytes(size), (job.addresses[1], job.config.port))
        complete_job(job)
    for pod in pods:
        assert pod.read_file("out") == "attempt=0\n"
        assert pod.read_file("err") == notices.format_attempt_start(0) + "\n"


def test_root_cause_is_earliest_error_when_its_launcher_exits_last(create_job):
    script = """
        [ $RANK = 2 ] && { echo "ValueError: bad batch" >&2; touch failed; sleep 0.5; exit 9; }
        until [ -e failed ]; do sleep 0.01; done
        echo "[rank$RANK]: RuntimeError: Connection closed by peer" >&2; exit 1
    """
    job = create_job(4, script, max_restarts=0)
    pods = job.start_all_pods()
    assert job.wait_for_exit_codes() == [9] * 4
    assert pods[0].read_first_failure().pod == pods[2].name


def test_peer_error_is_root_cause_when_failed_worker_is_in_same_pod(create_job):
    launcher = """if True:
        import os, subprocess, sys, time
        if os.environ["RANK"] == "1":
            worker = subprocess.Popen(["false"])
            os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
            time.sleep(0.3)
        print("RuntimeError: Connection reset by peer", flush=True)
        time.sleep(0.5)
        sys.exit(1)
    """
    job = create_job(2, [sys.executable, "-c", launcher], max_restarts=0)
    pods = job.start_all_pods()
    assert job.wait_for_exit_codes() == [1, 1]
    assert pods[0].read_first_failure().rank == 1
