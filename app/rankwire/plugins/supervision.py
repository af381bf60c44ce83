"""The inputs of a supervisor plugin that are not part of the pod or its job."""

from msgspec import Struct

from rankwire.workloads.failure_policy import FailurePolicy


class SupervisorSettings(Struct, frozen=True, gc=False):
    """The cluster-wide settings of every supervisor, from the options of `rankwire serve`."""

    report_url: str = ""  # the controller's base URL; empty disables reports
    should_replace_failing_pods: bool = True


class SupervisorContext(Struct, frozen=True, gc=False):
    """What admission knows about one supervised pod, in addition to its position."""

    settings: SupervisorSettings = SupervisorSettings()
    failure_policy: FailurePolicy = FailurePolicy()
    # Whether the pod's controller recreates a deleted pod without restarting the other pods.
    is_replaceable: bool = False
    # The path of rankwire's shared memory volume; empty if it is absent or another container may be using it.
    shared_memory_directory: str = ""
