"""The entry point of the controller process."""

import asyncio
import logging
import signal
import socket
from collections.abc import Collection

from prometheus_client import REGISTRY

from rankwire.client.connection import connect
from rankwire.controller.certificates import CertificateController, CertificateNames
from rankwire.controller.job_metrics import JobCollector
from rankwire.controller.jobs import JobController
lazy from rankwire.controller.reports.server import ReportServer

logger = logging.getLogger(__name__)


async def run_controller(
    certificate_names: CertificateNames | None,
    excluded_namespaces: Collection[str],
    *,
    report_listener: socket.socket | None,
    should_replace_lost_pods: bool,
) -> None:
    """Run the job controller until SIGTERM or SIGINT.

    Also run the certificate controller if `certificate_names` is set, and serve reports if `report_listener` is set.
    """
    cluster = await connect()
    stop_requested = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_requested.set)
    try:
        async with asyncio.TaskGroup() as task_group:
            jobs = JobController(cluster, excluded_namespaces, should_replace_lost_pods=should_replace_lost_pods)
            REGISTRY.register(JobCollector(jobs.status_cache, jobs.pod_cache))
            tasks = [task_group.create_task(jobs.run())]
            if report_listener:
                report_server = ReportServer(cluster, jobs.pod_cache, jobs.status_cache)
                tasks.append(task_group.create_task(report_server.serve_reports(report_listener)))
            if certificate_names:
                tasks.append(task_group.create_task(CertificateController(cluster, certificate_names).run()))
            logger.info("watching")
            await stop_requested.wait()
            for task in tasks:
                task.cancel()
    finally:
        await cluster.close()
