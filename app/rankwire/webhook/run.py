"""The webhook server: one process with one event loop."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
from pathlib import Path
from types import FrameType

import uvicorn

from rankwire.client.api import ApiError, Cluster
from rankwire.client.connection import ClusterConfigError, connect
from rankwire.kube.pod import Json
from rankwire.kube.version import OLDEST_VERSION, parse_kube_version
from rankwire.log import build_log_fields
from rankwire.server.config import build_server_config
from rankwire.server.connections import KEEP_ALIVE_SECONDS, abort_stalled_connections
from rankwire.webhook.app import create_app
from rankwire.webhook.avoided_nodes import AvoidedNodeReader
from rankwire.webhook.lookups import ObjectLookup
from rankwire.webhook.metrics import Metrics
from rankwire.webhook.owners import OwnerCache
from rankwire.webhook.settings import WebhookSettings
from rankwire.webhook.tls import CertificateReloader

logger = logging.getLogger(__name__)

_VERSION_POLL_INTERVAL_SECONDS = 60


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's handler re-raises the signal, which would give a graceful shutdown a nonzero exit status.
        if sig == signal.SIGINT:
            self.config.timeout_lame_duck = 0
            self.force_exit = self.should_exit
        self.should_exit = True


class _VersionPoller:
    """The cluster's Kubernetes version, polled because an upgrade changes it."""

    def __init__(self) -> None:
        self.version = OLDEST_VERSION

    async def poll_version(self, cluster: Cluster) -> None:
        while True:
            with contextlib.suppress(ApiError):
                version_info = await cluster.get("/version", Json) or {}
                self.version = parse_kube_version(str(version_info.get("gitVersion")))
            await asyncio.sleep(_VERSION_POLL_INTERVAL_SECONDS)


async def serve(
    listener: socket.socket,
    certificate: Path,
    key: Path,
    *,
    client_ca: Path | None,
    drain_seconds: int,
    settings: WebhookSettings,
) -> None:
    """Serve HTTPS on `listener` until SIGINT, or until `drain_seconds` after SIGTERM."""
    metrics = Metrics()
    certificates = CertificateReloader(certificate, key, client_ca, on_load=metrics.certificate_expiry.set)
    try:
        cluster = await connect()
    except ClusterConfigError as error:
        cluster = None
        logger.warning(
            f"{error}. Only pods that need no owner read, such as those with rankwire.io/tasks, can be admitted"
        )
    owners = OwnerCache(cluster, metrics.record_owner_read)
    version_poller = _VersionPoller()
    server = _Server(
        build_server_config(
            create_app(
                owners,
                metrics,
                certificates.is_usable,
                lookup=ObjectLookup(cluster),
                avoided_nodes=AvoidedNodeReader(cluster),
                require_client_certificate=client_ca is not None,
                get_kube_version=lambda: version_poller.version,
                settings=settings,
            ),
            date_header=False,
            ssl_context_factory=lambda _config, _default: certificates.listener_context,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            # Reconnection balances the API server's connections across replicas, and picks up a renewed certificate.
            limit_connection_max_age=300,
            timeout_lame_duck=drain_seconds,
            timeout_graceful_shutdown=10,
        )
    )
    background_tasks = [
        asyncio.create_task(certificates.poll_files()),
        asyncio.create_task(abort_stalled_connections(server.server_state.connections)),
    ]
    if cluster:
        background_tasks.append(asyncio.create_task(version_poller.poll_version(cluster)))
    gc.freeze()  # objects created at import time are never freed, so exclude them from garbage collection
    gc.set_threshold(20_000)  # a burst of reviews exceeds the default threshold, but creates no reference cycles
    host, port, *_ = listener.getsockname()
    logger.info("serving", extra=build_log_fields(host=host, port=port))
    try:
        await server.serve([listener])
    finally:
        for task in background_tasks:
            task.cancel()
        if cluster:
            await cluster.close()
