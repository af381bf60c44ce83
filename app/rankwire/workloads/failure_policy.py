"""How a workload's controller handles a pod that fails or is deleted."""

from collections.abc import Sequence

from msgspec import Struct

from rankwire.kube.pod import KubeStruct

MAX_EXIT_CODE = 255


class _ExitCodeRequirement(KubeStruct):
    container_name: str | None = None
    operator: str = "In"
    values: tuple[int, ...] = ()


class PodFailureRule(KubeStruct):
    """An entry of a Job's `podFailurePolicy.rules`."""

    action: str = ""
    on_exit_codes: _ExitCodeRequirement | None = None

    def select_exit_codes(self, container_name: str, exit_codes: set[int]) -> set[int]:
        """Return the `exit_codes` of container `container_name` that this rule matches."""
        requirement = self.on_exit_codes
        if requirement is None or requirement.container_name not in (None, container_name):
            return set()
        if requirement.operator == "In":
            return exit_codes.intersection(requirement.values)
        return exit_codes.difference(requirement.values)


class FailurePolicy(Struct, frozen=True, gc=False):
    """The response of a pod's controller to the pod's failure."""

    # Whether the controller creates a new pod after a failure, instead of failing the workload.
    can_tolerate_pod_failure: bool = False
    rules: Sequence[PodFailureRule] = ()

    def find_exit_codes(self, container_name: str, *actions: str) -> set[int]:
        """Return the nonzero exit codes of `container_name` whose first matching rule has one of `actions`."""
        found_codes: set[int] = set()
        unmatched_codes = set(range(1, MAX_EXIT_CODE + 1)) if self.rules else set()
        for rule in self.rules:
            matched_codes = rule.select_exit_codes(container_name, unmatched_codes)
            unmatched_codes -= matched_codes
            if rule.action in actions:
                found_codes |= matched_codes
        return found_codes
