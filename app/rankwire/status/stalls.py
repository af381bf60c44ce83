"""The description of a stall, for `rankwire status` and for the stall's Event."""

from collections.abc import Iterable
from datetime import UTC, datetime

from rankwire.status.pods import PodSummary
from rankwire.supervisor.progress import Stall, StallKind

STALL_EVENT_REASONS = frozendict({StallKind.STALLED: "JobStalled", StallKind.STRAGGLER: "JobStraggler"})


def describe_stall(stall: Stall, pods: Iterable[PodSummary], max_length: int | None = None) -> str:
    """Describe the ranks of `stall` and its effect. To fit `max_length`, truncate the ranks and keep the effect."""
    ranks = _describe_ranks(stall, pods)
    since = _format_time(stall.since)
    if stall.kind is StallKind.STRAGGLER:
        subject = f"at every step since {since}, the other ranks wait for {ranks}"
    elif not stall.ranks:
        subject = f"no rank has advanced since {since}"
    elif stall.rank_count >= stall.world_size:
        subject = f"no rank has advanced since {since}: {ranks}"
    else:
        subject = f"since {since}, the other ranks wait for {ranks}"
    effect = f"; {_describe_effect(stall)}"
    if max_length and len(subject + effect) > max_length:
        subject = subject[: max_length - len(effect) - len("...")] + "..."
    return subject + effect


def _describe_ranks(stall: Stall, pods: Iterable[PodSummary]) -> str:
    nodes_by_pod = {pod.name: pod.node for pod in pods}
    titles_by_location: dict[str, list[str]] = {}
    for entry in stall.ranks:
        node = nodes_by_pod.get(entry.pod)
        placement = f"pod {entry.pod} on node {node}" if node else f"pod {entry.pod}"
        titles_by_location.setdefault(entry.location, []).append(f"rank {entry.rank} ({placement})")
    groups = [
        ", ".join(titles) + (f" at {location}" if location else "") for location, titles in titles_by_location.items()
    ]
    if (omitted_count := stall.rank_count - len(stall.ranks)) > 0:
        groups.append(f"{omitted_count:,} more")
    return ", and ".join(groups)


def _describe_effect(stall: Stall) -> str:
    if stall.kind is StallKind.STRAGGLER:
        return "the job does not restart for a straggler"
    if not stall.restart_timeout:
        return "the job will not restart for this stall"
    subject = "that rank" if stall.rank_count == 1 else "those ranks"
    verb = "is" if stall.rank_count == 1 else "are"
    timeout = f"{stall.restart_timeout:,.0f} s of idleness"
    if not stall.is_idle:
        return f"{subject} {verb} not idle, and the job restarts only after {timeout}"
    earliest_time = _format_time(stall.since + stall.restart_timeout)
    return f"{subject} {verb} idle, and the job restarts after {timeout}, at {earliest_time} at the earliest"


def _format_time(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
