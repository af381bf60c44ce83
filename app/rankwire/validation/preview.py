"""An offline preview of the jobs, warnings and refusals that a set of manifests would produce."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rankwire.annotations.pod import ELASTIC, FLYTE_TASK, PLUGINS, TASKS, filter_rankwire_annotations
from rankwire.kube import kinds, names
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json, Metadata
from rankwire.kube.version import OLDEST_VERSION, KubeVersion
from rankwire.refusal import Refusal, format_names
from rankwire.validation.admitted import AdmittedPodSet, OwnerNotFoundError
from rankwire.validation.agreement import validate_task_agreement
from rankwire.validation.api_rules import find_api_errors
from rankwire.validation.manifest_index import ManifestIndex
from rankwire.validation.replicas import find_incomplete_tasks, validate_unique_replicas
from rankwire.validation.services import build_blocked_service_warnings
from rankwire.validation.templates import validate_templates
from rankwire.validation.warnings import get_template_warnings
from rankwire.validation.workload import validate_workload
from rankwire.workloads.registry import parse_workload
from rankwire.workloads.workload import Workload

type _JobKey = tuple[str, str]  # namespace and name

# An annotation in YAML or JSON text, such as the manifest of an Argo resource template.
_EMBEDDED_ANNOTATION_PATTERN = re.compile(
    "(?:{})".format("|".join(map(re.escape, (PLUGINS, TASKS, ELASTIC, FLYTE_TASK)))) + r"""\\?["']? ?:"""
)


class Document(NamedTuple):
    """One manifest, and the name of the file that contains it."""

    file: str
    manifest: Json

    @property
    def origin(self) -> str:
        """The prefix of messages about the manifest: `file: Kind name`, without the parts that are missing."""
        metadata = self.manifest.get("metadata")
        name = (metadata.get("name") or metadata.get("generateName")) if isinstance(metadata, dict) else None
        title = " ".join(format_names([part]) for part in (self.manifest.get("kind"), name) if part)
        return ": ".join(filter(None, (self.file, title)))


class Preview(NamedTuple):
    """The jobs that a set of manifests would create, by namespace and name, and the messages about them."""

    jobs: dict[_JobKey, list[AdmittedPodSet]]
    warnings: list[str]
    refusals: list[str]
    unchecked: list[str]  # messages about annotated objects that cannot be previewed


class _JobMember(NamedTuple):
    origin: str
    admitted: AdmittedPodSet


def build_preview(
    documents: Sequence[Document], namespace: str = "default", kube_version: KubeVersion = OLDEST_VERSION
) -> Preview:
    """Validate `documents` together. `namespace` applies to manifests without `metadata.namespace`."""
    builder = _PreviewBuilder(namespace, kube_version)
    for document in documents:
        builder.add_document(document)
    return builder.build_preview()


