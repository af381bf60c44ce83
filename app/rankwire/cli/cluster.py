"""The options, connection handling and job name completion of the commands that read a cluster."""

import contextlib
import io
from collections.abc import Awaitable, Callable
from typing import Annotated
lazy import asyncio

import typer

from rankwire.cli.terminal import exit_with_error, print_diagnostic
lazy from rankwire.client.api import ApiError, Cluster
lazy from rankwire.client.connection import ClusterConfigError, connect_as_user
lazy from rankwire.refusal import Refusal
lazy from rankwire.reporting.inventory import Inventory

_COMPLETION_TIMEOUT_SECONDS = 5


def run_with_cluster[T](
    action: Callable[[Cluster, str], Awaitable[T]],
    *,
    namespace: str | None,
    kubeconfig: str | None,
    context: str | None,
) -> T:
    """Call `action` with the cluster and the namespace that kubectl would use. Exit with code 2 on an error."""

    async def connect_and_run() -> T:
        cluster = await connect_as_user(kubeconfig, context)
        try:
            return await action(cluster, namespace or cluster.default_namespace)
        finally:
            await cluster.close()

    try:
        return asyncio.run(connect_and_run())
    except (ApiError, ClusterConfigError, Refusal) as error:
        exit_with_error(str(error))


def print_unreadable_resources(resources: list[str]) -> None:
    """Print a note that the output does not cover `resources`, unless that list is empty."""
    if resources:
        print_diagnostic("note", f"reading {', '.join(resources)} is forbidden, so the output may be incomplete")


def _complete_job_name(ctx: typer.Context, incomplete: str) -> list[str]:
    async def list_matching_names(cluster: Cluster, namespace: str) -> list[str]:
        async with asyncio.timeout(_COMPLETION_TIMEOUT_SECONDS):
            inventories = await Inventory.list_by_namespace(cluster, namespace)
        return sorted(name for inventory in inventories for name in inventory.job_names if name.startswith(incomplete))

    # Discard stderr: an error message would corrupt the command line that the user is typing.
    with contextlib.suppress(typer.Exit, TimeoutError), contextlib.redirect_stderr(io.StringIO()):
        return run_with_cluster(
            list_matching_names,
            namespace=ctx.params.get("namespace"),
            kubeconfig=ctx.params.get("kubeconfig"),
            context=ctx.params.get("context"),
        )
    return []


# Typer ignores an option that is declared through a `type` alias, so these are plain assignments.
JobArgument = Annotated[
    str,
    typer.Argument(help="The name of the job, or of one of its workloads or pods.", autocompletion=_complete_job_name),
]
NamespaceOption = Annotated[
    str | None, typer.Option("--namespace", "-n", help="The namespace. By default, that of the context.")
]
KubeconfigOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="The kubeconfig file. By default, $KUBECONFIG or ~/.kube/config.")
]
ContextOption = Annotated[str | None, typer.Option(help="The kubeconfig context. By default, the current context.")]
