"""/validate and the commands, at a typical job size and a large one."""

import json
import time
from statistics import median

from benchmarks.bench import print_table
from benchmarks.inputs import ORDINARY
from tests.support.admission import build_review
from tests.support.api import wait_until
from tests.support.manifests import build_job
from tests.support.processes import run_command


def time_command(*arguments, **options):
    def time_once():
        started = time.perf_counter()
        result = run_command(*arguments, **options)
        assert result.stdout, result.stderr
        return time.perf_counter() - started

    return f"{median(time_once() for _ in range(3)):.2f} s"


def measure_size(bench, size):
    workload = build_job(f"train{size}", size, ORDINARY)
    replicas = {"Worker": {"replicas": size, "template": {"spec": ORDINARY}}}
    source = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "a"}}
    reviews = bench.directory / "workload"
    reviews.write_text(json.dumps(build_review(workload)))
    yield f"{bench.measure_review_cpu(bench.rankwire, reviews, '/validate'):.0f} µs"
    yield time_command("explain", "-", stdin=json.dumps(workload))
    yield time_command("explain", "-o", "json", "-", stdin=json.dumps(workload))
    yield time_command("convert", "-", stdin=json.dumps(source | {"spec": {"pytorchReplicaSpecs": replicas}}))
    api = bench.plane.api.with_namespace("default")
    api.create(workload)
    wait_until(lambda: api.get("Job", f"train{size}")["status"].get("active") == size, 600, interval=0.5)
    yield time_command("status", f"train{size}", kubeconfig=bench.plane.kubeconfig)


def measure_commands(bench):
    bench.enable_admission(bench.rankwire, bench.plane.api.with_namespace("default"))
    names = ("/validate (CPU)", "explain", "explain -o json", "convert", "status")
    columns = [list(measure_size(bench, size)) for size in (4, 4096)]
    print_table("The other interfaces", ("", "4 pods", "4,096 pods"), zip(names, *columns, strict=True))
