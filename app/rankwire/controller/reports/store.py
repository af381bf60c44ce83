"""Merges reports into the ConfigMap `<job>-status`, in batches and at a bounded rate."""

import asyncio
import contextlib
import logging
import time
import traceback
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple, cast

import msgspec

from rankwire.client.api import CONFLICT, NOT_FOUND, ApiError, Cluster
from rankwire.client.reader import NamespaceReader
from rankwire.controller.actions import RecordWarning, WriteAction
from rankwire.controller.events import EventRecorder
from rankwire.controller.job_key import JobKey
from rankwire.controller.pod_cache import PodCache
from rankwire.controller.policies.status_config_map import store_status_value
from rankwire.controller.reports.authentication import ReportingPod
from rankwire.controller.reports.errors import ReportRejectedError
from rankwire.controller.reports.rate_limiter import RateLimiter
from rankwire.controller.reports.warnings import build_warnings
from rankwire.controller.status_cache import StatusCache, remove_progress
from rankwire.controller.writer import Writer, describe_action
from rankwire.log import build_log_fields
from rankwire.status.compute import JobStatus, compute_status
from rankwire.status.conflicts import format_name_conflict
from rankwire.status.snapshot import build_status_key
from rankwire.status.snapshot_builder import build_snapshot
from rankwire.status.stored import SUPERVISOR_KEY
from rankwire.supervisor.status import SupervisorStatus, encode_status, merge_status, parse_status

logger = logging.getLogger(__name__)

_MAX_BATCH_SIZE = 64
_MAX_WRITE_ATTEMPTS = 3
_MAX_CONCURRENT_BATCHES = 8
_MAX_PENDING_JOBS_PER_NAMESPACE = 32


class _PendingReport(NamedTuple):
    pod_uid: str
    report: SupervisorStatus
    # Receives the encoded status that is stored after the report, or the rejection.
    result: asyncio.Future[bytes | ReportRejectedError]


