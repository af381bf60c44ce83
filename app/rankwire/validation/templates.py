"""Refusal of pod templates that cannot form a job. Pod admission omits it, so running jobs keep their pods."""

from collections.abc import Sequence

from rankwire.plugins.interfaces import WithTemplateWarnings
from rankwire.refusal import Refusal
from rankwire.validation.admitted import LocatedPod


def validate_templates(templates: Sequence[LocatedPod]) -> None:
    """Refuse `templates`, which hold one pod of each known task of one job, if the job could only hang or fail."""
    for template in templates:
        _validate_dns_policy(template)
        # Each template has its own instances of the plugins, with its own per-task flags.
        for plugin in template.job.plugins:
            if isinstance(plugin, WithTemplateWarnings):
                plugin.validate_templates({template.position.task.name: template.pod})
    _validate_process_counts(templates)


def _validate_process_counts(templates: Sequence[LocatedPod]) -> None:
    """Refuse unequal process counts under a launcher that multiplies its own count by the number of pods."""
    launcher_name = ""
    process_counts: dict[str, int] = {}
    for template in templates:
        for plugin in template.job.plugins:
            if isinstance(plugin, WithTemplateWarnings) and (found := plugin.get_uniform_process_count(template.pod)):
                launcher_name, process_counts[template.position.task.name] = found
    if len(set(process_counts.values())) > 1:
        counts = ", ".join(f"{count} in task {name}" for name, count in process_counts.items())
        raise Refusal(
            f"the pods have unequal process counts ({counts}), so {launcher_name} would compute a different "
            "world size in each task; give the tasks equal process counts, or run the script with torchrun"
        )


def _validate_dns_policy(template: LocatedPod) -> None:
    spec = template.pod.spec
    job = template.position.job
    if spec.dns_policy != "Default" or spec.dns_config or job.is_unindexed:
        return
    if job.pod_count > 1 and any(plugin.roles for plugin in template.job.plugins):
        raise Refusal(
            "spec.dnsPolicy is Default, so the pods use the node's resolver, which cannot resolve their peers; "
            "remove dnsPolicy, or add the cluster's name server and search domains in spec.dnsConfig"
        )
