"""Tests of real supervisors: stop signals, shared memory, terminals, training events and reports."""

import fcntl
import http.server
import os
import queue
import shutil
import signal
import subprocess
import sys
import termios

import pytest

from rankwire.supervisor import status
from tests.supervisor.pods import find_child_pids, wait_until
from tests.supervisor.report_server import serve_reports

# On SIGTERM, the trainer saves only if its worker is alive, and logs every signal that it receives.
TRAINER = """
import os, signal, subprocess, sys, time
worker = subprocess.Popen(["sleep", "600"])
signals = []
signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
print("training", flush=True)
while not signals:
    time.sleep(0.02)
time.sleep(0.6)
print(f"saved after {len(signals)} signal, worker {worker.poll() or 'alive'}", flush=True)
"""
# Like torchrun, the launcher starts its worker in a new session, and forwards SIGTERM to the whole process group.
LAUNCHER = """
import os, signal, subprocess, sys
env = dict(os.environ, TORCHELASTIC_RUN_ID="none")
worker = subprocess.Popen([sys.executable, "train.py"], env=env, start_new_session=True)
signal.signal(signal.SIGTERM, lambda *_: (os.killpg(worker.pid, signal.SIGTERM), sys.exit(worker.wait())))
signal.pause()
"""
SEND_EVENT = """
import json, os, socket, sys
for text in sys.argv[1:]:
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(text.encode(), os.environ["RANKWIRE_EVENT_SOCKET"])
"""


@pytest.mark.parametrize(
    "script",
    [
        "exec $PYTHON train.py",
        "$PYTHON launch.py | tee $POD/log",
        "$PYTHON train.py && echo uploading",
        "$PYTHON train.py 2>&1 | tee $POD/log",
        "exec > >(tee $POD/log); $PYTHON train.py; true",
        'sleep 600 & trap "kill $!" TERM; $PYTHON train.py; true',
        "trap 'kill $pid; wait $pid' TERM; $PYTHON train.py & pid=$!; wait $pid",
        "$PYTHON -c 'import subprocess, sys; subprocess.run([sys.executable, \"train.py\"])'",
    ],
)
def test_every_rank_saves_when_one_pod_is_evicted(create_job, script):
    job = create_job(2, ["bash", "-c", script], stop_timeout=0.1, grace_period=600)
    (job.directory / "train.py").write_text(TRAINER)
    (job.directory / "launch.py").write_text(LAUNCHER)
    pods = job.start_all_pods(env={"PYTHON": job.python})
    job.wait_for_output("training")
    pods[1].process.terminate()
    job.wait_for_output("saved")
    for pod in pods:
        assert "saved after 1 signal, worker alive" in pod.read_file("out")
    assert pods[1].wait_for_exit() != 0


def test_attempt_starts_without_shared_memory_of_previous_attempt(create_job, tmp_path):
    shared_memory = tmp_path / "shm"
    shared_memory.mkdir()
    (shared_memory / "preloaded").touch()
    script = """
        [ $RANKWIRE_ATTEMPT = 1 ] && exit 0
        mkdir shm/directory; touch shm/directory/file shm/segment; ln -s .. shm/link
        echo created; until [ -e shm/sidecar ]; do sleep 0.02; done; exit 1
    """
    job = create_job(1, script, shared_memory_directory=str(shared_memory))
    job.start_pod(0)
    job.wait_for_output("created")
    with (shared_memory / "sidecar").open("w"):
        assert job.wait_for_exit_codes() == [0]
    assert sorted(path.name for path in shared_memory.iterdir()) == ["preloaded", "sidecar"]


def test_restart_keeps_orphan_that_the_command_did_not_start(create_job):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this machine cannot create a PID namespace")
    script = """
        [ $RANKWIRE_ATTEMPT = 0 ] && { setsid sleep 600 & echo $! >own; exit 1; }
        kill -0 $(cat daemon) && ! kill -0 $(cat own) && echo only the daemon survived
        trap 'exit 9' TERM; echo ready; while sleep 0.05; do :; done
    """
    job = create_job(1, script)
    pod = job.start_pod(0, prefix=[*unshare, "sh", "-c", '(sleep 600 & echo $! >daemon); exec "$@"', "sh"])
    job.wait_for_output("ready")
    assert "only the daemon survived" in pod.read_file("out")
    [init_pid] = find_child_pids(pod.process.pid)
    os.kill(init_pid, signal.SIGTERM)
    assert pod.wait_for_exit() == 9