class ReportStore:
    """The writer of the supervisors' status. Every write is a compare-and-swap, so several replicas are safe."""

    def __init__(self, cluster: Cluster, pod_cache: PodCache, status_cache: StatusCache) -> None:
        self._cluster = cluster
        self._pod_cache = pod_cache
        self._status_cache = status_cache
        self._event_recorder = EventRecorder(cluster)
        # Maps namespace, then job name, to the reports for the next batch. Each entry has a task in `_tasks`.
        self._pending: dict[str, dict[str, list[_PendingReport]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._semaphore = asyncio.Semaphore(_MAX_CONCURRENT_BATCHES)
        self._batch_limiter = RateLimiter("batches for one job", rate=1, burst=8)
        self._event_limiter = RateLimiter("Events for one job", rate=0.1, burst=25)
        self._cpu_limiter = RateLimiter("milliseconds of processing for one namespace", rate=200, burst=1000)

    async def store_report(self, sender: ReportingPod, body: bytes) -> bytes:
        """Merge the report in `body` into the status of the job of `sender`, and return the encoded result."""
        report = self._parse_report(sender, body)
        pending_jobs = self._pending.setdefault(sender.job.namespace, {})
        if sender.job.name not in pending_jobs and len(pending_jobs) < _MAX_PENDING_JOBS_PER_NAMESPACE:
            pending_jobs[sender.job.name] = []
            task = asyncio.create_task(self._process_batches(sender.job))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        batch = pending_jobs.get(sender.job.name)
        if batch is None or len(batch) >= _MAX_BATCH_SIZE:
            message = f"too many reports are pending in namespace {sender.job.namespace}; retry later"
            raise ReportRejectedError(HTTPStatus.TOO_MANY_REQUESTS, message)
        pending = _PendingReport(sender.pod.uid, report, asyncio.Future())
        batch.append(pending)
        result = await pending.result
        if isinstance(result, ReportRejectedError):
            raise ReportRejectedError(result.status, str(result))
        return result

    def _parse_report(self, sender: ReportingPod, body: bytes) -> SupervisorStatus:
        self._cpu_limiter.acquire_token(sender.job.namespace)
        try:
            with self._charge_cpu_time(sender.job):
                report = parse_status(body)
        except ValueError as error:
            raise ReportRejectedError(HTTPStatus.BAD_REQUEST, f"the report is invalid: {error}") from None
        if report.pod != sender.pod.name:
            message = f"the report's field pod must be {sender.pod.name}, the pod to which the token is bound"
            raise ReportRejectedError(HTTPStatus.FORBIDDEN, message)
        return report

    @contextlib.contextmanager
    def _charge_cpu_time(self, job: JobKey) -> Iterator[None]:
        start_time = time.thread_time()
        try:
            yield
        finally:
            self._cpu_limiter.consume_tokens(job.namespace, 1000 * (time.thread_time() - start_time))

    async def _process_batches(self, job: JobKey) -> None:
        """Store the pending reports of `job`, one batch at a time, until none is left."""
        pending_jobs = self._pending[job.namespace]
        while pending_jobs[job.name]:
            await asyncio.sleep(self._batch_limiter.compute_delay(job))
            self._batch_limiter.consume_tokens(job)
            async with self._semaphore:
                batch = pending_jobs[job.name]
                pending_jobs[job.name] = []
                await self._process_batch(job, batch)
        del pending_jobs[job.name]
        if not pending_jobs:
            del self._pending[job.namespace]

    async def _process_batch(self, job: JobKey, batch: Sequence[_PendingReport]) -> None:
        """Store `batch`, and set the result of each of its reports even after an error."""
        log_fields = build_log_fields(namespace=job.namespace, job=job.name)
        try:
            if len(batch) == 1 and await self._try_store_progress(job, batch[0]):
                return
            for _ in range(_MAX_WRITE_ATTEMPTS):
                if await self._try_store_batch(job, batch):
                    break
        except ApiError as error:
            if not error.is_namespace_terminating:
                logger.warning(f"cannot store the status of job {job.name}: {error}", extra=log_fields)
        except Exception as error:  # An exception in one batch must not block the job's later reports.
            # Omit the exception's message, which may contain a value from a pod.
            stack = "".join(traceback.format_tb(error.__traceback__))
            logger.error(f"cannot store a report: {type(error).__name__} at\n{stack}", extra=log_fields)
        _set_results(batch, ReportRejectedError(HTTPStatus.SERVICE_UNAVAILABLE, "cannot store the report; retry later"))

    async def _try_store_progress(self, job: JobKey, pending: _PendingReport) -> bool:
        """Store `pending` with one write and no read, if it changes only the cached status's progress.

        The sender's membership was checked when the same supervisor's earlier report was stored. Return False if the
        report needs `_try_store_batch`, which includes the case of a stale cache.
        """
        if (cached := self._status_cache.get_encoded_status(job)) is None:
            return False
        with self._charge_cpu_time(job):
            stored = parse_status(cached.text)
            if (stored.pod, stored.instance) != (pending.report.pod, pending.report.instance):
                return False
            merged = merge_status(stored, pending.report)
            if merged == stored or remove_progress(merged) != remove_progress(stored):
                return False
            encoded = encode_status(merged)
        kind, name = build_status_key(job.name)
        patch = {"metadata": {"resourceVersion": cached.resource_version}, "data": {SUPERVISOR_KEY: encoded.decode()}}
        try:
            await self._cluster.patch(kind.build_path(job.namespace, name), patch)
        except ApiError as error:
            if error.is_retryable:
                raise
            return False
        _set_results([pending], encoded)
        return True

    async def _try_store_batch(self, job: JobKey, batch: Sequence[_PendingReport]) -> bool:
        """Read the job, merge `batch` and write the result if it differs. Return False after a write conflict."""
        reader = NamespaceReader(self._cluster, job.namespace)
        snapshot = await build_snapshot(reader, job.namespace, job.name, list(self._pod_cache.get_pods(job)))
        status = compute_status(snapshot)
        member_uids = {pod.uid for pod in status.membership.pods}
        _set_results(
            [pending for pending in batch if pending.pod_uid not in member_uids],
            ReportRejectedError(HTTPStatus.FORBIDDEN, f"the pod is not a member of the current run of job {job.name}"),
        )
        merged = snapshot.supervisor_status
        for pending in batch:
            if pending.pod_uid in member_uids:
                with self._charge_cpu_time(job):
                    merged = merge_status(merged, pending.report)
                await asyncio.sleep(0)  # let reconciliations run between merges
        if merged is None:
            return True
        encoded = encode_status(merged)
        if merged == snapshot.supervisor_status:
            _set_results(batch, encoded)
            return True
        try:
            await self._write_status(job, status, encoded)
        except ApiError as error:
            if error.status in (CONFLICT, NOT_FOUND):
                return False
            raise
        except ReportRejectedError as rejection:
            _set_results(batch, rejection)
            return True
        _set_results(batch, encoded)
        for deduplication_key, warning in build_warnings(status, merged):
            if not self._event_limiter.compute_delay(job):
                self._event_limiter.consume_tokens(job)
                await self._event_recorder.record_warning(job, warning, deduplication_key)
        return True

    async def _write_status(self, job: JobKey, status: JobStatus, encoded: bytes) -> None:
        """Write `encoded`. If only a user can fix a failure, record an Event and raise `ReportRejectedError`."""
        targets = tuple(member.reference for member in status.membership.members)
        action = next(store_status_value(status.snapshot, status, SUPERVISOR_KEY, msgspec.Raw(encoded)), None)
        if action is None:
            warning = RecordWarning("ConfigMapInTheWay", format_name_conflict(*status.snapshot.status_key), targets)
        else:
            write = cast(WriteAction, action)
            try:
                return await Writer(self._cluster, job).apply_action(write)
            except ApiError as error:
                if error.status != HTTPStatus.FORBIDDEN or error.is_namespace_terminating:
                    raise
                message = f"the API server denied the request to {describe_action(write)}: {error}"
                warning = RecordWarning("WriteDenied", message, targets)
        await self._event_recorder.record_warning(job, warning, SUPERVISOR_KEY)
        raise ReportRejectedError(HTTPStatus.CONFLICT, warning.message)


def _set_results(reports: Sequence[_PendingReport], result: bytes | ReportRejectedError) -> None:
    """Set `result` on those of `reports` that have none yet."""
    for pending in reports:
        if not pending.result.done():
            pending.result.set_result(result)
