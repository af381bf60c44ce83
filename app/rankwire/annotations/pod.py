"""The `rankwire.io/` annotation keys, and parsers for a pod's set of them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct

from rankwire.annotations.elastic import ElasticPolicy, parse_elastic_policy
from rankwire.annotations.flyte import parse_flyte_task
from rankwire.annotations.lists import (
    parse_container_names,
    parse_ends_with,
    parse_plugins,
    parse_task_name,
    parse_tasks,
)
from rankwire.annotations.text import normalize_text
from rankwire.kube.names import MAX_LABEL_LENGTH, PREFIX, is_dns_label, parse_unsigned_int
from rankwire.refusal import Refusal, format_suggestion, quote

PLUGINS = PREFIX + "plugins"
TASKS = PREFIX + "tasks"
ELASTIC = PREFIX + "elastic"
FLYTE_TASK = PREFIX + "flyte-task"
CONTAINERS = PREFIX + "containers"
ENDS_WITH = PREFIX + "ends-with"
JOB = PREFIX + "job"
TASK = PREFIX + "task"
INDEX = PREFIX + "index"

JOB_ANNOTATION_KEYS = (PLUGINS, TASKS, ELASTIC, FLYTE_TASK, CONTAINERS, ENDS_WITH)
_VALID_KEYS = frozenset((*JOB_ANNOTATION_KEYS, JOB, TASK, INDEX))

# The Kubernetes limit on the total size of an object's annotations.
_MAX_ANNOTATION_CHARACTERS = 256 * 1024


class JobAnnotations(NamedTuple):
    """The parsed values of `JOB_ANNOTATION_KEYS`. Many pods have the same values, so one instance serves them all."""

    plugins: dict[str, str]
    tasks: dict[str, int] | None
    elastic: ElasticPolicy | None
    containers: frozenset[str] | None
    # The tasks whose success completes the job. None selects the plugins' default; the empty set is `none`.
    ends_with: frozenset[str] | None
    is_from_flyte: bool

    @property
    def tasks_annotation(self) -> str:
        return FLYTE_TASK if self.is_from_flyte else TASKS

    @property
    def elastic_annotation(self) -> str:
        return FLYTE_TASK if self.is_from_flyte else ELASTIC


class DeclaredPosition(Struct, frozen=True, gc=False):
    """The values of a pod's `rankwire.io/job`, `rankwire.io/task` and `rankwire.io/index` annotations."""

    job: str | None = None
    task: str | None = None
    index: int | None = None


_UNDECLARED_POSITION = DeclaredPosition()


def filter_rankwire_annotations(annotations: Mapping[str, str] | None) -> dict[str, str]:
    """Return the `rankwire.io/` entries of `annotations`. The result is empty for a pod that has not opted in."""
    return {key: text for key, text in annotations.items() if key.startswith(PREFIX)} if annotations else {}


def parse_declared_position(annotations: Mapping[str, str]) -> DeclaredPosition:
    """Parse the job, task and index in `annotations`, and refuse any unknown key."""
    if not _VALID_KEYS.issuperset(annotations):
        unknown_key = min(annotations.keys() - _VALID_KEYS)
        valid_names = sorted(key.removeprefix(PREFIX) for key in _VALID_KEYS)
        suggestion = format_suggestion(unknown_key.removeprefix(PREFIX), valid_names, PREFIX)
        raise Refusal(f"{quote(unknown_key)} is not an annotation that rankwire defines; {suggestion}")
    if JOB not in annotations and TASK not in annotations and INDEX not in annotations:
        return _UNDECLARED_POSITION
    return DeclaredPosition(
        _parse_annotation(annotations, JOB, _parse_job_name),
        _parse_annotation(annotations, TASK, parse_task_name),
        _parse_annotation(annotations, INDEX, _parse_index),
    )


def parse_job_annotations(annotations: Mapping[str, str]) -> JobAnnotations:
    """Parse and validate the `JOB_ANNOTATION_KEYS` entries of `annotations`."""
    plugins = _parse_annotation(annotations, PLUGINS, parse_plugins) or {}
    tasks = _parse_annotation(annotations, TASKS, parse_tasks)
    elastic = _parse_annotation(annotations, ELASTIC, parse_elastic_policy)
    if flyte_task := _parse_annotation(annotations, FLYTE_TASK, parse_flyte_task):
        if tasks or elastic:
            raise Refusal(
                f"{FLYTE_TASK} and {TASKS if tasks else ELASTIC} are mutually exclusive; "
                "remove one of the two annotations"
            )
        tasks = flyte_task.task_sizes
        elastic = flyte_task.elastic
    if elastic or flyte_task:
        plugins.setdefault("pytorch", "")
    if not plugins:
        raise Refusal(
            f"{PLUGINS} names no plugin; set the annotation to the job's framework, such as pytorch or tensorflow"
        )
    return JobAnnotations(
        plugins=plugins,
        tasks=tasks,
        elastic=elastic,
        containers=_parse_annotation(annotations, CONTAINERS, parse_container_names),
        ends_with=_parse_annotation(annotations, ENDS_WITH, parse_ends_with),
        is_from_flyte=flyte_task is not None,
    )


def _parse_annotation[T](annotations: Mapping[str, str], key: str, parse_value: Callable[[str], T]) -> T | None:
    """Apply `parse_value` to `annotations[key]`, if present, and prefix any refusal with `key`."""
    text = annotations.get(key)
    if text is None:
        return None
    if len(text) > _MAX_ANNOTATION_CHARACTERS:
        raise Refusal(
            f"{key} has {len(text):,} characters, which exceeds the limit of {_MAX_ANNOTATION_CHARACTERS:,}; "
            "shorten the value"
        )
    try:
        return parse_value(text if text.isalnum() else normalize_text(text))
    except Refusal as refusal:
        raise Refusal(f"{key}: {refusal}") from None


def _parse_job_name(text: str) -> str:
    if not is_dns_label(text):
        raise Refusal(
            f"{quote(text)} is not a valid job name; use at most {MAX_LABEL_LENGTH} lower-case letters, digits and '-'"
        )
    return text


def _parse_index(text: str) -> int:
    index = parse_unsigned_int(text)
    if index is None:
        raise Refusal(f"{quote(text)} is not an index; use a non-negative integer of at most 10 digits")
    return index
