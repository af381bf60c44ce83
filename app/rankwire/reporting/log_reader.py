"""Reads the few pod logs that a report needs."""

import asyncio
import contextlib
import itertools
from collections.abc import Iterator

from rankwire.client.api import FORBIDDEN, ApiError
from rankwire.logs.read import LogSource, parse_line_time, read_lines
from rankwire.reporting.exits import FailedExit, find_failed_exits, find_failure_candidates
from rankwire.reporting.inventory import Inventory
from rankwire.reporting.job_view import JobView, PodView
from rankwire.reporting.log_analysis import MAX_EXIT_DELAY_SECONDS, LogAnalysis, analyze_failure_log
from rankwire.supervisor.notices import Failure

_MAX_CONCURRENT_LOG_READS = 32
# Enough for a launcher's report on a pod of eight workers, each with a traceback.
_ANALYZED_LINE_COUNT = 400
_SIGKILL_EXIT_CODE = 137


class LogReader:
    """Reads pod logs in the namespace of an `Inventory`, and skips any log that cannot be read."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._cluster = inventory.cluster

    async def analyze_failure_logs(self, job: JobView, supervisor_failure: Failure | None) -> dict[str, LogAnalysis]:
        """Analyze the logs of the failure candidates of `job`, or of the container that `supervisor_failure` ended.

        The candidates are read in batches, until a log has an error that is not the loss of a peer.
        """
        analyses: dict[str, LogAnalysis] = {}

        async def add_analysis(candidate: FailedExit) -> None:
            with self._suppress_api_errors():
                analyses[candidate.pod.name] = await self._analyze_container_log(candidate)

        exits = _find_unlogged_exits(job, supervisor_failure) if supervisor_failure else find_failure_candidates(job)
        candidates = [failure for failure in exits if failure.container_name and not failure.pod.is_node_unreachable]
        for batch in itertools.batched(candidates, _MAX_CONCURRENT_LOG_READS, strict=False):
            await asyncio.gather(*map(add_analysis, batch))
            results = [analyses[candidate.pod.name] for candidate in batch if candidate.pod.name in analyses]
            if batch[0].reason or not results or not all(analysis.is_peer_error for analysis in results):
                break
        return analyses

    async def _analyze_container_log(self, failure: FailedExit) -> LogAnalysis:
        source = self._build_source(failure.pod, failure.container_name, is_previous=failure.is_previous)
        batches = read_lines(self._cluster, source, {"tailLines": str(_ANALYZED_LINE_COUNT)})
        # For a log that was removed, the kubelet responds with an error text that has no timestamp.
        lines = [line async for batch in batches for line in batch if parse_line_time(line)]
        return analyze_failure_log(lines, failure.end_time, was_killed=failure.exit_code == _SIGKILL_EXIT_CODE)

    @contextlib.contextmanager
    def _suppress_api_errors(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status == FORBIDDEN:
                self._inventory.unreadable_resources.add("pods/log")

    def _build_source(self, pod: PodView, container_name: str, *, is_previous: bool = False) -> LogSource:
        return LogSource(
            namespace=self._inventory.namespace,
            pod_name=pod.name,
            container_name=container_name,
            is_previous=is_previous,
            node=pod.summary.node,
        )


def _find_unlogged_exits(job: JobView, failure: Failure) -> list[FailedExit]:
    """Return the container exit that coincides with `failure`, unless the supervisor has recorded the log lines."""
    if failure.log_lines:
        return []
    exits = (*find_failed_exits(pod) for pod in job.pods if pod.name == failure.pod)
    return [
        failed_exit
        for failed_exit in exits
        if failed_exit.start_time <= failure.time and abs(failed_exit.end_time - failure.time) < MAX_EXIT_DELAY_SECONDS
    ][:1]
