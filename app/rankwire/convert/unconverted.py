"""Notes for training jobs that pass through, so that users do not assume that they were converted."""

import json
import re

from rankwire.convert.sources.registry import SOURCES
from rankwire.kube.names import PREFIX
from rankwire.kube.pod import Json
from rankwire.refusal import format_names, quote
from rankwire.workloads.registry import find_adapter

_OTHER_TRAINING_KINDS = ("AppWrapper", "RayCluster", "RayService", "Experiment", "PodCliqueSet", "TrainingWorkload")
# Matches a job embedded in a Workflow, a Katib trial or a ConfigMap, as an object or as a string.
_EMBEDDED_KIND_PATTERN = re.compile(r"""kind\\?["']?: ?\\?["']?((?!CronJob)[A-Z][A-Za-z]+Job)\b""")


def describe_unconverted_object(manifest: Json) -> str | None:
    """Return a note if `manifest` still needs another operator, or if rankwire supports its kind unconverted."""
    api_version = str(manifest.get("apiVersion"))
    kind = str(manifest.get("kind"))
    for source in SOURCES:
        if source.name.lower() == kind.lower().strip(". "):
            return (
                f"not converted: apiVersion {quote(api_version)} and kind {quote(kind)} do not match a supported "
                f"{source.name}; check whether the apiVersion or kind is misspelled"
            )
    if not manifest.get("apiVersion") or not manifest.get("kind"):
        return "not converted: the object has no apiVersion or no kind; set both"
    body = json.dumps({key: value for key, value in manifest.items() if key not in ("kind", "metadata", "status")})
    if embedded_kinds := dict.fromkeys(_EMBEDDED_KIND_PATTERN.findall(body)):
        return f"not converted: the embedded {format_names(embedded_kinds)} still needs its operator"
    adapter = find_adapter(api_version, kind)
    if adapter and kind in ("JobSet", "LeaderWorkerSet") and PREFIX not in body:
        return f"not converted: a {kind} needs no conversion; add {PREFIX}plugins to its pod templates"
    if adapter is None and (kind.endswith("Job") or kind in _OTHER_TRAINING_KINDS):
        return f"not converted: kind {format_names([kind])} is not supported, and still needs its operator"
    return None