def test_pod_exits_and_names_process_that_cannot_be_signaled(create_job):
    job = create_job(1, "sleep 600 & sleep 0.2; exit 3", stop_timeout=0.1)
    # Tests may run as root, so a patch of `os.kill` stands in for a process of another user.
    with (job.directory / "restart" / "__init__.py").open("a") as file:
        file.write("import os\ndef deny_signal(*_): raise PermissionError\nos.kill = deny_signal\n")
    pod = job.start_pod(0)
    exit_code = pod.wait_for_exit()
    for pid in pod.list_pids():
        os.kill(pid, signal.SIGKILL)
    assert exit_code == 3
    wait_until(lambda: not pod.list_pids())
    assert "(sleep, state S)" in pod.read_file("err")


def test_command_has_controlling_terminal_and_window_size(create_job):
    job = create_job(1, "stty size <&1 >&2; read -r line </dev/tty; echo $line >&2")
    controller_fd, terminal_fd = os.openpty()
    termios.tcsetwinsize(terminal_fd, (31, 97))
    os.write(controller_fd, b"typed\n")
    pod = job.start_pod(
        0, stdout=terminal_fd, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0)
    )
    assert pod.wait_for_exit() == 0
    os.close(controller_fd)
    os.close(terminal_fd)
    assert pod.read_file("err").splitlines()[1:] == ["31 97", "typed"]


def test_leader_restarts_job_while_its_stderr_is_full(create_job):
    script = "echo attempt=$RANKWIRE_ATTEMPT; [ $RANK$RANKWIRE_ATTEMPT = 10 ] && exit 1; sleep 600"
    job = create_job(2, script)
    read_fd, write_fd = os.pipe()
    os.write(write_fd, bytes(fcntl.fcntl(write_fd, fcntl.F_GETPIPE_SZ)))
    job.start_pod(0, stderr=write_fd)
    job.start_pod(1)
    job.wait_for_output("attempt=1")
    os.close(read_fd)
    os.close(write_fd)


def test_command_does_not_inherit_changes_of_pyenv_shim(create_job, tmp_path):
    (tmp_path / "version").write_text("3.8.20\n")
    shim_env = {
        "PYENV_ROOT": str(tmp_path),
        "PYENV_DIR": "/",
        "PYENV_HOOK_PATH": ":/etc/pyenv.d",
        "PYENV_VERSION": "3.8.20",
        "PATH": f"{tmp_path}/versions/3.8.20/bin:{tmp_path}/libexec:{tmp_path}/plugins/python-build/bin:/usr/bin:/bin",
    }
    pod = create_job(1, "echo $PATH $PYENV_VERSION $PYENV_DIR").start_pod(0, env=shim_env)
    assert pod.wait_for_exit() == 0
    assert pod.read_file("out") == "/usr/bin:/bin\n"


def test_training_failure_restarts_job_when_pipeline_exits_zero(create_job):
    event = '{"kind": "process_failed", "pid": 5, "exit_code": 3}'
    script = '[ $RANKWIRE_ATTEMPT = 1 ] || "$@" | tee log'
    job = create_job(1, ["sh", "-c", script, "sh", sys.executable, "-c", SEND_EVENT, "invalid", "[]", event])
    pod = job.start_pod(0)
    assert pod.wait_for_exit() == 0
    assert pod.read_first_failure().exit_code == 3


def test_fatal_error_ends_job_without_restart(create_job):
    event = '{"kind": "fatal_error", "pid": 5, "message": "the world size is 1"}'
    script = '[ $RANK = 1 ] && "$@"; sleep 600'
    job = create_job(2, ["sh", "-c", script, "sh", sys.executable, "-c", SEND_EVENT, event])
    pods = job.start_all_pods()
    assert job.wait_for_exit_codes() == [1, 1]
    final_event = status.parse_termination_message(pods[0].read_file("termination-log"))
    assert final_event.restart_count == 0
    assert final_event.failure.message == "the world size is 1"
    assert "rankwire: the world size is 1\n" in pods[0].read_file("err")


def test_leader_reports_failure_with_token_and_log_lines(create_job, tmp_path):
    requests = queue.Queue()
    token_file = tmp_path / "report-token"
    token_file.write_text("secret\n")
    script = "[ $RANK = 1 ] && printf 'ValueError: bad batch' && exit 7; sleep 600"
    with serve_reports(requests) as url:
        job = create_job(2, script, max_restarts=0, report_url=url, report_token_file=str(token_file))
        job.start_all_pods()
        path, authorization, report = requests.get(timeout=60)
        while report.phase is not status.Phase.FAILED:
            _, _, report = requests.get(timeout=60)
    assert path == "/v1/reports"
    assert authorization == "Bearer secret"
    assert report.failures[-1].log_lines == ("ValueError: bad batch",)


def test_job_restarts_when_controller_never_answers(create_job, tmp_path):
    (tmp_path / "report-token").touch()
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        job = create_job(2, "[ $RANKWIRE_ATTEMPT = 1 ]", report_url=url, report_token_file=f"{tmp_path}/report-token")
        job.start_all_pods()
        assert job.wait_for_exit_codes() == [0, 0]
