"""`rankwire status`."""

from functools import partial

import typer

from rankwire.cli.cluster import (
    ContextOption,
    JobArgument,
    KubeconfigOption,
    NamespaceOption,
    print_unreadable_resources,
    run_with_cluster,
)
from rankwire.cli.terminal import EXIT_PROBLEM, Format, FormatOption, print_json
lazy from rankwire.cli.report import print_report
lazy from rankwire.reporting.fetch import fetch_report


def status(
    job: JobArgument,
    namespace: NamespaceOption = None,
    output: FormatOption = Format.TABLE,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Show a job's state, first failure and problems.

    Exit with code 1 if the job has failed or is blocked, and 2 if the job or the cluster cannot be found.
    """
    report = run_with_cluster(
        partial(fetch_report, name=job), namespace=namespace, kubeconfig=kubeconfig, context=context
    )
    if output is Format.JSON:
        print_json(report)
    else:
        print_report(report)
    print_unreadable_resources(report.unreadable_resources)
    if not report.is_healthy:
        raise typer.Exit(EXIT_PROBLEM)
