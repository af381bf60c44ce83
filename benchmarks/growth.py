"""Whether a review's time and memory grow faster than the review, up to each stated limit."""

import asyncio
import json
import time
import tracemalloc
from itertools import count

from benchmarks.bench import print_table
from rankwire.kube.version import OLDEST_VERSION
from rankwire.webhook.mutate import mutate
from tests.support.admission import build_review
from tests.support.manifests import build_bare_pod

_job_indexes = count()


def build_unique_pod(spec=None, **annotations):
    """Build a pod whose job and annotations are in no cache."""
    index = next(_job_indexes)
    all_annotations = {"plugins": "pytorch", "tasks": "worker=2"} | annotations
    all_annotations["plugins"] += " " * index
    return build_bare_pod(f"j{index % 1000:03}-worker-0", spec, **all_annotations)


def build_containers(container_count, variables=0):
    env = [{"name": f"V{n:06}", "value": "x" * 40} for n in range(variables)]
    return {"containers": [{"name": f"c{n}", "env": env} for n in range(container_count)]}


# Each input, and its largest size.
INPUTS = {
    "Pods in a PyTorch job": (lambda n: build_unique_pod(tasks=f"worker={n}"), 100_000),
    "Peers in TF_CONFIG": (lambda n: build_unique_pod(plugins="tensorflow", tasks=f"worker={n}"), 4500),
    "Hosts in svc's files": (
        lambda n: build_unique_pod(plugins="svc: [--inject-hosts-env=false]", tasks=f"worker={n}"),
        45_000,
    ),
    "Tasks": (
        lambda n: build_unique_pod(plugins="svc", tasks="worker=2" + "".join(f",t{i}=1" for i in range(n - 1))),
        256,
    ),
    "Containers": (lambda n: build_unique_pod(build_containers(n)), 256),
    "Variables, up to a review of 7 MiB": (lambda n: build_unique_pod(build_containers(1, n)), 95_000),
    "rdzvConf entries": (
        lambda n: build_unique_pod(elastic=json.dumps({"rdzvConf": [{"key": i, "value": i} for i in range(n)]})),
        680,
    ),
}


async def measure_review(build_input, size):
    seconds = []
    for body in [json.dumps(build_review(build_input(size))).encode() for _ in range(5)]:
        started = time.process_time()
        result = await mutate(body, None, OLDEST_VERSION)
        seconds.append(time.process_time() - started)
        assert result.outcome == "patched", result.reason
    body = json.dumps(build_review(build_input(size))).encode()
    tracemalloc.start()
    await mutate(body, None, OLDEST_VERSION)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{1000 * min(seconds):.2f} ms, {peak / 1024:,.0f} KiB"


def measure_growth(_bench):
    rows = (
        (
            title,
            f"{max_size:,}",
            *(asyncio.run(measure_review(build_input, max(2, max_size // divisor))) for divisor in (100, 10, 1)),
        )
        for title, (build_input, max_size) in INPUTS.items()
    )
    print_table("A job's first review, as the input grows", ("Input", "Largest", "A hundredth", "A tenth", "All"), rows)
