"""Finds a job's first failure. Peers fail within the same second, so their logs determine the order."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from msgspec.structs import asdict

from rankwire.refusal import format_names
from rankwire.reporting.exits import FailedExit, find_failed_exits, find_failure_candidates
from rankwire.reporting.job_view import JobView, parse_timestamp
from rankwire.reporting.log_analysis import MAX_EXIT_DELAY_SECONDS, LogAnalysis
from rankwire.reporting.model import FailureRow, FirstFailure
from rankwire.status.topology import Replica
from rankwire.supervisor.notices import Failure, FailureReason

_EMPTY_ANALYSIS = LogAnalysis(error_time=0.0, is_peer_error=False, last_lines=[])


def find_first_failure(
    job: JobView, supervisor_failure: Failure | None, analyses: Mapping[str, LogAnalysis]
) -> FirstFailure | None:
    """Return the first failure of the latest incident of `job`, or None if no record of a failure remains.

    `supervisor_failure` takes precedence over pod statuses. `analyses` is keyed by pod name.
    """
    if supervisor_failure:
        return _convert_supervisor_failure(job, supervisor_failure, analyses)
    candidates = find_failure_candidates(job)
    if not candidates:
        return None

    def get_sort_key(failure: FailedExit) -> tuple[bool, bool, bool, float]:
        analysis = analyses.get(failure.pod.name, _EMPTY_ANALYSIS)
        # Kubernetes truncates `end_time` to whole seconds, so without a logged error use the end of that second.
        time = analysis.error_time or failure.end_time + 1
        return not failure.reason, _is_caused_by_peer(failure, analysis), failure.pod.name not in analyses, time

    first = min(candidates, key=get_sort_key)
    analysis = analyses.get(first.pod.name, _EMPTY_ANALYSIS)
    failure_time = analysis.error_time or first.end_time
    uncertainty = ""
    if _is_caused_by_peer(first, analysis):
        deleted_replicas = _find_deleted_replicas(job, failure_time)
        if len(deleted_replicas) == 1:
            return _build_deleted_pod_failure(job, deleted_replicas[0], failure_time)
        uncertainty = f"the log of {first.pod.name} reports only the loss of a peer"
        if deleted_replicas:
            titles = format_names(map(job.format_replica, deleted_replicas))
            uncertainty += f"; the cause may be a deleted pod of {titles}"
    elif not first.reason and not analysis.error_time:
        uncertainty = _describe_concurrent_failures(first, candidates, analyses)
    return FirstFailure(
        pod=first.pod.name,
        rank=first.pod.rank,
        time=_convert_to_datetime(failure_time),
        description=first.description,
        exit_code=first.exit_code,
        reason=first.reason,
        container=first.container_name,
        log_lines=analysis.last_lines,
        uncertainty=uncertainty,
    )


def build_failure_row(job: JobView, failure: Failure) -> FailureRow:
    """Convert the supervisor's `failure` to an entry of the report's list of failures."""
    return FailureRow(
        **asdict(_convert_supervisor_failure(job, failure, {})),
        attempt=failure.attempt,
        cause=failure.reason.name.lower(),
        is_counted=failure.is_counted,
    )


def _is_caused_by_peer(failure: FailedExit, analysis: LogAnalysis) -> bool:
    return analysis.is_peer_error and not failure.reason


def _describe_concurrent_failures(
    first: FailedExit, candidates: Sequence[FailedExit], analyses: Mapping[str, LogAnalysis]
) -> str:
    """Name the `candidates` that may have failed before `first`. Return "" if there are none."""
    titles = [
        failure.pod.title
        for failure in candidates
        if failure is not first
        and failure.end_time <= first.end_time + 1
        and not analyses.get(failure.pod.name, _EMPTY_ANALYSIS).is_peer_error
    ]
    return f"{format_names(titles)} failed within a second, and no log determines the order" if titles else ""


def _find_deleted_replicas(job: JobView, time: float) -> list[Replica]:
    """Return the replicas of `job` that have no stored pod created before `time`."""
    return [
        replica
        for replica in job.topology.replicas
        if not any(parse_timestamp(pod.summary.created) < time for pod in job.pods_by_replica.get(replica.key, ()))
    ]


def _build_deleted_pod_failure(job: JobView, replica: Replica, time: float) -> FirstFailure:
    return FirstFailure(
        pod="",
        rank=job.topology.get_rank(replica.task, replica.index),
        time=_convert_to_datetime(time),
        description="was lost",
        uncertainty=f"the pod of {job.format_replica(replica)} from that time has been deleted, "
        "and the other pods' logs report only the loss of a peer",
    )


def _convert_supervisor_failure(job: JobView, failure: Failure, analyses: Mapping[str, LogAnalysis]) -> FirstFailure:
    pod = next((pod for pod in job.pods if pod.name == failure.pod), None)
    has_exit_code = failure.reason in (FailureReason.EXITED, FailureReason.KILLED)
    description = f"{failure.reason.value} {failure.code_or_signal}" if has_exit_code else failure.reason.value
    first_failure = FirstFailure(
        pod=failure.pod,
        rank=failure.rank if failure.pod and not job.topology.is_elastic else None,
        time=_convert_to_datetime(failure.time),
        description=f"{description} ({failure.message})" if failure.message else description,
        exit_code=failure.exit_code if has_exit_code else None,
        log_lines=list(failure.log_lines) or analyses.get(failure.pod, _EMPTY_ANALYSIS).last_lines,
    )
    if pod is None:
        return first_failure
    first_failure.rank = pod.rank
    first_failure.container = pod.main_container.name
    # The supervisor cannot report the termination of its own container, so a Kubernetes reason takes precedence.
    for failed_exit in find_failed_exits(pod):
        if failed_exit.reason and abs(failed_exit.end_time - failure.time) < MAX_EXIT_DELAY_SECONDS:
            first_failure.description = failed_exit.description
            first_failure.exit_code = failed_exit.exit_code
            first_failure.reason = failed_exit.reason
    return first_failure


def _convert_to_datetime(time: float) -> datetime:
    return datetime.fromtimestamp(round(time, 3), UTC)
