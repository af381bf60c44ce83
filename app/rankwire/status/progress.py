"""The progress and the stall in a stored status, as of the present. The commands and the metrics share these rules."""

import copy
from collections.abc import Iterable, Mapping

from rankwire.status.pods import PodSummary
from rankwire.supervisor.progress import Activity, Progress, Stall
from rankwire.supervisor.status import Phase, Role, SupervisorStatus

_FIELD_BY_ACTIVITY = frozendict(
    {
        Activity.STARTING: "starting_seconds",
        Activity.TRAINING: "training_seconds",
        Activity.STALLED: "stalled_seconds",
    }
)


def is_attempt_running(stored: SupervisorStatus, pods: Iterable[PodSummary]) -> bool:
    """Return whether `stored` describes a running attempt, whose leader is among `pods` and is not reported lost."""
    if stored.role is not Role.LEADER or stored.phase is not Phase.RUNNING:
        return False
    has_leader = any(pod.name == stored.pod and pod.phase == "Running" and not pod.is_deleting for pod in pods)
    return has_leader and not any(lost.rank == 0 for lost in stored.lost_pods)


def find_current_stall(stored: SupervisorStatus, pods: Iterable[PodSummary]) -> Stall | None:
    """Return the stall in `stored`, unless its attempt is no longer running in `pods`."""
    return stored.stall if stored.stall and is_attempt_running(stored, pods) else None


def extend_progress(stored: SupervisorStatus, pods: Iterable[PodSummary], now: float) -> Progress | None:
    """Charge the time from the report `stored` until `now` to its activity, or to waiting if no attempt is running."""
    progress = stored.progress
    if progress is None or stored.has_ended:
        return progress
    activity = progress.activity if is_attempt_running(stored, pods) else Activity.WAITING
    elapsed_seconds = max(now - progress.time, 0.0)  # the reporter's clock may be ahead
    changes = {}
    if field_name := _FIELD_BY_ACTIVITY.get(activity):
        changes[field_name] = getattr(progress, field_name) + elapsed_seconds
    return copy.replace(progress, time=progress.time + elapsed_seconds, activity=activity, **changes)


def get_seconds_by_activity(progress: Progress) -> Mapping[str, float]:
    """Map the name of each `Activity`, in lower case, to its total in `progress`."""
    return {
        activity.name.lower(): getattr(progress, _FIELD_BY_ACTIVITY.get(activity, "waiting_seconds"))
        for activity in Activity
    }


def get_goodput(progress: Progress) -> float | None:
    """Return the goodput of `progress`, or None without a step: the program may not use a PyTorch optimizer."""
    return progress.goodput if progress.step_count > 0 else None
