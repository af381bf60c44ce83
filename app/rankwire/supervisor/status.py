"""The supervisor's status: the body of a report, the value that the controller stores, and the termination message.

This is a stored format. Add fields with defaults, and never rename a field or an enum member or change a default.
All times are Unix times on the clock of the reporter's node.

Protocol. A supervisor sends `POST {Config.report_url}/v1/reports` with `Authorization: Bearer TOKEN` and the body
`encode_status(report)`. The controller reads it with `parse_status`, checks that `report.pod` is the token's pod, and
stores `merge_status(stored, report)` unless that equals `stored`. It answers 200 with `encode_status` of the result, or
with `null`. After any other answer the supervisor sends its latest status again, with backoff.

Reporters. The leader reports each change of state. In between it reports only `progress`, at an interval that grows to
`PROGRESS_INTERVAL_SECONDS`. A member reports while it has lost the leader, and once more when it has reconnected. Any
pod repeats its report while it finishes a checkpoint under a fence. Each pod of an elastic job reports its own changes
of state, and no progress.

Lost pods. A reporter lists a peer in `lost_pods` 15 s after the last message from that peer. If the Lease of the peer's
node is also stale, the controller force-deletes the pod at `LostPod.replacement_time` and not earlier, so that a
partition of 20 s heals in place. No further delay is needed: the supervisors fence the old pod's command themselves.
An entry that names a pod does not apply to a pod created after `LostPod.since`, such as a StatefulSet's pod of the same
name. An entry without a name applies to the current pod of that rank, with the delay counted from its creation.
The pods of an elastic job have no connections to each other, and report no lost pods.

Replacements. The controller deletes each pod in `replacements` gracefully and at once, unless the pod was created after
`ReplacementRequest.time`. A pod that is not deleted within `Config.replacement_timeout` exits with a nonzero code.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

from . import codec, notices
from .codec import DecodeError
from .notices import Failure, FailureReason, RestartEvent
from .progress import MAX_BLOCKING_RANKS, Progress, Stall

STATUS_VERSION = 1
REPORT_PATH = "/v1/reports"
REPORT_AUDIENCE = "rankwire.io/reports"
MAX_STATUS_BYTES = 128 * 1024
MAX_FAILURES = 10
PROGRESS_INTERVAL_SECONDS = 60.0
MAX_LISTED_PODS = 32  # the limit on each of `waiting_for`, `lost_pods` and `replacements`
# Seconds from `LostPod.since`. That is up to 1.5 s before a partition starts, and reconnecting takes up to 2 s.
LOST_WORKER_DELAY_SECONDS = 24.0
# The fence for a lost leader ends after 38 s, so an earlier replacement would only wait.
LOST_LEADER_DELAY_SECONDS = 30.0
# The kubelet truncates a pod's termination messages to 12 KiB divided by the number of containers.
MAX_TERMINATION_MESSAGE_BYTES = 3072
_MAX_REPORTERS_PER_LOST_POD = 8


class Phase(Enum):
    """The state of the job's commands."""

    WAITING = auto()  # for pods, for the previous attempt to stop, or for `next_attempt_time`
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()  # the last item of `failures` ended the job


class Role(Enum):
    """The kind of supervisor that sent a report."""

    LEADER = auto()
    MEMBER = auto()  # only `lost_pods` is meaningful; a stored status has this role until a leader reports
    ELASTIC = auto()  # a pod of an elastic job, which describes only itself


class ReplacementReason(Enum):
    """The reason why a restart in place does not help."""

    EXIT_CODE = auto()  # the command's exit code is in `--replace-on`
    RERUN_FAILED = auto()  # the restarted command failed at once, although its first run in this container did not
    UNKILLABLE_PROCESS = auto()
    REPEATED_FAILURE = auto()  # the pod failed first twice in a row while its peers were healthy

    @property
    def description(self) -> str:
        """The reason as a clause for log lines and Events."""
        return {
            ReplacementReason.EXIT_CODE: "the command's exit code is in --replace-on",
            ReplacementReason.RERUN_FAILED: "the restarted command failed at once, although its first run did not",
            ReplacementReason.UNKILLABLE_PROCESS: "a process of the previous attempt cannot be killed",
            ReplacementReason.REPEATED_FAILURE: "the pod failed first twice in a row while its peers were healthy",
        }[self]


