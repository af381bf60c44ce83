"""The stored record of the pods that the controller has replaced, and of the nodes that their replacements avoid."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

MAX_REPLACEMENTS = 128
# Kubernetes taints a dead node about 50 s after its last Lease renewal. Until then the scheduler still selects it.
EXCLUSION_DURATION = timedelta(seconds=60)


class Replacement(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """The decision to delete one pod. This is a stored format: add only fields with defaults."""

    pod: str
    pod_uid: str
    node: str
    reason: str  # a clause for users, such as "the command's exit code is in --replace-on"
    time: datetime
    is_node_lost: bool = False  # if true, the deletion is forced, because no kubelet can confirm it
    avoid_until: datetime | None = None  # until then, new pods of the job avoid `node`
    request_time: float | None = None  # identifies the supervisor's `ReplacementRequest`, if there is one

    @property
    def message(self) -> str:
        location = f" on the node {self.node}" if self.node else ""
        return f"deleted the pod {self.pod}{location}: {self.reason}"


def add_replacements(stored: Iterable[Replacement], added: Iterable[Replacement]) -> tuple[Replacement, ...]:
    """Append `added` to `stored`, keep the last record per pod uid, and return the latest `MAX_REPLACEMENTS`."""
    by_uid = {replacement.pod_uid: replacement for replacement in (*stored, *added)}
    return tuple(by_uid.values())[-MAX_REPLACEMENTS:]


def list_avoided_nodes(replacements: Iterable[Replacement], now: datetime) -> list[str]:
    """List the distinct nodes in `replacements` that a pod created at `now` should avoid."""
    return sorted({entry.node for entry in replacements if entry.avoid_until and entry.avoid_until > now})


def list_excluded_nodes(replacements: Iterable[Replacement], now: datetime) -> list[str]:
    """List the distinct lost nodes in `replacements` on which a pod created at `now` must not run."""
    return sorted(
        {entry.node for entry in replacements if entry.is_node_lost and entry.time + EXCLUSION_DURATION > now}
    )
