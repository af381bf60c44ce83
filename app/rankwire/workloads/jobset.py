"""The adapter for a JobSet: one task per replicated job. Only the JobSet object has the sizes of all tasks."""

from functools import partial
from typing import Literal

from msgspec import field

from rankwire.kube.decode import Int32, decode_as, get_nested_map
from rankwire.kube.kinds import SERVICE, Kind
from rankwire.kube.pod import Json, KubeStruct, Metadata, OwnerReference, Pod
from rankwire.refusal import Refusal, quote
from rankwire.workloads.adapter import COMPLETION_INDEX, WorkloadAdapter
from rankwire.workloads.batch_job import JOB, JobSpec, build_job_pod
from rankwire.workloads.failure_policy import FailurePolicy
from rankwire.workloads.job import Job, Position, Task
from rankwire.workloads.manifest import (
    GENERATED_SUFFIX,
    parse_annotations,
    parse_owner,
    parse_pod_template,
    parse_true_conditions,
)
from rankwire.workloads.request import Owner, OwnerKey, PeerTemplate, PodRequest
from rankwire.workloads.workload import PodSet, StartCondition, Workload, WorkloadOwner, WorkloadState

JOBSET = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")

_NAME_LABEL = "jobset.sigs.k8s.io/jobset-name"
_UID_LABEL = "jobset.sigs.k8s.io/jobset-uid"
_REPLICATED_JOB_LABEL = "jobset.sigs.k8s.io/replicatedjob-name"
_JOB_INDEX_LABEL = "jobset.sigs.k8s.io/job-index"


class _JobSpec(JobSpec):
    template: PeerTemplate = field(default_factory=PeerTemplate)


class _JobTemplate(KubeStruct):
    spec: _JobSpec = field(default_factory=_JobSpec)


class _Dependency(KubeStruct):
    name: str
    status: Literal["Ready", "Complete"]


class _ReplicatedJob(KubeStruct):
    name: str
    replicas: Int32 = 1
    depends_on: tuple[_Dependency, ...] = ()
    template: _JobTemplate = field(default_factory=_JobTemplate)


class _Network(KubeStruct):
    subdomain: str = ""
    dns_hostnames: bool = field(default=True, name="enableDNSHostnames")


class _Spec(KubeStruct):
    replicated_jobs: tuple[_ReplicatedJob, ...] = ()
    network: _Network = field(default_factory=_Network)


class _JobSetOwner(Owner):
    spec: _Spec = field(default_factory=_Spec)


class _RestartCounts(KubeStruct):
    restarts: int = 0
    max_restarts: int = 0


class JobSetAdapter(WorkloadAdapter):
    """The adapter for JobSets."""

    kind = JOBSET
    pod_label = _NAME_LABEL
    defines_task_names = True
    replaces_deleted_pods = True
    has_failure_policy = True
    decides_outcome = True

    def get_owner_key(self, request: PodRequest) -> OwnerKey:
        if jobset := self.get_workload_reference(request.pod.metadata):
            return OwnerKey(JOBSET, _JobSetOwner, namespace=request.namespace, name=jobset.name, uid=jobset.uid)
        # Before JobSet 0.9, only the pod's Job has the JobSet's uid.
        job = request.controller
        if job is None or not job.is_kind(JOB):
            raise Refusal(f"the pod has the label {_NAME_LABEL}, but its controller is not a Job; remove that label")
        return OwnerKey(JOB, _JobSetOwner, namespace=request.namespace, name=job.name, uid=job.uid, parent_kind=JOBSET)

    def get_workload_reference(self, pod: Metadata) -> OwnerReference | None:
        name = pod.get_label_or_annotation(_NAME_LABEL)
        uid = pod.get_label_or_annotation(_UID_LABEL)
        return OwnerReference(JOBSET.api_version, JOBSET.name, name=name, uid=uid) if name and uid else None

    def locate_pod(self, request: PodRequest, owner: _JobSetOwner) -> Position:
        tasks = [_build_task(owner, replicated_job) for replicated_job in owner.spec.replicated_jobs]
        job = Job(request.namespace, owner.metadata.name, tuple(tasks))
        task_name = request.pod.metadata.get_label_or_annotation(_REPLICATED_JOB_LABEL) or ""
        task = job.get_task(task_name, "the JobSet's replicatedJobs")
        job_index = request.require_int_label(_JOB_INDEX_LABEL)
        completion_index = request.parse_int_label(COMPLETION_INDEX) or 0
        if completion_index >= task.pods_per_job:
            # Report an out-of-range index, because the computed one belongs to a pod of the next Job.
            return Position(job, task, -1)
        return Position(job, task, job_index * task.pods_per_job + completion_index)

    def get_failure_policy(self, request: PodRequest, owner: _JobSetOwner) -> FailurePolicy:
        task_name = request.pod.metadata.get_label_or_annotation(_REPLICATED_JOB_LABEL)
        return next(job.template.spec.failure_policy for job in owner.spec.replicated_jobs if job.name == task_name)

    def parse_workload(self, metadata: Metadata, manifest: Json) -> Workload:
        raw_spec = get_nested_map(manifest, "spec")
        owner = parse_owner(metadata.name, raw_spec, _JobSetOwner)
        job_templates = [get_nested_map(entry, "template") for entry in raw_spec.get("replicatedJobs", ())]
        is_ordered = get_nested_map(raw_spec, "startupPolicy").get("startupPolicyOrder") == "InOrder"
        subdomain = (owner.spec.network.subdomain or metadata.name) if owner.spec.network.dns_hostnames else ""
        has_failure_policy = bool(get_nested_map(raw_spec, "failurePolicy"))
        pod_sets: list[PodSet] = []
        for replicated_job, job_template in zip(owner.spec.replicated_jobs, job_templates, strict=True):
            template = parse_pod_template(job_template, "spec", "template")
            template.spec.subdomain = subdomain or template.spec.subdomain
            start_conditions = [
                StartCondition(dependency.name, dependency.status, "dependsOn")
                for dependency in replicated_job.depends_on
            ]
            if is_ordered and pod_sets:
                start_conditions.append(StartCondition(pod_sets[-1].task, "Ready", "startupPolicy"))
            pod_sets.append(
                PodSet(
                    template,
                    size=replicated_job.replicas * replicated_job.template.spec.pod_count,
                    build_pod=partial(
                        _build_jobset_pod, template, jobset_name=metadata.name, replicated_job=replicated_job
                    ),
                    task=replicated_job.name,
                    starts_after=tuple(start_conditions),
                    zero_limit_field="" if has_failure_policy else replicated_job.template.spec.zero_limit_field,
                    replaces_terminating_pods=replicated_job.template.spec.replaces_terminating_pods,
                )
            )
        return Workload(
            JOBSET,
            metadata,
            pod_sets,
            owner=WorkloadOwner(JOBSET, owner),
            state=_parse_state(manifest),
            job_template_annotations=tuple(map(parse_annotations, job_templates)),
            provides_object=lambda kind, name: kind == SERVICE and name == subdomain,
        )


