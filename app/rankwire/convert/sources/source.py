"""The `Source` interface, and the parsing steps that all sources share."""

import copy
from collections.abc import Callable
from typing import NamedTuple

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import LabelMeaning, Operator, Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.kube import kinds
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, format_names, quote

type ManifestPredicate = Callable[[Json], bool]

_JOB_NAME_LABEL = "job-name"


class MissingDependencyError(Refusal):
    """The input lacks an object that the job references. The job passes through if any other job is converted."""


class Source(NamedTuple):
    """One kind of job that can be converted."""

    name: str
    is_job: ManifestPredicate
    parse_job: Callable[[Json, InputIndex], TrainingJob]
    # Matches objects whose content is copied into this kind's jobs, and which are omitted from the output.
    is_inlined: ManifestPredicate = lambda _: False


def build_kind_predicate(group: str, *kind_names: str) -> ManifestPredicate:
    """Build a predicate that matches manifests of `kind_names` in any version of the API `group`."""
    return lambda manifest: (
        kinds.get_api_group(str(manifest.get("apiVersion"))) == group and manifest.get("kind") in kind_names
    )


def create_job(manifest: Json, operator: Operator) -> tuple[TrainingJob, FieldReader]:
    """Create a job without tasks from the metadata of `manifest`. Return it with a reader for `spec`."""
    metadata = get_nested_map(manifest, "metadata")
    job = TrainingJob(str(metadata.get("name") or metadata.get("generateName", "")).rstrip("-"), metadata, operator)
    if not job.name:
        raise Refusal("metadata.name is missing or empty; set metadata.name or metadata.generateName")
    if not metadata.get("name"):
        job.notes.append(
            f"metadata.generateName is dropped: pod addresses need a fixed name, now {format_names([job.name])}"
        )
    return job, FieldReader("spec", get_nested_map(manifest, "spec"), job.notes)


def add_tasks(job: TrainingJob, tasks: list[Task], field_path: str) -> None:
    """Add the nonempty `tasks` to `job`, and remove their hostname and subdomain, which rankwire now sets."""
    if not tasks:
        raise Refusal(f"{field_path} is empty; add at least one task with a pod template")
    job.notes += [
        f"task {format_names([task.name])} has 0 replicas and is omitted" for task in tasks if not task.pod_count
    ]
    job.tasks = [task for task in tasks if task.pod_count]
    if not job.tasks:
        raise Refusal(f"every task in {field_path} has 0 replicas; set replicas to at least 1 in one task")
    task_names: set[str] = set()
    for task in job.tasks:
        if task.name in task_names:
            raise Refusal(f"two tasks in {field_path} would have the name {quote(task.name)}; rename or remove one")
        task_names.add(task.name)
    for task in job.tasks:
        hostname = task.template["spec"].pop("hostname", "")
        task.old_hostname = hostname or task.old_hostname
        task.old_subdomain = task.template["spec"].pop("subdomain", "") or task.old_subdomain
        task.depends_on = {name: status for name, status in task.depends_on.items() if name in task_names}
        if hostname:
            job.notes.append(
                f"task {format_names([task.name])}: spec.hostname {quote(hostname)} is dropped, "
                "because an Indexed Job sets each pod's hostname"
            )
        _remove_job_name_label(job, task)


def _remove_job_name_label(job: TrainingJob, task: Task) -> None:
    """Remove the `job-name` label from `task`. The API server rejects any value other than the Job's name."""
    labels = task.template["metadata"].get("labels") or {}
    if labels.get(_JOB_NAME_LABEL) == job.name:
        del labels[_JOB_NAME_LABEL]
        job.operator = copy.replace(job.operator, labels={**job.operator.labels, _JOB_NAME_LABEL: LabelMeaning.JOB})
        job.notes.append(f"the label {_JOB_NAME_LABEL} is now set by the Job; rankwire.io/job has the old value")
    elif _JOB_NAME_LABEL in labels:
        job.problems.append(
            f"task {task.name} sets the label {_JOB_NAME_LABEL} to {quote(labels[_JOB_NAME_LABEL])}, "
            "but a Job reserves that label; rename the label"
        )
