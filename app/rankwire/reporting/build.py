"""Builds summaries and reports from a job's status and evidence."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import get_args

from msgspec.structs import asdict

from rankwire.reporting.backoff import find_next_restart_time
from rankwire.reporting.evidence import Evidence
from rankwire.reporting.exits import find_failed_exits
from rankwire.reporting.failure import build_failure_row, find_first_failure
from rankwire.reporting.job_view import JobView, PodView
from rankwire.reporting.model import JobReport, JobSummary, PodRow, Problem, ReplacementRow, Restarts
from rankwire.reporting.pod_problems import find_container_error
from rankwire.reporting.problems import find_problems
from rankwire.reporting.progress import build_progress_summary, build_stall_summary, list_progress_notes
from rankwire.reporting.supervisor_failures import list_supervisor_failures
from rankwire.reporting.supervisor_problems import list_notes
from rankwire.status.state import StateName
from rankwire.supervisor.status import MAX_FAILURES


def build_summary(job: JobView) -> JobSummary:
    """Build the row of `job` in `rankwire list`."""
    status = job.status
    next_restart_time = find_next_restart_time(job) if status.state.name == "restarting" else None
    created = min((workload.created for workload in job.topology.workloads if workload.created), default="")
    stored = job.snapshot.supervisor_status
    return JobSummary(
        job=job.snapshot.name,
        namespace=job.snapshot.namespace,
        state=status.state.name,
        reason=status.state.reason,
        plugins=job.topology.plugin_names,
        ready_pod_count=job.topology.ready_pod_count,
        pod_count=job.topology.pod_count,
        restarts=Restarts(
            count=status.restarts.count,
            limit=status.restarts.limit,
            next_at=next_restart_time,
            total_count=stored.history.total_restart_count if stored and stored.history.lineage else None,
            workload_count=status.restarts.workload_count,
            workload_limit=status.restarts.workload_limit,
        ),
        created=datetime.fromisoformat(created) if created else None,
        progress=build_progress_summary(job),
    )


def build_report(job: JobView, evidence: Evidence, unreadable_resources: Iterable[str]) -> JobReport:
    """Build the report on `job`: its summary, with the first failure and the problems found in `evidence`."""
    outcome = job.status.outcome
    return JobReport(
        **asdict(build_summary(job)),
        finished=datetime.fromisoformat(outcome.finished_at) if outcome and outcome.finished_at else None,
        first_failure=find_first_failure(job, evidence.supervisor_failure, evidence.log_analyses),
        pods=[_build_pod_row(pod) for pod in job.pods],
        problems=find_problems(job, evidence),
        unreadable_resources=sorted(unreadable_resources),
        failures=[build_failure_row(job, failure) for failure in list_supervisor_failures(job)],
        replacements=[
            ReplacementRow(
                pod=entry.pod, node=entry.node, reason=entry.reason, time=entry.time, avoid_until=entry.avoid_until
            )
            for entry in job.snapshot.replacements
        ],
        stall=build_stall_summary(job),
        notes=[*list_notes(job), *list_progress_notes(job)],
    )


def _build_pod_row(pod: PodView) -> PodRow:
    return PodRow(
        name=pod.name,
        task=pod.summary.task,
        index=pod.summary.index,
        rank=pod.rank,
        address=pod.summary.address,
        state=_get_pod_state(pod),
        node=pod.summary.node,
        restart_count=pod.summary.restart_count,
    )


def _get_pod_state(pod: PodView) -> str:
    if pod.summary.is_deleting:
        return "Terminating"
    if pod.summary.phase == "Failed":
        return next((failure.reason for failure in find_failed_exits(pod) if failure.reason), "Failed")
    error = find_container_error(pod)
    return error.reason if error else pod.summary.phase


def combine_reports(name: str, groups: Sequence[JobReport]) -> JobReport:
    """Combine the reports on the `groups` of workload `name`. The combined state is the most severe group's."""
    if len(groups) == 1:
        return groups[0]
    state = min((group.state for group in groups), key=get_args(StateName).index)
    failures = (group.first_failure for group in groups if group.first_failure)
    restart_times = (group.restarts.next_at for group in groups if group.restarts.next_at)
    return JobReport(
        job=name,
        namespace=groups[0].namespace,
        state=state,
        reason=f"{sum(group.state == state for group in groups):,} of its {len(groups):,} groups",
        plugins=list(dict.fromkeys(*group.plugins for group in groups)),
        ready_pod_count=sum(group.ready_pod_count for group in groups),
        pod_count=sum(group.pod_count for group in groups),
        restarts=Restarts(
            count=sum(group.restarts.count or 0 for group in groups), next_at=min(restart_times, default=None)
        ),
        created=groups[0].created,
        first_failure=max(failures, key=lambda failure: failure.time, default=None),
        pods=[*group.pods for group in groups],
        problems=_merge_problems(groups),
        unreadable_resources=groups[-1].unreadable_resources,
        failures=sorted((*group.failures for group in groups), key=lambda row: row.time)[-MAX_FAILURES:],
        replacements=sorted((*group.replacements for group in groups), key=lambda row: row.time),
        notes=list(dict.fromkeys(*group.notes for group in groups)),
        groups=[
            JobSummary(**{field: getattr(group, field) for field in JobSummary.__struct_fields__}) for group in groups
        ],
    )


def _merge_problems(groups: Sequence[JobReport]) -> list[Problem]:
    """Deduplicate the problems of `groups`, and prefix a problem of a single group with that group's job name."""
    job_names_by_problem: dict[tuple[str, str], list[str]] = {}
    for group in groups:
        for problem in group.problems:
            job_names_by_problem.setdefault((problem.cause, problem.message), []).append(group.job)
    return [
        Problem(cause, f"{job_names[0]}: {message}" if len(job_names) == 1 else message)
        for (cause, message), job_names in job_names_by_problem.items()
    ]
