"""Finds the problems that block a job, each with its cause and its fix."""

import re
from collections.abc import Iterator

from rankwire.kube import names
from rankwire.kube.version import RELAXED_SERVICE_NAMES_VERSION
from rankwire.refusal import Refusal, format_names
from rankwire.reporting import pod_problems
from rankwire.reporting.evidence import Event, Evidence
from rankwire.reporting.job_view import JobView
from rankwire.reporting.model import Problem
from rankwire.reporting.progress import find_stall_problems
from rankwire.reporting.supervisor_problems import find_lost_pods
from rankwire.status.outcome import format_workload_failure
from rankwire.status.resources import HeadlessService
from rankwire.status.snapshot import WorkloadPods
from rankwire.status.stalls import STALL_EVENT_REASONS
from rankwire.status.stored import RESTART_EVENT_REASON
from rankwire.supervisor.notices import FailureReason
from rankwire.validation.admitted import OwnerNotFoundError
from rankwire.validation.workload import validate_workload

# A report recomputes these conflicts, so it ignores their Events, which may be stale.
_CAUSE_BY_CONFLICT_REASON = frozendict(
    JobClash="clash",
    ServiceInTheWay="wrong-service",
    ConfigMapInTheWay="in-the-way",
    NetworkPolicyInTheWay="in-the-way",
    WorldMismatch="resized",
    TasksDisagree="disagree",
)
# These Events record the job's history, and are not problems.
_HISTORY_REASONS = (RESTART_EVENT_REASON, "PodReplaced", *STALL_EVENT_REASONS.values())
_CREATION_FAILURE_REASONS = ("FailedCreate", "JobCreationFailed")
# Volcano prints the API server's response as a Go value, and an Event may truncate that text.
_GO_STATUS_ERROR_PATTERN = re.compile(
    r'&errors\.StatusError\{.*?(?:Message:"(?P<message>(?:[^"\\]|\\.)*)(?P<closing_quote>")?.*|$)', re.DOTALL
)


def find_problems(job: JobView, evidence: Evidence) -> list[Problem]:
    """Return the problems of `job`, with causes before their effects."""
    workloads = job.topology.workloads
    problems = [
        Problem("failed", format_workload_failure(workload))
        for workload in workloads
        if workload.state.phase == "failed"
    ]
    if outcome := job.status.outcome:
        cleanup_problems = [*pod_problems.find_leftover_pods(job), *_find_controller_warnings(job, evidence)]
        if outcome.succeeded:
            return cleanup_problems
        problems = problems or [Problem("failed", outcome.message)]
        if not job.pods:
            problems += _find_creation_failure(evidence)
        return [*problems, *_find_scheduling_failure(job, evidence), *cleanup_problems]
    admission_problems = [*_find_refused_workloads(job), *_find_unpatched_pods(evidence)]
    problems += admission_problems
    problems += [_describe_suspension(workload) for workload in workloads if workload.state.phase == "suspended"]
    if not admission_problems and job.status.state.name != "suspended":
        problems += _find_missing_pods(job, evidence)
    problems += _convert_conflicts(job)
    problems += pod_problems.find_stranded_pods(job)
    problems += pod_problems.find_duplicate_replicas(job)
    problems += pod_problems.find_blocked_pods(job, evidence)
    problems += find_lost_pods(job)
    problems += find_stall_problems(job)
    problems += pod_problems.find_leftover_sidecars(job)
    problems += _find_controller_warnings(job, evidence)
    problems += _find_missing_objects(job)
    if not any(problem.cause in ("no-service", "wrong-service") for problem in problems):
        problems += pod_problems.find_missing_endpoints(job, evidence)
    return problems


def _convert_conflicts(job: JobView) -> Iterator[Problem]:
    for conflict in job.status.conflicts:
        prefix = f"{conflict.workloads[0].title}: " if conflict.reason == "JobClash" else ""
        yield Problem(_CAUSE_BY_CONFLICT_REASON.get(conflict.reason, "in-the-way"), prefix + conflict.message)


def _find_refused_workloads(job: JobView) -> Iterator[Problem]:
    for member in job.topology.workloads:
        if member.workload is None or member.state.is_finished:
            continue
        try:
            if not member.workload.is_opted_in:
                raise Refusal(
                    f"the pod template has no {names.PREFIX} annotation; "
                    f"add {names.PREFIX}plugins to the template's metadata.annotations"
                )
            validate_workload(member.workload, RELAXED_SERVICE_NAMES_VERSION)
        except Refusal as refusal:
            yield Problem("refused", f"{member.workload.title}: {refusal}")
        except OwnerNotFoundError:
            continue


def _find_unpatched_pods(evidence: Evidence) -> Iterator[Problem]:
    if evidence.unpatched_pod_names:
        yield Problem(
            "unpatched",
            f"{format_names(evidence.unpatched_pod_names)} opted in but bypassed the rankwire webhook; check that "
            "rankwire is installed and that the webhook selects this namespace, then delete and recreate the pods",
        )


def _describe_suspension(member: WorkloadPods) -> Problem:
    if member.workload and not any(pod_set.size for pod_set in member.workload.pod_sets):
        detail = "is scaled to zero; scale the workload up, or wait for admission by its queue"
    elif member.state.message:
        detail = f"is suspended ({member.state.message}); resume or delete the workload"
    else:
        detail = "is suspended; set spec.suspend: false, or wait for admission by its queue"
    return Problem("suspended", f"{member.title} {detail}")


