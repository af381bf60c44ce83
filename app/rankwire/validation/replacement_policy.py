"""The rule for which Jobs get `podReplacementPolicy: Failed` from admission."""

from rankwire.annotations.pod import filter_rankwire_annotations
from rankwire.mutation.configured import select_plugins
from rankwire.workloads.registry import get_pod_adapter
from rankwire.workloads.workload import PodSet


def should_wait_for_terminating_pods(pod_set: PodSet) -> bool:
    """Return whether admission changes the `podReplacementPolicy` of `pod_set` from `TerminatingOrFailed` to `Failed`.

    Under `TerminatingOrFailed`, the Job controller counts a pod as failed as soon as its deletion begins, which is
    before `/mutate-status` can exempt it. Under `Failed`, only rankwire replaces a pod on a dead node, and that takes a
    report from a connected peer. So a pod without such a peer keeps its policy, unless one failure would end the Job.
    """
    if not (pod_set.is_opted_in and pod_set.replaces_terminating_pods):
        return False
    metadata = pod_set.template.metadata
    selection = select_plugins(filter_rankwire_annotations(metadata.annotations))
    has_other_jobs = bool(selection.annotations.tasks or pod_set.task or get_pod_adapter(metadata, None).pod_label)
    has_connected_peers = selection.annotations.elastic is None and (pod_set.size > 1 or has_other_jobs)
    return selection.is_supervised and (has_connected_peers or bool(pod_set.zero_limit_field))
