"""Converts a Volcano Job's lifecycle policies to completion and restart settings."""

from collections.abc import Sequence
from typing import NamedTuple

from rankwire.convert.job import EXIT_CODES, UNLIMITED_RESTARTS, FailurePolicy, Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.kube.decode import decode_as
from rankwire.kube.pod import Json
from rankwire.refusal import format_names, quote

_GROUP_RESTART_ACTIONS = ("RestartJob", "RestartTask", "RestartPartition")
_RESTART_ACTIONS = (*_GROUP_RESTART_ACTIONS, "RestartPod")
_FATAL_ACTIONS = ("TerminateJob", "AbortJob")


class Policy(NamedTuple):
    """One lifecycle policy. Its exit code, if any, is one of `events`."""

    events: list[str]
    action: str


class TaskPolicies(NamedTuple):
    """The policies that apply to `task`, in order of precedence."""

    task: Task
    policies: Sequence[Policy]
    max_retry: int  # the number of container restarts that raises the event TaskFailed
    min_available: int

    def find_action(self, *events: str) -> str | None:
        """Return the action of the first policy that matches one of `events`."""
        return next((policy.action for policy in self.policies if {"*", *events} & set(policy.events)), None)

    def find_exit_codes(self, *actions: str | None) -> frozenset[int]:
        """Return the exit codes that trigger one of `actions`. A pod fails only under restartPolicy Never."""
        if self.task.restart_policy != "Never":
            return frozenset()
        return frozenset(code for code in EXIT_CODES if self.find_action("PodFailed", str(code)) in actions)


def parse_policies(job: TrainingJob, reader: FieldReader) -> list[Policy]:
    """Parse the `policies` in `reader`, and add a note for each event whose action cannot be preserved."""
    policies = []
    for block in reader.read_field("policies", list[Json]) or ():
        triggers = [*decode_as(block.get("events", []), list[object]), block.get("event"), block.get("exitCode")]
        events = [str(trigger) for trigger in triggers if trigger is not None]
        action = str(block.get("action"))
        policies.append(Policy(events, action))
        if dropped_events := [event for event in events if not _can_convert_action(action, event)]:
            job.notes.append(
                f"{reader.path}.policies: the action {quote(action)} on {format_names(dropped_events)} is dropped"
            )
        elif action in ("RestartTask", "RestartPartition"):
            job.notes.append(f"{reader.path}.policies: {action} on {format_names(events)} now restarts the whole job")
    return policies


def _can_convert_action(action: str, event: str) -> bool:
    if event == "TaskCompleted":
        return action == "CompleteJob"
    if event == "PodEvicted":
        return action in _RESTART_ACTIONS
    is_failure = event in ("PodFailed", "TaskFailed", "*") or event.isdigit()
    return is_failure and action in (*_RESTART_ACTIONS, *_FATAL_ACTIONS)


def apply_policies(job: TrainingJob, task_policies: Sequence[TaskPolicies], max_retry: int) -> None:
    """Set the completion and restart settings of `job`, which Volcano fails at restart number `max_retry`."""
    job.ends_with = [entry.task.name for entry in task_policies if entry.find_action("TaskCompleted") == "CompleteJob"]
    job.ends_with_any = len(job.ends_with) > 1
    max_restarts = min(max_retry - 1, UNLIMITED_RESTARTS)
    if any(policy.action in _GROUP_RESTART_ACTIONS for policy in _find_failure_policies(task_policies)):
        _apply_group_restart(job, task_policies, max_restarts)
        return
    for entry in task_policies:
        task = entry.task
        if retried_codes := entry.find_exit_codes("RestartPod"):
            task.failure_policy = FailurePolicy.RETRY
            task.backoff_limit = max_restarts
            task.fatal_exit_codes = EXIT_CODES - retried_codes
        elif task.restart_policy != "Never" and entry.find_action("TaskFailed") in _FATAL_ACTIONS:
            task.backoff_limit = entry.max_retry


def _find_failure_policies(task_policies: Sequence[TaskPolicies]) -> list[Policy]:
    return [
        policy
        for entry in task_policies
        for policy in entry.policies
        if any(_can_convert_action("RestartJob", event) for event in policy.events)
    ]


def _apply_group_restart(job: TrainingJob, task_policies: Sequence[TaskPolicies], max_restarts: int) -> None:
    limits = [limit for entry in task_policies if (limit := _find_crash_limit(entry, max_restarts)) is not None]
    job.max_restarts = min([*limits, UNLIMITED_RESTARTS]) if limits else 0
    job.max_pod_loss_restarts = max_restarts
    if job.max_restarts > max_restarts and job.pod_count > 1:
        job.notes.append("a container that crashes now restarts the whole job; Volcano restarted only that container")
    # A failure without a policy ended the job, unless it also crashed a peer that had one.
    is_any_crash_retried = any(1 in entry.find_exit_codes(*_RESTART_ACTIONS) for entry in task_policies)
    fatal_actions = _FATAL_ACTIONS if is_any_crash_retried else (*_FATAL_ACTIONS, None)
    for entry in task_policies:
        entry.task.fatal_exit_codes = entry.find_exit_codes(*fatal_actions)


def _find_crash_limit(entry: TaskPolicies, max_restarts: int) -> int | None:
    """Return how many crashes in the task of `entry` Volcano retried, or None if the task has no retries."""
    if entry.task.restart_policy == "Never":
        return max_restarts if entry.find_exit_codes(*_RESTART_ACTIONS) else None
    action = entry.find_action("TaskFailed")
    if action in _RESTART_ACTIONS:
        return (max_restarts + 1) * entry.max_retry - 1
    return entry.max_retry - 1 if action in _FATAL_ACTIONS else UNLIMITED_RESTARTS