def _find_missing_pods(job: JobView, evidence: Evidence) -> Iterator[Problem]:
    """Yield problems for the required replicas of `job` whose pod has failed, was deleted or was never created."""
    topology = job.topology
    failed_pods = job.unreplaced_pods
    present_pods = [pod for pod in job.pods if pod.summary.is_live or pod.summary.phase == "Succeeded"]
    covered_keys = {pod.summary.replica_key for pod in (*present_pods, *failed_pods)}
    missing_replicas = [replica for replica in topology.required_replicas if replica.key not in covered_keys]
    shortfall = topology.required_pod_count - len(present_pods) - len(failed_pods) - len(missing_replicas)
    if failed_pods:
        yield Problem("retrying", f"{format_names(pod.title for pod in failed_pods)}: failed, and not yet replaced")
    if missing_replicas or shortfall > 0 or failed_pods or not job.pods:
        yield from _find_creation_failure(evidence)
    deferred_tasks = _find_deferred_tasks(job)
    titles = [job.format_replica(replica) for replica in missing_replicas if replica.task.name not in deferred_tasks]
    if shortfall > 0 and not deferred_tasks:
        titles.append(f"{shortfall} more of the {topology.required_pod_count} in minReplicas")
    if not titles:
        return
    missing_tasks = {replica.task.name for replica in missing_replicas}
    states = (member.state for member in topology.workloads if not missing_tasks or member.tasks & missing_tasks)
    if any(state.restarts or state.phase == "restarting" for state in states):
        yield Problem("retrying", f"{format_names(titles)}: deleted, and not yet replaced")
    else:
        effect = "; the other pods wait at the rendezvous" if any(pod.summary.is_live for pod in job.pods) else ""
        yield Problem("missing", f"no running pod for {format_names(titles)}{effect}")


def _find_deferred_tasks(job: JobView) -> set[str]:
    """Return the tasks of `job` that have a start condition and no pods yet."""
    pod_sets = (*member.workload.pod_sets for member in job.topology.workloads if member.workload)
    started_tasks = {pod.summary.task for pod in job.pods}
    return {pod_set.task for pod_set in pod_sets if pod_set.starts_after} - started_tasks


def _find_creation_failure(evidence: Evidence) -> Iterator[Problem]:
    """Yield the newest Event in `evidence` that reports a failure to create a pod or a Job."""
    if events := [event for event in evidence.events if event.reason in _CREATION_FAILURE_REASONS]:
        target = events[-1].involved_object
        yield Problem("refused", f"{target.kind} {target.name}: {_normalize_event_message(events[-1])}")


def _find_scheduling_failure(job: JobView, evidence: Evidence) -> Iterator[Problem]:
    """Yield the scheduler's last message on a pod that never started, if the start timeout has ended `job`."""
    if not evidence.supervisor_failure or evidence.supervisor_failure.reason is not FailureReason.ABSENT:
        return
    started_keys = {pod.summary.replica_key for pod in job.pods if pod.summary.node}
    hostnames = {replica.hostname for replica in job.topology.replicas if replica.key not in started_keys}
    created = min((workload.created for workload in job.topology.workloads), default="")
    # The pod has been deleted, so match its name: the hostname, with a random suffix unless it is a StatefulSet's.
    events = [
        event
        for event in evidence.scheduling_events
        if not hostnames.isdisjoint((event.involved_object.name, event.involved_object.name.rpartition("-")[0]))
        and (event.metadata.creation_timestamp or "") >= created
    ]
    if event := max(events, key=lambda event: event.metadata.creation_timestamp or "", default=None):
        yield Problem("unscheduled", f"{event.involved_object.name}: not scheduled ({event.message})")


def _normalize_event_message(event: Event) -> str:
    def extract_status_message(match: re.Match[str]) -> str:
        status_message = (match["message"] or "").replace('\\"', '"')
        return status_message if match["closing_quote"] else f"{status_message}..."

    message = event.message.removeprefix("(combined from similar events): ")
    return _GO_STATUS_ERROR_PATTERN.sub(extract_status_message, message.replace("pods: [failed", "pods: failed"))


def _find_controller_warnings(job: JobView, evidence: Evidence) -> Iterator[Problem]:
    """Yield the controller's Events that a report cannot recompute, while the controller has work left for `job`."""
    has_pending_pod = any(pod.summary.is_live and pod.summary.phase == "Pending" for pod in job.pods)
    has_pending_termination = job.status.outcome and job.status.outcome.workloads_to_terminate
    if not (has_pending_pod or has_pending_termination or any(_find_missing_objects(job))):
        return
    messages_by_reason = {
        event.reason: event.message
        for event in evidence.events
        if event.source.component == "rankwire" and event.reason not in (*_CAUSE_BY_CONFLICT_REASON, *_HISTORY_REASONS)
    }
    for reason, message in messages_by_reason.items():
        yield Problem("in-the-way" if reason.endswith("InTheWay") else "controller", message)


def _find_missing_objects(job: JobView) -> Iterator[Problem]:
    if not any(pod.summary.is_live for pod in job.pods):
        return
    fix = "check that `rankwire controller` is running"
    for key, desired in job.status.desired_resources.items():
        # An unreadable object has no key in `objects`, and an absent one has the value None.
        if key not in job.snapshot.objects or job.snapshot.objects[key] is not None:
            continue
        name = desired.resource.name
        if isinstance(desired.resource, HeadlessService):
            yield Problem("no-service", f"there is no Service {name}, so the pods' hostnames do not resolve; {fix}")
        elif not desired.is_provided:
            yield Problem("no-object", f"there is no {type(desired.resource).__name__} {name}; {fix}")
