"""Stalls and stragglers of stalling.py in real pods, and healthy work that must cause no restart."""

import contextlib
import os
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.progress import StallKind
from tests.e2e.stalling_job import StallingJob, find_marked_line, request_action
from tests.support.api import wait_until

TRY_COUNT = int(os.environ.get("STALL_TRIES", "20"))
ALL_STALL_ACTIONS = "sleep-in-loader hold-gil stop-process skip-collective run-slowly"
STALL_ACTIONS = os.environ.get("STALL_ACTIONS", ALL_STALL_ACTIONS).split()
HEALTHY_ACTIONS = ("save", "evaluate", "preprocess", "download", "pipeline", "start-slowly")
HEALTHY_SECONDS = 300


def wait_for_stall(job, kind, since):
    def read_stall():
        stall = job.read_status().stall
        assert stall
        assert stall.kind is kind
        assert stall.since >= since
        return stall

    return wait_until(read_stall, 120, interval=0.5)


def test_stalled_rank_is_named_and_restarted(api, tmp_path):
    job = StallingJob(api, tmp_path / "train", flags="--stall-timeout=8")
    job.wait_for_steps()
    with request_action(job.directory, 1, "sleep-in-loader"):
        [failure] = wait_until(lambda: job.read_status().failures, 120, interval=0.5)
    assert failure.reason is FailureReason.STALLED
    assert failure.pod == job.get_pod(1)["metadata"]["name"]
    assert find_marked_line("sleep-in-loader") in failure.message
    wait_until(lambda: "starting attempt 1" in job.read_log(1), 60)
    assert f"  {find_marked_line('sleep-in-loader')} in __getitem__" in job.read_log(1).partition("stack of rank 1")[2]
    assert "stack of rank 0" in job.read_log(0)


@pytest.mark.slow
def test_right_rank_and_line_are_named_in_every_try(api, tmp_path):
    """Run the tries of each action in two jobs of four pods: half with one process in a pod, and half with two."""

    def run_tries(process_count):
        directory = tmp_path / f"train-{process_count}"
        env = {"LOADER_WORKERS": str(process_count % 2)}
        flags = "--stall-timeout=14, --max-restarts=100"
        job = StallingJob(api, directory, size=4, process_count=process_count, flags=flags, env=env)
        rng = random.Random(process_count)
        mistakes = []
        for action in STALL_ACTIONS * (TRY_COUNT // 2):
            rank = rng.randrange(4 * process_count)
            job.wait_for_steps()
            kind = StallKind.STRAGGLER if action == "run-slowly" else StallKind.STALLED
            with request_action(directory, rank, action):
                stall = wait_for_stall(job, kind, since=time.time() - 1)
            named = [(entry.rank, entry.pod, entry.location.partition(" ")[0]) for entry in stall.ranks]
            if named != [(rank, job.get_pod(rank // process_count)["metadata"]["name"], find_marked_line(action))]:
                mistakes.append((action, rank, stall))
            print(f"{time.strftime('%X')} {action}, {process_count} per pod, rank {rank}: {named}", flush=True)
        return mistakes

    with ThreadPoolExecutor() as executor:
        assert [*mistakes for mistakes in executor.map(run_tries, (1, 2))] == []


@contextlib.contextmanager
def serve_slow_download():
    """Send 20 KB/s to the first client, and yield the port. The test runs in the cluster's network namespace."""
    stop_event = threading.Event()

    def send_data(server):
        with contextlib.suppress(OSError), server.accept()[0] as connection:
            while not stop_event.wait(0.5):
                connection.sendall(bytes(10_000))

    with socket.create_server((socket.gethostbyname(socket.gethostname()), 0)) as server:
        threading.Thread(target=send_data, args=(server,), daemon=True).start()
        try:
            yield server.getsockname()
        finally:
            stop_event.set()


@pytest.mark.slow
def test_healthy_work_on_one_rank_causes_no_restart(api, tmp_path):
    """Use the default flags. The CPU limit throttles the busy ranks, as an overloaded node does."""
    with contextlib.ExitStack() as requests:
        host, port = requests.enter_context(serve_slow_download())
        options = {
            "env": {"DOWNLOAD_HOST": host, "DOWNLOAD_PORT": str(port)},
            "resources": {"requests": {"cpu": "1m"}, "limits": {"cpu": "250m"}},
        }
        for action in HEALTHY_ACTIONS:
            requests.enter_context(request_action(tmp_path / action, 0, action))
        jobs = {action: StallingJob(api, tmp_path / action, **options) for action in HEALTHY_ACTIONS}
        for action in HEALTHY_ACTIONS[:-1]:
            wait_until(lambda action=action: "step=0" in jobs[action].read_log(0), 600, interval=2)
        time.sleep(HEALTHY_SECONDS)
        stalls = {action: job.read_status().stall for action, job in jobs.items()}
    for action, job in jobs.items():
        job.wait_for_steps()
        assert job.read_status().failures == (), action
    assert stalls.pop("start-slowly") is None
    for action, stall in stalls.items():
        assert [entry.rank for entry in stall.ranks] == [0], action
