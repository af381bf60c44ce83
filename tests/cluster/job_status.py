"""The `JobStatus` that the commands compute for a job in a real API server."""

from rankwire.cli.cluster import run_with_cluster
from rankwire.reporting.lookup import resolve_job_name
from rankwire.status.compute import compute_status


def fetch_job_status(plane, api, job_name):
    async def fetch_status(cluster, namespace):
        [snapshot] = (await resolve_job_name(cluster, namespace, job_name)).snapshots
        return compute_status(snapshot)

    return run_with_cluster(fetch_status, namespace=api.namespace, kubeconfig=plane.kubeconfig, context=None)