@dataclass(frozen=True)
class LostPod:
    """A peer from which `reporter` receives no messages."""

    hostname: str  # as in `Config.name`: the pod's hostname, a dot and its subdomain
    rank: int  # 0 is the leader
    pod: str  # the pod's name; empty if the reporter has never been connected to it, so match `hostname` or `rank`
    since: float  # the time of the last message, or the time at which the reporter started to wait
    reporter: str  # the name of the pod that has lost contact

    @property
    def replacement_time(self) -> float:
        """The earliest time at which the controller may replace the pod."""
        return self.since + (LOST_WORKER_DELAY_SECONDS if self.rank else LOST_LEADER_DELAY_SECONDS)


@dataclass(frozen=True)
class ReplacementRequest:
    """A pod that waits to be deleted. The request remains until another supervisor holds the rank."""

    pod: str
    rank: int
    reason: ReplacementReason
    time: float
    should_avoid_node: bool = False


@dataclass(frozen=True)
class FailureCount:
    """`count` counted failures, the earliest of which was at `time`."""

    time: float
    count: int = 1


@dataclass(frozen=True)
class CauseCount:
    """The number of restarts whose first failure had `reason`."""

    reason: FailureReason
    count: int


@dataclass(frozen=True)
class RestartHistory:
    """The state of the restart policy, which a new leader restores from its members or from the stored status."""

    lineage: str = ""  # a random ID; two histories with different IDs have no failure in common
    total_restart_count: int = 0  # all restarts of the job, counted or not, across suspensions
    counted_restart_count: int = 0  # the number that is compared with `--max-restarts`, as of the latest failure
    recent_failures: tuple[FailureCount, ...] = ()  # the counted failures within `--restart-window`
    error_signature: str = ""  # of the latest counted failure
    same_error_count: int = 0  # consecutive counted failures with `error_signature`
    backoff_count: int = 0  # consecutive restarted attempts that failed within 60 s
    first_failed_pod: str = ""  # the pod that failed first in the latest attempt, if its peers were healthy
    initial_failure: Failure | None = None  # the counted failure that began the current series of quick failures
    next_attempt: int = 0  # set while pods are being replaced; the minimum number of the next attempt
    cause_counts: tuple[CauseCount, ...] = ()  # `total_restart_count` by cause


@dataclass(frozen=True)
class StoppingLeader:
    """A terminating leader whose attempt still has running commands, which a group of new pods must wait for."""

    instance: str
    deadline: float  # when the commands are dead, even if the leader reports nothing more; 0 once it has reported that


@dataclass(frozen=True)
class SupervisorStatus:
    """One report, or the result of merging a job's reports."""

    version: int  # `STATUS_VERSION`
    pod: str  # the name of the reporter's pod
    phase: Phase
    role: Role = Role.LEADER
    instance: str = ""  # unique ID of the supervisor process
    sequence: int = 0  # increases with each change within `instance`
    phase_time: float = 0  # when `phase` began
    attempt: int = -1  # RANKWIRE_ATTEMPT of the latest start, or -1; starts again at 0 after a suspension
    max_restarts: int = 0
    history: RestartHistory = RestartHistory()
    failures: tuple[Failure, ...] = ()  # the root causes of the latest failed attempts, oldest first
    next_attempt_time: float | None = None  # set while a backoff or a fence delays the next attempt
    waiting_for: tuple[str, ...] = ()  # hostnames, in rank order, that have delayed the start for 10 s or more
    waiting_count: int = 0  # the length of `waiting_for` before truncation
    lost_pods: tuple[LostPod, ...] = ()
    replacements: tuple[ReplacementRequest, ...] = ()
    stopping_leader: StoppingLeader | None = None
    progress: Progress | None = None  # None until a process with the hook has sent a sample
    stall: Stall | None = None

    @property
    def has_ended(self) -> bool:
        """Whether the job has succeeded or failed."""
        return self.phase in (Phase.SUCCEEDED, Phase.FAILED)


