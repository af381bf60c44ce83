"""`rankwire controller`."""

from typing import Annotated
lazy import socket

lazy import uvloop
lazy from prometheus_client import start_http_server

from rankwire.cli.serve import LogLevel, LogLevelOption, build_server_option, build_server_switch
from rankwire.cli.terminal import exit_with_error
from rankwire.refusal import format_names, quote
lazy from rankwire.client.connection import ClusterConfigError
lazy from rankwire.controller.certificates import CertificateNames
lazy from rankwire.controller.run import run_controller
lazy from rankwire.kube.names import is_dns_label, is_object_name
lazy from rankwire.log import configure_logging
lazy from rankwire.server.listener import create_listener


def controller(
    certificate_secret: Annotated[
        str | None,
        build_server_option("certificate-secret", "Also maintain the webhook's certificate, in this Secret."),
    ] = None,
    namespace: Annotated[
        str, build_server_option("namespace", "The namespace of that Secret and of the Service.")
    ] = "rankwire",
    service: Annotated[
        str, build_server_option("service", "The webhook's Service, which the certificate names.")
    ] = "rankwire-webhook",
    webhook_configuration: Annotated[
        str,
        build_server_option(
            "webhook-configuration", "The mutating and validating configurations whose caBundle to maintain."
        ),
    ] = "rankwire",
    exclude_namespace: Annotated[
        list[str] | None, build_server_option("exclude-namespace", "A namespace to ignore; may be repeated.")
    ] = None,
    metrics_host: Annotated[
        str, build_server_option("metrics-host", "The address for /metrics; empty for all.")
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int, build_server_option("metrics-port", "The port for /metrics; 0 for none.", min=0, max=65535)
    ] = 0,
    report_host: Annotated[
        str, build_server_option("report-host", "The address for supervisors' reports; empty for all.")
    ] = "127.0.0.1",
    report_port: Annotated[
        int, build_server_option("report-port", "The port for supervisors' reports; 0 for none.", min=0, max=65535)
    ] = 0,
    replace_lost_pods: Annotated[
        bool, build_server_switch("replace-lost-pods", "Force-delete a pod under restart whose node is dead.")
    ] = True,
    log_level: LogLevelOption = LogLevel.INFO,
) -> None:
    """Reconcile each job's objects, and terminate finished jobs.

    The objects are the job's Services, ConfigMaps, Secrets and NetworkPolicy.
    The controller uses the in-cluster account, or else the kubeconfig.
    """

    names = (
        CertificateNames(namespace, certificate_secret, service, webhook_configuration) if certificate_secret else None
    )
    if names and not (is_dns_label(namespace) and all(map(is_object_name, names))):
        exit_with_error(
            f"--namespace, --certificate-secret, --service and --webhook-configuration are {format_names(names)}; "
            "use valid Kubernetes names"
        )
    for excluded in exclude_namespace or ():
        if not is_dns_label(excluded):
            exit_with_error(f"--exclude-namespace is {quote(excluded)}; pass one namespace name per option")
    configure_logging(log_level)
    try:
        if metrics_port:
            start_http_server(metrics_port, metrics_host or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0"))
        uvloop.run(
            run_controller(
                names,
                exclude_namespace or (),
                report_listener=create_listener(report_host, report_port) if report_port else None,
                should_replace_lost_pods=replace_lost_pods,
            )
        )
    except (ClusterConfigError, OSError) as error:
        exit_with_error(f"cannot start: {error}")
