"""The problems and notes that follow from the supervisors' stored status, and from unreachable nodes."""

from collections.abc import Iterator

from rankwire.refusal import format_names
from rankwire.reporting.job_view import JobView, parse_timestamp
from rankwire.reporting.model import Problem
from rankwire.supervisor.status import Role

# The time that a started supervisor has to send its first report, before the stored status counts as outdated.
_REPORT_TIMEOUT_SECONDS = 30
_REPORT_HINT = (
    "check that `rankwire controller` is running, and that no NetworkPolicy blocks the pods' egress to its report port"
)


def find_lost_pods(job: JobView) -> Iterator[Problem]:
    """Yield problems for the pods of `job` that are on an unreachable node, lost by their peers or awaited by them."""
    if not _is_reported_running(job):
        yield from (Problem("node", message) for message in _describe_unreachable_nodes(job))
    stored = job.snapshot.supervisor_status
    if stored is None or job.status.state.name == "suspended":
        return
    lost_names = {lost.pod for lost in stored.lost_pods}
    lost_addresses = {lost.hostname for lost in stored.lost_pods if not lost.pod}
    lost_pods = [
        pod
        for pod in job.pods
        if not pod.summary.is_finished and (pod.name in lost_names or pod.summary.address in lost_addresses)
    ]
    if lost_pods:
        titles = format_names(f"{pod.title} on node {pod.summary.node or '(none)'}" for pod in lost_pods)
        yield Problem("lost", f"the other pods have lost contact with {titles}; check the node and the network")
    elif stored.waiting_for:
        omitted_count = stored.waiting_count - len(stored.waiting_for)
        suffix = f" ({stored.waiting_count:,} pods in total)" if omitted_count > 0 else ""
        yield Problem("waiting", f"the next attempt waits for {format_names(stored.waiting_for)}{suffix}")


def list_notes(job: JobView) -> Iterator[str]:
    """Yield the conditions that do not block `job`, but limit what a report on it can show."""
    if _is_reported_running(job) and not job.status.outcome:
        for message in _describe_unreachable_nodes(job):
            yield f"{message}; the supervisors report no lost pod, so probably only the kubelet has stopped"
    started_pods = [pod for pod in job.pods if pod.summary.has_started]
    if not job.topology.is_supervised or not started_pods:
        return
    stored = job.snapshot.supervisor_status
    if job.status.outcome:
        if job.status.supervisor is None:
            yield "no report from the supervisors is stored, so the restart count and earlier failures are unknown"
    elif stored is None or stored.role is Role.MEMBER:
        unknown = "restarts in place, their causes and whether the command is running are unknown"
        if job.snapshot.status_key not in job.snapshot.objects:
            yield f"reading the supervisors' status is forbidden, so {unknown}"
        elif any(pod.summary.is_supervised for pod in job.pods):
            yield f"no report from the supervisors has arrived, so {unknown}; if this persists, {_REPORT_HINT}"
        else:
            yield f"the job's supervisors are from release 0.2.0 and send no reports, so {unknown}"
    elif stored.role is Role.LEADER and job.topology.has_required_pods:
        latest_start_time = max(pod.start_time or parse_timestamp(pod.summary.created) for pod in started_pods)
        has_reporter = any(pod.name == stored.pod and not pod.summary.is_finished for pod in job.pods)
        if not has_reporter and job.snapshot_time > latest_start_time + _REPORT_TIMEOUT_SECONDS:
            yield (
                f"the latest report is from the pod {stored.pod}, which no longer runs, so the state and the restart "
                f"count may be outdated; {_REPORT_HINT}"
            )


def _is_reported_running(job: JobView) -> bool:
    supervisor = job.status.supervisor
    return supervisor is not None and supervisor.is_running


def _describe_unreachable_nodes(job: JobView) -> Iterator[str]:
    pod_titles_by_node: dict[str, list[str]] = {}
    for pod in job.pods:
        if pod.is_node_unreachable:
            pod_titles_by_node.setdefault(pod.summary.node, []).append(pod.title)
    for node, titles in pod_titles_by_node.items():
        yield f"node {node} is not ready, so the status and log of {format_names(titles)} are unavailable"
