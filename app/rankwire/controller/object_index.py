"""The index of managed objects that the Service, ConfigMap and NetworkPolicy watches maintain."""

from collections.abc import Iterator

from rankwire.controller.job_key import JobKey
from rankwire.kube import kinds, names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Metadata
from rankwire.status.snapshot import ObjectKey

# Objects created by version 0.1.0 have no job label. Their name is the job's name, plus at most one of these suffixes.
_LEGACY_NAME_SUFFIXES = frozendict({kinds.CONFIG_MAP: ("-svc", "-ssh", "-mpi", "-ray"), kinds.SERVICE: ("-head-svc",)})


class ObjectIndex:
    """The names of managed objects, by kind and job."""

    def __init__(self) -> None:
        self._names: dict[Kind, dict[JobKey, tuple[str, ...]]] = {}

    def iter_job_keys(self) -> Iterator[JobKey]:
        """Yield the key of every job that has managed objects, once per kind of object."""
        return (*names_by_job for names_by_job in self._names.values())

    def get_object_keys(self, key: JobKey) -> list[ObjectKey]:
        return [(kind, name) for kind, names_by_job in self._names.items() for name in names_by_job.get(key, ())]

    def clear_kind(self, kind: Kind) -> None:
        self._names.pop(kind, None)

    def apply_event(self, kind: Kind, event_type: str, metadata: Metadata) -> None:
        """Add the object to the index, or remove it if `event_type` is `DELETED`. Ignore unmanaged objects."""
        labels = metadata.labels or {}
        if not names.MANAGED_LABELS.items() <= labels.items():
            return
        key = JobKey(metadata.namespace, labels.get(names.JOB_LABEL) or _parse_legacy_job_name(kind, metadata.name))
        names_by_job = self._names.setdefault(kind, {})
        object_names = [name for name in names_by_job.pop(key, ()) if name != metadata.name]
        if event_type != "DELETED":
            object_names.append(metadata.name)
        if object_names:
            names_by_job[key] = tuple(object_names)


def _parse_legacy_job_name(kind: Kind, object_name: str) -> str:
    for suffix in _LEGACY_NAME_SUFFIXES.get(kind, ()):
        if object_name.endswith(suffix):
            return object_name.removesuffix(suffix)
    return object_name