def encode_status(status: SupervisorStatus) -> bytes:
    """Serialize `status` as one line of ASCII JSON."""
    return codec.encode_json(status)


def parse_status(data: bytes | str) -> SupervisorStatus:
    """Parse `data`, the output of `encode_status`, and ignore unknown fields.

    Raise `DecodeError`, a `ValueError`, for any other input. The strings in the result are untrusted text.
    """
    if len(data) > MAX_STATUS_BYTES:
        raise DecodeError(f"status size is {len(data)} bytes, but the limit is {MAX_STATUS_BYTES}")
    status = codec.from_json_value(SupervisorStatus, codec.parse_json(data))
    if status.version != STATUS_VERSION:
        raise DecodeError(f"version is {status.version}, but only {STATUS_VERSION} is supported")
    return _truncate_status(status)


def merge_status(stored: SupervisorStatus | None, report: SupervisorStatus) -> SupervisorStatus:
    """Return the status to store after `report`. Repeating a report returns a value equal to `stored`."""
    own_lost_pods = tuple(lost_pod for lost_pod in report.lost_pods if lost_pod.reporter == report.pod)
    if report.role is Role.MEMBER:
        stored = stored or SupervisorStatus(STATUS_VERSION, report.pod, Phase.WAITING, Role.MEMBER)
        return _truncate_status(replace(stored, lost_pods=_merge_lost_pods(stored, report.pod, own_lost_pods)))
    if stored is None:
        return _truncate_status(replace(report, lost_pods=own_lost_pods))
    if stored.instance == report.instance and stored.sequence >= report.sequence:
        return stored
    merged = replace(report, lost_pods=own_lost_pods, failures=merge_failures(stored.failures, report.failures))
    if report.role is Role.ELASTIC:
        return _truncate_status(_merge_elastic_report(stored, merged))
    stopping_leader = stored.stopping_leader
    if stopping_leader and stopping_leader.instance == report.instance != stored.instance:  # its successor has reported
        # The entry remains, so that a repetition of this report cannot overwrite the successor's status.
        deadline = report.stopping_leader.deadline if report.stopping_leader else 0
        stopping_leader = replace(stopping_leader, deadline=min(deadline, stopping_leader.deadline))
        return _truncate_status(replace(stored, failures=merged.failures, stopping_leader=stopping_leader))
    if stopping_leader and stopping_leader.instance != report.instance:
        merged = replace(merged, stopping_leader=report.stopping_leader or stopping_leader)
    if can_restore_history(stored, report.history):
        merged = replace(merged, history=stored.history)  # the leader adds this history to its own, and reports again
    if stored.progress and not stored.has_ended and not _includes_progress(report.progress, stored.progress):
        merged = replace(merged, progress=stored.progress)  # the leader adds these totals to its own, and reports again
    if report.phase is Phase.WAITING or own_lost_pods:
        member_entries = (entry for entry in stored.lost_pods if entry.rank == 0 and entry.reporter != report.pod)
        merged = replace(merged, lost_pods=(*own_lost_pods, *member_entries))
    return _truncate_status(merged)


def can_restore_history(stored: SupervisorStatus, history: RestartHistory) -> bool:
    """Return whether `stored` is from before a suspension. A job that runs again after its end starts a new count."""
    is_other_lineage = stored.history.lineage not in ("", history.lineage)
    return is_other_lineage and stored.role is Role.LEADER and not stored.has_ended


def merge_failures(older: tuple[Failure, ...], newer: tuple[Failure, ...]) -> tuple[Failure, ...]:
    """Return the latest `MAX_FAILURES` distinct failures. The value in `newer` replaces a duplicate in `older`."""
    distinct = {(failure.pod, failure.time): failure for failure in (*older, *newer)}
    return tuple(sorted(distinct.values(), key=lambda failure: failure.time)[-MAX_FAILURES:])


