"""Runs admission on a converted job, so that `convert` duplicates none of its rules."""

from typing import NamedTuple

from rankwire.kube.pod import Json
from rankwire.validation.preview import Document, build_preview


class AdmissionPreview(NamedTuple):
    """The result of admitting the manifests of one converted job."""

    warnings: list[str]
    refusals: list[str]
    # The names of all environment variables after mutation, by task name and then container name.
    env_names: dict[str, dict[str, set[str]]]


def preview_admission(manifests: list[Json]) -> AdmissionPreview:
    """Run the checks of `rankwire explain` on the `manifests` of one job."""
    preview = build_preview([Document("", manifest) for manifest in manifests])
    plans = [pod_set.first_plan for pod_sets in preview.jobs.values() for pod_set in pod_sets]
    env_names = {
        plan.position.task.name: {name: {entry.name for entry in env} for name, env in plan.get_environments().items()}
        for plan in plans
    }
    return AdmissionPreview(preview.warnings, preview.refusals, env_names)
