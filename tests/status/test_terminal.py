"""The commands' handling of output errors, terminals and shell completion."""

import os
import pty
import subprocess
from pathlib import Path

import pytest

from tests.support.manifests import build_job
from tests.support.processes import RANKWIRE, build_environment

pytestmark = pytest.mark.usefixtures("running_pods")


def run_with_stdout(cluster, stdout, arguments):
    env = build_environment(cluster.kubeconfig, TERM="xterm", NO_COLOR="")
    return subprocess.run(
        [*RANKWIRE, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True, env=env, timeout=60
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
@pytest.mark.parametrize("arguments", [("status", "train"), ("logs", "train"), ("--help",)])
def test_command_prints_one_error_line_when_disk_is_full(cluster, arguments):
    with Path("/dev/full").open("w") as full_device:
        result = run_with_stdout(cluster, full_device, arguments)
    assert result.returncode == 2
    assert result.stderr == "error: [Errno 28] No space left on device\n"


@pytest.mark.parametrize("arguments", [("list",), ("logs", "train", "-f")])
def test_command_exits_141_when_pipe_is_closed(cluster, arguments):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    result = run_with_stdout(cluster, write_fd, arguments)
    os.close(write_fd)
    assert result.returncode == 141
    assert result.stderr == ""


def test_logs_are_colored_when_stdout_is_terminal(cluster):
    master_fd, slave_fd = pty.openpty()
    run_with_stdout(cluster, slave_fd, ("logs", "train"))
    assert os.read(master_fd, 100).startswith(b"\x1b[")
    os.close(master_fd)
    os.close(slave_fd)


@pytest.mark.parametrize(
    ("command_line", "expected_names"),
    [("status tr", ["train"]), ("logs -n other ", ["other-job"]), ("wait --context absent ", [])],
)
def test_completion_lists_job_names(cluster, command_line, expected_names):
    cluster.add(build_job("other-job"))["metadata"]["namespace"] = "other"
    env = build_environment(
        cluster.kubeconfig,
        _RANKWIRE_COMPLETE="complete_bash",
        COMP_WORDS=f"rankwire {command_line}",
        COMP_CWORD=str(len(command_line.split(" "))),
    )
    result = subprocess.run(RANKWIRE, capture_output=True, text=True, env=env, timeout=60)
    assert result.stdout.split() == expected_names
    assert result.stderr == ""
