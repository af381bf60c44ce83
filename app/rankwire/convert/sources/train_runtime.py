"""Builds the JobSet template that Kubeflow Trainer derives from a runtime and a TrainJob's patches."""

import copy

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.source import MissingDependencyError
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, format_names, quote

CLUSTER_RUNTIME_KIND = "ClusterTrainingRuntime"
RUNTIME_KIND = "TrainingRuntime"

# The lists that a strategic merge patch merges, each with the field that identifies an item. Other lists are replaced.
_MERGE_KEYS = dict.fromkeys(
    ("replicatedJobs", "containers", "initContainers", "env", "volumes", "imagePullSecrets", "schedulingGates"), "name"
) | {"volumeMounts": "mountPath"}


def find_runtime_spec(job: TrainingJob, spec: FieldReader, inputs: InputIndex) -> Json:
    """Return a copy of the spec of the runtime in `inputs` that `spec.runtimeRef` names."""
    reference = spec.read_field("runtimeRef", Json) or {}
    kind = reference.get("kind") or CLUSTER_RUNTIME_KIND
    name = reference.get("name")
    if not name or kind not in (CLUSTER_RUNTIME_KIND, RUNTIME_KIND):
        raise Refusal(
            f"spec.runtimeRef has kind {quote(kind)} and name {quote(name or '')}; "
            f"set the name of a {CLUSTER_RUNTIME_KIND} or {RUNTIME_KIND}"
        )
    namespace = job.namespace if kind == RUNTIME_KIND else None
    runtime = inputs.find_object(kind, name, namespace)
    if runtime is None:
        namespace_flag = f" -n {format_names([namespace])}" if namespace else ""
        raise MissingDependencyError(
            f"not converted: spec.runtimeRef names the {kind} {quote(name)}, which is not in the input; run "
            f"`kubectl get {kind.lower()} {format_names([name])}{namespace_flag} -o yaml >runtime.yaml`, "
            "and pass that file too"
        )
    return copy.deepcopy(get_nested_map(runtime, "spec"))


def apply_runtime_patches(template: Json, spec: FieldReader) -> Json:
    """Return the JobSet `template` with `spec.runtimePatches`, or the overrides of Trainer 2.0 and 2.1, applied."""
    patches = [{"metadata": {key: spec.read_field(key, Json) or {} for key in ("labels", "annotations")}}]
    for override in spec.read_field("podSpecOverrides", list[Json]) or ():
        pod_spec = {key: value for key, value in override.items() if key != "targetJobs"}
        patches.append(_build_override_patch(override, {"spec": pod_spec}))
    for override in spec.read_field("podTemplateOverrides", list[Json]) or ():
        pod_template = {key: get_nested_map(override, key) for key in ("metadata", "spec")}
        patches.append(_build_override_patch(override, pod_template))
    patches += [
        get_nested_map(patch, "trainingRuntimeSpec", "template")
        for patch in spec.read_field("runtimePatches", list[Json]) or ()
    ]
    for patch in patches:
        template = merge_patch(template, patch)
    return template


def _build_override_patch(override: Json, pod_template: Json) -> Json:
    targets = decode_as(override.get("targetJobs", []), list[Json | str])
    names = [target.get("name") if isinstance(target, dict) else target for target in targets]
    replicated_jobs = [{"name": name, "template": {"spec": {"template": pod_template}}} for name in names]
    return {"spec": {"replicatedJobs": replicated_jobs}}


def merge_patch(base: Json, patch: Json) -> Json:
    """Return `base` with `patch` applied as a strategic merge patch, for the fields that a TrainJob can patch."""
    result = dict(base)
    for key, value in patch.items():
        if isinstance(value, dict):
            result[key] = merge_patch(get_nested_map(base, key), value)
        elif key in _MERGE_KEYS and isinstance(value, list):
            items = {str(item.get(_MERGE_KEYS[key])): item for item in decode_as(base.get(key, []), list[Json])}
            for item in decode_as(value, list[Json]):
                item_key = str(item.get(_MERGE_KEYS[key]))
                # A variable or volume can have only one source, so the patch's item replaces the runtime's.
                items[item_key] = merge_patch({} if key in ("env", "volumes") else items.get(item_key, {}), item)
            result[key] = list(items.values())
        else:
            result[key] = copy.deepcopy(value)
    return result
