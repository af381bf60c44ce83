"""The reconciliation of one job: build a snapshot, compute the status, evaluate the policies, apply the actions."""

import asyncio
import copy
import itertools
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from rankwire.client.api import CONFLICT, NOT_FOUND, ApiError, Cluster
from rankwire.client.reader import NamespaceReader
from rankwire.controller.actions import (
    Action,
    CreateObject,
    LabelPod,
    RecordWarning,
    ReplacePods,
    RequeueAfter,
    TerminateWorkload,
    UpdateObject,
    WriteAction,
)
from rankwire.controller.dependencies import Dependency, ObjectDependency
from rankwire.controller.events import EventRecorder
from rankwire.controller.job_key import JobKey
from rankwire.controller.pod_replacer import PodReplacer
from rankwire.controller.policies.registry import compute_actions
from rankwire.controller.writer import SecretNameConflictError, Writer, describe_action
from rankwire.kube import kinds
from rankwire.kube.pod import OwnerReference
from rankwire.log import build_log_fields
from rankwire.status.compute import JobStatus, compute_status
from rankwire.status.conflicts import format_name_conflict
from rankwire.status.pods import PodSummary
from rankwire.status.snapshot import JobSnapshot, ObjectKey, build_status_key
from rankwire.status.snapshot_builder import build_snapshot

logger = logging.getLogger(__name__)

# `blocked` requires a fix by the user, and `retry` is a transient failure. These are also metric label values.
type ReconcileResult = Literal["done", "blocked", "retry", "error"]

_RESULTS_BY_PRECEDENCE: tuple[ReconcileResult, ...] = ("retry", "error", "blocked", "done")
_MAX_CONCURRENT_WRITES = 8
_MAX_LOGGED_ITEMS = 16
_DENIAL_STATUS_CODES = (400, 403, 422)
# The garbage collector deletes the Secret of a previous run asynchronously, so a name conflict may be transient.
_SECRET_CONFLICT_GRACE_SECONDS = 5


@dataclass(frozen=True)
class ReconcilePlan:
    """The actions of one reconciliation, and the conditions that trigger the next."""

    actions: Sequence[Action]
    # The job's member workloads, which receive the Event if a write fails.
    event_targets: tuple[OwnerReference, ...]
    dependencies: tuple[Dependency, ...]

    @property
    def requeue_delay(self) -> timedelta | None:
        """The shortest delay of the `RequeueAfter` actions, or None if there are none."""
        return min((action.delay for action in self.actions if isinstance(action, RequeueAfter)), default=None)