class _PreviewBuilder:
    """Collects documents, then validates each workload, each job and each Service, in that order."""

    def __init__(self, default_namespace: str, kube_version: KubeVersion) -> None:
        self._kube_version = kube_version
        self._index = ManifestIndex(default_namespace)
        self._preview = Preview(jobs={}, warnings=[], refusals=[], unchecked=[])
        # The entries of these three lists start with `Document.origin`.
        self._workloads: list[tuple[str, Workload]] = []
        self._unsupported_objects: list[tuple[str, Metadata]] = []
        self._services: list[tuple[str, Json]] = []
        self._api_errors: dict[int, list[str]] = {}  # by the id of the workload
        self._members_by_job: dict[_JobKey, list[_JobMember]] = {}

    def add_document(self, document: Document) -> None:
        """Index and parse `document`. Report a parse error only if the manifest contains `rankwire.io/`."""
        manifest = document.manifest
        if manifest.get("kind") == "Service":
            self._services.append((document.origin, manifest))
        try:
            self._index.add_manifest(manifest)
            _validate_not_kubeflow_job(manifest)
            workload = parse_workload(manifest)
            if workload and workload.is_opted_in:
                workload.metadata.namespace = workload.metadata.namespace or self._index.default_namespace
                self._workloads.append((document.origin, workload))
                self._api_errors[id(workload)] = find_api_errors(manifest)
            elif _has_embedded_annotation(get_nested_map(manifest, "spec") | get_nested_map(manifest, "data")):
                self._preview.unchecked.append(
                    f"{document.origin}: a string contains a manifest with a {names.PREFIX} annotation; "
                    "pass that manifest as a file"
                )
            elif workload is None and _has_rankwire_annotation(manifest):
                metadata = decode_as(get_nested_map(manifest, "metadata"), Metadata)
                self._unsupported_objects.append((document.origin, metadata))
        except Refusal as refusal:
            if names.PREFIX in str(manifest):
                self._preview.refusals.append(f"{document.origin}: {refusal}")

    def build_preview(self) -> Preview:
        """Validate the added documents.

        Skip an object whose parent workload was also added, as in the output of `kubectl get all`: the parent
        already accounts for its pods.
        """
        preview = self._preview
        for origin, metadata in self._unsupported_objects:
            if not self._index.has_parent(metadata):
                preview.unchecked.append(
                    f"{origin}: the manifest has a {names.PREFIX} annotation, but rankwire cannot derive pods from "
                    "this kind; pass a manifest of its pods instead"
                )
        for origin, workload in self._workloads:
            if not self._index.has_parent(workload.metadata):
                self._validate_workload(origin, workload)
        for job_key, members in self._members_by_job.items():
            self._validate_job(job_key, members)
        preview.warnings.extend(
            build_blocked_service_warnings(self._services, preview.jobs, self._index.default_namespace)
        )
        return preview

    def _validate_workload(self, origin: str, workload: Workload) -> None:
        """Add the pod sets of `workload` to their jobs, or record its refusal."""
        try:
            validated = validate_workload(workload, self._kube_version, self._index.find_owner)
        except Refusal as refusal:
            self._preview.refusals.append(f"{origin}: {refusal}")
            return
        except OwnerNotFoundError as missing_owner:
            self._preview.refusals.append(
                f"{origin}: the pods' peers are defined by {missing_owner}, which is not in the input; "
                "pass that object as well"
            )
            return
        self._preview.refusals.extend(f"{origin}: {error}" for error in self._api_errors[id(workload)])
        for admitted in validated.pod_sets:
            job = admitted.first_plan.position.job
            self._members_by_job.setdefault((job.namespace, job.name), []).append(_JobMember(origin, admitted))
        self._preview.warnings.extend(f"{origin}: {warning}" for warning in validated.warnings)
        self._preview.unchecked.extend(f"{origin}: {message}" for message in workload.unchecked)

    def _validate_job(self, job_key: _JobKey, members: Sequence[_JobMember]) -> None:
        """Add the job to the preview if `members` are consistent with each other, or record the refusal."""
        origins = format_names(dict.fromkeys(member.origin for member in members))
        pod_sets = [member.admitted for member in members]
        try:
            validate_task_agreement([admitted.first_plan for admitted in pod_sets])
            validate_templates([admitted.first_plan for admitted in pod_sets])
            validate_unique_replicas(pod_sets)
            self._preview.warnings.extend(f"{origins}: {warning}" for warning in _build_job_warnings(pod_sets))
            self._preview.jobs[job_key] = pod_sets
        except Refusal as refusal:
            self._preview.refusals.append(f"{origins}: {refusal}")


def _build_job_warnings(pod_sets: Sequence[AdmittedPodSet]) -> Iterator[str]:
    """Yield the warnings about the job of `pod_sets` that validating each workload separately does not produce."""
    if incomplete_tasks := find_incomplete_tasks(pod_sets):
        yield (
            f"job {pod_sets[0].first_plan.position.job.name} will wait for pods of task "
            f"{format_names(incomplete_tasks)}, because the input provides fewer pods than declared; "
            "add the missing workloads"
        )
    if len({id(admitted.workload) for admitted in pod_sets}) > 1:
        reported_warnings = {*get_template_warnings([admitted]) for admitted in pod_sets}
        yield from (warning for warning in get_template_warnings(pod_sets) if warning not in reported_warnings)


def _has_rankwire_annotation(tree: object) -> bool:
    """Return whether any `annotations` map nested in `tree` has a `rankwire.io/` key."""
    if isinstance(tree, list):
        return any(map(_has_rankwire_annotation, tree))
    if not isinstance(tree, dict):
        return False
    annotations = tree.get("annotations")
    if isinstance(annotations, dict) and filter_rankwire_annotations(annotations):
        return True
    return any(map(_has_rankwire_annotation, tree.values()))


def _has_embedded_annotation(tree: object) -> bool:
    """Return whether any string nested in `tree` contains an annotation that opts a pod in."""
    if isinstance(tree, str):
        return bool(_EMBEDDED_ANNOTATION_PATTERN.search(tree))
    children = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    return any(map(_has_embedded_annotation, children))


def _validate_not_kubeflow_job(manifest: Json) -> None:
    """Refuse `manifest` if it is a Kubeflow job with a `rankwire.io/` annotation on a pod template."""
    if kinds.get_api_group(str(manifest.get("apiVersion"))) != kinds.KUBEFLOW_GROUP:
        return
    spec = get_nested_map(manifest, "spec")
    for replica_specs in (get_nested_map(spec, key) for key in spec if key.endswith("ReplicaSpecs")):
        for role in replica_specs:
            if filter_rankwire_annotations(get_nested_map(replica_specs, role, "template", "metadata", "annotations")):
                raise Refusal(
                    f"Kubeflow's operator already configures the pods of replica type {format_names([role])}; "
                    f"remove the {names.PREFIX} annotations, or migrate the job with `rankwire convert`"
                )
