"""`rankwire serve`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import uvloop

from rankwire.cli.terminal import exit_with_error
lazy from rankwire.log import configure_logging
lazy from rankwire.plugins.supervision import SupervisorSettings
lazy from rankwire.server.listener import create_listener
lazy from rankwire.webhook import run
lazy from rankwire.webhook.settings import WebhookSettings
lazy from rankwire.webhook.tls import ensure_local_certificate


def build_server_option(name: str, description: str, **limits: Any) -> Any:
    """Build the option `--name`, which can also be set by the variable `RANKWIRE_NAME`."""
    return typer.Option(f"--{name}", envvar=_build_variable_name(name), help=description, **limits)


def build_server_switch(name: str, description: str) -> Any:
    """Build the boolean option `--name/--no-name`, which can also be set by the variable `RANKWIRE_NAME`."""
    return typer.Option(f"--{name}/--no-{name}", envvar=_build_variable_name(name), help=description)


def _build_variable_name(option_name: str) -> str:
    return f"RANKWIRE_{option_name.upper().replace('-', '_')}"


def _parse_report_url(url: str) -> str:
    if url and not re.fullmatch(r"http://[^/?#@\s]+/?", url):
        raise typer.BadParameter(f"{url!r} is not a base URL; use the form http://HOST:PORT")
    return url.rstrip("/")


class LogLevel(StrEnum):
    """The minimum level that is logged."""

    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


LogLevelOption = Annotated[
    LogLevel, build_server_option("log-level", "The minimum level to log.", case_sensitive=False)
]


def serve(
    *,
    host: Annotated[
        str, build_server_option("host", "The address to listen on; empty for all, IPv4 and IPv6.")
    ] = "127.0.0.1",
    port: Annotated[int, build_server_option("port", "The port to listen on.", min=0, max=65535)] = 8443,
    tls_cert: Annotated[
        Path | None, build_server_option("tls-cert", "The certificate; by default a local one in certs/.")
    ] = None,
    tls_key: Annotated[Path | None, build_server_option("tls-key", "The certificate's key.")] = None,
    client_ca: Annotated[
        Path | None,
        build_server_option("client-ca", "Take reviews only from clients of this CA.", exists=True, dir_okay=False),
    ] = None,
    drain_seconds: Annotated[
        int, build_server_option("drain-seconds", "How long to keep answering after SIGTERM.", min=0)
    ] = 5,
    report_url: Annotated[
        str,
        build_server_option(
            "report-url", "The controller's URL for supervisors' reports; empty for none.", callback=_parse_report_url
        ),
    ] = "",
    replace_evicted_pods: Annotated[
        bool,
        build_server_switch(
            "replace-evicted-pods", "Exempt an evicted pod under restart from its Job's back-off and backoffLimit."
        ),
    ] = True,
    fail_interrupted_pods: Annotated[
        bool,
        build_server_switch(
            "fail-interrupted-pods", "Mark a pod Failed if it exits 0 because it is deleted or evicted."
        ),
    ] = True,
    replace_failing_pods: Annotated[
        bool,
        build_server_switch(
            "replace-failing-pods", "Let supervisors request a new pod if restarts in place do not help."
        ),
    ] = True,
    avoid_nodes: Annotated[
        bool, build_server_switch("avoid-nodes", "Schedule replacement pods away from dead and faulty nodes.")
    ] = True,
    log_level: LogLevelOption = LogLevel.INFO,
) -> None:
    """Run the webhook.

    It serves POST /mutate, /mutate-status and /validate, and GET /healthz, /readyz and /metrics. Certificate files are
    reloaded when they change. Owners are read with the in-cluster account, else the kubeconfig.
    """

    if (tls_cert is None) != (tls_key is None):
        exit_with_error("--tls-cert and --tls-key must be used together; pass both, or neither for a local certificate")
    try:
        if tls_cert is None or tls_key is None:
            tls_cert, tls_key = ensure_local_certificate(Path("certs"))
        listener = create_listener(host, port)
    except OSError as error:
        exit_with_error(f"cannot start: {error}")
    configure_logging(log_level)
    settings = WebhookSettings(
        supervisor=SupervisorSettings(report_url=report_url, should_replace_failing_pods=replace_failing_pods),
        should_replace_evicted_pods=replace_evicted_pods,
        should_fail_interrupted_pods=fail_interrupted_pods,
        should_avoid_nodes=avoid_nodes,
    )
    uvloop.run(
        run.serve(listener, tls_cert, tls_key, client_ca=client_ca, drain_seconds=drain_seconds, settings=settings)
    )
