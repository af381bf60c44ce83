"""The mapping from changed objects and workloads to the jobs that must be reconciled."""

from collections.abc import Callable
from typing import NamedTuple

from rankwire.controller.job_key import JobKey
from rankwire.kube.kinds import Kind


class ObjectDependency(NamedTuple):
    """A Service, ConfigMap or NetworkPolicy that a job requires, whether or not the object exists."""

    namespace: str
    kind: Kind
    name: str


type WorkloadUid = str
type Dependency = ObjectDependency | WorkloadUid


class DependencyIndex:
    """The dependencies of every tracked job. A change to a dependency calls `on_job_change` for its dependents."""

    def __init__(self, on_job_change: Callable[[JobKey], None]) -> None:
        self._on_job_change = on_job_change
        self._dependencies: dict[JobKey, tuple[Dependency, ...]] = {}
        self._dependents: dict[Dependency, set[JobKey]] = {}
        self._content_hashes: dict[Dependency, int] = {}
        self._changes_during_reconcile: dict[JobKey, set[Dependency]] = {}

    def notify_change(self, dependency: Dependency, content_hash: int | None = None) -> None:
        """Notify the dependents of `dependency`, unless `content_hash` is set and equals that of the last change."""
        dependents = self._dependents.get(dependency, ())
        previous_hash = self._content_hashes.pop(dependency, None)
        if dependents and content_hash is not None:
            self._content_hashes[dependency] = content_hash
            if content_hash == previous_hash:
                return
        for key in dependents:
            self._on_job_change(key)
        for changes in self._changes_during_reconcile.values():
            changes.add(dependency)

    def begin_reconcile(self, key: JobKey) -> None:
        """Record all changes until `finish_reconcile`, because the new dependencies of `key` are not yet known."""
        self._changes_during_reconcile[key] = set()

    def finish_reconcile(self, key: JobKey, dependencies: tuple[Dependency, ...]) -> None:
        """Replace the dependencies of `key`, and notify the job if a new one changed since `begin_reconcile`."""
        changes = self._changes_during_reconcile.pop(key)
        previous_dependencies = set(self._dependencies.pop(key, ()))
        if dependencies:
            self._dependencies[key] = dependencies
        for dependency in dependencies:
            self._dependents.setdefault(dependency, set()).add(key)
        for dependency in previous_dependencies.difference(dependencies):
            self._dependents[dependency].remove(key)
            if not self._dependents[dependency]:
                del self._dependents[dependency]
                self._content_hashes.pop(dependency, None)
        if changes.intersection(dependencies) - previous_dependencies:
            self._on_job_change(key)
