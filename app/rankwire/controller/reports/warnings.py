"""The Events for the restarts and the stall that a report adds to the stored status."""

from collections.abc import Iterator

from rankwire.controller.actions import RecordWarning
from rankwire.controller.events import MAX_MESSAGE_LENGTH
from rankwire.kube.pod import OwnerReference
from rankwire.status.compute import JobStatus
from rankwire.status.stalls import STALL_EVENT_REASONS, describe_stall
from rankwire.status.stored import RESTART_EVENT_REASON
from rankwire.supervisor.status import Phase, SupervisorStatus


def build_warnings(status: JobStatus, merged: SupervisorStatus) -> Iterator[tuple[str, RecordWarning]]:
    """Yield a deduplication key and a warning for each restart or stall that is in `merged` but not yet stored."""
    if status.state.name == "suspended":  # the supervisors cannot distinguish a suspension from an eviction
        return
    stored = status.snapshot.supervisor_status
    targets = tuple(member.reference for member in status.membership.members)
    yield from _build_restart_warnings(stored, merged, targets)
    stall = merged.stall
    if stall and not (stored and stored.stall and (stored.stall.kind, stored.stall.since) == (stall.kind, stall.since)):
        message = describe_stall(stall, status.topology.pods, MAX_MESSAGE_LENGTH)
        yield str(stall.since), RecordWarning(STALL_EVENT_REASONS[stall.kind], message, targets)


def _build_restart_warnings(
    stored: SupervisorStatus | None, merged: SupervisorStatus, targets: tuple[OwnerReference, ...]
) -> Iterator[tuple[str, RecordWarning]]:
    stored_keys = {(failure.pod, failure.time) for failure in stored.failures} if stored else set()
    for failure in merged.failures[:-1] if merged.phase is Phase.FAILED else merged.failures:
        if (failure.pod, failure.time) in stored_keys:
            continue
        detail = f" ({failure.message})" if failure.message else ""
        if failure.is_counted:
            count = f"{merged.history.counted_restart_count} of {merged.max_restarts} restarts are used"
        else:
            count = "this restart does not count toward --max-restarts"
        message = f"restarting, because {failure}{detail}; {count}"
        yield f"{failure.pod} {failure.time}", RecordWarning(RESTART_EVENT_REASON, message, targets)
