"""The inputs of a report that are not in the job's snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from rankwire.kube.pod import KubeStruct, Metadata, OwnerReference
from rankwire.reporting.log_analysis import LogAnalysis
from rankwire.supervisor.notices import Failure


class _EventSource(KubeStruct):
    component: str = ""


class Event(KubeStruct):
    """A Kubernetes Event of type Warning."""

    metadata: Metadata = msgspec.field(default_factory=Metadata)
    reason: str = ""
    message: str = ""
    involved_object: OwnerReference = msgspec.field(default_factory=OwnerReference)
    source: _EventSource = msgspec.field(default_factory=_EventSource)
    last_timestamp: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The Events, endpoints, unpatched pods and logs of one job. A field is empty if its source was not read."""

    # The Events of the job's workloads, intermediate owners and pods, oldest first.
    events: Sequence[Event]
    # The namespace's FailedScheduling Events, including those of deleted pods.
    scheduling_events: Sequence[Event]
    # The hostnames in each Service's EndpointSlices, by Service name.
    endpoint_hostnames: Mapping[str, set[str]]
    # The pods that have rankwire annotations but were not mutated by the webhook.
    unpatched_pod_names: Sequence[str]
    supervisor_failure: Failure | None
    log_analyses: Mapping[str, LogAnalysis]  # by pod name
