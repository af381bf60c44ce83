"""Restart time by job size, with a real leader and simulated members on loopback."""

import contextlib
import functools
import resource
import socket
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import print_table
from rankwire.supervisor.config import Peers
from rankwire.supervisor.history import AttemptState
from rankwire.supervisor.link import Link
from rankwire.supervisor.loop import Loop
from rankwire.supervisor.messages import Failed, Hello, Ready, Start, Stop, Welcome, encode
from rankwire.supervisor.notices import Failure, FailureReason
from tests.supervisor.pods import TOKEN, Job, wait_until

SIZES = (410, 4096)
RESTARTS = 9


def get_cpu_seconds(pid):
    """Return the CPU time of all threads of `pid`."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def build_hello(name, leader_ip):
    return Hello(
        name=name,
        pod=name,
        pod_id=name,
        instance=name,
        ip=name,
        leader_ip=leader_ip,
        age=0,
        state=AttemptState(),
        lost_leader="",
        leader_fence=0,
        member_fence=0,
    )


def measure_restart(directory, size):
    """Return the median seconds from a failure to the last member's start, and the leader's median CPU time."""
    directory.mkdir()
    # Heartbeats are disabled, because a longer restart would include more of them.
    with Job(directory, sys.executable, 1, ["sleep", "600"], max_restarts=100, backoff=0, silence_timeout=3600) as job:
        peers = Peers("127.77.{0}.{1}", size, first_ordinal=1, pods_per_job=250)
        job.addresses = peers.list_hostnames()
        job.config = replace(job.config, leader=job.addresses[0], peers=(peers,))
        leader = job.start_pod(0)
        loop = Loop()
        links = []
        started = []

        def answer_leader(name, link, messages):
            for message in messages:
                if isinstance(message, Welcome):
                    link.send(encode(build_hello(name, leader_ip=job.addresses[0])))
                if isinstance(message, Start):
                    started.append(name)
                elif isinstance(message, Welcome | Stop):
                    link.send(encode(Ready()))

        def connect_to_leader():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection((job.addresses[0], job.config.port))

        def on_link_closed(_):
            raise RuntimeError(f"the leader dropped a member: {leader.read_file('err')}")

        def wait_for_start():
            while len(started) < size - 1:
                loop.run_once(1)
            started.clear()

        for name in job.addresses[1:]:
            links.append(
                Link(
                    loop,
                    wait_until(connect_to_leader),
                    TOKEN,
                    functools.partial(answer_leader, name),
                    on_link_closed,
                    is_leader=False,
                )
            )
            job.callback(links[-1].close)
            loop.run_once(0)
        wait_for_start()
        samples = []
        for _ in range(RESTARTS):
            before = time.monotonic(), get_cpu_seconds(leader.process.pid)
            links[0].send(encode(Failed(Failure("pod", 1, FailureReason.EXITED, time.time(), 1), 0.0)))
            wait_for_start()
            samples.append((time.monotonic() - before[0], get_cpu_seconds(leader.process.pid) - before[1]))
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def compare_group_sizes(directory):
    max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    small, large = (measure_restart(directory / str(size), size) for size in SIZES)
    names = ("From the failure to the last start", "The leader's CPU time")
    rows = [
        (
            name,
            f"{1000 * small_seconds:.0f} ms",
            f"{1000 * large_seconds:.0f} ms",
            f"{large_seconds / small_seconds:.1f}",
        )
        for name, small_seconds, large_seconds in zip(names, small, large, strict=True)
    ]
    print_table("A restart of simulated members", ("", *(f"{size:,} members" for size in SIZES), "Ratio"), rows)
