"""Selects the output objects for a job, and maps old pod hostnames to new ones."""

from enum import Enum, auto

from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.scheduling import find_queue_field
from rankwire.refusal import format_names


class OutputKind(Enum):
    """The objects that a job is converted to."""

    JOBS = auto()
    MERGED_JOB = auto()  # one Indexed Job for several tasks, in rank order
    JOBSET = auto()


class Layout:
    """A job with its output kind, which determines each pod's new hostname."""

    def __init__(self, job: TrainingJob, *, to_jobset: bool) -> None:
        self.job = job
        self.output_kind = OutputKind.JOBSET if to_jobset else _select_job_output_kind(job)
        self._first_rank: dict[str, int] = {}
        rank = 0
        for task in job.tasks:
            self._first_rank[task.name] = rank
            rank += task.pod_count

    def get_old_prefix(self, task: Task) -> str:
        return f"{self.job.name}-{task.old_name}"

    def get_old_hostname(self, task: Task, index: int) -> str:
        suffix = _format_index_suffix(task, index, in_jobset=self.job.operator.uses_jobset)
        return task.old_hostname or f"{self.get_old_prefix(task)}-{suffix}"

    def get_hostname(self, task: Task, index: int) -> str:
        if self.output_kind is OutputKind.MERGED_JOB:
            return f"{self.job.name}-{self._first_rank[task.name] + index}"
        suffix = _format_index_suffix(task, index, in_jobset=self.output_kind is OutputKind.JOBSET)
        return f"{self.job.name}-{task.name}-{suffix}"

    def has_new_hostnames(self, task: Task) -> bool:
        return self.get_old_hostname(task, 0) != self.get_hostname(task, 0)

    def is_index_preserved(self, task: Task) -> bool:
        """Return whether the old and new hostnames of `task` end in the same number."""
        last_index = task.pod_count - 1
        old_suffix = self.get_old_hostname(task, last_index).rpartition("-")[2]
        return old_suffix == self.get_hostname(task, last_index).rpartition("-")[2]

    def is_task_name_preserved(self, task: Task) -> bool:
        return self.output_kind is not OutputKind.MERGED_JOB and task.name == task.old_name

    def format_target_hint(self) -> str:
        """Format a message suffix that suggests the other `--to` value, if that preserves hostnames or task names."""
        if self.job.operator.uses_jobset or self.output_kind is OutputKind.MERGED_JOB:
            return "" if self.output_kind is OutputKind.JOBSET else ", or use --to jobset"
        return ", or use --to jobs" if self.output_kind is OutputKind.JOBSET else ""


def _format_index_suffix(task: Task, index: int, *, in_jobset: bool) -> str:
    if not in_jobset:
        return str(index)
    return f"0-{index}" if task.job_count == 1 else "{}-{}".format(*divmod(index, task.pods_per_job))


def _select_job_output_kind(job: TrainingJob) -> OutputKind:
    """Select JOBS or MERGED_JOB. A queue admits each object separately, so a queued `job` must be one object."""
    queue_field = find_queue_field(job)
    if len(job.tasks) == 1 or not (queue_field or (job.gang and job.gang.queue)):
        return OutputKind.JOBS
    task_names = format_names(task.name for task in job.tasks)
    if job.can_merge and all(_get_merge_key(task) == _get_merge_key(job.tasks[0]) for task in job.tasks):
        job.notes.append(f"tasks {task_names} are now one Job, so that the queue admits them together")
        return OutputKind.MERGED_JOB
    # A gang scheduler's queue admits pods regardless of their owner, so only `queue_field` is a problem.
    if queue_field:
        job.problems.append(
            f"the job is queued by {queue_field}, but tasks {task_names} differ, so each would be a separately "
            "admitted Job that holds its quota while waiting for the others; use --to jobset"
        )
    return OutputKind.JOBS


def _get_merge_key(task: Task) -> tuple[object, ...]:
    return task.template, task.restart_policy, task.failure_policy, task.plugins, task.preserved_env
