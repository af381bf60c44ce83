"""Selection of the failure that ended an attempt from the members' reports, and of the pods to replace."""

from __future__ import annotations

from typing import NamedTuple

from .config import Config
from .messages import Failed
from .notices import FailureReason
from .status import ReplacementReason

_COMMAND_FAILURE_REASONS = (FailureReason.EXITED, FailureReason.KILLED)


class FailureCandidate(NamedTuple):
    """A reported failure that may be the root cause of the attempt's failure."""

    hostname: str
    report: Failed
    start_time: float

    @property
    def sort_key(self) -> tuple[bool, bool, float]:
        """The key that orders fatal errors first and peer errors last, then earlier failures before later ones."""
        return not self.report.failure.is_fatal, self.report.is_peer_error, self.start_time

    @property
    def is_local_command_failure(self) -> bool:
        """Whether the pod's command failed with an error that does not blame a peer."""
        return self.report.failure.reason in _COMMAND_FAILURE_REASONS and not self.report.is_peer_error

    def has_exit_code(self, exit_codes: tuple[int, ...]) -> bool:
        """Return whether the pod's command exited with one of `exit_codes`."""
        return self.report.failure.reason in _COMMAND_FAILURE_REASONS and self.report.failure.exit_code in exit_codes


class FailureCandidates:
    """The first failure that each member has reported in one attempt."""

    def __init__(self, config: Config, pod_count: int) -> None:
        self.root_cause: FailureCandidate | None = None
        self._config = config
        self._pod_count = pod_count
        self._by_hostname: dict[str, FailureCandidate] = {}

    @property
    def is_complete(self) -> bool:
        """Whether every member has reported a failure."""
        return len(self._by_hostname) == self._pod_count

    def add_candidate(self, candidate: FailureCandidate) -> FailureCandidate:
        """Record `candidate`, and return the current root cause."""
        candidate = self._by_hostname.setdefault(candidate.hostname, candidate)
        if self.root_cause is None or candidate.sort_key < self.root_cause.sort_key:
            self.root_cause = candidate
        return self.root_cause

    def find_sole_failed_pod(self) -> str:
        """Return the name of the pod whose command failed while its peers were healthy, or an empty string."""
        failed = [candidate for candidate in self._by_hostname.values() if not candidate.report.is_peer_error]
        is_sole_failure = self._pod_count > 1 and len(failed) == 1 and failed[0].is_local_command_failure
        return failed[0].report.failure.pod if is_sole_failure else ""

    def select_replacements(self, previous_failed_pod: str) -> dict[FailureCandidate, ReplacementReason]:
        """Return the members to replace. `previous_failed_pod` is `find_sole_failed_pod` of the previous attempt."""
        config = self._config
        root_cause = self.root_cause
        if root_cause is None:
            return {}
        # Only the controller can move a pod to another node.
        can_move_pod = config.should_replace_failing_pods and bool(config.report_url)
        if can_move_pod and previous_failed_pod and self.find_sole_failed_pod() == previous_failed_pod:
            return {root_cause: ReplacementReason.REPEATED_FAILURE}
        replacements = {}
        for candidate in self._by_hostname.values():
            is_cause = candidate is root_cause or candidate.is_local_command_failure
            if is_cause and candidate.has_exit_code(config.replace_on):
                replacements[candidate] = ReplacementReason.EXIT_CODE
            elif candidate.report.is_rerun_failure and config.should_replace_failing_pods:
                replacements[candidate] = ReplacementReason.RERUN_FAILED
        return replacements
