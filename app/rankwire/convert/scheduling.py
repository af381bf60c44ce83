"""Converts queue and gang scheduling settings to their Job equivalents."""

from rankwire.convert.job import Gang, TrainingJob
from rankwire.convert.templates import add_annotations
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import format_names

VOLCANO_SCHEDULER = "volcano"
VOLCANO_QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"
_VOLCANO_MIN_MEMBER_ANNOTATION = "scheduling.volcano.sh/group-min-member"
_VOLCANO_TOPOLOGY_ANNOTATIONS = frozendict(
    mode="volcano.sh/network-topology-mode",
    highestTierAllowed="volcano.sh/network-topology-highest-tier",
)
_QUEUE_LABELS = ("kueue.x-k8s.io/queue-name", "kai.scheduler/queue", "runai/queue")
_GROUP_NAME_ANNOTATION = "scheduling.k8s.io/group-name"
_POD_GROUP_KEYS = (_GROUP_NAME_ANNOTATION, "scheduling.volcano.sh/group-name", "scheduling.x-k8s.io/pod-group")


def find_queue_field(job: TrainingJob) -> str | None:
    """Return a description of the label or field that puts `job` in a queue that admits whole objects."""
    for metadata in (job.metadata, *(task.template["metadata"] for task in job.tasks)):
        for label in _QUEUE_LABELS:
            if label in get_nested_map(metadata, "labels"):
                return f"the label {label}"
    return "managedBy" if job.managed_by else None


def _get_custom_scheduler(template: Json) -> str | None:
    name = template["spec"].get("schedulerName")
    return None if name in (None, "", "default-scheduler") else str(name)


def _has_pod_group(template: Json) -> bool:
    keys = {*get_nested_map(template, "metadata", section) for section in ("labels", "annotations")}
    return not keys.isdisjoint(_POD_GROUP_KEYS)


def preserve_scheduling(job: TrainingJob, *, is_single_job: bool) -> None:
    """Write `job.gang` as annotations, and add a note for what is lost with the operator's PodGroup.

    Volcano's scheduler creates a PodGroup for each Job from these annotations. Other schedulers do not.
    """
    gang = job.gang or Gang()
    annotations = {
        key: str(gang.topology[field]) for field, key in _VOLCANO_TOPOLOGY_ANNOTATIONS.items() if field in gang.topology
    }
    if gang.queue:
        annotations[VOLCANO_QUEUE_ANNOTATION] = gang.queue
    tasks = [task for task in job.tasks if not _has_pod_group(task.template)]
    for task in tasks:
        add_annotations(task.template, annotations)
        if _get_custom_scheduler(task.template) == VOLCANO_SCHEDULER:
            pod_count = job.pod_count if is_single_job else task.pods_per_job
            min_member = min(pod_count, gang.min_pod_count or pod_count)
            add_annotations(task.job_template, {_VOLCANO_MIN_MEMBER_ANNOTATION: str(min_member)})
    schedulers = dict.fromkeys(_get_custom_scheduler(task.template) for task in tasks)
    for scheduler in filter(None, schedulers):
        note = f"the pods keep schedulerName: {format_names([scheduler])}, so they still need that scheduler"
        if scheduler != VOLCANO_SCHEDULER:
            note += "; the operator's PodGroup no longer exists, so create one if the scheduler needs it for a gang"
        elif not is_single_job:
            note += f"; each Job is now a separate gang; for one, create a PodGroup and set {_GROUP_NAME_ANNOTATION}"
        job.notes.append(note)
    if job.gang and list(schedulers) == [None]:
        job.notes.append(
            "the pods set no schedulerName, so the default scheduler schedules them with no gang and no queue; "
            "set schedulerName in the source to keep a gang scheduler"
        )
