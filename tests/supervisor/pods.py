"""Real supervisor processes, each on a separate loopback address, run from a copy of the package's source."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import rankwire.supervisor
from rankwire.supervisor import notices
from rankwire.supervisor.config import Config, Peers

TOKEN = b"the job's token"


class ProcessStat(NamedTuple):
    state: str
    parent_pid: int


def wait_until(condition, timeout=60):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s waiting for {condition}"
        time.sleep(0.01)
    return result


def list_all_pids():
    return [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()]


def read_process_stat(pid):
    with contextlib.suppress(OSError):
        state, parent_pid = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return ProcessStat(state, int(parent_pid))
    return ProcessStat("", 0)


def find_child_pids(parent_pid):
    return {pid for pid in list_all_pids() if read_process_stat(pid).parent_pid == parent_pid}


def find_pids_by_env(env_entry):
    """Return the PIDs of the live processes whose environment contains `env_entry`, in the form NAME=value."""
    pids = []
    for pid in list_all_pids():
        with contextlib.suppress(OSError):
            if env_entry.encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                pids.append(pid)
    return pids


class Pod:
    """One container. The command runs in the job's directory, with $RANK set and $POD set to the pod's directory."""

    def __init__(self, job, rank, name, *, token=TOKEN, env=(), prefix=(), **popen_options):
        self.name = name
        self.directory = job.directory / name
        self.directory.mkdir(exist_ok=True)
        (self.directory / "token").write_bytes(token)
        (self.directory / "name").write_text(name)
        config = replace(
            job.config,
            name=job.addresses[rank],
            listen=job.addresses[rank],
            rank=rank,
            state_directory=str(self.directory),
            token_file=str(self.directory / "token"),
            pod_name_file=str(self.directory / "name"),
            termination_log=str(self.directory / "termination-log"),
        )
        self.env = {"PATH": os.environ["PATH"], "RANK": str(rank), "POD": str(self.directory), **dict(env)}
        argv = [job.python, "-I", "-S", "-B", job.directory / "restart", config.to_json(), "--", *job.command]
        with (self.directory / "out").open("ab") as stdout, (self.directory / "err").open("ab") as stderr:
            options = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr} | popen_options
            self.process = subprocess.Popen([*prefix, *argv], env=self.env, cwd=job.directory, **options)

    def read_file(self, file_name):
        return (self.directory / file_name).read_text(errors="replace")

    def read_events(self):
        return list(filter(None, map(notices.parse_event, self.read_file("err").splitlines())))

    def read_first_failure(self):
        return self.read_events()[0].failure

    def wait_for_exit(self):
        return self.process.wait(60)

    def list_pids(self):
        """Return the PIDs of the pod's processes, including the supervisor."""
        return find_pids_by_env(f"POD={self.directory}")

    def kill_container(self):
        """Kill every descendant before the supervisor's sockets close, as the termination of a container does."""
        if self.process.poll() is None:
            os.kill(self.process.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            killed_pids = set()
            # The children of a killed process are reparented to the supervisor.
            while child_pids := find_child_pids(self.process.pid) - killed_pids:
                for pid in child_pids:
                    os.kill(pid, signal.SIGKILL)
                    wait_until(lambda pid=pid: read_process_stat(pid).state == "Z")
                killed_pids |= child_pids
        self.process.kill()
        self.process.wait()


class Job(contextlib.ExitStack):
    """A group of `size` pods that run `command`. `settings` overrides fields of `Config`."""

    def __init__(self, directory, python, size, command, **settings):
        super().__init__()
        self.directory = directory
        self.python = python
        self.command = ["sh", "-c", command] if isinstance(command, str) else command
        self.pods = {}  # the newest pod of each rank
        self.all_pods = []
        shutil.copytree(Path(rankwire.supervisor.__file__).parent, directory / "restart")
        peers = Peers(f"127.{random.randint(1, 254)}.{random.randint(1, 254)}.{{1}}", size, first_ordinal=1)
        self.addresses = peers.list_hostnames()
        with socket.create_server((self.addresses[0], 0)) as probe:
            _, port = probe.getsockname()
        self.config = replace(
            Config(name="", rank=0, leader=self.addresses[0], peers=(peers,), port=port, backoff=0), **settings
        )

    def start_pod(self, rank, name=None, **options):
        """Start a pod for `rank`. Reusing a `name` simulates a container restart in the same pod."""
        pod = Pod(self, rank, name or f"pod-{rank}-{len(self.all_pods)}", **options)
        self.pods[rank] = pod
        self.all_pods.append(pod)
        self.callback(pod.kill_container)
        return pod

    def start_all_pods(self, **options):
        return [self.start_pod(rank, **options) for rank in range(len(self.addresses))]

    def wait_for_output(self, text):
        """Wait until the stdout of every pod contains `text`."""
        wait_until(lambda: all(text in pod.read_file("out") for pod in self.pods.values()))

    def wait_for_exit_codes(self):
        return [self.pods[rank].wait_for_exit() for rank in sorted(self.pods)]
