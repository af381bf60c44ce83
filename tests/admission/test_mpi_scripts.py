"""The exit code of the script that runs sshd on an MPI worker, with a stub that exits with code 0 on SIGTERM."""

import os
import signal
import subprocess

import pytest

from rankwire.plugins.builtin.mpi_scripts import RUN_SSHD

SSHD_STUB = "#!/bin/sh\ntrap 'exit 0' TERM\necho $$\nwhile :; do sleep 0.05; done\n"


def start_worker(directory, shell, sshd_source):
    for name, source in {"sshd": sshd_source, "mkdir": "#!/bin/sh\n"}.items():
        (directory / name).write_text(source)
        (directory / name).chmod(0o755)
    (directory / "key").touch()
    env = {"PATH": f"{directory}:{os.defpath}", "TMPDIR": str(directory)}
    return subprocess.Popen([shell, "-c", RUN_SSHD, "sh", directory / "key", ""], env=env, stdout=subprocess.PIPE)


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("target", ["script", "sshd"])
def test_worker_exits_143_on_sigterm(tmp_path, shell, target):
    with start_worker(tmp_path, shell, SSHD_STUB) as worker:
        sshd_pid = int(worker.stdout.readline())
        os.kill(worker.pid if target == "script" else sshd_pid, signal.SIGTERM)
        worker.communicate(timeout=20)  # returns only after sshd has closed the pipe
    assert worker.returncode == 143


def test_worker_exits_with_failure_code_of_sshd(tmp_path):
    with start_worker(tmp_path, "sh", "#!/bin/sh\nexit 255\n") as worker:
        assert worker.wait(timeout=20) == 255
