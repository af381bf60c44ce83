"""`rankwire wait`."""

import contextlib
import math
import re
import time
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from typing import Annotated
lazy import asyncio

import typer

from rankwire.cli.cluster import ContextOption, JobArgument, KubeconfigOption, NamespaceOption, run_with_cluster
from rankwire.cli.terminal import (
    EXIT_PROBLEM,
    EXIT_TIMEOUT,
    Format,
    FormatOption,
    exit_with_error,
    print_diagnostic,
    print_json,
)
lazy from rankwire.cli.report import print_problems, print_state
lazy from rankwire.client.api import Cluster
lazy from rankwire.reporting.fetch import fetch_report
lazy from rankwire.reporting.finished_workloads import FinishedWorkloads
lazy from rankwire.reporting.lookup import JobNotFoundError
lazy from rankwire.reporting.model import JobReport
lazy from rankwire.reporting.polling import Poller

_SECONDS_PER_UNIT = frozendict(ms=0.001, s=1.0, m=60.0, h=3600.0, d=86400.0)
_DURATION_TERM_PATTERN = r"(\d+(?:\.\d+)?) ?(ms|[smhd]|$) ?"
_MAX_POLL_INTERVAL_SECONDS = 10
# A watch may deliver a workload's final state after a poll has seen its deletion.
_WATCH_DELAY_SECONDS = 1
# The polls allowed for a failed job's remaining pods to exit, because the pod that failed first may be among them.
_MAX_POLLS_AFTER_FAILURE = 5


class TargetState(StrEnum):
    """The values of `--for`."""

    SUCCEEDED = "succeeded"
    RUNNING = "running"


def parse_duration(text: str) -> float:
    """Convert `text`, a duration such as `90`, `30s` or `1h30m`, to seconds."""
    normalized = text.strip().lower()
    if not re.fullmatch(f"({_DURATION_TERM_PATTERN})+", normalized):
        raise typer.BadParameter(f"{text!r} is not a duration; use the units ms, s, m, h or d, as in 90s, 10m or 1h30m")
    terms = re.findall(_DURATION_TERM_PATTERN, normalized)
    return sum(float(number) * _SECONDS_PER_UNIT[unit or "s"] for number, unit in terms)


def wait(
    job: JobArgument,
    target_state: Annotated[
        TargetState,
        typer.Option("--for", case_sensitive=False, help="The state to wait for. Success also satisfies running."),
    ] = TargetState.SUCCEEDED,
    timeout: Annotated[
        float | None,
        typer.Option(
            parser=parse_duration, metavar="DURATION", help="Such as 90s or 1h30m; 0 polls once. By default, none."
        ),
    ] = None,
    namespace: NamespaceOption = None,
    output: FormatOption = Format.TABLE,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Wait until a job has finished, or is running.

    Exit with code 0 if the job has succeeded, 1 if it has failed, 2 if it cannot be found, and 3 on timeout.
    """

    async def poll_job(cluster: Cluster, resolved_namespace: str) -> JobReport:
        async with contextlib.aclosing(FinishedWorkloads(cluster)) as finished:
            return await _poll_job(
                cluster, resolved_namespace, finished, job_name=job, target_state=target_state, timeout_seconds=timeout
            )

    start_time = datetime.now(UTC)
    report = run_with_cluster(poll_job, namespace=namespace, kubeconfig=kubeconfig, context=context)
    # The API server's timestamps are truncated to seconds.
    if report.finished and report.finished < start_time.replace(microsecond=0):
        print_diagnostic(
            "note",
            f"job {report.job} had already {report.state} at {report.finished:%Y-%m-%dT%H:%M:%SZ}, before wait "
            "started; `kubectl apply` does not rerun a finished job, so delete the job first",
        )
    if output is Format.JSON:
        print_json(report)
    else:
        print_state(report)
        print_problems(report)
    if report.state == "failed":
        raise typer.Exit(EXIT_PROBLEM)
    if report.state not in (target_state, "succeeded"):
        exit_with_error(
            f"timed out after {timeout:g}s (--timeout) waiting for state {target_state}; "
            f"job {report.job} is {report.state}",
            EXIT_TIMEOUT,
        )


async def _poll_job(
    cluster: Cluster,
    namespace: str,
    finished_workloads: FinishedWorkloads,
    *,
    job_name: str,
    target_state: TargetState,
    timeout_seconds: float | None,
) -> JobReport:
    """Poll `job_name` until it reaches `target_state`, finishes or exceeds `timeout_seconds`, and return its report."""
    deadline = time.monotonic() + (math.inf if timeout_seconds is None else timeout_seconds)
    poller = Poller(_MAX_POLL_INTERVAL_SECONDS, partial(print_diagnostic, "warning"))
    final_states = (target_state, "succeeded", "failed")
    printed_causes = {"failed"}  # the final report prints this cause
    failed_poll_count = 0
    last_report: JobReport | None = None
    fetch = partial(fetch_report, cluster, namespace, finished_workloads=finished_workloads)

    async def fetch_current_report() -> JobReport:
        try:
            report = await fetch(job_name, include_logs=False)
        except JobNotFoundError:
            if last_report is None:
                raise
            await asyncio.sleep(_WATCH_DELAY_SECONDS)
            report = await fetch(job_name, include_logs=False)
        is_final = report.state in final_states or time.monotonic() >= deadline
        return await fetch(job_name) if is_final else report

    while True:
        is_last_poll = time.monotonic() >= deadline
        if report := await poller.poll_once(fetch_current_report):
            # Print only a problem that two consecutive polls report, because many are transient during startup.
            for problem in report.problems:
                if last_report and problem in last_report.problems and problem.cause not in printed_causes:
                    printed_causes.add(problem.cause)
                    print_diagnostic(problem.cause, problem.message)
            last_report = report
            if report.pods:
                job_name = report.job  # pin the name, so that a CronJob's next run is not awaited instead
            if report.state == "failed":
                failed_poll_count += 1
                if failed_poll_count >= _MAX_POLLS_AFTER_FAILURE or not _can_first_failure_change(report):
                    return report
            elif report.state in final_states:
                return report
        if is_last_poll and last_report:
            return last_report
        await asyncio.sleep(min(poller.interval, max(deadline - time.monotonic(), 0)))


def _can_first_failure_change(report: JobReport) -> bool:
    is_uncertain = report.first_failure is not None and bool(report.first_failure.uncertainty)
    return is_uncertain and any(pod.state in ("Running", "Terminating") for pod in report.pods)