def _build_task(owner: _JobSetOwner, replicated_job: _ReplicatedJob) -> Task:
    jobset_name = owner.metadata.name
    network = owner.spec.network
    spec = replicated_job.template.spec
    template_subdomain = "" if network.dns_hostnames else spec.template.spec.subdomain
    invalid_reason = ""
    if spec.completion_mode == "NonIndexed" and spec.pod_count > 1:
        invalid_reason = (
            f"replicated job {quote(replicated_job.name)} has completionMode: NonIndexed, "
            f"so its {spec.pod_count} pods have no index; set completionMode: Indexed"
        )
    return Task(
        replicated_job.name,
        replicated_job.replicas * spec.pod_count,
        prefix=f"{jobset_name}-{replicated_job.name}",
        subdomain=template_subdomain or network.subdomain or jobset_name,
        pods_per_job=spec.pod_count,
        parallelism=spec.effective_parallelism,
        has_plugins=spec.template.has_plugins,
        invalid_reason=invalid_reason,
    )


def _build_jobset_pod(template: Pod, index: int, *, jobset_name: str, replicated_job: _ReplicatedJob) -> Pod:
    spec = replicated_job.template.spec
    job_index, completion_index = divmod(index, spec.pod_count or 1)
    return build_job_pod(
        template,
        f"{jobset_name}-{replicated_job.name}-{job_index}",
        completion_index,
        is_indexed=spec.completion_mode != "NonIndexed",
        labels={
            _NAME_LABEL: jobset_name,
            _UID_LABEL: GENERATED_SUFFIX,
            _REPLICATED_JOB_LABEL: replicated_job.name,
            _JOB_INDEX_LABEL: str(job_index),
        },
    )


def _parse_state(manifest: Json) -> WorkloadState:
    status = get_nested_map(manifest, "status")
    conditions = parse_true_conditions(manifest)
    counts = decode_as(status | get_nested_map(manifest, "spec", "failurePolicy"), _RestartCounts)
    build_state = partial(WorkloadState, restarts=counts.restarts, max_restarts=counts.max_restarts)
    if condition := conditions.get("Failed"):
        return build_state("failed", condition.message or condition.reason, condition.last_transition_time or "")
    if condition := conditions.get("Completed"):
        return build_state("succeeded", condition.message, condition.last_transition_time or "")
    if get_nested_map(manifest, "spec").get("suspend"):
        return build_state("suspended")
    job_statuses = decode_as(status.get("replicatedJobsStatus") or [], list[Json])
    has_pods = any(job_status.get("active") for job_status in job_statuses)
    return build_state("restarting" if "RestartingJobSet" in conditions else "active", has_pods=has_pods)
