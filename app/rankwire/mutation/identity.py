"""Planning of a pod's DNS fields, position labels and rank annotations."""

from rankwire.kube.names import INDEX_LABEL, JOB_LABEL, SUBDOMAIN_LABEL, SUPERVISED_LABEL, TASK_LABEL
from rankwire.kube.pod import Pod, PodSpec
from rankwire.mutation.variables import PluginConfigs
from rankwire.refusal import Refusal, quote
from rankwire.workloads.job import Position


def plan_dns_fields(spec: PodSpec, position: Position) -> dict[str, str]:
    """Return the fields to set in `spec` so that the pod has the DNS name of `position` and can resolve its peers."""
    fields = {}
    if spec.host_network and spec.dns_policy in ("", "ClusterFirst"):
        fields["dnsPolicy"] = "ClusterFirstWithHostNet"
    if position.index is None or position.hostname_policy == "leave":
        return fields
    hostname = position.task.get_hostname(position.index)
    if spec.hostname != hostname:
        if spec.hostname and position.hostname_policy != "replace hostname":
            raise Refusal(
                f"spec.hostname is {quote(spec.hostname)}, but the pod's peers resolve the hostname {hostname}; "
                f"remove spec.hostname or, in a StatefulSet, set metadata.name to {position.task.prefix}"
            )
        fields["hostname"] = hostname
    subdomain = position.task.subdomain
    if spec.subdomain != subdomain:
        if spec.subdomain:
            raise Refusal(
                f"spec.subdomain is {quote(spec.subdomain)}, but the pod's peers resolve the subdomain {subdomain}; "
                f"set spec.subdomain (in a StatefulSet, serviceName) to {subdomain}"
            )
        fields["subdomain"] = subdomain
    return fields


def plan_labels(pod: Pod, position: Position, *, is_supervised: bool) -> dict[str, str]:
    """Return the labels for `position` that are absent from `pod` or have a different value."""
    labels = {JOB_LABEL: position.job.name, TASK_LABEL: position.task.name}
    if position.index is not None:
        labels[INDEX_LABEL] = str(position.index)
        labels[SUBDOMAIN_LABEL] = position.task.subdomain
    if is_supervised:
        labels[SUPERVISED_LABEL] = "true"
    existing_labels = pod.metadata.labels
    if not existing_labels or existing_labels.keys().isdisjoint(labels):
        return labels
    return {key: value for key, value in labels.items() if existing_labels.get(key) != value}


def plan_rank_annotations(pod: Pod, configs: PluginConfigs) -> dict[str, str]:
    """Return the rank annotations in `configs` that `pod` lacks, and refuse one that has a different value."""
    missing_annotations = {}
    for _, config in configs:
        for key, rank in config.rank_annotations:
            user_value = (pod.metadata.annotations or {}).get(key, "").strip()
            if not user_value:
                missing_annotations[key] = rank
            elif user_value != rank:
                raise Refusal(
                    f"the annotation {key} is {quote(user_value)}, but the pod's rank is {rank}; "
                    "remove the annotation, which rankwire sets per pod"
                )
    return missing_annotations
