"""The liveness probe's script, beside processes that have a supervisor's arguments."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import pytest

from rankwire.supervisor import liveness_probe
from tests.admission.pods import get_main_container
from tests.support.api import wait_until
from tests.support.processes import find_free_port

SUPERVISOR_ARGUMENTS = ["-I", "-S", "/etc/rankwire/restart", "{}"]
RUNNING_COMMAND = "sleep 600 & until grep -q '(sleep)' /proc/$!/stat; do :; done; echo; wait"
NO_COMMAND = "echo; read -r line"
# An init process with a daemon from postStart, and a supervisor that waits for its peers.
DAEMON_ONLY = f'sleep 600 & sh -c \'{NO_COMMAND}\' "$0" "$@"; true'


@contextlib.contextmanager
def run_supervisor(script):
    command = ["sh", "-c", script, *SUPERVISOR_ARGUMENTS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            process.stdout.readline()
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def run_probe(*arguments, startup_seconds=0):
    command = [sys.executable, "-I", "-S", liveness_probe.__file__, str(startup_seconds), "30", *arguments]
    return subprocess.run(
        command, env=os.environ | {liveness_probe.POD_IP_VARIABLE: "127.0.0.1"}, check=False
    ).returncode


@pytest.mark.parametrize(
    ("script", "startup_seconds", "expected_exit_code"),
    [(RUNNING_COMMAND, 0, 7), (RUNNING_COMMAND, 600, 0), (NO_COMMAND, 0, 0), (DAEMON_ONLY, 0, 0)],
    ids=["running", "starting", "stopped", "stopped with a daemon"],
)
def test_user_probe_runs_only_after_commands_startup_time(script, startup_seconds, expected_exit_code):
    with run_supervisor(script):
        assert run_probe("exec", "sh", "-c", "exit 7", startup_seconds=startup_seconds) == expected_exit_code


def test_tcp_probe_fails_until_port_is_listening():
    with run_supervisor(RUNNING_COMMAND), socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        port = str(server.getsockname()[1])
        assert run_probe("tcp", "", port) == 1
        server.listen()
        assert run_probe("tcp", "", port) == 0


def build_grpc_arguments(**action):
    """Return the script's arguments that admission derives from the `grpc` probe `action`."""
    container = get_main_container({"command": ["train"], "livenessProbe": {"grpc": action}}, plugins="restart")
    command = container["livenessProbe"]["exec"]["command"]
    return command[command.index("grpc") :]


def test_grpc_probe_passes_only_for_serving_service(tmp_path, require_program):
    port = find_free_port()
    etcd_command = [
        require_program("etcd"),  # a real implementation of the health service
        f"--data-dir={tmp_path}",
        "--unsafe-no-fsync",
        f"--listen-client-urls=http://127.0.0.1:{port}",
        f"--advertise-client-urls=http://127.0.0.1:{port}",
        f"--listen-peer-urls=http://127.0.0.1:{find_free_port()}",
    ]
    arguments = build_grpc_arguments(port=port)
    with run_supervisor(RUNNING_COMMAND):
        assert run_probe(*arguments) == 1
        with subprocess.Popen(etcd_command, stderr=subprocess.DEVNULL) as server:
            try:
                assert wait_until(lambda: run_probe(*arguments) == 0)
                assert run_probe(*build_grpc_arguments(port=port, service="unknown")) == 1
            finally:
                server.kill()
