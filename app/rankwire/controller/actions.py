"""The controller's actions: immutable values that policies return and `JobReconciler` applies."""

from dataclasses import dataclass
from datetime import timedelta

from rankwire.kube.pod import Json, OwnerReference
from rankwire.plugins.resources import Secret
from rankwire.status.replacements import Replacement
from rankwire.status.snapshot import ObjectKey


@dataclass(frozen=True)
class LabelPod:
    """A patch to the labels that assign a pod to its job and its headless Service. A None value removes a label."""

    name: str
    uid: str
    labels: dict[str, str | None]


@dataclass(frozen=True)
class CreateObject:
    """The creation of an object. If `secret` is set, `body` is the Secret's owner ConfigMap, and both are created."""

    key: ObjectKey
    body: Json
    secret: Secret | None = None


@dataclass(frozen=True)
class UpdateObject:
    """JSONPatch `operations` on an object, with `resource_version` as the precondition."""

    key: ObjectKey
    resource_version: str
    operations: list[Json]
    # The owners that `operations` add. The update is skipped if one of them has been deleted.
    new_owners: tuple[OwnerReference, ...] = ()


@dataclass(frozen=True)
class DeleteObject:
    """The deletion of an object, with `uid` and `resource_version` as preconditions."""

    key: ObjectKey
    uid: str
    resource_version: str
    # The owners of the replacement object. The deletion is skipped if one of them has been deleted.
    new_owners: tuple[OwnerReference, ...] = ()


@dataclass(frozen=True)
class EnsureSecret:
    """The creation of `secret`, if absent, with the existing `config_map` as its owner."""

    secret: Secret
    config_map: Json


@dataclass(frozen=True)
class TerminateWorkload:
    """The termination of a workload that still runs after its job succeeded or failed."""

    reference: OwnerReference
    succeeded: bool
    message: str


@dataclass(frozen=True)
class ReplacePods:
    """The deletion of the pods in `replacements`, after `status_write` has recorded them and the nodes to avoid."""

    replacements: tuple[Replacement, ...]
    event_targets: tuple[OwnerReference, ...]
    status_write: CreateObject | UpdateObject | None = None
    # Whether an earlier reconciliation stored the decision, which is then neither verified nor rate limited again.
    is_stored: bool = False


@dataclass(frozen=True)
class RecordWarning:
    """A Warning Event for every workload in `targets`."""

    reason: str
    message: str
    targets: tuple[OwnerReference, ...]


@dataclass(frozen=True)
class RequeueAfter:
    """A request to reconcile the job again after `delay`, even without a watch event. The shortest delay applies."""

    delay: timedelta


type WriteAction = LabelPod | CreateObject | UpdateObject | DeleteObject | EnsureSecret | TerminateWorkload
type Action = WriteAction | ReplacePods | RecordWarning | RequeueAfter
