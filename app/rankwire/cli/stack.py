"""`rankwire stack`."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import Annotated

import typer

from rankwire.cli.cluster import ContextOption, JobArgument, KubeconfigOption, NamespaceOption, run_with_cluster
from rankwire.cli.terminal import (
    EXIT_ERROR,
    Format,
    FormatOption,
    exit_with_error,
    print_diagnostic,
    print_heading,
    print_json,
    print_line,
)
from rankwire.refusal import format_names, quote
lazy from rankwire.kube.names import parse_unsigned_int
lazy from rankwire.reporting.stacks import StackGroup, fetch_stacks
lazy from rankwire.supervisor.stacks import ProcessStack, format_stack


def stack(
    job: JobArgument,
    rank_lists: Annotated[
        list[str] | None,
        typer.Option("--rank", metavar="R", help="Only these global ranks of PyTorch, such as 0,3. By default, all."),
    ] = None,
    namespace: NamespaceOption = None,
    output: FormatOption = Format.TABLE,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Print every rank's Python stack.

    Equal stacks are grouped, with the minority first. Exit with code 2 if the job or a pod's stacks cannot be read.
    """
    words = (*rank_list.replace(",", " ").split() for rank_list in rank_lists or ())
    fetch = partial(fetch_stacks, name=job, ranks=set(map(_parse_rank, words)))
    report = run_with_cluster(fetch, namespace=namespace, kubeconfig=kubeconfig, context=context)
    if output is Format.JSON:
        print_json(report)
    else:
        for index, group in enumerate(report.groups):
            if index:
                print_line()
            _print_group(group)
    for error in report.errors:
        print_diagnostic("warning", f"cannot read the stacks of {error.pod} on node {error.node}: {error.message}")
    if report.errors:
        raise typer.Exit(EXIT_ERROR)


def _parse_rank(word: str) -> int:
    rank = parse_unsigned_int(word)
    if rank is None:
        exit_with_error(f"--rank is {quote(word)}; use PyTorch's global ranks, such as 0,3")
    return rank


def _print_group(group: StackGroup) -> None:
    first, *others = group.processes
    if others:
        ranges = _format_ranges(process.rank for process in group.processes)
        pod_names = format_names(dict.fromkeys(process.pod for process in group.processes))
        print_heading(f"Ranks {ranges} ({len(group.processes):,} processes in {pod_names})")
    else:
        print_heading(f"Rank {first.rank} (process {first.pid} in {first.pod} on node {first.node})")
    for line in format_stack(ProcessStack(first.rank, first.pid, group.frames, group.loader_frames, group.is_stopped)):
        print_line(line)


def _format_ranges(sorted_ranks: Iterable[int]) -> str:
    """Format `sorted_ranks` with each consecutive run as a range, as in `0-2, 5`."""
    runs = groupby(enumerate(sorted_ranks), key=lambda entry: entry[1] - entry[0])
    rank_lists = ([rank for _, rank in run] for _, run in runs)
    return ", ".join(f"{ranks[0]}-{ranks[-1]}" if len(ranks) > 1 else str(ranks[0]) for ranks in rank_lists)
