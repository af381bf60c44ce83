"""The adapter for a CronJob, which creates a batch Job for each scheduled run."""

import copy

from rankwire.annotations.pod import JOB, filter_rankwire_annotations
from rankwire.kube.decode import get_nested_map
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, Metadata
from rankwire.workloads.adapter import WorkloadAdapter
from rankwire.workloads.batch_job import JobAdapter
from rankwire.workloads.manifest import parse_annotations
from rankwire.workloads.workload import Workload, WorkloadState

CRON_JOB = Kind("batch/v1", "CronJob", "cronjobs")

_SCHEDULED_MINUTE_PLACEHOLDER = "99999999"  # has the length of the real suffix
_FIXED_JOB_NAME_WARNING = (
    f"with {JOB} set and concurrencyPolicy: Allow, all runs have one name, so a run cannot start until the previous "
    f"run has finished; remove {JOB}, and name each CronJob <job>-<task> so that each run is a separate job"
)


class CronJobAdapter(WorkloadAdapter):
    """The adapter for CronJobs. `JobAdapter` locates their pods."""

    kind = CRON_JOB
    creates_separate_runs = True

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        spec = get_nested_map(manifest, "spec")
        job_template = get_nested_map(spec, "jobTemplate")
        job_metadata = copy.replace(metadata, name=f"{metadata.name}-{_SCHEDULED_MINUTE_PLACEHOLDER}")
        job = JobAdapter().parse_workload(job_metadata, job_template)
        [pod_set] = job.pod_sets
        has_fixed_job_name = JOB in filter_rankwire_annotations(pod_set.template.metadata.annotations)
        if has_fixed_job_name and spec.get("concurrencyPolicy", "Allow") == "Allow":
            pod_set = copy.replace(pod_set, warnings=(*pod_set.warnings, _FIXED_JOB_NAME_WARNING))
        return Workload(
            CRON_JOB,
            metadata,
            [pod_set],
            owner=job.owner,
            state=WorkloadState("suspended" if spec.get("suspend") else "active"),
            job_template_annotations=(parse_annotations(job_template),),
        )
