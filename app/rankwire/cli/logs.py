"""`rankwire logs`."""

import contextlib
import sys
import zlib
from collections.abc import Iterable
from functools import cache, partial
from typing import Annotated
lazy import resource

import typer

from rankwire.cli.cluster import ContextOption, JobArgument, KubeconfigOption, NamespaceOption, run_with_cluster
from rankwire.cli.terminal import EXIT_ERROR, escape_control_characters, has_color, print_diagnostic
lazy from rankwire.client.api import ApiError, Cluster
lazy from rankwire.logs.merge import LabeledLine, LogMerger
lazy from rankwire.logs.pod_log import PodLog
lazy from rankwire.logs.read import TIMESTAMP_BYTES, decode_line_text
lazy from rankwire.reporting.job_logs import JobLogs, LogSelection
lazy from rankwire.reporting.lookup import JobNotFoundError
lazy from rankwire.reporting.polling import Poller

_LABEL_COLORS = ("cyan", "green", "yellow", "magenta", "blue", "bright_cyan", "bright_green", "bright_magenta")
_MAX_POLL_INTERVAL_SECONDS = 3
# macOS reports no hard limit on open files, but rejects a soft limit above this value.
_MACOS_MAX_OPEN_FILES = 10240


def logs(
    job: JobArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Stream the logs until the job has finished.")] = False,
    rank_lists: Annotated[
        list[str] | None, typer.Option("--rank", metavar="R", help="Only these ranks, such as 0,3. By default, all.")
    ] = None,
    tail: Annotated[
        int, typer.Option(metavar="N", min=-1, show_default=False, help="Begin with each pod's last N lines.")
    ] = -1,
    container: Annotated[
        str | None, typer.Option("--container", "-c", help="The container. By default, the main container.")
    ] = None,
    timestamps: Annotated[bool, typer.Option("--timestamps", help="Show each line's timestamp.")] = False,
    namespace: NamespaceOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Print every rank's log as one stream, sorted by timestamp.

    Exit with code 2 if the job or one of its logs cannot be read.
    """
    ranks = [*rank_list.replace(",", " ").split() for rank_list in rank_lists or ()]
    unreadable_logs = []

    def report_read_error(log: PodLog, error: ApiError) -> None:
        unreadable_logs.append(log)
        print_diagnostic("warning", f"cannot read the log of {log.source.pod_name} on node {log.source.node}: {error}")

    async def stream_logs(cluster: Cluster, resolved_namespace: str) -> None:
        _raise_stream_limits(cluster)
        selection = LogSelection(ranks, container)
        job_logs = JobLogs(cluster, namespace=resolved_namespace, job_name=job, selection=selection)
        poller = Poller(_MAX_POLL_INTERVAL_SECONDS, partial(print_diagnostic, "warning"))
        merger = LogMerger(cluster, partial(_write_lines, include_timestamps=timestamps), report_read_error)
        pod_logs = await poller.poll_once(job_logs.refresh_logs) or []
        await merger.write_existing_lines(pod_logs, None if tail < 0 else tail)
        if not follow or job_logs.is_complete:
            if not any(log.has_container_run for log in pod_logs):
                print_diagnostic("note", f"no pod of job {job} has a log; run `rankwire status {job}` for the cause")
            return
        try:
            while not job_logs.is_complete:
                await merger.follow_logs(pod_logs, poller.interval)
                pod_logs = await poller.poll_once(job_logs.refresh_logs) or pod_logs
        except JobNotFoundError:
            print_diagnostic("note", f"job {job} has been deleted")
        finally:
            await merger.close_streams()
        await merger.write_existing_lines(pod_logs)

    run_with_cluster(stream_logs, namespace=namespace, kubeconfig=kubeconfig, context=context)
    if unreadable_logs:
        raise typer.Exit(EXIT_ERROR)


def _raise_stream_limits(cluster: Cluster) -> None:
    """Raise the connection limit of `cluster` and the open file limit, to allow one stream per pod."""
    cluster.remove_connection_limit()
    with contextlib.suppress(ImportError, ValueError):  # Windows has no `resource` module
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        max_limit = _MACOS_MAX_OPEN_FILES if hard_limit == resource.RLIM_INFINITY else hard_limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, max_limit), hard_limit))


@cache
def _format_label(label: str) -> str:
    prefix = f"[{escape_control_characters(label)}]"
    if not has_color(sys.stdout):
        return prefix
    return typer.style(prefix, _LABEL_COLORS[zlib.crc32(prefix.encode()) % len(_LABEL_COLORS)])


def _write_lines(lines: Iterable[LabeledLine], *, include_timestamps: bool) -> None:
    for label, log_line in lines:
        timestamp = (
            escape_control_characters(log_line[: TIMESTAMP_BYTES + 1].decode(errors="replace"))
            if include_timestamps
            else ""
        )
        text = decode_line_text(log_line)
        if not text.isprintable():
            text = "\t".join(map(escape_control_characters, text.split("\t")))
        sys.stdout.write(f"{timestamp}{_format_label(label)} {text}\n")
    sys.stdout.flush()