class JobReconciler:
    """The reconciler of one job. Its only state is what a snapshot cannot contain."""

    __slots__ = ("_cluster", "_event_recorder", "_key", "_pod_replacer", "_secret_conflict_start_time")

    def __init__(self, cluster: Cluster, event_recorder: EventRecorder, pod_replacer: PodReplacer, key: JobKey) -> None:
        self._cluster = cluster
        self._event_recorder = event_recorder
        self._pod_replacer = pod_replacer
        self._key = key
        self._secret_conflict_start_time: float | None = None

    async def build_plan(
        self,
        *,
        pods: Sequence[PodSummary],
        object_keys: Iterable[ObjectKey],
        taken_addresses: Mapping[str, str],
        stale_nodes: frozenset[str] = frozenset(),
    ) -> ReconcilePlan:
        """Read the workloads of `pods` and the job's objects, including `object_keys`, and evaluate the policies."""
        snapshot = await build_snapshot(
            NamespaceReader(self._cluster, self._key.namespace),
            namespace=self._key.namespace,
            name=self._key.name,
            pods=pods,
            objects=object_keys,
        )
        snapshot = copy.replace(snapshot, taken_addresses=taken_addresses, stale_nodes=stale_nodes)
        status = compute_status(snapshot)
        actions = compute_actions(snapshot, status)
        if logger.isEnabledFor(logging.DEBUG):
            log_fields = build_log_fields(
                namespace=self._key.namespace,
                job=self._key.name,
                members=[member.title for member in status.membership.members[:_MAX_LOGGED_ITEMS]],
                actions=[type(action).__name__ for action in actions[:_MAX_LOGGED_ITEMS]],
            )
            logger.debug("reconciling", extra=log_fields)
        event_targets = tuple(member.reference for member in status.membership.members)
        return ReconcilePlan(actions, event_targets, _find_dependencies(snapshot, status))

    async def apply_plan(self, plan: ReconcilePlan) -> ReconcileResult:
        """Apply the writes of `plan`, then record its warnings. A failed write does not prevent unrelated writes."""
        label_writes = [action for action in plan.actions if isinstance(action, LabelPod)]
        terminations = [action for action in plan.actions if isinstance(action, TerminateWorkload)]
        status_key = build_status_key(self._key.name)
        status_writes = [
            action
            for action in plan.actions
            if isinstance(action, CreateObject | UpdateObject) and action.key == status_key
        ]
        other_writes = [
            action
            for action in plan.actions
            if not isinstance(action, LabelPod | TerminateWorkload | RecordWarning | RequeueAfter)
            and action not in status_writes
        ]
        # Labels go first, so that a new Service never selects the pods of a previous run.
        results = await self._apply_writes(label_writes, plan.event_targets)
        status_results = await self._apply_writes(status_writes, plan.event_targets)
        results += status_results
        results += await self._apply_writes(other_writes, plan.event_targets)
        # A termination deletes the pods that it follows from, so it waits while its decision conflicts with a report.
        if "retry" not in status_results:
            results += await self._apply_writes(terminations, plan.event_targets)
        if "retry" not in results and "blocked" not in results:
            self._secret_conflict_start_time = None
        for action in plan.actions:
            if isinstance(action, RecordWarning):
                await self._event_recorder.record_warning(self._key, action)
                results.append("blocked")
        return min(results, key=_RESULTS_BY_PRECEDENCE.index, default="done")

    async def _apply_writes(
        self, actions: Iterable[WriteAction | ReplacePods], event_targets: tuple[OwnerReference, ...]
    ) -> list[ReconcileResult]:
        results: list[ReconcileResult] = []
        for batch in itertools.batched(actions, _MAX_CONCURRENT_WRITES, strict=False):
            results += await asyncio.gather(*(self._apply_write(action, event_targets) for action in batch))
        return results

    async def _apply_write(
        self, action: WriteAction | ReplacePods, event_targets: tuple[OwnerReference, ...]
    ) -> ReconcileResult:
        try:
            if isinstance(action, ReplacePods):
                return "done" if await self._pod_replacer.replace_pods(self._key, action) else "retry"
            await Writer(self._cluster, self._key).apply_action(action)
        except SecretNameConflictError as error:
            return await self._handle_secret_conflict(error.secret_name, event_targets)
        except ApiError as error:
            return await self._handle_api_error(error, action, event_targets)
        return "done"

    async def _handle_secret_conflict(
        self, secret_name: str, event_targets: tuple[OwnerReference, ...]
    ) -> ReconcileResult:
        if self._secret_conflict_start_time is None:
            self._secret_conflict_start_time = time.monotonic()
        if time.monotonic() - self._secret_conflict_start_time < _SECRET_CONFLICT_GRACE_SECONDS:
            return "retry"
        warning = RecordWarning("SecretInTheWay", format_name_conflict(kinds.SECRET, secret_name), event_targets)
        await self._event_recorder.record_warning(self._key, warning)
        return "blocked"

    async def _handle_api_error(
        self, error: ApiError, action: WriteAction | ReplacePods, event_targets: tuple[OwnerReference, ...]
    ) -> ReconcileResult:
        if error.status in (CONFLICT, NOT_FOUND) or error.is_namespace_terminating:
            return "retry"
        description = describe_action(action)
        if error.status not in _DENIAL_STATUS_CODES:
            log_fields = build_log_fields(namespace=self._key.namespace, job=self._key.name)
            logger.error(f"cannot {description}: {error}", extra=log_fields)
            return "error"
        message = (
            f"the API server denied the request to {description}; rankwire will retry, so change the quota, "
            f"admission policy or RBAC rule that caused this error: {error}"
        )
        # Denied label patches share one Event, regardless of the number of pods.
        deduplication_key = "labels" if isinstance(action, LabelPod) else description
        warning = RecordWarning("WriteDenied", message, event_targets)
        await self._event_recorder.record_warning(self._key, warning, deduplication_key)
        return "blocked"


def _find_dependencies(snapshot: JobSnapshot, status: JobStatus) -> tuple[Dependency, ...]:
    """Return the job's objects and, if the job has several workloads or a termination, the uids of its workloads."""
    dependencies: list[Dependency] = [
        ObjectDependency(snapshot.namespace, kind, name)
        for kind, name in (*status.desired_resources, snapshot.status_key)
    ]
    if len(snapshot.workloads) > 1 or snapshot.termination:
        dependencies += (workload.reference.uid for workload in snapshot.workloads if workload.workload)
    return tuple(dependencies)
