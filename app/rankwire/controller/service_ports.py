"""The ports of a job's headless Service. DNS needs none, but a service mesh secures only traffic to declared ports."""

import contextlib
from collections.abc import Iterator

from rankwire.refusal import Refusal
from rankwire.status.snapshot import JobSnapshot, ResolvedPod
from rankwire.workloads.job import Position


def compute_service_ports(snapshot: JobSnapshot, subdomain: str) -> dict[str, int]:
    """Compute the plugins' listening ports in `subdomain`, by name. The prefix `tcp-` stops protocol detection."""
    samples = (workload.newest_sample for workload in snapshot.workloads if workload.samples)
    sample = next((sample for sample in samples if sample.position.task.subdomain == subdomain), None)
    return {f"tcp-{port}": port for port in sorted(set(_list_ports(sample, subdomain)))} if sample else {}


def _list_ports(sample: ResolvedPod, subdomain: str) -> Iterator[int]:
    """Yield the ports of each task's first pod. Other tasks may have no pod yet, so `sample` substitutes for them."""
    job = sample.position.job
    for task in job.tasks:
        for plugin in sample.job.plugins if task.subdomain == subdomain else ():
            with contextlib.suppress(Refusal):
                yield from (entry.port for entry in plugin.configure_pod(Position(job, task, 0), sample.pod).ports)
