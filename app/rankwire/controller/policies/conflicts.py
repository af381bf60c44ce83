"""The conflict policy: every conflict that requires a fix by the user is reported as a Warning Event."""

from collections.abc import Iterator

from rankwire.controller.actions import Action, RecordWarning
from rankwire.status.compute import JobStatus
from rankwire.status.snapshot import JobSnapshot


def report_conflicts(_snapshot: JobSnapshot, status: JobStatus) -> Iterator[Action]:
    """Yield one warning for every entry in `status.conflicts`, with the conflict's workloads as targets."""
    for conflict in status.conflicts:
        targets = tuple(workload.reference for workload in conflict.workloads)
        yield RecordWarning(conflict.reason, conflict.message, targets)