def format_termination_message(event: RestartEvent) -> str:
    """Format `event` as the line that release 0.2.0 parses, followed by a line of JSON."""
    while True:
        # The escape keeps a log line that quotes an event from matching the pattern of `notices.parse_event`.
        typed_line = codec.encode_json(event).decode().replace(notices.PREFIX, "rankwire\\u003a ")
        text = f"{event}\n{typed_line}"
        failure = event.failure
        if len(text) <= MAX_TERMINATION_MESSAGE_BYTES or not (failure.log_lines or failure.message):
            return text
        message = failure.message if failure.log_lines else failure.message[: len(failure.message) // 2]
        event = replace(event, failure=replace(failure, log_lines=failure.log_lines[1:], message=message))


def parse_termination_message(text: str) -> RestartEvent | None:
    """Return the event in the termination message `text` of any release, or None if a supervisor did not write it."""
    first_line, _, typed_line = text.partition("\n")
    event = notices.parse_event(first_line) if first_line.startswith(notices.PREFIX) else None
    try:
        return event and codec.from_json_value(RestartEvent, codec.parse_json(typed_line))
    except DecodeError:  # from release 0.2.0, or truncated by the kubelet
        return event


def _includes_progress(reported: Progress | None, stored: Progress) -> bool:
    return reported is not None and reported.start_time <= stored.start_time


def _merge_lost_pods(stored: SupervisorStatus, reporter: str, entries: tuple[LostPod, ...]) -> tuple[LostPod, ...]:
    """Replace the entries of the member `reporter`. Limit the reporters, so that a large job causes few writes."""
    others = tuple(entry for entry in stored.lost_pods if entry.reporter != reporter)
    if {entry for entry in stored.lost_pods if entry.reporter == reporter} == set(entries):
        return stored.lost_pods
    lost_names = [(entry.rank, entry.pod) for entry in others]
    added = (entry for entry in entries if lost_names.count((entry.rank, entry.pod)) < _MAX_REPORTERS_PER_LOST_POD)
    return (*added, *others)


def _merge_elastic_report(stored: SupervisorStatus, report: SupervisorStatus) -> SupervisorStatus:
    """Combine the pods of an elastic job: keep the highest restart count, and every pod's replacement request."""
    own_requests = (request for request in report.replacements if request.pod == report.pod)
    other_requests = (request for request in stored.replacements if request.pod != report.pod)
    # The job continues while one pod waits, and has failed once any pod has.
    is_running = stored.phase is Phase.RUNNING and report.phase is Phase.WAITING
    has_failed = stored.phase is Phase.FAILED and stored.pod != report.pod
    is_new_run = stored.has_ended and not report.has_ended and not has_failed
    histories = [report.history] if is_new_run else [report.history, stored.history]
    return replace(
        stored if is_running or has_failed else report,
        history=max(histories, key=lambda history: (history.counted_restart_count, history.total_restart_count)),
        failures=report.failures,
        replacements=(*own_requests, *other_requests),
    )


def _truncate_status(status: SupervisorStatus) -> SupervisorStatus:
    """Apply the limits on lists, and drop the oldest failures until the encoded status fits `MAX_STATUS_BYTES`."""
    status = replace(
        status,
        failures=status.failures[-MAX_FAILURES:],
        waiting_for=status.waiting_for[:MAX_LISTED_PODS],
        lost_pods=status.lost_pods[:MAX_LISTED_PODS],
        replacements=status.replacements[:MAX_LISTED_PODS],
        stall=status.stall and replace(status.stall, ranks=status.stall.ranks[:MAX_BLOCKING_RANKS]),
    )
    while len(encode_status(status)) > MAX_STATUS_BYTES:
        if not status.failures:
            return replace(status, waiting_for=(), lost_pods=(), replacements=(), stall=None)
        status = replace(status, failures=status.failures[1:])
    return status
