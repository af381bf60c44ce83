"""The progress, the stall and the related notes in the report on a job."""

from collections.abc import Iterator
from datetime import UTC, datetime

from rankwire.inprocess.settings import get_variable_name
from rankwire.reporting.job_view import JobView
from rankwire.reporting.model import BlockingRankRow, Problem, ProgressSummary, StallSummary
from rankwire.status.progress import extend_progress, find_current_stall, get_goodput, get_seconds_by_activity
from rankwire.status.snapshot import ResolvedPod
from rankwire.status.stalls import describe_stall
from rankwire.supervisor.progress import Activity, Stall
from rankwire.supervisor.status import PROGRESS_INTERVAL_SECONDS, Role

_PLUGIN_NAME = "pytorch"
# The time that an attempt has to import torch and to send its first sample.
_FIRST_SAMPLE_TIMEOUT_SECONDS = 120
_MAX_AGE_SECONDS = 5 * PROGRESS_INTERVAL_SECONDS


def build_progress_summary(job: JobView) -> ProgressSummary | None:
    """Summarize the progress of `job` until now or, if it has finished, until its last report."""
    stored = job.snapshot.supervisor_status
    if stored is None:
        return None
    progress = stored.progress if job.status.outcome else extend_progress(stored, job.topology.pods, job.snapshot_time)
    if progress is None:
        return None
    goodput = get_goodput(progress)
    return ProgressSummary(
        step_count=progress.step_count,
        step_seconds=progress.step_seconds or None,
        goodput=None if goodput is None else round(goodput, 4),
        seconds_by_activity={name: round(seconds, 1) for name, seconds in get_seconds_by_activity(progress).items()},
        discarded_step_count=progress.discarded_step_count,
    )


def build_stall_summary(job: JobView) -> StallSummary | None:
    """Convert the current stall of `job`, if it has one."""
    if (stall := _find_stall(job)) is None:
        return None
    nodes_by_pod = {pod.name: pod.node for pod in job.topology.pods}
    return StallSummary(
        kind=stall.kind.name.lower(),
        since=datetime.fromtimestamp(round(stall.since), UTC),
        ranks=[
            BlockingRankRow(rank=row.rank, pod=row.pod, node=nodes_by_pod.get(row.pod, ""), location=row.location)
            for row in stall.ranks
        ],
        rank_count=stall.rank_count,
        is_idle=stall.is_idle,
        restart_timeout=stall.restart_timeout or None,
    )


def find_stall_problems(job: JobView) -> Iterator[Problem]:
    """Yield the problem `stalled` or `straggler` if `job` has it."""
    if stall := _find_stall(job):
        yield Problem(stall.kind.name.lower(), describe_stall(stall, job.topology.pods))


def list_progress_notes(job: JobView) -> Iterator[str]:
    """Yield notes on steps that `job` repeats, on outdated progress, and on why its stalls are not watched."""
    stored = job.snapshot.supervisor_status
    progress = stored.progress if stored else None
    if progress and progress.discarded_step_count > 0:
        yield (
            f"the latest attempt loaded no checkpoint, so it repeats {progress.discarded_step_count:,} steps; "
            "save checkpoints to shared storage and load the newest at start, as docs/checkpoints.md shows"
        )
    if job.status.state.name != "running":
        return
    # The leader reports periodically only while the job trains.
    if progress and progress.activity is Activity.TRAINING and job.snapshot_time > progress.time + _MAX_AGE_SECONDS:
        yield (
            f"the latest report of progress is over {_MAX_AGE_SECONDS:g} s old, so steps and stalls since then "
            "are unknown; check that `rankwire controller` is running, and that the pods can reach its report port"
        )
    if progress is None and (reason := find_unwatched_reason(job) or _describe_missing_samples(job)):
        yield f"stalls are not watched, because {reason}"


def find_unwatched_reason(job: JobView) -> str | None:
    """Return why the configuration of `job` prevents the sampling of its ranks, with the fix. Otherwise return None."""
    topology = job.topology
    samples = [sample for sample in topology.samples_by_task.values() if _PLUGIN_NAME in sample.selection.flags]
    if not samples:
        return f"the job does not have the plugin {_PLUGIN_NAME}, and only PyTorch is supported"
    if topology.is_elastic:
        return "the job is elastic, and its pods' supervisors have no connections to each other"
    if not topology.is_supervised:
        fix = "add restart to rankwire.io/plugins"
        if not all(map(_has_command, samples)):
            return f"the job has neither the plugin restart nor a container command; set command, and {fix}"
        return f"the job does not have the plugin restart; {fix}"
    if any(pod.summary.is_live and not pod.summary.is_supervised for pod in job.supervised_pods):
        return "the job's supervisors are from release 0.2.0; delete and recreate the job"
    if any(sample.is_stored and not _has_hook(sample) for sample in samples):
        return f"the pods have no hook; remove the {_PLUGIN_NAME} flag --world-check=false"
    return None


def _find_stall(job: JobView) -> Stall | None:
    stored = job.snapshot.supervisor_status
    is_running = job.status.state.name == "running"
    return find_current_stall(stored, job.topology.pods) if stored and is_running else None


def _describe_missing_samples(job: JobView) -> str | None:
    stored = job.snapshot.supervisor_status
    if not stored or stored.role is not Role.LEADER:
        return None
    if job.snapshot_time < stored.phase_time + _FIRST_SAMPLE_TIMEOUT_SECONDS:
        return None
    return (
        "no training process has sent a sample yet; the command must create a process group or an optimizer, "
        "in a Python process that runs without -I, -E and -S"
    )


def _has_command(sample: ResolvedPod) -> bool:
    plugin = next(plugin for plugin in sample.job.plugins if plugin.name == _PLUGIN_NAME)
    container = plugin.find_main_container(sample.pod)
    return bool(container and container.command)


def _has_hook(sample: ResolvedPod) -> bool:
    variables = (*(container.env or ()) for container in sample.pod.spec.containers or ())
    return any(variable.name == get_variable_name(_PLUGIN_NAME) for variable in variables)
