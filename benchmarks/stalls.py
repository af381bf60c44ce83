"""What stall detection gains and costs: the time back to work, the accuracy of goodput, and the CPU time."""

import os
import re
import subprocess
import tempfile
import time
import timeit
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from benchmarks.bench import print_table
from rankwire.plugins.hook_source import build_hook_source
from rankwire.supervisor import messages
from rankwire.supervisor.stall_diagnosis import diagnose_stall
from rankwire.supervisor.straggler_diagnosis import find_stragglers
from tests.e2e.cluster import get_setting
from tests.e2e.stalling_job import StallingJob, request_action
from tests.supervisor import pods
from tests.supervisor.ranks import build_sample, build_timeline_sample, list_step_counts
from tests.support.api import wait_until

NCCL_TIMEOUT_SECONDS = 600
RANK_COUNTS = (256, 1024, 4096, 16384)
TRAINING_SECONDS = 30
# Prints the least CPU time of a step in µs, and the share of a core that the threads unknown to `threading` use.
_OVERHEAD_SCRIPT = """
import sys, threading, time, timeit, torch
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.1)
known_ids = {thread.ident for thread in threading.enumerate()}
start_time = time.monotonic()
seconds = timeit.repeat(optimizer.step, timer=time.thread_time, number=500, repeat=100)
while time.monotonic() < start_time + 15:
    torch.distributed.barrier()
    time.sleep(0.01)
clocks = [time.pthread_getcpuclockid(ident) for ident in sys._current_frames().keys() - known_ids]
print(1e6 * min(seconds) / 500, sum(map(time.clock_gettime, clocks)) / (time.monotonic() - start_time))
"""


def measure_diagnosis(_directory):
    """Print the leader's CPU time for each rank: to decode its sample, and to find a stall and a straggler."""
    rows = [(rank_count, *_measure_costs_per_rank(rank_count)) for rank_count in RANK_COUNTS]
    print_table("The leader's CPU time for each rank, in µs", ("Ranks", "Decode", "Stall", "Straggler"), rows)


def _measure_costs_per_rank(rank_count):
    stalled = [
        build_sample(rank, {f"tensor-{rank // 8}": 7 + bool(rank), f"data-{rank % 8}": 3 + (rank >= 8)})
        for rank in range(rank_count)
    ]
    straggling = [build_timeline_sample(rank, list_step_counts(0 if rank else 0.8)) for rank in range(rank_count)]
    offsets = dict.fromkeys(range(rank_count), 0.0)
    payloads = [
        messages.encode(
            messages.Samples((replace(sample, state=replace(sample.state, timeline=other.state.timeline)),), 1)
        )
        for sample, other in zip(stalled, straggling, strict=True)
    ]
    assert diagnose_stall(stalled).blocking == stalled[:1]
    assert find_stragglers(straggling, offsets) == straggling[:1]
    operations = (
        lambda: list(map(messages.decode, payloads)),
        lambda: diagnose_stall(stalled),
        lambda: find_stragglers(straggling, offsets),
    )
    seconds = (min(timeit.repeat(operation, timer=time.process_time, number=1, repeat=3)) for operation in operations)
    return [f"{1e6 * total / rank_count:.1f}" for total in seconds]


def measure_stall(cluster):
    """Print the monitor's overhead, and then stall one of two real pods under the default flags."""
    with tempfile.TemporaryDirectory() as directory:
        _measure_overhead(Path(directory))
        api = cluster.create_namespace()
        try:
            _measure_recovery(StallingJob(api, Path(directory, "train")))
        finally:
            cluster.delete("Namespace", api.namespace)


def _measure_overhead(directory):
    python = Path(get_setting("ENVIRONMENTS"), "frameworks/bin/python")
    command = [python, "-c", _OVERHEAD_SCRIPT]
    (directory / "hook").mkdir()
    (directory / "hook/sitecustomize.py").write_text(build_hook_source())
    env = {"GLOO_SOCKET_IFNAME": "lo", "PYTHONDONTWRITEBYTECODE": "1"}
    outputs = {"Without rankwire": subprocess.check_output(command, env=os.environ | env, text=True)}
    hook_env = {"PYTHONPATH": str(directory / "hook"), "RANKWIRE_HOOK_PYTORCH": "pod_count=1,checks_world=0"}
    with pods.Job(directory, python, 1, command) as job:
        pod = job.start_pod(0, env=env | hook_env)
        assert pod.process.wait(300) == 0
        outputs["With the hook and the monitor"] = pod.read_file("out")
    costs = {name: map(float, output.split()) for name, output in outputs.items()}
    rows = [(name, f"{step:.1f} µs", f"{share:.2%}") for name, (step, share) in costs.items()]
    print_table("CPU time in a training process", ("", "An empty optimizer step", "The monitor's thread"), rows)


def _measure_recovery(job):
    job.wait_for_steps()
    time.sleep(TRAINING_SECONDS)
    with request_action(job.directory, 1, "sleep-in-loader"):
        stall = wait_until(lambda: job.read_status().stall, 120, interval=0.5)
        report_seconds = time.time() - stall.since
        wait_until(lambda: job.read_status().failures, 300, interval=0.1)
    job.wait_for_steps()
    min_time = time.time() + TRAINING_SECONDS
    wait_until(lambda: job.read_status().progress.time > min_time, 120, interval=0.5)
    progress = job.read_status().progress
    steps = [(attempt, float(text)) for attempt, text in re.findall(r"attempt=(\d+) \S+ time=(\S+)", job.read_log(0))]
    gaps = [
        (first[0] == second[0], second[1] - first[1]) for first, second in pairwise(steps) if second[1] <= progress.time
    ]
    [recovery_seconds] = (seconds for is_same_attempt, seconds in gaps if not is_same_attempt)
    training_seconds = sum(seconds for is_same_attempt, seconds in gaps if is_same_attempt)
    rows = [
        ("Until `status` names the rank", f"{report_seconds:.0f} s"),
        ("Until the next step", f"{recovery_seconds:.0f} s"),
        ("Against NCCL's timeout alone", f"{NCCL_TIMEOUT_SECONDS / recovery_seconds:.1f}x"),
        ("Goodput, as reported", f"{progress.goodput:.1%}"),
        ("Goodput, from the script's timestamps", f"{training_seconds / (progress.time - progress.start_time):.1%}"),
    ]
    print_table("A rank of two sleeps in its data loader", ("", "Result"), rows)
