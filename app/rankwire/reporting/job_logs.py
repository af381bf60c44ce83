"""Tracks the logs of a job's pods while pods are created and deleted."""

from collections.abc import Sequence
from typing import NamedTuple

from rankwire.client.api import Cluster
from rankwire.logs.pod_log import PodLog
from rankwire.logs.read import LogSource
from rankwire.refusal import Refusal, format_names, quote
from rankwire.reporting.job_view import JobView, PodView
from rankwire.reporting.lookup import JobNotFoundError, resolve_job_name


class LogSelection(NamedTuple):
    """The values of `--rank` and `--container`."""

    ranks: Sequence[str] = ()  # a pod with no rank is selected by hostname or name; empty selects all pods
    container_name: str | None = None  # None selects the main container


class JobLogs:
    """The selected logs of one job, each with its read position."""

    def __init__(self, cluster: Cluster, *, namespace: str, job_name: str, selection: LogSelection) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._job_name = job_name
        self._selection = selection
        self._logs_by_uid: dict[str, PodLog] = {}
        self.is_complete = False  # the job has finished, and no more output is expected

    async def refresh_logs(self) -> list[PodLog]:
        """List the job's pods again and return their selected logs. A known pod keeps its `PodLog`."""
        lookup = await resolve_job_name(self._cluster, self._namespace, self._job_name)
        jobs = [JobView(snapshot, lookup.inventory.stored_pods) for snapshot in lookup.snapshots if snapshot.workloads]
        if not jobs:
            raise JobNotFoundError(self._job_name, lookup.inventory)
        if len(jobs) == 1 and not jobs[0].snapshot.workloads[0].is_gone:
            self._job_name = lookup.name  # pin the name, so that a CronJob's next run is not followed instead
        self._validate_ranks(jobs)
        self._validate_container_name(jobs)
        self.is_complete = all(map(_is_output_complete, jobs))
        logs_by_uid = {}
        for job in jobs:
            label_prefix = f"{job.snapshot.name} " if len(jobs) > 1 else ""
            for pod in job.pods:
                if log := self._select_pod_log(pod, label_prefix):
                    logs_by_uid[pod.summary.uid] = log
        self._logs_by_uid = logs_by_uid
        return list(logs_by_uid.values())

    def _select_pod_log(self, pod: PodView, label_prefix: str) -> PodLog | None:
        """Return the log of `pod` with its current container status, or None if the selection excludes `pod`."""
        container_name = self._selection.container_name or pod.main_container.name
        container = next((container for container in pod.containers if container.name == container_name), None)
        rank_key = _get_rank_key(pod)
        if container is None or (self._selection.ranks and rank_key not in self._selection.ranks):
            return None
        if log := self._logs_by_uid.get(pod.summary.uid):
            log.container = container
            return log
        label = rank_key if pod.rank is None else f"{label_prefix}rank {pod.rank}"
        return PodLog(LogSource(self._namespace, pod.name, container_name, node=pod.summary.node), label, container)

    def _validate_ranks(self, jobs: Sequence[JobView]) -> None:
        if not self._selection.ranks or self._logs_by_uid:
            return
        valid_keys = dict.fromkeys(_get_rank_key(pod) for job in jobs for pod in job.pods)
        for job in jobs:
            for replica in job.topology.replicas:
                rank = job.topology.get_rank(replica.task, replica.index)
                valid_keys[replica.hostname if rank is None else str(rank)] = None
        for requested in self._selection.ranks:
            if valid_keys and requested not in valid_keys:
                raise Refusal(
                    f"--rank: job {self._job_name} has no rank {quote(requested)}; "
                    f"use one of {format_names(valid_keys)}"
                )

    def _validate_container_name(self, jobs: Sequence[JobView]) -> None:
        requested = self._selection.container_name
        specs = (sample.pod.spec for job in jobs for sample in job.topology.samples_by_task.values())
        containers = (*(*(spec.containers or ()), *(spec.init_containers or ())) for spec in specs)
        valid_names = {container.name for container in containers}
        if requested and valid_names and requested not in valid_names:
            raise Refusal(
                f"--container: job {self._job_name} has no container {quote(requested)}; "
                f"use one of {format_names(sorted(valid_names))}"
            )


def _get_rank_key(pod: PodView) -> str:
    """Return the `--rank` value for `pod`: its rank, or else its hostname, which a replacement keeps, or its name."""
    if pod.rank is not None:
        return str(pod.rank)
    hostname, _, _ = pod.summary.address.partition(".")
    return hostname or pod.name


def _is_output_complete(job: JobView) -> bool:
    """Return whether `job` has finished, and only tasks that its success terminates still have a running container."""
    if (outcome := job.status.outcome) is None:
        return False
    terminated_tasks = job.status.lifecycle.stops if outcome.succeeded else frozenset()
    return not any(
        "running" in pod.main_container.state for pod in job.pods if pod.summary.task not in terminated_tasks
    )
