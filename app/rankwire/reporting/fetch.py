"""Fetches summaries and reports from the cluster, with only the permissions of the `view` role."""

import asyncio
from collections.abc import Mapping

from rankwire.annotations.pod import JOB, filter_rankwire_annotations
from rankwire.client.api import FORBIDDEN, ApiError, Cluster
from rankwire.kube import kinds
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import KubeStruct, Metadata, PartialObjectMetadata, Pod, PodSpec, get_controller_reference
from rankwire.mutation.plan import parse_pod
from rankwire.refusal import Refusal
from rankwire.reporting.build import build_report, build_summary, combine_reports
from rankwire.reporting.evidence import Event, Evidence
from rankwire.reporting.finished_workloads import FinishedWorkloads
from rankwire.reporting.inventory import Inventory
from rankwire.reporting.job_view import JobView
from rankwire.reporting.log_reader import LogReader
from rankwire.reporting.lookup import JobNotFoundError, resolve_job_name
from rankwire.reporting.model import JobReport, JobSummary
from rankwire.reporting.supervisor_failures import find_current_failure
from rankwire.status.pods import ADMITTED_LABEL

_SERVICE_NAME_LABEL = "kubernetes.io/service-name"


class _Endpoint(KubeStruct):
    hostname: str = ""


class _EndpointSlice(PartialObjectMetadata):
    endpoints: list[_Endpoint] | None = None


async def fetch_summaries(cluster: Cluster, namespace: str | None) -> tuple[list[JobSummary], set[str]]:
    """Fetch a summary of each job in `namespace` (None for all), and the resources that the caller may not read."""
    inventories = await Inventory.list_by_namespace(cluster, namespace)
    summaries = [
        build_summary(JobView(await inventory.build_job_snapshot(job_name), inventory.stored_pods))
        for inventory in inventories
        for job_name in inventory.job_names
    ]
    return summaries, {*inventory.unreadable_resources for inventory in inventories}


async def fetch_report(
    cluster: Cluster,
    namespace: str,
    name: str,
    *,
    include_logs: bool = True,
    finished_workloads: FinishedWorkloads | None = None,
) -> JobReport:
    """Fetch the report on the job, workload or pod `name`.

    Without `include_logs`, the first failure is less accurate. `finished_workloads` starts to watch the job's
    workloads, and supplies those that were deleted after they finished.
    """
    retained_owners = finished_workloads.owners.values() if finished_workloads else ()
    lookup = await resolve_job_name(cluster, namespace, name, retained_owners)
    if finished_workloads:
        finished_workloads.start_watches(lookup.snapshots)
    inventory = lookup.inventory
    log_reader = LogReader(inventory)
    jobs = [JobView(snapshot, inventory.stored_pods) for snapshot in lookup.snapshots]
    service_names = {name for job in jobs for kind, name in job.status.desired_resources if kind == kinds.SERVICE}
    events, unpatched_pods, endpoint_hostnames = await asyncio.gather(
        _fetch_warning_events(inventory),
        _fetch_unpatched_pods(inventory),
        _fetch_endpoint_hostnames(inventory, service_names),
    )
    reports = []
    for job in jobs:
        workloads = job.snapshot.workloads
        job_uids = inventory.collect_descendant_uids({*workload.uids for workload in workloads})
        job_uids |= inventory.collect_descendant_uids(pod.uid for workload in workloads for pod in workload.pods)
        unpatched_pod_names = [pod.name for pod in unpatched_pods if _is_pod_of_job(pod, job.snapshot.name, job_uids)]
        if not workloads and not unpatched_pod_names:
            raise JobNotFoundError(name, inventory)
        supervisor_failure = find_current_failure(job)
        evidence = Evidence(
            events=[event for event in events if event.involved_object.uid in job_uids],
            endpoint_hostnames=endpoint_hostnames,
            unpatched_pod_names=unpatched_pod_names,
            supervisor_failure=supervisor_failure,
            scheduling_events=[event for event in events if event.reason == "FailedScheduling"],
            log_analyses=await log_reader.analyze_failure_logs(job, supervisor_failure) if include_logs else {},
        )
        reports.append(build_report(job, evidence, inventory.unreadable_resources))
    return combine_reports(lookup.name, reports)


async def _list_objects[T](
    inventory: Inventory, kind: Kind, *, item_type: type[T], query: Mapping[str, str], metadata_only: bool = False
) -> list[T] | None:
    """List the objects of `kind` that match `query`. If that is forbidden, record so in `inventory` and return None."""
    path = kind.build_path(inventory.namespace)
    pages = inventory.cluster.list_pages(path, item_type, query, metadata_only=metadata_only)
    try:
        return [item async for page in pages for item in page.items or ()]
    except ApiError as error:
        if error.status != FORBIDDEN:
            raise
        inventory.unreadable_resources.add(kind.plural)
        return None


async def _fetch_warning_events(inventory: Inventory) -> list[Event]:
    events = await _list_objects(inventory, kinds.EVENT, item_type=Event, query={"fieldSelector": "type=Warning"})
    return sorted(events or (), key=lambda event: event.last_timestamp or "")


async def _fetch_unpatched_pods(inventory: Inventory) -> list[Metadata]:
    query = {"labelSelector": f"!{ADMITTED_LABEL}", "fieldSelector": "status.phase!=Succeeded"}
    pods = await _list_objects(inventory, kinds.POD, item_type=PartialObjectMetadata, query=query, metadata_only=True)
    return [pod.metadata for pod in pods or () if filter_rankwire_annotations(pod.metadata.annotations)]


async def _fetch_endpoint_hostnames(inventory: Inventory, service_names: set[str]) -> dict[str, set[str]]:
    """Map each of `service_names` to the hostnames in its EndpointSlices. Return {} if listing them is forbidden."""
    if not service_names:
        return {}
    selector = f"{_SERVICE_NAME_LABEL}={min(service_names)}" if len(service_names) == 1 else _SERVICE_NAME_LABEL
    endpoint_slices = await _list_objects(
        inventory, kinds.ENDPOINT_SLICE, item_type=_EndpointSlice, query={"labelSelector": selector}
    )
    if endpoint_slices is None:
        return {}
    hostnames: dict[str, set[str]] = {name: set() for name in service_names}
    for endpoint_slice in endpoint_slices:
        if (name := endpoint_slice.metadata.get_label_or_annotation(_SERVICE_NAME_LABEL)) in hostnames:
            hostnames[name].update(endpoint.hostname for endpoint in endpoint_slice.endpoints or ())
    return hostnames


def _is_pod_of_job(pod: Metadata, job_name: str, job_uids: set[str]) -> bool:
    """Return whether the unpatched `pod` has a controller in `job_uids`, or is a bare pod that names `job_name`."""
    if pod.deletion_timestamp:
        return False
    if controller := get_controller_reference(pod.owner_references):
        return controller.uid in job_uids
    try:
        return parse_pod(Pod(pod, PodSpec()), pod.namespace).locate_pod(None).job.name == job_name
    except Refusal:
        declared_job_name = filter_rankwire_annotations(pod.annotations).get(JOB)
        if declared_job_name is not None:
            return declared_job_name == job_name
        return f"{pod.name}-".startswith(f"{job_name}-")
