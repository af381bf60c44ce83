"""`rankwire list`."""

from typing import Annotated

import typer

from rankwire.cli.cluster import (
    ContextOption,
    KubeconfigOption,
    NamespaceOption,
    print_unreadable_resources,
    run_with_cluster,
)
from rankwire.cli.terminal import Format, FormatOption, print_diagnostic, print_json
lazy from rankwire.cli.report import print_summaries
lazy from rankwire.client.api import Cluster
lazy from rankwire.reporting.fetch import fetch_summaries


def list_jobs(
    namespace: NamespaceOption = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="List the jobs of all namespaces.")
    ] = False,
    output: FormatOption = Format.TABLE,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """List jobs, with their state, pods and restarts."""

    async def print_jobs(cluster: Cluster, resolved_namespace: str) -> None:
        summaries, unreadable_resources = await fetch_summaries(cluster, None if all_namespaces else resolved_namespace)
        if output is Format.JSON:
            print_json({"jobs": summaries})
        elif summaries:
            print_summaries(summaries, include_namespace=all_namespaces, indent="")
        elif all_namespaces:
            print_diagnostic("note", "there are no jobs")
        else:
            print_diagnostic("note", f"there are no jobs in namespace {resolved_namespace}")
        print_unreadable_resources(sorted(unreadable_resources))

    run_with_cluster(print_jobs, namespace=namespace, kubeconfig=kubeconfig, context=context)
