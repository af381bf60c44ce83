"""The job control loop: schedules reconciliations from watch events, failures and `RequeueAfter` actions."""

import asyncio
import logging
import time
import traceback
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from rankwire.client.api import ApiError, Cluster
from rankwire.controller import metrics
from rankwire.controller.dependencies import Dependency
from rankwire.controller.events import EventRecorder
from rankwire.controller.informers import Informers
from rankwire.controller.job_key import JobKey
from rankwire.controller.node_leases import NodeLeases
from rankwire.controller.pod_replacer import PodReplacer
from rankwire.controller.queue import WorkQueue
from rankwire.controller.reconciler import JobReconciler, ReconcileResult
from rankwire.log import build_log_fields

logger = logging.getLogger(__name__)

# Pod events arrive in bursts, so reconciliations are rate limited. The interval grows with their cost, the pod count.
_MIN_INTERVAL_SECONDS = 0.1
_INTERVAL_SECONDS_PER_POD = 0.0005
_BLOCKED_RETRY_SECONDS = 15
_BASE_BACKOFF_SECONDS = 0.025
_MAX_BACKOFF_EXPONENT = 12
_MAX_BACKOFF_SECONDS = 30


@dataclass(slots=True)
class _TrackedJob:
    reconciler: JobReconciler
    failure_count: int = 0
    last_reconcile_time: float = 0
    # These two fields come from the most recent plan, and remain in effect if building the next plan fails.
    dependencies: tuple[Dependency, ...] = ()
    requeue_delay: timedelta | None = None


class JobController:
    """The control loop that reconciles every job outside `excluded_namespaces`."""

    def __init__(
        self, cluster: Cluster, excluded_namespaces: Collection[str] = (), *, should_replace_lost_pods: bool = True
    ) -> None:
        self._cluster = cluster
        self._event_recorder = EventRecorder(cluster)
        self._should_replace_lost_pods = should_replace_lost_pods
        self._node_leases = NodeLeases(self._enqueue_jobs_on_nodes)
        self._pod_replacer = PodReplacer(cluster, self._event_recorder, self._node_leases)
        self._queue = WorkQueue(self._reconcile_job)
        self._jobs: dict[JobKey, _TrackedJob] = {}
        self._informers = Informers(
            cluster,
            excluded_namespaces=excluded_namespaces,
            on_job_change=self._enqueue_job,
            on_synced=self._enqueue_all_jobs,
        )
        self.pod_cache = self._informers.pod_cache
        self.status_cache = self._informers.status_cache
        metrics.JOB_COUNT.set_function(lambda: len(self.pod_cache.job_keys))

    async def run(self) -> None:
        """Run the work queue and the informers until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._queue.run())
            tasks.create_task(self._informers.run())
            if self._should_replace_lost_pods:
                tasks.create_task(self._node_leases.run(self._cluster))

    def _enqueue_jobs_on_nodes(self, nodes: Collection[str]) -> None:
        for key in self.pod_cache.find_jobs_on_nodes(nodes):
            self._enqueue_job(key)

    def _enqueue_job(self, key: JobKey) -> None:
        """Enqueue `key`, delayed until the minimum interval since its last reconciliation has elapsed."""
        delay = 0.0
        if job := self._jobs.get(key):
            interval = _MIN_INTERVAL_SECONDS + _INTERVAL_SECONDS_PER_POD * len(self.pod_cache.get_pods(key))
            delay = job.last_reconcile_time + interval - time.monotonic()
        self._queue.add(key, delay)

    def _enqueue_all_jobs(self) -> None:
        """Enqueue every known job at background priority, once the pod cache is synced."""
        if not self.pod_cache.synced.is_set():
            return
        jobs_with_objects = dict.fromkeys(self._informers.object_index.iter_job_keys())
        # Jobs without objects go first, because their pods are probably blocked on those objects.
        jobs_without_objects = [key for key in self.pod_cache.job_keys if key not in jobs_with_objects]
        for key in (*jobs_without_objects, *self._jobs, *jobs_with_objects):
            self._queue.add(key, background=True)

    async def _reconcile_job(self, key: JobKey) -> None:
        if key not in self._jobs:
            self._jobs[key] = _TrackedJob(JobReconciler(self._cluster, self._event_recorder, self._pod_replacer, key))
        job = self._jobs[key]
        job.last_reconcile_time = time.monotonic()
        self._informers.dependency_index.begin_reconcile(key)
        result = await self._run_reconciler(key, job)
        metrics.RECONCILE_COUNT.labels(result).inc()
        job.failure_count = job.failure_count + 1 if result in ("retry", "error") else 0
        is_tracked = result != "done" or job.requeue_delay is not None or bool(self.pod_cache.get_pods(key))
        self._informers.dependency_index.finish_reconcile(key, job.dependencies if is_tracked else ())
        if is_tracked:
            self._requeue_job(key, job, result)
        else:
            del self._jobs[key]

    async def _run_reconciler(self, key: JobKey, job: _TrackedJob) -> ReconcileResult:
        """Build and apply the plan of `job`, and convert any exception to a result."""
        log_fields = build_log_fields(namespace=key.namespace, job=key.name)
        try:
            plan = await job.reconciler.build_plan(
                pods=await self._informers.list_pods(key),
                object_keys=self._informers.object_index.get_object_keys(key),
                taken_addresses=self.pod_cache.find_taken_addresses(key),
                stale_nodes=self._node_leases.stale_nodes,
            )
            job.dependencies = plan.dependencies
            job.requeue_delay = plan.requeue_delay
            return await job.reconciler.apply_plan(plan)
        except ApiError as error:
            if error.is_namespace_terminating:
                return "retry"
            logger.error(f"cannot reconcile job {key.name}: {error}", extra=log_fields)
        except Exception as error:  # An exception in one job must not stop the reconciliation of other jobs.
            # Omit the exception's message, which may contain a value from a pod.
            stack = "".join(traceback.format_tb(error.__traceback__))
            logger.error(f"cannot reconcile job {key.name}: {type(error).__name__} at\n{stack}", extra=log_fields)
        return "error"

    def _requeue_job(self, key: JobKey, job: _TrackedJob, result: ReconcileResult) -> None:
        if job.failure_count:
            backoff = _BASE_BACKOFF_SECONDS * 2 ** min(job.failure_count, _MAX_BACKOFF_EXPONENT)
            self._queue.add(key, min(backoff, _MAX_BACKOFF_SECONDS))
        elif result == "blocked":
            self._queue.add(key, _BLOCKED_RETRY_SECONDS, background=True)
        if job.requeue_delay is not None:
            self._queue.add(key, job.requeue_delay.total_seconds())
