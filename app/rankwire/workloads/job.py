"""The data model of a training job. Peer hostnames are computed on demand, and never stored as a list."""

from typing import Literal

from msgspec import Struct

from rankwire.annotations.model import MAX_PODS, MAX_TASKS
from rankwire.kube.names import MAX_LABEL_LENGTH, is_dns_label, is_object_name, split_ordinal
from rankwire.refusal import Refusal, format_names, quote


class Task(Struct, frozen=True, gc=False):
    """A named group of a job's pods that share a template, and the parameters of their hostnames."""

    name: str
    size: int
    prefix: str
    subdomain: str
    first_ordinal: int = 0
    pods_per_job: int = 0  # nonzero for a JobSet, whose hostnames end in `-<job index>-<completion index>`
    fixed_hostname: str = ""
    parallelism: int | None = None  # relative to `pods_per_job` if set, or else to `size`
    has_plugins: bool = False  # whether the task's template is known to declare plugins
    invalid_reason: str = ""  # why the pods cannot be peers; raised only if a plugin includes the task

    def get_hostname(self, index: int) -> str:
        if self.fixed_hostname:
            return self.fixed_hostname
        if self.pods_per_job:
            return f"{self.prefix}-{index // self.pods_per_job}-{index % self.pods_per_job}"
        return f"{self.prefix}-{self.first_ordinal + index}"

    def get_address(self, index: int) -> str:
        return f"{self.get_hostname(index)}.{self.subdomain}"

    def list_addresses(self) -> list[str]:
        return [self.get_address(index) for index in range(self.size)]

    def estimate_min_list_bytes(self) -> int:
        """Return a lower bound on the size of `list_addresses`, to refuse an oversized job before building it."""
        return self.size * len(self.get_address(0))

    def find_index(self, hostname: str) -> int | None:
        """Return the index of the pod with `hostname`, or None if no pod of this task has that hostname."""
        stem, ordinal = split_ordinal(hostname)
        index = 0 if self.fixed_hostname else (ordinal or 0) - self.first_ordinal
        if self.pods_per_job:
            _, job_index = split_ordinal(stem)
            index += (job_index or 0) * self.pods_per_job
        return index if 0 <= index < self.size and self.get_hostname(index) == hostname else None

    def validate_names(self, max_replicas: int) -> None:
        """Raise `Refusal` unless the subdomain and the hostnames of up to `max_replicas` pods are DNS labels."""
        if self.invalid_reason:
            raise Refusal(self.invalid_reason)
        if not is_dns_label(self.subdomain):
            raise Refusal(
                f"subdomain {quote(self.subdomain)} is not a DNS label, so no Service can have that name; "
                "give the job or the subdomain a name that starts with a letter and has at most "
                f"{MAX_LABEL_LENGTH} lower-case letters, digits and '-'"
            )
        last_hostname = self.get_hostname(max_replicas - 1)
        if len(last_hostname) > MAX_LABEL_LENGTH:
            excess_length = len(last_hostname) - MAX_LABEL_LENGTH
            raise Refusal(
                f"the last pod's hostname {quote(last_hostname)} has {len(last_hostname)} characters, over the DNS "
                f"limit of {MAX_LABEL_LENGTH}; shorten the job's or task's name by {excess_length}"
            )
        if not is_dns_label(last_hostname):
            raise Refusal(
                f"hostname {quote(last_hostname)} is not a DNS label; "
                "use only lower-case letters, digits and '-' in the job's name"
            )

    def validate_parallelism(self) -> None:
        """Raise `Refusal` if `parallelism` prevents all of the task's pods from running concurrently."""
        completions = self.pods_per_job or self.size
        if self.parallelism is not None and self.parallelism < completions:
            raise Refusal(
                f"parallelism ({self.parallelism}) is below completions ({completions}), so the first pods would wait "
                f"for peers that never start; set parallelism: {completions}"
            )


class Job(Struct, frozen=True, gc=False):
    """A training job: a set of peer pods, which one or more workloads create."""

    namespace: str
    name: str
    tasks: tuple[Task, ...]
    is_unindexed: bool = False  # whether the pods have no index and no DNS address

    @property
    def pod_count(self) -> int:
        return sum(task.size for task in self.tasks)

    def get_task(self, name: str, source_field: str) -> Task:
        """Return the task called `name`, or raise a `Refusal` that cites `source_field`, which lists the tasks."""
        for task in self.tasks:
            if task.name == name:
                return task
        raise Refusal(
            f"the pod's task {quote(name)} is missing from {source_field}; "
            f"add the task there, or use one of {format_names(task.name for task in self.tasks)}"
        )

    def validate_limits(self) -> None:
        """Raise `Refusal` if the job exceeds `MAX_TASKS` or `MAX_PODS`, or has an invalid name or task."""
        if len(self.tasks) > MAX_TASKS:
            raise Refusal(f"the job has {len(self.tasks):,} tasks, over the limit of {MAX_TASKS}; merge some tasks")
        if self.pod_count > MAX_PODS:
            raise Refusal(f"the job has {self.pod_count:,} pods, over the limit of {MAX_PODS:,}; split the job")
        if len(self.name) > MAX_LABEL_LENGTH or not is_object_name(self.name):
            raise Refusal(
                f"the job's name {quote(self.name)} is not a valid label value; "
                f"use at most {MAX_LABEL_LENGTH} lower-case letters, digits and '-'"
            )
        task_names = [task.name for task in self.tasks]
        for task in self.tasks:
            if not is_dns_label(task.name) or task.size < 0 or task_names.count(task.name) > 1:
                raise Refusal(
                    f"task {quote(task.name)} with size {task.size} is not valid; give each task a size of 0 or more "
                    "and a unique name of lower-case letters, digits and '-'"
                )


class Position(Struct, gc=False):
    """One pod's job, task and index."""

    job: Job
    task: Task
    index: int | None
    # How admission sets `spec.hostname` and `spec.subdomain`: only if empty, also overwriting the hostname, or never.
    hostname_policy: Literal["fill", "replace hostname", "leave"] = "fill"

    @property
    def is_in_range(self) -> bool:
        return self.index is None or 0 <= self.index < self.task.size
