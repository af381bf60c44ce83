"""The failures that a job's supervisors recorded, from the stored status and from termination messages."""

from rankwire.reporting.job_view import JobView
from rankwire.status.supervisors import find_final_event
from rankwire.supervisor.notices import Failure
from rankwire.supervisor.status import MAX_FAILURES, parse_termination_message


def list_supervisor_failures(job: JobView) -> list[Failure]:
    """Return the root causes of the latest `MAX_FAILURES` failed attempts of `job`, oldest first."""
    if not job.topology.is_supervised:
        return []
    containers = (pod.main_container for pod in job.pods)
    states = (*(*container.state.values(), *container.last_state.values()) for container in containers)
    messages = sorted({state.message for state in states if state.message}, key=len)
    events = [*map(parse_termination_message, messages), find_final_event(job.snapshot, job.topology)]
    failures = [*(event.initial_failure, event.failure) for event in events if event]
    if stored := job.snapshot.supervisor_status:
        failures += stored.failures
    # The last duplicate is the most complete. A truncated termination message has the time in whole milliseconds.
    distinct = {(failure.pod, round(failure.time * 1000)): failure for failure in failures if failure}
    return sorted(distinct.values(), key=lambda failure: failure.time)[-MAX_FAILURES:]


def find_current_failure(job: JobView) -> Failure | None:
    """Return the latest failure of `job`, or None if the leader was lost later and has yet to be replaced."""
    failures = list_supervisor_failures(job)
    stored = job.snapshot.supervisor_status
    lost_pods = stored.lost_pods if stored and not job.status.outcome else ()
    if not failures or any(lost.rank == 0 and lost.since > failures[-1].time for lost in lost_pods):
        return None
    return failures[-1]
