"""Prints job reports and summaries as text."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from rankwire.cli.terminal import print_heading, print_line, print_table
from rankwire.reporting.model import FirstFailure, JobReport, JobSummary, PodRow, ProgressSummary, Restarts

_MAX_TABLE_ROWS = 24
_SECONDS_PER_UNIT = frozendict(d=86400, h=3600, m=60)
_TITLE_BY_ACTIVITY = frozendict(training="training", waiting="waiting for pods", starting="starting", stalled="stalled")


def print_report(report: JobReport) -> None:
    """Print the state, progress, groups, pods and problems of `report`, in that order."""
    print_state(report)
    if report.progress:
        _print_progress(report.progress)
    _print_history(report)
    if report.groups:
        print_line()
        _print_groups(report)
    if report.pods:
        print_line()
        _print_pods(report.pods)
    print_problems(report)


def print_state(report: JobReport) -> None:
    """Print the state, the first failure and the restart count of `report`."""
    print_heading(f"Job {report.job} in namespace {report.namespace}: {report.state}")
    if report.reason and report.state != "failed":  # `print_problems` prints the reason of a failure
        print_line(f"  {report.reason}")
    if report.first_failure:
        _print_failure(report.first_failure)
    restarts = report.restarts
    if restarts.count or restarts.next_at or restarts.total_count or restarts.workload_count:
        text = f"Restarts: {_format_restart_count(restarts, separator=' of ')}"
        if (restarts.total_count or 0) > (restarts.count or 0):
            text += f"; {restarts.total_count} in total, including those that do not count"
        if restarts.next_at:
            text += f"; the next is due in {_format_duration(restarts.next_at - datetime.now(UTC))}"
        print_line()
        print_line(text)


def print_problems(report: JobReport) -> None:
    """Print `report.problems` and `report.notes` under headings. Omit the heading of an empty list."""
    if report.problems:
        print_line()
        print_heading("Problems")
    for problem in report.problems:
        print_line(f"  {problem.cause}: {problem.message}")
    if report.notes:
        print_line()
        print_heading("Notes")
    for note in report.notes:
        print_line(f"  {note}")


def print_summaries(summaries: Sequence[JobSummary], *, include_namespace: bool = False, indent: str = "  ") -> None:
    """Print a table with one row for each of `summaries`."""
    now = datetime.now(UTC)
    first_column = 0 if include_namespace else 1
    header = ("NAMESPACE", "JOB", "PLUGINS", "STATE", "READY", "RESTARTS", "STEPS", "TIME/STEP", "GOODPUT", "AGE")
    rows = (
        (
            summary.namespace,
            summary.job,
            ",".join(summary.plugins),
            summary.state,
            f"{summary.ready_pod_count}/{summary.pod_count}",
            _format_restart_count(summary.restarts, separator="/"),
            *_format_progress_cells(summary.progress),
            summary.created and _format_duration(now - summary.created),
        )
        for summary in summaries
    )
    print_table(header[first_column:], (row[first_column:] for row in rows), indent)


def _format_progress_cells(progress: ProgressSummary | None) -> tuple[str, str, str]:
    """Format the step count, the time per step and the goodput. An unknown value is empty."""
    if progress is None:
        return "", "", ""
    step_time = _format_step_time(progress.step_seconds) if progress.step_seconds else ""
    return str(progress.step_count), step_time, "" if progress.goodput is None else f"{progress.goodput:.0%}"


def _print_progress(progress: ProgressSummary) -> None:
    _, step_time, goodput = _format_progress_cells(progress)
    print_line()
    print_line(f"Steps: {progress.step_count:,}" + (f", at {step_time} per step" if step_time else ""))
    if goodput:
        durations = (
            f"{title} {_format_elapsed_time(progress.seconds_by_activity[activity])}"
            for activity, title in _TITLE_BY_ACTIVITY.items()
        )
        print_line(f"Goodput: {goodput} ({', '.join(durations)})")


def _print_history(report: JobReport) -> None:
    """Print the failures and the replacements of `report`, oldest first."""
    now = datetime.now(UTC)
    if report.failures:
        print_line()
        print_heading("Latest failures")
        failure_rows = [
            (
                _format_duration(now - row.time),
                row.attempt,
                row.pod,
                row.rank,
                "yes" if row.is_counted else "no",
                row.description,
            )
            for row in report.failures
        ]
        print_table(("AGE", "ATTEMPT", "POD", "RANK", "COUNTED", "CAUSE"), failure_rows)
    if report.replacements:
        print_line()
        print_heading("Replaced pods")
        replacement_rows = [
            (_format_duration(now - row.time), row.pod, row.node, row.reason)
            for row in report.replacements[-_MAX_TABLE_ROWS:]
        ]
        print_table(("AGE", "POD", "NODE", "REASON"), replacement_rows)
        _print_omitted_count(len(report.replacements), "replacements")


def _print_failure(failure: FirstFailure) -> None:
    age = _format_duration(datetime.now(UTC) - failure.time)
    print_line()
    print_heading(
        f"First failure: {_format_failure_subject(failure)}{failure.description} "
        f"at {failure.time:%Y-%m-%dT%H:%M:%SZ}, {age} ago"
    )
    if failure.uncertainty:
        print_line(f"  This is not certain: {failure.uncertainty}.")
    for text in failure.log_lines:
        print_line(f"  | {text.expandtabs()}")


def _format_failure_subject(failure: FirstFailure) -> str:
    """Format the rank and pod of `failure` with a trailing space, or return "" if both are unknown."""
    if failure.rank is None:
        return f"pod {failure.pod} " if failure.pod else ""
    return f"rank {failure.rank} (pod {failure.pod}) " if failure.pod else f"rank {failure.rank} "


def _print_groups(report: JobReport) -> None:
    print_summaries(sorted(report.groups, key=lambda group: group.state != report.state)[:_MAX_TABLE_ROWS])
    _print_omitted_count(len(report.groups), "groups")


def _print_pods(pods: Sequence[PodRow]) -> None:
    state_counts = Counter(pod.state for pod in pods)
    print_heading("Pods: " + ", ".join(f"{count:,} {state}" for state, count in state_counts.most_common()))
    # If the table is truncated, keep the pods in the least common states, which are the most informative.
    if len(pods) > _MAX_TABLE_ROWS:
        pods = sorted(pods, key=lambda pod: state_counts[pod.state])
    rows = [
        (pod.name, pod.task, pod.index, pod.rank, pod.address, pod.state, pod.node) for pod in pods[:_MAX_TABLE_ROWS]
    ]
    print_table(("POD", "TASK", "INDEX", "RANK", "ADDRESS", "STATE", "NODE"), rows)
    _print_omitted_count(len(pods), "pods")


def _print_omitted_count(row_count: int, plural_noun: str) -> None:
    if row_count > _MAX_TABLE_ROWS:
        print_line(f"  ({row_count - _MAX_TABLE_ROWS:,} more {plural_noun} are not shown; use -o json to list all)")


def _format_restart_count(restarts: Restarts, *, separator: str) -> str:
    """Format the count and, after `separator`, the limit. Append the workload's own restarts if there are any."""

    def format_count(count: int | None, limit: int | None) -> str:
        return ("?" if count is None else str(count)) + ("" if limit is None else f"{separator}{limit}")

    text = format_count(restarts.count, restarts.limit)
    if restarts.workload_count:
        text += f" (workload: {format_count(restarts.workload_count, restarts.workload_limit)})"
    return text


def _format_step_time(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g}ms" if seconds < 0.1 else f"{1000 * seconds:.0f}ms"
    return f"{seconds:.3g}s" if seconds < 100 else f"{seconds:.0f}s"


def _format_elapsed_time(seconds: float) -> str:
    """Format `seconds` in its two largest units, such as `1h5m`, so that the parts of a total add up."""
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes}m"
    return f"{minutes}m{whole_seconds}s" if minutes else f"{whole_seconds}s"


def _format_duration(duration: timedelta) -> str:
    """Format `duration` in the largest unit that gives a value of at least 2, as kubectl formats ages."""
    seconds = max(round(duration.total_seconds()), 0)
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds >= 2 * unit_seconds:
            return f"{seconds // unit_seconds}{unit}"
    return f"{seconds}s"
