"""`list`, `status` and `logs` at a large size and at ten times it.

A fake API server serves the objects and logs, since a real one is too slow to fill and has no logs.
So the time given is the command's own CPU time.
"""

import json
import resource
import subprocess
import sys

from benchmarks.bench import print_table
from benchmarks.inputs import ORDINARY
from tests.support.manifests import build_job
from tests.support.processes import build_environment
from tests.support.stored_cluster import StoredCluster, build_terminated_state, format_log_line, set_state

# A child's ru_maxrss starts from its parent's, so the command reports its own peak.
_MEASURING_SCRIPT = """
import atexit, pathlib, sys
from rankwire.cli.main import run
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2], file=sys.stderr))
run()
"""
_PEER_ERROR = "[rank0]: RuntimeError: Connection closed by peer [10.0.0.3]:4242"


def measure_command(cluster, *arguments, expected):
    """Return the command's CPU time and peak memory. `expected` is text that it must print, or its line count."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = cluster.kubeconfig.with_name("output")
    with output.open("w") as file:
        command = [sys.executable, "-c", _MEASURING_SCRIPT, *arguments]
        env = build_environment(cluster.kubeconfig)
        stderr = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, env=env).stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    with output.open() as file:
        assert expected in file.read() if isinstance(expected, str) else sum(1 for _ in file) == expected, stderr
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.1f} s, {int(stderr.split()[0]) / 1024:.0f} MiB"


def create_job(cluster, size):
    """Add a job of `size` pods, which are copies of the first with their own names and indexes."""
    workload = build_job("train-worker", 1, ORDINARY, plugins="pytorch", tasks=f"worker={size}")
    workload["spec"]["parallelism"] = size
    [first] = pods = cluster.start(workload)
    workload["spec"]["completions"] = size
    for index in range(1, size):
        name = f"train-worker-{index}-a"
        labels = first["metadata"]["labels"] | {"rankwire.io/index": str(index)}
        metadata = first["metadata"] | {"name": name, "uid": name, "labels": labels}
        pods.append(cluster.add(first | {"metadata": metadata, "spec": first["spec"] | {"hostname": name[:-2]}}))
    return pods


def measure_list(cluster, job_count):
    cluster.start(build_job("train", 4, ORDINARY))
    text = json.dumps(cluster.objects)
    cluster.objects = [
        manifest for index in range(job_count) for manifest in json.loads(text.replace("train", f"run{index}"))
    ]
    return measure_command(cluster, "list", expected=job_count + 1)


def measure_running_status(cluster, size):
    create_job(cluster, size)
    return measure_command(cluster, "status", "train", expected=f"Pods: {size:,} Running")


def measure_failed_status(cluster, size):
    """Measure the worst case: all pods fail in one second with one code, and the last log read has the cause."""
    pods = create_job(cluster, size)
    peer_error_log = [format_log_line(-101, _PEER_ERROR)]
    cluster.logs = {set_state(pod, build_terminated_state(1, -100))["metadata"]["name"]: peer_error_log for pod in pods}
    cluster.logs[pods[-1]["metadata"]["name"]] = [format_log_line(-101, "ValueError: the cause")]
    return measure_command(cluster, "status", "train", expected=f"First failure: rank {size - 1} ")


def measure_logs(cluster, size, line_count=1000):
    log = [format_log_line(index / 10 - 500, f"step={index} loss=0.1234 " + "." * 60) for index in range(line_count)]
    cluster.logs = {pod["metadata"]["name"]: log for pod in create_job(cluster, size)}
    return measure_command(cluster, "logs", "train", expected=size * line_count)


def measure_commands(directory):
    def measure_row(title, case, size):
        yield title
        for factor in (1, 10):
            with StoredCluster(directory) as cluster:
                yield case(cluster, size * factor)

    cases = [
        ("`list`, 1,000 jobs of 4 pods", measure_list, 1000),
        ("`status`, 4,096 pods that run", measure_running_status, 4096),
        ("`status`, 4,096 pods that have failed", measure_failed_status, 4096),
        ("`logs`, 256 pods (of 1,000 lines each)", measure_logs, 256),
        (
            "`logs`, 1,000 lines (in each of 256 pods)",
            lambda cluster, line_count: measure_logs(cluster, 256, line_count),
            1000,
        ),
    ]
    print_table(
        "Following jobs: CPU time and peak memory",
        ("", "At that size", "At ten times it"),
        (measure_row(*case) for case in cases),
    )
