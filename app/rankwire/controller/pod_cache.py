"""The cache of pod summaries that the pod watch maintains."""

import asyncio
import functools
from collections.abc import Callable, Collection

from rankwire.client.watch import WatchHandler
from rankwire.controller.job_key import JobKey
from rankwire.status.pods import LivePod, PodSummary, summarize_pod


class PodCache:
    """The summaries of every job's pods, including finished pods, indexed by job and by address."""

    def __init__(self, on_job_change: Callable[[JobKey], None], on_synced: Callable[[], None]) -> None:
        self.handler = WatchHandler(LivePod, self._apply_event, on_relist=self._clear, on_synced=self._mark_synced)
        self.synced = asyncio.Event()
        self._on_job_change = on_job_change
        self._on_synced = on_synced
        # Maps job, then pod uid, to the pod's summary.
        self._pods: dict[JobKey, dict[str, PodSummary]] = {}
        self._job_by_pod_uid: dict[str, JobKey] = {}
        # Maps namespace, then address, to the job of every live pod with that address (one entry per pod).
        self._claims: dict[str, dict[str, tuple[JobKey, ...]]] = {}

    @property
    def job_keys(self) -> Collection[JobKey]:
        return self._pods.keys()

    def get_pods(self, key: JobKey) -> Collection[PodSummary]:
        return self._pods.get(key, {}).values()

    def find_pod(self, uid: str) -> tuple[JobKey, PodSummary] | None:
        """Return the job and the summary of the pod with `uid`, or None if the cache has no such pod."""
        key = self._job_by_pod_uid.get(uid)
        return (key, self._pods[key][uid]) if key else None

    def find_jobs_on_nodes(self, nodes: Collection[str]) -> list[JobKey]:
        """Return the key of every job that has a supervised pod on one of `nodes`."""
        return [
            key
            for key, pods in self._pods.items()
            if any(pod.is_supervised and pod.node in nodes for pod in pods.values())
        ]

    def find_taken_addresses(self, key: JobKey) -> dict[str, str]:
        """Map every address of the job `key` that an older job also claims to the name of the oldest such job."""

        @functools.cache
        def get_priority(job: JobKey) -> tuple[str, JobKey]:
            return min(pod.created for pod in self.get_pods(job) if pod.is_live), job

        claims = self._claims.get(key.namespace, {})
        taken_addresses = {}
        for pod in self.get_pods(key):
            claimants = claims.get(pod.address, ())
            if any(job != key for job in claimants) and (oldest_job := min(claimants, key=get_priority)) != key:
                taken_addresses[pod.address] = oldest_job.name
        return taken_addresses

    def _clear(self) -> None:
        self.synced.clear()
        self._pods = {}
        self._job_by_pod_uid = {}
        self._claims = {}

    def _mark_synced(self) -> None:
        self.synced.set()
        self._on_synced()

    def _apply_event(self, event_type: str, pod: LivePod) -> None:
        uid = pod.metadata.uid
        affected_jobs: set[JobKey] = set()
        old_summary = None
        if old_key := self._job_by_pod_uid.pop(uid, None):
            old_summary = self._pods[old_key].pop(uid)
            affected_jobs.update((old_key, *self._update_claim(old_key, old_summary, is_added=False)))
        new_summary = None if event_type == "DELETED" else summarize_pod(pod)
        if new_summary:
            new_key = JobKey(pod.metadata.namespace, new_summary.job)
            if old_key and old_key == new_key:
                new_key = old_key  # Reuse the stored tuple to save memory.
            self._pods.setdefault(new_key, {})[uid] = new_summary
            self._job_by_pod_uid[uid] = new_key
            affected_jobs.update((new_key, *self._update_claim(new_key, new_summary, is_added=True)))
        if old_key and not self._pods[old_key]:
            del self._pods[old_key]
        if event_type != "LISTED" and old_summary != new_summary:
            for key in affected_jobs:
                self._on_job_change(key)

    def _update_claim(self, key: JobKey, pod: PodSummary, *, is_added: bool) -> Collection[JobKey]:
        """Add or remove the claim of the job `key` on `pod.address`, and return the resulting claimants."""
        if not pod.address or not pod.is_live or pod.is_excluded:
            return ()
        claims = self._claims.setdefault(key.namespace, {})
        claimants = list(claims.pop(pod.address, ()))
        if is_added:
            claimants.append(key)
        else:
            claimants.remove(key)
        if claimants:
            claims[pod.address] = tuple(claimants)
        elif not claims:
            del self._claims[key.namespace]
        return claimants
