"""The inputs for locating a pod: the parsed pod, and the owner that describes its job."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec import Struct, field

from rankwire.annotations.pod import ELASTIC, PLUGINS, TASKS, DeclaredPosition, JobAnnotations
from rankwire.kube import names
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import KubeStruct, OwnerReference, Pod, get_controller_reference
from rankwire.refusal import Refusal, quote

# Volcano's key for a pod's task. Any pod may use this key instead of `rankwire.io/task`.
TASK_SPEC = "volcano.sh/task-spec"


class PodRequest(Struct, gc=False):
    """A pod with rankwire annotations, and their parsed values."""

    pod: Pod
    namespace: str
    annotations: JobAnnotations
    declared: DeclaredPosition
    controller: OwnerReference | None

    @property
    def is_index_optional(self) -> bool:
        return self.annotations.elastic is not None and self.annotations.elastic.is_index_optional

    @property
    def single_task_name(self) -> str:
        """The task name for a kind of workload that has exactly one task."""
        return self.pod.metadata.get_label_or_annotation(TASK_SPEC) or "worker"

    def parse_int_label(self, key: str) -> int | None:
        """Parse the pod's label or annotation `key` as an unsigned integer. Return None if absent or invalid."""
        return names.parse_unsigned_int(self.pod.metadata.get_label_or_annotation(key))

    def require_int_label(self, key: str, min_value: int = 0) -> int:
        """Parse the label or annotation `key`, which the controller sets. Raise `Refusal` if it is invalid."""
        text = self.pod.metadata.get_label_or_annotation(key)
        value = names.parse_unsigned_int(text)
        if value is None or value < min_value:
            raise Refusal(
                f"the pod's {key} is {'unset' if text is None else quote(text)}, but must be an integer of at least "
                f"{min_value}; let the controller create the pod, or declare {TASKS}"
            )
        return value

    def require_ordinal(self) -> int:
        """Parse the ordinal suffix of the pod's `metadata.name`. Raise `Refusal` if there is none."""
        _, ordinal = names.split_ordinal(self.pod.metadata.name)
        if ordinal is None:
            raise Refusal(
                f"metadata.name {quote(self.pod.metadata.name)} does not end in an ordinal; "
                f"let the controller create the pod, or declare {TASKS}"
            )
        return ordinal


class OwnerMetadata(KubeStruct):
    """The `metadata` of an owner, without the labels and annotations, which may be large."""

    name: str = ""
    uid: str = ""
    owner_references: list[OwnerReference] | None = None


class Owner(KubeStruct):
    """The object that defines a pod's job. Each adapter's subclass adds the fields that the adapter reads."""

    metadata: OwnerMetadata


class _TemplateAnnotations(KubeStruct):
    plugins: str = field(default="", name=PLUGINS)
    elastic: str = field(default="", name=ELASTIC)


class _TemplateMetadata(KubeStruct):
    annotations: _TemplateAnnotations = field(default_factory=_TemplateAnnotations)


class _TemplateSpec(KubeStruct):
    hostname: str = ""
    subdomain: str = ""


class PeerTemplate(KubeStruct):
    """The fields of an owner's pod template that affect the pods of its other templates."""

    metadata: _TemplateMetadata = field(default_factory=_TemplateMetadata)
    spec: _TemplateSpec = field(default_factory=_TemplateSpec)

    @property
    def has_plugins(self) -> bool:
        return bool(self.metadata.annotations.plugins or self.metadata.annotations.elastic)


class OwnerKey(NamedTuple):
    """The identity and decoded type of an owner. If `parent_kind` is set, that owner's controller defines the job."""

    kind: Kind
    target_type: type[Owner]
    namespace: str
    name: str
    uid: str
    parent_kind: Kind | None = None

    def get_parent_key(self, owner: Owner) -> OwnerKey | None:
        """Return the key of the controller of `owner`, or None if `owner` is the end of the chain."""
        if self.parent_kind is None:
            return None
        parent = get_controller_reference(owner.metadata.owner_references)
        if parent is None or not parent.is_kind(self.parent_kind):
            raise Refusal(
                f"the pods of {self.kind.name} {quote(self.name)} have {self.parent_kind.name} labels, but its "
                f"controller is not a {self.parent_kind.name}; remove those labels from the pod template"
            )
        return OwnerKey(self.parent_kind, self.target_type, namespace=self.namespace, name=parent.name, uid=parent.uid)


async def resolve_owner(key: OwnerKey, fetch_object: Callable[[OwnerKey], Awaitable[Owner]]) -> Owner:
    """Follow the owner chain from `key` to the object that describes the job, reading each with `fetch_object`."""
    owner = await fetch_object(key)
    parent_key = key.get_parent_key(owner)
    return await resolve_owner(parent_key, fetch_object) if parent_key else owner
